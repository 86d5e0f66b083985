//! What is wrong with an additive model's estimate: separation, boundaries and failures to converge.

use std::f64::consts::LN_2;

use loglik_families::{Properties, Support};
use loglik_likelihood::{
    Code, Coefficient, Conditions, Divergence, Estimand, Fit, Likelihood, Recession, RowRecession,
    Separation, Verdict, listed,
};
use loglik_linalg::{Matrix, Qr};
use loglik_optim::{Solution, Status};

use super::laplace::Expansion;
use super::search::Search;
use super::space::Space;

/// A constant with less information than this has run to a limit.
const AT_LIMIT: f64 = 1e-5;
/// A coefficient that moves by less than this with such a constant's logarithm has a finite limit.
const SETTLED: f64 = 1e-2;

/// The rows' conditions on a direction of recession that the penalty does not resist.
struct Unpenalised<'a> {
    rows: RowRecession<'a>,
    space: &'a Space,
}

impl Recession for Unpenalised<'_> {
    /// Adds the projection on what a curve's unpenalised functions leave of its columns.
    fn binding_products(&self) -> Matrix {
        let mut products = self.rows.binding_products();
        let size = products.rows();
        let free = self.space.coefficients.iter().filter(|axis| axis.penalty.is_empty());
        let mut bound = Matrix::identity(size);
        for axes in Vec::from_iter(free).chunk_by(|a, b| a.start == b.start) {
            let (start, width) = (axes[0].start, axes[0].weights.len());
            let span = Qr::new(&Matrix::from_fn(width, axes.len(), |i, j| axes[j].weights[i])).q();
            let rest = Matrix::from_fn(width, width - axes.len(), |i, j| span[(i, axes.len() + j)]);
            bound.set_block(start, start, &rest.product_transposed(&rest));
        }
        products.add_scaled(1.0 + products.trace() / size as f64, &bound);
        products
    }

    fn conditions<'a>(&self, start: &(dyn Fn() -> Conditions<'a> + Sync)) -> Conditions<'a> {
        self.rows.conditions(start)
    }
}

/// Explains a first climb that reached no mode, and tells for each curve whether it has no estimate.
pub(super) fn explain(
    astray: &Solution,
    likelihood: &Likelihood<'_>,
    space: &Space,
    fit: &mut Fit,
) -> Vec<bool> {
    let known = fit.coefficients.len();
    let free = || {
        space
            .coefficients
            .iter()
            .filter(|axis| axis.penalty.is_empty())
            .filter_map(|axis| Some((axis.curve?, axis)))
    };
    fit.coefficients.extend(free().map(|(curve, axis)| {
        let estimand = Estimand::linear((axis.start..).zip(axis.weights.iter().copied()).collect());
        Coefficient::new(Coefficient::MEAN, &space.curves[curve].name, estimand)
    }));
    let theta = &astray.theta[..likelihood.predictors.dimension()];
    let finished = matches!(astray.status, Status::Diverging | Status::Singular);
    let recession = Unpenalised { rows: RowRecession { likelihood, theta, finished }, space };
    let mut verdict = Verdict::new(astray, &[]);
    if let Some(separation) = Separation::find(&recession, theta, &[]) {
        verdict.separate(separation, fit);
    }
    verdict.conclude(fit);
    let mut lost = vec![false; space.curves.len()];
    for ((curve, _), stand_in) in free().zip(fit.coefficients.split_off(known)) {
        lost[curve] |= stand_in.diverges.is_some();
    }
    lost
}

