//! Builds the computation of one statement from the LLVM values that it needs.

use super::builder::{Builder, Point};
use super::temporaries::Temporaries;
use crate::iterations::data_values::data_value;
use crate::iterations::paths::Path;
use crate::llvm::ir::{BlockId, Call, Def, Ty, ValueId};
use crate::normalize::Forms;
use crate::reason::{Reason, Result};
use crate::regions::calls::{Callee, classify};
use polyopt_model::{Access, Atom, Binary, Computation, Cond, Control, Index, Kind, Op, Statement, Type, Var};
use std::collections::HashMap;

const MAX_OPS: usize = 1000;
/// The fast-math flag.
const CONTRACT: u32 = 32;

pub struct Forming<'f, 'a> {
    builder: &'f mut Builder<'a>,
    temporaries: &'f mut Temporaries,
    at: Point,
    pub body: Computation<Access>,
    formed: HashMap<ValueId, usize>,
    nesting: usize,
}

impl<'f, 'a> Forming<'f, 'a> {
    pub fn new(
        builder: &'f mut Builder<'a>,
        temporaries: &'f mut Temporaries,
        at: impl FnOnce(&Builder) -> Point,
    ) -> Self {
        Forming {
            at: at(builder),
            builder,
            temporaries,
            body: Computation::default(),
            formed: HashMap::new(),
            nesting: 0,
        }
    }

    /// Ends the statement with a store, which happens if its block runs and `also` holds.
    pub fn store(mut self, mut target: Access, value: usize, also: Option<Path>) -> Result<Option<Statement>> {
        let own = self.builder.values.data_guard(self.at.block).ok_or(Reason::ControlFlow)?;
        let guard = self.guard(own.into_iter().chain(also).reduce(Path::and))?;
        let args = Vec::from_iter([value].into_iter().chain(self.data_argument(&target)?));
        target.is_sure = guard.is_none() && args.len() == 1 && !self.builder.values.may_be_cut_off(self.at.block);
        self.body.push(Op { guard, ..Op::new(Kind::Store(target), self.body.ops[value].ty, &args) });
        self.finish()
    }

    /// Makes it the statement that exchanges two elements.
    pub fn exchange(mut self, places: [Access; 2], ty: Type) -> Result<Option<Statement>> {
        let guard = self.guard_of(self.at.block)?;
        let mut sides = Vec::new();
        for place in places {
            let (data, place) = (Vec::from_iter(self.data_argument(&place)?), Access { is_sure: false, ..place });
            sides.push((self.body.push(Op { guard, ..Op::new(Kind::Load(place.clone()), ty, &data) }), place, data));
        }
        for (side, (_, place, data)) in sides.iter().enumerate() {
            self.body.push(Op {
                guard,
                ..Op::new(Kind::Store(place.clone()), ty, &[&[sides[1 - side].0], &data[..]].concat())
            });
        }
        self.finish()
    }

    /// Ends the statement with a control, whose argument is that `required` holds and `leaves` does not.
    pub fn control(mut self, control: Control, required: Option<Path>, leaves: Path) -> Result<Option<Statement>> {
        let args = [self.truth(&leaves)?, self.body.add(Kind::Constant(u64::MAX), Type::BOOL, &[])];
        let stays = self.body.add(Kind::Binary(Binary::Xor), Type::BOOL, &args);
        let goes_on = self.guard(required)?.map_or(stays, |required| self.body.both(required, stays));
        self.body.add(Kind::Control(control), Type::BOOL, &[goes_on]);
        self.finish()
    }

    fn data_argument(&mut self, access: &Access) -> Result<Option<usize>> {
        let Some(var) = access.data_var() else { return Ok(None) };
        let value = self.value(data_value(var))?;
        Ok(Some(if self.body.ops[value].ty == Type::INDEX {
            value
        } else {
            self.body.add(Kind::Cast("sext"), Type::INDEX, &[value])
        }))
    }

    /// `None` if the statement never runs.
    pub fn finish(self) -> Result<Option<Statement>> {
        let Point { domain, time, .. } = self.at;
        let statement = Statement { depth: time.len() / 2, domain: domain.to_cond()?, time, body: self.body.pruned() };
        Ok((!domain.is_empty()?).then_some(statement))
    }

    pub fn value(&mut self, id: ValueId) -> Result<usize> {
        if let Some(&formed) = self.formed.get(&id) {
            return Ok(formed);
        }
        self.nesting += 1;
        if self.body.ops.len() + self.nesting > MAX_OPS {
            return Err(Reason::Budget("1000 operations in a statement").into());
        }
        let formed = self.form(id)?;
        self.nesting -= 1;
        self.formed.insert(id, formed);
        Ok(formed)
    }

