//! Runs the harness as its users do.

mod checks;
mod devices;
mod diff;
mod export;
mod failures;
mod interruption;
mod sandbox;
mod suite;
mod usage;
