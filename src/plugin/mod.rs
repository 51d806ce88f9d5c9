//! This side of the pass plugin: its files, and the process that it starts. The other side is in `plugin/`.

pub mod files;
mod module;
mod serve;
pub mod settings;

use anyhow::Result;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

const HELP: &str = "Options come from POLYOPT_FLAGS, as `polyopt cc --help` lists them.

Examples:
  clang-22 -O2 -fpass-plugin=$(polyopt plugin) lu.c
  flang-22 -O2 -fpass-plugin=$(polyopt plugin) lu.f90
  opt-22 -load-pass-plugin=$(polyopt plugin) -passes=polyopt lu.ll -S
  clang-22 -O2 -flto=thin -fuse-ld=lld-22 -Wl,--load-pass-plugin=$(polyopt plugin) *.c";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the path of the pass plugin for clang, flang, opt and lld
    #[command(after_help = HELP)]
    Plugin {
        /// Put it into this folder [default: the package's, or else one in the user's cache]
        #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
        output: Option<PathBuf>,
    },
    #[command(hide = true)]
    ServePlugin,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Command::Plugin { output } => {
                let plugin =
                    output.map_or_else(files::plugin, |folder| files::install(&std::path::absolute(folder)?))?;
                crate::cli::output::print([plugin.as_os_str().as_bytes(), b"\n"].concat())?
            }
            Command::ServePlugin => serve::serve()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
