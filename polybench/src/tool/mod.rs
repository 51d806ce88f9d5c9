//! A tool is a way to turn a kernel's source into an object file, described in TOML.

mod probe;
mod recipe;
mod template;

pub use recipe::{Recipe, Tool, built_in, from_file, from_recipes, home_of};
pub use template::{Placeholders, Template};