    /// The same, but a call is made here even if other statements read its result from a temporary.
    pub fn afresh(&mut self, id: ValueId) -> Result<usize> {
        let value = self.builder.values.at(id);
        match (&value.def, value.scalar(), value.block) {
            (Def::Call(_), Some(ty), Some(block)) => self.operation(id, ty, block),
            _ => self.value(id),
        }
    }

    fn form(&mut self, id: ValueId) -> Result<usize> {
        let (region, value) = (self.builder.region, self.builder.values.at(id));
        let ty = value.scalar().ok_or(Reason::Type.at(&value.location))?;
        let Some(block) = region.block_of(id) else {
            let kind = match value.def {
                Def::Constant(bits) => Kind::Constant(bits),
                Def::Undefined => Kind::Constant(0),
                _ => Kind::Param(self.builder.values.parameters.argument(region.function, id, ty)),
            };
            return Ok(self.body.add(kind, ty, &[]));
        };
        if let Some(counter) = self.counter(id, ty, block)? {
            return Ok(counter);
        }
        if let Some(access) = self.builder.reads.get(&id).cloned()
            && self.builder.is_unchanged(&access, ty, &self.builder.point_of(id), &self.at)?
        {
            let offset = access.subscripts.is_empty().then(|| self.data_offset(value.operands[0])).transpose()?;
            return self.load(access, ty, block, offset.as_slice());
        }
        for (access, since) in self
            .builder
            .stores_before(id, &self.at)
            .into_iter()
            .filter(|_| self.builder.may_reload(ty))
            .collect::<Vec<_>>()
        {
            if self.builder.is_unchanged(&access, ty, &since, &self.at)? {
                return self.load(access, ty, since.block, &[]);
            }
        }
        match value.def {
            Def::Load { .. } => self.temporary(id, ty, true),
            Def::Phi(_) => self.phi(id, block),
            // Under a mask that changes, LLVM could not take it out of the loop again.
            _ if ty.is_floating() && self.builder.values.enters_a_loop_on_data(block, self.at.block) => {
                self.temporary(id, ty, true)
            }
            Def::Call(_) if self.temporaries.shared_calls.contains(&id) => self.temporary(id, ty, true),

            Def::Offset { .. } => {
                let (base, offset) = (self.value(value.operands[0])?, self.steps(id)?);
                Ok(self.body.add(Kind::Advance, ty, &[base, offset]))
            }
            _ => self.operation(id, ty, block),
        }
    }

    /// A counter or a pointer as an index, which leaves nothing to carry from one iteration to the next.
    fn counter(&mut self, id: ValueId, ty: Type, block: BlockId) -> Result<Option<usize>> {
        let values = &mut self.builder.values;
        let value = values.at(id);
        let is_stepped = matches!(
            value.def,
            Def::Binary { op: Binary::Add | Binary::Sub | Binary::Or | Binary::Xor, .. }
                | Def::Cast { name: "trunc", .. }
        ) && value.bits() > Some(1)
            && (value.operands.len() == 1
                || value.operands.iter().any(|&operand| values.at(operand).constant().is_some()));
        let wanted = value.is_phi() || ty == Type::Pointer || is_stepped;
        let Some(affine) = wanted.then(|| values.value(id)).flatten() else { return Ok(None) };
        let address = values.parameters.split_address(&affine.index).filter(|_| ty == Type::Pointer);
        let index = address.as_ref().map_or(&affine.index, |(_, offset)| offset);
        // Other arithmetic stays as it is: its parameters may be hashes, which are too large for indices.
        let is_linear = index.terms().all(|(_, factors)| matches!(factors, [] | [Atom::Var(Var::Counter(_))]));
        let is_bound = || index.is_affine() && index.vars().iter().all(|var| self.at.domain.vars().contains(var));
        let is_loose = is_stepped && !(affine.needs.is_true() && (is_linear || is_bound()));
        let is_in_a_row = address.as_ref().is_some_and(|&(base, _)| values.parameters.list[base].row_table().is_some());
        if is_loose || is_in_a_row || values.parameters.has_pointer(index) || (ty == Type::Pointer && address.is_none())
        {
            return Ok(None);
        }
        let domain = self.builder.domains[&block].and(&self.at.domain);
        self.builder.require(&domain, &affine.needs)?;
        let index =
            self.body.add(Kind::Index(domain.simplify(index)?), if address.is_some() { Type::INDEX } else { ty }, &[]);
        Ok(Some(address.map_or(index, |(base, _)| {
            let base = self.body.add(Kind::Param(base), ty, &[]);
            self.body.add(Kind::Advance, ty, &[base, index])
        })))
    }

