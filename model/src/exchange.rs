//! Statements that exchange two rows of a matrix, as pivoting does.

use crate::{Access, Computation, Kind, Op, Statement, Var};

/// A statement in two loops. The outer one picks two rows, and the inner one exchanges their elements.
pub struct Exchange<'a> {
    pub places: [&'a Access; 2],
    /// The dimension along which the inner loop walks.
    pub along: usize,
}

impl<'a> Exchange<'a> {
    /// The inner loop's counter.
    pub const COLUMN: Var = Var::Counter(1);

    /// `None` if the statement does anything else.
    pub fn of(statement: &'a Statement) -> Option<Exchange<'a>> {
        let (body, places) = (&statement.body, exchanged(&statement.body)?);
        let ([first, second], 2) = (places.map(|place| &place.subscripts[..]), statement.depth) else { return None };
        let along = first.iter().position(|subscript| subscript.uses(Exchange::COLUMN)).filter(|_| first.len() == 2)?;
        let mut deciding = body.stores().flat_map(|(store, _)| store.guard.into_iter().chain(store.data_argument()));
        let is_regular = first[along] == Exchange::COLUMN.into()
            && second[along] == first[along]
            && [first, second].iter().all(|place| !place[1 - along].uses(Exchange::COLUMN))
            && deciding.all(|value| !body.depends_on(value, |op| op.uses(Exchange::COLUMN)));
        is_regular.then_some(Exchange { places, along })
    }

    /// The matrix.
    pub fn array(&self) -> usize {
        self.places[0].array
    }
}

/// The two places, if all that a computation does is to store at each what was at the other.
fn exchanged(body: &Computation<Access>) -> Option<[&Access; 2]> {
    let [(first, here), (second, there)] = Vec::from_iter(body.stores())[..] else { return None };
    let start = body.ops.iter().position(Op::is_store)?;
    let takes = |store: &Op<Access>, from: &Access| {
        let load = &body.ops[store.args[0]];
        matches!(&load.kind, Kind::Load(own) if own.is_at(from))
            && store.args[0] < start
            && load.guard.is_none_or(|guard| Some(guard) == store.guard)
    };
    let is_alike = here.array == there.array && first.guard == second.guard && first.ty == second.ty;
    let is_all = body.ops.iter().filter(|op| op.has_effect()).count() == 2;
    (is_alike && is_all && takes(first, there) && takes(second, here)).then_some([here, there])
}
