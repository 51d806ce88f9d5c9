//! Puts the tables together, for the files and for the terminal.

use super::figures::Figures;
use super::{claims, differences, tables};
use crate::summary::{Table, escape_markdown};
use anyhow::Result;

pub const RUN_FILE: &str = "measured.json";
const CHART: &str = "chart.svg";
pub const FILES: [&str; 4] = ["report.md", "table.csv", "table.tex", CHART];

const HOW_TO_READ_CLAIMS: &str = "`stated` is the figure in the paper's text. `published` and `measured` are geometric \
    means over the same kernels, of the paper's times and of this run's. A claim is tested only with the paper's \
    data set, threads and kernels.";

/// The contents of [`FILES`].
pub fn files(figures: &Figures) -> Result<[String; 4]> {
    let speedups = tables::speedups(figures);
    let latex = claims::table(figures).iter().chain(&speedups).map(Table::as_latex).collect::<Vec<_>>().join("\n");
    Ok([markdown(figures), tables::csv(figures)?, latex, tables::chart(figures)?])
}

fn markdown(figures: &Figures) -> String {
    let (paper, results) = (figures.protocol.paper, figures.results);
    let line = |text: &str| escape_markdown(&text.replace(char::is_control, " ")) + "\n";
    let mut parts = vec![format!("# {}", line(&paper.title.to_string())), line(&format!("Paper: {}", paper.citation))];
    parts.extend(paper.source.as_ref().map(|source| line(&format!("Published figures: {source}"))));
    parts.push(line(&format!(
        "Measured on {} at {}; the samples are in {RUN_FILE}.",
        results.machine.name,
        results.title()
    )));
    parts.extend(figures.protocol.scaling().map(|scaling| format!("**{scaling}**\n")));
    if let Some(claims) = claims::table(figures) {
        parts.extend([format!("## {}", claims.as_markdown()), format!("{HOW_TO_READ_CLAIMS}\n")]);
    }
    parts.push(format!("## {}", differences::table(figures).as_markdown()));
    parts.push(differences::notes(figures).iter().map(|note| format!("- {}", line(note))).collect());
    parts.push(format!("## Speed-ups\n\n![Published and measured speed-ups]({CHART})\n"));
    parts.extend(tables::speedups(figures).iter().map(Table::as_markdown));
    parts.push("## Times\n".to_owned());
    parts.extend(tables::seconds(figures).iter().map(Table::as_markdown));
    parts.join("\n")
}

pub fn for_terminal(figures: &Figures) -> String {
    let mut parts: Vec<String> = tables::speedups(figures).iter().map(Table::as_text).collect();
    parts.push(differences::table(figures).as_text());
    parts.push(differences::notes(figures).iter().map(|note| format!("- {note}\n")).collect());
    parts.extend(claims::table(figures).as_ref().map(Table::as_text));
    parts.extend(figures.protocol.scaling().map(|scaling| scaling + "\n"));
    parts.join("\n")
}
