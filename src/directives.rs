//! Hands the user's facts and saved schedules to the nests that they are meant for.

use polyopt_model::{Notation, Scop, Type};
use polyopt_schedule::{self as schedule, Declined, Imported, Settings};
use polyopt_scop::Candidate;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Default)]
pub struct Directives {
    pub facts: Vec<String>,
    pub schedules: Vec<Saved>,
    /// The nests are to be written as schedules or as C.
    pub is_for_export: bool,
    /// New loops may use nothing that their function's CPU lacks, even behind a test.
    pub keeps_cpu: bool,
    /// Functions with one of these are left alone.
    pub exempt_attributes: &'static [&'static str],
}

#[derive(Clone)]
pub struct Saved {
    /// The file, for messages.
    pub origin: String,
    pub addressee: Addressee,
    pub contents: Contents,
}

#[derive(Clone)]
pub enum Addressee {
    /// By its label.
    Nest(String),
    /// The first nest that it fits, in this function or in any.
    FirstFit(Option<String>),
}

impl Addressee {
    /// Where it is known.
    pub fn function(&self) -> Option<&str> {
        match self {
            Addressee::Nest(label) => label.split('#').next(),
            Addressee::FirstFit(function) => function.as_deref(),
        }
    }
}

#[derive(Clone)]
pub enum Contents {
    Order(Imported),
    Settings { statements: usize, depth: usize, settings: Settings },
}

/// Follows one pass over a module. A nest may be offered and then split, so nothing counts until it is settled.
pub struct Matcher<'a> {
    directives: &'a Directives,
    /// How many nests each function has had.
    counts: HashMap<String, usize>,
    /// The label of the last nest that was divided, and how many of its parts have been settled.
    divided: (String, usize),
    used_facts: BTreeSet<usize>,
    used_schedules: BTreeSet<usize>,
    /// Why each schedule did not fit the last nest that it was tried on.
    misfits: HashMap<usize, String>,
    parameters: BTreeSet<String>,
    failure: Option<String>,
}

pub struct Assignment {
    pub label: String,
    pub options: schedule::Options,
    function: String,
    is_part: bool,
    facts: Vec<usize>,
    schedule: Option<usize>,
}

impl Assignment {
    pub fn has_schedule(&self) -> bool {
        self.schedule.is_some()
    }
}

