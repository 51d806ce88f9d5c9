//! Links the run-time support into a module, so that the output stands alone.

use crate::target::{CPU_ATTRIBUTES, Target};
use crate::text::escaped;
use crate::{Error, llvm};
use inkwell::GlobalVisibility;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::values::GlobalValue;

macro_rules! bitcode {
    ($unit:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $unit, ".bc"))
    };
}

/// Distributions keep the name without a version for their development packages, and AMD's own packages install
/// where the loader does not look unless it is told to.
pub const HIP_LIBRARIES: [&str; 4] =
    ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so"];

/// How the support's own names begin.
const PREFIX: &[u8] = b"polyopt_v";

fn symbols<'ctx>(module: &Module<'ctx>) -> impl Iterator<Item = GlobalValue<'ctx>> {
    module.get_functions().map(|function| function.as_global_value()).chain(module.get_globals())
}

/// Links new code into a program, with the parts of the support that it refers to. Programs' files share one copy.
pub fn link_with_runtime<'ctx>(program: &Module<'ctx>, generated: Module<'ctx>, target: &Target) -> Result<(), Error> {
    // A linker may have dropped or hidden parts of the copy that came with its input, so the new code gets its own.
    let is_shared = !symbols(program).any(|symbol| symbol.get_name().to_bytes().starts_with(PREFIX));
    link_runtime(&generated, target)?;
    for symbol in symbols(&generated) {
        let name = symbol.get_name().to_string_lossy();
        let variable =
            program.get_global(&name).filter(|own| !matches!(own.get_linkage(), Linkage::Internal | Linkage::Private));
        if symbol.is_declaration() && variable.is_some() && generated.get_function(&name).is_some() {
            return Err(Error::Bug(format!("the program's variable `{name}` hides a function of the C library")));
        }
        if symbol.get_linkage() == Linkage::LinkOnceODR && !is_shared {
            symbol.set_visibility(GlobalVisibility::Default);
            symbol.set_linkage(Linkage::Internal);
        } else if symbol.get_linkage() == Linkage::LinkOnceODR && !target.is_apple() {
            symbol.set_comdat(generated.get_or_insert_comdat(&name));
        }
    }
    llvm::link(program, generated)
}

fn link_runtime(module: &Module, target: &Target) -> Result<(), Error> {
    let context = module.get_context();
    let support: &[u8] = match (target.architecture() == "aarch64", target.is_apple()) {
        (false, false) => bitcode!("x86_64-linux"),
        (true, false) => bitcode!("aarch64-linux"),
        (false, true) => bitcode!("x86_64-macos"),
        (true, true) => bitcode!("aarch64-macos"),
    };
    let launcher = module.get_function("polyopt_v2_gpu_open").map(|_| &bitcode!("gpu")[..]);
    for bitcode in [support].into_iter().chain(launcher) {
        let unit = llvm::parse(context, bitcode).map_err(Error::Bug)?;
        unit.set_triple(&module.get_triple());
        unit.set_data_layout(&module.get_data_layout());
        for function in unit.get_functions() {
            CPU_ATTRIBUTES.iter().for_each(|key| function.remove_string_attribute(AttributeLoc::Function, key));
            // It has been optimised once. Doing so in every module would take as long as a nest does.
            let [noinline, optnone] = ["noinline", "optnone"].map(Attribute::get_named_enum_kind_id);
            if function.get_linkage() == Linkage::Internal
                || function.get_enum_attribute(AttributeLoc::Function, noinline).is_some()
            {
                for kind in [noinline, optnone] {
                    function.add_attribute(AttributeLoc::Function, context.create_enum_attribute(kind, 0));
                }
            }
            function.add_attribute(
                AttributeLoc::Function,
                context.create_string_attribute(polyopt_scop::OPTIMIZED_ATTRIBUTE, ""),
            );
        }
        for symbol in
            symbols(&unit).filter(|symbol| !symbol.is_declaration() && symbol.get_linkage() == Linkage::External)
        {
            symbol.set_linkage(Linkage::LinkOnceODR);
            symbol.set_visibility(GlobalVisibility::Hidden);
        }
        llvm::link(module, unit)?;
    }

    let (errno, cuda, opencl) = match target.is_apple() {
        true => ("__error", "libcuda.dylib", "/System/Library/Frameworks/OpenCL.framework/OpenCL"),
        false => ("__errno_location", "libcuda.so.1", "libOpenCL.so.1"),
    };
    let text = format!(
        "{}{}{}declare ptr @{errno}() nounwind willreturn memory(none)\n\
         define linkonce_odr hidden ptr @polyopt_v1_errno() {{\n  %errno = call ptr @{errno}()\n  ret ptr %errno\n}}\n",
        library("cuda", &[cuda]),
        library("opencl", &[opencl]),
        library("hip", &HIP_LIBRARIES)
    );
    llvm::link_text(module, &text)
}

/// Defines the names under which the launcher looks for a back end's driver, as runtime/libc.h describes them.
fn library(backend: &str, names: &[&str]) -> String {
    let list = names.join("\0") + "\0\0";
    let (length, bytes) = (list.len(), escaped(list.as_bytes()));
    format!("@polyopt_v1_{backend}_library = linkonce_odr hidden constant [{length} x i8] c\"{bytes}\"\n")
}
