//! The quantities that a fit reports, and their Wald summaries.

use loglik_families::Transform;
use loglik_linalg::Matrix;
use serde::{Deserialize, Serialize};

use crate::wald;

/// A monotone function of a linear form in a fit's `theta`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimand {
    /// The coordinates that enter the form, each with its weight.
    pub weights: Vec<(usize, f64)>,
    /// The form's constant.
    pub constant: f64,
    /// From the form to the reported scale.
    pub transform: Transform,
}

impl Estimand {
    /// A linear form, reported as it is.
    pub fn linear(weights: Vec<(usize, f64)>) -> Self {
        Self { weights, constant: 0.0, transform: Transform::Identity }
    }

    /// A function of one coordinate.
    pub fn coordinate(index: usize, transform: Transform) -> Self {
        Self { transform, ..Self::linear(vec![(index, 1.0)]) }
    }

    /// The value of the linear form.
    pub fn form(&self, theta: &[f64]) -> f64 {
        self.constant
            + self.weights.iter().map(|&(index, weight)| weight * theta[index]).sum::<f64>()
    }

    /// The value on the reported scale.
    pub fn value(&self, theta: &[f64]) -> f64 {
        self.transform.natural(self.form(theta))
    }

    /// The form's weights on all `dimension` coordinates.
    pub fn dense_weights(&self, dimension: usize) -> Vec<f64> {
        let mut dense = vec![0.0; dimension];
        self.weights.iter().for_each(|&(index, weight)| dense[index] += weight);
        dense
    }

    /// How fast the form changes along `direction`; none if that is below this `share` of its terms.
    pub(crate) fn rate_along(&self, direction: &[f64], share: f64) -> Option<f64> {
        let terms = || {
            self.weights.iter().filter_map(|&(index, weight)| Some(weight * direction.get(index)?))
        };
        let rate: f64 = terms().sum();
        (rate.abs() > share * terms().map(f64::abs).sum::<f64>()).then_some(rate)
    }

    /// The standard error of the linear form.
    pub fn form_error(&self, covariance: &Matrix) -> f64 {
        // Weights of 1e-200, from a column in huge units, would vanish when squared.
        let size =
            self.weights.iter().fold(f64::MIN_POSITIVE, |size, (_, weight)| size.max(weight.abs()));
        let along =
            |j| self.weights.iter().map(|&(i, w)| w / size * covariance[(i, j)]).sum::<f64>();
        size * self.weights.iter().map(|&(j, w)| w / size * along(j)).sum::<f64>().sqrt()
    }

    /// The estimate with its Wald test and interval, which is found for the form and then transformed.
    pub fn summary(
        &self,
        theta: &[f64],
        covariance: Option<&Matrix>,
        df: Option<f64>,
        level: f64,
    ) -> Summary {
        let form = self.form(theta);
        let error = covariance.map(|covariance| self.form_error(covariance));
        Summary::wald(form, error, df, level).transformed(self.transform)
    }
}

/// An estimate with its uncertainty. A number that does not exist is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The estimate.
    pub estimate: Option<f64>,
    /// Its standard error.
    pub std_error: Option<f64>,
    /// The t or z statistic against zero.
    pub statistic: Option<f64>,
    /// The degrees of freedom of a t statistic.
    pub df: Option<f64>,
    /// The two-sided p-value.
    pub p_value: Option<f64>,
    /// The lower confidence limit.
    pub conf_low: Option<f64>,
    /// The upper confidence limit.
    pub conf_high: Option<f64>,
}

impl Summary {
    /// The t test and interval on `df` degrees of freedom, or the z ones without.
    pub fn wald(estimate: f64, std_error: Option<f64>, df: Option<f64>, level: f64) -> Self {
        let point = Self { estimate: finite(estimate), ..Self::default() };
        let Some(error) = std_error.filter(|error| error.is_normal() && estimate.is_finite())
        else {
            return point;
        };
        let margin = wald::critical_value(level, df) * error;
        Self {
            std_error: Some(error),
            statistic: finite(estimate / error),
            df: df.and_then(finite),
            p_value: finite(wald::two_sided_p(estimate / error, df)),
            conf_low: finite(estimate - margin),
            conf_high: finite(estimate + margin),
            ..point
        }
    }

