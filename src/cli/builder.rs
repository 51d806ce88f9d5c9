//! Turns an analysis into files.

use super::compilers::{self, Language};
use super::flags::{Program, Source};
use super::formats::Emit;
use super::output::Contents;
use super::schedule_files;
use crate::pipeline::{Analysis, convert};
use anyhow::{Context, Result};
use inkwell::module::Module;
use polyopt_codegen::{Instruments, Target};
use polyopt_model::Backend;
use std::path::PathBuf;

pub struct Builder<'a> {
    source: &'a Source,
    program: &'a Program,
    target: &'a Target,
    pub folder: tempfile::TempDir,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a Source, program: &'a Program, target: &'a Target) -> Result<Builder<'a>> {
        Ok(Builder { source, program, target, folder: tempfile::tempdir().context("cannot make a temporary folder")? })
    }

    fn module<'ctx>(
        &self,
        analysis: &mut Analysis<'_, 'ctx>,
        instruments: Instruments,
        polish: bool,
    ) -> Result<Module<'ctx>> {
        let module = analysis.build(instruments, polish)?;
        // The debug information was only for the report.
        if Language::of(self.source.path()).is_some() {
            module.strip_debug_info();
        }
        Ok(module)
    }

    pub fn produce(&self, analysis: &mut Analysis, emit: Emit, instruments: Instruments) -> Result<Contents> {
        Ok(Contents::File(match emit {
            Emit::Ir => self.module(analysis, instruments, true)?.print_to_string().to_bytes().to_vec(),
            Emit::Bc => polyopt_codegen::bitcode(&self.module(analysis, instruments, true)?),
            Emit::Obj => polyopt_codegen::compile_object(&self.module(analysis, instruments, false)?, self.target)
                .map_err(convert)?,
            Emit::Exe => std::fs::read(self.executable(analysis, "product", instruments)?)?,
            Emit::Ptx => analysis.device_code(Backend::Cuda)?,
            Emit::Spirv => analysis.device_code(Backend::OpenCl)?,
            Emit::Hsaco => analysis.device_code(Backend::Hip)?,
            Emit::Kernels => analysis.kernel_ir()?.into_bytes(),
            Emit::Scop => analysis.scops().into_bytes(),
            Emit::Tree => analysis.trees().into_bytes(),
            Emit::Loops => analysis.loops().into_bytes(),
            Emit::C => analysis.c_source()?.into_bytes(),
            Emit::Jscop | Emit::Schedule => return schedule_files::export(analysis, emit),
        }))
    }

    pub fn executable(&self, analysis: &mut Analysis, name: &str, instruments: Instruments) -> Result<PathBuf> {
        let (module, executable) = (self.module(analysis, instruments, false)?, self.folder.path().join(name));
        let object = self.folder.path().join("module.o");
        std::fs::write(&object, polyopt_codegen::compile_object(&module, self.target).map_err(convert)?)?;
        compilers::link(self.source, self.program, self.target, &object, &executable)?;
        Ok(executable)
    }
}
