//! Links the run-time support into a module, so that the output stands alone.

use crate::target::{CPU_ATTRIBUTES, Target};
use crate::text::escaped;
use crate::{Error, llvm};
use inkwell::GlobalVisibility;
use inkwell::attributes::AttributeLoc;
use inkwell::module::{Linkage, Module};

const UNITS: [&[u8]; 2] =
    [include_bytes!(concat!(env!("OUT_DIR"), "/support.bc")), include_bytes!(concat!(env!("OUT_DIR"), "/gpu.bc"))];

/// Adds the parts of the support that `module` refers to. Several such modules share one copy when linked.
pub fn link_runtime(module: &Module, target: &Target) -> Result<(), Error> {
    let context = module.get_context();
    for bitcode in UNITS {
        let unit = llvm::parse(context, bitcode).map_err(Error::Bug)?;
        unit.set_triple(&module.get_triple());
        unit.set_data_layout(&module.get_data_layout());
        for function in unit.get_functions() {
            CPU_ATTRIBUTES.iter().for_each(|key| function.remove_string_attribute(AttributeLoc::Function, key));
            function.add_attribute(
                AttributeLoc::Function,
                context.create_string_attribute(polyopt_scop::OPTIMIZED_ATTRIBUTE, ""),
            );
        }
        let symbols = unit.get_functions().map(|function| function.as_global_value()).chain(unit.get_globals());
        for symbol in symbols.filter(|symbol| !symbol.is_declaration() && symbol.get_linkage() == Linkage::External) {
            symbol.set_linkage(Linkage::LinkOnceODR);
            symbol.set_visibility(GlobalVisibility::Hidden);
        }
        llvm::link(module, unit)?;
    }

    let (errno, cuda, opencl) = match target.is_apple() {
        true => ("__error", "libcuda.dylib", "/System/Library/Frameworks/OpenCL.framework/OpenCL"),
        false => ("__errno_location", "libcuda.so.1", "libOpenCL.so.1"),
    };
    let library = |name: &str, path: &str| {
        format!(
            "@polyopt_v1_{name}_library = linkonce_odr hidden constant [{} x i8] c\"{}\\00\"\n",
            path.len() + 1,
            escaped(path.as_bytes())
        )
    };
    let text = format!(
        "{}{}declare ptr @{errno}() nounwind willreturn memory(none)\n\
         define linkonce_odr hidden ptr @polyopt_v1_errno() {{\n  %errno = call ptr @{errno}()\n  ret ptr %errno\n}}\n",
        library("cuda", cuda),
        library("opencl", opencl)
    );
    crate::link_text(module, &text)
}
