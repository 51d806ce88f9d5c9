//! `polyopt FILE`: optimises one file, and writes, runs or verifies the result.

use super::arguments::{Arguments, Emit};
use super::output::{self, Contents, Output};
use super::run::Runner;
use super::verify::Verifier;
use super::workshop::Workshop;
use super::{EXIT_BUG, EXIT_MISMATCH, drivers, input, ptxas};
use crate::Gpu;
use crate::pipeline::Analysis;
use anyhow::{Context as _, Result};
use inkwell::context::Context;
use polyopt_codegen::Instruments;
use polyopt_polybench::say;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (product, options) = (arguments.product(), arguments.options());
    let Arguments { source, wishes, program, .. } = arguments;
    let inputs = program.more.iter().map(PathBuf::as_path).chain([source.path()]);
    let mut taken: Vec<&Path> = inputs.chain(wishes.schedule_files()).collect();
    let claim = |(emit, path): &(Emit, PathBuf)| match emit {
        Emit::Jscop | Emit::Schedule => Output::claim_file_or_folder(path, &taken),
        _ => Output::claim(path, *emit == Emit::Exe, &taken),
    };
    let output = product.as_ref().map(claim).transpose()?;
    taken.extend(product.iter().map(|(_, path)| path.as_path()));
    let report_file = arguments.report.as_ref().map(|path| Output::claim(path, false, &taken)).transpose()?;

    let (context, guidance) = (Context::create(), wishes.guidance()?);
    let (module, target) = input::load(&context, source, wishes, arguments.links())?;
    let mut analysis = Analysis::guided(&module, &target, &options, arguments.verify, &guidance)?;
    let workshop = Workshop::new(source, program, &target)?;
    let plain = Instruments { trace: options.trace, ..Instruments::default() };
    let contents = product.as_ref().map(|(emit, _)| workshop.produce(&mut analysis, *emit, plain)).transpose();
    let recording = Instruments { record: true, ..plain };
    let wanted = [
        (arguments.run, "program", plain),
        (arguments.verify, "original", Instruments { originals_only: true, trace: false, ..recording }),
        (arguments.verify, "optimized", recording),
    ];
    let programs = wanted
        .iter()
        .filter(|build| build.0)
        .map(|&(_, name, instruments)| workshop.executable(&mut analysis, name, instruments));
    let programs: Result<Vec<PathBuf>> = programs.collect();
    if report_file.is_some() && analysis.has_offloads() && matches!(options.gpu, Some(Gpu::Automatic | Gpu::Cuda)) {
        ptxas::add_to_report(&mut analysis, workshop.folder.path());
    }

    let outlook = options.gpu.filter(|_| analysis.has_offloads()).map(drivers::outlook);
    analysis.report.to_string().lines().for_each(|line| say!("{line}"));
    outlook.iter().for_each(|outlook| say!("note: {outlook}"));
    let (contents, programs) = (contents?, programs?);
    let json = serde_json::to_string_pretty(&analysis.report)? + "\n";
    let files = output.iter().zip(contents).chain(report_file.iter().zip([Contents::File(json.into_bytes())]));
    output::write_all(files)?;
    product
        .iter()
        .filter(|_| output.iter().all(|output| !output.is_stdout()))
        .for_each(|(_, path)| say!("wrote {}", path.display()));

    let status = match &programs[..] {
        [executable] => {
            let status =
                Command::new(executable).args(&program.arguments).status().context("cannot run the program")?;
            status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
        }
        [original, optimized] => {
            let verifier = Verifier::new(program, wishes, &module);
            if verifier.agree(&Runner::new(program), &analysis.report, [original, optimized])? {
                0
            } else {
                EXIT_MISMATCH
            }
        }
        _ => 0,
    };
    Ok(ExitCode::from(if status == 0 && analysis.report.scops.iter().any(|nest| nest.internal_error) {
        EXIT_BUG
    } else {
        status
    }))
}
