//! Which calls and instructions may stand in a region.

use crate::llvm::ir::{Def, Function, Ty, Value};
use crate::reason::{Reason, Result};

pub enum Callee {
    /// Says something to LLVM and does nothing.
    Marker,
    Intrinsic {
        name: &'static str,
        arguments: usize,
    },
    Libm {
        name: String,
        sets_errno: bool,
    },
    /// The runtime's product or quotient of complex numbers, whose parts are then taken.
    Complex,
    Fill,
    Copy {
        may_overlap: bool,
    },
}

const MARKERS: [&str; 6] = ["dbg.", "assume", "lifetime.", "experimental.noalias.scope.decl", "prefetch", "donothing"];

/// Those whose result is the same on every target, in vectors too, with the number of their value arguments.
const INTRINSICS: [(&str, usize); 29] = [
    ("fmuladd", 3),
    ("fma", 3),
    ("fabs", 1),
    ("sqrt", 1),
    ("copysign", 2),
    ("floor", 1),
    ("ceil", 1),
    ("trunc", 1),
    ("round", 1),
    ("rint", 1),
    ("nearbyint", 1),
    ("minnum", 2),
    ("maxnum", 2),
    ("minimum", 2),
    ("maximum", 2),
    ("smin", 2),
    ("smax", 2),
    ("umin", 2),
    ("umax", 2),
    ("abs", 1),
    ("ctpop", 1),
    ("bswap", 1),
    ("bitreverse", 1),
    ("fshl", 3),
    ("fshr", 3),
    ("sadd.sat", 2),
    ("ssub.sat", 2),
    ("uadd.sat", 2),
    ("usub.sat", 2),
];

const LIBM: [&str; 32] = [
    "sqrt",
    "cbrt",
    "exp",
    "exp2",
    "exp10",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "pow",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "erf",
    "erfc",
    "hypot",
    "fmod",
    "remainder",
    "fdim",
    "tgamma",
    "ldexp",
];

pub fn classify(function: &Function, value: &Value) -> Option<Callee> {
    let Def::Call(call) = &value.def else { return None };
    if is_complex_call(value) {
        return Some(Callee::Complex);
    }
    let Some(intrinsic) = value.intrinsic() else {
        let name = call.callee.as_str();
        let known = LIBM.contains(&name) || name.strip_suffix('f').is_some_and(|double| LIBM.contains(&double));
        let is_libm = known && call.is_builtin && value.scalar().is_some_and(|ty| ty.is_floating());
        return is_libm.then(|| Callee::Libm { name: name.into(), sets_errno: call.touches_memory });
    };
    let is = |name: &str| intrinsic.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
    let is_plain = || value.operands.len() == 4 && function.values[value.operands[3]].constant() == Some(0);
    if MARKERS.iter().any(|marker| intrinsic.starts_with(marker)) {
        Some(Callee::Marker)
    } else if intrinsic.starts_with("memset.p0") && is_plain() {
        Some(Callee::Fill)
    } else if (intrinsic.starts_with("memcpy.p0") || intrinsic.starts_with("memmove.p0")) && is_plain() {
        Some(Callee::Copy { may_overlap: is("memmove") })
    } else if let Some(&(name, arguments)) = INTRINSICS.iter().find(|(name, _)| is(name)) {
        Some(Callee::Intrinsic { name, arguments })
    } else {
        // These stay calls of the same intrinsic, which LLVM lowers as it does the original's.
        let is_scalar_math = LIBM.iter().chain(&["powi", "fptosi.sat", "fptoui.sat"]).any(|name| is(name));
        is_scalar_math.then(|| Callee::Libm { name: call.callee.clone(), sets_errno: false })
    }
}

pub fn is_complex_call(value: &Value) -> bool {
    let is_known = |callee: &str| matches!(callee, "__mulsc3" | "__muldc3" | "__divsc3" | "__divdc3");
    matches!(&value.def, Def::Call(call) if call.is_builtin && is_known(&call.callee)) && value.operands.len() == 4
}

/// Of the functions that are a [`Callee::Libm`].
pub fn is_single_instruction(name: &str) -> bool {
    matches!(name, "sqrt" | "sqrtf") || name.starts_with("llvm.fpto")
}

/// Rejects an instruction that no region can hold, whatever its operands are.
pub fn screen(function: &Function, value: &Value) -> Result<()> {
    let types = || value.operands.iter().map(|&operand| function.values[operand].ty).chain([value.ty]);
    let reason = match (&value.def, classify(function, value)) {
        (_, Some(Callee::Marker | Callee::Complex)) => return Ok(()),
        (Def::Part(_), _) if is_complex_call(&function.values[value.operands[0]]) => return Ok(()),
        (Def::Ordered, _) => Reason::Ordered,
        _ if types().any(|ty| ty == Ty::Vector) => Reason::Vectorized,
        (Def::Call(call), None) if call.callee.is_empty() => Reason::Call("a function pointer or assembly".into()),
        (Def::Call(call), None) if value.intrinsic().is_some() => Reason::Instruction(call.callee.clone()),
        (Def::Call(call), None) => Reason::Call(call.callee.clone()),
        _ if types().any(|ty| ty == Ty::Other) => Reason::Type,
        (Def::Load { .. } | Def::Store { .. } | Def::Phi(_) | Def::Select, _) => return Ok(()),
        (Def::Cast { name: "fpext" | "fptrunc" | "bitcast", .. }, _) => return Ok(()),
        _ if types().any(|ty| matches!(ty, Ty::Scalar(ty) if ty.is_half())) => Reason::Type,
        (Def::Unknown { opcode }, _) => Reason::Instruction(opcode.clone()),
        (Def::Alloca { .. }, _) => Reason::Instruction("alloca".into()),
        _ => return Ok(()),
    };
    Err(reason.at(&value.location))
}
