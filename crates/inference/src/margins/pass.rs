//! The one pass over the rows that sums every effect and its gradient.

use std::ops::Range;

use loglik_blocks::fold;
use loglik_families::Derivatives;
use loglik_likelihood::{Error, Frame, Loaded, Predictors, Result};
use loglik_linalg::{axpy, dot};
use loglik_table::Table;

use super::plan::{Motion, Plan};
use super::scenario::Mover;
use crate::held::Value;
use crate::outcome::Outcome;
use crate::replay::{Replay, is_estimable};

/// Enough rows to repay encoding a term, and few enough to stay in cache.
const BATCH_ROWS: usize = 1024;
const MOST_TASKS: usize = 16;
/// The most numbers in the gradients of all the effects.
const MOST_ENTRIES: usize = 50_000_000;
/// Entries this far below the largest of a sum of differences are its rounding error.
const ROUNDING: f64 = 1e-9;

/// An average over rows, with its gradient in two parts.
#[derive(Clone)]
pub(super) struct Total {
    pub(super) value: f64,
    /// Through the design as it is, on `theta`.
    pub(super) unmoved: Vec<f64>,
    /// Through the change of each predictor's design, on its coefficients; empty if there is none.
    pub(super) moved: Vec<Vec<f64>>,
}

impl Total {
    fn zero(replay: &Replay, predictors: usize) -> Self {
        Self {
            value: 0.0,
            unmoved: vec![0.0; replay.theta.len()],
            moved: vec![Vec::new(); predictors],
        }
    }

    fn add(&mut self, factor: f64, other: &Self) {
        self.value += factor * other.value;
        axpy(factor, &other.unmoved, &mut self.unmoved);
        for (own, other) in self.moved.iter_mut().zip(&other.moved) {
            own.resize(own.len().max(other.len()), 0.0);
            axpy(factor, other, own);
        }
    }

    /// The gradient on `theta`; none if the average depends on which column was dropped.
    pub(super) fn gradient(&self, replay: &Replay) -> Option<Vec<f64>> {
        let mut gradient = self.unmoved.clone();
        let predictors = replay.family.predictors().iter().zip(&replay.coordinates);
        for ((predictor, range), moved) in
            predictors.zip(&self.moved).filter(|(_, x)| !x.is_empty())
        {
            let basis = &replay.regression.part(predictor.role)?.basis;
            let least = ROUNDING * moved.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
            let clean: Vec<f64> =
                moved.iter().map(|&x| if x.abs() < least { 0.0 } else { x }).collect();
            if !is_estimable(basis, moved) && !is_estimable(basis, &clean) {
                return None;
            }
            axpy(1.0, &basis.working_row(moved), &mut gradient[range.clone()]);
        }
        Some(gradient)
    }
}

/// Some rows, loaded once for every effect.
pub(super) struct Batch<'a> {
    pub(super) replay: &'a Replay<'a>,
    pub(super) predictors: &'a Predictors,
    /// Each predictor's coefficients, by the columns of its design.
    pub(super) coefficients: &'a [Vec<f64>],
    pub(super) rows: Range<usize>,
    pub(super) loaded: &'a Loaded,
    /// Each row's share of the average.
    pub(super) weights: &'a [f64],
}

/// The running sums of a task.
struct Running {
    /// For each outcome and then each predictor, the average slope of the one in the other.
    slopes: Vec<Total>,
    /// For each plan, each of its effects and then each outcome.
    plans: Vec<Vec<Total>>,
}

/// For each plan, the totals of each of its effects and then each outcome.
pub(super) fn totals(
    replay: &Replay,
    plans: &[Plan],
    table: &Table,
    predictors: &Predictors,
    frame: &Frame,
) -> Result<Vec<Vec<Total>>> {
    let (outcomes, zero) = (replay.classes().len().max(1), Total::zero(replay, predictors.count()));
    let size = |plan: &Plan| match &plan.motion {
        Motion::Plain => 0,
        Motion::Levels(values) => values.len().saturating_sub(1) * outcomes,
        _ => outcomes,
    };
    let entries = plans.iter().map(size).sum::<usize>().saturating_mul(replay.theta.len());
    if entries > MOST_ENTRIES {
        return Err(Error::Limit(
            "the factors have too many levels for margins; use `predict`".into(),
        ));
    }
    let (coefficients, nobs) = (coefficients(replay), frame.nobs());
    let task = |rows: Range<usize>| {
        let slopes = vec![zero.clone(); outcomes * predictors.count()];
        let plan_sums = plans.iter().map(|plan| vec![zero.clone(); size(plan)]).collect();
        let (mut sums, mut loaded) = (Running { slopes, plans: plan_sums }, Loaded::default());
        for start in rows.clone().step_by(BATCH_ROWS) {
            let rows = start..rows.end.min(start + BATCH_ROWS);
            predictors.load(rows.clone(), replay.theta, &mut loaded);
            let share = |row: usize| frame.frequency.as_ref().map_or(1.0, |all| all[row]) / nobs;
            let weights = &Vec::from_iter(rows.clone().map(share));
            let batch = Batch {
                replay,
                predictors,
                coefficients: &coefficients,
                rows,
                loaded: &loaded,
                weights,
            };
            sums.add(&batch, plans, table)?;
        }
        Ok(sums)
    };
    let tasks = (MOST_ENTRIES / entries.max(1)).clamp(1, MOST_TASKS);
    let grain = table.rows().div_ceil(tasks).next_multiple_of(BATCH_ROWS);
    let sums = fold(table.rows(), grain, task, |a: Result<Running>, b| Ok(a?.merge(b?)))?;
    let finish = |(plan, totals): (&Plan, Vec<Total>)| match plan.motion {
        Motion::Plain => {
            let effect = |slopes| plain_effect(plan, slopes, &coefficients, zero.clone());
            sums.slopes.chunks(predictors.count()).map(effect).collect()
        }

        _ => totals,
    };
    Ok(plans.iter().zip(sums.plans).map(finish).collect())
}

