//! `--export`: builds the programs, and fills a folder with them.

use super::failure::Failure;
use super::job::{Job, Purpose};
use super::manifest::{Build, MANIFEST, Manifest, PROGRAMS, SCHEMA, program_name};
use super::tools::Tools;
use super::work_list::WorkList;
use crate::problem::Problem;
use crate::results::Status;
use crate::say;
use crate::{files, process};
use anyhow::{Context, Result, anyhow, ensure};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The harness's own executable. `polyopt` cannot stand in for it, since it links LLVM.
const RUNNER: &str = "polyopt-polybench";
const SCRIPT: &str = "run";
const SCRIPT_TEXT: &str = r#"#!/bin/sh
# Checks and times the programs in this folder. See --help.
here=$(dirname -- "$0")
exec "$here/polyopt-polybench" bench --from "$here" "$@"
"#;

pub struct Destination {
    folder: PathBuf,
    runner: PathBuf,
}

impl Destination {
    /// Finds what would stop the export, before anything is built.
    pub fn prepare(folder: &Path) -> Result<Self> {
        let beside_this = std::env::current_exe()?.with_file_name(RUNNER);
        let runner = which::which(beside_this).or_else(|_| which::which(RUNNER)).map_err(|_| {
            anyhow!(
                "an export needs {RUNNER}, beside this executable or on PATH\n  hint: cargo build --release \
                 --workspace, or cargo install --path polybench"
            )
        })?;
        let shown = folder.display();
        let manifest = files::read_text(&folder.join(MANIFEST)).unwrap_or_default();
        let is_export = serde_json::from_str::<serde_json::Value>(&manifest)
            .is_ok_and(|manifest| manifest["schema"].is_u64() && manifest[PROGRAMS].is_object());
        for name in [MANIFEST, PROGRAMS, RUNNER, SCRIPT] {
            ensure!(
                is_export || !folder.join(name).exists(),
                "{shown} is not an export, and its `{name}` would be replaced\n  hint: name a new folder"
            );
        }
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {shown}"))?;
        Ok(Self { folder: folder.to_owned(), runner })
    }

    /// Returns whether every program was built or is unavailable.
    pub fn fill(&self, problems: &[Problem], tools: &Tools, work_list: &WorkList) -> Result<bool> {
        let jobs: Vec<Job> = problems.iter().flat_map(|problem| jobs(problem, tools, work_list)).collect();
        let built = work_list.build_all(&jobs);

        let staged = tempfile::tempdir_in(&self.folder).with_context(|| self.cannot_write())?;
        let mut programs = BTreeMap::new();
        for (job, built) in jobs.into_iter().zip(built) {
            let name = program_name(job);
            let build = match built {
                Ok(executable) => {
                    files::write_executable(&staged.path().join(PROGRAMS).join(&name), File::open(executable.path)?)?;
                    Build::Done { compile_seconds: executable.compile_time.as_secs_f64(), summary: executable.summary }
                }
                Err(Failure { status, message }) => {
                    let folders = [work_list.builder.scratch.path.as_path(), &job.config.tool.home];
                    Build::Failed(Failure::new(status, files::without_folders(&message, folders.into_iter())))
                }
            };
            programs.insert(name, build);
        }
        let manifest = Manifest {
            schema: SCHEMA,
            settings: work_list.settings.clone(),
            reference: tools.reference.tool.name.clone(),
            tools: tools.records.clone(),
            configs: tools.configs.iter().map(|config| (config.tool.name.clone(), config.threads)).collect(),
            programs,
        };
        self.publish(staged.path(), &manifest)?;
        self.try_runner(work_list)?;
        Ok(self.report(&manifest))
    }

    /// Other files in the folder, such as digests and results, stay.
    fn publish(&self, staged: &Path, manifest: &Manifest) -> Result<()> {
        let (new, current) = (staged.join(PROGRAMS), self.folder.join(PROGRAMS));
        fs::create_dir_all(&new).with_context(|| self.cannot_write())?;
        if current.exists() {
            fs::rename(&current, staged.join("replaced")).with_context(|| self.cannot_write())?;
        }
        // In this order, a manifest never describes the programs of another export.
        files::write_by_rename(
            &self.folder.join(MANIFEST),
            (serde_json::to_string_pretty(manifest)? + "\n").as_bytes(),
        )?;
        fs::rename(new, current).with_context(|| self.cannot_write())?;
        files::write_executable(&self.folder.join(RUNNER), File::open(&self.runner)?)?;
        files::write_executable(&self.folder.join(SCRIPT), SCRIPT_TEXT.as_bytes())
    }

    /// The runner was built separately and may be older. That should show here, not on the other machine.
    fn try_runner(&self, work_list: &WorkList) -> Result<()> {
        let mut list = Command::new(std::path::absolute(self.folder.join(SCRIPT))?);
        let log = work_list.builder.scratch.path.join("runner");
        let finished = process::run(list.arg("--list"), &log, work_list.settings.time_limit(), &[]);
        Failure::unless_succeeded(finished, "it", Status::Crashed).map(drop).map_err(|failure| {
            let runner = self.runner.display();
            anyhow!("{runner} cannot read the export: {}\n  hint: build it again, with polyopt", failure.message)
        })
    }

    fn report(&self, manifest: &Manifest) -> bool {
        let mut names_by_failure: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        let (mut exported, mut passed) = (0, true);
        for (name, build) in &manifest.programs {
            match build {
                Build::Done { .. } => exported += 1,
                Build::Failed(Failure { status, message }) => {
                    names_by_failure.entry((status.to_string(), message)).or_default().push(name);
                    passed &= *status == Status::Unavailable;
                }
            }
        }
        for ((status, message), names) in names_by_failure {
            let names = if names.len() > 4 { format!("{} programs", names.len()) } else { names.join(", ") };
            say!("{status}: {names}: {}", message.replace('\n', "\n  "));
        }
        say!("exported {exported} programs; measure them with {}", self.folder.join(SCRIPT).display());
        passed
    }

    fn cannot_write(&self) -> String {
        format!("cannot write in {}", self.folder.display())
    }
}

fn jobs<'a>(problem: &'a Problem, tools: &'a Tools, work_list: &WorkList) -> Vec<Job<'a>> {
    let others = tools.configs.iter().filter(|config| **config != tools.reference);
    let timed = others.chain([&tools.reference]).map(|config| (config, Purpose::Timed));
    let traced = tools
        .configs
        .iter()
        .filter(|config| config.tool.recipe.trace.is_some())
        .map(|config| (config, Purpose::Traced));
    // A check within tolerance may want to know how far rounding alone moves the reference.
    let has_tolerance = tools.configs.iter().any(|config| !config.tool.recipe.identical);
    let builds = timed.chain(traced).chain(has_tolerance.then_some((&tools.reference, Purpose::Disturbed)));
    builds.flat_map(|(config, purpose)| work_list.jobs(problem, config, purpose)).collect()
}
