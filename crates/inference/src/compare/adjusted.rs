//! The likelihood-ratio test of nested composite likelihoods.
//!
//! Twice the rise is a weighted sum of chi-squared variables. The weights are the ratios of
//! Godambe's variance to the inverse curvature, in the directions that the smaller model fixes.
//! Satterthwaite's adjustment matches that sum's mean and variance.
//! Source: Varin, Reid and Firth (2011), Statistica Sinica 21, section 2.3.

use loglik_correlation::Kind as Corr;
use loglik_likelihood::{Constraints, Fit, Parameter};
use loglik_linalg::{Matrix, axpy, dot};

use super::{Candidate, Reason, SHORTFALL, nesting};
use crate::Test;

pub(super) const CAVEAT: &str = "is a composite likelihood ratio, with Satterthwaite's adjustment to it and its degrees of freedom";
const WALD: &str = "`test` gives a Wald test within the larger model";

/// The test of whichever is smaller within the other. Both are sums over the same pairs.
pub(super) fn test(a: &Candidate, b: &Candidate, name: String) -> Result<Test, Reason> {
    let size = |model: &Candidate| {
        (model.fit.coefficients.len() + model.fit.parameters.len())
            .saturating_sub(model.constraints.len())
    };
    if size(a) == size(b) {
        return Err(super::SAME_SIZE.into());
    }
    let (smaller, larger) = if size(a) < size(b) { (a, b) } else { (b, a) };
    nesting::check(smaller, larger)?;
    let values = larger.fit.criterion.objective().zip(smaller.fit.criterion.objective());
    let matrices = larger.fit.covariance.as_ref().zip(larger.fit.inverse_sensitivity.as_ref());
    let (Some((high, low)), Some((covariance, inverse))) = (values, matrices) else {
        return Err(format!("{} has no standard errors to adjust the ratio by", larger.name));
    };
    if 2.0 * (high - low) < -SHORTFALL {
        return Err(format!(
            "{} has more parameters but a lower objective; check --starts",
            larger.name
        ));
    }
    let forms = [of_mean(smaller, larger)?, of_correlation(smaller, larger)?].concat();
    let forms = orthonormal(forms, inverse);
    if forms.columns() != size(larger) - size(smaller) {
        return Err(format!("a boundary or a constraint fixes what {} adds", larger.name));
    }
    let weights = forms.transpose().around(covariance);
    let (total, squares) = (weights.trace(), dot(weights.as_slice(), weights.as_slice()));
    let df = if forms.columns() == 1 { 1.0 } else { total * total / squares };
    Ok(Test::new(name, 2.0 * (high - low) * df / total, df, None))
}

/// The linear forms of the larger's coefficients that the smaller model fixes.
fn of_mean(smaller: &Candidate, larger: &Candidate) -> Result<Vec<Vec<f64>>, Reason> {
    let (coefficients, dimension) = (&larger.fit.coefficients, larger.fit.theta.len());
    let has = |fit: &Fit, name: String| fit.coefficients.iter().any(|x| x.name() == name);
    if !smaller.fit.coefficients.iter().all(|x| has(larger.fit, x.name())) {
        return Err(format!(
            "the adjustment needs {} written as {} with further terms; {WALD}",
            larger.name, smaller.name
        ));
    }
    let added = coefficients.iter().filter(|x| !has(smaller.fit, x.name()));
    let constraints = Constraints::parse(smaller.constraints, larger.fit, dimension);
    let constrained =
        constraints.map_err(|error| error.to_string())?.on_theta.into_iter().map(|x| x.weights);
    Ok(added.map(|x| x.estimand.dense_weights(dimension)).chain(constrained).collect())
}

/// The same for the correlations and the variances, to first order.
fn of_correlation(smaller: &Candidate, larger: &Candidate) -> Result<Vec<Vec<f64>>, Reason> {
    let named = |fit: &'_ Fit, name: &str| -> Vec<Parameter> {
        fit.parameters.iter().filter(|x| x.name == name).cloned().collect()
    };
    let form = |parameter: &Parameter| parameter.estimand.dense_weights(larger.fit.theta.len());
    let all_equal = |all: &[Parameter]| -> Vec<Vec<f64>> {
        let gap = |pair: &[Parameter]| {
            form(&pair[1]).iter().zip(form(&pair[0])).map(|(a, b)| a - b).collect()
        };
        all.windows(2).map(gap).collect()
    };
    let mut forms = match (named(smaller.fit, "sigma").len(), named(larger.fit, "sigma")) {
        (few, many) if few == many.len() => Vec::new(),
        (1, many) => all_equal(&many),
        _ => {
            return Err(format!(
                "they are not nested, since only {} has a variance for each time",
                smaller.name
            ));
        }
    };
    let (few, many) = (named(smaller.fit, "rho"), named(larger.fit, "rho"));
    let may_be_negative = |rho: &Parameter| rho.estimand.transform.natural(-1.0) < 0.0;
    forms.extend(match smaller.dependence.map(|dependence| dependence.corr) {
        _ if few.len() == many.len() => Vec::new(),
        _ if few.is_empty() && many.iter().all(may_be_negative) => many.iter().map(form).collect(),
        Some(Corr::Exchangeable) => all_equal(&many),
        _ => return Err(format!("the ratio of these two correlations cannot be adjusted; {WALD}")),
    });
    Ok(forms)
}

/// Gram-Schmidt in the inner product `metric`, without the forms that add nothing. One in each column.
fn orthonormal(forms: Vec<Vec<f64>>, metric: &Matrix) -> Matrix {
    let (mut basis, diagonal): (Vec<Vec<f64>>, _) = (Vec::new(), metric.diagonal());
    for mut form in forms {
        let size: f64 = form.iter().zip(&diagonal).map(|(x, variance)| x * x * variance).sum();
        let image = metric.times(&form);
        basis.iter().for_each(|earlier| axpy(-dot(earlier, &image), earlier, &mut form));
        let own = metric.quadratic_form(&form);
        if own > 1e-12 * size {
            basis.push(form.iter().map(|x| x / own.sqrt()).collect());
        }
    }
    Matrix::from_columns(metric.rows(), &basis)
}
