//! Variations of the nests that an optimizer changes most.

use super::array::Array;
use super::hazards::{mixed_widths, permuted_subscripts, written_bound};
use super::index::Index;
use super::kernel::Kernel;
use super::loops::Range;
use super::sweeps::line_solver;
use super::value::Value;

pub fn write(kernel: &mut Kernel) {
    let shapes: [fn(&mut Kernel); 18] = [
        contraction,
        contraction,
        contraction,
        elimination_by_rows,
        elimination_by_pivots,
        triangular_solve,
        stencil,
        stencil,
        row_recurrence,
        closure,
        interval_program,
        scratch_row,
        matrix_times_vectors,
        line_solver,
        written_bound,
        permuted_subscripts,
        permuted_subscripts,
        mixed_widths,
    ];
    kernel.dice.pick(&shapes)(kernel);
}

/// `array[row][column]`, or now and then its transpose.
fn operand(kernel: &Kernel, array: &Array, row: &Index, column: &Index) -> Value {
    array.at(&if kernel.dice.chance(25) { [column, row] } else { [row, column] })
}

/// The whole range, or the part on one side of `corner`.
fn row_or_triangle(kernel: &Kernel, corner: &Index, size: &Index) -> Range {
    let edge = corner.plus(kernel.dice.between(0, 1));
    match kernel.dice.below(6) {
        0 => Range::below(&edge),
        1 => Range::new(&edge, size),
        _ => Range::below(size),
    }
}

/// Accumulates in `target` itself, or in a scalar that is stored afterwards.
fn reduce(kernel: &mut Kernel, target: &Value, operator: char, range: Range, term: impl Fn(&Kernel, &Index) -> Value) {
    let is_in_scalar = kernel.dice.chance(25);
    let sum = if is_in_scalar { kernel.temporary(target) } else { target.clone() };
    kernel.for_each(range, |kernel, k| kernel.update(&sum, operator, &term(kernel, k)));
    if is_in_scalar {
        kernel.assign(target, &sum);
    }
}

fn contraction(kernel: &mut Kernel) {
    let (a, b) = (kernel.array(2), kernel.array(2));
    let c = kernel.new_output(2);
    let operators = [('+', '*'), ('+', '*'), ('+', '*'), ('-', '*'), ('+', '/'), ('+', '-'), ('<', '+'), ('>', '*')];
    let (add, multiply) = kernel.dice.pick(&operators);
    let term = |kernel: &Kernel, i: &Index, j: &Index, k: &Index| {
        let product = operand(kernel, &a, i, k).apply(multiply, &operand(kernel, &b, k, j));
        match kernel.dice.below(8) {
            0 | 1 => kernel.coefficient().apply('*', &product),
            2 => product.apply('+', &b.at(&[i, k]).apply('*', &a.at(&[j, k]))),
            _ => product,
        }
    };
    let scale = |kernel: &mut Kernel, element: &Value| match kernel.dice.below(3) {
        0 => kernel.assign(element, &Value::percent(0, kernel.element)),
        _ => kernel.update(element, '*', &kernel.coefficient()),
    };
    kernel.for_each(Range::below(&kernel.size()), |kernel, i| {
        let columns = row_or_triangle(kernel, i, &kernel.size());
        if kernel.dice.chance(50) {
            return kernel.for_each(columns, |kernel, j| {
                let element = operand(kernel, &c, i, j);
                if kernel.dice.chance(50) {
                    scale(kernel, &element);
                }
                let inner = row_or_triangle(kernel, kernel.dice.pick(&[i, j]), &kernel.size());
                reduce(kernel, &element, add, inner, |kernel, k| term(kernel, i, j, k));
                if kernel.dice.chance(20) {
                    kernel.assign(&c.at(&[j, i]), &element);
                }
            });
        }
        if kernel.dice.chance(50) {
            kernel.for_each(columns.clone(), |kernel, j| scale(kernel, &c.at(&[i, j])));
        }
        kernel.for_each(row_or_triangle(kernel, i, &kernel.size()), |kernel, k| {
            kernel.for_each(columns, |kernel, j| kernel.update(&c.at(&[i, j]), add, &term(kernel, i, j, k)));
        });
    });
}

