//! The digests of the reference's outputs, kept in a file, since the reference can take minutes for one kernel.

use super::failure::{Attempt, Failure};
use super::program::Program;
use super::progress::{self, Progress};
use super::run::Check;
use super::work_list::Item;
use crate::files;
use crate::parallel::in_parallel;
use crate::results::Status;
use crate::say;
use crate::summary::duration;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

const SCHEMA: u32 = 1;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Known {
    pub digest: u64,
    /// What it costs to run the reference again. Not a sample: other programs ran beside it.
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    schema: u32,
    digests: BTreeMap<String, Known>,
}

pub struct References {
    path: PathBuf,
    contents: Contents,
    /// Those that could not be computed in this run, so that nobody waits for them twice.
    failures: BTreeMap<String, Failure>,
}

impl References {
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let mut contents = Contents { schema: SCHEMA, digests: BTreeMap::new() };
        if path.exists() {
            contents = serde_json::from_str(&files::read_text(path)?)
                .with_context(|| format!("{shown} is not a file of reference digests"))?;
            ensure!(contents.schema == SCHEMA, "{shown} is not a file of reference digests of schema {SCHEMA}");
        }
        Ok(Self { path: path.to_owned(), contents, failures: BTreeMap::new() })
    }

    pub fn get(&self, reference: &Program, check: Check) -> Attempt<Option<Known>> {
        let key = key(reference, check)?;
        self.failures.get(&key).cloned().map_or(Ok(self.contents.digests.get(&key).copied()), Err)
    }

    /// Computes the missing digests on all cores, saving after each. Returns whether it has all of them now.
    pub fn complete<'a>(&mut self, items: impl Iterator<Item = &'a Item<'a>>) -> Result<bool> {
        let (mut jobs, mut complete, mut reused) = (Vec::new(), true, 0);
        for item in items {
            for check in [Check::Dump, Check::Bits] {
                let reference = item.reference.as_ref().map_err(Failure::clone);
                match reference.and_then(|reference| Ok((reference, key(reference, check)?))) {
                    Ok((_, key)) if self.contents.digests.contains_key(&key) => reused += 1,
                    Ok((reference, key)) => jobs.push((reference, check, key)),
                    Err(failure) => {
                        say!("{}: no reference: {}", item.problem.name, failure.message);
                        complete = false;
                    }
                }
            }
        }
        say!("reference digests: {reused} found in {}, {} to compute", self.path.display(), jobs.len());
        if !jobs.is_empty() {
            // A file that cannot be written should show before the minutes are spent.
            self.save()?;
            self.compute(jobs)?;
        }
        Ok(complete && self.failures.is_empty())
    }

    fn compute(&mut self, mut jobs: Vec<(&Program, Check, String)>) -> Result<()> {
        let weight = |reference: &Program| progress::weight(reference.job.problem);
        jobs.sort_by_key(|(reference, ..)| std::cmp::Reverse(weight(reference)));
        let progress = Progress::start("running the reference", jobs.iter().map(|job| weight(job.0)).sum());
        let shared = Mutex::new(self);
        let saved = in_parallel(&jobs, |(reference, check, key)| {
            let known = reference.run_for_digest(*check).and_then(|run| {
                let digest = run.report.digest.ok_or(Failure::new(Status::Crashed, "the program printed no digest"))?;
                Ok(Known { digest, seconds: run.report.seconds })
            });
            let outcome = known.as_ref().map_or_else(|failure| failure.message.clone(), |one| duration(one.seconds));
            progress.say(&format!("{} on the {} inputs: {outcome}", reference.job.problem.name, check.inputs()));
            progress.advance(weight(reference));
            shared.lock().unwrap_or_else(PoisonError::into_inner).record(key, known)
        });
        saved.into_iter().collect()
    }

    fn record(&mut self, key: &str, known: Attempt<Known>) -> Result<()> {
        match known {
            Ok(known) => self.contents.digests.extend([(key.to_owned(), known)]),
            Err(failure) => self.failures.extend([(key.to_owned(), failure)]),
        }
        self.save()
    }

    fn save(&self) -> Result<()> {
        files::write_output(&self.path, (serde_json::to_string_pretty(&self.contents)? + "\n").as_bytes())
    }
}

/// The executable's bytes stand for all that went into it: kernel, set-up, driver, type, compiler, CPU and flags.
fn key(reference: &Program, check: Check) -> Attempt<String> {
    let bytes = std::fs::read(&reference.executable.path)
        .map_err(|error| Failure::new(Status::Crashed, format!("cannot read the program: {error}")))?;
    let sizes: Vec<String> = reference.job.problem.size_arguments().collect();
    Ok(format!("{} {} {} {:032x}", reference.job.problem.name, check.inputs(), sizes.join(" "), fnv1a(&bytes)))
}

/// Unlike the standard library's hash, it is the same in every release of Rust.
fn fnv1a(bytes: &[u8]) -> u128 {
    const OFFSET_BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    bytes.iter().fold(OFFSET_BASIS, |hash, &byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME))
}
