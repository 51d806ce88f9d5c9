//! The `polyopt` command.

pub(crate) mod arguments;
mod clang;
mod commands;
mod compare;
mod doctor;
mod drivers;
mod input;
mod installation;
mod manual;
mod output;
mod ptxas;
mod verify;

use crate::pipeline::{Analysis, convert};
use crate::{Error, Gpu};
use anyhow::{Context as _, Result, bail};
use arguments::{Arguments, CommandLine, Emit};
use clap::{CommandFactory, Parser};
use inkwell::context::Context;
use inkwell::module::Module;
use output::Output;
use polyopt_codegen::{Instruments, Target};
use polyopt_model::Backend;
use polyopt_polybench::say;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const EXIT_BAD_INPUT: u8 = 1;
const EXIT_BUG: u8 = 3;
const EXIT_MISMATCH: u8 = 4;

pub fn command_line() -> ExitCode {
    let CommandLine { command, optimize: arguments } = CommandLine::parse_from(crate::cc::process_arguments());
    if let Some(misuse) = arguments.misuse() {
        CommandLine::command().error(clap::error::ErrorKind::ArgumentConflict, misuse).exit();
    }
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match command {
        Some(command) => command.run(),
        None => optimize(&arguments),
    }));
    let outcome =
        outcome.unwrap_or_else(|_| Err(Error::Bug("a panic, whose message is above; please report it".into()).into()));
    outcome.unwrap_or_else(|error| {
        say!("error: {error:#}");
        ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Bug(_))) { EXIT_BUG } else { EXIT_BAD_INPUT })
    })
}

