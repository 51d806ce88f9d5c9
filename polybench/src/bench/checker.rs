//! Compares a tool's outputs with the reference's.

use super::failure::{Attempt, Failure};
use super::job::Purpose;
use super::program::Program;
use super::references::Known;
use super::run::{Check, Run};
use super::text_check::{self, Printed};
use super::verdict::Verdict;
use crate::arrays::{self, Array, Tolerance};
use crate::problem::Element;
use crate::results::{Agreement, Deviation, Status};
use crate::summary::duration;
use std::cell::OnceCell;
use std::collections::BTreeMap;

/// One step of a dump's last decimal.
const DUMP_STEP: f64 = 0.01;
/// A tool may be off by this many times what rounding alone does to the reference.
const ROUNDING_MARGIN: f64 = 32.0;
/// A slower reference is not run only to say where a tool's bits differ.
const MOST_SECONDS_FOR_DETAILS: f64 = 2.0;

pub struct Checker<'a> {
    check: Check,
    reference: &'a Program<'a>,
    /// The reference's digest, if it is on file. Then nothing is run until the arrays themselves are needed.
    known: Option<Known>,
    /// Programs that promise the reference's bits, and may be much faster. One whose digest is right can supply them.
    stand_ins: Vec<&'a Program<'a>>,
    right_run: OnceCell<Attempt<(&'a Program<'a>, Run)>>,
    expected: OnceCell<Attempt<Vec<Array>>>,
    /// For each expected array, how far rounding alone moves it.
    sensitivity: OnceCell<Vec<f64>>,
    /// For a whole program that prints no dump.
    text: Option<Printed>,
    /// The same from another run, which shows the words that are not results.
    repeated_text: OnceCell<Attempt<Printed>>,
}

impl<'a> Checker<'a> {
    pub fn new(
        check: Check,
        reference: &'a Program<'a>,
        known: Option<Known>,
        stand_ins: Vec<&'a Program<'a>>,
    ) -> Attempt<Self> {
        let (right_run, expected, sensitivity, text, repeated_text) = Default::default();
        let mut checker =
            Self { check, reference, known, stand_ins, right_run, expected, sensitivity, text, repeated_text };
        if known.is_none() {
            checker.right_run()?;
        }
        if !reference.job.problem.is_built_in() {
            checker.text = Some(Printed::read(checker.right_run()?.1)?).filter(|text| !text.has_dump());
        }
        Ok(checker)
    }

    /// A run with the right outputs. Unless the digest is on file, it is the reference's own.
    pub fn right_run(&self) -> Attempt<(&'a Program<'a>, &Run)> {
        let run = |program: &'a Program<'a>| Ok((program, program.run(Some(self.check))?));
        let found = self.right_run.get_or_init(|| {
            let Some(known) = self.known else { return run(self.reference) };
            if known.seconds <= MOST_SECONDS_FOR_DETAILS {
                return run(self.reference);
            }
            let mut runs = self.stand_ins.iter().filter_map(|program| run(program).ok());
            runs.find(|(_, run)| run.report.digest == Some(known.digest)).map_or_else(|| run(self.reference), Ok)
        });
        found.as_ref().map(|(program, run)| (*program, run)).map_err(Failure::clone)
    }

    /// The verdict on the reference itself.
    pub fn own_verdict(&self) -> Verdict {
        // Two programs that print nothing would agree.
        if self.text.as_ref().is_some_and(|text| !text.has_results()) {
            return Verdict::Unchecked(
                "the program prints no results, so a compiler may even drop its work".to_owned(),
            );
        }
        Verdict::passed(Agreement::Reference)
    }

