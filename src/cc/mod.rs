//! `polyopt cc` and `polyopt c++`, which stand in for clang in a build.
//!
//! clang's driver reads the command line and lists the jobs that it would run. A job that compiles C or C++ runs here
//! in two halves, with the optimizer between them. Where no such half is worth finishing, clang itself takes over.

mod compilation;
mod driver;
mod isolate;
mod job;
mod libraries;
mod module;
mod response_file;
mod settings;
mod steps;
mod unit;

pub use driver::clang_program;

use anyhow::{Context, Result};
use driver::Driver;
use polyopt_polybench::say;
use settings::Settings;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use steps::Build;

const EXIT_USAGE: u8 = 2;
const NAMES: [&str; 2] = ["cc", "c++"];
const HELP: &str = "Takes clang's arguments, and optimises the C and C++ files that are compiled at -O1 to -O3.

Options of polyopt:
  --polyopt-verbose              Say what became of each nest
  --polyopt-tile=N[,N..]         As polyopt's --tile. Likewise threads=N, no-parallel, gpu[=BACKEND],
                                 gpu-arch=NAME, fast-math, force, function=NAME and trace

Environment:
  POLYOPT_FLAGS                  The same options, with or without `polyopt-`: \"--verbose --tile=32\"
  POLYOPT_CLANG                  Another clang than clang-22

Examples:
  make CC=\"polyopt cc\" CXX=\"polyopt c++\"
  CC=polyopt-cc CXX=polyopt-c++ cmake -B build -DCMAKE_BUILD_TYPE=Release
  polyopt cc -O2 -march=native --polyopt-verbose lu.c -o lu

polyopt-cc and polyopt-c++ are symbolic links to polyopt, for tools that want a compiler of one word.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stand in for clang in a build
    #[command(after_help = HELP)]
    Cc(Words),
    /// Stand in for clang++ in a build
    #[command(name = "c++", after_help = HELP)]
    Cxx(Words),
}

#[derive(clap::Args)]
pub struct Words {
    /// clang's arguments
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    arguments: Vec<OsString>,
}

/// The process's arguments, arranged so that clap leaves those that are meant for clang alone.
pub fn process_arguments() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let link = words.first().and_then(|program| Path::new(program).file_name()?.to_str()?.strip_prefix("polyopt-"));
    if let Some(name) = NAMES.into_iter().find(|&name| Some(name) == link) {
        words.splice(..1, ["polyopt".into(), name.into()]);
    }
    match &words[..] {
        [_, _, only] if only == "--help" || only == "-h" => {}
        [_, name, ..] if NAMES.iter().any(|known| name == known) => words.insert(2, "--".into()),
        _ => {}
    }
    words
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let (is_cxx, words) = match self {
            Command::Cc(words) => (false, words),
            Command::Cxx(words) => (true, words),
        };
        let (settings, arguments) = match Settings::take_from(words.arguments) {
            Ok(parts) => parts,
            Err(misuse) => {
                say!("polyopt: error: {misuse}\n  hint: `polyopt cc --help` lists polyopt's options");
                return Ok(ExitCode::from(EXIT_USAGE));
            }
        };
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut driver = Driver::new(is_cxx, arguments);
        let mut listing = driver.list_jobs(folder.path())?;
        if let Some(libraries) = libraries::libraries_for(&listing) {
            driver.add(libraries);
            // Only the driver knows where in the linker's command they go.
            if listing.jobs.len() > 1 {
                listing = driver.list_jobs(folder.path())?;
            }
        }
        let build = Build::prepare(listing.jobs, &settings, folder.path())?;
        if build.has_begun() {
            driver.run_without_jobs()?;
            return build.run();
        }
        let input = build.input()?;
        drop(folder);
        Err(driver.take_over(input))
    }
}