fn optimize(arguments: &Arguments) -> Result<ExitCode> {
    let (product, options) = (arguments.product(), arguments.options());
    let mut taken: Vec<&Path> = arguments.more.iter().map(PathBuf::as_path).chain([arguments.input()]).collect();
    let output = product.as_ref().map(|(emit, path)| Output::claim(path, *emit == Emit::Exe, &taken)).transpose()?;
    taken.extend(product.iter().map(|(_, path)| path.as_path()));
    let report_file = arguments.report.as_ref().map(|path| Output::claim(path, false, &taken)).transpose()?;

    let context = Context::create();
    let (module, target) = load_for_target(&context, arguments)?;
    if let Some(missing) =
        arguments.functions.iter().find(|name| module.get_function(name).is_none_or(|f| f.count_basic_blocks() == 0))
    {
        bail!(
            "{} defines no function `{missing}`\n  hint: C++, Rust and Fortran names are mangled; use the name in the IR",
            arguments.input().display()
        );
    }
    let mut analysis = Analysis::of(&module, &target, &options, arguments.verify)?;
    let workshop =
        Workshop { arguments, target: &target, folder: tempfile::tempdir().context("cannot make a temporary folder")? };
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
    let files = output.iter().zip(contents).chain(report_file.iter().zip([json.into_bytes()]));
    files
        .map(|(file, contents)| file.stage(contents))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .try_for_each(output::Staged::commit)?;
    product
        .iter()
        .filter(|_| output.iter().all(|output| !output.is_stdout()))
        .for_each(|(_, path)| say!("wrote {}", path.display()));

    let status = match &programs[..] {
        [program] => {
            let status = Command::new(program).args(&arguments.program).status().context("cannot run the program")?;
            status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
        }
        [original, optimized] => {
            let has_timer = module.get_function("polybench_timer_print").is_some();
            if verify::agree(arguments, &analysis.report, [original, optimized], has_timer)? {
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

/// The input, moved to the target that the options ask for.
fn load_for_target<'ctx>(context: &'ctx Context, arguments: &Arguments) -> Result<(Module<'ctx>, Target)> {
    let with_cpu = |target: Target| -> Result<Target> {
        let target = match arguments.cpu.as_deref() {
            None => return Ok(target),
            Some("native") if target.architecture() == Target::native().architecture() => {
                return Ok(Target { triple: target.triple, ..Target::native() });
            }
            Some(cpu) => Target { cpu: cpu.into(), features: String::new(), ..target },
        };
        clang::check_cpu(&target).map(|()| target)
    };
    let named = arguments
        .target
        .as_deref()
        .map(|name| if name.eq_ignore_ascii_case("native") { Target::native() } else { Target::named(name) });
    if let Some(unsupported) = named.as_ref().filter(|target| !target.is_supported()) {
        bail!(
            "polyopt writes no code for `{}`\n  hint: it knows x86_64 and aarch64, on Linux and macOS",
            unsupported.triple
        );
    }
    if input::is_c(arguments.input()) {
        let target = with_cpu(named.unwrap_or_else(Target::native))?;
        return Ok((input::load(context, arguments, &target)?, target));
    }
    let module = input::load(context, arguments, &Target::native())?;
    let own = Target::of_module(&module);
    let target =
        with_cpu(named.unwrap_or_else(|| {
            if arguments.links() || own.triple.is_empty() { Target::native() } else { own.clone() }
        }))?;
    if target != own {
        let fuses = |target: &Target| {
            target.is_supported().then(|| target.machine().ok()).flatten().map(|machine| machine.fuses_multiply_add)
        };
        let has_choice =
            module.get_functions().any(|function| function.get_name().to_bytes().starts_with(b"llvm.fmuladd"));
        let defined = module.get_functions().find(|function| function.count_basic_blocks() > 0).filter(|_| has_choice);
        if defined
            .and_then(|function| fuses(&own.of_function(function)))
            .is_some_and(|before| Some(!before) == fuses(&target))
        {
            say!(
                "note: only one of the input's CPU and the new one has FMA, so `a * b + c` rounds differently, as with another -march"
            );
        }
        polyopt_codegen::retarget(&module, &target).map_err(convert)?;
    }
    Ok((module, target))
}

/// Turns an analysis into files.
struct Workshop<'a> {
    arguments: &'a Arguments,
    target: &'a Target,
    folder: tempfile::TempDir,
}

impl Workshop<'_> {
    fn module<'ctx>(
        &self,
        analysis: &mut Analysis<'_, 'ctx>,
        instruments: Instruments,
        polish: bool,
    ) -> Result<Module<'ctx>> {
        let module = analysis.build(instruments, polish)?;
        // The line numbers were only for the report.
        if input::is_c(self.arguments.input()) {
            module.strip_debug_info();
        }
        Ok(module)
    }

    fn produce(&self, analysis: &mut Analysis, emit: Emit, instruments: Instruments) -> Result<Vec<u8>> {
        Ok(match emit {
            Emit::Ir => self.module(analysis, instruments, true)?.print_to_string().to_bytes().to_vec(),
            Emit::Bc => polyopt_codegen::bitcode(&self.module(analysis, instruments, true)?),
            Emit::Obj => polyopt_codegen::compile_object(&self.module(analysis, instruments, false)?, self.target)
                .map_err(convert)?,
            Emit::Exe => std::fs::read(self.executable(analysis, "product", instruments)?)?,
            Emit::Ptx => analysis.device_code(Backend::Cuda)?,
            Emit::Spirv => analysis.device_code(Backend::OpenCl)?,
            Emit::Hsaco => analysis.device_code(Backend::Hip)?,
            Emit::Kernels => analysis.kernel_ir()?.into_bytes(),
            Emit::Loops => analysis.loops().into_bytes(),
        })
    }

    fn executable(&self, analysis: &mut Analysis, name: &str, instruments: Instruments) -> Result<PathBuf> {
        let (module, executable) = (self.module(analysis, instruments, false)?, self.folder.path().join(name));
        let object = self.folder.path().join("module.o");
        std::fs::write(&object, polyopt_codegen::compile_object(&module, self.target).map_err(convert)?)?;
        clang::link(self.arguments, self.target, &object, module.get_function("GOMP_parallel").is_some(), &executable)?;
        Ok(executable)
    }
}
