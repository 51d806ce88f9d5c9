//! polyopt's options in a build. They reach the plugin through the environment.

use crate::Options;
use crate::cli::arguments::Arguments;
use crate::directives::Directives;
use crate::stand_ins::response_file::split;
use clap::{Args, FromArgMatches};
use std::ffi::OsString;

pub const PREFIX: &str = "--polyopt-";
pub const VARIABLE: &str = "POLYOPT_FLAGS";
const VERBOSE: &str = "verbose";
/// Those of the main command that mean something in a build. The last of a name wins.
const SINGLE: [&str; 8] = ["tile", "threads", "no-parallel", "gpu", "fast-math", "force", "trace", "profile"];
const REPEATABLE: [&str; 3] = ["function", "gpu-arch", "schedule"];

pub struct Settings {
    pub options: Options,
    pub directives: Directives,
    pub verbose: bool,
    /// Without their dashes.
    flags: Vec<String>,
}

fn name_of(flag: &str) -> &str {
    flag.split_once('=').map_or(flag, |(name, _)| name)
}

impl Settings {
    /// Those of the environment, and then these words.
    pub fn with(words: &[OsString]) -> Result<Settings, String> {
        let variable = split(std::env::var_os(VARIABLE).unwrap_or_default().as_encoded_bytes());
        let given = variable.iter().map(|word| (word, format!(" in {VARIABLE}")));
        let mut flags = Vec::<String>::new();
        for (word, place) in given.chain(words.iter().map(|word| (word, String::new()))) {
            let word = word.to_string_lossy();
            let flag = word.strip_prefix(PREFIX).or(word.strip_prefix("--"));
            let flag = flag.ok_or(format!("`{word}`{place} is not an option; a value follows its option after `=`"))?;
            match name_of(flag) {
                name if REPEATABLE.contains(&name) => {}
                name if SINGLE.contains(&name) || flag == VERBOSE => flags.retain(|earlier| name_of(earlier) != name),
                _ => return Err(format!("unknown option `{word}`{place}")),
            }
            // cargo compiles each crate in its own folder.
            let file = flag.strip_prefix("schedule=").and_then(|file| std::path::absolute(file).ok());
            flags.push(file.map_or(flag.into(), |file| format!("schedule={}", file.display())));
        }
        let arguments = parse(&flags)?;
        let directives = arguments.flags.directives(&arguments.source).map_err(|error| format!("{error:#}"))?;
        Ok(Settings { options: arguments.options(), directives, verbose: flags.contains(&VERBOSE.into()), flags })
    }

    pub fn speaks_of_nests(&self) -> bool {
        self.verbose || self.options.profile
    }

    /// The value of [`VARIABLE`] that gives these settings.
    pub fn as_variable(&self) -> String {
        let quoted = |flag: &String| format!("\"--{}\"", flag.replace('\\', "\\\\").replace('"', "\\\""));
        Vec::from_iter(self.flags.iter().map(quoted)).join(" ")
    }
}

/// With the main command's parser, so that the two cannot come to differ.
fn parse(flags: &[String]) -> Result<Arguments, String> {
    let own = flags.iter().filter(|&flag| flag != VERBOSE).map(|flag| format!("--{flag}"));
    let words = ["polyopt".into(), "-".into()].into_iter().chain(own);
    let matches = Arguments::augment_args(clap::Command::new("polyopt")).try_get_matches_from(words);
    let arguments = matches.and_then(|matches| Arguments::from_arg_matches(&matches)).map_err(|error| {
        let text = error.to_string();
        let complaint = text.split("\n\n").next().unwrap_or_default();
        complaint.trim_start_matches("error: ").replace("'--", &format!("'{PREFIX}"))
    })?;
    arguments.misuse().map_or(Ok(arguments), |misuse| Err(misuse.into()))
}
