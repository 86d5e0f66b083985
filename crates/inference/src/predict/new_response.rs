//! Prediction intervals: the quantiles of a new response, allowing for the error of its mean.

use std::ops::Range;

use loglik_blocks::{Buffer, map_distinct};
use loglik_distributions::hermite_rule;
use loglik_families::{Censoring, Derivatives, Family, Rows, Support, Weights};
use loglik_likelihood::Result;
use loglik_linalg::axpy;
use loglik_optim::find_root_from;
use loglik_table::Table;

use super::GroupEffects;
use crate::inference::refused;
use crate::outcome::normal_rule;
use crate::replay::{Replay, row_of};

/// An error of the mean below this share of the response's spread moves no limit by 1 in 5,000.
const NEGLIGIBLE: f64 = 0.02;
/// Gauss-Hermite rules of so many points, each with the steepest mixture that it takes to 1e-8.
const GENTLE: [(usize, f64); 4] = [(3, 0.03), (4, 0.07), (6, 0.17), (9, 0.3)];

/// What the distribution of a new response needs beside its predictors.
pub(super) struct NewResponse<'a> {
    family: &'a dyn Family,
    weights: Option<Buffer<f64>>,
    /// The variance of the random effects, if the row's group is a new one.
    new_effects: Option<Vec<f64>>,
    /// Whether the response is normal round its predictor, so that the interval is exact.
    normal: bool,
    /// The nodes and weights of the [`GENTLE`] rules.
    rules: [Vec<(f64, f64)>; 4],
}

impl<'a> NewResponse<'a> {
    pub(super) fn new(
        replay: &'a Replay<'a>,
        table: &Table,
        effects: GroupEffects,
    ) -> Result<Self> {
        replay.require_distribution("--interval prediction", "use --interval confidence")?;
        if !replay.classes().is_empty() {
            return Err(refused(
                "a categorical response has no prediction interval; its predictions are the chances of its \
                 levels, which --interval confidence bounds",
            ));
        }
        let unknown = replay.effects().filter(|_| effects != GroupEffects::Predicted);
        let spec = &replay.regression.family;
        let weighted = |(z, log_weight): (f64, f64)| (z, (log_weight - 0.5 * z * z).exp());
        Ok(Self {
            family: replay.family.as_ref(),
            weights: replay.weights(table)?,
            new_effects: unknown.map(|all| all.variance(replay.theta, table)).transpose()?,
            normal: spec.is_linear_normal() && spec.censoring == Censoring::None,
            rules: GENTLE
                .map(|(points, _)| hermite_rule(points).into_iter().map(weighted).collect()),
        })
    }

    /// The limits for a block of the table's `rows`, given their predictors, the `variances` of the
    /// errors of the first, and their `criticals`.
    pub(super) fn limits(
        &self,
        rows: Range<usize>,
        eta: &[&[f64]],
        variances: &[f64],
        (level, criticals): (f64, &[f64]),
    ) -> Vec<(f64, f64)> {
        let eta = &eta[..self.family.predictors().len()];
        let weights = self.weights.as_ref().map(|all| &all[rows.clone()]);
        let mut variances = variances.to_vec();
        self.new_effects.iter().for_each(|all| axpy(1.0, &all[rows.clone()], &mut variances));
        let of_row = |row: usize| {
            let weight = weights.map_or(1.0, |all| all[row]);
            self.of_row(row_of(eta, row), (weight, variances[row]), (level, criticals[row]))
        };
        if self.normal {
            return (0..rows.len()).map(of_row).collect();
        }
        // Only the normal interval depends on the critical value.
        map_distinct(rows.len(), &[eta, &[&variances], weights.as_slice()].concat(), of_row)
    }

