//! Denominator degrees of freedom for tests of the mean.
//! Sources: Fai and Cornelius (1996), Journal of Statistical Computation and Simulation 54;
//! Kenward and Roger (1997), Biometrics 53; Halekoh and Højsgaard (2014), JSS 59(9).

use loglik_likelihood::{Denominator, choices};
use loglik_linalg::{Cholesky, Matrix, SymmetricEigen, axpy, dot};
use serde::{Deserialize, Serialize};

use super::Evaluation;
use super::marginal::{Point, inner};
use crate::effects::semidefinite_factor;

/// The share of a variance that is added to it for a difference of second order.
const SPACING: f64 = 3e-5;

choices! {
    /// How the degrees of freedom of t and F tests are approximated.
    Ddf {
        /// By matching the moments of each contrast's variance.
        Satterthwaite = "satterthwaite",
        /// By Kenward and Roger's method, which also widens the standard errors.
        KenwardRoger = "kenward-roger",
    }
}

/// How uncertain the coefficients' covariance is, which is all that either method needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Freedom {
    method: Ddf,
    /// inverse(X' inverse(V) X).
    covariance: Matrix,
    /// Its change with each of some independent errors of the variance parameters, of unit size.
    changes: Vec<Matrix>,
}

impl Freedom {
    /// Also gives the covariance that tests use. `errors` is a root of the covariance of the
    /// natural parameters and, last, log sigma^2.
    pub(super) fn new(method: Ddf, here: &Evaluation<'_>, errors: &Matrix) -> (Self, Matrix) {
        let (unit, last) = (&here.projection.covariance, here.working.len());
        let own: Vec<usize> = (0..unit.rows()).collect();
        let sensitivities: Vec<Matrix> =
            here.factored.sensitivities().iter().map(|all| all.select(&own, &own)).collect();
        let (covariance, mut changes) = (here.covariance(), Vec::new());
        let mut excess = Matrix::zeros(own.len(), own.len());
        for error in (0..errors.columns())
            .map(|j| errors.column(j))
            .filter(|error| error.iter().any(|x| *x != 0.0))
        {
            let mut along = Matrix::zeros(own.len(), own.len());
            sensitivities
                .iter()
                .zip(error)
                .for_each(|(sensitivity, weight)| along.add_scaled(*weight, sensitivity));
            if method == Ddf::KenwardRoger {
                excess.add_scaled(-1.0, &along.around(unit));
            }
            let mut change = unit.around(&along);
            change.scale(here.sigma.powi(2));
            change.add_scaled(error[last], &covariance);
            changes.push(change);
        }
        let mut adjusted = covariance.clone();
        if method == Ddf::KenwardRoger {
            // The terms in the scale cancel.
            let root = Matrix::from_fn(last, errors.columns(), |i, j| errors[(i, j)]);
            excess.add_scaled(1.0, &here.factored.adjustment(&root).select(&own, &own));
            adjusted.add_scaled(2.0 * here.sigma.powi(2), &unit.around(&excess));
        }
        (Self { method, covariance, changes }, adjusted)
    }

    /// The method.
    pub(crate) fn method(&self) -> Ddf {
        self.method
    }

    /// The degrees of freedom of one contrast, on which the methods agree.
    pub(super) fn of_contrast(&self, contrast: &[f64]) -> f64 {
        let size = contrast.iter().fold(f64::MIN_POSITIVE, |size, weight| size.max(weight.abs()));
        let contrast: Vec<f64> = contrast.iter().map(|weight| weight / size).collect();
        let variance = self.covariance.quadratic_form(&contrast);
        2.0 / self
            .changes
            .iter()
            .map(|change| (change.quadratic_form(&contrast) / variance).powi(2))
            .sum::<f64>()
    }

    /// The reference distribution for the rows of `contrasts`; none if they weigh more than the mean.
    pub(super) fn denominator(&self, contrasts: &Matrix) -> Option<Denominator> {
        let width = self.covariance.rows();
        let square = |matrix: &Matrix| (matrix.rows(), matrix.columns()) == (width, width);
        let beyond = contrasts.as_slice().get(width * contrasts.rows()..)?;
        if beyond.iter().any(|weight| *weight != 0.0)
            || !self.changes.iter().chain([&self.covariance]).all(square)
        {
            return None;
        }
        let contrasts =
            self.independent(&Matrix::from_fn(contrasts.rows(), width, |i, j| contrasts[(i, j)]))?;
        let each: Vec<f64> =
            (0..contrasts.rows()).map(|i| self.of_contrast(&contrasts.row(i))).collect();
        let found = match (self.method, &each[..]) {
            (_, []) => return None,
            (_, &[df]) => Denominator { df, scale: 1.0 },
            (Ddf::Satterthwaite, _) => Denominator { df: pooled(&each), scale: 1.0 },
            (Ddf::KenwardRoger, _) => self
                .kenward_roger(&contrasts)
                .unwrap_or(Denominator { df: pooled(&each), scale: 1.0 }),
        };
        (found.df > 0.0 && found.df.is_finite()).then_some(found)
    }

