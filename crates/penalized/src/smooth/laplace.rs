//! Laplace's approximation to the restricted likelihood, from one expansion of the rows.
//!
//! Its arguments are the logarithms of the smoothing parameters, and then the constants. Where the
//! expansion was made at the mode for those arguments, the value and the gradient are exact. The
//! Hessian leaves out how the rows' weights move, which only the speed of the search depends on.
//! Source: Wood (2011), Journal of the Royal Statistical Society B 73, 3-36.

use loglik_linalg::{Cholesky, Matrix, axpy, dot};
use loglik_optim::Sums;

use super::rows::Volume;
use super::space::Space;

/// The log-likelihood to second order about a point of a [`Space`], and the volume to first.
#[derive(Clone, Debug)]
pub(super) struct Expansion {
    pub(super) point: Vec<f64>,
    pub(super) value: f64,
    pub(super) gradient: Vec<f64>,
    pub(super) information: Matrix,
    pub(super) volume: Volume,
}

/// The mode of an expansion under one penalty.
pub(super) struct Peak {
    pub(super) point: Vec<f64>,
    /// Each coefficient's penalty.
    pub(super) penalties: Vec<f64>,
    /// The factor of the coefficients' information plus their penalty.
    pub(super) factor: Cholesky,
}

/// The coefficients' block of `information`, with their penalties on its diagonal.
pub(super) fn penalised(information: &Matrix, penalties: &[f64]) -> Matrix {
    let penalty = |i: usize, j: usize| if i == j { penalties[i] } else { 0.0 };
    Matrix::from_fn(penalties.len(), penalties.len(), |i, j| information[(i, j)] + penalty(i, j))
}

impl Expansion {
    /// An expansion whose volume does not move; none if the sums are not finite.
    pub(super) fn new(point: Vec<f64>, sums: Sums) -> Option<Self> {
        let Sums { value, gradient, information } = Some(sums).filter(Sums::is_finite)?;
        let volume = Volume { slope: vec![0.0; point.len()], ..Volume::default() };
        Some(Self { point, value, gradient, information: information?, volume })
    }

    fn step_to(&self, point: &[f64]) -> Vec<f64> {
        point.iter().zip(&self.point).map(|(to, from)| to - from).collect()
    }

    fn gradient_at(&self, point: &[f64]) -> Vec<f64> {
        let mut gradient = self.gradient.clone();
        axpy(-1.0, &self.information.times(&self.step_to(point)), &mut gradient);
        gradient
    }

    /// The mode at `arguments`; none if the expansion has no maximum there.
    pub(super) fn peak(&self, space: &Space, arguments: &[f64]) -> Option<Peak> {
        let (penalties, width) = (space.penalties(arguments), space.width());
        let factor = Cholesky::new(&penalised(&self.information, &penalties))?;
        let mut point = [&self.point[..width], &arguments[space.fixed.len()..]].concat();
        // Solving for the point, not the step, keeps the digits of what a huge penalty shrinks away.
        point[..width].fill(0.0);
        let mode = factor.solve(&self.gradient_at(&point)[..width]);
        point[..width].copy_from_slice(&mode);
        Some(Peak { point, penalties, factor })
    }

    /// How far the likelihood has to be carried to reach `peak`, in squared standard errors.
    pub(super) fn distance(&self, peak: &Peak) -> f64 {
        let (mut step, width) = (self.step_to(&peak.point), peak.penalties.len());
        let constants: f64 = (width..step.len())
            .map(|j| (1.0 + self.information[(j, j)].abs()) * step[j] * step[j])
            .sum();
        step[width..].fill(0.0);
        constants + self.information.quadratic_form(&step).abs()
    }

    /// The restricted likelihood at `arguments`, given their `peak` and the inverse of its factor.
    pub(super) fn restricted(
        &self,
        space: &Space,
        arguments: &[f64],
        peak: &Peak,
        covariance: &Matrix,
    ) -> Sums {
        let parts = Parts::new(space, arguments, peak);
        let mut sums = self.profile(&parts, covariance);
        let (value, gradient, mut hessian) = parts.determinants(covariance);
        sums.value += value + self.volume.value;
        axpy(1.0, &gradient, &mut sums.gradient);
        self.add_constants(&parts, covariance, &mut hessian);
        sums.information.iter_mut().for_each(|information| information.add_scaled(-1.0, &hessian));
        sums
    }

    /// The penalised likelihood at its mode, with the change of the volume on the way there.
    fn profile(&self, parts: &Parts<'_>, covariance: &Matrix) -> Sums {
        let (point, width, count) =
            (&parts.peak.point, covariance.rows(), parts.penalties.columns());
        let (step, score, slope) =
            (self.step_to(point), self.gradient_at(point), &self.volume.slope);
        let size = count + point.len() - width;
        // The derivatives of the penalised score in each argument, and so those of the mode.
        let pulls = Matrix::from_fn(width, size, |a, j| match j.checked_sub(count) {
            None => -parts.penalties[(a, j)] * point[a],
            Some(constant) => -self.information[(a, width + constant)],
        });
        let moves = covariance.product(&pulls);
        let through_mode = moves.transposed_times(&slope[..width]);
        let direct = |j: usize| match j.checked_sub(count) {
            None => 0.5 * dot(pulls.column(j), point),
            Some(constant) => score[width + constant] + slope[width + constant],
        };
        let gradient: Vec<f64> = (0..size).map(|j| direct(j) + through_mode[j]).collect();

        let lean = covariance.times(&slope[..width]);
        let bent = Matrix::from_fn(width, count, |a, j| parts.penalties[(a, j)] * lean[a])
            .transposed_product(&moves);
        let (shared, bend) =
            (
                pulls.transposed_product(&moves),
                |j: usize, k: usize| if j < count { bent[(j, k)] } else { 0.0 },
            );
        let own = |j: usize, k: usize| match (j.checked_sub(count), k.checked_sub(count)) {
            (Some(j), Some(k)) => self.information[(width + j, width + k)],
            _ if j == k => -gradient[j],
            _ => 0.0,
        };
        let information = Matrix::from_fn(size, size, |j, k| {
            own(j, k) - shared[(j, k)] + bend(j, k) + bend(k, j)
        });

        let value = self.height(parts.peak) + dot(slope, &step);
        Sums { value, gradient, information: Some(information) }
    }

