//! A fit beside its model, and what every verb asks of the two.

use loglik_likelihood::{Denominator, Error, Fit, Model, Result, Summary, Vcov, wald};
use loglik_linalg::Matrix;

/// The rows of one parallel task. Draws are seeded by the task, so a change here changes them.
pub(crate) const TASK_ROWS: usize = 16 * loglik_blocks::BLOCK_ROWS;

/// A fit whose estimate exists, with its model. The verbs are its methods.
#[derive(Clone, Copy)]
pub struct Inference<'a> {
    pub(crate) fit: &'a Fit,
    pub(crate) model: &'a dyn Model,
}

impl<'a> Inference<'a> {
    /// Refuses a fit whose estimate does not exist or was not reached.
    pub fn new(fit: &'a Fit, model: &'a dyn Model) -> Result<Self> {
        match fit.failure() {
            None => Ok(Self { fit, model }),
            Some(failure) => Err(refused(format!(
                "the model has no estimate, so nothing can be computed from it. {}",
                failure.message
            ))),
        }
    }

    /// The covariance, without which `what` does not exist.
    pub(crate) fn covariance(&self, what: &str) -> Result<&'a Matrix> {
        self.fit.covariance.as_ref().ok_or_else(|| {
            let (cause, way_out) = match self.fit.statistics.lambda {
                Some(_) => ("a penalty has shrunk or chosen its coefficients", "without --penalty"),
                None => ("its notes say why", "with fewer terms or more rows"),
            };
            refused(format!(
                "the fit has no standard errors ({cause}), and {what} needs them; fit it {way_out}"
            ))
        })
    }

    /// The confidence level in force.
    pub(crate) fn level(&self, asked: Option<f64>) -> Result<f64> {
        wald::check_level(asked.unwrap_or(self.fit.level))
    }

    /// The reference for the rows of `forms`. A method's own holds only for its own covariance.
    pub(crate) fn denominator(&self, forms: &Matrix) -> Option<Denominator> {
        match self.fit.vcov {
            Vcov::Bootstrap => self.fit.df.map(|df| Denominator { df, scale: 1.0 }),
            _ => self.model.denominator(self.fit, forms),
        }
    }

    /// The delta method's summary of a function of `theta` with this value and gradient.
    pub(crate) fn summary(&self, estimate: f64, gradient: &[f64], level: f64) -> Summary {
        // Scaling first keeps the square of a gradient in tiny units from vanishing.
        let size = gradient.iter().fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
        let unit = Matrix::from_fn(1, gradient.len(), |_, j| gradient[j] / size);
        let covariance = self.fit.covariance.as_ref();
        let error = covariance.map(|all| size * all.quadratic_form(unit.as_slice()).sqrt());
        let error = error.filter(|error| error.is_normal());
        let denominator = error.and_then(|_| self.denominator(&unit));
        Summary::wald(estimate, error, denominator.map(|denominator| denominator.df), level)
    }
}

/// A request without meaning; the message names one that has.
pub(crate) fn refused(message: impl Into<String>) -> Error {
    Error::Refused(message.into())
}

/// NaN is the one mark of a value that does not exist.
pub(crate) fn finite_or_nan(value: f64) -> f64 {
    if value.is_finite() { value } else { f64::NAN }
}
