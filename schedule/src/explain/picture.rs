//! A corner of a region's iteration space, with the flow of values, the tiles and the order in which those run.

use super::dependences::direct;
use super::sample::{Route, Values};
use crate::analysis::dimensions::Demand;
use crate::declined::Declined;
use crate::options::Options;
use crate::planner::Planner;
use crate::tree::Group;
use crate::tree::{Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Notation, Scop, Var};
use std::collections::{BTreeMap, BTreeSet};

/// The iterations of each loop that are drawn, and the side of a tile among them.
const SIDE: i64 = 12;
const TILE: i64 = 4;
const MAX_POINTS: usize = 20_000;

/// The first iterations of a region, for drawing.
pub struct Picture {
    /// The counters that number the slices, the rows and the columns. A shallow nest lacks the first ones.
    pub axes: [Option<String>; 3],
    /// The parameters and the further counters, as in `n = 12`.
    pub fixed: Vec<String>,
    /// Tiles are drawn with this side instead of their real ones.
    pub shrunk_to: Option<i64>,
    pub points: Vec<Point>,
    /// How many the region has, with or without points here.
    pub statements: usize,
    /// Some values have sources that are not known.
    pub lacks_flows: bool,
}

/// One iteration in a picture.
pub struct Point {
    pub statement: usize,
    pub position: [i64; 3],
    /// The points whose results it reads.
    pub sources: Vec<usize>,
    pub tile: Option<usize>,
    /// Tiles of one wave, or points if there are no tiles, can run at once. Waves are numbered in their order.
    pub wave: usize,
}

struct Instance {
    statement: usize,
    counters: Vec<i64>,
    position: [i64; 3],
}

pub(super) fn picture(
    original: &Scop,
    planner: &Planner,
    tree: &Tree,
) -> std::result::Result<Option<Picture>, Declined> {
    let has_tiles = tree.any(&|shape| matches!(shape, Shape::Contraction(_) | Shape::Loop { size: SIDE.., .. }));
    if !has_tiles || planner.options.order.is_some() {
        return Ok(draw(planner, tree, None)?);
    }
    let options = Options { tile: vec![TILE], ..planner.options.clone() };
    let small = Planner::new(original, planner.machine, &options)?;
    Ok(draw(&small, &small.cpu_tree()?, Some(TILE))?)
}

fn draw(planner: &Planner, tree: &Tree, shrunk_to: Option<i64>) -> Result<Option<Picture>> {
    let (scop, whole) = (&planner.scop, &planner.whole);
    polyopt_isl::set_budget(2 * crate::budget::budget(scop));
    let component = whole.components().into_iter().find(|component| component.contains(&whole.leader()));
    let group = whole.select(&component.unwrap_or_default());
    let Some(leader) = group.pieces.get(group.leader()).filter(|leader| !leader.free.is_empty()) else {
        return Ok(None);
    };
    let notation = Notation::at(scop, &scop.statements[leader.statement]);
    let sizes = small_sizes(scop, &leader.set)?;
    let known = Cond::all(sizes.0.iter().map(|(&var, &value)| Index::from(var).equals(value)));
    let mut fixed = Vec::from_iter(sizes.0.iter().map(|(&var, value)| format!("{} = {value}", notation.var(var))));

    let (counters, mut dims) = (counters_in_order(scop, &group), Vec::new());
    let mut corner = leader.set.given(&known);
    for (position, &counter) in counters.iter().enumerate() {
        let is_drawn = position + 3 >= counters.len();
        let Some(least) = corner.max(&-Index::from(counter))?.map(|negated| -negated) else { return Ok(None) };
        // Tiles begin at multiples of their size, and other statements may begin a little earlier.
        let first = if is_drawn { least.div_euclid(TILE) * TILE } else { least };
        let last = first + if is_drawn { SIDE - 1 } else { 0 };
        corner = corner.given(&Index::from(counter).within(first, last));
        fixed.extend((!is_drawn).then(|| format!("{} = {first}", notation.var(counter))));
        dims.push((along(scop, &group, counter)?, first, last));
    }
    let instances = enumerate(&group, &dims, &known, &sizes)?;
    let names = counters.iter().map(|&counter| Some(notation.var(counter))).collect();
    let (writers, lacks_flows) = writers(scop)?;
    let points = connect(&writers, tree, &instances, &sizes, shrunk_to)?;
    Ok(points.filter(|points| !points.is_empty()).map(|points| Picture {
        axes: last_three(names),
        fixed,
        shrunk_to,
        points,
        statements: scop.statements.len(),
        lacks_flows,
    }))
}

fn last_three<T: Default>(mut values: Vec<T>) -> [T; 3] {
    let mut three = [(); 3].map(|()| values.pop().unwrap_or_default());
    three.reverse();
    three
}

/// As near to the picture's side as the deepest statement allows.
fn small_sizes(scop: &Scop, deepest: &Set) -> Result<Values> {
    let mut used = BTreeSet::new();
    for statement in &scop.statements {
        let subscripts = statement.body.accesses().flat_map(|(_, access)| &access.subscripts);
        used.extend(subscripts.flat_map(Index::vars).chain(statement.domain.vars()));
    }
    let (mut rest, mut sizes) = (deepest.clone(), Values::default());
    for var in used.into_iter().filter(|var| matches!(var, Var::Param(_))) {
        let fits = rest.admits(&Index::from(var).equals(SIDE))?;
        let value = if fits { SIDE } else { rest.example(&[var])?.map_or(0, |example| example[0]) };
        rest = rest.given(&Index::from(var).equals(value));
        sizes.0.insert(var, value);
    }
    Ok(sizes)
}

