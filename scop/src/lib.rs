//! Finds the largest affine regions of a module and describes each as a [`Scop`], or says why not.
//!
//! [`detect`] works on a normalised copy. [`open`] then makes another copy in which only the functions
//! with chosen regions are normalised, and says where in them those regions lie.

mod affine;
mod assemble;
mod assumptions;
mod builder;
mod calls;
mod cfg;
mod devectorize;
mod domains;
mod early_loads;
mod edit;
mod homes;
mod inline;
mod ir;
mod lifetimes;
mod memory;
mod normalize;
mod operands;
mod parameters;
mod paths;
mod reason;
mod region;
mod reroll;
mod scalars;
mod search;
mod shape;
mod snapshot;
mod statements;

pub use ir::Location;
pub use reason::{ISL_BUDGET, Reason, Rejection};

use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::module::Module;
use inkwell::values::{BasicValueEnum, FunctionValue, InstructionValue};
use polyopt_model::Scop;
use snapshot::Snapshot;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// `__attribute__((annotate("no_polyopt")))` keeps a function as it is.
const OPT_OUT: &str = "no_polyopt";

/// The attribute of functions that polyopt wrote or changed.
pub const OPTIMIZED_ATTRIBUTE: &str = "polyopt-optimized";

/// The attribute of functions whose multiply-adds would round otherwise with new code in them.
pub const ROUNDING_ATTRIBUTE: &str = "polyopt-rounds-by-caller";

/// One loop nest, or one run of nests.
pub struct Finding<T> {
    pub function: String,
    pub location: Option<Location>,
    /// Where the function's outermost loops are that this is about. Empty for a nest inside a loop.
    pub outermost_loops: Vec<Option<Location>>,
    pub outcome: Result<(T, Binding), Rejection>,
}

impl<T> Finding<T> {
    /// For one outermost loop.
    fn refusal(function: &str, location: Option<Location>, reason: Reason) -> Finding<T> {
        Finding {
            function: function.into(),
            outermost_loops: vec![location.clone()],
            location,
            outcome: Err(reason.into()),
        }
    }
}

/// Ties a [`Scop`] to the function that it came from.
pub struct Binding {
    name: String,
    function: Rc<ir::Function>,
    entry: ir::BlockId,
    exit: ir::BlockId,
    arguments: Vec<ir::ValueId>,
    live_outs: Vec<ir::ValueId>,
    scopes: lifetimes::Scopes,
}

impl Binding {
    /// The positions of the region's arguments, with the function's own first and in its order.
    pub fn argument_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.arguments.len()).collect();
        order.sort_by_key(|&position| match self.function.values[self.arguments[position]].def {
            ir::Def::Argument { position, .. } => position,
            _ => u32::MAX,
        });
        order
    }
}

/// A region in real IR. It begins at the terminator of `entry` and ends after the phis of `exit`.
pub struct Site<'ctx> {
    pub function: FunctionValue<'ctx>,
    pub entry: BasicBlock<'ctx>,
    pub exit: BasicBlock<'ctx>,
    /// The values of the parameters that are arguments.
    pub arguments: Vec<BasicValueEnum<'ctx>>,
    /// What the results stand for: phis of `exit`, and values of the region that are used from `exit` on.
    pub live_outs: Vec<BasicValueEnum<'ctx>>,
    /// The local arrays whose lifetimes begin and end inside it.
    pub inner_arrays: Vec<BasicValueEnum<'ctx>>,
}

/// What the caller of [`detect`] makes of a region.
pub enum Verdict<T> {
    Keep(T),
    /// The region is too much to handle. Its parts are offered next.
    Split(Reason),
    /// The same for a region that does not pay as a whole.
    Divide(Reason),
}

/// A region that was modelled.
pub struct Offer<'a> {
    pub function: &'a str,
    pub scop: Scop,
    /// It lies in a region that was divided.
    pub is_part: bool,
}

pub fn has_loops(function: FunctionValue) -> bool {
    function.count_basic_blocks() > 1 && !cfg::Cfg::of(&Snapshot::of(function).function).loops.is_empty()
}

