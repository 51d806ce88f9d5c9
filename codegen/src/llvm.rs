//! Small steps that several modules take with LLVM.

use crate::Error;
use inkwell::OptimizationLevel;
use inkwell::context::{AsContextRef, Context};
use inkwell::llvm_sys::core::{LLVMCreateMemoryBufferWithMemoryRangeCopy, LLVMDisposeMemoryBuffer, LLVMDisposeMessage};
use inkwell::llvm_sys::{ir_reader, linker, support};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use inkwell::values::{FunctionValue, InstructionValue};
use std::ffi::CStr;
use std::sync::Once;

unsafe extern "C" {
    // inkwell does not know the SPIR-V target, which libLLVM has.
    safe fn LLVMInitializeSPIRVTargetInfo();
    safe fn LLVMInitializeSPIRVTarget();
    safe fn LLVMInitializeSPIRVTargetMC();
    safe fn LLVMInitializeSPIRVAsmPrinter();
}

fn initialize() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let all = InitializationConfig::default();
        [Target::initialize_x86, Target::initialize_aarch64, Target::initialize_nvptx, Target::initialize_amd_gpu]
            .iter()
            .for_each(|initialize| initialize(&all));
        let spirv = [
            LLVMInitializeSPIRVTargetInfo,
            LLVMInitializeSPIRVTarget,
            LLVMInitializeSPIRVTargetMC,
            LLVMInitializeSPIRVAsmPrinter,
        ];
        spirv.iter().for_each(|initialize| initialize());
    });
}

pub fn target_machine(triple: &str, cpu: &str, features: &str) -> Result<TargetMachine, Error> {
    initialize();
    let unknown = || Error::Input(format!("polyopt cannot generate code for the target `{triple}`"));
    if triple.contains('\0') {
        return Err(unknown());
    }
    let triple = TargetTriple::create(triple);
    let target = Target::from_triple(&triple).map_err(|_| unknown())?;
    target
        .create_target_machine(
            &triple,
            cpu,
            features,
            OptimizationLevel::Aggressive,
            RelocMode::PIC,
            CodeModel::Default,
        )
        .ok_or_else(unknown)
}

pub fn layout_of(machine: &TargetMachine) -> String {
    machine.get_target_data().get_data_layout().as_str().to_string_lossy().into_owned()
}

/// Parses text or bitcode without verifying it. An error begins `input:LINE:COLUMN:` where it has a place.
pub fn parse<'ctx>(context: impl AsContextRef<'ctx>, bytes: &[u8]) -> Result<Module<'ctx>, String> {
    static ONCE: Once = Once::new();
    // SAFETY: the options are static strings. The buffer is a copy that lives until parsing has ended, and
    // LLVM sets either the module or the message, which is freed once.
    unsafe {
        // Otherwise the parser runs the verifier itself on modules with debug information, and aborts if it fails.
        let options = [c"polyopt".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
        ONCE.call_once(|| support::LLVMParseCommandLineOptions(2, options.as_ptr(), c"".as_ptr()));
        let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c"input".as_ptr());
        let (mut module, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        let failed = ir_reader::LLVMParseIRInContext2(context.as_ctx_ref(), buffer, &mut module, &mut message) != 0;
        LLVMDisposeMemoryBuffer(buffer);
        if !failed {
            return Ok(Module::new(module));
        }
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        Err(text)
    }
}

/// Parses and verifies IR that polyopt wrote.
pub fn parse_own<'ctx>(context: impl AsContextRef<'ctx>, text: &str) -> Result<Module<'ctx>, Error> {
    let module = parse(context, text.as_bytes()).map_err(Error::Bug)?;
    module.verify().map_err(|message| Error::Bug(message.to_string()))?;
    Ok(module)
}

/// With the triple and the layout of `program`.
pub fn parse_for<'ctx>(program: &Module<'ctx>, text: &crate::text::ModuleText) -> Result<Module<'ctx>, Error> {
    let layout = program.get_data_layout().as_str().to_string_lossy().into_owned();
    parse_own(program.get_context(), &text.finish(&crate::Target::of_module(program).triple, &layout))
}

pub fn link<'ctx>(into: &Module<'ctx>, other: Module<'ctx>) -> Result<(), Error> {
    let other = std::mem::ManuallyDrop::new(other);
    // SAFETY: both modules share a context, and LLVM takes over the second. inkwell's wrapper would leave a
    // diagnostic handler behind that points into its own stack frame.
    let failed = unsafe { linker::LLVMLinkModules2(into.as_mut_ptr(), other.as_mut_ptr()) } != 0;
    if failed { Err(Error::Bug("linking the generated code failed".into())) } else { Ok(()) }
}

pub fn run_passes(module: &Module, passes: &str, machine: &TargetMachine) -> Result<(), Error> {
    // As clang sets them from -O2 on.
    let options = PassBuilderOptions::create();
    options.set_loop_slp_vectorization(true);
    module.run_passes(passes, machine, options).map_err(|message| Error::Bug(message.to_string()))
}

pub fn compile(module: &Module, machine: &TargetMachine, format: FileType) -> Result<Vec<u8>, Error> {
    let buffer = machine.write_to_memory_buffer(module, format).map_err(|message| Error::Input(message.to_string()))?;
    Ok(contents(&buffer))
}

pub fn contents(buffer: &inkwell::memory_buffer::MemoryBuffer) -> Vec<u8> {
    use inkwell::llvm_sys::core::{LLVMGetBufferSize, LLVMGetBufferStart};
    // SAFETY: the buffer is live and has this many bytes. inkwell's own slice counts a closing zero as well.
    unsafe {
        std::slice::from_raw_parts(
            LLVMGetBufferStart(buffer.as_mut_ptr()).cast(),
            LLVMGetBufferSize(buffer.as_mut_ptr()),
        )
    }
    .to_vec()
}

/// The assembly of a piece of IR, to see what a target makes of it.
pub fn assembly_of(text: &str, machine: &TargetMachine) -> Result<String, Error> {
    let context = Context::create();
    let assembly = compile(&parse_own(&context, text)?, machine, FileType::Assembly)?;
    Ok(String::from_utf8_lossy(&assembly).into_owned())
}

/// Links definitions, given as text, that the module may refer to.
pub fn link_text(module: &Module, text: &str) -> Result<(), Error> {
    let extra = parse_own(module.get_context(), text)?;
    extra.set_triple(&module.get_triple());
    extra.set_data_layout(&module.get_data_layout());
    link(module, extra)
}

/// A module as the contents of a `.bc` file.
pub fn bitcode(module: &Module) -> Vec<u8> {
    contents(&module.write_bitcode_to_memory())
}

pub fn instructions(function: FunctionValue) -> impl Iterator<Item = InstructionValue> {
    function.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions())
}
