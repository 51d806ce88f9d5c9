//! The three stages in a line: detect, schedule, generate.

use crate::directives::Directives;
use crate::report::{GpuEstimate, Kernel, Nest, Report, Status};
use crate::scheduler::{Model, Scheduler};
use crate::{Error, Options, names};
use inkwell::module::{Linkage, Module};
use inkwell::values::FunctionValue;
use polyopt_codegen::{self as codegen, Instruments, Target, Timer};
use polyopt_model::{Backend, Machine, Plan, contained, timed};
use polyopt_schedule::{self as schedule, Declined, Planned};
use polyopt_scop::{Binding, Finding, Forms, Opened, Reason, Span};

const REPORT_A_BUG: &str = "this is a fault in polyopt; please report it, with the input file and the command";

/// A module whose regions have been planned.
pub struct Analysis<'a, 'ctx> {
    module: &'a Module<'ctx>,
    target: &'a Target,
    forms: Forms,
    regions: Vec<Region>,
    /// What a profile times, by its position in the report.
    spans: Vec<(usize, Span)>,
    /// All that were modelled, with or without a plan.
    pub models: Vec<Model>,
    pub report: Report,
}

pub struct Region {
    /// Its position in the report.
    number: usize,
    function: String,
    pub plan: Plan,
    /// The knobs that mattered, with their values.
    pub settings: schedule::Settings,
    binding: Binding,
    target: Target,
    with_avx2: Option<Target>,
    machine: Machine,
    amd_architectures: Vec<String>,
    is_enclosed: bool,
}

impl Region {
    fn for_codegen(&self) -> codegen::Region<'_> {
        codegen::Region {
            number: self.number,
            function: &self.function,
            plan: &self.plan,
            target: &self.target,
            with_avx2: self.with_avx2.as_ref(),
            machine: &self.machine,
            amd_architectures: &self.amd_architectures,
        }
    }
}

pub fn convert(error: codegen::Error) -> Error {
    match error {
        codegen::Error::Input(message) => Error::Input(message),
        codegen::Error::Bug(message) => Error::Bug(message),
    }
}

impl Nest {
    fn leave(&mut self, status: Status, reason: String, is_bug: bool) {
        (self.status, self.reason, self.internal_error) = (status, Some(reason), is_bug);
        self.hint = is_bug.then(|| REPORT_A_BUG.into()).or(self.hint.take());
        self.kernels.clear();
    }
}

impl<'a, 'ctx> Analysis<'a, 'ctx> {
    pub fn of(module: &'a Module<'ctx>, target: &'a Target, options: &Options) -> Result<Self, Error> {
        Analysis::with_directives(module, target, options, false, &Directives::default())
    }

    /// `digests` prepares for builds that record what each region writes.
    pub fn with_directives(
        module: &'a Module<'ctx>,
        target: &'a Target,
        options: &Options,
        digests: bool,
        directives: &Directives,
    ) -> Result<Self, Error> {
        let of_forms = |forms| Analysis::of_forms(module, target, options, digests, directives, forms);
        of_forms(Forms::All).or_else(|misfit| {
            if directives.schedules.is_empty() && directives.facts.is_empty() {
                Err(misfit)
            } else {
                of_forms(Forms::Literal).or(Err(misfit))
            }
        })
    }

    fn of_forms(
        module: &'a Module<'ctx>,
        target: &'a Target,
        options: &Options,
        digests: bool,
        directives: &Directives,
        forms: Forms,
    ) -> Result<Self, Error> {
        let wanted = |function: FunctionValue| {
            function.get_linkage() != Linkage::AvailableExternally
                && (options.functions.is_empty() || names::is_among(module, function, &options.functions))
        };
        let mut analysis = Analysis {
            module,
            target,
            forms,
            regions: Vec::new(),
            spans: Vec::new(),
            models: Vec::new(),
            report: Report::new(),
        };
        let mut scheduler = Scheduler::new(options, digests, directives);
        for mut search in polyopt_scop::detect(module, wanted, directives.exempt_attributes, forms) {
            search.offers_exits_on_data = scheduler.takes_exits_on_data() && forms == Forms::All;
            while let Some(candidate) = search.next_candidate() {
                let function = module.get_function(&candidate.function);
                let verdict =
                    scheduler.plan(&candidate, function.map_or(target.clone(), |own| target.of_function(own)));
                search.settle(candidate, verdict);
            }
            search.finish().into_iter().for_each(|finding| analysis.add(finding, options));
        }
        scheduler.finish()?;

        if analysis.report.scops.is_empty() {
            analysis.report.notes.push("no loops were found".into());
        }
        let lacks_lines =
            |nest: &Nest| nest.status == Status::Rejected && nest.is_worth_telling() && nest.location.is_none();
        if analysis.report.scops.iter().any(lacks_lines) {
            analysis
                .report
                .notes
                .push("IR that is made with -g gives these messages the source's lines and names".into());
        }
        let lacks_hip = |region: &Region| {
            region.plan.offload().is_some_and(|(_, own)| own.real_gpus_only && !own.backends.contains(&Backend::Hip))
        };
        if analysis.regions.iter().any(lacks_hip) {
            analysis.report.notes.push("there is no code for AMD's GPUs, which needs ld.lld-22".into());
        }
        if target.is_gpu() {
            analysis
                .report
                .notes
                .push(format!("this is a GPU module ({}); it gets no host threads or launches", target.triple));
        }
        Ok(analysis)
    }

