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
    print_bytes(text.as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
