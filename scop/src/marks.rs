//! What the source asks for one function. Each language has its own way to attach a word to one.

use crate::llvm::edit;
use inkwell::module::Module;
use inkwell::values::{BasicValueEnum, FunctionValue, GlobalValue};
use std::collections::HashSet;

pub const OPT_OUT: &str = "no_polyopt";
const WORDS: [&str; 3] = [OPT_OUT, "polyopt_no_threads", "polyopt_force"];

/// Those of one function.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks {
    pub is_opted_out: bool,
    pub has_no_threads: bool,
    /// The cost model is not asked.
    pub is_forced: bool,
}

/// For each word, the names of the functions that have it.
pub struct Marked([HashSet<String>; 3]);

impl Marked {
    pub fn in_module(module: &Module) -> Marked {
        Marked(WORDS.map(|word| {
            let is_true = |global: &GlobalValue| matches!(global.get_initializer(), Some(BasicValueEnum::IntValue(own)) if !own.is_null());
            let in_fortran = module.get_globals().filter(is_true).flat_map(|global| procedures_of(&global.get_name().to_string_lossy(), word));
            edit::annotated_functions(module, word).into_iter().chain(in_fortran).collect()
        }))
    }

    pub fn of(&self, function: FunctionValue) -> Marks {
        let (name, global) = (function.get_name().to_string_lossy(), function.as_global_value());
        // Rust has no annotations, but can name a section.
        let section = global.get_section().map(|section| section.to_string_lossy()).unwrap_or_default();
        let [is_opted_out, has_no_threads, is_forced] =
            std::array::from_fn(|at| self.0[at].contains(&*name) || section.split('.').any(|part| part == WORDS[at]));
        Marks { is_opted_out, has_no_threads, is_forced }
    }
}

/// The names that a procedure may have, if flang calls its constant `word` so: `_Q`, scopes, `F`, its name, `EC`, the word.
fn procedures_of(constant: &str, word: &str) -> Vec<String> {
    match constant.strip_suffix(word).and_then(|rest| rest.strip_suffix("EC")?.rsplit_once('F')) {
        Some(("_Q", "")) => vec!["_QQmain".into()],
        Some((scopes, name)) if scopes.starts_with("_Q") => [format!("{scopes}P{name}")]
            .into_iter()
            .chain((scopes == "_Q").then(|| format!("{name}_")))
            .chain([name.into()])
            .collect(),
        _ => Vec::new(),
    }
}
