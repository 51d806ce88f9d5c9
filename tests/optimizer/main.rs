//! The optimizer as its users run it.

mod behaviour;
mod c_output;
mod cc;
mod command_line;
mod compile_time;
mod detection;
mod explain;
mod explain_page;
mod fortran;
mod gpu;
mod installation;
mod languages;
mod loops;
mod manual;
mod messages;
mod narrow;
mod plugin;
mod rust;
mod schedules;
mod spellings;
mod stencils;
#[path = "../support/mod.rs"]
mod support;
mod targets;
mod transformations;
mod tune;
mod verify;
mod wrong_results;
