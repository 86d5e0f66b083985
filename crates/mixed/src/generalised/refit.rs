//! Fits again, for profiles, tests and the bootstrap, under the rule that the fit chose.

use loglik_likelihood::{Estimate, Estimator, Frame, Likelihood, Refit, Resampling, Result};
use loglik_optim::{Constraint, Options, Order, Sums, information_at};

use super::integral::Integral;
use super::laplace::Laplace;
use super::mode::Joint;
use super::{Generalised, Resample};
use crate::effects::{Effects, maximise_where};

impl Generalised {
    fn with_integral<T>(
        &self,
        rows: Likelihood<'_>,
        effects: &Effects,
        work: impl FnOnce(&Integral<'_>) -> T,
    ) -> T {
        let laplace =
            Laplace { joint: &Joint::new(rows, effects), covariances: &self.terms.covariances };
        work(&Integral::new(&laplace, self.points))
    }

    fn climb(&self, integral: &Integral<'_>, request: &Refit<'_>) -> Result<Estimate> {
        let on_covariances =
            |constraint: &Constraint| constraint.weights[self.first()..].iter().any(|&w| w != 0.0);
        let (curved, linear): (Vec<_>, Vec<_>) =
            request.constraints.iter().cloned().partition(on_covariances);
        let mut options = Options { trace: false, ..self.options.clone() };
        options.constraints.extend(linear);
        if !curved.is_empty() {
            let start = self.working(&loglik_optim::project(request.start, &curved)?);
            return integral.with_objective(self.points, |objective| {
                maximise_where(
                    objective,
                    &|working| self.reported(working),
                    &curved,
                    &start,
                    &options,
                )
            });
        }
        let solution =
            integral.maximise(&[self.points], &self.working(request.start), &options)?.solution;
        Ok(Estimate {
            theta: self.reported(&self.settled(&solution)),
            value: Some(solution.value),
            converged: self.problem.has_come_to_rest(&solution),
            gradient: Some(super::padded(&solution.gradient[..self.first()], solution.theta.len())),
            information: None,
        })
    }
}

impl Estimator for Generalised {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        let climb = |integral: &Integral<'_>| self.climb(integral, request);
        let Some(frequency) = request.frequency else {
            return self.with_integral(self.problem.likelihood(), &self.effects, climb);
        };
        let resample = Resample::new(&self.problem, &self.effects, frequency)?;
        self.with_integral(
            resample.likelihood(self.problem.family.as_ref()),
            &resample.effects,
            climb,
        )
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
        self.with_integral(self.problem.likelihood(), &self.effects, |integral| {
            integral.with_objective(self.points, |objective| {
                let information = Some(information_at(objective, &working)?);
                Some(Sums { information, ..objective.evaluate(&working, Order::Gradient) })
            })
        })
    }
}
