//! Hands the user's facts and saved schedules to the nests that they are meant for.

use polyopt_model::{Notation, Scop, Type};
use polyopt_schedule::{self as schedule, Declined, Imported, Settings};
use polyopt_scop::Offer;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Default)]
pub struct Guidance {
    pub facts: Vec<String>,
    pub schedules: Vec<Saved>,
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

#[derive(Clone)]
pub enum Contents {
    Order(Imported),
    Settings { statements: usize, depth: usize, settings: Settings },
}

/// Follows one pass over a module. A nest may be offered and then split, so nothing counts until it is settled.
pub struct Guide<'a> {
    guidance: &'a Guidance,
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

pub struct Advice {
    pub label: String,
    pub wishes: schedule::Options,
    function: String,
    is_part: bool,
    facts: Vec<usize>,
    schedule: Option<usize>,
}

impl Advice {
    pub fn has_schedule(&self) -> bool {
        self.schedule.is_some()
    }
}

impl<'a> Guide<'a> {
    pub fn new(guidance: &'a Guidance) -> Guide<'a> {
        let (counts, divided, used_facts, used_schedules, misfits, parameters, failure) = Default::default();
        Guide { guidance, counts, divided, used_facts, used_schedules, misfits, parameters, failure }
    }

    /// The parts of a divided nest are numbered within it, so that the cost model changes no other nest's label.
    pub fn advise(&mut self, offer: &Offer, usual: &schedule::Options) -> Advice {
        let Offer { function, ref scop, is_part } = *offer;
        let rank = self.counts.get(function).map_or(String::new(), |earlier| format!("#{}", earlier + 1));
        let label = match is_part {
            true => format!("{}.{}", self.divided.0, self.divided.1 + 1),
            false => format!("{}{rank}", function.escape_debug()),
        };
        let (wishes, function) = (usual.clone(), function.into());
        let mut advice = Advice { label, wishes, function, is_part, facts: Vec::new(), schedule: None };
        for (number, text) in self.guidance.facts.iter().enumerate() {
            let names = Notation::of(scop).parameters.into_iter().zip(&scop.parameters);
            self.parameters.extend(names.filter(|named| matches!(named.1.ty, Type::Int(_))).map(|named| named.0));
            match schedule::fact(scop, text) {
                Ok(Some(fact)) => {
                    advice.wishes.facts.push((fact, Vec::from_iter(text.split_whitespace()).join(" ")));
                    advice.facts.push(number);
                }
                Ok(None) => {}
                Err(refusal) => self.fail(format!(
                    "--assume {text:?}: {refusal}\n  hint: write a linear condition, such as 'n >= 1024 && n % 8 == 0'"
                )),
            }
        }
        advice.schedule = (0..self.guidance.schedules.len()).find(|&number| self.offer(number, scop, &mut advice));
        advice
    }

    fn offer(&mut self, number: usize, scop: &Scop, advice: &mut Advice) -> bool {
        let saved = &self.guidance.schedules[number];
        let is_addressed = match &saved.addressee {
            Addressee::Nest(label) => *label == advice.label,
            Addressee::FirstFit(function) => function.as_ref().is_none_or(|function| *function == advice.function),
        };
        if !is_addressed || self.used_schedules.contains(&number) {
            return false;
        }
        let wishes = &mut advice.wishes;
        let fit = match &saved.contents {
            Contents::Order(given) => given.fit(scop).map(|order| {
                let words = "the context of its schedule holds".into();
                wishes.facts.extend((!order.fact.is_true()).then(|| (order.fact.clone(), words)));
                (wishes.order, wishes.force) = (Some(order), true);
            }),
            Contents::Settings { statements, depth, settings }
                if (*statements, *depth) == (scop.statements.len(), scop.depth()) =>
            {
                wishes.choices = settings.clone().into();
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
                _ = self.misfits.insert(number, format!("it does not fit {}: {misfit}", advice.label))
            }
            Err(refusal) => self.fail(format!("{}: {}: {refusal}", saved.origin, advice.label)),
        }
        fit.is_ok()
    }

    fn fail(&mut self, message: String) {
        self.failure.get_or_insert(message);
    }

    /// Notes that a nest's parts are offered next.
    pub fn divide(&mut self, advice: &Advice) {
        if !advice.is_part {
            self.count(advice);
            self.divided = (advice.label.clone(), 0);
        }
    }

    fn count(&mut self, advice: &Advice) {
        *if advice.is_part { &mut self.divided.1 } else { self.counts.entry(advice.function.clone()).or_default() } +=
            1;
    }

    /// Notes that a nest took its advice, and why it has no plan if it has none.
    pub fn settle(&mut self, advice: &Advice, declined: Option<&Declined>) {
        self.count(advice);
        self.used_facts.extend(&advice.facts);
        self.used_schedules.extend(advice.schedule);
        if let Some((number, declined)) = advice.schedule.zip(declined).filter(|_| advice.wishes.order.is_some()) {
            self.fail(format!("{}: {}: {declined}", self.guidance.schedules[number].origin, advice.label));
        }
    }

    /// Guidance that no nest took is an error.
    pub fn finish(mut self) -> Result<(), String> {
        if let Some(number) = (0..self.guidance.facts.len()).find(|number| !self.used_facts.contains(number)) {
            let known = if self.parameters.is_empty() {
                "none".into()
            } else {
                Vec::from_iter(self.parameters.clone()).join(", ")
            };
            let fact = &self.guidance.facts[number];
            self.fail(format!(
                "--assume {fact:?}: no nest has all of these parameters\n  hint: the integer parameters are: {known}"
            ));
        }
        for (number, saved) in self.guidance.schedules.iter().enumerate() {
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
