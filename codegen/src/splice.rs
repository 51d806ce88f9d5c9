//! Puts the call of a region's new code in front of its original loops.
//!
//! Safety: all handles belong to one live module; the site's blocks and values have the roles that
//! [`Site`] documents; and the module is verified afterwards.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMBuilderRef, LLVMValueRef};
use inkwell::values::{AsValueRef, FunctionValue};
use polyopt_scop::Site;
use std::collections::HashSet;
use std::iter::successors;

/// The functions that a site calls.
pub struct Callees<'ctx> {
    /// Absent in the reference build of `--verify`.
    pub region: Option<FunctionValue<'ctx>>,
    /// The two recorders, and the slots of their frame.
    pub recorders: Option<(FunctionValue<'ctx>, FunctionValue<'ctx>, usize)>,
}

/// Sites of one function must be spliced from last to first, since one's results can be the next one's arguments.
pub fn splice(site: &Site, callees: &Callees) {
    let builder = site.entry.get_context().create_builder();
    // SAFETY: see the top of this file.
    unsafe { Splicer { site, builder: builder.as_mut_ptr() }.splice(callees) }
}

struct Splicer<'a, 'ctx> {
    site: &'a Site<'ctx>,
    builder: LLVMBuilderRef,
}

fn present<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

#[allow(unsafe_op_in_unsafe_fn, reason = "nearly every line calls LLVM, for the reason at the top")]
impl Splicer<'_, '_> {
    unsafe fn splice(&self, callees: &Callees) {
        let (entry, exit) = (self.site.entry.as_mut_ptr(), self.site.exit.as_mut_ptr());
        let arguments: Vec<LLVMValueRef> = self.site.arguments.iter().map(AsValueRef::as_value_ref).collect();
        let live_outs: Vec<LLVMValueRef> =
            self.site.live_outs.iter().map(|value| self.phi_for(value.as_value_ref())).collect();
        if let Some((begin, end, slots)) = callees.recorders {
            let frame = self.slots(slots);
            LLVMBuildStore(self.builder, self.number(0), frame);
            LLVMPositionBuilderBefore(self.builder, LLVMGetBasicBlockTerminator(entry));
            self.call(begin, &arguments, frame);
            let first = successors(present(LLVMGetFirstInstruction(exit)), |&at| present(LLVMGetNextInstruction(at)));
            first
                .filter(|&at| LLVMIsAPHINode(at).is_null())
                .take(1)
                .for_each(|at| LLVMPositionBuilderBefore(self.builder, at));
            self.call(end, &live_outs, frame);
        }
        let Some(region) = callees.region else { return };
        let results = self.slots(live_outs.len() + self.site.resumed.len());
        let (original, mut optimized) = (self.split_off_terminator(entry), self.block(c"polyopt.done"));
        LLVMPositionBuilderAtEnd(self.builder, entry);
        let slot = |position: usize| {
            let mut index = self.number(position);
            LLVMBuildGEP2(self.builder, LLVMTypeOf(index), results, &mut index, 1, c"".as_ptr())
        };
        let resumed = Vec::from_iter(self.site.resumed.iter().zip(live_outs.len()..).filter_map(|(phi, position)| {
            let phi = phi.as_value_ref();
            Some((
                phi,
                (0..LLVMCountIncoming(phi)).find(|&n| LLVMGetIncomingBlock(phi, n) == original)?,
                slot(position),
            ))
        }));
        resumed
            .iter()
            .for_each(|&(phi, first, slot)| _ = LLVMBuildStore(self.builder, LLVMGetOperand(phi, first), slot));
        self.mark_lifetimes("llvm.lifetime.start");
        let is_done = self.call(region, &arguments, results);
        self.mark_lifetimes("llvm.lifetime.end");
        for (phi, first, slot) in resumed {
            LLVMSetOperand(
                phi,
                first,
                LLVMBuildLoad2(self.builder, LLVMTypeOf(phi), slot, c"polyopt.resumed".as_ptr()),
            );
        }
        LLVMBuildCondBr(self.builder, is_done, optimized, original);
        LLVMPositionBuilderAtEnd(self.builder, optimized);
        for (position, &phi) in live_outs.iter().enumerate() {
            let mut result = LLVMBuildLoad2(self.builder, LLVMTypeOf(phi), slot(position), c"".as_ptr());
            LLVMAddIncoming(phi, &mut result, &mut optimized, 1);
        }
        LLVMBuildBr(self.builder, exit);
    }

