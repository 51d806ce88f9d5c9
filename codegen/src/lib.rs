//! Writes [`Plan`]s as LLVM IR for CPUs and GPUs, splices them in behind their guards, and compiles modules.
//!
//! It decides nothing. New code is built and verified apart from the user's module before it is linked in.

mod amdgpu;
mod bundle;
mod c;
mod compute;
mod control;
mod device_math;
mod emitter;
mod error;
mod folding;
mod kernel;
mod launches;
mod lines;
mod llvm;
mod lockstep;
mod offload;
mod packed;
mod passes;
mod procedure;
mod profile;
mod record;
mod region;
mod retarget;
mod rows;
mod runtime;
mod spirv;
mod splice;
mod target;
mod team;
mod text;

pub use amdgpu::{AMD_ARCHITECTURES, can_link_for_amd};
pub use c::{CFunction, c_source};
pub use error::Error;
pub use folding::{Optimizer, settle_multiply_adds};
pub use launches::{Kernel, kernels_of};
pub use llvm::{bitcode, parse};
pub use passes::shield_vectorized;
pub use profile::Timer;
pub use retarget::retarget;
pub use runtime::HIP_LIBRARIES;
pub use target::Target;

use emitter::Unit;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::targets::FileType;
use inkwell::values::FunctionValue;
use polyopt_model::{Backend, Machine, Plan, timed};
use polyopt_scop::Site;
use splice::Callees;

/// What the program does besides computing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instruments {
    /// Print which version of each region runs.
    pub trace: bool,
    /// Count the same in the table that the program prints at its end.
    pub profile: bool,
    /// Record each region's time and what it wrote.
    pub record: bool,
    /// Always run the original loops.
    pub originals_only: bool,
}

/// The code of one region, verified and not yet part of the program.
pub struct Code<'ctx> {
    module: Module<'ctx>,
    symbol: String,
    frame_slots: usize,
}

/// A region to write code for.
pub struct Region<'a> {
    /// Unique in the module.
    pub number: usize,
    pub function: &'a str,
    pub plan: &'a Plan,
    pub target: &'a Target,
    /// That of its new loops, if they need AVX2 and the function does not.
    pub with_avx2: Option<&'a Target>,
    pub machine: &'a Machine,
    /// For HIP, from [`AMD_ARCHITECTURES`]. Empty leaves the choice to this crate.
    pub amd_architectures: &'a [String],
}

/// Writes a region's plan as a module of its own, for the program's target.
pub fn generate<'ctx>(program: &Module<'ctx>, region: &Region, instruments: Instruments) -> Result<Code<'ctx>, Error> {
    let mut symbol = format!("polyopt.{}.{}", region.function, region.number);
    while program.get_function(&symbol).is_some() {
        symbol.push('_');
    }
    let (plan, [own, attributes]) =
        (region.plan, [region.target, region.with_avx2.unwrap_or(region.target)].map(Target::attributes));
    let widest = region.with_avx2.and_then(Target::with_avx512).map(|target| target.attributes());
    let unit = Unit {
        plan,
        symbol: &symbol,
        attributes: &attributes,
        with_avx512: widest.as_deref(),
        fuses_multiply_add: region.machine.fuses_multiply_add,
    };
    let (mut text, mut images) = (text::ModuleText::default(), Vec::new());
    if !instruments.originals_only {
        for &backend in plan.offload().iter().flat_map(|(_, offload)| &offload.backends) {
            let mut device_text = text::ModuleText::default();
            kernel::define_kernels(&unit, region.number, backend, &mut device_text);
            let code = kernel::compile(&device_text, backend, region.amd_architectures)?;
            images.push(kernel::Image { backend, code, kernels: kernels_of(plan, region.number) });
        }
        let record_as = instruments.record.then_some(region.number);
        let counters = instruments.profile.then(|| text::global(&profile::counters(region.number)));
        counters.iter().for_each(|name| text.define(&format!("{name} = external global i8")));
        region::define_region(
            &unit,
            region::Reporting {
                function: region.function,
                trace: instruments.trace,
                counters: counters.as_deref(),
                record_as,
            },
            region.with_avx2.map(|_| own.as_str()),
            &images,
            &mut text,
        );
    }
    if instruments.record {
        record::define_recorders(&Unit { attributes: &own, ..unit }, region.number, &mut text);
    }
    let module = llvm::parse_for(program, &text)?;
    Ok(Code { module, frame_slots: record::frame_slots(&unit), symbol })
}

