//! Maximises a composite likelihood, and reports it with Godambe's covariance.

use loglik_correlation::{Dependence, Kind as Corr, Layout, Range, Structure};
use loglik_likelihood::{
    Code, Constraints, Correlated, Criterion, Divergence, Error, Estimate, Estimator, Fit, Frame,
    Method, Problem, Refit, Resampling, Result, Sandwich, Settings, Units, Vcov, Verdict,
    counted_noun, no_start,
};
use loglik_linalg::Matrix;
use loglik_optim::{Constraint, Options, Solution, Starts, jacobian};

use crate::choices::{self, Margin};
use crate::field::Field;
use crate::pairs::Pairs;
use crate::search::{self, Top};
use crate::sums::PairedRows;
use crate::{CompositeModel, cancelling};

/// Below this many groups, the spread of their scores is known to be too small.
const FEW_GROUPS: usize = 40;

/// A regression with its pairs of rows.
pub struct Composite {
    problem: Problem,
    layout: Layout,
    pub(crate) rows: PairedRows,
    correlated: Correlated,
    options: Options,
    /// Whether the score's variance comes from the fitted field, for want of independent groups.
    by_field: bool,
}

impl Composite {
    /// Fits `problem` by [`Method::Pairwise`] or [`Method::Differences`].
    pub fn fit(
        problem: Problem,
        method: Method,
        dependence: &Dependence,
        settings: &Settings,
    ) -> Result<(Fit, CompositeModel, Self)> {
        let margin = Margin::of(&problem, method)?;
        let vcov = choices::check(&problem, margin, dependence, settings)?;
        let mut composite = Self::new(problem, margin, dependence)?;
        let mut fit = Fit { vcov, ..composite.problem.blank_fit(method) };
        if margin == Margin::Difference {
            cancelling::report(&composite.problem, &mut fit);
        }
        let dimension = composite.rows.dimension();
        let constraints = Constraints::parse(&settings.constraints, &fit, dimension)?;
        composite.options =
            Options { constraints: constraints.on_theta.clone(), ..settings.options() };
        let paired = composite.rows.pairs.membership();
        let start = match margin.is_latent() {
            true => composite.independent_start(&paired, &mut fit)?,
            false => search::least_squares(&composite.rows),
        };
        if composite.fits_exactly(&start) {
            composite.report_exact_fit(start, &mut fit);
        } else {
            let top = composite.search(&start, settings, &fit)?;
            constraints.report(&top.solution, &mut fit);
            composite.report(&top, settings.seed, &mut fit)?;
        }
        composite.describe(&paired, &mut fit);
        fit.summarise(settings.level);
        let (regression, correlated) =
            (composite.problem.regression.clone(), composite.correlated.clone());
        Ok((fit, CompositeModel { regression, correlated }, composite))
    }

    pub(crate) fn new(
        mut problem: Problem,
        margin: Margin,
        dependence: &Dependence,
    ) -> Result<Self> {
        let layout = Layout::read(dependence, &problem.frame.table)?;
        layout.check_pairs()?;
        let pairs = Pairs::find(&layout, &problem.observed.y)?;
        let groups = pairs.units().len();
        let by_field = dependence.corr.is_spatial() && !margin.is_latent() && groups < FEW_GROUPS;
        if groups < 2 && !by_field {
            return Err(Error::Data(format!(
                "Godambe standard errors need at least two groups with a pair of rows, and --group has {groups}; \
                 name a column of many small groups"
            )));
        }
        if margin == Margin::Difference {
            cancelling::drop_columns(&mut problem, &pairs);
        }
        let rows = PairedRows::new(&problem, margin, &layout, pairs)?;
        let (varying, sigma) = (dependence.heteroskedastic, rows.deviations.first().copied());
        let correlated = Correlated::new(&layout, rows.structure, varying, sigma, rows.offset);
        Ok(Self { problem, layout, rows, correlated, options: Options::default(), by_field })
    }

    /// Whether least squares leaves nothing but rounding.
    fn fits_exactly(&self, start: &[f64]) -> bool {
        let largest = self.rows.y.iter().fold(0.0, |largest: f64, y| largest.max(y.abs()));
        self.rows.deviations.first().is_some_and(|&k| start[k].exp() <= 1e-14 * largest)
    }

