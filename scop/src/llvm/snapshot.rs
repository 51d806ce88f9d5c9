//! Reads a function through LLVM's C API into [`super::ir`].
//!
//! Safety: every handle comes from a live module that `'ctx` outlives and that is not changed meanwhile, and
//! each accessor is called only on the kind of value that the test before it established.

use super::ir::{Block, Call, Def, End, Function, Location, LoopHints, Ty, Value, ValueId, Variable};
use crate::diagnosis::source_name;
use crate::normalize::Forms;
use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement, LLVMTargetDataRef};
use inkwell::llvm_sys::{
    LLVMAtomicOrdering, LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, LLVMLinkage, LLVMOpcode, LLVMTypeKind,
};
use inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue, InstructionValue};
use polyopt_model::{Binary, Type};
use std::collections::HashMap;
use std::ffi::c_char;

/// A function's mirror, with the way back to LLVM's own values.
pub struct Snapshot<'ctx> {
    pub function: Function,
    pub blocks: Vec<BasicBlock<'ctx>>,
    handles: Vec<LLVMValueRef>,
}

impl<'ctx> Snapshot<'ctx> {
    pub fn of(function: FunctionValue<'ctx>) -> Snapshot<'ctx> {
        let blocks = function.get_basic_blocks();
        // SAFETY: see the top of this file.
        unsafe {
            let mut reader = Reader {
                host: function.as_value_ref(),
                layout: LLVMGetModuleDataLayout(LLVMGetGlobalParent(function.as_value_ref())),
                block_ids: blocks.iter().enumerate().map(|(id, block)| (block.as_mut_ptr(), id)).collect(),
                value_ids: HashMap::new(),
                handles: Vec::new(),
            };
            let mirrored = blocks.iter().map(|block| reader.block(block.as_mut_ptr())).collect();
            let mut values = Vec::new();
            while let Some(&handle) = reader.handles.get(values.len()) {
                values.push(reader.value(handle));
            }
            Snapshot {
                function: Function { values, blocks: mirrored, variables: HashMap::new() },
                blocks,
                handles: reader.handles,
            }
        }
    }

    /// With the source's variables. Saved schedules of [`Forms::Literal`] have the IR's names.
    pub fn named(function: FunctionValue<'ctx>, forms: Forms) -> Snapshot<'ctx> {
        let mut snapshot = Snapshot::of(function);
        if forms == Forms::All {
            let mut known = super::variables::variables(function);
            let variable = |(id, (handle, value)): (ValueId, (&LLVMValueRef, &Value))| match value.def {
                Def::Global { bytes } => {
                    // clang puts the function's name before that of a static variable.
                    let name = value.name.split('.').rfind(|part| part.starts_with(|c: char| !c.is_ascii_digit()))?;
                    let name = source_name(name).rsplit("::").next()?.into();
                    Some((
                        id,
                        Variable {
                            is_address: true,
                            is_scalar: bytes.is_some_and(|bytes| bytes <= 8),
                            ..Variable::named(name)
                        },
                    ))
                }
                _ => Some((id, known.remove(handle)?)),
            };
            snapshot.function.variables =
                snapshot.handles.iter().zip(&snapshot.function.values).enumerate().filter_map(variable).collect();
        }
        snapshot
    }

    pub fn instruction(&self, id: ValueId) -> Option<InstructionValue<'ctx>> {
        // SAFETY: values with a block are instructions.
        self.function.values[id].block.map(|_| unsafe { InstructionValue::new(self.handles[id]) })
    }

    /// `None` unless the value has a scalar type.
    pub fn value(&self, id: ValueId) -> Option<BasicValueEnum<'ctx>> {
        // SAFETY: scalars are basic values.
        self.function.values[id].scalar().map(|_| unsafe { BasicValueEnum::new(self.handles[id]) })
    }
}

struct Reader {
    host: LLVMValueRef,
    layout: LLVMTargetDataRef,
    block_ids: HashMap<LLVMBasicBlockRef, usize>,
    value_ids: HashMap<LLVMValueRef, ValueId>,
    handles: Vec<LLVMValueRef>,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "nearly every line calls LLVM, for the reason at the top")]
