//! Least squares and quasi-likelihood: the mean minimises the deviance, and the dispersion follows.
//! Source: McCullagh and Nelder (1989), Generalized Linear Models, 2nd ed., chapters 2 and 9.

use std::f64::consts::TAU;
use std::sync::{Arc, OnceLock};

use loglik_families::{Dispersion, Family, Transform};
use loglik_linalg::{Cholesky, Matrix};
use loglik_optim::{Objective, Options, Order, Solution, Starts, maximise};

use super::{Independent, RowScores};
use crate::{
    Change, Code, Criterion, Estimand, Estimate, Fit, Likelihood, Method, Parameter, Predictors,
    Result, Sandwich, Summit, Vcov, no_start,
};

/// The mean alone, whose objective is minus half the deviance.
struct MeanModel {
    family: Arc<dyn Family>,
    predictors: Predictors,
    information: Option<OnceLock<Matrix>>,
}

impl MeanModel {
    fn over<'a>(&'a self, rows: &Likelihood<'a>) -> Likelihood<'a> {
        Likelihood {
            fixed_information: self.information.as_ref(),
            ..rows.with(self.family.as_ref(), &self.predictors)
        }
    }

    fn climb(
        &self,
        rows: &Likelihood<'_>,
        start: &[f64],
        starts: &Starts,
        mut options: Options,
    ) -> Result<Summit> {
        options
            .constraints
            .iter_mut()
            .for_each(|constraint| constraint.weights.truncate(start.len()));
        // A deviance has the response's units, so only its own rounding can end the climb.
        self.over(rows)
            .climb(start, starts, &Options { tolerance: 0.0, ..options })
            .map_err(no_start)
    }
}

/// What the residuals say once the mean is known.
struct Residuals {
    /// The family's predictors with the mean held, so that no pass reads the design again.
    held: Predictors,
    /// The part of the deviance that `held` leaves out.
    beyond: f64,
    deviance: f64,
    pearson: f64,
    /// Whether the residuals are no more than rounding error.
    exact: bool,
}

impl Residuals {
    fn loglik(&self, rows: &Likelihood<'_>, scale: f64) -> f64 {
        let value = rows.with(rows.family, &self.held).evaluate(&[scale], Order::Value).value;
        if self.beyond > 0.0 { value - 0.5 * self.beyond * (-2.0 * scale).exp() } else { value }
    }
}

impl Independent {
    fn mean_model(&self) -> MeanModel {
        MeanModel {
            family: self.problem.family.quasi().unwrap_or_else(|| self.problem.family.clone()),
            predictors: self.problem.predictors.changed(1, &[], |_| Change::Keep),
            information: self.problem.is_linear().then(OnceLock::new),
        }
    }

    fn dispersion_form(&self) -> Dispersion {
        self.problem.family.properties().dispersion.unwrap_or(Dispersion::Plain)
    }

    fn climb_mean(&self, model: &MeanModel, fit: &Fit) -> Result<(Vec<f64>, Summit)> {
        let rows = self.problem.likelihood();
        let start = fit.start_at(&model.over(&rows).start(), &self.settings.start)?;
        let summit =
            model.climb(&rows, &start, &self.starts(&model.over(&rows), &start), self.options())?;
        Ok((start, summit))
    }

    fn residuals(
        &self,
        rows: &Likelihood<'_>,
        model: &MeanModel,
        solution: &Solution,
    ) -> Residuals {
        let (mean, squares) = (&solution.theta, -2.0 * solution.value);
        let size = rows.response.y.iter().take(1000).fold(0.0, |size: f64, y| size.max(y.abs()));
        // A linear model's likelihood is that of a perfect fit less its sum of squares, which the
        // climb has found already, unless that is too small to trust.
        if model.information.is_some()
            && squares > (1e-6 * size).powi(2) * rows.nobs()
            && rows.response.weight.is_none()
        {
            let held = self.problem.predictors.with_first_values(self.problem.observed.y.clone());
            return Residuals {
                held,
                beyond: squares,
                deviance: squares,
                pearson: squares,
                exact: false,
            };
        }
        let hold = |k| if k == 0 { Change::Hold } else { Change::Keep };
        let held = self.problem.predictors.changed(self.problem.predictors.count(), mean, hold);
        let at_mean = held.changed(1, &[], |_| Change::Keep);
        let at_mean = rows.with(model.family.as_ref(), &at_mean);
        let deviance = (-2.0 * at_mean.evaluate(&[], Order::Value).value).max(0.0);
        let pearson = if model.information.is_some() { deviance } else { at_mean.pearson(&[]) };
        let fitted = held.offset(0).map(|eta| &eta[..]);
        let mean_at = |row: usize| {
            rows.family
                .link()
                .inverse(fitted.map_or(mean.first().copied().unwrap_or(0.0), |eta| eta[row]))
        };
        let exact = rows
            .response
            .y
            .iter()
            .enumerate()
            .all(|(row, y)| (y - mean_at(row)).abs() <= 1e-13 * size);
        Residuals { held, beyond: 0.0, deviance, pearson, exact }
    }

    /// The greatest log-likelihood over the dispersion, and the scale predictor that gives it.
    fn most_likely(&self, rows: &Likelihood<'_>, residuals: &Residuals) -> Option<(f64, f64)> {
        let form = rows.family.properties().dispersion.filter(|_| !residuals.exact)?;
        let (at_mean, scale) = (
            rows.with(rows.family, &residuals.held),
            form.most_likely(residuals.deviance, rows.nobs()),
        );
        if form.is_exact() {
            return Some((residuals.loglik(rows, scale), scale));
        }
        let solution = maximise(&at_mean, &[scale], &Options::default()).ok()?;
        Some((solution.value, solution.theta[0]))
    }

