//! Finds out whether LLVM's optimiser would change how a module's multiply-adds round.
//!
//! `llvm.fmuladd` rounds as the CPU does, unless LLVM finds constants: it rounds a product of two constants first, and
//! fuses three even for a CPU that cannot. Which operands are constants shows only after inlining, and new code would
//! hide them. So LLVM's simplifications are tried on a copy, with a watch on each multiply-add.

use crate::llvm::{self, instructions};
use crate::{Error, Target};
use inkwell::AddressSpace;
use inkwell::attributes::AttributeLoc;
use inkwell::builder::Builder;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::values::{
    BasicValue, BasicValueEnum, CallSiteValue, FloatValue, FunctionValue, InstructionOpcode, InstructionValue,
};
use std::collections::{BTreeMap, HashMap};

/// Keeps an integer in sight, whatever that becomes. It costs nothing to the inliner and the unroller.
const WATCH: &str = "llvm.annotation";
/// Its line numbers begin here, which tells it from the program's own.
const FIRST_WATCH_LINE: u64 = 1 << 30;
/// A multiply-add has a watch on each of its three operands, and then on its result.
const WATCHES: usize = 4;

/// What LLVM's optimiser is still to do with a module.
#[derive(Clone, Copy)]
pub struct Optimizer {
    /// That of `-O`, from 1 to 3.
    pub level: u32,
    /// It runs again at link time, where other files may bring constants.
    pub sees_other_files: bool,
}

/// How one copy of a multiply-add ends up.
#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Once,
    Twice,
    /// As the CPU does.
    AtRunTime,
    /// Both ways agree.
    Exact,
    Unknown,
}

/// Writes out what LLVM would make of the multiply-adds in the chosen functions and in all that they call. Where that
/// depends on the caller, the chosen function is marked to be left alone. Returns whether the module has changed.
pub fn settle_multiply_adds(
    module: &Module,
    is_chosen: impl Fn(FunctionValue) -> bool,
    optimizer: Optimizer,
    target: &Target,
) -> Result<bool, Error> {
    let chosen = || module.get_functions().filter(|&function| is_chosen(function));
    let sites = multiply_adds(chosen().collect());
    if !target.is_supported() || sites.is_empty() {
        return Ok(false);
    }
    let (context, mut fuses, mut has_changed) = (module.get_context(), HashMap::new(), false);
    let (builder, watched) = (context.create_builder(), module.clone());
    for (number, site) in
        multiply_adds(watched.get_functions().filter(|&own| is_chosen(own)).collect()).iter().enumerate()
    {
        watch(&watched, &builder, *site, number);
    }
    llvm::run_passes(&watched, &format!("thinlto-pre-link<O{}>", optimizer.level), &target.llvm()?)?;
    let mut unsettled = Vec::new();
    let mut folded = Vec::new();
    for (number, copies) in watched_copies(&watched) {
        let Some((&site, function)) = sites.get(number).and_then(|site| Some((site, site.get_parent()?.get_parent()?)))
        else {
            continue;
        };
        let mut roundings: Vec<Rounding> = copies.iter().map(|copy| rounding(copy, optimizer)).collect();
        roundings.retain(|&rounding| rounding != Rounding::Exact);
        if roundings.iter().all(|&rounding| rounding == Rounding::AtRunTime) {
            continue;
        }
        let own = target.of_function(function);
        if !fuses.contains_key(&own) {
            fuses.insert(own.clone(), own.machine()?.fuses_multiply_add);
        }
        let usual = if fuses[&own] { Rounding::Once } else { Rounding::Twice };
        if roundings.iter().all(|&rounding| rounding == usual || rounding == Rounding::AtRunTime) {
            continue;
        }
        let result =
            copies[0][WATCHES - 1].ok().filter(|&first| copies.iter().all(|copy| copy[WATCHES - 1] == Ok(first)));
        match result.is_some() || roundings.iter().all(|&rounding| rounding == Rounding::Twice) {
            true => folded.push((site, result)),
            false => unsettled.push(site),
        }
    }
    if !unsettled.is_empty() {
        for function in chosen().filter(|&own| multiply_adds(vec![own]).iter().any(|site| unsettled.contains(site))) {
            let mark = context.create_string_attribute(polyopt_scop::ROUNDING_ATTRIBUTE, "");
            function.add_attribute(AttributeLoc::Function, mark);
            has_changed = true;
        }
    }
    for (site, result) in folded {
        has_changed |= write_out(&builder, site, result).is_some();
    }
    Ok(has_changed)
}

