//! How a region is to run: every decision made, as loops, conditions and computations.

use crate::{Computation, Cond, Control, Index, Kind, Op, Parameter, RowTable, Type, Var};
use std::collections::BTreeSet;

/// All that code generation needs for one region.
#[derive(Clone, Debug)]
pub struct Plan {
    pub parameters: Vec<Parameter>,
    /// What an [`Address`] can point into. The arrays of the `Scop` come first.
    pub buffers: Vec<Buffer>,
    /// All must pass, in order, or the original runs.
    pub guard: Vec<Check>,
    /// A cheap test that every version's condition implies.
    pub worthwhile: Cond,
    /// Where the CPU's versions run, in words such as `from about n = 42`.
    pub sizes: Option<String>,
    pub warm_up: Option<WarmUp>,
    /// Tried in order; the original runs if none does.
    pub versions: Vec<Version>,
    /// The buffers that hold the values that are live after the region.
    pub results: Vec<(usize, Type)>,
    /// Those from which the original takes the state of its outermost loop. They start with the first iteration's.
    pub resumed: Vec<usize>,
    /// For `--verify`: each array that the region writes, with a walk that digests what was written.
    pub digests: Vec<(String, Node)>,
}

/// New code is slow in its first call. The original runs until the calls so far have had enough work to repay that.
#[derive(Clone, Debug)]
pub struct WarmUp {
    /// Of one call.
    pub work: Index,
    pub needed: i64,
}

/// One test of the guard.
#[derive(Clone, Debug)]
pub struct Check {
    /// Must hold, without overflow.
    pub cond: Cond,
    /// In words.
    pub meaning: String,
    /// Run first, and bind variables of this check and the later ones.
    pub inspections: Vec<Inspection>,
    pub spans: Option<Spans>,
    /// The first address and the end of memory that must be readable.
    pub probe: Option<[Index; 2]>,
}

impl Check {
    /// One that looks at no memory.
    pub fn new(cond: Cond, meaning: impl Into<String>) -> Check {
        Check { cond, meaning: meaning.into(), inspections: Vec::new(), spans: None, probe: None }
    }

    /// The loops that it runs.
    pub fn walks(&self) -> impl Iterator<Item = &Node> {
        self.inspections.iter().map(|inspection| &inspection.walk).chain(self.spans.iter().map(|spans| &spans.walk))
    }
}

/// Finds whether the rows that come from tables overlap each other, or anything else.
#[derive(Clone, Debug)]
pub struct Spans {
    /// Fills the first half of `buffer` with `count` spans, each as three 64-bit integers: its first address, its end
    /// and its flags. The other half is room for sorting.
    pub walk: Node,
    pub buffer: usize,
    pub count: Index,
    /// Spans that cannot be read count as overlapping.
    pub probes: bool,
    /// Becomes 1 or 0.
    pub are_apart: Var,
}

impl Spans {
    /// Of one span.
    pub const BYTES: i64 = 24;
    /// The flag of a span that no other may overlap, unless both have the second flag.
    pub const WRITTEN: i64 = 1;
    /// That of a whole array, which has been compared with its like already.
    pub const WHOLE: i64 = 2;
}

/// Finds the range of some values in memory, such as the offsets that an array is read at through an index array.
#[derive(Clone, Debug)]
pub struct Inspection {
    /// Lowers the first 64-bit integer of `buffer` to the least offset, and raises the second to the end.
    pub walk: Node,
    pub buffer: usize,
    pub first: Var,
    pub end: Var,
}

