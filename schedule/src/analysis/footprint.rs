//! The elements of an array that a region touches, their range of addresses, and walks over them.

use super::bounds::{Bounds, bounds, greatest, least, separate};
use polyopt_isl::{Error, Result, Set};
use polyopt_model::{Access, Address, Computation, Cond, Index, NOWHERE, Node, Op, Scop, Statement, Storage, Var};

const MAX_STRIDE: i64 = 8;

/// The variable for one subscript of an element.
pub fn element(dimension: usize) -> Var {
    Var::Later(dimension)
}

fn starts(statement: &Statement, instances: &Set, array: usize, wanted: impl Fn(&Op<Access>) -> Option<i64>) -> Set {
    let touched = statement.body.accesses().filter(|(_, access)| access.array == array).filter_map(|(op, access)| {
        let span = wanted(op)?;
        let is_at = |(dimension, subscript): (usize, &Index)| match dimension + 1 == access.subscripts.len() && span > 1
        {
            true => Index::from(element(dimension)).within(subscript, subscript + (span - 1)),
            false => subscript.equals(element(dimension)),
        };
        Some(Cond::all(access.subscripts.iter().enumerate().map(is_at)) & access.when.clone())
    });
    let touched = Cond::any(touched);
    if touched.is_false() {
        Set::none()
    } else {
        instances.given(&touched).exists(|var| matches!(var, Var::Counter(_)))
    }
}

/// Every unit of the array that the wanted accesses of some instances cover.
pub fn elements(
    scop: &Scop,
    statement: &Statement,
    instances: &Set,
    array: usize,
    wanted: impl Fn(&Op<Access>) -> bool,
) -> Set {
    starts(statement, instances, array, |op| wanted(op).then(|| op.ty.bytes() / scop.arrays[array].unit))
}

/// An array in the program's memory, as a whole region uses it.
pub struct Footprint<'a> {
    scop: &'a Scop,
    array: usize,
    origin: &'a Index,
    strides: &'a [Index],
    pub base: usize,
}

