//! Parses what PolyBench's `print_array` prints, a line at a time.
//!
//! Only `begin dump: NAME` and `end dump: NAME` matter: fdtd-2d prints `==END` too early.

use super::compare::Array;
use crate::files;
use anyhow::{Context, Result, anyhow, bail};
use ndarray::Array1;
use std::io::{BufRead, BufReader};
use std::path::Path;

#[derive(Debug, Default)]
pub struct Dump {
    pub arrays: Vec<Array>,
    /// Lines inside an array on which text was skipped.
    pub stray_lines: usize,
    pub first_stray_line: Option<usize>,
}

struct OpenArray {
    /// The name, perhaps run together with the first value as in trisolv's `x0.00`.
    header: String,
    values: Vec<f64>,
}

#[derive(Default)]
struct Parser {
    dump: Dump,
    open: Option<OpenArray>,
    line_number: usize,
}

impl Dump {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::open_text(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(BufReader::with_capacity(1 << 16, text), &path.display().to_string())
    }

    fn parse(mut text: impl BufRead, origin: &str) -> Result<Self> {
        let mut parser = Parser::default();
        let mut bytes = Vec::new();
        while text.read_until(b'\n', &mut bytes).with_context(|| format!("cannot read {origin}"))? > 0 {
            for line in String::from_utf8_lossy(&bytes).trim_end().split('\r') {
                parser.line_number += 1;
                parser.take_line(line).map_err(|error| anyhow!("{origin}:{}: {error}", parser.line_number))?;
            }
            bytes.clear();
        }
        if let Some(OpenArray { header, values }) = parser.open {
            bail!(
                "{origin}:{}: the dump stops after {} values of `{header}`\n  hint: the program crashed, or the file \
                 was cut short",
                parser.line_number,
                values.len()
            );
        }
        if parser.dump.arrays.is_empty() {
            bail!(
                "{origin}: there is no `begin dump:` line\n  hint: build with -DPOLYBENCH_DUMP_ARRAYS and save the \
                 program's stderr, as in `./gemm 2> gemm.dump`"
            );
        }
        Ok(parser.dump)
    }
}

impl Parser {
    fn take_line(&mut self, line: &str) -> Result<()> {
        let mut words = line.split_ascii_whitespace();
        // Once a line has turned to prose, its numbers are not values.
        let mut stray = false;
        while let Some(word) = words.next() {
            if let (Some(open), false) = (&mut self.open, stray)
                && let Some(value) = parse_value(word)
            {
                open.values.push(value);
                continue;
            }
            let is_marker = |marker| {
                word.eq_ignore_ascii_case(marker)
                    && words.clone().next().is_some_and(|next| next.eq_ignore_ascii_case("dump:"))
            };
            if is_marker("begin") {
                self.begin(words.nth(1).unwrap_or_default())?;
                stray = false;
            } else if is_marker("end") {
                self.end(words.nth(1).unwrap_or_default())?;
            } else if self.open.is_some() && !stray {
                if is_damaged_number(word) {
                    bail!("`{word}` is not a number\n  hint: values have a decimal point and are separated by spaces");
                }
                stray = true;
                self.dump.stray_lines += 1;
                self.dump.first_stray_line.get_or_insert(self.line_number);
            }
        }
        Ok(())
    }

    fn begin(&mut self, header: &str) -> Result<()> {
        match self.open.replace(OpenArray { header: header.to_owned(), values: Vec::new() }) {
            Some(unfinished) => bail!("`{header}` begins before `{}` has ended", unfinished.header),
            None => Ok(()),
        }
    }

    fn end(&mut self, name: &str) -> Result<()> {
        let Some(OpenArray { header, mut values }) = self.open.take() else {
            bail!("`{name}` ends but never began\n  hint: the start of the dump is missing");
        };
        if header != name {
            let first = header.strip_prefix(name).and_then(parse_value);
            values.insert(0, first.with_context(|| format!("`{header}` began, but `{name}` ends"))?);
        }
        let earlier = self.dump.arrays.iter().filter(|array| array.name.split(' ').next() == Some(name)).count();
        let name = if earlier == 0 { name.to_owned() } else { format!("{name} (dump {})", earlier + 1) };
        self.dump.arrays.push(Array { name, values: Array1::from(values).into_dyn() });
        Ok(())
    }
}

fn parse_value(word: &str) -> Option<f64> {
    // Microsoft's C library prints NaNs as `-nan(ind)`.
    word.parse().ok().or_else(|| word.trim_start_matches('-').starts_with("nan(").then_some(f64::NAN))
}

fn is_damaged_number(word: &str) -> bool {
    word.contains(['.', ','])
        && word.contains(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || "-.,;".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, expected: &str) {
        let found = match Dump::parse(text.as_bytes(), "f") {
            Ok(dump) => {
                let show = |array: &Array| format!("{}={:?}", array.name, array.values.iter().collect::<Vec<_>>());
                dump.arrays.iter().map(show).collect::<Vec<_>>().join(" ")
            }
            Err(error) => error.to_string().lines().take(1).collect(),
        };
        assert_eq!(found, expected);
    }

    #[test]
    fn reads_polybench_quirks() {
        check("begin dump: x0.00 \n1.50 \nend   dump: x\n", "x=[0.0, 1.5]");
        check("begin dump: x1-0.00 \n2 \nend   dump: x1\n", "x1=[-0.0, 2.0]");
        check("begin dump: x1\n2 \nend   dump: x1\n", "x1=[2.0]");
        check(
            "begin dump: a\n1 \nend dump: a\n==END   DUMP_ARRAYS==\nbegin dump: b\n2\nend dump: b",
            "a=[1.0] b=[2.0]",
        );
        check("begin dump: a\nnan -nan -nan(ind) inf -inf\nend dump: a", "a=[NaN, NaN, NaN, inf, -inf]");
        check("begin dump: a\n1\nend dump: a\nbegin dump: a\n2\nend dump: a", "a=[1.0] a (dump 2)=[2.0]");
    }

    #[test]
    fn skips_stray_text_and_takes_any_line_ending() {
        check("0.0123\r\nBEGIN DUMP: a\r\n\r\n1 2 \r\nEnd Dump: a\r\n0.5\r\n", "a=[1.0, 2.0]");
        check("begin dump: a\r1 warning: 3 left\rnote 4\r2\rend dump: a\r", "a=[1.0, 2.0]");
    }

    #[test]
    fn names_the_line_and_cause_of_damage() {
        check("begin dump: a\n1 2", "f:2: the dump stops after 2 values of `a`");
        check("begin dump: a\n1,50\nend dump: a", "f:2: `1,50` is not a number");
        check("1 2\nend dump: a", "f:2: `a` ends but never began");
        check("begin dump: a\nend dump: b", "f:2: `a` began, but `b` ends");
        check("begin dump: a\nbegin dump: b", "f:2: `b` begins before `a` has ended");
        check("0.0123\n", "f: there is no `begin dump:` line");
    }
}
