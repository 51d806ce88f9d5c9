//! Keeps a fault to the nest that it arose in.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs a step. If it panics, the error is what `fault` makes of a message.
pub fn contained<T, E>(fault: impl FnOnce(String) -> E, step: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(fault("a panic, whose message is above".into())))
}
