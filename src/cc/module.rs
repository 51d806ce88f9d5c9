//! Optimises the IR that clang's front end wrote, for its back end.

use crate::pipeline::Analysis;
use crate::{Error, Options, Report, Status};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::values::FunctionValue;
use polyopt_codegen::{Instruments, Target};

/// The programmer wants these small or untouched. A coroutine needs its lifetime markers until LLVM has split it.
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
pub fn optimize(bitcode: &[u8], options: &Options, drop_lines: bool) -> Result<(Option<Vec<u8>>, Report), Error> {
    let context = Context::create();
    let module = polyopt_codegen::parse(&context, bitcode).map_err(|message| {
        Error::Input(format!("cannot read clang's IR: {message}\n  hint: polyopt needs clang 22"))
    })?;
    let wanted = |name: &String| options.functions.is_empty() || options.functions.contains(name);
    let candidates = module.get_functions().filter(|&function| is_candidate(function));
    let functions: Vec<String> =
        candidates.map(|function| function.get_name().to_string_lossy().into_owned()).filter(wanted).collect();
    if functions.is_empty() {
        return Ok((None, Report::new()));
    }
    let target = Target::of_module(&module);
    let mut analysis = Analysis::of(&module, &target, &Options { functions, ..options.clone() })?;
    let host = |report: &Report| {
        let nest = report.scops.iter().find(|nest| nest.status == Status::Optimized)?;
        module.get_function(&nest.function)
    };
    if host(&analysis.report).is_none() {
        return Ok((None, analysis.report));
    }
    let optimized = analysis.build(Instruments { trace: options.trace, ..Instruments::default() }, false)?;
    let bitcode = host(&analysis.report).map(|host| {
        inherit_attributes(&optimized, &module, host);
        if drop_lines {
            optimized.strip_debug_info();
        }
        polyopt_codegen::bitcode(&optimized)
    });
    Ok((bitcode, analysis.report))
}

fn attribute(function: FunctionValue, name: &str) -> Option<Attribute> {
    match Attribute::get_named_enum_kind_id(name) {
        0 => function.get_string_attribute(AttributeLoc::Function, name),
        kind => function.get_enum_attribute(AttributeLoc::Function, kind),
    }
}

fn is_candidate(function: FunctionValue) -> bool {
    function.count_basic_blocks() > 0
        && function.get_linkage() != Linkage::AvailableExternally
        && KEPT_AS_WRITTEN.iter().all(|name| attribute(function, name).is_none())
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
