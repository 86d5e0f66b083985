//! A [`Plot`] as SVG.

use maud::html;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use super::axis::Ruler;
use super::{Guide, Mark, Plot, PlotError, Point};
use crate::printable;

/// plotters rounds to whole units, which makes curves jagged unless a unit is less than a pixel.
const PIXEL: i32 = 4;
const WIDTH: i32 = 480;
/// Room for half of the last label along the bottom.
const RIGHT: i32 = 26;
/// The height of the panel inside the axes, and of each row of an axis of categories.
const PANEL: i32 = 240;
const ROW: i32 = 20;
/// About the width of a character of a label.
const CHARACTER: i32 = 7;
/// The most characters of a label in the legend, and on an axis.
const LEGEND_ENTRY: usize = 40;
const TICK_LABEL: usize = 28;

/// Okabe and Ito's colours, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const INK: RGBColor = RGBColor(40, 44, 52);
const GREY: RGBColor = RGBColor(135, 140, 148);
const GRID: RGBColor = RGBColor(234, 236, 239);

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Ruler, Ruler>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub(super) fn svg(plot: &Plot) -> Result<String, PlotError> {
    let layout = Layout::new(plot);
    let height = layout.top + layout.panel + layout.bottom;
    let (across, down) = (WIDTH * PIXEL, height * PIXEL);
    let mut text = String::new();
    let canvas =
        SVGBackend::with_string(&mut text, (across as u32, down as u32)).into_drawing_area();
    layout.draw(&canvas).map_err(|error| PlotError(error.to_string()))?;
    drop(canvas);
    // plotters repeats defaults on every element, which would be a third of the file.
    let defaults = [r#" opacity="1""#, r#" stroke="none" stroke-width="1""#];
    let body = text.split_once('\n').map_or("", |(_, body)| body);
    let body = defaults.iter().fold(body.to_owned(), |body, default| body.replace(default, ""));
    let title = html! { title { (printable(&plot.title)) } }.into_string();
    let size = format!(r#"width="{WIDTH}" height="{height}" viewBox="0 0 {across} {down}""#);
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} role=\"img\" stroke-linejoin=\"round\">{title}\n{body}"
    ))
}

/// Where things go, in pixels.
struct Layout<'a> {
    plot: &'a Plot,
    x: Ruler,
    y: Ruler,
    /// Each distinct label, with the place of its entry.
    legend: Vec<(&'a str, (i32, i32))>,
    left: i32,
    top: i32,
    panel: i32,
    bottom: i32,
    /// Whether the labels along the bottom are turned, for want of room.
    turned: bool,
}

impl<'a> Layout<'a> {
    fn new(plot: &'a Plot) -> Self {
        let reach: Vec<Point> = plot.layers.iter().flat_map(|layer| layer.mark.reach()).collect();
        let mut x = plot.x.ruler(reach.iter().map(|point| point.0), false);
        let mut y = plot.y.ruler(reach.iter().map(|point| point.1), true);
        let widest = |ruler: &mut Ruler| {
            ruler.ticks.iter_mut().for_each(|tick| tick.1 = shortened(&tick.1, TICK_LABEL));
            ruler.ticks.iter().map(|tick| length(&tick.1)).max().unwrap_or(0)
        };
        let name_room = |name: &str| if name.is_empty() { 0 } else { 22 };
        let left = widest(&mut y) + 12 + name_room(&plot.y.name);
        let turned = (widest(&mut x) + 4) * x.ticks.len() as i32 > WIDTH - left;
        let bottom = if turned { widest(&mut x) + 16 } else { 28 } + name_room(&plot.x.name);
        let panel = match plot.y.categories.len() {
            0 => PANEL,
            rows => (rows as i32 * ROW).max(PANEL),
        };
        let legend = legend(plot);
        let top = legend.last().map_or(36, |(_, (_, y))| y + 16);
        Self { plot, x, y, legend, left, top, panel, bottom, turned }
    }

