//! Writes to the standard streams, whose readers may have left.

use std::io::{self, ErrorKind, Write};

/// As `eprintln!`, which panics where this drops the message: the work and its exit status still count.
#[macro_export]
macro_rules! say {
    ($($text:tt)*) => {{
        use ::std::io::Write as _;
        _ = writeln!(::std::io::stderr(), $($text)*);
    }};
}

/// A reader that has seen enough, as `head` does, is no error.
pub fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
