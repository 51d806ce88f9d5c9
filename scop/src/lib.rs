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
mod edit;
mod homes;
mod ir;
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
use inkwell::values::{BasicValueEnum, FunctionValue};
use polyopt_model::Scop;
use snapshot::Snapshot;
use std::collections::HashMap;
use std::rc::Rc;

/// `__attribute__((annotate("no_polyopt")))` keeps a function as it is.
const OPT_OUT: &str = "no_polyopt";

/// The attribute of functions that polyopt wrote or changed.
pub const OPTIMIZED_ATTRIBUTE: &str = "polyopt-optimized";

/// One loop nest, or one run of nests.
pub struct Finding<T> {
    pub function: String,
    pub location: Option<Location>,
    pub outcome: Result<(T, Binding), Rejection>,
}

/// Ties a [`Scop`] to the function that it came from.
pub struct Binding {
    name: String,
    function: Rc<ir::Function>,
    entry: ir::BlockId,
    exit: ir::BlockId,
    arguments: Vec<ir::ValueId>,
    live_outs: Vec<ir::ValueId>,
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
}

/// What the caller of [`detect`] makes of a region.
pub enum Verdict<T> {
    Keep(T),
    /// The region is too much to handle. Its parts are offered next.
    Split(Reason),
}

/// Offers each region of the wanted functions to `judge`. The module must be valid, and is not changed.
pub fn detect<T>(
    module: &Module,
    wanted: impl Fn(&str) -> bool,
    mut judge: impl FnMut(&str, Scop) -> Verdict<T>,
) -> Vec<Finding<T>> {
    let name =
        |function: FunctionValue| function.get_name().to_str().ok().filter(|name| !name.is_empty()).map(String::from);
    let with_loops = module.get_functions().filter(|&function| normalize::has_loops(function));
    let names: Vec<String> = with_loops.filter_map(name).filter(|name| wanted(name)).collect();
    let opted_out = edit::annotated_functions(module, OPT_OUT);
    let refusal = |name: &String| match module.get_function(name)? {
        _ if opted_out.contains(name) => Some(Reason::OptedOut),
        function if function.get_string_attribute(AttributeLoc::Function, OPTIMIZED_ATTRIBUTE).is_some() => {
            Some(Reason::AlreadyOptimized)
        }
        function => normalize::has_attribute(function, "strictfp").then_some(Reason::StrictFloatingPoint),
    };

    let copy = module.clone();
    normalize::normalize(&copy, &names.iter().filter(|name| refusal(name).is_none()).cloned().collect::<Vec<_>>());
    let mut findings = Vec::new();
    for name in &names {
        match (refusal(name), copy.get_function(name)) {
            (Some(reason), _) => {
                findings.push(Finding { function: name.clone(), location: None, outcome: Err(reason.into()) })
            }
            (None, Some(function)) => {
                findings.extend(search::search(name, Snapshot::of(function).function, &mut judge))
            }
            (None, None) => {}
        }
    }
    findings
}

/// A copy of the module that [`detect`] saw, and the site of each binding in it.
pub fn open<'ctx>(module: &Module<'ctx>, bindings: &[&Binding]) -> (Module<'ctx>, Vec<Result<Site<'ctx>, Reason>>) {
    let copy = module.clone();
    let mut names: Vec<String> = bindings.iter().map(|binding| binding.name.clone()).collect();
    names.dedup();
    normalize::normalize(&copy, &names);
    let mut snapshots = HashMap::new();
    let site = |binding: &&Binding| {
        let function = copy.get_function(&binding.name)?;
        let snapshot = snapshots.entry(binding.name.clone()).or_insert_with(|| Snapshot::of(function));
        if snapshot.function != *binding.function {
            return None;
        }
        let values = |ids: &[ir::ValueId]| ids.iter().map(|&id| snapshot.value(id)).collect::<Option<Vec<_>>>();
        Some(Site {
            function,
            entry: snapshot.blocks[binding.entry],
            exit: snapshot.blocks[binding.exit],
            arguments: values(&binding.arguments)?,
            live_outs: values(&binding.live_outs)?,
        })
    };
    let changed = || Reason::Bug("normalising the function twice gave two results".into());
    let sites = bindings.iter().map(site).map(|site| site.ok_or_else(changed)).collect();
    (copy, sites)
}
