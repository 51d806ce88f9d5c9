//! What one statement instance computes: typed operations in the order in which they run.

use crate::{Cond, Index, Packed, Var};

/// Of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Int(u32),
    /// `_Float16` and `__bf16`. They are only loaded, stored, chosen and converted.
    Half,
    BFloat,
    Float,
    Double,
    Pointer,
}

impl Type {
    /// What comparisons yield and guards take.
    pub const BOOL: Type = Type::Int(1);
    /// What an [`Index`] is computed in.
    pub const INDEX: Type = Type::Int(64);

    /// What it takes in memory.
    pub fn bytes(self) -> i64 {
        match self {
            Type::Int(bits) => i64::from(bits.div_ceil(8).next_power_of_two()),
            Type::Half | Type::BFloat => 2,
            Type::Float => 4,
            Type::Double | Type::Pointer => 8,
        }
    }

    /// Otherwise a vector of the type is packed more tightly than an array of it.
    pub fn fills_its_bytes(self) -> bool {
        !matches!(self, Type::Int(bits) if i64::from(bits) != 8 * self.bytes())
    }

    /// Whether it is a floating type of 16 bits.
    pub fn is_half(self) -> bool {
        matches!(self, Type::Half | Type::BFloat)
    }

    /// Whether it is `float` or `double`.
    pub fn is_floating(self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }
}

/// LLVM's instructions of the same names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
}

impl Binary {
    /// Whether some operands make it undefined, so that it must not run speculatively.
    pub fn can_trap(self) -> bool {
        matches!(self, Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)
    }
}

/// An operation whose loads and stores name their place with a `P`. Names are spelled as LLVM spells them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind<P> {
    /// The bits of the value.
    Constant(u64),
    Param(usize),
    /// Truncated to the operation's type.
    Index(Index),
    Test(Cond),
    /// An argument is the value of the place's [`Var::data`]. If the place has none, it is a further offset in bytes.
    Load(P),
    /// Stores its first argument, whose type the operation has. A second is like that of a load.
    Store(P),
    Binary(Binary),
    Negate,
    Compare(&'static str),
    Cast(&'static str),
    Select,
    /// For each lane, the one that it takes of two vectors, numbered through both.
    Shuffle(Vec<i64>),
    /// A pointer moved by a number of bytes.
    Advance,
    /// An operation that works lane by lane and never traps, such as `fabs`, `smin` or `fmuladd`.
    /// `greater` is our own, for `a > b ? a : b`.
    Intrinsic(&'static str),
    Packed(Packed),
    /// A function of the C math library. `name.0` is the first member of the structure that one returns, and `name[0]`
    /// that of a vector.
    Libm {
        name: String,
        /// If the call may set `errno`: its time in the original order, since the last error wins.
        errno_time: Option<Vec<Index>>,
    },
    /// Adds its argument to the hash that `--verify` compares.
    Digest,
    /// The last operation of a statement that does nothing else. Plans have nodes for these.
    Control(Control),
}

/// What a statement does to the course of its region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Control {
    /// The innermost loop around it ends here, unless the argument holds.
    Continue,
    /// Unless the argument holds, the original takes over at the last checkpoint.
    Expect,
    /// Memory is as the original leaves it between two iterations of the outermost loop.
    Checkpoint,
}

/// One operation. `P` says where a load or a store goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op<P> {
    pub kind: Kind<P>,
    pub ty: Type,
    /// Positions of earlier operations.
    pub args: Vec<usize>,
    /// An earlier truth value. Where it is false the operation does not run and yields zero.
    pub guard: Option<usize>,
    /// LLVM's fast-math flags, as its C API numbers them.
    pub fast_math: u32,
}

impl<P> Op<P> {
    const REASSOCIATE: u32 = 1;
    const NO_SIGNED_ZEROS: u32 = 8;
    const CONTRACT: u32 = 32;

    /// Without a guard or fast-math flags.
    pub fn new(kind: Kind<P>, ty: Type, args: &[usize]) -> Op<P> {
        Op { kind, ty, args: args.to_vec(), guard: None, fast_math: 0 }
    }

    /// Whether it has LLVM's `contract` flag.
    pub fn may_contract(&self) -> bool {
        self.fast_math & Self::CONTRACT != 0
    }

    /// Whether it has LLVM's `reassoc` flag.
    pub fn may_reassociate(&self) -> bool {
        self.fast_math & Self::REASSOCIATE != 0
    }

    /// Sets that flag.
    pub fn allow_reassociation(&mut self) {
        self.fast_math |= Self::REASSOCIATE | Self::NO_SIGNED_ZEROS;
    }

    /// Of a load or a store.
    pub fn place(&self) -> Option<&P> {
        match &self.kind {
            Kind::Load(place) | Kind::Store(place) => Some(place),
            _ => None,
        }
    }

