//! The values that statements pass to each other outside the program's memory.

use super::builder::Builder;
use crate::llvm::ir::ValueId;
use crate::reason::{Reason, Result};
use crate::regions::calls::is_single_instruction;
use polyopt_model::{Access, Var};
use std::collections::{BTreeSet, HashMap};

/// The temporaries that statements have asked for.
#[derive(Default)]
pub struct Temporaries {
    pub of_phis: HashMap<ValueId, usize>,
    pub of_spills: HashMap<ValueId, usize>,
    /// Those that nothing writes yet: a value, its temporary, and whether it is a spill.
    pub unwritten: Vec<(ValueId, usize, bool)>,
    /// The calls that some statement makes in every iteration in which the original does.
    pub calls_made: BTreeSet<ValueId>,
    /// The calls that are made once, into a temporary.
    pub shared_calls: BTreeSet<ValueId>,
    /// Those that statements would otherwise make more often than the original.
    pub repeated_calls: BTreeSet<ValueId>,
}

impl Temporaries {
    /// `is_in_place` says that the statement runs just when the original makes the call.
    pub fn note_call(&mut self, call: ValueId, name: &str, is_in_place: bool) {
        let is_first = is_in_place && self.calls_made.insert(call);
        if !is_first && !is_single_instruction(name) {
            self.repeated_calls.insert(call);
        }
    }

    /// A phi's temporary is written on the edges into its block. A spill is written where its value is computed.
    pub fn get(&mut self, builder: &mut Builder, value: ValueId, is_spill: bool) -> Result<Access> {
        let (region, instruction) = (builder.region, builder.values.at(value));
        let ty = instruction.scalar().ok_or(Reason::Type)?;
        let known = if is_spill { &mut self.of_spills } else { &mut self.of_phis };
        let array = *known.entry(value).or_insert_with(|| {
            let array = builder.memory.temporary(region.function.name_of(value), ty);
            self.unwritten.push((value, array, is_spill));
            array
        });
        let block = region.block_of(value).unwrap_or(region.exit);
        let is_carried = !is_spill && region.cfg.loop_headed_by(block).is_some();
        let dimensions = region.depth(block) - usize::from(is_carried);
        Ok(Access::new(array, (0..dimensions).map(|depth| Var::Counter(depth).into()).collect()))
    }
}
