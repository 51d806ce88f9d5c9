//! Schedules a [`Scop`] for a CPU and a GPU, proves the schedules legal, and lowers them to a [`Plan`].

mod axes;
mod check;
mod choices;
mod contraction;
mod cpu;
mod dependences;
mod explain;
mod footprint;
mod given;
mod gpu;
mod group;
mod guard;
mod inspect;
mod lower;
mod piece;
mod prepare;
mod transfer;
mod tree;

pub use choices::{Choices, Knob, Settings};
pub use explain::{Explanation, Picture, Point, explain};
pub use given::{Given, Jscop, Order, fact, source_tree};

use dependences::Dependence;
use group::Group;
use lower::Lowering;
use polyopt_model::{Backend, Buffer, Cond, Index, Machine, Node, Offload, Plan, Scop, Storage, Version};
use std::collections::BTreeSet;
use tree::{Names, Shape, Tree};

/// Analysis and the CPU version each get this many isl operations, and the GPU version a multiple.
const ISL_OPERATIONS: u64 = 1_200_000;
const GPU_BUDGETS: u64 = 3;
/// Each operation takes time in about the cube of the variables, so regions with more than this get fewer.
const USUAL_VARIABLES: u64 = 12;

/// The fewest statement instances for which new loops, threads and a GPU pay.
const MIN_WORK: i64 = 1 << 14;
const MIN_WORK_FOR_THREADS: i64 = 1 << 21;
const MIN_WORK_FOR_GPU: i64 = 1 << 28;
/// How many instances a GPU must run for each byte that it is sent.
const GPU_WORK_PER_BYTE: i64 = 8;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Outermost first; the last also serves further loops. Empty leaves the choice to the machine's caches.
    pub tile: Vec<i64>,
    pub threads: Threads,
    /// The GPU back ends to try, in order.
    pub backends: Vec<Backend>,
    pub real_gpus_only: bool,
    /// Skip the cost model and the tests for enough work.
    pub force: bool,
    pub fast_math: bool,
    /// Fill in [`Plan::digests`].
    pub digests: bool,
    pub choices: Choices,
    /// A user's schedule, to follow instead of the cost model's.
    pub order: Option<Order>,
    /// Conditions on the parameters that the guard is to test, and that the code may rely on. Each has its words.
    pub facts: Vec<(Cond, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threads {
    Off,
    /// As many as the OpenMP runtime offers.
    #[default]
    Available,
    Fixed(i64),
}

impl Options {
    fn tile_size(&self, level: usize) -> Option<i64> {
        self.tile.get(level).or(self.tile.last()).copied()
    }

    /// The size that was asked for at a level of tiles, or else the knob's.
    fn size(&self, level: usize, knob: Knob, usual: i64) -> i64 {
        self.tile_size(level).unwrap_or_else(|| self.choices.choose(knob, usual))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    #[error("no schedule is expected to beat the original loops")]
    NothingToGain,
    #[error("it is over the budget of isl operations")]
    Budget,
    #[error("its saved schedule keeps the original loops")]
    KeptOriginal,
    /// No code can be written for the target, for this reason.
    #[error("{0}")]
    Unsupported(String),
    /// A user's schedule describes other loops.
    #[error("{0}")]
    Stale(String),
    /// A user's schedule or fact is malformed or illegal.
    #[error("{0}")]
    Refused(String),
    #[error("internal error: {0}")]
    Bug(String),
}

impl From<polyopt_isl::Error> for Declined {
    fn from(error: polyopt_isl::Error) -> Declined {
        match error {
            polyopt_isl::Error::Failed(message) => Declined::Bug(message),
            polyopt_isl::Error::Budget | polyopt_isl::Error::Overflow => Declined::Budget,
        }
    }
}

pub struct Planned {
    pub plan: Plan,
    /// What was done, in words.
    pub changes: Vec<String>,
    /// Why there is no GPU version, if one was asked for.
    pub not_offloaded: Option<String>,
    /// The knobs that mattered, with their values.
    pub settings: Settings,
}

pub fn plan(scop: &Scop, machine: &Machine, options: &Options) -> Result<Planned, Declined> {
    if options.choices.choose(Knob::NewLoops, 1) == 0 {
        return Err(Declined::KeptOriginal);
    }
    let planner = Planner::new(scop, machine, options)?;
    let mut buffers = planner.scop.arrays.iter().map(own_buffer).collect();
    let mut inspector = inspect::Inspector { machine, names: &planner.names, buffers: &mut buffers };
    let guard = guard::guard(scop, &options.facts, &mut inspector)?;
    let mut plan = Plan {
        parameters: scop.parameters.clone(),
        buffers,
        guard,
        worthwhile: Cond::TRUE,
        versions: Vec::new(),
        results: scop.results.clone(),
        digests: if options.digests { transfer::digests(scop)? } else { Vec::new() },
    };
    let (mut changes, mut not_offloaded) = (Vec::new(), None);
    let on_cpu = planner.cpu_version(&mut plan.buffers, &mut changes)?;
    if !options.backends.is_empty() {
        match planner.gpu_version(&mut plan.buffers, &mut changes) {
            Ok(Ok(version)) => plan.versions.push(version),
            Ok(Err(reason)) => not_offloaded = Some(reason),
            Err(Declined::Budget) => not_offloaded = Some(Declined::Budget.to_string()),
            Err(fault) => return Err(fault),
        }
    }
    plan.versions.extend(on_cpu);
    for version in &mut plan.versions {
        let on_host = version.offload.as_mut().map_or(&mut version.body, |offload| &mut offload.write_back);
        prepare::store_only_changes(on_host, &planner.spared);
    }
    plan.worthwhile = plan.versions.last().ok_or(Declined::NothingToGain)?.condition.clone();
    if plan.worthwhile.is_false() {
        // Constant sizes can show that the work never suffices.
        return Err(Declined::NothingToGain);
    }
    Ok(Planned { plan, changes, not_offloaded, settings: options.choices.used() })
}

fn budget(scop: &Scop) -> u64 {
    let variables = scop.statements.iter().map(|statement| {
        let divisions: usize =
            statement.body.accesses().flat_map(|(_, access)| &access.subscripts).map(Index::divisions).sum();
        (statement.domain.vars().len() + statement.depth + 2 * (divisions + statement.domain.divisions()).min(6)) as u64
    });
    let variables = variables.max();
    ISL_OPERATIONS * USUAL_VARIABLES.pow(3) / variables.unwrap_or(0).max(USUAL_VARIABLES).pow(3)
}

/// Temporaries get their real buffers from each version, unless they hold results.
fn own_buffer(array: &polyopt_model::Array) -> Buffer {
    match array.storage {
        Storage::Memory { base, .. } => Buffer::Memory { name: array.name.clone(), base },
        Storage::Temporary => Buffer::Result { name: array.name.clone() },
    }
}

struct Planner<'a> {
    /// As prepared.
    scop: Scop,
    /// The arrays in which only changed elements may be stored.
    spared: BTreeSet<usize>,
    machine: &'a Machine,
    options: &'a Options,
    dependences: Vec<Dependence>,
    whole: Group,
    work: Index,
    names: Names,
}

impl<'a> Planner<'a> {
    fn new(original: &Scop, machine: &'a Machine, options: &'a Options) -> Result<Planner<'a>, Declined> {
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

    fn cpu_tree(&self) -> Result<(Tree, cpu::Notes), Declined> {
        polyopt_isl::set_budget(budget(&self.scop));
        let (Planner { scop, machine, options, names, .. }, notes) = (self, Default::default());
        let tree = cpu::Scheduler { scop, machine, options, names, notes: &notes }.schedule(&self.whole)?;
        Ok((tree, notes.into_inner()))
    }

    fn gpu_tree(&self) -> Result<Tree, Declined> {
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

    fn lower(&self, tree: &Tree, buffers: &mut Vec<Buffer>) -> Result<(Node, Option<polyopt_model::Var>), Declined> {
        check::check(&self.scop, &self.dependences, tree)?;
        Ok(Lowering::new(&self.scop, self.machine, self.options, &self.names, buffers).version(tree)?)
    }

    fn cpu_version(&self, buffers: &mut Vec<Buffer>, changes: &mut Vec<String>) -> Result<Option<Version>, Declined> {
        let (scop, options) = (&self.scop, self.options);
        let (tree, cpu::Notes { gains, fillings, .. }) = self.cpu_tree()?;
        // In shallow nests each instance touches new memory, and takes longer.
        let work_for_threads = if scop.depth() > 2 { MIN_WORK_FOR_THREADS } else { MIN_WORK_FOR_THREADS / 2 };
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
        let (mut body, team) = self.lower(&tree, buffers)?;
        changes.extend(options.order.as_ref().map(|_| "the given schedule".into()));
        changes.extend(gains);
        changes.extend(body.any(|node| matches!(node, Node::Run(_, Some(_)))).then(|| "vectors".into()));
        if let Some(size) = team {
            options.choices.choose(Knob::Threads, 1);
            changes.push("threads".into());
            let threads = if let Threads::Fixed(count) = options.threads { Some(count) } else { None };
            body = Node::Team { threads, when: self.has_work(work_for_threads), size, body: Box::new(body) };
        }
        let is_filled = if options.force || fillings.is_empty() { Cond::TRUE } else { Cond::any(fillings) };
        Ok(Some(Version { condition: self.has_work(least_work) & is_filled, body, offload: None }))
    }

    /// The inner error says why the region stays on the CPU.
    fn gpu_version(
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
        let (body, _) = self.lower(&tree, buffers)?;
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
