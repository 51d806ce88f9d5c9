//! Gives a statement fewer instances, and simplifies what that decides.

use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Kind, Op, Scop, Statement};

/// Beyond so many convex pieces, a test is simpler than a domain.
const MAX_PIECES: usize = 2;

/// `instances` are some of its own.
pub fn restricted(statement: &Statement, instances: &Set) -> Result<Statement> {
    let simplified = |cond: &Cond| match cond {
        _ if cond.is_true() || !cond.is_affine() => Ok(cond.clone()),
        _ if instances.implies(cond)? => Ok(Cond::TRUE),
        _ => Set::new(cond).gist(instances).to_cond(),
    };
    let mut body = statement.body.clone();
    for op in &mut body.ops {
        match &mut op.kind {
            Kind::Test(cond) => {
                *cond = if cond.is_affine() && !instances.admits(cond)? { Cond::FALSE } else { simplified(cond)? }
            }
            Kind::Load(access) | Kind::Store(access) => {
                access.subscripts =
                    access.subscripts.iter().map(|subscript| instances.simplify(subscript)).collect::<Result<_>>()?;
                access.when = simplified(&access.when)?;
            }
            _ => {}
        }
    }
    let body = body.folded(|_, op| [true, false].into_iter().find(|&holds| op.kind == Kind::Test(holds.into())));
    Ok(Statement { domain: instances.to_cond()?, body, ..statement.clone() })
}

/// Leaves out the instances that store what is there already, as those of a sum do that `continue` skips.
pub fn drop_idle_instances(scop: &mut Scop) -> Result<()> {
    for statement in &mut scop.statements {
        while let Some(cond) = where_it_changes(statement) {
            let instances = Set::new(&statement.domain).given(&cond).convex_if_possible()?;
            let simpler = restricted(statement, &instances)?;
            let is_idle =
                !restricted(statement, &Set::new(&statement.domain).given(&!cond))?.body.ops.iter().any(Op::sets_errno);
            if !is_idle || !(1..=MAX_PIECES).contains(&instances.pieces()?.len()) || simpler.body == statement.body {
                break;
            }
            *statement = simpler;
        }
    }
    Ok(())
}

fn where_it_changes(statement: &Statement) -> Option<Cond> {
    let ops = &statement.body.ops;
    let [store] = Vec::from_iter(ops.iter().filter(|op| op.is_store()))[..] else { return None };
    let (Kind::Store(target), Op { kind: Kind::Select, args, .. }) = (&store.kind, &ops[*store.args.first()?]) else {
        return None;
    };
    let is_old = |at: usize| ops[at].kind == Kind::Load(target.clone()) && ops[at].guard.is_none();
    match &ops[args[0]].kind {
        Kind::Test(cond) if cond.is_affine() && is_old(args[1]) => Some(!cond.clone()),
        Kind::Test(cond) if cond.is_affine() && is_old(args[2]) => Some(cond.clone()),
        _ => None,
    }
}