    unsafe fn mark_lifetimes(&self, intrinsic: &str) {
        let (module, id) = (
            LLVMGetGlobalParent(self.site.function.as_value_ref()),
            LLVMLookupIntrinsicID(intrinsic.as_ptr().cast(), intrinsic.len()),
        );
        for mut object in self.site.inner_arrays.iter().map(AsValueRef::as_value_ref) {
            let marker = LLVMGetIntrinsicDeclaration(module, id, &mut LLVMTypeOf(object), 1);
            LLVMBuildCall2(self.builder, LLVMGlobalGetValueType(marker), marker, &mut object, 1, c"".as_ptr());
        }
    }

    unsafe fn number(&self, value: usize) -> LLVMValueRef {
        self.site.entry.get_context().i64_type().const_int(value as u64, false).as_value_ref()
    }

    unsafe fn block(&self, name: &std::ffi::CStr) -> LLVMBasicBlockRef {
        LLVMInsertBasicBlockInContext(self.site.entry.get_context().raw(), self.site.exit.as_mut_ptr(), name.as_ptr())
    }

    /// Stack space for so many 8-byte values. Leaves the builder just behind it.
    unsafe fn slots(&self, count: usize) -> LLVMValueRef {
        let first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(self.site.function.as_value_ref()));
        LLVMPositionBuilderBefore(self.builder, first);
        LLVMBuildAlloca(
            self.builder,
            LLVMArrayType2(LLVMTypeOf(self.number(0)), count as u64),
            c"polyopt.slots".as_ptr(),
        )
    }

    unsafe fn call(&self, callee: FunctionValue, arguments: &[LLVMValueRef], last: LLVMValueRef) -> LLVMValueRef {
        let (mut arguments, callee) = ([arguments, &[last]].concat(), callee.as_value_ref());
        LLVMBuildCall2(
            self.builder,
            LLVMGlobalGetValueType(callee),
            callee,
            arguments.as_mut_ptr(),
            arguments.len() as u32,
            c"".as_ptr(),
        )
    }

    /// Each use of a value: its user, and the operand's position.
    unsafe fn uses(value: LLVMValueRef) -> Vec<(LLVMValueRef, u32)> {
        let uses = successors(present(LLVMGetFirstUse(value)), |&used| present(LLVMGetNextUse(used)));
        let locate = |used| {
            let user = LLVMGetUser(used);
            (0..LLVMGetNumOperands(user) as u32).find(|&n| LLVMGetOperandUse(user, n) == used).map(|n| (user, n))
        };
        uses.filter_map(locate).filter(|&(user, _)| !LLVMIsAInstruction(user).is_null()).collect()
    }

    /// Moves a block's terminator into a new block, which the phis of its successors then name.
    unsafe fn split_off_terminator(&self, block: LLVMBasicBlockRef) -> LLVMBasicBlockRef {
        let (tail, terminator) = (self.block(c"polyopt.original"), LLVMGetBasicBlockTerminator(block));
        // Only replacing all uses of a block can change phis. The jumps to it are then set back.
        let jumps = Self::uses(LLVMBasicBlockAsValue(block));
        LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(block), LLVMBasicBlockAsValue(tail));
        jumps.into_iter().for_each(|(user, position)| LLVMSetOperand(user, position, LLVMBasicBlockAsValue(block)));
        LLVMInstructionRemoveFromParent(terminator);
        LLVMPositionBuilderAtEnd(self.builder, tail);
        LLVMInsertIntoBuilder(self.builder, terminator);
        tail
    }

    /// The phi of the exit through which later code gets a live-out value.
    unsafe fn phi_for(&self, value: LLVMValueRef) -> LLVMValueRef {
        let exit = self.site.exit.as_mut_ptr();
        if LLVMGetInstructionParent(value) == exit {
            return value;
        }
        let (mut after, mut pending) = (HashSet::new(), vec![exit]);
        while let Some(block) = pending.pop() {
            if after.insert(block) && block != self.site.entry.as_mut_ptr() {
                let terminator = LLVMGetBasicBlockTerminator(block);
                pending.extend((0..LLVMGetNumSuccessors(terminator)).map(|n| LLVMGetSuccessor(terminator, n)));
            }
        }
        LLVMPositionBuilderBeforeInstrAndDbgRecords(self.builder, LLVMGetFirstInstruction(exit));
        let phi = LLVMBuildPhi(self.builder, LLVMTypeOf(value), c"polyopt.result".as_ptr());
        for (user, position) in Self::uses(value) {
            let used_in = if LLVMIsAPHINode(user).is_null() {
                LLVMGetInstructionParent(user)
            } else {
                LLVMGetIncomingBlock(user, position)
            };
            if after.contains(&used_in) {
                LLVMSetOperand(user, position, phi);
            }
        }
        for (jump, _) in Self::uses(LLVMBasicBlockAsValue(exit)) {
            LLVMAddIncoming(phi, &mut { value }, &mut LLVMGetInstructionParent(jump), 1);
        }
        phi
    }
}