    fn report_exact_fit(&self, mut theta: Vec<f64>, fit: &mut Fit) {
        theta.truncate(self.rows.width());
        theta.resize(self.rows.dimension(), 0.0);
        fit.theta = theta;
        fit.parameters.iter_mut().for_each(|sigma| sigma.diverges = Some(Divergence::Down));
        let message = "The composite likelihood grows without limit as sigma goes to 0, since every pair is \
                       fitted exactly. Simplify the model, or check the response for constant values.";
        fit.diagnose(Code::Unbounded, message, vec!["sigma".into()]);
    }

    /// A pair's chance tends to its limit just as its rows' chances do, so they decide separation.
    /// What diverges is then held where those rows are as good as certain.
    fn independent_start(&mut self, paired: &[f64], fit: &mut Fit) -> Result<Vec<f64>> {
        let mut likelihood = self.problem.likelihood();
        let start = likelihood.start();
        likelihood.frequency = paired.contains(&0.0).then_some(paired);
        let constraints = self.options.constraints.iter().map(|x| x.resized(start.len())).collect();
        let options = Options { constraints, ..Options::default() };
        let summit = likelihood.climb(&start, &Starts::default(), &options).map_err(no_start)?;
        if let Some(separation) = likelihood.separation(&summit) {
            for direction in separation.directions() {
                let level = loglik_linalg::dot(direction, &summit.solution.theta);
                let held = Constraint::equality(direction.clone(), level);
                self.options.constraints.push(held.resized(self.rows.dimension()));
            }
            Verdict::new(&summit.solution, &summit.constraints).separate(separation, fit);
        }
        Ok(summit.solution.theta)
    }

    fn search(&self, regression: &[f64], settings: &Settings, fit: &Fit) -> Result<Top> {
        let mut starts = search::starts(&self.rows, regression);
        let mut start = starts.remove(0);
        if !settings.start.is_empty() {
            let mut named = fit.clone();
            self.correlated.report(&self.layout, &start[self.rows.offset..], &mut named);
            start = self.free(&named.start_at(&self.reported(&start), &settings.start)?)?;
        }
        let others = search::others(&self.rows, starts, settings.starts, settings.seed);
        search::climb(self.rows.objective(None), &start, &others, &self.options)
    }

    fn report(&self, top: &Top, seed: u64, fit: &mut Fit) -> Result<()> {
        let Top { solution, constraints, maxima } = top;
        fit.theta = self.reported(&solution.theta);
        self.correlated.report(&self.layout, &solution.theta[self.rows.offset..], fit);
        fit.note_maxima(maxima.clone());
        let mut verdict = Verdict::new(solution, constraints);
        verdict.conclude(fit);
        share_ridge(fit);
        if self.is_unbounded(solution) {
            let message = "The composite likelihood grows without limit as a correlation goes to 1 or -1, since \
                           paired rows have the very same residuals. Check for repeated rows.";
            fit.diagnose(Code::Unbounded, message, Vec::new());
        }
        let Some(bread) = verdict.inverse(&solution.information, fit) else { return Ok(()) };
        fit.criterion = Criterion::Objective { value: solution.value };
        let scores = match self.by_field {
            true => Field::new(&self.rows, &solution.theta).and_then(|field| field.scores(seed)),
            false => Some(self.rows.group_scores(&solution.theta)),
        };
        let Some(scores) = scores else { return Ok(()) };
        let effective = bread.product(&scores.outer_product()).trace();
        fit.statistics.clic = Some(2.0 * (effective - solution.value)).filter(|x| x.is_finite());

        // A bootstrap replaces the sandwich only if the estimate exists, so it starts from it.
        let vcov = if fit.failure().is_none() { fit.vcov } else { Vcov::Robust };
        Sandwich { bread: &bread, parameters: verdict.free(), units: &scores, clusters: &[] }
            .apply(Vcov::Robust, fit)?;
        let jacobian = jacobian(&|theta| self.reported(theta), &solution.theta);
        let carried = |matrix: &Matrix| Some(jacobian.around(matrix)).filter(Matrix::is_finite);
        fit.covariance = fit.covariance.as_ref().and_then(carried);
        (fit.inverse_sensitivity, fit.vcov) = (carried(&bread), vcov);
        Ok(())
    }

    /// At a true boundary the slope in a free coordinate has faded. A density that collapses keeps it.
    fn is_unbounded(&self, solution: &Solution) -> bool {
        let collapses = |(k, range): (usize, Range)| {
            let ((low, high), x, slope) = (range.bounds(), solution.theta[k], solution.gradient[k]);
            !matches!(range, Range::Distance(_))
                && (x <= low && slope < -0.2 || x >= high && slope > 0.2)
        };
        !self.rows.margin.is_latent()
            && self.rows.structural().zip(self.rows.structure.ranges()).any(collapses)
    }

