//! Line solvers: a pass along each row into scratch space, and a pass back out of it.

use super::array::Array;
use super::index::Index;
use super::kernel::Kernel;
use super::loops::Range;

pub fn line_solver(kernel: &mut Kernel) {
    let scratch = kernel.new_output(kernel.dice.pick(&[1, 2]));
    let (first, second) = (kernel.new_output(2), kernel.new_output(2));
    let time = if kernel.dice.chance(85) { vec![Range::below(&kernel.steps())] } else { Vec::new() };
    kernel.for_all(&time, &|kernel, _| {
        sweep(kernel, &scratch, &first, &second);
        if kernel.dice.chance(60) {
            sweep(kernel, &scratch, &second, &first);
        }
    });
}

fn sweep(kernel: &mut Kernel, scratch: &Array, input: &Array, output: &Array) {
    let (lines, length) = (kernel.size(), kernel.size());
    let is_by_column = kernel.dice.chance(40);
    kernel.for_each(Range::inside(&lines, 1, 0).reversed_if(kernel.dice.chance(15)), |kernel, i| {
        let at = |array: &Array, i: &Index, j: &Index| array.at(&if is_by_column { [j, i] } else { [i, j] });
        let slot = |j: &Index| if scratch.rank() == 1 { scratch.at(&[j]) } else { scratch.at(&[i, j]) };
        // Rows of different lengths leave the last values of several iterations in the scratch space.
        let end = if kernel.dice.chance(20) { i } else { &length };
        // Without this, the scratch space carries a value from one sweep to the next.
        if kernel.dice.chance(85) {
            kernel.assign(&slot(&Index::constant(0)), &kernel.coefficient());
        }
        kernel.for_each(Range::inside(end, 1, 0), |kernel, j| {
            let source = at(input, &i.plus(kernel.dice.between(-1, 0)), j);
            kernel.assign(&slot(j), &slot(&j.plus(-1)).apply('*', &kernel.coefficient()).apply('+', &source));
        });
        kernel.for_each(Range::inside(end, 0, kernel.dice.pick(&[1, 1, 1, 0])).reversed_if(true), |kernel, j| {
            let next = at(output, i, &j.plus(1)).apply('*', &kernel.percent(10, 40));
            kernel.assign(&at(output, i, j), &slot(j).apply('*', &kernel.percent(10, 30)).apply('+', &next));
        });
    });
}
