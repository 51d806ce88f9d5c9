//! Leaves a sparse matrix to the original, where that skips the updates by zero. Panels would only add to its work.

use super::exchanges::before_loop;
use super::panel::Division;
use polyopt_isl::{Result, Set};
use polyopt_model::{
    Access, Array, Binary, Computation, Cond, Control, Index, Kind, Op, Scop, Statement, Storage, Type, Var,
};

/// What an update that runs adds to the tally, from which one that is skipped takes 1.
const WEIGHT: u64 = 3;
const INNERMOST: Var = Var::Counter(2);

/// The statements that count the skipped updates in one early step of each block, and expect few.
pub fn expectations(scop: &mut Scop, divisions: &[Division]) -> Result<Vec<Statement>> {
    let skipping = |(position, update): (usize, &Statement)| {
        let guard = update.body.stores().find_map(|(store, _)| store.guard).filter(|_| update.depth == 3)?;
        (!update.body.depends_on(guard, |op| op.uses(INNERMOST))).then(|| (position, update.clone(), guard))
    };
    let Some((position, update, guard)) =
        scop.statements.iter().enumerate().find_map(skipping).filter(|_| !scop.resumed.is_empty())
    else {
        return Ok(Vec::new());
    };
    let step = divisions[0].steps.step(&update);
    // A loop may count from 1.
    let is_sampled = step.equals(&divisions[0].ends[0] + 1)
        & Cond::all(divisions.iter().map(|own| own.in_block(&update) & own.in_panel[position].clone()));
    let tally = Access::new(scop.arrays.len(), Vec::new());
    scop.arrays.push(Array { name: "tally".into(), storage: Storage::Temporary, unit: 8 });

    let mut counting = update.body.slice(guard);
    let runs = counting.ops.len() - 1;
    let [gain, loss, old] = [Kind::Constant(WEIGHT), Kind::Constant(u64::MAX), Kind::Load(tally.clone())]
        .map(|kind| counting.add(kind, Type::INDEX, &[]));
    let change = counting.add(Kind::Select, Type::INDEX, &[runs, gain, loss]);
    let new = counting.add(Kind::Binary(Binary::Add), Type::INDEX, &[old, change]);
    counting.add(Kind::Store(tally.clone()), Type::INDEX, &[new]);
    let counting =
        before_loop(&Statement { domain: update.domain.clone() & is_sampled, ..update }, INNERMOST, 1, counting)?;

    let clearing = Computation {
        ops: vec![Op::new(Kind::Constant(0), Type::INDEX, &[]), Op::new(Kind::Store(tally.clone()), Type::INDEX, &[0])],
    };
    let mut testing = Computation::default();
    let both = [Kind::Load(tally), Kind::Constant(0)].map(|kind| testing.add(kind, Type::INDEX, &[]));
    let is_dense = testing.add(Kind::Compare("sge"), Type::BOOL, &both);
    testing.add(Kind::Control(Control::Expect), Type::BOOL, &[is_dense]);
    let domain = Set::new(&counting.domain).exists(|var| var == Var::Counter(1)).simplified().to_cond()?;
    let beside = |offset: i64, body| {
        let time = vec![counting.time[0].clone(), counting.time[1].clone(), Index::from(offset) + &counting.time[2]];
        Statement { depth: 1, domain: domain.clone(), time, body }
    };
    Ok(vec![beside(-3, clearing), beside(2, testing), counting])
}
