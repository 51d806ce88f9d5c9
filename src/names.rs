//! What users call a module's functions.

use inkwell::module::Module;
use inkwell::values::FunctionValue;

/// A longer name loses its template arguments.
const LONG_NAME: usize = 60;

/// As its source has it.
pub fn source_name(module: &Module, symbol: &str) -> String {
    // flang gives all its modules one name, and external procedures an underscore.
    let is_fortran = module.get_source_file_name().to_bytes() == b"FIRModule";
    let name = polyopt_scop::source_name(symbol.strip_suffix('_').filter(|_| is_fortran).unwrap_or(symbol));
    if name.len() > LONG_NAME { without_template_arguments(&name) } else { name }
}

fn without_template_arguments(name: &str) -> String {
    let kept = name.chars().scan(0, |depth, letter| {
        let before = std::mem::replace(depth, *depth + i32::from(letter == '<') - i32::from(letter == '>'));
        Some((before.min(*depth) <= 0).then_some(letter))
    });
    kept.flatten().collect()
}

/// Whether one of these is its symbol, or its name with or without the scopes around it.
pub fn is_among(module: &Module, function: FunctionValue, names: &[String]) -> bool {
    let symbol = function.get_name().to_string_lossy();
    let full = source_name(module, &symbol);
    names.iter().any(|name| *name == symbol || *name == full || full.ends_with(&format!("::{name}")))
}
