//! Draws slices of an iteration space as SVG: once with the flow of values, and once with tiles and waves.
//!
//! A cell is two units wide, and has its centre at even coordinates. page.html has the colours and the markers.

use polyopt_schedule::{Picture, Point};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const PIXELS_PER_UNIT: i64 = 11;
/// Units for the axes.
const MARGIN: i64 = 4;
/// How many colours the page has for statements, and for waves.
const STATEMENT_COLOURS: usize = 4;
const WAVE_COLOURS: usize = 7;

#[derive(Serialize)]
pub struct Figure {
    fixed: String,
    /// Statements and the numbers of their colours.
    legend: Vec<(String, usize)>,
    /// The statements that have no point here.
    omitted: Vec<String>,
    lacks_flows: bool,
    has_tiles: bool,
    /// Some tiles, or points, share their number.
    is_parallel: bool,
    shrunk_to: Option<i64>,
    flows: Vec<Panel>,
    waves: Vec<Panel>,
}

#[derive(Serialize)]
struct Panel {
    caption: String,
    /// In pixels.
    width: i64,
    view_box: String,
    contents: String,
}

/// A column and a row, from the picture's corner, in units.
type Cell = (i64, i64);

/// One slice of some statements, with at most one point in a cell.
struct Sheet<'a> {
    picture: &'a Picture,
    frame: &'a Frame,
    caption: String,
    points: BTreeMap<Cell, &'a Point>,
}

/// The first and last of the rows and of the columns.
struct Frame {
    rows: (i64, i64),
    columns: (i64, i64),
}

impl Frame {
    fn cell(&self, point: &Point) -> Cell {
        (2 * (point.position[2] - self.columns.0), 2 * (point.position[1] - self.rows.0))
    }
}

/// The waves are drawn only for a schedule that `is_used`.
pub fn figure(picture: &Picture, is_used: bool, max_panels: usize) -> Figure {
    let values = |axis: usize| BTreeSet::from_iter(picture.points.iter().map(|point| point.position[axis]));
    let span = |axis: usize| (values(axis).pop_first().unwrap_or(0), values(axis).pop_last().unwrap_or(0));
    let (frame, layers) = (Frame { rows: span(1), columns: span(2) }, layers(picture));
    let mut sheets = Vec::new();
    // From two tiles in turn, since it is often those that run at once.
    let (mut slices, side) = (Vec::from_iter(values(0)), picture.shrunk_to.unwrap_or(i64::MAX));
    let first = slices.first().map_or(0, |first| first.div_euclid(side));
    slices.sort_by_key(|slice| (slice.div_euclid(side) > first + 1, slice.rem_euclid(side)));
    for slice in BTreeSet::from_iter(slices.into_iter().take((max_panels / layers.len().max(1)).max(2))) {
        for layer in &layers {
            let points =
                picture.points.iter().filter(|point| point.position[0] == slice && layer.contains(&point.statement));
            let points = BTreeMap::from_iter(points.map(|point| (frame.cell(point), point)));
            let names = layer.iter().filter(|_| layers.len() > 1).map(|&statement| name(statement));
            let caption =
                Vec::from_iter(picture.axes[0].iter().map(|axis| format!("{axis} = {slice}")).chain(names)).join(", ");
            sheets.extend((!points.is_empty()).then_some(Sheet { picture, frame: &frame, caption, points }));
        }
    }
    let shown = Vec::from_iter(sheets.iter().flat_map(|sheet| sheet.points.values().copied()));
    let drawn = BTreeSet::from_iter(shown.iter().map(|point| point.statement));
    let units = BTreeSet::from_iter(
        shown.iter().map(|point| (point.wave, point.tile.ok_or((point.statement, point.position)))),
    );
    let waves = Vec::from_iter(BTreeSet::from_iter(shown.iter().map(|point| point.wave)));
    Figure {
        fixed: picture.fixed.join(", "),
        legend: drawn.iter().map(|&statement| (name(statement), statement % STATEMENT_COLOURS)).collect(),
        omitted: (0..picture.statements).filter(|statement| !drawn.contains(statement)).map(name).collect(),
        lacks_flows: picture.lacks_flows,
        has_tiles: shown.iter().any(|point| point.tile.is_some()),
        is_parallel: units.len() > waves.len(),
        shrunk_to: picture.shrunk_to,
        flows: sheets.iter().map(|sheet| sheet.panel(sheet.flows())).collect(),
        waves: sheets.iter().filter(|_| is_used).map(|sheet| sheet.panel(sheet.waves(&waves))).collect(),
    }
}

