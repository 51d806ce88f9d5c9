//! Index-set splitting at the edges of a grid. Away from them nothing wraps around, is clamped or is skipped.

use super::restrict::restricted;
use polyopt_isl::{Result, Set};
use polyopt_model::{Atom, Cond, Index, Kind, Scop, Statement, Var};
use std::collections::BTreeSet;

/// An interior is taken to be wider than this.
const MAX_BORDER: i64 = 16;
const MAX_STATEMENTS: usize = 24;

/// What holds of the instances in the interior, whatever the counters inside `cell` are.
struct Margin {
    cell: Var,
    inside: Cond,
}

/// Splits along the innermost of the counters that have a border, since that one wants vectors.
pub fn split_off(scop: &mut Scop) -> Result<()> {
    let depth = scop.depth();
    for position in (0..scop.statements.len()).rev() {
        let statement = scop.statements[position].clone();
        if statement.depth < depth.max(2) || scop.statements.len() >= MAX_STATEMENTS {
            continue;
        }
        let (domain, mut margins) = (Set::new(&statement.domain), windows(&statement)?);
        let subscripts = statement.body.accesses().flat_map(|(_, access)| &access.subscripts);
        BTreeSet::from_iter(subscripts)
            .into_iter()
            .try_for_each(|subscript| choices(subscript, &domain, &mut margins))?;
        for test in comparisons(&statement) {
            margins.extend(margin(&domain, &test)?.map_or_else(|| margin(&domain, &!test), |found| Ok(Some(found)))?);
        }
        let Some(cell) = margins.iter().map(|margin| margin.cell).max() else { continue };
        let inside = Cond::all(margins.into_iter().filter(|margin| margin.cell == cell).map(|margin| margin.inside));
        let [interior, border] = [domain.given(&inside), domain.given(&!inside)].map(|part| part.simplified());
        if is_wide(&interior, cell)? && !border.is_empty()? {
            scop.statements.splice(
                position..=position,
                [restricted(&statement, &interior)?, Statement { domain: border.to_cond()?, ..statement }],
            );
            scop.borders = scop.borders.iter().map(|later| later + 1).chain([position + 1]).collect();
        }
    }
    Ok(())
}

fn is_wide(instances: &Set, cell: Var) -> Result<bool> {
    Ok(!instances.is_empty()? && instances.span(&cell.into())?.is_none_or(|span| span > MAX_BORDER))
}

/// Those in the statement's tests that have one counter.
fn comparisons(statement: &Statement) -> BTreeSet<Cond> {
    let mut found = BTreeSet::new();
    for op in &statement.body.ops {
        let Kind::Test(cond) = &op.kind else { continue };
        cond.any_index(&mut |index| {
            found.extend((index.is_affine() && counters(index.vars()).len() == 1).then(|| index.is_ge(0)));
            false
        });
    }
    found
}

fn counters(vars: impl IntoIterator<Item = Var>) -> Vec<Var> {
    vars.into_iter().filter(|var| matches!(var, Var::Counter(_))).collect()
}

/// A bound on the outermost counter of a condition, within which the condition holds throughout `domain`.
fn margin(domain: &Set, cond: &Cond) -> Result<Option<Margin>> {
    let Some(&cell) = counters(cond.vars()).first() else { return Ok(None) };
    let shadow = |set: &Set| set.exists(|var| matches!(var, Var::Counter(_)) && var != cell).hull();
    let exceptions = shadow(&domain.given(&!cond.clone())).gist(&shadow(domain)).to_cond()?;
    let bounds = Vec::from_iter(exceptions.conjuncts().iter().filter(|part| part.uses(cell)));
    let inside = match bounds[..] {
        [bound @ Cond::NonNegative(_)] => !bound.clone(),
        // One cell at an end of the row.
        [Cond::Zero(index)] if domain.implies(&index.is_ge(0))? => index.is_gt(0),
        [Cond::Zero(index)] if domain.implies(&index.is_le(0))? => index.is_lt(0),
        _ => return Ok(None),
    };
    Ok(is_wide(&domain.given(&inside), cell)?.then_some(Margin { cell, inside }))
}

/// For each choice in a subscript, the margin within which it always goes one way.
fn choices(index: &Index, domain: &Set, margins: &mut Vec<Margin>) -> Result<()> {
    for atom in index.terms().flat_map(|term| term.1).filter(|atom| atom.uses_counters()) {
        let (cond, then, otherwise) = match atom {
            Atom::Min(a, b) => (a.is_le(&**b), a, b),
            Atom::Max(a, b) => (a.is_ge(&**b), a, b),
            Atom::Select(cond, a, b) => ((**cond).clone(), a, b),
            _ => continue,
        };
        for (side, value) in [(cond.clone(), then), (!cond, otherwise)] {
            if domain.implies(&side)? {
                choices(value, domain, margins)?;
                break;
            } else if let Some(found) = margin(domain, &side)? {
                choices(value, &domain.given(&found.inside), margins)?;
                margins.push(found);
                break;
            }
        }
    }
    Ok(())
}

/// The margins within which a sum over a window skips none of it.
fn windows(statement: &Statement) -> Result<Vec<Margin>> {
    let is_target = |var: &Var| statement.body.stores().any(|(_, access)| access.uses(*var));
    let slides = |part: &&Cond| match counters(part.vars())[..] {
        [cell, tap] if matches!(part, Cond::NonNegative(_)) && is_target(&cell) && !is_target(&tap) => {
            statement.body.loads().flat_map(|(_, access)| &access.subscripts).any(|own| own.uses(cell) && own.uses(tap))
        }
        _ => false,
    };
    let domain = Set::new(&statement.domain).simplified().to_cond()?;
    let (cuts, rest): (Vec<&Cond>, Vec<&Cond>) = domain.conjuncts().iter().partition(slides);
    let whole = Set::new(&Cond::all(rest.into_iter().cloned()));
    cuts.into_iter().filter_map(|cut| margin(&whole, cut).transpose()).collect()
}
