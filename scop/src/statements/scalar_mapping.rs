//! Scalar-to-array mapping: finds the element that holds a scalar's value, to undo what LICM and GVN did.

use super::builder::{Builder, Point, Write};
use crate::llvm::ir::{BlockId, Def, ValueId};
use crate::reason::Result;
use polyopt_isl::Set;
use polyopt_model::{Access, Cond, Index, Type, Var, later};

/// How many phis a search goes through.
const MAX_CHAIN: usize = 8;

impl Builder<'_> {
    /// Whether nothing writes to `access` after `since` and before `at`, which is in the same loops or deeper.
    pub fn is_unchanged(&mut self, access: &Access, ty: Type, since: &Point, at: &Point) -> Result<bool> {
        for write in self.writes.iter().filter(|write| write.access.array == access.array).cloned().collect::<Vec<_>>()
        {
            let same_loops = |point: &Point| point.time[..point.time.len() - 1] == since.time[..since.time.len() - 1];
            if same_loops(at) && same_loops(&write.at) {
                let distance =
                    access.subscripts.first().and_then(|offset| (offset - &write.access.subscripts[0]).as_constant());
                let is_apart = distance.is_some_and(|distance| distance >= write.ty.bytes() || distance <= -ty.bytes());
                if is_apart || write.at.place <= since.place || write.at.place >= at.place {
                    continue;
                }
            }
            let time: Vec<Index> = later(&write.at.time);
            let between = Cond::precedes(&since.time, &time) & Cond::precedes(&time, &at.time);
            let both = at.domain.and(&write.at.domain.later());
            if !both.admits(&between)? {
                continue;
            }
            let overlap =
                self.overlap((access, ty.bytes(), &at.domain), (&write.access, write.ty.bytes(), &write.at.domain))?;
            if both.admits(&(overlap & between))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The stores of a value that are sure to have run, in this iteration, when `at` is reached; the latest first.
    pub fn stores_before(&self, value: ValueId, at: &Point) -> Vec<(Access, Point)> {
        let cfg = self.region.cfg;
        let precedes = |store: &Point| {
            store.place < at.place
                && cfg.dominates(store.block, at.block)
                && cfg.loop_of[store.block].is_none_or(|id| cfg.contains(id, at.block))
        };
        let stores = self.writes.iter().rev().filter(|write| write.value == Some(value) && precedes(&write.at));
        stores.map(|write| (write.access.clone(), write.at.clone())).collect()
    }

    /// An element that equals the phi whenever its block starts.
    pub fn mapped_element(&mut self, phi: ValueId) -> Result<Option<Access>> {
        if let Some(known) = self.mapped_elements.get(&phi) {
            return Ok(known.clone());
        }
        let mut element = None;
        for candidate in self.candidates(phi, &mut Vec::new()) {
            if self.starts_equal(phi, &candidate, &mut Vec::new())? {
                element = Some(candidate);
                break;
            }
        }
        self.mapped_elements.insert(phi, element.clone());
        Ok(element)
    }

    /// The elements that the value, or those that flow into it, are loaded from or stored to.
    fn candidates(&self, value: ValueId, visiting: &mut Vec<ValueId>) -> Vec<Access> {
        let Some(block) = self.region.block_of(value) else { return Vec::new() };
        let (cfg, instruction) = (self.region.cfg, self.values.at(value));
        let mut found: Vec<Access> = Vec::new();
        if !visiting.is_empty() {
            found.extend(
                self.writes.iter().filter(|write| write.value == Some(value)).map(|write| write.access.clone()),
            );
            found.extend(self.reads.get(&value).filter(|access| !access.subscripts.is_empty()).cloned());
        }
        if visiting.len() < MAX_CHAIN && !visiting.contains(&value) {
            visiting.push(value);
            for (incoming, from) in instruction.incoming() {
                let stepped =
                    cfg.loop_headed_by(block).filter(|&id| cfg.contains(id, from)).map(|id| self.region.counter(id));
                for access in self.candidates(incoming, visiting) {
                    let access = stepped
                        .map_or(access.clone(), |var| access.map(&|offset| offset.with(var, &(Index::from(var) - 1))));
                    let is_deeper = |var| matches!(var, Var::Counter(depth) if depth >= self.region.depth(block));
                    if !access.subscripts[0].any_var(&mut |var| is_deeper(var)) && !found.contains(&access) {
                        found.push(access);
                    }
                }
            }
            visiting.pop();
        }
        found
    }

    /// By induction: `assumed` holds the claims that are being proved.
    fn starts_equal(&mut self, phi: ValueId, access: &Access, assumed: &mut Vec<(ValueId, Access)>) -> Result<bool> {
        if assumed.contains(&(phi, access.clone())) {
            return Ok(true);
        }
        let (Some(block), true) = (self.region.block_of(phi), assumed.len() < MAX_CHAIN) else { return Ok(false) };
        assumed.push((phi, access.clone()));
        let mut holds = true;
        for (value, from) in self.values.at(phi).incoming() {
            let at = self.point_on_edge(from, block, self.region.end_of(from));
            holds = holds && self.holds(value, &self.across_edge(access, from, block), &at, assumed)?;
        }
        assumed.pop();
        Ok(holds)
    }

    /// Whether the region is sure to touch the element in each of these iterations.
    fn is_touched(&self, access: &Access, at: &Point) -> Result<bool> {
        let is_inner = |var| matches!(var, Var::Counter(depth) if depth >= self.region.depth(at.block));
        let shares_loops = |write: &&Write| write.at.time.starts_with(&at.time[..at.time.len() - 1]);
        let same = self.writes.iter().filter(shares_loops).filter(|write| write.access == *access);
        Ok(at.domain.is_subset(&Set::union_of(same.map(|write| write.at.domain.exists(is_inner))))?)
    }

    /// An access at the start of `block`, in the counters' values at the end of `from`.
    fn across_edge(&self, access: &Access, from: BlockId, block: BlockId) -> Access {
        let Some(looped) = self.region.cfg.loop_headed_by(block) else { return access.clone() };
        let counter = self.region.counter(looped);
        let value = if self.region.cfg.contains(looped, from) { Index::from(counter) + 1 } else { 0.into() };
        access.map(&|offset| offset.with(counter, &value))
    }

    fn holds(
        &mut self,
        value: ValueId,
        access: &Access,
        at: &Point,
        assumed: &mut Vec<(ValueId, Access)>,
    ) -> Result<bool> {
        let Some(ty) = self.values.at(value).scalar() else { return Ok(false) };
        // Any value will do for an undefined one, as long as the element exists. A loop may not have touched it yet.
        let enters_loop =
            self.region.cfg.successors[at.block].iter().any(|&next| self.region.cfg.loop_headed_by(next).is_some());
        if self.values.at(value).def == Def::Undefined && !enters_loop {
            return self.is_touched(access, at);
        }
        let mut sources = self.stores_before(value, at);
        sources.extend(self.reads.get(&value).map(|read| (read.clone(), self.point_of(value))));
        for (source, since) in sources {
            let Some(offset) = source.subscripts.first().filter(|_| source.array == access.array) else { continue };
            let same = offset.equals(&access.subscripts[0]);
            if same.is_affine() && at.domain.implies(&same)? && self.is_unchanged(&source, ty, &since, at)? {
                return Ok(true);
            }
        }
        let Some(block) = self.region.block_of(value).filter(|_| self.values.at(value).is_phi()) else {
            return Ok(false);
        };
        let is_deeper = |var| matches!(var, Var::Counter(depth) if depth >= self.region.depth(block));
        Ok(!access.subscripts[0].any_var(&mut |var| is_deeper(var))
            && self.starts_equal(value, access, assumed)?
            && self.is_unchanged(access, ty, &self.point_of(value), at)?)
    }
}
