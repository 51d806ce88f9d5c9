//! Where compile time goes. Nothing is decided by these clocks.

use std::cell::RefCell;
use std::time::{Duration, Instant};

thread_local! {
    static TIMES: RefCell<Vec<(&'static str, Duration)>> = const { RefCell::new(Vec::new()) };
}

fn total() -> Duration {
    TIMES.with_borrow(|times| times.iter().map(|pass| pass.1).sum())
}

/// Runs a pass, and adds to its account the time that it does not spend in other passes.
pub fn timed<T>(name: &'static str, pass: impl FnOnce() -> T) -> T {
    let (start, before) = (Instant::now(), total());
    let result = pass();
    let own = start.elapsed().saturating_sub(total() - before);
    TIMES.with_borrow_mut(|times| match times.iter_mut().find(|known| known.0 == name) {
        Some(known) => known.1 += own,
        None => times.push((name, own)),
    });
    result
}

/// The time of each pass on this thread, in the order in which they first ended.
pub fn pass_times() -> Vec<(&'static str, Duration)> {
    TIMES.with_borrow(Vec::clone)
}
