//! Each row's fitted value, residual and log-likelihood.
//! Source for quantile residuals: Dunn and Smyth (1996), JCGS 5(3).

mod influence;
mod types;

use loglik_blocks::joined;
use loglik_distributions::{Standard, Tails};
use loglik_families::{Censoring, Family, Row};
use loglik_formula::Unseen;
use loglik_likelihood::{Frame, Likelihood, Observed, Result, RowBlock};
use rand::RngExt;

pub use types::{ResidualKind, ResidualOptions, Residuals};

use crate::inference::refused;
use crate::outcome::Outcome;
use crate::random::stream;
use crate::replay::{Replay, row_of};
use crate::{GroupEffects, Inference};

pub(crate) const JUMPS: &str =
    "Quantile residuals are random within each jump of the distribution; --seed repeats them.";

impl Inference<'_> {
    /// The residuals of the rows of `frame`. Leverages exist only if those are the `fitted_rows`.
    pub fn residuals(
        &self,
        frame: &Frame,
        fitted_rows: bool,
        options: &ResidualOptions,
    ) -> Result<Residuals> {
        if let Some(model) = self.model.custom() {
            return self.custom_residuals(model, frame, options);
        }
        let (replay, table) = (&self.replay("residuals")?, &frame.table);
        let family = replay.family.as_ref();
        let usual = match family.properties().likelihood {
            true => ResidualKind::Quantile,
            false => ResidualKind::Pearson,
        };
        let kind = options.kind.unwrap_or(usual);
        let rows = replay.over(table, GroupEffects::Predicted, Unseen::Refuse)?;
        let response = &replay.regression.response;
        let observed =
            Observed { weight: replay.weights(table)?, ..response.observe(table, None)? };
        response.check(&observed, family, table)?;
        let frequency = frame.frequency.as_deref();
        let likelihood = Likelihood::new(family, &rows.predictors, observed.rows(), frequency);

        let measure = Measure { replay, frame, seed: options.seed };
        measure.check(kind, &likelihood)?;
        let column = |values: &(dyn Fn(&mut RowBlock) -> Vec<f64> + Sync)| {
            each_row(&likelihood, replay.theta, &rows.usable, values)
        };
        let mut residuals = Residuals {
            kind,
            rows: (0..table.rows()).map(|row| table.row_number(row)).collect(),
            fitted: column(&|block| measure.fitted(block)),
            residual: column(&|block| measure.residuals(kind, block)),
            loglik: influence::row_likelihoods(replay, &likelihood, &rows.usable, fitted_rows),
            leverage: None,
            cooks_distance: None,
            notes: measure.notes(kind),
        };
        if influence::has_leverage(replay) && fitted_rows {
            let pearson = column(&|block| measure.residuals(ResidualKind::Pearson, block));
            influence::measure(replay, &likelihood, &rows.usable, &pearson, &mut residuals);
        } else if influence::has_leverage(replay) {
            let note = "These are not the rows that were fitted, so they have no leverage.";
            residuals.notes.push(note.into());
        }
        Ok(residuals)
    }
}

/// Joins what `values` gives for each block, with NaN where a row has no finite value.
fn each_row(
    likelihood: &Likelihood<'_>,
    theta: &[f64],
    usable: &[bool],
    values: &(dyn Fn(&mut RowBlock) -> Vec<f64> + Sync),
) -> Vec<f64> {
    let visit = |all: &mut Vec<f64>, mut block: RowBlock| {
        let rows = values(&mut block).into_iter().zip(&usable[block.rows]);
        all.extend(rows.map(|(x, &usable)| if usable && x.is_finite() { x } else { f64::NAN }));
    };
    likelihood.fold(theta, true, Vec::new, visit, joined)
}

/// The normal deviate of a random rank between the tails `before` and `after` row `number`'s response.
pub(crate) fn normal_score(before: Tails, after: Tails, seed: u64, number: usize) -> f64 {
    let share: f64 = stream(seed, &[number]).sample(rand::distr::Open01);
    // Both tails are blended in logarithms, so that a far outlier keeps a finite residual.
    let blend = |a: f64, b: f64| {
        let top = a.max(b);
        top + ((1.0 - share) * (a - top).exp() + share * (b - top).exp()).ln()
    };
    let (lower, upper) = (blend(before.lower, after.lower), blend(before.upper, after.upper));
    Standard::Normal.quantile(Tails { lower, upper })
}

struct Measure<'a> {
    replay: &'a Replay<'a>,
    frame: &'a Frame,
    seed: u64,
}

