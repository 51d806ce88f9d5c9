//! Gives a region's new code the line of its loop, for debuggers and profilers.

use crate::llvm::instructions;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::LLVMMetadataRef;
use inkwell::module::Module;
use inkwell::values::{AsValueRef, CallSiteValue, FunctionValue, InstructionValue};
use polyopt_scop::{Site, users_place};
use std::ptr::null_mut;

/// The operand of a `DISubprogram` that is its compile unit. LLVM's C API has no other way to it.
const UNIT: usize = 5;

/// The region's functions are those named after `symbol`. Without debug information nothing changes.
pub fn attribute_to_loop(module: &Module, site: &Site, symbol: &str) {
    // SAFETY: it is a live instruction.
    let place = |own: InstructionValue| unsafe { users_place(own.as_value_ref()) }.map(|place| place.0);
    let found = site.latch.get_terminator().into_iter().chain(instructions(site.function)).find_map(place);
    let Some((location, host)) = found.zip(site.function.get_subprogram()) else { return };
    let is_own = |function: &FunctionValue| {
        function
            .get_name()
            .to_bytes()
            .strip_prefix(symbol.as_bytes())
            .is_some_and(|rest| rest.first().is_none_or(|&byte| byte == b'.'))
    };
    for function in module.get_functions().filter(is_own) {
        // SAFETY: these are a `DILocation` and a `DISubprogram` of this module.
        let own = unsafe { describe(module, function, location, host.as_mut_ptr()) };
        instructions(function).for_each(|instruction| locate(instruction, own));
    }
    let is_call_of_region = |own: &InstructionValue| {
        CallSiteValue::try_from(*own).ok().and_then(|call| call.get_called_fn_value()).as_ref().is_some_and(is_own)
    };
    instructions(site.function).filter(is_call_of_region).for_each(|call| locate(call, location));
}

fn locate(instruction: InstructionValue, location: LLVMMetadataRef) {
    // SAFETY: both are live, and the location is in the scope of the instruction's function.
    unsafe { LLVMInstructionSetDebugLoc(instruction.as_value_ref(), location) }
}

/// Makes a function a subprogram in the host's compile unit. Returns a place in it, on the line of `location`.
unsafe fn describe(
    module: &Module,
    function: FunctionValue,
    location: LLVMMetadataRef,
    host: LLVMMetadataRef,
) -> LLVMMetadataRef {
    let (context, name) = (module.get_context().raw(), function.get_name().to_bytes());
    // SAFETY: the caller vouches for the two nodes. The operands go into a vector of their number.
    unsafe {
        let host = LLVMMetadataAsValue(context, host);
        let mut operands = vec![null_mut(); LLVMGetMDNodeNumOperands(host) as usize];
        LLVMGetMDNodeOperands(host, operands.as_mut_ptr());
        let (file, line) = (LLVMDIScopeGetFile(LLVMDILocationGetScope(location)), LLVMDILocationGetLine(location));
        let builder = LLVMCreateDIBuilderDisallowUnresolved(module.as_mut_ptr());
        let ty = LLVMDIBuilderCreateSubroutineType(builder, file, null_mut(), 0, LLVMDIFlagZero);
        let (text, is_local, is_definition, is_optimized) = (name.as_ptr().cast(), 1, 1, 1);
        let subprogram = LLVMDIBuilderCreateFunction(
            builder,
            file,
            text,
            name.len(),
            text,
            0,
            file,
            line,
            ty,
            is_local,
            is_definition,
            line,
            LLVMDIFlagZero,
            is_optimized,
        );
        LLVMDisposeDIBuilder(builder);
        LLVMReplaceMDNodeOperandWith(
            LLVMMetadataAsValue(context, subprogram),
            UNIT as u32,
            LLVMValueAsMetadata(operands[UNIT]),
        );
        LLVMSetSubprogram(function.as_value_ref(), subprogram);
        LLVMDIBuilderCreateDebugLocation(context, line, 0, subprogram, null_mut())
    }
}
