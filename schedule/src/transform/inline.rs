//! Computes the elements of an array where they are read, if nothing reads it after the region. It then needs no memory.

use crate::analysis::liveness::operations;
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Binary, Computation, Cond, Index, Kind, Op, Scop, Statement, Type, Var, later};

/// As long as the statements have at most `growth` times their operations.
pub fn inline_dead_arrays(scop: &mut Scop, growth: usize) -> Result<()> {
    let size = |statements: &[Statement]| {
        let ops = statements.iter().flat_map(|statement| &statement.body.ops);
        ops.filter(|op| !matches!(op.kind, Kind::Constant(_) | Kind::Param(_))).count()
    };
    let limit = growth * size(&scop.statements);
    let mut dead = Vec::from_iter(scop.scratch.iter().map(|own| own.0));
    // Later producers go first, so that one reader shares what several of them read.
    let first_use = |array: usize| scop.statements.iter().position(|own| operations(own, array).next().is_some());
    dead.sort_by_key(|&array| std::cmp::Reverse(first_use(array)));
    for array in dead {
        if let Some(statements) = inlined(&scop.statements, array)?.filter(|own| size(own) <= limit) {
            scop.statements = statements;
        }
    }
    Ok(())
}

/// The share of a region's deepest statements that are left afterwards.
pub fn kept_share(before: &Scop, after: &Scop) -> f64 {
    let is_read =
        |scop: &Scop, array| scop.statements.iter().any(|own| operations(own, array).any(|(op, _)| op.is_load()));
    let is_gone = |array: usize| {
        before.scratch.iter().any(|own| own.0 == array) && is_read(before, array) && !is_read(after, array)
    };
    let deepest = before.statements.iter().filter(|statement| statement.depth == before.depth());
    let kept = deepest.clone().filter(|statement| !statement.body.stores().any(|(_, target)| is_gone(target.array)));
    kept.count().max(1) as f64 / deepest.count().max(1) as f64
}

/// A statement that writes each element of the array once, in each iteration of the loops that its subscripts lack.
struct Producer<'a> {
    statement: &'a Statement,
    target: &'a Access,
    /// Those loops.
    outer: usize,
}

