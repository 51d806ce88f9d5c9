//! Loop nests with no plan behind them.
//!
//! To keep values finite, what a nest writes comes back to it only in averages, or multiplied by numbers
//! that no nest writes.

use std::rc::Rc;

use super::array::{Array, Layout};
use super::index::Index;
use super::kernel::Kernel;
use super::loops::Range;
use super::value::{Element, Value};

const MOST_STATEMENTS: usize = 5;

struct Nest {
    outputs: Vec<Rc<Array>>,
    inputs: Vec<Rc<Array>>,
    counters: Vec<Index>,
    scalars: Vec<Value>,
    /// Whether subscripts go beyond counters with small offsets.
    has_odd_subscripts: bool,
    statements: usize,
}

pub fn write(kernel: &mut Kernel) {
    let depth = kernel.dice.pick(&[1, 2, 2, 2, 2, 3, 3, 3, 3, 4]);
    let rank = |kernel: &Kernel| kernel.dice.pick(&[1, 1, 2, 2, 2, 2, 2, 2, 3]).min(depth);
    let outputs = (0..kernel.dice.between(1, 3)).map(|_| kernel.output(rank(kernel))).collect();
    let inputs = (0..kernel.dice.between(1, 2)).map(|_| kernel.array(rank(kernel))).collect();
    let scalars = (0..kernel.dice.pick(&[0, 0, 0, 1, 1, 2])).map(|_| kernel.outer_scalar()).collect();
    let has_odd_subscripts = kernel.dice.chance(40);
    Nest { outputs, inputs, counters: Vec::new(), scalars, has_odd_subscripts, statements: 0 }
        .write_loop(kernel, depth);
}

impl Nest {
    fn write_loop(&mut self, kernel: &mut Kernel, depth: usize) {
        kernel.for_each(self.range(kernel), |kernel, counter| {
            let outer_scalars = self.scalars.len();
            self.counters.push(counter.clone());
            if self.has_room(kernel, 35) {
                self.write_statement_or_temporary(kernel);
            }
            if depth == 1 {
                self.write_guarded_statement(kernel);
            } else {
                self.write_loop(kernel, depth - 1);
                if self.has_room(kernel, 25) {
                    self.write_loop(kernel, 1 + kernel.dice.below(depth - 1));
                }
            }
            if self.has_room(kernel, 30) {
                self.write_guarded_statement(kernel);
            }
            self.counters.pop();
            self.scalars.truncate(outer_scalars);
        });
    }

    /// One place stays free for the innermost loop's statement.
    fn has_room(&self, kernel: &Kernel, percent: usize) -> bool {
        self.statements + 1 < MOST_STATEMENTS && kernel.dice.chance(percent)
    }

    fn range(&self, kernel: &Kernel) -> Range {
        let (dice, size) = (&kernel.dice, kernel.size());
        let outer = if self.counters.is_empty() { kernel.size().quotient(2) } else { dice.pick(&self.counters) };
        let width = Index::constant(dice.between(2, 40));
        let range = match dice.below(20) {
            0..=7 => Range::below(&size),
            8..=10 => Range::inside(&size, dice.between(0, 2), dice.between(0, 2)),
            11 | 12 => Range::below(&outer.plus(dice.between(0, 1))),
            13 | 14 => Range::new(&outer.plus(dice.between(0, 1)), &size),
            15 => Range::new(&outer, &size.lesser(&outer.sum(&width))),
            16 => Range::new(&outer.greater(&width).plus(-width.least), &size),
            17 => Range::below(&dice.pick(&[size.lesser(&outer), size.greater(&outer), outer.quotient(3)])),
            18 => Range::below(&kernel.steps()),
            _ => Range::below(&width),
        };
        range.reversed_if(dice.chance(12)).with_stride(if dice.chance(10) { dice.between(2, 5) } else { 1 })
    }

