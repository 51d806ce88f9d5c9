//! Says at which sizes a region's new code runs.

use crate::cost::Example;
use polyopt_model::{Scop, Var, Version};

/// More than these are not worth naming.
const MAX_NAMED: usize = 3;

/// `examples` are square sizes, from small to large. `None` if the sizes are fixed.
pub fn describe(scop: &Scop, examples: &[Example], versions: &[Version]) -> Option<String> {
    let runs = |example: &&Example| versions.iter().any(|version| example.values.holds(&version.condition));
    let largest = examples.last().filter(|example| !example.sizes.is_empty())?;
    let Some((first, last)) = examples.iter().find(runs).zip(examples.iter().rfind(runs)) else {
        return Some("only at some sizes that are not square".into());
    };
    if first.sizes == last.sizes && last.sizes != largest.sizes {
        return Some(format!("at about {}", size(scop, first)));
    }
    let end = (last.sizes != largest.sizes).then(|| format!(" up to {}", size(scop, last)));
    Some(format!("from about {}{}", size(scop, first), end.unwrap_or_default()))
}

fn size(scop: &Scop, example: &Example) -> String {
    let named = |&(var, value): &(Var, i64)| {
        let Var::Param(number) = var else { return None };
        let parameter = &scop.parameters[number];
        let is_made_up =
            ["arg", "value"].contains(&parameter.name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
        let is_variable = !is_made_up && parameter.name.starts_with(char::is_alphabetic);
        is_variable.then(|| format!("{} = {value}", parameter.name.escape_debug()))
    };
    match example.sizes.iter().map(named).collect::<Option<Vec<_>>>() {
        Some(sizes) if sizes.len() <= MAX_NAMED => sizes.join(", "),
        _ => format!("{} iterations a loop", example.iterations),
    }
}
