//! The further maxima of a spatial likelihood.
//!
//! That of a weak field has a plateau without correlation, and may rise from it at any range.

use std::ops::Range;

use loglik_correlation::Structure;
use loglik_likelihood::Result;
use loglik_optim::{Constraint, Objective, Options, Order, Solution, maximise};

use super::climb::{AVERAGE_STEPS, SAME};
use super::{Evaluation, LinearLikelihood};

/// A field is weak if its log-likelihood is within this of the plateau's.
const WEAK: f64 = 6.0;
/// The logarithms of the ranges that are scanned, relative to the field's extent.
const RANGES: [f64; 15] =
    [-9.0, -7.5, -6.75, -6.0, -5.25, -4.5, -3.75, -3.0, -2.25, -1.5, -0.75, 0.0, 1.0, 3.0, 6.0];
/// The nugget's shares that are scanned. A large field has only the first.
const SHARES: [f64; 4] = [0.97, 0.75, 0.35, 0.02];
/// The logits of a nugget's share that is small, but not as good as none.
const SMALL: Range<f64> = -12.0..-3.0;
/// Beyond this multiple of the extent, rounding hides the likelihood's curvature in the range.
const DWARFS: f64 = 100.0;

impl LinearLikelihood {
    /// The highest of `best` and a field's other maxima. Where that is a limit, `options` come to hold it.
    pub(super) fn best_of_field(&self, best: Solution, options: &mut Options) -> Result<Solution> {
        if !matches!(self.variance.structure(), Structure::Spatial { .. }) {
            return Ok(best);
        }
        let best = self.or_weak(self.or_without_nugget(best, options), options)?;
        Ok(self.or_endless(best, options))
    }

    /// A maximum without a nugget may lie beside one with a small nugget.
    fn or_without_nugget(&self, best: Solution, options: &Options) -> Solution {
        let share = self.variance.random_dimension() + 1;
        // Little of a long range's variance shows within the field.
        let seen = best.theta[share] + best.theta[share - 1].max(0.0);
        if !(self.is_cheap() && SMALL.contains(&seen)) {
            return best;
        }
        let mut start = best.theta.clone();
        start[share] = self.variance.structure().ranges()[1].bounds().0;
        match maximise(self, &start, options) {
            Ok(end) if end.value > best.value + SAME => end.after(best),
            _ => best,
        }
    }

    /// A range that dwarfs the field is infinite, whatever the last digits of the likelihood say.
    pub(super) fn or_endless(&self, best: Solution, options: &mut Options) -> Solution {
        let structure @ Structure::Spatial { .. } = self.variance.structure() else { return best };
        let range = self.variance.random_dimension();
        let (endless, reached) = (structure.ranges()[0].bounds().1, best.theta[range]);
        if reached < DWARFS.ln() || reached >= endless && best.converged() {
            return best;
        }
        self.or_held(best, (range, endless), 100.0 * SAME, options)
    }

    /// A field without any correlation has no range, so the solver wanders until it is held at that limit.
    fn or_weak(&self, best: Solution, options: &mut Options) -> Result<Solution> {
        let Some((level, limit)) = self.plateau(&best.theta) else { return Ok(best) };
        if level < best.value - if self.is_cheap() { WEAK } else { SAME } {
            return Ok(best);
        }
        let scan = self.scan(&best.theta);
        let is_peak = |&k: &usize| {
            let mut near = scan[k.saturating_sub(1)..].iter().take(2 + k.min(1));
            scan[k].0 > level + SAME && near.all(|other| other.0 <= scan[k].0)
        };
        let ends =
            (0..scan.len()).filter(is_peak).flat_map(|k| maximise(self, &scan[k].1, options));
        let higher = ends.filter(|end| end.value > best.value + SAME);
        if let Some(highest) = higher.max_by(|a, b| a.value.total_cmp(&b.value)) {
            return Ok(highest.after(best));
        }
        if level < best.value - SAME {
            return Ok(best);
        }
        let own = (self.variance.random_dimension()..).take(2);
        options
            .constraints
            .extend(own.map(|j| Constraint::bound(limit.len(), j, limit[j], limit[j])));
        Ok(maximise(self, &limit, options)?.after(best))
    }