fn name(statement: usize) -> String {
    format!("S{statement}")
}

/// Statements share a panel only if they share no cell.
fn layers(picture: &Picture) -> Vec<Vec<usize>> {
    let mut places: BTreeMap<usize, BTreeSet<[i64; 3]>> = BTreeMap::new();
    picture.points.iter().for_each(|point| _ = places.entry(point.statement).or_default().insert(point.position));
    let mut layers: Vec<Vec<usize>> = Vec::new();
    for (&statement, own) in &places {
        match layers.last_mut().filter(|layer| layer.iter().all(|other| places[other].is_disjoint(own))) {
            Some(layer) => layer.push(statement),
            None => layers.push(vec![statement]),
        }
    }
    layers
}

fn grouped<K: Ord>(cells: impl Iterator<Item = (K, Cell)>) -> BTreeMap<K, Vec<Cell>> {
    let mut groups: BTreeMap<K, Vec<Cell>> = BTreeMap::new();
    cells.for_each(|(key, cell)| groups.entry(key).or_default().push(cell));
    groups
}

fn text(class: &str, (x, y): Cell, words: impl std::fmt::Display) -> String {
    format!("<text{class} x=\"{x}\" y=\"{y}\">{words}</text>")
}

impl Sheet<'_> {
    /// Counters' names are identifiers, and need no escaping.
    fn panel(&self, drawing: String) -> Panel {
        let (Frame { rows, columns }, [_, down, across]) = (self.frame, &self.picture.axes);
        let (right, bottom) = (2 * (columns.1 - columns.0), 2 * (rows.1 - rows.0));
        let mut contents = text(" class=\"axis\"", (right / 2, -MARGIN), across.as_deref().unwrap_or_default());
        contents.extend((columns.0..=columns.1).map(|column| text("", (2 * (column - columns.0), -2), column)));
        if let Some(name) = down {
            contents += &match name.len() {
                ..=2 => text(" class=\"axis\"", (-MARGIN, bottom / 2), name),
                _ => text(" class=\"axis\" transform=\"rotate(-90)\"", (-bottom / 2, -MARGIN), name),
            };
            contents.extend((rows.0..=rows.1).map(|row| text("", (-2, 2 * (row - rows.0)), row)));
        }
        let (start, [width, height]) = (-MARGIN - 1, [right, bottom].map(|end| end + MARGIN + 3));
        let view_box = format!("{start} {start} {width} {height}");
        Panel { caption: self.caption.clone(), width: width * PIXELS_PER_UNIT, view_box, contents: contents + &drawing }
    }

    fn sources<'p>(&'p self, point: &'p Point) -> impl Iterator<Item = &'p Point> {
        point.sources.iter().map(|&source| &self.picture.points[source])
    }

    fn has(&self, point: &Point) -> bool {
        self.points.get(&self.frame.cell(point)).is_some_and(|&own| std::ptr::eq(own, point))
    }

    fn flows(&self) -> String {
        let from_neighbours = self.points.iter().flat_map(|(&(x, y), sink)| {
            let cells = self.sources(sink).filter(|source| self.has(source)).map(|source| self.frame.cell(source));
            cells
                .map(move |from| ((from.0 - x, from.1 - y), (x, y)))
                .filter(|((dx, dy), _)| dx.abs().max(dy.abs()) == 2)
        });
        let mut svg = String::new();
        for ((dx, dy), sinks) in grouped(from_neighbours) {
            // A line of one point has no markers.
            let points = Vec::from_iter(sinks.iter().chain(sinks.first()).map(|(x, y)| format!("{x},{y}"))).join(" ");
            svg += &format!("<polyline style=\"marker:url(#from_{dx}_{dy})\" points=\"{points}\"/>");
        }
        for (colour, cells) in
            grouped(self.points.iter().map(|(&cell, point)| (point.statement % STATEMENT_COLOURS, cell)))
        {
            svg += &format!(
                "<path class=\"dots s{colour}\" d=\"{}\"/>",
                String::from_iter(cells.iter().map(|(x, y)| format!("M{x} {y}h0")))
            );
        }
        // A point well inside, with as many sources as any, stands for them all.
        let typical =
            self.points.iter().max_by_key(|((x, y), point)| (point.sources.len(), -(x - 16).abs() - (y - 14).abs()));
        svg.extend(typical.map(|(&cell, sink)| self.inputs(cell, sink)));
        svg
    }

    fn inputs(&self, (x, y): Cell, sink: &Point) -> String {
        let mut svg = format!("<circle class=\"input\" cx=\"{x}\" cy=\"{y}\" r=\".6\"/>");
        for source in self.sources(sink) {
            let (left, top) = self.frame.cell(source);
            let (route, hollow) = match (left, top) == (x, y) {
                true => (
                    format!("M{} {}q2 0 .9 1.2L{x} {y}", x as f64 + 0.1, y as f64 - 1.5),
                    format!("cx=\"{x}\" cy=\"{}\"", y as f64 - 1.5),
                ),
                false => (format!("M{left} {top}L{x} {y}"), format!("cx=\"{left}\" cy=\"{top}\"")),
            };
            svg += &format!("<path class=\"input arrow\" data-waves=\"{} {}\" d=\"{route}\"/>", source.wave, sink.wave);
            svg.extend((!self.has(source)).then(|| format!("<circle class=\"input hollow\" {hollow} r=\".4\"/>")));
        }
        svg
    }

    /// They are numbered among those that are `shown`.
    fn waves(&self, shown: &[usize]) -> String {
        let number = |point: &Point| shown.partition_point(|&wave| wave <= point.wave);
        let mut svg = String::new();
        for (number, cells) in grouped(self.points.iter().map(|(&cell, point)| (number(point), cell))) {
            let squares = String::from_iter(cells.iter().map(|(x, y)| format!("M{x} {y}h0")));
            svg +=
                &format!("<path class=\"cells w{}\" data-wave=\"{number}\" d=\"{squares}\"/>", number % WAVE_COLOURS);
        }
        let mut outlines = String::new();
        for (&(x, y), point) in self.points.iter().filter(|(_, point)| point.tile.is_some()) {
            let sides =
                [((-2, 0), (-1, -1), 'v'), ((2, 0), (1, -1), 'v'), ((0, -2), (-1, -1), 'h'), ((0, 2), (-1, 1), 'h')];
            for (next, corner, line) in sides {
                let is_edge = self.points.get(&(x + next.0, y + next.1)).is_none_or(|other| other.tile != point.tile);
                outlines.extend(is_edge.then(|| format!("M{} {}{line}2", x + corner.0, y + corner.1)));
            }
        }
        svg += &format!("<path class=\"outline\" d=\"{outlines}\"/>");
        for ((number, _), cells) in
            grouped(self.points.iter().map(|(&cell, point)| ((number(point), point.tile.ok_or(cell)), cell)))
        {
            let (count, sum) =
                (cells.len() as i64, cells.iter().fold((0, 0), |sum, cell| (sum.0 + cell.0, sum.1 + cell.1)));
            let middle = cells.iter().min_by_key(|(x, y)| (count * x - sum.0).abs() + (count * y - sum.1).abs());
            svg.extend(middle.map(|&cell| text(" class=\"wave\"", cell, number)));
        }
        svg
    }
}
