//! Lists the rows that come from tables, so that the guard can sort them and see that they are apart.

use super::Inspector;
use crate::analysis::bounds::{Bounds, bounds};
use crate::analysis::footprint::{Footprint, element};
use polyopt_isl::{Error, Result, Set};
use polyopt_model::{
    Address, Array, Binary, Buffer, Check, Computation, Index, Kind, LoopKind, NOWHERE, Node, RowTable, Scop, Sharing,
    Spans, Storage, Type, Var,
};

/// The spans so far.
struct List {
    buffer: usize,
    count: Index,
    walks: Vec<Node>,
}

impl List {
    /// Fills in one span. With a pointer in a table, its ends count from where that points.
    fn record(&self, number: &Index, pointer: Option<Address>, [first, end]: [Index; 2], flags: i64) -> Node {
        let mut body = Computation::default();
        let start = body.add(pointer.map_or(Kind::Constant(0), Kind::Load), Type::INDEX, &[]);
        let [first, end] = [first, end].map(|offset| {
            let offset = body.add(Kind::Index(offset), Type::INDEX, &[]);
            body.add(Kind::Binary(Binary::Add), Type::INDEX, &[start, offset])
        });
        let flags = body.add(Kind::Constant(flags as u64), Type::INDEX, &[]);
        for (value, at) in [(first, 0), (end, 8), (flags, 16)] {
            let offset = (&self.count + number) * Spans::BYTES + at;
            body.add(Kind::Store(Address { buffer: self.buffer, offset }), Type::INDEX, &[value]);
        }
        Node::Run(body, None)
    }

    /// One span for each point of the box around an array's rows. Those of rows that are not touched are empty.
    fn add_rows(&mut self, scop: &Scop, array: usize, table: &RowTable) -> Result<()> {
        let is_table = |own: &Array| matches!(own.storage, Storage::Memory { base, .. } if base == table.base);
        let (entries, footprint) = scop
            .arrays
            .iter()
            .position(is_table)
            .zip(Footprint::of(scop, array))
            .ok_or_else(|| Error::Failed("rows without a table".into()))?;
        let levels = table.dimensions.len();
        let rows = footprint
            .units(|_| true)
            .exists(|var| matches!(var, Var::Later(dimension) if dimension >= levels))
            .simplified();
        let (mut sides, mut inside, mut number, mut count) = (Vec::new(), Set::all(), Index::default(), Index::from(1));
        for var in (0..levels).map(element) {
            let side = bounds(&rows.exists(|other| matches!(other, Var::Later(_)) && other != var), var, &Set::all())?;
            let length = Index::select(side.exists.clone(), side.count().at_least(0), 0.into());
            (number, count) = (number * &length + var - &side.first, count * length);
            inside = inside.and(&side.known);
            sides.push((var, side));
        }
        let entry = table.dimensions.iter().enumerate().map(|(dimension, own)| &own.1 * element(dimension));
        let pointer = Address { buffer: entries, offset: entry.sum::<Index>() + table.start };
        let (range, flags) =
            (footprint.box_range(levels, &rows.hull())?, Spans::WRITTEN * i64::from(scop.writes(array)));
        let touched = self.record(&number, Some(pointer), range.into(), flags);
        let one = Node::either(
            rows.gist(&inside).to_cond()?,
            touched,
            self.record(&number, None, [NOWHERE.into(), 0.into()], 0),
        );
        let over = |body, (var, side): (Var, Bounds)| {
            Node::repeat_as(LoopKind::Unrolled(1), var, side.first, side.last, 1, body).only_if(side.exists)
        };
        self.walks.push(sides.into_iter().rev().fold(one, over));
        self.count = &self.count + count;
        Ok(())
    }
}

impl Inspector<'_> {
    /// `None` if no rows come from a table. `wholes` are the other things in memory: where each begins and ends, and
    /// whether it is written.
    pub fn rows(&mut self, scop: &Scop, wholes: impl Iterator<Item = (Index, Index, bool)>) -> Result<Option<Check>> {
        let mut list = List { buffer: self.buffers.len(), count: Index::default(), walks: Vec::new() };
        let is_touched = |array: usize| {
            scop.statements.iter().any(|own| own.body.accesses().any(|(_, access)| access.array == array))
        };
        for array in (0..scop.arrays.len()).filter(|&array| is_touched(array)) {
            scop.row_table(array).into_iter().try_for_each(|table| list.add_rows(scop, array, table))?;
        }
        if list.walks.is_empty() {
            return Ok(None);
        }
        for (first, end, is_written) in wholes {
            let flags = Spans::WHOLE | (Spans::WRITTEN * i64::from(is_written));
            list.walks.push(list.record(&Index::default(), None, [first, end], flags));
            list.count = list.count + 1;
        }
        let List { buffer, count, walks } = list;
        self.buffers.push(Buffer::Heap {
            name: "spans".into(),
            bytes: &count * (2 * Spans::BYTES),
            sharing: Sharing::Team,
        });
        let spans = Spans {
            walk: Node::Block(walks),
            buffer,
            count,
            probes: scop.may_overreach,
            are_apart: self.names.fresh(),
        };
        let check = Check::new(Index::from(spans.are_apart).is_ge(1), "the rows that it writes overlap nothing");
        Ok(Some(Check { spans: Some(spans), ..check }))
    }
}
