//! The names of the site's folders and files. They depend on names alone, so links outlast a rebuild.

use crate::history::History;

const LONGEST_SLUG: usize = 48;

pub fn folder(history: &History) -> String {
    format!("{}/{}", slug(history.machine), slug(&history.workload))
}

pub fn run_id(history: &History, run: usize) -> String {
    let run = history.runs[run];
    let id = slug(run.file.strip_suffix(".json").unwrap_or(&run.file));
    if run.results.datasets().len() > 1 { format!("{id}.{}", history.dataset.name()) } else { id }
}

/// A name that is safe in a path and in an address. If it had to be changed, a checksum keeps it apart from others.
pub fn slug(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let plain: String = words.join("-").chars().take(LONGEST_SLUG).collect();
    if plain == name && !name.is_empty() {
        return plain;
    }
    format!("{}_{:08x}", plain.to_lowercase(), crc32fast::hash(name.as_bytes()))
}
