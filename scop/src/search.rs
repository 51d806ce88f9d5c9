//! Looks for regions from the outside in: runs of nests, then single nests, then the nests inside them.

use crate::diagnosis::diagnose;
use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::ir::{BlockId, Function, Location};
use crate::marks::Marks;
use crate::normalize::Forms;
use crate::normalize::counters::is_loop_over_boxes;
use crate::normalize::devectorize::vector_copies;
use crate::reason::{ISL_BUDGET, Reason, Rejection, Result};
use crate::regions::exits;
use crate::regions::region::Region;
use crate::site::{Binding, Span};
use crate::statements::assemble::{Model, model};
use polyopt_model::{Scop, contained, timed};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Each try may take a second before it runs out of budget, and a deep nest has many levels.
const MAX_SPENT_LEVELS: usize = 3;

/// One loop nest, or one run of nests.
pub struct Finding<T> {
    pub function: String,
    pub location: Option<Location>,
    /// Where the function's outermost loops are that this is about. Empty for a nest inside a loop.
    pub outermost_loops: Vec<Option<Location>>,
    /// It has no loop inside, and none beside it.
    pub is_single_loop: bool,
    pub span: Option<Span>,
    pub outcome: Result<(T, Binding)>,
}

/// An outermost loop of a function as it came.
#[derive(Clone)]
pub struct InputLoop {
    location: Option<Location>,
    is_single: bool,
}

impl<T> Finding<T> {
    /// For one outermost loop.
    fn refusal(function: &str, InputLoop { location, is_single }: InputLoop, reason: Reason) -> Finding<T> {
        Finding {
            function: function.into(),
            outermost_loops: vec![location.clone()],
            location,
            is_single_loop: is_single,
            span: None,
            outcome: Err(reason.into()),
        }
    }
}

/// A region that was modelled, and waits for a [`Verdict`].
pub struct Candidate {
    pub function: String,
    pub scop: Scop,
    /// It lies in a region that was divided.
    pub is_part: bool,
    /// It lies in the original loops of a region that encloses others.
    pub is_enclosed: bool,
    /// The program's own threads run it.
    pub is_in_team: bool,
    pub marks: Marks,
    binding: Binding,
    blocks: Vec<BlockId>,
    nests: Vec<LoopId>,
    attempt: Attempt,
}

/// What becomes of a candidate.
pub enum Verdict<T> {
    Keep(T),
    /// It is kept, and the nests inside its original loops come next.
    Enclose(T),
    /// The region is too much to handle. Its parts come next.
    Split(Reason),
    /// The same for a region that does not pay as a whole.
    Divide(Reason),
}

/// Goes through one function. Which candidate comes next depends on the verdicts so far.
pub struct Search<T> {
    name: String,
    /// As normalised, or why it is left alone.
    function: std::result::Result<(Rc<Function>, Rc<Cfg>), Reason>,
    input_loops: Vec<InputLoop>,
    marks: Marks,
    forms: Forms,
    /// The next is the last.
    pending: Vec<Attempt>,
    findings: Vec<Finding<T>>,
    /// The nests that were in a run that failed.
    failed_runs: BTreeSet<LoopId>,
    /// The blocks whose terminators belong to a region.
    taken: BTreeSet<BlockId>,
    /// Those of the regions that were divided.
    divided: BTreeSet<BlockId>,
    /// Regions that enclose others, each with the attempts that were pending before those. They are spliced in first, and
    /// so are listed last.
    enclosing: Vec<(usize, Finding<T>)>,
    /// A nest that is declined is offered once more, with an outermost loop that may end on data.
    pub offers_exits_on_data: bool,
}

#[derive(Clone)]
struct Attempt {
    nest: LoopId,
    /// With the nests that follow it.
    is_run: bool,
    /// The reason given for the loop around it, which is not repeated.
    reported: Option<Rejection>,
    tries: usize,
    /// Set in the second offer, with an outermost loop that may end on data.
    first_rejection: Option<Rejection>,
}

impl<T> Search<T> {
    pub(crate) fn new(
        name: String,
        function: std::result::Result<Function, Reason>,
        input_loops: Vec<InputLoop>,
        marks: Marks,
        forms: Forms,
    ) -> Search<T> {
        let function = function.map(|function| (Cfg::of(&function), function));
        let function = function.map(|(cfg, function)| (Rc::new(function), Rc::new(cfg)));
        let (pending, findings, failed_runs, taken, divided, enclosing, offers_exits_on_data) = Default::default();
        let mut search = Search {
            name,
            function,
            input_loops,
            marks,
            forms,
            pending,
            findings,
            failed_runs,
            taken,
            divided,
            enclosing,
            offers_exits_on_data,
        };
        search.descend(None, None, MAX_SPENT_LEVELS);
        search
    }

