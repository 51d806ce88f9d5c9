//! Matches a file's statements and parameters with a region's.
//!
//! Our own files name both as we do. Polly's have other names, count every loop from 0, and may hold several stores
//! in one statement. A wrong match does no harm, since the order that results is proved legal like any other.

use super::export::{array_name, assumptions, inside_braces};
use super::file::{Imported, ImportedStatement, instances};
use crate::budget::budget;
use crate::declined::Declined;
use crate::options::Order;
use crate::transform::canonical;
use polyopt_isl::{Relation, Set};
use polyopt_model::{Access, Cond, Index, Notation, Op, Scop, Statement, Storage, Type, Var};

/// How many ways to pair unknown parameters with ours are tried.
const MAX_PAIRINGS: usize = 120;

/// One guess at what the file's variables mean.
struct Reading<'a> {
    file: &'a Imported,
    scop: &'a Scop,
    /// Ours for each of the file's, if any.
    parameters: Vec<Option<usize>>,
    /// For each of our statements, the file's counters in terms of its own.
    counters: &'a [Vec<Index>],
    has_our_names: bool,
}

fn stale<T>(what: String) -> Result<T, Declined> {
    Err(Declined::Stale(what))
}

impl Imported {
    /// Matches it to a region, or says how the two differ.
    pub fn fit(&self, scop: &Scop) -> Result<Order, Declined> {
        let own = |statement: &Statement| statement.counters().map(Index::from).collect();
        let from_zero: Vec<Vec<Index>> = scop.statements.iter().map(canonical::iteration_numbers).collect();
        let scop = &canonical::as_written(scop, false);
        let as_ours: Vec<Vec<Index>> = scop.statements.iter().map(own).collect();
        let is_ours = |name: &str| name.strip_prefix('S').is_some_and(|number| number.parse::<usize>().is_ok());
        let has_our_names = self.statements.iter().all(|statement| is_ours(&statement.domain.from));
        let mut first_complaint = None;
        for counters in if has_our_names { vec![&as_ours] } else { vec![&from_zero, &as_ours] } {
            for parameters in self.pairings(scop)? {
                polyopt_isl::set_budget(budget(scop));
                match (Reading { file: self, scop, parameters, counters, has_our_names }).order() {
                    Err(Declined::Stale(complaint)) => _ = first_complaint.get_or_insert(complaint),
                    other => return other,
                }
            }
        }
        stale(first_complaint.unwrap_or_default())
    }

    fn pairings(&self, scop: &Scop) -> Result<Vec<Vec<Option<usize>>>, Declined> {
        let names = Notation::of(scop).parameters;
        let integers = || (0..names.len()).filter(|&ours| matches!(scop.parameters[ours].ty, Type::Int(_)));
        let by_name = self.parameters.iter().map(|name| integers().find(|&ours| names[ours] == *name));
        let mut pairings = vec![by_name.collect::<Vec<_>>()];
        for (theirs, name) in self.parameters.iter().enumerate() {
            let mut relations = self.statements.iter().flat_map(|own| own.times.iter().chain([&own.domain]));
            if pairings[0][theirs].is_some() || !relations.any(|relation| relation.cond.uses(Var::Param(theirs))) {
                continue;
            }
            let extend = |pairing: &Vec<Option<usize>>| -> Vec<_> {
                let with = |ours| [&pairing[..theirs], &[Some(ours)], &pairing[theirs + 1..]].concat();
                integers().filter(|&ours| !pairing.contains(&Some(ours))).map(with).collect()
            };
            pairings = pairings.iter().flat_map(extend).take(MAX_PAIRINGS).collect();
            if pairings.is_empty() {
                return stale(format!("the nest has no parameter `{}`", name.escape_debug()));
            }
        }
        Ok(pairings)
    }
}

