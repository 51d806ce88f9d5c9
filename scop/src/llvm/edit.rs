//! The few changes to IR that inkwell cannot express.

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use inkwell::llvm_sys::error::LLVMConsumeError;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::transforms::pass_builder::*;
use inkwell::module::Module;
use inkwell::values::{
    AsValueRef, BasicValueEnum, CallSiteValue, FunctionValue, InstructionOpcode, InstructionValue, IntValue, PhiValue,
};
use std::ffi::CStr;

/// Runs a pipeline of function passes, which must parse, with no knowledge of the target.
pub fn run_passes(function: FunctionValue, pipeline: &CStr) {
    // SAFETY: the function is live, the target machine is optional, and options and error are freed once.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        let error = LLVMRunPassesOnFunction(function.as_value_ref(), pipeline.as_ptr(), std::ptr::null_mut(), options);
        LLVMDisposePassBuilderOptions(options);
        let failed = !error.is_null();
        LLVMConsumeError(error);
        assert!(!failed, "LLVM refused the pipeline {pipeline:?}");
    }
}

/// Also an `invoke`, which C++ uses wherever an object waits for its destructor.
pub fn call_site(instruction: InstructionValue) -> Option<CallSiteValue> {
    let calls = matches!(instruction.get_opcode(), InstructionOpcode::Call | InstructionOpcode::Invoke);
    // SAFETY: LLVM's functions for call sites take both.
    calls.then(|| unsafe { CallSiteValue::new(instruction.as_value_ref()) })
}

/// Inlines the calls marked `alwaysinline`.
pub fn inline_marked_calls(module: &Module) {
    // SAFETY: as in `run_passes`.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        LLVMConsumeError(LLVMRunPasses(module.as_mut_ptr(), c"always-inline".as_ptr(), std::ptr::null_mut(), options));
        LLVMDisposePassBuilderOptions(options);
    }
}

/// Makes a block's conditional branch always go to its first successor, or always to its second.
pub fn decide_branch(block: BasicBlock, first: bool) {
    // SAFETY: the terminator is changed only after it is seen to be a conditional branch.
    unsafe {
        let branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block.as_mut_ptr()));
        if !branch.is_null() && LLVMIsConditional(branch) != 0 {
            LLVMSetCondition(branch, LLVMConstInt(LLVMTypeOf(LLVMGetCondition(branch)), first.into(), 0));
        }
    }
}

/// Turns a block's switch into a chain of tests. LLVM makes a switch of that again, which it cannot of a tree.
pub fn chain_cases(block: BasicBlock) -> Option<()> {
    let switch = block.get_terminator().filter(|end| end.get_opcode() == InstructionOpcode::Switch)?;
    let (context, chosen) = (block.get_context(), IntValue::try_from(switch.get_operand(0)?.value()?).ok()?);
    // SAFETY: it is a switch, whose first successor is the default, and whose others each have an integer.
    let (default, cases) = unsafe {
        let raw = switch.as_value_ref();
        let case =
            |n| Some((IntValue::new(LLVMGetSwitchCaseValue(raw, n)), BasicBlock::new(LLVMGetSuccessor(raw, n))?));
        (
            BasicBlock::new(LLVMGetSuccessor(raw, 0))?,
            (1..LLVMGetNumSuccessors(raw)).map(case).collect::<Option<Vec<_>>>()?,
        )
    };
    let (builder, mut test, mut edges) = (context.create_builder(), block, Vec::new());
    switch.erase_from_basic_block();
    for (value, target) in cases {
        let next = context.insert_basic_block_after(test, "");
        builder.position_at_end(test);
        let matches = builder.build_int_compare(IntPredicate::EQ, chosen, value, "").ok()?;
        builder.build_conditional_branch(matches, target, next).ok()?;
        edges.push((std::mem::replace(&mut test, next), target));
    }
    builder.position_at_end(test);
    builder.build_unconditional_branch(default).ok()?;
    edges.push((test, default));

    let mut targets: Vec<BasicBlock> = Vec::new();
    edges.iter().for_each(|&(_, target)| targets.extend((!targets.contains(&target)).then_some(target)));
    for target in targets {
        for old in Vec::from_iter(target.get_instructions().map_while(|phi| PhiValue::try_from(phi).ok())) {
            builder.position_before(&old.as_instruction());
            let new = builder.build_phi(old.as_basic_value().get_type(), "").ok()?;
            let (own, others): (Vec<_>, Vec<_>) = old.get_incomings().partition(|incoming| incoming.1 == block);
            let tests = edges.iter().filter(|edge| edge.1 == target).zip(own).map(|(edge, own)| (own.0, edge.0));
            others.into_iter().chain(tests).for_each(|(value, from)| new.add_incoming(&[(&value, from)]));
            old.replace_all_uses_with(&new);
            old.as_instruction().erase_from_basic_block();
        }
    }
    Some(())
}