impl Reader {
    fn id(&mut self, handle: LLVMValueRef) -> ValueId {
        *self.value_ids.entry(handle).or_insert_with(|| {
            self.handles.push(handle);
            self.handles.len() - 1
        })
    }

    unsafe fn block(&mut self, block: LLVMBasicBlockRef) -> Block {
        let terminator = LLVMGetBasicBlockTerminator(block);
        let mut instructions = Vec::new();
        let mut instruction = LLVMGetFirstInstruction(block);
        while instruction != terminator {
            instructions.push(self.id(instruction));
            instruction = LLVMGetNextInstruction(instruction);
        }
        let end = match LLVMGetInstructionOpcode(terminator) {
            LLVMOpcode::LLVMBr if LLVMIsConditional(terminator) != 0 => {
                End::Branch(self.id(LLVMGetCondition(terminator)))
            }
            LLVMOpcode::LLVMBr => End::Jump,
            LLVMOpcode::LLVMUnreachable | LLVMOpcode::LLVMResume => End::Dead,
            LLVMOpcode::LLVMRet => End::Return,
            LLVMOpcode::LLVMInvoke => {
                instructions.push(self.id(terminator));
                End::Invoke
            }
            _ => End::Other,
        };
        let successors =
            (0..LLVMGetNumSuccessors(terminator)).map(|n| self.block_ids[&LLVMGetSuccessor(terminator, n)]);
        let successors = successors.collect();
        let operands = (0..LLVMGetNumOperands(terminator)).map(|n| LLVMGetOperand(terminator, n as u32));
        let end_operands = operands.filter(|&v| !LLVMIsAInstruction(v).is_null()).map(|v| self.id(v)).collect();
        Block { instructions, end, successors, end_operands, hints: hints(terminator), location: location(terminator) }
    }

    unsafe fn value(&mut self, handle: LLVMValueRef) -> Value {
        let is_instruction = !LLVMIsAInstruction(handle).is_null();
        let ty = type_of(LLVMTypeOf(handle));
        let (def, operands) = if is_instruction {
            self.operation(handle, LLVMGetInstructionOpcode(handle))
        } else if !LLVMIsAConstantExpr(handle).is_null() && LLVMGetConstOpcode(handle) == LLVMOpcode::LLVMGetElementPtr
        {
            self.offset(handle)
        } else {
            (self.leaf(handle, ty), Vec::new())
        };
        let has_flags = is_instruction && LLVMCanValueUseFastMathFlags(handle) != 0;
        Value {
            name: name(handle),
            ty,
            def,
            operands: operands.into_iter().map(|operand| self.id(operand)).collect(),
            block: is_instruction.then(|| self.block_ids[&LLVMGetInstructionParent(handle)]),
            fast_math: if has_flags { LLVMGetFastMathFlags(handle) } else { 0 },
            alias_types: if is_instruction { alias_types(handle) } else { Vec::new() },
            location: if is_instruction { location(handle) } else { None },
        }
    }

    unsafe fn leaf(&self, handle: LLVMValueRef, ty: Ty) -> Def {
        let real = || LLVMConstRealGetDouble(handle, &mut 0);
        match ty {
            _ if LLVMIsUndef(handle) != 0 => Def::Undefined,
            Ty::Scalar(Type::Int(_)) if !LLVMIsAConstantInt(handle).is_null() => {
                Def::Constant(LLVMConstIntGetSExtValue(handle) as u64)
            }
            Ty::Scalar(Type::Double) if !LLVMIsAConstantFP(handle).is_null() => Def::Constant(real().to_bits()),
            Ty::Scalar(Type::Float) if !LLVMIsAConstantFP(handle).is_null() => {
                Def::Constant((real() as f32).to_bits().into())
            }
            Ty::Scalar(ty) if ty.is_half() && !LLVMIsAConstantFP(handle).is_null() => {
                let bits = LLVMConstBitCast(handle, LLVMInt16TypeInContext(LLVMGetTypeContext(LLVMTypeOf(handle))));
                Def::Constant(LLVMConstIntGetZExtValue(bits))
            }
            _ if !LLVMIsAArgument(handle).is_null() => {
                let position = (0..LLVMCountParams(self.host)).find(|&n| LLVMGetParam(self.host, n) == handle);
                let find = |name| {
                    Some(LLVMGetEnumAttributeAtIndex(self.host, position? + 1, attribute(name)))
                        .filter(|found| !found.is_null())
                };
                let result = find("sret").map(|found| LLVMABISizeOfType(self.layout, LLVMGetTypeAttributeValue(found)));
                let dereferenceable = find("dereferenceable").map(|found| LLVMGetEnumAttributeValue(found)).or(result);
                let (noalias, dereferenceable) = (find("noalias").is_some(), dereferenceable.unwrap_or(0) as i64);
                Def::Argument { position: position.unwrap_or(u32::MAX), noalias, dereferenceable }
            }
            _ if !LLVMIsAGlobalVariable(handle).is_null() => {
                let ty = LLVMGlobalGetValueType(handle);
                let exists = LLVMTypeIsSized(ty) != 0 && LLVMGetLinkage(handle) != LLVMLinkage::LLVMExternalWeakLinkage;
                Def::Global {
                    bytes: exists.then(|| LLVMABISizeOfType(self.layout, ty) as i64).filter(|&bytes| bytes > 0),
                }
            }
            _ => Def::Unknown { opcode: "constant".into() },
        }
    }

