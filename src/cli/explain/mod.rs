//! `polyopt explain`: what each nest computes and what becomes of it, as text or as a page with pictures.

mod drawing;

use super::exit::EXIT_BUG;
use super::flags::{OptimizerFlags, Source};
use super::input;
use super::output::Output;
use crate::pipeline::Analysis;
use crate::{Error, Nest};
use anyhow::Result;
use inkwell::context::Context;
use minijinja::{Environment, context};
use polyopt_model::Notation;
use polyopt_polybench::say;
use polyopt_schedule::{Declined, Explanation};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXAMPLES: &str = "Examples:
  polyopt explain lu.c                         every nest, as text
  polyopt explain lu.c --function kernel_lu --html lu.html
  polyopt explain lu.c --schedule lu.schedule  what becomes of a schedule of your own";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Write one self-contained page with pictures, instead of text
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    #[command(flatten)]
    pub flags: OptimizerFlags,
}

#[derive(Serialize)]
struct Section<'a> {
    title: String,
    nest: &'a Nest,
    model: Option<Explanation>,
    /// Each test in words, and as a formula.
    guard: Vec<(String, String)>,
    /// The values that `polyopt tune` could change.
    settings: Vec<String>,
    figure: Option<drawing::Figure>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Arguments { source, html, flags } = arguments;
    let inputs: Vec<&Path> = flags.schedule_files().chain([source.path()]).collect();
    let output = Output::claim(html.as_deref().unwrap_or(Path::new("-")), false, &inputs)?;
    let (context, directives) = (Context::create(), flags.directives(source)?);
    let (module, target) = input::load(&context, source, flags, false)?;
    let analysis = Analysis::with_directives(&module, &target, &flags.options(None), false, &directives)?;
    let nests = &analysis.report.scops;
    let sections =
        (0..nests.len()).map(|number| section(&analysis, number, html.is_some())).collect::<Result<Vec<_>>>()?;

    // The ending of a template's name decides whether text is escaped.
    let (name, template) =
        if html.is_some() { ("page.html", include_str!("page.html")) } else { ("text.txt", include_str!("text.txt")) };
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    let file = source.path().file_name().unwrap_or_default().to_string_lossy();
    output.write(templates.render_named_str(
        name,
        template,
        context! { file, sections, notes => analysis.report.notes },
    )?)?;
    html.iter().filter(|_| !output.is_stdout()).for_each(|path| say!("wrote {}", path.display()));
    Ok(ExitCode::from(if nests.iter().any(|nest| nest.internal_error) { EXIT_BUG } else { 0 }))
}

fn section<'a>(analysis: &'a Analysis, number: usize, draws: bool) -> Result<Section<'a>> {
    let (nest, region) = (&analysis.report.scops[number], analysis.region(number));
    let model = analysis.models.iter().find(|model| model.number == number);
    let name = model.map_or(nest.function.escape_debug().to_string(), |model| model.label.clone());
    let title = nest.location.as_ref().map_or(name.clone(), |location| format!("{name} ({})", location.escape_debug()));
    let explained = model.and_then(|model| {
        let is_offloaded = !nest.kernels.is_empty();
        Some(polyopt_schedule::explain(&model.scop, model.machine.as_ref()?, &model.options, is_offloaded))
    });
    let model = match explained.transpose() {
        Err(Declined::Bug(message)) => return Err(Error::Bug(message).into()),
        other => other.ok().flatten(),
    };
    let picture = model.as_ref().and_then(|model| model.picture.as_ref()).filter(|_| draws);
    let figure = picture.map(|picture| drawing::figure(picture, region.is_some())).transpose()?;
    let (mut guard, mut settings) = (Vec::new(), Vec::new());
    if let Some(region) = region {
        let (plan, notation) = (&region.plan, Notation::of_parameters(&region.plan.parameters));
        guard.extend(plan.guard.iter().map(|check| (check.meaning.clone(), notation.cond(&check.cond))));
        guard.extend(
            (!plan.worthwhile.is_true()).then(|| ("there is enough work".into(), notation.cond(&plan.worthwhile))),
        );
        settings.extend(region.settings.iter().map(|(knob, value)| format!("{knob} {value}")));
    }
    Ok(Section { title, nest, model, guard, settings, figure })
}
