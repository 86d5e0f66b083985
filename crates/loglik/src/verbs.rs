//! What a fitted model can be asked: predictions, residuals, tests, effects, means and draws.

use foldhash::HashSet;
use loglik_inference::{
    Candidate, Comparison, Hypothesis, Inference, Margins, MarginsOptions, Means, MeansOptions,
    PredictOptions, Predictions, Profile, Ratio, ResidualOptions, Residuals, Simulation, TestKind,
    Tests,
};
use loglik_likelihood::Frame;
use loglik_table::{Selection, Table};

use crate::methods::{self, Estimated};
use crate::{Error, Fitted, Result};

/// Every verb refuses a model whose estimate does not exist, and one for which it has no meaning.
///
/// ```
/// use loglik::inference::{Hypothesis, PredictOptions, TestKind};
/// use loglik::{Kind, Spec, Table};
///
/// let births = Table::read("example:birthwt")?;
/// let model = Spec::new("low ~ age + smoke").family(Kind::Binomial).fit(&births)?;
///
/// let new = Table::from_csv("age,smoke\n25,0\n25,1\n")?;
/// let risk = model.predict(&new, &PredictOptions::default())?.estimate;
/// assert!(risk[1] > risk[0]);
///
/// let lr = model.test(&Hypothesis::joint(&["smoke = 0"]), TestKind::Lr, Some(&births))?;
/// assert!(lr.tests[0].p_value.is_some_and(|p| p < 0.05));
/// # Ok::<(), loglik::Error>(())
/// ```
impl Fitted {
    /// The columns that [`predict`](Self::predict) reads.
    pub fn prediction_columns(&self, options: &PredictOptions) -> Selection {
        self.inference().map(|inference| inference.prediction_columns(options)).unwrap_or_default()
    }

    /// Predicts every row of `table`, whatever the model's filter. A file can come in batches.
    pub fn predict(&self, table: &Table, options: &PredictOptions) -> Result<Predictions> {
        Ok(self.inference()?.predict(table, options)?)
    }

    /// The columns that the other verbs read, from data that have those `available`.
    pub fn columns(&self, available: &[String]) -> Result<Selection> {
        let mut selection = self.inference()?.columns(&self.spec.regression.rows, available)?;
        let available: HashSet<&String> = available.iter().collect();
        let present = |names: &[String]| {
            Vec::from_iter(names.iter().filter(|name| available.contains(name)).cloned())
        };
        selection.columns.extend(present(&self.rows.selection()?.columns));
        selection.labels.extend(present(&self.rows.selection()?.labels));
        Ok(selection)
    }

    /// The residuals of the rows of `table` that meet the model's filter and miss nothing.
    pub fn residuals(&self, table: &Table, options: &ResidualOptions) -> Result<Residuals> {
        let frame = self.frame(table)?;
        let fitted_rows = self.rows.difference(&frame, self.structure.model())?.is_none();
        Ok(self.inference()?.residuals(&frame, fitted_rows, options)?)
    }

    /// Tests a hypothesis. All kinds but Wald's need the `data` that the model was fitted to.
    pub fn test(
        &self,
        hypothesis: &Hypothesis,
        kind: TestKind,
        data: Option<&Table>,
    ) -> Result<Tests> {
        let inference = self.inference()?;
        // A fit without a covariance has no test of any kind, and Wald's says so before it is fitted again.
        match (kind == TestKind::Wald || self.fit.covariance.is_none(), data) {
            (true, _) => Ok(inference.wald_test(hypothesis)?),
            (_, None) => Err(Error::refused(format!(
                "--kind {kind} fits the model again, so it needs --data with the rows that were fitted"
            ))),
            (_, Some(table)) => {
                let Estimated { fit, structure, estimator } = self.fit_again(table)?;
                Ok(Inference::new(&fit, structure.model())?.test(
                    hypothesis,
                    kind,
                    estimator.as_ref(),
                )?)
            }
        }
    }

    /// The average marginal effects over the rows of `table`.
    pub fn margins(&self, table: &Table, options: &MarginsOptions) -> Result<Margins> {
        Ok(self.inference()?.margins(&self.frame(table)?, options)?)
    }

    /// Least-squares means, with numbers at their means over the rows of `table`.
    pub fn means(&self, table: &Table, options: &MeansOptions) -> Result<Means> {
        Ok(self.inference()?.means(&self.frame(table)?, options)?)
    }

    /// Prepares to draw new responses for the rows of `table` that meet the model's filter.
    pub fn simulate(&self, table: &Table, seed: u64) -> Result<Simulation<'_>> {
        Ok(self.inference()?.simulate(&self.spec.regression.rows.filtered(table)?, seed)?)
    }

    /// The exponential of each coefficient with its limits, where that is a ratio.
    pub fn ratios(&self) -> Result<Vec<Option<Ratio>>> {
        Ok(loglik_inference::ratios(&self.fit, self.structure.model())?)
    }

    /// The profiles of the first `most` coefficients and parameters, from the rows that were fitted.
    pub fn profiles(&self, table: &Table, most: usize) -> Result<Vec<Profile>> {
        self.inference()?;
        let Estimated { fit, structure, estimator } = self.fit_again(table)?;
        Ok(Inference::new(&fit, structure.model())?.profiles(estimator.as_ref(), most)?)
    }

    pub(crate) fn inference(&self) -> Result<Inference<'_>> {
        Ok(Inference::new(&self.fit, self.structure.model())?)
    }

    pub(crate) fn frame(&self, table: &Table) -> Result<Frame> {
        Ok(self.inference()?.frame(&self.spec.regression.rows, table)?)
    }

    /// The same fit with its estimator, if `table` holds the same rows.
    pub(crate) fn fit_again(&self, table: &Table) -> Result<Estimated> {
        let (again, _) = methods::estimate(&self.spec, &self.rows.narrow(table)?)?;
        match self.rows.difference(again.estimator.frame(), self.structure.model())? {
            None => Ok(again),
            Some(difference) => Err(Error::refused(format!(
                "the data are not those that the model was fitted to: {difference}; give the same \
                 rows, in any order, or fit the model again"
            ))),
        }
    }
}

/// Ranks named models and tests each against the one before, wherever that is valid.
pub fn compare(models: &[(&str, &Fitted)]) -> Result<Comparison> {
    let mut candidates = Vec::new();
    for &(name, fitted) in models {
        let (model, spec) = (fitted.structure.model(), &fitted.spec);
        candidates.push(Candidate {
            name,
            fit: &fitted.fit,
            model,
            rows: fitted.rows.fingerprint(model)?,
            constraints: &spec.settings.constraints,
            dependence: spec.dependence.as_ref(),
        });
    }
    Ok(loglik_inference::compare(&candidates))
}
