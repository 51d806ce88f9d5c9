//! Charts as SVG. Those that go into a page take their colours and font from its style sheet.

mod bars;
mod scale;
mod speedups;
mod timeline;

pub use bars::{Bars, Pair};
pub use speedups::speedups;
pub use timeline::{Line, Mark, MarkKind, Timeline};

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Narrow enough for the text to be legible on a phone.
const WIDTH: i32 = 440;

/// The style sheet's variables. A chart is drawn with the place in this list as its blue, which is then replaced.
const COLOURS: [&str; 13] = [
    "tool-0", "tool-1", "tool-2", "tool-3", "tool-4", "tool-5", "tool-6", "tool-7", "muted", "rule", "stripe", "bad",
    "good",
];
const TOOL_COLOURS: usize = 8;
const MUTED: RGBColor = RGBColor(0, 0, 8);
const RULE: RGBColor = RGBColor(0, 0, 9);
const STRIPE: RGBColor = RGBColor(0, 0, 10);
const BAD: RGBColor = RGBColor(0, 0, 11);
const GOOD: RGBColor = RGBColor(0, 0, 12);

type Point = (i32, i32);

const SQUARE: &[Point] = &[(-4, -4), (4, -4), (4, 4), (-4, 4)];
const UP: &[Point] = &[(0, -5), (5, 4), (-5, 4)];
const DOWN: &[Point] = &[(0, 5), (5, -4), (-5, -4)];
const DIAMOND: &[Point] = &[(0, -5), (5, 0), (0, 5), (-5, 0)];
const HOURGLASS: &[Point] = &[(-4, -5), (4, -5), (-4, 5), (4, 5)];
/// No outline stands for a circle.
const SHAPES: [Option<&[Point]>; 6] = [None, Some(SQUARE), Some(UP), Some(DIAMOND), Some(DOWN), Some(HOURGLASS)];

struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

fn draw(width: i32, height: i32, paint: impl FnOnce(&Canvas) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let size = (width.unsigned_abs(), height.unsigned_abs());
    let canvas = Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area());
    paint(&canvas)?;
    canvas.0.present()?;
    drop(canvas);
    // Quotes in a label are escaped, so only attributes match.
    let recolour =
        |svg: String, (blue, name)| svg.replace(&format!("=\"#0000{blue:02X}\""), &format!("=\"var(--{name})\""));
    Ok(COLOURS.iter().enumerate().fold(svg, recolour))
}

fn tool_colour(tool: usize) -> RGBColor {
    RGBColor(0, 0, (tool % TOOL_COLOURS) as u8)
}

/// A tool's marker, for a legend.
pub fn swatch(tool: usize) -> Result<String> {
    draw(12, 12, |canvas| canvas.marker(tool, (6, 6)))
}

impl Canvas<'_> {
    /// Tools differ in shape as well as in colour.
    fn marker(&self, tool: usize, at: Point) -> Result<()> {
        match SHAPES[tool % SHAPES.len()] {
            Some(outline) => self.shape(outline, at, tool_colour(tool)),
            None => Ok(self.0.draw(&Circle::new(at, 4, tool_colour(tool).filled()))?),
        }
    }

    fn shape(&self, outline: &[Point], (x, y): Point, colour: RGBColor) -> Result<()> {
        let corners: Vec<Point> = outline.iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        Ok(self.0.draw(&Polygon::new(corners, colour))?)
    }

    fn rule(&self, from: Point, to: Point, colour: RGBColor) -> Result<()> {
        Ok(self.0.draw(&PathElement::new([from, to], colour))?)
    }

    fn label(&self, text: &str, at: Point, side: HPos, colour: RGBColor) -> Result<()> {
        let style = ("sans-serif", 15).into_font().color(&colour).pos(Pos::new(side, VPos::Center));
        Ok(self.0.draw(&Text::new(text, at, style))?)
    }
}
