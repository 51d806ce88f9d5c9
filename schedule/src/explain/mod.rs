//! Says what a region computes, which schedule it gets, and why.

mod dependences;
pub(crate) mod listing;
mod picture;
mod sample;

pub use picture::{Picture, Point};

use crate::budget::budget;
use crate::cost::Example;
use crate::declined::Declined;
use crate::imported::inside_braces;
use crate::options::Options;
use crate::planner::{Planner, cases};
use crate::transform::canonical;
use crate::tree::{Group, Names, Note, Tree};
use listing::Listing;
use polyopt_isl::Set;
use polyopt_model::{Array, Machine, Notation, Scop, Storage, Var};
use serde::Serialize;
use std::collections::BTreeSet;

/// What `polyopt explain` shows of one region.
#[derive(Serialize)]
pub struct Explanation {
    /// Each with its type, or with where it comes from.
    pub parameters: Vec<String>,
    /// Where the arrays begin whose subscripts do not count from their pointers.
    pub origins: Vec<String>,
    pub statements: Vec<StatementText>,
    /// `None` if they are over the budget.
    pub dependences: Option<Vec<dependences::DependenceText>>,
    pub before: String,
    /// The statements that the schedules speak of, if they are not the source's.
    pub rewritten: Vec<StatementText>,
    pub reasons: Vec<String>,
    /// The CPU schedule against the original on one thread, from small sizes to large.
    pub costs: Vec<CostText>,
    pub cpu: Option<Listing>,
    pub gpu: Option<Listing>,
    #[serde(skip)]
    pub picture: Option<Picture>,
}

/// What the cost model expects at one size.
#[derive(Serialize)]
pub struct CostText {
    pub sizes: String,
    pub original: String,
    pub new: String,
    /// Which of the two runs.
    pub winner: &'static str,
}

