//! Predictions, residuals and draws for a likelihood that the user wrote.

mod margins;

use loglik_blocks::fill;
use loglik_distributions::{Named, Tails};
use loglik_families::Link;
use loglik_formula::Unseen;
use loglik_likelihood::{CustomModel, Frame, Result, RowLaws, wald};
use loglik_table::Table;

use crate::inference::{TASK_ROWS, finite_or_nan, refused};
use crate::predict::around;
use crate::random::stream;
use crate::residuals::{JUMPS, normal_score};
use crate::{
    Band, Inference, Limits, PredictOptions, Predictions, ResidualKind, ResidualOptions, Residuals,
    Scale,
};

impl Inference<'_> {
    pub(crate) fn predict_custom(
        &self,
        model: &CustomModel,
        table: &Table,
        options: &PredictOptions,
        unseen: Unseen,
    ) -> Result<Predictions> {
        if options.scale == Scale::Link {
            return Err(refused("a custom likelihood has no link; leave out --type link"));
        }
        let (theta, level) = (&self.fit.theta, self.level(options.level)?);
        let covariance = options.interval.map(|_| self.covariance("--interval")).transpose()?;
        let means = model.means(theta, covariance, table, unseen)?;
        let estimate = means.iter().map(|&(mean, _)| finite_or_nan(mean)).collect();
        let (Some(band), Some(law)) = (options.interval, model.law()) else {
            return Ok(Predictions { levels: Vec::new(), estimate, limits: None });
        };
        if band == Band::Prediction && law != Named::Normal {
            return Err(refused(
                "of custom likelihoods only a normal one has --interval prediction; use --interval \
                 confidence, or `simulate` for new responses",
            ));
        }
        let laws = model.laws(theta, table, unseen, band == Band::Prediction)?;
        let (critical, mut limits) = (wald::critical_value(level, self.fit.df), Limits::default());
        for (row, &(mean, variance)) in means.iter().enumerate() {
            let arguments = laws.arguments(row);
            let own = if band == Band::Prediction { law.variance(&arguments) } else { 0.0 };
            let (low, high) = limits_of(law, &arguments, mean, critical * (variance + own).sqrt());
            limits.std_error.push(if mean.is_finite() {
                finite_or_nan(variance.sqrt())
            } else {
                f64::NAN
            });
            limits.conf_low.push(finite_or_nan(low));
            limits.conf_high.push(finite_or_nan(high));
        }
        Ok(Predictions { levels: Vec::new(), estimate, limits: Some(limits) })
    }

    pub(crate) fn custom_residuals(
        &self,
        model: &CustomModel,
        frame: &Frame,
        options: &ResidualOptions,
    ) -> Result<Residuals> {
        let (theta, table) = (&self.fit.theta, &frame.table);
        let (kind, nothing) =
            (options.kind.unwrap_or(ResidualKind::Quantile), vec![f64::NAN; table.rows()]);
        let mut residuals = Residuals {
            kind,
            rows: (0..table.rows()).map(|row| table.row_number(row)).collect(),
            fitted: nothing.clone(),
            residual: nothing,
            loglik: Some(
                model
                    .logliks(&self.most_likely(model), table)?
                    .into_iter()
                    .map(finite_or_nan)
                    .collect(),
            ),
            leverage: None,
            cooks_distance: None,
            notes: Vec::new(),
        };
        let Some(law) = model.law() else {
            let note = "A log-likelihood that is written out has no response, and so no residuals.";
            residuals.notes.push(note.into());
            return Ok(residuals);
        };
        if kind == ResidualKind::Deviance {
            return Err(refused(
                "a custom likelihood has no deviance; use --type quantile or pearson",
            ));
        }
        let (laws, y) = (model.laws(theta, table, Unseen::Refuse, true)?, model.responses(table)?);
        for row in 0..table.rows() {
            let (arguments, y) = (&laws.arguments(row)[..], y[row]);
            residuals.fitted[row] = finite_or_nan(law.mean(arguments));
            let error = y - residuals.fitted[row];
            residuals.residual[row] = finite_or_nan(match kind {
                ResidualKind::Quantile => {
                    let after = law.log_tails(y, arguments);
                    let before: Tails =
                        if law.is_discrete() { law.log_tails(y - 1.0, arguments) } else { after };
                    normal_score(before, after, options.seed, table.row_number(row))
                }
                ResidualKind::Pearson => error / finite_or_nan(law.variance(arguments)).sqrt(),
                _ => error,
            });
        }
        if kind == ResidualKind::Quantile && law.is_discrete() {
            residuals.notes.push(JUMPS.into());
        }
        Ok(residuals)
    }

    /// The estimate at which the rows' log-likelihoods sum to the fit's. Least squares reports a
    /// larger standard deviation than the most likely.
    fn most_likely(&self, model: &CustomModel) -> Vec<f64> {
        let mut theta = self.fit.theta.clone();
        let sigma = model.sigma().filter(|_| self.fit.df.is_some());
        if let Some((sigma, squares)) = sigma.zip(self.fit.statistics.deviance) {
            theta[sigma] = (squares / self.fit.sample.nobs).sqrt();
        }
        theta
    }
}

/// One new response for each row.
pub(crate) fn draw(laws: &RowLaws, rows: usize, seed: u64, number: usize) -> Vec<f64> {
    let mut values = vec![f64::NAN; rows];
    fill(&mut values, TASK_ROWS, |start, out| {
        let rng = &mut stream(seed, &[number, start]);
        for (row, value) in (start..).zip(out) {
            let arguments = laws.arguments(row);
            if arguments.iter().all(|argument| argument.is_finite()) {
                *value = finite_or_nan(laws.law.draw(&arguments, rng));
            }
        }
    });
    values
}

/// `mean` less and plus `margin`, within the range of a mean of `law`.
fn limits_of(law: Named, arguments: &[f64], mean: f64, margin: f64) -> (f64, f64) {
    let (link, size) = match law {
        Named::Normal | Named::Logistic | Named::Cauchy | Named::StudentT | Named::Uniform => {
            (Link::Identity, 1.0)
        }
        _ if margin == 0.0 => return (mean, mean),
        Named::Binomial => (Link::Logit, arguments[0]),
        Named::Bernoulli | Named::Beta => (Link::Logit, 1.0),
        _ => (Link::Log, 1.0),
    };
    let (low, high) = around(link, mean / size, margin / size);
    (size * low, size * high)
}
