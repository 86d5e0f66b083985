//! Small statistical plots, drawn as SVG.

mod axis;
mod contour;
mod draw;
mod thin;

pub use axis::Axis;
pub(crate) use thin::SAMPLE;

type Point = (f64, f64);

/// A plot, built a layer at a time.
///
/// Layers with the same label share a colour and an entry in the legend; an empty label has no
/// entry. Values that are not finite are left out, and break a line.
///
/// ```
/// use loglik_report::{Axis, Plot};
///
/// let bias = [5.0, 10.0, 50.0, 100.0].map(|n: f64| (n, -1.0 / n));
/// let plot = Plot::new("Bias of the variance", Axis::log("n"), "Bias").path("ML", bias).horizontal(0.0);
/// assert!(plot.svg()?.starts_with("<svg"));
/// # Ok::<(), loglik_report::PlotError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    layers: Vec<Layer>,
}

/// The drawing library failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw a plot: {0}")]
pub struct PlotError(String);

#[derive(Clone, Debug)]
struct Layer {
    label: String,
    mark: Mark,
}

#[derive(Clone, Debug)]
enum Mark {
    Line(Vec<Point>),
    Dashed(Vec<Point>),
    Points(Vec<Point>),
    /// The lower and upper edge at each step.
    Band(Vec<[Point; 2]>),
    /// The opposite corners of each bar.
    Bars(Vec<[Point; 2]>),
    Segments(Vec<[Point; 2]>),
    Contours(Vec<Vec<Point>>),
    Guide(Guide),
}

/// A reference line across the whole plot.
#[derive(Clone, Copy, Debug)]
enum Guide {
    Horizontal(f64),
    Vertical(f64),
    Diagonal,
}

impl Plot {
    /// An empty plot. A string is a linear axis of that name.
    pub fn new(title: impl Into<String>, x: impl Into<Axis>, y: impl Into<Axis>) -> Self {
        Self { title: title.into(), x: x.into(), y: y.into(), layers: Vec::new() }
    }

    /// The title.
    pub fn title(&self) -> &str {
        &self.title
    }

    fn with(mut self, label: &str, mark: Mark) -> Self {
        self.layers.push(Layer { label: label.into(), mark });
        self
    }

    /// Adds a line through `points`, in their order.
    pub fn line(self, label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(label, Mark::Line(points.into_iter().collect()))
    }

    /// Adds a dashed line.
    pub fn dashed(self, label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(label, Mark::Dashed(points.into_iter().collect()))
    }

    /// Adds dots. Of more than a thousand, an even sample is kept with all that lie apart from it,
    /// so that the file stays small and no outlier is lost.
    pub fn points(self, label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(label, Mark::Points(thin::thinned(points.into_iter().collect())))
    }

    /// Adds a line with a dot at each step.
    pub fn path(self, label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points: Vec<Point> = points.into_iter().collect();
        self.line(label, points.clone()).points(label, points)
    }

    /// Adds a shaded band through `(x, low, high)`.
    pub fn band(self, label: &str, steps: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.with(
            label,
            Mark::Band(steps.into_iter().map(|(x, low, high)| [(x, low), (x, high)]).collect()),
        )
    }

    /// Adds straight strokes between pairs of points, such as the ends of intervals.
    pub fn segments(self, label: &str, ends: impl IntoIterator<Item = [(f64, f64); 2]>) -> Self {
        self.with(label, Mark::Segments(ends.into_iter().collect()))
    }

    /// Adds bars, each given as `(left, right, height)`.
    pub fn bars(self, label: &str, bars: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let corners = |(left, right, height)| [(left, 0.0), (right, height)];
        self.with(label, Mark::Bars(bars.into_iter().map(corners).collect()))
    }

