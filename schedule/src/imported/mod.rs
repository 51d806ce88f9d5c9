//! Schedules that users write, as JSCoP or as isl schedule trees, and the facts that they state.

mod export;
mod facts;
mod file;
mod fit;
mod jscop;
mod legality;
mod times;

pub use export::{inside_braces, source_tree};
pub use facts::fact;
pub use file::Imported;
pub use jscop::Jscop;
pub use legality::refuse_if_illegal;
pub use times::{Level, Step, Times};