impl Measure<'_> {
    fn family(&self) -> &dyn Family {
        self.replay.family.as_ref()
    }

    fn check(&self, kind: ResidualKind, likelihood: &Likelihood<'_>) -> Result<()> {
        let categorical = !self.replay.classes().is_empty();
        match kind {
            ResidualKind::Quantile => {
                self.replay.require_distribution("--type quantile", "use --type pearson")
            }
            ResidualKind::Deviance
                if !categorical && likelihood.deviance(self.replay.theta).is_none() =>
            {
                Err(refused("this model has no deviance; use --type quantile or pearson"))
            }
            _ => Ok(()),
        }
    }

    fn fitted(&self, block: &mut RowBlock) -> Vec<f64> {
        if self.replay.classes().is_empty() {
            self.family().mean(block.eta, block.response.weight, 0, block.derivatives);
            return block.derivatives.value().to_vec();
        }
        let mut own = vec![f64::NAN; block.rows.len()];
        for (class, outcome) in Outcome::all(self.family()).into_iter().enumerate() {
            outcome.evaluate(block.eta, 0, block.derivatives);
            for row in (0..own.len()).filter(|&row| block.response.y[row] == class as f64) {
                own[row] = block.derivatives.value()[row];
            }
        }
        own
    }

    fn residuals(&self, kind: ResidualKind, block: &mut RowBlock) -> Vec<f64> {
        let (fitted, response) = (self.fitted(block), block.response);
        let mut spread = vec![1.0; fitted.len()];
        let weight = |row: usize| response.row(row).weight;
        match kind {
            ResidualKind::Quantile => {
                let residual = |row| self.quantile(block, row).unwrap_or(f64::NAN);
                return (0..fitted.len()).map(residual).collect();
            }
            // A categorical row is taken as one success, that of its own class.
            _ if !self.replay.classes().is_empty() => {
                let residual = |(row, chance): (usize, f64)| match kind {
                    ResidualKind::Pearson => (weight(row) * (1.0 - chance) / chance).sqrt(),
                    ResidualKind::Deviance => (-2.0 * weight(row) * chance.ln()).sqrt(),
                    _ => 1.0 - chance,
                };
                return fitted.into_iter().enumerate().map(residual).collect();
            }
            ResidualKind::Pearson => match self.unscaled() {
                Some(family) => family.variance(&block.eta[..1], response.weight, &mut spread),
                None => self.family().variance(block.eta, response.weight, &mut spread),
            },
            ResidualKind::Deviance => {
                self.family().unit_deviance(response, block.eta, &mut spread);
            }
            ResidualKind::Response => {}
        }
        let residual = |row: usize| {
            let (low, high) = self.bounds(response.row(row));
            match kind {
                _ if low != high => f64::NAN,
                ResidualKind::Deviance => spread[row].max(0.0).sqrt().copysign(low - fitted[row]),
                _ => (low - fitted[row]) / spread[row].sqrt(),
            }
        };
        (0..fitted.len()).map(residual).collect()
    }

    /// The family without its dispersion, which Pearson's residuals leave out by custom.
    fn unscaled(&self) -> Option<std::sync::Arc<dyn Family>> {
        let constant = self.replay.regression.scale.is_none();
        self.family()
            .quasi()
            .filter(|_| constant && self.family().properties().dispersion.is_some())
    }

    /// What is known of a row's response: one value, or the ends of its interval.
    fn bounds(&self, row: Row) -> (f64, f64) {
        match self.family().properties().censoring {
            Censoring::Limits { below: Some(limit), .. } if row.y <= limit => {
                (f64::NEG_INFINITY, limit)
            }
            Censoring::Limits { above: Some(limit), .. } if row.y >= limit => {
                (limit, f64::INFINITY)
            }
            _ => (row.y, row.upper),
        }
    }

    fn quantile(&self, block: &RowBlock, place: usize) -> Option<f64> {
        let (row, eta) = (block.response.row(place), row_of(block.eta, place));
        let ((low, high), (least, most)) =
            (self.bounds(row), self.family().properties().support.range());
        let before = match low <= least {
            true => Tails::below_all(),
            false => self.family().tails_before(low, &eta, row.weight)?,
        };
        let after = match high >= most {
            true => Tails::above_all(),
            false => self.family().tails(high, &eta, row.weight)?,
        };
        let number = self.frame.table.row_number(block.rows.start + place);
        Some(normal_score(before, after, self.seed, number))
    }

    fn notes(&self, kind: ResidualKind) -> Vec<String> {
        let properties = self.family().properties();
        let (quantile, censored) =
            (kind == ResidualKind::Quantile, properties.censoring != Censoring::None);
        let jumps = properties.support.is_discrete()
            || censored
            || properties.support == loglik_families::Support::NonNegative;
        let notes = [
            (quantile && jumps, JUMPS),
            (
                !quantile && censored,
                "A censored row has no such residual; --type quantile gives it one.",
            ),
            (
                !self.replay.classes().is_empty(),
                "The fitted value is the probability of the row's own level.",
            ),
            (
                self.replay.effects().is_some(),
                "Fitted values include each group's predicted effects.",
            ),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
    }
}