    /// Whether it writes its place.
    pub fn is_store(&self) -> bool {
        matches!(self.kind, Kind::Store(_))
    }

    /// Whether it reads its place.
    pub fn is_load(&self) -> bool {
        matches!(self.kind, Kind::Load(_))
    }

    /// Whether it is a math call whose failure the program can see.
    pub fn sets_errno(&self) -> bool {
        matches!(self.kind, Kind::Libm { errno_time: Some(_), .. })
    }

    /// The one library function that every target computes exactly, in vectors too.
    pub fn is_square_root(&self) -> bool {
        matches!(&self.kind, Kind::Libm { name, .. } if name == "sqrt" || name == "sqrtf")
    }

    /// Its name in [`crate::DEVICE_MATH`], if it is one of those.
    pub fn device_math(&self) -> Option<&'static str> {
        let name = match &self.kind {
            Kind::Libm { name, .. } => name.strip_suffix('f').unwrap_or(name),
            Kind::Intrinsic(name) => name,
            _ => return None,
        };
        crate::DEVICE_MATH.into_iter().find(|&own| own == name)
    }

    /// Whether it is a part of the product that the runtime works out where that of two complex numbers gave NaN.
    pub fn is_complex_product(&self) -> bool {
        matches!(&self.kind, Kind::Libm { name, .. } if name.starts_with("__mul"))
    }

    /// Whether it must run even if nothing uses its value.
    pub fn has_effect(&self) -> bool {
        self.is_store() || self.sets_errno() || matches!(self.kind, Kind::Digest | Kind::Control(_))
    }

    /// The argument on which the place of a load or a store depends.
    pub fn data_argument(&self) -> Option<usize> {
        self.place().and(self.args.get(usize::from(self.is_store())).copied())
    }

    /// The arguments and the guard.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.args.iter().copied().chain(self.guard)
    }

    /// The same operation on the values that `position` gives for its inputs.
    pub fn rewired(mut self, position: impl Fn(usize) -> usize) -> Op<P> {
        self.args.iter_mut().chain(&mut self.guard).for_each(|input| *input = position(*input));
        self
    }

    /// Changes the place, and every index outside it.
    pub fn map<Q>(&self, place: &mut dyn FnMut(&P) -> Q, index: &dyn Fn(&Index) -> Index) -> Op<Q> {
        let kind = match &self.kind {
            Kind::Constant(bits) => Kind::Constant(*bits),
            Kind::Param(param) => Kind::Param(*param),
            Kind::Index(value) => Kind::Index(index(value)),
            Kind::Test(cond) => Kind::Test(cond.map(&mut |value| index(value))),
            Kind::Load(at) => Kind::Load(place(at)),
            Kind::Store(at) => Kind::Store(place(at)),
            Kind::Binary(binary) => Kind::Binary(*binary),
            Kind::Negate => Kind::Negate,
            Kind::Compare(predicate) => Kind::Compare(predicate),
            Kind::Cast(cast) => Kind::Cast(cast),
            Kind::Select => Kind::Select,
            Kind::Shuffle(order) => Kind::Shuffle(order.clone()),
            Kind::Advance => Kind::Advance,
            Kind::Intrinsic(name) => Kind::Intrinsic(name),
            Kind::Packed(packed) => Kind::Packed(*packed),
            Kind::Libm { name, errno_time } => Kind::Libm {
                name: name.clone(),
                errno_time: errno_time.as_ref().map(|time| time.iter().map(index).collect()),
            },
            Kind::Digest => Kind::Digest,
            Kind::Control(control) => Kind::Control(*control),
        };
        Op { kind, ty: self.ty, args: self.args.clone(), guard: self.guard, fast_math: self.fast_math }
    }

    /// Whether the operation reads such a variable, other than through its place or its inputs.
    pub fn any_var(&self, test: &mut dyn FnMut(Var) -> bool) -> bool {
        match &self.kind {
            Kind::Param(param) => test(Var::Param(*param)),
            Kind::Index(index) => index.any_var(test),
            Kind::Test(cond) => cond.any_var(test),
            Kind::Libm { errno_time: Some(time), .. } => time.iter().any(|index| index.any_var(test)),
            _ => false,
        }
    }
}

/// What one instance of a statement does, as operations in their order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Computation<P> {
    pub ops: Vec<Op<P>>,
}

impl<P> Default for Computation<P> {
    fn default() -> Self {
        Computation { ops: Vec::new() }
    }
}