/// Puts an instruction just before a block's terminator.
pub fn move_to_end(instruction: InstructionValue, block: BasicBlock) {
    block.get_terminator().inspect(|&terminator| move_before(instruction, terminator));
}

pub fn move_before(instruction: InstructionValue, other: InstructionValue) {
    let Some(builder) = other.get_parent().map(|block| block.get_context().create_builder()) else { return };
    let name = instruction.get_name().map(|name| name.to_string_lossy().into_owned());
    instruction.remove_from_basic_block();
    builder.position_before(&other);
    builder.insert_instruction(&instruction, name.as_deref());
}

pub enum Unrolling {
    Full,
    /// Each copy keeps its exit.
    By(usize),
}

/// Gives a latch the metadata of a pragma, in the place of any that it had.
pub fn ask_to_unroll(latch: BasicBlock, unrolling: Unrolling) {
    let context = latch.get_context();
    let named = |name: &str| context.metadata_string(&format!("llvm.loop.unroll.{name}")).into();
    let wish = match unrolling {
        Unrolling::Full => context.metadata_node(&[named("full")]),
        Unrolling::By(count) => {
            context.metadata_node(&[named("count"), context.i32_type().const_int(count as u64, false).into()])
        }
    };
    let properties = [wish, context.metadata_node(&[named("runtime.disable")])];
    // SAFETY: the block has a terminator. A loop's node begins with itself, for which a temporary node stands in.
    unsafe {
        let itself = LLVMTemporaryMDNode(context.raw(), std::ptr::null_mut(), 0);
        let mut operands =
            Vec::from_iter([itself].into_iter().chain(properties.map(|own| LLVMValueAsMetadata(own.as_value_ref()))));
        let node = LLVMMDNodeInContext2(context.raw(), operands.as_mut_ptr(), operands.len());
        LLVMMetadataReplaceAllUsesWith(itself, node);
        let terminator = LLVMGetBasicBlockTerminator(latch.as_mut_ptr());
        LLVMSetMetadata(terminator, context.get_kind_id("llvm.loop"), LLVMMetadataAsValue(context.raw(), node));
    }
}

/// Drops the `llvm.loop` metadata of a latch.
pub fn forget_loop_hints(latch: BasicBlock) {
    let kind = latch.get_context().get_kind_id("llvm.loop");
    // SAFETY: blocks of verified IR have terminators, and null removes the attachment.
    unsafe { LLVMSetMetadata(LLVMGetBasicBlockTerminator(latch.as_mut_ptr()), kind, std::ptr::null_mut()) }
}

/// The names of the functions that carry `__attribute__((annotate(text)))`.
pub fn annotated_functions(module: &Module, text: &str) -> Vec<String> {
    let operands = |value: LLVMValueRef| -> Vec<LLVMValueRef> {
        // SAFETY: only constants, which are users, get here.
        unsafe { (0..LLVMGetNumOperands(value)).map(|n| LLVMGetOperand(value, n as u32)).collect() }
    };
    // The one operand of a global variable is its initialiser.
    let table = module.get_global("llvm.global.annotations").map(|table| operands(table.as_value_ref()));
    let entries = table.into_iter().flatten().flat_map(operands).map(operands);
    let name_if_marked = |entry: Vec<LLVMValueRef>| {
        let (&function, &label) = (entry.first()?, entry.get(1)?);
        let &label = operands(label).first()?;
        // SAFETY: each value's kind is tested before it is read as that kind.
        unsafe {
            if LLVMIsAConstantDataArray(label).is_null() || LLVMIsConstantString(label) == 0 {
                return None;
            }
            let mut length = 0;
            let bytes = std::slice::from_raw_parts(LLVMGetAsString(label, &mut length).cast::<u8>(), length);
            let function = FunctionValue::new(LLVMIsAFunction(function))?;
            (bytes.strip_suffix(b"\0") == Some(text.as_bytes()))
                .then(|| function.get_name().to_string_lossy().into_owned())
        }
    };
    entries.filter_map(name_if_marked).collect()
}

/// Deletes an instruction, whose users get another value of its type.
pub fn replace(instruction: InstructionValue, value: BasicValueEnum) {
    // SAFETY: both are live values of one function.
    unsafe { LLVMReplaceAllUsesWith(instruction.as_value_ref(), value.as_value_ref()) };
    instruction.erase_from_basic_block();
}
