//! Calls clang and flang, to compile a source and to link.

use super::flags::{Program, Source};
use super::formats::has_extension;
use crate::tools::Tool;
use anyhow::{Context, Result, bail};
use polyopt_codegen::Target;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    /// `None` for IR.
    pub fn of(path: &Path) -> Option<Language> {
        let known: [(&[&str], Language); 3] = [
            (&["c"], Language::C),
            (&["cc", "cpp", "cxx", "c++"], Language::Cxx),
            (&["f", "for", "f77", "f90", "f95", "f03", "f08", "f18"], Language::Fortran),
        ];
        known.iter().find(|own| own.0.iter().any(|extension| has_extension(path, extension))).map(|own| own.1)
    }

    fn tool(self) -> Tool {
        if self == Language::Fortran { Tool::Flang } else { Tool::Clang }
    }

    fn driver(self, target: &Target) -> Command {
        let (mut command, option) =
            (self.tool().command(), if target.architecture() == "x86_64" { "-march" } else { "-mcpu" });
        command.args((self == Language::Cxx).then_some("--driver-mode=g++"));
        command.arg(format!("--target={}", target.triple)).stdin(Stdio::null());
        if !target.cpu.is_empty() {
            command.arg(format!("{option}={}", if *target == Target::native() { "native" } else { &target.cpu }));
        }
        command
    }

    /// `scratch` takes the files of Fortran's modules.
    fn compiler(self, source: &Source, target: &Target, scratch: &Path) -> Command {
        let (mut command, is_fortran) = (self.driver(target), self == Language::Fortran);
        let contraction = if is_fortran && source.fp_contract == "on" { "fast" } else { &source.fp_contract };
        command.args(["-O3", "-fPIC", &format!("-ffp-contract={contraction}")]);
        command.args(flagged("-I", &source.include)).args(flagged("-D", &source.define));
        if is_fortran {
            command.arg("-module-dir").arg(scratch);
        }
        command
    }

    /// Its standard output, if it succeeds.
    fn run(self, command: &mut Command) -> Result<Option<Vec<u8>>> {
        let output = command.output().map_err(|error| self.tool().missing(error))?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// IR as the front end leaves it, with lines and names for the report.
    pub fn to_bitcode(self, source: &Source, target: &Target) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut command = self.compiler(source, target, scratch.path());
        command.args(["-g", "-emit-llvm", "-c", "-o", "-"]);
        let untouched = ["-Xclang", "-disable-llvm-passes", "-fno-discard-value-names", "-x"];
        match self {
            Language::C => command.args(untouched).arg("c"),
            Language::Cxx => command.args(untouched).arg("c++"),
            // flang has no flag for it, so LLVM is told to skip every pass that it may.
            Language::Fortran => command.args(["-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false"]),
        };
        self.run(command.arg(as_file(source.path())).stderr(Stdio::inherit()))?
            .with_context(|| format!("{} cannot compile {}", self.tool().program().display(), source.path().display()))
    }
}

fn flagged<'a>(flag: &'a str, values: &'a [OsString]) -> impl Iterator<Item = OsString> + 'a {
    values.iter().flat_map(move |value| [flag.into(), value.clone()])
}

/// So that a name that begins with `-` or `@` stays a file's name.
fn as_file(path: &Path) -> std::path::PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) { Path::new(".").join(path) } else { path.into() }
}

/// LLVM itself would abort on a CPU that it does not know.
pub fn check_cpu(target: &Target) -> Result<()> {
    if Language::C.run(Language::C.driver(target).args(["-fsyntax-only", "-x", "c", "-"]))?.is_none() {
        bail!(
            "`{}` is not a CPU of {}\n  hint: `clang-22 --target={1} --print-supported-cpus` lists them",
            target.cpu,
            target.triple
        );
    }
    Ok(())
}

pub fn link(source: &Source, program: &Program, target: &Target, object: &Path, executable: &Path) -> Result<()> {
    let language = Language::of(source.path()).unwrap_or(Language::C);
    let mut command = language.compiler(source, target, object.parent().unwrap_or(object));
    command
        .arg("-Qunused-arguments")
        .arg(object)
        .args(program.more.iter().map(|path| as_file(path)))
        .arg("-o")
        .arg(executable);
    command.args(flagged("-L", &program.library_folders)).args(flagged("-l", &program.libraries));
    command.args(["-lm", "-lpthread", "-ldl"]);
    let hint =
        "name the other source files, and libraries with -l; a file without `main` can be written with --emit obj";
    language.run(command.stderr(Stdio::inherit()))?.map(drop).with_context(|| format!("linking failed\n  hint: {hint}"))
}
