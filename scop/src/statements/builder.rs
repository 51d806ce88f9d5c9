//! The state that the steps of modelling one region share, and the survey of its loads and stores.

use super::row_exchange::RowExchange;
use crate::arrays::memory::{Extent, Memory};
use crate::arrays::shape::Touch;
use crate::iterations::affine::{Affine, Evaluator};
use crate::iterations::assumptions::Assumptions;
use crate::iterations::data_values::{ThroughData, data_var};
use crate::iterations::domains::{Domains, domains};
use crate::llvm::ir::{BlockId, Def, ValueId};
use crate::normalize::Forms;
use crate::reason::{Reason, Result};
use crate::regions::calls::{Callee, classify};
use crate::regions::region::Region;
use polyopt_isl::Set;
use polyopt_model::{Access, Cond, Index, Type, Var, gcd};
use std::collections::HashMap;

pub struct Builder<'a> {
    pub region: &'a Region<'a>,
    pub values: Evaluator<'a>,
    pub assumptions: Assumptions,
    /// What would keep the arrays that are only read inside their rows.
    pub expectations: Assumptions,
    pub domains: Domains,
    pub memory: Memory,
    /// Where each load, and each call that copies memory, reads.
    pub reads: HashMap<ValueId, Access>,
    /// In order.
    pub writes: Vec<Write>,
    /// For each phi asked about, the element of memory that holds its value, if one does.
    pub mapped_elements: HashMap<ValueId, Option<Access>>,
    /// As in [`polyopt_model::Scop`].
    pub may_overreach: bool,
    pub row_exchange: Option<RowExchange>,
}

/// A store, or a `memset` or `memcpy` seen as a loop of stores.
#[derive(Clone)]
pub struct Write {
    pub instruction: ValueId,
    pub access: Access,
    pub ty: Type,
    pub at: Point,
    /// The value that a plain store stores.
    pub value: Option<ValueId>,
}

/// A place in a block, in some iterations.
#[derive(Clone)]
pub struct Point {
    pub block: BlockId,
    pub place: i64,
    pub domain: Set,
    pub time: Vec<Index>,
}

