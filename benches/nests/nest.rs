//! Seeded loop nests of the kinds that programs have, as C.

use fastrand::Rng;
use std::fmt::Write;

pub const ARRAYS: usize = 4;
const ARRAY_NAMES: [&str; ARRAYS] = ["a", "b", "c", "d"];
const COUNTERS: [&str; 4] = ["i", "j", "k", "l"];
/// The parameters that give the extents. `t` counts the steps of a time loop.
pub const SIZES: [&str; 4] = ["n", "m", "p", "t"];
pub type Sizes = [i64; SIZES.len()];
const STEPS: usize = 3;
/// Subscripts reach so far beyond a loop's end.
const HALO: i64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Double,
    Float,
    Word,
    Half,
    Byte,
}

impl Element {
    pub fn bytes(self) -> usize {
        [8, 4, 4, 2, 1][self as usize]
    }

    fn name(self) -> &'static str {
        ["double", "float", "unsigned", "short", "unsigned char"][self as usize]
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Element::Double | Element::Float)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// By its position in [`SIZES`].
    Size(usize),
    Fixed(i64),
}

impl Extent {
    fn text(self) -> String {
        match self {
            Extent::Size(position) => SIZES[position].into(),
            Extent::Fixed(count) => count.to_string(),
        }
    }

    fn at(self, sizes: &[i64]) -> i64 {
        match self {
            Extent::Size(position) => sizes[position],
            Extent::Fixed(count) => count,
        }
    }
}

/// One dimension of an array: a sum of counters, each with its factor.
type Subscript = Vec<(usize, i64)>;

pub struct Nest {
    pub element: Element,
    /// A function `nest` of the sizes and the arrays.
    pub source: String,
    extents: Vec<Extent>,
    has_steps: bool,
    arrays: Vec<Vec<Subscript>>,
}

