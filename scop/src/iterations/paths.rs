//! Branch conditions, and the conditions under which control gets from one block to another.

use super::affine::{Affine, Evaluator, fits};
use crate::llvm::cfg::LoopId;
use crate::llvm::ir::{BlockId, Def, End, ValueId};
use crate::normalize::Forms;
use crate::regions::region::Region;
use polyopt_model::{Binary, Cond, Index, Type, Var};

const MAX_PATH_SIZE: usize = 400;
const MAX_CONDITION_NESTING: usize = 12;

/// A condition that may depend on data. Parts are tested in order, and only while the answer is open.
#[derive(Clone, Debug, PartialEq)]
pub enum Path {
    Affine(Cond),
    /// The value is as given.
    Data(ValueId, bool),
    All(Vec<Path>),
    Any(Vec<Path>),
}

impl Path {
    const ALWAYS: Path = Path::Affine(Cond::TRUE);

    pub fn and(self, other: Path) -> Path {
        match (self, other) {
            (Path::Affine(a), Path::Affine(b)) => Path::Affine(a & b),
            (path, always) | (always, path) if always == Path::ALWAYS => path,
            (a, b) => Path::All(vec![a, b]),
        }
    }

    fn or(self, other: Path) -> Path {
        match (self, other) {
            (Path::Affine(a), Path::Affine(b)) => Path::Affine(a | b),
            (a, b) => Path::Any(vec![a, b]),
        }
    }

    /// The condition, if it does not depend on data.
    pub fn exact(&self) -> Option<Cond> {
        match self {
            Path::Affine(cond) => Some(cond.clone()),
            _ => None,
        }
    }

    /// Where some data would make it hold.
    pub fn possible(&self) -> Cond {
        match self {
            Path::Affine(cond) => cond.clone(),
            Path::Data(..) => Cond::TRUE,
            Path::All(parts) => Cond::all(parts.iter().map(Path::possible)),
            Path::Any(parts) => Cond::any(parts.iter().map(Path::possible)),
        }
    }

    fn size(&self) -> usize {
        match self {
            Path::Affine(cond) => cond.size(),
            Path::Data(..) => 1,
            Path::All(parts) | Path::Any(parts) => parts.iter().map(Path::size).sum(),
        }
    }
}

impl Region<'_> {
    /// The nearest dominator that is not in a loop which `block` is outside of.
    pub fn parent(&self, block: BlockId) -> BlockId {
        let mut parent = self.cfg.idom[block];
        while let Some(left) = self.cfg.loop_of[parent].filter(|&id| !self.cfg.contains(id, block)) {
            parent = self.cfg.preheader(left);
        }
        parent
    }
}