impl<P: Clone + PartialEq> Computation<P> {
    /// Appends an operation and returns its position, or that of an equal one whose value still holds.
    pub fn push(&mut self, op: Op<P>) -> usize {
        let since = match op.kind {
            Kind::Load(_) => self.ops.iter().rposition(Op::is_store).map_or(0, |store| store + 1),
            Kind::Store(_) | Kind::Digest => self.ops.len(),
            _ => 0,
        };
        let equal = self.ops[since..].iter().position(|earlier| *earlier == op);
        equal.map(|found| since + found).unwrap_or_else(|| {
            self.ops.push(op);
            self.ops.len() - 1
        })
    }

    /// Appends an unguarded operation, and returns its position.
    pub fn add(&mut self, kind: Kind<P>, ty: Type, args: &[usize]) -> usize {
        self.push(Op::new(kind, ty, args))
    }

    /// A load, and a store of its value.
    pub fn copy(from: P, to: P, ty: Type) -> Computation<P> {
        Computation { ops: vec![Op::new(Kind::Load(from), ty, &[]), Op::new(Kind::Store(to), ty, &[0])] }
    }

    /// Runs `other` after this, and returns the position of its last value.
    pub fn append(&mut self, other: &Computation<P>) -> usize {
        let mut moved = Vec::new();
        for op in &other.ops {
            let position = self.push(op.clone().rewired(|input| moved[input]));
            moved.push(position);
        }
        moved.pop().unwrap_or(0)
    }

    /// Independent computations as one that advances them in step, so that their loads are in flight together.
    pub fn interleaved(parts: &[Computation<P>]) -> Computation<P> {
        let (mut ops, mut moved) = (Vec::new(), vec![Vec::new(); parts.len()]);
        let mut phases: Vec<_> =
            parts.iter().map(|part| part.ops.chunk_by(|a, b| a.is_store() == b.is_store())).collect();
        while moved.iter().zip(parts).any(|(moved, part)| moved.len() < part.ops.len()) {
            for (phases, moved) in phases.iter_mut().zip(&mut moved) {
                for op in phases.next().unwrap_or_default() {
                    ops.push(op.clone().rewired(|input| moved[input]));
                    moved.push(ops.len() - 1);
                }
            }
        }
        Computation { ops }
    }

    /// With the choices and guards that constants decide taken out. `known` may say what a truth value always is.
    pub fn folded(&self, mut known: impl FnMut(&Computation<P>, &Op<P>) -> Option<bool>) -> Computation<P> {
        let (mut body, mut moved) = (Computation::<P>::default(), Vec::new());
        for op in &self.ops {
            let mut op = op.clone().rewired(|input| moved[input]);
            let truth = |at: usize| match body.ops[at] {
                Op { kind: Kind::Constant(bits), ty: Type::BOOL, .. } => Some(bits & 1 == 1),
                _ => None,
            };
            let guard = op.guard.and_then(truth);
            op.guard = op.guard.filter(|_| guard.is_none());
            let constant = |holds: bool| Op::new(Kind::Constant(if holds { u64::MAX } else { 0 }), op.ty, &[]);
            let position = match (&op.kind, &op.args.iter().map(|&arg| truth(arg)).collect::<Vec<_>>()[..]) {
                _ if guard == Some(false) => body.push(constant(false)),
                (Kind::Select, &[Some(holds), ..]) => op.args[2 - usize::from(holds)],
                (Kind::Binary(Binary::Xor), &[Some(a), Some(b)]) => body.push(constant(a != b)),
                (Kind::Binary(Binary::And), both) if both.contains(&Some(false)) => body.push(constant(false)),
                (Kind::Binary(Binary::Or), both) if both.contains(&Some(true)) => body.push(constant(true)),
                _ => match known(&body, &op) {
                    Some(holds) => body.push(constant(holds)),
                    None => body.push(op),
                },
            };
            moved.push(position);
        }
        body.pruned()
    }

    /// Only what the effects need, in an order that depends on nothing but the data flow and the effects' order.
    pub fn pruned(&self) -> Computation<P> {
        let mut needed = vec![false; self.ops.len()];
        for (position, op) in self.ops.iter().enumerate().rev() {
            needed[position] |= op.has_effect();
            if needed[position] {
                op.inputs().for_each(|input| needed[input] = true);
            }
        }
        let mut pruned = Computation::default();
        let mut moved = vec![None; self.ops.len()];
        // No operation crosses a store, which keeps each load's value.
        let mut start = 0;
        for end in (0..self.ops.len()).filter(|&at| self.ops[at].is_store() || at + 1 == self.ops.len()) {
            if self.ops[end].is_store() {
                self.ops[end].inputs().for_each(|input| self.emit(input, &mut pruned, &mut moved));
            }
            (start..=end).filter(|&at| needed[at]).for_each(|at| self.emit(at, &mut pruned, &mut moved));
            start = end + 1;
        }
        pruned
    }

