//! Makes a region's versions, and decides from how much work each pays.

use crate::analysis::{bounds::overall, contraction::instances_of, dependences, liveness};
use crate::budget::budget;
use crate::cost::gpu;
use crate::declined::Declined;
use crate::imported::refuse_if_illegal;
use crate::knobs::Knob;
use crate::lower::{Lowering, transfer};
use crate::options::{Options, Threads};
use crate::recipes::cpu::CpuRecipes;
use crate::recipes::gpu::{GpuRecipes, obstacle};
use crate::recipes::prepare::prepare;
use crate::transform::canonical::as_written;
use crate::tree::{Contraction, Dependence, Group, Names, Shape, Tree};
use crate::{guard, verify};
use polyopt_model::{Buffer, Cond, Index, Machine, Node, Offload, Scop, Version};
use std::collections::BTreeSet;

/// How many budgets of isl operations the GPU version gets.
const GPU_BUDGETS: u64 = 3;

/// The fewest statement instances for which new loops, threads and a GPU pay.
const MIN_WORK: i64 = 1 << 14;
const MIN_WORK_FOR_THREADS: i64 = 1 << 21;

pub struct Planner<'a> {
    /// As prepared.
    pub scop: Scop,
    /// The arrays in which only changed elements may be stored.
    pub spared: BTreeSet<usize>,
    pub machine: &'a Machine,
    pub options: &'a Options,
    dependences: Vec<Dependence>,
    pub whole: Group,
    work: Index,
    pub names: Names,
}