    fn colour(&self, label: &str) -> RGBColor {
        match self.legend.iter().position(|entry| entry.0 == label) {
            Some(place) => COLOURS[place % COLOURS.len()],
            None if self.legend.is_empty() => COLOURS[0],
            None => GREY,
        }
    }

    fn draw(&self, canvas: &Canvas) -> Drawn {
        canvas.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(canvas)
            .margin_top(self.top * PIXEL)
            .margin_right(RIGHT * PIXEL)
            .y_label_area_size(self.left * PIXEL)
            .x_label_area_size(self.bottom * PIXEL)
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        let level = |value: &f64| if self.turned { String::new() } else { self.x.label(*value) };
        chart
            .configure_mesh()
            .bold_line_style(stroke(GRID, 1.0))
            .axis_style(stroke(GREY, 1.0))
            .set_all_tick_mark_size(3 * PIXEL)
            .label_style(font(12))
            .x_label_formatter(&level)
            .draw()?;
        for layer in &self.plot.layers {
            self.draw_mark(&mut chart, &layer.mark, self.colour(&layer.label))?;
        }
        self.draw_words(canvas)?;
        canvas.present()
    }

    fn draw_words(&self, canvas: &Canvas) -> Drawn {
        let write = |text: &str, most, font: TextStyle, anchor, (x, y): (i32, i32)| {
            canvas.draw_text(
                &shortened(text, most),
                &font.pos(Pos::new(anchor, VPos::Center)),
                (x * PIXEL, y * PIXEL),
            )
        };
        let bold = FontDesc::new(FontFamily::SansSerif, points(14), FontStyle::Bold).color(&INK);
        write(&self.plot.title, 50, bold, HPos::Left, (8, 16))?;
        let foot = ((self.left + WIDTH - RIGHT) / 2, self.top + self.panel + self.bottom - 13);
        write(&self.plot.x.name, 56, font(13), HPos::Center, foot)?;
        let upright = font(13).transform(FontTransform::Rotate270);
        write(&self.plot.y.name, 38, upright, HPos::Center, (13, self.top + self.panel / 2))?;
        for (value, label) in self.x.ticks.iter().filter(|_| self.turned) {
            let across = self.x.map(value, (self.left, WIDTH - RIGHT));
            let turned = font(12).transform(FontTransform::Rotate270);
            write(label, TICK_LABEL, turned, HPos::Right, (across, self.top + self.panel + 7))?;
        }
        for &(label, (x, y)) in &self.legend {
            let swatch = [(x * PIXEL, (y - 2) * PIXEL), ((x + 14) * PIXEL, (y + 2) * PIXEL)];
            canvas.draw(&Rectangle::new(swatch, self.colour(label).filled()))?;
            write(label, LEGEND_ENTRY, font(12), HPos::Left, (x + 19, y))?;
        }
        Ok(())
    }

