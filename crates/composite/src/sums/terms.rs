//! One pair's log density or log-probability, with two derivatives.

use std::f64::consts::TAU;

use loglik_distributions::{BivariateNormal, Expansion};

use super::squares::Squares;
use crate::choices::Margin;

/// The place of the correlation among a term's variables. The two rows' predictors come before it.
pub(super) const RHO: usize = 2;

/// A function of two predictors, their correlation, and `N - 3` coordinates of `theta`.
pub(super) trait Term<const N: usize>: Sync {
    /// The term of two rows, and the coordinate of each variable after [`RHO`].
    fn at(&self, rows: [usize; 2], eta: [f64; 2], rho: f64) -> (Expansion<N>, [usize; N]);
}

/// One standard deviation.
#[derive(Clone, Copy)]
pub(super) struct Deviation {
    pub(super) coordinate: usize,
    pub(super) ln: f64,
    pub(super) inverse: f64,
}

impl Deviation {
    pub(super) fn new(theta: &[f64], coordinate: usize) -> Self {
        Self { coordinate, ln: theta[coordinate], inverse: (-theta[coordinate]).exp() }
    }
}

/// Two normal responses.
pub(super) struct Normal<'a> {
    pub(super) y: &'a [f64],
    pub(super) deviations: Vec<Deviation>,
    /// Which deviation each row has, if there are several.
    pub(super) times: Option<&'a [u32]>,
}

impl Term<5> for Normal<'_> {
    #[inline(always)]
    fn at(&self, rows: [usize; 2], eta: [f64; 2], rho: f64) -> (Expansion<5>, [usize; 5]) {
        let own = rows.map(|row| self.deviations[self.times.map_or(0, |all| all[row] as usize)]);
        let z = [0, 1].map(|a| (self.y[rows[a]] - eta[a]) * own[a].inverse);
        let precision = ((1.0 - rho) * (1.0 + rho)).recip();
        // Minus the slopes in z, and how those slopes change with rho.
        let pull = [0, 1].map(|a| (z[a] - rho * z[1 - a]) * precision);
        let turn = [0, 1].map(|a| (pull[1 - a] - rho * pull[a]) * precision);
        let squares = z[0] * pull[0] + z[1] * pull[1];
        let mut term = Expansion::constant(
            0.5 * (precision.ln() - squares) - TAU.ln() - own[0].ln - own[1].ln,
        );
        term.first[RHO] = rho * precision + pull[0] * pull[1];
        term.second[RHO][RHO] =
            precision * (1.0 + 2.0 * rho * rho * precision) - turn[0] * pull[1] - turn[1] * pull[0];
        // Each other variable, with the z that it lowers and how fast.
        let movers = [(0, 0, own[0].inverse), (1, 1, own[1].inverse), (3, 0, z[0]), (4, 1, z[1])];
        for (variable, a, rate) in movers {
            term.first[variable] = pull[a] * rate;
            (term.second[variable][RHO], term.second[RHO][variable]) =
                (-turn[a] * rate, -turn[a] * rate);
            for (other, b, other_rate) in movers {
                let bend = if a == b { -precision } else { rho * precision };
                term.second[variable][other] = bend * rate * other_rate;
            }
        }
        for a in 0..2 {
            term.second[a][3 + a] -= term.first[a];
            term.second[3 + a][a] -= term.first[a];
            term.second[3 + a][3 + a] -= term.first[3 + a];
            term.first[3 + a] -= 1.0;
        }
        (term, [0, 0, 0, own[0].coordinate, own[1].coordinate])
    }
}

/// The difference of two normal responses, whose variance is 2 sigma^2 (1 - rho).
pub(super) struct Difference<'a> {
    pub(super) y: &'a [f64],
    pub(super) deviation: Deviation,
}

impl Term<4> for Difference<'_> {
    #[inline(always)]
    fn at(&self, rows: [usize; 2], eta: [f64; 2], rho: f64) -> (Expansion<4>, [usize; 4]) {
        let Deviation { coordinate, ln, inverse } = self.deviation;
        let gap = (self.y[rows[0]] - self.y[rows[1]]) - (eta[0] - eta[1]);
        let squares = Squares::new(Margin::Difference, inverse * inverse, rho);
        let Expansion { value, first, second } = squares.density(ln, 1.0, [0.0, gap * gap]);
        let ([pull, turn], [bend, across]) = (squares.pull([0.0, gap]), squares.bends());
        let term = Expansion {
            value,
            first: [pull, -pull, first[1], first[0]],
            second: [
                [bend, across, turn, -2.0 * pull],
                [across, bend, -turn, 2.0 * pull],
                [turn, -turn, second[1][1], second[1][0]],
                [-2.0 * pull, 2.0 * pull, second[0][1], second[0][0]],
            ],
        };
        (term, [0, 0, 0, coordinate])
    }
}

/// Two responses that are 1 where a latent normal variable is positive.
pub(super) struct Binary<'a> {
    pub(super) y: &'a [f64],
}

impl Term<3> for Binary<'_> {
    #[inline(always)]
    fn at(&self, rows: [usize; 2], eta: [f64; 2], rho: f64) -> (Expansion<3>, [usize; 3]) {
        let (first, second) = (2.0 * self.y[rows[0]] - 1.0, 2.0 * self.y[rows[1]] - 1.0);
        let signs = [first, second, first * second];
        let mut term =
            BivariateNormal { rho: signs[RHO] * rho }.log_cdf(first * eta[0], second * eta[1]);
        for a in 0..3 {
            term.first[a] *= signs[a];
            for b in 0..3 {
                term.second[a][b] *= signs[a] * signs[b];
            }
        }
        (term, [0; 3])
    }
}

/// Two responses that say between which thresholds a latent normal variable lies.
pub(super) struct Ordinal<'a> {
    pub(super) y: &'a [f64],
    pub(super) thresholds: &'a [f64],
    /// The coordinate of the first threshold.
    pub(super) offset: usize,
}

impl Term<7> for Ordinal<'_> {
    #[inline(always)]
    fn at(&self, rows: [usize; 2], eta: [f64; 2], rho: f64) -> (Expansion<7>, [usize; 7]) {
        let levels = rows.map(|row| self.y[row] as usize);
        let cut = |a: usize, index: usize, open: f64| {
            self.thresholds.get(index).unwrap_or(&open) - eta[a]
        };
        let low = [0, 1].map(|a| cut(a, levels[a].wrapping_sub(1), f64::NEG_INFINITY));
        let high = [0, 1].map(|a| cut(a, levels[a], f64::INFINITY));
        let cuts = BivariateNormal { rho }.log_probability(low, high);
        // A predictor lowers both of its row's cuts.
        let spread = |x: [f64; 5]| [-x[0] - x[3], -x[1] - x[4], x[RHO], x[0], x[1], x[3], x[4]];
        let half = cuts.second.map(spread);
        let second = std::array::from_fn(|a| spread(std::array::from_fn(|b| half[b][a])));
        // An open end has no derivative, so any coordinate serves it.
        let above = levels.map(|level| self.offset + level.min(self.thresholds.len() - 1));
        let below = levels.map(|level| self.offset + level.saturating_sub(1));
        let term = Expansion { value: cuts.value, first: spread(cuts.first), second };
        (term, [0, 0, 0, above[0], above[1], below[0], below[1]])
    }
}
