//! Normal pairs of one variance, through the squares of the sum and the difference of their residuals.

use std::f64::consts::TAU;

use loglik_distributions::{Expansion, Real};

use crate::choices::Margin;

/// The log density of a pair, or of its difference, at one correlation.
#[derive(Clone, Copy)]
pub(crate) struct Squares {
    /// What the squared sum takes from it, and what the squared difference does.
    pub(crate) weights: [f64; 2],
    /// The slopes of the logarithms of those weights in the correlation.
    pub(crate) rates: [f64; 2],
    /// The responses whose density it is: 2, or 1 for a difference.
    responses: f64,
}

impl Squares {
    #[inline(always)]
    pub(crate) fn new(margin: Margin, precision: f64, rho: f64) -> Self {
        let whole = margin == Margin::Normal;
        let (together, apart) = (f64::from(whole) / (1.0 + rho), (1.0 - rho).recip());
        Self {
            weights: [0.25 * precision * together, 0.25 * precision * apart],
            rates: [-together, apart],
            responses: 1.0 + f64::from(whole),
        }
    }

    /// The log density of so many `pairs` with these totals of squares, in log sigma and the correlation.
    #[inline(always)]
    pub(super) fn density(&self, ln_sigma: f64, pairs: f64, squares: [f64; 2]) -> Expansion<2> {
        let ([sums, gaps], [a, b]) = (self.weighted(squares), self.rates);
        let volume = if self.responses == 2.0 { -a / TAU } else { 0.5 };
        let constant = 0.5 * Real::ln(volume * b / TAU) - self.responses * ln_sigma;
        let with_both = 2.0 * (sums * a + gaps * b);
        let bend = (0.5 * pairs - 2.0 * sums) * a * a + (0.5 * pairs - 2.0 * gaps) * b * b;
        Expansion {
            value: pairs * constant - sums - gaps,
            first: [
                2.0 * (sums + gaps) - self.responses * pairs,
                0.5 * (pairs * (a + b) - with_both),
            ],
            second: [[-4.0 * (sums + gaps), with_both], [with_both, bend]],
        }
    }

    /// The slope in a row's predictor, and its derivative in the correlation, given the sum of its
    /// residual and its partner's, and their difference.
    #[inline(always)]
    pub(super) fn pull(&self, residuals: [f64; 2]) -> [f64; 2] {
        let [of_sum, of_gap] = self.weighted(residuals);
        [2.0 * (of_sum + of_gap), 2.0 * (of_sum * self.rates[0] + of_gap * self.rates[1])]
    }

    /// The second derivative in one row's predictor, and in both rows'.
    #[inline(always)]
    pub(super) fn bends(&self) -> [f64; 2] {
        let [of_sum, of_gap] = self.weights;
        [-2.0 * (of_sum + of_gap), 2.0 * (of_gap - of_sum)]
    }

    #[inline(always)]
    fn weighted(&self, [sum, gap]: [f64; 2]) -> [f64; 2] {
        [self.weights[0] * sum, self.weights[1] * gap]
    }
}
