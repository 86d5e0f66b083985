//! Writes a maximum into a fit: the estimates, what is wrong with them, and their covariance.

use loglik_correlation::Structure;
use loglik_likelihood::{Code, Constraints, Divergence, Fit, Parameter, Verdict, listed};
use loglik_linalg::{Matrix, dot};
use loglik_optim::{Constraint, Solution, Status, covariance_holding, jacobian};

use super::freedom::{Ddf, Freedom};
use super::{Evaluation, Summit};
use crate::effects::{RandomTerms, SavedEffects};

/// A residual variance this far below the response's own is on its way to zero.
const COLLAPSED: f64 = 1e-8;
/// One this far below is only the rounding of the response.
const ROUNDING: f64 = 1e-24;

impl Evaluation<'_> {
    /// The fit's `theta`: the coefficients, then the reported coordinates.
    pub fn theta(&self) -> Vec<f64> {
        [self.coefficients(), self.likelihood.variance.reported(&self.whole())].concat()
    }

    /// The predicted random effects, which are also written into `listing` if there is one.
    pub fn saved_effects(
        &self,
        terms: RandomTerms,
        listing: Option<&mut Fit>,
    ) -> Option<SavedEffects> {
        let variance = &self.likelihood.variance;
        let (effects, covariances) = variance.random.as_ref()?;
        let working = (&self.working[..covariances.dimension()], self.sigma);
        let (modes, combination) = (self.modes(), &self.projection.combination);
        let mut saved = SavedEffects::new(terms, effects, &modes, working, self.random_offset());
        saved.keep_errors(effects, &self.factored.conditional(), self.sigma.powi(2));
        saved.keep_slopes(effects, combination.len() - 1, |j| {
            let mut moved = combination.clone();
            moved[j] -= self.sigma;
            self.factored
                .modes(&moved)
                .iter()
                .zip(&modes)
                .map(|(moved, mode)| (moved - mode) / self.sigma)
                .collect()
        });
        if let Some(fit) = listing {
            fit.random_effects = saved.listed();
        }
        Some(saved)
    }

    /// Adds the variance model's parameters round the sigma of a fit that has its `theta`.
    pub(super) fn list_parameters(&self, terms: Option<&RandomTerms>, fit: &mut Fit) {
        let variance = &self.likelihood.variance;
        let (own, free) = self.working.split_at(variance.random_dimension());
        let mut residual = std::mem::take(&mut fit.parameters);
        terms.iter().for_each(|terms| terms.report(own, self.random_offset(), fit));
        fit.parameters.append(&mut residual);
        variance
            .residual
            .iter()
            .for_each(|(layout, correlated)| correlated.report(layout, free, fit));
    }

    fn random_offset(&self) -> usize {
        self.likelihood.data.width() + usize::from(self.likelihood.variance.sigma.is_none())
    }
}

