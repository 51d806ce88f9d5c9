//! The loops around a point of a plan, and which of them each variable changes with.

use polyopt_model::{Address, Buffer, Index, Node, Var};
use std::collections::{BTreeMap, HashMap, HashSet};

pub struct Scope<'a> {
    pub buffers: &'a [Buffer],
    /// The code is the original, which LLVM is trusted to do its best with.
    pub is_source: bool,
    pub loops: Vec<OpenLoop>,
    /// A bit for each loop.
    changes_with: HashMap<Var, u64>,
    /// The variables that are replaced by their values.
    values: HashMap<Var, Index>,
}

pub struct OpenLoop {
    /// The places that it stores to, as they are written, by their buffers.
    stored: BTreeMap<usize, HashSet<Index>>,
    /// Cycles of each iteration, for operations that leave the loops inside.
    pub hoisted: f64,
    /// Some bound or condition inside changes with it.
    pub steers: bool,
}

impl<'a> Scope<'a> {
    pub fn new(buffers: &'a [Buffer], is_source: bool) -> Scope<'a> {
        Scope { buffers, is_source, loops: Vec::new(), changes_with: HashMap::new(), values: HashMap::new() }
    }

    pub fn enter(&mut self, var: Var, first: &Index, body: &Node) {
        let mut stored = BTreeMap::<usize, HashSet<Index>>::new();
        body.walk(&mut |node| {
            let Node::Run(computation, _) = node else { return };
            for (_, place) in computation.stores() {
                let offsets = stored.entry(place.buffer).or_default();
                offsets.extend(self.is_source.then(|| place.offset.clone()));
            }
        });
        self.values.remove(&var);
        self.changes_with.insert(var, self.loops_of(first) | 1 << self.loops.len().min(63));
        self.loops.push(OpenLoop { stored, hoisted: 0.0, steers: false });
    }

    /// Makes a variable stand for a value. With `replaces`, it is written out wherever it is used.
    pub fn bind(&mut self, var: Var, value: &Index, replaces: bool) {
        self.changes_with.insert(var, self.loops_of(value));
        if replaces {
            self.values.insert(var, value.clone())
        } else {
            self.values.remove(&var)
        };
    }

    /// Whether there is a loop around this place, and the index does not change with it.
    pub fn is_same_each_time(&self, index: &Index) -> bool {
        self.loops.len().checked_sub(1).is_some_and(|depth| self.loops_of(index) >> depth.min(63) & 1 == 0)
    }

    pub fn resolve(&self, index: &Index) -> Index {
        match index.any_var(&mut |var| self.values.contains_key(&var)) {
            true => index.substitute(&|var| self.values.get(&var).cloned()),
            false => index.clone(),
        }
    }

    fn loops_of(&self, index: &Index) -> u64 {
        let mut loops = 0;
        index.any_var(&mut |var| {
            loops |= self.changes_with.get(&var).unwrap_or(&0);
            false
        });
        loops
    }

    /// Notes that a value decides what runs.
    pub fn steer_by(&mut self, index: &Index) {
        let loops = self.loops_of(index);
        self.loops.iter_mut().take(64).enumerate().for_each(|(depth, own)| own.steers |= loops >> depth & 1 == 1);
    }

    /// How many of the loops a value must be computed in.
    pub fn level(&self, index: &Index) -> usize {
        (64 - self.loops_of(index).leading_zeros() as usize).min(self.loops.len())
    }

    pub fn level_of(&self, var: Var) -> usize {
        self.changes_with.get(&var).map_or(0, |loops| (64 - loops.leading_zeros() as usize).min(self.loops.len()))
    }

    /// How many of the loops may change what lies at a place. In the original, other offsets are taken not to.
    pub fn level_of_contents(&self, place: &Address) -> usize {
        let changes = |offsets: &HashSet<Index>| !self.is_source || offsets.contains(&place.offset);
        self.loops
            .iter()
            .rposition(|own| own.stored.get(&place.buffer).is_some_and(changes))
            .map_or(0, |depth| depth + 1)
    }

    /// Whether a buffer never leaves the first-level cache.
    pub fn is_local(&self, buffer: usize) -> bool {
        matches!(self.buffers[buffer], Buffer::Stack { .. } | Buffer::Result { .. })
    }

    pub fn is_register(&self, place: &Address) -> bool {
        self.is_local(place.buffer) && place.offset.as_constant().is_some()
    }

    /// Whether the innermost loop that changes an index cannot just add a step to it.
    pub fn is_uneven(&self, index: &Index) -> bool {
        let level = self.level(index);
        level > 0 && index.vars().into_iter().any(|var| self.level_of(var) == level && index.stride(var).is_none())
    }
}
