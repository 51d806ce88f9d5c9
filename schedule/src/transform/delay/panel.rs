//! Which instances of a block of steps must run at once, and which can wait until its end.

use super::OTHER_FORM;
use crate::transform::Attempt;
use crate::tree::Dependence;
use polyopt_isl::Set;
use polyopt_model::{Access, Cond, Exchange, Index, Scop, Statement, Storage, Var};

/// The outermost loop, counted upwards so that step `k` works on the row and column `sign × k`.
pub struct Steps {
    pub place: Index,
    pub sign: i64,
    shift: Index,
}

impl Steps {
    pub fn of(statement: &Statement) -> Option<Steps> {
        let sign = statement.time[1].slope(Var::Counter(0)).filter(|slope| slope.abs() == 1)?;
        Some(Steps {
            place: statement.time[0].clone(),
            sign,
            shift: Index::from(Var::Counter(0)) * sign - &statement.time[1],
        })
    }

    pub fn step(&self, statement: &Statement) -> Index {
        &statement.time[1] + &self.shift
    }
}

/// A guess at a panel: the instances whose targets lie no further than the block's steps, in these dimensions.
#[derive(Clone, Copy)]
pub struct Panel {
    dimensions: &'static [usize],
    /// Nor before them.
    is_narrow: bool,
}

impl Panel {
    /// From small to large. Rows that are exchanged stay whole in the other dimension.
    pub fn candidates(along: Option<usize>) -> Vec<Panel> {
        let all: [&[usize]; 4] = [&[0, 1], &[1], &[0], &[]];
        let fitting = all.into_iter().filter(|dimensions| along.is_none_or(|along| *dimensions == [along]));
        let widths = |dimensions: &'static [usize]| [true, false].map(|is_narrow| Panel { dimensions, is_narrow });
        fitting.flat_map(widths).collect()
    }
}

/// The element of one of the program's matrices that a statement stores to, or only saves.
pub fn cell<'a>(scop: &Scop, statement: &'a Statement) -> Option<&'a Access> {
    let saved = statement.body.loads().filter(|_| statement.body.ops.len() == 2);
    let mut targets = statement.body.stores().chain(saved).map(|(_, target)| target);
    targets.find(|target| target.subscripts.len() == 2 && scop.arrays[target.array].storage != Storage::Temporary)
}

/// Whether it exchanges two rows in their table.
pub fn moves_pointers(scop: &Scop, statement: &Statement) -> bool {
    scop.exchange_by_pointers.is_some_and(|own| statement.body.stores().any(|(_, target)| target.array == own.table))
}

/// For each statement, whether an exit depends on it, or a value outside the matrices that the steps go on to use.
fn needed(scop: &Scop, dependences: &[Dependence]) -> Vec<bool> {
    let is_used = |number: usize| {
        dependences.iter().any(|own| own.source == number && own.sink != number && scop.statements[own.sink].depth > 0)
    };
    let decides = |(number, own): (usize, &Statement)| {
        own.body.control().is_some() || (cell(scop, own).is_none() && !moves_pointers(scop, own) && is_used(number))
    };
    let mut needed = Vec::from_iter(scop.statements.iter().enumerate().map(decides));
    // What the panel writes lies on a copy, where only the panel can exchange it.
    let is_exchange = |number: usize| Exchange::of(&scop.statements[number]).is_some();
    let matrix = |number: usize| cell(scop, &scop.statements[number]).map(|own| own.array);
    let next = |needed: &[bool], &Dependence { source, sink, .. }: &Dependence| match (needed[source], needed[sink]) {
        (false, true) => Some(source),
        (true, false) if is_exchange(sink) && matrix(source) == matrix(sink) => Some(sink),
        _ => None,
    };
    while let Some(number) = dependences.iter().find_map(|dependence| next(&needed, dependence)) {
        needed[number] = true;
    }
    needed
}

/// A panel on which nothing outside it in the same block has any bearing.
pub struct Division<'a> {
    pub steps: &'a Steps,
    /// The block's first step and its last.
    pub ends: [Index; 2],
    /// For each statement.
    pub in_panel: Vec<Cond>,
}

impl<'a> Division<'a> {
    pub fn of(
        scop: &Scop,
        dependences: &[Dependence],
        steps: &'a Steps,
        panel: Panel,
        size: i64,
        block: Var,
    ) -> Attempt<Division<'a>> {
        let ends = [Index::from(block) * size, Index::from(block) * size + (size - 1)];
        let within = |subscript: &Index| {
            let position = subscript * steps.sign;
            position.is_le(&ends[1]) & (position.is_ge(&ends[0]) | (!panel.is_narrow).into())
        };
        let needed = needed(scop, dependences);
        let in_panel = |(number, statement): (usize, &Statement)| match cell(scop, statement) {
            Some(cell) if needed[number] => {
                Cond::all(panel.dimensions.iter().map(|&dimension| within(&cell.subscripts[dimension])))
            }
            _ => needed[number].into(),
        };
        let in_panel = Vec::from_iter(scop.statements.iter().enumerate().map(in_panel));
        let division = Division { steps, ends, in_panel };
        if division.in_panel.iter().any(|cond| cond.any_var(&mut Var::is_data)) {
            return Err(OTHER_FORM);
        }
        for dependence in dependences {
            if division
                .late_pairs(scop, dependence)
                .admits(&division.in_panel[dependence.sink].map(&mut Index::later))?
            {
                return Err(OTHER_FORM);
            }
        }
        Ok(division)
    }

    pub fn in_block(&self, statement: &Statement) -> Cond {
        if statement.depth == 0 { Cond::FALSE } else { self.steps.step(statement).within(&self.ends[0], &self.ends[1]) }
    }

    /// The instances of a statement in the block that wait.
    pub fn delayed(&self, scop: &Scop, statement: usize) -> Cond {
        self.in_block(&scop.statements[statement]) & !self.in_panel[statement].clone()
    }

    /// Those in one block whose source waits.
    pub fn late_pairs(&self, scop: &Scop, dependence: &Dependence) -> Set {
        let sink = self.in_block(&scop.statements[dependence.sink]).map(&mut Index::later);
        dependence.pairs.given(&(self.delayed(scop, dependence.source) & sink))
    }
}