    /// The penalised likelihood at `peak`.
    pub(super) fn height(&self, peak: &Peak) -> f64 {
        let (step, score) = (self.step_to(&peak.point), self.gradient_at(&peak.point));
        let penalty: f64 = peak.penalties.iter().zip(&peak.point).map(|(s, x)| s * x * x).sum();
        self.value + 0.5 * (dot(&self.gradient, &step) + dot(&score, &step) - penalty)
    }

    /// The effective degrees of freedom of the random effects.
    pub(super) fn random_edf(&self) -> f64 {
        let slope = &self.volume.random_slope;
        -dot(slope, &self.point[self.point.len() - slope.len()..])
    }

    /// Completes the determinants' `hessian` with the constants. A family's constant is taken to
    /// multiply all the weights alike, as a dispersion does; that acts as dividing every smoothing
    /// parameter, and multiplying every random variance, would.
    fn add_constants(&self, parts: &Parts<'_>, covariance: &Matrix, hessian: &mut Matrix) {
        let Volume { slope, random_slope, random_hessian, .. } = &self.volume;
        let (size, count, random) = (hessian.rows(), parts.penalties.columns(), random_slope.len());
        hessian.set_block(size - random, size - random, random_hessian);
        let mut flow = vec![0.0; size];
        flow[..count].fill(-1.0);
        axpy(0.5, &self.point[self.point.len() - random..], &mut flow[size - random..]);
        let mut turn = hessian.times(&flow);
        axpy(0.5, random_slope, &mut turn[size - random..]);

        let edf = edf(&parts.peak.penalties, covariance).iter().sum::<f64>() + self.random_edf();
        let mut rates = vec![0.0; size];
        axpy(
            -2.0 / edf.max(1.0),
            &slope[covariance.rows()..slope.len() - random],
            &mut rates[count..size - random],
        );
        hessian.add_outer(1.0, &rates, &turn);
        hessian.add_outer(1.0, &turn, &rates);
        hessian.add_outer(dot(&flow, &turn), &rates, &rates);
    }
}

/// Each coefficient's effective degrees of freedom: its entry of the diagonal of I - VS.
pub(super) fn edf(penalties: &[f64], covariance: &Matrix) -> Vec<f64> {
    penalties.iter().enumerate().map(|(a, penalty)| 1.0 - penalty * covariance[(a, a)]).collect()
}

/// A peak, with its penalty split by smoothing parameter.
struct Parts<'a> {
    peak: &'a Peak,
    /// A row for each coefficient, and a column for each smoothing parameter.
    penalties: Matrix,
}

impl<'a> Parts<'a> {
    fn new(space: &Space, arguments: &[f64], peak: &'a Peak) -> Self {
        let mut penalties = Matrix::zeros(space.width(), space.fixed.len());
        for (a, axis) in space.coefficients.iter().enumerate() {
            axis.penalty
                .iter()
                .for_each(|&(j, weight)| penalties[(a, j)] = arguments[j].exp() * weight);
        }
        Self { peak, penalties }
    }

    /// Half of log det S - log det (H + S) for the penalty S, with its gradient and Hessian in the
    /// smoothing parameters at a fixed H. The last two have room for the constants.
    fn determinants(&self, covariance: &Matrix) -> (f64, Vec<f64>, Matrix) {
        let (totals, width, count) =
            (&self.peak.penalties, covariance.rows(), self.penalties.columns());
        let size = count + self.peak.point.len() - width;
        let prior: f64 = totals.iter().filter(|&&total| total > 0.0).map(|total| total.ln()).sum();
        let share = |a: usize, j: usize| {
            if totals[a] > 0.0 { self.penalties[(a, j)] / totals[a] } else { 0.0 }
        };
        let shares = Matrix::from_fn(width, count, share);
        let mut gradient = shares.transposed_times(&edf(totals, covariance));
        gradient.iter_mut().for_each(|slope| *slope *= 0.5);
        gradient.resize(size, 0.0);

        let squares = Matrix::from_fn(width, width, |a, b| covariance[(a, b)].powi(2));
        let mut own = self.penalties.transposed_product(&squares.product(&self.penalties));
        own.add_scaled(-1.0, &shares.transposed_product(&shares));
        own.scale(0.5);
        let mut hessian = Matrix::zeros(size, size);
        hessian.set_block(0, 0, &own);
        (0..count).for_each(|j| hessian[(j, j)] += gradient[j]);
        (0.5 * (prior - self.peak.factor.log_determinant()), gradient, hessian)
    }
}
