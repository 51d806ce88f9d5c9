//! Finds the largest affine regions of a module and describes each as a [`Scop`], or says why not.
//!
//! [`detect`] works on a normalised copy. [`open`] then makes another copy in which only the functions
//! with chosen regions are normalised, and says where in them those regions lie.

mod arrays;
mod diagnosis;
mod iterations;
mod llvm;
mod marks;
mod normalize;
mod reason;
mod regions;
mod search;
mod site;
mod statements;

pub use diagnosis::source_name;
pub use llvm::ir::Location;
pub use llvm::lines::users_place;
pub use marks::Marks;
pub use normalize::Forms;
pub use reason::{ISL_BUDGET, Reason, Rejection};
pub use search::{Candidate, Finding, Search, Verdict};
pub use site::{Binding, Bounds, Opened, Site, Span, open};

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use llvm::snapshot::Snapshot;
use llvm::{cfg, has_attribute};
use marks::Marked;
use normalize::inline;

/// The attribute of functions that polyopt wrote or changed.
pub const OPTIMIZED_ATTRIBUTE: &str = "polyopt-optimized";

/// The attribute of functions whose multiply-adds would round otherwise with new code in them.
pub const ROUNDING_ATTRIBUTE: &str = "polyopt-rounds-by-caller";

/// Also where LLVM has since inlined such a function into it.
fn is_optimized(function: FunctionValue) -> bool {
    let is_new_code = |callee: FunctionValue| callee.get_name().to_bytes().starts_with(b"polyopt.");
    function.get_string_attribute(AttributeLoc::Function, OPTIMIZED_ATTRIBUTE).is_some()
        || inline::calls(function).filter_map(|call| call.get_called_fn_value()).any(is_new_code)
}

/// False for a declaration.
pub fn has_loops(function: FunctionValue) -> bool {
    function.count_basic_blocks() > 1 && !cfg::Cfg::of(&Snapshot::of(function).function).loops.is_empty()
}

/// A search for regions in each wanted function that has loops. It finds none in those with an `exempt` attribute.
/// The module must be valid, and is not changed.
pub fn detect<T>(
    module: &Module,
    wanted: impl Fn(FunctionValue) -> bool,
    exempt: &[&'static str],
    forms: Forms,
) -> Vec<Search<T>> {
    let marked = Marked::in_module(module);
    let with_better_callers = inline::with_better_callers(module);
    let refusal = |function: FunctionValue| match function.get_name().to_str() {
        Ok("") | Err(_) => Some(Reason::Unnamed),
        _ if marked.of(function).is_opted_out => Some(Reason::OptedOut),
        _ if is_optimized(function) => Some(Reason::AlreadyOptimized),
        _ if function.get_string_attribute(AttributeLoc::Function, ROUNDING_ATTRIBUTE).is_some() => {
            Some(Reason::Rounding)
        }
        _ if with_better_callers.contains(&function) => Some(Reason::BetterCaller),
        _ if has_attribute(function, "strictfp") => Some(Reason::StrictFloatingPoint),
        _ => exempt
            .iter()
            .copied()
            .chain(["noimplicitfloat"])
            .find(|name| has_attribute(function, name))
            .map(Reason::Attribute),
    };
    let mut functions = Vec::new();
    for function in module.get_functions().filter(|&function| function.count_basic_blocks() > 1 && wanted(function)) {
        let loops = search::outermost_loops(&Snapshot::of(function).function);
        if !loops.is_empty() {
            functions.push((
                function.get_name().to_string_lossy().into_owned(),
                refusal(function),
                loops,
                marked.of(function),
            ));
        }
    }
    let copy = module.clone();
    let names = functions.iter().filter(|function| function.1.is_none()).map(|function| function.0.clone());
    polyopt_model::timed("normalise", || normalize::normalize(&copy, &names.collect::<Vec<_>>(), forms));

    let search = |(name, refusal, loops, marks): (String, Option<Reason>, _, _)| {
        let normalized = refusal.map_or_else(|| copy.get_function(&name).ok_or(Reason::Vanished), Err);
        Search::new(name, normalized.map(|function| Snapshot::named(function, forms).function), loops, marks, forms)
    };
    functions.into_iter().map(search).collect()
}
