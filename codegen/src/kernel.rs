//! Writes a plan's launches as GPU kernels, and compiles them for each back end.
//!
//! A kernel takes a pointer for each device array and one for the error flag, and then 64-bit integers:
//! each array's first offset, each parameter, and the host's loop variables.

use crate::emitter::{Emitter, Unit};
use crate::launches::{Kernel, kernels_of};
use crate::text::{ModuleText, emit, value};
use crate::{Error, llvm};
use inkwell::context::Context;
use inkwell::targets::FileType;
use polyopt_model::{Backend, Buffer, DeviceArray, Launch, Node, Type, Var};

const NVPTX: &str = "nvptx64-nvidia-cuda";
const OLDEST_CUDA_GPU: &str = "sm_70";

/// One region's kernels, compiled.
pub struct Image<'a> {
    pub backend: Backend,
    pub code: Vec<u8>,
    pub kernels: Vec<Kernel<'a>>,
}

/// Defines the kernels of a region's GPU version, if it has one.
pub fn define_kernels(unit: &Unit, number: usize, backend: Backend, module: &mut ModuleText) {
    let Some((_, offload)) = unit.plan.offload() else { return };
    let convention = match backend {
        Backend::Cuda => "ptx_kernel",
        Backend::OpenCl => "spir_kernel",
        Backend::Hip => "protected amdgpu_kernel",
    };
    for Kernel { name, launch, locals } in kernels_of(unit.plan, number) {
        let mut kernel = Emitter::new(unit, module);
        kernel.device = Some(backend);
        // Across a barrier, a thread sees what others wrote, which `noalias` would deny.
        let waits = launch.body.any(|node| matches!(node, Node::Barrier));
        let is_exclusive = |buffer: usize| {
            !waits || !launch.body.any_op(|op| op.is_store() && op.place().is_some_and(|at| at.buffer == buffer))
        };
        let pointer = |(n, array): (usize, &DeviceArray)| {
            format!("ptr addrspace(1) {}%array{n}", if is_exclusive(array.buffer) { "noalias " } else { "" })
        };
        let mut arguments: Vec<String> = offload.transfers.arrays.iter().enumerate().map(pointer).collect();
        arguments.push("ptr addrspace(1) noalias %errors".into());
        kernel.scope.errors = "%errors".into();
        for (n, array) in offload.transfers.arrays.iter().enumerate() {
            arguments.push(format!("i64 %first{n}"));
            kernel.scope.buffers.insert(array.buffer, (format!("%array{n}"), format!("%first{n}")));
        }
        for (n, parameter) in unit.plan.parameters.iter().enumerate() {
            arguments.push(format!("i64 %p{n}"));
            let value = kernel.narrow(parameter.ty, &format!("%p{n}"));
            kernel.bind_parameter(value);
            if parameter.ty == Type::Pointer {
                kernel.scope.vars.insert(Var::Param(n), format!("%p{n}"));
            }
        }
        for var in locals.into_keys() {
            arguments.push(format!("i64 %{var}"));
            kernel.scope.vars.insert(var, format!("%{var}"));
        }
        kernel.enter_block(launch, &name);
        if backend == Backend::OpenCl {
            kernel.in_lockstep(&launch.body, "true")
        } else {
            kernel.node(&launch.body)
        }
        emit!(kernel.f, "ret void");
        let limit = block_attributes(backend, launch.threads, launch.shared_bytes(&unit.plan.buffers));
        let text = kernel
            .f
            .finish(&format!("{convention} void @{name}({}) convergent nounwind {limit}", arguments.join(", ")));
        module.define(&text);
    }
}

