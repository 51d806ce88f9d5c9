//! Forms the statements of a region, and assembles its description.

pub mod assemble;
mod builder;
mod complex;
mod early_loads;
mod forming;
mod operands;
mod reroll;
mod scalar_mapping;
mod scalars;
mod tables;
mod temporaries;
