//! The kinds of file that are read and written.

use clap::ValueEnum;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    Ir,
    Bc,
    Obj,
    Exe,
    Ptx,
    Spirv,
    Hsaco,
    Kernels,
    Scop,
    Tree,
    Loops,
    C,
    Jscop,
    Schedule,
}

/// The first for each is its usual one.
pub const EXTENSIONS: [(Emit, &str); 11] = [
    (Emit::Ir, "ll"),
    (Emit::Bc, "bc"),
    (Emit::Obj, "o"),
    (Emit::Exe, "exe"),
    (Emit::Exe, "out"),
    (Emit::Ptx, "ptx"),
    (Emit::Spirv, "spv"),
    (Emit::Hsaco, "hsaco"),
    (Emit::C, "c"),
    (Emit::Jscop, "jscop"),
    (Emit::Schedule, "schedule"),
];

/// In any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