/// A heavy diagonal keeps the numbers of an elimination small.
fn strengthen_diagonal(kernel: &mut Kernel, a: &Array, size: &Index) {
    if kernel.element.is_floating() {
        kernel
            .for_each(Range::below(size), |kernel, i| kernel.update(&a.at(&[i, i]), '+', &kernel.percent(4000, 9000)));
    }
}

/// LU or Cholesky, each element finished by one dot product.
fn elimination_by_rows(kernel: &mut Kernel) {
    let (a, size) = (kernel.new_output(2), kernel.size());
    let (is_symmetric, is_transposed) = (kernel.dice.chance(40), kernel.dice.chance(20));
    if is_symmetric || kernel.dice.chance(40) {
        strengthen_diagonal(kernel, &a, &size);
    }
    let at = |row: &Index, column: &Index| a.at(&if is_transposed { [column, row] } else { [row, column] });
    let eliminate = |kernel: &mut Kernel, i: &Index, j: &Index, end: &Index| {
        reduce(kernel, &at(i, j), '-', Range::below(end), |_, k| {
            at(i, k).apply('*', &if is_symmetric { at(j, k) } else { at(k, j) })
        });
    };
    kernel.for_each(Range::below(&size), |kernel, i| {
        kernel.for_each(Range::below(i), |kernel, j| {
            eliminate(kernel, i, j, j);
            kernel.update(&at(i, j), '/', &at(j, j));
        });
        if is_symmetric {
            eliminate(kernel, i, i, i);
            kernel.assign(&at(i, i), &at(i, i).root_of_magnitude());
        } else {
            kernel.for_each(Range::new(i, &size), |kernel, j| eliminate(kernel, i, j, i));
        }
    });
}

/// Gaussian elimination, each pivot updating all that is left.
fn elimination_by_pivots(kernel: &mut Kernel) {
    let (a, size) = (kernel.new_output(2), kernel.size());
    let columns = if kernel.dice.chance(75) { size.clone() } else { kernel.size() };
    if kernel.dice.chance(40) {
        strengthen_diagonal(kernel, &a, &size);
    }
    kernel.for_each(Range::below(&size), |kernel, k| {
        let rows = Range::new(&k.plus(1), &size);
        let divides_first = kernel.dice.chance(50);
        if divides_first {
            kernel.for_each(rows.clone(), |kernel, i| kernel.update(&a.at(&[i, k]), '/', &a.at(&[k, k])));
        }
        kernel.for_each(rows, |kernel, i| {
            let mut ratio = a.at(&[i, k]);
            if !divides_first {
                ratio = kernel.temporary(&ratio.apply('/', &a.at(&[k, k])));
            }
            kernel.for_each(Range::new(&k.plus(1), &columns), |kernel, j| {
                kernel.update(&a.at(&[i, j]), '-', &ratio.apply('*', &a.at(&[k, j])));
            });
        });
    });
}

/// Forward or back substitution with one or many right-hand sides. Run the other way, it is a product in place.
fn triangular_solve(kernel: &mut Kernel) {
    let (triangle, size) = (kernel.new_array(2), kernel.size());
    let has_many = kernel.dice.chance(65);
    let x = kernel.output(1 + usize::from(has_many));
    let sides = if has_many { vec![Range::below(&kernel.size())] } else { Vec::new() };
    let is_upper = kernel.dice.chance(40);
    kernel.for_each(Range::below(&size).reversed_if(is_upper != kernel.dice.chance(30)), |kernel, i| {
        kernel.for_all(&sides, &|kernel, side| {
            let unknown = |row: &Index| x.at(&[row].into_iter().chain(side).collect::<Vec<_>>());
            let others = if is_upper { Range::new(&i.plus(1), &size) } else { Range::below(i) };
            reduce(kernel, &unknown(i), '-', others, |kernel, k| {
                operand(kernel, &triangle, i, k).apply('*', &unknown(k))
            });
            if kernel.dice.chance(75) {
                kernel.update(&unknown(i), '/', &triangle.at(&[i, i]).apply('+', &kernel.percent(300, 500)));
            }
        });
    });
}

