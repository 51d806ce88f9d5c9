//! The iterations in which each block runs, and its integers as functions of them.

pub mod affine;
pub mod assumptions;
pub mod data_loops;
pub mod data_values;
mod descriptors;
mod division;
pub mod domains;
pub mod parameters;
pub mod paths;
mod steps;
pub mod tables;
