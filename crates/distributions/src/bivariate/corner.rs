//! The bivariate normal distribution function, to an absolute error near 1e-16.
//!
//! The density is integrated over the correlation, as in Drezner and Wesolowsky (1990), Journal of
//! Statistical Computation and Simulation 35. Here the variable is t with rho = 2t / (1 + t^2), which
//! needs no sine, and a strong correlation is first split into two weak ones.

use std::f64::consts::FRAC_1_PI;

use crate::Expansion;
use crate::quadrature::{NODES, WEIGHTS};
use crate::special::{elementary::exp, normal::density_and_cdf};

/// Up to this correlation the rule of 16 points is exact to rounding.
const STRONG: f64 = 0.85;

/// P(X <= h, Y <= k), with what gives all its derivatives.
pub(super) struct Corner {
    pub(super) limits: [f64; 2],
    pub(super) rho: f64,
    pub(super) value: f64,
    /// The slopes in h and k.
    pub(super) edges: [f64; 2],
    pub(super) density: f64,
}

impl Corner {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn at(h: f64, k: f64, rho: f64) -> Self {
        let root = ((1.0 - rho) * (1.0 + rho)).sqrt();
        let (density, cdf) = margins([h, k, (k - rho * h) / root, (h - rho * k) / root]);
        let value = if rho.abs() <= STRONG {
            cdf[0] * cdf[1] + excess(h, k, rho / (1.0 + root))
        } else if rho > 0.0 {
            strong(h, k, rho)
        } else {
            cdf[0] - strong(h, -k, -rho)
        };
        Self {
            limits: [h, k],
            rho,
            value: if root > 0.0 { value } else { f64::NAN },
            edges: [density[0] * cdf[2], density[1] * cdf[3]],
            density: density[0] * density[2] / root,
        }
    }

    /// As a function of (h, k, rho).
    #[inline(always)]
    pub(super) fn expansion(&self) -> Expansion<3> {
        let Self { limits: [h, k], rho, value, edges, density } = *self;
        let precision = ((1.0 - rho) * (1.0 + rho)).recip();
        let (along_h, along_k) = ((rho * k - h) * precision, (rho * h - k) * precision);
        let with_rho = [along_h, along_k, along_h * along_k + rho * precision];
        let with_rho = [density * with_rho[0], density * with_rho[1], density * with_rho[2]];
        let second = [
            [-h * edges[0] - rho * density, density, with_rho[0]],
            [density, -k * edges[1] - rho * density, with_rho[1]],
            with_rho,
        ];
        Expansion { value, first: [edges[0], edges[1], density], second }
    }
}

/// The normal density and distribution function at four points, which fill one vector.
#[cfg_attr(not(debug_assertions), inline(always))]
fn margins(points: [f64; 4]) -> ([f64; 4], [f64; 4]) {
    let (mut density, mut cdf) = ([0.0; 4], [0.0; 4]);
    for i in 0..4 {
        (density[i], cdf[i]) = density_and_cdf(points[i]);
    }
    (density, cdf)
}

/// What the correlation with t = `end` adds to the probability of independent variables.
#[cfg_attr(not(debug_assertions), inline(always))]
fn excess(h: f64, k: f64, end: f64) -> f64 {
    let (squares, product) = (0.5 * (h * h + k * k), 2.0 * h * k);
    let mut terms = [0.0; NODES.len()];
    for i in 0..NODES.len() {
        let t = end * NODES[i];
        let (plus, minus) = (1.0 + t * t, (1.0 - t * t) * (1.0 - t * t));
        let inverse = 1.0 / (plus * minus);
        let exponent = (product * t - squares * plus) * plus * plus * inverse;
        terms[i] = WEIGHTS[i] * minus * inverse * exp(exponent);
    }
    let mut sums = [0.0; 4];
    for i in 0..4 {
        sums[i] = (terms[i] + terms[i + 8]) + (terms[i + 4] + terms[i + 12]);
    }
    ((sums[0] + sums[2]) + (sums[1] + sums[3])) * end * FRAC_1_PI
}

/// Where X - Y is below h - k only Y <= k matters, and elsewhere only X <= h. That difference is
/// weakly correlated with either.
#[cfg_attr(not(debug_assertions), inline(always))]
fn strong(h: f64, k: f64, rho: f64) -> f64 {
    let weak = (0.5 * (1.0 - rho)).sqrt();
    let (split, end) = (0.5 * (h - k) / weak, -weak / (1.0 + (0.5 * (1.0 + rho)).sqrt()));
    let (_, cdf) = margins([split, k, -split, h]);
    (cdf[0] * cdf[1] + excess(split, k, end)) + (cdf[2] * cdf[3] + excess(-split, h, end))
}