    fn operation(&mut self, id: ValueId, ty: Type, block: BlockId) -> Result<usize> {
        let value = self.builder.values.at(id);
        if let Some(fused) = self.contracted(id, ty, block)? {
            return self.guarded(fused, block);
        }
        let mut operands = &value.operands[..];
        let kind = match (&value.def, classify(self.builder.region.function, value)) {
            (Def::Binary { op, .. }, _) => Kind::Binary(*op),
            (Def::Negate, _) => Kind::Negate,
            (Def::Compare { predicate, .. }, _) => Kind::Compare(predicate),
            (Def::Cast { name, .. }, _) => Kind::Cast(name),
            (Def::Select, _) => Kind::Select,
            (Def::Freeze, _) => Kind::Intrinsic("freeze"),
            (Def::Part(part), _) if self.builder.values.forms == Forms::All => {
                let call = self.builder.values.at(operands[0]);
                let Def::Call(Call { callee, .. }) = &call.def else { return Err(Reason::Type.at(&value.location)) };
                operands = &call.operands;
                let name = if call.ty == Ty::Vector { format!("{callee}[{part}]") } else { format!("{callee}.{part}") };
                Kind::Libm { name, errno_time: None }
            }
            (_, Some(Callee::Intrinsic { name, arguments })) => {
                operands = &operands[..arguments];
                Kind::Intrinsic(name)
            }
            (_, Some(Callee::Libm { name, sets_errno })) => {
                let loop_of = &self.builder.region.cfg.loop_of;
                // Its guard then says exactly where the source makes the call.
                let is_beside = self.builder.values.forms == Forms::All && loop_of[block] == loop_of[self.at.block];
                let is_in_place =
                    (block == self.at.block || is_beside) && self.builder.domains[&block].is_subset(&self.at.domain)?;
                self.temporaries.note_call(
                    id,
                    &name,
                    is_in_place && self.at.time.len() == self.builder.point_of(id).time.len(),
                );
                Kind::Libm { name, errno_time: sets_errno.then(|| self.builder.point_of(id).time) }
            }
            _ => return Err(Reason::Instruction(value.name.clone()).at(&value.location)),
        };
        let args = operands.iter().map(|&operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        let mut op = Op { kind, ty, args, guard: None, fast_math: value.fast_math };
        // LLVM rounds a product of two constants before it adds.
        if op.kind == Kind::Intrinsic("fmuladd")
            && let [Kind::Constant(a), Kind::Constant(b)] = [0, 1].map(|n| self.body.ops[op.args[n]].kind.clone())
        {
            let product = match ty {
                Type::Float => (f32::from_bits(a as u32) * f32::from_bits(b as u32)).to_bits().into(),
                _ => (f64::from_bits(a) * f64::from_bits(b)).to_bits(),
            };
            let args = vec![self.body.add(Kind::Constant(product), ty, &[]), op.args[2]];
            op = Op { kind: Kind::Binary(Binary::FAdd), args, ..op };
        }
        self.guarded(op, block)
    }

    /// An operation that may trap or raise an exception runs only where its block does.
    fn guarded(&mut self, op: Op<Access>, block: BlockId) -> Result<usize> {
        let guard = if self.body.is_risky(&op) || self.body.may_raise(&op) { self.guard_of(block)? } else { None };
        Ok(self.body.push(Op { guard, ..op }))
    }

    /// A sum as the `fmuladd` that LLVM's back ends make of it, where `contract` flags allow that.
    fn contracted(&mut self, id: ValueId, ty: Type, block: BlockId) -> Result<Option<Op<Access>>> {
        let (region, sum) = (self.builder.region, self.builder.values.at(id));
        let Def::Binary { op: op @ (Binary::FAdd | Binary::FSub), .. } = sum.def else { return Ok(None) };
        let values = &region.function.values;
        let is_in_loop = |&factor: &ValueId| {
            let within = |other| region.cfg.loop_of[block].is_none_or(|looped| region.cfg.contains(looped, other));
            values[factor].block.is_some_and(within)
        };
        let is_fusable = |&side: &usize| {
            let (term, product) = (sum.operands[side], &values[sum.operands[side]]);
            matches!(product.def, Def::Binary { op: Binary::FMul, .. })
                && product.fast_math & sum.fast_math & CONTRACT != 0
                && product.block == Some(block)
                && product.operands.iter().any(is_in_loop)
                && values.iter().flat_map(|user| &user.operands).filter(|&&used| used == term).count() == 1
        };
        let Some(side) = [0, 1].into_iter().find(is_fusable) else { return Ok(None) };
        let factors = &values[sum.operands[side]].operands;
        let mut args = [self.value(factors[0])?, self.value(factors[1])?, self.value(sum.operands[1 - side])?];
        if op == Binary::FSub {
            let negated = if side == 0 { 2 } else { 0 };
            args[negated] = self.body.add(Kind::Negate, ty, &[args[negated]]);
        }
        Ok(Some(Op { fast_math: sum.fast_math, ..Op::new(Kind::Intrinsic("fmuladd"), ty, &args) }))
    }

    /// Reads what the original reads, or has written, whenever `block` runs.
    pub fn load(&mut self, mut access: Access, ty: Type, block: BlockId, offset: &[usize]) -> Result<usize> {
        if !self.builder.region.cfg.dominates(block, self.at.block) {
            let range = if access.data_var().is_some() { access.when } else { Cond::TRUE };
            access.when = range & self.builder.domains[&block].gist(&self.at.domain).to_cond()?;
        }
        let guard = self.guard_of(block)?;
        let data = self.data_argument(&access)?;
        access.is_sure = guard.is_none_or(|guard| matches!(self.body.ops[guard].kind, Kind::Test(_)))
            && data.is_none()
            && !self.builder.values.may_be_cut_off(block);
        Ok(self.body.push(Op { guard, ..Op::new(Kind::Load(access), ty, &[offset, data.as_slice()].concat()) }))
    }

    fn temporary(&mut self, id: ValueId, ty: Type, is_spill: bool) -> Result<usize> {
        let access = self.temporaries.get(self.builder, id, is_spill)?;
        self.load(access, ty, self.builder.region.block_of(id).unwrap_or(self.at.block), &[])
    }

    pub fn phi(&mut self, id: ValueId, block: BlockId) -> Result<usize> {
        let (region, cfg, phi) = (self.builder.region, self.builder.region.cfg, self.builder.values.at(id));
        let ty = phi.scalar().ok_or(Reason::Type)?;
        if let Some(looped) = cfg.loop_headed_by(block).filter(|&looped| cfg.contains(looped, self.at.block))
            && let Some((first, step)) = self.builder.values.stepped(id, looped)
        {
            let args =
                [self.value(first)?, self.body.add(Kind::Index(Index::from(region.counter(looped)) * step), ty, &[])];
            return Ok(self.body.add(Kind::Binary(Binary::Add), ty, &args));
        }
        if let Some(element) = self.builder.mapped_element(id)? {
            let is_still_there = self.builder.is_unchanged(&element, ty, &self.builder.point_of(id), &self.at)?;
            return if is_still_there { self.load(element, ty, block, &[]) } else { self.temporary(id, ty, true) };
        }
        if let Some(looped) = cfg.loop_headed_by(block) {
            let latch = cfg.loops[looped].latches[0];
            let is_overwritten = self.at.block == latch && self.at.place > self.builder.copy_place(id, block, latch);
            return self.temporary(id, ty, is_overwritten);
        }
        let incoming: Vec<_> =
            phi.incoming().filter(|&(_, from)| from == region.entry || region.has_block(from)).collect();
        if let [(value, from)] = incoming[..]
            && let Some(carried) = self.carrier(value, from)?
        {
            let access = self.temporaries.get(self.builder, carried, false)?;
            return self.load(access, ty, block, &[]);
        }

        // Outside innermost loops, copies on the edges let each side keep a domain of its own.
        let parent = region.parent(block);
        let spans_loop = cfg.order[cfg.rank[parent]..cfg.rank[block]].iter().any(|&b| cfg.depth(b) > cfg.depth(block));
        let is_innermost = region.depth(block) > 0 && cfg.children(cfg.loop_of[block]).is_empty();
        let paths = (!spans_loop && block != region.exit)
            .then(|| {
                incoming
                    .iter()
                    .map(|&(_, from)| self.builder.values.path_by_edge(parent, from, block))
                    .collect::<Option<Vec<_>>>()
            })
            .flatten()
            .filter(|paths| is_innermost || paths.iter().any(|path| path.exact().is_none()));
        let Some(paths) = paths else { return self.temporary(id, ty, false) };
        let mut chosen = self.value(incoming[0].0)?;
        for (&(value, _), path) in incoming.iter().zip(&paths).skip(1) {
            let (taken, value) = (self.truth(path)?, self.value(value)?);
            chosen = self.body.add(Kind::Select, ty, &[taken, value, chosen]);
        }
        Ok(chosen)
    }

    /// The phi whose temporary holds `value` after its loop has been left from `from`.
    fn carrier(&mut self, value: ValueId, from: BlockId) -> Result<Option<ValueId>> {
        let region = self.builder.region;
        let Some(looped) = region.cfg.loop_of[from]
            .filter(|&id| region.cfg.successors[from].iter().any(|&to| !region.cfg.contains(id, to)))
        else {
            return Ok(None);
        };
        let (header, latch) = (region.cfg.loops[looped].header, region.cfg.loops[looped].latches[0]);
        for phi in region.function.phis(header).filter(|_| region.has_block(header)) {
            let holds = if from == latch {
                self.builder.values.at(phi).incoming_from(latch) == Some(value)
            } else {
                phi == value
            };
            if holds && self.builder.values.value(phi).is_none() && self.builder.mapped_element(phi)?.is_none() {
                return Ok(Some(phi));
            }
        }
        Ok(None)
    }

    /// The bytes from an array's base to a pointer that depends on data.
    fn data_offset(&mut self, pointer: ValueId) -> Result<usize> {
        if let Some(address) = self.builder.values.value(pointer) {
            let (_, offset) = self.builder.values.parameters.split_address(&address.index).ok_or(Reason::Base)?;
            return Ok(self.body.add(Kind::Index(offset), Type::INDEX, &[]));
        }
        let parts = [self.data_offset(self.builder.values.at(pointer).operands[0])?, self.steps(pointer)?];
        Ok(self.body.add(Kind::Binary(Binary::Add), Type::INDEX, &parts))
    }

    /// The bytes that a `getelementptr` adds.
    fn steps(&mut self, pointer: ValueId) -> Result<usize> {
        let value = self.builder.values.at(pointer);
        let Def::Offset { constant, scales } = &value.def else { return Err(Reason::Base.at(&value.location)) };
        let mut sum = self.body.add(Kind::Constant(*constant as u64), Type::INDEX, &[]);
        for (&operand, &scale) in value.operands[1..].iter().zip(scales) {
            let mut count = self.value(operand)?;
            if self.body.ops[count].ty != Type::INDEX {
                count = self.body.add(Kind::Cast("sext"), Type::INDEX, &[count]);
            }
            let scale = self.body.add(Kind::Constant(scale as u64), Type::INDEX, &[]);
            let bytes = self.body.add(Kind::Binary(Binary::Mul), Type::INDEX, &[count, scale]);
            sum = self.body.add(Kind::Binary(Binary::Add), Type::INDEX, &[sum, bytes]);
        }
        Ok(sum)
    }

    /// Whether `block` has run in this iteration, unless that is certain.
    fn guard_of(&mut self, block: BlockId) -> Result<Option<usize>> {
        let values = &mut self.builder.values;
        let mut shared = block;
        while !values.region.cfg.dominates(shared, self.at.block) {
            shared = values.region.parent(shared);
        }
        let (above, below) = values.data_guard(shared).zip(values.path(shared, block)).ok_or(Reason::ControlFlow)?;
        self.guard(Some(above.into_iter().fold(below, |below, above| above.and(below))))
    }

    fn guard(&mut self, path: Option<Path>) -> Result<Option<usize>> {
        path.filter(|path| path.exact() != Some(Cond::TRUE)).map(|path| self.truth(&path)).transpose()
    }

    fn truth(&mut self, path: &Path) -> Result<usize> {
        let constant = |body: &mut Computation<Access>, value: bool| {
            body.add(Kind::Constant(if value { u64::MAX } else { 0 }), Type::BOOL, &[])
        };
        Ok(match path {
            Path::Affine(cond) => self.body.add(Kind::Test(cond.clone()), Type::BOOL, &[]),
            Path::Data(value, true) => self.value(*value)?,
            Path::Data(value, false) => {
                let args = [self.value(*value)?, constant(&mut self.body, true)];
                self.body.add(Kind::Binary(Binary::Xor), Type::BOOL, &args)
            }
            // A select, unlike `and` and `or`, ignores a poisoned value on the side that does not count.
            Path::All(parts) | Path::Any(parts) => {
                let all = matches!(path, Path::All(_));
                let mut answer = self.truth(&parts[0])?;
                for part in &parts[1..] {
                    let (next, settled) = (self.truth(part)?, constant(&mut self.body, !all));
                    answer = self.body.add(
                        Kind::Select,
                        Type::BOOL,
                        &if all { [answer, next, settled] } else { [answer, settled, next] },
                    );
                }
                answer
            }
        })
    }
}
