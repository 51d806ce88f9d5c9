//! A list of changes, for a terminal or a pull request.

use super::conclusion;
use super::verdict::Change;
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
    let (all, conclusion) = (table(title, changes.iter()), conclusion::sentence(changes));
    if format == Format::Table {
        return format!("{}{notes}\n{conclusion}\n", all.as_text());
    }
    let is_notable = |change: &&Change| change.is_fault() || change.verdict.is_improvement();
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
            change.shift.map(|shift| percent(shift.estimate)),
            change.shift.map(|shift| format!("{} to {}", percent(shift.low), percent(shift.high))),
            Some(change.verdict.to_string()),
        ];
        table.add(cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".to_owned())));
    }
    table
}

fn outcome(row: &Row) -> String {
    row.time().map_or_else(|| row.status.to_string(), |time| duration(time.seconds))
}

/// A shift of the logarithm, as a change of the time in percent.
pub fn percent(shift: f64) -> String {
    // Adding zero turns -0 into 0.
    format!("{:+.1}%", (shift.exp_m1() * 1e3).round() / 10.0 + 0.0)
}
