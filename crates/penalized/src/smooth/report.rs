//! Writes the end of a search into a fit: covariances, degrees of freedom, tests and advice.

use loglik_families::{Dispersion, Transform};
use loglik_likelihood::{
    Change, Criterion, Estimand, Fit, Likelihood, Parameter, SmoothTerm, Vcov, listed,
};
use loglik_linalg::{Cholesky, Matrix};
use loglik_optim::{Objective, Options, Order, maximise};

use super::laplace::{Expansion, Peak, edf, penalised};
use super::rows::Curvature;
use super::search::Search;
use super::significance::Posterior;

/// A curve that uses more than this share of its penalised freedom may want a larger basis.
const CRAMPED: f64 = 0.85;

/// The estimate of an additive model.
pub(super) struct Outcome<'a> {
    pub(super) search: &'a Search<'a>,
    /// The rows, with any random effects at their mode.
    pub(super) likelihood: Likelihood<'a>,
    pub(super) expansion: &'a Expansion,
    pub(super) peak: &'a Peak,
    /// The coordinates of the constants that ran to a limit.
    pub(super) at_limit: Vec<usize>,
    /// For each curve, whether it has no estimate.
    pub(super) lost: Vec<bool>,
}

impl Outcome<'_> {
    /// Completes `fit`, whose `theta` and `vcov` are set. None if the information is not positive.
    pub(super) fn report(&self, fit: &mut Fit) -> Option<()> {
        let (space, penalties) = (&self.search.space, &self.peak.penalties);
        let information = match fit.vcov {
            Vcov::Expected => {
                let coordinates = space.coordinates(&self.peak.point);
                space.information(&self.search.rows.information(&coordinates, Curvature::Expected)?)
            }
            _ => self.expansion.information.clone(),
        };
        let covariance = Cholesky::new(&penalised(&information, penalties))?.inverse();
        let edf = edf(penalties, &covariance);
        let used = edf.iter().sum::<f64>() + self.expansion.random_edf();
        let scale = self.measure(used, fit)?;

        let mut joint = self.with_constants(&information).unwrap_or_else(|| covariance.clone());
        joint.scale(scale);
        fit.covariance = Some(space.covariance(&joint));
        let (mode, df) = (&self.peak.point[..], fit.df);
        let posterior = Posterior {
            mode,
            penalties,
            information: &information,
            covariance: &covariance,
            scale,
            df,
        };
        fit.smooths =
            (0..space.curves.len()).map(|curve| self.term(curve, &edf, &posterior)).collect();
        fit.notes.extend(self.cramped(&edf));
        Some(())
    }

    /// Records the likelihood, with `used` effective degrees of freedom. As in least squares, a
    /// dispersion is Pearson's; gives its ratio to the one that the search found.
    fn measure(&self, used: f64, fit: &mut Fit) -> Option<f64> {
        let (rows, size) = (&self.likelihood, self.likelihood.predictors.dimension());
        let constants = self.search.space.constants.iter().filter(|&&at| at < size).count();
        let criterion =
            |loglik| Criterion::Likelihood { loglik, parameters: used + constants as f64 };
        let Some(form) = self.search.dispersion else {
            fit.criterion = criterion(rows.evaluate(&fit.theta[..size], Order::Value).value);
            return Some(1.0);
        };
        let (at, df) = (self.search.space.constants[0], fit.sample.nobs - used);
        let mut scale = rows.pearson(&fit.theta[..size]) / df;
        if rows.family.properties().likelihood {
            let held = rows.predictors.changed(2, &fit.theta, |k| [Change::Hold, Change::Keep][k]);
            let likeliest =
                maximise(&rows.with(rows.family, &held), &[fit.theta[at]], &Options::default());
            fit.criterion = criterion(likeliest.ok()?.value);
        } else {
            scale /= fit.theta[at].exp();
        }
        fit.theta[at] += Some(form.predictor(scale)).filter(|change| change.is_finite())?;
        let sign = if form == Dispersion::Shape { -1.0 } else { 1.0 };
        let estimand = Estimand { transform: Transform::Log, ..Estimand::linear(vec![(at, sign)]) };
        let random = fit.parameters.iter().position(|parameter| parameter.group.is_some());
        fit.parameters.splice(
            ..random.unwrap_or(fit.parameters.len()),
            [Parameter::new(form.name(), estimand)],
        );
        fit.df = Some(df);
        Some(scale)
    }

    /// The covariance of the coefficients jointly with the family's constants, unless the only
    /// one is a dispersion.
    fn with_constants(&self, information: &Matrix) -> Option<Matrix> {
        let (space, size) = (&self.search.space, self.likelihood.predictors.dimension());
        let is_free = |at: &usize| {
            *at < size && !self.at_limit.contains(at) && self.search.dispersion.is_none()
        };
        let constants =
            (space.width()..).zip(&space.constants).filter(|(_, at)| is_free(at)).map(|(a, _)| a);
        let free: Vec<usize> = (0..space.width()).chain(constants).collect();
        let mut penalties = self.peak.penalties.clone();
        penalties.resize(free.len(), 0.0);
        let inverse =
            Cholesky::new(&penalised(&information.select(&free, &free), &penalties))?.inverse();
        let mut joint = Matrix::zeros(information.rows(), information.rows());
        for (j, &b) in free.iter().enumerate() {
            free.iter().zip(inverse.column(j)).for_each(|(&a, &entry)| joint[(a, b)] = entry);
        }
        Some(joint)
    }

    fn term(&self, curve: usize, edf: &[f64], posterior: &Posterior<'_>) -> SmoothTerm {
        let own = self.search.space.of_curve(curve);
        let test = posterior.test(&own).filter(|_| !self.lost[curve]);
        SmoothTerm {
            term: self.search.space.curves[curve].name.clone(),
            edf: own.iter().map(|&a| edf[a]).sum::<f64>().max(0.0),
            statistic: test.as_ref().map(|test| test.statistic),
            df: test.as_ref().map(|test| test.df),
            p_value: test.map(|test| test.p_value),
        }
    }

    /// Advice on the curves whose basis, rather than their penalty, limits them.
    fn cramped(&self, edf: &[f64]) -> Option<String> {
        let space = &self.search.space;
        let is_cramped = |&curve: &usize| {
            let mut own = space.of_curve(curve);
            own.retain(|&a| !space.coefficients[a].penalty.is_empty());
            let is_estimated = space.fixed[space.curves[curve].smoothness.clone()].contains(&None);
            is_estimated && own.iter().map(|&a| edf[a]).sum::<f64>() > CRAMPED * own.len() as f64
        };
        let names: Vec<&String> = (0..space.curves.len())
            .filter(is_cramped)
            .map(|curve| &space.curves[curve].name)
            .collect();
        (!names.is_empty()).then(|| {
            format!(
                "k may be too small for {}: nearly all the freedom of the basis is used. Double k, and keep it if the \
                 effective degrees of freedom grow.",
                listed(&names)
            )
        })
    }
}
