//! The problems that the command line asks for.

use super::instance::Problem;
use super::kinds::{Dataset, Element};
use super::source::{is_header, is_source};
use super::{catalogue, everyday, programs, suite};
use crate::usage::{UsageError, find_named, narrow, same_name};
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
        let files = with_commas_restored(self.kernels);
        if self.suite.is_some() || !files.iter().all(|file| is_source(file) || is_header(file)) {
            let problem = "source files cannot be measured together with named kernels or a suite";
            return Err(UsageError::new(problem, "give the files a run of their own").into());
        }
        programs::problems(&files, self.dataset)
    }

    fn named_kernels(&self) -> Result<Vec<Problem>> {
        let mut problems = match self.suite {
            Some(name) if everyday::is_named_by(name) => everyday::problems(self.dataset)?,
            Some(root) => suite::problems(root, self.dataset)?,
            None => catalogue::KERNELS.iter().map(|kernel| Problem::built_in(kernel, self.dataset)).collect(),
        };
        let is_kernel = |name: &&String| problems.iter().any(|problem| same_name(&problem.name, name));
        if let Some(path) = self.kernels.iter().find(|name| !is_kernel(name) && Path::new(name).exists()) {
            let hint = "a program is a file such as NAME.c or NAME.cpp, and a folder of them needs --suite";
            return Err(UsageError::new(format!("`{path}` is neither a kernel nor a C or C++ file"), hint).into());
        }
        narrow(&mut problems, "kernel", self.kernels, |problem| problem.name.clone())?;
        Ok(problems)
    }
}

/// The command line splits a list of kernels at its commas, and with it a path that has one.
fn with_commas_restored(mut pieces: &[String]) -> Vec<String> {
    let mut files = Vec::new();
    while !pieces.is_empty() {
        let length = (1..=pieces.len()).find(|length| Path::new(&pieces[..*length].join(",")).is_file());
        let (file, rest) = pieces.split_at(length.unwrap_or(1));
        files.push(file.join(","));
        pieces = rest;
    }
    files
}