    fn add(&mut self, finding: Finding<(Model, Result<Planned, Declined>)>, options: &Options) {
        let Finding { function, location, outermost_loops, is_single_loop, span, outcome } = finding;
        let (number, is_in_library) = (self.report.scops.len(), location.as_ref().is_some_and(|own| own.is_in_library));
        let nest = Nest::new(
            &function,
            names::source_name(self.module, &function),
            location.map(|location| location.to_string()),
        );
        let nest = self.report.scops.push_mut(nest);
        nest.outermost_loops = outermost_loops.iter().map(|place| place.as_ref().map(ToString::to_string)).collect();
        (nest.is_single_loop, nest.is_in_library) = (is_single_loop, is_in_library);
        // A timer would slow an innermost loop down.
        let is_timed = !is_single_loop || !outermost_loops.is_empty() || matches!(outcome, Ok(((_, Ok(_)), _)));
        self.spans.extend(span.filter(|_| options.profile && is_timed).map(|span| (number, span)));
        let ((model, planned), binding) = match outcome {
            Ok(kept) => kept,
            Err(rejection) => {
                nest.hint = rejection.reason.hint().map(String::from);
                return nest.leave(Status::Rejected, rejection.to_string(), matches!(rejection.reason, Reason::Bug(_)));
            }
        };
        (nest.statements, nest.depth) = (Some(model.scop.statements.len()), Some(model.scop.depth()));
        match planned {
            Err(declined) => nest.leave(Status::Unchanged, declined.to_string(), false),
            Ok(Planned { plan, changes, not_offloaded, device_estimate, settings }) => {
                nest.gpu_estimate = device_estimate
                    .map(|own| GpuEstimate { kernel_seconds: own.kernels, transfer_seconds: own.transfers });
                (nest.changes, nest.not_offloaded, nest.kernels) =
                    (changes, not_offloaded, describe_kernels(&plan, number));
                (nest.sizes, nest.guard) =
                    (plan.sizes.clone(), plan.guard.iter().map(|check| check.meaning.clone()).collect());
                let (target, amd_architectures) = (model.target.clone(), options.amd_architectures.clone());
                self.regions.extend(model.machine.map(|machine| Region {
                    number,
                    function,
                    plan,
                    settings,
                    binding,
                    target,
                    with_avx2: model.with_avx2.clone(),
                    machine,
                    amd_architectures,
                    is_enclosed: model.is_enclosed,
                }));
            }
        }
        self.models.push(Model { number, ..model });
    }

