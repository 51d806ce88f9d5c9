//! The least and the greatest value of a 32-bit integer that is computed from narrower ones.

use polyopt_model::{Access, Binary, Computation, Cond, Index, Kind, Type, Var};

/// In terms of parameters. The value is right modulo 2³², so it is exact wherever both ends are small.
#[derive(Clone)]
pub struct Range(Index, Index);

impl Range {
    pub fn of_type(ty: Type, is_signed: bool) -> Option<Range> {
        let Type::Int(bits @ ..32) = ty else { return None };
        let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
        Some(Range(least.into(), (least + (1 << bits) - 1).into()))
    }

    pub fn of(body: &Computation<Access>, value: usize) -> Option<Range> {
        let op = Some(&body.ops[value]).filter(|op| op.ty == Type::Int(32) && op.guard.is_none())?;
        let arg = |position: usize| Range::of(body, op.args[position]);
        let constant = |position: usize| arg(position)?.ends().filter(|ends| ends[0] == ends[1]).map(|ends| ends[0]);
        let mapped = |change: &dyn Fn(i64) -> i64| {
            let [a, b] = arg(0)?.ends()?.map(change);
            Some(Range(a.min(b).into(), a.max(b).into()))
        };
        match op.kind {
            Kind::Constant(bits) => Some(Range(i64::from(bits as i32).into(), i64::from(bits as i32).into())),
            Kind::Param(number) => Some(Range(Var::Param(number).into(), Var::Param(number).into())),
            Kind::Cast(cast @ ("zext" | "sext")) => Range::of_type(body.ops[op.args[0]].ty, cast == "sext"),
            Kind::Binary(Binary::Add) => arg(0).zip(arg(1)).map(|(a, b)| Range(a.0 + b.0, a.1 + b.1)),
            Kind::Binary(Binary::Sub) => arg(0).zip(arg(1)).map(|(a, b)| Range(a.0 - b.1, a.1 - b.0)),
            Kind::Binary(Binary::And) => constant(1).filter(|&mask| mask >= 0).map(|mask| Range(0.into(), mask.into())),
            Kind::Binary(Binary::Mul) => constant(1).and_then(|factor| mapped(&|end| end * factor)),
            Kind::Binary(Binary::AShr) => {
                constant(1).filter(|shift| (0..32).contains(shift)).and_then(|shift| mapped(&|end| end >> shift))
            }
            _ => None,
        }
    }

    /// If both are constants that have not wrapped around.
    fn ends(&self) -> Option<[i64; 2]> {
        let exact = |end: &Index| end.as_constant().filter(|&end| i32::try_from(end).is_ok());
        Some([exact(&self.0)?, exact(&self.1)?])
    }

    /// What the parameters must meet for all values to fit a type. `None` unless zeros do.
    pub fn fits(&self, ty: Type, is_signed: bool) -> Option<Cond> {
        let Range(least, most) = Range::of_type(ty, is_signed)?;
        let cond = self.0.is_ge(least) & self.1.is_le(most);
        cond.substitute(&|_| Some(0.into())).is_true().then_some(cond)
    }
}
