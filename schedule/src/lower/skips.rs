//! A contraction whose rows skip steps on a test of their data, as for a multiplier of zero.
//!
//! A strip of rows that takes all steps of a block gets register tiles. Any other keeps the test, and walks whole rows.
//! If the first block has no such strip, the source's loops do it all.

use super::Lowering;
use super::panel::Panel;
use super::steps::Steps;
use crate::analysis::bounds::{VALUE, bounds, values_of};
use crate::analysis::contraction::Operands;
use crate::tree::Contraction;
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Computation, Cond, Index, Kind, LoopKind, Node, Type, Var};

const FLAG: Type = Type::Int(8);

/// Flags for the strips of a panel of rows that are dense.
pub struct Density {
    strips: usize,
    /// Whether any is. It lies on the stack, so that a sparse matrix touches no page of the buffers.
    any: usize,
}

/// The loops of the source, over ranges that are still to be given.
pub struct Skipping {
    pub density: Density,
    /// The rows in a strip.
    height: i64,
    row: Var,
    step: Var,
    test: Computation<Address>,
    /// One step of one row.
    whole_row: Node,
    /// That the step has any column, and about how many.
    exists: Cond,
    columns: Index,
}

impl Density {
    fn flag(&self, strip: Option<Var>) -> Address {
        match strip {
            Some(strip) => Address { buffer: self.strips, offset: strip.into() },
            None => Address { buffer: self.any, offset: 0.into() },
        }
    }

    fn set(&self, strip: Option<Var>, is_dense: bool) -> Node {
        let mut body = Computation::default();
        let value = body.add(Kind::Constant(is_dense.into()), FLAG, &[]);
        body.add(Kind::Store(self.flag(strip)), FLAG, &[value]);
        Node::Run(body, None)
    }

    /// Of a strip, or else of any.
    pub fn when_dense(&self, strip: Option<Var>, then: Node, otherwise: Node) -> Node {
        let mut test = Computation::default();
        let both = [Kind::Load(self.flag(strip)), Kind::Constant(0)].map(|kind| test.add(kind, FLAG, &[]));
        test.add(Kind::Compare("ne"), Type::BOOL, &both);
        Node::when(test, then, otherwise)
    }
}

fn exactly(var: Var, [first, last]: [Index; 2], body: Node) -> Node {
    Node::repeat_as(LoopKind::Unrolled(1), var, first, last, 1, body)
}

impl Skipping {
    fn each_row(&self, strip: Var, [first, last]: &[Index; 2], body: Node) -> Node {
        let start = Index::from(strip) * self.height + first;
        exactly(self.row, [start.clone(), (start + (self.height - 1)).at_most(last)], body)
    }

    fn last_strip(&self, [first, last]: &[Index; 2]) -> Index {
        (last - first).floor_div(self.height)
    }

    /// Sets a flag if the strip takes all these steps. It looks no further than the first that is skipped.
    fn look(&self, strip: Var, flag: Option<Var>, rows: &[Index; 2], steps: &[Index; 2]) -> Node {
        let stop = Node::Block(vec![self.density.set(flag, false), Node::Break]);
        let one_row = exactly(
            self.step,
            steps.clone(),
            Node::when(self.test.clone(), Node::NOTHING, stop).only_if(self.exists.clone()),
        );
        Node::Block(vec![
            self.density.set(flag, true),
            self.each_row(strip, rows, self.density.when_dense(flag, one_row, Node::Break)),
        ])
    }

    fn sparse(&self, strip: Var, rows: &[Index; 2], steps: &[Index; 2], before_each_step: Node) -> Node {
        let one_step =
            Node::when(self.test.clone(), self.whole_row.clone(), Node::NOTHING).only_if(self.exists.clone());
        self.each_row(strip, rows, exactly(self.step, steps.clone(), Node::Block(vec![before_each_step, one_step])))
    }

    fn work(&self, rows: &[Index; 2], [first, last]: &[Index; 2]) -> Index {
        let columns = rows.each_ref().map(|row| self.columns.with(self.step, first).with(self.row, row));
        (last - first + 1) * self.height * columns[0].at_least(&columns[1])
    }
}

