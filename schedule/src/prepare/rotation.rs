//! Unrolls an outer loop that rotates through buffers, as in `a[t % 2][i]`, so that its subscripts are plain.

use polyopt_model::{Index, Scop, Statement, Var};

const TIME: Var = Var::Counter(0);
const MAX_PERIOD: i64 = 3;
const MAX_STATEMENTS: usize = 12;

pub fn unroll_rotating_loops(scop: &mut Scop) {
    let nests = scop.statements.chunk_by(|a, b| a.time[0] == b.time[0]);
    scop.statements = nests.flat_map(|nest| unrolled(nest).unwrap_or_else(|| nest.to_vec())).collect();
}

fn unrolled(nest: &[Statement]) -> Option<Vec<Statement>> {
    let place =
        |statement: &Statement| statement.time.get(2).filter(|_| statement.time[1] == TIME.into())?.as_constant();
    let places = nest.iter().map(place).collect::<Option<Vec<_>>>()?;
    let length = places.iter().max()? - places.iter().min()? + 1;
    let targets = || nest.iter().flat_map(|statement| statement.body.stores()).flat_map(|(_, at)| &at.subscripts);
    let repeats = |subscript: &Index, period: i64| {
        subscript.uses(TIME) && !subscript.with(TIME, &(Index::from(TIME) * period)).uses(TIME)
    };
    let period = (2..=MAX_PERIOD).find(|&period| targets().any(|subscript| repeats(subscript, period)))?;
    let copy = |(phase, statement): (i64, &Statement)| {
        let mut copy = statement.substitute(&|var| (var == TIME).then(|| Index::from(TIME) * period + phase));
        (copy.time[1], copy.time[2]) = (TIME.into(), &statement.time[2] + phase * length);
        copy
    };
    let copies = (0..period).flat_map(|phase| nest.iter().map(move |statement| (phase, statement))).map(copy);
    (nest.len() * period as usize <= MAX_STATEMENTS && nest.iter().any(|statement| statement.depth > 1))
        .then(|| copies.collect())
}
