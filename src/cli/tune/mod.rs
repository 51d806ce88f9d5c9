//! `polyopt tune`: searches schedules by running the user's program, and saves those that prove faster.

mod frontier;
mod search;
mod trials;

use super::builder::Builder;
use super::exit::EXIT_MISMATCH;
use super::flags::{OptimizerFlags, Program, Source};
use super::output::Output;
use super::run::Runner;
use super::verify::Verifier;
use super::{input, schedule_files};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use inkwell::context::Context;
use polyopt_polybench::say;
use search::Search;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use trials::{Clock, Trials};

const EXIT_INTERRUPTED: u8 = 130;
const EXAMPLES: &str = "Examples:
  polyopt tune lu.c --budget 120                 writes lu.tuned.json
  polyopt tune kernel.c main.c --ignore seconds -- 2000
  polyopt lu.c --schedule lu.tuned.json -o lu.o  uses the result

Ctrl-C saves the best so far. Exit status: 0 done, 1 bad input, 4 a mismatch, 130 interrupted.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Where to save the result [default: FILE's name with .tuned.json, in this folder]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The time for everything, in seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    budget: u32,
    #[command(flatten)]
    flags: OptimizerFlags,
    #[command(flatten)]
    program: Program,
}

impl Arguments {
    pub fn misuse(&self) -> Option<&'static str> {
        let follows = self
            .flags
            .schedule_files()
            .next()
            .map(|_| "tune starts from the default schedules, and takes no --schedule or --import");
        follows.or(self.flags.misuse(None))
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Arguments { source, output, budget, flags, program } = arguments;
    let path = output.clone().unwrap_or_else(|| source.renamed(".tuned.json"));
    let inputs: Vec<&Path> = program.more.iter().map(PathBuf::as_path).chain([source.path()]).collect();
    let output = Output::claim(&path, false, &inputs)?;
    let clock = Clock {
        end: Instant::now() + Duration::from_secs((*budget).into()),
        interrupted: Arc::new(AtomicBool::new(false)),
    };
    let context = Context::create();
    let (module, target) = input::load(&context, source, flags, input::Purpose::Comparison)?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, clock.interrupted.clone())?;
    }
    let trials = Trials {
        module: &module,
        target: &target,
        options: flags.options(None),
        directives: flags.directives(source)?,
        builder: Builder::new(source, program, &target)?,
        runner: Runner::new(program),
        verifier: Verifier::new(program, flags, &module),
        clock: &clock,
    };
    let bar = progress_bar(*budget);
    let mut search = Search::new(&trials, &bar);
    let outcome = search.run();
    bar.finish_and_clear();

    // Ctrl-C also ends the compiler or the program that is running, and that failure means nothing.
    let is_interrupted = clock.interrupted.load(Ordering::Relaxed);
    if !is_interrupted {
        outcome?;
    }
    search.summary().iter().for_each(|line| say!("{line}"));
    let winners = search.winners();
    if search.is_default_wrong || (winners.is_empty() && is_interrupted && path.exists()) {
        say!("{} was not written", path.display());
    } else {
        output.write(schedule_files::tuning_text(winners)?)?;
        if !output.is_stdout() {
            say!("wrote {0}; use it with --schedule {0}", path.display());
        }
    }
    Ok(ExitCode::from(match search.has_mismatch {
        true => EXIT_MISMATCH,
        false if is_interrupted => EXIT_INTERRUPTED,
        false => 0,
    }))
}

/// It fills with the time that has passed.
fn progress_bar(seconds: u32) -> ProgressBar {
    let fill = move |state: &indicatif::ProgressState, text: &mut dyn std::fmt::Write| {
        const WIDTH: usize = 30;
        let done = ((state.elapsed().as_secs_f64() / f64::from(seconds) * WIDTH as f64) as usize).min(WIDTH);
        _ = write!(text, "{}{}", "█".repeat(done), "░".repeat(WIDTH - done));
    };
    let style = ProgressStyle::with_template(&format!("tuning {{time}} {{elapsed}} of {seconds}s  {{wide_msg}}"));
    let bar = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).with_key("time", fill));
    bar.enable_steady_tick(Duration::from_secs(1));
    bar
}
