//! Looks for a higher maximum of the restricted likelihood than the one that a climb reached.
//!
//! A weak, fast wave gives two maxima: one takes it for noise, and the other follows it. Each
//! smoothing parameter is scanned on the last expansion, which takes no pass over the rows, and
//! only a second peak there is climbed to.

use loglik_optim::{Solution, Status};

use super::laplace::Expansion;
use super::objectives::Restricted;
use super::search::Search;

/// The scan's offsets from the logarithm of a first smoothing parameter: 1.5 apart, from -6 to 12.
const OFFSETS: [f64; 13] = [-6.0, -4.5, -3.0, -1.5, 0.0, 1.5, 3.0, 4.5, 6.0, 7.5, 9.0, 10.5, 12.0];
/// A peak this far below the maximum may yet be higher, once the other parameters follow it.
const PROMISING: f64 = 1.5;
/// A climb that ends this far below a first smoothing parameter has left Laplace's method behind.
const RUNAWAY: f64 = 15.0;
/// The most multiply-adds that the scans may take.
const BUDGET: f64 = 2e10;

/// A climb of the restricted likelihood, and its last expansion.
pub(super) type Summit = (Solution, Expansion);

impl Search<'_> {
    /// The highest of `best` and the rivals that the scans about the `first` arguments show.
    pub(super) fn highest(&self, mut best: Summit, first: &[f64]) -> Summit {
        let free =
            Vec::from_iter((0..self.space.fixed.len()).filter(|&j| self.space.fixed[j].is_none()));
        if (free.len() * OFFSETS.len()) as f64 * (self.space.width() as f64).powi(3) > BUDGET {
            return best;
        }
        for &j in &free {
            let Some(start) = self.second_peak(&best, j, first[j]) else { continue };
            let is_better = |(rival, _): &Summit| {
                matches!(rival.status, Status::Converged | Status::Diverging | Status::Singular)
                    && rival.value > best.0.value + 1e-6
                    && free.iter().all(|&k| rival.theta[k] > first[k] - RUNAWAY)
            };
            if let Some(mut rival) = self.climb(best.1.clone(), &start).ok().filter(is_better) {
                rival.0.iterations += best.0.iterations;
                best = rival;
            }
        }
        best
    }

    /// The arguments at the highest promising peak along parameter `j`, other than the summit's own.
    fn second_peak(
        &self,
        (solution, expansion): &Summit,
        j: usize,
        first: f64,
    ) -> Option<Vec<f64>> {
        let surrogate = Restricted::new(None, &self.space, expansion.clone(), 0.0);
        let at = |logarithm: f64| {
            [&solution.theta[..j], &[logarithm], &solution.theta[j + 1..]].concat()
        };
        let value = |logarithm: f64| {
            surrogate.sums(&at(logarithm)).map_or(f64::NEG_INFINITY, |sums| sums.value)
        };
        let scan = OFFSETS.map(|offset| (first + offset, value(first + offset)));
        // The summit's own peak is the one that no valley parts from it.
        let is_apart = |&i: &usize| {
            let is_between = |x: f64| (x - scan[i].0) * (x - solution.theta[j]) < 0.0;
            scan.iter()
                .any(|&(x, height)| is_between(x) && height < scan[i].1.min(solution.value) - 1e-3)
        };
        let promising =
            (1..scan.len()).filter(is_apart).filter(|&i| scan[i].1 > solution.value - PROMISING);
        promising.max_by(|&a, &b| scan[a].1.total_cmp(&scan[b].1)).map(|i| at(scan[i].0))
    }
}
