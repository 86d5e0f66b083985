//! The elastic net's step for the shared solver.
//!
//! The ridge part is smooth, so it joins the objective; the step handles the lasso part. The
//! curvature serves for as many steps, and as many weights, as it keeps them contracting fast.

use loglik_families::{Information, Transform};
use loglik_likelihood::Likelihood;
use loglik_linalg::{Cholesky, Matrix, axpy, dot};
use loglik_optim::{Objective, Order, Step, Sums};

use super::active_set::ActiveSet;
use super::blockwise::Blockwise;
use super::boundaries::Boundaries;

/// A step that leaves more than this share of the last one's gain calls for a new curvature.
const SLOW: f64 = 0.1;
/// So does one that changes the logarithm of a family's own parameter by more than this.
const LEAP: f64 = 2.0;
/// Where a family's information is dear, the products of its scores stand in for it. They fail in a
/// close fit, which shows as so many slow curvatures at one weight.
const PATIENCE: usize = 8;

enum Curvature {
    /// With the ridge that it includes.
    Factored(ActiveSet, Vec<f64>),
    Blockwise(Blockwise),
}

/// Proximal Newton steps for `sum(bounds * |theta|)`.
pub(super) struct NetStep<'a> {
    pub(super) likelihood: Likelihood<'a>,
    /// The likelihood, or something quicker that equals it.
    pub(super) objective: &'a dyn Objective,
    pub(super) boundaries: Boundaries,
    bounds: Vec<f64>,
    ridge: Vec<f64>,
    curvature: Option<Curvature>,
    last_gain: f64,
    /// The curvatures that have proved slow at this weight.
    renewals: usize,
}

impl<'a> NetStep<'a> {
    pub(super) fn new(likelihood: Likelihood<'a>, objective: &'a dyn Objective) -> Self {
        Self {
            likelihood,
            objective,
            boundaries: Boundaries::of(&likelihood),
            bounds: Vec::new(),
            ridge: Vec::new(),
            curvature: None,
            last_gain: f64::INFINITY,
            renewals: 0,
        }
    }

    /// Whether there are so many more variables than rows that the whole curvature is not worth having.
    pub(super) fn is_wide(variables: usize, rows: usize) -> bool {
        variables > 600 && variables > 3 * rows
    }

    /// Moves on to another weight of the penalty.
    pub(super) fn weigh(&mut self, bounds: Vec<f64>, ridge: &[f64]) {
        (self.bounds, self.ridge, self.last_gain) = (bounds, ridge.to_vec(), f64::INFINITY);
        if self.renewals < PATIENCE {
            self.renewals = 0;
        }
        self.curvature = self.curvature.take().map(|curvature| match curvature {
            Curvature::Factored(set, old)
                if old.iter().zip(ridge).any(|(old, new)| *new < 0.85 * old) =>
            {
                let change: Vec<f64> = ridge.iter().zip(&old).map(|(new, old)| new - old).collect();
                Curvature::Factored(set.stiffened(&change), ridge.to_vec())
            }
            unchanged => unchanged,
        });
    }

    /// Forgets the curvature, and from now on takes the best that there is.
    pub(super) fn afresh(&mut self) -> &mut Self {
        (self.curvature, self.last_gain, self.renewals) = (None, f64::INFINITY, PATIENCE);
        self
    }

    /// The coordinates of the family's own parameters, such as a scale.
    fn own_coordinates(&self) -> impl Iterator<Item = usize> {
        let Likelihood { family, predictors, .. } = self.likelihood;
        let is_own = move |&k: &usize| family.predictors()[k].transform != Transform::Identity;
        (0..predictors.count()).filter(is_own).flat_map(move |k| predictors.coordinates(k))
    }

    fn aim(&self, curvature: &mut Curvature, theta: &[f64], gradient: &[f64]) -> Vec<f64> {
        match curvature {
            Curvature::Factored(set, _) => set.solve(theta, gradient, &self.bounds),
            Curvature::Blockwise(blocks) => {
                blocks.solve(theta, gradient, &self.bounds, &self.ridge)
            }
        }
    }

    fn measure(&self, theta: &[f64], gradient: &[f64]) -> Curvature {
        // Near a boundary a family's own parameter has almost no curvature. As much again as its
        // slope keeps the step in its logarithm to about 1, and vanishes at the solution.
        let mut damping = vec![0.0; theta.len()];
        self.own_coordinates().for_each(|j| damping[j] = gradient[j].abs());
        self.boundaries.held(theta).for_each(|j| damping[j] = 1.0);
        let exact = self.renewals >= PATIENCE
            && self.likelihood.family.properties().information == Information::Numerical;
        if Self::is_wide(theta.len(), self.likelihood.response.len()) {
            let blocks = Blockwise::new(&self.likelihood, theta, &self.ridge, damping, exact);
            return Curvature::Blockwise(blocks);
        }
        axpy(1.0, &self.ridge, &mut damping);
        let information = self.observed(theta, &damping).unwrap_or_else(|| match exact {
            true => self.likelihood.expected(theta),
            false => self.objective.expected_information(theta).unwrap_or_default(),
        });
        Curvature::Factored(ActiveSet::new(information).stiffened(&damping), self.ridge.clone())
    }

    /// The observed information, where the expected one is dear or leads slowly, if with the `damping`
    /// it curves the right way.
    fn observed(&self, theta: &[f64], damping: &[f64]) -> Option<Matrix> {
        let family = self.likelihood.family;
        if family.properties().information == Information::Closed && family.is_concave() {
            return None;
        }
        let information = self.objective.evaluate(theta, Order::Hessian).information?;
        let mut damped = information.clone();
        // Columns may be dependent, and only their own rounding is forgiven.
        (0..theta.len())
            .for_each(|j| damped[(j, j)] += damping[j] + 1e-12 * damped[(j, j)] + 1e-300);
        Cholesky::in_place(damped).map(|_| information)
    }
}

impl Step for NetStep<'_> {
    fn penalty(&self, theta: &[f64]) -> f64 {
        self.bounds
            .iter()
            .zip(theta)
            .filter(|(_, value)| **value != 0.0)
            .map(|(bound, value)| bound * value.abs())
            .sum()
    }

    fn propose(&mut self, theta: &[f64], sums: &Sums) -> Vec<f64> {
        let mut curvature = self.curvature.take();
        let mut target = curvature.as_mut().map(|old| self.aim(old, theta, &sums.gradient));
        // An old curvature may have all but vanished in a parameter that was then at its boundary.
        target
            .take_if(|target| self.own_coordinates().any(|j| (target[j] - theta[j]).abs() > LEAP));
        let target = target.unwrap_or_else(|| {
            let fresh = curvature.insert(self.measure(theta, &sums.gradient));
            self.aim(fresh, theta, &sums.gradient)
        });
        let step: Vec<f64> = target.iter().zip(theta).map(|(to, from)| to - from).collect();
        let gain = dot(&sums.gradient, &step) - self.penalty(&target) + self.penalty(theta);
        let slow = gain > SLOW * self.last_gain && gain > 1e-12 * sums.value.abs();
        self.renewals += usize::from(slow);
        (self.curvature, self.last_gain) =
            if slow { (None, f64::INFINITY) } else { (curvature, gain) };
        target
    }

    fn order(&self) -> Order {
        Order::Gradient
    }
}
