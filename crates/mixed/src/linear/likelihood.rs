//! The full or restricted likelihood of a linear model, with the mean and the scale profiled out.
//! Sources: Harville (1977), JASA 72; Gilmour, Thompson and Cullis (1995), Biometrics 51.

use std::f64::consts::TAU;
use std::sync::Arc;

use loglik_correlation::Structure;
use loglik_likelihood::{Error, Fit, Result};
use loglik_linalg::{Basis, Matrix, Qr, dot};
use loglik_optim::{Constraint, Objective, Order, Sums};

use super::checks::check_width;
use super::data::{Data, Observations};
use super::grouped::Grouped;
use super::marginal::{Factored, Marginal, Point};
use super::mean::{Mean, Projection};
use super::sparse::Sparse;
use super::start::random_start;
use super::variance::Variance;

/// The likelihood of the variance model, as an [`Objective`] in its working coordinates.
///
/// The gradient is exact, and the curvature is the average of the observed and expected
/// information, which costs no more than the gradient. Cloning copies no row.
#[derive(Clone)]
pub struct LinearLikelihood {
    pub(super) data: Arc<Data>,
    pub(super) variance: Arc<Variance>,
    pub(super) marginal: Arc<dyn Marginal>,
    pub(super) mean: Mean,
    pub(super) restricted: bool,
    /// The random effects' coordinates by the method of moments.
    pub(super) random_start: Vec<f64>,
}

impl LinearLikelihood {
    /// Summarises the rows. `constraints` are on the coefficients of their design.
    pub fn new(
        rows: &Observations,
        variance: Variance,
        restricted: bool,
        constraints: &[Constraint],
    ) -> Result<Self> {
        check_width(rows, &variance)?;
        let data = Arc::new(Data::new(rows)?);
        let (marginal, random_start): (Arc<dyn Marginal>, _) =
            match (&variance.random, &variance.residual) {
                (Some((effects, _)), None) => {
                    let sparse = Sparse::new(data.clone(), effects.clone(), variance.entries());
                    let start = random_start(&data, &variance, Some(sparse.moments()));
                    (Arc::new(sparse), start)
                }
                (random, Some((layout, correlated))) => {
                    let random =
                        (random.as_ref().map(|(effects, _)| effects.clone()), variance.entries());
                    let (count, units) = variance.units(rows.response.len());
                    let grouped = Grouped::new(
                        data.clone(),
                        random,
                        (layout, *correlated.structure()),
                        (count, &units),
                    )?;
                    (Arc::new(grouped), random_start(&data, &variance, None))
                }
                (None, None) => {
                    return Err(Error::Refused(
                        "a mixed model needs a random term, such as (1 | group), or --corr".into(),
                    ));
                }
            };
        let mean = Mean::new(constraints, &data.shift);
        Ok(Self { data, variance: Arc::new(variance), marginal, mean, restricted, random_start })
    }

    /// What turns a restricted likelihood of the working columns of `basis` into that of the data's
    /// own, whose coefficients `fit` lists.
    pub fn constant(&self, basis: &Basis, fit: &Fit) -> f64 {
        if !self.restricted {
            return 0.0;
        }
        let Some(free) = &self.mean.free else { return -0.5 * basis.log_determinant_shift() };
        // Under equalities, the contrasts are to be orthonormal in the data's own coefficients.
        let weights: Vec<_> =
            fit.coefficients.iter().map(|own| own.estimand.dense_weights(free.rows())).collect();
        let original = Matrix::from_columns(free.rows(), &weights).transposed_product(free);
        Qr::new(&original).r().diagonal().iter().map(|pivot| pivot.abs().ln()).sum()
    }

