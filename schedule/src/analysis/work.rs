//! How much a region does, as a formula that is cheap at run time.

use super::bounds::overall;
use crate::cost::timings::TRIPS_ON_DATA;
use polyopt_isl::{Result, Set};
use polyopt_model::{Index, Scop, Statement, Var};
use std::collections::BTreeSet;

const MAX_MARGIN: i64 = 8;

/// `n` for `n - 2`, so that a product of extents stays one term.
pub fn without_margin(extent: &Index) -> Index {
    if extent.as_constant().is_some() || extent.constant_term().abs() > MAX_MARGIN {
        extent.clone()
    } else {
        extent - extent.constant_term()
    }
}

/// About how many values a counter takes at most.
pub fn extent(scop: &Scop, statement: &Statement, counter: Var) -> Result<Index> {
    match scop.ends_on_data(statement, counter) {
        true => Ok(TRIPS_ON_DATA.into()),
        false => Ok(overall(&Set::new(&statement.domain), &counter.into())?.count()),
    }
}

/// About how many statement instances the region runs: the boxes around the deepest domains. It is tested at every
/// call, so it is cheap, and is anything at all where a loop is empty.
pub fn work(scop: &Scop) -> Result<Index> {
    let mut boxes = BTreeSet::new();
    for statement in scop.statements.iter().filter(|statement| statement.depth + 1 >= scop.depth()) {
        let extents = statement.counters().map(|counter| extent(scop, statement, counter));
        let extents = extents.collect::<Result<Vec<_>>>()?;
        boxes.insert((
            statement.depth,
            extents.iter().fold(Index::from(1), |volume, extent| volume * without_margin(extent)),
        ));
    }
    // A box whose sides are among another's adds little.
    let is_inside = |small: &Index, large: &Index| {
        small != large && small.vars().is_subset(&large.vars()) && small.size() < large.size()
    };
    let largest =
        boxes.iter().rev().filter(|own| !boxes.iter().any(|other| other.0 > own.0 && is_inside(&own.1, &other.1)));
    Ok(largest.take(4).map(|own| own.1.clone()).sum())
}
