//! Fits again, for profiles, tests and the bootstrap, under the rule that the fit chose.

use loglik_likelihood::{Estimate, Estimator, Frame, Likelihood, Refit, Resampling, Result};
use loglik_linalg::{Matrix, axpy, dot};
use loglik_optim::{
    Constraint, Objective, Options, Order, Solution, Sums, information_at, maximise_where, project,
};

use super::integral::Integral;
use super::laplace::Laplace;
use super::mode::Joint;
use super::quadrature::Sorted;
use super::{FEW_ROWS, FixedEffects, Generalised, Resample};
use crate::effects::{Covariances, Effects, Pivot};

/// Turning the effects turns the nodes too, which changes the value of a coarse rule.
const COARSE: std::ops::Range<usize> = 2..5;
/// Beyond so many standard errors, the information at the maximum says too little to end a climb.
const NEAR: f64 = 20.0;

/// The maximum in working coordinates, with its information.
pub(super) struct Peak {
    working: Vec<f64>,
    information: Matrix,
}

impl Peak {
    /// `working` is the `solution` as a refit would start from it, perhaps with some columns of Λ negated.
    pub(super) fn new(solution: &Solution, working: Vec<f64>) -> Self {
        let sign = |j: usize| (working[j] * solution.theta[j]).signum();
        let entry = |i: usize, j: usize| sign(i) * sign(j) * solution.information[(i, j)];
        Self { information: Matrix::from_fn(working.len(), working.len(), entry), working }
    }

    fn information_near(&self, mut start: Vec<f64>) -> Option<Matrix> {
        axpy(-1.0, &self.working, &mut start);
        (self.information.quadratic_form(&start) < NEAR * NEAR).then(|| self.information.clone())
    }
}

/// The rows of a refit with their effects, and their order for a quadrature if that is at hand.
#[derive(Clone, Copy)]
struct Sample<'a> {
    rows: Likelihood<'a>,
    effects: &'a Effects,
    sorted: Option<&'a Sorted>,
}

