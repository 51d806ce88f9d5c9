//! The direct dependences of a region: those with no write of the element in between.

use crate::analysis::dependences::conflict;
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Cond, Index, Notation, Op, Scop, Statement, Var, later};
use serde::Serialize;

pub struct Direct<'a> {
    /// Statements, each with its access.
    pub source: (usize, &'a Op<Access>, &'a Access),
    pub sink: (usize, &'a Op<Access>, &'a Access),
    pub pairs: Set,
}

#[derive(Serialize, PartialEq)]
pub struct DependenceText {
    pub source: String,
    pub sink: String,
    pub kind: &'static str,
    /// The element as the sink names it.
    pub element: String,
    /// Along each loop around both.
    pub distance: String,
}

impl Direct<'_> {
    pub fn is_flow(&self) -> bool {
        self.source.1.is_store() && self.sink.1.is_load()
    }
}

pub fn direct(scop: &Scop) -> Result<Vec<Direct<'_>>> {
    let statements = scop.statements.iter().enumerate();
    let touches: Vec<_> =
        statements.flat_map(|(n, own)| own.body.accesses().map(move |(op, at)| (n, op, at))).collect();
    let mut found = Vec::new();
    for (&sink, &source) in touches.iter().flat_map(|sink| touches.iter().map(move |source| (sink, source))) {
        let Some(clash) = conflict(scop, (source.1, source.2), (sink.1, sink.2)) else { continue };
        let (first, second) = (&scop.statements[source.0], &scop.statements[sink.0]);
        let in_order = Cond::precedes(&first.time, &later(&second.time));
        let mut pairs = Set::new(&first.domain).and(&Set::new(&second.domain).later()).given(&clash).given(&in_order);
        let overwrites = |touch: &&(usize, &Op<Access>, &Access)| {
            touch.1.is_store() && touch.2.array == source.2.array && touch.2.is_sure && touch.1.ty == source.1.ty
        };
        for &(number, _, written) in touches.iter().filter(overwrites) {
            if pairs.is_empty()? {
                break;
            }
            let between = |var| if let Var::Counter(depth) = var { Some(Var::Local(depth).into()) } else { None };
            let (writer, written) =
                (scop.statements[number].substitute(&between), written.map(&|at| at.substitute(&between)));
            // An instance reads before it writes.
            let is_same =
                Cond::from(number == source.0 && source.1.is_load()) & Cond::all_equal(&first.time, &writer.time);
            let hides =
                writer.domain.clone() & written.when & Cond::all_equal(&written.subscripts, &source.2.subscripts);
            let hidden = pairs.given(&hides).given(&(Cond::precedes(&first.time, &writer.time) | is_same));
            let hidden = hidden.given(&Cond::precedes(&writer.time, &later(&second.time)));
            pairs = pairs.minus(&hidden.exists(|var| matches!(var, Var::Local(_))).simplified()).simplified();
        }
        found.extend((!pairs.is_empty()?).then_some(Direct { source, sink, pairs }));
    }
    Ok(found)
}

pub fn describe(scop: &Scop) -> Result<Vec<DependenceText>> {
    let (all, mut texts) = (direct(scop)?, Vec::new());
    for dependence in &all {
        let Direct { source, sink, pairs } = dependence;
        // An update's read already says all that its write would.
        let says_it = |other: &Direct| {
            other.is_flow() && (other.source.0, other.sink.0, other.sink.2) == (source.0, sink.0, sink.2)
        };
        let kind = match (source.1.is_store(), sink.1.is_store()) {
            (true, true) if all.iter().any(says_it) => continue,
            (true, true) => "output",
            (true, false) => "flow",
            _ => "anti",
        };
        let (first, second) = (&scop.statements[source.0], &scop.statements[sink.0]);
        let (notation, mut parts) = (Notation::at(scop, second), Vec::new());
        for counter in (0..shared_loops(first, second)).map(Var::Counter) {
            let (step, name) = (Index::from(counter.later()) - counter, notation.var(counter));
            parts.push(match (pairs.max(&-step.clone())?.map(|most| -most), pairs.max(&step)?) {
                (Some(least), Some(most)) if least == most => format!("{name}: {least}"),
                (Some(least), Some(most)) => format!("{name}: {least} to {most}"),
                (Some(least), None) => format!("{name}: {least} or more"),
                (None, Some(most)) => format!("{name}: {most} or less"),
                (None, None) => format!("{name}: any"),
            });
        }
        let distance = if parts.is_empty() { "in no common loop".into() } else { format!("({})", parts.join(", ")) };
        let [source_name, sink_name] = [source.0, sink.0].map(|number| format!("S{number}"));
        let text =
            DependenceText { source: source_name, sink: sink_name, kind, element: notation.access(sink.2), distance };
        texts.extend((!texts.contains(&text)).then_some(text));
    }
    Ok(texts)
}

fn shared_loops(first: &Statement, second: &Statement) -> usize {
    (0..first.depth.min(second.depth))
        .take_while(|&depth| first.time.get(2 * depth) == second.time.get(2 * depth))
        .count()
}
