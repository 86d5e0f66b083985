//! New responses drawn from a fitted model, with new random effects.

use loglik_blocks::{Buffer, blocks, fill};
use loglik_distributions::Standard;
use loglik_formula::Unseen;
use loglik_likelihood::{Loaded, Network, ResponseSpec, Result, RowLaws};
use loglik_table::Table;

use crate::inference::TASK_ROWS;
use crate::random::stream;
use crate::replay::{Replay, Replayed, row_of};
use crate::{GroupEffects, Inference};

/// Draws for the rows of a table, made one at a time. The same seed and number give the same draw.
pub struct Simulation<'a> {
    table: Table,
    seed: u64,
    source: Source<'a>,
}

enum Source<'a> {
    Regression(Box<Responses<'a>>),
    Network(&'a dyn Network, &'a [f64]),
    Custom(RowLaws),
}

struct Responses<'a> {
    replay: Replay<'a>,
    rows: Replayed,
    weights: Option<Buffer<f64>>,
}

impl<'a> Inference<'a> {
    /// Prepares to draw responses for the rows of `table`, at the estimate.
    pub fn simulate(&self, table: &Table, seed: u64) -> Result<Simulation<'a>> {
        let simulation = |source| Ok(Simulation { table: table.clone(), seed, source });
        if let Some(network) = self.model.network() {
            return simulation(Source::Network(network, &self.fit.theta));
        }
        if let Some(model) = self.model.custom() {
            let laws = model.laws(&self.fit.theta, table, Unseen::Refuse, true)?;
            return simulation(Source::Custom(laws));
        }
        let replay = self.replay("simulate")?;
        replay.require_distribution("simulate", "fit the model with --method ml")?;
        let rows = replay.over(table, GroupEffects::Population, Unseen::Refuse)?;
        let weights = replay.weights(table)?;
        simulation(Source::Regression(Box::new(Responses { replay, rows, weights })))
    }
}

impl Simulation<'_> {
    /// The labels of a response of labels, whose draws are then indices into them; otherwise none.
    pub fn levels(&self) -> &[String] {
        match &self.source {
            Source::Regression(responses) => responses.replay.regression.response.levels(),
            Source::Network(..) | Source::Custom(_) => &[],
        }
    }

    /// The nodes of a network, each of which has its own value in every row; otherwise none.
    pub fn nodes(&self) -> Vec<String> {
        match &self.source {
            Source::Regression(_) | Source::Custom(_) => Vec::new(),
            Source::Network(network, _) => network.names(),
        }
    }

    /// The rows' numbers, from 1 below the header.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.table.rows()).map(|row| self.table.row_number(row)).collect()
    }

    /// One new response for each row, or NaN where the row misses something. For
    /// `cbind(successes, failures)` it is the number of successes.
    pub fn draw(&self, number: usize) -> Result<Vec<f64>> {
        match &self.source {
            Source::Regression(responses) => responses.draw(&self.table, self.seed, number),
            Source::Custom(laws) => {
                Ok(crate::custom::draw(laws, self.table.rows(), self.seed, number))
            }
            Source::Network(network, theta) => {
                let states =
                    network.draw(theta, self.table.rows(), &mut stream(self.seed, &[number]))?;
                Ok(states.into_iter().flatten().map(f64::from).collect())
            }
        }
    }
}

impl Responses<'_> {
    fn draw(&self, table: &Table, seed: u64, number: usize) -> Result<Vec<f64>> {
        let Replay { inference, theta, .. } = &self.replay;
        let rng = &mut stream(seed, &[number]);
        let effects = self.replay.effects().map(|all| all.draw(theta, table, rng)).transpose()?;
        let correlation = inference.model.residual_correlation();
        let errors = correlation.map(|errors| errors.draw(theta, table, rng)).transpose()?;
        let mut values = vec![f64::NAN; table.rows()];
        fill(&mut values, TASK_ROWS, |start, out| {
            let (rng, mut loaded) = (&mut stream(seed, &[number, start]), Loaded::default());
            for rows in blocks(start..start + out.len()) {
                self.rows.predictors.load(rows.clone(), theta, &mut loaded);
                let block = loaded.eta();
                for row in rows.clone().filter(|&row| self.rows.usable[row]) {
                    let mut eta = row_of(&block, row - rows.start);
                    eta[0] += effects.as_ref().map_or(0.0, |all| all[row]);
                    let error = errors.as_ref().map(|all| all[row]);
                    out[row - start] = self.response(row, &eta, error, rng).unwrap_or(f64::NAN);
                }
            }
        });
        Ok(values)
    }

    /// A correlated normal `error` becomes the response that has the same rank.
    fn response(
        &self,
        row: usize,
        eta: &[f64],
        error: Option<f64>,
        rng: &mut dyn rand::Rng,
    ) -> Option<f64> {
        let (family, weight) = (&self.replay.family, self.weights.as_ref().map_or(1.0, |w| w[row]));
        let (low, high) = family.domain();
        if !(weight > 0.0 && (low..=high).contains(&eta[0]) && error.is_none_or(f64::is_finite)) {
            return None;
        }
        let y = match error {
            Some(z) => family.quantile_at(Standard::Normal.log_tails(z), eta, weight)?,
            None => family.draw(eta, weight, rng)?,
        };
        let trials = matches!(self.replay.regression.response, ResponseSpec::Trials(..));
        Some(if trials { (y * weight).round() } else { y }).filter(|y| y.is_finite())
    }
}
