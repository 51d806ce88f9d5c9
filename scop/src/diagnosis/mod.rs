//! Finds the expression behind a rejection, and words it in the source's names. It decides nothing.

mod cause;
pub mod spelling;
mod symbols;

pub use symbols::source_name;

use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::ir::{Def, End, Function, Location, Value, ValueId};
use crate::reason::{Reason, Rejection};
use cause::{Cause, Nest};

const DEFINE_IT: &str = "if it only computes a value, define it in this file";
const FIND_THE_END: &str = "find where it ends in a loop of its own, and make that the bound";
const COUNT_STEPS: &str = "count the iterations from 0, and multiply that count by the step";
const TWO_LOOPS: &str = "write one loop for the quotient and one for the remainder";
const SPLIT_OFF: &str = "move this write into a loop of its own, so that the others can be optimised";
const RESTRICT: &str = "declare the pointers `restrict`";

/// The same rejection in particular words, where its cause can be found.
pub fn diagnose(function: &Function, cfg: &Cfg, id: LoopId, rejection: Rejection) -> Rejection {
    let (nest, place) = (Nest { function, cfg, id }, &rejection.location);
    let found = match &rejection.reason {
        Reason::Call(callee) => call(nest, callee),
        Reason::Bound | Reason::Exits => exit(nest, place),
        Reason::Base => access(nest, place, None, false).or_else(|| exit(nest, place)),
        // A counter that is not affine makes its subscripts so, and the bounds of the loops inside.
        Reason::Subscript(array) | Reason::IndirectWrite(array) => {
            access(nest, place, Some(array), false).or_else(|| exit(nest, place))
        }
        Reason::IndirectOverlap(array) => access(nest, place, Some(array), true),
        _ => None,
    };
    found.unwrap_or(rejection)
}

fn obstacle(text: String, hint: Option<&'static str>, location: &Option<Location>) -> Rejection {
    Reason::Obstacle { text, hint }.at(location)
}

fn call(nest: Nest, callee: &str) -> Option<Rejection> {
    let (value, call) = nest.instructions().find_map(|id| match &nest.function.values[id] {
        value @ Value { def: Def::Call(call), .. } if call.callee == callee => Some((value, call)),
        _ => None,
    })?;
    let is_number = |value: &Value| value.scalar().is_some_and(|ty| ty != polyopt_model::Type::Pointer);
    let mut arguments = value.operands.iter().map(|&own| &nest.function.values[own]);
    let may_only_compute = is_number(value)
        && !value.operands.is_empty()
        && arguments.all(is_number)
        && nest.instructions().any(|user| {
            nest.function.values[user].operands.iter().any(|&own| std::ptr::eq(&nest.function.values[own], value))
        });
    let (name, hint) = (source_name(callee), (may_only_compute && !call.has_body).then_some(DEFINE_IT));
    let text = match callee.strip_prefix("_FortranA") {
        Some(routine) => format!("it calls Fortran's runtime, for `{routine}`"),
        None if call.has_body => format!("`{name}` is defined here, but has side effects or cannot be inlined"),
        None => format!("the call to `{name}` may have side effects"),
    };
    Some(obstacle(text, hint, &value.location))
}

fn exit(nest: Nest, place: &Option<Location>) -> Option<Rejection> {
    let Nest { function, cfg, id } = nest;
    let tests = |id: LoopId| {
        cfg.exits(id).into_iter().filter_map(move |(from, _)| match function.blocks[from].end {
            End::Branch(test) => Some((id, test, &function.blocks[from].location)),
            _ => None,
        })
    };
    let loops = cfg.loops[id].blocks.iter().filter_map(|&block| cfg.loop_headed_by(block));
    let culprits =
        loops.flat_map(tests).filter_map(|(id, test, location)| Some((id, test, location, nest.cause(test)?)));
    let (id, test, location, cause) = culprits.min_by_key(|own| own.2 != place)?;
    let has_bound = tests(id).any(|other| nest.cause(other.1).is_none());
    let hint = match cause {
        Cause::Data(load) if has_bound && !cfg.children(Some(id)).is_empty() => {
            (!nest.writes_array_of(function.values[load].operands[0])).then_some(FIND_THE_END)
        }
        Cause::Step(_, step) if !nest.varies(step) => Some(COUNT_STEPS),
        _ => None,
    };
    let (spelled, predicate) = (spelling::value(function, test), cause.predicate(function));
    let subject =
        if matches!(cause, Cause::List(_)) { "the loop".into() } else { format!("the loop's test `{spelled}`") };
    Some(obstacle(format!("{subject} {predicate}"), hint, location))
}

/// Among those of `array`, if it is known. `may_overlap` says that it is only read.
fn access(nest: Nest, place: &Option<Location>, array: Option<&String>, may_overlap: bool) -> Option<Rejection> {
    let function = nest.function;
    let accesses = nest.instructions().map(|id| &function.values[id]).filter_map(|value| match value.def {
        Def::Load { .. } => Some((value, value.operands[0], false)),
        Def::Store { .. } => Some((value, value.operands[1], true)),
        _ => None,
    });
    let is_named =
        |pointer: ValueId| array.is_none_or(|array| spelling::value(function, function.root(pointer)) == *array);
    let culprits = accesses
        .filter_map(|(value, pointer, is_write)| Some((value, pointer, is_write, cause_of_address(nest, pointer)?)));
    let culprits = culprits.filter(|own| place.is_none() || own.0.location == *place);
    let (value, pointer, is_write, cause) = culprits.min_by_key(|own| (!is_named(own.1), own.2 == may_overlap))?;
    let (element, predicate) = (spelling::element(function, pointer), cause.predicate(function));
    let is_argument = |pointer| matches!(function.values[function.root(pointer)].def, Def::Argument { .. });
    let writes_others = nest.written().any(|other| function.root(other) != function.root(pointer));
    let (text, hint) = match cause {
        _ if may_overlap => (
            format!("`{element}` {predicate}, and may overlap an array that is written"),
            (is_argument(pointer) && nest.written().all(is_argument)).then_some(RESTRICT),
        ),
        Cause::Division(_) => (format!("`{element}` {predicate}"), Some(TWO_LOOPS)),
        Cause::Data(_) if is_write => {
            (format!("`{element}` is written through an index"), writes_others.then_some(SPLIT_OFF))
        }
        _ => (format!("`{element}` {predicate}"), (is_write && writes_others).then_some(SPLIT_OFF)),
    };
    Some(obstacle(text, hint, &value.location))
}

/// A row from a table is no obstacle, but the subscript that picks it may be.
fn cause_of_address(nest: Nest, pointer: ValueId) -> Option<Cause> {
    let (function, mut pointer) = (nest.function, pointer);
    loop {
        let value = &function.values[pointer];
        match (&value.def, &value.operands[..]) {
            (Def::Offset { .. }, [_, indices @ ..])
                if let Some(cause) = indices.iter().find_map(|&index| nest.cause(index)) =>
            {
                return Some(cause);
            }
            (Def::Offset { .. } | Def::Load { .. }, [base, ..]) => pointer = *base,
            _ => return nest.cause(pointer),
        }
    }
}