    /// The same without a test, for a quantity whose being zero is no hypothesis.
    pub fn untested(self) -> Self {
        Self { statistic: None, df: None, p_value: None, ..self }
    }

    fn transformed(self, transform: Transform) -> Self {
        let natural = |value: Option<f64>| finite(transform.natural(value?));
        let slope = self.estimate.map_or(f64::NAN, |form| transform.slope(form));
        let (low, high) = (natural(self.conf_low), natural(self.conf_high));
        let (conf_low, conf_high) = if slope < 0.0 { (high, low) } else { (low, high) };
        let std_error = self.std_error.and_then(|error| finite(error * slope.abs()));
        Self { estimate: natural(self.estimate), std_error, conf_low, conf_high, ..self }
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// Where a coefficient goes when its estimate does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Divergence {
    /// To plus infinity.
    #[serde(rename = "+inf")]
    Up,
    /// To minus infinity.
    #[serde(rename = "-inf")]
    Down,
    /// Anywhere: the limit depends on the path.
    #[serde(rename = "either")]
    Either,
}

/// One row of the coefficient table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coefficient {
    /// `mean`, `scale`, `zero`, `hurdle`, `threshold`, or a level of a multinomial response.
    pub part: String,
    /// The column's name.
    pub term: String,
    /// How it depends on the fit's `theta`.
    pub estimand: Estimand,
    /// Its estimate and uncertainty.
    pub summary: Summary,
    /// Where it goes, if it has no estimate.
    pub diverges: Option<Divergence>,
    /// Whether a constraint fixes it, so that it has no test.
    pub on_bound: bool,
}

impl Coefficient {
    /// The name of the part that models the mean.
    pub const MEAN: &str = "mean";

    /// A coefficient that is still to be summarised.
    pub fn new(part: impl Into<String>, term: impl Into<String>, estimand: Estimand) -> Self {
        let (part, term, summary) = (part.into(), term.into(), Summary::default());
        Self { part, term, estimand, summary, diverges: None, on_bound: false }
    }

    /// Its name in hypotheses and messages: the term, after `part:` unless the part is the mean.
    pub fn name(&self) -> String {
        if self.part == Self::MEAN {
            self.term.clone()
        } else {
            format!("{}:{}", self.part, self.term)
        }
    }
}

/// A parameter other than a coefficient, on its natural scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// `sigma`, `theta`, `sd`, `cor`, `rho` and so on.
    pub name: String,
    /// The grouping factor of a random effect.
    pub group: Option<String>,
    /// The random effect or the time that it belongs to.
    pub term: Option<String>,
    /// The other effect or time of a correlation.
    pub with: Option<String>,
    /// How it depends on the fit's `theta`.
    pub estimand: Estimand,
    /// Its estimate and uncertainty.
    pub summary: Summary,
    /// Whether it is on the edge of its range, so that it has no standard error.
    pub on_bound: bool,
    /// Where its linear form goes, if that has no finite estimate.
    pub diverges: Option<Divergence>,
}

impl Parameter {
    /// A parameter of the whole model that is still to be summarised.
    pub fn new(name: impl Into<String>, estimand: Estimand) -> Self {
        let (name, summary) = (name.into(), Summary::default());
        Self {
            name,
            group: None,
            term: None,
            with: None,
            estimand,
            summary,
            on_bound: false,
            diverges: None,
        }
    }

    pub(super) fn limit(&self, fate: Divergence) -> Summary {
        let form = match fate {
            Divergence::Up => f64::MAX,
            Divergence::Down => f64::MIN,
            Divergence::Either => f64::NAN,
        };
        let edge = Some(self.estimand.transform.natural(form)).filter(|edge| edge.abs() < f64::MAX);
        Summary { estimate: edge, ..Summary::default() }
    }

    /// Its name with what it belongs to, such as `sd(Days | Subject)`.
    pub fn label(&self) -> String {
        let terms: Vec<&str> =
            [&self.term, &self.with].into_iter().flatten().map(String::as_str).collect();
        match &self.group {
            Some(group) => format!("{}({} | {group})", self.name, terms.join(", ")),
            None if terms.is_empty() => self.name.clone(),
            None => format!("{}({})", self.name, terms.join(", ")),
        }
    }
}