    /// The least-squares mean, which is also the most likely, with its most likely dispersion. None,
    /// with the reason in the fit, if the mean fits exactly.
    pub(super) fn least_squares_start(&self, fit: &mut Fit) -> Result<Option<Vec<f64>>> {
        let (rows, model) = (self.problem.likelihood(), self.mean_model());
        let solution = self.climb_mean(&model, fit)?.1.solution;
        let scale = self
            .most_likely(&rows, &self.residuals(&rows, &model, &solution))
            .map(|(_, scale)| scale);
        (fit.iterations, fit.trace) = (solution.iterations, solution.trace);
        fit.theta = [
            solution.theta,
            vec![scale.unwrap_or(self.dispersion_form().predictor(f64::MIN_POSITIVE))],
        ]
        .concat();
        if scale.is_none() {
            let message = "The model fits every row exactly, so the likelihood grows without limit as the dispersion \
                           goes to zero. Use --method ls for the coefficients, or a simpler model.";
            let terms = std::mem::take(&mut fit.parameters).iter().map(Parameter::label).collect();
            fit.diagnose(Code::Unbounded, message, terms);
        }
        Ok(scale.map(|_| fit.theta.clone()))
    }

    pub(super) fn least_squares(&self, fit: &mut Fit) -> Result<()> {
        let vcov = self.problem.frame.vcov(self.settings.vcov, Vcov::Expected)?;
        let (rows, model, form) =
            (self.problem.likelihood(), self.mean_model(), self.dispersion_form());
        let (start, summit) = self.climb_mean(&model, fit)?;
        let (likelihood, mean) = (model.over(&rows), &summit.solution.theta);
        let verdict = self.judge(&likelihood, &summit, &start, fit);
        let residuals = self.residuals(&rows, &model, &summit.solution);

        let df = fit.sample.nobs - verdict.free() as f64;
        let dispersion = if df > 0.0 { residuals.pearson / df } else { 0.0 };
        fit.theta = [&mean[..], &[form.predictor(dispersion.max(f64::MIN_POSITIVE))]].concat();
        let sign = if form == Dispersion::Shape { -1.0 } else { 1.0 };
        let estimand =
            Estimand { transform: Transform::Log, ..Estimand::linear(vec![(mean.len(), sign)]) };
        fit.parameters = Vec::from_iter((df > 0.0).then(|| Parameter::new(form.name(), estimand)));
        let parameters = verdict.free() as f64 + 1.0;
        let likeliest = self.most_likely(&rows, &residuals).filter(|_| df > 0.0);
        fit.criterion = likeliest.map_or(Criterion::Equations, |(loglik, _)| {
            Criterion::Likelihood { loglik, parameters }
        });
        self.problem.record_deviance(fit, residuals.deviance, self.problem.null_model(&fit.theta));
        if df <= 0.0 || residuals.exact {
            fit.notes.push(
                "The model fits every row exactly, so nothing is left to estimate errors from."
                    .into(),
            );
            return Ok(());
        }

        fit.df = Some(df);
        let expected = (vcov != Vcov::Observed).then(|| likelihood.expected(mean));
        let information = expected.as_ref().unwrap_or(&summit.solution.information);
        let Some(mut bread) = verdict.inverse(information, fit) else { return Ok(()) };
        bread.scale(dispersion);
        let units = &RowScores { likelihood, theta: mean, dispersion };
        Sandwich {
            bread: &bread,
            parameters: verdict.free(),
            units,
            clusters: &self.problem.frame.clusters,
        }
        .apply(vcov, fit)?;
        if self.method == Method::Reml {
            self.restrict(fit, &residuals, information, df);
        }
        Ok(())
    }

    /// Replaces the likelihood by that of the residuals, whose maximum is at the same estimates.
    /// Source: Harville (1974), Biometrika 61.
    fn restrict(&self, fit: &mut Fit, residuals: &Residuals, information: &Matrix, df: f64) {
        let (rows, width) = (self.problem.likelihood(), information.rows());
        let log_sigma = fit.theta[width];
        let full = residuals.loglik(&rows, log_sigma);
        let log_determinant = Cholesky::new(information).map(|factor| factor.log_determinant());
        fit.criterion = log_determinant.zip(fit.criterion.parameters()).map_or(
            Criterion::Equations,
            |(log_determinant, parameters)| {
                let log_determinant =
                    log_determinant + self.problem.regression.mean.basis.log_determinant_shift();
                let loglik =
                    full + width as f64 * (log_sigma + 0.5 * TAU.ln()) - 0.5 * log_determinant;
                Criterion::Restricted { loglik, parameters }
            },
        );
        fit.covariance.iter_mut().for_each(|covariance| covariance[(width, width)] = 0.5 / df);
    }

    pub(super) fn refit_least_squares(
        &self,
        rows: &Likelihood<'_>,
        start: &[f64],
        starts: &Starts,
        options: Options,
    ) -> Result<Estimate> {
        let model = self.mean_model();
        let solution =
            model.climb(rows, &start[..model.predictors.dimension()], starts, options)?.solution;
        let residuals = self.residuals(rows, &model, &solution);
        let df = rows.nobs() - (solution.theta.len() - solution.active.len()) as f64;
        let theta =
            [&solution.theta[..], &[self.dispersion_form().predictor(residuals.pearson / df)]]
                .concat();
        let value = self.most_likely(rows, &residuals).map(|(loglik, _)| loglik);
        let converged = solution.converged();
        Ok(Estimate { theta, value: value.filter(|_| converged), converged })
    }
}
