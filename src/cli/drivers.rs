//! Says which version of an offloaded region this machine would run.

use crate::Gpu;

fn is_installed(library: &str) -> bool {
    // SAFETY: these are the system's GPU drivers, whose initialisers the optimised program would run as well.
    unsafe { libloading::Library::new(library) }.map(std::mem::forget).is_ok()
}

pub fn outlook(gpu: Gpu) -> &'static str {
    match gpu {
        Gpu::Automatic | Gpu::Cuda if is_installed("libcuda.so.1") => {
            "this machine has a CUDA driver; without a usable device the CPU version runs"
        }
        Gpu::OpenCl if is_installed("libOpenCL.so.1") => {
            "this machine has OpenCL; without a device that takes SPIR-V the CPU version runs"
        }
        Gpu::Automatic | Gpu::Hip if polyopt_codegen::HIP_LIBRARIES.into_iter().any(is_installed) => {
            "this machine has HIP; without a device of an architecture that was compiled for, the CPU version runs"
        }
        Gpu::Automatic if is_installed("libOpenCL.so.1") => {
            "this machine has no CUDA or HIP driver, so the CPU version runs unless OpenCL offers a GPU"
        }
        _ => "this machine has no GPU driver for it, so the CPU version runs",
    }
}