/// Memory that addresses count from.
#[derive(Clone, Debug, PartialEq)]
pub enum Buffer {
    /// The program's own memory, from this pointer parameter.
    Memory { name: String, base: usize },
    /// Allocated by a version that uses it, aligned to a cache line.
    Heap { name: String, bytes: Index, sharing: Sharing },
    /// Private to the function that uses it, so that it can live in registers.
    Stack { name: String, bytes: i64 },
    /// Part of the memory that the threads of a GPU block share. Parts that overlap are not used between the same barriers.
    Shared { name: String, start: i64, bytes: i64 },
    /// Lives as long as the call of the region.
    Result { name: String },
    /// The host's copy of a buffer that is on the device. Offsets count as they do there.
    HostCopy { name: String, of: usize },
}

/// Whether a buffer exists once, or once for each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Team,
    PerThread,
}

/// One way to run the region, taken where its condition holds.
#[derive(Clone, Debug)]
pub struct Version {
    pub condition: Cond,
    pub body: Node,
    /// If present, the body runs on the host and launches kernels.
    pub offload: Option<Offload>,
}

/// The driver through which a GPU is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    Cuda,
    OpenCl,
    Hip,
}

/// What a version needs on a device.
#[derive(Clone, Debug)]
pub struct Offload {
    /// Tried in order.
    pub backends: Vec<Backend>,
    pub real_gpus_only: bool,
    /// Where it also pays on a device whose doubles are slow.
    pub pays_with_slow_doubles: Cond,
    /// For starting the driver.
    pub warm_up: Option<WarmUp>,
    pub transfers: Transfers,
}

/// What crosses to a device before the first launch, and back after the last.
#[derive(Clone, Debug)]
pub struct Transfers {
    /// All must pass. They bind variables of the arrays' ranges.
    pub checks: Vec<Check>,
    pub arrays: Vec<DeviceArray>,
    /// Fills the host copies that are uploaded.
    pub gather: Node,
    /// Stores what the kernels wrote, once every download has succeeded.
    pub write_back: Node,
}

/// The part of a buffer that lives on the device.
#[derive(Clone, Debug)]
pub struct DeviceArray {
    pub buffer: usize,
    /// The offset of its first byte.
    pub first: Index,
    pub bytes: Index,
    pub upload: Option<Upload>,
    pub download: bool,
}

/// Where a device's array is filled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upload {
    InPlace,
    Gathered,
}

/// The math functions that kernels have under `--fast-math`, each also for floats.
pub const DEVICE_MATH: [&str; 9] = ["exp", "exp2", "log", "log2", "log10", "pow", "sin", "cos", "tanh"];

/// A byte of a buffer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub buffer: usize,
    /// In bytes.
    pub offset: Index,
}

/// A step of new code.
#[derive(Clone, Debug)]
pub enum Node {
    Block(Vec<Node>),
    /// Binds a variable for the rest of the enclosing block.
    Let(Var, Index),
    Loop(Box<Loop>),
    If(Cond, Box<Node>, Box<Node>),
    /// Runs a computation once, or for several consecutive values of a variable at a time.
    Run(Computation<Address>, Option<Lanes>),
    When(Box<When>),
    /// Leaves the innermost loop.
    Break,
    /// Notes the exception flags and `errno`.
    Checkpoint,
    /// Brings those back, and leaves the rest of the region to the original. No task may do that.
    /// A GPU version has changed nothing yet, and leaves all to the next version.
    Abandon,
    /// Asks for the cache line of an address, which need not be valid.
    Prefetch(Address),
    /// Straight code and loops as a function, which like ones share. It reaches memory from these addresses.
    Procedure(Vec<Address>, Box<Node>),
    /// The body's tasks may run on up to `size` threads. The rest of it runs on the caller.
    Team {
        /// `None` leaves the number to the machine.
        threads: Option<i64>,
        /// How many times over the work pays for a second thread.
        shares: Index,
        size: Var,
        /// Threads are its only gain, so the version is passed over where it would get just one.
        is_needed: bool,
        body: Box<Node>,
    },
    Tasks(Box<Tasks>),
    /// The team's caller is about to run up to so many statement instances by itself.
    WorkAlone(Index),
    /// One thread of the block runs the body.
    Single(Box<Node>),
    /// Of the threads of a block.
    Barrier,
    /// Notes the floating-point exception flags, in a byte. The buffer holds the results of what is then attempted.
    SaveFlags(Address),
    /// If flags were raised since they were saved, clears those and runs the first node. Otherwise runs the second.
    RestoreFlags(Address, Box<Node>, Box<Node>),
    /// Waits until a 64-bit counter has reached a value. The thread then sees what was written before that signal.
    Await(Address, Index),
    Signal(Address, Index),
    Launch(Box<Launch>),
    /// Waits for the launches so far, and fills this host copy.
    Download(usize),
}

