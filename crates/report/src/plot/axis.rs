//! An axis: its range, its ticks and their labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::Point;

/// An axis has about this many ticks.
const TICKS: f64 = 6.0;
/// The share of the range that is left clear at each end.
const MARGIN: f64 = 0.04;

/// One axis of a [`Plot`](crate::Plot).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Axis {
    pub(super) name: String,
    pub(super) limits: Option<Point>,
    pub(super) categories: Vec<String>,
    logarithmic: bool,
}

impl Axis {
    /// A linear axis.
    pub fn linear(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A logarithmic axis, which leaves out what is not positive.
    pub fn log(name: impl Into<String>) -> Self {
        Self { logarithmic: true, ..Self::linear(name) }
    }

    /// An axis with these labels at 0, 1, 2 and so on, running rightwards or downwards.
    pub fn categories(
        name: impl Into<String>,
        labels: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { categories: labels.into_iter().map(Into::into).collect(), ..Self::linear(name) }
    }

    /// The same with fixed ends, in place of those that the layers need.
    pub fn with_limits(self, low: f64, high: f64) -> Self {
        Self { limits: Some((low, high)), ..self }
    }

    /// Fixes the range, so that it holds `values`.
    pub(super) fn ruler(&self, values: impl Iterator<Item = f64>, upright: bool) -> Ruler {
        let logarithmic = self.logarithmic;
        if !self.categories.is_empty() {
            let ticks = self
                .categories
                .iter()
                .enumerate()
                .map(|(at, label)| (at as f64, label.clone()))
                .collect();
            return Ruler {
                ends: (-0.5, self.categories.len() as f64 - 0.5),
                logarithmic,
                reversed: upright,
                ticks,
            };
        }
        let straight = |value: f64| if logarithmic { value.log10() } else { value };
        let ends = match self.limits {
            Some((low, high)) => widened(extent([low, high].into_iter().map(straight))),
            None => {
                let (low, high) = widened(extent(values.map(straight)));
                (low - MARGIN * (high - low), high + MARGIN * (high - low))
            }
        };
        let ticks = if logarithmic { logarithmic_ticks(ends) } else { linear_ticks(ends) };
        Ruler { ends, logarithmic, reversed: false, ticks }
    }
}

impl<T: Into<String>> From<T> for Axis {
    fn from(name: T) -> Self {
        Self::linear(name)
    }
}

/// The least and the greatest of the values whose differences are finite.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> Point {
    let drawable = values.filter(|value| value.abs() < f64::MAX / 8.0);
    drawable.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

/// A range with some width, even for one value or none.
pub(super) fn widened((low, high): Point) -> Point {
    if low > high {
        (0.0, 1.0)
    } else if high - low > 1e-12 * high.abs() + 1e-300 {
        (low, high)
    } else {
        let margin = if high.abs() > 1e-290 { 0.1 * high.abs() } else { 1.0 };
        (low - margin, high + margin)
    }
}

/// Multiples of 1, 2 or 5 times a power of ten.
fn linear_ticks((low, high): Point) -> Vec<(f64, String)> {
    let rough = (high - low) / (TICKS + 1.0);
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|m| m * power)
        .into_iter()
        .find(|&step| step >= rough)
        .unwrap_or(10.0 * power);
    let values = (0..=TICKS as i32 + 1).map(|tick| ((low / step).ceil() + f64::from(tick)) * step);
    let size = low.abs().max(high.abs());
    values
        .filter(|&value| value <= high + 1e-9 * step)
        .map(|value| (value, tick_label(value, step, size)))
        .collect()
}

fn logarithmic_ticks((low, high): Point) -> Vec<(f64, String)> {
    if high - low < 0.8 {
        return linear_ticks(widened(extent([low, high].into_iter().map(|end| 10f64.powf(end)))));
    }
    let multiples: &[f64] = if high - low < 2.6 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let powers =
        (low.floor() as i32..=high.floor() as i32).step_by(((high - low) / TICKS).ceil() as usize);
    let values =
        powers.flat_map(|power| multiples.iter().map(move |multiple| multiple * 10f64.powi(power)));
    values
        .filter(|value| (low..=high).contains(&value.log10()))
        .map(|v| (v, tick_label(v, v, v)))
        .collect()
}

/// `value` to the precision of `step`, on an axis whose values reach `size`.
fn tick_label(value: f64, step: f64, size: f64) -> String {
    let exponent = |value: f64| (value.abs().log10() + 1e-9).floor();
    let text = if value == 0.0 {
        "0".into()
    } else if (1e-3..1e7).contains(&size) {
        format!("{value:.*}", -exponent(step) as usize)
    } else {
        format!("{value:.*e}", (exponent(value) - exponent(step)) as usize)
    };
    text.replace('-', "\u{2212}")
}

/// An axis whose range is fixed.
#[derive(Clone, Debug)]
pub(super) struct Ruler {
    /// As logarithms, if the axis is logarithmic.
    ends: Point,
    logarithmic: bool,
    reversed: bool,
    pub(super) ticks: Vec<(f64, String)>,
}

impl Ruler {
    pub(super) fn label(&self, value: f64) -> String {
        self.ticks
            .iter()
            .find(|tick| tick.0 == value)
            .map(|tick| tick.1.clone())
            .unwrap_or_default()
    }

    /// How far along the axis `value` lies, from 0 to 1 if it is within the range.
    pub(super) fn share(&self, value: f64) -> f64 {
        let straight = if self.logarithmic { value.log10() } else { value };
        (straight - self.ends.0) / (self.ends.1 - self.ends.0)
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let share = self.share(*value).clamp(0.0, 1.0);
        let share = if self.reversed { 1.0 - share } else { share };
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let wanted = !hint.weight().allow_light_points();
        self.ticks.iter().filter(|_| wanted).map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        let natural = |end: f64| if self.logarithmic { 10f64.powf(end) } else { end };
        natural(self.ends.0)..natural(self.ends.1)
    }

    fn axis_pixel_range(&self, (start, end): (i32, i32)) -> Range<i32> {
        start.min(end)..start.max(end)
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, value: &f64) -> String {
        self.label(*value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        axis.ruler([].into_iter(), false).ticks.into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_are_round_and_distinct() {
        assert_eq!(
            labels(Axis::linear("").with_limits(0.0, 0.6)),
            ["0", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6"]
        );
        assert_eq!(
            labels(Axis::linear("").with_limits(1.69e9, 1.73e9)),
            ["1.69e9", "1.70e9", "1.71e9", "1.72e9", "1.73e9"]
        );
        assert_eq!(
            labels(Axis::log("").with_limits(0.009, 110.0)),
            ["0.01", "0.1", "1", "10", "100"]
        );
    }
}
