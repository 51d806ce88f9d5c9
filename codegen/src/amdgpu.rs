//! Compiles and links kernels for AMD's GPUs.

use crate::text::ModuleText;
use crate::{Error, bundle, llvm};
use inkwell::context::Context;
use inkwell::module::FlagBehavior;
use inkwell::targets::FileType;
use std::collections::BTreeSet;
use std::process::{Command, Stdio};

const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// The Instinct MI200 and MI300 series.
const DEFAULT_ARCHITECTURES: [&str; 2] = ["gfx90a", "gfx942"];

/// Those that LLVM 22 knows, from gfx9 on. It aborts on a name that it does not know.
#[rustfmt::skip]
pub const AMD_ARCHITECTURES: &[&str] = &[
    "gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c", "gfx942", "gfx950",
    "gfx1010", "gfx1011", "gfx1012", "gfx1013",
    "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036",
    "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153",
    "gfx1200", "gfx1201", "gfx1250", "gfx1251",
    "gfx9-generic", "gfx9-4-generic", "gfx10-1-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic",
];

/// A bundle with a code object for each architecture, or for the default ones if none is named.
pub fn compile(module: &ModuleText, architectures: &[String]) -> Result<Vec<u8>, Error> {
    let mut architectures: BTreeSet<&str> = architectures.iter().map(String::as_str).collect();
    if architectures.is_empty() {
        architectures.extend(DEFAULT_ARCHITECTURES);
    }
    let entry = |architecture| Ok((format!("hipv4-{TRIPLE}--{architecture}"), link(&object(module, architecture)?)?));
    Ok(bundle::pack(&architectures.into_iter().map(entry).collect::<Result<Vec<_>, Error>>()?))
}

fn object(module: &ModuleText, architecture: &str) -> Result<Vec<u8>, Error> {
    if !AMD_ARCHITECTURES.contains(&architecture) {
        let known = AMD_ARCHITECTURES.join(", ");
        return Err(Error::Input(format!(
            "`{architecture}` is not an AMD GPU architecture\n  hint: known are {known}"
        )));
    }
    let (context, machine) = (Context::create(), llvm::target_machine(TRIPLE, architecture, "")?);
    let module = llvm::parse_own(&context, &module.finish(TRIPLE, &llvm::layout_of(&machine)))?;
    // Every ROCm 6 loads version 5, but generic architectures exist only from version 6 on.
    let version = context.i32_type().const_int(if architecture.ends_with("-generic") { 600 } else { 500 }, false);
    module.add_basic_value_flag("amdhsa_code_object_version", FlagBehavior::Error, version);
    llvm::run_passes(&module, "default<O2>", &machine)?;
    llvm::compile(&module, &machine, FileType::Object)
}

fn linker() -> std::ffi::OsString {
    std::env::var_os("POLYOPT_LLD").unwrap_or("ld.lld-22".into())
}

/// Whether the linker that AMD's code objects need is installed.
pub fn can_link_for_amd() -> bool {
    Command::new(linker()).arg("--version").stdin(Stdio::null()).output().is_ok()
}

/// HIP loads only shared objects.
fn link(object: &[u8]) -> Result<Vec<u8>, Error> {
    let no_file = |error| Error::Input(format!("cannot use a temporary file: {error}"));
    let folder = tempfile::tempdir().map_err(no_file)?;
    let [input, output] = ["kernels.o", "kernels.hsaco"].map(|name| folder.path().join(name));
    std::fs::write(&input, object).map_err(no_file)?;
    let lld = linker();
    let mut command = Command::new(&lld);
    command.args(["-shared", "--no-undefined"]).arg(&input).arg("-o").arg(&output).stdin(Stdio::null());
    let linked = command.output().map_err(|error| {
        let hint = "AMD's code objects need it; install lld-22, or name its ld.lld in POLYOPT_LLD";
        Error::Input(format!("cannot run {}: {error}\n  hint: {hint}", lld.display()))
    })?;
    if !linked.status.success() {
        return Err(Error::Bug(format!("{} failed: {}", lld.display(), String::from_utf8_lossy(&linked.stderr))));
    }
    std::fs::read(output).map_err(no_file)
}
