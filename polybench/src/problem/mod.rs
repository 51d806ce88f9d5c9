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
