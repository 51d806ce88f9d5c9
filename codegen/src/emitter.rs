//! The state of writing one function of a plan, and the code for indices and conditions.

use crate::text::{FunctionText, ModuleText, emit, value};
use polyopt_model::{Address, Atom, Backend, Cond, Index, Plan, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

/// What all functions of one region share.
pub struct Unit<'a> {
    pub plan: &'a Plan,
    /// The symbol that the region's functions are named after.
    pub symbol: &'a str,
    /// The attributes that give host code its CPU.
    pub attributes: &'a str,
    /// Those for a second copy of each procedure, which runs where the CPU turns out to have AVX-512.
    pub with_avx512: Option<&'a str>,
    pub fuses_multiply_add: bool,
}

/// The values that code can refer to, by their names in the function being written.
#[derive(Clone, Default)]
pub struct Scope {
    /// Each in its own type.
    pub parameters: Vec<String>,
    /// As 64-bit integers.
    pub vars: BTreeMap<Var, String>,
    /// A pointer for each buffer, and the offset that it points at.
    pub buffers: BTreeMap<usize, (String, String)>,
    /// In a procedure: the addresses that it is called with, and their pointers.
    pub starts: Vec<(Address, String)>,
    /// In an innermost loop that LLVM is to leave as it is: the variables from outside it.
    pub fixed: Option<BTreeSet<Var>>,
    /// Where a failing math function is noted.
    pub errors: String,
    /// The label after the innermost loop.
    pub loop_exit: String,
    /// The label at which the version gives up.
    pub abandon: String,
    /// Where the exception flags and the error of the last checkpoint are kept.
    pub checkpoint: String,
    /// This thread's number in its team or block.
    pub thread: String,
    /// The runtime's state of the team.
    pub team: String,
    /// The state of the hash that digests go into.
    pub digest: String,
    /// The open GPU session.
    pub session: String,
    /// The offset at which each of its arrays starts.
    pub device_firsts: Vec<String>,
}

pub struct Emitter<'a> {
    pub unit: &'a Unit<'a>,
    pub module: &'a mut ModuleText,
    pub f: FunctionText,
    pub scope: Scope,
    /// Set in kernels.
    pub device: Option<Backend>,

    /// While set, arithmetic on indices is checked, and this is true once any has overflowed.
    overflowed: Option<String>,
    /// The kernels launched so far.
    pub launches: usize,
}

