//! Finds out whether LLVM's optimiser would change how a module's multiply-adds round.
//!
//! `llvm.fmuladd` rounds as the CPU does, unless LLVM finds constants: it rounds a product of two constants first, and
//! fuses three even for a CPU that cannot. Which operands are constants shows only after inlining, and new code would
//! hide them. So where it matters, LLVM goes first.

use crate::{Error, Target, llvm};
use inkwell::AddressSpace;
use inkwell::builder::Builder;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::values::{
    BasicValue, BasicValueEnum, CallSiteValue, FloatValue, FunctionValue, InstructionOpcode, InstructionValue,
};

/// Keeps an integer in sight, whatever that becomes. It costs nothing to the inliner and the unroller.
const WATCH: &str = "llvm.annotation";
/// Its line number, which tells it from the program's own.
const WATCH_LINE: u64 = i32::MAX as u64;

/// The module after LLVM's inliner and simplifications at `-O{level}`, if those fold a multiply-add of the chosen
/// functions or of what they call.
pub fn simplified_if_it_folds<'ctx>(
    module: &Module<'ctx>,
    is_chosen: impl Fn(FunctionValue) -> bool,
    level: u32,
    target: &Target,
) -> Result<Option<Module<'ctx>>, Error> {
    if !target.is_supported() || !module.get_functions().any(is_multiply_add) {
        return Ok(None);
    }
    let watched = module.clone();
    if watch_multiply_adds(&watched, watched.get_functions().filter(|&function| is_chosen(function)).collect()) == 0 {
        return Ok(None);
    }
    let simplify = |module: &Module| llvm::run_passes(module, &format!("thinlto-pre-link<O{level}>"), &target.llvm()?);
    simplify(&watched)?;
    let is_watch = |call: &InstructionValue| {
        callee(*call).is_some_and(|callee| callee.get_name().to_bytes().starts_with(WATCH.as_bytes()))
            && matches!(operand(*call, 3), Some(BasicValueEnum::IntValue(line)) if line.get_zero_extended_constant() == Some(WATCH_LINE))
    };
    let watches = watched.get_functions().flat_map(instructions).filter(is_watch);
    if !watches.filter_map(|watch| operand(watch, 0)).any(is_folded) {
        return Ok(None);
    }
    let simplified = module.clone();
    simplify(&simplified)?;
    Ok(Some(simplified))
}

/// In these functions and in all that they call. Returns how many there are.
fn watch_multiply_adds<'ctx>(module: &Module<'ctx>, mut functions: Vec<FunctionValue<'ctx>>) -> usize {
    let (context, mut count, mut done) = (module.get_context(), 0, 0);
    let builder = context.create_builder();
    while let Some(&function) = functions.get(done) {
        done += 1;
        let calls: Vec<_> = instructions(function).filter_map(|call| Some((call, callee(call)?))).collect();
        for (call, callee) in calls {
            let result = CallSiteValue::try_from(call).ok().and_then(|call| call.try_as_basic_value().basic());
            if let Some((BasicValueEnum::FloatValue(result), next)) =
                result.zip(call.get_next_instruction()).filter(|_| is_multiply_add(callee))
            {
                builder.position_before(&next);
                count += usize::from(watch(module, &builder, result).is_some());
            } else if !functions.contains(&callee) {
                functions.push(callee);
            }
        }
    }
    count
}

fn watch<'ctx>(module: &Module<'ctx>, builder: &Builder<'ctx>, value: FloatValue<'ctx>) -> Option<()> {
    let context = module.get_context();
    let types = [(context.f32_type(), context.i32_type()), (context.f64_type(), context.i64_type())];
    let (_, integer) = types.into_iter().find(|pair| pair.0 == value.get_type())?;
    let (pointer, line) = (context.ptr_type(AddressSpace::default()), context.i32_type().const_int(WATCH_LINE, false));
    let function = Intrinsic::find(WATCH)?.get_declaration(module, &[integer.into(), pointer.into()])?;
    let (bits, null) = (builder.build_bit_cast(value, integer, "").ok()?, pointer.const_null());
    builder.build_call(function, &[bits.into(), null.into(), null.into(), line.into()], "").ok().map(drop)
}

/// Whether the bits of a result are a constant, or those of a sum with one.
fn is_folded(bits: BasicValueEnum) -> bool {
    let Some(cast) = bits.as_instruction_value() else {
        return matches!(bits, BasicValueEnum::IntValue(bits) if bits.is_constant_int());
    };
    let is_number = |value| matches!(value, BasicValueEnum::FloatValue(value) if value.get_constant().is_some());
    operand(cast, 0).and_then(|result| result.as_instruction_value()).is_some_and(|sum| {
        matches!(sum.get_opcode(), InstructionOpcode::FAdd | InstructionOpcode::FSub)
            && (0..2).filter_map(|position| operand(sum, position)).any(is_number)
    })
}

fn operand(instruction: InstructionValue, position: u32) -> Option<BasicValueEnum> {
    instruction.get_operand(position)?.value()
}

fn is_multiply_add(function: FunctionValue) -> bool {
    function.get_name().to_bytes().starts_with(b"llvm.fmuladd")
}

fn callee(instruction: InstructionValue) -> Option<FunctionValue> {
    CallSiteValue::try_from(instruction).ok()?.get_called_fn_value()
}

fn instructions(function: FunctionValue) -> impl Iterator<Item = InstructionValue> {
    function.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions())
}
