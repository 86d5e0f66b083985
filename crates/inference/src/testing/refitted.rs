//! Likelihood-ratio and score tests, which fit the model again under the hypothesis.

use loglik_likelihood::{Error, Estimate, Result};
use loglik_linalg::dot;
use loglik_optim::{Constraint, restricted_covariance};

use super::equations::{Equations, Gap};
use super::terms::TermHypothesis;
use super::{Test, TestKind};
use crate::inference::refused;
use crate::refitting::Refitting;

const MOST_LINEARISATIONS: usize = 100;
/// A curved hypothesis is met when the statistic has settled to this share of itself.
const SETTLED: f64 = 1e-10;

pub(super) struct Tester<'a> {
    pub(super) refitting: Refitting<'a>,
    pub(super) kind: TestKind,
}

impl Tester<'_> {
    pub(super) fn check_coefficients(&self) -> Result<()> {
        match self.refitting.compares_coefficients() {
            true => Ok(()),
            false => Err(refused(
                "restricted likelihoods of different means cannot be compared; use --kind wald, or fit \
                 with --method ml",
            )),
        }
    }

    pub(super) fn of_equations(&self, equations: &Equations) -> Result<Test> {
        if equations.names_coefficient {
            self.check_coefficients()?;
        }
        if equations.names_parameter && !self.refitting.compares_parameters() {
            return Err(refused(
                "this method does not maximise over its dispersion; fit with --method ml",
            ));
        }
        let unreached = || {
            let message = "no estimate was reached under the hypothesis; use --kind wald";
            Error::Data(message.into())
        };
        let (estimate, count) = self.meeting(equations)?.ok_or_else(unreached)?;
        let statistic =
            self.statistic(&estimate, &self.refitting.top, &[])?.ok_or_else(unreached)?;
        Ok(Test::new(
            equations.label.clone(),
            statistic,
            count as f64,
            self.refitting.residual_df(),
        ))
    }

    /// The estimate under the equations, and their number. Curved ones are replaced by their
    /// tangents, again and again.
    fn meeting(&self, equations: &Equations) -> Result<Option<(Estimate, usize)>> {
        let (mut theta, mut fall) = (self.refitting.top.theta.clone(), f64::NAN);
        for _ in 0..MOST_LINEARISATIONS {
            let tangent = |Gap { value, gradient }: Gap| {
                let level = dot(&gradient, &theta) - value;
                Constraint::equality(gradient, level)
            };
            let Ok(gaps) = equations.gaps(&theta) else { break };
            let tangents: Vec<Constraint> = gaps.into_iter().map(tangent).collect();
            let Some(estimate) = self.refitting.best_under(&tangents, &theta) else { break };
            let before =
                std::mem::replace(&mut fall, self.refitting.fall(&estimate).unwrap_or(f64::NAN));
            if equations.is_linear() || (fall - before).abs() <= SETTLED * (1.0 + fall.abs()) {
                return Ok(Some((estimate, tangents.len())));
            }
            theta = estimate.theta;
        }
        Ok(None)
    }

    pub(super) fn of_term(&self, hypothesis: &TermHypothesis) -> Result<Option<Test>> {
        let zero = |row: &Vec<f64>| Constraint::equality(row.clone(), 0.0);
        let all: Vec<Constraint> =
            hypothesis.given.iter().chain(&hypothesis.tested).map(zero).collect();
        let (given, top) = (&all[..hypothesis.given.len()], &self.refitting.top);
        let under = |constraints| self.refitting.best_under(constraints, &top.theta);
        let larger = if given.is_empty() { Some(top.clone()) } else { under(given) };
        let Some((smaller, larger)) = under(&all).zip(larger) else { return Ok(None) };
        let (name, df) = (hypothesis.name.clone(), hypothesis.tested.len() as f64);
        let statistic = self.statistic(&smaller, &larger, given)?;
        Ok(statistic.map(|statistic| Test::new(name, statistic, df, self.refitting.residual_df())))
    }

    /// The statistic for the `smaller` model within the `larger`, which meets the `given` constraints.
    fn statistic(
        &self,
        smaller: &Estimate,
        larger: &Estimate,
        given: &[Constraint],
    ) -> Result<Option<f64>> {
        let refitting = &self.refitting;
        if self.kind == TestKind::Lr {
            return Ok(refitting.fall(smaller).zip(refitting.fall(larger)).map(|(a, b)| a - b));
        }
        if !smaller.converged {
            return Ok(None);
        }
        let mut theta = smaller.theta.clone();
        let mut held = given.to_vec();
        // A dispersion that is estimated apart stays at the full model's, as in the F test.
        for parameter in
            refitting.fit.parameters.iter().filter(|_| !refitting.compares_parameters())
        {
            for &(index, _) in &parameter.estimand.weights {
                theta[index] = refitting.top.theta[index];
                held.push(Constraint::bound(theta.len(), index, theta[index], theta[index]));
            }
        }
        let unconstrained = refitting.fit.criterion.parameters() == Some(theta.len() as f64);
        let sums = refitting.estimator.score(&theta).filter(|_| unconstrained).ok_or_else(|| {
            refused("--kind score needs a likelihood without constraints or a penalty; use --kind lr or wald")
        })?;
        let active = Vec::from_iter(0..held.len());
        let inverse = sums.information.and_then(|all| restricted_covariance(&all, &held, &active));
        Ok(inverse.map(|inverse| inverse.quadratic_form(&sums.gradient)))
    }
}
