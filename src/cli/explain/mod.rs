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
use polyopt_model::{Cond, Notation};
use polyopt_polybench::say;
use polyopt_schedule::{Declined, Explanation};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The pictures of each kind that a nest gets, and those that it gets on a page of many nests.
const PANELS: usize = 6;
const FEWER_PANELS: usize = 2;
const MANY_NESTS: usize = 8;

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
    /// What saved schedules call it.
    label: Option<&'a str>,
    outcome: String,
    is_worth_telling: bool,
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
    let (module, target) = input::load(&context, source, flags, input::Purpose::File)?;
    let analysis = Analysis::with_directives(&module, &target, &flags.options(None), false, &directives)?;
    let nests = &analysis.report.scops;
    let is_crowded = nests.iter().filter(|nest| nest.is_worth_telling()).count() > MANY_NESTS;
    let panels = html.as_ref().map(|_| if is_crowded { FEWER_PANELS } else { PANELS });
    let sections = (0..nests.len()).map(|number| section(&analysis, number, panels)).collect::<Result<Vec<_>>>()?;

    // The ending of a template's name decides whether text is escaped.
    let (name, template) =
        if html.is_some() { ("page.html", include_str!("page.html")) } else { ("text.txt", include_str!("text.txt")) };
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_filter("whole_subscripts", whole_subscripts);
    let file = source.path().file_name().unwrap_or_default().to_string_lossy();
    output.write(templates.render_named_str(
        name,
        template,
        context! { file, sections, notes => analysis.report.notes },
    )?)?;
    html.iter().filter(|_| !output.is_stdout()).for_each(|path| say!("wrote {}", path.display()));
    Ok(ExitCode::from(if nests.iter().any(|nest| nest.internal_error) { EXIT_BUG } else { 0 }))
}

/// So that no line breaks inside or between them.
fn whole_subscripts(code: &str) -> String {
    let letters = code.chars().scan(0, |depth, letter| {
        *depth += i32::from(letter == '[') - i32::from(letter == ']');
        Some(if letter == ' ' && *depth > 0 { '\u{a0}' } else { letter })
    });
    String::from_iter(letters).replace("][", "]\u{2060}[")
}

/// `panels` limits the pictures of a page.
fn section<'a>(analysis: &'a Analysis, number: usize, panels: Option<usize>) -> Result<Section<'a>> {
    let (nest, region) = (&analysis.report.scops[number], analysis.region(number));
    let model = analysis.models.iter().find(|model| model.number == number);
    let (title, label, is_worth_telling) =
        (analysis.report.title(number), model.map(|model| model.label.as_str()), nest.is_worth_telling());
    let explained = model.filter(|_| is_worth_telling || panels.is_none()).and_then(|model| {
        let is_offloaded = !nest.kernels.is_empty();
        Some(polyopt_schedule::explain(&model.scop, model.machine.as_ref()?, &model.options, is_offloaded))
    });
    let model = match explained.transpose() {
        Err(Declined::Bug(message)) => return Err(Error::Bug(message).into()),
        other => other.ok().flatten(),
    };
    let picture = model.as_ref().and_then(|model| model.picture.as_ref()).zip(panels);
    let figure = picture.map(|(picture, panels)| drawing::figure(picture, region.is_some(), panels));
    let (mut guard, mut settings) = (Vec::new(), Vec::new());
    if let Some(region) = region {
        let (plan, notation) = (&region.plan, Notation::of_parameters(&region.plan.parameters));
        guard.extend(plan.guard.iter().map(|check| (check.meaning.clone(), notation.cond(&check.cond))));
        let applies = Cond::any(plan.versions.iter().map(|version| version.condition.clone()));
        let sizes =
            plan.sizes.as_ref().map_or("there is enough work".into(), |sizes| format!("its sizes pay: {sizes}"));
        guard.extend((!applies.is_true()).then(|| (sizes, notation.cond(&applies))));
        settings.extend(region.settings.iter().map(|(knob, value)| format!("{knob} {value}")));
    }
    Ok(Section { title, label, outcome: nest.outcome(), is_worth_telling, nest, model, guard, settings, figure })
}