impl Lowering<'_> {
    /// `None` for a contraction without a condition. `context` holds in all its steps.
    pub(super) fn skipping(
        &mut self,
        operands: &Operands,
        contraction: &Contraction,
        (step, steps): (Var, &Steps),
        rows: &Panel,
        context: &Set,
    ) -> Result<Option<Skipping>> {
        let Some(condition) = &operands.condition else { return Ok(None) };
        let [row, column] = [(); 2].map(|()| self.names.fresh());
        let counters =
            [&[(contraction.row, row.into()), (contraction.column, column.into())], &steps.counters[..]].concat();
        let named =
            |index: &Index| index.substitute(&|var| counters.iter().find(|own| own.0 == var).map(|own| own.1.clone()));
        let [test, update] =
            [condition, &operands.body].map(|own| own.map(|access| self.address(&access.map(&named)), named));
        let domain = steps.domain.renamed(|var| if var == contraction.row { row } else { var });
        let [of_rows, of_steps] = [step, row].map(|other| domain.without_counters().exists(|var| var == other).hull());
        let inside = context.and(&of_rows).and(&of_steps);
        let columns = bounds(&values_of(&domain, &contraction.column.into()), VALUE, &inside)?;
        let bytes = rows.length.floor_div(rows.width);
        let strips = self.add_buffer(Buffer::Heap { name: "is_dense".into(), bytes, sharing: self.sharing() });
        let any = self.add_buffer(Buffer::Stack { name: "has_dense".into(), bytes: FLAG.bytes() });
        Ok(Some(Skipping {
            density: Density { strips, any },
            height: rows.width,
            row,
            step,
            test,
            whole_row: Node::repeat(column, &columns.first, &columns.last, 1, Node::Run(update, None)),
            exists: Set::new(&(columns.exists.clone() & columns.first.is_le(&columns.last))).gist(&inside).to_cond()?,
            columns: columns.count(),
        }))
    }

    /// For one panel in one block of steps: sorts the strips, runs `tiles` if any is dense, and then the others.
    pub(super) fn by_density(
        &self,
        skipping: &Skipping,
        rows: &[Index; 2],
        steps: &[Index; 2],
        tiles: Node,
        is_shared: bool,
    ) -> Node {
        let (density, strip) = (&skipping.density, self.names.fresh());
        let sort = vec![
            skipping.look(strip, Some(strip), rows, steps),
            density.when_dense(Some(strip), density.set(None, true), Node::NOTHING),
        ];
        // A block's part of a row is too short for the processor to fetch ahead.
        let next_row = |address: &Address| Address {
            offset: address.offset.with(skipping.row, &(Index::from(skipping.row) + 1)),
            ..*address
        };
        let tested = skipping.test.loads().filter(|(_, address)| {
            self.scop.arrays.get(address.buffer).is_none() || self.scop.row_table(address.buffer).is_none()
        });
        let ahead = Node::Block(tested.map(|(_, address)| Node::Prefetch(next_row(address))).collect());
        let sparse = density.when_dense(Some(strip), Node::NOTHING, skipping.sparse(strip, rows, steps, ahead));
        Node::Block(vec![
            density.set(None, false),
            exactly(strip, [0.into(), skipping.last_strip(rows)], Node::Block(sort)),
            density.when_dense(None, tiles, Node::NOTHING),
            self.share(is_shared, strip, skipping.last_strip(rows), 1, skipping.work(rows, steps), sparse),
        ])
    }

    /// Runs `blocks` if some strip is dense in the first `depth` steps.
    pub(super) fn unless_sparse(
        &self,
        skipping: &Skipping,
        rows: &[Index; 2],
        steps: &[Index; 2],
        depth: i64,
        blocks: Node,
        is_shared: bool,
    ) -> Node {
        let (density, strip) = (&skipping.density, self.names.fresh());
        let first_block = [steps[0].clone(), (&steps[0] + (depth - 1)).at_most(&steps[1])];
        let search =
            vec![skipping.look(strip, None, rows, &first_block), density.when_dense(None, Node::Break, Node::NOTHING)];
        let sparse = skipping.sparse(strip, rows, steps, Node::NOTHING);
        Node::Block(vec![
            exactly(strip, [0.into(), skipping.last_strip(rows)], Node::Block(search)),
            density.when_dense(
                None,
                blocks,
                self.share(is_shared, strip, skipping.last_strip(rows), 1, skipping.work(rows, steps), sparse),
            ),
        ])
    }
}
