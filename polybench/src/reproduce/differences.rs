//! The ways in which a reproduction's machine and set-up are not the paper's.

use super::figures::Figures;
use super::paper::Text;
use crate::results::{Row, distinct};
use crate::statistics::NOISY_ABOVE;
use crate::summary::Table;

const UNKNOWN: &str = "not recorded";
const BUILT_IN_KERNELS: &str =
    "The kernels are polyopt's own text of PolyBench/C 4.2.1; --suite measures the original.";
const SUITE_KERNELS: &str =
    "The kernels, their initialisation and their timer are the unchanged files of an outside suite.";
const HARNESS: &str =
    "The tools take turns, each pinned to its cores, and a time counts only if the outputs match the reference's.";

/// What has a value on both sides. What the paper's file does not record may differ, so it is listed too.
pub fn table(figures: &Figures) -> Table {
    let mut table = Table::new("Differences".to_owned(), ["what", "paper", "here"].map(str::to_owned).into_iter());
    for (what, there, here) in protocol(figures).into_iter().chain(machine(figures)).chain(versions(figures)) {
        if there.as_ref() != Some(&here) {
            table.add([what, there.unwrap_or(UNKNOWN.to_owned()), here].into_iter());
        }
    }
    table
}

/// What it is, its value in the paper, and its value here.
type Aspect = (String, Option<String>, String);

fn protocol(figures: &Figures) -> Vec<Aspect> {
    let (protocol, paper) = (figures.protocol, figures.protocol.paper);
    let mut aspects = vec![
        ("data set".to_owned(), Some(paper.dataset.name()), protocol.dataset.name()),
        ("kernels".to_owned(), Some(paper.kernels().len().to_string()), protocol.kernels.len().to_string()),
        ("samples".to_owned(), Some(paper.runs.to_string()), protocol.runs.to_string()),
    ];
    for (_, column) in figures.columns.iter().enumerate().filter(|(place, _)| figures.was_run(*place)) {
        if let Some((there, here)) = column.published_threads.zip(column.other_threads()) {
            aspects.push((format!("threads of {}", column.label), Some(there.to_string()), here.to_string()));
        }
    }
    aspects
}

fn machine(figures: &Figures) -> Vec<Aspect> {
    let (there, here) = (&figures.protocol.paper.machine, &figures.results.machine);
    let text = |text: &Option<Text>| text.as_ref().map(Text::to_string);
    let gigabytes = |count: f64| format!("{count:.0} GB");
    let memory = here.memory_bytes.map_or(UNKNOWN.to_owned(), |bytes| gigabytes(bytes as f64 / f64::from(1 << 30)));
    let caches: Vec<String> = here.caches.iter().map(|(level, size)| format!("{level} {size}")).collect();
    vec![
        ("CPU".to_owned(), text(&there.cpu), here.cpu.clone()),
        ("cores".to_owned(), there.cores.map(|cores| cores.to_string()), here.cores.to_string()),
        ("caches".to_owned(), text(&there.caches), caches.join(", ")),
        ("memory".to_owned(), there.memory_gb.map(gigabytes), memory),
        ("system".to_owned(), text(&there.system), here.system.clone()),
    ]
}

fn versions(figures: &Figures) -> Vec<Aspect> {
    let paper = figures.protocol.paper;
    let ran = paper.columns.iter().zip(&figures.columns).enumerate().filter(|(place, _)| figures.was_run(*place));
    distinct(ran.map(|(_, (published, column))| {
        let record = column.stand_in.as_ref().and_then(|stand_in| figures.results.tools.get(&stand_in.tool));
        let here = record.and_then(|record| record.version.clone()).unwrap_or(UNKNOWN.to_owned());
        (published.tool.as_str().to_owned(), paper.versions.get(&published.tool).map(Text::to_string), here)
    }))
}

/// What can only be said in a sentence.
pub fn notes(figures: &Figures) -> Vec<String> {
    let paper = figures.protocol.paper;
    let mut notes = Vec::new();
    for (place, column) in figures.columns.iter().enumerate() {
        let rows: Vec<&Row> = figures.kernels().filter_map(|kernel| figures.row(kernel, place)).collect();
        let untimed: Vec<&&Row> = rows.iter().filter(|row| !row.is_timed()).collect();
        if !figures.was_run(place) {
            let lacks_recipe = paper.columns.get(place).and_then(|column| paper.not_runnable.get(&column.tool));
            let why = lacks_recipe.map(Text::to_string).or_else(|| rows.first()?.message.clone()).unwrap_or_default();
            notes.push(format!("{} was not run: {}.", column.label, why.trim_end_matches('.')));
        } else if !untimed.is_empty() {
            let kernels: Vec<String> = untimed.iter().map(|row| format!("{} ({})", row.kernel, row.status)).collect();
            notes.push(format!("{} has no time for {}.", column.label, kernels.join(", ")));
        }
    }
    let unchecked = figures.results.results.iter().filter(|row| row.is_unchecked());
    let unchecked = distinct(unchecked.map(|row| row.kernel.as_str())).join(", ");
    notes.extend((!unchecked.is_empty()).then(|| format!("The results of {unchecked} are unchecked.")));
    let times: Vec<_> = figures.results.results.iter().filter_map(Row::time).collect();
    let (noisy, percent) = (times.iter().filter(|time| time.is_noisy()).count(), NOISY_ABOVE * 100.0);
    notes.extend((noisy > 0).then(|| format!("{noisy} of {} timings spread by more than ±{percent}%.", times.len())));
    notes.extend(figures.results.load_warning().map(|warning| format!("Here {warning}.")));
    let kernels = if figures.protocol.settings.suite.is_some() { SUITE_KERNELS } else { BUILT_IN_KERNELS };
    notes.extend(paper.differences.iter().map(Text::to_string).chain([kernels, HARNESS].map(str::to_owned)));
    notes
}