/// Judges the climb of the restricted likelihood, which ended at `theta`, and gives the coordinates
/// of the family's constants that ran to a limit. A smoothing parameter may do so and be sound.
/// A failure that is already `explained` gets no second diagnostic.
pub(super) fn judge(
    (outer, expansion): (&Solution, &Expansion),
    likelihood: &Likelihood<'_>,
    search: &Search<'_>,
    (start, theta): (&[f64], &[f64]),
    explained: bool,
    fit: &mut Fit,
) -> Vec<usize> {
    let space = &search.space;
    let constants =
        (space.fixed.len()..).zip(&space.constants).filter(|(_, at)| **at < theta.len());
    let at_limit =
        constants.filter(|&(j, _)| outer.information[(j, j)] < AT_LIMIT).map(|(j, &at)| (j, at));
    let (at_limit, mut further): (Vec<_>, _) = (at_limit.collect(), outer.theta.clone());
    at_limit.iter().for_each(|&(j, at)| further[j] += (theta[at] - start[at]).signum());
    let mut drift = movement(expansion, space, [&outer.theta, &further]).unwrap_or_default();
    drift.resize(theta.len(), 0.0);
    let at_limit: Vec<usize> = at_limit.into_iter().map(|(_, at)| at).collect();
    let interpolates =
        search.dispersion.is_some() && at_limit.first().is_some_and(|at| *at == space.constants[0]);
    if interpolates {
        let message = "The smooths pass through every row, so the likelihood grows without limit as the dispersion \
                       goes to zero. Lower k, or fix the smoothness with sp.";
        fit.diagnose(
            Code::Unbounded,
            message,
            space.curves.iter().map(|curve| curve.name.clone()).collect(),
        );
    }
    let status = match outer.status {
        _ if explained || interpolates => Status::Converged,
        status if status.is_at_rest() && at_limit.is_empty() => Status::Converged,
        Status::Converged | Status::Singular => Status::Diverging,
        failure => failure,
    };
    let solution =
        Solution { theta: theta.to_vec(), status, drift, flat: Vec::new(), ..outer.clone() };
    let mut verdict = Verdict::new(&solution, &[]);
    if status != Status::Converged {
        // Only the constants are asked about: the coefficients were not climbed in.
        let mut from = theta.to_vec();
        space.constants.iter().filter(|&&at| at < theta.len()).for_each(|&at| from[at] = start[at]);
        verdict.limit_constants(likelihood, &from, fit);
    }
    verdict.conclude(fit);
    for found in fit.diagnostics.iter_mut().filter(|found| found.code == Code::NotConverged) {
        found.message = format!(
            "The search for the smoothness stopped after {} steps without reaching a maximum, so these are not \
             estimates. Laplace's approximation has none where the rows hardly determine a coefficient, as in a \
             zero part that the family does not need. Simplify the model, or write the curves with ns().",
            outer.iterations
        );
    }
    at_limit
}

/// How the coordinates of the mode change between two `arguments`, without what has settled.
fn movement(expansion: &Expansion, space: &Space, arguments: [&[f64]; 2]) -> Option<Vec<f64>> {
    let [from, to] = arguments.map(|at| Some(space.coordinates(&expansion.peak(space, at)?.point)));
    let changes = to?.into_iter().zip(from?).map(|(to, from)| to - from);
    Some(changes.map(|change| if change.abs() > SETTLED { change } else { 0.0 }).collect())
}

/// Where the responses together have a chance above one half, so has each: the curves have found a
/// way between the classes, and a rougher or a larger curve would only fit better. Says whether that is so.
pub(super) fn check_perfect_fit(
    properties: &Properties,
    loglik: f64,
    space: &Space,
    fit: &mut Fit,
) -> bool {
    let has_classes = properties.likelihood
        && properties.support.is_discrete()
        && properties.support != Support::Count;
    if !(fit.converged && space.fixed.contains(&None) && has_classes && loglik > -LN_2) {
        return false;
    }
    let names: Vec<String> = space.curves.iter().map(|curve| curve.name.clone()).collect();
    let message = format!(
        "With {} the model separates the classes perfectly, so the data set no limit to the size of the curves. Fix \
         their smoothness with sp, as in s(x, sp = 10), or simplify the model.",
        listed(&names)
    );
    fit.coefficients
        .iter_mut()
        .for_each(|coefficient| coefficient.diverges = Some(Divergence::Either));
    fit.diagnose(Code::Separation, message, names);
    true
}

/// Names the curves that lost a function to other terms.
pub(super) fn report_confounded(curves: &[usize], space: &Space, fit: &mut Fit) {
    let names: Vec<String> = curves.iter().map(|&curve| space.curves[curve].name.clone()).collect();
    if !names.is_empty() {
        let message = format!(
            "Other terms already hold an unpenalised part of {}, such as its straight line, so that part was dropped \
             from the smooth. The fitted values are not affected.",
            listed(&names)
        );
        fit.diagnose(Code::Collinear, message, names);
    }
}
