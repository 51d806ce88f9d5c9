//! Looks for regions from the outside in: runs of nests, then single nests, then the nests inside them.

use crate::assemble::model;
use crate::cfg::{Cfg, LoopId};
use crate::ir::{Def, Function};
use crate::reason::{ISL_BUDGET, Reason, Rejection, Result};
use crate::region::Region;
use crate::{Binding, Finding, Verdict};
use polyopt_model::Scop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

/// Each try may take a second before it runs out of budget, and a deep nest has many levels.
const MAX_SPENT_LEVELS: usize = 3;

type Judge<'a, T> = &'a mut dyn FnMut(&str, Scop) -> Verdict<T>;

struct Search<'a, T> {
    name: &'a str,
    function: &'a Rc<Function>,
    cfg: &'a Cfg,
    judge: Judge<'a, T>,
    findings: Vec<Finding<T>>,
    /// No region may begin before the block of this rank.
    free: usize,
}

pub fn search<T>(name: &str, function: Function, judge: Judge<T>) -> Vec<Finding<T>> {
    let (cfg, function) = (Cfg::of(&function), Rc::new(function));
    let mut search = Search { name, function: &function, cfg: &cfg, judge, findings: Vec::new(), free: 0 };
    search.level(None, None, MAX_SPENT_LEVELS);
    search.findings
}

impl<T> Search<'_, T> {
    /// `reported` is the reason given for the loop around these, which is not repeated for each of them.
    fn level(&mut self, parent: Option<LoopId>, reported: Option<&Rejection>, tries: usize) {
        let (function, cfg) = (self.function, self.cfg);
        let mut failed_run = Vec::new();
        for nest in cfg.children(parent) {
            if cfg.rank[cfg.loops[nest].header] < self.free {
                continue;
            }
            if let Some(run) =
                (!failed_run.contains(&nest)).then(|| Region::of_run(function, cfg, nest, self.free)).flatten()
            {
                match self.attempt(&run, nest) {
                    Ok(()) => continue,
                    Err(rejection) if matches!(rejection.reason, Reason::Bug(_)) => self.record(nest, Err(rejection)),
                    Err(_) => {}
                }
                failed_run = run.nests();
            }
            if let Err(rejection) = Region::of_nest(function, cfg, nest).and_then(|region| self.attempt(&region, nest))
            {
                if reported != Some(&rejection) {
                    self.record(nest, Err(rejection.clone()));
                }
                let tries = tries - usize::from(rejection.reason == Reason::Budget(ISL_BUDGET));
                if tries > 0 {
                    self.level(Some(nest), Some(&rejection), tries);
                }
            }
        }
    }
    fn attempt(&mut self, region: &Region, nest: LoopId) -> Result<()> {
        let judged = catch_unwind(AssertUnwindSafe(|| {
            let model = model(region)?;
            match (self.judge)(self.name, model.scop) {
                Verdict::Keep(kept) => Ok((kept, model.arguments, model.live_outs)),
                Verdict::Split(reason) => Err(Rejection::from(reason)),
            }
        }));
        let (kept, arguments, live_outs) =
            judged.map_err(|_| Reason::Bug("a panic, whose message is above".into()))??;
        let Region { entry, exit, .. } = *region;
        let (name, function) = (self.name.into(), self.function.clone());
        self.record(nest, Ok((kept, Binding { name, function, entry, exit, arguments, live_outs })));
        self.free = self.cfg.rank[exit];
        Ok(())
    }

    fn record(&mut self, nest: LoopId, outcome: Result<(T, Binding)>) {
        let blocks = || self.cfg.loops[nest].blocks.iter().map(|&block| &self.function.blocks[block]);
        let values = blocks().flat_map(|block| &block.instructions).map(|&value| &self.function.values[value]);
        let of_values = values.filter(|value| !matches!(value.def, Def::Phi(_))).map(|value| &value.location);
        let own = self.function.blocks[self.cfg.loops[nest].latches[0]].location.as_ref();
        let location = own.or_else(|| of_values.flatten().next()).cloned();
        self.findings.push(Finding { function: self.name.into(), location, outcome });
    }
}
