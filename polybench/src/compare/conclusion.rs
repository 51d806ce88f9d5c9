//! What the verdicts on all rows amount to.

use super::verdict::{Change, Verdict};
use anyhow::{Result, bail};

/// With this many on each side, one change among 4,600 comparisons can be significant.
pub const ENOUGH_SAMPLES: u32 = 10;

fn count(changes: &[Change], verdict: Verdict) -> usize {
    changes.iter().filter(|change| change.verdict == verdict).count()
}

fn untestable(changes: &[Change]) -> usize {
    count(changes, Verdict::TooFewSamples) + count(changes, Verdict::OtherSizes)
}

/// A few noisy rows are usual. With half of them noisy, finding no regression means little.
fn is_too_noisy(changes: &[Change]) -> bool {
    let decided: usize = [Verdict::Same, Verdict::Slower, Verdict::Faster].map(|one| count(changes, one)).iter().sum();
    count(changes, Verdict::Noisy) >= decided.max(1)
}

pub fn is_undecided(changes: &[Change]) -> bool {
    untestable(changes) > 0 || is_too_noisy(changes)
}

pub fn ensure_decided(changes: &[Change]) -> Result<()> {
    let (untestable, noisy, all) = (untestable(changes), count(changes, Verdict::Noisy), changes.len());
    if untestable > 0 {
        bail!(
            "{untestable} of {all} rows cannot be decided\n  hint: measure both sides with the same sizes and --runs \
             {ENOUGH_SAMPLES} or more, or pass --allow-undecided"
        );
    } else if is_too_noisy(changes) {
        bail!(
            "{noisy} of {all} rows are too noisy to tell\n  hint: close other programs or raise --runs, or pass \
             --allow-undecided"
        );
    }
    Ok(())
}

/// Such as `1 regressed, 11 unchanged`.
pub fn counts(changes: &[Change]) -> String {
    let such = |is: fn(&Change) -> bool| changes.iter().filter(|change| is(change)).count();
    let counts = [
        (such(|change| change.verdict.is_regression()), "regressed"),
        (such(|change| change.is_credited()), "improved"),
        (
            such(|change| change.verdict.is_improvement() && !change.is_credited()),
            "better (perhaps by drift or a changed set-up)",
        ),
        (count(changes, Verdict::Same), "unchanged"),
        (count(changes, Verdict::Noisy), "too noisy to tell"),
        (count(changes, Verdict::TooFewSamples), "with too few samples to decide"),
        (count(changes, Verdict::OtherSizes), "with other sizes or types"),
        (count(changes, Verdict::Added), "new"),
        (such(|change| matches!(change.verdict, Verdict::NewFailure(_))), "new and failing"),
        (count(changes, Verdict::StillUntimed), "still failing or unavailable"),
    ];
    let parts: Vec<_> = counts.iter().filter(|(count, _)| *count > 0).map(|(n, what)| format!("{n} {what}")).collect();
    parts.join(", ")
}

pub fn sentence(changes: &[Change]) -> String {
    let headline = if changes.iter().any(|change| change.verdict.is_regression()) {
        "Regression"
    } else if changes.iter().any(Change::is_fault) {
        "Failure"
    } else if is_undecided(changes) {
        "Undecided"
    } else {
        "No regression found"
    };
    format!("{headline}: {}.", counts(changes))
}