    /// The best mean and scale at these working coordinates; `None` outside the domain.
    pub fn at(&self, working: &[f64]) -> Option<Evaluation<'_>> {
        self.at_point(working, &self.variance.point(working), self.variance.sigma)
    }

    pub(super) fn at_point(
        &self,
        working: &[f64],
        point: &Point,
        sigma: Option<f64>,
    ) -> Option<Evaluation<'_>> {
        let factored = self.marginal.factor(point)?;
        let projection = self.mean.project(factored.cross())?;
        let sigma = sigma.unwrap_or_else(|| (projection.squares / self.contrasts()).sqrt());
        Some(Evaluation {
            likelihood: self,
            working: working.to_vec(),
            factored,
            projection,
            sigma,
        })
    }

    /// The number of values whose density this is.
    pub(super) fn contrasts(&self) -> f64 {
        self.data.nobs - if self.restricted { self.mean.rank() as f64 } else { 0.0 }
    }

    /// The sums in the working coordinates, from those that have log sigma last.
    pub(super) fn without_scale(&self, mut sums: Sums) -> Sums {
        let (last, profiled) = (self.variance.dimension(), self.variance.sigma.is_none());
        sums.gradient.truncate(last);
        sums.information = sums.information.map(|whole| {
            let share = if profiled { whole[(last, last)].recip() } else { 0.0 };
            Matrix::from_fn(last, last, |i, j| {
                whole[(i, j)] - share * whole[(i, last)] * whole[(j, last)]
            })
        });
        sums
    }
}

impl Objective for LinearLikelihood {
    fn dimension(&self) -> usize {
        self.variance.dimension()
    }

    fn evaluate(&self, working: &[f64], order: Order) -> Sums {
        self.at(working).map_or_else(Sums::outside, |here| self.without_scale(here.sums(order)))
    }
}

/// The likelihood with log sigma as a last coordinate, for constraints that involve it.
pub(super) struct WithScale<'a>(pub(super) &'a LinearLikelihood);

impl<'a> WithScale<'a> {
    pub(super) fn at(&self, whole: &[f64]) -> Option<Evaluation<'a>> {
        let (log_sigma, working) = whole.split_last()?;
        self.0.at_point(working, &self.0.variance.point(working), Some(log_sigma.exp()))
    }
}

impl Objective for WithScale<'_> {
    fn dimension(&self) -> usize {
        self.0.dimension() + 1
    }

    fn evaluate(&self, whole: &[f64], order: Order) -> Sums {
        let mut sums = self.at(whole).map_or_else(Sums::outside, |here| here.sums(order));
        let variance = &self.0.variance;
        // V is linear in a field's variance and its nugget, so holding either bends nothing. This cancels
        // the bend that such an equality has in these coordinates.
        if let (structure @ Structure::Spatial { .. }, Some(information)) =
            (variance.structure(), &mut sums.information)
        {
            let share = variance.random_dimension() + 1;
            let slope = structure.ranges()[1].natural(whole[share])[1];
            information[(share, share)] += 0.5 * slope * sums.gradient[whole.len() - 1];
        }
        sums
    }
}

/// The model at one value of the working coordinates.
pub struct Evaluation<'a> {
    pub(super) likelihood: &'a LinearLikelihood,
    pub(super) working: Vec<f64>,
    pub(super) factored: Box<dyn Factored + 'a>,
    pub(super) projection: Projection,
    pub(super) sigma: f64,
}

