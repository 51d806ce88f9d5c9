//! Says what a region computes, which schedule it gets, and why.

mod dependences;
mod listing;
mod picture;
mod sample;

pub use picture::{Picture, Point};

use crate::budget::budget;
use crate::declined::Declined;
use crate::imported::inside_braces;
use crate::options::Options;
use crate::planner::Planner;
use crate::transform::canonical;
use crate::tree::{Group, Names, Note, Tree};
use listing::Listing;
use polyopt_isl::Set;
use polyopt_model::{Machine, Notation, Scop, Source, Var};
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Serialize)]
pub struct Explanation {
    /// Each with its type, or with where it comes from.
    pub parameters: Vec<String>,
    pub statements: Vec<StatementText>,
    /// `None` if they are over the budget.
    pub dependences: Option<Vec<dependences::DependenceText>>,
    pub before: String,
    /// The statements that the schedules speak of, if they are not the source's.
    pub rewritten: Vec<StatementText>,
    pub reasons: Vec<String>,
    pub cpu: Option<Listing>,
    pub gpu: Option<Listing>,
    #[serde(skip)]
    pub picture: Option<Picture>,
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
    let gpu = is_offloaded.then(|| Ok::<_, Declined>(Listing::of(&planner.scop, &planner.gpu_tree()?)?));
    let gpu = affordable(gpu.transpose())?.flatten();

    let mut reasons = Vec::from_iter(options.order.as_ref().map(|_| GIVEN.to_string()));
    reasons.extend(recipes(&tree, reasons.is_empty()));
    let picture = affordable(picture::picture(scop, &planner, &tree))?.flatten();
    Ok(Explanation {
        parameters: parameters(scop),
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

fn parameters(scop: &Scop) -> Vec<String> {
    let notation = Notation::of(scop);
    let describe = |(parameter, name): (&polyopt_model::Parameter, &String)| match &parameter.source {
        Source::Argument => format!("{name}: {}", parameter.ty),
        Source::Derived(index) => format!("{name} = {}", notation.index(index)),
        Source::Loaded { base, offset, .. } => {
            format!("{name}: {} at byte {} of {}", parameter.ty, notation.index(offset), notation.parameters[*base])
        }
    };
    scop.parameters.iter().zip(&notation.parameters).map(describe).collect()
}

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
