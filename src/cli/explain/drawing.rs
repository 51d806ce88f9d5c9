//! Draws slices of an iteration space: once with the flow of values, and once with tiles and waves.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use polyopt_schedule::{Picture, Point};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const CELL: i32 = 24;
const MARGIN: i32 = 38;
const MAX_SLICES: usize = 6;
const INK: RGBColor = RGBColor(27, 32, 39);
const GREY: RGBColor = RGBColor(150, 158, 170);
const RED: RGBColor = RGBColor(200, 40, 10);
/// From Okabe and Ito's palette.
const STATEMENTS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];
/// Paul Tol's light palette, on which numbers stay legible.
const WAVES: [RGBColor; 7] = [
    RGBColor(119, 170, 221),
    RGBColor(238, 221, 136),
    RGBColor(238, 136, 102),
    RGBColor(153, 221, 255),
    RGBColor(187, 204, 51),
    RGBColor(255, 170, 187),
    RGBColor(68, 187, 153),
];

#[derive(Serialize)]
pub struct Figure {
    fixed: String,
    /// Statements and their colours.
    legend: Vec<(String, String)>,
    has_tiles: bool,
    shrunk_to: Option<i64>,
    flows: Vec<Panel>,
    waves: Vec<Panel>,
}

#[derive(Serialize)]
struct Panel {
    caption: Option<String>,
    svg: String,
}

type Pixel = (i32, i32);

struct Canvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    picture: &'a Picture,
    /// The first row and column.
    corner: [i64; 2],
    statements: &'a [usize],
}

/// The waves are drawn only for a schedule that `is_used`.
pub fn figure(picture: &Picture, is_used: bool) -> Result<Figure> {
    let values =
        |axis: usize| Vec::from_iter(BTreeSet::from_iter(picture.points.iter().map(|point| point.position[axis])));
    let (slices, rows, columns) = (values(0), values(1), values(2));
    let statements = Vec::from_iter(BTreeSet::from_iter(picture.points.iter().map(|point| point.statement)));
    let span = |values: &[i64]| *values.first().unwrap_or(&0)..=*values.last().unwrap_or(&0);
    let (rows, columns) = (span(&rows), span(&columns));
    let size = [&columns, &rows].map(|range| (MARGIN + CELL * range.clone().count() as i32 + 8).unsigned_abs());
    let panels = |paint: &dyn Fn(&Canvas, &[&Point]) -> Result<()>| -> Result<Vec<Panel>> {
        let panel = |&slice: &i64| {
            let mut svg = String::new();
            let area = SVGBackend::with_string(&mut svg, size.into()).into_drawing_area();
            let canvas = Canvas { area, picture, corner: [*rows.start(), *columns.start()], statements: &statements };
            canvas.axes(rows.clone(), columns.clone())?;
            paint(&canvas, &Vec::from_iter(picture.points.iter().filter(|point| point.position[0] == slice)))?;
            canvas.area.present()?;
            drop(canvas);
            Ok(Panel { caption: picture.axes[0].as_ref().map(|name| format!("{name} = {slice}")), svg })
        };
        slices.iter().take(MAX_SLICES).map(panel).collect()
    };
    let named = |(statement, RGBColor(red, green, blue)): (&usize, &RGBColor)| {
        (format!("S{statement}"), format!("#{red:02x}{green:02x}{blue:02x}"))
    };
    Ok(Figure {
        fixed: picture.fixed.join(", "),
        legend: statements.iter().zip(STATEMENTS.iter().cycle()).map(named).collect(),
        has_tiles: picture.points.iter().any(|point| point.tile.is_some()),
        shrunk_to: picture.shrunk_to,
        flows: panels(&|canvas, points| canvas.flows(points))?,
        waves: if is_used { panels(&|canvas, points| canvas.waves(points))? } else { Vec::new() },
    })
}

fn cell_of(point: &Point) -> [i64; 2] {
    [point.position[1], point.position[2]]
}

fn gap([a, b]: [i64; 2], [c, d]: [i64; 2]) -> i64 {
    (a - c).abs().max((b - d).abs())
}