impl Evaluation<'_> {
    /// The residual standard deviation.
    pub fn sigma(&self) -> f64 {
        self.sigma
    }

    /// The coefficients of the design.
    pub fn coefficients(&self) -> Vec<f64> {
        self.likelihood.mean.coefficients(&self.projection)
    }

    /// Their covariance, inverse(X' inverse(V) X).
    pub(crate) fn covariance(&self) -> Matrix {
        let mut covariance = self.projection.covariance.clone();
        covariance.scale(self.sigma.powi(2));
        covariance
    }

    /// The conditional modes b of the random effects, in the units of the response.
    pub fn modes(&self) -> Vec<f64> {
        self.factored.modes(&self.projection.combination)
    }

    /// The log-likelihood. A restricted one is for the design's working columns.
    pub(crate) fn value(&self) -> f64 {
        let LinearLikelihood { data, restricted, .. } = self.likelihood;
        let determinants = self.factored.log_determinant() - data.log_weights
            + if *restricted { self.projection.log_determinant } else { 0.0 };
        -0.5 * (self.likelihood.contrasts() * (TAU.ln() + 2.0 * self.sigma.ln())
            + determinants
            + self.standardised_squares())
    }

    /// The score and the information of the mean at these coefficients.
    pub(super) fn mean_sums(&self, coefficients: &[f64]) -> (Vec<f64>, Matrix) {
        let (own, mut cross) =
            (Vec::from_iter(0..coefficients.len()), self.factored.cross().clone());
        let changes =
            self.likelihood.data.shift.iter().zip(coefficients).map(|(shift, value)| shift - value);
        cross.scale(self.sigma.powi(-2));
        (
            cross.times(&Vec::from_iter(changes.chain([1.0])))[..own.len()].to_vec(),
            cross.select(&own, &own),
        )
    }

    /// The working coordinates, and log sigma.
    pub(super) fn whole(&self) -> Vec<f64> {
        self.working.iter().copied().chain([self.sigma.ln()]).collect()
    }

    pub(super) fn standardised_squares(&self) -> f64 {
        self.projection.squares / self.sigma.powi(2)
    }

    /// The root of the coefficients' covariance that the restricted likelihood's determinant has,
    /// as combinations of D's columns, and then the `further` ones.
    pub(super) fn root(&self, restricted: bool, further: &[Vec<f64>]) -> Matrix {
        let (root, count) =
            (&self.projection.root, if restricted { self.projection.root.columns() } else { 0 });
        let entry = |i: usize, j: usize| match j.checked_sub(count) {
            Some(j) => further[j][i],
            None => root.column(j).get(i).copied().unwrap_or(0.0),
        };
        Matrix::from_fn(root.rows() + 1, count + further.len(), entry)
    }

    /// The value, the gradient and the average information, in the working coordinates and log sigma.
    pub(super) fn sums(&self, order: Order) -> Sums {
        let mut sums = Sums { value: self.value(), ..Sums::default() };
        if order == Order::Value {
            return sums;
        }
        let variance = &self.likelihood.variance;
        let residuals =
            [self.projection.combination.iter().map(|weight| weight / self.sigma).collect()];
        let mut natural =
            self.factored.gradient(&self.root(self.likelihood.restricted, &residuals));
        natural.iter_mut().for_each(|slope| *slope *= -0.5);
        let jacobian = variance.jacobian(&self.working);
        sums.gradient = jacobian.transposed_times(&natural);
        sums.gradient.push(self.standardised_squares() - self.likelihood.contrasts());
        if order == Order::Hessian {
            let mut information = self.average_information(&jacobian);
            variance.add_bend(&natural, &mut information);
            sums.information = Some(information);
        }
        sums
    }

    fn average_information(&self, jacobian: &Matrix) -> Matrix {
        let (Projection { combination, covariance, squares, .. }, last) =
            (&self.projection, self.working.len());
        let (mut average, pulls) = self.factored.average(combination);
        let on_mean = Matrix::from_fn(last, covariance.rows(), |i, j| pulls[(j, i)]);
        average.add_scaled(-1.0, &on_mean.around(covariance));
        let average = jacobian.transpose().around(&average);
        let with_scale = jacobian.transposed_times(&Vec::from_iter(
            (0..last).map(|i| dot(pulls.column(i), combination)),
        ));
        let entry = |i: usize, j: usize| match (i.min(j) == last, i.max(j) == last) {
            (true, _) => 2.0 * squares,
            (_, true) => with_scale[i.min(j)],
            _ => 0.5 * average[(i, j)],
        };
        Matrix::from_fn(last + 1, last + 1, |i, j| entry(i, j) / self.sigma.powi(2))
    }
}
