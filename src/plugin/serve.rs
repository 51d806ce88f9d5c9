//! Answers one request of the plugin. Request and answer are each a line of JSON and then bitcode.

use super::module::{self, Request};
use super::settings::Settings;
use crate::{Error, Nest, Report, Status};
use anyhow::{Context as _, Result};
use inkwell::context::Context;
use inkwell::module::Module;
use serde::Serialize;
use std::io::{Read, Write};

#[derive(Default, Serialize)]
struct Answer {
    /// It fails the build.
    error: Option<String>,
    remarks: Vec<Remark>,
    /// Empty if the module stays as it is.
    #[serde(skip)]
    bitcode: Vec<u8>,
}

#[derive(Serialize)]
struct Remark {
    function: String,
    location: Option<String>,
    is_optimized: bool,
    text: String,
}

impl Remark {
    fn of(nest: &Nest) -> Remark {
        let (function, location) = (nest.function.clone(), nest.location.clone());
        Remark { function, location, is_optimized: nest.status == Status::Optimized, text: nest.outcome() }
    }
}

/// An error here is a fault of polyopt's, and costs only the optimisation.
pub fn serve() -> Result<()> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let (head, bitcode) =
        input.split_at(input.iter().position(|&byte| byte == b'\n').context("the request is cut off")?);
    let (request, context) = (serde_json::from_slice(head)?, Context::create());
    let module = polyopt_codegen::parse(&context, &bitcode[1..]).map_err(Error::Bug)?;
    let answer =
        match Settings::with(&[]).map_err(Error::Input).and_then(|settings| answer(&module, &request, settings)) {
            Err(Error::Input(message)) => Answer { error: Some(message), ..Answer::default() },
            answer => answer?,
        };
    crate::cli::output::print([serde_json::to_vec(&answer)?, b"\n".into(), answer.bitcode].concat())?;
    // Freeing a large module takes time.
    std::process::exit(0)
}

fn answer(module: &Module, request: &Request, settings: Settings) -> Result<Answer, Error> {
    let (source, verbose) = (module.get_source_file_name().to_string_lossy().into_owned(), settings.verbose);
    if let Some(obstacle) = module::obstacle(module, request) {
        if verbose {
            tell(format!("polyopt: {source}: left alone: {obstacle}\n"));
        }
        return Ok(Answer::default());
    }
    let (bitcode, report) = module::optimize(module, request, settings)?;
    let remarks = report.scops.iter().map(Remark::of).collect();
    tell(describe(&source, report, verbose));
    Ok(Answer { error: None, remarks, bitcode: bitcode.unwrap_or_default() })
}

/// In one piece, since the compilers of a parallel build share the stream.
fn tell(text: String) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

/// Faults are told even where nothing else is.
fn describe(source: &str, mut report: Report, verbose: bool) -> String {
    // flang gives all its modules one name.
    let located = report.scops.iter().find_map(|nest| Some(nest.location.as_ref()?.rsplit_once(':')?.0.to_string()));
    let source = located.filter(|_| source == "FIRModule").unwrap_or(source.into());
    report.notes.clear();
    report.scops.retain(Nest::is_worth_telling);
    let heading = if verbose {
        let optimized = report.scops.iter().filter(|nest| nest.status == Status::Optimized).count();
        format!("polyopt: {source}: {optimized} of {} nests optimised\n", report.scops.len())
    } else if report.scops.iter().any(|nest| nest.internal_error) {
        report.scops.retain(|nest| nest.internal_error);
        format!("polyopt: warning: {source}: some loops stay as they were written\n")
    } else {
        return String::new();
    };
    report.to_string().lines().fold(heading, |text, line| text + "  " + line + "\n")
}