#[derive(Serialize, PartialEq)]
pub struct StatementText {
    pub name: String,
    pub lines: Vec<String>,
    pub domain: String,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

/// What is over a budget is left out.
fn affordable<T>(result: Result<T, impl Into<Declined>>) -> Result<Option<T>, Declined> {
    match result.map_err(Into::into) {
        Err(Declined::Budget) => Ok(None),
        other => other.map(Some),
    }
}

/// `is_offloaded` says that the plan has a GPU version.
pub fn explain(scop: &Scop, machine: &Machine, options: &Options, is_offloaded: bool) -> Result<Explanation, Declined> {
    let scop = &cases(scop, options).remove(0).1;
    let written = &canonical::with_plain_times(&canonical::as_written(scop, options.fast_math));
    let afresh = || polyopt_isl::set_budget(2 * budget(scop));
    afresh();
    let statements = describe(written)?;
    let whole = Group::whole(written, &[], &Names::default())?;
    let before = Listing::of(written, &Tree::open(&whole).in_source_order(written)?)?.loops;
    afresh();
    let dependences = affordable(dependences::describe(written))?;

    let planner = Planner::new(scop, machine, options)?;
    let tree = planner.cpu_tree()?;
    afresh();
    let rewritten = Some(describe(&planner.scop)?).filter(|own| *own != statements).unwrap_or_default();
    let cpu = affordable(Listing::of(&planner.scop, &tree))?;
    let gpu = is_offloaded.then(|| planner.gpu_listing());
    let gpu = affordable(gpu.transpose())?.flatten();

    let mut reasons = Vec::from_iter(options.order.as_ref().map(|_| GIVEN.to_string()));
    reasons.extend(recipes(&tree, reasons.is_empty()));
    afresh();
    let is_weighed = !options.force && !options.choices.are_tuned();
    let examples = affordable(is_weighed.then(|| planner.examples(&tree)).transpose())?.flatten().unwrap_or_default();
    let costs = turning_points(&examples).map(|example| cost_text(scop, example)).collect();
    afresh();
    let picture = affordable(picture::picture(scop, &planner, &tree))?.flatten();
    Ok(Explanation {
        parameters: scop.parameters_text(),
        origins: origins(scop),
        costs,
        statements,
        dependences,
        before,
        rewritten,
        reasons,
        cpu,
        gpu,
        picture,
    })
}

/// The tree that the recipes propose for the CPU, one line for each node.
pub fn tree_text(scop: &Scop, machine: &Machine, options: &Options) -> Result<String, Declined> {
    let scop = &cases(scop, options).remove(0).1;
    let planner = Planner::new(scop, machine, options)?;
    Ok(Listing::of(&planner.scop, &planner.cpu_tree()?)?.tree)
}

fn origins(scop: &Scop) -> Vec<String> {
    let notation = Notation::of(scop);
    let origin = |(array, name): (&Array, &String)| match &array.storage {
        Storage::Memory { origin, .. } if !origin.is_zero() => {
            Some(format!("{name} counts from byte {}", notation.index(origin)))
        }
        _ => None,
    };
    scop.arrays.iter().zip(&notation.arrays).filter_map(origin).collect()
}

/// The first and the last, and those on either side of a change of winner.
fn turning_points(examples: &[Example]) -> impl Iterator<Item = &Example> {
    let is_shown = move |&(at, own): &(usize, &Example)| {
        let is_like = |other: usize| examples.get(other).is_some_and(|other| other.is_taken == own.is_taken);
        !is_like(at.wrapping_sub(1)) || !is_like(at + 1)
    };
    examples.iter().enumerate().filter(is_shown).map(|shown| shown.1)
}

fn cost_text(scop: &Scop, example: &Example) -> CostText {
    let notation = Notation::of(scop);
    let sizes = Vec::from_iter(example.sizes.iter().map(|&(var, value)| format!("{} = {value}", notation.var(var))));
    let [original, new] = example.estimates.map(|estimate| {
        let (cycles, operations, memory) = (estimate.cycles(), estimate.operations, estimate.memory);
        format!("{cycles:.1e} (operations {operations:.1e}, memory {memory:.1e})")
    });
    let sizes = if sizes.is_empty() { "its fixed sizes".into() } else { sizes.join(", ") };
    CostText { sizes, original, new, winner: if example.is_taken { "the new loops" } else { "the original" } }
}

/// Why each recipe fits the statements that took it, outermost first.
fn recipes(tree: &Tree, is_whole: bool) -> Vec<String> {
    let mut taken: Vec<(&str, BTreeSet<usize>)> = Vec::new();
    for node in tree.nodes() {
        for note in &node.notes {
            let &Note::Reason(reason) = note else { continue };
            let statements = node.pieces.iter().map(|piece| piece.statement);
            match taken.iter_mut().find(|known| known.0 == reason) {
                Some(known) => known.1.extend(statements),
                None => taken.push((reason, statements.collect())),
            }
        }
    }
    let describe = |(position, (reason, statements)): (usize, (&str, BTreeSet<usize>))| {
        let names = Vec::from_iter(statements.iter().map(|number| format!("S{number}"))).join(", ");
        format!("{}{names}: {reason}", if position == 0 && is_whole { "" } else { "All or parts of " })
    };
    taken.into_iter().enumerate().map(describe).collect()
}

const GIVEN: &str = "The schedule was given, and respects every dependence. What it leaves open is chosen as usual.";

fn describe(scop: &Scop) -> polyopt_isl::Result<Vec<StatementText>> {
    let mut texts = Vec::new();
    for (number, statement) in scop.statements.iter().enumerate() {
        let (name, notation) = (format!("S{number}"), Notation::at(scop, statement));
        let (counters, spelling) = (Vec::from_iter(statement.counters()), |var: Var| notation.var(var));
        let touched = |is_store: bool| {
            let accesses = statement.body.accesses().filter(|(op, _)| op.is_store() == is_store);
            let mut touched: Vec<String> = Vec::new();
            for text in accesses.map(|(_, access)| notation.access(access)) {
                touched.extend((!touched.contains(&text)).then_some(text));
            }
            touched
        };
        texts.push(StatementText {
            lines: statement.body.lines(|access| notation.access(access), &spelling),
            domain: inside_braces(&Set::new(&statement.domain).text(Some((&name, &counters)), &spelling)?),
            reads: touched(false),
            writes: touched(true),
            name,
        });
    }
    Ok(texts)
}
