//! What all charts draw with: colours, markers, rules and labels.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Narrow enough for the text to be legible on a phone.
pub const WIDTH: i32 = 440;
/// The width of an average letter, rounded up.
pub const LETTER_WIDTH: i32 = 7;

/// The style sheet's variables, each with its value in print. A chart is drawn with the place in this list as its blue,
/// which is then replaced.
const COLOURS: [(&str, &str); 14] = [
    ("tool-0", "#6b7480"),
    ("tool-1", "#d18f00"),
    ("tool-2", "#009e73"),
    ("tool-3", "#0072b2"),
    ("tool-4", "#c2629a"),
    ("tool-5", "#d55e00"),
    ("tool-6", "#3fa5dd"),
    ("tool-7", "#1b2027"),
    ("muted", "#59626f"),
    ("rule", "#dde1e7"),
    ("stripe", "#f3f5f8"),
    ("bad", "#b8320a"),
    ("good", "#0b5cad"),
    ("ink", "#1b2027"),
];
const TOOL_COLOURS: usize = 8;
pub const MUTED: RGBColor = RGBColor(0, 0, 8);
pub const RULE: RGBColor = RGBColor(0, 0, 9);
pub const STRIPE: RGBColor = RGBColor(0, 0, 10);
pub const BAD: RGBColor = RGBColor(0, 0, 11);
pub const GOOD: RGBColor = RGBColor(0, 0, 12);
pub const INK: RGBColor = RGBColor(0, 0, 13);

pub type Point = (i32, i32);

const SQUARE: &[Point] = &[(-4, -4), (4, -4), (4, 4), (-4, 4)];
pub const UP: &[Point] = &[(0, -5), (5, 4), (-5, 4)];
pub const DOWN: &[Point] = &[(0, 5), (5, -4), (-5, -4)];
const DIAMOND: &[Point] = &[(0, -5), (5, 0), (0, 5), (-5, 0)];
const HOURGLASS: &[Point] = &[(-4, -5), (4, -5), (-4, 5), (4, 5)];
/// No outline stands for a circle.
const SHAPES: [Option<&[Point]>; 6] = [None, Some(SQUARE), Some(UP), Some(DIAMOND), Some(DOWN), Some(HOURGLASS)];

pub struct Canvas<'a>(pub DrawingArea<SVGBackend<'a>, Shift>);

/// Where a chart gets its colours from.
#[derive(Clone, Copy)]
pub enum Palette {
    StyleSheet,
    Print,
}

pub fn draw(palette: Palette, width: i32, height: i32, paint: impl FnOnce(&Canvas) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let size = (width.unsigned_abs(), height.unsigned_abs());
    let canvas = Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area());
    paint(&canvas)?;
    canvas.0.present()?;
    drop(canvas);
    for (blue, (name, printed)) in COLOURS.into_iter().enumerate() {
        let colour = match palette {
            Palette::StyleSheet => format!("var(--{name})"),
            Palette::Print => printed.to_owned(),
        };
        // Quotes in a label are escaped, so only attributes match.
        svg = svg.replace(&format!("=\"#0000{blue:02X}\""), &format!("=\"{colour}\""));
    }
    Ok(svg)
}

/// Breaks a caption into lines that fit `width`.
pub fn wrapped(text: &str, width: i32) -> Vec<String> {
    let letters = (width / LETTER_WIDTH) as usize;
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < letters => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub fn tool_colour(tool: usize) -> RGBColor {
    RGBColor(0, 0, (tool % TOOL_COLOURS) as u8)
}

/// A tool's marker, for a legend.
pub fn swatch(tool: usize) -> Result<String> {
    draw(Palette::StyleSheet, 12, 12, |canvas| canvas.marker(tool, (6, 6)))
}

impl Canvas<'_> {
    /// Tools differ in shape as well as in colour.
    pub fn marker(&self, tool: usize, at: Point) -> Result<()> {
        match SHAPES[tool % SHAPES.len()] {
            Some(outline) => self.shape(outline, at, tool_colour(tool)),
            None => Ok(self.0.draw(&Circle::new(at, 4, tool_colour(tool).filled()))?),
        }
    }

    pub fn shape(&self, outline: &[Point], (x, y): Point, colour: RGBColor) -> Result<()> {
        let corners: Vec<Point> = outline.iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        Ok(self.0.draw(&Polygon::new(corners, colour))?)
    }

    pub fn rule(&self, from: Point, to: Point, colour: RGBColor) -> Result<()> {
        Ok(self.0.draw(&PathElement::new([from, to], colour))?)
    }

    pub fn label(&self, text: &str, at: Point, side: HPos, colour: RGBColor) -> Result<()> {
        let style = ("sans-serif", 15).into_font().color(&colour).pos(Pos::new(side, VPos::Center));
        // XML has no way to write most control characters.
        Ok(self.0.draw(&Text::new(text.replace(char::is_control, " "), at, style))?)
    }
}
