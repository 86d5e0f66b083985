//! Seeded replications, and what the reports read from fits.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use loglik::likelihood::Summary;
use loglik::{Column, CustomSpec, Fit, Spec, Table};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::page::fixed;

/// A mean further than this many standard errors from its theory is a fault.
const SURPRISE: f64 = 4.0;

pub(super) struct Random(Pcg64Mcg);

impl Random {
    pub(super) fn new(seed: usize) -> Self {
        Self(Pcg64Mcg::seed_from_u64(seed as u64))
    }

    pub(super) fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub(super) fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub(super) fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    pub(super) fn logistic(&mut self) -> f64 {
        (1.0 / self.uniform() - 1.0).ln()
    }

    pub(super) fn student(&mut self, df: usize) -> f64 {
        let squares: f64 = (0..df).map(|_| self.normal().powi(2)).sum();
        self.normal() / (squares / df as f64).sqrt()
    }

    /// The columns `x` and `y`, with a response drawn at each `x`.
    pub(super) fn regression(
        &mut self,
        x: Vec<f64>,
        response: impl Fn(&mut Self, f64) -> f64,
    ) -> Result<Table> {
        let y = x.iter().map(|&x| response(self, x)).collect();
        table([("x", x), ("y", y)])
    }
}

/// Runs `trial` many times, each with a stream of its own so that threads change nothing. Gives
/// the values of each of its results.
pub(super) fn replicate<T: Send, const N: usize>(
    seed: usize,
    times: usize,
    trial: impl Fn(&mut Random) -> Result<[T; N]> + Sync,
) -> Result<[Vec<T>; N]> {
    let trials = (0..times).into_par_iter().map(|i| trial(&mut Random::new(seed * 100_000 + i)));
    let mut columns = [(); N].map(|()| Vec::new());
    for results in trials.collect::<Result<Vec<_>>>()? {
        columns.iter_mut().zip(results).for_each(|(column, result)| column.push(result));
    }
    Ok(columns)
}

/// The mean and variance of the values that exist.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    pub(super) count: usize,
    pub(super) mean: f64,
    pub(super) variance: f64,
}

impl Moments {
    pub(super) fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
        let count = values.len();
        let mean = values.iter().sum::<f64>() / count as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { count, mean, variance: squares / (count as f64 - 1.0) }
    }

    pub(super) fn of_estimates(summaries: &[Summary]) -> Self {
        Self::of(summaries.iter().filter_map(|summary| summary.estimate))
    }

    /// The mean's standard error, which more replications would shrink.
    pub(super) fn error(&self) -> f64 {
        (self.variance / self.count as f64).sqrt()
    }

    pub(super) fn agrees_with(&self, theory: f64) -> bool {
        (self.mean - theory).abs() < SURPRISE * self.error()
    }

    pub(super) fn with_error(&self) -> String {
        format!("{} ± {}", fixed(self.mean, 3), fixed(self.error(), 3))
    }
}

/// How often the intervals that exist hold `truth`.
pub(super) fn coverage(summaries: &[Summary], truth: f64) -> Moments {
    let holds = |summary: &Summary| Some((summary.conf_low?..=summary.conf_high?).contains(&truth));
    Moments::of(summaries.iter().filter_map(holds).map(f64::from))
}

pub(super) fn table<const N: usize>(columns: [(&str, Vec<f64>); N]) -> Result<Table> {
    Ok(Table::new(columns.map(|(name, values)| (name, Column::from(values))))?)
}

/// `count` evenly spaced values, from `low` to `high`.
pub(super) fn grid(low: f64, high: f64, count: usize) -> Vec<f64> {
    (0..count).map(|i| low + (high - low) * i as f64 / (count - 1) as f64).collect()
}

/// The points of a function's graph.
pub(super) fn curve(low: f64, high: f64, height: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    grid(low, high, 161).into_iter().map(|x| (x, height(x))).collect()
}

/// A written likelihood that is climbed from `start` alone.
pub(super) fn written(expression: &str, start: &[(&str, f64)]) -> Spec {
    let mut spec = Spec::custom(CustomSpec::new(expression)).start(start.iter().copied());
    spec.settings.starts = Some(1);
    spec
}

/// A fit whose estimate must exist.
pub(super) fn fit(spec: &Spec, data: &Table) -> Result<Fit> {
    let fit = spec.fit(data)?.fit;
    match fit.failure() {
        Some(failure) => bail!("{}: {}", spec.regression.formula, failure.message),
        None => Ok(fit),
    }
}

/// The coefficient or parameter of this name; it is empty if the fit has no estimate.
pub(super) fn summary(fit: &Fit, name: &str) -> Summary {
    let coefficient = fit.coefficient(name).map(|coefficient| coefficient.summary);
    let found = coefficient.or_else(|| Some(fit.parameter(name)?.summary));
    found.filter(|_| fit.failure().is_none()).unwrap_or_default()
}

/// NaN if there is none.
pub(super) fn estimate(fit: &Fit, name: &str) -> f64 {
    summary(fit, name).estimate.unwrap_or(f64::NAN)
}

/// An estimate, with its standard error in brackets.
pub(super) fn bracketed(fit: &Fit, name: &str, decimals: usize) -> String {
    let error = summary(fit, name).std_error.map(|error| format!(" ({})", fixed(error, decimals)));
    fixed(estimate(fit, name), decimals) + &error.unwrap_or_default()
}

pub(super) fn loglik(fit: &Fit) -> Result<f64> {
    fit.criterion.loglik().context("the fit has no likelihood")
}

/// The codes of a fit's diagnostics, as the JSON spells them.
pub(super) fn verdict(fit: &Fit) -> Result<String> {
    let codes = fit.diagnostics.iter().map(|found| serde_json::to_string(&found.code));
    let codes = codes.collect::<Result<Vec<_>, _>>()?.join(", ").replace('"', "`");
    Ok(if codes.is_empty() { "none".into() } else { codes })
}

/// The seconds of the quickest of several fits.
pub(super) fn seconds(spec: &Spec, data: &Table) -> Result<f64> {
    (0..7).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        spec.fit(data)?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

/// Each of an array of results, or the first error.
pub(super) fn all<T, const N: usize>(results: [Result<T>; N]) -> Result<[T; N]> {
    let values = results.into_iter().collect::<Result<Vec<T>>>()?;
    values.try_into().ok().context("an array changed its length")
}
