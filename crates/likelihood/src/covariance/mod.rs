//! Covariances from the information and the scores of independent units, for every method.
//! Source: Zeileis, Köll and Graham (2020), Journal of Statistical Software 95(1).

mod units;

use loglik_linalg::Matrix;
use loglik_table::Factor;

pub use units::Units;

use crate::{Error, Fit, Method, Result, Vcov};

/// With fewer groups or clusters than this, standard errors from their spread tend to be too small.
pub const FEW_UNITS: usize = 30;

/// What a covariance is made from, at the estimate.
#[derive(Clone, Copy)]
pub struct Sandwich<'a> {
    /// The inverse of the information, in the directions that the constraints leave free.
    pub bread: &'a Matrix,
    /// The number of those directions.
    pub parameters: usize,
    /// The scores.
    pub units: &'a dyn Units,
    /// Up to two ways in which the units are clustered.
    pub clusters: &'a [Factor],
}

impl Sandwich<'_> {
    /// Sets the fit's covariance, with the degrees of freedom and the notes that go with it.
    ///
    /// A model-based covariance is the bread itself, as is a bootstrap's until it is resampled.
    /// Coordinates of the fit beyond those of the bread are taken as fixed.
    pub fn apply(&self, kind: Vcov, fit: &mut Fit) -> Result<()> {
        let nobs = self.units.total();
        let small_sample = |used: f64| (nobs - used) / (nobs - self.parameters as f64);
        let sandwich = |meat: Matrix, factor: f64| {
            let mut covariance = self.bread.around(&meat);
            covariance.scale(factor);
            covariance
        };
        let covariance = match kind {
            Vcov::Observed | Vcov::Expected | Vcov::Model | Vcov::Bootstrap => self.bread.clone(),
            Vcov::Opg => self.inverse_outer_product()?,
            Vcov::Hc0 | Vcov::Robust => sandwich(self.units.outer_product(), 1.0),
            Vcov::Hc1 => sandwich(self.units.outer_product(), small_sample(0.0)),
            Vcov::Hc2 => sandwich(self.units.leveraged_outer_product(1)?, 1.0),
            Vcov::Hc3 => sandwich(self.units.leveraged_outer_product(2)?, 1.0),
            Vcov::Cluster => {
                let factor =
                    if fit.method == Method::LeastSquares { small_sample(1.0) } else { 1.0 };
                sandwich(self.clustered_meat(fit)?, factor)
            }
            Vcov::ManclDerouen => {
                let way_out = "use it with --method quasi --corr, or use --vcov hc3 or cluster";
                return Err(Error::Refused(format!(
                    "--vcov mancl-derouen is for estimating equations: {way_out}"
                )));
            }
        };
        let mut whole = Matrix::zeros(fit.theta.len(), fit.theta.len());
        whole.set_block(0, 0, &covariance);
        (fit.covariance, fit.vcov) = (whole.is_finite().then_some(whole), kind);
        Ok(())
    }

    /// With B = RR' the bread, this is R inverse(R'MR) R', which keeps to the free directions.
    fn inverse_outer_product(&self) -> Result<Matrix> {
        let singular = || {
            Error::Data(
                "the scores are collinear, so --vcov opg does not exist: use --vcov observed"
                    .into(),
            )
        };
        let eigen = loglik_linalg::SymmetricEigen::new(self.bread).ok_or_else(singular)?;
        let fixed = self.bread.rows().saturating_sub(self.parameters);
        let root = |i, j: usize| eigen.vectors[(i, fixed + j)] * eigen.values[fixed + j].sqrt();
        let root = Matrix::from_fn(self.bread.rows(), self.bread.rows() - fixed, root);
        let inner = root.transpose().around(&self.units.outer_product());
        Ok(root.around(&loglik_linalg::Cholesky::new(&inner).ok_or_else(singular)?.inverse()))
    }

    fn clustered_meat(&self, fit: &mut Fit) -> Result<Matrix> {
        let fewest = self.clusters.iter().map(|clusters| clusters.levels.len()).min();
        let fewest =
            fewest.ok_or_else(|| Error::Refused("--vcov cluster needs --cluster COLUMN".into()))?;
        if fewest < 2 {
            return Err(Error::Data(
                "--cluster has one cluster among the rows used, and needs at least two".into(),
            ));
        }
        if fewest < FEW_UNITS {
            fit.notes.push(format!(
                "With only {fewest} clusters, clustered standard errors tend to be too small."
            ));
        }
        fit.df = fit.df.map(|_| fewest as f64 - 1.0);
        let scaled = |codes: &[u32], count: usize| {
            let mut meat = self.units.clustered_outer_product(codes, count);
            meat.scale(count as f64 / (count as f64 - 1.0));
            meat
        };
        let mut meat = scaled(&self.clusters[0].codes, self.clusters[0].levels.len());
        if let [first, second] = self.clusters {
            let (cells, count) = intersect(&first.codes, &second.codes);
            meat.add_scaled(1.0, &scaled(&second.codes, second.levels.len()));
            meat.add_scaled(-1.0, &scaled(&cells, count));
        }
        Ok(meat)
    }
}

/// Numbers the pairs of codes that occur.
fn intersect(first: &[u32], second: &[u32]) -> (Vec<u32>, usize) {
    let mut seen = std::collections::HashMap::with_hasher(foldhash::fast::FixedState::default());
    let cell = |pair: (&u32, &u32)| {
        let next = seen.len() as u32;
        *seen.entry((*pair.0, *pair.1)).or_insert(next)
    };
    let cells = first.iter().zip(second).map(cell).collect();
    (cells, seen.len())
}
