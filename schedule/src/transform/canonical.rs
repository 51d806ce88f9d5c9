//! Gives statements the one form that analyses, recipes and users' schedules speak of.

use super::reindex::count_in_subscripts;
use crate::analysis::reductions::{is_magnitude, shape};
use polyopt_model::{Access, Computation, Index, Kind, Op, Scop, Statement, Type, Var};

/// The region as users see it and schedule it: the same statements, counted in their subscripts.
pub fn as_written(scop: &Scop, fast_math: bool) -> Scop {
    let mut scop = scop.clone();
    for statement in &mut scop.statements {
        name_minima_and_maxima(&mut statement.body);
        if fast_math {
            allow_reordering(&mut statement.body);
        }
        *statement = count_in_subscripts(statement);
    }
    scop
}

/// The same order, with `j` for the time of a loop that runs `j` from `i`. That is easier to read and to edit.
pub fn with_plain_times(scop: &Scop) -> Scop {
    let mut plain = scop.clone();
    for statement in &mut plain.statements {
        let time = statement.time.clone();
        for depth in (0..statement.depth).filter(|depth| 2 * depth + 1 < time.len()) {
            let (level, counter) = (2 * depth + 1, Var::Counter(depth));
            let is_inside =
                |other: &&Statement| (0..level).step_by(2).all(|place| other.time.get(place) == time.get(place));
            let all_agree =
                scop.statements.iter().filter(is_inside).all(|other| other.time.starts_with(&time[..=level]));
            let has_inner = time[..=level].iter().any(|step| step.any_var(&mut |var| var > counter));
            if let Some(slope) = time[level].slope(counter).filter(|_| all_agree && !has_inner) {
                statement.time[level] = Index::from(counter) * slope.signum();
            }
        }
    }
    plain
}

/// How often each loop has gone round, in terms of the counters that [`as_written`] gives the statement.
pub fn iteration_numbers(statement: &Statement) -> Vec<Index> {
    let marked = Statement { time: statement.counters().map(Index::from).collect(), ..statement.clone() };
    as_written(&Scop { statements: vec![marked], ..Scop::default() }, false).statements.remove(0).time
}

/// Turns `a < b ? a : b` on integers into `smin`, and the like.
fn name_minima_and_maxima(body: &mut Computation<Access>) {
    for position in 0..body.ops.len() {
        let (Kind::Select, &[test, a, b]) = (&body.ops[position].kind, &body.ops[position].args[..]) else { continue };
        let (Kind::Compare(predicate), compared) = (&body.ops[test].kind, &body.ops[test].args) else { continue };
        let is_straight = *compared == [a, b];
        let name = match (&predicate[..2], is_straight) {
            _ if !is_straight && *compared != [b, a] => continue,
            _ if matches!((*predicate, is_straight), ("ogt", true) | ("olt", false)) && is_magnitude(body, a) => {
                "greater"
            }
            _ if !matches!(body.ops[position].ty, Type::Int(_)) => continue,
            ("sl", true) | ("sg", false) => "smin",
            ("sg", true) | ("sl", false) => "smax",
            ("ul", true) | ("ug", false) => "umin",
            ("ug", true) | ("ul", false) => "umax",
            _ => continue,
        };
        body.ops[position] = Op::new(Kind::Intrinsic(name), body.ops[position].ty, &[a, b]);
    }
    *body = body.pruned();
}

fn allow_reordering(body: &mut Computation<Access>) {
    if let Some(reduction) = shape(body).filter(|reduction| reduction.operator.1.is_floating()) {
        reduction.updates.into_iter().for_each(|update| body.ops[update].allow_reassociation());
    }
}
