//! LLVM's functions as plain data, their control flow, and the few edits that they get.

pub mod cfg;
pub mod edit;
pub mod ir;
pub mod lines;
pub mod snapshot;
mod variables;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::FunctionValue;

/// For the attributes that LLVM knows by name.
pub fn has_attribute(function: FunctionValue, name: &str) -> bool {
    function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id(name)).is_some()
}

fn present<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}
