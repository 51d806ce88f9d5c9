//! A region's description as text.

use crate::{Index, Notation, Scop, Source, Storage};
use std::fmt::{Display, Formatter, Result};

impl Scop {
    /// Each parameter with its type, or with where it comes from.
    pub fn parameters_text(&self) -> Vec<String> {
        let notation = Notation::of(self);
        let named = self.parameters.iter().zip(&notation.parameters);
        Vec::from_iter(named.map(|(parameter, name)| match &parameter.source {
            Source::Argument => format!("{name}: {}", parameter.ty),
            Source::Derived(index) => format!("{name} = {}", notation.index(index)),
            Source::Pitch => format!("{name}: a pitch"),
            Source::Rows(table) => format!("{name}: rows from {}", notation.parameters[table.base]),
            Source::Loaded { base, offset, .. } => {
                format!("{name}: {} at byte {} of {}", parameter.ty, notation.index(offset), notation.parameters[*base])
            }
        }))
    }
}

fn list(notation: &Notation, indices: &[Index]) -> String {
    Vec::from_iter(indices.iter().map(|index| notation.index(index))).join(", ")
}

impl Display for Scop {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let notation = Notation::of(self);
        writeln!(f, "parameters {}", self.parameters_text().join(", "))?;
        for (array, name) in self.arrays.iter().zip(&notation.arrays) {
            match &array.storage {
                Storage::Temporary => writeln!(f, "temporary {name}")?,
                Storage::Memory { base, origin, strides, .. } => {
                    let start = notation.index(&(origin + crate::Var::Param(*base)));
                    writeln!(f, "array {name} at {start}, strides [{}]", list(&notation, strides))?
                }
            }
        }
        self.assumptions.iter().try_for_each(|cond| writeln!(f, "assume {}", notation.cond(cond)))?;
        self.expectations.iter().try_for_each(|cond| writeln!(f, "expect {}", notation.cond(cond)))?;
        self.data_checks.iter().try_for_each(|check| writeln!(f, "assume {}", check.meaning))?;
        for &(a, b) in &self.assumed_apart {
            writeln!(f, "assume {} and {} are apart", notation.arrays[a], notation.arrays[b])?;
        }
        // Places count instructions, and only their order matters.
        let places = self.statements.iter().flat_map(|statement| statement.time.iter().step_by(2));
        let places = std::collections::BTreeSet::from_iter(places.filter_map(Index::as_constant));
        for (number, statement) in self.statements.iter().enumerate() {
            let notation = Notation::at(self, statement);
            let mut time = statement.time.clone();
            for step in time.iter_mut().step_by(2) {
                *step = step.as_constant().map_or(step.clone(), |place| (places.range(..place).count() as i64).into());
            }
            writeln!(f, "S{number}[{}] at [{}]", notation.counters.join(", "), list(&notation, &time))?;
            writeln!(f, "  where {}", notation.cond(&statement.domain))?;
            let lines = statement.body.lines(|access| notation.access(access), &|var| notation.var(var));
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}
