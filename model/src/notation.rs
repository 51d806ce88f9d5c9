//! Names for a region's parameters, arrays and counters that people, C and isl can all read.

use crate::{Access, Parameter, Scop, Statement, Var};

/// Words that mean something else to isl, which ignores their case, or to the C that polyopt writes.
const RESERVED: &str = "and or not implies exists mod min max floor ceil floord ceild rat true false infty infinity nan \
    auto bool break case char const continue default do double else enum extern float for goto if inline int long \
    register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while errno";
const USUAL_COUNTERS: &str = "i j k l m p q r s u w x y z";

/// An identifier like `wanted` that is not in `taken`, nor one of the numbered names such as `t3`, `v3` and `S3`.
pub fn identifier(wanted: &str, taken: &[String]) -> String {
    let letters = wanted.replace('*', "at_").replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let mut name = letters.trim_matches('_').to_string();
    if !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) || name.to_lowercase().starts_with("po_") {
        name.insert(0, 'x');
    }
    let is_numbered = name.strip_prefix(['t', 'v', 'S']).is_some_and(|rest| rest.parse::<u64>().is_ok());
    if is_numbered || RESERVED.split_whitespace().any(|word| word.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    let variants = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
    variants.into_iter().find(|variant| !taken.contains(variant)).unwrap_or(name)
}

fn identifiers<'a>(wanted: impl Iterator<Item = &'a str>) -> Vec<String> {
    wanted.fold(Vec::new(), |mut names, wanted| {
        names.push(identifier(wanted, &names));
        names
    })
}

/// Distinct identifiers, by the number of what they name.
#[derive(Clone)]
pub struct Notation {
    pub parameters: Vec<String>,
    pub arrays: Vec<String>,
    /// Of one statement.
    pub counters: Vec<String>,
}

impl Notation {
    /// For conditions that speak of nothing else.
    pub fn of_parameters(parameters: &[Parameter]) -> Notation {
        let parameters = identifiers(parameters.iter().map(|parameter| parameter.name.as_str()));
        Notation { parameters, arrays: Vec::new(), counters: Vec::new() }
    }

    /// For parameters and arrays.
    pub fn of(scop: &Scop) -> Notation {
        let arrays = identifiers(scop.arrays.iter().map(|array| array.name.as_str()));
        Notation { arrays, ..Notation::of_parameters(&scop.parameters) }
    }

    /// With the counters of a statement, named as in the source where that is known.
    pub fn at(scop: &Scop, statement: &Statement) -> Notation {
        let mut notation = Notation::of(scop);
        let given = |depth: usize| scop.loop_names.get(&statement.time.get(2 * depth)?.as_constant()?);
        // clang numbers the second `j` of a function.
        let stem =
            |depth: usize| given(depth).map(|name| name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
        let is_shared = |depth: usize| (0..statement.depth).any(|other| other != depth && stem(other) == stem(depth));
        let own = |depth: usize| if is_shared(depth) { given(depth).cloned() } else { stem(depth).map(String::from) };
        let mut taken = [&notation.parameters[..], &notation.arrays].concat();
        for depth in 0..statement.depth {
            let is_free =
                |name: &String| !taken.contains(name) && (0..statement.depth).all(|d| own(d).as_ref() != Some(name));
            let usual = USUAL_COUNTERS.split(' ').map(String::from).find(is_free);
            let name = identifier(&own(depth).or(usual).unwrap_or_default(), &taken);
            taken.push(name.clone());
            notation.counters.push(name);
        }
        notation
    }

    /// Its name, or else its numbered form.
    pub fn var(&self, var: Var) -> String {
        let known = match var {
            Var::Param(number) => self.parameters.get(number).cloned(),
            Var::Counter(depth) => self.counters.get(depth).cloned(),
            Var::Later(depth) => self.counters.get(depth).map(|name| format!("{name}'")),
            Var::Local(_) => None,
        };
        known.unwrap_or_else(|| var.to_string())
    }

    /// As C-like text.
    pub fn index(&self, index: &crate::Index) -> String {
        index.text(&|var| self.var(var))
    }

    /// As C-like text.
    pub fn cond(&self, cond: &crate::Cond) -> String {
        cond.text(&|var| self.var(var))
    }

    /// As in `A[i][j + 1]`.
    pub fn access(&self, access: &Access) -> String {
        let subscripts = access.subscripts.iter().map(|subscript| format!("[{}]", self.index(subscript)));
        std::iter::once(self.arrays[access.array].clone()).chain(subscripts).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_and_distinct() {
        let names = identifiers(["n", "n", "*p", "a.b", "7", "", "Max", "t3", "größe", "po_at"].into_iter());
        assert_eq!(names, ["n", "n_2", "at_p", "a_b", "x7", "x", "Max_", "t3_", "gr__e", "xpo_at"]);
    }
}
