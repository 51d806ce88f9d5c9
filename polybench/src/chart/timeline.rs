//! Figures over a history's runs, which are evenly spaced, on a logarithmic axis.

use super::canvas::{BAD, Canvas, DOWN, GOOD, MUTED, Palette, Point, RULE, UP, WIDTH, draw, tool_colour};
use super::scale;
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use std::ops::Range;

const HEIGHT: i32 = 220;
const LEFT: i32 = 62;
const RIGHT: i32 = 8;
const TOP: i32 = 22;
const BOTTOM: i32 = 24;
const MOST_MARKERS: usize = 20;
/// The width that a step's caption needs.
const CAPTION_WIDTH: i32 = 112;

pub struct Line {
    pub tool: usize,
    /// One for each run.
    pub values: Vec<Option<f64>>,
    /// The low and high ends of the noise, for each run. It may be empty.
    pub band: Vec<Option<(f64, f64)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MarkKind {
    Slower,
    Faster,
    Failed,
}

pub struct Mark {
    pub run: usize,
    pub kind: MarkKind,
    pub caption: String,
}

pub struct Timeline<'a> {
    /// Each run's date and time.
    pub dates: &'a [String],
    pub lines: Vec<Line>,
    pub marks: Vec<Mark>,
    pub format: fn(f64) -> String,
}

impl Timeline<'_> {
    /// The part of the width that the runs share.
    pub const PLOT: Range<f64> = LEFT as f64 / WIDTH as f64..(WIDTH - RIGHT) as f64 / WIDTH as f64;

    /// Draws the runs from `first` on.
    pub fn svg(&self, first: usize) -> Result<String> {
        let runs = first..self.dates.len();
        let ends = |line: &'_ Line| {
            let band = line.band.iter().skip(first).flatten().flat_map(|(low, high)| [*low, *high]);
            line.values.iter().skip(first).flatten().copied().chain(band).collect::<Vec<_>>()
        };
        let range = scale::range(self.lines.iter().flat_map(ends));
        draw(Palette::StyleSheet, WIDTH, HEIGHT, |canvas| {
            let plot = canvas.0.margin(TOP, BOTTOM, LEFT, RIGHT);
            let across = runs.start as f64 - 0.5..runs.end as f64 - 0.5;
            let chart = ChartBuilder::on(&plot).build_cartesian_2d(across, range.clone().log_scale())?;
            let place = |run: usize, value: f64| chart.backend_coord(&(run as f64, value));
            let x = |run| place(run, range.start).0;

            for tick in scale::ticks(&range) {
                let y = place(first, tick).1;
                canvas.rule((LEFT, y), (WIDTH - RIGHT, y), RULE)?;
                canvas.label(&(self.format)(tick), (LEFT - 6, y), HPos::Right, MUTED)?;
            }
            self.draw_dates(canvas, &runs)?;
            self.draw_marks(canvas, first, x)?;
            self.lines.iter().try_for_each(|line| line.draw(canvas, first, place))
        })
    }

    fn draw_dates(&self, canvas: &Canvas, runs: &Range<usize>) -> Result<()> {
        let (y, middle) = (HEIGHT - BOTTOM / 2 + 2, (LEFT + WIDTH - RIGHT) / 2);
        let [first, centre, last] =
            [runs.start, runs.start.midpoint(runs.end), runs.end - 1].map(|run| &self.dates[run]);
        let day = |date: &'_ str| date.split(' ').next().unwrap_or_default().to_owned();
        let labels = match runs.len() {
            1 => vec![(first.clone(), middle, HPos::Center)],
            2..10 => vec![(first.clone(), LEFT, HPos::Left), (last.clone(), WIDTH - RIGHT, HPos::Right)],
            _ => vec![
                (day(first), LEFT, HPos::Left),
                (day(centre), middle, HPos::Center),
                (day(last), WIDTH - RIGHT, HPos::Right),
            ],
        };
        labels.into_iter().try_for_each(|(text, x, side)| canvas.label(&text, (x, y), side, MUTED))
    }

    /// From the newest backwards, since that one's caption matters most where there is no room for all.
    fn draw_marks(&self, canvas: &Canvas, first: usize, x: impl Fn(usize) -> i32) -> Result<()> {
        let mut marks = self.marks.iter().rev().filter(|mark| mark.run >= first).peekable();
        let mut taken_from = WIDTH;
        while let Some(mark) = marks.next() {
            let (x, earlier) = (x(mark.run), marks.peek().map(|earlier| x(earlier.run)));
            let (outline, colour) = match mark.kind {
                MarkKind::Slower => (UP, BAD),
                MarkKind::Faster => (DOWN, GOOD),
                MarkKind::Failed => {
                    canvas.0.draw(&Cross::new((x, TOP / 2), 4, BAD.stroke_width(2)))?;
                    taken_from = x;
                    continue;
                }
            };
            canvas.rule((x, TOP - 4), (x, HEIGHT - BOTTOM), colour)?;
            canvas.shape(outline, (x, TOP / 2), colour)?;
            let fits_right = taken_from - x >= CAPTION_WIDTH;
            taken_from = x;
            if fits_right {
                canvas.label(&mark.caption, (x + 8, TOP / 2), HPos::Left, colour)?;
            } else if x - earlier.unwrap_or(0) >= CAPTION_WIDTH {
                canvas.label(&mark.caption, (x - 8, TOP / 2), HPos::Right, colour)?;
                taken_from -= CAPTION_WIDTH;
            }
        }
        Ok(())
    }
}

impl Line {
    fn draw(&self, canvas: &Canvas, first: usize, place: impl Fn(usize, f64) -> Point) -> Result<()> {
        let colour = tool_colour(self.tool);
        let band = self.band.iter().enumerate().skip(first);
        let band = band.filter_map(|(run, ends)| ends.map(|(low, high)| (place(run, low), place(run, high))));
        let (lows, highs): (Vec<Point>, Vec<Point>) = band.unzip();
        if let ([(x, low)], [(_, high)]) = (&lows[..], &highs[..]) {
            canvas.0.draw(&Rectangle::new([(x - 12, *high), (x + 12, *low)], colour.mix(0.25).filled()))?;
        } else if !lows.is_empty() {
            let outline: Vec<Point> = lows.into_iter().chain(highs.into_iter().rev()).collect();
            canvas.0.draw(&Polygon::new(outline, colour.mix(0.25)))?;
        }

        let values = self.values.iter().enumerate().skip(first);
        let points: Vec<Point> = values.filter_map(|(run, value)| Some(place(run, (*value)?))).collect();
        canvas
            .0
            .draw(&PathElement::new(points.clone(), colour.stroke_width(if points.len() > 100 { 1 } else { 2 })))?;
        // On a long line, markers only tell it from its neighbours, and a line with a band has none.
        let wanted = if self.band.is_empty() { 6 } else { 1 };
        let stride = if points.len() > MOST_MARKERS { points.len() / wanted } else { 1 };
        points.iter().rev().step_by(stride).try_for_each(|point| canvas.marker(self.tool, *point))
    }
}
