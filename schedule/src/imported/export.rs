//! A region in its source's order, as Polly's JSCoP and as an isl schedule tree.

use super::jscop::{Jscop, JscopAccess, JscopArray, JscopStatement};
use crate::budget::budget;
use crate::declined::Declined;
use crate::transform::canonical;
use polyopt_isl::Set;
use polyopt_model::{Access, Array, Cond, Index, Notation, Scop, Statement, Storage, Var};

use std::collections::BTreeSet;

pub(super) fn array_name(notation: &Notation, array: usize) -> String {
    format!("MemRef_{}", notation.arrays[array])
}

pub(super) fn assumptions(scop: &Scop) -> Set {
    Set::new(&Cond::all(
        scop.assumptions
            .iter()
            .chain(&scop.expectations)
            .filter(|cond| !cond.is_false())
            .filter(|cond| cond.is_affine())
            .cloned(),
    ))
}

/// One statement, in isl's notation.
struct Spelled<'a> {
    statement: &'a Statement,
    name: String,
    notation: Notation,
}

impl Spelled<'_> {
    fn all(scop: &Scop) -> Vec<Spelled<'_>> {
        let spell = |(number, statement)| Spelled {
            statement,
            name: format!("S{number}"),
            notation: Notation::at(scop, statement),
        };
        scop.statements.iter().enumerate().map(spell).collect()
    }

    fn tuple(&self) -> String {
        format!("{}[{}]", self.name, self.notation.counters.join(", "))
    }

    /// What stands between the braces.
    fn domain(&self) -> polyopt_isl::Result<String> {
        let counters: Vec<Var> = self.statement.counters().collect();
        Ok(inside_braces(
            &Set::new(&self.statement.domain).text(Some((&self.name, &counters)), &|var| self.notation.var(var))?,
        ))
    }

    /// isl's notation has no choices inside an expression, so those become cases.
    fn map(&self, target: &str, values: &[Index]) -> polyopt_isl::Result<String> {
        let case = |cond: Cond, values: &[Index]| {
            let values = Vec::from_iter(values.iter().map(|value| self.notation.index(value))).join(", ");
            let cond = if cond.is_true() { String::new() } else { format!(" : {}", self.notation.cond(&cond)) };
            format!("{} -> {target}[{values}]{}", self.tuple(), cond.replace("==", "="))
        };
        if values.iter().all(|value| !value.to_string().contains('?')) {
            return Ok(case(Cond::TRUE, values));
        }
        let coordinates = Vec::from_iter((0..values.len()).map(Var::Later));
        let graph = Set::new(&Cond::all(values.iter().zip(&coordinates).map(|(value, &var)| value.equals(var))));
        let cases = graph.functions(&coordinates)?.ok_or(polyopt_isl::Error::Budget)?;
        let cases = cases.iter().map(|(set, values)| Ok(case(set.simplified().to_cond()?, values)));
        Ok(cases.collect::<polyopt_isl::Result<Vec<_>>>()?.join("; "))
    }

    fn place(&self, level: usize) -> Option<i64> {
        self.statement.time.get(level)?.as_constant()
    }
}

pub fn inside_braces(text: &str) -> String {
    text.split_once('{').map_or(text, |(_, rest)| rest.trim_end_matches('}')).trim().into()
}

/// As in `[n, m] -> `. Every text of a file has the same parameters, as Polly's have.
fn prefix(scop: &Scop) -> String {
    let mut used: BTreeSet<Var> = assumptions(scop).vars().into_iter().collect();
    for statement in &scop.statements {
        let subscripts = statement.body.accesses().flat_map(|(_, access)| &access.subscripts);
        used.extend(subscripts.chain(&statement.time).flat_map(Index::vars).chain(statement.domain.vars()));
    }
    let notation = Notation::of(scop);
    let names: Vec<String> =
        used.into_iter().filter(|var| matches!(var, Var::Param(_))).map(|var| notation.var(var)).collect();
    if names.is_empty() { String::new() } else { format!("[{}] -> ", names.join(", ")) }
}

impl Jscop {
    /// A region in its source's order.
    pub fn of(scop: &Scop, name: &str) -> Result<Jscop, Declined> {
        polyopt_isl::set_budget(budget(scop));
        let scop = &canonical::with_plain_times(&canonical::as_written(scop, false));
        let (prefix, spelled, notation) = (prefix(scop), Spelled::all(scop), Notation::of(scop));
        let braced = |text: String| format!("{prefix}{{ {text} }}");
        let mut statements = Vec::new();
        for (own, time) in spelled.iter().zip(dense_times(&spelled)) {
            let access = |(op, access): (&polyopt_model::Op<Access>, &Access)| {
                let (array, target) = (&scop.arrays[access.array], array_name(&notation, access.array));
                let relation = match &array.storage {
                    Storage::Memory { strides, .. } if access.subscripts.is_empty() || access.data_var().is_some() => {
                        let anywhere: Vec<String> = (0..strides.len()).map(|n| format!("po_{n}")).collect();
                        format!("{} -> {target}[{}]", own.tuple(), anywhere.join(", "))
                    }
                    _ => own.map(&target, &access.subscripts)?,
                };
                Ok(JscopAccess {
                    kind: if op.is_store() { "write" } else { "read" }.into(),
                    relation: braced(relation),
                })
            };
            statements.push(JscopStatement {
                accesses: own.statement.body.accesses().map(access).collect::<polyopt_isl::Result<_>>()?,
                domain: braced(own.domain()?),
                name: own.name.clone(),
                schedule: braced(own.map("", &time)?),
            });
        }
        let arrays = scop.arrays.iter().enumerate().filter_map(|(number, array)| {
            let mut accesses = scop.statements.iter().flat_map(|statement| statement.body.accesses());
            let ty = accesses.find(|(_, access)| access.array == number)?.0.ty;
            Some(JscopArray {
                name: array_name(&notation, number),
                sizes: sizes(array, &notation)?,
                r#type: ty.to_string(),
            })
        });
        let context = braced(inside_braces(&assumptions(scop).text(None, &|var| notation.var(var))?));
        Ok(Jscop { arrays: arrays.collect(), context, name: name.into(), statements })
    }
}