/// A branch on data.
#[derive(Clone, Debug)]
pub struct When {
    /// Its last operation is a truth value.
    pub test: Computation<Address>,
    /// With the number of them in which it must hold.
    pub lanes: Option<(Lanes, i64)>,
    pub then: Node,
    pub otherwise: Node,
}

/// So many consecutive values of a variable, side by side in vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub var: Var,
    pub count: i64,
}

/// Counts upwards.
#[derive(Clone, Debug)]
pub struct Loop {
    pub var: Var,
    pub first: Index,
    /// Included.
    pub last: Index,
    pub step: i64,
    pub kind: LoopKind,
    pub body: Node,
}

/// What LLVM may do with a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// LLVM may vectorise and unroll it.
    Sequential,
    /// Sequential, to be unrolled this many times and otherwise left as it is.
    Unrolled(u32),
    /// Sequential, and ended by its data, mostly long before its bound.
    OnData,
}

/// A loop whose iterations the threads of the team claim as they become free. All have ended when it does.
#[derive(Clone, Debug)]
pub struct Tasks {
    pub repeated: Loop,
    /// About the most statement instances in one iteration.
    pub work: Index,
    /// The iterations begin in their order, so that one may wait for those before it.
    pub is_ordered: bool,
}

/// One run of a GPU kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Along x, y and z.
    pub blocks: [Index; 3],
    /// In each block.
    pub threads: i64,
    /// Every thread runs the body, with these bound to its block's position and to its own number there.
    pub block: [Var; 3],
    pub thread: Var,
    pub body: Node,
}

impl Launch {
    /// The memory that the threads of a block share.
    pub fn shared_bytes(&self, buffers: &[Buffer]) -> i64 {
        let end = |buffer: usize| match buffers[buffer] {
            Buffer::Shared { start, bytes, .. } => start + bytes,
            _ => 0,
        };
        self.body.buffers().into_iter().map(end).max().unwrap_or(0)
    }
}

impl Plan {
    /// If a buffer's rows come from a table: the parameter that stands for them, and the table.
    pub fn rows_of(&self, buffer: usize) -> Option<(usize, &RowTable)> {
        let &Buffer::Memory { base, .. } = self.buffers.get(buffer)? else { return None };
        Some((base, self.parameters[base].row_table()?))
    }

    /// Whether the rows of another come from it.
    pub fn is_table(&self, buffer: usize) -> bool {
        let Some(&Buffer::Memory { base, .. }) = self.buffers.get(buffer) else { return false };
        self.parameters.iter().filter_map(Parameter::row_table).any(|table| table.base == base)
    }

    /// The host's copy of a buffer on the device.
    pub fn host_copy_of(&self, buffer: usize) -> Option<usize> {
        self.buffers.iter().position(|own| matches!(own, Buffer::HostCopy { of, .. } if *of == buffer))
    }

    /// The body of the GPU version, and what it needs.
    pub fn offload(&self) -> Option<(&Node, &Offload)> {
        self.versions.iter().find_map(|version| Some((&version.body, version.offload.as_ref()?)))
    }
}

impl Node {
    /// The empty block.
    pub const NOTHING: Node = Node::Block(Vec::new());

