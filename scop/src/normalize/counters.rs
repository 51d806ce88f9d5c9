//! Splits a counter that its loop divides by a size into quotient and remainder, as after OpenMP's `collapse`.
//!
//! The range may begin and end anywhere in a row. So a new outer loop takes it in boxes: the rest of the first row, all
//! whole rows, and the start of the last. Each box is an affine nest.

use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::edit;
use crate::llvm::ir::{BlockId, Def, End, Function, Value, ValueId};
use crate::llvm::snapshot::Snapshot;
use crate::regions::region::screen_values;
use inkwell::IntPredicate::{self, EQ, NE, SGE, SGT, SLT};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::values::{BasicValueEnum, FunctionValue, InstructionValue, IntValue, PhiValue};
use polyopt_model::Binary;
use std::collections::BTreeSet;

/// A rotated loop that counts up by one, and divides its counter by a value from outside.
struct Divided {
    looped: LoopId,
    counter: ValueId,
    divisor: ValueId,
    is_signed: bool,
    /// The loop may never reach its division, so the one that is moved ahead must not trap.
    may_be_skipped: bool,
    /// Its quotients and remainders.
    divisions: Vec<ValueId>,
    /// The latch's test, and the successor that it leaves to.
    test: ValueId,
    exit: usize,
    /// The counter ends at this bound, plus a constant.
    last: (ValueId, i64),
    /// The test is of the counter's next value.
    tests_next: bool,
}

/// Splits one counter. Returns whether there was one.
pub fn split(function: FunctionValue) -> bool {
    let mirror = Snapshot::of(function).function;
    let cfg = Cfg::of(&mirror);
    if (0..cfg.loops.len()).all(|id| first_division(&mirror, &cfg, id).is_none()) {
        return false;
    }
    edit::run_passes(function, c"loop-mssa(licm,loop-rotate,licm),instsimplify,early-cse,loop-simplify,lcssa");
    let snapshot = Snapshot::of(function);
    let cfg = Cfg::of(&snapshot.function);
    let found = (0..cfg.loops.len()).find_map(|id| Divided::of(&snapshot.function, &cfg, id));
    found.and_then(|divided| divided.rewrite(&snapshot, &cfg)).is_some()
}

/// Whether an operation divides with a sign, and whether it yields the quotient.
fn division(value: &Value) -> Option<(bool, bool)> {
    match value.def {
        Def::Binary { op: op @ (Binary::SDiv | Binary::SRem | Binary::UDiv | Binary::URem), .. } => {
            Some((matches!(op, Binary::SDiv | Binary::SRem), matches!(op, Binary::SDiv | Binary::UDiv)))
        }
        _ => None,
    }
}

fn values_of<'a>(function: &'a Function, cfg: &'a Cfg, id: LoopId) -> impl Iterator<Item = ValueId> + 'a {
    cfg.loops[id].blocks.iter().flat_map(|&block| function.blocks[block].instructions.iter().copied())
}

/// Whether some address is computed from a value.
fn is_in_a_subscript(function: &Function, value: ValueId) -> bool {
    let (mut pending, mut seen) = (vec![value], BTreeSet::new());
    while let Some(value) = pending.pop() {
        for (id, user) in function.values.iter().enumerate().filter(|(_, user)| user.operands.contains(&value)) {
            match user.def {
                Def::Offset { .. } => return true,
                Def::Binary { .. } | Def::Cast { .. } | Def::Phi(_) if seen.insert(id) => pending.push(id),
                _ => {}
            }
        }
    }
    false
}

/// Of a counter by a value that is no constant, for a subscript. The loop over boxes ends a region, so none may lie
/// around it.
fn first_division(function: &Function, cfg: &Cfg, id: LoopId) -> Option<ValueId> {
    let (values, looped) = (&function.values, &cfg.loops[id]);
    let is_counter = |value: ValueId| values[value].is_phi() && values[value].block == Some(looped.header);
    let divides = |&value: &ValueId| {
        let operands = &values[value].operands;
        division(&values[value]).is_some()
            && is_counter(operands[0])
            && values[operands[1]].constant().is_none()
            && is_in_a_subscript(function, value)
    };
    let is_plain = |id: LoopId| screen_values(function, &cfg.loops[id].blocks).is_ok();

    let is_outermost = looped.parent.is_none_or(|parent| is_ours(function, cfg, parent, OWN) || !is_plain(parent));
    values_of(function, cfg, id).find(divides).filter(|_| is_outermost && is_plain(id))
}

