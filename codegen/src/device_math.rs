//! Math functions for kernels, since CUDA's driver has none. They compute in double, from a reduced argument and a Taylor
//! series. An argument that needs more care sets the error flag, which sends the region to the CPU.

use crate::emitter::Emitter;
use crate::text::value;
use polyopt_model::Type;
use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E, PI};

/// What the doubles nearest to ln 2 and to π lack.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const PI_REST: f64 = 1.224_646_799_147_353_2e-16;
/// Between these, a power of e is a normal number.
const EXPONENTS: [f64; 2] = [-708.0, 709.0];
/// Up to here, two parts of π reduce an angle well.
const MAX_ANGLE: f64 = 1e9;
const FRACTION_BITS: u32 = 52;
const EXPONENT_BIAS: i64 = 1023;

fn real(number: f64) -> String {
    format!("0x{:016X}", number.to_bits())
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

impl Emitter<'_> {
    /// Of one of [`polyopt_model::DEVICE_MATH`].
    pub fn device_math(&mut self, name: &str, ty: Type, args: &[String]) -> String {
        let widened =
            |arg: &String| if ty == Type::Float { value!(self.f, "fpext float {arg} to double") } else { arg.clone() };
        let args = Vec::from_iter(args.iter().map(widened));
        let x = &args[0];
        let result = match name {
            "exp" => self.exp(x),
            "exp2" => {
                let exponent = self.apply("fmul", x, &real(LN_2));
                self.exp(&exponent)
            }
            "log" => self.log(x),
            "log2" | "log10" => {
                let natural = self.log(x);
                self.apply("fmul", &natural, &real(if name == "log2" { LOG2_E } else { LOG10_E }))
            }
            "pow" => self.pow(x, &args[1]),
            "sin" => self.sine(x, 0.0),
            "cos" => self.sine(x, 0.5),
            _ => self.tanh(x),
        };
        if ty == Type::Double {
            return result;
        }
        let magnitude = self.intrinsic("fabs", &[&result]);
        self.fail_unless("ole", &magnitude, &real(f32::MAX.into()));
        value!(self.f, "fptrunc double {result} to float")
    }

    fn apply(&mut self, instruction: &str, a: &str, b: &str) -> String {
        value!(self.f, "{instruction} double {a}, {b}")
    }

    fn intrinsic(&mut self, name: &str, args: &[&str]) -> String {
        self.call(
            "double",
            &format!("llvm.{name}.f64"),
            &Vec::from_iter(args.iter().map(|arg| format!("double {arg}"))),
        )
    }

    /// `then` where a comparison of two values holds.
    fn choose(&mut self, (a, predicate, b): (&str, &str, &str), then: &str, otherwise: &str) -> String {
        let holds = self.apply(&format!("fcmp {predicate}"), a, b);
        value!(self.f, "select i1 {holds}, double {then}, double {otherwise}")
    }

    fn fail_unless(&mut self, predicate: &str, a: &str, b: &str) {
        let holds = self.apply(&format!("fcmp {predicate}"), a, b);
        let fails = value!(self.f, "xor i1 {holds}, true");
        self.when(&fails, |emitter| emitter.math_error("1", &[]));
    }

    /// From the constant term on.
    fn polynomial(&mut self, x: &str, coefficients: impl DoubleEndedIterator<Item = f64>) -> String {
        let horner = |sum: String, coefficient: String| self.intrinsic("fma", &[&sum, x, &coefficient]);
        coefficients.rev().map(real).reduce(horner).unwrap_or_default()
    }

    /// `x` times a polynomial in its square.
    fn odd_polynomial(&mut self, x: &str, coefficients: impl DoubleEndedIterator<Item = f64>) -> String {
        let square = self.apply("fmul", x, x);
        let factor = self.polynomial(&square, coefficients);
        self.apply("fmul", x, &factor)
    }

    /// `x` less so many times a constant, which is given in two parts.
    fn reduced(&mut self, x: &str, count: &str, parts: [f64; 2]) -> String {
        parts.iter().fold(x.into(), |rest, part| self.intrinsic("fma", &[count, &real(-part), &rest]))
    }

    /// Negated where a whole number is odd.
    fn signed_by(&mut self, number: &str, x: &str) -> String {
        let half = self.apply("fmul", number, "0.5");
        let (whole, negated) = (self.intrinsic("floor", &[&half]), value!(self.f, "fneg double {x}"));
        self.choose((&half, "oeq", &whole), x, &negated)
    }

    /// What would be a denormal is 0.
    fn exp(&mut self, x: &str) -> String {
        let [least, most] = EXPONENTS.map(real);
        self.fail_unless("ole", x, &most);
        let within = self.choose((x, "ole", &most), x, &most);
        let within = self.choose((&within, "oge", &least), &within, &least);
        let twos = self.apply("fmul", &within, &real(LOG2_E));
        let twos = self.intrinsic("rint", &[&twos]);
        let rest = self.reduced(&within, &twos, [LN_2, LN_2_REST]);
        let power = self.polynomial(&rest, (0..=13).map(|n| 1.0 / factorial(n)));
        let exponent = value!(self.f, "fptosi double {twos} to i64");
        let biased = value!(self.f, "add i64 {exponent}, {EXPONENT_BIAS}");
        let bits = value!(self.f, "shl i64 {biased}, {FRACTION_BITS}");
        let scale = self.narrow(Type::Double, &bits);
        let result = self.apply("fmul", &power, &scale);
        self.choose((x, "oge", &least), &result, "0.0")
    }

    /// As 2 artanh((m - 1) / (m + 1)), for the significand m between √½ and √2.
    fn log(&mut self, x: &str) -> String {
        self.fail_unless("oge", x, &real(f64::MIN_POSITIVE));
        self.fail_unless("ole", x, &real(f64::MAX));
        let bits = self.widen(Type::Double, x);
        let above = value!(self.f, "sub i64 {bits}, {}", FRAC_1_SQRT_2.to_bits());
        let exponent = value!(self.f, "ashr i64 {above}, {FRACTION_BITS}");
        let scale = value!(self.f, "shl i64 {exponent}, {FRACTION_BITS}");
        let significand = value!(self.f, "sub i64 {bits}, {scale}");
        let significand = self.narrow(Type::Double, &significand);
        let [less, more] = ["fsub", "fadd"].map(|instruction| self.apply(instruction, &significand, "1.0"));
        let ratio = self.apply("fdiv", &less, &more);
        let rest = self.odd_polynomial(&ratio, (0..=10).map(|n| 2.0 / f64::from(2 * n + 1)));
        let twos = value!(self.f, "sitofp i64 {exponent} to double");
        self.reduced(&rest, &twos, [-LN_2_REST, -LN_2])
    }

    /// A negative base needs a whole exponent, and zero a positive one.
    fn pow(&mut self, x: &str, y: &str) -> String {
        let whole = self.intrinsic("floor", &[y]);
        let allowed = self.choose((x, "olt", "0.0"), &whole, y);
        self.fail_unless("oeq", y, &allowed);
        let of_zero = self.choose((y, "ogt", "0.0"), "1.0", "0.0");
        let magnitude = self.intrinsic("fabs", &[x]);
        let base = self.choose((x, "oeq", "0.0"), &of_zero, &magnitude);
        let logarithm = self.log(&base);
        let exponent = self.apply("fmul", y, &logarithm);
        let power = self.exp(&exponent);
        let signed = self.signed_by(y, &power);
        let result = self.choose((x, "olt", "0.0"), &signed, &power);
        self.choose((x, "oeq", "0.0"), "0.0", &result)
    }

    /// Of `x + phase · π`.
    fn sine(&mut self, x: &str, phase: f64) -> String {
        let magnitude = self.intrinsic("fabs", &[x]);
        self.fail_unless("ole", &magnitude, &real(MAX_ANGLE));
        let half_turns = self.intrinsic("fma", &[x, &real(FRAC_1_PI), &real(phase)]);
        let half_turns = self.intrinsic("rint", &[&half_turns]);
        let count = self.apply("fsub", &half_turns, &real(phase));
        let rest = self.reduced(x, &count, [PI, PI_REST]);
        let sine = self.odd_polynomial(&rest, (0..=10).map(|n| (-1f64).powi(n) / factorial(2 * n + 1)));
        self.signed_by(&half_turns, &sine)
    }

    /// Near zero, the quotient would lose digits.
    fn tanh(&mut self, x: &str) -> String {
        let magnitude = self.intrinsic("fabs", &[x]);
        let exponent = self.apply("fmul", &magnitude, "-2.0");
        let power = self.exp(&exponent);
        let [less, more] = ["fsub", "fadd"].map(|instruction| self.apply(instruction, "1.0", &power));
        let ratio = self.apply("fdiv", &less, &more);
        let far = self.intrinsic("copysign", &[&ratio, x]);
        let near = self.odd_polynomial(x, [1.0, -1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0].into_iter());
        self.choose((&magnitude, "olt", &real(0.01)), &near, &far)
    }
}