    /// Whether it is only empty blocks.
    pub fn is_nothing(&self) -> bool {
        matches!(self, Node::Block(nodes) if nodes.iter().all(Node::is_nothing))
    }

    /// What one instance of a statement does.
    pub fn instance(computation: Computation<Address>) -> Node {
        let unless = |otherwise| {
            Node::when(computation.slice(computation.ops[computation.ops.len() - 1].args[0]), Node::NOTHING, otherwise)
        };
        match computation.control() {
            Some(Control::Continue) => unless(Node::Break),
            Some(Control::Expect) => unless(Node::Abandon),
            Some(Control::Checkpoint) => Node::Checkpoint,
            None => Node::Run(computation, None),
        }
    }

    /// A branch on the last operation of `test`.
    pub fn when(test: Computation<Address>, then: Node, otherwise: Node) -> Node {
        Node::When(Box::new(When { test, lanes: None, then, otherwise }))
    }

    /// Whether it may leave the loop around it.
    pub fn breaks(&self) -> bool {
        matches!(self, Node::Break) || (!matches!(self, Node::Loop(_)) && self.children().into_iter().any(Node::breaks))
    }

    /// What it computes itself.
    pub fn computation(&self) -> Option<&Computation<Address>> {
        match self {
            Node::Run(computation, _) => Some(computation),
            Node::When(when) => Some(&when.test),
            _ => None,
        }
    }

    /// Its computations in their order, if it has nothing else.
    pub fn straight_runs(&self) -> Option<Vec<Computation<Address>>> {
        match self {
            Node::Block(nodes) => Some(nodes.iter().map(Node::straight_runs).collect::<Option<Vec<_>>>()?.concat()),
            Node::Run(computation, None) => Some(vec![computation.clone()]),
            _ => None,
        }
    }

    /// A loop that is left to LLVM.
    pub fn repeat(var: Var, first: impl Into<Index>, last: impl Into<Index>, step: i64, body: Node) -> Node {
        let kind = if body.breaks() { LoopKind::OnData } else { LoopKind::Sequential };
        Node::repeat_as(kind, var, first.into(), last.into(), step, body)
    }

    /// A loop of a given kind.
    pub fn repeat_as(kind: LoopKind, var: Var, first: Index, last: Index, step: i64, body: Node) -> Node {
        Node::Loop(Box::new(Loop { var, first, last, step, kind, body }))
    }

    /// A loop whose iterations the team claims in any order.
    pub fn tasks(var: Var, first: Index, last: Index, step: i64, work: Index, body: Node) -> Node {
        let repeated = Loop { var, first, last, step, kind: LoopKind::Sequential, body };
        Node::Tasks(Box::new(Tasks { repeated, work, is_ordered: false }))
    }

    /// Under a condition.
    pub fn only_if(self, cond: Cond) -> Node {
        Node::either(cond, self, Node::NOTHING)
    }

    /// A branch, unless the condition is constant.
    pub fn either(cond: Cond, then: Node, otherwise: Node) -> Node {
        match cond {
            cond if cond.is_true() => then,
            cond if cond.is_false() => otherwise,
            cond => Node::If(cond, Box::new(then), Box::new(otherwise)),
        }
    }

    /// The body for several iterations at once, if its control flow is the same in all of them.
    pub fn widened(&self, lanes: Lanes) -> Option<Node> {
        Some(match self {
            Node::Block(nodes) => Node::Block(nodes.iter().map(|node| node.widened(lanes)).collect::<Option<_>>()?),
            Node::If(cond, then, otherwise) if !cond.uses(lanes.var) => {
                Node::either(cond.clone(), then.widened(lanes)?, otherwise.widened(lanes)?)
            }
            Node::Let(_, value) if !value.uses(lanes.var) => self.clone(),
            Node::Loop(inner) if !inner.first.uses(lanes.var) && !inner.last.uses(lanes.var) => {
                let body = inner.body.widened(lanes)?;
                Node::repeat_as(inner.kind, inner.var, inner.first.clone(), inner.last.clone(), inner.step, body)
            }
            Node::Run(computation, None) => {
                let is_scalar_work = |op: &Op<_>| {
                    op.ty == Type::Pointer || (matches!(op.kind, Kind::Libm { .. }) && !op.is_square_root())
                };
                (!computation.ops.iter().any(is_scalar_work)).then(|| Node::Run(computation.clone(), Some(lanes)))?
            }
            _ => return None,
        })
    }

