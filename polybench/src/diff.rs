//! `polyopt diff`.

use crate::arrays::{self, Dump, Tolerance};
use crate::{console, say};
use anyhow::Result;
use std::path::PathBuf;
use std::{panic, thread};

#[derive(clap::Args)]
pub struct Options {
    /// The dump that is known to be right
    expected: PathBuf,
    /// The dump to check
    actual: PathBuf,
    /// Let values differ by this much; dumps have two decimals, so 0.01 allows for rounding
    #[arg(long, value_name = "AMOUNT", default_value_t = 0.0, value_parser = non_negative)]
    tolerance: f64,
    /// Also let values differ by this fraction of the expected one
    #[arg(long, value_name = "FRACTION", default_value_t = 0.0, value_parser = non_negative)]
    relative: f64,
}

fn non_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0).ok_or("expected a number such as 0.01")
}

/// Returns whether the dumps agree.
pub fn run(options: &Options) -> Result<bool> {
    let (expected, actual) = thread::scope(|scope| {
        let expected = scope.spawn(|| Dump::read(&options.expected));
        let actual = Dump::read(&options.actual);
        (expected.join().unwrap_or_else(|payload| panic::resume_unwind(payload)), actual)
    });
    let (expected, actual) = (expected?, actual?);
    for (path, dump) in [(&options.expected, &expected), (&options.actual, &actual)] {
        if let Some(first) = dump.first_stray_line {
            let (path, count) = (path.display(), dump.stray_lines);
            say!("note: {path}:{first}: skipped text among the values (lines with such text: {count})");
        }
    }

    let tolerance = Tolerance::Within { absolute: options.tolerance, relative: options.relative };
    let differences = arrays::differences(&expected.arrays, &actual.arrays, |_| tolerance);
    for difference in &differences {
        console::print(&format!("{difference}\n"))?;
    }
    if differences.is_empty() {
        let values: usize = expected.arrays.iter().map(|array| array.values.len()).sum();
        let names: Vec<&str> = expected.arrays.iter().map(|array| array.name.as_str()).collect();
        let largest = |array| arrays::largest_difference(array, &actual.arrays);
        let largest = expected.arrays.iter().map(largest).fold(0.0, f64::max);
        let verdict = if largest == 0.0 { "same".to_owned() } else { format!("within tolerance, by {largest:.1e}") };
        console::print(&format!("{verdict}: {values} values in {}\n", names.join(", ")))?;
    }
    Ok(differences.is_empty())
}
