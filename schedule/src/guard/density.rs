//! A look at a sample of the data, which leaves to the original what lets it skip much.

use super::inspect::{Inspector, once_each};
use polyopt_isl::Result;
use polyopt_model::{
    Access, Binary, Check, Computation, Index, Kind, NOWHERE, Op, Scop, Statement, Storage, Type, Var,
};

/// Of the sample along each loop. They share no factor with each other or with the usual block sizes.
const SPACINGS: [i64; 3] = [13, 11, 7];

/// The test of a statement's store, if it can be made before the region runs.
fn condition(scop: &Scop, statement: &Statement) -> Option<Computation<Access>> {
    let test = statement.body.slice(statement.body.stores().find_map(|(store, _)| store.guard)?);
    let is_harmless = |op: &Op<Access>| match op.place() {
        Some(access) => access.is_sure && op.args.is_empty() && scop.arrays[access.array].storage != Storage::Temporary,
        None => !test.may_raise(op) && !test.is_risky(op),
    };
    (test.ops.iter().all(is_harmless) && test.loads().next().is_some()).then_some(test)
}

impl Inspector<'_> {
    /// That a condition holds so many eighths of the time. It sees the data as the region finds them, and so may err,
    /// at the cost of time.
    pub fn density(&mut self, scop: &Scop, eighths: i64) -> Result<Option<Check>> {
        let tested = scop.statements.iter().filter_map(|statement| Some((statement, condition(scop, statement)?)));
        let Some((statement, mut body)) = tested.max_by_key(|own| own.0.depth).filter(|_| !scop.depends_on_data())
        else {
            return Ok(None);
        };
        let (holds, tally) = (body.ops.len() - 1, Access::new(self.buffers.len(), vec![1.into()]));
        let [gain, loss, old] =
            [Kind::Constant((8 - eighths) as u64), Kind::Constant(-eighths as u64), Kind::Load(tally.clone())]
                .map(|kind| body.add(kind, Type::INDEX, &[]));
        let change = body.add(Kind::Select, Type::INDEX, &[holds, gain, loss]);
        let new = body.add(Kind::Binary(Binary::Add), Type::INDEX, &[old, change]);
        body.add(Kind::Store(tally), Type::INDEX, &[new]);
        let spaced = |var| match var {
            Var::Counter(depth) => Some(Index::from(var) * SPACINGS[depth % SPACINGS.len()]),
            _ => None,
        };
        let sample =
            Statement { time: statement.time.clone(), ..Statement { body, ..statement.clone() }.substitute(&spaced) };
        let inspection = self.inspection(scop, once_each(scop, vec![sample])?, "tally".into())?;
        let is_dense = Index::from(inspection.end).is_ge(-NOWHERE);
        Ok(Some(Check {
            inspections: vec![inspection],
            ..Check::new(is_dense, "its conditions on data hold often enough")
        }))
    }
}