    /// Uncorrelated contrasts of variance 1 that span the same: their principal components, unless
    /// the rows are in units so unlike that only those of their correlations keep the rank.
    fn independent(&self, contrasts: &Matrix) -> Option<Matrix> {
        let components = |contrasts: &Matrix| {
            let SymmetricEigen { values, vectors } =
                SymmetricEigen::new(&contrasts.around(&self.covariance))?;
            let least = 1e-11 * values.last()?;
            let kept: Vec<usize> = (0..values.len()).filter(|&k| values[k] > least).collect();
            Some(
                Matrix::from_fn(kept.len(), values.len(), |k, i| {
                    vectors[(i, kept[k])] / values[kept[k]].sqrt()
                })
                .product(contrasts),
            )
        };
        let scales = contrasts.around(&self.covariance).diagonal().into_iter();
        let scales: Vec<f64> = scales
            .map(|variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 })
            .collect();
        let standardised = components(&Matrix::from_diagonal(&scales).product(contrasts))?;
        components(contrasts)
            .filter(|plain| plain.rows() == standardised.rows())
            .or(Some(standardised))
    }

    /// For uncorrelated contrasts of variance 1; none where the moments match no F distribution.
    fn kenward_roger(&self, contrasts: &Matrix) -> Option<Denominator> {
        let changes: Vec<Matrix> =
            self.changes.iter().map(|change| contrasts.around(change)).collect();
        let a1: f64 = changes.iter().map(|change| change.trace().powi(2)).sum();
        let a2: f64 = changes.iter().map(|change| inner(change, change)).sum();
        let q = contrasts.rows() as f64;
        let b = (a1 + 6.0 * a2) / (2.0 * q);
        let g = ((q + 1.0) * a1 - (q + 4.0) * a2) / ((q + 2.0) * a2);
        let [c1, c2, c3] = [g, q - g, q + 2.0 - g].map(|c| c / (3.0 * q + 2.0 * (1.0 - g)));
        let rho = ((1.0 - a2 / q) / (1.0 - c2 * b)).powi(2) * (1.0 + c1 * b) / (1.0 - c3 * b) / q;
        let df = 4.0 + (q + 2.0) / (q * rho - 1.0);
        let scale = df * (1.0 - a2 / q) / (df - 2.0);
        // With two degrees of freedom exactly, the ratios are all 0 / 0.
        ((1.0 - a2 / q).abs() > 1e-4 && df > 0.0 && scale > 0.0)
            .then_some(Denominator { df, scale })
    }
}

/// The degrees of freedom of the F whose mean is that of the mean of independent squared t's.
fn pooled(each: &[f64]) -> f64 {
    let (least, most) = each
        .iter()
        .fold((f64::MAX, 0.0), |(least, most): (f64, f64), df| (least.min(*df), most.max(*df)));
    if least <= 2.0 {
        return most.min(2.0);
    }
    let excess: f64 = each.iter().map(|df| 2.0 / (df - 2.0)).sum();
    2.0 + 2.0 * each.len() as f64 / excess
}

impl Evaluation<'_> {
    /// A root of the covariance of the natural parameters and log sigma^2, given that of the
    /// working coordinates and log sigma.
    pub(super) fn natural_errors(&self, covariance: &Matrix) -> Matrix {
        let mut jacobian = Matrix::from_diagonal(&vec![2.0; covariance.rows()]);
        jacobian.set_block(0, 0, &self.likelihood.variance.jacobian(&self.working));
        jacobian.product(&semidefinite_factor(covariance))
    }

    /// The same by the expected information of the restricted likelihood, for random effects alone.
    ///
    /// V is linear in G, so that information is minus half the derivative of trace(P V_i), where P is
    /// the restricted likelihood's projection. The differences only add variance to G, and so exist
    /// on a boundary too.
    pub(super) fn expected_errors(&self) -> Option<Matrix> {
        let (likelihood, last) = (self.likelihood, self.working.len());
        let (entries, point) =
            (likelihood.variance.entries(), likelihood.variance.point(&self.working));
        let groupings = likelihood.variance.random.as_ref()?.0.groupings();
        let traces = |here: &Evaluation<'_>| here.factored.gradient(&here.root(true, &[]));
        let (here, sizes) = (traces(self), self.factored.gradient(&self.root(false, &[])));
        let (mut directions, mut slopes) =
            (Matrix::identity(last + 1), Matrix::zeros(last + 1, last + 1));
        for (j, entry) in entries.iter().enumerate() {
            let (own, mut vector) =
                (&groupings[entry.grouping], vec![0.0; groupings[entry.grouping].width()]);
            let mine =
                || entries.iter().enumerate().filter(|(_, other)| other.grouping == entry.grouping);
            for (i, other) in mine().filter(|(_, other)| {
                other.row == other.column && [entry.row, entry.column].contains(&other.row)
            }) {
                vector[other.row] = (own.levels as f64 / sizes[i]).sqrt();
            }
            mine().for_each(|(i, other)| {
                directions[(i, j)] = vector[other.row] * vector[other.column]
            });
            let out = slopes.column_mut(j);
            axpy(0.75 / SPACING, &here, out);
            for (steps, weight) in [(1.0, -1.0), (2.0, 0.25)] {
                let moved = widened(&point, entry.grouping, steps * SPACING, &vector);
                axpy(
                    weight / SPACING,
                    &traces(&likelihood.at_point(&self.working, &moved, Some(1.0))?),
                    out,
                );
            }
            out[last] = 0.5 * dot(&here, directions.column(j));
        }
        axpy(0.5, &here, slopes.column_mut(last));
        slopes[(last, last)] = 0.5 * likelihood.contrasts();
        let known = usize::from(likelihood.variance.sigma.is_some());
        let free: Vec<usize> = (0..=last - known).collect();
        let mut root = directions.transpose().select(&free, &Vec::from_iter(0..=last));
        Cholesky::new(&directions.transposed_product(&slopes).select(&free, &free))?
            .forward_matrix(&mut root);
        Some(root.transpose())
    }
}

/// The point with `size` times vv' added to one grouping's G.
fn widened(point: &Point, grouping: usize, size: f64, vector: &[f64]) -> Point {
    let (mut point, mut covariance) =
        (point.clone(), point.factors[grouping].product_transposed(&point.factors[grouping]));
    covariance.add_outer(size, vector, vector);
    point.factors[grouping] = semidefinite_factor(&covariance);
    point
}
