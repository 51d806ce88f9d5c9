//! The many ways to write a loop over a range.

use super::index::Index;
use super::kernel::{COUNTER_TYPES, Kernel, is_unsigned};

/// The numbers from `start` to just below `end - margin`.
#[derive(Clone)]
pub struct Range {
    start: Index,
    end: Index,
    margin: i64,
    stride: i64,
    runs_down: bool,
}

impl Range {
    pub fn new(start: &Index, end: &Index) -> Self {
        Self { start: start.clone(), end: end.clone(), margin: 0, stride: 1, runs_down: false }
    }

    pub fn below(end: &Index) -> Self {
        Self::inside(end, 0, 0)
    }

    /// Leaves out so many numbers at the two ends.
    pub fn inside(end: &Index, first: i64, last: i64) -> Self {
        Self { margin: last, ..Self::new(&Index::constant(first), end) }
    }

    pub fn reversed_if(self, condition: bool) -> Self {
        Self { runs_down: self.runs_down != condition, ..self }
    }

    pub fn with_stride(self, stride: i64) -> Self {
        Self { stride, ..self }
    }

    fn upward_test(&self, counter: &Index, prefers_inequality: bool) -> String {
        let Self { end, margin, .. } = self;
        let meets_end = self.start.text == "0" && self.stride == 1;
        match margin {
            0 if meets_end && prefers_inequality => format!("{counter} != {end}"),
            0 => format!("{counter} < {end}"),
            _ if counter.is_unsigned || end.is_unsigned => format!("{counter} + {margin} < {end}"),
            _ if prefers_inequality => format!("{counter} <= {end} - {}", margin + 1),
            _ => format!("{counter} < {end} - {margin}"),
        }
    }

    /// What goes between the parentheses of `for`, after the counter's type.
    fn header(&self, counter: &Index, prefers_inequality: bool) -> String {
        let Self { start, end, margin, stride, .. } = self;
        let step = |sign: char| match stride {
            1 => format!("{counter}{sign}{sign}"),
            _ => format!("{counter} {sign}= {stride}"),
        };
        if !self.runs_down {
            format!("{counter} = {start}; {}; {}", self.upward_test(counter, prefers_inequality), step('+'))
        } else if counter.is_unsigned {
            format!("{counter} = {end}; {counter}-- > {start};")
        } else {
            format!("{counter} = {} - {}; {counter} >= {}; {}", end.signed(), margin + 1, start.signed(), step('-'))
        }
    }
}

impl Kernel {
    /// Now and then the direction or the stride is not the one asked for.
    pub fn for_each(&mut self, range: Range, body: impl FnOnce(&mut Self, &Index)) {
        let mut range = range.reversed_if(self.dice.chance(5));
        if self.dice.chance(3) {
            range.stride = self.dice.between(2, 3);
        }
        let mut counter_type = if self.dice.chance(90) { self.counter_type } else { self.dice.pick(&COUNTER_TYPES) };
        if range.runs_down && is_unsigned(counter_type) && (range.margin > 0 || range.stride > 1) {
            counter_type = "long";
        }
        let counter = Index {
            text: self.fresh_name(["i", "j", "k", "l"][self.open_loops.len() % 4]),
            least: range.start.least,
            most: range.end.most.plus(-1 - range.margin),
            is_unsigned: is_unsigned(counter_type),
        };

        let mut header = range.header(&counter, self.dice.chance(15));
        if self.dice.chance(3) {
            self.locals.push(format!("{counter_type} {counter} = 0;"));
            self.live_out.push(format!("(int){counter}"));
        } else {
            header = format!("{counter_type} {header}");
        }
        self.open_loops.push(range.end.most);
        self.block(&format!("for ({header})"), |kernel| body(kernel, &counter));
        self.open_loops.pop();
    }

    /// A perfect nest; the body gets the counters from the outermost in.
    pub fn for_all(&mut self, ranges: &[Range], body: &dyn Fn(&mut Self, &[Index])) {
        let Some((outer, inner)) = ranges.split_first() else { return body(self, &[]) };
        self.for_each(outer.clone(), |kernel, counter| {
            kernel.for_all(inner, &|kernel, rest| body(kernel, &[std::slice::from_ref(counter), rest].concat()));
        });
    }
}