    pub fn compare(&self, program: &Program, run: &Run) -> Attempt<Verdict> {
        if let unchecked @ Verdict::Unchecked(_) = self.own_verdict() {
            return Ok(unchecked);
        }
        let identical = Verdict::passed(Agreement::Identical);
        match self.known {
            Some(known) if run.report.digest == Some(known.digest) => return Ok(identical),
            Some(known) if program.job.config.tool.recipe.identical && known.seconds > MOST_SECONDS_FOR_DETAILS => {
                self.reject(&[format!(
                    "the digest differs from that of the reference, which takes {}; a smaller data set shows where",
                    duration(known.seconds)
                )])?;
            }
            _ => {}
        }
        let (right_program, right_run) = self.right_run()?;
        if run.report.digest == right_run.report.digest {
            return Ok(identical);
        }
        if let Some(expected) = &self.text {
            let again = self.repeated_text.get_or_init(|| Printed::read(&self.reference.run(Some(self.check))?));
            let rounding = (!program.job.config.tool.recipe.identical).then(|| self.relative_tolerance());
            return text_check::compare(
                expected,
                again.as_ref().map_err(Failure::clone)?,
                &Printed::read(run)?,
                rounding,
            );
        }
        let (expected, actual) = (self.expected()?, program.outputs(run, self.check)?);
        let inexact = arrays::differences(expected, &actual, |_| Tolerance::SameBits);
        if program.job.config.tool.recipe.identical {
            self.reject(&inexact)?;
            if self.check == Check::Dump && self.reference.job.problem.is_built_in() {
                // The digests differ, so the two decimals hide something.
                let expected = right_program.outputs(right_run, Check::Bits)?;
                self.reject(&arrays::differences(&expected, &program.outputs(run, Check::Bits)?, |_| {
                    Tolerance::SameBits
                }))?;
            }
        }
        if inexact.is_empty() { Ok(identical) } else { self.compare_within_tolerance(expected, &actual) }
    }

    fn relative_tolerance(&self) -> f64 {
        match self.reference.job.problem.element {
            Element::Double => 1e-10,
            Element::Float => 1e-4,
            Element::Int => 0.0,
        }
    }

    fn compare_within_tolerance(&self, expected: &[Array], actual: &[Array]) -> Attempt<Verdict> {
        let relative = self.relative_tolerance();
        let usual = |array: &Array| relative * array.scale() + if self.check == Check::Dump { DUMP_STEP } else { 0.0 };
        let mut allowed: BTreeMap<&str, f64> = expected.iter().map(|array| (&*array.name, usual(array))).collect();
        let beyond = |allowed: &BTreeMap<&str, f64>| {
            arrays::differences(expected, actual, |array| Tolerance::Within {
                absolute: allowed[&*array.name],
                relative,
            })
        };

        let mut widened = Vec::new();
        if !beyond(&allowed).is_empty() {
            let sensitivity = self.sensitivity.get_or_init(|| self.measure_sensitivity().unwrap_or_default());
            for (array, &moved) in expected.iter().zip(sensitivity) {
                // An array that moves by its own size is noise, and may as well hold 0/0.
                let margin = if moved > array.scale() { f64::INFINITY } else { ROUNDING_MARGIN * moved };
                if margin > allowed[&*array.name] {
                    allowed.insert(&array.name, margin);
                    widened.push(format!("{} by {moved:.1e}", array.name));
                }
            }
            self.reject(&beyond(&allowed))?;
        }

        // JSON has no infinity.
        let deviations = expected.iter().map(|array| Deviation {
            array: array.name.clone(),
            largest_difference: arrays::largest_difference(array, actual).min(f64::MAX),
            absolute: allowed[&*array.name].min(f64::MAX),
            relative,
        });
        let arrays = deviations.filter(|deviation| deviation.largest_difference > 0.0).collect();
        let warning = (!widened.is_empty())
            .then(|| format!("{} was widened, since rounding alone moves {}", self.title(), widened.join(" and ")));
        Ok(Verdict::Passed { agreement: Agreement::WithinTolerance { arrays }, warning })
    }

    /// gramschmidt, for one, normalises columns that are pure rounding error.
    fn measure_sensitivity(&self) -> Attempt<Vec<f64>> {
        let disturbed = self.reference.rebuilt_for(Purpose::Disturbed)?;
        let outputs = disturbed.outputs(&disturbed.run(Some(self.check))?, self.check)?;
        Ok(self.expected()?.iter().map(|array| arrays::largest_difference(array, &outputs)).collect())
    }

    fn expected(&self) -> Attempt<&[Array]> {
        let (program, run) = self.right_run()?;
        self.expected.get_or_init(|| program.outputs(run, self.check)).as_deref().map_err(Failure::clone)
    }

    fn title(&self) -> &'static str {
        match self.check {
            Check::Dump => "the check on the stock inputs",
            Check::Bits if self.reference.job.problem.is_built_in() => "the check on irregular inputs",
            Check::Bits => "the check of all digits",
        }
    }

    fn reject(&self, differences: &[String]) -> Attempt<()> {
        if differences.is_empty() {
            return Ok(());
        }
        Err(Failure::new(Status::Mismatch, format!("{} failed\n{}", self.title(), differences.join("\n"))))
    }
}
