//! LLVM's operations as C expressions. Integers are held without a sign, and with their unused bits clear.

use super::held;
use polyopt_model::{Address, Binary, Kind, Op, Packed, Type, relation};

pub struct Operand {
    pub text: String,
    pub ty: Type,
}

fn bits(ty: Type) -> u32 {
    if let Type::Int(bits) = ty { bits } else { 8 * ty.bytes() as u32 }
}

impl Operand {
    pub fn signed(&self) -> String {
        match self.ty {
            Type::Half | Type::BFloat | Type::Float | Type::Double => self.text.clone(),
            ty if ty.fills_its_bytes() => format!("(int{}_t){}", bits(ty), self.text),
            ty => format!("po_signed({}, {})", self.text, bits(ty)),
        }
    }
}

pub fn narrowed(ty: Type, value: &str) -> String {
    match ty {
        Type::Half | Type::BFloat | Type::Float | Type::Double => value.into(),
        _ if ty.fills_its_bytes() => format!("({})({value})", held(ty)),
        _ => format!("({})(({value}) & {}u)", held(ty), u64::MAX >> (64 - bits(ty))),
    }
}

pub fn constant(ty: Type, pattern: u64) -> String {
    let (double, float) = (f64::from_bits(pattern), f32::from_bits(pattern as u32));
    match ty {
        Type::Double if double.is_finite() => format!("({double:?})"),
        Type::Float if float.is_finite() => format!("({float:?}f)"),
        Type::Half | Type::BFloat | Type::Double | Type::Float => {
            format!("PO_BITS({}, uint{}_t, {pattern:#x}u)", held(ty), bits(ty))
        }
        _ => format!("({}){}u", held(ty), pattern & u64::MAX >> (64 - bits(ty))),
    }
}

/// Of the operations that need nothing but their operands.
pub fn operation(op: &Op<Address>, args: &[Operand]) -> String {
    let (ty, a) = (op.ty, || &args[0].text);
    let exact = match &op.kind {
        Kind::Binary(binary) => arithmetic(*binary, &args[0], &args[1]),
        Kind::Negate => format!("-{}", a()),
        Kind::Compare(predicate) => return comparison(predicate, &args[0], &args[1]),
        Kind::Cast("bitcast") => return format!("PO_BITS({}, {}, {})", held(ty), held(args[0].ty), a()),
        Kind::Cast("sext") => args[0].signed(),
        Kind::Cast("sitofp") => format!("({ty}){}", args[0].signed()),
        Kind::Cast("fptosi") => format!("(int{}_t){}", bits(ty).next_power_of_two().max(32), a()),
        Kind::Cast(_) => format!("({}){}", held(ty), a()),
        Kind::Select => return format!("{} ? {} : {}", a(), args[1].text, args[2].text),
        Kind::Advance => format!("{} + {}", a(), args[1].signed()),
        Kind::Packed(packed) => on_elements(*packed, args),
        Kind::Intrinsic("freeze") => return a().clone(),
        Kind::Intrinsic(name) if !ty.is_floating() => integer_intrinsic(name, ty, args),
        Kind::Intrinsic("minimum") => format!("po_minimum({}, {})", a(), args[1].text),
        Kind::Intrinsic("greater") => format!("({0} > {1} ? {0} : {1})", a(), args[1].text),
        Kind::Intrinsic("maximum") => format!("-po_minimum(-{}, -{})", a(), args[1].text),
        Kind::Intrinsic(name) => math(name, ty, args),
        Kind::Libm { name, .. } if name.starts_with("__") => {
            let (callee, part) = name.split_once(['.', '[']).unwrap_or_default();
            let part = if part.starts_with('0') { "__real__" } else { "__imag__" };
            format!("{part} {callee}({})", Vec::from_iter(args.iter().map(Operand::signed)).join(", "))
        }
        Kind::Libm { name, .. } => match name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()) {
            Some(cast @ ("fptosi" | "fptoui")) => format!("po_saturate({}, {})", a(), range(ty, cast == "fptosi")),
            Some(intrinsic) => math(intrinsic, ty, args),
            None => call(name, args),
        },
        _ => "po_unbound_operation".into(),
    };
    narrowed(ty, &exact)
}