fn stencil(kernel: &mut Kernel) {
    let rank = kernel.dice.pick(&[1, 1, 2, 2, 2, 2, 3]);
    let radius = kernel.dice.pick(&[1, 1, 1, 2]);
    let interior: Vec<_> = (0..rank).map(|_| Range::inside(&kernel.size(), radius, radius)).collect();
    let sweep = |kernel: &mut Kernel, to: &Array, from: &Array, points: i64| {
        kernel.for_all(&interior, &|kernel, centre| {
            let centre: Vec<_> = centre.iter().collect();
            let mut sum = from.at(&centre);
            for _ in 1..points {
                let moved: Vec<_> = centre.iter().map(|axis| axis.plus(kernel.dice.between(-radius, radius))).collect();
                sum = sum.apply(kernel.dice.pick(&['+', '+', '+', '-']), &from.at(&moved.iter().collect::<Vec<_>>()));
            }
            if points > 1 {
                sum = sum.apply('*', &Value::percent(100 / points - 1, kernel.element));
            }
            kernel.assign(&to.at(&centre), &sum);
        });
    };
    let a = kernel.output(rank);
    let time = if rank == 1 || kernel.dice.chance(30) { kernel.size() } else { kernel.steps() };
    kernel.for_each(Range::below(&time), |kernel, _| {
        let points = kernel.dice.between(2, 6);
        if kernel.dice.chance(35) {
            return sweep(kernel, &a, &a, points);
        }
        let b = kernel.new_output(rank);
        sweep(kernel, &b, &a, points);
        sweep(kernel, &a, &b, kernel.dice.pick(&[1, points, points]));
    });
}

/// Filters that run along each row or column, through the array or through scalars.
fn row_recurrence(kernel: &mut Kernel) {
    let (input, output) = (kernel.array(2), kernel.new_output(2));
    let (lines, length) = (kernel.size(), kernel.size());
    let is_by_column = kernel.dice.chance(35);
    let at = |array: &Array, i: &Index, j: &Index| array.at(&if is_by_column { [j, i] } else { [i, j] });
    let pass = |kernel: &mut Kernel, i: &Index, source: &Array, is_backward: bool| {
        if kernel.dice.chance(50) {
            let range = Range::inside(&length, i64::from(!is_backward), i64::from(is_backward));
            return kernel.for_each(range.reversed_if(is_backward), |kernel, j| {
                let previous = at(&output, i, &j.plus(if is_backward { 1 } else { -1 }));
                let value = previous.apply('*', &kernel.coefficient()).apply('+', &at(source, i, j));
                kernel.assign(&at(&output, i, j), &value);
            });
        }
        let (last, before_last) = (kernel.temporary(&kernel.percent(0, 50)), kernel.temporary(&kernel.percent(0, 50)));
        kernel.for_each(Range::below(&length).reversed_if(is_backward), |kernel, j| {
            let memory =
                last.apply('*', &kernel.percent(30, 60)).apply('-', &before_last.apply('*', &kernel.percent(10, 35)));
            let result = at(&output, i, j);
            kernel.assign(&result, &at(source, i, j).apply('+', &memory));
            kernel.assign(&before_last, &last);
            kernel.assign(&last, &result);
        });
    };
    kernel.for_each(Range::below(&lines), |kernel, i| {
        pass(kernel, i, &input, false);
        if kernel.dice.chance(50) {
            pass(kernel, i, &output, true);
        }
    });
}

