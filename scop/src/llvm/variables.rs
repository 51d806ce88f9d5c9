//! The source's variables, from debug records.
//!
//! Safety: all handles belong to a live function, and each node is asked only what its tag or kind allows.

use super::ir::{Member, Variable};
use super::present;
use super::snapshot::{read::node_operands, text};
use inkwell::llvm_sys::LLVMDbgRecordKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMDbgRecordRef, LLVMValueRef};
use inkwell::values::{AnyValue, AsValueRef, FunctionValue, MetadataValue};
use std::collections::HashMap;
use std::iter::successors;

/// DWARF's tags.
const ARRAY: u16 = 0x01;
const MEMBER: u16 = 0x0d;
const BASE_TYPE: u16 = 0x24;
/// A pointer, references, a typedef and qualifiers.
const WRAPPERS: [u16; 7] = [0x0f, 0x10, 0x42, 0x16, 0x26, 0x35, 0x37];
/// The operands of a `DIVariable`.
const NAME: usize = 1;
const TYPE: usize = 3;
/// flang's descriptors have these words for each dimension, after three of their own.
const DIMENSION: [&str; 3] = ["lbound", "extent", "stride"];
const NAMED_DIMENSIONS: usize = 7;

/// The first variable that takes each value. The function's own come before those of inlined ones.
pub fn variables(function: FunctionValue) -> HashMap<LLVMValueRef, Variable> {
    let instructions = function.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions());
    let mut found = HashMap::new();
    // SAFETY: see the top of this file.
    unsafe {
        let context = LLVMGetTypeContext(LLVMTypeOf(function.as_value_ref()));
        let firsts = instructions
            .filter(|_| function.get_subprogram().is_some())
            .map(|own| LLVMGetFirstDbgRecord(own.as_value_ref()));
        let mut records = Vec::from_iter(
            firsts.flat_map(|first| successors(present(first), |&own| present(LLVMGetNextDbgRecord(own)))),
        );
        records.retain(|&record| !matches!(LLVMDbgRecordGetKind(record), LLVMDbgRecordKind::LLVMDbgRecordLabel));
        records.sort_by_key(|&record| !LLVMDILocationGetInlinedAt(LLVMDbgRecordGetDebugLoc(record)).is_null());
        for record in records {
            if let Some(value) = present(LLVMDbgVariableRecordGetValue(record, 0))
                && !found.contains_key(&value)
                && (LLVMIsAConstant(value).is_null() || !LLVMIsAGlobalVariable(value).is_null())
            {
                found.extend(read::variable(context, record, value).map(|variable| (value, variable)));
            }
        }
    }
    found
}

#[allow(unsafe_op_in_unsafe_fn, reason = "nearly every line calls LLVM, for the reason at the top")]
mod read {
    use super::*;
    use LLVMMetadataKind::*;

    pub unsafe fn variable(context: LLVMContextRef, record: LLVMDbgRecordRef, value: LLVMValueRef) -> Option<Variable> {
        let operands = node_operands(LLVMMetadataAsValue(context, LLVMDbgVariableRecordGetVariable(record)));
        let mut length = 0;
        let name = text(LLVMGetMDString(present(*operands.get(NAME)?)?, &mut length), length as usize);
        let is_library = super::super::lines::is_in_library(LLVMDbgRecordGetDebugLoc(record));
        let ty = present(*operands.get(TYPE)?).filter(|_| name.starts_with(char::is_alphabetic) && !is_library)?;
        // The C API has no other way into an expression.
        let expression = MetadataValue::new(LLVMMetadataAsValue(context, LLVMDbgVariableRecordGetExpression(record)));
        let expression = expression.print_to_string().to_string();
        let is_declared = matches!(LLVMDbgRecordGetKind(record), LLVMDbgRecordKind::LLVMDbgRecordDeclare);
        let is_pointer = LLVMGetTypeKind(LLVMTypeOf(value)) == inkwell::llvm_sys::LLVMTypeKind::LLVMPointerTypeKind;
        let (name, is_address) = match expression.trim_start_matches("!DIExpression(").trim_end_matches(')') {
            "" => (name, is_declared),
            "DW_OP_deref" => (name, true),
            // The halves of one of Rust's slices.
            "DW_OP_LLVM_fragment, 0, 64" if is_pointer && !is_declared => return Some(Variable::named(name)),
            "DW_OP_LLVM_fragment, 64, 64" if name_of(ty).starts_with('&') => {
                return Some(Variable::named(name + ".len"));
            }
            _ => return None,
        };
        let members = successors(Some(ty), |&ty| wrapped(ty)).last().map(|ty| members(ty)).unwrap_or_default();
        Some(Variable { name, is_address, is_scalar: tag(ty) == BASE_TYPE, members })
    }

    unsafe fn kind(node: LLVMValueRef) -> LLVMMetadataKind {
        LLVMGetMetadataKind(LLVMValueAsMetadata(node))
    }

    /// Those that are nodes.
    unsafe fn parts(node: LLVMValueRef) -> impl DoubleEndedIterator<Item = LLVMValueRef> {
        node_operands(node)
            .into_iter()
            .filter(|&part| !part.is_null() && !LLVMIsAMDNode(part).is_null() && LLVMIsAValueAsMetadata(part).is_null())
    }

    unsafe fn is_type(node: LLVMValueRef) -> bool {
        matches!(
            kind(node),
            LLVMDIBasicTypeMetadataKind | LLVMDIDerivedTypeMetadataKind | LLVMDICompositeTypeMetadataKind
        )
    }

    unsafe fn tag(ty: LLVMValueRef) -> u16 {
        LLVMGetDINodeTag(LLVMValueAsMetadata(ty))
    }

    unsafe fn name_of(ty: LLVMValueRef) -> String {
        let mut length = 0;
        text(LLVMDITypeGetName(LLVMValueAsMetadata(ty), &mut length), length)
    }

    /// The scope, which may be a type too, comes before it.
    unsafe fn wrapped(ty: LLVMValueRef) -> Option<LLVMValueRef> {
        parts(ty).rfind(|&part| is_type(part)).filter(|_| WRAPPERS.contains(&tag(ty)))
    }

    unsafe fn members(ty: LLVMValueRef) -> Vec<Member> {
        if tag(ty) == ARRAY {
            let has_descriptor = parts(ty).any(|part| matches!(kind(part), LLVMDIExpressionMetadataKind));
            let names = (1..=NAMED_DIMENSIONS).flat_map(|rank| DIMENSION.map(|word| format!("{word}{rank}")));
            let words = names.zip(3..).map(|(name, word)| Member { name, bytes: 8 * word..8 * word + 8 });
            return words.filter(|_| has_descriptor).collect();
        }
        let elements = parts(ty).find(|&part| matches!(kind(part), LLVMMDTupleMetadataKind));
        let fields =
            elements.into_iter().flat_map(|list| parts(list)).filter(|&own| is_type(own) && tag(own) == MEMBER);
        let member = |field: LLVMValueRef| {
            let node = LLVMValueAsMetadata(field);
            let [start, length] =
                [LLVMDITypeGetOffsetInBits(node), LLVMDITypeGetSizeInBits(node)].map(|bits| (bits / 8) as i64);
            Member { name: name_of(field), bytes: start..start + length }
        };
        // A container stands for its elements.
        let is_private =
            |own: &Member| own.name.starts_with('_') || (own.name == "buf" && name_of(ty).starts_with("Vec<"));
        fields.map(member).filter(|own| !is_private(own)).collect()
    }
}
