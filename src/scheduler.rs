//! Plans each region for its function's CPU, with the options and directives that apply to it.

use crate::directives::{Contents, Directives, Matcher};
use crate::{Error, Gpu, Options, Threads};
use polyopt_codegen::Target;
use polyopt_model::{Backend, Machine, Scop, contained};
use polyopt_schedule::{self as schedule, Declined, Planned};
use polyopt_scop::{Candidate, ISL_BUDGET, Reason, Verdict};
use std::collections::HashMap;

/// A region that was kept, with or without a plan.
pub struct Model {
    /// Its position in the report.
    pub number: usize,
    /// Its function, and from the second in that function on its rank, as in `kernel#2`.
    pub label: String,
    pub scop: Scop,
    pub target: Target,
    /// That of its new loops, if they go behind a test of the CPU.
    pub with_avx2: Option<Target>,
    /// `None` if no code can be written for the target.
    pub machine: Option<Machine>,
    pub options: schedule::Options,
    /// It runs only where the region around it leaves the work to the original.
    pub is_enclosed: bool,
}

/// Serves one pass over a module.
pub struct Scheduler<'a> {
    usual: schedule::Options,
    matcher: Matcher<'a>,
    /// Schedules as files know no loops that depend on data.
    is_affine_only: bool,
    keeps_cpu: bool,
    machines: HashMap<Target, Result<Machine, String>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(options: &Options, digests: bool, directives: &'a Directives) -> Scheduler<'a> {
        let usual = schedule_options(options, digests);
        let has_orders = directives.schedules.iter().any(|saved| matches!(saved.contents, Contents::Order(_)));
        Scheduler {
            usual,
            is_affine_only: directives.is_for_export || has_orders,
            keeps_cpu: directives.keeps_cpu || directives.is_for_export,
            matcher: Matcher::new(directives),
            machines: HashMap::new(),
        }
    }

    /// A panic costs only this region.
    pub fn plan(&mut self, candidate: &Candidate, target: Target) -> Verdict<(Model, Result<Planned, Declined>)> {
        let with_avx2 = self.machine(&target).ok().filter(|_| !self.keeps_cpu).and_then(|own| target.with_avx2(&own));
        let machine = self.machine(with_avx2.as_ref().unwrap_or(&target));
        if self.is_affine_only && candidate.scop.depends_on_data() {
            return Verdict::Split(Reason::DependsOnData);
        }
        let mut assignment = self.matcher.assign(candidate, &self.usual);
        if candidate.is_in_team || candidate.marks.has_no_threads {
            assignment.options.threads = schedule::Threads::Off;
        }
        assignment.options.force |= candidate.marks.is_forced;
        let plan =
            || schedule::plan(&candidate.scop, &machine.clone().map_err(Declined::Unsupported)?, &assignment.options);
        match contained(Declined::Bug, plan) {
            Err(Declined::Bug(message)) => {
                self.matcher.settle(&assignment, None);
                Verdict::Split(Reason::Bug(message))
            }
            Err(Declined::Budget) if !assignment.has_schedule() => Verdict::Split(Reason::Budget(ISL_BUDGET)),
            Err(Declined::SkipsWork) => {
                self.matcher.divide(&assignment);
                Verdict::Divide(Reason::SkipsLoops)
            }
            Err(Declined::NothingToGain | Declined::TooMuchStorage) if has_parts(&candidate.scop) => {
                self.matcher.divide(&assignment);
                Verdict::Divide(Reason::NothingToGain)
            }
            planned => {
                self.matcher.settle(&assignment, planned.as_ref().err());
                let (label, options, scop) = (assignment.label, assignment.options, candidate.scop.clone());
                let lacks_cpu_version =
                    planned.as_ref().is_ok_and(|own| own.plan.versions.iter().all(|version| version.offload.is_some()));
                let (encloses, is_enclosed) = (lacks_cpu_version && has_parts(&scop), candidate.is_enclosed);
                let model =
                    Model { number: 0, label, scop, target, with_avx2, machine: machine.ok(), options, is_enclosed };
                if encloses { Verdict::Enclose((model, planned)) } else { Verdict::Keep((model, planned)) }
            }
        }
    }

    fn machine(&mut self, target: &Target) -> Result<Machine, String> {
        self.machines.entry(target.clone()).or_insert_with(|| machine_of(target)).clone()
    }

    /// Whether data stays on a device around a test for convergence.
    pub fn takes_exits_on_data(&self) -> bool {
        !self.usual.backends.is_empty() && !self.is_affine_only
    }

    /// A directive that no region took is an error.
    pub fn finish(self) -> Result<(), Error> {
        self.matcher.finish().map_err(Error::Input)
    }
}

/// Whether the nests inside may gain on a CPU where the whole does not.
fn has_parts(scop: &Scop) -> bool {
    (scop.depends_on_data() && scop.depth() > 2) || scop.ends_outermost_on_data()
}

fn schedule_options(options: &Options, digests: bool) -> schedule::Options {
    schedule::Options {
        tile: options.tile.iter().map(|&size| size.into()).collect(),
        threads: match options.threads {
            Threads::Off => schedule::Threads::Off,
            Threads::Available => schedule::Threads::Available,
            Threads::Fixed(count) => schedule::Threads::Fixed(count.get().into()),
        },
        backends: match options.gpu {
            None => vec![],
            Some(Gpu::Automatic) if polyopt_codegen::can_link_for_amd() => {
                vec![Backend::Cuda, Backend::Hip, Backend::OpenCl]
            }
            Some(Gpu::Automatic) => vec![Backend::Cuda, Backend::OpenCl],
            Some(Gpu::Cuda) => vec![Backend::Cuda],
            Some(Gpu::OpenCl) => vec![Backend::OpenCl],
            Some(Gpu::Hip) => vec![Backend::Hip],
        },
        real_gpus_only: options.gpu == Some(Gpu::Automatic),
        force: options.force || !options.tile.is_empty() || options.gpu.is_some_and(|gpu| gpu != Gpu::Automatic),
        fast_math: options.fast_math,
        digests,
        ..schedule::Options::default()
    }
}

/// The error says why no code can be written for the target.
fn machine_of(target: &Target) -> Result<Machine, String> {
    if target.is_gpu() {
        Err("it is in a GPU module".into())
    } else if !target.is_supported() {
        Err(format!("polyopt writes no code for {}", target.triple))
    } else if target.forbids_vectors() {
        Err("its flags forbid vectors".into())
    } else {
        target.machine().map_err(|error| error.to_string())
    }
}
