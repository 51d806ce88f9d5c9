//! Gets rid of temporaries: by joining the statements that share one, or by moving it into the element it ends in.

use super::builder::Builder;
use crate::normalize::Forms;
use crate::reason::Result;
use polyopt_isl::Set;
use polyopt_model::{Access, Computation, Cond, Index, Kind, Op, Statement, Var, later};

fn touches(statement: &Statement, array: usize) -> bool {
    statement.body.accesses().any(|(_, access)| access.array == array)
}

/// The loops around a statement.
pub fn loops(statement: &Statement) -> &[Index] {
    &statement.time[..statement.time.len() - 1]
}

fn first_and_last(statements: &[Statement], array: usize) -> Option<(usize, usize)> {
    statements.iter().position(|s| touches(s, array)).zip(statements.iter().rposition(|s| touches(s, array)))
}

fn replace(statement: &mut Statement, array: usize, by: impl Fn(&Access) -> Access) {
    let changed =
        statement.body.map(|access| if access.array == array { by(access) } else { access.clone() }, Index::clone);
    statement.body = changed.pruned();
}

impl Builder<'_> {
    /// Moves each temporary, where that is safe, into the element that its final value is stored to.
    /// Returns the statements that this left with nothing to do.
    pub fn move_temporaries(&mut self, statements: &mut Vec<Statement>, results: &[usize]) -> Result<Vec<Statement>> {
        let (mut changed, mut idle) = (true, Vec::new());
        while std::mem::take(&mut changed) {
            for array in 0..self.memory.variables.len() {
                if !self.memory.is_temporary(array) || results.contains(&array) {
                    continue;
                }
                drop_unread_copies(statements, array)?;
                let Some(target) = self.final_element(statements, array)? else { continue };
                for statement in statements.iter_mut() {
                    replace(statement, array, |access| Access {
                        array: target.array,
                        subscripts: target.subscripts.clone(),
                        ..access.clone()
                    });
                }
                idle.extend(statements.extract_if(.., |statement| is_idle(&statement.body)));
                changed = true;
            }
        }
        idle.retain(|statement| statement.body.stores().any(|(_, access)| !self.memory.is_temporary(access.array)));
        Ok(idle)
    }

    /// An element that nothing else uses while the temporary is live, and that is overwritten when it dies.
    fn final_element(&mut self, statements: &[Statement], array: usize) -> Result<Option<Access>> {
        let Some((first, last)) = first_and_last(statements, array) else { return Ok(None) };
        let Some((op, own)) = statements[last].body.accesses().find(|(_, access)| access.array == array) else {
            return Ok(None);
        };
        let (depth, ty) = (own.subscripts.len(), op.ty);
        let window = &statements[first..=last];
        let writers =
            || window.iter().filter(|statement| statement.body.stores().any(|(_, access)| access.array == array));
        let is_inner = |var| matches!(var, Var::Counter(level) if level >= depth);
        let outer_part = |statement: &Statement| Set::new(&statement.domain).exists(is_inner);

        // Branches may end the temporary's life in several statements, which must agree on the element.
        let final_store = |statement: &Statement| match statement.body.stores().collect::<Vec<_>>()[..] {
            [(store, target)]
                if statement.depth == depth
                    && target.is_sure
                    && self.may_reload(ty)
                    && store.ty == ty
                    && target.array != array =>
            {
                Some(target.clone())
            }
            _ => None,
        };
        let Some(mut target) = final_store(&statements[last]) else { return Ok(None) };
        let finals = Vec::from_iter(
            window.iter().filter(|own| touches(own, array)).filter_map(|own| Some((own, final_store(own)?))),
        );
        // Under `i == j`, `a[i][i]` is another name for `a[i][j]`.
        let ends_in = |target: &Access| -> Result<Vec<&Statement>> {
            let mut ends = Vec::new();
            for (end, own) in finals.iter().filter(|own| own.1.array == target.array) {
                let is_same = own == target || (self.values.forms == Forms::All && coincide(end, own, target)?);
                ends.extend(is_same.then_some(*end));
            }
            Ok(ends)
        };
        let mut ends = ends_in(&target)?;
        for (_, other) in finals.iter().filter(|own| own.1 != target).collect::<Vec<_>>() {
            let theirs = ends_in(other)?;
            if theirs.len() > ends.len() && theirs.iter().any(|end| std::ptr::eq(*end, &statements[last])) {
                (target, ends) = (other.clone(), theirs);
            }
        }
        if !Set::union_of(writers().map(outer_part))
            .is_subset(&Set::union_of(ends.iter().map(|end| outer_part(end))))?
        {
            return Ok(None);
        }

        let outer: Vec<Index> = (0..depth).map(|level| Var::Counter(level).into()).collect();
        let same_iteration = Cond::all_equal(&outer, &later(&outer));
        for (position, other) in window.iter().enumerate() {
            let (domain, time) = (Set::new(&other.domain), later(&other.time));
            for (op, access) in other.body.accesses().filter(|(_, access)| access.array == target.array) {
                let is_final = op.is_store() && ends.iter().any(|end| std::ptr::eq(*end, other));
                // A write to the temporary destroys the element's old value, and a write to the element the temporary's.
                let harmed_writers =
                    writers().filter(|_| !is_final).map(|writer| (writer, Cond::precedes(&writer.time, &time)));
                let harmed_users = window[position + 1..]
                    .iter()
                    .filter(|user| is_final && touches(user, array))
                    .map(|user| (user, Cond::TRUE));
                let shares_statement = !is_final && other.body.stores().count() > 1 && touches(other, array);
                if shares_statement {
                    return Ok(None);
                }
                for (harmed, order) in harmed_writers.chain(harmed_users) {
                    let here = Set::new(&harmed.domain);
                    let both = here.and(&domain.later()).given(&(same_iteration.clone() & order));
                    if !both.is_empty()?
                        && both
                            .admits(&self.overlap((&target, ty.bytes(), &here), (access, op.ty.bytes(), &domain))?)?
                    {
                        return Ok(None);
                    }
                }
            }
        }
        Ok(Some(target))
    }

    /// Turns temporaries that live within one iteration of an innermost loop back into values.
    pub fn join_statements(&self, statements: &mut Vec<Statement>, results: &[usize]) {
        for array in (0..self.memory.variables.len())
            .filter(|array| self.memory.is_temporary(*array) && !results.contains(array))
        {
            let Some((first, last)) = first_and_last(statements, array) else { continue };
            let (head, window) = (&statements[first], &statements[first..=last]);
            let is_private =
                head.body.accesses().any(|(_, access)| access.array == array && access.subscripts.len() == head.depth);
            if !is_private || window.iter().any(|statement| loops(statement) != loops(head)) {
                continue;
            }
            let writes =
                window.iter().flat_map(|statement| statement.body.stores()).filter(|(_, access)| access.array == array);
            if writes.count() == 1 && window.iter().all(|own| own.domain == head.domain && own.body.control().is_none())
            {
                let mut joined = head.clone();
                window[1..].iter().for_each(|statement| _ = joined.body.append(&statement.body));
                joined.body = forwarded(&joined.body, array);
                if joined.body.stores().any(|(store, _)| store.data_argument().is_some()) {
                    joined.body = without_reloads(&joined.body);
                }
                statements.splice(first..=last, [joined]);
            } else if head.depth > 0
                && !statements.iter().any(|other| other.depth > head.depth && other.time.starts_with(loops(head)))
            {
                // One copy for each iteration of an innermost loop could outgrow the arrays.
                let shared = |access: &Access| Access {
                    subscripts: access.subscripts[..access.subscripts.len() - 1].to_vec(),
                    ..access.clone()
                };
                statements[first..=last].iter_mut().for_each(|statement| replace(statement, array, shared));
            }
        }
    }
}

