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

    let sources = files.iter().map(|file| Source::read(file)).collect::<Result<Vec<_>>>()?;
    let mut problems: Vec<Problem> = Vec::new();
    for source in &sources {
        let siblings: Vec<&Source> = sources.iter().filter(|one| one.path.parent() == source.path.parent()).collect();
        let folders_main = siblings.iter().find(|one| one.has_main() && is_called_main(&one.path));
        if folders_main.is_some() && !source.has_main() {
            continue;
        }
        if let Some(reason) = reason_to_skip(source, &siblings, runtime.is_some()) {
            note_skipped(&source.path, &root, reason);
            continue;
        }
        let problem = problem_of(source, &siblings, runtime.as_deref(), dataset);
        if problems.iter().any(|other| other.name.eq_ignore_ascii_case(&problem.name)) {
            bail!(
                "{shown} has two kernels called `{}`\n  hint: rename one, or name a subfolder as the suite",
                problem.name
            );
        }
        problems.push(problem);
    }
    ensure!(!problems.is_empty(), "{shown} has no kernels\n  hint: a kernel is a C or C++ file with a `main`");
    Ok(problems)
}

/// A `main.c` makes its whole folder one program.
fn problem_of(source: &Source, siblings: &[&Source], runtime: Option<&Path>, dataset: Dataset) -> Problem {
    let folder = source.path.parent().and_then(Path::file_name).filter(|_| is_called_main(&source.path));
    let parts: Vec<&Source> = siblings.iter().copied().filter(|one| folder.is_some() && !one.has_main()).collect();
    let is_polybench = parts.iter().chain([&source]).any(|part| part.mentions_polybench);
    let problem = source.problem(&parts, runtime.filter(|_| is_polybench).map(Path::to_owned), dataset);
    Problem { name: folder.map_or(source.name(), |folder| folder.to_string_lossy().into_owned()), ..problem }
}

fn source_files(root: &Path) -> walkdir::Result<Vec<PathBuf>> {
    // CMake keeps the programs with which it probes the compilers.
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name();
        entry.depth() == 0 || !(name.as_encoded_bytes().starts_with(b".") || name == "CMakeFiles")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched) {
        match entry {
            Ok(entry) => files.extend(Some(entry.into_path()).filter(|path| is_source(path) && path.is_file())),
            Err(error) if error.depth() == 0 => return Err(error),
            Err(error) => {
                let reason = error.io_error().map_or("it links to a folder above it".to_owned(), ToString::to_string);
                note_skipped(error.path().unwrap_or(root), root, reason);
            }
        }
    }
    Ok(files)
}

fn note_skipped(path: &Path, root: &Path, reason: String) {
    say!("note: skipped {}: {reason}", path.strip_prefix(root).unwrap_or(path).display());
}

fn reason_to_skip(source: &Source, siblings: &[&Source], has_runtime: bool) -> Option<String> {
    // The files beside a NAME/NAME.c are its drafts, or what a tool made of it.
    match siblings.iter().find(|one| one.has_main() && is_called_as_its_folder(&one.path)) {
        Some(kernel) if kernel.path != source.path => {
            Some(format!("its folder's kernel is {}", kernel.path.file_name().unwrap_or_default().display()))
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

fn is_called_main(file: &Path) -> bool {
    file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("main"))
}
