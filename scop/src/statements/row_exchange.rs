//! A table of rows may change in one way: a step of an elimination exchanges two of its entries.

use super::builder::{Builder, Point, Write};
use super::operands::Forming;
use super::temporaries::Temporaries;
use crate::llvm::ir::{Def, ValueId};
use crate::reason::{Reason, Result};
use crate::regions::region::Region;
use polyopt_isl::Set;
use polyopt_model::{Access, Cond, Exchange, Index, PointerExchange, Statement, Var};

#[derive(Clone)]
pub struct RowExchange {
    pub arrays: PointerExchange,
    /// Of its first store.
    at: Point,
    /// The place of its last.
    end: i64,
    pitch: Var,
    /// Each with the range of its value from the data.
    rows: [(Index, Cond); 2],
}

impl Builder<'_> {
    /// Also gives a pointer that is read before the exchange, and followed after it, the row that it has by then.
    pub(super) fn find_row_exchange(&mut self) -> Result<Option<RowExchange>> {
        let (variables, parameters) = (&self.memory.variables, &self.values.parameters.list);
        let table_of = |matrix: usize| parameters[variables[matrix].base?].row_table();
        let matrices_of = |array: usize| {
            (0..variables.len())
                .filter(move |&matrix| table_of(matrix).is_some_and(|table| Some(table.base) == variables[array].base))
        };
        let stores =
            Vec::from_iter(self.writes.iter().filter(|write| matrices_of(write.access.array).next().is_some()));
        let Some(first) = stores.first() else { return Ok(None) };
        let refusal = || Reason::Base.at(&self.values.at(first.instruction).location);
        let [matrix] = Vec::from_iter(matrices_of(first.access.array))[..] else { return Err(refusal()) };
        let table = table_of(matrix).ok_or_else(refusal)?;
        let ([(pitch, step)], 1) = (&table.dimensions[..], self.region.depth(first.at.block)) else {
            return Err(refusal());
        };
        let step = step.as_constant().ok_or_else(refusal)?;

        let row = |access: &Access| {
            let offset = access.subscripts.first()?;
            let field = offset.constant_term().rem_euclid(step);
            Some((field, ((offset - field).exact_div(step)?, access.when.clone())))
        };
        // What a store puts where: its field, and the rows that it goes to and comes from.
        let moved = |store: &&Write| {
            let (load, (field, to)) = (store.value?, row(&store.access)?);
            let (own, from) = row(self.reads.get(&load).filter(|read| read.array == first.access.array)?)?;
            let spoils = |other: &&&Write| row(&other.access).is_some_and(|other| other.0 == field);
            let is_fresh = stores.iter().filter(spoils).all(|other| self.region.place(load) < other.at.place);
            (own == field && is_fresh && store.at.block == first.at.block && store.access.array == first.access.array)
                .then_some((field, [to, from]))
        };
        let mut moves = stores.iter().map(moved).collect::<Option<Vec<_>>>().ok_or_else(refusal)?;
        moves.sort();
        let rows = moves[0].1.clone();
        let is_pair = |pair: &[(i64, [(Index, Cond); 2])]| matches!(pair, [a, b] if a.1 == rows && b.1 == [rows[1].clone(), rows[0].clone()]);
        if !moves.chunk_by(|a, b| a.0 == b.0).all(is_pair) || moves.iter().all(|own| own.0 != table.start) {
            return Err(refusal());
        }
        let arrays = PointerExchange { table: first.access.array, matrix };
        let exchange = RowExchange {
            arrays,
            at: first.at.clone(),
            end: stores[stores.len() - 1].at.place,
            pitch: Var::Param(*pitch),
            rows,
        };
        self.follow(&exchange).ok_or_else(|| Reason::Base.into()).map(|()| Some(exchange))
    }

    fn follow(&mut self, exchange: &RowExchange) -> Option<()> {
        let (region, start, end) = (self.region, exchange.at.place, exchange.end);
        let reads = self.reads.iter_mut().map(|(&load, access)| (load, access));
        for (id, access) in reads.chain(self.writes.iter_mut().map(|write| (write.instruction, &mut write.access))) {
            if access.array != exchange.arrays.matrix {
                continue;
            }
            let user = &region.function.values[id];
            let entry = lookup(region, *user.operands.last().filter(|_| user.intrinsic().is_none())?)?;
            let [looked_up, used] = [entry, id].map(|value| region.place(value));
            if used < start || looked_up > end {
                continue;
            }
            let (row, rest) = access.subscripts.first()?.split_at(exchange.pitch);
            let side = exchange.rows.iter().position(|own| own.0 == row)?;
            (looked_up < start && used > end && region.cfg.dominates(exchange.at.block, user.block?)).then_some(())?;
            let (other, range) = &exchange.rows[1 - side];
            (access.subscripts, access.when) = (vec![other * exchange.pitch + rest], range.clone());
        }
        Some(())
    }

    /// The statement that says what the exchange does to the columns that the region touches.
    pub(super) fn implied_exchange(&mut self, temporaries: &mut Temporaries) -> Result<Option<Statement>> {
        let Some(RowExchange { arrays, at, end, pitch, rows }) = self.row_exchange.clone() else { return Ok(None) };
        let matrix = &self.memory.variables[arrays.matrix];
        let (ty, column) = (matrix.ty.ok_or(Reason::Type)?, Var::Later(0));
        let mut columns = Set::none();
        for touch in &matrix.touches {
            let own = touch
                .offset
                .split_at(pitch)
                .1
                .exact_div(ty.bytes())
                .filter(|own| own.is_affine() && touch.bytes == ty.bytes());
            let is_there = own.ok_or_else(|| Reason::Subscript(matrix.name.clone()))?.equals(column);
            columns = columns.or(&touch.domain.given(&is_there).exists(|var| matches!(var, Var::Counter(_))));
        }
        let columns = columns
            .simplified()
            .convex_if_possible()?
            .renamed(|var| if var == column { Exchange::COLUMN } else { var });
        let time = [&at.time[..2], &[(end + 1).into(), Exchange::COLUMN.into(), (end + 1).into()]].concat();
        let place = |(row, when): (Index, Cond)| Access {
            when,
            ..Access::new(arrays.matrix, vec![row * pitch + Index::from(Exchange::COLUMN) * ty.bytes()])
        };
        let at = Point { domain: at.domain.and(&columns), time, place: end + 1, ..at };
        Forming::new(self, temporaries, |_| at).exchange(rows.map(place), ty)
    }
}

/// The load from a table that a pointer into a row goes back to.
fn lookup(region: &Region, mut pointer: ValueId) -> Option<ValueId> {
    loop {
        pointer = region.function.root(pointer);
        let value = &region.function.values[pointer];
        if matches!(value.def, Def::Load { .. }) {
            return region.block_of(pointer).map(|_| pointer);
        }
        let looped = region.cfg.loop_headed_by(region.block_of(pointer)?)?;
        pointer = value.incoming_from(region.cfg.preheader(looped))?;
    }
}