/// Those of these functions and of all that they call.
fn multiply_adds(mut functions: Vec<FunctionValue>) -> Vec<InstructionValue> {
    let (mut sites, mut done) = (Vec::new(), 0);
    while let Some(&function) = functions.get(done) {
        done += 1;
        for (call, callee) in instructions(function).filter_map(|call| Some((call, callee(call)?))) {
            match callee.get_name().to_bytes() {
                b"llvm.fmuladd.f32" | b"llvm.fmuladd.f64" => sites.push(call),
                _ if !functions.contains(&callee) => functions.push(callee),
                _ => {}
            }
        }
    }
    sites
}

fn watch<'ctx>(
    module: &Module<'ctx>,
    builder: &Builder<'ctx>,
    site: InstructionValue<'ctx>,
    number: usize,
) -> Option<()> {
    let (context, [a, b, c, result]) = (module.get_context(), values(site)?);
    let integer = if result.get_type() == context.f32_type() { context.i32_type() } else { context.i64_type() };
    let pointer = context.ptr_type(AddressSpace::default());
    let function = Intrinsic::find(WATCH)?.get_declaration(module, &[integer.into(), pointer.into()])?;
    builder.position_before(&site.get_next_instruction()?);
    for (position, value) in [a, b, c, result].into_iter().enumerate() {
        let line = context.i32_type().const_int(FIRST_WATCH_LINE + (number * WATCHES + position) as u64, false);
        let (bits, null) = (builder.build_bit_cast(value, integer, "").ok()?, pointer.const_null());
        builder.build_call(function, &[bits.into(), null.into(), null.into(), line.into()], "").ok()?;
    }
    Some(())
}

/// The operands and the result of a multiply-add.
fn values(site: InstructionValue) -> Option<[FloatValue; WATCHES]> {
    let result = CallSiteValue::try_from(site).ok()?.try_as_basic_value().basic();
    let [a, b, c, result] =
        [operand(site, 0), operand(site, 1), operand(site, 2), result].map(|value| FloatValue::try_from(value?).ok());
    Some([a?, b?, c?, result?])
}

/// A watched value: a number, or else what computes its bits.
type Seen<'ctx> = Result<Number, BasicValueEnum<'ctx>>;

#[derive(Clone, Copy, PartialEq)]
struct Number {
    bits: u64,
    is_single: bool,
}

impl Number {
    fn value(self) -> f64 {
        if self.is_single { f32::from_bits(self.bits as u32).into() } else { f64::from_bits(self.bits) }
    }

    /// To its own precision. Rounding to double first changes no product or sum of two singles.
    fn round(self, value: f64) -> f64 {
        if self.is_single { f64::from(value as f32) } else { value }
    }
}

/// For each multiply-add by its number, what its watches see in each copy that is left.
fn watched_copies<'ctx>(module: &Module<'ctx>) -> BTreeMap<usize, Vec<[Seen<'ctx>; WATCHES]>> {
    let (mut copies, mut latest) = (BTreeMap::<usize, Vec<_>>::new(), HashMap::new());
    let is_watch = |call: &InstructionValue| {
        callee(*call).is_some_and(|own| own.get_name().to_bytes().starts_with(WATCH.as_bytes()))
    };
    let integer = |value| if let BasicValueEnum::IntValue(value) = value { Some(value) } else { None };
    for call in module.get_functions().flat_map(instructions).filter(is_watch) {
        let line = operand(call, 3).and_then(integer).and_then(|line| line.get_zero_extended_constant());
        let Some((watch, bits)) =
            line.and_then(|line| line.checked_sub(FIRST_WATCH_LINE)).zip(operand(call, 0).and_then(integer))
        else {
            continue;
        };
        let (watch, is_single) = (watch as usize, bits.get_type().get_bit_width() == 32);
        latest
            .insert(watch, bits.get_zero_extended_constant().map(|bits| Number { bits, is_single }).ok_or(bits.into()));
        if watch % WATCHES == WATCHES - 1 {
            let seen = |position| latest.get(&(watch + 1 - WATCHES + position)).copied().unwrap_or(Err(bits.into()));
            copies.entry(watch / WATCHES).or_default().push(std::array::from_fn(seen));
        }
    }
    copies
}

