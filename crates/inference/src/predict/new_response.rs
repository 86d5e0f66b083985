//! Prediction intervals: the quantiles of a new response, allowing for the error of its mean.

use loglik_blocks::Buffer;
use loglik_families::{Censoring, Derivatives, Dispersion, Family, Support};
use loglik_likelihood::Result;
use loglik_optim::find_root_from;
use loglik_table::Table;

use super::GroupEffects;
use crate::inference::refused;
use crate::outcome::normal_rule;
use crate::replay::{Replay, row_of};

/// An error of the mean below this share of the response's spread moves no limit by 1 in 5,000.
const NEGLIGIBLE: f64 = 0.02;

/// What the distribution of a new response needs beside its predictors.
pub(super) struct NewResponse<'a> {
    family: &'a dyn Family,
    weights: Option<Buffer<f64>>,
    /// The variance of the random effects, if the row's group is a new one.
    new_effects: Option<Vec<f64>>,
    /// Whether the response is normal round its predictor, so that the interval is exact.
    normal: bool,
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
        let normal = replay.family.properties().dispersion == Some(Dispersion::Sigma)
            || spec.kind == loglik_families::Kind::Normal && spec.censoring == Censoring::None;
        Ok(Self {
            family: replay.family.as_ref(),
            weights: replay.weights(table)?,
            new_effects: unknown.map(|all| all.variance(replay.theta, table)).transpose()?,
            normal: normal && replay.is_linear(),
        })
    }

    /// The limits for the table's `row`, which is at `place` in the block `eta`, and whose first
    /// predictor has an error of this `variance`.
    pub(super) fn limits(
        &self,
        row: usize,
        eta: &[&[f64]],
        place: usize,
        variance: f64,
        (level, critical): (f64, f64),
    ) -> (f64, f64) {
        let eta = row_of(&eta[..self.family.predictors().len()], place);
        let weight = self.weights.as_ref().map_or(1.0, |all| all[row]);
        let variance = variance + self.new_effects.as_ref().map_or(0.0, |all| all[row]);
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
        self.family.mean(&block, Some(&[weight]), 1, &mut mean);
        let steepness = mean.first(0)[0].abs() * (variance / own[0]).sqrt();
        // Without a finite variance the tails are so heavy that the plain rule resolves them.
        let steepness = if steepness > 0.0 { steepness } else { 1.0 };
        let law = Mixture { family: self.family, eta, weight, error: variance.sqrt(), steepness };
        let tail = 0.5 * (1.0 - level);
        (law.quantile(tail).unwrap_or(f64::NAN), law.quantile(1.0 - tail).unwrap_or(f64::NAN))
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
}

impl Mixture<'_> {
    fn quantile(&self, probability: f64) -> Option<f64> {
        let plain = self.family.quantile(probability, &self.eta, self.weight)?;
        if self.steepness < NEGLIGIBLE {
            return Some(plain);
        }
        let other = self.family.quantile(1.0 - probability, &self.eta, self.weight)?;
        let support = self.family.properties().support;
        // A discrete response is searched for among its steps, the root being where one rises.
        let steps = match support {
            Support::Count => Some(1.0),
            Support::Proportion => Some(self.weight),
            _ => None,
        };
        let rule = normal_rule(self.steepness, 0.0);
        let gap = |y: f64| {
            let y = steps.map_or(y, |steps| (y * steps + 0.5).floor() / steps);
            self.lower_tail(y, &rule) - probability
        };
        let width = (other - plain).abs().max(steps.map_or(0.0, f64::recip)).max(1e-9);
        let step = width * self.steepness.min(1.0) * if gap(plain) < 0.0 { 0.25 } else { -0.25 };
        let tolerance = steps.map_or(1e-9 * width, |steps| 0.25 / steps);
        let root = find_root_from(gap, plain, step, 200, tolerance)?;
        let (least, most) = support.range();
        let root = steps.map_or(root, |steps| (root * steps).ceil() / steps);
        Some(if root < least + tolerance { least } else { root.min(most) })
    }

    fn lower_tail(&self, y: f64, rule: &[(f64, f64)]) -> f64 {
        let (least, most) = self.family.properties().support.range();
        if y < least || y >= most {
            return f64::from(y >= most);
        }
        let ((low, high), mut eta) = (self.family.domain(), self.eta.clone());
        let at_node = |&(z, weight): &(f64, f64)| {
            eta[0] = (self.eta[0] + z * self.error).max(low).min(high);
            weight * self.family.tails(y, &eta, self.weight).map_or(f64::NAN, |x| x.lower.exp())
        };
        rule.iter().map(at_node).sum()
    }
}
