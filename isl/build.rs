//! Links the isl that comes with LLVM's Polly. It has small integers, and runs on any CPU.

fn main() {
    println!("cargo::rustc-link-search=native={}", std::env::var("DEP_LLVM_22_LIBDIR").unwrap_or_default());
    println!("cargo::rustc-link-lib=static=PollyISL");
    println!("cargo::rerun-if-changed=build.rs");
}
