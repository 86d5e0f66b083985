//! One step from the maximum that removes its bias of order 1/n.
//! Source: Cox and Snell (1968), JRSS B 30(2), equation 20.

use loglik_families::{Censoring, Derivatives, Family, Transform, Weights, over_outcomes};
use loglik_likelihood::{Code, Criterion, Estimator, Fit, Method, Parameter, Result, RowBlock};
use loglik_linalg::{Cholesky, Matrix, added, dot};

use crate::inference::refused;

/// The fit's `theta` without its first-order bias.
pub(super) fn corrected(
    fit: &Fit,
    estimator: &dyn Estimator,
    notes: &mut Vec<String>,
) -> Result<Vec<f64>> {
    let problem = estimator.independent_rows().ok_or_else(|| {
        refused(
            "--bias-correct is for the independent rows of a family of the catalogue; for variance \
             components, --method reml removes the bias",
        )
    })?;
    check(fit, problem.family.as_ref())?;
    let (likelihood, theta) = (problem.likelihood(), &fit.theta);
    let covariance = Cholesky::new(&likelihood.expected(theta))
        .ok_or_else(|| {
            refused("--bias-correct needs an information matrix of full rank; use fewer terms")
        })?
        .inverse();
    let count = likelihood.predictors.count();
    let coordinates = |k| Vec::from_iter(likelihood.predictors.coordinates(k));
    let pairs = || (0..count).flat_map(|l| (0..count).map(move |m| (l, m)));
    let parts: Vec<Matrix> =
        pairs().map(|(l, m)| covariance.select(&coordinates(l), &coordinates(m))).collect();
    let visit = |total: &mut Vec<f64>, block: RowBlock| {
        let form =
            |((l, m), part)| block.loaded.block(l).bilinear_forms(part, block.loaded.block(m));
        let forms: Vec<Vec<f64>> = pairs().zip(&parts).map(form).collect();
        for (k, values) in adjustments(likelihood.family, &block, &forms).iter().enumerate() {
            let own = &mut total[likelihood.predictors.coordinates(k)];
            block.loaded.block(k).add_transposed_times(values, own);
        }
    };
    let total = likelihood.fold(theta, true, || vec![0.0; theta.len()], visit, added);
    let bias = covariance.times(&total);
    let mut corrected: Vec<f64> = theta.iter().zip(&bias).map(|(x, bias)| x - bias).collect();
    for parameter in &fit.parameters {
        if let [(index, _)] = parameter.estimand.weights[..] {
            corrected[index] =
                natural(parameter, theta[index], bias[index], covariance[(index, index)]);
        }
    }
    if !corrected.iter().all(|value| value.is_finite()) {
        return Err(refused(
            "the first-order bias is too large to remove: it would take a parameter out of its range; \
             leave out --bias-correct, or use fewer terms",
        ));
    }
    let note = "The estimates are corrected for their first-order bias (Cox and Snell). The \
                covariance and the measures of fit are those at the maximum.";
    notes.push(note.into());
    Ok(corrected)
}

fn check(fit: &Fit, family: &dyn Family) -> Result<()> {
    let free = matches!(fit.criterion, Criterion::Likelihood { parameters, .. } if parameters == fit.theta.len() as f64);
    let fault = if fit.method != Method::Ml {
        format!("corrects maximum likelihood, not --method {}; add --method ml", fit.method)
    } else if family.properties().censoring != Censoring::None {
        "has no formula for censored rows, since the model does not say how they came to be censored; \
         leave it out"
            .into()
    } else if !free || fit.has(Code::Boundary) {
        "holds only at a free maximum, not under a penalty, a constraint or at a boundary; leave it out"
            .into()
    } else {
        return Ok(());
    };
    Err(refused(format!("--bias-correct {fault}")))
}

/// For each predictor k and each row, the sum over l and m of E[l_kl l_m + l_klm / 2] times the
/// covariance of the row's predictors l and m, which `forms` holds.
fn adjustments(family: &dyn Family, block: &RowBlock, forms: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let (count, weight) = (block.eta.len(), block.response.weight);
    let expect = |row: usize, derivatives: &Derivatives, chances: &[f64]| {
        let term = |k: usize, (pair, form): (usize, &Vec<f64>)| {
            let (l, m) = (pair / count, pair % count);
            // A score has the mean zero, but for any tail that lies beyond the reach of doubles.
            let (seconds, scores) = (derivatives.second(k, l), derivatives.first(m));
            let mean = dot(seconds, chances);
            let products = seconds.iter().zip(scores).zip(chances);
            let mixed: f64 =
                products.map(|((second, score), chance)| chance * (second - mean) * score).sum();
            form[row] * (mixed + 0.5 * dot(derivatives.third(k, l, m), chances))
        };
        Vec::from_iter(
            (0..count).map(|k| forms.iter().enumerate().map(|pair| term(k, pair)).sum::<f64>()),
        )
    };
    let further = Vec::from_iter(forms.iter().map(Vec::as_slice));
    let of_rows = over_outcomes(family, (block.eta, weight), (3, &further), expect);
    let multiplier = weight.filter(|_| family.properties().weights == Weights::Multiplier);
    let entry = |k: usize, row: usize| {
        let times: f64 =
            [multiplier, block.frequency].iter().flatten().map(|all| all[row]).product();
        of_rows[row].as_ref().map_or(f64::NAN, |own| times * own[k])
    };
    (0..count).map(|k| (0..of_rows.len()).map(|row| entry(k, row)).collect()).collect()
}

/// The coordinate at which a parameter is unbiased on its reported scale, or `sigma` as its square.
fn natural(parameter: &Parameter, coordinate: f64, bias: f64, variance: f64) -> f64 {
    let transform = parameter.estimand.transform;
    if transform == Transform::Log && parameter.name == "sigma" {
        return coordinate + 0.5 * (-2.0 * (bias + variance)).ln_1p();
    }
    let step = 1e-4;
    let bend =
        (transform.slope(coordinate + step) - transform.slope(coordinate - step)) / (2.0 * step);
    let shift = transform.slope(coordinate) * bias + 0.5 * bend * variance;
    transform.predictor(transform.natural(coordinate) - shift)
}
