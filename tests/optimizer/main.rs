//! The optimizer as its users run it.

mod cc;
mod command_line;
mod compile_time;
mod detection;
mod gpu;
mod installation;
mod languages;
mod loops;
#[path = "../support/mod.rs"]
mod support;
mod targets;
mod transformations;
mod verify;
mod wrong_results;