impl Evaluator<'_> {
    /// A truth value as a condition on counters and parameters, with what that needs.
    pub fn condition(&mut self, id: ValueId) -> Option<(Cond, Cond)> {
        self.nested_condition(id, 0)
    }

    fn nested_condition(&mut self, id: ValueId, nesting: usize) -> Option<(Cond, Cond)> {
        let inside = self.region.block_of(id);
        let seen_through = (nesting < MAX_CONDITION_NESTING).then(|| self.decompose(id, inside, nesting + 1)).flatten();
        match seen_through.filter(|(cond, _)| !cond.any_var(&mut |var| self.parameters.is_pointer(var))) {
            None if inside.is_none() => {
                let flag = Var::Param(self.parameters.argument(self.region.function, id, Type::BOOL));
                Some((Index::from(flag).is_lt(0), Cond::TRUE))
            }
            known => known,
        }
    }

    fn decompose(&mut self, id: ValueId, inside: Option<BlockId>, nesting: usize) -> Option<(Cond, Cond)> {
        let value = self.at(id);
        let mut operand = |n: usize| self.nested_condition(value.operands[n], nesting);
        Some(match value.def {
            Def::Constant(bits) => ((bits != 0).into(), Cond::TRUE),
            Def::Freeze => operand(0)?,
            Def::Compare { predicate, same_sign } => {
                let bits = self.at(value.operands[0]).bits()?;
                let is_pointer = self.at(value.operands[0]).scalar() == Some(Type::Pointer);
                let mut side = |n: usize| self.value(value.operands[n]).filter(Affine::is_moderate);
                let (a, b) = (side(0)?, side(1)?);
                let (cond, needs) = compare(predicate, same_sign || is_pointer, &a, &b, bits);
                let is_a_walk = is_pointer
                    && self.forms == Forms::All
                    && (&a.index - &b.index).any_var(&mut |var| !matches!(var, Var::Param(_)));
                (if is_a_walk { cond.map(&mut |index| self.parameters.with_distance(index)) } else { cond }, needs)
            }
            Def::Binary { op: op @ (Binary::And | Binary::Or | Binary::Xor), .. } => {
                let ((a, first_needs), (b, second_needs)) = (operand(0)?, operand(1)?);
                let cond = match op {
                    Binary::And => a & b,
                    Binary::Or => a | b,
                    _ => (a.clone() & !b.clone()) | (!a & b),
                };
                (cond, first_needs & second_needs)
            }
            Def::Select => {
                let ((test, needs), (a, a_needs), (b, b_needs)) = (operand(0)?, operand(1)?, operand(2)?);
                let cond = if a.is_true() {
                    test | b
                } else if b.is_true() {
                    !test | a
                } else {
                    (test.clone() & a) | (!test & b)
                };
                (cond, needs & a_needs & b_needs)
            }
            Def::Phi(_) | Def::Cast { .. } | Def::Load { .. } if inside.is_some() => {
                let affine = self.value(id)?.as_unsigned(1);
                (affine.index.is_ge(1), affine.needs)
            }
            _ => return None,
        })
    }

    /// The condition of a block's branch if isl can represent it, with what that needs.
    pub fn affine_branch(&mut self, test: ValueId) -> Option<(Cond, Cond)> {
        let (cond, needs) = self.condition(test)?;
        let (cond, needs) = self.solved_for_counters(cond, needs);
        let cond = self.parameters.linearize_cond(&cond);
        (cond.is_affine() && cond.size() <= MAX_PATH_SIZE).then_some((cond, needs))
    }

    /// When the check at the end of a block may end the program, if that is affine.
    pub fn aborting(&mut self, id: BlockId) -> Option<Cond> {
        let block = &self.region.function.blocks[id];
        let End::Branch(test) = block.end else { return None };
        let (cond, needs) = self.affine_branch(test)?;
        let passes = if self.region.cfg.successors[id].contains(&block.successors[0]) { cond } else { !cond };
        let needs = self.parameters.linearize_cond(&needs);
        needs.is_affine().then(|| !(passes & needs))
    }

    /// When the branch at the end of `from` goes to `to`. Edges to aborts are assumed not to be taken. What
    /// follows an exit on data needs no condition, since a statement ends the loop there.
    pub fn edge(&mut self, from: BlockId, to: BlockId) -> Path {
        let block = &self.region.function.blocks[from];
        let (End::Branch(test), 2) = (block.end, self.region.cfg.successors[from].len()) else { return Path::ALWAYS };
        if self.data_loops.exits.get(&from).is_some_and(|&exit| exit != to) {
            return Path::ALWAYS;
        }
        let if_true = block.successors[0] == to;
        match self.affine_branch(test) {
            Some((cond, _)) => Path::Affine(if if_true { cond } else { !cond }),
            None => Path::Data(test, if_true),
        }
    }

    /// When `block` runs, given that its dominator `from` does. `None` if that is too involved.
    pub fn path(&mut self, from: BlockId, block: BlockId) -> Option<Path> {
        if from == block {
            return Some(Path::ALWAYS);
        }
        let (cfg, parent) = (self.region.cfg, self.region.parent(block));
        if cfg.rank[parent] < cfg.rank[from] {
            return None;
        }
        let always_follows =
            cfg.loop_headed_by(block).is_some() || cfg.meeting_points(parent).next().is_some_and(|(to, _)| to == block);
        let step = if always_follows {
            Path::ALWAYS
        } else {
            let ways = cfg.predecessors[block].iter().map(|&before| self.path_by_edge(parent, before, block));
            ways.collect::<Option<Vec<_>>>()?.into_iter().reduce(Path::or)?
        };
        Some(self.path(from, parent)?.and(step)).filter(|path| path.size() <= MAX_PATH_SIZE)
    }

    /// When control passes from `before` to `block`, given that `from` runs.
    pub fn path_by_edge(&mut self, from: BlockId, before: BlockId, block: BlockId) -> Option<Path> {
        Some(self.path(from, before)?.and(self.edge(before, block)))
    }

    /// When an iteration is followed by another, as far as that is not left to a statement.
    pub fn continues(&mut self, id: LoopId) -> Option<Cond> {
        let looped = &self.region.cfg.loops[id];
        let path = self.path_by_edge(looped.header, looped.latches[0], looped.header)?;
        if self.data_loops.contains(id) { Some(path.possible()) } else { path.exact() }
    }

    /// What decides, beside its domain, whether a block runs: `Some(None)` if no data does.
    pub fn data_guard(&mut self, block: BlockId) -> Option<Option<Path>> {
        if !self.region.has_block(block) {
            return Some(None);
        }
        let parent = self.region.parent(block);
        let (above, step) = (self.data_guard(parent)?, self.path(parent, block)?);
        // Where that fails, the test at the top has ended the loop.
        let is_settled = self.region.cfg.loop_headed_by(parent).is_some_and(|id| self.region.cfg.contains(id, block))
            && self.data_loops.exits.contains_key(&parent);
        let above = above.filter(|_| !is_settled);
        Some(match above {
            _ if step.exact().is_some() => above,
            Some(above) => Some(above.and(step)),
            None => Some(step),
        })
    }
}

