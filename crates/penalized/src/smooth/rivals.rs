//! Looks for a higher maximum of the restricted likelihood than the one that a climb reached.
//!
//! A weak, fast wave gives two maxima: one takes it for noise, and the other follows it. Each
//! smoothing parameter is scanned on the last expansion, which takes no pass over the rows, and
//! only a second peak there is climbed to.

use loglik_optim::Solution;

use super::laplace::Expansion;
use super::random::Random;
use super::search::Search;

/// The scan's offsets from the logarithm of a first smoothing parameter: 1.5 apart, from -6 to 12.
const OFFSETS: [f64; 13] = [-6.0, -4.5, -3.0, -1.5, 0.0, 1.5, 3.0, 4.5, 6.0, 7.5, 9.0, 10.5, 12.0];
/// A peak this far below the maximum may yet be higher, once the other parameters follow it.
const PROMISING: f64 = 1.5;
/// A climb that ends this far below a first smoothing parameter has left Laplace's method behind.
const RUNAWAY: f64 = 15.0;
/// A large standard deviation of random effects, in that of one row's noise.
const LARGE_EFFECTS: f64 = 1.5;
/// The most multiply-adds that the scans may take.
const BUDGET: f64 = 2e10;

/// A climb of the restricted likelihood, and its last expansion.
pub(super) type Summit = (Solution, Expansion);

impl Search<'_> {
    /// The highest of `best` and the rivals that the scans about the `first` arguments show.
    pub(super) fn highest(&self, mut best: Summit, first: &[f64]) -> Summit {
        let free =
            Vec::from_iter((0..self.space.fixed.len()).filter(|&j| self.space.fixed[j].is_none()));
        let better = |best: Summit, start: &[f64]| {
            let is_better = |(rival, _): &Summit| {
                rival.status.is_at_rest()
                    && rival.value > best.0.value + 1e-6
                    && free.iter().all(|&k| rival.theta[k] > first[k] - RUNAWAY)
            };
            match self.climb(best.1.clone(), start).ok().filter(is_better) {
                Some((rival, expansion)) => (rival.after(best.0), expansion),
                None => best,
            }
        };
        for start in self.opposites(&best.0.theta, first) {
            best = better(best, &start);
        }
        if (free.len() * OFFSETS.len()) as f64 * (self.space.width() as f64).powi(3) > BUDGET {
            return best;
        }
        for &j in &free {
            if let Some(start) = self.second_peak(&best, j, first[j]) {
                best = better(best, &start);
            }
        }
        best
    }

    /// The `first` arguments, with random effects as unlike those of `found` as very unequal groups call for.
    fn opposites(&self, found: &[f64], first: &[f64]) -> Vec<Vec<f64>> {
        let Some(Random { terms, effects }) = self.random else { return Vec::new() };
        let offset = found.len() - terms.covariances.dimension();
        let opposites = terms.covariances.opposites(effects, &found[offset..], LARGE_EFFECTS);
        opposites.iter().map(|own| [&first[..offset], own].concat()).collect()
    }

    /// The arguments at the highest promising peak along parameter `j`, other than the summit's own.
    fn second_peak(&self, summit: &Summit, j: usize, first: f64) -> Option<Vec<f64>> {
        let (own, top) = (summit.0.theta[j], summit.0.value);
        let visit =
            |offset: &f64| Some((first + offset, self.forecast(summit, j, first + offset)?));
        let scan: Vec<(f64, (f64, Vec<f64>))> = OFFSETS.iter().filter_map(visit).collect();
        // The summit's own peak is the one that no valley parts from it.
        let is_apart = |at: f64, height: f64| {
            scan.iter()
                .any(|(x, (low, _))| (x - at) * (x - own) < 0.0 && *low < height.min(top) - 1e-3)
        };
        let promising = scan
            .iter()
            .filter(|(at, (height, _))| *height > top - PROMISING && is_apart(*at, *height));
        promising
            .map(|(_, found)| found)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|found| found.1.clone())
    }

    /// The restricted likelihood with parameter `j` at `logarithm`, and its arguments. A dispersion
    /// follows the penalised deviance, since what is not signal is noise.
    fn forecast(
        &self,
        (solution, expansion): &Summit,
        j: usize,
        logarithm: f64,
    ) -> Option<(f64, Vec<f64>)> {
        let (space, mut arguments) = (&self.space, solution.theta.clone());
        arguments[j] = logarithm;
        let peak = expansion.peak(space, &arguments)?;
        let value = expansion.restricted(space, &arguments, &peak, &peak.factor.inverse()).value;
        let Some(form) = self.dispersion else { return Some((value, arguments)) };
        let loss =
            expansion.height(&expansion.peak(space, &solution.theta)?) - expansion.height(&peak);
        let ratio = Some(1.0 + 2.0 * loss / self.nobs).filter(|ratio| *ratio > 0.0)?;
        arguments[..space.fixed.len()].iter_mut().for_each(|logarithm| *logarithm -= ratio.ln());
        arguments[space.fixed.len()] += form.predictor(ratio);
        Some((value + loss - 0.5 * self.nobs * ratio.ln(), arguments))
    }
}