impl Reading<'_> {
    /// In our variables, for one of our statements. Parameters that we lack may have any value.
    fn translate(&self, cond: &Cond, counters: &[Index]) -> Set {
        let value = |var| match var {
            Var::Param(theirs) => Some(self.parameters[theirs].map_or(Var::Local(theirs), Var::Param).into()),
            Var::Counter(depth) => counters.get(depth).cloned(),
            _ => None,
        };
        Set::new(&cond.substitute(&value)).exists(|var| matches!(var, Var::Local(_)))
    }

    fn order(&self) -> Result<Order, Declined> {
        let (context, assumed) = (self.translate(&self.file.context, &[]), assumptions(self.scop));
        let (mut times, mut matches) = (Vec::new(), Vec::new());
        for number in 0..self.scop.statements.len() {
            matches.push(self.counterpart(number, &context.and(&assumed), &matches)?);
        }
        for (position, theirs) in self.file.statements.iter().enumerate() {
            self.has_our_accesses(
                theirs,
                &Vec::from_iter((0..matches.len()).filter(|&ours| matches[ours] == position)),
            )?;
        }
        for (number, &theirs) in matches.iter().enumerate() {
            times.push(self.times(number, &self.file.statements[theirs])?);
        }
        let length = times.iter().flatten().map(|case| case.1.len()).max().unwrap_or(0);
        times.iter_mut().flatten().for_each(|case| case.1.resize(length, Index::default()));
        if context.and(&assumed).is_empty()? {
            return Err(Declined::Refused("its context never holds".into()));
        }
        Ok(Order { times, fact: context.gist(&assumed.given(&self.type_ranges())).simplified().to_cond()? })
    }

    fn type_ranges(&self) -> Cond {
        Cond::all(self.scop.parameters.iter().enumerate().map(|(number, parameter)| match parameter.ty {
            Type::Int(bits @ ..64) => Index::from(Var::Param(number)).within(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => Cond::TRUE,
        }))
    }

    /// The position of the file's statement for one of ours. `earlier` are those of the statements before it.
    fn counterpart(&self, number: usize, context: &Set, earlier: &[usize]) -> Result<usize, Declined> {
        let ours = &self.scop.statements[number];
        let domain = Set::new(&ours.domain).and(context);
        let mut candidates = Vec::new();
        for (position, theirs) in self.file.statements.iter().enumerate() {
            if theirs.domain.depth != ours.depth || (self.has_our_names && theirs.domain.from != format!("S{number}")) {
                continue;
            }
            if self
                .translate(&theirs.domain.cond, &self.counters[number])
                .and(&domain.without_counters())
                .equals(&domain)?
            {
                let writes = || theirs.accesses.iter().filter(|access| access.0);
                let same_writes = writes().map(|(_, write)| self.is_access(write, true, number));
                let lacks_our_write = !same_writes.collect::<Result<Vec<_>, _>>()?.contains(&true);
                let is_used_up = earlier.iter().filter(|&&taken| taken == position).count() >= writes().count().max(1);
                candidates.push((lacks_our_write, is_used_up, position));
            }
        }
        match candidates.into_iter().min() {
            Some((.., position)) => Ok(position),
            None => {
                let (notation, counters) = (Notation::at(self.scop, ours), Vec::from_iter(ours.counters()));
                let text =
                    Set::new(&ours.domain).text(Some((&format!("S{number}"), &counters)), &|var| notation.var(var))?;
                stale(format!("the nest has {}, and the file does not", inside_braces(&text)))
            }
        }
    }

    /// Whether one of our statements makes this access.
    fn is_access(&self, theirs: &Relation, is_write: bool, number: usize) -> polyopt_isl::Result<bool> {
        let (ours, notation) = (&self.scop.statements[number], Notation::of(self.scop));
        let named = (0..self.scop.arrays.len()).find(|&array| array_name(&notation, array) == theirs.to);
        let is_candidate = |(op, access): &(&Op<Access>, &Access)| {
            op.is_store() == is_write && named.map_or(!self.has_our_names, |array| array == access.array)
        };
        let element: Vec<Index> = (0..theirs.rank).map(|n| Var::Later(n).into()).collect();
        for (_, access) in ours.body.accesses().filter(is_candidate) {
            // Polly may see other dimensions in the same array.
            let is_incomparable = access.subscripts.len() != theirs.rank;
            let touched = Set::new(&(ours.domain.clone() & Cond::all_equal(&access.subscripts, &element)));
            let relation = self.translate(&theirs.cond, &self.counters[number]);
            if (is_incomparable && (!self.has_our_names || access.subscripts.is_empty()))
                || (!is_incomparable && touched.and(&relation.without_counters()).is_subset(&relation)?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether one of our statements uses a scalar that another computes from this array. The file may have it compute
    /// that itself.
    fn takes_value_from(&self, array: &str, number: usize) -> bool {
        let (statements, notation) = (&self.scop.statements, Notation::of(self.scop));
        let loads = |statement: &Statement, test: &dyn Fn(usize) -> bool| {
            statement.body.accesses().any(|(op, access)| op.is_load() && test(access.array))
        };
        let is_computed = |scalar: usize| {
            let mut writers =
                statements[..number].iter().filter(|other| other.body.stores().any(|store| store.1.array == scalar));
            self.scop.arrays[scalar].storage == Storage::Temporary
                && writers.any(|writer| loads(writer, &|read| array_name(&notation, read) == array))
        };
        loads(&statements[number], &is_computed)
    }

    fn has_our_accesses(&self, theirs: &ImportedStatement, ours: &[usize]) -> Result<(), Declined> {
        let name = theirs.domain.from.escape_debug();
        let mut in_memory = theirs.accesses.iter().filter(|(_, relation)| relation.rank > 0);
        if ours.is_empty() {
            let matters = self.has_our_names || in_memory.any(|access| access.0);
            return if matters { stale(format!("the file has {name}, and the nest does not")) } else { Ok(()) };
        }
        for (is_write, relation) in in_memory {
            let found = ours.iter().map(|&number| self.is_access(relation, *is_write, number));
            let is_handed_over = !is_write && ours.iter().any(|&number| self.takes_value_from(&relation.to, number));
            if !is_handed_over && !found.collect::<Result<Vec<_>, _>>()?.contains(&true) {
                let (verb, array) = (if *is_write { "write" } else { "read" }, relation.to.escape_debug());
                return stale(format!(
                    "{name} does not {verb} {array} as the file says, and accesses cannot be changed"
                ));
            }
        }
        Ok(())
    }

    fn times(&self, number: usize, theirs: &ImportedStatement) -> Result<Vec<(Cond, Vec<Index>)>, Declined> {
        let ours = &self.scop.statements[number];
        let (domain, notation) = (Set::new(&ours.domain), Notation::at(self.scop, ours));
        let (mut cases, mut rest) = (Vec::new(), domain.clone());
        let ambiguous = || Declined::Refused(format!("it gives some instances of S{number} more than one time"));
        for time in &theirs.times {
            let coordinates: Vec<Var> = (0..time.rank).map(Var::Later).collect();
            let relation = self.translate(&time.cond, &self.counters[number]);
            let functions = relation
                .functions(&coordinates)?
                .map_or_else(|| relation.and(&domain).functions(&coordinates), |found| Ok(Some(found)))?;
            for (case, values) in functions.ok_or_else(ambiguous)? {
                if !case.and(&domain).is_subset(&rest)? {
                    return Err(ambiguous());
                }
                rest = rest.minus(&case);
                if !case.and(&domain).is_empty()? {
                    cases.push((case.gist(&domain).simplified().to_cond()?, values));
                }
            }
        }
        match instances(&rest, &[(number, &notation)])? {
            Some((named, sizes)) => Err(Declined::Refused(format!("it gives no time to {}{sizes}", named[0]))),
            None => Ok(cases),
        }
    }
}
