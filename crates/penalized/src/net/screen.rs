//! Which columns a stretch of the path is solved on, and whether the rest were rightly left out.
//! Source: Tibshirani et al. (2012), JRSS B 74, with the gradients extrapolated in place of their rule.

use std::collections::BTreeSet;

use loglik_likelihood::{Likelihood, Result};

use super::Model;
use super::gradients::gradients;
use super::subset::{Point, Subset};

/// A column is a candidate if its gradient may come within this factor of the bound.
const MARGIN: f64 = 1.04;
/// Candidates that are this share of a larger set are solved on all of it, which saves changing.
const NEARLY_ALL: f64 = 0.8;
/// The weights over which a gradient's trend is taken.
const SLOPE_SPAN: usize = 3;
/// The most variables that join a subset at once, beyond a share of those that it has.
const NEWCOMERS: usize = 400;

/// Ridge leaves no coefficient zero, so its path begins where that of this share of lasso would.
const LEAST_ALPHA: f64 = 1e-3;

/// What is known of the columns that are not in use.
pub(super) struct Screen<'a> {
    model: &'a Model<'a>,
    nobs: f64,
    /// Each column's share of the penalty.
    factors: Vec<f64>,
    /// The columns that are not constant.
    usable: Vec<usize>,
    /// The least weight at which every penalised coefficient is zero, for an alpha of at least [`LEAST_ALPHA`].
    pub(super) largest_lambda: f64,
    /// The last one or two weights at which the gradient in every column is known, with those gradients.
    known: Vec<(f64, Vec<f64>)>,
    /// Columns that were left out once and should not have been.
    recalled: Vec<usize>,
}

impl<'a> Screen<'a> {
    /// Begins at the estimate `theta` of the `null` likelihood, which has only the free columns.
    pub(super) fn new(
        model: &'a Model<'a>,
        factors: Vec<f64>,
        null: &Likelihood<'_>,
        theta: &[f64],
    ) -> Self {
        let (design, nobs) = (model.predictors.design(0), null.nobs());
        let gradient = gradients(design, null, model.penalised, &[theta.to_vec()]).row(0);
        let slopes = gradient.iter().zip(&factors).filter(|(_, factor)| **factor > 0.0);
        let steepest = slopes.map(|(slope, factor)| slope.abs() / factor).fold(0.0, f64::max);
        let largest_lambda = steepest / (nobs * model.alpha.max(LEAST_ALPHA));
        let usable = (0..factors.len()).filter(|&column| factors[column].is_finite()).collect();
        let known = vec![(largest_lambda, gradient)];
        Self { model, nobs, factors, usable, largest_lambda, known, recalled: Vec::new() }
    }

    /// Whether every penalised coefficient is zero at `lambda`.
    pub(super) fn leaves_nothing(&self, lambda: f64) -> bool {
        lambda * self.model.alpha >= self.largest_lambda * self.model.alpha.max(LEAST_ALPHA)
    }

    /// Forgets the gradients, which say nothing of another part of the path.
    pub(super) fn forget(&mut self) {
        self.known.clear();
    }

    /// The model on these `columns` alone.
    pub(super) fn subset(&self, columns: Vec<usize>) -> Result<Subset> {
        Subset::new(self.model, (&self.factors, self.nobs), columns)
    }

