//! The series in Tweedie's density, over the number of amounts that make up the response.
//!
//! It is that of Dunn and Smyth (2005), Statistics and Computing 15, written in saddle-point form so
//! that it keeps its digits as the power nears either end.

use std::collections::BTreeMap;

use num_dual::{Dual2_64, HyperDual64};

use crate::{Positive, Real, special::log_peak};

/// A series stops when a term and its derivatives are this small beside the sum.
const NEGLIGIBLE: f64 = 1e-16;

/// The step in ln rate at which eight points interpolate a long series to about 1e-13.
const SPACING: f64 = 1.0 / 16.0;

/// The logarithm of x times the density at x, where the mean is x.
///
/// `ln_rate` is that of the number of amounts at this mean, and `shape` that of one amount.
pub(crate) fn series<R: Real>(ln_rate: R, shape: Positive<R>) -> R {
    let precision = shape.value + 1.0;
    // Each term's logarithm, times its count, given ln(rate / count).
    let term = |count: Positive<R>, gap: R| {
        log_peak(count) + log_peak(count.times(shape)) - count.value * precision * gap.exp_excess()
    };
    let rate = ln_rate.value().exp();
    if rate > 100.0 && rate > 3.0 * precision.value() {
        // So many terms matter that the sum is an integral. Nodes that move with the parameters
        // keep its derivatives from cancelling.
        let step = Positive::from_ln((ln_rate + precision.ln()) * -0.5 - 0.5);
        let node = |i: f64| term(Positive::from_ln(ln_rate + step.value * i), -step.value * i);
        return step.ln + ln_sum_outwards(0.0, f64::NEG_INFINITY, node);
    }
    ln_sum_outwards(rate.round().max(1.0), 1.0, |count| {
        let count = Positive::new(R::from(count));
        term(count, ln_rate - count.ln) - count.ln
    })
}

/// ln Σ exp(`term(i)`) over whole i >= `least`, for terms with one peak next to `centre`.
fn ln_sum_outwards<R: Real>(centre: f64, least: f64, term: impl Fn(f64) -> R) -> R {
    let (mut peak, mut sum) = (term(centre), R::from(1.0));
    for direction in [1.0, -1.0] {
        for i in
            (1..500).map(|step| centre + direction * f64::from(step)).take_while(|&i| i >= least)
        {
            let next = term(i);
            if next.value() > peak.value() {
                (peak, sum) = (next, sum * (peak - next).exp() + 1.0);
                continue;
            }
            let share = (next - peak).exp();
            sum += share;
            if share.size().is_nan() || share.size() < NEGLIGIBLE {
                break;
            }
        }
    }
    peak + sum.ln()
}

/// The series in a [`Tweedie`](crate::Tweedie) normaliser, for many rows with one power.
///
/// The gamma functions depend only on the term's number, so they are tabulated, and a term then
/// costs a few multiplications.
#[derive(Clone, Debug)]
pub struct TweedieSeries {
    shape: Positive,
    /// The highest order of derivative that is wanted.
    order: usize,
    /// For 1, 2, ... amounts: the part of the term's logarithm that is free of the rate, with its
    /// derivatives in ln shape, and that part's factor from the term before.
    table: Vec<(Dual2_64, f64)>,
    /// The results at the multiples of [`SPACING`] that have been needed.
    grid: BTreeMap<i64, [f64; 6]>,
}

impl TweedieSeries {
    /// For amounts of this gamma shape. Derivatives beyond `order` may be left at zero.
    pub fn new(shape: Positive, order: usize) -> Self {
        Self { shape, order, table: Vec::new(), grid: BTreeMap::new() }
    }

    /// The logarithm of x times the normaliser, given that of the rate of amounts at mean x. Then
    /// its derivatives in ln rate (r) and ln shape (s), in the order r, s, rr, rs, ss.
    pub fn at(&mut self, ln_rate: f64) -> [f64; 6] {
        let precision = 1.0 + self.shape.value;
        // Beyond these bounds the cumulants cancel, or the table's factors overflow.
        if precision * ln_rate.exp() < 1000.0 && precision * ln_rate.abs().max(6.5) < 500.0 {
            self.tabulated(ln_rate)
        } else if ln_rate > (10.0 * precision).ln() && ln_rate < 700.0 {
            self.interpolated(ln_rate)
        } else {
            Self::summed(self.shape, self.order, ln_rate)
        }
    }

