//! The free parameters of an additive model, as axes among the regression's own coordinates.
//!
//! A smooth has more columns than parameters: its B-splines must meet end conditions and sum to
//! zero. Each axis is one function that does, and along the axes every penalty is diagonal.

use std::ops::Range;

use loglik_families::Role;
use loglik_formula::Smooth;
use loglik_likelihood::{Coefficient, Problem, Result};
use loglik_linalg::{Block, Conditioned, GrowingCholesky, Matrix, Pass, added, axpy, dot};
use loglik_optim::Sums;

/// One free parameter.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    /// The coordinate that the first of the weights belongs to.
    pub(super) start: usize,
    pub(super) weights: Vec<f64>,
    /// The curve that it is a function of.
    pub(super) curve: Option<usize>,
    /// Each smoothing parameter that weighs on it, and by how much.
    pub(super) penalty: Vec<(usize, f64)>,
}

impl Axis {
    fn unit(start: usize) -> Self {
        Self { start, weights: vec![1.0], curve: None, penalty: Vec::new() }
    }

    pub(super) fn along(&self, vector: &[f64]) -> f64 {
        dot(&self.weights, &vector[self.start..])
    }

    pub(super) fn add_to(&self, amount: f64, vector: &mut [f64]) {
        axpy(amount, &self.weights, &mut vector[self.start..][..self.weights.len()]);
    }
}

/// One curve or surface of one predictor.
#[derive(Clone, Debug)]
pub(super) struct Curve {
    pub(super) name: String,
    /// Its smoothing parameters.
    pub(super) smoothness: Range<usize>,
}

/// A point of this space holds the coefficients and then the constants.
#[derive(Clone, Debug, Default)]
pub(super) struct Space {
    /// What the restricted likelihood integrates over; those of no curve come first.
    pub(super) coefficients: Vec<Axis>,
    /// The coordinates that it is maximised over: the family's own, and then the random terms'.
    pub(super) constants: Vec<usize>,
    /// The coordinates at the origin, which are zero but for coefficients that are held.
    pub(super) origin: Vec<f64>,
    pub(super) curves: Vec<Curve>,
    /// For each smoothing parameter, its value if the formula fixes it.
    pub(super) fixed: Vec<Option<f64>>,
}

impl Space {
    /// The space of `problem`, whose coordinates are followed by so many of `random` terms.
    pub(super) fn new(problem: &Problem, random: usize) -> Result<Self> {
        let Problem { regression, predictors, family, .. } = problem;
        let size = predictors.dimension();
        let mut space = Self { origin: vec![0.0; size + random], ..Self::default() };
        for (k, predictor) in family.predictors().iter().enumerate() {
            let coordinates = predictors.coordinates(k);
            let is_location =
                matches!(predictor.role, Role::Mean | Role::Level(_) | Role::Threshold(_));
            if !is_location && predictors.design(k).is_constant() {
                space.constants.push(coordinates.start);
                continue;
            }
            let design = regression.part(predictor.role).map(|part| &part.design);
            let banded = design.map_or(0, |design| design.width() - design.names().len());
            space
                .coefficients
                .extend((coordinates.start..coordinates.end - banded).map(Axis::unit));
            let Some(design) = design.filter(|_| banded > 0) else { continue };
            let totals = column_totals(predictors.design(k), problem.frame.frequency.as_deref());
            let part = regression.part_name(predictor);
            for (smooth, columns) in design.smooths() {
                let first = totals.len() - (design.width() - columns.start);
                space.add(
                    smooth,
                    &part,
                    coordinates.start + first,
                    &totals[first..][..columns.len()],
                )?;
            }
        }
        space.coefficients.sort_by_key(|axis| axis.curve);
        space.constants.extend(size..size + random);
        Ok(space)
    }

    fn add(&mut self, smooth: &Smooth, part: &str, start: usize, totals: &[f64]) -> Result<()> {
        let penalty = smooth.penalty(totals)?;
        let margins = || {
            penalty
                .margins
                .iter()
                .zip(smooth.fixed_smoothness())
                .filter(|(_, sp)| **sp != Some(0.0))
        };
        for (name, offset) in smooth.curves() {
            let (first, curve) = (self.fixed.len(), Some(self.curves.len()));
            self.fixed.extend(margins().map(|(_, &sp)| sp));
            self.coefficients.extend((0..penalty.functions.columns()).map(|j| {
                Axis {
                    start: start + offset,
                    weights: penalty.functions.column(j).to_vec(),
                    curve,
                    penalty: (first..)
                        .zip(margins().map(|(own, _)| own[j]))
                        .filter(|pair| pair.1 > 0.0)
                        .collect(),
                }
            }));
            let name = if part == Coefficient::MEAN { name } else { format!("{part}:{name}") };
            self.curves.push(Curve { name, smoothness: first..self.fixed.len() });
        }
        Ok(())
    }

    /// The number of coefficients.
    pub(super) fn width(&self) -> usize {
        self.coefficients.len()
    }

    /// Every axis: the coefficients, and then the constants.
    fn axes(&self) -> Vec<Axis> {
        self.coefficients
            .iter()
            .cloned()
            .chain(self.constants.iter().copied().map(Axis::unit))
            .collect()
    }

