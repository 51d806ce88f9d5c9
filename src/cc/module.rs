//! Optimises the IR that clang's front end wrote, for its back end.

use crate::directives::Directives;
use crate::pipeline::{Analysis, convert};
use crate::{Error, Options, Report, Status};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use polyopt_codegen::{Instruments, Optimizer, Target};

/// The programmer wants these small or untouched. LLVM has yet to split a coroutine.
const KEPT_AS_WRITTEN: [&str; 5] = ["optnone", "optsize", "minsize", "naked", "presplitcoroutine"];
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

/// Returns new bitcode only if a nest was optimised.
pub fn optimize(
    bitcode: &[u8],
    options: &Options,
    optimizer: Optimizer,
    drop_lines: bool,
) -> Result<(Option<Vec<u8>>, Report), Error> {
    let context = Context::create();
    let module = polyopt_codegen::parse(&context, bitcode).map_err(|message| {
        Error::Input(format!("cannot read clang's IR: {message}\n  hint: polyopt needs clang 22"))
    })?;
    let (target, directives) =
        (Target::of_module(&module), Directives { exempt_attributes: &KEPT_AS_WRITTEN, ..Directives::default() });
    let analysis = Analysis::with_directives(&module, &target, options, false, &directives)?;
    if hosts(&analysis.report).next().is_none() {
        return Ok((None, analysis.report));
    }
    let is_host =
        |function: FunctionValue| hosts(&analysis.report).any(|name| name.as_bytes() == function.get_name().to_bytes());
    let has_changed = polyopt_codegen::settle_multiply_adds(&module, is_host, optimizer, &target).map_err(convert)?;
    let mut analysis =
        if has_changed { Analysis::with_directives(&module, &target, options, false, &directives)? } else { analysis };
    let optimized = analysis.build(Instruments { trace: options.trace, ..Instruments::default() }, false)?;
    let bitcode = hosts(&analysis.report).find_map(|name| module.get_function(name)).map(|host| {
        inherit_attributes(&optimized, &module, host);
        if drop_lines {
            optimized.strip_debug_info();
        }
        polyopt_codegen::bitcode(&optimized)
    });
    Ok((bitcode, analysis.report))
}

/// The functions that get new code.
fn hosts(report: &Report) -> impl Iterator<Item = &String> {
    report.scops.iter().filter(|nest| nest.status == Status::Optimized).map(|nest| &nest.function)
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
