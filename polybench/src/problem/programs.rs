//! Makes programs of the source files on the command line.

use super::instance::Problem;
use super::kinds::Dataset;
use super::source::{POLYBENCH_C, Source, polybench_above};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// Each file with a `main` is a program, and the other files are part of each.
pub fn problems(files: &[String], dataset: Dataset) -> Result<Vec<Problem>> {
    let mut sources = files.iter().map(|file| Source::read(Path::new(file))).collect::<Result<Vec<_>>>()?;
    let runtime = sources.extract_if(.., |source| source.path.ends_with(POLYBENCH_C)).last().map(|source| source.path);
    let surest = sources.iter().map(|source| source.main).max();
    let is_program = |source: &Source| source.has_main() && Some(source.main) == surest;
    let (mains, others): (Vec<&Source>, Vec<_>) = sources.iter().partition(|source| is_program(source));
    ensure!(!mains.is_empty(), "there is no `main` in {}\n  hint: also name the file that has it", files.join(", "));

    let mut problems: Vec<Problem> = Vec::new();
    for main in mains {
        let name = main.name();
        if problems.iter().any(|problem| problem.name.eq_ignore_ascii_case(&name)) {
            bail!("two programs would be called `{name}`\n  hint: rename one, or give each a run of its own");
        }
        let find_runtime = || {
            runtime.clone().or_else(|| polybench_above(main.path.canonicalize().ok()?.parent()?)).with_context(|| {
                format!("{name} includes polybench.h, but has no {POLYBENCH_C} near it\n  hint: name that file too")
            })
        };
        problems.push(main.problem(&others, main.includes_polybench().then(find_runtime).transpose()?, dataset));
    }
    Ok(problems)
}
