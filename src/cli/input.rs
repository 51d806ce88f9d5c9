//! Reads the input as a valid module, or says what is wrong with it.

use super::compilers::{self, Language};
use super::flags::{OptimizerFlags, Source};
use crate::names::is_among;
use crate::pipeline::convert;
use anyhow::{Context as _, Result, anyhow, bail};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use polyopt_codegen::Target;
use polyopt_polybench::say;
use std::io::Read;
use std::path::Path;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// How the lines at the top level of a module begin.
const IR_START: &str =
    r#"^(; ModuleID|source_filename|target (datalayout|triple)|define |declare |module asm|%.* = type |[@$!]\S* = )"#;

/// What the input is to become.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    File,
    Program,
    /// Programs for one CPU, which are set against each other.
    Comparison,
}

/// The input, moved to the target that the options ask for.
pub fn load<'ctx>(
    context: &'ctx Context,
    source: &Source,
    flags: &OptimizerFlags,
    purpose: Purpose,
) -> Result<(Module<'ctx>, Target)> {
    let (module, target) = for_target(context, source, purpose)?;
    let defined = || module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let is_missing =
        |name: &&String| !defined().any(|function| is_among(&module, function, std::slice::from_ref(name)));
    if let Some(missing) = flags.functions.iter().find(is_missing) {
        bail!("{} defines no function `{missing}`", source.path().display());
    }
    // LLVM's optimiser is still to come for these.
    if Language::of(source.path()).is_some() || purpose != Purpose::File {
        let is_wanted = |function: FunctionValue| {
            polyopt_scop::has_loops(function)
                && (flags.functions.is_empty() || is_among(&module, function, &flags.functions))
        };
        let optimizer = polyopt_codegen::Optimizer { level: 3, sees_other_files: false };
        polyopt_codegen::settle_multiply_adds(&module, is_wanted, optimizer, &target).map_err(convert)?;
    }
    Ok((module, target))
}

fn for_target<'ctx>(context: &'ctx Context, source: &Source, purpose: Purpose) -> Result<(Module<'ctx>, Target)> {
    let with_cpu = |target: Target| -> Result<Target> {
        let target = match source.cpu.as_deref() {
            None => return Ok(target),
            Some("native") if target.architecture() == Target::native().architecture() => {
                return Ok(Target { triple: target.triple, ..Target::native() });
            }
            Some(cpu) => Target { cpu: cpu.into(), features: String::new(), ..target },
        };
        compilers::check_cpu(&target).map(|()| target)
    };
    let named = source
        .target
        .as_deref()
        .map(|name| if name.eq_ignore_ascii_case("native") { Target::native() } else { Target::named(name) });
    if let Some(unsupported) = named.as_ref().filter(|target| !target.is_supported()) {
        bail!(
            "polyopt writes no code for `{}`\n  hint: it knows x86_64 and aarch64, on Linux and macOS",
            unsupported.triple
        );
    }
    if Language::of(source.path()).is_some() {
        let target = with_cpu(named.unwrap_or_else(Target::native))?;
        return Ok((read(context, source, &target)?, target));
    }
    let module = read(context, source, &Target::native())?;
    let own = Target::of_module(&module);
    let target = with_cpu(named.unwrap_or_else(|| {
        if purpose != Purpose::File || own.triple.is_empty() { Target::native() } else { own.clone() }
    }))?;
    if target != own {
        let fuses = |target: &Target| {
            target.is_supported().then(|| target.machine().ok()).flatten().map(|machine| machine.fuses_multiply_add)
        };
        let has_choice =
            module.get_functions().any(|function| function.get_name().to_bytes().starts_with(b"llvm.fmuladd"));
        let defined = module
            .get_functions()
            .find(|function| function.count_basic_blocks() > 0)
            .filter(|_| has_choice && purpose != Purpose::Comparison);
        if defined
            .and_then(|function| fuses(&own.of_function(function)))
            .is_some_and(|before| Some(!before) == fuses(&target))
        {
            say!(
                "note: the input was compiled for another CPU, which rounds `a * b + c` differently; results are those of a build for this one"
            );
        }
        polyopt_codegen::retarget(&module, &target).map_err(convert)?;
    }
    Ok((module, target))
}

/// `target` is what a source is compiled for.
fn read<'ctx>(context: &'ctx Context, source: &Source, target: &Target) -> Result<Module<'ctx>> {
    let path = source.path();
    let name = if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() };
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes).map(drop)
    } else {
        std::fs::read(path).map(|read| bytes = read)
    }
    .with_context(|| format!("cannot read {name}"))?;
    let mut bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).to_vec();
    if bytes.trim_ascii().is_empty() {
        bail!("{name} is empty\n  hint: make IR with `clang -O1 -S -emit-llvm FILE.c`, or name the C file");
    }
    if let Some(language) = Language::of(path) {
        bytes = language.to_bitcode(source, target)?;
    }
    let module =
        polyopt_codegen::parse(context, &bytes).map_err(|message| anyhow!(diagnose(&name, &bytes, &message)))?;
    module.set_name(&path.file_name().unwrap_or_default().to_string_lossy());
    if let Err(fault) = module.verify() {
        // LLVM's own tools also drop debug information that is broken or too old.
        if !module.strip_debug_info() || module.verify().is_err() {
            let fault = fault.to_string();
            bail!(
                "{name}: this IR is not valid: {}\n  hint: `opt -passes=verify` shows the same; the fault is in what wrote the file",
                fault.trim_end().replace('\n', "\n    ")
            );
        }
        say!("note: {name} has invalid debug information, which was dropped");
    }
    Ok(module)
}

fn diagnose(name: &str, bytes: &[u8], message: &str) -> String {
    let (place, complaint) = message.split_once("error: ").unwrap_or(("", message));
    let complaint = complaint.lines().next().unwrap_or_default();
    let Some(line) = place.split(':').find_map(|part| part.parse::<usize>().ok()) else {
        return format!(
            "{name}: this bitcode cannot be read: {complaint}\n  hint: it may be cut off, or from an LLVM newer than 22"
        );
    };
    if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        return format!("{name}:1: this is UTF-16 text\n  hint: save it as UTF-8");
    }
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<&str> = text.trim_end().lines().map(str::trim_start).collect();
    let first = regex::Regex::new(IR_START).ok().and_then(|start| lines.iter().position(|line| start.is_match(line)));
    // The comments just before it belong to the module.
    let is_trivia = |line: &&&str| line.is_empty() || line.starts_with(';');
    let start = first.map(|first| first - lines[..first].iter().rev().take_while(is_trivia).count() + 1);
    match start {
        Some(start) if start > line => {
            format!(
                "{name}:{line}: this is not LLVM IR\n  hint: a module seems to start at line {start}; keep the text from there on"
            )
        }
        None => {
            format!(
                "{name}:{line}: this is not LLVM IR\n  hint: polyopt reads .ll, .bc, C, C++ and Fortran; make IR with `clang -O1 -S -emit-llvm`"
            )
        }
        _ if line >= lines.len() || complaint.starts_with("use of undefined") => {
            format!("{name}:{line}: {complaint}\n  hint: the file may be cut off")
        }
        _ => format!(
            "{name}:{line}: {complaint}\n  hint: polyopt reads the IR of LLVM 22 and earlier; old versions do best as bitcode"
        ),
    }
}