impl Canvas<'_> {
    fn centre(&self, [row, column]: [i64; 2]) -> Pixel {
        let along = |steps: i64| MARGIN + CELL / 2 + CELL * steps as i32;
        (along(column - self.corner[1]), along(row - self.corner[0]))
    }

    fn label(&self, text: &str, at: Pixel, size: i32) -> Result<()> {
        let style = ("sans-serif", size).into_font().color(&INK).pos(Pos::new(HPos::Center, VPos::Center));
        Ok(self.area.draw(&Text::new(text, at, style))?)
    }

    fn axes(&self, rows: std::ops::RangeInclusive<i64>, columns: std::ops::RangeInclusive<i64>) -> Result<()> {
        let [_, down, across] = &self.picture.axes;
        let middle = |range: &std::ops::RangeInclusive<i64>| MARGIN + CELL * range.clone().count() as i32 / 2;
        if let Some(name) = down {
            self.label(name, (10, middle(&rows)), 17)?;
            rows.into_iter()
                .try_for_each(|row| self.label(&row.to_string(), (MARGIN - 10, self.centre([row, 0]).1), 13))?;
        }
        self.label(across.as_deref().unwrap_or_default(), (middle(&columns), 10), 17)?;
        columns
            .into_iter()
            .try_for_each(|column| self.label(&column.to_string(), (self.centre([0, column]).0, MARGIN - 10), 13))
    }

    fn arrow(&self, from: Pixel, to: Pixel, style: ShapeStyle) -> Result<()> {
        let (dx, dy) = (f64::from(to.0 - from.0), f64::from(to.1 - from.1));
        let (ux, uy) = (dx / dx.hypot(dy), dy / dx.hypot(dy));
        let back = |length: f64, side: f64| {
            (to.0 - (ux * length + uy * side).round() as i32, to.1 - (uy * length - ux * side).round() as i32)
        };
        let head = 2.0 + f64::from(style.stroke_width);
        self.area.draw(&PathElement::new([from, back(8.0, 0.0)], style))?;
        Ok(self.area.draw(&Polygon::new(
            [back(5.0, 0.0), back(5.0 + 2.0 * head, head), back(5.0 + 2.0 * head, -head)],
            style.color,
        ))?)
    }

    fn sources<'p>(&'p self, point: &'p Point) -> impl Iterator<Item = &'p Point> {
        point
            .sources
            .iter()
            .map(|&source| &self.picture.points[source])
            .filter(|source| cell_of(source) != cell_of(point))
    }

    fn flows(&self, points: &[&Point]) -> Result<()> {
        let mut cells: BTreeMap<[i64; 2], Vec<&Point>> = BTreeMap::new();
        points.iter().for_each(|point| cells.entry(cell_of(point)).or_default().push(point));
        let is_beside = |source: &Point, sink: &Point| {
            source.position[0] == sink.position[0] && gap(cell_of(source), cell_of(sink)) == 1
        };
        let short = points.iter().flat_map(|sink| {
            self.sources(sink).filter(|source| is_beside(source, sink)).map(|source| (cell_of(source), cell_of(sink)))
        });
        for (from, to) in BTreeSet::from_iter(short) {
            self.arrow(self.centre(from), self.centre(to), GREY.stroke_width(1))?;
        }
        // A point well inside, with as many sources as any, stands for them all.
        let inside = self.corner.map(|first| first + 8);
        let typical = points.iter().max_by_key(|point| {
            (
                self.sources(point).count(),
                -(point.position[1] - inside[0]).abs() - (point.position[2] - inside[1] - 1).abs(),
            )
        });
        for (sink, source) in typical.into_iter().flat_map(|sink| self.sources(sink).map(move |source| (sink, source)))
        {
            let (from, to) = (self.centre(cell_of(source)), self.centre(cell_of(sink)));
            self.arrow(from, to, RED.stroke_width(2))?;
            self.area.draw(&Circle::new(to, 7, RED.stroke_width(2)))?;
            if source.position[0] != sink.position[0] {
                self.area.draw(&Circle::new(from, 5, WHITE.filled()))?;
                self.area.draw(&Circle::new(from, 5, RED.stroke_width(1)))?;
            }
        }
        for (&cell, here) in &cells {
            let (x, y) = self.centre(cell);
            for (point, place) in here.iter().zip(0..3) {
                let colour =
                    STATEMENTS[self.statements.binary_search(&point.statement).unwrap_or(0) % STATEMENTS.len()];
                let shift = 6 * place - 3 * (here.len().min(3) as i32 - 1);
                self.area.draw(&Circle::new((x + shift, y), 3, colour.filled()))?;
            }
        }
        Ok(())
    }

    /// A cell with several points shows its first.
    fn waves(&self, points: &[&Point]) -> Result<()> {
        let cells: BTreeMap<[i64; 2], &Point> = points.iter().rev().map(|point| (cell_of(point), *point)).collect();
        let half = CELL / 2;
        let mut tiles: BTreeMap<_, Vec<[i64; 2]>> = BTreeMap::new();
        for (&cell, point) in &cells {
            let (x, y) = self.centre(cell);
            self.area.draw(&Rectangle::new(
                [(x - half, y - half), (x + half, y + half)],
                WAVES[point.wave % WAVES.len()].filled(),
            ))?;
            tiles.entry((point.wave, point.tile.ok_or(cell))).or_default().push(cell);
        }
        for (&[row, column], point) in cells.iter().filter(|(_, point)| point.tile.is_some()) {
            let (x, y) = self.centre([row, column]);
            for (down, across) in [(0, 1), (1, 0), (0, -1), (-1, 0)] {
                if cells
                    .get(&[row + i64::from(down), column + i64::from(across)])
                    .is_none_or(|other| other.tile != point.tile)
                {
                    let end = |side: i32| (x + half * (across + side * down), y + half * (down + side * across));
                    self.area.draw(&PathElement::new([end(-1), end(1)], INK.stroke_width(2)))?;
                }
            }
        }
        for ((wave, _), cells) in tiles {
            let mean = [0, 1].map(|axis| cells.iter().map(|cell| cell[axis]).sum::<i64>() / cells.len() as i64);
            let middle = cells.iter().copied().min_by_key(|&cell| gap(cell, mean)).unwrap_or(mean);
            self.label(&(wave + 1).to_string(), self.centre(middle), if cells.len() > 1 { 18 } else { 13 })?;
        }
        Ok(())
    }
}
