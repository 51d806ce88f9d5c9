//! Forms the statements of a region, and assembles its description.

pub mod assemble;
mod builder;
mod complex;
mod early_loads;
mod exits;
mod forming;
mod operands;
mod reroll;
mod row_exchange;
mod scalar_mapping;
mod scalars;
mod tables;
mod temporaries;
