//! Gives a link the parts of the C library that glibc kept in files of their own before version 2.34.

use crate::tools::Tool;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

const LIBRARIES: [&str; 4] = ["-Wl,--push-state,--as-needed", "-lpthread", "-ldl", "-Wl,--pop-state"];

/// The arguments to add for a driver, if it links with such a library.
pub fn needed_by(tool: Tool, driver: &Command, files: &[OsString]) -> &'static [&'static str] {
    let has = |test: fn(&str) -> bool| driver.get_args().any(|word| test(&word.to_string_lossy()));
    // Asking the driver takes as long as compiling a small file.
    let is_for_this_system = std::env::var_os(tool.variable()).is_none()
        && !has(|word| word.starts_with('@') || ["sysroot", "target", "config"].iter().any(|part| word.contains(part)));
    if has(|word| ["-c", "-S", "-E"].contains(&word)) || (is_for_this_system && !is_split_on_this_system()) {
        return &[];
    }
    let listing = Command::new(driver.get_program())
        .args(driver.get_args())
        .arg("-###")
        .args(files)
        .stdin(Stdio::null())
        .output();
    let jobs = listing.map(|output| String::from_utf8_lossy(&output.stderr).into_owned()).unwrap_or_default();
    let linker = Vec::from_iter(jobs.lines().last().unwrap_or_default().split('"'));
    let is_split = linker.iter().filter_map(|word| word.strip_prefix("-L")).any(has_own_file);
    if linker.contains(&"-lc") && is_split { &LIBRARIES } else { &[] }
}

/// Later versions have only an empty archive of this name.
fn has_own_file(folder: &str) -> bool {
    Path::new(folder).join("libpthread.so").exists()
}

fn is_split_on_this_system() -> bool {
    [&format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH), "/usr/lib64", "/usr/lib"].into_iter().any(has_own_file)
}
