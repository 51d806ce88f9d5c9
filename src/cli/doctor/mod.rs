//! `polyopt doctor`: what works on this machine, and how to get the rest.

mod checks;

use super::output::print;
use anyhow::{Context, Result};
use checks::{Examiner, Finding};
use std::process::ExitCode;

pub fn run() -> Result<ExitCode> {
    let examiner = Examiner::new().context("cannot prepare a temporary folder")?;
    let clang = checks::clang();
    let has_clang = clang.works;
    let mut needed = vec![checks::llvm(), checks::isl(), clang];
    needed.extend(has_clang.then(|| [examiner.threads(), examiner.plugin()]).into_iter().flatten());
    show("Needed", &needed)?;
    if has_clang {
        show("\nFor --gpu", &examiner.gpus())?;
        show("\nFor polyopt bench", &examiner.peers())?;
    } else {
        print("\nThreads, GPUs and peers cannot be tried without clang.\n")?;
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