impl Nest {
    pub fn new(seed: u64) -> Nest {
        let rng = &mut Rng::with_seed(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        use Element::{Byte, Double, Float, Half, Word};
        let element = pick(rng, &[Double, Double, Double, Float, Float, Float, Word, Half, Byte]);
        let (depth, is_square) = (pick(rng, &[2, 2, 2, 3, 3, 4]), rng.u8(..100) < 25);
        let mut extents =
            Vec::from_iter((0..depth.min(STEPS)).map(|level| Extent::Size(if is_square { 0 } else { level })));
        if depth > STEPS || (depth > 2 && rng.u8(..100) < 20) {
            extents.truncate(depth - 1);
            extents.insert(rng.usize(1..depth), Extent::Fixed(pick(rng, &[2, 3, 3, 4, 5, 8, 16])));
        }
        let arrays = (0..ARRAYS).map(|_| subscripts(rng, depth)).collect();
        let mut nest =
            Nest { element, source: String::new(), extents, has_steps: depth < 4 && rng.u8(..100) < 20, arrays };
        if nest.has_steps && rng.bool() {
            nest.arrays[1] = nest.arrays[0].clone();
        }
        nest.source = nest.function(rng);
        nest
    }

    /// The positions in [`SIZES`] that it uses.
    pub fn sizes(&self) -> Vec<usize> {
        (0..SIZES.len())
            .filter(|&size| self.extents.contains(&Extent::Size(size)) || (size == STEPS && self.has_steps))
            .collect()
    }

    pub fn describe(&self, sizes: &Sizes) -> String {
        Vec::from_iter(self.sizes().into_iter().map(|size| format!("{}={}", SIZES[size], sizes[size]))).join(" ")
    }

    pub fn iterations(&self, sizes: &[i64]) -> f64 {
        let steps = if self.has_steps { sizes[STEPS] } else { 1 };
        self.extents.iter().map(|extent| extent.at(sizes) as f64).product::<f64>() * steps as f64
    }

    pub fn elements(&self, array: usize, sizes: &[i64]) -> f64 {
        let length = |subscript: &Subscript| {
            subscript.iter().map(|&(counter, factor)| factor * self.extents[counter].at(sizes)).sum::<i64>() + HALO
        };
        self.arrays[array].iter().map(|subscript| length(subscript) as f64).product()
    }

    fn length(&self, subscript: &Subscript) -> String {
        let terms = subscript.iter().map(|&(counter, factor)| scaled(factor, &self.extents[counter].text()));
        let is_fixed = subscript.iter().all(|term| matches!(self.extents[term.0], Extent::Fixed(_)));
        Vec::from_iter(terms.chain((!is_fixed).then(|| HALO.to_string()))).join(" + ")
    }

    fn function(&self, rng: &mut Rng) -> String {
        let (ty, restrict) = (self.element.name(), if rng.u8(..100) < 30 { "restrict" } else { "" });
        let declare = |(name, subscripts): (&&str, &Vec<Subscript>)| {
            let rows = subscripts[1..].iter().map(|subscript| format!("[{}]", self.length(subscript)));
            format!("{ty} {name}[{restrict}]{}", String::from_iter(rows))
        };
        let arrays = Vec::from_iter(ARRAY_NAMES.iter().zip(&self.arrays).map(declare)).join(", ");
        let mut text = format!("void nest(int n, int m, int p, int t, {arrays}) {{\n");
        text += if self.has_steps { "  for (int step = 0; step < t; step++) {\n" } else { "  {\n" };
        for _ in 0..pick(rng, &[1, 1, 2]) {
            let mut order = Vec::from_iter(0..self.extents.len());
            if rng.u8(..100) < 25 {
                rng.shuffle(&mut order);
            }
            self.write_loops(rng, &order, 0, &mut text);
        }
        text + "  }\n}\n"
    }

    fn write_loops(&self, rng: &mut Rng, order: &[usize], level: usize, text: &mut String) {
        let (indent, open) = ("  ".repeat(level + 2), &order[..level]);
        let Some(&own) = order.get(level) else {
            return (0..pick(rng, &[1, 1, 2])).for_each(|_| self.write_statement(rng, open, text));
        };
        let (counter, extent) = (COUNTERS[own], self.extents[own].text());
        let twin = open.iter().find(|&&outer| self.extents[outer] == self.extents[own]).map(|&outer| COUNTERS[outer]);
        let range = match (twin, rng.u8(..100)) {
            (Some(outer), ..20) => format!("= 0; {counter} <= {outer}; {counter}++"),
            (Some(outer), ..35) => format!("= {outer} + 1; {counter} < {extent}; {counter}++"),
            (_, 94..) => format!("= {extent} - 1; {counter} >= 0; {counter}--"),
            _ => format!("= 0; {counter} < {extent}; {counter}++"),
        };
        if level > 0 && rng.u8(..100) < 15 {
            self.write_statement(rng, open, text);
        }
        _ = writeln!(text, "{indent}for (int {counter} {range}) {{");
        self.write_loops(rng, order, level + 1, text);
        _ = writeln!(text, "{indent}}}");
    }

    /// Writes nothing if the open loops reach no array.
    fn write_statement(&self, rng: &mut Rng, open: &[usize], text: &mut String) {
        let reaches = |&array: &usize| self.arrays[array].iter().flatten().all(|term| open.contains(&term.0));
        let arrays = Vec::from_iter((0..ARRAYS).filter(reaches));
        let Some(&target) = rng.choice(&arrays) else { return };
        let is_floating = self.element.is_floating();
        let written = self.access(rng, target, 10);
        let others = Vec::from_iter(arrays.iter().copied().filter(|&array| array != target || arrays.len() == 1));
        let mut read = || {
            let array = if rng.u8(..100) < 15 { target } else { pick(rng, &others) };
            self.access(rng, array, 30)
        };
        let [x, y, z] = [read(), read(), read()];
        let scale = |sum: String| if is_floating { format!("({sum}) * 0.25f") } else { format!("({sum}) >> 2") };
        let value = match rng.u8(..12) {
            0 => x,
            1..=4 => format!("{x} * {y}"),
            5 | 6 => scale(format!("{x} + {y} + {z}")),
            7 => format!("{x} < {y} ? {x} : {z}"),
            8 if is_floating => format!("{x} / ({y} * {y} + 1)"),
            8 => format!("{x} ^ ({y} & {z})"),
            9 => format!("{x} * {y} - {z}"),
            _ => format!("{x} + {y}"),
        };
        let is_revisited =
            open.iter().any(|&counter| self.arrays[target].iter().flatten().all(|term| term.0 != counter));
        let statement = match rng.u8(..100) {
            ..8 => format!("if ({y} > {}) {written} += {value};", if is_floating { "0.5f" } else { "60" }),
            8..14 => format!("{{ {} v = {value}; if (v < {written}) {written} = v; }}", self.element.name()),
            luck if is_revisited || luck < 40 => format!("{written} += {value};"),
            _ => format!("{written} = {value};"),
        };
        _ = writeln!(text, "{}{statement}", "  ".repeat(open.len() + 2));
    }

    /// `shifts` is the chance in percent that a subscript is shifted.
    fn access(&self, rng: &mut Rng, array: usize, shifts: u8) -> String {
        let mut subscripts = Vec::from_iter(self.arrays[array].iter());
        if let [.., before, last] = &mut subscripts[..]
            && self.length(before) == self.length(last)
            && rng.u8(..100) < 25
        {
            std::mem::swap(before, last);
        }
        let written = |subscript: &Subscript| {
            let is_fixed = subscript.iter().all(|term| matches!(self.extents[term.0], Extent::Fixed(_)));
            let shift = (!is_fixed && rng.u8(..100) < shifts).then(|| rng.i64(1..=HALO).to_string());
            let terms = subscript.iter().map(|&(counter, factor)| scaled(factor, COUNTERS[counter]));
            format!("[{}]", Vec::from_iter(terms.chain(shift)).join(" + "))
        };
        ARRAY_NAMES[array].to_string() + &String::from_iter(subscripts.into_iter().map(written))
    }
}

/// Most arrays follow the order of the loops, and have all or all but one of their counters.
fn subscripts(rng: &mut Rng, depth: usize) -> Vec<Subscript> {
    let mut counters = Vec::from_iter(0..depth);
    let kept = pick(rng, &[depth, depth, depth - 1, depth - 1, depth - 1, 1]).min(3);
    let dropped = Vec::from_iter((kept..depth).map(|_| counters.remove(rng.usize(..counters.len()))));
    if rng.u8(..100) < 25 {
        rng.shuffle(&mut counters);
    }
    let subscript = |counter| match (rng.u8(..100), dropped.first()) {
        (..6, _) => vec![(counter, 2)],
        (..14, Some(&window)) => vec![(counter, 1), (window, 1)],
        _ => vec![(counter, 1)],
    };
    counters.into_iter().map(subscript).collect()
}

fn scaled(factor: i64, name: &str) -> String {
    if factor == 1 { name.into() } else { format!("{factor} * {name}") }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