    unsafe fn operation(&self, handle: LLVMValueRef, opcode: LLVMOpcode) -> (Def, Vec<LLVMValueRef>) {
        use LLVMOpcode::*;
        const INTEGER: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
        const REAL: [&str; 16] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true",
        ];
        let binary = |op| {
            let wraps = matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl);
            Def::Binary {
                op,
                no_signed_wrap: wraps && LLVMGetNSW(handle) != 0,
                no_unsigned_wrap: wraps && LLVMGetNUW(handle) != 0,
                disjoint: op == Binary::Or && LLVMGetIsDisjoint(handle) != 0,
            }
        };
        let cast = |name| Def::Cast { name, non_negative: name == "zext" && LLVMGetNNeg(handle) != 0 };
        let ordered = || {
            LLVMGetVolatile(handle) != 0 || LLVMGetOrdering(handle) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
        };
        let def = match opcode {
            LLVMGetElementPtr => return self.offset(handle),
            LLVMCall | LLVMInvoke => {
                return (call(handle), (0..LLVMGetNumArgOperands(handle)).map(|n| LLVMGetOperand(handle, n)).collect());
            }
            LLVMAdd => binary(Binary::Add),
            LLVMSub => binary(Binary::Sub),
            LLVMMul => binary(Binary::Mul),
            LLVMSDiv => binary(Binary::SDiv),
            LLVMUDiv => binary(Binary::UDiv),
            LLVMSRem => binary(Binary::SRem),
            LLVMURem => binary(Binary::URem),
            LLVMShl => binary(Binary::Shl),
            LLVMLShr => binary(Binary::LShr),
            LLVMAShr => binary(Binary::AShr),
            LLVMAnd => binary(Binary::And),
            LLVMOr => binary(Binary::Or),
            LLVMXor => binary(Binary::Xor),
            LLVMFAdd => binary(Binary::FAdd),
            LLVMFSub => binary(Binary::FSub),
            LLVMFMul => binary(Binary::FMul),
            LLVMFDiv => binary(Binary::FDiv),
            LLVMFNeg => Def::Negate,
            LLVMICmp => Def::Compare {
                predicate: INTEGER[LLVMGetICmpPredicate(handle) as usize - 32],
                same_sign: LLVMGetICmpSameSign(handle) != 0,
            },
            LLVMFCmp => Def::Compare { predicate: REAL[LLVMGetFCmpPredicate(handle) as usize], same_sign: false },
            LLVMTrunc => cast("trunc"),
            LLVMZExt => cast("zext"),
            LLVMSExt => cast("sext"),
            LLVMFPToUI => cast("fptoui"),
            LLVMFPToSI => cast("fptosi"),
            LLVMUIToFP => cast("uitofp"),
            LLVMSIToFP => cast("sitofp"),
            LLVMFPTrunc => cast("fptrunc"),
            LLVMFPExt => cast("fpext"),
            LLVMBitCast => cast("bitcast"),
            LLVMPtrToInt => cast("ptrtoint"),
            LLVMSelect => Def::Select,
            LLVMFreeze => Def::Freeze,
            LLVMExtractValue if LLVMGetNumIndices(handle) == 1 => Def::Part(*LLVMGetIndices(handle)),
            LLVMExtractElement if !LLVMIsAConstantInt(LLVMGetOperand(handle, 1)).is_null() => {
                Def::Part(LLVMConstIntGetZExtValue(LLVMGetOperand(handle, 1)) as u32)
            }
            LLVMAlloca => {
                let count = LLVMIsAConstantInt(LLVMGetOperand(handle, 0));
                let count = if count.is_null() { 0 } else { LLVMConstIntGetZExtValue(count) };
                let bytes = count.saturating_mul(LLVMABISizeOfType(self.layout, LLVMGetAllocatedType(handle)));
                Def::Alloca { bytes: bytes.min(u32::MAX.into()) as i64 }
            }
            LLVMPHI => Def::Phi(
                (0..LLVMCountIncoming(handle)).map(|n| self.block_ids[&LLVMGetIncomingBlock(handle, n)]).collect(),
            ),
            LLVMLoad | LLVMStore if ordered() => Def::Ordered,
            LLVMLoad => Def::Load { align: LLVMGetAlignment(handle).into() },
            LLVMStore => Def::Store { align: LLVMGetAlignment(handle).into() },
            LLVMFence | LLVMAtomicRMW | LLVMAtomicCmpXchg => Def::Ordered,
            other => Def::Unknown { opcode: format!("{other:?}").trim_start_matches("LLVM").to_lowercase() },
        };
        (def, (0..LLVMGetNumOperands(handle)).map(|n| LLVMGetOperand(handle, n as u32)).collect())
    }

    unsafe fn offset(&self, handle: LLVMValueRef) -> (Def, Vec<LLVMValueRef>) {
        let (mut constant, mut scales, mut operands) = (0i64, Vec::new(), vec![LLVMGetOperand(handle, 0)]);
        let mut ty = LLVMGetGEPSourceElementType(handle);
        for position in 1..LLVMGetNumOperands(handle) as u32 {
            let index = LLVMGetOperand(handle, position);
            let kind = LLVMGetTypeKind(ty);
            if kind == LLVMTypeKind::LLVMScalableVectorTypeKind || !matches!(type_of(LLVMTypeOf(index)), Ty::Scalar(_))
            {
                let all = (0..LLVMGetNumOperands(handle)).map(|n| LLVMGetOperand(handle, n as u32));
                return (Def::Unknown { opcode: "getelementptr".into() }, all.collect());
            }
            if position > 1 && kind == LLVMTypeKind::LLVMStructTypeKind {
                let field = LLVMConstIntGetZExtValue(index) as u32;
                constant = constant.wrapping_add(LLVMOffsetOfElement(self.layout, ty, field) as i64);
                ty = LLVMStructGetTypeAtIndex(ty, field);
                continue;
            }
            if position > 1 {
                ty = LLVMGetElementType(ty);
            }
            scales.push(LLVMABISizeOfType(self.layout, ty) as i64);
            operands.push(index);
        }
        (Def::Offset { constant, scales }, operands)
    }
}