impl<'a> Producer<'a> {
    fn of(statement: &'a Statement, array: usize) -> Option<Producer<'a>> {
        let [(store, target)] = operations(statement, array).collect::<Vec<_>>()[..] else { return None };
        let outer = statement.depth.checked_sub(target.subscripts.len())?;
        let counts = |(subscript, counter): (&Index, Var)| !(subscript - counter).uses_counters();
        let is_plain = statement.body.ops.iter().all(|op| op.data_argument().is_none() && !statement.body.is_risky(op))
            && statement.body.stores().count() == 1
            && store.is_store()
            && store.guard.is_none()
            && may_be_repeated(&statement.body, store.args[0]);
        (is_plain && target.subscripts.iter().zip(statement.counters().skip(outer)).all(counts)).then_some(Producer {
            statement,
            target,
            outer,
        })
    }

    /// The instance that writes an element.
    fn writing(&self, element: &Access) -> Statement {
        self.statement.substitute(&|var| {
            let Var::Counter(level) = var else { return None };
            let dimension = level.checked_sub(self.outer)?;
            Some(&element.subscripts[dimension] - &self.target.subscripts[dimension] + var)
        })
    }
}

/// Whether a value is cheap, and rounds in its reader as it did when it was stored. LLVM would fold a constant there, and
/// might fuse a product with the reader's sum.
fn may_be_repeated(body: &Computation<Access>, value: usize) -> bool {
    fn may_fuse(body: &Computation<Access>, op: &Op<Access>) -> bool {
        match op.kind {
            Kind::Binary(Binary::FMul) => op.may_contract(),
            Kind::Negate | Kind::Cast(_) | Kind::Select => op.args.iter().any(|&arg| may_fuse(body, &body.ops[arg])),
            _ => false,
        }
    }
    let is_slow =
        |op: &Op<Access>| matches!(op.kind, Kind::Binary(Binary::FDiv) | Kind::Intrinsic("sqrt") | Kind::Libm { .. });
    body.depends_on(value, Op::is_load) && !body.ops.iter().any(is_slow) && !may_fuse(body, &body.ops[value])
}

/// Whether a value is needed whatever the conditions. Otherwise LLVM may skip it, with its exception flags.
fn is_always_needed(body: &Computation<Access>, value: usize) -> bool {
    let mut are_needed = Vec::from_iter(body.ops.iter().map(Op::has_effect));
    for (position, op) in body.ops.iter().enumerate().rev() {
        let inputs = match op.kind {
            _ if !are_needed[position] => &[],
            _ if op.guard.is_some() => op.guard.as_slice(),
            Kind::Select => &op.args[..1],
            Kind::Binary(_) if op.ty == Type::BOOL => &[],
            _ => &op.args[..],
        };
        inputs.iter().for_each(|&input| are_needed[input] = true);
    }
    are_needed[value]
}

/// The producer keeps the instances that nothing reads, if they may raise an exception flag.
fn inlined(statements: &[Statement], array: usize) -> Result<Option<Vec<Statement>>> {
    let users =
        Vec::from_iter((0..statements.len()).filter(|&own| operations(&statements[own], array).next().is_some()));
    let &[first, .., last] = &users[..] else { return Ok(None) };
    let Some(producer) = Producer::of(&statements[first], array) else {
        return Ok(None);
    };
    let (own, level) = (producer.statement, 2 * producer.outer);
    let is_input = |written: &Access| own.body.loads().any(|(_, read)| read.array == written.array);
    // All that shares the loops of the producer or of the last reader may run between the two.
    let shares_loops = |other: &Statement, end: usize| other.time.get(..=level) == statements[end].time.get(..=level);
    let mut between = statements
        .iter()
        .enumerate()
        .filter(|&(at, other)| (first..=last).contains(&at) || shares_loops(other, first) || shares_loops(other, last));
    if between.any(|(_, other)| other.body.stores().any(|(_, at)| is_input(at))) {
        return Ok(None);
    }
    let (mut all, mut unread, ty) =
        (statements.to_vec(), Set::new(&own.domain), own.body.stores().map(|store| store.0.ty).next());
    let may_raise = own.body.ops.iter().any(|op| own.body.may_raise(op));
    for &position in &users[1..] {
        let (reader, mut body, mut moved) = (&statements[position], Computation::default(), Vec::new());
        if !reader.time.starts_with(&own.time[..level]) || reader.time.get(level) == own.time.get(level) {
            return Ok(None);
        }
        let domain = Set::new(&reader.domain);
        for (at, op) in reader.body.ops.iter().enumerate() {
            let Some(element) = op.place().filter(|access| access.array == array) else {
                moved.push(body.push(op.clone().rewired(|input| moved[input])));
                continue;
            };
            let is_plain = op.is_load() && op.guard.is_none() && op.args.is_empty() && Some(op.ty) == ty;
            // Otherwise an element could be computed any number of times.
            let is_near = reader.depth == own.depth
                && element.subscripts.len() == producer.target.subscripts.len()
                && element
                    .subscripts
                    .iter()
                    .zip(&producer.target.subscripts)
                    .all(|(a, b)| (a - b).as_constant().is_some());
            if !is_plain || !is_near || (may_raise && !is_always_needed(&reader.body, at)) {
                return Ok(None);
            }
            let instance = producer.writing(element);
            if !domain.implies(&instance.domain)? {
                return Ok(None);
            }
            let value = instance.body.stores().map(|store| store.0.args[0]).next().unwrap_or(0);
            moved.push(body.append(&instance.body.slice(value)));
            let outer = Vec::from_iter(own.counters().take(producer.outer).map(Index::from));
            let feeds = Cond::all_equal(&producer.target.subscripts, &later(&element.subscripts))
                & Cond::all_equal(&outer, &later(&outer));
            unread = unread.minus(&domain.later().given(&feeds).exists(|var| matches!(var, Var::Later(_))));
        }
        all[position].body = body;
    }
    all[first].domain = unread.simplified().to_cond()?;
    if unread.is_empty()? || !may_raise {
        all.remove(first);
    }
    Ok(Some(all))
}
