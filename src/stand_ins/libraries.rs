//! Gives a link the parts of the C library that glibc kept in files of their own before version 2.34.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

const LIBRARIES: [&str; 4] = ["-Wl,--push-state,--as-needed", "-lpthread", "-ldl", "-Wl,--pop-state"];

/// The arguments to add for a driver, if it links with such a library.
pub fn needed_by(driver: &Command, files: &[OsString]) -> &'static [&'static str] {
    if driver.get_args().any(|word| word == "-c" || word == "-S" || word == "-E") {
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
    // Later versions have only an empty archive of this name.
    let has_own_file =
        |word: &&str| word.strip_prefix("-L").is_some_and(|folder| Path::new(folder).join("libpthread.so").exists());
    if linker.contains(&"-lc") && linker.iter().any(has_own_file) { &LIBRARIES } else { &[] }
}
