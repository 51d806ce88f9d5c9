//! Blocks of steps for a factorisation that its data may end, or that exchanges rows.
//!
//! Each block first runs its *panel*: all that its exits and exchanges depend on. That works on copies, so an exit finds
//! memory as the block before left it. Then the copies are stored, and the delayed rest runs, which is affine. Where rows
//! are exchanged, the panel is divided in the same way once more.

mod copies;
mod density;
mod exchanges;
mod panel;

use super::refusal::{Attempt, Refusal, optional};
use super::reindex::count_in_elements;
use crate::analysis::dependences::dependences;
use panel::{Division, Panel, Steps, moves_pointers};
use polyopt_isl::Set;
use polyopt_model::{Computation, Cond, Control, Exchange, Index, Kind, Op, Scop, Statement, Type, Var};

/// Stand for the numbers of the current block and of the one inside it, until those become counters.
const BLOCKS: [Var; 2] = [Var::Local(1 << 19), Var::Local((1 << 19) + 1)];
const OTHER_FORM: Refusal = Refusal::OtherForm("steps whose bulk can wait");

/// The parts of a block, in their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Checkpoint,
    CopyIn,
    Panel,
    Exchanges,
    CopyOut,
    Delayed,
}

impl Phase {
    /// The places in each, so that every copy has one of its own.
    const PLACES: i64 = 1000;

    fn place(self, number: usize) -> Index {
        (self as i64 * Phase::PLACES + number as i64).into()
    }

    pub fn has(self, place: &Index) -> bool {
        place.as_constant().is_some_and(|place| place / Phase::PLACES == self as i64)
    }
}

/// `sizes` are the steps in a block, and in the blocks of its panel.
pub fn in_blocks(written: &Scop, sizes: [i64; 2]) -> Attempt<Scop> {
    let statements = written.statements.iter().map(|statement| count_in_elements(written, statement)).collect();
    let original = &Scop { statements, ..written.clone() };
    let nest = || original.statements.iter().filter(|statement| statement.depth > 0);
    let steps = Steps::of(nest().max_by_key(|statement| statement.depth).ok_or(OTHER_FORM)?).ok_or(OTHER_FORM)?;
    if original.depth() != 3 || !nest().all(|own| own.time[0] == steps.place && can_run_early(own)) {
        return Err(OTHER_FORM);
    }
    let along = nest().find_map(|statement| Some(Exchange::of(statement)?.along));
    let mut scop = Scop { may_overreach: true, ..original.clone() };
    let saved = along.map(|along| exchanges::save_operands(&mut scop, &steps, along)).transpose()?.unwrap_or_default();
    along.into_iter().try_for_each(|along| exchanges::save_pivot_rows(&mut scop, &steps, along))?;
    let dependences = dependences(&scop)?;
    let sizes = &sizes[..1 + usize::from(along.is_some() && (2..sizes[0]).contains(&sizes[1]))];
    for panel in Panel::candidates(along) {
        let divide = |(&size, block): (&i64, Var)| Division::of(&scop, &dependences, &steps, panel, size, block);
        if let Some(divisions) = optional(sizes.iter().zip(BLOCKS).map(divide).collect::<Attempt<Vec<_>>>())?
            && optional(divisions.iter().try_for_each(|own| exchanges::may_go_first(&scop, &dependences, own, &saved)))?
                .is_some()
        {
            let mut companions = exchanges::of_saved_operands(&scop, &divisions[0], &saved)?;
            companions.extend(density::expectations(&mut scop, &divisions)?);
            return arranged(scop.clone(), &steps, &divisions, companions, along);
        }
    }
    Err(OTHER_FORM)
}

/// Whether nothing worse than a wrong number comes of running a statement on what follows an exit.
fn can_run_early(statement: &Statement) -> bool {
    let body = &statement.body;
    let may_trap = |op: &Op<_>| {
        matches!(op.kind, Kind::Binary(binary) if binary.can_trap()) && body.depends_on(op.args[1], Op::is_load)
    };
    body.control() != Some(Control::Continue) && !body.ops.iter().any(|op| op.is_indirect() || may_trap(op))
}

