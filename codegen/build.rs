//! Compiles the run-time support to bitcode, which the crate embeds.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    for unit in ["support", "gpu"] {
        let status = Command::new("clang-22")
            .args(["--target=x86_64-unknown-linux-gnu", "-O1", "-fPIC", "-ffreestanding", "-fno-stack-protector"])
            .args(["-fno-ident", "-Wall", "-Wextra", "-emit-llvm", "-c", &format!("runtime/{unit}.c"), "-o"])
            .arg(out.join(format!("{unit}.bc")))
            .status();
        assert!(status.is_ok_and(|status| status.success()), "clang-22 is needed to build polyopt; run scripts/setup");
    }
}
