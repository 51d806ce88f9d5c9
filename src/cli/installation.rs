//! The subcommands that help to install polyopt.

use super::output::print;
use super::{doctor, manual};
use anyhow::Result;

use std::path::PathBuf;
use std::process::ExitCode;

const DOCTOR: &str =
    "Each part is tried on a small program. Exits 1 if clang, threads or the plugin do not work; the rest is optional.";
const COMPLETIONS: &str = "Examples:
  polyopt completions bash > ~/.local/share/bash-completion/completions/polyopt
  polyopt completions zsh > ~/.zfunc/_polyopt
  polyopt completions fish > ~/.config/fish/completions/polyopt.fish";
const MAN: &str = "Examples:
  polyopt man | man -l -
  polyopt man -o ~/.local/share/man/man1";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say what is installed, what is missing, and how to get it
    #[command(after_help = DOCTOR)]
    Doctor(doctor::Arguments),
    /// Print the script that completes polyopt's arguments in a shell
    #[command(after_help = COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = MAN)]
    Man {
        /// Write it into this folder instead, with a page for each subcommand
        #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
        output: Option<PathBuf>,
    },
}

impl Command {
    /// `root` describes the whole command line.
    pub fn run(self, mut root: clap::Command) -> Result<ExitCode> {
        match self {
            Command::Doctor(arguments) => return doctor::run(&arguments),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut root, "polyopt", &mut script);
                print(script)?;
            }
            Command::Man { output: None } => print(manual::main_page(root)?)?,
            Command::Man { output: Some(folder) } => manual::write_all(root, &folder)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