    /// The columns that are in use at `last`, or whose gradients are heading for the bound at `lambda`.
    pub(super) fn candidates(&self, last: &Point, lambda: f64) -> Vec<usize> {
        let bound = |column: usize| self.nobs * lambda * self.model.alpha * self.factors[column];
        let reach = |column: usize| match &self.known[..] {
            [(earlier, before), (latest, now)] if earlier > latest => {
                let ahead = now[column]
                    + (now[column] - before[column]) * (latest - lambda) / (earlier - latest);
                ahead.abs().max(now[column].abs() * lambda / latest) * MARGIN
            }
            [.., (_, now)] => now[column].abs() * MARGIN,
            [] => 0.0,
        };
        let likely = self.usable.iter().filter(|&&column| reach(column) >= bound(column));
        let in_use = last.theta.iter().filter_map(|&(index, _)| self.model.column_of(index));
        let mut columns = Vec::from_iter(BTreeSet::from_iter(in_use));
        let (free, likely): (Vec<_>, _) = likely
            .map(|&column| (column, reach(column)))
            .partition(|&(j, _)| self.factors[j] == 0.0);
        columns.extend(self.likeliest(likely, 2 * columns.len()));
        columns.extend(free.into_iter().map(|(column, _)| column));
        columns.extend(&self.recalled);
        columns.sort_unstable();
        columns.dedup();
        if serves(&self.usable, &columns) { self.usable.clone() } else { columns }
    }

    /// The `columns` with the steepest gradients, at most `room` and [`NEWCOMERS`]. Among
    /// highly correlated columns nearly all look likely, and few enter.
    fn likeliest(&self, mut columns: Vec<(usize, f64)>, room: usize) -> Vec<usize> {
        let most = if self.model.alpha > 0.0 {
            room + NEWCOMERS.div_ceil(self.model.penalised)
        } else {
            usize::MAX
        };
        if columns.len() > most {
            let steepness = |&(column, slope): &(usize, f64)| slope / self.factors[column];
            columns.select_nth_unstable_by(most, |a, b| steepness(b).total_cmp(&steepness(a)));
        }
        columns.into_iter().take(most).map(|(column, _)| column).collect()
    }

    /// How many leading `points` no column outside the subset would improve.
    pub(super) fn verify(
        &mut self,
        likelihood: &Likelihood<'_>,
        subset: &Subset,
        points: &[Point],
    ) -> usize {
        if subset.columns.len() == self.usable.len() {
            self.recalled.clone_from(&subset.columns);
            return points.len();
        }
        let mut outside: Vec<bool> = self.factors.iter().map(|factor| factor.is_finite()).collect();
        subset.columns.iter().for_each(|&column| outside[column] = false);
        let thetas: Vec<Vec<f64>> = points.iter().map(|point| subset.narrow(point)).collect();
        let design = self.model.predictors.design(0);
        let gradients = gradients(design, likelihood, self.model.penalised, &thetas);
        let weight = |point: &Point| match point.converged {
            true => self.nobs * point.lambda * self.model.alpha * (1.0 + 1e-9),
            false => f64::INFINITY,
        };
        let weights: Vec<f64> = points.iter().map(weight).collect();
        let (mut sound, mut missed) = (points.len(), Vec::new());
        for column in (0..outside.len()).filter(|&column| outside[column]) {
            let is_steep = |(slope, weight): (&f64, _)| slope.abs() > weight * self.factors[column];
            if let Some(place) = gradients.column(column).iter().zip(&weights).position(is_steep) {
                sound = sound.min(place);
                missed.push((column, gradients[(place, column)].abs() / points[place].lambda));
            }
        }
        let missed = self.likeliest(missed, subset.columns.len() / 2);
        // After a failure the subset only grows, so that the walk cannot circle.
        self.recalled = if sound == 0 { [missed, subset.columns.clone()].concat() } else { missed };
        if let Some(last) = sound.checked_sub(1) {
            let at = |place: usize| (points[place].lambda, gradients.row(place));
            self.known.extend(last.checked_sub(SLOPE_SPAN).map(at));
            self.known.push(at(last));
            self.known.drain(..self.known.len().saturating_sub(2));
        }
        sound
    }
}

/// Whether the ascending `columns` hold the `candidates`, and not many more.
pub(super) fn serves(columns: &[usize], candidates: &[usize]) -> bool {
    candidates.len() as f64 >= NEARLY_ALL * columns.len() as f64
        && candidates.iter().all(|column| columns.binary_search(column).is_ok())
}
