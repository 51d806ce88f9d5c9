//! A problem is a kernel or a program, with its element type and sizes chosen.

mod catalogue;
pub mod everyday;
mod instance;
mod kinds;
mod programs;
mod selection;
mod source;
mod suite;

pub use instance::{Origin, Problem, WholeProgram};
pub use kinds::{Dataset, Element, Prototypes};
pub use selection::Selection;
pub use source::{is_cxx, is_source};

/// Each built-in kernel's name, and the `-D` options that give it the largest data set.
pub fn kernels_at_extralarge() -> impl Iterator<Item = (&'static str, Vec<String>)> {
    let defines = |kernel| Problem::built_in(kernel, Dataset::Extralarge).defines(Prototypes::Fixed);
    catalogue::KERNELS.iter().map(move |kernel| (kernel.name, defines(kernel)))
}
