//! What the restricted likelihood needs from the rows: their sums, and how their information moves.
//!
//! Source: Wood, Pya and Säfken (2016), Journal of the American Statistical Association 111, 1548-1563.

use loglik_families::Derivatives;
use loglik_likelihood::{Accumulator, Likelihood, RowBlock};
use loglik_linalg::{Matrix, added};
use loglik_optim::{Objective, Order, Sums};

/// Which second derivatives an information is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Curvature {
    Observed,
    Expected,
    /// A cheap stand-in that is never indefinite.
    Scoring,
}

impl Curvature {
    /// Writes the block's second derivatives.
    pub(super) fn evaluate(self, likelihood: &Likelihood<'_>, block: &mut RowBlock<'_>) {
        let (family, rows, eta) = (likelihood.family, block.response, block.eta);
        match self {
            Self::Observed => family.evaluate(rows, eta, 2, block.derivatives),
            Self::Expected => family.expected(rows, eta, block.derivatives),
            Self::Scoring => family.scoring(rows, eta, block.derivatives),
        }
    }
}

/// The part of Laplace's approximation that comes from the information: minus half its log
/// determinant, which is the logarithm of the volume that the posterior fills.
#[derive(Clone, Debug, Default)]
pub(super) struct Volume {
    /// The random effects' share of it. That of the coefficients is the caller's.
    pub(super) value: f64,
    /// The gradient of the whole in every coordinate, at a fixed penalty.
    pub(super) slope: Vec<f64>,
    /// Its gradient in the random terms' coordinates alone, at fixed weights.
    pub(super) random_slope: Vec<f64>,
    /// Its approximate Hessian in those.
    pub(super) random_hessian: Matrix,
}

/// The rows of an additive model, with any random effects at their mode.
pub(super) trait Rows: Sync {
    /// The log-likelihood and its derivatives in the coordinates.
    fn sums(&self, coordinates: &[f64], order: Order) -> Sums;

    /// The information; none outside the domain.
    fn information(&self, coordinates: &[f64], curvature: Curvature) -> Option<Matrix>;

    /// The volume, where the coefficients have this posterior `covariance`.
    fn volume(&self, coordinates: &[f64], covariance: &Matrix) -> Option<Volume>;
}

impl Rows for Likelihood<'_> {
    fn sums(&self, coordinates: &[f64], order: Order) -> Sums {
        self.evaluate(coordinates, order)
    }

    fn information(&self, coordinates: &[f64], curvature: Curvature) -> Option<Matrix> {
        let add = |sums: &mut Accumulator<'_>, mut block: RowBlock<'_>| {
            curvature.evaluate(self, &mut block);
            sums.add_second_derivatives(block.loaded, block.derivatives, block.frequency);
        };
        self.accumulate(coordinates, Order::Hessian, add).information
    }

    fn volume(&self, coordinates: &[f64], covariance: &Matrix) -> Option<Volume> {
        let variances = Variances::new(self, covariance);
        let add = |slope: &mut Vec<f64>, mut block: RowBlock<'_>| {
            let of_block = variances.of(&block);
            add_slope(self, &mut block, &of_block, slope);
        };
        let slope = self.fold(coordinates, true, || vec![0.0; coordinates.len()], add, added);
        Some(Volume { slope, ..Volume::default() })
    }
}

/// Something for each pair of predictors k >= l.
pub(super) type Pairs<T> = Vec<((usize, usize), T)>;

/// The blocks of a posterior covariance that belong to each pair of predictors.
pub(super) struct Variances(Pairs<Matrix>);

impl Variances {
    /// Leaves out the predictors that have no variance, though never the first.
    pub(super) fn new(likelihood: &Likelihood<'_>, covariance: &Matrix) -> Self {
        let predictors = likelihood.predictors;
        let coordinates = |k| Vec::from_iter(predictors.coordinates(k));
        let varies =
            |&k: &usize| k == 0 || predictors.coordinates(k).any(|j| covariance[(j, j)] > 0.0);
        let pairs = (0..predictors.count())
            .filter(varies)
            .flat_map(|k| (0..=k).filter(varies).map(move |l| (k, l)));
        Self(
            pairs
                .map(|(k, l)| ((k, l), covariance.select(&coordinates(k), &coordinates(l))))
                .collect(),
        )
    }

    /// The posterior covariance of each row's predictors.
    pub(super) fn of(&self, block: &RowBlock<'_>) -> Pairs<Vec<f64>> {
        let forms = |&((k, l), ref matrix): &((usize, usize), Matrix)| {
            ((k, l), block.loaded.block(k).bilinear_forms(matrix, block.loaded.block(l)))
        };
        self.0.iter().map(forms).collect()
    }
}

/// Adds the block's share of the volume's gradient, given the `variances` of its predictors, and
/// returns each row's derivative of the volume in the first predictor.
pub(super) fn add_slope(
    likelihood: &Likelihood<'_>,
    block: &mut RowBlock<'_>,
    variances: &Pairs<Vec<f64>>,
    slope: &mut [f64],
) -> Vec<f64> {
    likelihood.family.evaluate(block.response, block.eta, 3, block.derivatives);
    let derivatives: &Derivatives = block.derivatives;
    let mut pulls = vec![0.0; block.rows.len()];
    for m in (0..likelihood.predictors.count()).rev() {
        pulls.fill(0.0);
        for ((k, l), variances) in
            variances.iter().filter(|((k, l), _)| !derivatives.is_zero(&[*k, *l, m]))
        {
            let share = if k == l { 0.5 } else { 1.0 };
            let terms = variances.iter().zip(derivatives.third(*k, *l, m));
            pulls
                .iter_mut()
                .zip(terms)
                .for_each(|(pull, (variance, third))| *pull += share * variance * third);
        }
        pulls
            .iter_mut()
            .zip(block.frequency.unwrap_or_default())
            .for_each(|(pull, times)| *pull *= times);
        block
            .loaded
            .block(m)
            .add_transposed_times(&pulls, &mut slope[likelihood.predictors.coordinates(m)]);
    }
    pulls
}
