//! Takes out of loops what only makes room for an array or finds it.

use crate::llvm::cfg::Cfg;
use crate::llvm::edit;
use crate::llvm::ir::{Def, End, Function, Value, ValueId};
use crate::llvm::snapshot::Snapshot;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::values::{BasicValueEnum, FunctionValue, InstructionValue};

/// Of the arrays that join a function's frame.
const MAX_FIXED_BYTES: i64 = 4096;

/// Returns whether it changed anything.
pub fn settle<'ctx>(module: &Module<'ctx>, function: FunctionValue<'ctx>) -> bool {
    let snapshot = Snapshot::of(function);
    let (values, cfg) = (&snapshot.function.values, Cfg::of(&snapshot.function));
    let mut changed = false;
    for (id, value) in values.iter().enumerate() {
        let Some(&outermost) = value.block.map(|block| cfg.loops_around(block)).unwrap_or_default().first() else {
            continue;
        };
        let preheader = cfg.preheader(outermost);
        // Only a coroutine can change threads on the way, and it calls something to do so.
        let finds_a_global =
            is_intrinsic(value, "threadlocal.address") && !values.iter().any(|other| is_intrinsic(other, "coro"));
        if finds_a_global && snapshot.function.blocks[preheader].end != End::Invoke {
            snapshot.instruction(id).inspect(|&address| edit::move_to_end(address, snapshot.blocks[preheader]));
            changed = true;
        }
    }
    changed |= fix_frame(module, &snapshot).is_some();
    drop_unread_copies(&Snapshot::of(function)) || changed
}

/// flang copies a whole descriptor for each use, and SROA leaves behind the parts that nothing reads.
fn drop_unread_copies(snapshot: &Snapshot) -> bool {
    let values = &snapshot.function.values;
    let is_copy = |value: &Value| {
        is_intrinsic(value, "memcpy")
            && value.operands.last().is_some_and(|&volatile| values[volatile].constant() == Some(0))
    };
    let is_unread = |local: ValueId| {
        let mut users = values.iter().filter(|user| user.operands.contains(&local));
        matches!(values[local].def, Def::Alloca { .. })
            && snapshot.function.blocks.iter().all(|block| !block.end_operands.contains(&local))
            && users.all(|user| user.lifetime_marker().is_some() || (is_copy(user) && user.operands[1] != local))
    };
    let copies =
        Vec::from_iter((0..values.len()).filter(|&id| is_copy(&values[id]) && is_unread(values[id].operands[0])));
    copies.iter().filter_map(|&copy| snapshot.instruction(copy)).for_each(InstructionValue::erase_from_basic_block);
    !copies.is_empty()
}

fn is_intrinsic(value: &Value, name: &str) -> bool {
    value.intrinsic().is_some_and(|own| own.starts_with(name))
}

/// C gives an array that a `const int` sizes a variable length. With its size known, it can be an ordinary local one.
fn fix_frame<'ctx>(module: &Module<'ctx>, snapshot: &Snapshot<'ctx>) -> Option<()> {
    let (function, values) = (&snapshot.function, &snapshot.function.values);
    let all = |test: &dyn Fn(&Value) -> bool| Vec::from_iter((0..values.len()).filter(|&id| test(&values[id])));
    let arrays = all(&|value| matches!(value.def, Def::Alloca { .. }) && value.block != Some(0));
    let size =
        |&array: &ValueId| if let Def::Alloca { bytes: bytes @ 1.. } = values[array].def { Some(bytes) } else { None };
    arrays.iter().map(size).sum::<Option<i64>>().filter(|bytes| (1..=MAX_FIXED_BYTES).contains(bytes))?;
    let saves = arrays.iter().map(|&array| save_before(function, array)).collect::<Option<Vec<_>>>()?;
    let restores = all(&|value| is_intrinsic(value, "stackrestore"));
    let is_only_restored =
        |save: &ValueId| values.iter().all(|user| !user.operands.contains(save) || is_intrinsic(user, "stackrestore"));
    saves.iter().all(is_only_restored).then_some(())?;
    for (&array, save) in arrays.iter().zip(&saves) {
        let (pointer, instruction) = (snapshot.value(array)?, snapshot.instruction(array)?);
        mark(module, "llvm.lifetime.start", pointer, instruction)?;
        for &restore in restores.iter().filter(|&&restore| values[restore].operands.contains(save)) {
            mark(module, "llvm.lifetime.end", pointer, snapshot.instruction(restore)?)?;
        }
        edit::move_before(instruction, snapshot.blocks[0].get_first_instruction()?);
    }
    let ended = restores.iter().filter(|&&restore| saves.contains(&values[restore].operands[0]));
    for &id in ended.chain(&std::collections::BTreeSet::from_iter(saves.iter().copied())) {
        snapshot.instruction(id)?.erase_from_basic_block();
    }
    Some(())
}

/// The call that notes the stack, so that the array goes when its scope ends.
fn save_before(function: &Function, array: ValueId) -> Option<ValueId> {
    let earlier =
        function.blocks[function.values[array].block?].instructions.iter().copied().take_while(|&id| id != array);
    let last = earlier.filter(|&id| is_intrinsic(&function.values[id], "stack")).last()?;
    is_intrinsic(&function.values[last], "stacksave").then_some(last)
}

fn mark<'ctx>(
    module: &Module<'ctx>,
    marker: &str,
    array: BasicValueEnum<'ctx>,
    before: InstructionValue<'ctx>,
) -> Option<()> {
    let (builder, marker) = (module.get_context().create_builder(), Intrinsic::find(marker)?);
    builder.position_before(&before);
    builder.build_call(marker.get_declaration(module, &[array.get_type()])?, &[array.into()], "").ok().map(drop)
}
