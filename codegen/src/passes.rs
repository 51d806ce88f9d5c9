//! Which of LLVM's passes new code gets. Code that is already in vectors needs few, and all take five times as long.

use crate::{Error, Target, llvm};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::values::FunctionValue;
use polyopt_model::{LoopKind, Node, timed};

/// The attribute of functions that leave no loop to LLVM's vectoriser.
const VECTORIZED: &str = "polyopt-vectorized";
const CLEAN_UP: &str = "sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,reassociate,loop-mssa(licm),\
    loop(loop-unroll-full),sroa,gvn,loop-unroll<O3>,instcombine<no-verify-fixpoint>,vector-combine,loop-mssa(licm),adce,simplifycfg";

/// The attributes that tell [`optimize`] how to treat the function with this body.
pub fn attributes_for(body: &Node) -> String {
    if needs_vectorizer(body) { "noinline".into() } else { format!("noinline \"{VECTORIZED}\"") }
}

fn needs_vectorizer(node: &Node) -> bool {
    match node {
        Node::Loop(inner) if !matches!(inner.kind, LoopKind::Unrolled(_)) && inner.body.loop_depth() == 0 => {
            !inner.body.any(|node| matches!(node, Node::Run(_, Some(_))))
        }
        // They are functions of their own.
        Node::Tasks(_) | Node::Procedure(..) => false,
        _ => node.children().into_iter().any(needs_vectorizer),
    }
}

fn vectorized<'ctx>(module: &Module<'ctx>) -> impl Iterator<Item = FunctionValue<'ctx>> {
    let defined = module.get_functions().filter(|own| own.count_basic_blocks() > 0);
    defined.filter(|own| own.get_string_attribute(AttributeLoc::Function, VECTORIZED).is_some())
}

/// Cleans up the functions that are vectorised already, and marks them `optnone`. That must come off again before the
/// back end.
pub fn shield_vectorized(module: &Module, target: &Target) -> Result<(), Error> {
    let (machine, skipped) = (target.llvm()?, Attribute::get_named_enum_kind_id("optnone"));
    for function in vectorized(module) {
        let cleaned = function.run_passes(CLEAN_UP, &machine, PassBuilderOptions::create());
        cleaned.map_err(|message| Error::Bug(message.to_string()))?;
        function.add_attribute(AttributeLoc::Function, module.get_context().create_enum_attribute(skipped, 0));
    }
    Ok(())
}

/// Runs a pipeline on a module, but only cleans up its functions that are vectorised already.
pub fn optimize(module: &Module, pipeline: &str, target: &Target) -> Result<(), Error> {
    timed("LLVM's optimiser", || {
        shield_vectorized(module, target)?;
        llvm::run_passes(module, pipeline, &target.llvm()?)
    })?;
    let skipped = Attribute::get_named_enum_kind_id("optnone");
    vectorized(module).for_each(|function| function.remove_enum_attribute(AttributeLoc::Function, skipped));
    Ok(())
}
