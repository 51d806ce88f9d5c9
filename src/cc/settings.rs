//! Tells polyopt's own options from clang's.

use super::response_file;
use crate::Options;
use crate::cli::arguments::Arguments;
use clap::{Args, FromArgMatches};
use std::ffi::{OsStr, OsString};
use std::path::Path;

const PREFIX: &str = "--polyopt-";
const VARIABLE: &str = "POLYOPT_FLAGS";
const VERBOSE: &str = "verbose";
/// Those of the main command that mean something in a build. The last of a name wins.
const SINGLE: [&str; 7] = ["tile", "threads", "no-parallel", "gpu", "fast-math", "force", "trace"];
const REPEATABLE: [&str; 2] = ["function", "gpu-arch"];

pub struct Settings {
    pub options: Options,
    pub verbose: bool,
}

fn is_ours(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

fn name_of(flag: &str) -> &str {
    flag.split_once('=').map_or(flag, |(name, _)| name)
}

impl Settings {
    /// Also returns the arguments that are left for clang.
    pub fn take_from(words: Vec<OsString>) -> Result<(Settings, Vec<OsString>), String> {
        let mut words = response_file::expand(words, is_ours).into_iter();
        let (ours, mut theirs): (Vec<_>, Vec<_>) =
            words.by_ref().take_while(|word| word != "--").partition(|word| is_ours(word));
        // The `--` is dropped, so that libraries can be added after these files.
        let as_file = |file: OsString| {
            let looks_like_flag = file.len() > 1 && file.as_encoded_bytes().starts_with(b"-");
            if looks_like_flag { Path::new(".").join(file).into() } else { file }
        };
        theirs.extend(words.map(as_file));

        let variable = std::env::var_os(VARIABLE).unwrap_or_default();
        let variable = variable.to_string_lossy();
        let given = variable.split_whitespace().map(|word| (word.into(), format!(" in {VARIABLE}")));
        let given = given.chain(ours.iter().map(|word| (word.to_string_lossy(), String::new())));
        let (mut flags, mut verbose) = (Vec::<String>::new(), false);
        for (word, place) in given {
            let flag = word.strip_prefix(PREFIX).or(word.strip_prefix("--"));
            let flag = flag.ok_or(format!("`{word}`{place} is not an option; a value follows its option after `=`"))?;
            match name_of(flag) {
                _ if flag == VERBOSE => verbose = true,
                name if REPEATABLE.contains(&name) => flags.push(flag.into()),
                name if SINGLE.contains(&name) => {
                    flags.retain(|earlier| name_of(earlier) != name);
                    flags.push(flag.into());
                }
                _ => return Err(format!("unknown option `{word}`{place}")),
            }
        }
        Ok((Settings { options: parse(&flags)?, verbose }, theirs))
    }
}

/// With the main command's parser, so that the two cannot come to differ.
fn parse(flags: &[String]) -> Result<Options, String> {
    let words = ["polyopt".into(), "-".into()].into_iter().chain(flags.iter().map(|flag| format!("--{flag}")));
    let matches = Arguments::augment_args(clap::Command::new("polyopt")).try_get_matches_from(words);
    let arguments = matches.and_then(|matches| Arguments::from_arg_matches(&matches)).map_err(|error| {
        let text = error.to_string();
        let complaint = text.split("\n\n").next().unwrap_or_default();
        complaint.trim_start_matches("error: ").replace("'--", &format!("'{PREFIX}"))
    })?;
    arguments.misuse().map_or_else(|| Ok(arguments.options()), |misuse| Err(misuse.into()))
}
