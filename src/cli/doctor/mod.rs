//! `polyopt doctor`: what works on this machine, and how to get the rest.

mod checks;
mod gpu;

use super::flags::Backend;
use super::output::print;
use anyhow::{Context, Result};
use checks::{Examiner, Finding};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Instead, run a kernel of each shape on the GPU, compare all bits with the CPU, and time it
    #[arg(long, value_name = "BACKEND", num_args = 0..=1, require_equals = true, default_missing_value = "auto", ignore_case = true)]
    gpu: Option<Backend>,
    /// With --gpu: the side of the matrices
    #[arg(long, default_value_t = 1024, requires = "gpu", value_parser = clap::value_parser!(u32).range(16..=4096))]
    size: u32,
    /// With --gpu: the results file
    #[arg(long, value_name = "FILE.json", default_value = "polyopt-gpu.json", requires = "gpu")]
    out: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let examiner = Examiner::new().context("cannot prepare a temporary folder")?;
    if let Some(backend) = arguments.gpu {
        return gpu::run(&examiner, backend, arguments.size, &arguments.out);
    }
    let clang = checks::clang();
    let has_clang = clang.works;
    let mut needed = vec![checks::llvm(), checks::isl(), clang];
    needed.extend(has_clang.then(|| [examiner.threads(), examiner.plugin()]).into_iter().flatten());
    show("Needed", &needed)?;
    if has_clang {
        show("\nFor --gpu", &examiner.gpus())?;
        show("\nFor polyopt bench", &examiner.peers())?;
    } else {
        print("\nThreads, GPUs and other tools cannot be tried without clang.\n")?;
    }
    Ok(if needed.iter().all(|finding| finding.works) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show(heading: &str, findings: &[Finding]) -> Result<()> {
    let mut text = format!("{heading}\n");
    for Finding { name, works, detail, remedy } in findings {
        text += &format!("  {:8} {name:9} {detail}\n", if *works { "ok" } else { "missing" });
        text.extend(remedy.iter().map(|remedy| format!("  {:18} hint: {remedy}\n", "")));
    }
    print(text)
}
