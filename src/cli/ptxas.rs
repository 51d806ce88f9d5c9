//! Asks NVIDIA's assembler, where it is installed, what each kernel needs.

use crate::pipeline::Analysis;
use anyhow::{Context, Result, bail};
use polyopt_model::Backend;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

const ARCHITECTURE: &str = "sm_90";

fn find() -> Option<OsString> {
    let on_path = || {
        let path = std::env::var_os("PATH")?;
        std::env::split_paths(&path).map(|folder| folder.join("ptxas")).find(|file| file.is_file()).map(Into::into)
    };
    std::env::var_os("PTXAS").filter(|name| !name.is_empty()).or_else(on_path)
}

/// Fills in the report's registers and spills. A failure only earns a note, since the output does not need `ptxas`.
pub fn add_to_report(analysis: &mut Analysis, folder: &Path) {
    let Some(ptxas) = find() else { return };
    match assemble(Path::new(&ptxas), analysis, folder) {
        Ok(log) => {
            for kernel in analysis.report.scops.iter_mut().flat_map(|nest| &mut nest.kernels) {
                let entry = log.split_once(&format!("entry function '{}'", kernel.name)).map_or("", |(_, rest)| rest);
                kernel.registers = number_before(" registers", entry);
                kernel.spill_bytes = number_before(" bytes spill stores", entry);
            }
        }
        Err(error) => analysis.report.notes.push(format!("the report has no registers or spills: {error:#}")),
    }
}

/// Returns the assembler's log.
fn assemble(ptxas: &Path, analysis: &Analysis, folder: &Path) -> Result<String> {
    let source = folder.join("kernels.ptx");
    std::fs::write(&source, analysis.device_code(Backend::Cuda)?)?;
    let mut command = Command::new(ptxas);
    command.args(["-v", "-arch", ARCHITECTURE]).arg(&source).arg("-o").arg(source.with_extension("cubin"));
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {}", ptxas.display()))?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    if !output.status.success() {
        bail!("{} ended with {}: {}", ptxas.display(), output.status, log.lines().next().unwrap_or_default());
    }
    Ok(log)
}

fn number_before(words: &str, text: &str) -> Option<u64> {
    text.split_once(words)?.0.rsplit(' ').next()?.parse().ok()
}
