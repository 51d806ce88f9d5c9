//! PolyBench's choices of data set, element type and array types.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dataset {
    Mini,
    Small,
    Medium,
    #[default]
    Large,
    Extralarge,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    Double,
    Float,
    #[value(skip)]
    Int,
}

/// Whether the extents in a kernel's array types are constants, as PolyBench has them by default, or its arguments.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prototypes {
    Fixed,
    C99,
}

/// The name of a data set or an element type as PolyBench's macros spell it.
pub fn in_capitals(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_uppercase()
}

impl Dataset {
    pub fn name(self) -> String {
        in_capitals(self).to_lowercase()
    }
}