fn on_elements(packed: Packed, args: &[Operand]) -> String {
    let width = bits(packed.element());
    let terms = (0..packed.elements() as u32).map(|number| {
        let shift = number * width;
        let [a, b] = [0, 1].map(|side| {
            format!("({}int{width}_t)({} >> {shift})", if packed.signs()[side] { "" } else { "u" }, args[side].text)
        });
        match packed {
            Packed::SubtractI16 => format!("((uint32_t)(uint16_t)({a} - {b}) << {shift})"),
            Packed::DistanceU8 => format!("(uint32_t)abs({a} - {b})"),
            _ => format!("(uint32_t)({a} * {b})"),
        }
    });
    Vec::from_iter(terms.chain(args.get(2).map(|sum| sum.text.clone()))).join(" + ")
}

fn call(name: &str, args: &[Operand]) -> String {
    format!("__builtin_{name}({})", Vec::from_iter(args.iter().map(Operand::signed)).join(", "))
}

fn math(intrinsic: &str, ty: Type, args: &[Operand]) -> String {
    let name = match intrinsic {
        "fmuladd" => "fma",
        "minnum" => "fmin",
        "maxnum" => "fmax",
        same => same,
    };
    call(&format!("{name}{}", if ty == Type::Float { "f" } else { "" }), args)
}

/// The least and the greatest value of an integer type.
fn range(ty: Type, is_signed: bool) -> String {
    let most = u64::MAX >> (64 - bits(ty)) >> u32::from(is_signed);
    if is_signed { format!("-{most}L - 1, {most}L") } else { format!("0, {most}u") }
}

fn arithmetic(binary: Binary, a: &Operand, b: &Operand) -> String {
    // Narrower types would be promoted to `int`, which must not overflow.
    let wide = if a.ty.is_floating() || bits(a.ty) > 16 { a.text.clone() } else { format!("(uint32_t){}", a.text) };
    // LLVM allows a longer shift whose result is not used.
    let count = format!("({} & {})", b.text, (8 * a.ty.bytes()).max(32) - 1);
    let (left, right) = match binary {
        Binary::SDiv | Binary::SRem => (a.signed(), b.signed()),
        Binary::AShr => (a.signed(), count),
        Binary::Shl | Binary::LShr => (wide, count),
        _ => (wide, b.text.clone()),
    };
    format!("{left} {} {right}", binary.symbol())
}

fn comparison(predicate: &str, a: &Operand, b: &Operand) -> String {
    let (x, y) = if predicate.starts_with('s') { (a.signed(), b.signed()) } else { (a.text.clone(), b.text.clone()) };
    let plain = format!("{x} {} {y}", relation(predicate).unwrap_or_default());
    match predicate {
        _ if !a.ty.is_floating() => plain,
        "false" => "0".into(),
        "true" => "1".into(),
        "one" => format!("__builtin_islessgreater({x}, {y})"),
        "ueq" => format!("!__builtin_islessgreater({x}, {y})"),
        "ord" => format!("!__builtin_isunordered({x}, {y})"),
        "uno" => format!("__builtin_isunordered({x}, {y}) != 0"),
        "ugt" | "uge" | "ult" | "ule" => format!("__builtin_isunordered({x}, {y}) || {plain}"),
        _ => plain,
    }
}

fn integer_intrinsic(name: &str, ty: Type, args: &[Operand]) -> String {
    let (is_signed, width) = (name.starts_with('s') || name == "abs", bits(ty));
    let arg = |n: usize| if is_signed { args[n].signed() } else { args[n].text.clone() };
    let joined = || format!("((unsigned __int128){} << {width} | {})", arg(0), arg(1));
    match name {
        "smin" | "umin" => format!("{0} < {1} ? {0} : {1}", arg(0), arg(1)),
        "smax" | "umax" => format!("{0} > {1} ? {0} : {1}", arg(0), arg(1)),
        "abs" => format!("{} < 0 ? 0u - {1} : {1}", arg(0), args[0].text),
        "ctpop" => format!("__builtin_popcountll({})", arg(0)),
        "bswap" => format!("__builtin_bswap64({}) >> {}", arg(0), 64 - width),
        "bitreverse" => format!("po_reverse({}, {width})", arg(0)),
        "fshl" => format!("{} >> ({width} - {} % {width})", joined(), arg(2)),
        "fshr" => format!("{} >> ({} % {width})", joined(), arg(2)),
        saturating => {
            let symbol = if saturating.contains("add") { "+" } else { "-" };
            format!("po_clamp((po_wide){} {symbol} {}, {})", arg(0), arg(1), range(ty, is_signed))
        }
    }
}
