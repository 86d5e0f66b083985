//! The highest likelihood with some variance parameters held.

use loglik_correlation::Structure;
use loglik_likelihood::{Error, Estimate, Result};
use loglik_linalg::dot;
use loglik_optim::{Constraint, Differenced, Options, maximise_where, project};

use super::LinearLikelihood;
use super::climb::AVERAGE_STEPS;
use super::likelihood::WithScale;
use crate::effects::Pivot;

/// A field's sigma that exceeds the residuals' by more, in logarithms, is as good as infinite.
const VAST: f64 = 10.0;

impl LinearLikelihood {
    /// Maximises from a fit's `theta`, under equalities on its coordinates after the mean's. With a
    /// `pivot` there is one, on that coordinate, and the random effects have been turned for it.
    pub(super) fn profile(
        &self,
        theta: &[f64],
        equalities: &[Constraint],
        pivot: Option<Pivot>,
        options: &Options,
    ) -> Result<Estimate> {
        let (width, variance) = (self.data.width(), &*self.variance);
        let mut theta = [&theta[..width], &project(&theta[width..], equalities)?].concat();
        let whole = self.start_holding(&mut theta, equalities)?;
        let attainable = |given: &Constraint| {
            Constraint::equality(given.weights.clone(), dot(&given.weights, &theta[width..]))
        };
        let equalities = Vec::from_iter(equalities.iter().map(attainable));
        let held =
            equalities.first().and_then(Constraint::sole_parameter).map(|index| width + index);
        let linear = pivot.zip(held).zip(variance.random.as_ref());
        let linear = linear.and_then(|((pivot, held), (_, turned))| {
            pivot.holding(turned, theta[held], (0, whole.len()))
        });

        let mut options = Options {
            constraints: variance.bounds(whole.len()),
            approximate: true,
            ..options.clone()
        };
        options
            .constraints
            .extend(self.held().constraints(&whole).chain(linear.iter().flatten().cloned()));
        let curved = if linear.is_some() { &[] } else { &equalities[..] };
        let report = |whole: &[f64]| variance.reported(whole);
        let average = Options { max_iterations: AVERAGE_STEPS, ..options.clone() };
        let mut found = maximise_where(&WithScale(self), &report, curved, &whole, &average)?;
        if !found.converged {
            found = maximise_where(
                &Differenced(&WithScale(self)),
                &report,
                curved,
                &found.working,
                &options,
            )?;
        }
        let here = WithScale(self)
            .at(&found.working)
            .ok_or_else(|| Error::Data("the constraints cannot hold together".into()))?;
        let holds_sigma = equalities.len() == 1 && held == Some(width);
        let endless = holds_sigma.then(|| self.beyond_longest_range(&here, &options));
        found.value = endless.flatten().unwrap_or(found.value);
        let (value, converged) = (found.converged.then_some(found.value), found.converged);
        let mut estimate = Estimate { theta: here.theta(), value, converged };
        // A correlation with an effect that has vanished is whatever it was held at.
        if let Some(held) = held.filter(|_| linear.is_some()) {
            estimate.theta[held] = theta[held];
        }
        Ok(estimate)
    }

    /// The working coordinates and log sigma at `theta`, whose values beyond the edge of their range
    /// are moved to that edge.
    fn start_holding(&self, theta: &mut [f64], equalities: &[Constraint]) -> Result<Vec<f64>> {
        let (width, variance) = (self.data.width(), &*self.variance);
        if matches!(variance.structure(), Structure::Spatial { .. }) {
            theta[width] = theta[width].min(0.5 * self.data.variance().ln() + VAST);
        }
        let (errors, scale) = (
            1 + variance.random_dimension(),
            variance.whole(theta, width)?.pop().unwrap_or_default().exp(),
        );
        let held =
            |index: usize| equalities.iter().any(|equality| equality.weights[1 + index] != 0.0);
        variance.random.iter().for_each(|(_, covariances)| {
            covariances.keep_inside(&mut theta[width + 1..], held, scale)
        });
        let whole = self.off_boundary(&variance.whole(theta, width)?);
        let reported = variance.reported(&whole);
        theta[width] = reported[0];
        theta[width + errors..].copy_from_slice(&reported[errors..]);
        Ok(whole)
    }
}
