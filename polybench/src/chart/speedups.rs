//! A row for each kernel, with a marker for each tool on a logarithmic axis.

use super::canvas::{Canvas, INK, LETTER_WIDTH, MUTED, Palette, RULE, STRIPE, WIDTH, draw, wrapped};
use super::scale;
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

const ROW_HEIGHT: i32 = 20;
const NAMES_WIDTH: i32 = 112;
const LONGEST_NAME: usize = 14;
const AXIS_HEIGHT: i32 = 22;
const MARGIN: i32 = 8;
const LINE_HEIGHT: i32 = 17;
const MARKER_WIDTH: i32 = 14;

/// A kernel's name, and its tools with their speed-ups.
pub type SpeedupRow<'a> = (&'a str, Vec<(usize, f64)>);

/// For a page, which has its own heading and legend.
pub fn speedups(rows: &[SpeedupRow]) -> Result<String> {
    draw(Palette::StyleSheet, WIDTH, height_of(rows), |canvas| plot(canvas, rows, 0, MUTED))
}

/// A picture that stands alone. The legend has each tool with its label.
pub fn speedups_figure(caption: &str, legend: &[(usize, String)], rows: &[SpeedupRow]) -> Result<String> {
    let lines = wrapped(caption, WIDTH - 2 * MARGIN);
    let middle_of = |line: usize| MARGIN + LINE_HEIGHT * line as i32 + LINE_HEIGHT / 2;
    let longest = legend.iter().map(|(_, label)| label.chars().count()).max().unwrap_or_default();
    let entry_width = 2 * MARKER_WIDTH + LETTER_WIDTH * longest as i32;
    let per_line = ((WIDTH - 2 * MARGIN) / entry_width).max(1) as usize;
    let top = middle_of(lines.len() + legend.len().div_ceil(per_line));

    draw(Palette::Print, WIDTH, top + height_of(rows), |canvas| {
        canvas.0.fill(&WHITE)?;
        for (line, text) in lines.iter().enumerate() {
            canvas.label(text, (MARGIN, middle_of(line)), HPos::Left, INK)?;
        }
        for (place, (tool, label)) in legend.iter().enumerate() {
            let (x, y) = (MARGIN + entry_width * (place % per_line) as i32, middle_of(lines.len() + place / per_line));
            canvas.marker(*tool, (x + MARKER_WIDTH / 3, y))?;
            canvas.label(label, (x + MARKER_WIDTH, y), HPos::Left, INK)?;
        }
        plot(canvas, rows, top, INK)
    })
}

fn height_of(rows: &[SpeedupRow]) -> i32 {
    2 * AXIS_HEIGHT + ROW_HEIGHT * rows.len() as i32
}

fn plot(canvas: &Canvas, rows: &[SpeedupRow], top: i32, text_colour: RGBColor) -> Result<()> {
    let range = scale::range(rows.iter().flat_map(|(_, dots)| dots).map(|(_, speedup)| *speedup).chain([1.0]));
    let (top, bottom) = (top + AXIS_HEIGHT, top + height_of(rows) - AXIS_HEIGHT);
    let area = canvas.0.margin(top, AXIS_HEIGHT, NAMES_WIDTH, 14);
    let chart = ChartBuilder::on(&area).build_cartesian_2d(range.clone().log_scale(), 0..1)?;
    let x = |speedup: f64| chart.backend_coord(&(speedup, 0)).0;
    let tops = (0..).map(|row| top + row * ROW_HEIGHT);

    for top in tops.clone().take(rows.len()).step_by(2) {
        canvas.0.draw(&Rectangle::new([(0, top), (WIDTH, top + ROW_HEIGHT)], STRIPE.filled()))?;
    }
    for tick in scale::ticks(&range) {
        canvas.rule((x(tick), top), (x(tick), bottom), if tick == 1.0 { MUTED } else { RULE })?;
        for y in [top - AXIS_HEIGHT / 2, bottom + AXIS_HEIGHT / 2] {
            canvas.label(&format!("{}×", tick as f32), (x(tick), y), HPos::Center, text_colour)?;
        }
    }
    for ((name, dots), y) in rows.iter().zip(tops.map(|top| top + ROW_HEIGHT / 2)) {
        canvas.label(&shortened(name), (NAMES_WIDTH - 6, y), HPos::Right, text_colour)?;
        // Staggered, so that tools with the same speed-up do not hide each other.
        for (place, (tool, speedup)) in dots.iter().enumerate() {
            let offset = (8 * place as i32 + 4) / dots.len() as i32 - 4;
            canvas.marker(*tool, (x(*speedup), y + offset))?;
        }
    }
    Ok(())
}

fn shortened(name: &str) -> String {
    if name.chars().count() <= LONGEST_NAME {
        return name.to_owned();
    }
    name.chars().take(LONGEST_NAME - 1).chain(['…']).collect()
}
