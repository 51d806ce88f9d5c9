//! Functions by the names that their sources give them.

use cpp_demangle::{DemangleOptions, Symbol};

/// Without the types of its parameters. Symbols of no known scheme stay as they are.
pub fn source_name(symbol: &str) -> String {
    // OpenMP's outlined bodies and LLVM's clones go by their functions.
    let stem = symbol.split_once('.').map(|parts| parts.0).filter(|stem| !stem.is_empty()).unwrap_or(symbol);
    let is_rust = |name: &String| symbol.starts_with("_R") || (symbol.contains("17h") && !name.is_empty());
    let rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}")).filter(is_rust);
    rust.or_else(|| cxx(stem)).or_else(|| fortran(stem)).unwrap_or(stem.into())
}

fn cxx(symbol: &str) -> Option<String> {
    let symbol = Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
    symbol.demangle(&DemangleOptions::new().no_params().no_return_type()).ok()
}

/// flang writes names in lower case, and a capital before each scope.
fn fortran(symbol: &str) -> Option<String> {
    let scopes = symbol.strip_prefix("_Q")?.split(char::is_uppercase).filter(|scope| !scope.is_empty());
    Some(Vec::from_iter(scopes).join("::"))
}

#[cfg(test)]
mod tests {
    use super::source_name;

    #[test]
    fn each_language_has_its_scheme() {
        for (symbol, name) in [
            ("kernel_lu", "kernel_lu"),
            ("step.omp_outlined", "step"),
            ("_ZNK6Matrix8multiplyERKS_", "Matrix::multiply"),
            ("_ZN5solve5relax17h0123456789abcdefE", "solve::relax"),
            ("_QMgridPstep", "grid::step"),
            ("_Z9", "_Z9"),
        ] {
            assert_eq!(source_name(symbol), name);
        }
    }
}
