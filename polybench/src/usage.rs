//! Mistakes on the command line.

use crate::results::distinct;

#[derive(Debug, thiserror::Error)]
#[error("{problem}\n  hint: {hint}")]
pub struct UsageError {
    problem: String,
    hint: String,
}

impl UsageError {
    pub fn new(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { problem: problem.into(), hint: hint.into() }
    }
}

fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

pub fn same_name(one: &str, other: &str) -> bool {
    plain(one) == plain(other)
}

/// Finds the item called `wanted`, ignoring letter case and `_` for `-`, or else suggests the nearest name.
pub fn find_named<'a, T>(
    kind: &str,
    wanted: &str,
    items: &'a [T],
    name_of: impl Fn(&T) -> &str,
) -> Result<&'a T, UsageError> {
    let distance = |item: &T| strsim::damerau_levenshtein(&plain(wanted), &plain(name_of(item)));
    let hint = match items.iter().min_by_key(|item| distance(item)) {
        Some(item) if distance(item) == 0 => return Ok(item),
        Some(item) => {
            let all: Vec<&str> = items.iter().map(&name_of).collect();
            format!("did you mean `{}`? The {kind}s are {}", name_of(item), all.join(", "))
        }
        None => format!("there are no {kind}s to choose from"),
    };
    Err(UsageError::new(format!("there is no {kind} `{wanted}`"), hint))
}

/// Keeps the items that have one of the `wanted` names, or all if none is given.
pub fn narrow<T>(
    items: &mut Vec<T>,
    kind: &str,
    wanted: &[String],
    name_of: impl Fn(&T) -> String,
) -> Result<(), UsageError> {
    let names = distinct(items.iter().map(&name_of));
    let chosen = wanted.iter().map(|wanted| find_named(kind, wanted, &names, String::as_str));
    let chosen = chosen.collect::<Result<Vec<_>, _>>()?;
    items.retain(|item| chosen.is_empty() || chosen.contains(&&name_of(item)));
    Ok(())
}
