//! Published and measured speed-ups as pairs of bars, with a panel for each tool. It stands alone, in its own colours.

use super::canvas::{Canvas, Palette, draw, wrapped};
use super::scale;
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use std::ops::Range;

const MARGIN: i32 = 12;
const LINE_HEIGHT: i32 = 20;
const BAR_HEIGHT: i32 = 7;
const NAMES_WIDTH: i32 = 120;
const PANEL_WIDTH: i32 = 250;
const PANEL_GAP: i32 = 30;
const FEWEST_PANELS_OF_WIDTH: i32 = 3;
const LEGEND_STEP: i32 = 110;

const INK: RGBColor = RGBColor(34, 34, 34);
const GRID: RGBColor = RGBColor(215, 215, 215);
const STRIPE: RGBColor = RGBColor(244, 244, 244);
/// They differ in lightness too, for print and for the colour-blind.
const PUBLISHED: RGBColor = RGBColor(235, 170, 50);
const MEASURED: RGBColor = RGBColor(0, 85, 150);

#[derive(Clone, Copy)]
pub struct Pair {
    pub published: Option<f64>,
    pub measured: Option<f64>,
}

pub struct Bars<'a> {
    pub captions: Vec<String>,
    pub rows: Vec<&'a str>,
    /// Each has a title, and a pair for each row.
    pub panels: Vec<(String, Vec<Pair>)>,
}

impl Bars<'_> {
    pub fn svg(&self) -> Result<String> {
        let pairs = self.panels.iter().flat_map(|(_, pairs)| pairs);
        let range = scale::range(pairs.flat_map(|pair| [pair.published, pair.measured]).flatten().chain([1.0]));
        let left_of = |panel: i32| NAMES_WIDTH + panel * (PANEL_WIDTH + PANEL_GAP);
        let width = left_of(FEWEST_PANELS_OF_WIDTH.max(self.panels.len() as i32));
        let lines: Vec<String> =
            self.captions.iter().flat_map(|caption| wrapped(caption, width - 2 * MARGIN)).collect();
        let line_at = |line: usize| MARGIN + LINE_HEIGHT * line as i32 + LINE_HEIGHT / 2;
        // Below the captions come the legend, the panels' titles and their axes.
        let top = MARGIN + LINE_HEIGHT * (lines.len() as i32 + 3);
        let bottom = top + LINE_HEIGHT * self.rows.len() as i32;

        draw(Palette::Print, width, bottom + LINE_HEIGHT + MARGIN, |canvas| {
            canvas.0.fill(&WHITE)?;
            for (line, text) in lines.iter().enumerate() {
                canvas.label(text, (MARGIN, line_at(line)), HPos::Left, INK)?;
            }
            legend(canvas, line_at(lines.len()))?;
            for (row, name) in (0..).zip(&self.rows) {
                let y = top + row * LINE_HEIGHT;
                if row % 2 == 0 {
                    canvas.0.draw(&Rectangle::new([(0, y), (width, y + LINE_HEIGHT)], STRIPE.filled()))?;
                }
                canvas.label(name, (NAMES_WIDTH - MARGIN, y + LINE_HEIGHT / 2), HPos::Right, INK)?;
            }
            for (left, (title, pairs)) in (0..).map(left_of).zip(&self.panels) {
                canvas.label(title, (left + PANEL_WIDTH / 2, line_at(lines.len() + 1)), HPos::Center, INK)?;
                panel(canvas, pairs, &range, left, top..bottom)?;
            }
            Ok(())
        })
    }
}

fn legend(canvas: &Canvas, y: i32) -> Result<()> {
    for (place, (name, colour)) in (0..).zip([("published", PUBLISHED), ("measured", MEASURED)]) {
        let x = MARGIN + place * LEGEND_STEP;
        canvas.0.draw(&Rectangle::new([(x, y - 4), (x + 16, y + 4)], colour.filled()))?;
        canvas.label(name, (x + 22, y), HPos::Left, INK)?;
    }
    Ok(())
}

fn panel(canvas: &Canvas, pairs: &[Pair], range: &Range<f64>, left: i32, rows: Range<i32>) -> Result<()> {
    let area = canvas.0.clone().shrink((left, rows.start), (PANEL_WIDTH, rows.end - rows.start));
    let chart = ChartBuilder::on(&area).build_cartesian_2d(range.clone().log_scale(), 0..1)?;
    let x = |speedup: f64| chart.backend_coord(&(speedup, 0)).0;
    for tick in scale::ticks(range) {
        canvas.rule((x(tick), rows.start), (x(tick), rows.end), GRID)?;
        for y in [rows.start - LINE_HEIGHT / 2, rows.end + LINE_HEIGHT / 2] {
            canvas.label(&format!("{}×", tick as f32), (x(tick), y), HPos::Center, INK)?;
        }
    }
    canvas.rule((x(1.0), rows.start), (x(1.0), rows.end), INK)?;
    for (row, pair) in (0..).zip(pairs) {
        let middle = rows.start + row * LINE_HEIGHT + LINE_HEIGHT / 2;
        for (speedup, y, colour) in
            [(pair.published, middle - BAR_HEIGHT, PUBLISHED), (pair.measured, middle, MEASURED)]
        {
            let Some(end) = speedup.map(x) else { continue };
            // A speed-up of one must not look like a missing one.
            let corners = [(end.min(x(1.0) - 1), y), (end.max(x(1.0) + 1), y + BAR_HEIGHT)];
            canvas.0.draw(&Rectangle::new(corners, colour.filled()))?;
        }
    }
    Ok(())
}