/// The leader's counters, with the row and the column of the element that it writes last.
fn counters_in_order(scop: &Scop, group: &Group) -> Vec<Var> {
    let leader = &group.pieces[group.leader()];
    let written = scop.statements[leader.statement].body.stores().next().map_or(&[][..], |store| &store.1.subscripts);
    let mut counters = leader.free.clone();
    if counters.len() > 2 {
        counters.sort_by_key(|&counter| written.iter().rposition(|subscript| subscript.uses(counter)));
    }
    counters
}

/// Where each piece lies along a counter of the leader, if anywhere.
fn along(scop: &Scop, group: &Group, counter: Var) -> Result<Vec<Option<Index>>> {
    let sign = scop.statements[group.pieces[group.leader()].statement].direction(counter);
    let dim = match group.extend_dim(scop, group.leader(), &counter.into(), Demand::Parallel)? {
        Some(dim) => Some(dim),
        None => group.forward_dim(scop, counter)?.map(|dim| dim.iter().map(|position| position * sign).collect()),
    };
    let own = |piece: &crate::tree::Piece| piece.counters().any(|own| own == counter).then(|| counter.into());
    Ok(dim.map_or_else(|| group.pieces.iter().map(own).collect(), |dim| dim.into_iter().map(Some).collect()))
}

/// Each dimension comes with its first and last position.
fn enumerate(
    group: &Group,
    dims: &[(Vec<Option<Index>>, i64, i64)],
    known: &Cond,
    sizes: &Values,
) -> Result<Vec<Instance>> {
    let mut instances = Vec::new();
    for (number, piece) in group.pieces.iter().enumerate() {
        let Some(positions) = dims.iter().map(|dim| dim.0[number].clone()).collect::<Option<Vec<Index>>>() else {
            continue;
        };
        let window = Cond::all(positions.iter().zip(dims).map(|(position, dim)| position.within(dim.1, dim.2)));
        let corner = piece.set.given(known).given(&window);
        let mut candidates = vec![Vec::new()];
        for counter in piece.counters().map(Index::from) {
            let (first, last) =
                (corner.max(&-counter.clone())?.map_or(1, |negated| -negated), corner.max(&counter)?.unwrap_or(0));
            let longer =
                candidates.iter().flat_map(|outer| (first..=last).map(move |value| [&outer[..], &[value]].concat()));
            candidates = longer.take(MAX_POINTS).collect();
        }
        let cond = corner.to_cond()?;
        for counters in candidates {
            let values = with(sizes, Var::Counter, &counters);
            if values.satisfy(&cond) && instances.len() < MAX_POINTS {
                let position = last_three(positions.iter().map(|position| values.of(position).unwrap_or(0)).collect());
                instances.push(Instance { statement: piece.statement, counters, position });
            }
        }
    }
    Ok(instances)
}

fn with(sizes: &Values, kind: fn(usize) -> Var, counters: &[i64]) -> Values {
    Values(sizes.0.clone().into_iter().chain((0..).map(kind).zip(counters.iter().copied())).collect())
}

/// The instance of `source` whose result some instances of `sink` read.
struct Writer {
    source: usize,
    sink: usize,
    case: Cond,
    counters: Vec<Index>,
}

/// And whether some are missing, since the data decides them.
fn writers(scop: &Scop) -> Result<(Vec<Writer>, bool)> {
    let (mut writers, mut lacks_some) = (Vec::new(), false);
    for flow in direct(scop)?.into_iter().filter(|dependence| dependence.is_flow()) {
        let cases = flow.pairs.functions(&Vec::from_iter(scop.statements[flow.source.0].counters()))?;
        lacks_some |= cases.is_none();
        for (case, counters) in cases.unwrap_or_default() {
            writers.push(Writer { source: flow.source.0, sink: flow.sink.0, case: case.to_cond()?, counters });
        }
    }
    Ok((writers, lacks_some))
}

fn connect(
    writers: &[Writer],
    tree: &Tree,
    instances: &[Instance],
    sizes: &Values,
    side: Option<i64>,
) -> Result<Option<Vec<Point>>> {
    let numbers: BTreeMap<_, _> =
        instances.iter().enumerate().map(|(n, own)| ((own.statement, &own.counters), n)).collect();
    let (route, is_tile) = (Route::of(tree)?, |size: i64| side.map_or(size > 1, |side| size == side));
    let follow = |own: &Instance| route.follow(own.statement, with(sizes, Var::Counter, &own.counters), &is_tile, TILE);
    let Some(destinations) = instances.iter().map(follow).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let tiles = Vec::from_iter(BTreeSet::from_iter(destinations.iter().filter_map(|own| own.tile.as_ref())));
    let waves = Vec::from_iter(BTreeSet::from_iter(destinations.iter().map(|own| &own.wave)));
    let point = |(own, destination): (&Instance, &super::sample::Destination)| {
        let values = with(sizes, Var::Later, &own.counters);
        let cases = writers.iter().filter(|writer| writer.sink == own.statement && values.satisfy(&writer.case));
        let sources = cases.filter_map(|Writer { source, counters, .. }| {
            let counters = counters.iter().map(|counter| values.of(counter)).collect::<Option<Vec<i64>>>()?;
            numbers.get(&(*source, &counters)).copied()
        });
        Point {
            statement: own.statement,
            position: own.position,
            sources: sources.collect(),
            tile: destination.tile.as_ref().and_then(|tile| tiles.binary_search(&tile).ok()),
            wave: waves.binary_search(&&destination.wave).unwrap_or(0),
        }
    };
    Ok(Some(instances.iter().zip(&destinations).map(point).collect()))
}