impl<'a> Footprint<'a> {
    pub fn of(scop: &'a Scop, array: usize) -> Option<Footprint<'a>> {
        let Storage::Memory { base, origin, strides, .. } = &scop.arrays[array].storage else { return None };
        Some(Footprint { scop, array, origin, strides, base: *base })
    }

    pub fn units(&self, wanted: impl Fn(&Op<Access>) -> bool + Copy) -> Set {
        Set::union_of(
            self.scop.statements.iter().map(|s| elements(self.scop, s, &Set::new(&s.domain), self.array, wanted)),
        )
        .simplified()
    }

    /// Where the wanted accesses begin.
    pub fn starts(&self, wanted: impl Fn(&Op<Access>) -> bool + Copy) -> Set {
        Set::union_of(
            self.scop
                .statements
                .iter()
                .map(|s| starts(s, &Set::new(&s.domain), self.array, |op| wanted(op).then_some(1))),
        )
        .simplified()
    }

    pub fn offset(&self, subscripts: &[Index]) -> Index {
        subscripts.iter().zip(self.strides).map(|(subscript, stride)| subscript * stride).sum::<Index>() + self.origin
    }

    /// The offsets of the first byte and of the one after the last. Reads through an index array are left out.
    /// If `exact`, both lie at elements that are touched.
    pub fn range(&self, exact: bool) -> Result<(Index, Index)> {
        let units = self.units(|op| !op.is_indirect());
        let [first, last] = [1, -1].map(|sign| self.ends(&units, sign, exact));
        let first = least(first?.into_iter().map(|(exists, offset)| Index::select(exists, offset, NOWHERE.into())));
        let end = greatest(last?.into_iter().map(|(exists, offset)| {
            Index::select(exists, offset + self.scop.arrays[self.array].unit, (-NOWHERE).into())
        }));
        Ok((first.unwrap_or(NOWHERE.into()), end.unwrap_or((-NOWHERE).into())))
    }

    /// The same for the box around what is touched, which holds whatever the strides are. Only the dimensions from
    /// `outermost` on count, with the others as [`element`]s that lie in `context`.
    pub fn box_range(&self, outermost: usize, context: &Set) -> Result<(Index, Index)> {
        let units = self.units(|op| !op.is_indirect());
        let (mut first, mut end) = (self.origin.clone(), self.origin + self.scop.arrays[self.array].unit);
        let mut exists = Cond::TRUE;
        for (dimension, stride) in self.strides.iter().enumerate().skip(outermost) {
            let is_other = |var| matches!(var, Var::Later(other) if other >= outermost && other != dimension);
            let Bounds { first: least, last: most, exists: here, .. } =
                bounds(&units.exists(is_other), element(dimension), context)?;
            first = first + Index::select(stride.is_ge(0), least.clone(), most.clone()) * stride;
            end = end + Index::select(stride.is_ge(0), most.clone(), least.clone()) * stride;
            exists = exists & here & least.is_le(most);
        }
        Ok((Index::select(exists.clone(), first, NOWHERE.into()), Index::select(exists, end, (-NOWHERE).into())))
    }

    /// If the rows come from a table: each pitch, innermost first, with the bytes that just hold what is touched.
    pub fn least_pitches(&self) -> Result<Vec<(Var, Index)>> {
        let Some(table) = self.scop.row_table(self.array) else { return Ok(Vec::new()) };
        let (units, mut pitches) = (self.units(|_| true), Vec::new());
        for (dimension, (pitch, _)) in table.dimensions.iter().enumerate().rev() {
            let inner = element(dimension + 1);
            let side = bounds(&units.exists(|var| matches!(var, Var::Later(_)) && var != inner), inner, &Set::all())?;
            pitches.push((Var::Param(*pitch), side.count().at_least(1) * &self.strides[dimension + 1]));
        }
        Ok(pitches)
    }

    /// The stride of the rows, if the array has any, and those outside it.
    pub fn pitch(&self) -> Option<(&'a Index, &'a [Index])> {
        if let [outer @ .., pitch, _] = self.strides { Some((pitch, outer)) } else { None }
    }

    /// The offsets of the first byte and the end of the box around the columns, in row 0.
    pub fn columns(&self) -> Result<(Index, Index)> {
        let (last, unit) = (element(self.strides.len() - 1), self.scop.arrays[self.array].unit);
        let values = self.units(|op| !op.is_indirect()).exists(|var| matches!(var, Var::Later(_)) && var != last);
        let range = bounds(&values, last, &Set::all())?;
        Ok((range.first * unit + self.origin, (range.last + 1) * unit + self.origin))
    }

    /// For each convex part: when it has elements, and the offset of its first (`sign` 1) or last one.
    fn ends(&self, units: &Set, sign: i64, exact: bool) -> Result<Vec<(Cond, Index)>> {
        let vars: Vec<Var> = (0..self.strides.len()).map(Var::Counter).collect();
        let signed = Cond::all(
            vars.iter().enumerate().map(|(dimension, &var)| (Index::from(element(dimension)) * sign).equals(var)),
        );
        let signed = units.given(&signed).exists(|var| matches!(var, Var::Later(_)));
        let parts = if exact { signed.lexmin(&vars)? } else { signed.relaxed().simplified() }.pieces()?;
        let mut ends = Vec::new();
        for part in parts {
            let mut subscripts: Vec<Index> = Vec::new();
            for &var in &vars {
                let shadow = part.exists(|other| vars.contains(&other) && other > var);
                let (lower, _, others) =
                    separate(&if exact { shadow.simplified() } else { shadow.hull() }.to_cond()?, var);

                let known =
                    |outer: Var| vars.iter().zip(&subscripts).find(|pair| *pair.0 == outer).map(|pair| pair.1.clone());
                let value = match greatest(lower) {
                    Some(bound) if !others.uses(var) => Some(bound),
                    // With a stride, the value is the first from the bound on that meets it.
                    Some(bound) if shadow.implies(&Index::from(var).is_lt(&bound + MAX_STRIDE))? => {
                        let choose = |later: Index, step: i64| {
                            Index::select(others.with(var, &(&bound + step)), &bound + step, later)
                        };
                        Some((0..MAX_STRIDE - 1).rev().fold(&bound + (MAX_STRIDE - 1), choose))
                    }
                    _ => part.solve(var, |other| vars.contains(&other))?,
                };
                let value = value.map(|value| value.substitute(&known));
                match value {
                    Some(value) => subscripts.push(value),
                    None if part.is_empty()? => break,
                    None => return Err(Error::Budget),
                }
            }
            let exists = if exact { part.without_counters() } else { part.without_counters().hull() };
            ends.push((
                exists.simplified().to_cond()?,
                self.offset(&subscripts.iter().map(|value| value * sign).collect::<Vec<_>>()),
            ));
        }
        Ok(ends)
    }

    /// Runs `visit` on each of a set of elements, perhaps more than once.
    pub fn walk(&self, set: &Set, visit: impl Fn(Address) -> Computation<Address>) -> Result<Node> {
        let vars: Vec<Var> = (0..self.strides.len()).map(element).collect();
        let address = Address {
            buffer: self.array,
            offset: self.offset(&vars.iter().map(|&var| var.into()).collect::<Vec<_>>()),
        };
        let mut nests = Vec::new();
        for part in set.pieces()? {
            let (mut context, mut ranges) = (Set::all(), Vec::new());
            for &var in &vars {
                let range = bounds(&part.exists(|other| vars.contains(&other) && other > var), var, &context)?;
                context = context.and(&range.known);
                ranges.push((var, range));
            }
            let body = Node::Run(visit(address.clone()), None).only_if(part.gist(&context).to_cond()?);
            nests.push(ranges.into_iter().rev().fold(body, |body, (var, range)| {
                Node::repeat(var, range.first, range.last, 1, body).only_if(range.exists)
            }));
        }
        Ok(Node::Block(nests))
    }
}
