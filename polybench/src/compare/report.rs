//! A list of changes, for a terminal or a pull request.

use super::verdict::{Change, Verdict, percent};
use crate::results::Row;
use crate::summary::{self, Table, duration};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Markdown,
}

impl Format {
    pub fn table(self, table: &Table) -> String {
        if self == Self::Table { table.as_text() } else { table.as_markdown() }
    }

    pub fn paragraph(self, text: &str) -> String {
        let text = text.replace(char::is_control, " ");
        if self == Self::Table { format!("\n{text}\n") } else { format!("\n{}\n", summary::escape_markdown(&text)) }
    }
}

/// A terminal shows the end of the output and a pull request its start, so that is where the conclusion goes.
pub fn render(title: &str, changes: &[Change], notes: &[String], format: Format) -> String {
    let notes: String = notes.iter().map(|note| format.paragraph(&format!("Note: {note}"))).collect();
    let (all, conclusion) = (table(title, changes.iter()), conclusion(changes));
    if format == Format::Table {
        return format!("{}{notes}\n{conclusion}\n", all.as_text());
    }
    let is_notable = |change: &&Change| change.verdict.is_regression() || change.verdict.is_improvement();
    let mut notable: Vec<&Change> = changes.iter().filter(is_notable).collect();
    notable.sort_by_key(|change| change.verdict.is_improvement());
    let notable = if notable.is_empty() {
        String::new()
    } else {
        format!("\n{}", table(title, notable.into_iter()).as_markdown())
    };
    let all = all.as_markdown();
    format!("**{conclusion}**\n{notes}{notable}\n<details><summary>All rows</summary>\n\n{all}\n</details>\n")
}

fn table<'a>(title: &str, changes: impl Iterator<Item = &'a Change<'a>>) -> Table {
    let header = ["kernel", "tool", "old", "new", "drift", "change", "95% interval", "verdict"];
    let mut table = Table::new(title.replace(char::is_control, " "), header.map(str::to_owned).into_iter());
    for change in changes {
        let cells = [
            Some(change.key.kernel.to_owned()),
            Some(change.key.label()),
            change.old.map(outcome),
            change.new.map(outcome),
            change.drift.map(percent),
            change.amount(),
            change.interval(),
            Some(change.verdict.to_string()),
        ];
        table.add(cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".to_owned())));
    }
    table
}

fn outcome(row: &Row) -> String {
    row.time().map_or_else(|| row.status.to_string(), |time| duration(time.seconds))
}

fn conclusion(changes: &[Change]) -> String {
    let count = |is: fn(Verdict) -> bool| changes.iter().filter(|change| is(change.verdict)).count();
    let counts = [
        (count(Verdict::is_regression), "regressed"),
        (count(Verdict::is_improvement), "improved"),
        (count(|verdict| verdict == Verdict::Same), "unchanged"),
        (count(|verdict| verdict == Verdict::Noisy), "too noisy to tell"),
        (count(|verdict| verdict == Verdict::TooFewSamples), "with too few samples to decide"),
        (count(|verdict| verdict == Verdict::OtherSizes), "with other sizes or types"),
        (count(|verdict| verdict == Verdict::Added), "new"),
        (count(|verdict| verdict == Verdict::StillUntimed), "still failing or unavailable"),
    ];
    let parts: Vec<_> = counts.iter().filter(|(count, _)| *count > 0).map(|(n, what)| format!("{n} {what}")).collect();
    let headline = match (count(Verdict::is_regression), count(Verdict::is_undecided)) {
        (0, 0) => "No regression found",
        (0, _) => "Undecided",
        _ => "Regression",
    };
    format!("{headline}: {}.", parts.join(", "))
}