impl<'a> Matcher<'a> {
    pub fn new(directives: &'a Directives) -> Matcher<'a> {
        let (counts, divided, used_facts, used_schedules, misfits, parameters, failure) = Default::default();
        Matcher { directives, counts, divided, used_facts, used_schedules, misfits, parameters, failure }
    }

    /// The parts of a divided nest are numbered within it, so that the cost model changes no other nest's label.
    pub fn assign(&mut self, candidate: &Candidate, usual: &schedule::Options) -> Assignment {
        let Candidate { ref function, ref scop, is_part, .. } = *candidate;
        let rank = self.counts.get(function).map_or(String::new(), |earlier| format!("#{}", earlier + 1));
        let label = match is_part {
            true => format!("{}.{}", self.divided.0, self.divided.1 + 1),
            false => format!("{}{rank}", function.escape_debug()),
        };
        let (options, function) = (usual.clone(), function.into());
        let mut assignment = Assignment { label, options, function, is_part, facts: Vec::new(), schedule: None };
        for (number, text) in self.directives.facts.iter().enumerate() {
            let names = Notation::of(scop).parameters.into_iter().zip(&scop.parameters);
            self.parameters.extend(names.filter(|named| matches!(named.1.ty, Type::Int(_))).map(|named| named.0));
            match schedule::fact(scop, text) {
                Ok(Some(fact)) => {
                    assignment.options.facts.push((fact, Vec::from_iter(text.split_whitespace()).join(" ")));
                    assignment.facts.push(number);
                }
                Ok(None) => {}
                Err(refusal) => self.fail(format!(
                    "--assume {text:?}: {refusal}\n  hint: write a linear condition, such as 'n >= 1024 && n % 8 == 0'"
                )),
            }
        }
        assignment.schedule =
            (0..self.directives.schedules.len()).find(|&number| self.offer(number, scop, &mut assignment));
        assignment
    }

    fn offer(&mut self, number: usize, scop: &Scop, assignment: &mut Assignment) -> bool {
        let saved = &self.directives.schedules[number];
        let is_addressed = match &saved.addressee {
            Addressee::Nest(label) => *label == assignment.label,
            Addressee::FirstFit(function) => function.as_ref().is_none_or(|function| *function == assignment.function),
        };
        if !is_addressed || self.used_schedules.contains(&number) {
            return false;
        }
        let options = &mut assignment.options;
        let fit = match &saved.contents {
            Contents::Order(given) => given.fit(scop).map(|order| {
                let words = "the context of its schedule holds".into();
                options.facts.extend((!order.fact.is_true()).then(|| (order.fact.clone(), words)));
                (options.order, options.force) = (Some(order), true);
            }),
            Contents::Settings { statements, depth, settings }
                if (*statements, *depth) == (scop.statements.len(), scop.depth()) =>
            {
                options.choices = settings.clone().into();
                Ok(())
            }
            Contents::Settings { statements, depth, .. } => Err(Declined::Stale(format!(
                "it is for {statements} statements in {depth}-deep loops, and the nest has {} in {}",
                scop.statements.len(),
                scop.depth()
            ))),
        };
        match &fit {
            Ok(()) => {}
            Err(Declined::Stale(misfit)) => {
                _ = self.misfits.insert(number, format!("it does not fit {}: {misfit}", assignment.label))
            }
            Err(refusal) => self.fail(format!("{}: {}: {refusal}", saved.origin, assignment.label)),
        }
        fit.is_ok()
    }

    fn fail(&mut self, message: String) {
        self.failure.get_or_insert(message);
    }

    /// Notes that a nest's parts are offered next.
    pub fn divide(&mut self, assignment: &Assignment) {
        if !assignment.is_part {
            self.count(assignment);
            self.divided = (assignment.label.clone(), 0);
        }
    }

    fn count(&mut self, assignment: &Assignment) {
        *if assignment.is_part {
            &mut self.divided.1
        } else {
            self.counts.entry(assignment.function.clone()).or_default()
        } += 1;
    }

    /// Notes that a nest kept what it was assigned, and why it has no plan if it has none.
    pub fn settle(&mut self, assignment: &Assignment, declined: Option<&Declined>) {
        self.count(assignment);
        self.used_facts.extend(&assignment.facts);
        self.used_schedules.extend(assignment.schedule);
        if let Some((number, declined)) =
            assignment.schedule.zip(declined).filter(|_| assignment.options.order.is_some())
        {
            self.fail(format!("{}: {}: {declined}", self.directives.schedules[number].origin, assignment.label));
        }
    }

    /// A directive that no nest took is an error.
    pub fn finish(mut self) -> Result<(), String> {
        if let Some(number) = (0..self.directives.facts.len()).find(|number| !self.used_facts.contains(number)) {
            let known = if self.parameters.is_empty() {
                "none".into()
            } else {
                Vec::from_iter(self.parameters.clone()).join(", ")
            };
            let fact = &self.directives.facts[number];
            self.fail(format!(
                "--assume {fact:?}: no nest has all of these parameters\n  hint: the integer parameters are: {known}"
            ));
        }
        for (number, saved) in self.directives.schedules.iter().enumerate() {
            if !self.used_schedules.contains(&number) {
                let why = self.misfits.remove(&number).unwrap_or_else(|| match &saved.addressee {
                    Addressee::Nest(name) | Addressee::FirstFit(Some(name)) => {
                        format!("`{}` has no modelled nest, or another file is for it too", name.escape_debug())
                    }
                    Addressee::FirstFit(None) => "no modelled nest is left for it".into(),
                });
                self.fail(format!(
                    "{}: {why}\n  hint: make it again from this input, with the same options",
                    saved.origin
                ));
            }
        }
        self.failure.map_or(Ok(()), Err)
    }
}
