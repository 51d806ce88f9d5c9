//! Unrolls the outermost loop of a nest. The instances keep their order.

use polyopt_model::{Index, Statement, Var};

const COUNTER: Var = Var::Counter(0);

/// `None` unless all statements lie in one loop that counts up.
pub fn unroll_outer_loop(nest: &[Statement], factor: i64) -> Option<Vec<Statement>> {
    let place =
        |statement: &Statement| statement.time.get(2).filter(|_| statement.time[1] == COUNTER.into())?.as_constant();
    let places = nest.iter().map(place).collect::<Option<Vec<_>>>()?;
    let length = places.iter().max()? - places.iter().min()? + 1;
    let copy = |(phase, statement): (i64, &Statement)| {
        let mut copy = statement.substitute(&|var| (var == COUNTER).then(|| Index::from(COUNTER) * factor + phase));
        (copy.time[1], copy.time[2]) = (COUNTER.into(), &statement.time[2] + phase * length);
        copy
    };
    Some((0..factor).flat_map(|phase| nest.iter().map(move |statement| (phase, statement))).map(copy).collect())
}
