//! Conditions on a region's parameters, as `--assume` states them.

use super::file::refusal;
use crate::budget::ISL_OPERATIONS;
use crate::declined::Declined;
use polyopt_isl::{Error, Reader, Set};
use polyopt_model::{Cond, Notation, Scop, Type, Var};

const OPERATORS: [&str; 7] = ["and", "or", "not", "mod", "min", "max", "floor"];

/// `None` if the text names anything but integer parameters of this region.
pub fn fact(scop: &Scop, text: &str) -> Result<Option<Cond>, Declined> {
    polyopt_isl::set_budget(ISL_OPERATIONS);
    let mut reader = Reader { parameters: Notation::of(scop).parameters };
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let words = words.map(|word| word.trim_start_matches(|letter: char| letter.is_ascii_digit()));
    let names =
        std::collections::BTreeSet::from_iter(words.filter(|word| !word.is_empty() && !OPERATORS.contains(word)));
    let declared = Vec::from_iter(names).join(", ");
    let read = match text.contains(['{', '}', ';', ':', '#']) || declared.is_empty() {
        true => Err(Error::Failed("this is not a condition on parameters".into())),
        false => reader.condition(&format!("[{declared}] -> {{ : {} }}", text.replace("==", "="))),
    };
    let cond = read.map_err(|error| refusal("", error))?;
    if Set::new(&cond).is_empty()? {
        return Err(Declined::Refused("this is never true".into()));
    }
    let is_integer = |var: Var| matches!(var, Var::Param(n) if matches!(scop.parameters[n].ty, Type::Int(_)));
    Ok((reader.parameters.len() == scop.parameters.len() && cond.vars().into_iter().all(is_integer)).then_some(cond))
}