    fn subscript(&self, kernel: &mut Kernel, counter: &Index, is_read: bool) -> Index {
        let dice = &kernel.dice;
        let divisor = dice.between(2, 5);
        match dice.below(if self.has_odd_subscripts { 26 } else { 16 }) {
            0..=10 => counter.clone(),
            11..=14 => counter.plus(dice.between(-counter.least.min(2), 2)),
            15 => Index::constant(dice.between(0, 3)),
            16 | 17 => counter.sum(&dice.pick(&self.counters)),
            18 => counter.doubled().plus(dice.between(0, 1)),
            19 | 20 => counter.mirrored(),
            21 => counter.quotient(divisor),
            22 => counter.remainder(divisor),
            23 => counter.signed_division(dice.pick(&['/', '%']), divisor),
            _ if is_read => kernel.looked_up(counter),
            _ => counter.clone(),
        }
    }

    fn subscripts(&self, kernel: &mut Kernel, rank: usize, is_read: bool) -> Vec<Index> {
        let mut counters = self.counters.clone();
        while counters.len() > rank {
            counters.remove(kernel.dice.below(counters.len()));
        }
        while counters.len() < rank {
            counters.push(kernel.dice.pick(&self.counters));
        }
        if kernel.dice.chance(25) {
            kernel.dice.shuffle(&mut counters);
        }
        counters.iter().map(|counter| self.subscript(kernel, counter, is_read)).collect()
    }

    fn access(&self, kernel: &mut Kernel, arrays: &[Rc<Array>], is_read: bool) -> Value {
        let array = kernel.dice.pick(arrays);
        array.at(&self.subscripts(kernel, array.rank(), is_read).iter().collect::<Vec<_>>())
    }

    /// A value that this nest's results do not reach, and small if it is floating.
    fn factor(&self, kernel: &mut Kernel) -> Value {
        let unwritten: Vec<_> = self.inputs.iter().filter(|array| !array.is_written.get()).cloned().collect();
        if unwritten.is_empty() || kernel.dice.chance(25) {
            kernel.coefficient()
        } else {
            self.access(kernel, &unwritten, true)
        }
    }

    fn leaf(&self, kernel: &mut Kernel) -> Value {
        match kernel.dice.below(12) {
            0..=2 if !self.scalars.is_empty() => kernel.dice.pick(&self.scalars),
            3..=5 => self.access(kernel, &self.outputs, true),
            6 => {
                let counter = Value::new(format!("(int){}", kernel.dice.pick(&self.counters)), Element::Int);
                counter.apply('*', &kernel.percent(1, 3))
            }
            _ => self.access(kernel, &self.inputs, true),
        }
    }

    fn expression(&self, kernel: &mut Kernel, depth: usize) -> Value {
        if depth == 0 {
            return self.leaf(kernel);
        }
        let left = self.expression(kernel, depth - 1);
        let right = self.expression(kernel, kernel.dice.below(depth));
        match kernel.dice.below(14) {
            0..=3 => left.apply(kernel.dice.pick(&['+', '-']), &right).apply('*', &kernel.percent(40, 50)),
            4..=7 => left.apply('*', &self.factor(kernel)).apply('+', &self.factor(kernel)),
            8 => left.apply('/', &right.call("fabs").apply('+', &kernel.percent(100, 200))),
            9 => Value::select(&self.condition(kernel), &left, &right),
            10 => left.extreme(kernel.dice.pick(&['<', '>']), &self.factor(kernel)),
            // The root of a negative number sets errno. The comparison drops the NaN.
            11 if kernel.dice.chance(30) => left.call("sqrt").extreme('>', &right),
            11 => left.root_of_magnitude(),
            12 if !kernel.element.is_floating() => left.apply(kernel.dice.pick(&['^', '&', '|']), &right),
            _ => left.apply('-', &self.factor(kernel)),
        }
    }

