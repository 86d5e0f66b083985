//! A curve's effective degrees of freedom, and the test that it is zero.
//!
//! The test is Wald's, on as many of the best-determined directions of the curve's fitted values as
//! it has degrees of freedom, the last of them counting in part. Its null distribution is
//! approximated by the chi-squared or F with the same two moments.
//! Source: Wood (2013), Biometrika 100, 221-228.

use loglik_likelihood::wald;
use loglik_linalg::{Matrix, SymmetricEigen, dot};

/// The posterior of the coefficients.
pub(super) struct Posterior<'a> {
    pub(super) mode: &'a [f64],
    pub(super) penalties: &'a [f64],
    /// The information without the penalty.
    pub(super) information: &'a Matrix,
    pub(super) covariance: &'a Matrix,
    /// The factor by which the covariance is to be multiplied.
    pub(super) scale: f64,
    /// The degrees of freedom of an estimated dispersion.
    pub(super) df: Option<f64>,
}

/// A statistic, which is an F if there is a dispersion, with its degrees of freedom and p-value.
pub(super) struct Test {
    pub(super) statistic: f64,
    pub(super) df: f64,
    pub(super) p_value: f64,
}

impl Posterior<'_> {
    /// The trace of 2F - FF over `own` coefficients, for F = I - VS: their degrees of freedom once
    /// the bias of smoothing is taken out.
    fn rank(&self, own: &[usize]) -> f64 {
        let spill = |a: usize| {
            dot(self.penalties, &Vec::from_iter(self.covariance.column(a).iter().map(|v| v * v)))
        };
        own.iter().map(|&a| 1.0 - self.penalties[a] * spill(a)).sum()
    }

    /// The curve's fitted values along the axes of their covariance, each over its standard error,
    /// the axis of most variance first.
    fn standardised(&self, own: &[usize]) -> Option<Vec<f64>> {
        let root = SymmetricEigen::new(&self.information.select(own, own))?
            .apply(|value| value.max(0.0).sqrt());
        let fitted = root.times(&Vec::from_iter(own.iter().map(|&a| self.mode[a])));
        let SymmetricEigen { values, vectors } =
            SymmetricEigen::new(&root.around(&self.covariance.select(own, own)))?;
        let least = 1e-14 * values.last()?;
        let score = |j: usize| dot(vectors.column(j), &fitted) / (self.scale * values[j]).sqrt();
        Some((0..own.len()).rev().filter(|&j| values[j] > least).map(score).collect())
    }

    /// Tests that the `own` coefficients are all zero.
    pub(super) fn test(&self, own: &[usize]) -> Option<Test> {
        let scores = self.standardised(own).filter(|scores| !scores.is_empty())?;
        let rank = self.rank(own).max(1.0).min(scores.len() as f64);
        let (whole, part) = (rank as usize, rank.fract());
        let (last, next) = (scores[whole - 1], *scores.get(whole).unwrap_or(&0.0));
        let centre = dot(&scores[..whole], &scores[..whole]) + part * next * next;
        // The last two axes have no signs of their own, so both relative signs are tried.
        let swing = (2.0 * part * (1.0 - part)).sqrt() * last * next;
        let p_value = |statistic: f64| wald::joint_p(statistic.max(0.0), rank, self.df);
        let statistic = if self.df.is_some() { centre / rank } else { centre };
        Some(Test {
            statistic,
            df: rank,
            p_value: 0.5 * (p_value(centre + swing) + p_value(centre - swing)),
        })
    }
}