    fn draw_mark(&self, chart: &mut Chart, mark: &Mark, colour: RGBColor) -> Drawn {
        let panel = chart.plotting_area();
        let exists = |&(x, y): &Point| !(self.x.share(x).is_nan() || self.y.share(y).is_nan());
        let whole = |pair: &&[Point; 2]| pair.iter().all(exists);
        let solid = |points: &[Point], style: ShapeStyle| {
            self.runs(points).try_for_each(|run| panel.draw(&PathElement::new(run, style)))
        };
        let dashed = |points: &[Point], style: ShapeStyle| {
            let mut dashes = self
                .runs(points)
                .flat_map(|run| DashedLineSeries::new(run.to_vec(), 5 * PIXEL, 4 * PIXEL, style));
            dashes.try_for_each(|dash| panel.draw(&dash))
        };
        match mark {
            Mark::Line(points) => solid(points, stroke(colour, 2.0)),
            Mark::Dashed(points) => dashed(points, stroke(colour, 1.5)),
            Mark::Contours(lines) => {
                lines.iter().try_for_each(|line| solid(line, stroke(GREY, 0.75)))
            }
            Mark::Guide(guide) => dashed(&self.guide(*guide), stroke(GREY, 1.0)),
            Mark::Points(points) => {
                let (radius, opacity) =
                    if points.len() > 60 { (2 * PIXEL, 0.45) } else { (3 * PIXEL, 0.9) };
                let mut shown = points.iter().filter(|point| self.holds(point));
                shown.try_for_each(|&point| {
                    panel.draw(&Circle::new(point, radius, colour.mix(opacity).filled()))
                })
            }
            Mark::Segments(pairs) => pairs
                .iter()
                .filter(whole)
                .try_for_each(|ends| panel.draw(&PathElement::new(*ends, stroke(colour, 1.5)))),
            Mark::Bars(bars) => bars
                .iter()
                .filter(whole)
                .try_for_each(|bar| panel.draw(&Rectangle::new(*bar, colour.mix(0.35).filled()))),
            Mark::Band(steps) => steps.split(|step| !whole(&step)).try_for_each(|run| {
                let outline: Vec<Point> =
                    run.iter().map(|s| s[0]).chain(run.iter().rev().map(|s| s[1])).collect();
                panel.draw(&Polygon::new(outline, colour.mix(0.2).filled()))
            }),
        }
    }

    fn holds(&self, &(x, y): &Point) -> bool {
        [self.x.share(x), self.y.share(y)].iter().all(|share| (-1e-9..=1.0 + 1e-9).contains(share))
    }

    /// The stretches of a line that lie within the axes.
    fn runs<'p>(&self, points: &'p [Point]) -> impl Iterator<Item = &'p [Point]> {
        points.split(|point| !self.holds(point)).filter(|run| run.len() > 1)
    }

    fn guide(&self, guide: Guide) -> [Point; 2] {
        let (across, up) = (self.x.range(), self.y.range());
        match guide {
            Guide::Horizontal(y) => [(across.start, y), (across.end, y)],
            Guide::Vertical(x) => [(x, up.start), (x, up.end)],
            Guide::Diagonal => {
                [across.start.max(up.start), across.end.min(up.end)].map(|end| (end, end))
            }
        }
    }
}

fn legend(plot: &Plot) -> Vec<(&str, (i32, i32))> {
    let mut entries: Vec<(&str, (i32, i32))> = Vec::new();
    let (mut x, mut y) = (8, 38);
    for label in plot.layers.iter().map(|layer| layer.label.as_str()) {
        if label.is_empty() || entries.iter().any(|entry| entry.0 == label) {
            continue;
        }
        let width = 30 + length(&shortened(label, LEGEND_ENTRY));
        if x + width > WIDTH {
            (x, y) = (8, y + 17);
        }
        entries.push((label, (x, y)));
        x += width;
    }
    entries
}

/// Keeps both ends of a long name, since names often differ only in their last characters.
fn shortened(text: &str, most: usize) -> String {
    let mut characters: Vec<char> = printable(text).chars().collect();
    // Some scripts are twice as wide.
    let most = most * characters.len().max(1) / text.width().max(characters.len()).max(1);
    if characters.len() > most {
        characters.splice(most / 2..characters.len() + 1 - most.div_ceil(2), ['…']);
    }
    characters.into_iter().collect()
}

fn length(text: &str) -> i32 {
    text.width() as i32 * CHARACTER
}

/// plotters divides a font's size by 1.24.
fn points(pixels: i32) -> f64 {
    f64::from(pixels * PIXEL) * 1.24
}

fn font(pixels: i32) -> TextStyle<'static> {
    FontDesc::new(FontFamily::SansSerif, points(pixels), FontStyle::Normal).color(&INK)
}

fn stroke(colour: RGBColor, pixels: f64) -> ShapeStyle {
    colour.stroke_width((pixels * f64::from(PIXEL)) as u32)
}
