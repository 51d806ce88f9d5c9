//! What users call a module's functions.

use inkwell::module::Module;
use inkwell::values::FunctionValue;

/// As its source has it.
pub fn source_name(module: &Module, symbol: &str) -> String {
    // flang gives all its modules one name, and external procedures an underscore.
    let is_fortran = module.get_source_file_name().to_bytes() == b"FIRModule";
    polyopt_scop::source_name(symbol.strip_suffix('_').filter(|_| is_fortran).unwrap_or(symbol))
}

/// Whether one of these is its symbol, or its name with or without the scopes around it.
pub fn is_among(module: &Module, function: FunctionValue, names: &[String]) -> bool {
    let symbol = function.get_name().to_string_lossy();
    let full = source_name(module, &symbol);
    names.iter().any(|name| *name == symbol || *name == full || full.ends_with(&format!("::{name}")))
}
