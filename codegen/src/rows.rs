//! Looks up the rows of arrays that have them in a table.

use crate::emitter::Emitter;
use crate::text::value;
use polyopt_model::{Address, Index};

/// What all tables are to LLVM's alias analysis.
pub const TABLES: &str = "tables";

impl Emitter<'_> {
    /// So many bytes from a pointer parameter.
    pub fn pointer_from(&mut self, base: usize, offset: &Index) -> String {
        let (start, offset) =
            self.row_of(base, offset).unwrap_or((self.scope.parameters[base].clone(), offset.clone()));
        let offset = self.index(&offset);
        value!(self.f, "getelementptr i8, ptr {start}, i64 {offset}")
    }

    /// The row that an address lies in and its offset there, if its rows come from a table.
    pub fn row_at(&mut self, address: &Address) -> Option<(String, Index)> {
        // A device has them in one block.
        self.row_of(self.unit.plan.rows_of(address.buffer).filter(|_| self.device.is_none())?.0, &address.offset)
    }

    fn row_of(&mut self, base: usize, offset: &Index) -> Option<(String, Index)> {
        let table = self.unit.plan.parameters[base].row_table()?;
        let (entry, rest) = table.locate(offset);
        let (entry, tag) = (self.pointer_from(table.base, &entry), self.alias_tag(TABLES));
        Some((value!(self.f, "load ptr, ptr {entry}, align 1{tag}"), rest))
    }
}
