//! Looks for regions from the outside in: runs of nests, then single nests, then the nests inside them.

use crate::assemble::model;
use crate::cfg::{Cfg, LoopId};
use crate::devectorize::vector_copies;
use crate::ir::{BlockId, Function, Location};
use crate::reason::{ISL_BUDGET, Reason, Rejection, Result};
use crate::region::Region;
use crate::{Binding, Finding, Offer, Verdict};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

/// Each try may take a second before it runs out of budget, and a deep nest has many levels.
const MAX_SPENT_LEVELS: usize = 3;

type Judge<'a, T> = &'a mut dyn FnMut(Offer) -> Verdict<T>;

struct Search<'a, T> {
    name: &'a str,
    function: &'a Rc<Function>,
    cfg: &'a Cfg,
    judge: Judge<'a, T>,
    findings: Vec<Finding<T>>,
    /// The blocks whose terminators belong to a region.
    taken: BTreeSet<BlockId>,
    /// Those of the regions that were divided.
    divided: BTreeSet<BlockId>,
}

/// Each outermost loop is in one finding. A fault on a run of nests gets a further one.
pub fn search<T>(name: &str, function: Function, judge: Judge<T>) -> Vec<Finding<T>> {
    let (cfg, function) = (Cfg::of(&function), Rc::new(function));
    let mut search = Search {
        name,
        function: &function,
        cfg: &cfg,
        judge,
        findings: Vec::new(),
        taken: BTreeSet::new(),
        divided: BTreeSet::new(),
    };
    search.level(None, None, MAX_SPENT_LEVELS);
    let tangled = cfg.irreducible_headers().into_iter().map(|header| function.blocks[header].location.clone());
    search.findings.extend(tangled.map(|location| Finding::refusal(name, location, Reason::ControlFlow)));
    search.findings
}

/// Where each outermost loop is in the source. A vectorised loop and its remainder are one.
pub fn outermost_loops(function: &Function) -> Vec<Option<Location>> {
    let cfg = Cfg::of(function);
    let tangled = cfg.irreducible_headers().into_iter().map(|header| function.blocks[header].location.clone());
    let copies = vector_copies(function, &cfg);
    let nests = cfg.children(None).into_iter().filter(|nest| !copies.contains(nest));
    nests.map(|nest| location(function, &cfg, nest)).chain(tangled).collect()
}

fn location(function: &Function, cfg: &Cfg, nest: LoopId) -> Option<Location> {
    let values = cfg.loops[nest].blocks.iter().flat_map(|&block| &function.blocks[block].instructions);
    let of_values = values.map(|&value| &function.values[value]).filter(|value| !value.is_phi());
    let own = function.blocks[cfg.loops[nest].latches[0]].location.as_ref();
    own.or_else(|| of_values.flat_map(|value| &value.location).next()).cloned()
}

impl<T> Search<'_, T> {
    /// `reported` is the reason given for the loop around these, which is not repeated for each of them.
    fn level(&mut self, parent: Option<LoopId>, reported: Option<&Rejection>, tries: usize) {
        let (function, cfg) = (self.function, self.cfg);
        let mut failed_run = Vec::new();
        for nest in cfg.children(parent) {
            if self.taken.contains(&cfg.loops[nest].header) {
                continue;
            }
            if let Some(run) =
                (!failed_run.contains(&nest)).then(|| Region::of_run(function, cfg, nest, &self.taken)).flatten()
            {
                match self.attempt(&run) {
                    Ok(()) => continue,
                    Err(rejection) if matches!(rejection.reason, Reason::Bug(_)) => {
                        self.record(&[nest], Err(rejection)).outermost_loops.clear()
                    }
                    Err(_) => {}
                }
                failed_run = run.nests();
            }
            if let Err(rejection) = Region::of_nest(function, cfg, nest).and_then(|region| self.attempt(&region)) {
                if reported != Some(&rejection) {
                    self.record(&[nest], Err(rejection.clone()));
                }
                let tries = tries - usize::from(rejection.reason == Reason::Budget(ISL_BUDGET));
                if tries > 0 {
                    self.level(Some(nest), Some(&rejection), tries);
                }
            }
        }
    }

    fn attempt(&mut self, region: &Region) -> Result<()> {
        let judged = catch_unwind(AssertUnwindSafe(|| {
            let model = model(region)?;
            let is_part = region.blocks.iter().any(|block| self.divided.contains(block));
            match (self.judge)(Offer { function: self.name, scop: model.scop, is_part }) {
                Verdict::Keep(kept) => Ok((kept, model.arguments, model.live_outs, model.scopes)),
                Verdict::Split(reason) => Err(Rejection::from(reason)),
                Verdict::Divide(reason) => {
                    self.divided.extend(&region.blocks);
                    Err(Rejection::from(reason))
                }
            }
        }));
        let (kept, arguments, live_outs, scopes) =
            judged.map_err(|_| Reason::Bug("a panic, whose message is above".into()))??;
        let Region { entry, exit, .. } = *region;
        let (name, function) = (self.name.into(), self.function.clone());
        self.record(&region.nests(), Ok((kept, Binding { name, function, entry, exit, arguments, live_outs, scopes })));
        self.taken.extend(region.blocks.iter().chain([&entry]));
        Ok(())
    }

    fn record(&mut self, nests: &[LoopId], outcome: Result<(T, Binding)>) -> &mut Finding<T> {
        let place = |&nest: &LoopId| location(self.function, self.cfg, nest);
        let outermost_loops = nests.iter().filter(|&&nest| self.cfg.loops[nest].parent.is_none()).map(place).collect();
        let location = nests.first().and_then(place);
        self.findings.push_mut(Finding { function: self.name.into(), location, outermost_loops, outcome })
    }
}