impl<'a> Builder<'a> {
    pub fn new(region: &'a Region<'a>, forms: Forms) -> Result<Builder<'a>> {
        let (mut values, mut assumptions) = (Evaluator::new(region, forms), Assumptions::default());
        let domains = domains(&mut values, &mut assumptions)?;
        let (expectations, memory, reads, writes, mapped_elements, may_overreach, row_exchange) = Default::default();
        let mut builder = Builder {
            region,
            values,
            assumptions,
            expectations,
            domains,
            memory,
            reads,
            writes,
            mapped_elements,
            may_overreach,
            row_exchange,
        };
        region.instructions().try_for_each(|id| builder.survey(id))?;
        region.instructions().try_for_each(|id| builder.survey_bulk(id))?;
        builder.writes.sort_by_key(|write| write.at.place);
        builder.row_exchange = builder.find_row_exchange()?;
        Ok(builder)
    }

    /// Whether a value of this type may be kept in the program's memory. An exchange of pointers needs its pivot before
    /// that is stored.
    pub fn may_reload(&self, ty: Type) -> bool {
        self.row_exchange.is_none() || ty.is_floating()
    }

    pub fn point(&self, block: BlockId, place: i64) -> Point {
        Point { block, place, domain: self.domains[&block].clone(), time: self.region.time(block, place) }
    }

    pub fn point_of(&self, instruction: ValueId) -> Point {
        self.point(self.region.block_of(instruction).unwrap_or(self.region.exit), self.region.place(instruction))
    }

    /// The end of `from`, in the iterations that may go on to `to`.
    pub fn point_on_edge(&mut self, from: BlockId, to: BlockId, place: i64) -> Point {
        let point = self.point(from, place);
        Point { domain: point.domain.given(&self.values.edge(from, to).possible()).simplified(), ..point }
    }

    pub fn require(&mut self, domain: &Set, cond: &Cond) -> Result<()> {
        self.assumptions.require(&mut self.values.parameters, domain, cond)
    }

    pub fn overlap(&mut self, first: Extent, second: Extent) -> Result<Cond> {
        let range = |access: &Access| if access.data_var().is_some() { access.when.clone() } else { Cond::TRUE };
        let (here, there) = (first.2.given(&range(first.0)), second.2.given(&range(second.0)));
        let (parameters, assumptions) = (&mut self.values.parameters, &mut self.assumptions);
        let overlap = self.memory.overlap(
            (first.0, first.1, &here),
            (second.0, second.1, &there),
            self.values.forms,
            parameters,
            assumptions,
        )?;
        Ok(overlap & range(first.0) & range(second.0).map(&mut Index::later))
    }

    /// An address in terms of a value from the data, with the range of that value if it has one.
    fn through_data(&mut self, pointer: ValueId, at: &Point, is_write: bool) -> Result<Option<(Affine, Cond)>> {
        for ThroughData { address, value } in self.values.through_data(pointer).into_iter().rev() {
            if let Some(range) = self.values.range_of(value, &self.domains, &mut self.assumptions)? {
                return Ok(Some((address, range.gist(&at.domain).to_cond()?)));
            }
            // That is worth knowing where lanes can take a row together.
            let rest = address.index.with(data_var(value), &0.into());
            if !is_write
                && rest.uses_counters()
                && !self.values.parameters.has_pitch(&address.index)
                && !address.needs.uses(data_var(value))
            {
                return Ok(Some((address, Cond::TRUE)));
            }
        }
        Ok(None)
    }

    /// The array that a pointer points into, and the offset as far as that is known.
    fn locate(&mut self, pointer: ValueId, at: &Point, is_write: bool) -> Result<Access> {
        let function = self.region.function;
        let (mut known, mut is_direct) = (pointer, true);
        let found = if self.values.value(pointer).is_none() { self.through_data(pointer, at, is_write)? } else { None };
        let (steered, when) = found.map_or((None, Cond::TRUE), |(address, range)| (Some(address), range));
        let address = loop {
            match (steered.clone().or_else(|| self.values.value(known)), &function.values[known].def) {
                (Some(address), _) => break address,
                (None, Def::Offset { .. }) => (known, is_direct) = (function.values[known].operands[0], false),
                (None, _) => return Err(Reason::Base.into()),
            }
        };
        // The iteration may decide between two arrays.
        let (base, offset) =
            self.values.parameters.split_address(&at.domain.simplify(&address.index)?).ok_or(Reason::Base)?;
        if let Some(Def::Call(call)) = self.values.parameters.values[base].map(|value| &function.values[value].def)
            && matches!(call.callee.as_str(), "__errno_location" | "__error")
        {
            return Err(Reason::Call("errno".into()).into());
        }
        if !is_direct && self.values.parameters.list[base].row_table().is_some() {
            return Err(Reason::Base.into());
        }
        self.require(&at.domain.given(&when), &address.needs)?;
        let array = self.memory.array(&self.values.parameters, base);
        let mut step = &function.values[pointer];
        while let Def::Offset { scales, .. } = &step.def {
            self.memory.variables[array].declared_rows.extend(scales);
            step = &function.values[step.operands[0]];
        }
        Ok(Access { when, ..Access::new(array, if is_direct { vec![offset] } else { Vec::new() }) })
    }

    fn touch(&mut self, access: &Access, ty: Type, domain: &Set, is_write: bool) -> Result<()> {
        let variable = &mut self.memory.variables[access.array];
        match access.subscripts.first() {
            Some(offset) => variable.touches.push(Touch {
                offset: offset.clone(),
                bytes: ty.bytes(),
                domain: domain.given(&access.when),
            }),
            None if is_write => return Err(Reason::IndirectWrite(variable.name.clone()).into()),
            None => {}
        }
        Ok(())
    }

    fn survey(&mut self, id: ValueId) -> Result<()> {
        let value = self.values.at(id);
        let (align, pointer, stored) = match &value.def {
            Def::Load { align } => (*align, value.operands[0], None),
            Def::Store { align } => (*align, value.operands[1], Some(value.operands[0])),

            _ => return Ok(()),
        };
        let here = |rejection: crate::Rejection| rejection.reason.at(&value.location);
        let ty = self
            .values
            .at(stored.unwrap_or(id))
            .scalar()
            .filter(|ty| ty.fills_its_bytes())
            .ok_or(Reason::Type.at(&value.location))?;
        let at = self.point_of(id);
        let access = self.locate(pointer, &at, stored.is_some()).map_err(here)?;
        self.touch(&access, ty, &at.domain, stored.is_some()).map_err(here)?;
        let variable = &mut self.memory.variables[access.array];
        variable.aligned &= align >= ty.bytes();
        variable.ty.get_or_insert(ty);
        match stored {
            Some(_) => self.writes.push(Write { instruction: id, access, ty, at, value: stored }),
            None => drop(self.reads.insert(id, access)),
        }
        Ok(())
    }

    /// `memset` and `memcpy` go element by element, in the type that the array has elsewhere if they can.
    fn survey_bulk(&mut self, id: ValueId) -> Result<()> {
        let value = self.values.at(id);
        let copies = match classify(self.region.function, value) {
            Some(Callee::Fill) => None,
            Some(Callee::Copy { may_overlap }) => Some(may_overlap),
            _ => return Ok(()),
        };
        let unsupported = || Reason::Call("memset or memcpy with this length or overlap".into()).at(&value.location);
        let mut at = self.point_of(id);
        let length = self
            .values
            .value(value.operands[2])
            .ok_or_else(unsupported)?
            .as_unsigned(self.values.at(value.operands[2]).bits().unwrap_or(64));
        self.require(&at.domain, &length.needs)?;
        let length = at.domain.simplify(&length.index)?;
        let target = self.locate(value.operands[0], &at, true)?;
        let source = copies.map(|_| self.locate(value.operands[1], &at, false)).transpose()?;
        let sides = || [Some(&target), source.as_ref()].into_iter().flatten();
        if sides().any(|side| side.subscripts.is_empty())
            || (copies == Some(true) && sides().all(|side| side.array == target.array))
        {
            return Err(unsupported());
        }

        let grain = sides().fold(gcd(length.content(), 8), |grain, side| gcd(grain, side.subscripts[0].content()));
        let usual = sides()
            .find_map(|side| self.memory.variables[side.array].ty)
            .filter(|ty| grain % ty.bytes() == 0 && *ty != Type::Pointer);
        let ty = usual.unwrap_or(Type::Int(8 * grain as u32));
        let count = self.values.parameters.linearize(&length.exact_div(ty.bytes()).ok_or_else(unsupported)?);
        if !count.is_affine() {
            return Err(unsupported());
        }
        let element = Index::from(Var::Counter(self.region.depth(at.block)));
        at.domain = at.domain.given(&element.within(0, count - 1));
        at.time.extend([element.clone(), at.place.into()]);
        let step = |side: &Access| side.map(&|offset| offset + &element * ty.bytes());
        for side in sides() {
            self.touch(&step(side), ty, &at.domain, false)?;
            self.memory.variables[side.array].aligned &=
                self.memory.variables[side.array].ty.is_some_and(|usual| usual.bytes() >= ty.bytes());
        }
        self.reads.extend(source.as_ref().map(|source| (id, step(source))));
        self.writes.push(Write { instruction: id, access: step(&target), ty, at, value: None });
        Ok(())
    }
}