/// The size of a block tells the compiler how many registers each thread may have.
fn block_attributes(backend: Backend, threads: i64, shared_bytes: i64) -> String {
    const LARGE_TILE_BYTES: i64 = 20 << 10;
    match backend {
        // ptxas would spill, to fit in as many blocks as shared memory holds.
        Backend::Cuda if shared_bytes > LARGE_TILE_BYTES => {
            format!(r#""nvvm.reqntid"="{threads}" "nvvm.minctasm"="1""#)
        }
        Backend::Cuda => format!(r#""nvvm.reqntid"="{threads}""#),
        Backend::OpenCl => String::new(),
        Backend::Hip => format!(r#""amdgpu-flat-work-group-size"="{threads},{threads}""#),
    }
}

/// The verified IR from which PTX is made.
pub fn nvptx_ir(module: &ModuleText) -> Result<String, Error> {
    let text = module.finish(NVPTX, &llvm::layout_of(&llvm::target_machine(NVPTX, OLDEST_CUDA_GPU, "")?));
    llvm::parse_own(&Context::create(), &text)?;
    Ok(text)
}

/// PTX text, a SPIR-V binary, or a bundle of code objects for `amd_architectures`.
pub fn compile(module: &ModuleText, backend: Backend, amd_architectures: &[String]) -> Result<Vec<u8>, Error> {
    let context = Context::create();
    let optimized = |triple, cpu, passes| -> Result<_, Error> {
        let machine = llvm::target_machine(triple, cpu, "")?;
        let module = llvm::parse_own(&context, &module.finish(triple, &llvm::layout_of(&machine)))?;
        llvm::run_passes(&module, passes, &machine)?;
        Ok((module, machine))
    };
    match backend {
        Backend::Cuda => {
            let (module, machine) = optimized(NVPTX, OLDEST_CUDA_GPU, "default<O2>")?;
            llvm::compile(&module, &machine, FileType::Assembly)
        }
        Backend::OpenCl => {
            // The driver optimises again. LLVM's SPIR-V writer cannot take the odd integer types that -O pipelines make.
            let (module, _) = optimized("spirv64v1.0-unknown-unknown", "", "function(sroa,early-cse,adce)")?;
            crate::spirv::write(&llvm::bitcode(&module))
        }
        Backend::Hip => crate::amdgpu::compile(module, amd_architectures),
    }
}

/// What a thread can ask about its place in the grid.
#[derive(Clone, Copy)]
enum Place {
    Thread,
    Block,
}

impl Emitter<'_> {
    /// Binds the thread's number, and gives the kernel's private and shared buffers their places.
    fn enter_block(&mut self, launch: &Launch, kernel: &str) {
        let thread = self.place(Place::Thread, 0);
        self.scope.vars.insert(launch.thread, thread.clone());
        self.scope.thread = thread;
        for (dimension, var) in launch.block.into_iter().enumerate() {
            let position = self.place(Place::Block, dimension);
            self.scope.vars.insert(var, position);
        }
        self.reserve_stack(&launch.body);
        // PoCL gives each block a copy only of variables that are named in this way.
        let (memory, bytes) = (format!("@{kernel}.shared"), launch.shared_bytes(&self.unit.plan.buffers));
        if bytes > 0 {
            self.module.define(&format!("{memory} = internal addrspace(3) global [{bytes} x i8] undef, align 16"));
        }
        for buffer in launch.body.buffers() {
            if let Buffer::Shared { start, .. } = self.unit.plan.buffers[buffer] {
                self.scope.buffers.insert(buffer, (memory.clone(), (-start).to_string()));
            }
        }
    }

    fn place(&mut self, place: Place, dimension: usize) -> String {
        let axis = ["x", "y", "z"][dimension];
        let query = match self.device {
            Some(Backend::OpenCl) => {
                let query = ["thread.id.in.group", "group.id"][place as usize];
                return self.call("i64", &format!("llvm.spv.{query}.i64"), &[format!("i32 {dimension}")]);
            }
            Some(Backend::Hip) => format!("llvm.amdgcn.{}.id.{axis}", ["workitem", "workgroup"][place as usize]),
            _ => format!("llvm.nvvm.read.ptx.sreg.{}.{axis}", ["tid", "ctaid"][place as usize]),
        };
        let narrow = self.call("i32", &query, &[]);
        value!(self.f, "zext i32 {narrow} to i64")
    }

    /// Waits for the block's threads, and for their stores to shared and to global memory.
    pub fn block_barrier(&mut self) {
        const LOCAL_AND_GLOBAL_FENCE: i32 = 3;
        match self.device {
            Some(Backend::OpenCl) => {
                self.module.declare("spir_func void @_Z7barrierj(i32) convergent".into());
                emit!(self.f, "call spir_func void @_Z7barrierj(i32 {LOCAL_AND_GLOBAL_FENCE})");
            }
            Some(Backend::Hip) => {
                // The instruction itself orders no memory.
                emit!(self.f, "fence syncscope(\"workgroup\") release");
                self.call("void", "llvm.amdgcn.s.barrier", &[]);
                emit!(self.f, "fence syncscope(\"workgroup\") acquire");
            }
            _ => drop(self.call("void", "llvm.nvvm.barrier.cta.sync.aligned.all", &["i32 0".into()])),
        }
    }
}
