//! Compiles the run-time support to bitcode, which the crate embeds.

use std::path::PathBuf;
use std::process::Command;

const TARGET: &str = "--target=x86_64-unknown-linux-gnu";

fn clang(command: &mut Command) {
    let status = command.args([TARGET, "-emit-llvm"]).status();
    assert!(status.is_ok_and(|status| status.success()), "clang-22 is needed to build polyopt; see docs/install.md");
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=runtime");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    for unit in ["support", "gpu"] {
        let [text, bitcode] = ["ll", "bc"].map(|extension| out.join(unit).with_extension(extension));
        clang(
            Command::new("clang-22")
                .args(["-O1", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-fno-ident", "-Wall", "-Wextra"])
                .args(["-S", &format!("runtime/{unit}.c"), "-o"])
                .arg(&text),
        );
        // Merged into a user's module, flags would clash with -fshort-wchar and switch off -fcf-protection.
        std::fs::write(&text, std::fs::read_to_string(&text)?.replace("!llvm.module.flags =", "; "))?;
        clang(
            Command::new("clang-22").args(["-Xclang", "-disable-llvm-passes", "-c"]).arg(&text).arg("-o").arg(bitcode),
        );
    }
    Ok(())
}
