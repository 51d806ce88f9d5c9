//! The arrays and temporaries of a region while its statements are being formed.
//!
//! Until the region is assembled, an access to the program's memory has one subscript: its offset in bytes.

use super::shape::{Shape, Touch};
use crate::iterations::assumptions::Assumptions;
use crate::iterations::parameters::Parameters;
use crate::normalize::Forms;
use crate::reason::{Reason, Result};
use polyopt_isl::Set;
use polyopt_model::{Access, Cond, Index, Type, later, overlap};

pub struct Variable {
    pub name: String,
    /// The pointer parameter, or `None` for a temporary.
    pub base: Option<usize>,
    /// The type of the first load or store.
    pub ty: Option<Type>,
    pub aligned: bool,
    /// The accesses as the IR has them.
    pub touches: Vec<Touch>,
    /// The sizes of the types that the IR steps through to reach it.
    pub declared_rows: Vec<i64>,
    shape: Option<Shape>,
}

#[derive(Default)]
pub struct Memory {
    pub variables: Vec<Variable>,
}

/// An access of so many bytes, in these iterations.
pub type Extent<'a> = (&'a Access, i64, &'a Set);

impl Memory {
    fn add(&mut self, name: String, base: Option<usize>, ty: Option<Type>) -> usize {
        self.variables.push(Variable {
            name,
            base,
            ty,
            aligned: true,
            touches: Vec::new(),
            declared_rows: Vec::new(),
            shape: None,
        });
        self.variables.len() - 1
    }

    pub fn array(&mut self, parameters: &Parameters, base: usize) -> usize {
        let known = self.variables.iter().position(|variable| variable.base == Some(base));
        known.unwrap_or_else(|| self.add(parameters.list[base].name.clone(), Some(base), None))
    }

    pub fn temporary(&mut self, name: Option<String>, ty: Type) -> usize {
        let name = name.unwrap_or_else(|| format!("scalar{}", self.variables.len()));
        self.add(name, None, Some(ty))
    }

    pub fn is_temporary(&self, array: usize) -> bool {
        self.variables[array].base.is_none()
    }

    /// That the first access shares a byte with the second, whose counters become `Var::Later`s.
    pub fn overlap(
        &mut self,
        first: Extent,
        second: Extent,
        forms: Forms,
        parameters: &mut Parameters,
        assumptions: &mut Assumptions,
    ) -> Result<Cond> {
        let variable = &mut self.variables[first.0.array];
        if variable.base.is_none() {
            return Ok(Cond::all_equal(&first.0.subscripts, &later(&second.0.subscripts)));
        }
        if first.0.subscripts.is_empty() || second.0.subscripts.is_empty() {
            return Err(Reason::IndirectWrite(variable.name.clone()).into());
        }
        if variable.shape.is_none() {
            let pitches = variable.base.map(|base| parameters.pitches(base)).unwrap_or_default();
            variable.shape = Shape::find(
                &variable.touches,
                &variable.declared_rows,
                pitches,
                false,
                forms,
                parameters,
                assumptions,
            )?;
        }
        let not_affine = || Reason::Subscript(variable.name.clone());
        let shape = variable.shape.as_ref().ok_or_else(not_affine)?;
        let mut subscripts = |(access, bytes, domain): Extent| -> Result<Vec<Index>> {
            let subscripts = shape.subscripts(&access.subscripts[0], domain, parameters)?.ok_or_else(not_affine)?;
            if !variable
                .touches
                .iter()
                .any(|touch| touch.offset == access.subscripts[0] && domain.is_subset(&touch.domain) == Ok(true))
            {
                let inside = shape.inside_rows(&subscripts, bytes, parameters);
                assumptions.require(parameters, domain, &inside)?;
            }
            Ok(subscripts)
        };
        let (a, b) = (subscripts(first)?, subscripts(second)?);
        Ok(overlap((&a, first.1 / shape.unit), (&later(&b), second.1 / shape.unit)))
    }
}
