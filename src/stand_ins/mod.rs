//! The commands that stand in for a compiler in a build. Each adds the plugin to the command line, and hands over.

mod libraries;
pub mod response_file;
mod rust;

use crate::plugin::files;
use crate::plugin::settings::{PREFIX, Settings, VARIABLE};
use crate::tools::Tool;
use anyhow::Result;
use polyopt_polybench::say;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;

const EXIT_USAGE: u8 = 2;
const NAMES: [&str; 5] = ["cc", "c++", "fc", "rustc", "cargo"];
const HELP: &str = "Takes the compiler's own arguments, and optimises the files that are compiled at -O1 to -O3.

Options of polyopt:
  --polyopt-verbose              Say what became of each nest
  --polyopt-profile              Make the program end with a table of its nests by time
  --polyopt-tile=N[,N..]         As polyopt's --tile. Likewise threads=N, no-parallel, gpu[=BACKEND],
                                 gpu-arch=NAME, fast-math, force, function=NAME, schedule=FILE and trace

Environment:
  POLYOPT_FLAGS                  The same options, with or without `polyopt-`: \"--verbose --tile=32\"
  POLYOPT_CLANG, POLYOPT_FLANG   Other compilers than clang-22 and flang-22

Examples:
  make CC=\"polyopt cc\" CXX=\"polyopt c++\" FC=\"polyopt fc\"
  CC=polyopt-cc CXX=polyopt-c++ FC=polyopt-fc cmake -B build -DCMAKE_BUILD_TYPE=Release
  polyopt cc -O2 -march=native --polyopt-verbose lu.c -o lu
  polyopt cargo build --release

polyopt-cc, polyopt-c++ and polyopt-fc are symbolic links to polyopt, for tools that want a compiler of one word.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stand in for clang in a build
    #[command(after_help = HELP)]
    Cc(Words),
    /// Stand in for clang++ in a build
    #[command(name = "c++", after_help = HELP)]
    Cxx(Words),
    /// Stand in for flang in a build
    #[command(after_help = HELP)]
    Fc(Words),
    /// Stand in for rustc
    #[command(after_help = HELP)]
    Rustc(Words),
    /// Run cargo with `polyopt rustc` as its compiler
    #[command(after_help = HELP)]
    Cargo(Words),
}

#[derive(clap::Args)]
pub struct Words {
    /// The compiler's arguments
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    arguments: Vec<OsString>,
}

/// The process's arguments, arranged so that clap leaves those that are meant for a compiler alone.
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

fn is_ours(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

/// A command line, taken apart.
struct Invocation {
    settings: Settings,
    /// The compiler's, up to a `--`.
    flags: Vec<OsString>,
    /// From the `--` on.
    rest: Vec<OsString>,
}

impl Command {
    /// Returns only if the compiler does not take over.
    pub fn run(self) -> Result<ExitCode> {
        let (Command::Cc(words)
        | Command::Cxx(words)
        | Command::Fc(words)
        | Command::Rustc(words)
        | Command::Cargo(words)) = &self;
        let mut words = words.arguments.clone();
        if !matches!(self, Command::Rustc(_) | Command::Cargo(_)) {
            words = response_file::expand(words, is_ours);
        }
        let rest = words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
        let (ours, flags): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| is_ours(word));
        let invocation = match Settings::with(&ours) {
            Ok(settings) => Invocation { settings, flags, rest },
            Err(misuse) => {
                say!("polyopt: error: {misuse}\n  hint: `polyopt cc --help` lists polyopt's options");
                return Ok(ExitCode::from(EXIT_USAGE));
            }
        };
        let (tool, mut command) = match self {
            Command::Cc(_) => (Tool::Clang, invocation.driver(Tool::Clang, &[])?),
            Command::Cxx(_) => (Tool::Clang, invocation.driver(Tool::Clang, &["--driver-mode=g++"])?),
            Command::Fc(_) => (Tool::Flang, invocation.driver(Tool::Flang, &[])?),
            Command::Rustc(_) if invocation.flags == ["-vV"] => return rust::describe(&invocation.settings),
            Command::Rustc(_) => (Tool::Rustc, rust::rustc(&invocation)?),
            Command::Cargo(_) => (Tool::Cargo, rust::cargo(&invocation)?),
        };
        Err(tool.missing(command.env(VARIABLE, invocation.settings.as_variable()).exec()))
    }
}

impl Invocation {
    fn driver(&self, tool: Tool, mode: &[&str]) -> Result<std::process::Command> {
        let mut plugin = OsString::from("-fpass-plugin=");
        plugin.push(files::plugin()?);
        // Asking for remarks, even for none, keeps line numbers in the IR and out of the output.
        let names = if tool == Tool::Clang { "-fno-discard-value-names" } else { "-g" };
        let for_messages = ["-Rpass=^$", names].into_iter().filter(|_| self.settings.speaks_of_nests());
        let added = [plugin].into_iter().chain(for_messages.map(OsString::from));
        let [start, end] =
            ["start", "end"].map(|side| (tool == Tool::Clang).then(|| format!("--{side}-no-unused-arguments")));
        let mut command = tool.command();
        command.args(mode).args(start).args(added).args(end).args(&self.flags);
        command.args(libraries::needed_by(tool, &command, &self.rest));
        command.args(&self.rest);
        Ok(command)
    }
}
