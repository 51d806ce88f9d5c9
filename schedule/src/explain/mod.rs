//! Says what a region computes, which schedule it gets, and why.

mod dependences;
mod listing;
mod picture;
mod sample;

pub use picture::{Picture, Point};

use crate::given::inside_braces;
use crate::tree::{Names, Tree};
use crate::{Declined, Options, Planner, budget, prepare};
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
    let written = &prepare::with_plain_times(&prepare::as_written(scop, options.fast_math));
    let afresh = || polyopt_isl::set_budget(2 * budget(scop));
    afresh();
    let statements = describe(written)?;
    let whole = crate::group::Group::whole(written, &[])?;
    let before =
        Listing::of(written, machine, options, &Tree::in_source_order(written, &whole, &Names::default())?)?.loops;
    afresh();
    let dependences = affordable(dependences::describe(written))?;

    let planner = Planner::new(scop, machine, options)?;
    let (tree, notes) = planner.cpu_tree()?;
    afresh();
    let rewritten = Some(describe(&planner.scop)?).filter(|own| *own != statements).unwrap_or_default();
    let cpu = affordable(Listing::of(&planner.scop, machine, options, &tree))?;
    let gpu =
        is_offloaded.then(|| Ok::<_, Declined>(Listing::of(&planner.scop, machine, options, &planner.gpu_tree()?)?));
    let gpu = affordable(gpu.transpose())?.flatten();

    let mut reasons = Vec::from_iter(options.order.as_ref().map(|_| GIVEN.to_string()));
    let mut strategies = notes.strategies;
    while let Some(&(strategy, _)) = strategies.first() {
        let numbers =
            BTreeSet::from_iter(strategies.extract_if(.., |taken| taken.0 == strategy).flat_map(|taken| taken.1));
        let names = Vec::from_iter(numbers.iter().map(|number| format!("S{number}"))).join(", ");
        reasons.push(format!(
            "{}{names}: {}",
            if reasons.is_empty() { "" } else { "All or parts of " },
            strategy.reason()
        ));
    }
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
