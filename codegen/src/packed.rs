//! Writes operations on narrow integers that share a lane. Those on bytes come only in whole registers of a CPU that
//! has them.

use crate::emitter::Emitter;
use crate::text::value;
use polyopt_model::Packed;

impl Emitter<'_> {
    /// The operands are vectors of `width` lanes.
    pub fn packed(&mut self, packed: Packed, operands: &[&str], width: i64) -> String {
        let (count, bits) = (width * packed.elements(), width * packed.lane().bytes() * 8);
        let (lanes, elements) = (format!("<{width} x {}>", packed.lane()), format!("<{count} x {}>", packed.element()));
        let [a, b] = [0, 1].map(|position| value!(self.f, "bitcast {lanes} {} to {elements}", operands[position]));
        let both = [format!("{elements} {a}"), format!("{elements} {b}")];
        let terms = match packed {
            Packed::SubtractI16 => {
                let differences = value!(self.f, "sub {elements} {a}, {b}");
                return value!(self.f, "bitcast {elements} {differences} to {lanes}");
            }
            Packed::DotU8ByI8 | Packed::DotI8 | Packed::DotU8 => {
                let name = match packed {
                    Packed::DotU8ByI8 => format!("llvm.x86.avx512.vpdpbusd.{bits}"),
                    Packed::DotI8 => "llvm.aarch64.neon.sdot.v4i32.v16i8".into(),
                    _ => "llvm.aarch64.neon.udot.v4i32.v16i8".into(),
                };
                return self.call(&lanes, &name, &[&[format!("{lanes} {}", operands[2])], &both[..]].concat());
            }
            Packed::DistanceU8 => {
                let name = ["sse2.psad.bw", "avx2.psad.bw", "avx512.psad.bw.512"][bits as usize / 256];
                self.call(&lanes, &format!("llvm.x86.{name}"), &both)
            }
            // Back ends know this form.
            Packed::DotI16 => {
                let wide = format!("<{count} x i32>");
                let [a, b] = both.map(|operand| value!(self.f, "sext {operand} to {wide}"));
                let products = value!(self.f, "mul nsw {wide} {a}, {b}");
                let [even, odd] = [0, 1].map(|parity| {
                    let order = Vec::from_iter((0..width).map(|lane| format!("i32 {}", 2 * lane + parity))).join(", ");
                    value!(self.f, "shufflevector {wide} {products}, {wide} poison, {lanes} <{order}>")
                });
                value!(self.f, "add {lanes} {even}, {odd}")
            }
        };
        value!(self.f, "add {lanes} {}, {terms}", operands[2])
    }
}
