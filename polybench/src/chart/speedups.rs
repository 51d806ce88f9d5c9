//! A row for each kernel, with a marker for each tool on a logarithmic axis.

use super::{MUTED, RULE, STRIPE, WIDTH, draw, scale};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

const ROW_HEIGHT: i32 = 20;
const NAMES_WIDTH: i32 = 104;
const LONGEST_NAME: usize = 14;
const AXIS_HEIGHT: i32 = 22;

/// Each row is a kernel's name, and its tools with their speed-ups.
pub fn speedups(rows: &[(&str, Vec<(usize, f64)>)]) -> Result<String> {
    let range = scale::range(rows.iter().flat_map(|(_, dots)| dots).map(|(_, speedup)| *speedup).chain([1.0]));
    let bottom = AXIS_HEIGHT + ROW_HEIGHT * rows.len() as i32;
    draw(WIDTH, bottom + AXIS_HEIGHT, |canvas| {
        let plot = canvas.0.margin(AXIS_HEIGHT, AXIS_HEIGHT, NAMES_WIDTH, 14);
        let chart = ChartBuilder::on(&plot).build_cartesian_2d(range.clone().log_scale(), 0..1)?;
        let x = |speedup: f64| chart.backend_coord(&(speedup, 0)).0;
        let tops = (0..).map(|row| AXIS_HEIGHT + row * ROW_HEIGHT);

        for top in tops.clone().take(rows.len()).step_by(2) {
            canvas.0.draw(&Rectangle::new([(0, top), (WIDTH, top + ROW_HEIGHT)], STRIPE.filled()))?;
        }
        for tick in scale::ticks(&range) {
            canvas.rule((x(tick), AXIS_HEIGHT), (x(tick), bottom), if tick == 1.0 { MUTED } else { RULE })?;
            for y in [AXIS_HEIGHT / 2, bottom + AXIS_HEIGHT / 2] {
                canvas.label(&format!("{}×", tick as f32), (x(tick), y), HPos::Center, MUTED)?;
            }
        }
        for ((name, dots), y) in rows.iter().zip(tops.map(|top| top + ROW_HEIGHT / 2)) {
            canvas.label(&shortened(name), (NAMES_WIDTH - 6, y), HPos::Right, MUTED)?;
            // Staggered, so that tools with the same speed-up do not hide each other.
            for (place, (tool, speedup)) in dots.iter().enumerate() {
                let offset = (8 * place as i32 + 4) / dots.len() as i32 - 4;
                canvas.marker(*tool, (x(*speedup), y + offset))?;
            }
        }
        Ok(())
    })
}

fn shortened(name: &str) -> String {
    if name.chars().count() <= LONGEST_NAME {
        return name.to_owned();
    }
    name.chars().take(LONGEST_NAME - 1).chain(['…']).collect()
}