    /// The coefficients of one curve.
    pub(super) fn of_curve(&self, curve: usize) -> Vec<usize> {
        (0..self.width()).filter(|&a| self.coefficients[a].curve == Some(curve)).collect()
    }

    /// The coordinates of a `point`.
    pub(super) fn coordinates(&self, point: &[f64]) -> Vec<f64> {
        let mut coordinates = self.direction(point);
        axpy(1.0, &self.origin, &mut coordinates);
        self.constants
            .iter()
            .zip(&point[self.width()..])
            .for_each(|(&at, value)| coordinates[at] += value);
        coordinates
    }

    /// A direction of the coefficients, as one of the coordinates.
    pub(super) fn direction(&self, direction: &[f64]) -> Vec<f64> {
        let mut coordinates = vec![0.0; self.origin.len()];
        self.coefficients
            .iter()
            .zip(direction)
            .for_each(|(axis, &amount)| axis.add_to(amount, &mut coordinates));
        coordinates
    }

    /// The point at `coordinates` in which every curve is zero.
    pub(super) fn without_curves(&self, coordinates: &[f64]) -> Vec<f64> {
        let own = |axis: &Axis| if axis.curve.is_none() { coordinates[axis.start] } else { 0.0 };
        self.coefficients
            .iter()
            .map(own)
            .chain(self.constants.iter().map(|&at| coordinates[at]))
            .collect()
    }

    /// A gradient in the coordinates, as one in this space.
    pub(super) fn gradient(&self, gradient: &[f64]) -> Vec<f64> {
        let constants = self.constants.iter().map(|&at| gradient[at]);
        self.coefficients.iter().map(|axis| axis.along(gradient)).chain(constants).collect()
    }

    /// An information in the coordinates, as one in this space.
    pub(super) fn information(&self, information: &Matrix) -> Matrix {
        let axes = self.axes();
        let half = |matrix: &Matrix| {
            Matrix::from_fn(axes.len(), matrix.columns(), |a, j| axes[a].along(matrix.column(j)))
        };
        let mut whole = half(&half(information).transpose());
        whole.mirror_lower();
        whole
    }

    /// Sums in the coordinates, as sums in this space.
    pub(super) fn sums(&self, sums: &Sums) -> Sums {
        let gradient =
            if sums.gradient.is_empty() { Vec::new() } else { self.gradient(&sums.gradient) };
        Sums {
            value: sums.value,
            gradient,
            information: sums.information.as_ref().map(|own| self.information(own)),
        }
    }

    /// A covariance of this space's leading axes, as one of the coordinates.
    pub(super) fn covariance(&self, covariance: &Matrix) -> Matrix {
        let axes = self.axes();
        let half = |matrix: &Matrix| {
            let mut out = Matrix::zeros(self.origin.len(), matrix.columns());
            for j in 0..matrix.columns() {
                axes.iter()
                    .zip(matrix.column(j))
                    .for_each(|(axis, &x)| axis.add_to(x, out.column_mut(j)));
            }
            out
        };
        let mut whole = half(&half(covariance).transpose());
        whole.mirror_lower();
        whole
    }

    /// Each coefficient's penalty, given the logarithms of the smoothing parameters.
    pub(super) fn penalties(&self, smoothness: &[f64]) -> Vec<f64> {
        let total = |axis: &Axis| {
            axis.penalty.iter().map(|&(j, weight)| smoothness[j].exp() * weight).sum()
        };
        self.coefficients.iter().map(total).collect()
    }

    /// The unpenalised coefficients that earlier ones leave no more information than `least`.
    pub(super) fn undetermined(
        &self,
        information: &Matrix,
        least: impl Fn(usize) -> f64,
    ) -> Vec<usize> {
        let (mut factor, mut kept, mut lost) = (GrowingCholesky::default(), Vec::new(), Vec::new());
        for a in (0..self.width()).filter(|&a| self.coefficients[a].penalty.is_empty()) {
            let entries = kept.iter().map(|&b| information[(a, b)]).collect();
            let (column, left) = factor.explain(entries, information[(a, a)]);
            if left > least(a).max(0.0) {
                factor.push(column, left.sqrt());
                kept.push(a);
            } else {
                lost.push(a);
            }
        }
        lost
    }

    /// Holds the ascending `coefficients` where they are in `point`, and takes them out of it.
    pub(super) fn hold(&mut self, coefficients: &[usize], point: &mut Vec<f64>) {
        for &a in coefficients.iter().rev() {
            self.coefficients.remove(a).add_to(point.remove(a), &mut self.origin);
        }
    }
}

/// The sum of each column over the rows.
fn column_totals(design: &Conditioned, frequency: Option<&[f64]>) -> Vec<f64> {
    let ones = [1.0; loglik_blocks::BLOCK_ROWS];
    let add = |(totals, block): &mut (Vec<f64>, Block), rows: Range<usize>| {
        design.load(rows.clone(), block);
        block.add_transposed_times(frequency.map_or(&ones[..rows.len()], |all| &all[rows]), totals);
    };
    let merge = |(left, block), (right, _)| (added(left, right), block);
    let pass = Pass::over(design.rows()).costing(design.row_cost(), design.width());
    pass.fold(|| (vec![0.0; design.width()], Block::default()), add, merge).0
}