/// Whether each iteration of a loop that does not end the program before it runs a block.
fn always_runs(function: &Function, cfg: &Cfg, id: LoopId, own: BlockId) -> bool {
    let has_no_check = |&block: &BlockId| cfg.successors[block].len() == function.blocks[block].successors.len();
    cfg.loops[id].latches.iter().all(|&latch| cfg.dominates(own, latch))
        && cfg.loops[id].blocks.iter().take_while(|&&block| block != own).all(has_no_check)
}

/// How the names of the new loops' phis begin, and of those of the loop over boxes.
const OWN: &str = "polyopt.";
const BOXES: &str = "polyopt.box";

fn is_ours(function: &Function, cfg: &Cfg, id: LoopId, name: &str) -> bool {
    function.phis(cfg.loops[id].header).any(|phi| function.values[phi].name.starts_with(name))
}

/// Or one of ours around such a loop. The source has neither, and they are in no region.
pub fn is_loop_over_boxes(function: &Function, cfg: &Cfg, id: LoopId) -> bool {
    let holds_boxes = || cfg.children(Some(id)).into_iter().any(|inner| is_loop_over_boxes(function, cfg, inner));
    is_ours(function, cfg, id, BOXES) || (is_ours(function, cfg, id, OWN) && holds_boxes())
}

impl Divided {
    fn of(function: &Function, cfg: &Cfg, id: LoopId) -> Option<Divided> {
        let (values, looped) = (&function.values, &cfg.loops[id]);
        let first = &values[first_division(function, cfg, id)?];
        let may_be_skipped = !always_runs(function, cfg, id, first.block?);
        let (counter, divisor, (is_signed, _)) = (first.operands[0], first.operands[1], division(first)?);
        let (&[latch], &[(exiting, exit)]) = (&looped.latches[..], &cfg.exits(id)[..]) else { return None };
        let (End::Branch(test), next) = (function.blocks[latch].end, values[counter].incoming_from(latch)?) else {
            return None;
        };
        let steps_by_one = matches!(values[next].def, Def::Binary { op: Binary::Add, .. })
            && values[next].operands[0] == counter
            && values[values[next].operands[1]].constant() == Some(1);
        let (Def::Compare { predicate, .. }, &[tested, bound]) = (&values[test].def, &values[test].operands[..]) else {
            return None;
        };
        let stays_if_true = function.blocks[latch].successors[0] == looped.header;
        let reach = match (predicate.trim_start_matches(['s', 'u']), stays_if_true) {
            ("lt" | "ne", true) | ("ge" | "eq", false) => 0,
            ("le", true) | ("gt", false) => 1,
            _ => return None,
        };
        let is_fixed = |value: ValueId| values[value].block.is_none_or(|block| !cfg.contains(id, block));
        let is_alike = |&other: &ValueId| {
            division(&values[other]).is_some_and(|own| own.0 == is_signed) && values[other].operands == first.operands
        };
        let is_regular = steps_by_one
            && exiting == latch
            && [counter, next].contains(&tested)
            && cfg.predecessors[looped.header].len() == 2;
        (is_regular && is_fixed(divisor) && is_fixed(bound)).then(|| Divided {
            looped: id,
            counter,
            divisor,
            is_signed,
            may_be_skipped,
            divisions: values_of(function, cfg, id).filter(is_alike).collect(),
            test,
            exit,
            last: (bound, reach - i64::from(tested == next)),
            tests_next: tested == next,
        })
    }

    fn rewrite(&self, snapshot: &Snapshot, cfg: &Cfg) -> Option<()> {
        let (function, looped) = (&snapshot.function, &cfg.loops[self.looped]);
        let integer = |id: ValueId| IntValue::try_from(snapshot.value(id)?).ok();
        let phis = |block| {
            function
                .phis(block)
                .map(|phi| PhiValue::try_from(snapshot.instruction(phi)?).ok())
                .collect::<Option<Vec<_>>>()
        };
        let division = |&id: &ValueId| Some((snapshot.instruction(id)?, division(&function.values[id])?.1));
        let [preheader, header, latch, exit] =
            [cfg.preheader(self.looped), looped.header, looped.latches[0], self.exit];
        let old = Parts {
            blocks: [preheader, header, latch, exit].map(|block| snapshot.blocks[block]),
            entry: snapshot.blocks[preheader]
                .get_terminator()
                .filter(|_| function.blocks[preheader].end == End::Jump)?,
            branch: snapshot.blocks[latch].get_terminator()?,
            carried: phis(header)?,
            results: phis(exit)?,
            counter: function.phis(header).position(|phi| phi == self.counter)?,
            divisions: self.divisions.iter().map(division).collect::<Option<_>>()?,
            values: [integer(self.divisor)?, integer(self.last.0)?],
            predicate: snapshot.instruction(self.test)?.get_icmp_predicate()?,
            stays_if_true: function.blocks[latch].successors[0] == header,
        };
        self.nest(&old).ok()
    }

