//! Runs the harness as its users do.

mod browser;
mod checks;
mod compare;
mod dashboard;
mod devices;
mod diff;
mod export;
mod failures;
mod figures;
mod headless;
mod history;
mod interruption;
mod kernels;
mod load;
mod made_up;
mod nightly;
mod programs;
mod reproduce;
mod sandbox;
mod shards;
mod suite;
mod summary;
mod trackers;
mod unchecked;
mod usage;
