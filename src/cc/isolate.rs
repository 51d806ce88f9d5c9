//! Runs work in a process of its own, so that a crash costs only that work.

use std::io::{Error, Result};
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

const PANICKED: i32 = 101;

/// `work` returns its exit status. Forking spares each file a second loading of libLLVM, which takes as long as
/// compiling a small one.
///
/// # Safety
///
/// The process must have only one thread.
pub unsafe fn in_child(work: impl FnOnce() -> i32) -> Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: no other thread can hold a lock in the copy, which ends without running the parent's destructors.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(catch_unwind(AssertUnwindSafe(work)).unwrap_or(PANICKED)),
            child if child > 0 && libc::waitpid(child, &mut status, 0) == child => Ok(ExitStatus::from_raw(status)),
            _ => Err(Error::last_os_error()),
        }
    }
}
