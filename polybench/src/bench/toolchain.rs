//! Compiles and links programs.

use super::failure::{Attempt, Failure, OrStatus};
use super::job::{Executable, Job, Purpose};
use super::settings::Settings;
use crate::files;
use crate::machine::Limits;
use crate::problem::{Origin, Problem, Prototypes, is_cxx};
use crate::process::{self, Finished, Scratch};
use crate::results::Status;
use crate::tool::{Placeholders, Recipe, Template};
use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

const MOST_SUMMARY_LINES: usize = 40;

static SOURCES: [(&str, Dir); 5] = [
    ("kernels", include_dir!("$CARGO_MANIFEST_DIR/kernels")),
    ("setups", include_dir!("$CARGO_MANIFEST_DIR/setups")),
    ("driver", include_dir!("$CARGO_MANIFEST_DIR/driver")),
    ("openblas", include_dir!("$CARGO_MANIFEST_DIR/openblas")),
    ("cublas", include_dir!("$CARGO_MANIFEST_DIR/cublas")),
];

pub struct Toolchain {
    /// `{cc}`, `{clang}`, `{polyopt}` and `{cpu}`.
    pub programs: Placeholders,
    pub reference_name: &'static str,
    cc: &'static str,
    no_fma: bool,
    no_flush: bool,
    time_limit: Duration,
    /// By source. All tools' programs share these objects, and so get the same inputs and timer.
    shared_objects: Mutex<HashMap<PathBuf, Arc<OnceLock<Attempt<PathBuf>>>>>,
}

impl Toolchain {
    /// Finds the compilers, and unpacks the built-in sources into `scratch`.
    pub fn open(settings: &Settings, polyopt: Option<&Path>, scratch: &Path) -> Result<Self> {
        let clang = ["clang-22", "clang"].into_iter().find(|name| which::which(name).is_ok());
        let (cc, reference_name) = match clang {
            Some(clang) => (clang, "clang"),
            None if which::which("gcc").is_ok() => ("gcc", "gcc"),
            None => bail!("the harness needs clang or gcc\n  hint: apt install clang-22"),
        };
        let polyopt = match polyopt {
            Some(named) => which::which(named).with_context(|| format!("cannot run {}", named.display()))?,
            None => std::env::current_exe()?,
        };
        for (name, sources) in &SOURCES {
            let folder = scratch.join(name);
            fs::create_dir(&folder).and_then(|()| sources.extract(&folder)).context("cannot unpack the kernels")?;
        }
        let programs = Placeholders::default()
            .with("cc", cc)
            .with("clang", clang.unwrap_or("clang"))
            .with("polyopt", std::path::absolute(polyopt)?)
            .with("cpu", settings.cpu.as_deref().unwrap_or("native"));
        Ok(Self {
            programs,
            reference_name,
            cc,
            no_fma: settings.no_fma,
            no_flush: settings.no_flush,
            time_limit: settings.time_limit(),
            shared_objects: Mutex::default(),
        })
    }

    pub fn build(&self, job: Job, scratch: &Scratch) -> Attempt<Executable> {
        if let Some(obstacle) = &job.config.obstacle {
            return Err(Failure::new(Status::Unavailable, obstacle));
        }
        let (sources, includes) = inputs(job, &scratch.path)?;
        let folder = scratch.new_folder().or_status(Status::BuildFailed)?;
        let mut executable =
            Executable { path: folder.join("program"), compile_time: Duration::ZERO, summary: Vec::new() };
        let mut objects = Vec::new();
        for source in &sources {
            objects.push(self.compile(job, source, &includes, scratch, &mut executable)?);
        }
        objects.extend(self.support(job.problem, scratch)?);

        let (recipe, placeholders) = (&job.config.tool.recipe, job.config.placeholders(self.programs.clone()));
        let mut linker = recipe.linker.as_ref().map_or_else(|| Command::new(self.cc), |own| placeholders.command(own));
        linker.args(objects).arg("-o").arg(&executable.path).args(placeholders.words(&recipe.link));
        if job.config.threads > 1 {
            linker.args(placeholders.words(&recipe.parallel_link));
        }
        if !job.problem.is_built_in() && job.problem.is_polybench() {
            linker.arg("-Wl,--wrap=fprintf");
        }
        linker.args(sources.iter().any(is_cxx).then_some("-lstdc++"));
        self.run(linker.args(["-lm", "-ldl", "-lpthread"]), &folder, "the linker")?;
        Ok(executable)
    }

    pub fn limits(&self, scratch: &Scratch) -> Attempt<Limits> {
        let folder = scratch.new_folder().or_status(Status::BuildFailed)?;
        let mut compiler = Command::new(self.cc);
        compiler.args(["-O3", "-march=native", "-ffp-contract=fast", "-o", "limits"]);
        self.run(compiler.arg(scratch.path.join("driver/limits.c")), &folder, "the compiler")?;
        let printed = self.run(&mut Command::new(folder.join("limits")), &folder, "the program")?.stdout;
        serde_json::from_str(&process::start_of(&printed)).or_status(Status::Crashed)
    }