impl Generalised {
    fn sample(&self) -> Sample<'_> {
        Sample {
            rows: self.problem.likelihood(),
            effects: &self.effects,
            sorted: self.sorted.as_ref(),
        }
    }

    fn with_integral<T>(
        &self,
        Sample { rows, effects, sorted }: Sample<'_>,
        covariances: &Covariances,
        work: impl FnOnce(&Integral<'_>) -> Result<T>,
    ) -> Result<T> {
        let joint = &Joint::new(rows, effects);
        let afresh = if sorted.is_none() { Sorted::for_rule(self.points, joint)? } else { None };
        work(&Integral::new(&Laplace { joint, covariances }, sorted.or(afresh.as_ref())))
    }

    /// The start that a fit would have under `constraints` on the coefficients alone. What they leave
    /// unexplained may go to any of the effects, and each way may be a maximum.
    fn fresh_start(&self, constraints: &[Constraint]) -> Option<Vec<f64>> {
        let (rows, all) =
            (self.problem.likelihood(), [&self.options.constraints, constraints].concat());
        let fixed = FixedEffects::fit(&rows, &all).ok()?;
        let [guess, _] = fixed.covariance_starts(&rows, &self.effects, &self.terms.covariances);
        Some(self.reported(&[fixed.start, guess].concat()))
    }

    fn is_on_covariances(&self, constraint: &Constraint) -> bool {
        constraint.weights[self.first()..].iter().any(|&weight| weight != 0.0)
    }

    fn climb(&self, sample: Sample<'_>, request: &Refit<'_>) -> Result<Estimate> {
        let (curved, linear): (Vec<_>, Vec<_>) =
            request.constraints.iter().cloned().partition(|given| self.is_on_covariances(given));
        let mut options = Options { trace: false, ..self.options.roughly(request.enough) };
        options.constraints.extend(linear);
        // Laplace's information takes many gradients, and only a resample needs its verdict on divergence.
        if let Some(peak) =
            self.peak.as_ref().filter(|_| self.points == 1 && request.frequency.is_none())
        {
            options.curvature =
                peak.information_near(self.working(&project(request.start, request.constraints)?));
            options.trusts_curvature = options.curvature.is_some();
        }
        if !curved.is_empty() {
            return self.profile(sample, (request.start, &curved), options);
        }
        let mut start = request.start.to_vec();
        if options.trusts_curvature {
            // Gradients alone would not see that a boundary has become a saddle.
            self.terms.covariances.keep_inside(&mut start[self.first()..], |_| false, self.unit);
        }
        let climb = |integral: &Integral<'_>| {
            integral.maximise(&[self.points], &self.working(&start), &options, &|_| false)
        };
        let solution = self.with_integral(sample, &self.terms.covariances, climb)?.solution;
        Ok(Estimate {
            theta: self.reported(&self.settled(&solution)),
            value: solution.status.is_at_rest().then_some(solution.value),
            converged: self.problem.has_come_to_rest(&solution),
        })
    }

    /// Maximises under `equalities` on standard deviations and correlations.
    fn profile(
        &self,
        sample: Sample<'_>,
        (start, equalities): (&[f64], &[Constraint]),
        mut options: Options,
    ) -> Result<Estimate> {
        let (first, mut theta) = (self.first(), project(start, equalities)?);
        let is_held =
            |index: usize| equalities.iter().any(|given| given.weights[first + index] != 0.0);
        self.terms.covariances.keep_inside(&mut theta[first..], is_held, self.unit);
        let held = equalities[0]
            .sole_parameter()
            .filter(|_| equalities.len() == 1 && !COARSE.contains(&self.points));
        let pivot = held.and_then(|held| Pivot::new(&self.terms.covariances, held - first));
        let turned =
            pivot.map(|pivot| pivot.turn(sample.effects, &self.terms.covariances)).transpose()?;
        let (sample, covariances) = match &turned {
            Some((effects, covariances)) => {
                (Sample { effects, sorted: None, ..sample }, covariances)
            }
            None => (sample, &self.terms.covariances),
        };

        // Once the effects are turned for it, a correlation is held by linear constraints.
        let linear = pivot.zip(held).and_then(|(pivot, held)| {
            Some((held, pivot.holding(covariances, theta[held], (first, theta.len()))?))
        });
        options.constraints.extend(linear.iter().flat_map(|(_, constraints)| constraints.clone()));
        let attainable = |given: &Constraint| {
            Constraint::equality(given.weights.clone(), dot(&given.weights, &theta))
        };
        let curved: Vec<Constraint> =
            equalities.iter().filter(|_| linear.is_none()).map(attainable).collect();
        let start = [&theta[..first], &covariances.working(&theta[first..], 1.0)].concat();
        let report = |working: &[f64]| {
            [&working[..first], &covariances.reported(&working[first..], 1.0)].concat()
        };
        let found = self.with_integral(sample, covariances, |integral| {
            if turned.is_some() && options.trusts_curvature {
                options.curvature =
                    integral.with_objective(1, |laplace| laplace.expected_information(&start));
            }
            let climb = |objective: &dyn Objective, options: &Options| {
                Ok(maximise_where(objective, &report, &curved, &start, options)?)
            };
            integral.climb(self.points, &options, climb, |found| found.converged)
        })?;
        let mut estimate = Estimate {
            theta: report(&found.working),
            value: found.converged.then_some(found.value),
            converged: found.converged,
        };
        if let Some((held, _)) = linear {
            estimate.theta[held] = theta[held];
        }
        Ok(estimate)
    }
}

impl Estimator for Generalised {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        let Some(frequency) = request.frequency else {
            return self.climb(self.sample(), request);
        };
        let resample = Resample::new(&self.problem, &self.effects, frequency)?;
        let rows = resample.likelihood(self.problem.family.as_ref());
        self.climb(Sample { rows, effects: &resample.effects, sorted: None }, request)
    }

    fn search(&self, request: &Refit<'_>) -> Option<Estimate> {
        if !request.constraints.iter().any(|given| self.is_on_covariances(given)) {
            let start = (self.effects.rows() <= FEW_ROWS)
                .then(|| self.fresh_start(request.constraints))??;
            return self.refit(&Refit { start: &start, ..*request }).ok();
        }
        let [only] = request.constraints else { return None };
        let held = only.sole_parameter()?.checked_sub(self.first())?;
        let starts =
            Pivot::new(&self.terms.covariances, held)?.vanishing(request.start, self.first());
        Estimate::highest(starts.flat_map(|start| self.refit(&Refit { start: &start, ..*request })))
    }

    fn resampling(&self) -> Resampling<'_> {
        match self.effects.outermost() {
            Some(index) => Resampling::Groups(&self.effects.groupings()[index].codes),
            None => Resampling::Refused(
                "crossed random effects leave no independent groups to resample",
            ),
        }
    }

    /// The covariances' part is in the entries of Λ, which a test of coefficients does not depend on.
    fn score(&self, theta: &[f64]) -> Option<Sums> {
        let working = self.working(theta);
        let sums = |objective: &dyn Objective| {
            let information = Some(information_at(objective, &working)?);
            Some(Sums { information, ..objective.evaluate(&working, Order::Gradient) })
        };
        let score = |integral: &Integral<'_>| Ok(integral.with_objective(self.points, sums));
        self.with_integral(self.sample(), &self.terms.covariances, score).ok()?
    }
}
