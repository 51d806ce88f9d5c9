//! What differs between two runs beside their commits, and may be the cause of a change.

use super::verdict::Change;
use crate::results::{Results, Status, ToolRecord, distinct};

const NO_PEER: &str = "no unchanged peer shows the machine's drift, so a change may be the machine's.";

/// For the runs as a whole.
pub fn notes(old: &Results, new: &Results, changes: &[Change]) -> Vec<String> {
    let mut notes = setup_notes(old, new);
    notes.extend(load_notes(old, new));
    let lost_check =
        |change: &&Change| change.old.zip(change.new).is_some_and(|(old, new)| !old.unchecked && new.is_unchecked());
    let unchecked = distinct(changes.iter().filter(lost_check).map(|change| change.key.kernel)).join(", ");
    notes.extend((!unchecked.is_empty()).then(|| format!("the results of {unchecked} are now unchecked.")));
    let unfinished = [("old", old), ("new", new)].into_iter().filter(|(_, run)| run.unfinished);
    notes.extend(unfinished.map(|(which, _)| format!("the {which} run is unfinished.")));
    if changes.iter().any(|change| change.shift.is_some()) && changes.iter().all(|change| change.drift.is_none()) {
        notes.push(NO_PEER.to_owned());
    }
    notes
}

/// The differences in machine, options and tools.
pub fn setup_notes(old: &Results, new: &Results) -> Vec<String> {
    let mut notes = Vec::from_iter(machine_note(old, new));
    if old.variant() != new.variant() {
        let options = |run: &Results| Some(run.variant().join(", ")).filter(|text| !text.is_empty());
        let [old, new] = [old, new].map(|run| options(run).unwrap_or_else(|| "the defaults".to_owned()));
        notes.push(format!("the options differ: {old}, then {new}."));
    }
    let tools = || new.tools.iter().filter_map(|(name, after)| Some((name.as_str(), old.tools.get(name)?, after)));
    notes.extend(tools().filter_map(|(name, before, after)| version_note(name, before, after)));
    let reconfigured: Vec<&str> =
        tools().filter(|(_, before, after)| flags_differ(before, after)).map(|(name, ..)| name).collect();
    notes.extend((!reconfigured.is_empty()).then(|| flags_note(&reconfigured.join(", "))));
    notes
}

/// For one row.
pub fn caveats(old: &Results, new: &Results, change: &Change) -> Vec<String> {
    let mut caveats = Vec::from_iter(machine_note(old, new));
    let name = change.key.tool;
    if let Some((before, after)) = old.tools.get(name).zip(new.tools.get(name)) {
        // The version of a tool under test comes with its commits.
        caveats.extend(version_note(name, before, after).filter(|_| change.is_peer));
        caveats.extend(flags_differ(before, after).then(|| flags_note(name)));
    }
    let timed_out = change.old.into_iter().chain(change.new).any(|row| row.status == Status::Timeout);
    if change.shift.is_some() || timed_out {
        caveats.extend(load_notes(old, new));
    }
    let on_cpu = change.new.is_some_and(|row| row.kernel_seconds.is_empty());
    caveats.extend((on_cpu && change.shift.is_some() && change.drift.is_none()).then(|| NO_PEER.to_owned()));
    caveats
}

pub fn hardware(run: &Results) -> String {
    // Virtual machines give several generations of a CPU one name.
    let caches = run.machine.caches.iter().map(|(level, size)| format!(", {level} {size}"));
    format!("{} with {} cores{}", run.machine.cpu, run.machine.cores, caches.collect::<String>())
}

fn machine_note(old: &Results, new: &Results) -> Option<String> {
    if old.machine.name != new.machine.name {
        return Some(format!("the machines differ: {}, then {}.", old.machine.name, new.machine.name));
    }
    let (old, new) = (hardware(old), hardware(new));
    (old != new).then(|| format!("the machine's hardware differs: {old}; then {new}."))
}

fn load_notes(old: &Results, new: &Results) -> impl Iterator<Item = String> {
    let loads = [("old", old.heavy_load()), ("new", new.heavy_load())];
    loads.into_iter().filter_map(|(which, load)| {
        Some(format!("the {which} run's machine was loaded: other processes kept {:.1} cores busy.", load?))
    })
}

fn version_note(name: &str, before: &ToolRecord, after: &ToolRecord) -> Option<String> {
    let [before, after] = [before, after].map(|tool| tool.version.as_deref().unwrap_or("an unknown version"));
    (before != after).then(|| format!("{name} went from {before} to {after}."))
}

fn flags_differ(before: &ToolRecord, after: &ToolRecord) -> bool {
    before.recipe != after.recipe
}

fn flags_note(names: &str) -> String {
    format!("the commands or flags of {names} differ.")
}