    /// The greater curvature in the first predictor at two responses. Excess zeros swell a response's
    /// variance, but leave its other values as sharply placed as they were.
    fn curvature(&self, eta: &[f64], weight: f64, y: [f64; 2]) -> f64 {
        let weight =
            if self.family.properties().weights == Weights::Multiplier { 1.0 } else { weight };
        let (eta, mut out) =
            (Vec::from_iter(eta.iter().map(|&eta| [eta; 2])), Derivatives::default());
        let rows = Rows { y: &y, upper: None, weight: Some(&[weight; 2]) };
        self.family.kernel(rows, &Vec::from_iter(eta.iter().map(|eta| &eta[..])), 2, &mut out);
        out.second(0, 0)
            .iter()
            .filter(|bend| bend.is_finite())
            .fold(0.0, |most, bend| most.max(-bend))
    }

    fn of_row(
        &self,
        eta: Vec<f64>,
        (weight, variance): (f64, f64),
        (level, critical): (f64, f64),
    ) -> (f64, f64) {
        if !(weight > 0.0 && variance.is_finite()) {
            return (f64::NAN, f64::NAN);
        }
        let (block, mut own): (Vec<&[f64]>, _) = (eta.chunks(1).collect(), [0.0]);
        self.family.variance(&block, Some(&[weight]), &mut own);
        if self.normal {
            let margin = critical * (own[0] + variance).sqrt();
            return (eta[0] - margin, eta[0] + margin);
        }
        let mut mean = Derivatives::default();
        self.family.mean(&block, Some(&[weight]), 2, &mut mean);
        let steepness = mean.first(0)[0].abs() * (variance / own[0]).sqrt();
        // Without a finite variance the tails are so heavy that the plain rule resolves them.
        let steepness = if steepness > 0.0 { steepness } else { 1.0 };
        let probabilities = [0.5 * (1.0 - level), 1.0 - 0.5 * (1.0 - level)];
        let [low, high] =
            probabilities.map(|p| self.family.quantile(p, &eta, weight).unwrap_or(f64::NAN));
        let steepness =
            steepness.max((variance * self.curvature(&eta, weight, [low, high])).sqrt());
        if steepness < NEGLIGIBLE {
            return (low, high);
        }
        // A very dispersed response still changes as its mean bends or nears zero, and one on the
        // whole line may have a core far narrower than its variance says.
        let [value, slope, bend] = [&[][..], &[0], &[0, 0]].map(|order| mean.get(order)[0].abs());
        let worst = steepness.max((slope / value).max(bend / slope) * variance.sqrt());
        let bounded = self.family.properties().support != Support::Real;
        let gentle = GENTLE.iter().position(|&(_, most)| bounded && worst <= most);
        let rule = gentle.map_or_else(|| normal_rule(steepness, 0.0), |at| self.rules[at].clone());
        let law =
            Mixture { family: self.family, eta, weight, error: variance.sqrt(), steepness, rule };
        let quantile =
            |probability, plain| law.quantile(probability, plain, high - low).unwrap_or(f64::NAN);
        (quantile(probabilities[0], low), quantile(probabilities[1], high))
    }
}

/// A row's distribution, mixed over a normal error of its first predictor.
struct Mixture<'a> {
    family: &'a dyn Family,
    eta: Vec<f64>,
    weight: f64,
    error: f64,
    /// The error of the mean over the standard deviation of the response.
    steepness: f64,
    rule: Vec<(f64, f64)>,
}