    /// The one before it must have been settled.
    pub fn next_candidate(&mut self) -> Option<Candidate> {
        let (function, cfg) = self.function.clone().ok()?;
        while let Some(mut attempt) = self.next_attempt() {
            let (nest, is_second) = (attempt.nest, attempt.first_rejection.is_some());
            if is_loop_over_boxes(&function, &cfg, nest) {
                self.descend(Some(nest), attempt.reported, attempt.tries);
                continue;
            }
            if self.taken.contains(&cfg.loops[nest].header) {
                continue;
            }
            let run = (!self.failed_runs.contains(&nest) && !is_second)
                .then(|| Region::of_run(&function, &cfg, nest, &self.taken));
            let run = run.flatten();
            attempt.is_run = run.is_some();
            let mirror = (run.is_none() && !is_second && self.forms == Forms::All)
                .then(|| exits::simplified(&function, &cfg, nest))
                .flatten();
            let mirror = mirror.map(|mirror| (Cfg::of(&mirror), mirror));
            let nests = run.as_ref().map_or(vec![nest], Region::nests);
            let region = match (run, &mirror) {
                (Some(run), _) => Ok(run),
                (None, Some((own, mirror))) => own
                    .loop_headed_by(cfg.loops[nest].header)
                    .map_or(Err(Reason::Exits.into()), |nest| Region::of_nest(mirror, own, nest)),
                (None, None) if is_second => Region::of_nest(&function, &cfg, nest).map(Region::ending_on_data),
                (None, None) => Region::of_nest(&function, &cfg, nest),
            };
            match region.and_then(|region| Ok((contained_model(&region, self.forms)?, region))) {
                Err(rejection) => self.reject(attempt, &nests, rejection),
                Ok((model, _)) if is_second && !model.scop.ends_outermost_on_data() => {
                    self.reject(attempt, &nests, Reason::Bound.into())
                }
                Ok((Model { scop, arguments, live_outs, resumed, scopes }, Region { entry, exit, blocks, .. })) => {
                    let (name, function, is_in_team) =
                        (self.name.clone(), function.clone(), function.shares_loops_with_a_team());
                    let latch = cfg.loops[nest].latches[0];
                    let binding = Binding { name, function, entry, exit, latch, arguments, live_outs, resumed, scopes };
                    let is_part = blocks.iter().any(|block| self.divided.contains(block));
                    let (function, marks) = (self.name.clone(), self.marks);
                    return Some(Candidate {
                        function,
                        scop,
                        is_part,
                        is_enclosed: !self.enclosing.is_empty(),
                        is_in_team,
                        marks,
                        binding,
                        blocks,
                        nests,
                        attempt,
                    });
                }
            }
        }
        None
    }

    fn next_attempt(&mut self) -> Option<Attempt> {
        while let Some((_, finding)) = self.enclosing.pop_if(|own| own.0 >= self.pending.len()) {
            self.findings.push(finding);
        }
        self.pending.pop()
    }

    /// Records a candidate, or lines up its parts.
    pub fn settle(&mut self, candidate: Candidate, verdict: Verdict<T>) {
        let Candidate { binding, blocks, nests, attempt, .. } = candidate;
        match verdict {
            Verdict::Enclose(kept) if !attempt.is_run => {
                self.taken.insert(binding.entry);
                self.divided.extend(blocks);
                self.enclosing.push((self.pending.len(), self.finding(&nests, Ok((kept, binding)))));
                self.descend(Some(attempt.nest), attempt.reported, attempt.tries);
            }
            Verdict::Keep(kept) | Verdict::Enclose(kept) => {
                self.taken.extend(blocks.iter().chain([&binding.entry]));
                self.findings.push(self.finding(&nests, Ok((kept, binding))));
            }
            Verdict::Split(reason) => self.reject(attempt, &nests, reason.into()),
            Verdict::Divide(reason) => {
                self.divided.extend(blocks);
                self.reject(attempt, &nests, reason.into());
            }
        }
    }

    /// Each outermost loop of the input is in one finding. A fault on a run of nests gets a further one.
    pub fn finish(self) -> Vec<Finding<T>> {
        let Search { name, function, input_loops, mut findings, .. } = self;
        let tangled = function.iter().flat_map(|(function, cfg)| irreducible_loops(function, cfg));
        findings.extend(tangled.map(|location| Finding::refusal(&name, location, Reason::ControlFlow)));
        let left = unaccounted(input_loops, findings.iter().flat_map(|finding| &finding.outermost_loops));
        let reason = function.err().unwrap_or(Reason::Vanished);
        findings.extend(left.into_iter().map(|location| Finding::refusal(&name, location, reason.clone())));
        findings
    }

    fn descend(&mut self, parent: Option<LoopId>, reported: Option<Rejection>, tries: usize) {
        let nests = self.function.iter().flat_map(|(_, cfg)| cfg.children(parent)).rev();
        self.pending.extend(nests.map(|nest| Attempt {
            nest,
            is_run: false,
            reported: reported.clone(),
            tries,
            first_rejection: None,
        }));
    }

