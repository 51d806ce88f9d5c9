//! Finds the kernels in a folder, whatever its layout.

use super::instance::Problem;
use super::kinds::Dataset;
use super::source::{POLYBENCH_C, Source, is_source, polybench_above};
use crate::say;
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// Names the source files that it skips.
pub fn problems(folder: &Path, dataset: Dataset) -> Result<Vec<Problem>> {
    let shown = folder.display();
    let root = folder.canonicalize().with_context(|| format!("cannot open the suite {shown}"))?;
    ensure!(root.is_dir(), "{shown} is not a folder\n  hint: name a source file without --suite");
    let mut files = source_files(&root).with_context(|| format!("cannot search {shown}"))?;
    let runtime_below = files.extract_if(.., |file| file.ends_with(POLYBENCH_C)).last();
    let runtime = polybench_above(&root).or(runtime_below);
    files.retain(|file| file.parent().is_none_or(|folder| !is_called(folder, "utilities")));

    let mut problems: Vec<Problem> = Vec::new();
    for file in &files {
        let source = Source::read(file)?;
        let name = source.name();
        if let Some(reason) = reason_to_skip(&source, &files, runtime.is_some()) {
            say!("note: skipped {}: {reason}", file.strip_prefix(&root).unwrap_or(file).display());
        } else if problems.iter().any(|problem| problem.name.eq_ignore_ascii_case(&name)) {
            bail!("{shown} has two kernels called `{name}`\n  hint: rename one, or name a subfolder as the suite");
        } else {
            problems.push(source.problem(&[], runtime.clone(), dataset));
        }
    }
    ensure!(!problems.is_empty(), "{shown} has no kernels\n  hint: a kernel is a C or C++ file with a `main`");
    Ok(problems)
}

fn source_files(root: &Path) -> walkdir::Result<Vec<PathBuf>> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    let paths = entries.map(|entry| entry.map(DirEntry::into_path)).collect::<Result<Vec<_>, _>>()?;
    Ok(paths.into_iter().filter(|path| is_source(path) && path.is_file()).collect())
}

fn reason_to_skip(source: &Source, files: &[PathBuf], has_runtime: bool) -> Option<String> {
    // The files beside a NAME/NAME.c are its drafts, or what a tool made of it.
    let mut siblings = files.iter().filter(|file| file.parent() == source.path.parent());
    match siblings.find(|file| is_called_as_its_folder(file)) {
        Some(kernel) if *kernel != source.path => {
            Some(format!("its folder's kernel is {}", kernel.file_name().unwrap_or_default().display()))
        }
        None if !source.has_main() => Some("it has no `main`".to_owned()),
        _ if source.includes_polybench() && !has_runtime => Some(format!("it needs PolyBench's {POLYBENCH_C}")),
        _ => None,
    }
}

fn is_called(folder: &Path, name: impl AsRef<std::ffi::OsStr>) -> bool {
    folder.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

fn is_called_as_its_folder(file: &Path) -> bool {
    file.parent().zip(file.file_stem()).is_some_and(|(folder, stem)| is_called(folder, stem))
}
