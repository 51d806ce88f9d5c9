//! Compiles the run-time support to bitcode, which the crate embeds.

use std::path::PathBuf;
use std::process::Command;

/// Each file, with its source and its target. The GPU launcher is the same for all targets.
const UNITS: [(&str, &str, &str); 5] = [
    ("gpu", "gpu", "x86_64-unknown-linux-gnu"),
    ("x86_64-linux", "support", "x86_64-unknown-linux-gnu"),
    ("aarch64-linux", "support", "aarch64-unknown-linux-gnu"),
    ("x86_64-macos", "support", "x86_64-apple-macosx11"),
    ("aarch64-macos", "support", "arm64-apple-macosx11"),
];

fn clang(target: &str, command: &mut Command) {
    let status = command.args(["-target", target, "-emit-llvm"]).status();
    assert!(status.is_ok_and(|status| status.success()), "clang-22 is needed to build polyopt; see docs/install.md");
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=runtime");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    for (unit, source, target) in UNITS {
        let [text, bitcode] = ["ll", "bc"].map(|extension| out.join(unit).with_extension(extension));
        clang(
            target,
            Command::new("clang-22")
                .args(["-O1", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-fno-ident", "-Wall", "-Wextra"])
                .args(["-S", &format!("runtime/{source}.c"), "-o"])
                .arg(&text),
        );
        // Merged into a user's module, flags would clash with -fshort-wchar and switch off -fcf-protection.
        std::fs::write(&text, std::fs::read_to_string(&text)?.replace("!llvm.module.flags =", "; "))?;
        clang(
            target,
            Command::new("clang-22").args(["-Xclang", "-disable-llvm-passes", "-c"]).arg(&text).arg("-o").arg(bitcode),
        );
    }
    Ok(())
}