    /// Says what the inference rests on.
    fn describe(&self, paired: &[f64], fit: &mut Fit) {
        let (pairs, groups) = (self.rows.pairs.count(), self.rows.pairs.units().len());
        let source = match (self.by_field, Field::draws(&self.rows)) {
            (true, Some(draws)) => format!(
                "under the fitted normal field, with {draws} draws of it for sigma, range and nugget"
            ),
            (true, None) => "under the fitted normal field".into(),
            (false, _) => format!("from {groups} independent groups"),
        };
        let errors = match fit.vcov {
            Vcov::Robust => format!("Standard errors are Godambe's, {source}."),
            _ => "Standard errors come from resampling whole groups.".into(),
        };
        fit.notes.push(format!(
            "The objective sums over {} of rows, and is not a log-likelihood. {errors}",
            counted_noun(pairs, "pair")
        ));
        if !self.by_field && groups < FEW_GROUPS {
            fit.notes.push(format!(
                "With only {groups} groups, these standard errors tend to be too small."
            ));
        }
        let alone = paired.iter().filter(|&&paired| paired == 0.0).count();
        if alone > 0 {
            fit.notes.push(format!(
                "Nothing is learnt from the {} in no pair.",
                counted_noun(alone, "row")
            ));
        }
        match (self.rows.structure, self.layout.dependence().corr) {
            (Structure::Independence, Corr::Exchangeable) => fit.notes.push(
                "An exchangeable rho cancels too: sigma is the standard deviation within a group."
                    .into(),
            ),
            (Structure::Independence, _) => {}
            _ if self.rows.margin.is_latent() => {
                fit.notes.push("Correlations are those of the latent normal variables.".into());
            }
            _ => {}
        }
    }

    /// The fit's coordinates, from the objective's.
    fn reported(&self, theta: &[f64]) -> Vec<f64> {
        let (mut theta, deviations) = (theta.to_vec(), &self.rows.deviations);
        let first = deviations.first().map_or(0.0, |&k| theta[k]);
        deviations.iter().skip(1).for_each(|&k| theta[k] -= first);
        let (log_sigma, own) = self.correlated.reported(&theta[self.rows.offset..], first);
        theta[self.rows.offset..].copy_from_slice(&own);
        deviations.iter().take(1).for_each(|&k| theta[k] = log_sigma);
        theta
    }

    /// The objective's coordinates, from the fit's.
    fn free(&self, reported: &[f64]) -> Result<Vec<f64>> {
        let (first, free) = self.correlated.free(reported)?;
        let (mut theta, deviations) =
            ([&reported[..self.rows.offset], &free].concat(), &self.rows.deviations);
        deviations.iter().take(1).for_each(|&k| theta[k] = 0.0);
        deviations.iter().for_each(|&k| theta[k] += first);
        Ok(theta)
    }
}

/// Sigma is what the nugget leaves of the variance, so it is undetermined if the nugget is.
fn share_ridge(fit: &mut Fit) {
    if fit.parameter("nugget").is_some_and(|nugget| nugget.diverges == Some(Divergence::Either)) {
        for sigma in fit.parameters.iter_mut().filter(|found| found.name == "sigma") {
            (sigma.diverges, sigma.on_bound) = (Some(Divergence::Either), true);
        }
        let advice = "Sigma, range and nugget need pairs at several distances, which a larger --cutoff gives.";
        fit.diagnose(Code::NotIdentified, advice, vec!["sigma".into()]);
    }
}

impl Estimator for Composite {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        if !request.constraints.is_empty() {
            return Err(Error::Refused(
                "a composite likelihood has no profile; use Wald intervals, and `compare` for an adjusted \
                 likelihood-ratio test"
                    .into(),
            ));
        }
        let (objective, start) =
            (self.rows.objective(request.frequency), self.free(request.start)?);
        let options = request.options(&self.options);
        let Top { solution, .. } = search::climb(objective, &start, &Starts::default(), &options)?;
        Ok(Estimate {
            theta: self.reported(&solution.theta),
            value: None,
            converged: solution.converged(),
        })
    }

    fn resampling(&self) -> Resampling<'_> {
        match self.by_field {
            true => Resampling::Refused(
                "a field has too few independent groups to resample; leave out the bootstrap, since the default \
                 standard errors already come from draws of the fitted field",
            ),
            false => Resampling::Groups(self.layout.codes()),
        }
    }
}
