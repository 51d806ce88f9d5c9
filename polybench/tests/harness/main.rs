//! Runs the harness as its users do.

mod checks;
mod diff;
mod failures;
mod interruption;
mod session;
mod suite;
mod usage;
