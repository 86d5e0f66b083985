//! Predictions for new rows, with standard errors by the delta method.

mod network;
mod new_response;
mod types;
mod uncertainty;

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, blocks, fill};
use loglik_families::{Derivatives, Link, Role, Support};
use loglik_likelihood::{Loaded, Result};
use loglik_table::Table;

use new_response::NewResponse;
pub use types::{Band, GroupEffects, Limits, PredictOptions, Predictions, Scale, Unseen};
use uncertainty::{Uncertainty, delta_errors};

use crate::Inference;
use crate::inference::{TASK_ROWS, finite_or_nan};
use crate::outcome::Outcome;
use crate::replay::{Replay, Replayed};

impl Inference<'_> {
    /// Predicts every row of `table`. A row's values do not depend on the others, so a large file
    /// can come in batches.
    pub fn predict(&self, table: &Table, options: &PredictOptions) -> Result<Predictions> {
        if let Some(network) = self.model.network() {
            return self.predict_nodes(network, table, options);
        }
        let unseen = match options.unseen {
            Unseen::Refuse => loglik_formula::Unseen::Refuse,
            Unseen::Null => loglik_formula::Unseen::Missing,
        };
        if let Some(model) = self.model.custom() {
            return self.predict_custom(model, table, options, unseen);
        }
        let replay = self.replay("predict")?;
        // Random effects have mean zero on the link's scale.
        let effects = match (options.effects, options.scale) {
            (GroupEffects::Marginal, Scale::Link) => GroupEffects::Population,
            (effects, _) => effects,
        };
        let rows = replay.over(table, effects, unseen)?;
        let band = options.interval.map(|_| Uncertainty::new(&replay, &rows, table, options));
        let job = Job { replay: &replay, rows, scale: options.scale, band: band.transpose()? };
        Ok(job.run(table.rows()))
    }
}

struct Job<'a> {
    replay: &'a Replay<'a>,
    rows: Replayed,
    scale: Scale,
    band: Option<Uncertainty<'a>>,
}

/// One quantity that is predicted for each row.
#[derive(Clone, Copy)]
enum Target<'a> {
    Predictor(usize),
    Outcome(Outcome<'a>),
}