    /// The nodes directly inside it.
    pub fn children(&self) -> Vec<&Node> {
        match self {
            Node::Block(nodes) => nodes.iter().collect(),
            Node::Loop(repeated) => vec![&repeated.body],
            Node::Tasks(tasks) => vec![&tasks.repeated.body],
            Node::If(_, then, otherwise) | Node::RestoreFlags(_, then, otherwise) => vec![then, otherwise],
            Node::Team { body, .. } | Node::Single(body) | Node::Procedure(_, body) => vec![body],
            Node::When(when) => vec![&when.then, &when.otherwise],
            Node::Launch(launch) => vec![&launch.body],
            _ => Vec::new(),
        }
    }

    /// Without the body of a kernel.
    pub fn host_children_mut(&mut self) -> Vec<&mut Node> {
        match self {
            Node::Block(nodes) => nodes.iter_mut().collect(),
            Node::Loop(repeated) => vec![&mut repeated.body],
            Node::Tasks(tasks) => vec![&mut tasks.repeated.body],
            Node::When(when) => vec![&mut when.then, &mut when.otherwise],
            Node::If(_, then, otherwise) | Node::RestoreFlags(_, then, otherwise) => vec![then, otherwise],
            Node::Team { body, .. } | Node::Procedure(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on this node and on all below it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Node)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    /// The most loops that lie inside each other.
    pub fn loop_depth(&self) -> usize {
        let inner = self.children().into_iter().map(Node::loop_depth).max().unwrap_or(0);
        inner + usize::from(matches!(self, Node::Loop(_) | Node::Tasks(_)))
    }

    /// Whether it or a node below it passes the test.
    pub fn any(&self, test: impl Fn(&Node) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= test(node));
        found
    }

    /// The buffers that its computations and signals use.
    pub fn buffers(&self) -> BTreeSet<usize> {
        self.children().into_iter().flat_map(Node::buffers).chain(self.own_buffers()).collect()
    }

    /// Those that the caller's own code uses.
    pub fn buffers_outside_tasks(&self) -> BTreeSet<usize> {
        let children = self.children().into_iter().filter(|child| !matches!(child, Node::Tasks(_)));
        children.flat_map(Node::buffers_outside_tasks).chain(self.own_buffers()).collect()
    }

    fn own_buffers(&self) -> Vec<usize> {
        match self {
            Node::Signal(counter, _) => vec![counter.buffer],
            _ => self.computation().iter().flat_map(|own| own.accesses()).map(|(_, address)| address.buffer).collect(),
        }
    }

    /// Whether an operation in it passes the test.
    pub fn any_op(&self, test: impl Fn(&Op<Address>) -> bool) -> bool {
        self.any(|node| node.computation().is_some_and(|computation| computation.ops.iter().any(&test)))
    }
}

impl Buffer {
    /// For people to read.
    pub fn name(&self) -> &str {
        let (Buffer::Memory { name, .. }
        | Buffer::Heap { name, .. }
        | Buffer::Stack { name, .. }
        | Buffer::Shared { name, .. }
        | Buffer::Result { name }
        | Buffer::HostCopy { name, .. }) = self;
        name
    }
}

impl Backend {
    /// As traces spell it.
    pub fn name(self) -> &'static str {
        match self {
            Backend::Cuda => "cuda",
            Backend::OpenCl => "opencl",
            Backend::Hip => "hip",
        }
    }
}