    /// Returns the object file, and adds its compile time and summary to the executable's.
    fn compile(
        &self,
        job: Job,
        source: &Path,
        includes: &[PathBuf],
        scratch: &Scratch,
        executable: &mut Executable,
    ) -> Attempt<PathBuf> {
        let tool = &job.config.tool;
        let recipe = tool.recipe.cxx.as_deref().filter(|_| is_cxx(source)).unwrap_or(&tool.recipe);
        let folder = scratch.new_folder().or_status(Status::BuildFailed)?;
        let object = folder.join("kernel.o");
        let mut placeholders =
            job.config.placeholders(self.programs.clone()).with("source", source).with("object", &object);
        for step in &recipe.compile {
            let search = includes.iter().map(|folder| format!("-I{}", folder.display()));
            let own_flags = self.tool_flags(job, recipe, step);
            placeholders.flags = search.chain(job.problem.defines(job.prototypes)).chain(own_flags).collect();
            let finished = self.run(&mut placeholders.command(step), &folder, "the compiler")?;
            executable.compile_time += finished.elapsed;
            if step.mentions("{polyopt}") {
                let folders = includes.iter().chain([&folder, &tool.home]).map(PathBuf::as_path);
                let said = files::without_folders(&process::start_of(&finished.stderr), folders);
                executable.summary.extend(summary_lines(&said));
            }
        }
        Ok(object)
    }

    fn tool_flags(&self, job: Job, recipe: &Recipe, step: &Template) -> Vec<String> {
        let placeholders = job.config.placeholders(self.programs.clone());
        let disturbed = job.purpose == Purpose::Disturbed;
        let mut flags = match &recipe.no_fma {
            _ if self.no_fma == disturbed => placeholders.words(&recipe.fma),
            Some(own) => placeholders.words(own),
            None if step.has_polyopt_options() => vec!["--fp-contract=off".to_owned()],
            None => vec!["-ffp-contract=off".to_owned()],
        };
        let threading = recipe.parallel.as_ref().filter(|_| job.config.threads > 1).unwrap_or(&recipe.serial);
        let trace = recipe.trace.iter().filter(|_| job.purpose == Purpose::Traced);
        flags.extend([threading].into_iter().chain(trace).flat_map(|template| placeholders.words(template)));
        if disturbed {
            let reorder = ["-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-fno-trapping-math"];
            flags.extend(reorder.map(str::to_owned));
        }
        flags
    }

    /// The objects that the reference compiler makes for all tools.
    fn support(&self, problem: &Problem, scratch: &Scratch) -> Attempt<Vec<PathBuf>> {
        let ours = |name: &str| (scratch.path.join(name).with_extension("c"), Vec::new());
        let parts = match problem.whole_program().map(|program| &program.polybench) {
            None => {
                let setup = (ours(&format!("setups/{}", problem.name)).0, problem.defines(Prototypes::Fixed));
                [setup]
                    .into_iter()
                    .chain(["driver/main", "driver/arrays", "driver/dump", "driver/memory"].map(ours))
                    .collect()
            }
            Some(Some(polybench)) => {
                let flags =
                    vec!["-DPOLYBENCH_TIME".to_owned(), format!("-I{}", polybench.with_file_name("").display())];
                vec![(polybench.clone(), flags), ours("driver/suite"), ours("driver/memory"), ours("driver/wtime")]
            }
            Some(None) => vec![ours("driver/wtime")],
        };
        parts.iter().map(|(source, flags)| self.shared_object(source, flags, scratch)).collect()
    }

    fn shared_object(&self, source: &Path, flags: &[String], scratch: &Scratch) -> Attempt<PathBuf> {
        let compile = || {
            let folder = scratch.new_folder().or_status(Status::BuildFailed)?;
            let object = folder.join("shared.o");
            let mut compiler = Command::new(self.cc);
            compiler.args(["-O2", "-ffp-contract=off", "-c"]).args(flags).arg(source).arg("-o").arg(&object);
            compiler.args(self.no_flush.then_some("-DPOLYBENCH_NO_FLUSH_CACHE"));
            self.run(&mut compiler, &folder, "the compiler of the driver").map(|_| object)
        };
        let cell = self
            .shared_objects
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(source.to_owned())
            .or_default()
            .clone();
        cell.get_or_init(compile).clone()
    }

    fn run(&self, command: &mut Command, folder: &Path, who: &str) -> Attempt<Finished> {
        let finished = process::run(command, &folder.join("build"), self.time_limit, &[]);
        Failure::unless_succeeded(finished, who, Status::BuildFailed)
    }
}

/// The files to compile, and the folders of their headers.
fn inputs(job: Job, unpacked: &Path) -> Attempt<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (tool, file) = (&job.config.tool, format!("{}.c", job.problem.name));
    let kernels = unpacked.join("kernels");
    let own = tool.recipe.sources.as_ref().map(|folder| tool.home.join(folder).join(&file));
    let unavailable = |why| Err(Failure::new(Status::Unavailable, format!("{} {why}", tool.name)));
    match (&job.problem.origin, own) {
        (Origin::BuiltIn(_), None) => Ok((vec![kernels.join(file)], vec![kernels])),
        (Origin::BuiltIn(_), Some(own)) if own.is_file() => Ok((vec![own], vec![kernels])),
        (Origin::BuiltIn(_), Some(_)) => unavailable("has no version of this kernel"),
        (Origin::Outside(_), Some(_)) => unavailable("replaces built-in kernels only"),
        (Origin::Outside(program), None) => {
            Ok((program.sources.clone(), program.folders().map(Path::to_owned).collect()))
        }
    }
}

fn summary_lines(stderr: &str) -> Vec<String> {
    let is_about_the_code = |line: &&str| !line.is_empty() && !line.starts_with("wrote ");
    let mut lines = stderr.lines().map(str::trim_end).filter(is_about_the_code).map(str::to_owned);
    let mut kept: Vec<String> = lines.by_ref().take(MOST_SUMMARY_LINES).collect();
    kept.extend(Some(lines.count()).filter(|more| *more > 0).map(|more| format!("and {more} more lines")));
    kept
}
