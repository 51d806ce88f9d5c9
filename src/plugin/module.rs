//! Optimises a module in the middle of a compiler's pipeline.

use super::settings::Settings;
use crate::directives::Directives;
use crate::pipeline::{Analysis, convert};
use crate::{Error, Options, Report, Status};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use polyopt_codegen::{Optimizer, Target};
use polyopt_polybench::say;
use serde::Deserialize;

/// What the plugin knows of its host.
#[derive(Deserialize)]
pub struct Request {
    /// That of `-O`. 0 also stands for the levels that want small code.
    level: u32,
    /// The host's optimiser goes on with the module.
    is_in_pipeline: bool,
    links_later: bool,
    counts_executions: bool,
    /// The only ones that may gain, unless it is empty.
    functions: Vec<String>,
}

const SANITIZERS: [&str; 9] = [
    "optforfuzzing",
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_memtag",
    "sanitize_numerical_stability",
    "sanitize_realtime",
    "sanitize_thread",
    "sanitize_type",
];
/// The programmer wants these small or untouched. LLVM has yet to split a coroutine.
const KEPT_AS_WRITTEN: [&str; 6] = ["optnone", "optdebug", "optsize", "minsize", "naked", "presplitcoroutine"];
/// Flags for hardening, profiling and floating point reach the back end as these attributes of each function.
const INHERITED: [&str; 17] = [
    "branch-protection-pauth-lr",
    "branch-target-enforcement",
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "fn_ret_thunk_extern",
    "frame-pointer",
    "guarded-control-stack",
    "noredzone",
    "probe-stack",
    "sign-return-address",
    "sign-return-address-key",
    "split-stack",
    "ssp",
    "sspreq",
    "sspstrong",
    "stack-protector-buffer-size",
    "zero-call-used-regs",
];

/// Why new code would be wrong or unwelcome in this module.
pub fn obstacle(module: &Module, request: &Request) -> Option<&'static str> {
    let defined = || module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let any_has = |name: &&str| defined().any(|function| attribute(function, name).is_some());
    if request.level == 0 {
        Some("it is not compiled at -O1 or above")
    } else if SANITIZERS.iter().any(any_has) {
        Some("a sanitizer should see the loops as they were written")
    } else if request.counts_executions || module.get_global_metadata_size("llvm.gcov") > 0 {
        Some("a profile counts the loops as they were written")
    } else if module.get_flag("SemanticInterposition").is_some() {
        Some("the functions that it calls may be replaced")
    } else if defined().all(|function| attribute(function, "no-builtins").is_some()) && any_has(&"no-builtins") {
        Some("new code needs the C library, which -ffreestanding and -fno-builtin do not promise")
    } else {
        None
    }
}

/// Returns new bitcode only if a nest was optimised.
pub fn optimize(module: &Module, request: &Request, settings: Settings) -> Result<(Option<Vec<u8>>, Report), Error> {
    let (target, Settings { mut options, mut directives, .. }) = (Target::of_module(module), settings);
    options.functions.extend(request.functions.iter().cloned());
    directives.exempt_attributes = &KEPT_AS_WRITTEN;
    let is_defined = |name: &str| module.get_function(name).is_some_and(|function| function.count_basic_blocks() > 0);
    directives.schedules.retain(|saved| saved.addressee.function().is_none_or(is_defined));
    let mut analysis = analyse(module, &target, &options, &mut directives)?;
    if hosts(&analysis.report, &options).next().is_none() {
        return Ok((None, analysis.report));
    }
    let is_host = |function: FunctionValue| {
        hosts(&analysis.report, &options).any(|name| name.as_bytes() == function.get_name().to_bytes())
    };
    let optimizer = Optimizer { level: request.level, sees_other_files: request.links_later };
    if polyopt_codegen::settle_multiply_adds(module, is_host, optimizer, &target).map_err(convert)? {
        analysis = analyse(module, &target, &options, &mut directives)?;
    }
    let optimized = analysis.build(options.instruments(), !request.is_in_pipeline)?;
    let Some(host) = hosts(&analysis.report, &options).find_map(|name| module.get_function(name)) else {
        return Ok((None, analysis.report));
    };
    inherit_attributes(&optimized, module, host);
    if request.is_in_pipeline {
        polyopt_codegen::shield_vectorized(&optimized, &target).map_err(convert)?;
    }
    Ok((Some(polyopt_codegen::bitcode(&optimized)), analysis.report))
}

/// A schedule that does not fit may be meant for another file's function of that name, so it fails no build.
fn analyse<'a, 'ctx>(
    module: &'a Module<'ctx>,
    target: &'a Target,
    options: &Options,
    directives: &mut Directives,
) -> Result<Analysis<'a, 'ctx>, Error> {
    match Analysis::with_directives(module, target, options, false, directives) {
        Err(Error::Input(misfit)) if !directives.schedules.is_empty() => {
            say!("polyopt: warning: {}: {misfit}", module.get_source_file_name().to_string_lossy());
            directives.schedules.clear();
            analyse(module, target, options, directives)
        }
        analysis => analysis,
    }
}

/// The functions that get new code, or timers.
fn hosts<'a>(report: &'a Report, options: &Options) -> impl Iterator<Item = &'a String> {
    report.scops.iter().filter(|nest| nest.status == Status::Optimized || options.profile).map(|nest| &nest.function)
}

fn attribute(function: FunctionValue, name: &str) -> Option<Attribute> {
    match Attribute::get_named_enum_kind_id(name) {
        0 => function.get_string_attribute(AttributeLoc::Function, name),
        kind => function.get_enum_attribute(AttributeLoc::Function, kind),
    }
}

fn inherit_attributes(optimized: &Module, original: &Module, host: FunctionValue) {
    let is_new = |function: &FunctionValue| {
        attribute(*function, polyopt_scop::OPTIMIZED_ATTRIBUTE).is_some()
            && original.get_function(&function.get_name().to_string_lossy()).is_none()
    };
    for function in optimized.get_functions().filter(|function| function.count_basic_blocks() > 0).filter(is_new) {
        for inherited in INHERITED.iter().filter_map(|name| attribute(host, name)) {
            function.add_attribute(AttributeLoc::Function, inherited);
        }
    }
}
