//! The decisions that a search may make differently from the cost model.

use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeMap;

const MAX_SIZE: i64 = 4096;
const MAX_VECTORS: i64 = 4;

/// Saved schedules hold these names, so none may change or go. They are in the order of their usual effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Knob {
    NewLoops,
    Threads,
    PackedSteps,
    TileVectors,
    BlockSteps,
    RowSteps,
    JammedRows,
    Tile1,
    Tile2,
    Tile3,
    Tile4,
    GpuTile1,
    GpuTile2,
    GpuTile3,
    TaskColumns,
    TaskRows,
    PanelSteps,
    PanelRows,
    TransposedRows,
    DiagonalRows,
    Fusion,
    Transposing,
    CacheTiles,
    StepBlocks,
    RegisterTiles,
}

impl Knob {
    pub(crate) const TILES: [Knob; 4] = [Knob::Tile1, Knob::Tile2, Knob::Tile3, Knob::Tile4];
    pub(crate) const GPU_TILES: [Knob; 3] = [Knob::GpuTile1, Knob::GpuTile2, Knob::GpuTile3];

    /// A strategy is allowed by 1 and ruled out by 0.
    pub fn values(self) -> std::ops::RangeInclusive<i64> {
        use Knob::{CacheTiles, Fusion, NewLoops, RegisterTiles, StepBlocks, Threads, Transposing};
        match self {
            NewLoops | Threads | Fusion | Transposing | CacheTiles | StepBlocks | RegisterTiles => 0..=1,
            Knob::TileVectors => 1..=MAX_VECTORS,
            _ => 1..=MAX_SIZE,
        }
    }

    /// The values worth trying next to this one.
    pub fn neighbours(self, value: i64) -> Vec<i64> {
        let near = if *self.values().end() == MAX_SIZE { [value * 2, value / 2] } else { [value + 1, value - 1] };
        near.into_iter().filter(|value| self.values().contains(value)).collect()
    }
}

impl std::fmt::Display for Knob {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A value for each of some knobs.
pub type Settings = BTreeMap<Knob, i64>;

/// The settings that were given, and a record of the knobs that planning consulted.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    fixed: Settings,
    /// Each knob that has mattered so far, with its first value.
    used: RefCell<Settings>,
}

impl From<Settings> for Choices {
    fn from(fixed: Settings) -> Choices {
        Choices { fixed, used: RefCell::default() }
    }
}

impl Choices {
    pub(crate) fn choose(&self, knob: Knob, usual: i64) -> i64 {
        let value = self.fixed.get(&knob).copied().unwrap_or(usual);
        self.used.borrow_mut().entry(knob).or_insert(value);
        value
    }

    /// Whether they were found by measuring, so that the cost model has no say.
    pub(crate) fn are_tuned(&self) -> bool {
        !self.fixed.is_empty()
    }

    pub(crate) fn allows(&self, strategy: Knob) -> bool {
        self.fixed.get(&strategy) != Some(&0)
    }

    pub(crate) fn used(&self) -> Settings {
        self.used.borrow().clone()
    }
}