    /// Where many terms matter the series is smooth in the rate, and rows share a few sums.
    fn interpolated(&mut self, ln_rate: f64) -> [f64; 6] {
        let (position, shape, order) = (ln_rate / SPACING, self.shape, self.order);
        let nodes = position as i64 - 3..=position as i64 + 4;
        let mut result = [0.0; 6];
        for node in nodes.clone() {
            let others = nodes.clone().filter(|&other| other != node);
            let weight: f64 =
                others.map(|other| (position - other as f64) / (node - other) as f64).product();
            let parts = self
                .grid
                .entry(node)
                .or_insert_with(|| Self::summed(shape, order, node as f64 * SPACING));
            result.iter_mut().zip(parts).for_each(|(sum, part)| *sum += weight * *part);
        }
        result
    }

    fn summed(shape: Positive, order: usize, ln_rate: f64) -> [f64; 6] {
        if order == 0 {
            return [series(ln_rate, shape), 0.0, 0.0, 0.0, 0.0, 0.0];
        }
        let pass = |[r1, r2, s1, s2]: [f64; 4]| {
            let ln_shape = HyperDual64::new(shape.ln, s1, s2, 0.0);
            series(HyperDual64::new(ln_rate, r1, r2, 0.0), Positive::from_ln(ln_shape))
        };
        let rs = pass([1.0, 0.0, 0.0, 1.0]);
        let [rr, ss] = [[1.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 1.0]]
            .map(|seeds| if order > 1 { pass(seeds).eps1eps2 } else { 0.0 });
        [rs.re, rs.eps1, rs.eps2, rr, rs.eps1eps2, ss]
    }

    fn extend_to(&mut self, terms: usize) {
        let shape = Positive::from_ln(Dual2_64::new(self.shape.ln, 1.0, 0.0));
        for count in self.table.len() + 1..=terms {
            let count = Positive::new(Dual2_64::from(count as f64));
            let peaks = log_peak(count) + log_peak(count.times(shape)) - count.ln;
            let part = peaks - (shape.value + 1.0) * count.value * (count.ln - 1.0);
            let factor = self.table.last().map_or(0.0, |before| (part.re - before.0.re).exp());
            self.table.push((part, factor));
        }
    }

    /// The derivatives of the logarithm of a sum are the cumulants of its terms' derivatives.
    fn tabulated(&mut self, ln_rate: f64) -> [f64; 6] {
        let (rate, shape) = (ln_rate.exp(), self.shape.value);
        let precision = 1.0 + shape;
        self.extend_to((rate + 10.0 * (rate / precision).sqrt()) as usize + 24);
        let (peak, growth) = ((rate as usize).max(1) - 1, (precision * ln_rate).exp());
        let centre = self.table[peak].0;
        // Sums of the terms, times powers of their distance and their slope from the peak's.
        let mut sums = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        let mut add = |i: usize, term: f64| {
            let (part, distance) = (self.table[i].0, i as f64 - peak as f64);
            let shift = shape * ln_rate * distance;
            let slope = shift + (part.v1 - centre.v1);
            let bend = slope * slope + shift + (part.v2 - centre.v2);
            let factors = [1.0, distance, slope, distance * distance, distance * slope, bend];
            sums.iter_mut().zip(factors).for_each(|(sum, factor)| *sum += term * factor);
            term > 0.1 * NEGLIGIBLE
        };
        let mut term = 1.0;
        for i in peak + 1..self.table.len() {
            term *= growth * self.table[i].1;
            if !add(i, term) {
                break;
            }
        }
        term = 1.0;
        for i in (0..peak).rev() {
            term *= 1.0 / (growth * self.table[i + 1].1);
            if !add(i, term) {
                break;
            }
        }
        let [_, distance, slope, square, cross, bend] = sums.map(|sum| sum / sums[0]);
        let count = peak as f64 + 1.0;
        let (excess, gain) = (count + distance - rate, count * ln_rate - rate);
        [
            precision * gain + centre.re + sums[0].ln(),
            precision * excess,
            shape * gain + centre.v1 + slope,
            precision * (precision * (square - distance * distance) - rate),
            shape * excess + precision * (cross - distance * slope),
            shape * gain + centre.v2 + bend - slope * slope,
        ]
    }
}