    fn condition(&self, kernel: &mut Kernel) -> String {
        let dice = &kernel.dice;
        let (counter, other) = (dice.pick(&self.counters), dice.pick(&self.counters));
        let comparison = dice.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match dice.below(10) {
            0 | 1 if counter.text != other.text => format!("{counter} {comparison} {}", other.plus(dice.between(0, 2))),
            0 | 1 => format!("{counter} {comparison} {}", dice.between(0, 35)),
            2 => format!("{} {comparison} {}", counter.sum(&other), kernel.size()),
            3 => format!("{} {comparison} 1", counter.remainder(dice.between(2, 4))),
            4 => {
                let connective = dice.pick(&["&&", "||"]);
                format!("({} {connective} {})", self.condition(kernel), self.condition(kernel))
            }
            _ => {
                let comparison = dice.pick(&["<", "<=", ">", ">="]);
                let left = self.leaf(kernel);
                format!("{left} {comparison} {}", self.factor(kernel).cast(left.element))
            }
        }
    }

    fn write_statement_or_temporary(&mut self, kernel: &mut Kernel) {
        if kernel.dice.chance(50) {
            return self.write_guarded_statement(kernel);
        }
        self.statements += 1;
        let value = self.expression(kernel, kernel.dice.below(2));
        self.scalars.push(kernel.temporary(&value));
    }

    fn write_guarded_statement(&mut self, kernel: &mut Kernel) {
        if kernel.dice.chance(80) {
            return self.write_statement(kernel);
        }
        let condition = self.condition(kernel);
        kernel.block(&format!("if ({condition})"), |kernel| self.write_statement(kernel));
        if self.has_room(kernel, 35) {
            kernel.block("else", |kernel| self.write_statement(kernel));
        }
    }

    fn write_statement(&mut self, kernel: &mut Kernel) {
        self.statements += 1;
        let row_owner = kernel.dice.pick(&self.outputs);
        let is_shallow = self.counters.len() < row_owner.rank().max(2);
        if is_shallow && row_owner.layout != Layout::Records && kernel.dice.chance(25) {
            return self.write_row_call(kernel, &row_owner);
        }
        // A nest that wrote only scalars might have no visible effect.
        let target = if self.statements > 1 && !self.scalars.is_empty() && kernel.dice.chance(40) {
            kernel.dice.pick(&self.scalars)
        } else {
            self.access(kernel, &self.outputs, false)
        };
        let value = self.expression(kernel, kernel.dice.pick(&[0, 1, 1, 1, 2]));
        match kernel.dice.below(10) {
            0..=2 => kernel.assign(&target, &value),
            3 | 4 => {
                let kept = target.apply('*', &kernel.percent(90, 98));
                kernel.assign(&target, &kept.apply('+', &value.apply('*', &kernel.percent(1, 2))));
            }
            5..=8 => {
                let term = self.factor(kernel).apply('*', &self.factor(kernel));
                kernel.update(&target, kernel.dice.pick(&['+', '+', '-']), &term);
            }
            _ => kernel.update(&target, kernel.dice.pick(&['<', '>']), &value),
        }
    }

    fn write_row_call(&self, kernel: &mut Kernel, output: &Array) {
        let length = kernel.size();
        let row = |kernel: &mut Kernel, array: &Array| {
            let outer = self.subscripts(kernel, array.rank() - 1, false);
            let start = Index::constant(kernel.dice.pick(&[0, 0, 1]));
            let at = |column| array.at(&outer.iter().chain([column]).collect::<Vec<_>>());
            let end = start.sum(&length);
            at(&end);
            format!("&{}", at(&start))
        };
        let (target, bytes) = (row(kernel, output), format!("{length} * sizeof({})", output.element));
        let source = kernel.dice.pick(&self.inputs);
        if source.name == output.name || source.element != output.element || source.layout == Layout::Records {
            // 0x3f in every byte is an ordinary number of every type.
            return kernel.statement(&format!("memset({target}, {}, {bytes})", kernel.dice.pick(&["0", "0", "0x3f"])));
        }
        output.may_overlap.set(false);
        let source = row(kernel, &source);
        kernel.statement(&format!("memcpy({target}, {source}, {bytes})"));
    }
}
