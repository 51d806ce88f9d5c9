//! Calls clang to compile C and to link.

use super::flags::{Program, Source};
use anyhow::{Context, Result, bail};
use polyopt_codegen::Target;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

fn clang(target: &Target) -> Command {
    let mut command = Command::new(std::env::var_os("POLYOPT_CLANG").unwrap_or("clang-22".into()));
    let option = if target.architecture() == "x86_64" { "-march" } else { "-mcpu" };
    command.arg(format!("--target={}", target.triple)).stdin(Stdio::null());
    if !target.cpu.is_empty() {
        command.arg(format!("{option}={}", if *target == Target::native() { "native" } else { &target.cpu }));
    }
    command
}

fn with_c_flags(source: &Source, target: &Target) -> Command {
    let mut command = clang(target);
    command.args(["-O3", "-fPIC", &format!("-ffp-contract={}", source.fp_contract)]);
    command.args(flagged("-I", &source.include)).args(flagged("-D", &source.define));
    command
}

fn flagged<'a>(flag: &'a str, values: &'a [OsString]) -> impl Iterator<Item = OsString> + 'a {
    values.iter().flat_map(move |value| [flag.into(), value.clone()])
}

/// So that a name that begins with `-` or `@` stays a file's name.
fn as_file(path: &Path) -> std::path::PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) { Path::new(".").join(path) } else { path.into() }
}

/// Its standard output, if it succeeds.
fn run(command: &mut Command) -> Result<Option<Vec<u8>>> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}; install it, or name another clang in POLYOPT_CLANG"))?;
    Ok(output.status.success().then_some(output.stdout))
}

/// IR as the front end leaves it, with line numbers for the report.
pub fn to_bitcode(source: &Source, target: &Target) -> Result<Vec<u8>> {
    let mut command = with_c_flags(source, target);
    command.args([
        "-Xclang",
        "-disable-llvm-passes",
        "-gline-tables-only",
        "-fno-discard-value-names",
        "-emit-llvm",
        "-c",
        "-o",
        "-",
        "-x",
        "c",
    ]);
    run(command.arg(as_file(source.path())).stderr(Stdio::inherit()))?
        .with_context(|| format!("clang cannot compile {}", source.path().display()))
}

/// LLVM itself would abort on a CPU that it does not know.
pub fn check_cpu(target: &Target) -> Result<()> {
    if run(clang(target).args(["-fsyntax-only", "-x", "c", "-"]))?.is_none() {
        bail!(
            "`{}` is not a CPU of {}\n  hint: `clang-22 --target={1} --print-supported-cpus` lists them",
            target.cpu,
            target.triple
        );
    }
    Ok(())
}

pub fn link(source: &Source, program: &Program, target: &Target, object: &Path, executable: &Path) -> Result<()> {
    let mut command = with_c_flags(source, target);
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
    run(command.stderr(Stdio::inherit()))?.map(drop).with_context(|| format!("linking failed\n  hint: {hint}"))
}
