//! `polyopt FILE`: optimises one file, and writes, runs or verifies the result.

use super::arguments::Arguments;
use super::builder::Builder;
use super::exit::{EXIT_BUG, EXIT_MISMATCH};
use super::formats::Emit;
use super::input::Purpose;
use super::output::{self, Contents, Output};
use super::run::Runner;
use super::verify::Verifier;
use super::{drivers, input, ptxas};
use crate::Gpu;
use crate::directives::Directives;
use crate::pipeline::Analysis;
use anyhow::{Context as _, Result};
use inkwell::context::Context;
use polyopt_codegen::Instruments;
use polyopt_model::{pass_times, timed};
use polyopt_polybench::say;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (product, options) = (arguments.product(), arguments.options());
    let Arguments { source, flags, program, .. } = arguments;
    let inputs = program.more.iter().map(PathBuf::as_path).chain([source.path()]);
    let mut taken: Vec<&Path> = inputs.chain(flags.schedule_files()).collect();
    let claim = |(emit, path): &(Emit, PathBuf)| match emit {
        Emit::Jscop | Emit::Schedule => Output::claim_file_or_folder(path, &taken),
        _ => Output::claim(path, *emit == Emit::Exe, &taken),
    };
    let output = product.as_ref().map(claim).transpose()?;
    taken.extend(product.iter().map(|(_, path)| path.as_path()));
    let report_file = arguments.report.as_ref().map(|path| Output::claim(path, false, &taken)).transpose()?;

    let is_for_export = matches!(product, Some((Emit::Jscop | Emit::Schedule | Emit::C, _)));
    let (context, directives) = (Context::create(), Directives { is_for_export, ..flags.directives(source)? });
    let purpose = match (arguments.links(), arguments.verify && product.is_none()) {
        (_, true) => Purpose::Comparison,
        (true, _) => Purpose::Program,
        _ => Purpose::File,
    };
    let (module, target) = timed("read", || input::load(&context, source, flags, purpose))?;
    let mut analysis = Analysis::with_directives(&module, &target, &options, arguments.verify, &directives)?;
    let builder = Builder::new(source, program, &target)?;
    let plain = options.instruments();
    let contents = product.as_ref().map(|(emit, _)| builder.produce(&mut analysis, *emit, plain)).transpose();
    let recording = Instruments { record: true, ..plain };
    let wanted = [
        (arguments.run, "program", plain),
        (arguments.verify, "original", Instruments { originals_only: true, trace: false, ..recording }),
        (arguments.verify, "optimized", recording),
    ];
    let programs = wanted
        .iter()
        .filter(|build| build.0)
        .map(|&(_, name, instruments)| builder.executable(&mut analysis, name, instruments));
    let programs: Result<Vec<PathBuf>> = programs.collect();
    if report_file.is_some() && analysis.has_offloads() && matches!(options.gpu, Some(Gpu::Automatic | Gpu::Cuda)) {
        ptxas::add_to_report(&mut analysis, builder.folder.path());
    }

    let outlook = options.gpu.filter(|_| analysis.has_offloads()).map(drivers::outlook);
    analysis.report.to_string().lines().for_each(|line| say!("{line}"));
    outlook.iter().for_each(|outlook| say!("note: {outlook}"));
    if arguments.time_passes {
        pass_times().iter().for_each(|(pass, time)| say!("{:8.1} ms  {pass}", time.as_secs_f64() * 1e3));
    }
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
            let verifier = Verifier::new(program, flags, &module);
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