    fn nest<'ctx>(&self, old: &Parts<'ctx>) -> Result<(), BuilderError> {
        let ([preheader, header, latch, exit], [divisor, bound]) = (old.blocks, old.values);
        let (context, ty) = (header.get_context(), divisor.get_type());
        let (b, one) = (&context.create_builder(), ty.const_int(1, false));
        let [boxes, rows] = [(); 2].map(|()| context.prepend_basic_block(header, ""));
        let [box_end, row_end] = [(); 2].map(|()| context.insert_basic_block_after(latch, ""));
        let from = |phi: &PhiValue<'ctx>, block| phi.get_incomings().find(|own| own.1 == block).map(|own| own.0);
        // Each level hands on what the old header carried.
        let carry = |values: &[Option<BasicValueEnum<'ctx>>],
                     before,
                     after|
         -> Result<Vec<PhiValue<'ctx>>, BuilderError> {
            let each = |(phi, first): (&PhiValue<'ctx>, &Option<BasicValueEnum<'ctx>>)| {
                let new = b.build_phi(phi.as_basic_value().get_type(), if after == box_end { BOXES } else { OWN })?;
                let next = if after == box_end && *phi == old.carried[old.counter] { None } else { from(phi, latch) };
                first.inspect(|first| new.add_incoming(&[(first, before)]));
                next.inspect(|next| new.add_incoming(&[(next, after)]));
                Ok(new)
            };
            old.carried.iter().zip(values).map(each).collect()
        };
        let held = |phis: &[PhiValue<'ctx>]| Vec::from_iter(phis.iter().map(|phi| Some(phi.as_basic_value())));

        b.position_at_end(boxes);
        let per_box = carry(&Vec::from_iter(old.carried.iter().map(|phi| from(phi, preheader))), preheader, box_end)?;
        let start = per_box[old.counter].as_basic_value().into_int_value();
        let [first_row, first_column, height, width] = self.largest_box(b, old, start)?;
        // LLVM knows that these do not wrap only if it is told.
        let add = |x, y| if self.is_signed { b.build_int_nsw_add(x, y, "") } else { b.build_int_nuw_add(x, y, "") };
        let [end_row, end_column] =
            [b.build_int_add(first_row, height, "")?, b.build_int_add(first_column, width, "")?];
        b.build_unconditional_branch(rows)?;
        b.position_at_end(rows);
        let (per_row, down) = (carry(&held(&per_box), boxes, row_end)?, b.build_phi(ty, OWN)?);
        b.build_unconditional_branch(header)?;
        b.position_before(&old.carried[0].as_instruction());
        let (per_column, across) = (carry(&held(&per_row), rows, latch)?, b.build_phi(ty, OWN)?);

        let last_phi = old.carried[old.carried.len() - 1].as_instruction();
        last_phi.get_next_instruction().inspect(|first| b.position_before(first));
        let [quotient, remainder] = [down, across].map(|phi| phi.as_basic_value().into_int_value());
        let product = if self.is_signed {
            b.build_int_nsw_mul(quotient, divisor, "")
        } else {
            b.build_int_nuw_mul(quotient, divisor, "")
        };
        let counter = add(product?, remainder)?;

        old.entry.erase_from_basic_block();
        b.position_at_end(preheader);
        b.build_unconditional_branch(boxes)?;
        old.branch.erase_from_basic_block();
        let levels = [
            (across, [first_column, end_column], [rows, latch, header, row_end]),
            (down, [first_row, end_row], [boxes, row_end, rows, box_end]),
        ];
        for (phi, [first, beyond], [before, end, again, done]) in levels {
            b.position_at_end(end);
            let next = b.build_int_add(phi.as_basic_value().into_int_value(), one, "")?;
            phi.add_incoming(&[(&first, before), (&next, end)]);
            b.build_conditional_branch(b.build_int_compare(NE, next, beyond, "")?, again, done)?;
        }
        // Worked out afresh, so that nothing of the counter outlives the nest.
        b.position_at_end(box_end);
        let count = b.build_int_add(b.build_int_mul(b.build_int_sub(height, one, "")?, divisor, "")?, width, "")?;
        let next = b.build_int_add(start, count, "")?;
        per_box[old.counter].add_incoming(&[(&next, box_end)]);
        let test = b.build_int_compare(
            old.predicate,
            if self.tests_next { next } else { b.build_int_sub(next, one, "")? },
            bound,
            "",
        )?;
        if old.stays_if_true {
            b.build_conditional_branch(test, boxes, exit)
        } else {
            b.build_conditional_branch(test, exit, boxes)
        }?;

        for result in &old.results {
            b.position_before(&result.as_instruction());
            let new = b.build_phi(result.as_basic_value().get_type(), "")?;
            result
                .get_incomings()
                .for_each(|(value, block)| new.add_incoming(&[(&value, if block == latch { box_end } else { block })]));
            edit::replace(result.as_instruction(), new.as_basic_value());
        }
        for &(division, is_quotient) in &old.divisions {
            edit::replace(division, if is_quotient { quotient } else { remainder }.into());
        }
        for (position, (phi, new)) in old.carried.iter().zip(per_column).enumerate() {
            edit::replace(
                phi.as_instruction(),
                if position == old.counter { counter.into() } else { new.as_basic_value() },
            );
        }
        Ok(())
    }

    /// Its first row and column, and their numbers. Where a sign is in the way, a box is a single iteration.
    fn largest_box<'ctx>(
        &self,
        b: &Builder<'ctx>,
        old: &Parts<'ctx>,
        start: IntValue<'ctx>,
    ) -> Result<[IntValue<'ctx>; 4], BuilderError> {
        let ([divisor, bound], ty) = (old.values, start.get_type());
        let [zero, one] = [0, 1].map(|value| ty.const_int(value, false));
        let is = |relation, x, y| b.build_int_compare(relation, x, y, "");
        let choose =
            |cond, x: IntValue<'ctx>, y| Ok::<_, BuilderError>(b.build_select(cond, x, y, "")?.into_int_value());
        let mut traps = ty.get_context().bool_type().const_zero();
        if self.may_be_skipped {
            let least = ty.const_int(1 << (ty.get_bit_width() - 1), false);
            let overflows = b.build_and(is(EQ, divisor, ty.const_all_ones())?, is(EQ, start, least)?, "")?;
            traps = b.build_or(is(EQ, divisor, zero)?, if self.is_signed { overflows } else { traps }, "")?;
        }
        let safe = choose(traps, one, divisor)?;
        let (row, column) = match self.is_signed {
            true => (b.build_int_signed_div(start, safe, "")?, b.build_int_signed_rem(start, safe, "")?),
            false => (b.build_int_unsigned_div(start, safe, "")?, b.build_int_unsigned_rem(start, safe, "")?),
        };
        let (row, column) = (choose(traps, zero, row)?, choose(traps, start, column)?);

        let left =
            b.build_int_add(b.build_int_sub(bound, start, "")?, ty.const_int((self.last.1 + 1) as u64, true), "")?;
        let mut is_regular = is(SGT, left, zero)?;
        for more in [is(SGT, divisor, zero)?, is(SGE, start, zero)?, is(SGE, bound, zero)?] {
            is_regular = b.build_and(is_regular, more, "")?;
        }
        let (left, rest_of_row) =
            (choose(is_regular, left, one)?, choose(is_regular, b.build_int_sub(divisor, column, "")?, one)?);
        let width = choose(is(SLT, left, rest_of_row)?, left, rest_of_row)?;
        let height = choose(is(EQ, width, divisor)?, b.build_int_unsigned_div(left, safe, "")?, one)?;
        Ok([row, column, height, width])
    }
}

/// The loop as LLVM has it.
struct Parts<'ctx> {
    /// Its preheader, header, latch and exit.
    blocks: [BasicBlock<'ctx>; 4],
    /// The terminators of the preheader and of the latch.
    entry: InstructionValue<'ctx>,
    branch: InstructionValue<'ctx>,
    /// The phis of the header, and of the exit.
    carried: Vec<PhiValue<'ctx>>,
    results: Vec<PhiValue<'ctx>>,
    /// Its position in `carried`.
    counter: usize,
    /// Each with whether it is a quotient.
    divisions: Vec<(InstructionValue<'ctx>, bool)>,
    /// The divisor and the bound.
    values: [IntValue<'ctx>; 2],
    predicate: IntPredicate,
    stays_if_true: bool,
}