impl<'a> Emitter<'a> {
    pub fn new(unit: &'a Unit<'a>, module: &'a mut ModuleText) -> Emitter<'a> {
        Emitter {
            unit,
            module,
            f: FunctionText::default(),
            scope: Scope::default(),
            device: None,

            overflowed: None,
            launches: 0,
        }
    }

    /// Calls a function that is declared on the way. Arguments come with their types.
    pub fn call(&mut self, result: &str, name: &str, arguments: &[String]) -> String {
        let types: Vec<&str> = arguments.iter().map(|typed| typed.rsplit_once(' ').map_or("", |(ty, _)| ty)).collect();
        self.module.declare(format!("{result} @{name}({})", types.join(", ")));
        let text = format!("call {result} @{name}({})", arguments.join(", "));
        if result == "void" {
            self.f.line(text);
            return String::new();
        }
        self.f.value(text)
    }

    /// Makes a parameter known, by its value in its own type.
    pub fn bind_parameter(&mut self, name: String) {
        let number = self.scope.parameters.len();
        let wide = match self.unit.plan.parameters[number].ty {
            Type::Int(64) => Some(name.clone()),
            Type::Int(bits) => Some(value!(self.f, "sext i{bits} {name} to i64")),
            Type::Pointer if self.device.is_none() => Some(value!(self.f, "ptrtoint ptr {name} to i64")),
            _ => None,
        };
        self.scope.vars.extend(wide.map(|wide| (Var::Param(number), wide)));
        self.scope.parameters.push(name);
    }

    pub fn typed_parameters(&self) -> Vec<String> {
        let parameters = self.unit.plan.parameters.iter().zip(&self.scope.parameters);
        parameters.map(|(parameter, name)| format!("{} {name}", parameter.ty)).collect()
    }

    /// The variables that enclosing loops and bindings have defined.
    pub fn locals(&self) -> Vec<(Var, String)> {
        let locals = self.scope.vars.iter().filter(|(var, _)| !matches!(var, Var::Param(_)));
        locals.map(|(var, name)| (*var, name.clone())).collect()
    }

    /// Writes `then` so that it runs only if `cond` holds.
    pub fn when(&mut self, cond: &str, then: impl FnOnce(&mut Self)) {
        let after = self.f.fresh("after");
        self.f.continue_if(cond, &after);
        then(self);
        self.f.flow_into(&after);
    }

    /// Returns what `compute` does, and whether its arithmetic stayed within 64 bits.
    pub fn checked<T>(&mut self, compute: impl FnOnce(&mut Self) -> T) -> (T, String) {
        self.overflowed = Some("false".into());
        let result = compute(self);
        let overflowed = self.overflowed.take().unwrap_or_default();
        (result, value!(self.f, "xor i1 {overflowed}, true"))
    }

    /// True if the condition holds and nothing overflowed on the way.
    pub fn checked_cond(&mut self, cond: &Cond) -> String {
        let (holds, fits) = self.checked(|emitter| emitter.cond(cond));
        value!(self.f, "and i1 {holds}, {fits}")
    }

    pub fn arithmetic(&mut self, operation: &str, a: &str, b: &str) -> String {
        let Some(earlier) = self.overflowed.clone() else { return value!(self.f, "{operation} i64 {a}, {b}") };
        let pair = self.call(
            "{i64, i1}",
            &format!("llvm.s{operation}.with.overflow.i64"),
            &[format!("i64 {a}"), format!("i64 {b}")],
        );
        let overflowed = value!(self.f, "extractvalue {{i64, i1}} {pair}, 1");
        self.overflowed = Some(value!(self.f, "or i1 {earlier}, {overflowed}"));
        value!(self.f, "extractvalue {{i64, i1}} {pair}, 0")
    }

    pub fn index(&mut self, index: &Index) -> String {
        // Outer variables come first and the constant last, so that LLVM can hoist and share partial sums.
        let mut terms: Vec<_> = index.terms().filter(|(_, factors)| !factors.is_empty()).collect();
        terms.sort_by_cached_key(|(_, factors)| Index::term(1, factors).vars().last().copied());
        let mut sum: Option<String> = None;
        for (coefficient, factors) in terms {
            let mut product = (coefficient != 1).then(|| coefficient.to_string());
            for factor in factors {
                let factor = self.atom(factor);
                product = Some(product.map_or(factor.clone(), |product| self.arithmetic("mul", &product, &factor)));
            }
            let product = product.unwrap_or_default();
            sum = Some(sum.map_or(product.clone(), |sum| self.arithmetic("add", &sum, &product)));
        }
        match (sum, index.constant_term()) {
            (None, constant) => constant.to_string(),
            (Some(sum), 0) => sum,
            (Some(sum), constant) => self.arithmetic("add", &sum, &constant.to_string()),
        }
    }

    fn atom(&mut self, atom: &Atom) -> String {
        match atom {
            // A variable that is not in scope is a fault of the plan, which the parser then reports by name.
            Atom::Var(var) => self.scope.vars.get(var).cloned().unwrap_or_else(|| format!("%unbound.{var}")),
            Atom::Div(dividend, divisor) => {
                let a = self.index(dividend);
                if let Some(power) = divisor.as_constant().filter(|divisor| divisor.count_ones() == 1) {
                    return value!(self.f, "ashr i64 {a}, {}", power.trailing_zeros());
                }
                // floor(a / b) = ~(~a / b) for negative a.
                let (b, sign) = (self.index(divisor), value!(self.f, "ashr i64 {a}, 63"));
                let magnitude = value!(self.f, "xor i64 {a}, {sign}");
                let quotient = value!(self.f, "udiv i64 {magnitude}, {b}");
                value!(self.f, "xor i64 {quotient}, {sign}")
            }
            Atom::Min(a, b) | Atom::Max(a, b) => {
                let arguments = [format!("i64 {}", self.index(a)), format!("i64 {}", self.index(b))];
                self.call(
                    "i64",
                    if matches!(atom, Atom::Min(..)) { "llvm.smin.i64" } else { "llvm.smax.i64" },
                    &arguments,
                )
            }
            Atom::Select(cond, a, b) => {
                let (cond, a, b) = (self.cond(cond), self.index(a), self.index(b));
                value!(self.f, "select i1 {cond}, i64 {a}, i64 {b}")
            }
        }
    }

    pub fn cond(&mut self, cond: &Cond) -> String {
        let (parts, operation, start) = match cond {
            Cond::NonNegative(index) | Cond::Zero(index) => {
                let (left, right) = index.sides();
                let (right, left) = (self.index(&right), self.index(&left));
                return value!(
                    self.f,
                    "icmp {} i64 {left}, {right}",
                    if matches!(cond, Cond::Zero(_)) { "eq" } else { "sge" }
                );
            }
            Cond::All(parts) => (parts, "and", "true"),
            Cond::Any(parts) => (parts, "or", "false"),
        };
        parts.iter().fold(start.into(), |so_far, part| {
            let part = self.cond(part);
            if so_far == start { part } else { value!(self.f, "{operation} i1 {so_far}, {part}") }
        })
    }

    /// The same pointer. Scalar evolution cannot see how it came about, which otherwise takes most of LLVM's time.
    /// Alias analysis still can, and the call is dropped before instructions are chosen.
    pub fn opaque_pointer(&mut self, pointer: &str) -> String {
        self.call("ptr", "llvm.strip.invariant.group.p0", &[format!("ptr {pointer}")])
    }

    /// The same for an index.
    pub fn opaque_integer(&mut self, value: &str) -> String {
        let arguments = [format!("i64 {value}"), "ptr null".into(), "ptr null".into(), "i32 0".into()];
        self.call("i64", "llvm.annotation.i64.p0", &arguments)
    }

    /// A value as 64 bits, as kernels and hashes take it.
    pub fn widen(&mut self, ty: Type, name: &str) -> String {
        match ty {
            Type::Int(64) => name.into(),
            Type::Int(bits) => value!(self.f, "zext i{bits} {name} to i64"),
            Type::Pointer => value!(self.f, "ptrtoint ptr {name} to i64"),
            floating => {
                let integer = Type::Int(8 * floating.bytes() as u32);
                let bits = value!(self.f, "bitcast {floating} {name} to {integer}");
                self.widen(integer, &bits)
            }
        }
    }

    /// Undoes [`Emitter::widen`]. Host pointers mean nothing on a device.
    pub fn narrow(&mut self, ty: Type, name: &str) -> String {
        match ty {
            Type::Int(64) => name.into(),
            Type::BOOL => self.lowest_bit(Type::INDEX, name),
            Type::Int(bits) => value!(self.f, "trunc i64 {name} to i{bits}"),
            Type::Pointer => "null".into(),
            floating => {
                let integer = Type::Int(8 * floating.bytes() as u32);
                let bits = self.narrow(integer, name);
                value!(self.f, "bitcast {integer} {bits} to {floating}")
            }
        }
    }

    /// SPIR-V has no truncation to a truth value.
    pub fn lowest_bit(&mut self, ty: Type, name: &str) -> String {
        let bit = value!(self.f, "and {ty} {name}, 1");
        value!(self.f, "icmp ne {ty} {bit}, 0")
    }

    /// Mixes a value into the hash. All NaNs are alike, and pointers differ between runs.
    pub fn digest(&mut self, ty: Type, name: &str) {
        const ODD_MULTIPLIER: i64 = 0x2545_f491_4f6c_dd1d;
        let mut bits = if ty == Type::Pointer { "0".into() } else { self.widen(ty, name) };
        if ty.is_floating() || ty.is_half() {
            let is_nan = value!(self.f, "fcmp uno {} {name}, {name}", ty);
            bits = value!(self.f, "select i1 {is_nan}, i64 -1, i64 {bits}");
        }
        let state = self.scope.digest.clone();
        let old = value!(self.f, "load i64, ptr {state}");
        let mixed = value!(self.f, "xor i64 {old}, {bits}");
        let spread = value!(self.f, "mul i64 {mixed}, {ODD_MULTIPLIER}");
        let high = value!(self.f, "lshr i64 {spread}, 29");
        let new = value!(self.f, "xor i64 {spread}, {high}");
        emit!(self.f, "store i64 {new}, ptr {state}");
    }
}