/// Whether two accesses touch the same element in all instances of a statement.
fn coincide(statement: &Statement, first: &Access, second: &Access) -> Result<bool> {
    let is_same = Cond::all_equal(&first.subscripts, &second.subscripts);
    Ok(is_same.is_affine() && Set::new(&statement.domain).implies(&is_same)?)
}

/// Keeps the copies into a temporary to the iterations in which something reads it.
fn drop_unread_copies(statements: &mut Vec<Statement>, array: usize) -> Result<()> {
    let is_copy = |statement: &Statement| match &statement.body.ops[..] {
        [_, Op { kind: Kind::Store(target), .. }] => {
            target.array == array && target.subscripts.len() == statement.depth
        }
        _ => false,
    };
    let Some(depth) = statements.iter().find(|statement| is_copy(statement)).map(|copy| copy.depth) else {
        return Ok(());
    };
    let readers = statements.iter().filter(|statement| statement.body.loads().any(|(_, access)| access.array == array));
    let read = Set::union_of(
        readers
            .map(|reader| Set::new(&reader.domain).exists(|var| matches!(var, Var::Counter(level) if level >= depth))),
    );
    for copy in statements.iter_mut().filter(|statement| is_copy(statement)) {
        let domain = Set::new(&copy.domain);
        if !domain.is_subset(&read)? {
            copy.domain = domain.and(&read).convex_if_possible()?.to_cond()?;
        }
    }
    statements.retain(|statement| !statement.domain.is_false());
    Ok(())
}

/// Whether a computation only stores what it loaded from the same place.
fn is_idle(body: &Computation<Access>) -> bool {
    body.ops.iter().filter(|op| op.has_effect()).all(|op| {
        match (&op.kind, op.args.first().map(|&arg| &body.ops[arg].kind)) {
            (Kind::Store(to), Some(Kind::Load(from))) => to == from && body.stores().count() == 1,
            _ => false,
        }
    })
}

/// Replaces the loads of `array` by the value of its one store.
fn forwarded(body: &Computation<Access>, array: usize) -> Computation<Access> {
    let (mut result, mut moved, mut stored) = (Computation::default(), Vec::new(), 0);
    for op in &body.ops {
        let is_own = op.place().is_some_and(|access| access.array == array);
        if is_own && op.is_store() {
            stored = moved[op.args[0]];
        }
        let position = if is_own { stored } else { result.push(op.clone().rewired(|input| moved[input])) };
        moved.push(position);
    }
    result.pruned()
}

/// A load that no store to its array has followed serves again.
fn without_reloads(body: &Computation<Access>) -> Computation<Access> {
    let (mut result, mut moved) = (Computation::<Access>::default(), Vec::new());
    for op in &body.ops {
        let op = op.clone().rewired(|input| moved[input]);
        let spoils = |other: &Op<Access>| {
            other.is_store() && other.place().map(|own| own.array) == op.place().map(|own| own.array)
        };
        let since = result.ops.iter().rposition(spoils).map_or(0, |store| store + 1);
        let known = (since..result.ops.len()).find(|&earlier| op.is_load() && result.ops[earlier] == op);
        moved.push(known.unwrap_or_else(|| result.push(op)));
    }
    result.pruned()
}
