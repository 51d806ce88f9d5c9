//! Records the commit that the harness is built from.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}

fn main() {
    println!("cargo::rustc-env=POLYOPT_COMMIT={}", git(&["rev-parse", "HEAD"]).as_deref().unwrap_or("unknown"));
    let head_log = git(&["rev-parse", "--git-path", "logs/HEAD"]);
    // The folders are embedded whole, so a new file in one must cause a rebuild too.
    for path in ["kernels", "everyday", "setups", "driver", "openblas", "cublas", "dashboard", "papers"]
        .into_iter()
        .chain(head_log.as_deref())
    {
        println!("cargo::rerun-if-changed={path}");
    }
}