pub(super) unsafe fn text(start: *const c_char, length: usize) -> String {
    // SAFETY: LLVM returned this pointer together with the length.
    let bytes = if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } };
    String::from_utf8_lossy(bytes).into_owned()
}

fn attribute(name: &str) -> u32 {
    inkwell::attributes::Attribute::get_named_enum_kind_id(name)
}

#[allow(unsafe_op_in_unsafe_fn, reason = "nearly every line calls LLVM, for the reason at the top")]
pub(super) mod read {
    use super::*;

    pub unsafe fn name(handle: LLVMValueRef) -> String {
        let mut length = 0;
        text(LLVMGetValueName2(handle, &mut length), length)
    }

    pub unsafe fn location(instruction: LLVMValueRef) -> Option<Location> {
        crate::llvm::lines::users_place(instruction).map(|place| place.1)
    }

    pub unsafe fn type_of(ty: LLVMTypeRef) -> Ty {
        match LLVMGetTypeKind(ty) {
            LLVMTypeKind::LLVMVoidTypeKind => Ty::Void,
            LLVMTypeKind::LLVMHalfTypeKind => Ty::Scalar(Type::Half),
            LLVMTypeKind::LLVMBFloatTypeKind => Ty::Scalar(Type::BFloat),
            LLVMTypeKind::LLVMFloatTypeKind => Ty::Scalar(Type::Float),
            LLVMTypeKind::LLVMDoubleTypeKind => Ty::Scalar(Type::Double),
            LLVMTypeKind::LLVMIntegerTypeKind if LLVMGetIntTypeWidth(ty) <= 64 => {
                Ty::Scalar(Type::Int(LLVMGetIntTypeWidth(ty)))
            }
            LLVMTypeKind::LLVMPointerTypeKind if LLVMGetPointerAddressSpace(ty) == 0 => Ty::Scalar(Type::Pointer),
            LLVMTypeKind::LLVMVectorTypeKind | LLVMTypeKind::LLVMScalableVectorTypeKind => Ty::Vector,
            _ => Ty::Other,
        }
    }

