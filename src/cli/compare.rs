//! Finds the first difference between what two programs printed.

use polyopt_polybench::say;
use regex::bytes::Regex;

/// How much of a line is shown on each side of a difference.
const CONTEXT: usize = 40;

pub struct Comparison<'a> {
    pub ignore: &'a [Regex],
    pub tolerance: Option<f64>,
    /// The program has PolyBench's timer, which prints a lone number.
    pub has_timer: bool,
}

fn number(text: &[u8]) -> Option<f64> {
    std::str::from_utf8(text).ok()?.trim().parse().ok()
}

/// Only the optimised program traces.
fn is_trace(line: &[u8]) -> bool {
    line.starts_with(b"polyopt: ")
}

impl Comparison<'_> {
    fn is_time(&self, line: &[u8]) -> bool {
        self.has_timer && number(line).is_some()
    }

    pub fn show_skipped(&self, stdout: &[u8], stderr: &[u8]) {
        if stdout.split(|&byte| byte == b'\n').any(|line| self.is_time(line)) {
            say!("note: a lone number on stdout was taken for PolyBench's timer and skipped");
        }
        let traces = stderr.split(|&byte| byte == b'\n').filter(|line| is_trace(line));
        traces.for_each(|line| say!("{}", String::from_utf8_lossy(line)));
    }

    pub fn stdout(&self, original: &[u8], optimized: &[u8]) -> Option<String> {
        self.streams("stdout", original, optimized, &|line| self.is_time(line))
    }

    pub fn stderr(&self, original: &[u8], optimized: &[u8]) -> Option<String> {
        self.streams("stderr", original, optimized, &is_trace)
    }

    fn streams(
        &self,
        name: &str,
        original: &[u8],
        optimized: &[u8],
        skipped: &dyn Fn(&[u8]) -> bool,
    ) -> Option<String> {
        let [mut old, mut new] = [original, optimized].map(|text| {
            let lines = text.split(|&byte| byte == b'\n').zip(1..);
            lines.filter(|(line, _)| !skipped(line) && !self.ignore.iter().any(|pattern| pattern.is_match(line)))
        });
        loop {
            match (old.next(), new.next()) {
                (None, None) => return None,
                (Some((a, _)), Some((b, _))) if self.lines_agree(a, b) => {}
                (Some((a, line)), Some((b, _))) => return Some(describe(name, line, a, b)),
                (Some((a, line)), None) => return Some(describe(name, line, a, b"(nothing more)")),
                (None, Some((b, line))) => return Some(describe(name, line, b"(nothing more)", b)),
            }
        }
    }

    fn lines_agree(&self, a: &[u8], b: &[u8]) -> bool {
        let words = |line| {
            <[u8]>::split(line, |byte| b" \t,;=:()[]".contains(byte))
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
        };
        let words_agree = |(a, b): (&&[u8], &&[u8])| match number(a).zip(number(b)) {
            Some((x, y)) if x.is_nan() && y.is_nan() => true,
            Some((x, y)) if x.is_finite() && y.is_finite() && a != b => {
                self.tolerance.is_some_and(|share| (x - y).abs() <= share * x.abs().max(y.abs()))
            }
            _ => a == b,
        };
        if a == b {
            return true;
        }
        let (a, b) = (words(a), words(b));
        a != b && a.len() == b.len() && a.iter().zip(&b).all(words_agree)
    }
}

fn describe(stream: &str, line: usize, original: &[u8], optimized: &[u8]) -> String {
    let column = original.iter().zip(optimized).take_while(|(a, b)| a == b).count();
    let shown = |text: &[u8]| {
        String::from_utf8_lossy(&text[column.saturating_sub(CONTEXT)..text.len().min(column + CONTEXT)])
            .escape_debug()
            .to_string()
    };
    let timer = Regex::new(r"(?i)time|elapsed|flop|seconds|\d ?(ms|us|ns|s|sec)\b|^\s*\d+\.\d+\s*$");
    let hint = match timer.is_ok_and(|timer| timer.is_match(original)) {
        true => "\n  hint: this line looks like a timer; --ignore REGEX skips such lines",
        false => "",
    };
    format!(
        "line {line} of {stream} differs at column {}\n  original:  {}\n  optimised: {}{hint}",
        column + 1,
        shown(original),
        shown(optimized)
    )
}
