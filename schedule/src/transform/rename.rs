//! Saves the row that each step of a closure reads, so that later steps may overwrite it early.
//!
//! In `for k, i, j: x[i][j] = f(x[i][j], x[k][j], ..)`, every row must finish step `k` before row `k` may take another
//! step. With row `k` saved as the rows above it and below it see it, a row can take several steps at once.

use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Cond, Index, Kind, Scop, Statement, Storage, Var};

const STEP: Var = Var::Counter(0);
const ROW: Var = Var::Counter(1);
const COLUMN: Var = Var::Counter(2);

pub fn save_pivot_rows(scop: &mut Scop) -> Result<()> {
    for position in (0..scop.statements.len()).rev() {
        let statement = scop.statements[position].clone();
        let is_alone = statement.depth == 3
            && scop.statements.iter().filter(|other| other.time[0] == statement.time[0]).count() == 1;
        let ([(store, target)], true) = (&statement.body.stores().collect::<Vec<_>>()[..], is_alone) else { continue };
        let [row, column] = &target.subscripts[..] else { continue };
        let only = |index: &Index, var: Var| index.slope(var) == Some(1) && !index.with(var, &0.into()).uses_counters();
        let is_pivot = |access: &Access| {
            access.array == target.array
                && statement.body.ops.iter().all(|op| op.data_argument().is_none())
                && only(&access.subscripts[0], STEP)
                && access.subscripts[1] == *column
        };
        let pivot = statement
            .body
            .loads()
            .find(|(load, access)| is_pivot(access) && load.guard.is_none() && load.ty == store.ty);
        let Some((_, pivot)) = pivot
            .filter(|_| only(row, ROW) && only(column, COLUMN) && store.ty.bytes() == scop.arrays[target.array].unit)
        else {
            continue;
        };
        let own_row = &pivot.subscripts[0] - row.with(ROW, &0.into());
        if !Set::new(&statement.domain).admits(&own_row.equals(ROW))? {
            continue;
        }

        let mut replacements = Vec::new();
        for (is_above, side) in [(true, own_row.is_gt(ROW)), (false, own_row.is_lt(ROW))] {
            let saved = Access::new(scop.arrays.len(), vec![STEP.into(), COLUMN.into()]);
            let name = format!("{}.row", scop.arrays[target.array].name);
            scop.arrays.push(Array { name, storage: Storage::Temporary, unit: store.ty.bytes() });
            let domain = Set::new(&(statement.domain.clone() & side)).simplified();
            // The copy is made before the first row, or after the pivot row's own update.
            let (time, place) = (&statement.time, &statement.time[4] + 1);
            let rows = if is_above { [&time[2] - 1, 0.into()] } else { [time[2].clone(), own_row.clone()] };
            let time = [&time[..2], &rows, &[place.clone(), COLUMN.into(), place]].concat();
            let read = domain.exists(|var| var == ROW).to_cond()? & own_row.equals(ROW);
            replacements.push(Statement {
                depth: 3,
                domain: read,
                time,
                body: Computation::copy(pivot.clone(), saved.clone(), store.ty),
            });
            let mut body = statement.body.clone();
            // A load of another width reaches other elements, and stays with the array.
            for load in body.ops.iter_mut().filter(|op| op.kind == Kind::Load(pivot.clone()) && op.ty == store.ty) {
                load.kind = Kind::Load(saved.clone());
            }
            replacements.push(Statement { domain: domain.to_cond()?, body, ..statement.clone() });
        }
        replacements.insert(
            2,
            Statement { domain: Cond::all([statement.domain.clone(), own_row.equals(ROW)]), ..statement.clone() },
        );
        scop.statements.splice(position..=position, replacements);
    }
    Ok(())
}