/// An integer comparison, and what it needs. `alike` says that signed and unsigned order agree.
fn compare(predicate: &str, alike: bool, a: &Affine, b: &Affine, bits: u32) -> (Cond, Cond) {
    let both = |a: &Affine, b: &Affine| a.needs.clone() & b.needs.clone();
    match predicate {
        "eq" | "ne" => {
            let difference = &a.index - &b.index;
            let is_exact = (a.is_signed() && b.is_signed()) || (a.is_unsigned() && b.is_unsigned());
            let (equal, needs) = match is_exact {
                true => (difference.equals(0), Cond::TRUE),
                false if bits < 8 => (difference.modulo(1 << bits).equals(0), Cond::TRUE),
                // A narrow constant has two readings; an unsigned value has only one of them.
                false
                    if bits < 32
                        && (a.is_unsigned() || b.is_unsigned() || !a.is_signed())
                        && b.index.as_constant().is_some() =>
                {
                    let (a, b) = (a.as_unsigned(bits), b.as_unsigned(bits));
                    (a.index.equals(&b.index), both(&a, &b))
                }
                false => (difference.equals(0), fits(&difference, bits, true) & fits(&-difference, bits, true)),
            };
            (if predicate == "eq" { equal } else { !equal }, needs & both(a, b))
        }
        "sgt" | "ugt" => compare(if predicate == "sgt" { "slt" } else { "ult" }, alike, b, a, bits),
        "sge" | "uge" | "sle" | "ule" => {
            let (a, b) = if predicate.ends_with("ge") { (a, b) } else { (b, a) };
            let (less, needs) = compare(if predicate.starts_with('s') { "slt" } else { "ult" }, alike, a, b, bits);
            (!less, needs)
        }
        "ult" if (a.is_unsigned() && b.is_unsigned()) || bits < 32 => {
            let (a, b) = (a.as_unsigned(bits), b.as_unsigned(bits));
            (a.index.is_lt(&b.index), both(&a, &b))
        }
        _ => {
            let (a, b) = (a.as_signed(bits), b.as_signed(bits));
            let (x, y, less) = (&a.index, &b.index, a.index.is_lt(&b.index));
            // As unsigned, negative values are the largest. The side that varies less is assumed not to be one.
            let variety = |index: &Index| index.vars().last().copied();
            let (cond, needs) = match (x.as_constant(), y.as_constant()) {
                _ if predicate == "slt" || alike => (less, Cond::TRUE),
                (_, Some(..0)) => (x.is_ge(0) | less, Cond::TRUE),
                (Some(..0), _) => (y.is_lt(0) & less, Cond::TRUE),
                _ if variety(y) <= variety(x) => (if a.is_unsigned() { less } else { x.is_ge(0) & less }, y.is_ge(0)),
                _ => (if b.is_unsigned() { less } else { y.is_lt(0) | less }, x.is_ge(0)),
            };
            (cond, needs & both(&a, &b))
        }
    }
}
