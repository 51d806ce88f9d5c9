//! Runs the harness as its users do.

mod checks;
mod compare;
mod devices;
mod diff;
mod export;
mod failures;
mod interruption;
mod made_up;
mod sandbox;
mod suite;
mod summary;
mod usage;