fn rounding([a, b, c, result]: &[Seen; WATCHES], optimizer: Optimizer) -> Rounding {
    let scales_exactly = |factor: &Seen| factor.is_ok_and(|factor| factor.value().to_bits() << 12 == 0);
    let is_kept = result.is_err_and(|bits| {
        let call = bits.as_instruction_value().and_then(|cast| operand(cast, 0)?.as_instruction_value());
        call.and_then(callee).is_some_and(|callee| callee.get_name().to_bytes().starts_with(b"llvm.fmuladd"))
    });
    let may_be_constant =
        |factor: &Seen, later| factor.err().is_none_or(|value| is_made_of_constants(value, later, MAX_DEPTH));
    match (a, b, c, result) {
        _ if scales_exactly(a) || scales_exactly(b) => Rounding::Exact,
        (Ok(x), Ok(y), ..) if !is_kept => {
            let (own, x, y) = (*x, x.value(), y.value());
            let product = own.round(x * y);
            match (c, result) {
                _ if x.mul_add(y, -product) == 0.0 => Rounding::Exact,
                (Ok(z), Ok(result)) => {
                    let once = if own.is_single {
                        (x as f32).mul_add(y as f32, z.value() as f32).into()
                    } else {
                        x.mul_add(y, z.value())
                    };
                    match own.round(product + z.value()) {
                        twice if twice.to_bits() == once.to_bits() => Rounding::Exact,
                        twice if twice.to_bits() == result.value().to_bits() => Rounding::Twice,
                        _ => Rounding::Once,
                    }
                }
                _ if may_be_constant(c, false) => Rounding::Unknown,
                _ => Rounding::Twice,
            }
        }
        // LLVM may multiply each of several constants before it chooses among them.
        _ if [a, b].iter().all(|factor| may_be_constant(factor, optimizer.sees_other_files)) => Rounding::Unknown,
        _ => Rounding::AtRunTime,
    }
}

const MAX_DEPTH: usize = 6;

/// Whether a value is computed from a choice among constants. `later` takes all that a caller could make one.
fn is_made_of_constants(value: BasicValueEnum, later: bool, depth: usize) -> bool {
    let Some(instruction) = value.as_instruction_value() else {
        return later || value.is_const();
    };
    let from = |first| {
        let mut operands =
            (first..instruction.get_num_operands()).filter_map(|position| operand(instruction, position));
        depth > 0 && operands.all(|operand| is_made_of_constants(operand, later, depth - 1))
    };
    match instruction.get_opcode() {
        InstructionOpcode::Select => from(1),
        InstructionOpcode::Load | InstructionOpcode::Call => later && from(0),
        _ => from(0),
    }
}

/// Puts a constant in the place of a multiply-add, or else a product and a sum.
fn write_out<'ctx>(builder: &Builder<'ctx>, site: InstructionValue<'ctx>, result: Option<Number>) -> Option<()> {
    let [a, b, c, old] = values(site)?;
    builder.position_before(&site);
    let new = match result {
        Some(result) => old.get_type().const_float(result.value()),
        None => builder.build_float_add(builder.build_float_mul(a, b, "").ok()?, c, "").ok()?,
    };
    old.replace_all_uses_with(new);
    site.erase_from_basic_block();
    Some(())
}

fn operand(instruction: InstructionValue, position: u32) -> Option<BasicValueEnum> {
    instruction.get_operand(position)?.value()
}

fn callee(instruction: InstructionValue) -> Option<FunctionValue> {
    CallSiteValue::try_from(instruction).ok()?.get_called_fn_value()
}
