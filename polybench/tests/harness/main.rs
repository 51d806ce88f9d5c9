//! Runs the harness as its users do.

mod checks;
mod diff;
mod failures;
mod interruption;
mod sandbox;
mod suite;
mod usage;
