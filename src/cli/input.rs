//! Reads the input as a valid module, or says what is wrong with it.

use super::arguments::{Arguments, has_extension};
use super::clang;
use anyhow::{Context as _, Result, anyhow, bail};
use inkwell::context::Context;
use inkwell::module::Module;
use polyopt_codegen::Target;
use polyopt_polybench::say;
use std::io::Read;
use std::path::Path;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// How the lines at the top level of a module begin.
const IR_START: &str =
    r#"^(; ModuleID|source_filename|target (datalayout|triple)|define |declare |module asm|%.* = type |[@$!]\S* = )"#;
pub fn is_c(path: &Path) -> bool {
    has_extension(path, "c")
}

/// `target` is what C is compiled for.
pub fn load<'ctx>(context: &'ctx Context, arguments: &Arguments, target: &Target) -> Result<Module<'ctx>> {
    let path = arguments.input();
    let name = if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() };
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes).map(drop)
    } else {
        std::fs::read(path).map(|read| bytes = read)
    }
    .with_context(|| format!("cannot read {name}"))?;
    let mut bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).to_vec();
    if bytes.trim_ascii().is_empty() {
        bail!("{name} is empty\n  hint: make IR with `clang -O1 -S -emit-llvm FILE.c`, or name the C file");
    }
    if is_c(path) {
        bytes = clang::to_bitcode(arguments, target)?;
    }
    let module =
        polyopt_codegen::parse(context, &bytes).map_err(|message| anyhow!(diagnose(&name, &bytes, &message)))?;
    module.set_name(&path.file_name().unwrap_or_default().to_string_lossy());
    if let Err(fault) = module.verify() {
        // LLVM's own tools also drop debug information that is broken or too old.
        if !module.strip_debug_info() || module.verify().is_err() {
            let fault = fault.to_string();
            bail!(
                "{name}: this IR is not valid: {}\n  hint: `opt -passes=verify` shows the same; the fault is in what wrote the file",
                fault.trim_end().replace('\n', "\n    ")
            );
        }
        say!("note: {name} has invalid debug information, which was dropped");
    }
    Ok(module)
}

fn diagnose(name: &str, bytes: &[u8], message: &str) -> String {
    let (place, complaint) = message.split_once("error: ").unwrap_or(("", message));
    let complaint = complaint.lines().next().unwrap_or_default();
    let Some(line) = place.split(':').find_map(|part| part.parse::<usize>().ok()) else {
        return format!(
            "{name}: this bitcode cannot be read: {complaint}\n  hint: it may be cut off, or from an LLVM newer than 22"
        );
    };
    if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        return format!("{name}:1: this is UTF-16 text\n  hint: save it as UTF-8");
    }
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<&str> = text.trim_end().lines().map(str::trim_start).collect();
    let first = regex::Regex::new(IR_START).ok().and_then(|start| lines.iter().position(|line| start.is_match(line)));
    // The comments just before it belong to the module.
    let is_trivia = |line: &&&str| line.is_empty() || line.starts_with(';');
    let start = first.map(|first| first - lines[..first].iter().rev().take_while(is_trivia).count() + 1);
    match start {
        Some(start) if start > line => {
            format!(
                "{name}:{line}: this is not LLVM IR\n  hint: a module seems to start at line {start}; keep the text from there on"
            )
        }
        None => {
            format!(
                "{name}:{line}: this is not LLVM IR\n  hint: polyopt reads .ll, .bc and .c; make IR with `clang -O1 -S -emit-llvm`"
            )
        }
        _ if line >= lines.len() || complaint.starts_with("use of undefined") => {
            format!("{name}:{line}: {complaint}\n  hint: the file may be cut off")
        }
        _ => format!(
            "{name}:{line}: {complaint}\n  hint: polyopt reads the IR of LLVM 22 and earlier; old versions do best as bitcode"
        ),
    }
}