/// Some instances of a statement, and their phase in the block and in the one inside it.
struct Part {
    statement: Statement,
    phases: Vec<Index>,
}

fn arranged(
    mut scop: Scop,
    steps: &Steps,
    divisions: &[Division],
    companions: Vec<Statement>,
    along: Option<usize>,
) -> Attempt<Scop> {
    let (mut parts, mut outside) = (Vec::new(), Vec::new());

    let count = scop.statements.len();
    for (position, statement) in std::mem::take(&mut scop.statements).into_iter().chain(companions).enumerate() {
        if statement.depth == 0 {
            outside.push(statement);
            continue;
        }
        let exchanged = Exchange::of(&statement).filter(|_| position < count).map(|exchange| exchange.array());
        let is_implied = scop.exchange_by_pointers.is_some_and(|own| Some(own.matrix) == exchanged);
        let late =
            if exchanged.is_some() || moves_pointers(&scop, &statement) { Phase::Exchanges } else { Phase::Delayed };
        let (mut rest, mut phases) = (Set::new(&statement.domain), Vec::new());
        let mut add = |instances: Set, phases: Vec<Index>| -> Attempt<()> {
            let domain = instances.simplified().to_cond()?;
            parts.extend(
                (!instances.is_empty()?).then(|| Part { statement: Statement { domain, ..statement.clone() }, phases }),
            );
            Ok(())
        };
        for division in divisions {
            let in_panel = division.in_panel.get(position).cloned().unwrap_or(Cond::TRUE);
            rest = rest.given(&division.in_block(&statement));
            if !is_implied || !phases.is_empty() {
                add(rest.given(&!in_panel.clone()), [&phases[..], &[late.place(0)]].concat())?;
            }
            rest = rest.given(&in_panel);
            phases.push(Phase::Panel.place(0));
        }
        add(rest, phases)?;
    }
    let copies = copies::work_on_copies(&mut scop, &mut parts, &divisions[0], along)?;
    parts.extend(copies);
    if !scop.resumed.is_empty() {
        let blocks = Set::union_of(parts.iter().map(|part| Set::new(&part.statement.domain).without_counters()));
        let domain = blocks.exists(|var| var == BLOCKS[1]).simplified().to_cond()?;
        let body = Computation { ops: vec![Op::new(Kind::Control(Control::Checkpoint), Type::BOOL, &[])] };
        parts.push(Part {
            statement: Statement { depth: 0, domain, time: vec![steps.place.clone()], body },
            phases: vec![Phase::Checkpoint.place(0)],
        });
    }
    let mut all = Vec::from_iter(parts.iter().map(|part| (part.counted(&steps.place), 1 + 2 * part.phases.len())));
    all.extend(outside.into_iter().map(|statement| (statement, 1)));
    all.sort_by_key(|(statement, _)| Vec::from_iter(statement.time.iter().step_by(2).map(Index::as_constant)));
    (scop.statements, scop.pinned) = all.into_iter().unzip();
    scop.loop_names.clear();
    Ok(scop)
}

impl Part {
    /// With the numbers of its blocks as its first counters.
    fn counted(&self, place: &Index) -> Statement {
        let levels = self.phases.len();
        let mut statement = self.statement.substitute(&|var| match var {
            Var::Counter(depth) if !var.is_data() => Some(Var::Counter(depth + levels).into()),
            _ => BLOCKS.iter().position(|&block| block == var).map(|level| Var::Counter(level).into()),
        });
        let blocks =
            self.phases.iter().enumerate().flat_map(|(level, phase)| [Var::Counter(level).into(), phase.clone()]);
        statement.time = [place.clone()].into_iter().chain(blocks).chain(statement.time.drain(1..)).collect();
        Statement { depth: statement.depth + levels, ..statement }
    }
}
