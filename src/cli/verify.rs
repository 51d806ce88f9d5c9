//! Compares a run of the optimised program with one of the original: what their regions wrote, and what they printed.

use super::compare::Comparison;
use super::flags::{OptimizerFlags, Program};
use super::run::{Record, Run, Runner};
use crate::{Report, Status};
use anyhow::{Context, Result};
use inkwell::module::Module;
use polyopt_polybench::say;
use std::collections::BTreeMap;
use std::path::PathBuf;

const FAST_MATH_TOLERANCE: f64 = 1e-6;

pub struct Verifier<'a>(Comparison<'a>);

fn optimized_nests(report: &Report) -> impl Iterator<Item = (usize, String)> {
    let nests = report.scops.iter().enumerate().filter(|(_, nest)| nest.status == Status::Optimized);
    nests.map(|(number, _)| (number, report.title(number)))
}

impl<'a> Verifier<'a> {
    pub fn new(program: &'a Program, flags: &OptimizerFlags, module: &Module) -> Verifier<'a> {
        let tolerance = program.tolerance.or(flags.fast_math.then_some(FAST_MATH_TOLERANCE));
        let has_timer = module.get_function("polybench_timer_print").is_some();
        Verifier(Comparison { ignore: &program.ignore, tolerance, has_timer })
    }

    pub fn differences(&self, report: &Report, original: &Run, optimized: &Run) -> Vec<String> {
        let never = Record::default();
        let in_regions = optimized_nests(report).find_map(|(number, name)| {
            let [before, after] = [original, optimized].map(|run| run.regions.get(&number).unwrap_or(&never));
            first_difference(before, after, self.0.tolerance.is_none()).map(|what| format!("{name}: {what}"))
        });
        let (old, new) = (&original.output, &optimized.output);
        let status = (old.status != new.status)
            .then(|| format!("the original ended with {}, the optimised program with {}", old.status, new.status));
        let outputs = [self.0.stdout(&old.stdout, &new.stdout), self.0.stderr(&old.stderr, &new.stderr)];
        [status, in_regions].into_iter().chain(outputs).flatten().collect()
    }

    /// Runs both programs, and prints each region's times and the verdict.
    pub fn agree(&self, runner: &Runner, report: &Report, programs: [&PathBuf; 2]) -> Result<bool> {
        let run = |program: &PathBuf| runner.run(program, || false)?.context("the program was stopped");
        let (original, optimized) = (run(programs[0])?, run(programs[1])?);
        for (number, name) in optimized_nests(report) {
            if let Some(after) = optimized.regions.get(&number).filter(|after| after.calls > 0) {
                let (old, new) = (original.regions.get(&number).map_or(0.0, Record::seconds), after.seconds());
                let versions = Vec::from_iter(after.versions.iter().cloned()).join(" and ");
                say!(
                    "{name}: original {old:.4} s, optimised {new:.4} s, {:.1}× (ran: {versions})",
                    old / new.max(1e-9)
                );
            }
        }
        self.0.show_skipped(&original.output.stdout, &optimized.output.stderr);
        let differences = self.differences(report, &original, &optimized);
        differences.iter().for_each(|difference| say!("mismatch: {difference}"));
        if differences.is_empty() {
            if !original.output.status.success() {
                say!("note: both programs ended with {}", original.output.status);
            }
            match self.0.tolerance {
                _ if !optimized.regions.values().any(Record::ran_new_code) => say!(
                    "no optimised version ran, so this proved nothing\n  hint: --trace says why, and --force skips the test for enough work"
                ),
                Some(tolerance) => say!("verified: the same exit status, and the same output within {tolerance:e}"),
                None => say!("verified: the same bits in every region, the same output and the same exit status"),
            }
        }
        Ok(differences.is_empty())
    }
}

fn first_difference(before: &Record, after: &Record, compares_bits: bool) -> Option<String> {
    if before.calls != after.calls {
        return Some(format!(
            "it ran {} times in the original and {} times after optimising",
            before.calls, after.calls
        ));
    }
    // Callers on several threads finish in any order.
    let sorted = |hashes: &[u64]| {
        hashes.iter().fold(BTreeMap::new(), |mut counts, &hash| {
            *counts.entry(hash).or_insert(0) += 1;
            counts
        })
    };
    before.hashes.iter().filter(|_| compares_bits).find_map(|(array, old)| {
        let new = after.hashes.get(array).map_or(&[][..], Vec::as_slice);
        let call = old.iter().zip(new).take_while(|(old, new)| old == new).count() + 1;
        (sorted(old) != sorted(new)).then(|| format!("the bits written to {array} differ, first in call {call}"))
    })
}