    pub unsafe fn call(handle: LLVMValueRef) -> Def {
        let callee = LLVMIsAFunction(LLVMGetCalledValue(handle));
        let find = |index, name| {
            let at_call = LLVMGetCallSiteEnumAttribute(handle, index, attribute(name));
            let found = if at_call.is_null() && !callee.is_null() {
                LLVMGetEnumAttributeAtIndex(callee, index, attribute(name))
            } else {
                at_call
            };
            (!found.is_null()).then_some(found)
        };
        Def::Call(Call {
            callee: if callee.is_null() { String::new() } else { name(callee) },
            is_builtin: !callee.is_null()
                && LLVMIsDeclaration(callee) != 0
                && find(LLVMAttributeFunctionIndex, "nobuiltin").is_none(),
            has_body: !callee.is_null() && LLVMIsDeclaration(callee) == 0,
            touches_memory: find(LLVMAttributeFunctionIndex, "memory")
                .is_none_or(|effects| LLVMGetEnumAttributeValue(effects) != 0),
            returns_fresh_memory: find(LLVMAttributeReturnIndex, "noalias").is_some(),
        })
    }

    pub unsafe fn node_operands(node: LLVMValueRef) -> Vec<LLVMValueRef> {
        if node.is_null() || LLVMIsAMDNode(node).is_null() {
            return Vec::new();
        }
        let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
        LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
        operands
    }

    unsafe fn attachment(instruction: LLVMValueRef, kind: &str) -> Vec<LLVMValueRef> {
        let context = LLVMGetTypeContext(LLVMTypeOf(instruction));
        let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
        node_operands(LLVMGetMetadata(instruction, kind))
    }

    /// A tag names the type of its access second. A type has its name and then its parent.
    pub unsafe fn alias_types(instruction: LLVMValueRef) -> Vec<String> {
        let (mut types, mut node) = (Vec::new(), attachment(instruction, "tbaa"));
        while let Some(&parent) = node.get(1) {
            node = node_operands(parent);
            let mut length = 0;
            match node.first().filter(|name| !name.is_null()).map(|&name| LLVMGetMDString(name, &mut length)) {
                Some(name) if !name.is_null() => types.push(text(name, length as usize)),
                _ => return Vec::new(),
            }
        }
        types
    }

    pub unsafe fn hints(terminator: LLVMValueRef) -> LoopHints {
        let mut hints = LoopHints::default();
        for property in attachment(terminator, "llvm.loop").into_iter().skip(1) {
            let parts = node_operands(property);
            let Some(&key) = parts.first().filter(|key| !key.is_null()) else { continue };
            let mut length = 0;
            let key = text(LLVMGetMDString(key, &mut length), length as usize);
            let number = parts.get(1).filter(|&&n| !n.is_null() && !LLVMIsAConstantInt(n).is_null());
            hints.is_directed |= key.contains("unroll") || key.contains("vectorize");
            match (key.trim_start_matches("llvm.loop."), number.map(|&n| LLVMConstIntGetZExtValue(n))) {
                ("isvectorized", _) => hints.vectorized = true,
                ("unroll.runtime.disable", _) => hints.no_runtime_unrolling = true,
                ("vectorize.enable" | "distribute.enable", Some(0))
                | ("vectorize.width", Some(1))
                | ("disable_nonforced" | "unroll_and_jam.disable", _) => hints.hands_off = true,
                _ => {}
            }
        }
        hints
    }
}
use read::{alias_types, call, hints, location, name, type_of};
