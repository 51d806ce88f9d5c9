//! Finds the kernels in a folder laid out as PolyBench is: `utilities/polybench.c`, and each `NAME/NAME.c`.

use super::{Dataset, Element, Origin, Problem, in_capitals};
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::path::Path;
use walkdir::WalkDir;

pub fn problems(folder: &Path, dataset: Dataset) -> Result<Vec<Problem>> {
    let shown = folder.display();
    let root = folder.canonicalize().with_context(|| format!("cannot open the suite {shown}"))?;
    let Some(utilities) = root.ancestors().map(|up| up.join("utilities")).find(|at| at.join("polybench.c").is_file())
    else {
        bail!("{shown} has no utilities/polybench.c\n  hint: copy PolyBench's utilities folder into it");
    };

    let mut problems: Vec<Problem> = Vec::new();
    for entry in WalkDir::new(&root).follow_links(true).sort_by_file_name() {
        let entry = entry.with_context(|| format!("cannot search {shown}"))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let source = entry.path().join(format!("{name}.c"));
        if !source.is_file() {
            continue;
        }
        if problems.iter().any(|problem| problem.name.eq_ignore_ascii_case(&name)) {
            bail!("{shown} has two kernels called `{name}`\n  hint: rename one, or name a subfolder as the suite");
        }
        let header = fs::read(source.with_extension("h")).unwrap_or_default();
        let header = String::from_utf8_lossy(&header);
        let origin = Origin::Suite { source, utilities: utilities.clone() };
        problems.push(Problem { name, dataset, element: element(&header), sizes: sizes(&header, dataset), origin });
    }
    ensure!(!problems.is_empty(), "{shown} has no kernels\n  hint: a kernel is a file NAME.c in a folder NAME");
    Ok(problems)
}

fn directives(header: &str) -> impl Iterator<Item = Vec<&str>> {
    header.lines().filter_map(|line| Some(line.trim().strip_prefix('#')?.split_whitespace().collect()))
}

fn element(header: &str) -> Element {
    let default = directives(header).find_map(|words| match words[..] {
        ["define", "DATA_TYPE_IS_DOUBLE", ..] => Some(Element::Double),
        ["define", "DATA_TYPE_IS_FLOAT", ..] => Some(Element::Float),
        ["define", "DATA_TYPE_IS_INT", ..] => Some(Element::Int),
        _ => None,
    });
    default.unwrap_or(Element::Double)
}

/// A header defines either all of its sizes or none, so to change one the harness must know them all. If one is not
/// a plain number, none is returned and the header keeps the choice.
fn sizes(header: &str, dataset: Dataset) -> Vec<(String, u32)> {
    let guard = format!("{}_DATASET", in_capitals(dataset));
    let block = directives(header).skip_while(|words| !words.starts_with(&["ifdef", &guard])).skip(1);
    let sizes = block.take_while(|words| words.first() != Some(&"endif")).map(|words| match words[..] {
        ["define", name, value] => Some((name.to_owned(), value.parse().ok()?)),
        _ => None,
    });
    sizes.collect::<Option<_>>().unwrap_or_default()
}