impl Summit<'_> {
    /// Fills in `fit`, which lists the coefficients and any sigma: its `theta`, the other parameters,
    /// the diagnostics and the model's own covariance.
    pub fn report(&self, terms: Option<&RandomTerms>, constraints: &Constraints, fit: &mut Fit) {
        self.report_with(terms, constraints, None, fit);
    }

    /// The same, and with a `method` each coefficient's degrees of freedom, whose source is returned.
    pub(super) fn report_with(
        &self,
        terms: Option<&RandomTerms>,
        constraints: &Constraints,
        method: Option<Ddf>,
        fit: &mut Fit,
    ) -> Option<Freedom> {
        let (here, variance) = (&self.evaluation, &self.evaluation.likelihood.variance);
        let jacobian = jacobian(&|whole| variance.reported(whole), &here.whole());
        fit.theta = here.theta();
        constraints.report(
            &Solution { active: here.projection.active.clone(), ..self.solution.clone() },
            fit,
        );
        self.name_parameters(terms, fit);
        let flat = self.judge(&jacobian, fit);
        let errors = self.covariance(&flat, fit)?;

        let (mut mean, mut freedom) = (here.covariance(), None);
        if let Some(method) = method {
            let linear = method == Ddf::KenwardRoger && variance.residual.is_none();
            let root = linear
                .then(|| here.expected_errors())
                .flatten()
                .unwrap_or_else(|| here.natural_errors(&errors));
            let (found, adjusted) = Freedom::new(method, here, &root);
            for coefficient in &mut fit.coefficients {
                coefficient.summary.df =
                    Some(found.of_contrast(&coefficient.estimand.dense_weights(mean.rows())));
            }
            (mean, freedom) = (adjusted, Some(found));
        }
        let mut covariance = Matrix::zeros(fit.theta.len(), fit.theta.len());
        covariance.set_block(0, 0, &mean);
        covariance.set_block(mean.rows(), mean.rows(), &jacobian.around(&errors));
        fit.covariance = covariance.is_finite().then_some(covariance);
        freedom
    }

    fn name_parameters(&self, terms: Option<&RandomTerms>, fit: &mut Fit) {
        let (here, variance) = (&self.evaluation, &self.evaluation.likelihood.variance);

        here.list_parameters(terms, fit);
        let unseen =
            self.parameters_at(&self.held.unseen, fit).into_iter().map(|found| found.label());
        let unseen: Vec<String> = unseen.collect();
        if !unseen.is_empty() {
            fit.parameters.retain(|parameter| !unseen.contains(&parameter.label()));
            fit.notes.push(format!(
                "No group has both times of {}, so the model has no such parameter.",
                listed(&unseen)
            ));
        }
        let first_scale = variance.random_dimension() + variance.structure().dimension();
        let scales: Vec<usize> = self.on_bounds().filter(|&index| index >= first_scale).collect();
        let mut at_edge = Vec::new();
        for parameter in self.parameters_at(&scales, fit) {
            parameter.on_bound = true;
            at_edge.push(parameter.label());
        }
        if !at_edge.is_empty() {
            let message = format!(
                "The ratio of {} to the first time's is on the edge of its range: one time has no variance of its own. \
                 Merge times with few rows, or drop --heteroskedastic.",
                listed(&at_edge)
            );
            fit.diagnose(Code::Boundary, message, at_edge);
        }
    }

    /// The working coordinates that ended on a bound.
    fn on_bounds(&self) -> impl Iterator<Item = usize> {
        self.solution.active.iter().filter_map(|&index| self.constraints[index].sole_parameter())
    }

    /// The parameters of these working coordinates of the errors' structure.
    fn parameters_at<'a>(&self, working: &[usize], fit: &'a mut Fit) -> Vec<&'a mut Parameter> {
        let offset = self.evaluation.random_offset();
        let chosen = |parameter: &&mut Parameter| {
            working.iter().any(|index| parameter.estimand.weights == [(offset + index, 1.0)])
        };
        fit.parameters.iter_mut().filter(chosen).collect()
    }

    /// Records how the climb ended, and returns the flat directions, with log sigma last.
    fn judge(&self, jacobian: &Matrix, fit: &mut Fit) -> Vec<Vec<f64>> {
        let (here, last) = (&self.evaluation, self.solution.theta.len());
        let known = here.likelihood.variance.sigma.is_some();
        let with_scale = |direction: &Vec<f64>| {
            let change =
                -dot(direction, self.information.column(last)) / self.information[(last, last)];
            direction.iter().copied().chain([if known { 0.0 } else { change }]).collect()
        };
        let flat: Vec<Vec<f64>> = self.solution.flat.iter().map(with_scale).collect();
        let reported = |direction: &Vec<f64>| {
            let change = jacobian.times(direction);
            let least = 1e-3 * change.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
            let kept = change.into_iter().map(|x| if x.abs() < least { 0.0 } else { x });
            std::iter::repeat_n(0.0, here.likelihood.data.width()).chain(kept).collect()
        };
        let mut account = Solution {
            flat: flat.iter().map(reported).collect(),
            drift: Vec::new(),
            ..self.solution.clone()
        };
        let independent = here.likelihood.data.variance();
        if !matches!(account.status, Status::Converged | Status::Singular)
            || here.sigma.powi(2) < ROUNDING * independent
        {
            account.status = Status::Stalled;
            if self.has_collapsed() {
                let message = "The likelihood rises without a maximum as the errors' covariance becomes singular: within \
                               groups, some rows repeat or follow exactly from others. Keep one row for each group, check \
                               for repeated rows, or choose a simpler structure.";
                fit.diagnose(Code::Unbounded, message, vec!["sigma".into()]);
                account.status = Status::Converged;
            }
        }
        Verdict::new(&account, &[]).conclude(fit);
        self.report_absorbed(jacobian, fit);
        if fit.converged {
            fit.note_maxima(self.maxima.clone());
        }
        flat
    }

    /// Whether V has all but lost its rank: the rows' joint density is then far above that of independent ones.
    fn has_collapsed(&self) -> bool {
        let (here, independent) = (&self.evaluation, self.evaluation.likelihood.data.variance());
        let variance = &here.likelihood.variance;
        let (parameters, structure) =
            (variance.point(&here.working).parameters, variance.structure());
        let is_singular = |sites: Matrix| {
            let correlation = structure.correlation(&parameters, &sites);
            correlation.is_none_or(|found| found.log_determinant() < COLLAPSED.ln())
        };
        let unstructured = variance
            .residual
            .iter()
            .filter(|_| matches!(structure, Structure::Unstructured { .. }));
        let mut groups = unstructured
            .flat_map(|(layout, _)| layout.groups().iter().map(|rows| layout.sites(rows)));
        here.sigma.powi(2) < COLLAPSED * independent || groups.any(is_singular)
    }

    fn report_absorbed(&self, jacobian: &Matrix, fit: &mut Fit) {
        let width = self.evaluation.likelihood.data.width();
        let mut terms = Vec::new();
        for parameter in &mut fit.parameters {
            let moves = |&(index, _): &(usize, f64)| {
                self.held.absorbed.iter().any(|&j| jacobian[(index - width, j)].abs() > 1e-6)
            };
            if parameter.estimand.weights.iter().any(moves) {
                (parameter.diverges, parameter.on_bound) = (Some(Divergence::Either), true);
                terms.push(parameter.label());
            }
        }
        if !terms.is_empty() {
            let message = format!(
                "The fixed effects already fit every group, so the data do not determine {}. Keep the factor as a fixed \
                 term or as a random one, not both.",
                listed(&terms)
            );
            fit.diagnose(Code::NotIdentified, message, terms);
        }
    }

    /// The covariance of the working coordinates and log sigma, if the climb came to rest.
    fn covariance(&self, flat: &[Vec<f64>], fit: &Fit) -> Option<Matrix> {
        if fit.has(Code::Unbounded) || fit.has(Code::NotConverged) {
            return None;
        }
        let (working, variance) = (&self.evaluation.working, &self.evaluation.likelihood.variance);

        let lost = variance
            .entries()
            .into_iter()
            .enumerate()
            .filter(|(j, entry)| entry.row == entry.column && working[*j] == 0.0);
        let held = self
            .on_bounds()
            .chain(lost.map(|(j, _)| j))
            .chain(variance.sigma.map(|_| working.len()));
        let fixed = held.map(|j| Constraint::bound(working.len() + 1, j, 0.0, 0.0));
        let fixed: Vec<Constraint> = fixed
            .chain(flat.iter().map(|direction| Constraint::equality(direction.clone(), 0.0)))
            .collect();
        covariance_holding(&self.information, &fixed)
    }
}