    fn emit(&self, at: usize, into: &mut Computation<P>, moved: &mut [Option<usize>]) {
        if moved[at].is_none() {
            self.ops[at].inputs().for_each(|input| self.emit(input, into, moved));
            moved[at] = Some(into.push(self.ops[at].clone().rewired(|input| moved[input].unwrap_or(input))));
        }
    }

    /// Only what one value needs, and then that value. No store may come between its loads.
    pub fn slice(&self, value: usize) -> Computation<P> {
        let mut slice = Computation::default();
        self.emit(value, &mut slice, &mut vec![None; self.ops.len()]);
        slice
    }

    /// Whether a value passes a test, or comes from one that does.
    pub fn depends_on(&self, value: usize, test: impl Fn(&Op<P>) -> bool) -> bool {
        self.slice(value).ops.iter().any(test)
    }

    /// What it does to the course of its region.
    pub fn control(&self) -> Option<Control> {
        if let Kind::Control(control) = self.ops.last()?.kind { Some(control) } else { None }
    }

    /// That both hold. The second may be poison where the first does not.
    pub fn both(&mut self, first: usize, second: usize) -> usize {
        let never = self.add(Kind::Constant(0), Type::BOOL, &[]);
        self.add(Kind::Select, Type::BOOL, &[first, second, never])
    }

    /// With each place and each index changed.
    pub fn map<Q>(&self, mut place: impl FnMut(&P) -> Q, index: impl Fn(&Index) -> Index) -> Computation<Q> {
        Computation { ops: self.ops.iter().map(|op| op.map(&mut place, &index)).collect() }
    }

    /// Whether an operation may trap or set `errno` on values that the original never gives it.
    pub fn is_risky(&self, op: &Op<P>) -> bool {
        match op.kind {
            Kind::Binary(binary) if binary.can_trap() => {
                !matches!(self.ops[op.args[1]].kind, Kind::Constant(divisor) if divisor as i64 > 0)
            }
            _ => matches!(op.kind, Kind::Libm { .. }),
        }
    }

    /// Whether an operation may raise a floating-point exception on numbers.
    pub fn may_raise(&self, op: &Op<P>) -> bool {
        match op.kind {
            Kind::Binary(_) | Kind::Intrinsic("fmuladd" | "fma" | "sqrt" | "rint") => op.ty.is_floating(),
            Kind::Cast(cast) => cast.contains("fp") && cast != "fpext",
            _ => matches!(op.kind, Kind::Libm { .. }),
        }
    }

    /// The end of the operations from `start` on that may all be skipped where its guard is false, up to `limit`.
    pub fn end_of_guarded(&self, start: usize, limit: usize) -> usize {
        let Some(guard) = self.ops[start].guard else { return start };
        let is_guarded = |at: usize| self.ops[at].guard.is_some_and(|own| self.implies(own, guard));
        let mut last_use: Vec<usize> = (0..self.ops.len()).collect();
        self.ops.iter().enumerate().for_each(|(at, op)| op.inputs().for_each(|input| last_use[input] = at));
        let (mut end, mut needed_until) = (start, start);
        for (at, op) in self.ops.iter().enumerate().take(limit).skip(start) {
            if is_guarded(at) {
                end = if needed_until <= at { at + 1 } else { end };
            } else if op.has_effect() {
                break;
            } else if !matches!(op.kind, Kind::Constant(_) | Kind::Param(_)) {
                needed_until = needed_until.max(last_use[at]);
            }
        }
        end
    }

    /// The truth values that must all hold for this one to.
    pub fn conjuncts(&self, truth: usize) -> Vec<usize> {
        match (&self.ops[truth].kind, &self.ops[truth].args[..]) {
            (Kind::Select, &[a, b, otherwise]) if self.ops[otherwise].kind == Kind::Constant(0) => {
                [self.conjuncts(a), self.conjuncts(b)].concat()
            }
            (Kind::Binary(Binary::And), &[a, b]) => [self.conjuncts(a), self.conjuncts(b)].concat(),
            _ => vec![truth],
        }
    }

    fn implies(&self, truth: usize, other: usize) -> bool {
        truth == other || {
            let known = self.conjuncts(truth);
            self.conjuncts(other).iter().all(|part| known.contains(part))
        }
    }

    /// Each load and store, with its place.
    pub fn accesses(&self) -> impl Iterator<Item = (&Op<P>, &P)> {
        self.ops.iter().filter_map(|op| Some((op, op.place()?)))
    }

    /// With their places.
    pub fn stores(&self) -> impl Iterator<Item = (&Op<P>, &P)> {
        self.accesses().filter(|(op, _)| op.is_store())
    }

    /// With their places.
    pub fn loads(&self) -> impl Iterator<Item = (&Op<P>, &P)> {
        self.accesses().filter(|(op, _)| op.is_load())
    }
}