    /// A copy of the module with the new code in it. A region whose code is faulty is left out, and the report says so.
    pub fn build(&mut self, instruments: Instruments, polish: bool) -> Result<Module<'ctx>, Error> {
        let mut codes = Vec::new();
        let (module, report) = (self.module, &mut self.report);
        for region in std::mem::take(&mut self.regions) {
            // The region around it records all that it writes.
            let instruments = Instruments { record: instruments.record && !region.is_enclosed, ..instruments };
            let generate = || timed("generate", || codegen::generate(module, &region.for_codegen(), instruments));
            match contained(codegen::Error::Bug, generate) {
                Ok(code) => {
                    codes.push(code);
                    self.regions.push(region);
                }
                Err(fault @ codegen::Error::Bug(_)) => {
                    report.scops[region.number].leave(Status::Unchanged, fault.to_string(), true)
                }
                Err(error) => return Err(convert(error)),
            }
        }
        let bindings = Vec::from_iter(self.regions.iter().map(|region| &region.binding));
        let spans = Vec::from_iter(self.spans.iter().filter(|_| instruments.profile).map(|own| &own.1));
        let Opened { module: copy, sites, bounds } = polyopt_scop::open(module, &bindings, &spans, self.forms);
        let mut ready = Vec::new();
        for ((site, code), region) in sites.into_iter().zip(codes).zip(&self.regions) {
            match site {
                Ok(site) => ready.push((site, code)),
                Err(reason) => report.scops[region.number].leave(Status::Unchanged, reason.to_string(), true),
            }
        }
        let timer = |(&(number, _), bounds): (&(usize, Span), Option<_>)| {
            Some(Timer {
                number,
                label: format!("{}  {}", report.title(number), report.scops[number].outcome()),
                bounds: bounds?,
            })
        };
        let timers = Vec::from_iter(self.spans.iter().zip(bounds).filter_map(timer));
        match timed("link", || codegen::install(&copy, ready, &timers, self.target, polish)) {
            Ok(()) => Ok(copy),
            Err(codegen::Error::Bug(message)) => {
                let fault = Error::Bug(message).to_string();
                self.regions
                    .drain(..)
                    .for_each(|region| report.scops[region.number].leave(Status::Unchanged, fault.clone(), true));
                Ok(module.clone())
            }
            Err(error) => Err(convert(error)),
        }
    }

    /// By its position in the report.
    pub fn region(&self, number: usize) -> Option<&Region> {
        self.regions.iter().find(|region| region.number == number)
    }

    pub fn c_source(&self) -> Result<String, Error> {
        let functions = self.regions.iter().map(|region| codegen::CFunction {
            name: &region.function,
            plan: &region.plan,
            argument_order: region.binding.argument_order(),
            fuses_multiply_add: region.machine.fuses_multiply_add,
        });
        let source = codegen::c_source(&functions.collect::<Vec<_>>());
        source.ok_or(Error::Input(
            "no loop nest has a new CPU version, so there is no C to write\n  hint: --force skips the cost model"
                .into(),
        ))
    }

    pub fn has_offloads(&self) -> bool {
        self.regions.iter().any(|region| region.plan.offload().is_some())
    }

    fn regions_for_kernels(&self) -> Result<Vec<codegen::Region<'_>>, Error> {
        if !self.has_offloads() {
            return Err(Error::Input("no loop nest was mapped to a GPU, so there are no kernels to write".into()));
        }
        Ok(self.regions.iter().map(Region::for_codegen).collect())
    }

    pub fn device_code(&self, backend: Backend) -> Result<Vec<u8>, Error> {
        codegen::device_code(&self.regions_for_kernels()?, backend).map_err(convert)
    }

    pub fn kernel_ir(&self) -> Result<String, Error> {
        codegen::kernel_ir(&self.regions_for_kernels()?).map_err(convert)
    }

    /// Each region's description.
    pub fn scops(&self) -> String {
        self.models.iter().map(|model| format!("// {}\n{}\n", model.label, model.scop)).collect()
    }

    /// The schedule tree that each region was offered on the CPU, whether or not it won.
    pub fn trees(&self) -> String {
        let describe = |model: &Model| {
            let tree = schedule::tree_text(&model.scop, &model.machine?, &model.options);
            Some(format!("// {}\n{}\n", model.label, tree.unwrap_or_else(|declined| format!("none: {declined}\n"))))
        };
        self.models.iter().filter_map(describe).collect()
    }

    /// Each plan as C-like text. `name@(n)` is the element `n` bytes into `name`.
    pub fn loops(&self) -> String {
        self.regions.iter().map(|region| format!("// {}\n{}\n", region.function.escape_debug(), region.plan)).collect()
    }
}

fn describe_kernels(plan: &Plan, region: usize) -> Vec<Kernel> {
    let describe = |kernel: codegen::Kernel| Kernel {
        threads: kernel.launch.threads,
        grid: kernel.grid().map(|blocks| blocks.to_string()).join(" × "),
        shared_bytes: kernel.launch.shared_bytes(&plan.buffers),
        name: kernel.name,
        registers: None,
        spill_bytes: None,
    };
    codegen::kernels_of(plan, region).into_iter().map(describe).collect()
}