/// The kernels of all regions in one file: PTX text, a SPIR-V binary, or a bundle of AMD code objects.
pub fn device_code(regions: &[Region], backend: Backend) -> Result<Vec<u8>, Error> {
    let amd_architectures: Vec<String> = regions.iter().flat_map(|region| region.amd_architectures).cloned().collect();
    kernel::compile(&all_kernels(regions, backend), backend, &amd_architectures)
}

/// The kernels of all regions as LLVM IR for NVPTX, before optimisation.
pub fn kernel_ir(regions: &[Region]) -> Result<String, Error> {
    kernel::nvptx_ir(&all_kernels(regions, Backend::Cuda))
}

fn all_kernels(regions: &[Region], backend: Backend) -> text::ModuleText {
    let mut text = text::ModuleText::default();
    for region in regions {
        let unit = Unit {
            plan: region.plan,
            symbol: region.function,
            attributes: "",
            with_avx512: None,
            fuses_multiply_add: region.machine.fuses_multiply_add,
        };
        kernel::define_kernels(&unit, region.number, backend, &mut text);
    }
    text
}

/// Links each region's code into `module` and calls it from its site. Sites come in the order of their functions' blocks.
///
/// With `polish`, the new code goes through LLVM's optimiser first, for when the whole module will not.
pub fn install<'ctx>(
    module: &Module<'ctx>,
    regions: Vec<(Site<'ctx>, Code<'ctx>)>,
    timers: &[Timer<'ctx>],
    target: &Target,
    polish: bool,
) -> Result<(), Error> {
    let (sites, mut modules): (Vec<_>, Vec<_>) =
        regions.into_iter().map(|(site, code)| ((site, code.symbol, code.frame_slots), code.module)).unzip();
    modules.extend((!timers.is_empty()).then(|| profile::define(module, timers)).transpose()?);
    let Some(generated) = link_all(modules)? else { return Ok(()) };
    if polish {
        passes::optimize(&generated, "default<O2>", target)?;
    }
    runtime::link_with_runtime(module, generated, target)?;
    for timer in timers {
        timer.attach(module).map_err(|error| Error::Bug(error.to_string()))?;
        forget_inferred_attributes(module, timer.bounds.function);
    }
    for (site, symbol, frame_slots) in sites.iter().rev() {
        let internal =
            |name: String| module.get_function(&name).inspect(|function| function.set_linkage(Linkage::Internal));
        let recorders = internal(format!("{symbol}.begin")).zip(internal(format!("{symbol}.end")));
        splice::splice(
            site,
            &Callees {
                region: internal(symbol.clone()),
                recorders: recorders.map(|(begin, end)| (begin, end, *frame_slots)),
            },
        );
        lines::attribute_to_loop(module, site, symbol);
        forget_inferred_attributes(module, site.function);
    }
    module.verify().map_err(|message| Error::Bug(message.to_string()))
}

/// In halves, since each link takes time in proportion to the module linked into.
fn link_all(mut modules: Vec<Module>) -> Result<Option<Module>, Error> {
    if modules.len() < 2 {
        return Ok(modules.pop());
    }
    let second = link_all(modules.split_off(modules.len() / 2))?;
    let both = link_all(modules)?.zip(second);
    both.map(|(first, second)| llvm::link(&first, second).map(|()| first)).transpose()
}

/// The function now allocates, starts threads and hands its pointers to them.
fn forget_inferred_attributes(module: &Module, function: FunctionValue) {
    let remove = |at, names: &[&str]| {
        names.iter().for_each(|name| function.remove_enum_attribute(at, Attribute::get_named_enum_kind_id(name)))
    };
    remove(AttributeLoc::Function, &["memory", "nosync", "nofree", "speculatable"]);
    (0..function.count_params())
        .for_each(|n| remove(AttributeLoc::Param(n), &["captures", "writeonly", "initializes"]));
    function.add_attribute(
        AttributeLoc::Function,
        module.get_context().create_string_attribute(polyopt_scop::OPTIMIZED_ATTRIBUTE, ""),
    );
}

/// Runs LLVM's `default<O3>` on the whole module, and returns a position-independent object file.
pub fn compile_object(module: &Module, target: &Target) -> Result<Vec<u8>, Error> {
    let machine = target.llvm()?;
    passes::optimize(module, "default<O3>", target)?;
    timed("LLVM's back end", || llvm::compile(module, &machine, FileType::Object))
}