/// Offers each region of the wanted functions to `judge`, unless a function has one of the `exempt` attributes.
/// The module must be valid, and is not changed.
pub fn detect<T>(
    module: &Module,
    wanted: impl Fn(FunctionValue) -> bool,
    exempt: &[&'static str],
    mut judge: impl FnMut(Offer) -> Verdict<T>,
) -> Vec<Finding<T>> {
    let opted_out = edit::annotated_functions(module, OPT_OUT);
    let with_better_callers = inline::with_better_callers(module);
    let refusal = |function: FunctionValue| match function.get_name().to_str() {
        Ok("") | Err(_) => Some(Reason::Unnamed),
        Ok(name) if opted_out.iter().any(|other| other == name) => Some(Reason::OptedOut),
        _ if function.get_string_attribute(AttributeLoc::Function, OPTIMIZED_ATTRIBUTE).is_some() => {
            Some(Reason::AlreadyOptimized)
        }
        _ if function.get_string_attribute(AttributeLoc::Function, ROUNDING_ATTRIBUTE).is_some() => {
            Some(Reason::Rounding)
        }
        _ if with_better_callers.contains(&function) => Some(Reason::BetterCaller),
        _ if normalize::has_attribute(function, "strictfp") => Some(Reason::StrictFloatingPoint),
        _ => exempt.iter().copied().find(|name| normalize::has_attribute(function, name)).map(Reason::Attribute),
    };
    let mut functions = Vec::new();
    for function in module.get_functions().filter(|&function| function.count_basic_blocks() > 1 && wanted(function)) {
        let loops = search::outermost_loops(&Snapshot::of(function).function);
        if !loops.is_empty() {
            functions.push((function.get_name().to_string_lossy().into_owned(), refusal(function), loops));
        }
    }
    let copy = module.clone();
    let names = functions.iter().filter(|function| function.1.is_none()).map(|function| function.0.clone());
    normalize::normalize(&copy, &names.collect::<Vec<_>>());

    let mut findings = Vec::new();
    for (name, refusal, loops) in functions {
        let normalized = copy.get_function(&name).filter(|_| refusal.is_none());
        let found = normalized.map(|function| search::search(&name, Snapshot::of(function).function, &mut judge));
        let found = found.unwrap_or_default();
        let left = unaccounted(loops, found.iter().flat_map(|finding| &finding.outermost_loops));
        findings.extend(found);
        let reason = refusal.unwrap_or(Reason::Vanished);
        findings.extend(left.into_iter().map(|location| Finding::refusal(&name, location, reason.clone())));
    }
    findings
}

/// The input's loops beyond those that were found, told apart by their places as far as these agree.
fn unaccounted<'a>(
    mut loops: Vec<Option<Location>>,
    found: impl Iterator<Item = &'a Option<Location>>,
) -> Vec<Option<Location>> {
    let mut unmatched = 0;
    for location in found {
        match loops.iter().position(|own| own == location) {
            Some(position) => drop(loops.remove(position)),
            None => unmatched += 1,
        }
    }
    loops.split_off(unmatched.min(loops.len()))
}

/// A copy of the module that [`detect`] saw, and the site of each binding in it.
pub fn open<'ctx>(module: &Module<'ctx>, bindings: &[&Binding]) -> (Module<'ctx>, Vec<Result<Site<'ctx>, Reason>>) {
    let copy = module.clone();
    let mut names: Vec<String> = bindings.iter().map(|binding| binding.name.clone()).collect();
    names.dedup();
    normalize::normalize(&copy, &names);
    let (mut snapshots, mut stray_markers) = (HashMap::new(), HashSet::new());
    let site = |binding: &&Binding| {
        let function = copy.get_function(&binding.name)?;
        let snapshot = snapshots.entry(binding.name.clone()).or_insert_with(|| Snapshot::of(function));
        if snapshot.function != *binding.function {
            return None;
        }
        let values = |ids: &[ir::ValueId]| ids.iter().map(|&id| snapshot.value(id)).collect::<Option<Vec<_>>>();
        stray_markers.extend(binding.scopes.stray_markers.iter().filter_map(|&id| snapshot.instruction(id)));
        Some(Site {
            function,
            entry: snapshot.blocks[binding.entry],
            exit: snapshot.blocks[binding.exit],
            arguments: values(&binding.arguments)?,
            live_outs: values(&binding.live_outs)?,
            inner_arrays: values(&binding.scopes.inner)?,
        })
    };
    let changed = || Reason::Bug("normalising the function twice gave two results".into());
    let sites = bindings.iter().map(site).map(|site| site.ok_or_else(changed)).collect();
    stray_markers.into_iter().for_each(InstructionValue::erase_from_basic_block);
    (copy, sites)
}