    /// Adds a histogram of area 1, with `bins` equal bins between the axis's limits or else over
    /// the range of `values`.
    pub fn histogram(self, label: &str, values: &[f64], bins: usize) -> Self {
        let (low, high) =
            self.x.limits.unwrap_or_else(|| axis::widened(axis::extent(values.iter().copied())));
        let mut counts = vec![0.0; bins.max(1)];
        let (last, width) = (counts.len() - 1, (high - low) / counts.len() as f64);
        for value in values.iter().filter(|value| (low..=high).contains(*value)) {
            counts[last.min(((value - low) / width) as usize)] += 1.0;
        }
        let area = values.iter().filter(|value| !value.is_nan()).count() as f64 * width;
        let edge = |bin: usize| low + bin as f64 * width;
        self.bars(
            label,
            counts.iter().enumerate().map(|(bin, count)| (edge(bin), edge(bin + 1), count / area)),
        )
    }

    /// Adds the contours of `surface` at `levels`, over the ranges `x` and `y`.
    pub fn contours(
        self,
        x: (f64, f64),
        y: (f64, f64),
        levels: &[f64],
        surface: impl Fn(f64, f64) -> f64,
    ) -> Self {
        self.with("", Mark::Contours(contour::contours(x, y, levels, surface)))
    }

    /// Adds a reference line at this height.
    pub fn horizontal(self, y: f64) -> Self {
        self.with("", Mark::Guide(Guide::Horizontal(y)))
    }

    /// Adds an upright reference line.
    pub fn vertical(self, x: f64) -> Self {
        self.with("", Mark::Guide(Guide::Vertical(x)))
    }

    /// Adds the reference line y = x.
    pub fn diagonal(self) -> Self {
        self.with("", Mark::Guide(Guide::Diagonal))
    }

    /// The plot as a whole SVG document, 480 pixels wide.
    pub fn svg(&self) -> Result<String, PlotError> {
        draw::svg(self)
    }
}

impl Mark {
    /// The points that the axes must reach; NaN along an axis that is free.
    fn reach(&self) -> Vec<Point> {
        match self {
            Self::Line(points) | Self::Dashed(points) | Self::Points(points) => points.clone(),
            Self::Band(pairs) | Self::Bars(pairs) | Self::Segments(pairs) => {
                pairs.as_flattened().to_vec()
            }
            Self::Contours(lines) => lines.concat(),
            Self::Guide(Guide::Horizontal(y)) => vec![(f64::NAN, *y)],
            Self::Guide(Guide::Vertical(x)) => vec![(*x, f64::NAN)],
            Self::Guide(Guide::Diagonal) => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_histogram_has_unit_area() {
        let plot = Plot::new("", "", "").histogram("", &[0.0, 0.5, 1.5, 4.0, f64::NAN], 4);
        let Mark::Bars(bars) = &plot.layers[0].mark else { panic!("no bars") };
        let heights: Vec<f64> = bars.iter().map(|[_, top]| top.1).collect();
        assert_eq!(heights, [0.5, 0.25, 0.0, 0.25]);
    }

    #[test]
    fn any_values_can_be_drawn() {
        let odd = [
            0.0,
            -1.0,
            1e-320,
            1e300,
            f64::MAX,
            f64::MIN,
            1.0 + f64::EPSILON,
            1.0,
            f64::NAN,
            f64::INFINITY,
        ];
        for (a, b) in odd.iter().flat_map(|&a| odd.map(|b| (a, b))) {
            let plot = Plot::new("", Axis::log("x"), "y")
                .path("a", [(a, a), (b, b)])
                .dashed("b", [(a, b), (b, a)]);
            let svg = plot
                .band("", [(a, a, b), (b, a, b)])
                .histogram("", &[a, b], 3)
                .diagonal()
                .svg()
                .unwrap();
            assert!(svg.len() < 50_000 && !svg.contains("NaN"), "{a} and {b}");
        }
    }

    #[test]
    fn labels_stay_text() {
        let axis = Axis::categories("<script>", ["<script>\u{1}"]);
        let svg =
            Plot::new("<script>", axis, "<script>").points("<script>", [(0.0, 1.0)]).svg().unwrap();
        assert!(!svg.contains("<script") && !svg.contains('\u{1}'));
    }
}