    fn reject(&mut self, attempt: Attempt, nests: &[LoopId], rejection: Rejection) {
        let has_inner_loops = self.function.iter().any(|(_, cfg)| !cfg.children(Some(attempt.nest)).is_empty());
        let may_be_an_exit = matches!(rejection.reason, Reason::Bound | Reason::NothingToGain) && has_inner_loops;
        let rejection = match &attempt.first_rejection {
            Some(first) if !matches!(rejection.reason, Reason::Bug(_)) => first.clone(),
            None if self.offers_exits_on_data && may_be_an_exit && !attempt.is_run => {
                return self.pending.push(Attempt { first_rejection: Some(rejection), ..attempt });
            }
            _ => rejection,
        };
        let worded = match &self.function {
            Ok((function, cfg)) if !attempt.is_run => diagnose(function, cfg, attempt.nest, rejection.clone()),
            _ => rejection.clone(),
        };
        let finding = self.finding(&[attempt.nest], Err(worded));
        if attempt.is_run {
            if matches!(rejection.reason, Reason::Bug(_)) {
                self.findings.push(Finding { outermost_loops: Vec::new(), ..finding });
            }
            self.failed_runs.extend(nests.iter().chain([&attempt.nest]));
            return self.pending.push(attempt);
        }
        if attempt.reported.as_ref() != Some(&rejection) {
            self.findings.push(finding);
        }
        let tries = attempt.tries - usize::from(rejection.reason == Reason::Budget(ISL_BUDGET));
        if tries > 0 {
            self.descend(Some(attempt.nest), Some(rejection), tries);
        }
    }

    fn finding(&self, nests: &[LoopId], outcome: Result<(T, Binding)>) -> Finding<T> {
        let mut finding = Finding {
            function: self.name.clone(),
            location: None,
            outermost_loops: Vec::new(),
            is_single_loop: false,
            span: None,
            outcome,
        };
        if let Ok((function, cfg)) = &self.function {
            let is_outermost = |&&nest: &&LoopId| {
                std::iter::successors(cfg.loops[nest].parent, |&id| cfg.loops[id].parent)
                    .all(|id| is_loop_over_boxes(function, cfg, id))
            };
            let outermost = nests.iter().filter(is_outermost);
            finding.outermost_loops = outermost.map(|&nest| location(function, cfg, nest)).collect();
            finding.location = nests.first().and_then(|&nest| location(function, cfg, nest));
            finding.is_single_loop = matches!(nests, &[only] if cfg.children(Some(only)).is_empty());
            let ends = match &finding.outcome {
                Ok((_, binding)) => Some((binding.entry, BTreeSet::from([binding.exit]))),
                Err(_) => nests
                    .first()
                    .map(|&nest| (cfg.preheader(nest), cfg.exits(nest).iter().map(|exit| exit.1).collect())),
            };
            finding.span =
                ends.map(|(entry, exits)| Span { name: self.name.clone(), function: function.clone(), entry, exits });
        }
        finding
    }
}

/// A panic costs only this region.
fn contained_model(region: &Region, forms: Forms) -> Result<Model> {
    contained(|message| Reason::Bug(message).into(), || timed("model", || model(region, forms)))
}

/// Where each outermost loop is in the source. A vectorised loop and its remainder are one.
pub fn outermost_loops(function: &Function) -> Vec<InputLoop> {
    let cfg = Cfg::of(function);
    let copies = vector_copies(function, &cfg);
    let nests = cfg.children(None).into_iter().filter(|nest| !copies.contains(nest));
    let input_loop =
        |nest| InputLoop { location: location(function, &cfg, nest), is_single: cfg.children(Some(nest)).is_empty() };
    nests.map(input_loop).chain(irreducible_loops(function, &cfg)).collect()
}

fn location(function: &Function, cfg: &Cfg, nest: LoopId) -> Option<Location> {
    let values = cfg.loops[nest].blocks.iter().flat_map(|&block| &function.blocks[block].instructions);
    let of_values = values.map(|&value| &function.values[value]).filter(|value| !value.is_phi());
    let own = function.blocks[cfg.loops[nest].latches[0]].location.as_ref();
    // A latch that was merged with the end of an inner loop has that loop's line.
    let (header, exits) = (cfg.loops[nest].header, cfg.exits(nest));
    let of_test = function.blocks[header].location.as_ref().filter(|_| exits.iter().any(|exit| exit.0 == header));
    let is_earlier = |test: &&Location| own.is_some_and(|own| test.file == own.file && test.line < own.line);
    of_test.filter(is_earlier).or(own).or_else(|| of_values.flat_map(|value| &value.location).next()).cloned()
}

fn irreducible_loops(function: &Function, cfg: &Cfg) -> Vec<InputLoop> {
    let headers = cfg.irreducible_headers().into_iter();
    headers.map(|header| InputLoop { location: function.blocks[header].location.clone(), is_single: false }).collect()
}

/// The input's loops beyond those that were found, told apart by their places as far as these agree.
fn unaccounted<'a>(mut loops: Vec<InputLoop>, found: impl Iterator<Item = &'a Option<Location>>) -> Vec<InputLoop> {
    let mut unmatched = 0;
    for location in found {
        match loops.iter().position(|own| own.location == *location) {
            Some(position) => drop(loops.remove(position)),
            None => unmatched += 1,
        }
    }
    loops.split_off(unmatched.min(loops.len()))
}
