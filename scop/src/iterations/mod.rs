//! The iterations in which each block runs, and its integers as functions of them.

pub mod affine;
pub mod assumptions;
mod division;
pub mod domains;
pub mod parameters;
pub mod paths;
mod steps;
pub mod tables;
