//! Arrays, which grow to hold every subscript that is used on them.

use std::cell::{Cell, RefCell};

use super::dice::Dice;
use super::index::{Extent, Index};
use super::value::{Element, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Fixed,
    Global,
    VariableLength,
    /// `a[i * a_1 + j]`, where the kernel computes the row length `a_1` from its sizes.
    Flattened,
    /// The same with the row length as a parameter.
    LeadingDimension,
    /// A fixed array of structs.
    Records,
}

pub const FIELDS: [&str; 3] = ["x", "y", "z"];

pub struct Array {
    pub name: String,
    pub element: Element,
    pub layout: Layout,
    pub extents: RefCell<Vec<Extent>>,
    /// An index array holds numbers from 0 to `n`, and is never written.
    pub holds_indices: bool,
    pub may_overlap: Cell<bool>,
    pub is_written: Cell<bool>,
    /// Chooses a field for each access to records.
    pub dice: Dice,
}

impl Array {
    pub fn rank(&self) -> usize {
        self.extents.borrow().len()
    }

    pub fn at(&self, subscripts: &[&Index]) -> Value {
        assert_eq!(subscripts.len(), self.rank());
        for (extent, subscript) in self.extents.borrow_mut().iter_mut().zip(subscripts) {
            *extent = extent.covering(subscript.most.plus(1));
        }
        let brackets: String = subscripts.iter().map(|subscript| format!("[{subscript}]")).collect();
        let selector = match self.layout {
            Layout::Flattened | Layout::LeadingDimension => format!("[{}]", self.flat_subscript(subscripts)),
            Layout::Records if self.dice.chance(80) => format!("{brackets}.y"),
            Layout::Records => format!("{brackets}.{}", self.dice.pick(&FIELDS)),
            _ => brackets,
        };
        Value::new(format!("{}{selector}", self.name), self.element)
    }

    fn flat_subscript(&self, subscripts: &[&Index]) -> String {
        let (last, outer) = subscripts.split_last().expect("an array has a dimension");
        let row = match outer {
            [] => return last.to_string(),
            [only] => only.operand(),
            _ => format!("({})", self.flat_subscript(outer)),
        };
        format!("{row} * {} + {}", self.length_name(outer.len()), last.operand())
    }

    pub fn length_name(&self, dimension: usize) -> String {
        format!("{}_{dimension}", self.name)
    }
}
