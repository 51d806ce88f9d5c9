//! The problems that the command line asks for.

use super::instance::Problem;
use super::kinds::{Dataset, Element};
use super::source::is_source;
use super::{catalogue, programs, suite};
use crate::usage::{UsageError, find_named, narrow};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;

pub struct Selection<'a> {
    pub suite: Option<&'a Path>,
    /// Names of kernels, or else source files. Empty for all kernels.
    pub kernels: &'a [String],
    pub dataset: Dataset,
    pub element: Option<Element>,
    pub sizes: &'a [(String, u32)],
}

impl Selection<'_> {
    pub fn problems(&self) -> Result<Vec<Problem>> {
        let mut chosen = if self.kernels.iter().any(is_source) { self.own_programs()? } else { self.named_kernels()? };
        let known: BTreeSet<String> = chosen.iter().flat_map(Problem::size_names).cloned().collect();
        let known = Vec::from_iter(known);
        for (wanted, value) in self.sizes {
            if known.is_empty() {
                let hint = format!("put the program's `#define {wanted}` between `#ifndef {wanted}` and `#endif`");
                return Err(UsageError::new(format!("there is no size `{wanted}`"), hint).into());
            }
            // A program may have both `n` and `N`.
            let exact = known.iter().find(|name| *name == wanted);
            let name = exact.map_or_else(|| find_named("size", wanted, &known, |name| name), Ok)?;
            chosen.iter_mut().for_each(|problem| problem.set_size(name, *value));
        }
        for problem in &mut chosen {
            problem.element = self.element.unwrap_or(problem.element);
        }
        Ok(chosen)
    }

    fn own_programs(&self) -> Result<Vec<Problem>> {
        if self.suite.is_some() || !self.kernels.iter().all(is_source) {
            let problem = "source files cannot be measured together with named kernels or a suite";
            return Err(UsageError::new(problem, "give the files a run of their own").into());
        }
        programs::problems(self.kernels, self.dataset)
    }

    fn named_kernels(&self) -> Result<Vec<Problem>> {
        let mut problems = match self.suite {
            Some(root) => suite::problems(root, self.dataset)?,
            None => catalogue::KERNELS.iter().map(|kernel| Problem::built_in(kernel, self.dataset)).collect(),
        };
        narrow(&mut problems, "kernel", self.kernels, |problem| problem.name.clone())?;
        Ok(problems)
    }
}
