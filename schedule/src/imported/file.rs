//! A user's schedule as its file has it.

use super::jscop::Jscop;
use crate::budget::ISL_OPERATIONS;
use crate::declined::Declined;
use polyopt_isl::{Error, Reader, Relation, Set};
use polyopt_model::{Cond, Notation, Var};

/// A file's schedule, in the file's own names.
#[derive(Clone, Debug)]
pub struct Imported {
    pub(super) parameters: Vec<String>,
    pub(super) context: Cond,
    pub(super) statements: Vec<ImportedStatement>,
}

#[derive(Clone, Debug)]
pub(super) struct ImportedStatement {
    pub domain: Relation,
    /// A statement may be sent to tuples of several lengths.
    pub times: Vec<Relation>,
    /// Each with whether it writes.
    pub accesses: Vec<(bool, Relation)>,
}

pub(super) fn refusal(place: &str, error: Error) -> Declined {
    Declined::Refused(match error {
        Error::Failed(message) => format!("{place}{message}"),
        other => format!("{place}{other}"),
    })
}

impl Imported {
    /// Takes the schedule of each statement.
    pub fn from_jscop(jscop: &Jscop) -> Result<Imported, Declined> {
        polyopt_isl::set_budget(ISL_OPERATIONS);
        let (mut reader, mut statements) = (Reader::default(), Vec::new());
        let context = reader.condition(&jscop.context).map_err(|error| refusal("the context: ", error))?;
        for statement in &jscop.statements {
            let at = |part: &'static str| move |error| refusal(&format!("the {part} of {:?}: ", statement.name), error);
            let (domains, times) = (reader.sets(&statement.domain), reader.relations(&statement.schedule));
            let (domains, times) = (domains.map_err(at("domain"))?, times.map_err(at("schedule"))?);
            // Polly keeps statements that never run.
            let Some(domain) = domains.into_iter().next() else { continue };
            let mut accesses = Vec::new();
            for access in &statement.accesses {
                let relations = reader.relations(&access.relation).map_err(at("accesses"))?;
                accesses.extend(relations.into_iter().map(|relation| (access.kind != "read", relation)));
            }
            statements.push(ImportedStatement { domain, times, accesses });
        }
        Imported { parameters: reader.parameters, context, statements }.consistent()
    }

    /// Reads an isl schedule tree.
    pub fn from_tree(text: &str) -> Result<Imported, Declined> {
        polyopt_isl::set_budget(ISL_OPERATIONS);
        let mut reader = Reader::default();
        let [domains, times] = reader.schedule_tree(text).map_err(|error| refusal("", error))?;
        let statement = |domain: Relation| ImportedStatement {
            times: times.iter().filter(|time| time.from == domain.from).cloned().collect(),
            domain,
            accesses: Vec::new(),
        };
        let statements = domains.into_iter().map(statement).collect();
        Imported { parameters: reader.parameters, context: Cond::TRUE, statements }.consistent()
    }

    fn consistent(self) -> Result<Imported, Declined> {
        for ImportedStatement { domain, times, accesses } in &self.statements {
            let mut relations = times.iter().chain(accesses.iter().map(|access| &access.1));
            if let Some(odd) = relations.find(|relation| relation.depth != domain.depth) {
                let (name, depth) = (domain.from.escape_debug(), domain.depth);
                return Err(Declined::Refused(format!(
                    "{name} has {depth} counters, but one of its maps has {}",
                    odd.depth
                )));
            }
        }
        Ok(self)
    }
}

/// Small instances of one or two statements from a set, as in `S0[i=2, j=1]`, and then `n = 3`.
pub(super) fn instances(
    set: &Set,
    statements: &[(usize, &Notation)],
) -> polyopt_isl::Result<Option<(Vec<String>, String)>> {
    let mut vars: Vec<Var> = set.simplified().vars().into_iter().filter(|var| matches!(var, Var::Param(_))).collect();
    for (&(_, notation), kind) in statements.iter().zip([Var::Counter, Var::Later]) {
        vars.extend((0..notation.counters.len()).map(kind));
    }
    let Some(values) = set.example(&vars)? else { return Ok(None) };
    let mut values = values.into_iter();
    let parameters = vars.iter().filter(|var| matches!(var, Var::Param(_)));
    let sizes: Vec<String> =
        parameters.zip(&mut values).map(|(&var, value)| format!("{} = {value}", statements[0].1.var(var))).collect();
    let mut instance = |&(number, notation): &(usize, &Notation)| {
        let counters = notation.counters.iter().zip(&mut values).map(|(name, value)| format!("{name}={value}"));
        format!("S{number}[{}]", counters.collect::<Vec<_>>().join(", "))
    };
    let named = statements.iter().map(&mut instance).collect();
    Ok(Some((named, if sizes.is_empty() { String::new() } else { format!(" where {}", sizes.join(", ")) })))
}