impl Mixture<'_> {
    /// The quantile, sought from the `plain` one of the unmixed distribution, whose interval has this `width`.
    fn quantile(&self, probability: f64, plain: f64, width: f64) -> Option<f64> {
        let (support, share) = (self.family.properties().support, self.steepness.min(1.0));
        let ((least, most), gap) = (support.range(), |y: f64| self.lower_tail(y) - probability);
        // Variances add, so a small error moves a limit by its square.
        let reach = 0.25 * share * share;
        if support.is_discrete() {
            let steps = if support == Support::Proportion { self.weight } else { 1.0 };
            let stride = (reach * width * steps).floor().max(1.0);
            let count = least_count(|count| gap(count / steps), (plain * steps).round(), stride)?;
            return Some((count / steps).min(most));
        }
        let (width, first) = (width.max(1e-9), gap(plain));
        let step = width * if first < 0.0 { reach } else { -reach };
        let gap = |y: f64| if y == plain { first } else { gap(y) };
        let root = find_root_from(gap, plain, step, 200, 1e-9 * width)?;
        Some(if root < least + 1e-9 * width { least } else { root.min(most) })
    }

    fn lower_tail(&self, y: f64) -> f64 {
        let (least, most) = self.family.properties().support.range();
        if y < least || y >= most {
            return f64::from(y >= most);
        }
        let ((low, high), mut eta) = (self.family.domain(), self.eta.clone());
        let mut tail = |z: f64| {
            eta[0] = (self.eta[0] + z * self.error).max(low).min(high);
            self.family.tails(y, &eta, self.weight).map_or(f64::NAN, |x| x.lower.exp())
        };
        let [first, inner @ .., last] = &self.rule[..] else { return f64::NAN };
        let ends = (tail(first.0), tail(last.0));
        first.1 * ends.0 + monotone_sum(inner, ends, &mut tail) + last.1 * ends.1
    }
}

/// A rule's sum for a monotone function whose values beyond its `ends` are known. A steep function
/// is level at most nodes, and is not evaluated there.
fn monotone_sum(
    rule: &[(f64, f64)],
    ends: (f64, f64),
    function: &mut impl FnMut(f64) -> f64,
) -> f64 {
    let varies = (ends.0 - ends.1).abs() > 1e-14;
    let (before, rest) = rule.split_at(rule.len() / 2);
    let Some((&(z, weight), after)) = rest.split_first().filter(|_| varies) else {
        return 0.5 * (ends.0 + ends.1) * rule.iter().map(|node| node.1).sum::<f64>();
    };
    let middle = function(z);
    monotone_sum(before, (ends.0, middle), function)
        + weight * middle
        + monotone_sum(after, (middle, ends.1), function)
}

/// The least whole number at which a rising `gap` is not negative, in doubling strides from
/// `start`. If that is the answer, it takes two evaluations.
fn least_count(gap: impl Fn(f64) -> f64, start: f64, mut stride: f64) -> Option<f64> {
    let (mut short, mut reached, mut count) = (-1.0, f64::INFINITY, start);
    while short < count && count < reached {
        let side = if gap(count).partial_cmp(&0.0)?.is_ge() { &mut reached } else { &mut short };
        *side = count;
        let middle = (0.5 * (short + reached)).floor();
        count =
            if count == short { middle.min(short + stride) } else { middle.max(reached - stride) };
        stride *= 2.0;
    }
    reached.is_finite().then_some(reached)
}

#[cfg(test)]
mod tests {
    use super::{least_count, monotone_sum};

    #[test]
    fn a_steep_function_is_summed_exactly_from_few_values() {
        let rule = Vec::from_iter((0..1000).map(|node| (f64::from(node), 1e-3)));
        let (step, mut calls) = (|z: f64| (z - 300.3).tanh(), 0);
        let sum = monotone_sum(&rule, (-1.0, 1.0), &mut |z| {
            calls += 1;
            step(z)
        });
        let plain: f64 = rule.iter().map(|&(z, weight)| weight * step(z)).sum();
        assert!((sum - plain).abs() < 1e-13 && calls < 60, "{sum}, {plain}, {calls}");
    }

    #[test]
    fn the_least_count_is_found_from_any_start() {
        for answer in [0.0, 1.0, 2.0, 37.0, 1e12] {
            for (start, stride) in [(0.0, 1.0), (1.0, 1.0), (37.0, 5.0), (1e15, 1.0)] {
                assert_eq!(least_count(|count| count - answer, start, stride), Some(answer));
            }
        }
        assert_eq!(least_count(|_| -1.0, 0.0, 1.0), None);
        assert_eq!(least_count(|_| f64::NAN, 0.0, 1.0), None);
    }
}