fn coefficients(replay: &Replay) -> Vec<Vec<f64>> {
    let predictors = replay.family.predictors().iter().zip(&replay.coordinates);
    let of_predictor = predictors.map(|(predictor, range)| {
        let rows = replay.regression.part(predictor.role).map(|part| part.basis.coefficients());
        let term = |(index, weight): (usize, f64)| weight * replay.theta[range.start + index];
        rows.into_iter().flatten().map(|row| row.into_iter().flatten().map(term).sum()).collect()
    });
    of_predictor.collect()
}

/// The slope in a column that is a term of its own: its coefficients times the predictors' slopes.
fn plain_effect(
    plan: &Plan,
    slopes: &[Total],
    coefficients: &[Vec<f64>],
    mut total: Total,
) -> Total {
    for reach in &plan.reaches {
        for &k in &reach.predictors {
            total.moved[k].resize(coefficients[k].len(), 0.0);
            for column in reach.terms.iter().flat_map(|term| term.columns.clone()) {
                total.add(coefficients[k][column], &slopes[k]);
                total.moved[k][column] = slopes[k].value;
            }
        }
    }
    total
}

/// Adds the effect of each of a column's later `values` to its totals.
fn add_levels(
    batch: &Batch,
    plan: &Plan,
    values: &[Value],
    table: &Table,
    totals: &mut [Total],
) -> Result<()> {
    // In a linear model a factor without interactions moves every row alike, so one batch tells all.
    let alike = batch.replay.is_linear() && plan.columns.len() == 1;
    if alike && batch.rows.start > 0 {
        return Ok(());
    }
    let share = if alike { loglik_linalg::sum(batch.weights) } else { 1.0 };
    let weights: Vec<f64> = batch.weights.iter().map(|weight| weight / share).collect();
    Mover::new(batch, plan, table)?.add_levels(values, &weights, totals);
    Ok(())
}

impl Running {
    fn add(&mut self, batch: &Batch, plans: &[Plan], table: &Table) -> Result<()> {
        if plans.iter().any(|plan| matches!(plan.motion, Motion::Plain)) {
            self.add_slopes(batch);
        }
        for (plan, totals) in plans.iter().zip(&mut self.plans) {
            let moved = match &plan.motion {
                Motion::Plain => continue,
                Motion::Steps => false,
                Motion::Slope(deviation) => {
                    Mover::new(batch, plan, table)?.add_slopes(*deviation, totals).is_ok()
                }
                Motion::Levels(values) => {
                    add_levels(batch, plan, values, table, totals)?;
                    true
                }
            };
            totals.iter_mut().filter(|_| !moved).for_each(|total| total.value = f64::NAN);
        }
        Ok(())
    }

    fn add_slopes(&mut self, batch: &Batch) {
        let (eta, mut mean) = (batch.loaded.eta(), Derivatives::default());
        let outcomes = Outcome::all(batch.replay.family.as_ref());
        for (outcome, slopes) in outcomes.iter().zip(self.slopes.chunks_mut(eta.len())) {
            outcome.evaluate(&eta, 2, &mut mean);
            for (k, total) in slopes.iter_mut().enumerate() {
                total.value += dot(batch.weights, mean.first(k));
                for l in (0..eta.len()).filter(|&l| !mean.is_zero(&[k, l])) {
                    let bends = mean.second(k, l).iter().zip(batch.weights).map(|(a, b)| a * b);
                    let own = &mut total.unmoved[batch.predictors.coordinates(l)];
                    batch.loaded.block(l).add_transposed_times(&Vec::from_iter(bends), own);
                }
            }
        }
    }

    fn merge(mut self, other: Self) -> Self {
        let own = self.slopes.iter_mut().chain(self.plans.iter_mut().flatten());
        let theirs = other.slopes.iter().chain(other.plans.iter().flatten());
        own.zip(theirs).for_each(|(total, more)| total.add(1.0, more));
        self
    }
}
