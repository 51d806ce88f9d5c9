//! Finds a region again, in the copy of the module that gets the new code.

use crate::llvm::ir;
use crate::llvm::snapshot::Snapshot;
use crate::normalize::{self, Forms};
use crate::reason::Reason;
use crate::regions::lifetimes;
use inkwell::basic_block::BasicBlock;
use inkwell::module::Module;
use inkwell::values::{BasicValueEnum, FunctionValue, InstructionValue};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

/// Ties a region's description to the function that it came from.
pub struct Binding {
    pub(crate) name: String,
    pub(crate) function: Rc<ir::Function>,
    pub(crate) entry: ir::BlockId,
    pub(crate) exit: ir::BlockId,
    pub(crate) latch: ir::BlockId,
    pub(crate) arguments: Vec<ir::ValueId>,
    pub(crate) live_outs: Vec<ir::ValueId>,
    pub(crate) resumed: Vec<ir::ValueId>,
    pub(crate) scopes: lifetimes::Scopes,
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
    /// Of its first loop. The jump back has the line of the loop's statement.
    pub latch: BasicBlock<'ctx>,
    /// The values of the parameters that are arguments.
    pub arguments: Vec<BasicValueEnum<'ctx>>,
    /// What the results stand for: phis of `exit`, and values of the region that are used from `exit` on.
    pub live_outs: Vec<BasicValueEnum<'ctx>>,
    /// The phis of the first loop, if new code may have it start at a later iteration.
    pub resumed: Vec<BasicValueEnum<'ctx>>,
    /// The local arrays whose lifetimes begin and end inside it.
    pub inner_arrays: Vec<BasicValueEnum<'ctx>>,
}

/// Where control enters and leaves a nest, whether or not that was modelled.
pub struct Span {
    pub(crate) name: String,
    pub(crate) function: Rc<ir::Function>,
    pub(crate) entry: ir::BlockId,
    pub(crate) exits: BTreeSet<ir::BlockId>,
}

/// A [`Span`] in real IR, from the terminator of `entry` to the start of any exit.
pub struct Bounds<'ctx> {
    pub function: FunctionValue<'ctx>,
    pub entry: BasicBlock<'ctx>,
    pub exits: Vec<BasicBlock<'ctx>>,
}

/// A copy of the module that [`crate::detect`] saw, with what was asked for in it.
pub struct Opened<'ctx> {
    pub module: Module<'ctx>,
    pub sites: Vec<Result<Site<'ctx>, Reason>>,
    pub bounds: Vec<Option<Bounds<'ctx>>>,
}

/// Normalises the functions of these bindings and spans, in a copy.
pub fn open<'ctx>(module: &Module<'ctx>, bindings: &[&Binding], spans: &[&Span], forms: Forms) -> Opened<'ctx> {
    let copy = module.clone();
    let wanted = BTreeSet::from_iter(bindings.iter().map(|own| &own.name).chain(spans.iter().map(|own| &own.name)));
    let names = copy.get_functions().map(|function| function.get_name().to_string_lossy().into_owned());
    let names = Vec::from_iter(names.filter(|name| wanted.contains(name)));
    polyopt_model::timed("normalise", || normalize::normalize(&copy, &names, forms));
    let functions = names.iter().filter_map(|name| Some((name, copy.get_function(name)?)));
    let snapshots: HashMap<_, _> = functions.map(|(name, own)| (name, (own, Snapshot::named(own, forms)))).collect();
    let unchanged = |name: &String, mirror: &ir::Function| snapshots.get(name).filter(|own| own.1.function == *mirror);
    let bounds = |span: &&Span| {
        let (function, Snapshot { blocks, .. }) = unchanged(&span.name, &span.function)?;
        Some(Bounds {
            function: *function,
            entry: blocks[span.entry],
            exits: span.exits.iter().map(|&exit| blocks[exit]).collect(),
        })
    };
    let (bounds, mut stray_markers) = (spans.iter().map(bounds).collect(), HashSet::new());
    let site = |binding: &&Binding| {
        let &(function, ref snapshot) = unchanged(&binding.name, &binding.function)?;
        let values = |ids: &[ir::ValueId]| ids.iter().map(|&id| snapshot.value(id)).collect::<Option<Vec<_>>>();
        stray_markers.extend(binding.scopes.stray_markers.iter().filter_map(|&id| snapshot.instruction(id)));
        Some(Site {
            function,
            entry: snapshot.blocks[binding.entry],
            exit: snapshot.blocks[binding.exit],
            latch: snapshot.blocks[binding.latch],
            arguments: values(&binding.arguments)?,
            live_outs: values(&binding.live_outs)?,
            resumed: values(&binding.resumed)?,
            inner_arrays: values(&binding.scopes.inner)?,
        })
    };
    let changed = || Reason::Bug("normalising the function twice gave two results".into());
    let sites = bindings.iter().map(site).map(|site| site.ok_or_else(changed)).collect();
    stray_markers.into_iter().for_each(InstructionValue::erase_from_basic_block);
    Opened { module: copy, sites, bounds }
}
