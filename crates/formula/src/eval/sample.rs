//! Statistics of a column's values, each counted as often as its row's frequency says.
//!
//! Quantiles are type 7 of Hyndman and Fan (1996), The American Statistician 50, 361-365.

use std::ops::Range;

use foldhash::HashSet;
use loglik_blocks::fold;

use super::value::GRAIN;

/// The values that a function learns from. A missing one counts for nothing.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    values: &'a [f64],
    frequency: Option<&'a [f64]>,
}

/// `--where` sees the rows before a frequency that is missing, negative or infinite is dealt with.
fn counts(frequency: f64) -> bool {
    frequency > 0.0 && frequency < f64::INFINITY
}

impl<'a> Sample<'a> {
    pub(crate) fn new(values: &'a [f64], frequency: Option<&'a [f64]>) -> Self {
        Self { values, frequency }
    }

    /// The values that count among `rows`, each with its frequency.
    fn counted(self, rows: Range<usize>) -> impl Iterator<Item = (f64, f64)> + use<'a> {
        let pair = move |row: usize| (self.values[row], self.frequency.map_or(1.0, |all| all[row]));
        rows.map(pair).filter(|&(x, times)| !x.is_nan() && counts(times))
    }

    fn all(self) -> impl Iterator<Item = (f64, f64)> + use<'a> {
        self.counted(0..self.values.len())
    }

    pub(super) fn sum(self, term: impl Fn(f64) -> f64 + Sync) -> f64 {
        let leaf = |rows: Range<usize>| match self.frequency {
            None => self.values[rows].iter().filter(|x| !x.is_nan()).map(|&x| term(x)).sum(),
            Some(_) => self.counted(rows).map(|(x, times)| times * term(x)).sum(),
        };
        fold(self.values.len(), GRAIN, leaf, |left: f64, right| left + right)
    }

    pub(super) fn count(self) -> f64 {
        self.sum(|_| 1.0)
    }

    pub(super) fn mean(self) -> f64 {
        let n = self.count();
        let rough = self.sum(|x| x) / n;
        rough + self.sum(|x| x - rough) / n
    }

    /// The sum of squares about `centre`, over one less than the count; not finite unless that is
    /// positive.
    pub(super) fn mean_square(self, centre: f64) -> f64 {
        self.sum(|x| (x - centre) * (x - centre)) / (self.count() - 1.0).max(0.0)
    }

    pub(super) fn variance(self) -> f64 {
        self.mean_square(self.mean())
    }

    /// The least and the greatest value.
    pub(crate) fn range(self) -> [f64; 2] {
        let widen = |[low, high]: [f64; 2], x: f64| [low.min(x), high.max(x)];
        let empty = [f64::INFINITY, f64::NEG_INFINITY];
        match self.frequency {
            None => self.values.iter().copied().fold(empty, widen),
            Some(_) => self.all().map(|(x, _)| x).fold(empty, widen),
        }
    }

    pub(super) fn has_distinct(self, wanted: usize) -> bool {
        let mut seen = HashSet::default();
        self.all().any(|(x, _)| seen.insert((x + 0.0).to_bits()) && seen.len() >= wanted)
    }

    /// The quantiles at `probabilities` in [0, 1]; NaN if there is no value.
    pub(super) fn quantiles(self, probabilities: &[f64]) -> Vec<f64> {
        self.quantiles_within([f64::NEG_INFINITY, f64::INFINITY], probabilities)
    }

    /// The same of only the values from `low` to `high`.
    pub(super) fn quantiles_within(self, [low, high]: [f64; 2], probabilities: &[f64]) -> Vec<f64> {
        let inside = |x: &f64| (low..=high).contains(x);
        if self.frequency.is_some() {
            let ranked = Ranked::new(self.all().filter(|(x, _)| inside(x)).collect());
            return probabilities.iter().map(|&p| ranked.quantile(p)).collect();
        }
        let mut sorted: Vec<f64> = self.values.iter().copied().filter(inside).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        probabilities.iter().map(|&p| sorted_quantile(&sorted, p)).collect()
    }
}

pub(crate) fn sorted_quantile(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * sorted.len().saturating_sub(1) as f64;
    match (sorted.get(position.floor() as usize), sorted.get(position.ceil() as usize)) {
        (Some(&below), Some(&above)) => between(below, above, position.fract()),
        _ => f64::NAN,
    }
}

fn between(below: f64, above: f64, share: f64) -> f64 {
    if below == above { below } else { (1.0 - share) * below + share * above }
}

/// Distinct values in order, laid end to end, each as long as its frequency.
///
/// A quantile is their mean over a window of one row, which slides from the first end to the last.
/// For whole frequencies that is the quantile of the repeated values, to the last digit.
struct Ranked {
    /// Each value, and where it ends.
    steps: Vec<(f64, f64)>,
    /// 1, or a frequency that is less, so that the extremes stay the quantiles at 0 and 1.
    window: f64,
}

impl Ranked {
    fn new(mut steps: Vec<(f64, f64)>) -> Self {
        steps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        steps.dedup_by(|next, kept| {
            let tied = next.0 == kept.0;
            kept.1 += if tied { next.1 } else { 0.0 };
            tied
        });
        let (mut window, mut end) = (1.0_f64, 0.0);
        for (_, length) in &mut steps {
            window = window.min(*length);
            end += *length;
            *length = end;
        }
        Self { steps, window }
    }

    fn quantile(&self, probability: f64) -> f64 {
        let Some(&(greatest, total)) = self.steps.last() else { return f64::NAN };
        let start = probability * (total - self.window);
        match self.steps[self.steps.partition_point(|&(_, end)| end <= start)..] {
            [(below, end), (above, _), ..] if probability < 1.0 => {
                between(below, above, ((start - (end - self.window)) / self.window).clamp(0.0, 1.0))
            }
            _ => greatest,
        }
    }
}
