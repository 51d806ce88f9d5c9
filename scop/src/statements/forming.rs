//! Forms statements: one for each store, and one for each value that must be kept in a temporary.
//!
//! A statement recomputes its operands from loads, counters and parameters. It reads a value back from
//! memory where the value is still there, and from a temporary where neither is possible.

use super::builder::{Builder, Point, Write};
use super::operands::Forming;
use super::temporaries::Temporaries;
use crate::llvm::ir::{BlockId, ValueId};
use crate::normalize::Forms;
use crate::reason::{Reason, Result};
use crate::regions::calls::{Callee, classify};
use polyopt_model::{Access, Binary, Kind, Op, Statement, Type};

/// Before re-rolling.
const MAX_RAW_STATEMENTS: usize = 400;

impl Builder<'_> {
    /// The statements in order, and the temporaries that end up holding `live_outs` and then what is resumed.
    pub fn statements(&mut self, live_outs: &[ValueId]) -> Result<(Vec<Statement>, Vec<usize>)> {
        let (arrays, mut temporaries) = (self.memory.variables.len(), Temporaries::default());
        loop {
            let formed = self.form_statements(live_outs, &mut temporaries)?;
            if temporaries.repeated_calls.is_subset(&temporaries.shared_calls) {
                return Ok(formed);
            }
            self.memory.variables.truncate(arrays);
            let shared_calls = &temporaries.shared_calls | &temporaries.repeated_calls;
            temporaries = Temporaries { shared_calls, ..Temporaries::default() };
        }
    }

    fn form_statements(
        &mut self,
        live_outs: &[ValueId],
        temporaries: &mut Temporaries,
    ) -> Result<(Vec<Statement>, Vec<usize>)> {
        let region = self.region;
        let (mut statements, mut results) = (Vec::new(), Vec::new());
        for write in self.writes.clone() {
            statements.extend(self.write(&write, temporaries)?);
        }
        for (&value, position) in live_outs.iter().zip(1..) {
            let ty = self.values.at(value).scalar().ok_or(Reason::Type)?;
            results.push(self.memory.temporary(self.region.function.name_of(value), ty));
            let mut forming =
                Forming::new(self, temporaries, |b| b.point(region.exit, region.start_of(region.exit) + position));
            let result = if region.block_of(value).is_some() {
                forming.value(value)?
            } else {
                forming.phi(value, region.exit)?
            };
            statements.extend(forming.store(Access::new(results[results.len() - 1], Vec::new()), result, None)?);
        }
        for phi in self.resumed() {
            results.push(
                self.memory
                    .temporary(self.region.function.name_of(phi), self.values.at(phi).scalar().ok_or(Reason::Type)?),
            );
            statements.extend(self.hand_over(phi, results[results.len() - 1], temporaries)?);
        }
        statements.extend(self.controls(temporaries)?);
        statements.extend(self.implied_exchange(temporaries)?);
        let sets_errno = |&id: &ValueId| {
            matches!(
                classify(region.function, &region.function.values[id]),
                Some(Callee::Libm { sets_errno: true, .. })
            )
        };
        let mut calls: Vec<ValueId> = region.instructions().filter(sets_errno).collect();
        loop {
            if statements.len() > MAX_RAW_STATEMENTS {
                return Err(Reason::Budget("400 stores").into());
            } else if let Some((value, _, is_spill)) = temporaries.unwritten.pop() {
                let target = temporaries.get(self, value, is_spill)?;
                if is_spill {
                    let at = self.point_of_spill(value)?;
                    let mut forming = Forming::new(self, temporaries, |_| at);
                    let spilled = forming.afresh(value)?;
                    statements.extend(forming.store(target, spilled, None)?);
                } else {
                    statements.extend(self.phi_copies(value, &target, temporaries)?);
                }
            } else if let Some(call) = calls.pop() {
                if !temporaries.calls_made.contains(&call) {
                    let mut forming = Forming::new(self, temporaries, |b| b.point_of(call));
                    forming.afresh(call)?;
                    statements.extend(forming.finish()?);
                }
            } else {
                break;
            }
        }
        statements.sort_by_key(place);
        Ok((statements, results))
    }

    fn point_of_spill(&mut self, value: ValueId) -> Result<Point> {
        let (at, cfg) = (self.point_of(value), self.region.cfg);
        // Phis share their block's first place, so their spills line up in the room that the block leaves.
        let phis = self.region.function.phis(at.block);
        let behind = phis.take_while(|&phi| phi != value).count() as i64;
        let is_phi = self.values.at(value).is_phi();
        // A carried value is needed only once its successor has been written. Inner loops then lie outside its life.
        if let Some(looped) = cfg.loop_headed_by(at.block).filter(|&id| is_phi && !cfg.children(Some(id)).is_empty())
            && self.values.forms == Forms::All
            && self.mapped_element(value)?.is_none()
        {
            let latch = cfg.loops[looped].latches[0];
            return Ok(self.point(latch, self.region.end_of(latch) - 2 - behind));
        }
        Ok(self.point(at.block, at.place + 1 + if is_phi { 2 * behind } else { 0 }))
    }

    fn write(&mut self, write: &Write, temporaries: &mut Temporaries) -> Result<Option<Statement>> {
        let instruction = self.values.at(write.instruction);
        let copied = self.reads.get(&write.instruction).cloned();
        let mut forming = Forming::new(self, temporaries, |_| write.at.clone());
        let value = match (write.value, copied) {
            (Some(value), _) => forming.value(value)?,
            (None, Some(source)) => forming.load(source, write.ty, write.at.block, &[])?,
            (None, None) => {
                let byte = forming.value(instruction.operands[1])?;
                repeated_byte(&mut forming, byte, write.ty)
            }
        };
        forming.store(write.access.clone(), value, None)
    }

    /// Where a phi's temporary is written on the edge from `from`. Exits read before the next iteration's values go in.
    pub fn copy_place(&self, phi: ValueId, block: BlockId, from: BlockId) -> i64 {
        let function = self.region.function;
        let goes_back = self.region.cfg.rank[block] <= self.region.cfg.rank[from];
        let others =
            function.blocks[from].successors.iter().filter(|&&other| other != block && (goes_back || other < block));
        let earlier_edges = others.filter(|&&other| self.region.cfg.rank[other] > self.region.cfg.rank[from]);
        let before =
            earlier_edges.flat_map(|&other| function.phis(other)).chain(function.phis(block).take_while(|&p| p != phi));
        self.region.end_of(from) + 1 + before.count() as i64
    }

    fn phi_copies(&mut self, phi: ValueId, target: &Access, temporaries: &mut Temporaries) -> Result<Vec<Statement>> {
        let region = self.region;
        let block = region.block_of(phi).unwrap_or(region.exit);
        let mut copies = Vec::new();
        for (value, from) in
            self.values.at(phi).incoming().filter(|&(_, from)| from == region.entry || region.has_block(from))
        {
            let place = self.copy_place(phi, block, from);
            // A latch also writes in the last iteration, which leaves the final value for the code after the loop.
            let is_latch = region.cfg.rank[block] <= region.cfg.rank[from];
            let edge = Some(self.values.edge(from, block)).filter(|edge| edge.exact().is_none());
            let at = if is_latch { self.point(from, place) } else { self.point_on_edge(from, block, place) };
            let mut forming = Forming::new(self, temporaries, |_| at);
            let copied = forming.value(value)?;
            copies.extend(forming.store(target.clone(), copied, edge)?);
        }
        Ok(copies)
    }
}

/// A statement's place in the source.
pub fn place(statement: &Statement) -> Option<i64> {
    statement.time.last().and_then(|place| place.as_constant())
}

fn repeated_byte(forming: &mut Forming, byte: usize, ty: Type) -> usize {
    let bits = 8 * ty.bytes() as u32;
    let (integer, ones) = (Type::Int(bits), 0x0101_0101_0101_0101u64 >> (64 - bits));
    let body = &mut forming.body;
    if let Kind::Constant(value) = body.ops[byte].kind {
        return body.add(Kind::Constant((value & 0xff) * ones), ty, &[]);
    }
    if bits == 8 {
        return byte;
    }
    let (wide, ones) = (body.add(Kind::Cast("zext"), integer, &[byte]), body.add(Kind::Constant(ones), integer, &[]));
    let pattern = body.push(Op::new(Kind::Binary(Binary::Mul), integer, &[wide, ones]));
    if ty == integer { pattern } else { body.add(Kind::Cast("bitcast"), ty, &[pattern]) }
}
