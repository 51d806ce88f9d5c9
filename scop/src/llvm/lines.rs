//! Where an instruction stands in the user's source.

use super::ir::Location;
use super::present;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};
use std::ffi::{c_char, c_uint};
use std::path::Path;

/// Parts of the paths of standard libraries.
const LIBRARIES: [&str; 3] = ["/rustc/", "/rustlib/src/", "/include/c++/"];

/// The folder and the name of a `DILocation`'s file.
unsafe fn file_of(place: LLVMMetadataRef) -> [String; 2] {
    type Part = unsafe extern "C" fn(LLVMMetadataRef, *mut c_uint) -> *const c_char;
    // SAFETY: the caller vouches for the node, and LLVM returns each text with its length.
    unsafe {
        let Some(file) = present(LLVMDIScopeGetFile(LLVMDILocationGetScope(place))) else { return Default::default() };
        [LLVMDIFileGetDirectory as Part, LLVMDIFileGetFilename].map(|part| {
            let mut length = 0;
            super::snapshot::text(part(file, &mut length), length as usize)
        })
    }
}

/// Whether a `DILocation` lies in a standard library.
pub(super) unsafe fn is_in_library(place: LLVMMetadataRef) -> bool {
    // SAFETY: the caller vouches for the node.
    let [folder, file] = unsafe { file_of(place) };
    LIBRARIES.iter().any(|part| Path::new(&folder).join(&file).to_string_lossy().contains(part))
}

/// Its `DILocation`, and what that says. What was inlined from a standard library counts as its call.
///
/// # Safety
///
/// `instruction` must be a live instruction.
pub unsafe fn users_place(instruction: LLVMValueRef) -> Option<(LLVMMetadataRef, Location)> {
    // SAFETY: each node is the location of that instruction, or one that it was inlined at.
    unsafe {
        let mut place = present(LLVMInstructionGetDebugLoc(instruction))?;
        loop {
            let ([_, file], line) = (file_of(place), LLVMDILocationGetLine(place));
            match present(LLVMDILocationGetInlinedAt(place)).filter(|_| is_in_library(place)) {
                Some(call) => place = call,
                None => {
                    return (line > 0).then_some((place, Location { file, line, is_in_library: is_in_library(place) }));
                }
            }
        }
    }
}
