//! Makes a region's versions, and decides from how much work each pays.

use crate::dependences::{self, Dependence};
use crate::group::Group;
use crate::lower::Lowering;
use crate::tree::{Names, Shape, Tree};
use crate::{Declined, Knob, Options, Threads, budget, check, cpu, given, gpu, guard, prepare, room, transfer};
use polyopt_model::{Buffer, Cond, Index, Machine, Node, Offload, Scop, Version};
use std::collections::BTreeSet;

/// How many budgets of isl operations the GPU version gets.
const GPU_BUDGETS: u64 = 3;

/// The fewest statement instances for which new loops, threads and a GPU pay.
const MIN_WORK: i64 = 1 << 14;
const MIN_WORK_FOR_THREADS: i64 = 1 << 21;
const MIN_WORK_FOR_GPU: i64 = 1 << 28;
/// How many instances a GPU must run for each byte that it is sent.
const GPU_WORK_PER_BYTE: i64 = 8;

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
            Some(_) => (prepare::as_written(original, options.fast_math), BTreeSet::new()),
            None => prepare::prepare(original, options.fast_math)?,
        };
        let dependences = dependences::dependences(&scop)?;
        let (whole, work) = (Group::whole(&scop, &dependences)?, guard::work(original)?);
        options.order.iter().try_for_each(|order| given::refuse_if_illegal(&scop, &dependences, order))?;
        Ok(Planner { scop, spared, machine, options, dependences, whole, work, names: Names::default() })
    }

    pub fn cpu_tree(&self) -> Result<(Tree, cpu::Notes), Declined> {
        let (Planner { scop, machine, options, names, .. }, mut oversized) = (self, BTreeSet::new());
        loop {
            polyopt_isl::set_budget(budget(scop));
            let notes = Default::default();
            let scheduler = cpu::Scheduler { scop, machine, options, names, notes: &notes, oversized: &oversized };
            let tree = scheduler.schedule(&self.whole)?;
            let found = if options.order.is_some() { BTreeSet::new() } else { room::oversized(scop, &tree)? };
            if found.is_empty() {
                return Ok((tree, notes.into_inner()));
            }
            if found.is_subset(&oversized) {
                return Err(Declined::TooMuchRoom);
            }
            oversized.extend(found);
        }
    }

    pub fn gpu_tree(&self) -> Result<Tree, Declined> {
        polyopt_isl::set_budget(GPU_BUDGETS * budget(&self.scop));
        let mapper = gpu::Mapper { scop: &self.scop, options: self.options, names: &self.names };
        Ok(match &self.options.order {
            Some(order) => mapper.follow(&given::Course::start(&self.whole, order)?)?,
            None => mapper.host(&self.whole, None)?,
        })
    }

    fn has_work(&self, amount: impl Into<Index>) -> Cond {
        if self.options.force { Cond::TRUE } else { self.work.is_ge(amount) }
    }

    fn lowering<'b>(&'b self, tree: &Tree, buffers: &'b mut Vec<Buffer>) -> Result<Lowering<'b>, Declined> {
        check::check(&self.scop, &self.dependences, tree)?;
        Ok(Lowering::new(&self.scop, self.machine, self.options, &self.names, buffers))
    }

    pub fn cpu_version(
        &self,
        buffers: &mut Vec<Buffer>,
        changes: &mut Vec<String>,
    ) -> Result<Option<Version>, Declined> {
        let (scop, options) = (&self.scop, self.options);
        let (tree, cpu::Notes { gains, fillings, .. }) = self.cpu_tree()?;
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
        if let Some(reason) = gpu::obstacle(scop) {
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
        let condition = self.has_work(MIN_WORK_FOR_GPU) & self.has_work(bytes * GPU_WORK_PER_BYTE);
        let mut kernels = 0;
        body.walk(&mut |node| kernels += usize::from(matches!(node, Node::Launch(_))));
        changes.push(format!("{kernels} GPU kernel{}", if kernels == 1 { "" } else { "s" }));
        let offload =
            Offload { backends: options.backends.clone(), real_gpus_only: options.real_gpus_only, arrays, write_back };
        Ok(Ok(Version { condition, body, offload: Some(offload) }))
    }
}
