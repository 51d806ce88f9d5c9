//! Compiles the pass plugin, which the executable embeds.

use std::path::PathBuf;
use std::process::Command;

const NEEDS: &str = "clang-22 and llvm-22-dev are needed to build polyopt; see docs/install.md";

fn main() {
    let variable = |name: &str| std::env::var(name).unwrap_or_default();
    let is_linux = variable("CARGO_CFG_TARGET_OS") == "linux";
    // libLLVM carries isl under the same names. Ours must not be exported in its place.
    if is_linux {
        println!("cargo::rustc-link-arg=-Wl,--exclude-libs,ALL");
    }
    println!("cargo::rerun-if-changed=plugin");
    let flags = Command::new(variable("DEP_LLVM_22_CONFIG_PATH")).arg("--cxxflags").output().expect(NEEDS).stdout;
    for (source, library) in [("loader", "polyopt.so"), ("pass", "pass.so")] {
        let status = Command::new("clang++-22")
            .args(String::from_utf8_lossy(&flags).split_whitespace())
            .args(["-O1", "-DNDEBUG", "-fPIC", "-fvisibility=hidden", "-shared", "-DPOLYOPT_LLVM=22"])
            .arg(format!("-DPOLYOPT_VERSION=\"{}\"", variable("CARGO_PKG_VERSION")))
            // The host has LLVM's symbols.
            .arg(if is_linux { "-s" } else { "-Wl,-undefined,dynamic_lookup" })
            .args([&format!("plugin/{source}.cpp"), "-o"])
            .arg(PathBuf::from(variable("OUT_DIR")).join(library))
            .status();
        assert!(status.is_ok_and(|status| status.success()), "{NEEDS}");
    }
}
