//! Nests that tempt an optimizer to read too early, to confuse widths, or to visit too many points.

use super::index::Index;
use super::kernel::Kernel;
use super::loops::Range;

/// A bound is looked up through a cursor that the kernel writes first, under another name. Until then it leads nowhere.
pub fn written_bound(kernel: &mut Kernel) {
    let (cursor, alias) = (kernel.fresh_name("cursor"), kernel.fresh_name("alias"));
    kernel.locals.push(format!("static int {cursor}[3];"));
    kernel.locals.push(format!("int *volatile {alias}_hidden = {cursor}, *{alias} = {alias}_hidden;"));
    kernel.locals.push(format!("{alias}[0] = {alias}[1] = 0x7fffffff;"));
    let position = Index { text: format!("{cursor}[0]"), ..Index::size(0, false) };
    let bound = kernel.looked_up(&position);
    let (target, source, rows) = (kernel.output(2), kernel.array(2), Range::below(&kernel.size().plus(1)));
    let is_inside = kernel.dice.chance(50);
    if !is_inside {
        kernel
            .block("for (int at = 0; at < 2 + (n > 9); at++)", |kernel| kernel.statement(&format!("{alias}[at] = 0")));
    }
    kernel.for_each(rows, |kernel, i| {
        if is_inside {
            kernel.statement(&format!("{alias}[0] = 0"));
        }
        kernel.for_each(Range::below(&bound), |kernel, j| kernel.update(&target.at(&[j, i]), '<', &source.at(&[j, i])));
    });
}

/// Statements that index the same arrays by the same counters in different orders, or by one counter twice.
pub fn permuted_subscripts(kernel: &mut Kernel) {
    let (rank, depth) = (kernel.dice.pick(&[1, 2, 2]), kernel.dice.pick(&[2, 2, 2, 3]));
    let (target, source, all) = (kernel.new_output(rank), kernel.new_array(2), Range::below(&kernel.size()));
    kernel.for_all(&vec![all; depth], &|kernel, counters| {
        for _ in 0..kernel.dice.between(2, 3) {
            let subscripts = |rank: usize| Vec::from_iter((0..rank).map(|_| &counters[kernel.dice.below(depth)]));
            let (element, value) = (target.at(&subscripts(rank)), source.at(&subscripts(2)));
            if kernel.dice.chance(50) { kernel.assign(&element, &value) } else { kernel.update(&element, '+', &value) }
        }
    });
}

/// A closure that reads its step's row at another width too.
pub fn mixed_widths(kernel: &mut Kernel) {
    let (table, all) = (kernel.new_output(2), Range::below(&kernel.size()));
    kernel.for_all(&[all.clone(), all.clone(), all], &|kernel, counters| {
        let [k, i, j] = [0, 1, 2].map(|depth| &counters[depth]);
        // The widest read covers eight elements.
        table.at(&[k, &j.plus(8)]);
        let (pivot, element) = (table.at(&[k, j]), table.at(&[i, j]));
        let bits = pivot.reinterpreted(kernel.dice.pick(&[1, 2, 4, 8]));
        kernel.update(&element, '<', &pivot.apply('+', &bits.cast(element.element)));
    });
}
