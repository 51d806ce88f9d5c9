//! Writes a plan's launches as GPU kernels, and compiles them for each back end.
//!
//! A kernel takes a pointer for each device array and one for the error flag, and then 64-bit integers:
//! each array's first offset, each parameter, and the host's loop variables.

use crate::emitter::{Emitter, Unit};
use crate::text::{ModuleText, emit, value};
use crate::{Error, llvm};
use inkwell::context::Context;
use inkwell::targets::FileType;
use polyopt_model::{Backend, Launch, Node, Var};

/// One region's kernels, compiled.
pub struct Image {
    pub backend: Backend,
    pub code: Vec<u8>,
    pub kernels: Vec<String>,
}

/// Each launch in order, with the host variables that are in scope there.
fn launches<'a>(node: &'a Node, scope: &mut Vec<Var>, found: &mut Vec<(&'a Launch, Vec<Var>)>) {
    let outer = scope.len();
    match node {
        Node::Block(nodes) => nodes.iter().for_each(|node| launches(node, scope, found)),
        Node::Let(var, _) => return scope.push(*var),
        Node::Loop(repeated) => {
            scope.push(repeated.var);
            launches(&repeated.body, scope, found);
        }
        Node::If(_, then, otherwise) => [then, otherwise].iter().for_each(|node| launches(node, scope, found)),
        Node::Launch(launch) => {
            found.push((launch, std::collections::BTreeSet::from_iter(scope.clone()).into_iter().collect()))
        }
        _ => {}
    }
    scope.truncate(outer);
}

/// Defines the kernels of a region's GPU version, if it has one, and returns their names.
pub fn define_kernels(unit: &Unit, number: usize, backend: Backend, module: &mut ModuleText) -> Vec<String> {
    let Some((body, offload)) = unit.plan.offload() else { return Vec::new() };
    let convention = if backend == Backend::Cuda { "ptx_kernel" } else { "spir_kernel" };
    let (mut found, mut kernels) = (Vec::new(), Vec::new());
    launches(body, &mut Vec::new(), &mut found);
    for (launch, locals) in found {
        let name = format!("polyopt_region{number}_kernel{}", kernels.len());
        let mut kernel = Emitter::new(unit, module);
        kernel.device = Some(backend);
        let mut arguments: Vec<String> =
            (0..offload.arrays.len()).map(|n| format!("ptr addrspace(1) noalias %array{n}")).collect();
        arguments.push("ptr addrspace(1) noalias %errors".into());
        kernel.scope.errors = "%errors".into();
        for (n, array) in offload.arrays.iter().enumerate() {
            arguments.push(format!("i64 %first{n}"));
            kernel.scope.buffers.insert(array.buffer, (format!("%array{n}"), format!("%first{n}")));
        }
        for (n, parameter) in unit.plan.parameters.iter().enumerate() {
            arguments.push(format!("i64 %p{n}"));
            let value = kernel.narrow(parameter.ty, &format!("%p{n}"));
            kernel.bind_parameter(value);
        }
        for var in locals {
            arguments.push(format!("i64 %{var}"));
            kernel.scope.vars.insert(var, format!("%{var}"));
        }
        kernel.block_shape = launch.threads;
        kernel.node(&launch.body);
        emit!(kernel.f, "ret void");
        let [x, y, z] = launch.threads;
        let limit = if backend == Backend::Cuda { format!("\"nvvm.maxntid\"=\"{x},{y},{z}\"") } else { String::new() };
        let text = kernel.f.finish(&format!("{convention} void @{name}({}) nounwind {limit}", arguments.join(", ")));
        module.define(&text);
        kernels.push(name);
    }
    kernels
}

/// PTX text, or a SPIR-V binary.
pub fn compile(module: ModuleText, backend: Backend) -> Result<Vec<u8>, Error> {
    // Both drivers optimise again. LLVM's SPIR-V writer cannot take the odd integer types that its -O pipelines make.
    let (triple, cpu, passes) = match backend {
        Backend::Cuda => ("nvptx64-nvidia-cuda", "sm_70", "default<O2>"),
        Backend::OpenCl => ("spirv64v1.0-unknown-unknown", "", "function(early-cse,adce)"),
    };
    let (context, machine) = (Context::create(), llvm::target_machine(triple, cpu, "")?);
    let module = llvm::parse_own(&context, &module.finish(triple, &llvm::layout_of(&machine)))?;
    llvm::run_passes(&module, passes, &machine)?;
    let format = if backend == Backend::Cuda { FileType::Assembly } else { FileType::Object };
    llvm::compile(&module, &machine, format)
}

impl Emitter<'_> {
    /// This thread's position in the whole grid along a dimension, and the grid's size there in threads.
    pub fn grid_position(&mut self, dimension: usize) -> (String, String) {
        let [block, thread, blocks] = match self.device {
            Some(Backend::OpenCl) => ["group.id", "thread.id.in.group", "num.workgroups"]
                .map(|query| self.call("i64", &format!("llvm.spv.{query}.i64"), &[format!("i32 {dimension}")])),
            _ => ["ctaid", "tid", "nctaid"].map(|register| {
                let narrow = self.call(
                    "i32",
                    &format!("llvm.nvvm.read.ptx.sreg.{register}.{}", ["x", "y", "z"][dimension]),
                    &[],
                );
                value!(self.f, "zext i32 {narrow} to i64")
            }),
        };
        let size = self.block_shape[dimension].to_string();
        let before = self.arithmetic("mul", &block, &size);
        (self.arithmetic("add", &before, &thread), self.arithmetic("mul", &blocks, &size))
    }
}
