//! Compiles and links programs.

use super::failure::{Attempt, Failure};
use super::lineup::Entrant;
use super::options::Settings;
use super::workshop::{Executable, Rounding, Subject, Workshop};
use crate::files;
use crate::problem::{Origin, Problem, Prototypes};
use crate::process::{self, Finished};
use crate::results::Status;
use crate::tool::Placeholders;
use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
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
    driver: OnceLock<Attempt<Vec<PathBuf>>>,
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
            driver: OnceLock::new(),
        })
    }
}

pub struct Builder<'a> {
    pub toolchain: &'a Toolchain,
    pub workshop: &'a Workshop,
}

impl Builder<'_> {
    pub fn build(
        &self,
        subject: &Subject,
        entrant: &Entrant,
        prototypes: Prototypes,
        rounding: Rounding,
    ) -> Attempt<Executable> {
        if let Some(obstacle) = &entrant.obstacle {
            return Err(Failure::new(Status::Unavailable, obstacle));
        }
        let (problem, recipe) = (&subject.problem, &entrant.tool.recipe);
        let (source, includes) = self.source(problem, entrant)?;
        let folder = self.workshop.new_folder()?;
        let (object, path) = (folder.join("kernel.o"), folder.join("program"));

        let mut placeholders = self.workshop.placeholders(entrant).with("source", source).with("object", &object);
        placeholders.flags = includes.iter().map(|folder| format!("-I{}", folder.display())).collect();
        placeholders.flags.extend(problem.defines(prototypes));
        placeholders.flags.extend(self.tool_flags(entrant, rounding));
        let (mut compile_time, mut summary) = (Duration::ZERO, Vec::new());
        for step in &recipe.compile {
            let finished = self.run(&mut placeholders.command(step), &folder, "the compiler")?;
            compile_time += finished.elapsed;
            if step.mentions("{polyopt}") {
                let folders = includes.iter().chain([&folder, &entrant.tool.home]).map(PathBuf::as_path);
                summary.extend(summary_lines(&files::without_folders(&process::start_of(&finished.stderr), folders)));
            }
        }

        let mut linker =
            recipe.linker.as_ref().map_or_else(|| Command::new(self.toolchain.cc), |own| placeholders.command(own));
        linker.arg(&object).args(self.support(subject)?).arg("-o").arg(&path).args(placeholders.words(&recipe.link));
        if entrant.threads > 1 {
            linker.args(placeholders.words(&recipe.parallel_link));
        }
        if !problem.is_built_in() {
            linker.arg("-Wl,--wrap=fprintf");
        }
        self.run(linker.args(["-lm", "-ldl", "-lpthread"]), &folder, "the linker")?;
        Ok(Executable { path, prototypes, compile_time, summary })
    }

    /// The file to compile, and the folders of its headers.
    fn source(&self, problem: &Problem, entrant: &Entrant) -> Attempt<(PathBuf, Vec<PathBuf>)> {
        let file = format!("{}.c", problem.name);
        let kernels = self.workshop.folder().join("kernels");
        let own = entrant.tool.recipe.sources.as_ref().map(|folder| entrant.tool.home.join(folder).join(&file));
        let unavailable = |why| Err(Failure::new(Status::Unavailable, format!("{} {why}", entrant.tool.name)));
        match (&problem.origin, own) {
            (Origin::BuiltIn(_), None) => Ok((kernels.join(file), vec![kernels])),
            (Origin::BuiltIn(_), Some(own)) if own.is_file() => Ok((own, vec![kernels])),
            (Origin::BuiltIn(_), Some(_)) => unavailable("has no version of this kernel"),
            (Origin::Suite { .. }, Some(_)) => unavailable("replaces built-in kernels only"),
            (Origin::Suite { source, utilities }, None) => {
                Ok((source.clone(), vec![utilities.clone(), source.with_file_name("")]))
            }
        }
    }

    fn tool_flags(&self, entrant: &Entrant, rounding: Rounding) -> Vec<String> {
        let (recipe, placeholders) = (&entrant.tool.recipe, self.workshop.placeholders(entrant));
        let disturbed = rounding == Rounding::Disturbed;
        let mut flags = match &recipe.no_fma {
            _ if self.toolchain.no_fma == disturbed => placeholders.words(&recipe.fma),
            Some(own) => placeholders.words(own),
            None => vec!["-ffp-contract=off".to_owned()],
        };
        let threading = recipe.parallel.as_ref().filter(|_| entrant.threads > 1).unwrap_or(&recipe.serial);
        flags.extend(placeholders.words(threading));
        if disturbed {
            let reorder = ["-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-fno-trapping-math"];
            flags.extend(reorder.map(str::to_owned));
        }
        flags
    }

    fn support(&self, subject: &Subject) -> Attempt<Vec<PathBuf>> {
        let ours = |name: &str| self.workshop.folder().join(name).with_extension("c");
        let problem = &subject.problem;
        match &problem.origin {
            Origin::BuiltIn(_) => {
                let driver = ["driver/main", "driver/arrays", "driver/dump", "driver/memory"].map(ours);
                let setup = [ours(&format!("setups/{}", problem.name))];
                let flags = problem.defines(Prototypes::Fixed);
                let setup = subject.support.get_or_init(|| self.compile_support(&setup, &flags)).clone()?;
                Ok([setup, self.toolchain.driver.get_or_init(|| self.compile_support(&driver, &[])).clone()?].concat())
            }
            Origin::Suite { utilities, .. } => {
                let sources = [utilities.join("polybench.c"), ours("driver/suite"), ours("driver/memory")];
                let flags = ["-DPOLYBENCH_TIME".to_owned(), format!("-I{}", utilities.display())];
                self.toolchain.driver.get_or_init(|| self.compile_support(&sources, &flags)).clone()
            }
        }
    }

    fn compile_support(&self, sources: &[PathBuf], flags: &[String]) -> Attempt<Vec<PathBuf>> {
        let folder = self.workshop.new_folder()?;
        let mut compiler = Command::new(self.toolchain.cc);
        compiler.args(["-O2", "-ffp-contract=off", "-c"]).args(flags).args(sources);
        compiler.args(self.toolchain.no_flush.then_some("-DPOLYBENCH_NO_FLUSH_CACHE"));
        self.run(&mut compiler, &folder, "the compiler of the driver")?;
        Ok(sources.iter().filter_map(|source| Some(folder.join(source.file_name()?).with_extension("o"))).collect())
    }

    fn run(&self, command: &mut Command, folder: &Path, who: &str) -> Attempt<Finished> {
        let finished = process::run(command, &folder.join("build"), self.workshop.time_limit, &[]);
        Failure::unless_succeeded(finished, who, Status::BuildFailed)
    }
}

fn summary_lines(stderr: &str) -> Vec<String> {
    let is_about_the_code = |line: &&str| !line.is_empty() && !line.starts_with("wrote ");
    let mut lines = stderr.lines().map(str::trim_end).filter(is_about_the_code).map(str::to_owned);
    let mut kept: Vec<String> = lines.by_ref().take(MOST_SUMMARY_LINES).collect();
    kept.extend(Some(lines.count()).filter(|more| *more > 0).map(|more| format!("and {more} more lines")));
    kept
}