/// Shortest paths and their relatives.
fn closure(kernel: &mut Kernel) {
    let (path, all) = (kernel.new_output(2), Range::below(&kernel.size()));
    let (choose, extend) = kernel.dice.pick(&[('<', '+'), ('<', '+'), ('>', '*')]);
    let mut roles = [0, 1, 2];
    if kernel.dice.chance(25) {
        kernel.dice.shuffle(&mut roles);
    }
    // Around a cycle of negative length, floating distances would run away.
    if kernel.element.is_floating() && extend == '+' {
        kernel.for_all(&[all.clone(), all.clone()], &|kernel, counters| {
            let length = path.at(&[&counters[0], &counters[1]]);
            kernel.assign(&length, &length.call("fabs").apply('-', &kernel.percent(24, 24)));
        });
    }
    kernel.for_all(&[all.clone(), all.clone(), all], &|kernel, counters| {
        let [k, i, j] = roles.map(|role| &counters[role]);
        kernel.update(&path.at(&[i, j]), choose, &path.at(&[i, k]).apply(extend, &path.at(&[k, j])));
    });
}

/// The best way to split each interval, from the best ways for its parts.
fn interval_program(kernel: &mut Kernel) {
    let (table, weights, size) = (kernel.new_output(2), kernel.array(1), kernel.size());
    let choose = kernel.dice.pick(&['<', '>']);
    let solve = |kernel: &mut Kernel, i: &Index, j: &Index| {
        let (best, next) = (table.at(&[i, j]), i.plus(1));
        if kernel.dice.chance(50) {
            kernel.update(&best, choose, &table.at(&[&next, j]));
        }
        if kernel.dice.chance(50) {
            let bonus = weights.at(&[i]).apply('*', &weights.at(&[j]));
            kernel.update(&best, choose, &table.at(&[&next, &j.plus(-1)]).apply('+', &bonus));
        }
        let gap = kernel.dice.between(0, 1);
        reduce(kernel, &best, choose, Range::new(&next, j), |_, k| {
            table.at(&[i, k]).apply('+', &table.at(&[&k.plus(gap), j]))
        });
    };
    if kernel.dice.chance(65) {
        return kernel.for_each(Range::below(&size).reversed_if(true), |kernel, i| {
            kernel.for_each(Range::new(&i.plus(1), &size), |kernel, j| solve(kernel, i, j));
        });
    }
    kernel.for_each(Range::inside(&size, 1, 0), |kernel, length| {
        kernel.for_each(Range::below(&size.minus(length)), |kernel, i| {
            solve(kernel, i, &Index { most: length.most, ..i.sum(length) });
        });
    });
}

/// Each row is multiplied by a matrix into one scratch row, and copied back.
fn scratch_row(kernel: &mut Kernel) {
    let rank = kernel.dice.pick(&[2, 2, 2, 3]);
    let (weights, a, scratch) = (kernel.new_array(2), kernel.new_output(rank), kernel.new_output(1));
    let rows: Vec<_> = (1..rank).map(|_| Range::below(&kernel.size())).collect();
    let columns = Range::below(&kernel.size());
    kernel.for_all(&rows, &|kernel, row| {
        let element = |column: &Index| a.at(&row.iter().chain([column]).collect::<Vec<_>>());
        kernel.for_each(columns.clone(), |kernel, j| {
            // Without this, the scratch row carries values from row to row and cannot be made private.
            if kernel.dice.chance(80) {
                kernel.assign(&scratch.at(&[j]), &Value::percent(0, kernel.element));
            }
            reduce(kernel, &scratch.at(&[j]), '+', columns.clone(), |kernel, k| {
                element(k).apply('*', &operand(kernel, &weights, k, j))
            });
        });
        kernel.for_each(columns.clone(), |kernel, j| kernel.assign(&element(j), &scratch.at(&[j])));
    });
}

/// Products with a matrix and with its transpose, which can share one pass over it.
fn matrix_times_vectors(kernel: &mut Kernel) {
    let (a, x) = (kernel.array(2), kernel.array(1));
    let (y, z) = (kernel.new_output(1), kernel.new_output(1));
    let columns = Range::below(&kernel.size());
    kernel.for_each(Range::below(&kernel.size()), |kernel, i| {
        reduce(kernel, &y.at(&[i]), '+', columns.clone(), |_, j| a.at(&[i, j]).apply('*', &x.at(&[j])));
        let weight = kernel.dice.pick(&[&x, &y]).at(&[i]);
        kernel.for_each(columns, |kernel, j| kernel.update(&z.at(&[j]), '+', &a.at(&[i, j]).apply('*', &weight)));
    });
}