impl Job<'_> {
    fn targets(&self) -> (Vec<Target<'_>>, Vec<String>) {
        let (family, classes) = (self.replay.family.as_ref(), self.replay.classes());
        match (self.scale, family.predictors()[0].role) {
            (Scale::Response, _) => {
                (Outcome::all(family).into_iter().map(Target::Outcome).collect(), classes.to_vec())
            }
            (Scale::Link, Role::Level(_)) => {
                ((0..classes.len() - 1).map(Target::Predictor).collect(), classes[1..].to_vec())
            }
            (Scale::Link, _) => (vec![Target::Predictor(0)], Vec::new()),
        }
    }

    fn run(&self, rows: usize) -> Predictions {
        let (targets, levels) = self.targets();
        let (count, width) = (targets.len(), if self.band.is_some() { 4 } else { 1 });
        let mut cells = vec![f64::NAN; rows * count * width];
        fill(&mut cells, TASK_ROWS * count * width, |start, out| {
            let first = start / (count * width);
            let (mut loaded, mut derivatives) = (Loaded::default(), Derivatives::default());
            let rows = first..first + out.len() / (count * width);
            for (rows, out) in blocks(rows).zip(out.chunks_mut(BLOCK_ROWS * count * width)) {
                self.rows.predictors.load(rows.clone(), self.replay.theta, &mut loaded);
                self.block(&targets, rows, &loaded, &mut derivatives, out);
            }
        });
        let column = |j: usize| cells.iter().skip(j).step_by(width).copied().collect();
        let limits = || Limits { std_error: column(1), conf_low: column(2), conf_high: column(3) };
        match self.band {
            Some(_) => Predictions { levels, estimate: column(0), limits: Some(limits()) },
            None => Predictions { levels, estimate: cells, limits: None },
        }
    }

    fn block(
        &self,
        targets: &[Target],
        rows: Range<usize>,
        loaded: &Loaded,
        derivatives: &mut Derivatives,
        out: &mut [f64],
    ) {
        let eta = loaded.eta();
        let band = self.band.as_ref().map(|band| (band, band.of_block(loaded, rows.clone())));
        let width = out.len() / (rows.len() * targets.len());
        let usable = || (0..rows.len()).filter(|row| self.rows.usable[rows.start + row]);

        for (place, &target) in targets.iter().enumerate() {
            let errors =
                self.evaluate(target, loaded, band.as_ref().map(|x| &x.1[..]), derivatives);
            let cell = |row: usize| (row * targets.len() + place) * width;
            usable().for_each(|row| out[cell(row)] = finite_or_nan(derivatives.value()[row]));
            let Some((band, covariances)) = &band else { continue };
            let through_first =
                |row: usize| (1..eta.len()).all(|k| derivatives.get(&[k])[row] == 0.0);
            let is_known = |row: usize| {
                self.rows.usable[rows.start + row] && derivatives.value()[row].is_finite()
            };
            let where_known = |value: &dyn Fn(usize) -> f64| {
                Vec::from_iter(
                    (0..rows.len()).map(|row| if is_known(row) { value(row) } else { f64::NAN }),
                )
            };
            let variances = where_known(&|row| covariances[0][0][row]);
            let criticals = where_known(&|row| band.critical(self.replay, loaded, row));
            let new = band.new_response.as_ref();
            let new =
                new.map(|new| new.limits(rows.clone(), &eta, &variances, (band.level, &criticals)));
            for row in (0..rows.len()).filter(|&row| is_known(row)) {
                let (estimate, variance, critical) =
                    (derivatives.value()[row], variances[row], criticals[row]);
                let margin = critical * errors[row];
                let (low, high) = match (&new, target) {
                    (Some(new), _) => new[row],
                    (None, Target::Predictor(_)) => (estimate - margin, estimate + margin),
                    (None, _) if through_first(row) && self.replay.classes().is_empty() => {
                        self.link_limits(eta[0][row], critical * variance.sqrt())
                    }
                    (None, _) => self.within_range(estimate, margin),
                };
                out[cell(row) + 1..cell(row) + 4]
                    .copy_from_slice(&[errors[row], low, high].map(finite_or_nan));
            }
        }
    }

    /// Writes the target's values to `out`, and returns their standard errors.
    fn evaluate(
        &self,
        target: Target,
        loaded: &Loaded,
        covariances: Option<&[Vec<Vec<f64>>]>,
        out: &mut Derivatives,
    ) -> Vec<f64> {
        let eta = loaded.eta();
        match target {
            Target::Outcome(outcome) => {
                outcome.evaluate(&eta, usize::from(covariances.is_some()), out);
                covariances.map(|pairs| delta_errors(out, pairs)).unwrap_or_default()
            }
            Target::Predictor(k) => {
                out.reset(eta[k].len(), eta.len(), 1);
                out.get_mut(&[]).copy_from_slice(eta[k]);
                let mut variances = covariances.map(|pairs| pairs[k][k].clone());
                self.undo_centring(loaded, out.get_mut(&[]), variances.as_deref_mut());
                variances.into_iter().flatten().map(f64::sqrt).collect()
            }
        }
    }

    /// An ordinal model's predictor is centred, and its thresholds with it; users see x'b.
    fn undo_centring(&self, loaded: &Loaded, values: &mut [f64], variances: Option<&mut [f64]>) {
        let Replay { regression, family, theta, inference, .. } = self.replay;
        let centring = regression.centring(family.as_ref());
        if centring.weights.is_empty() {
            return;
        }
        let shift = centring.form(theta);
        values.iter_mut().for_each(|value| *value -= shift);
        if let Some((variances, covariance)) = variances.zip(inference.fit.covariance.as_ref()) {
            let weights = centring.dense_weights(theta.len());
            let along: Vec<f64> = covariance.times(&weights).iter().map(|x| -2.0 * x).collect();
            loaded.block(0).add_times(&along[self.replay.coordinates[0].clone()], variances);
            let own = covariance.quadratic_form(&weights);
            variances.iter_mut().for_each(|variance| *variance = (*variance + own).max(0.0));
        }
    }

    /// The means at the ends of an interval of the only predictor that matters.
    fn link_limits(&self, eta: f64, margin: f64) -> (f64, f64) {
        let (family, (least, most)) = (&self.replay.family, self.replay.family.domain());
        let link = family.link();
        // An inverse link has a pole at zero, beyond which the interval has no end.
        let pole = matches!(link, Link::Inverse | Link::InverseSquared) && eta.abs() <= margin;
        let [below, above] =
            [eta - margin, eta + margin].map(|end| match pole && end * eta <= 0.0 {
                true => f64::NAN,
                false => link.inverse(end.max(least).min(most)),
            });
        if link.is_increasing() { (below, above) } else { (above, below) }
    }

    /// Limits for a mean that depends on several predictors, found on a scale that keeps them in range.
    fn within_range(&self, estimate: f64, margin: f64) -> (f64, f64) {
        let link = match self.replay.family.properties().support {
            Support::Real => Link::Identity,
            Support::Positive | Support::NonNegative | Support::Count => Link::Log,
            _ => Link::Logit,
        };
        around(link, estimate, margin)
    }
}

/// `estimate` less and plus `margin`, by the delta method on the scale of `link`.
pub(crate) fn around(link: Link, estimate: f64, margin: f64) -> (f64, f64) {
    let eta = link.apply(estimate);
    if eta.is_infinite() {
        return (estimate, estimate);
    }
    let margin = margin / link.inverse_derivatives(eta)[1];
    (link.inverse(eta - margin), link.inverse(eta + margin))
}