    /// The likelihood of a held sigma that only the bound on the range makes too large. Where the mean
    /// absorbs an endless field, as under REML, a longer range allows any sigma.
    pub(super) fn beyond_longest_range(
        &self,
        here: &Evaluation<'_>,
        options: &Options,
    ) -> Option<f64> {
        let structure @ Structure::Spatial { .. } = self.variance.structure() else {
            return None;
        };
        let (range, whole) = (self.variance.random_dimension(), here.whole());
        let longest =
            Some(whole[range]).filter(|&own| own > structure.ranges()[0].bounds().1 - 1e-6)?;
        // At this range the field is one constant, whose variance matters unless the mean absorbs it.
        let [less, more] = [0.0, -1.0].map(|share| self.with_field(&here.working, [50.0, share]).0);
        if (less - more).abs() > SAME {
            return None;
        }
        // Wherever this climb ends, a longer range attains its value.
        let mut options = Options { max_iterations: AVERAGE_STEPS, ..self.bounded(options) };
        options.constraints.push(Constraint::bound(here.working.len(), range, longest, longest));
        let mut start = here.working.clone();
        start[range + 1] = start[range + 1].max(SMALL.start);
        let free = self.at(&maximise(self, &start, &options).ok()?.theta)?;
        let [held, best] = [whole, free.whole()].map(|whole| self.variance.reported(&whole)[0]);
        (held > best).then(|| free.value())
    }

    /// Points of a weak field at each range that the data allow, or of an endless one at its extent, as a
    /// fit's `theta`. With a parameter held, any of them may lead to the highest maximum.
    pub(super) fn rival_starts(&self, best: &[f64]) -> Vec<Vec<f64>> {
        let floor = self.evaluate(best, Order::Value).value - WEAK;
        let Some((level, _)) = self.plateau(best) else { return Vec::new() };
        if level <= floor {
            let (range, mut shorter) = (self.variance.random_dimension(), best.to_vec());
            (shorter[range], shorter[range + 1]) = (0.0, best[range + 1] + best[range]);
            let is_endless = best[range] > DWARFS.ln();
            return Vec::from_iter(is_endless.then(|| Some(self.at(&shorter)?.theta())).flatten());
        }
        let allowed = self.scan(best).into_iter().filter(|(value, _)| *value > floor);
        let step = if self.is_cheap() { 1 } else { 3 };
        allowed.step_by(step).filter_map(|(_, working)| Some(self.at(&working)?.theta())).collect()
    }

    /// The value and the point at which a field has no correlation; none if there is no field.
    fn plateau(&self, working: &[f64]) -> Option<(f64, Vec<f64>)> {
        let structure @ Structure::Spatial { .. } = self.variance.structure() else { return None };
        let ranges = structure.ranges();
        Some(self.with_field(working, [ranges[0].bounds().0, ranges[1].bounds().1]))
    }

    /// The value and the point of the best share at each range.
    fn scan(&self, working: &[f64]) -> Vec<(f64, Vec<f64>)> {
        let (share, tried) =
            (self.variance.structure().ranges()[1], if self.is_cheap() { SHARES.len() } else { 1 });
        let best_at = |k: usize| {
            let at = |&own: &f64| self.with_field(working, [RANGES[k], share.coordinate(own)]);
            SHARES[..tried].iter().map(at).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        self.each(RANGES.len(), best_at).into_iter().flatten().collect()
    }

    fn with_field(&self, working: &[f64], field: [f64; 2]) -> (f64, Vec<f64>) {
        let mut point = working.to_vec();
        point[self.variance.random_dimension()..][..2].copy_from_slice(&field);
        (self.evaluate(&point, Order::Value).value, point)
    }
}
