//! Stable rustc loads no plugin. So it is told to leave code generation to the linker, and lld loads the plugin.

use super::Invocation;
use crate::plugin::files;
use crate::plugin::settings::Settings;
use crate::tools::Tool;
use anyhow::Result;
use polyopt_polybench::say;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

const STATIC_LIBRARY: &str = "another linker will read the objects of a static library";

/// The values of an option, whether they are joined to it or follow it.
fn values(words: &[OsString], short: &str, long: &str) -> Vec<String> {
    let (mut words, mut values) = (words.iter().map(|word| word.to_string_lossy()), Vec::new());
    while let Some(word) = words.next() {
        let joined = word.strip_prefix(long).and_then(|rest| rest.strip_prefix('=')).or(word.strip_prefix(short));
        values.extend(if word == short || word == long {
            words.next().map(String::from)
        } else {
            joined.map(String::from)
        });
    }
    values
}

fn version() -> Result<String> {
    let output = Tool::Rustc.command().arg("-vV").output().map_err(|error| Tool::Rustc.missing(error))?;
    anyhow::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// cargo builds anew when this text changes.
pub fn describe(settings: &Settings) -> Result<ExitCode> {
    let own = format!("polyopt: {} {}\n", env!("CARGO_PKG_VERSION"), settings.as_variable());
    crate::cli::output::print(version()? + &own).map(|()| ExitCode::SUCCESS)
}

/// Why lld cannot finish what this command begins.
fn obstacle(flags: &[OsString]) -> Result<Option<String>> {
    let (version, (own, ..)) = (version()?, inkwell::support::get_llvm_version());
    let field = |name: &str| version.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let listed = |long: &str| values(flags, "\0", long).join(",");
    let is_code = |kind: &str| ["asm", "obj", "llvm"].iter().any(|start| kind.starts_with(start));
    let target = Some(listed("--target")).filter(|target| !target.is_empty()).unwrap_or(field("host: ").into());
    Ok(
        if field("LLVM version: ")
            .split('.')
            .next()
            .and_then(|major| major.parse().ok())
            .is_none_or(|major: u32| major > own)
        {
            Some(format!("this rustc's LLVM is newer than {own}"))
        } else if target != field("host: ") || !target.contains("-linux") {
            Some("only programs for this machine, under Linux, are linked with the plugin".into())
        } else if listed("--crate-type").contains("staticlib") {
            Some(STATIC_LIBRARY.into())
        } else {
            listed("--emit").split(',').any(is_code).then(|| "the plugin works only in the linker".into())
        },
    )
}

pub fn rustc(Invocation { settings, flags, rest }: &Invocation) -> Result<Command> {
    let mut command = Tool::Rustc.command();
    command.args(flags);
    if let Some(obstacle) = obstacle(flags)? {
        settings.verbose.then(|| say!("polyopt: left alone: {obstacle}"));
    } else {
        let codegen = values(flags, "-C", "--codegen");
        let level = codegen.iter().rev().find_map(|option| option.strip_prefix("opt-level="));
        let is_optimized = level.map_or(flags.contains(&"-O".into()), |level| matches!(level, "1" | "2" | "3"));
        // Whatever its own level, a crate may link others that are still bitcode.
        let [mut linker, mut plugin] = ["-Clinker=", "-Clink-arg=-Wl,--load-pass-plugin="].map(OsString::from);
        linker.push(Tool::Clang.program());
        plugin.push(files::plugin()?);
        command.args([linker, "-Clink-arg=-fuse-ld=lld-22".into(), plugin]);
        command.args(is_optimized.then_some("-Clinker-plugin-lto"));
        let has_debug_info =
            flags.contains(&"-g".into()) || codegen.iter().any(|option| option.starts_with("debuginfo="));
        if settings.speaks_of_nests() && !has_debug_info {
            command.args(["-g", "-Cstrip=debuginfo"]);
        }
        // rustc would keep what the linker says to itself.
        command.args(settings.verbose.then_some("--force-warn=linker-messages"));
    }
    command.args(rest);
    Ok(command)
}

pub fn cargo(Invocation { flags, rest, .. }: &Invocation) -> Result<Command> {
    let mut command = Tool::Cargo.command();
    command.args(flags).args(rest);
    if let Some(obstacle) = obstacle(flags)?.or(has_static_library(flags).then(|| STATIC_LIBRARY.into())) {
        say!("polyopt: warning: cargo runs without polyopt: {obstacle}");
        return Ok(command);
    }
    let compiler = files::plugin()?.with_file_name(files::RUSTC_LINK);
    let own = std::env::var_os("RUSTC").filter(|own| *own != compiler).unwrap_or(Tool::Rustc.program());
    command.env(Tool::Rustc.variable(), own).env("RUSTC", compiler).env("CARGO_CACHE_RUSTC_INFO", "0");
    Ok(command)
}

/// Its dependencies would be compiled before rustc learns of it.
fn has_static_library(flags: &[OsString]) -> bool {
    let manifest = values(flags, "\0", "--manifest-path").pop().map(|path| format!("--manifest-path={path}"));
    let output = Tool::Cargo.command().args(["metadata", "--no-deps", "--format-version=1"]).args(manifest).output();
    let metadata: serde_json::Value =
        output.ok().and_then(|own| serde_json::from_slice(&own.stdout).ok()).unwrap_or_default();
    let list = |value: &serde_json::Value, key: &str| value[key].as_array().cloned().unwrap_or_default();
    let mut targets = list(&metadata, "packages").into_iter().flat_map(|package| list(&package, "targets"));
    targets.any(|target| list(&target, "crate_types").contains(&"staticlib".into()))
}
