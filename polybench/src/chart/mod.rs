//! Charts as SVG. Those that go into a page take their colours and font from its style sheet.

mod bars;
mod canvas;
mod scale;
mod speedups;
mod timeline;

pub use bars::{Bars, Pair};
pub use canvas::swatch;
pub use speedups::{SpeedupRow, speedups, speedups_figure};
pub use timeline::{Line, Mark, MarkKind, Timeline};