/// Of an array in memory. `*` stands for an unknown size.
fn sizes(array: &Array, notation: &Notation) -> Option<Vec<String>> {
    let Storage::Memory { strides, .. } = &array.storage else { return None };
    let quotient = |outer: &Index, inner: &Index| {
        let [(divisor, shared)] = inner.terms().collect::<Vec<_>>()[..] else { return None };
        let divide = |(coefficient, factors): (i64, &[polyopt_model::Atom])| {
            let mut rest = factors.to_vec();
            for factor in shared {
                rest.remove(rest.iter().position(|own| own == factor)?);
            }
            Index::term(coefficient, &rest).exact_div(divisor)
        };
        outer.terms().map(divide).sum::<Option<Index>>()
    };
    let rows = std::iter::once(None).chain(strides.windows(2).map(|pair| quotient(&pair[0], &pair[1])));
    Some(rows.map(|size| size.map_or("*".into(), |size| notation.index(&size))).collect())
}

/// The source's times with places numbered from 0, without the levels that tell nothing apart, and all of one length.
fn dense_times(spelled: &[Spelled]) -> Vec<Vec<Index>> {
    let dense = |own: &Spelled| -> Vec<Index> {
        let level = |(level, step): (usize, &Index)| {
            let is_beside =
                |other: &&Spelled| (0..level).step_by(2).all(|outer| other.place(outer) == own.place(outer));
            let places = BTreeSet::from_iter(spelled.iter().filter(is_beside).map(|other| other.place(level)));
            match level % 2 {
                1 => Some(step.clone()),
                _ => (places.len() > 1).then(|| (places.range(..own.place(level)).count() as i64).into()),
            }
        };
        own.statement.time.iter().enumerate().filter_map(level).collect()
    };
    let mut times: Vec<Vec<Index>> = spelled.iter().map(dense).collect();
    let length = times.iter().map(Vec::len).max().unwrap_or(0);
    times.iter_mut().for_each(|time| time.resize(length, Index::default()));
    times
}

/// In the block style of YAML that isl reads.
pub fn source_tree(scop: &Scop) -> Result<String, Declined> {
    polyopt_isl::set_budget(budget(scop));
    let scop = &canonical::with_plain_times(&canonical::as_written(scop, false));
    let (prefix, spelled) = (prefix(scop), Spelled::all(scop));
    let domains = spelled.iter().map(Spelled::domain).collect::<Result<Vec<_>, _>>()?;
    let mut text = format!("domain: \"{prefix}{{ {} }}\"\n", domains.join("; "));
    write_child(&mut text, &prefix, &spelled.iter().collect::<Vec<_>>(), 0, "")?;
    Ok(text)
}

fn write_child(
    text: &mut String,
    prefix: &str,
    statements: &[&Spelled],
    level: usize,
    indent: &str,
) -> Result<(), Declined> {
    let (places, is_loop) = (BTreeSet::from_iter(statements.iter().map(|own| own.place(level))), level % 2 == 1);
    if statements.iter().any(|own| own.statement.time.len() <= level) {
        return Ok(());
    }
    if is_loop {
        let member = statements.iter().map(|own| own.map("", &own.statement.time[level..=level]));
        let member = member.collect::<Result<Vec<_>, _>>()?.join("; ");
        *text += &format!("{indent}child:\n{indent}  schedule: \"{prefix}[{{ {member} }}]\"\n");
        return write_child(text, prefix, statements, level + 1, &format!("{indent}  "));
    }
    if places.len() == 1 {
        return write_child(text, prefix, statements, level + 1, indent);
    }
    *text += &format!("{indent}child:\n{indent}  sequence:\n");
    places.into_iter().try_for_each(|place| {
        let here: Vec<&Spelled> = statements.iter().copied().filter(|own| own.place(level) == place).collect();
        let tuples = Vec::from_iter(here.iter().map(|own| own.tuple())).join("; ");
        *text += &format!("{indent}  - filter: \"{prefix}{{ {tuples} }}\"\n");
        write_child(text, prefix, &here, level + 1, &format!("{indent}    "))
    })
}