impl<'a> Planner<'a> {
    pub fn new(original: &Scop, machine: &'a Machine, options: &'a Options) -> Result<Planner<'a>, Declined> {
        polyopt_isl::set_budget(budget(original));
        let (scop, spared) = match options.order {
            Some(_) => (as_written(original, options.fast_math), BTreeSet::new()),
            None => prepare(original, options.fast_math)?,
        };
        let dependences = dependences::dependences(&scop)?;
        let names = Names::default();
        let (whole, work) = (Group::whole(&scop, &dependences, &names)?, guard::work(original)?);
        options.order.iter().try_for_each(|order| refuse_if_illegal(&scop, &dependences, order))?;
        Ok(Planner { scop, spared, machine, options, dependences, whole, work, names })
    }

    pub fn cpu_tree(&self) -> Result<Tree, Declined> {
        let (Planner { scop, machine, options, .. }, mut oversized) = (self, BTreeSet::new());
        loop {
            polyopt_isl::set_budget(budget(scop));
            let tree = CpuRecipes { scop, machine, options, oversized: &oversized }.schedule(&self.whole)?;
            let found = if options.order.is_some() { BTreeSet::new() } else { liveness::oversized(scop, &tree)? };
            if found.is_empty() {
                return Ok(tree);
            }
            if found.is_subset(&oversized) {
                return Err(Declined::TooMuchStorage);
            }
            oversized.extend(found);
        }
    }

    pub fn gpu_tree(&self) -> Result<Tree, Declined> {
        polyopt_isl::set_budget(GPU_BUDGETS * budget(&self.scop));
        Ok(GpuRecipes { scop: &self.scop, options: self.options }.schedule(&self.whole)?)
    }

    fn has_work(&self, amount: impl Into<Index>) -> Cond {
        if self.options.force { Cond::TRUE } else { self.work.is_ge(amount) }
    }

    fn lowering<'b>(&'b self, tree: &Tree, buffers: &'b mut Vec<Buffer>) -> Result<Lowering<'b>, Declined> {
        verify::verify(&self.scop, &self.dependences, tree)?;
        Ok(Lowering::new(&self.scop, self.machine, self.options, &self.names, buffers))
    }

    pub fn cpu_version(
        &self,
        buffers: &mut Vec<Buffer>,
        changes: &mut Vec<String>,
    ) -> Result<Option<Version>, Declined> {
        let (scop, options) = (&self.scop, self.options);
        let tree = self.cpu_tree()?;
        let (gains, mut fillings) = (tree.changes(), Vec::new());
        for node in tree.nodes() {
            if let Shape::Contraction(Contraction { row, column, blocking: Some(blocking), .. }) = node.shape {
                let instances = instances_of(&node.pieces)?;
                let (rows, columns) =
                    (overall(&instances, &row.into())?.count(), overall(&instances, &column.into())?.count());
                let is_wide = columns.is_ge(12) | columns.is_ge(blocking.registers.columns());
                fillings.push(is_wide & (rows + columns).is_ge(24));
            }
        }
        // In shallow nests each instance touches new memory, and takes longer. In register tiles it takes less.
        let work_for_threads = match scop.depth() {
            ..=2 => MIN_WORK_FOR_THREADS / 2,
            _ if fillings.is_empty() => MIN_WORK_FOR_THREADS,
            _ => MIN_WORK_FOR_THREADS * 8,
        };
        // A single loop is as well off with LLVM, and threads alone need more work to pay.
        let least_work = match (gains.is_empty(), tree.uses_threads()) {
            _ if options.force => 0,
            _ if scop.depth() < 2
                && !(options.fast_math && tree.any(&|shape| matches!(shape, Shape::Reduction { .. }))) =>
            {
                return Ok(None);
            }
            (false, _) => MIN_WORK,
            (true, true) => work_for_threads,
            (true, false) => return Ok(None),
        };
        let mut lowering = self.lowering(&tree, buffers)?;
        let (mut body, team) = lowering.version(&tree)?;
        if lowering.has_inner_gaps && !options.force {
            return Ok(None);
        }
        changes.extend(options.order.as_ref().map(|_| "the given schedule".into()));
        changes.extend(gains);
        changes.extend(body.any(|node| matches!(node, Node::Run(_, Some(_)))).then(|| "vectors".into()));
        if let Some(size) = team {
            options.choices.choose(Knob::Threads, 1);
            changes.push("threads".into());
            let threads = if let Threads::Fixed(count) = options.threads { Some(count) } else { None };
            let shares = if options.force { i64::from(i32::MAX).into() } else { self.work.floor_div(work_for_threads) };
            body = Node::Team { threads, shares, size, body: Box::new(body) };
        }
        let is_filled = if options.force || fillings.is_empty() { Cond::TRUE } else { Cond::any(fillings) };
        Ok(Some(Version { condition: self.has_work(least_work) & is_filled, body, offload: None }))
    }

    /// The inner error says why the region stays on the CPU.
    pub fn gpu_version(
        &self,
        buffers: &mut Vec<Buffer>,
        changes: &mut Vec<String>,
    ) -> Result<Result<Version, String>, Declined> {
        polyopt_isl::set_budget(GPU_BUDGETS * budget(&self.scop));
        let (scop, options) = (&self.scop, self.options);
        if let Some(reason) = obstacle(scop) {
            return Ok(Err(reason));
        }
        if let Some(array) = transfer::uncertain_array(scop)? {
            return Ok(Err(format!(
                "parts of {} are touched only under a condition, and may not exist",
                scop.arrays[array].name
            )));
        }
        let tree = self.gpu_tree()?;
        if !tree.any(&|shape| shape.occupies_block() && !matches!(shape, Shape::Staged { .. })) {
            return Ok(Err("it has no parallel loop".into()));
        }
        let (body, _) = self.lowering(&tree, buffers)?.version(&tree)?;
        let (arrays, write_back) = transfer::transfers(scop, &body.buffers(), buffers)?;
        let bytes: Index = arrays.iter().map(|array| array.bytes.clone()).sum();
        let condition = self.has_work(gpu::MIN_WORK) & self.has_work(bytes * gpu::WORK_PER_BYTE);
        let mut kernels = 0;
        body.walk(&mut |node| kernels += usize::from(matches!(node, Node::Launch(_))));
        changes.push(format!("{kernels} GPU kernel{}", if kernels == 1 { "" } else { "s" }));
        let offload =
            Offload { backends: options.backends.clone(), real_gpus_only: options.real_gpus_only, arrays, write_back };
        Ok(Ok(Version { condition, body, offload: Some(offload) }))
    }
}
