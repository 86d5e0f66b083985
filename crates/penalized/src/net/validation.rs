//! Chooses the penalty's weight by the deviance of rows that each fit did not see.

use loglik_likelihood::{Error, Fit, Result};
use loglik_linalg::sum;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::deviance::HeldOut;
use super::path::Walker;
use super::{Lambda, Model, NetOptions, columns};

/// Frequencies up to this are dealt to the folds one by one; larger ones are shared out evenly.
const DEALT_SINGLY: f64 = 1000.0;

/// Fills in the cross-validated deviance along the fit's path, and returns the chosen place.
pub(super) fn choose(
    model: &Model<'_>,
    options: &NetOptions,
    seed: u64,
    lambdas: &[f64],
    fit: &mut Fit,
) -> Result<usize> {
    let (folds, whole_path) = (Folds::new(model, options, seed)?, lambdas);
    let lambdas = &lambdas[..fit.path.len()];
    let scored =
        loglik_blocks::map(folds.count, |fold| score(model, &folds.held_out(model, fold), lambdas));
    let scored: Vec<(f64, Vec<f64>)> = scored.into_iter().collect::<Result<_>>()?;
    let scored: Vec<_> = scored.into_iter().filter(|(rows, _)| *rows > 0.0).collect();
    let reached = scored.iter().map(|(_, deviances)| deviances.len()).min().unwrap_or(0);
    fit.notes.extend(whole_path.get(reached).map(|lambda| {
        format!("No minimum was reached at lambda = {lambda:.3e} on some set of rows, so the choice is among larger ones.")
    }));
    let nobs = fit.sample.nobs;
    let summary = |place: usize| {
        let mean = scored.iter().map(|(_, deviances)| deviances[place]).sum::<f64>() / nobs;
        let squares =
            scored.iter().map(|(rows, deviances)| rows * (deviances[place] / rows - mean).powi(2));
        (mean, (squares.sum::<f64>() / nobs / (scored.len() as f64 - 1.0)).sqrt())
    };
    let curve: Vec<(f64, f64)> = (0..reached).map(summary).collect();
    for (point, (mean, error)) in fit.path.iter_mut().zip(&curve) {
        (point.cv_deviance, point.cv_std_error) =
            (mean.is_finite().then_some(*mean), error.is_finite().then_some(*error));
    }
    let best = (0..curve.len())
        .filter(|&place| curve[place].0.is_finite())
        .min_by(|&a, &b| curve[a].0.total_cmp(&curve[b].0));
    let best = best.ok_or_else(|| {
        Error::Data(
            "no lambda gives every fold a minimum under which its held-out rows are possible; use fewer --folds, or give --lambda"
                .into(),
        )
    })?;
    let (allowance, rule) = match options.lambda {
        Lambda::CvOneSe => (curve[best].1, "is the largest within a standard error of the least"),
        _ => (0.0, "has the least"),
    };
    fit.notes.push(format!("Lambda {rule} deviance in {}-fold cross-validation.", scored.len()));
    Ok(curve.iter().position(|(mean, _)| *mean <= curve[best].0 + allowance).unwrap_or(best))
}

/// The number of rows held out, and their deviance at each weight that the walk reached.
fn score(model: &Model<'_>, held_out: &[f64], lambdas: &[f64]) -> Result<(f64, Vec<f64>)> {
    let whole = model.problem.frame.frequency.as_deref();
    let training: Vec<f64> = held_out
        .iter()
        .enumerate()
        .map(|(row, out)| whole.map_or(1.0, |all| all[row]) - out)
        .collect();
    // Scaling the columns by the training rows is the same as weighting their penalties.
    let basis = &model.problem.regression.mean.basis;
    let (_, deviations) = columns::moments(&model.problem.encoded[0].design, Some(&training));
    let rescale =
        |(column, factor): (usize, &f64)| match deviations[column] / model.deviations[column] {
            _ if *factor == 0.0 => 0.0,
            ratio if ratio > 0.0 => ratio * factor,
            _ => f64::INFINITY,
        };
    let factors = basis.columns().zip(&model.factors).map(rescale).collect();
    let tested = HeldOut::new(model, held_out);
    let points = Walker::new(model, Some(&training), factors)?.walk(lambdas, Some(&tested))?;
    Ok((sum(held_out), points.iter().map(|point| point.held_out).collect()))
}

/// Which fold each row is held out in.
struct Folds {
    count: usize,
    of_row: Vec<u32>,
    /// Seeds the dealing of rows that stand for several, unless whole rows are held out.
    dealing: Option<u64>,
}

impl Folds {
    fn new(model: &Model<'_>, options: &NetOptions, seed: u64) -> Result<Self> {
        let frame = &model.problem.frame;
        if let Some(name) = &options.fold_column {
            let folds = frame.table.factor(name)?;
            if folds.levels.len() < 2 {
                return Err(Error::Data(format!(
                    "--fold-column `{name}` has one value, and needs at least two"
                )));
            }
            return Ok(Self {
                count: folds.levels.len(),
                of_row: folds.codes.to_vec(),
                dealing: None,
            });
        }
        // The rows of a cluster are dependent, so they are held out together.
        let clusters = frame.clusters.first();
        let units = clusters.map_or(frame.table.rows(), |clusters| clusters.levels.len());
        let dealing = (frame.frequency.is_some() && clusters.is_none()).then_some(seed);
        if dealing.map_or(units as f64, |_| frame.nobs()) < options.folds as f64 {
            return Err(Error::Data(format!(
                "--folds {} is more than there are rows or clusters; use fewer",
                options.folds
            )));
        }
        let mut of_unit: Vec<u32> = (0..units).map(|unit| (unit % options.folds) as u32).collect();
        of_unit.shuffle(&mut Pcg64::seed_from_u64(seed));
        let of_row = clusters.map_or_else(
            || of_unit.clone(),
            |clusters| clusters.codes.iter().map(|&code| of_unit[code as usize]).collect(),
        );
        Ok(Self { count: options.folds, of_row, dealing })
    }

    /// How many times each row is held out in `fold`.
    fn held_out(&self, model: &Model<'_>, fold: usize) -> Vec<f64> {
        let frequency = model.problem.frame.frequency.as_deref();
        let mut rng = self.dealing.map(Pcg64::seed_from_u64);
        let share = |(row, &own): (usize, &u32)| {
            let times = frequency.map_or(1.0, |all| all[row]);
            let own = f64::from(own as usize == fold);
            let Some(rng) = &mut rng else { return own * times };
            let evenly = ((times - DEALT_SINGLY).max(0.0) / self.count as f64).floor();
            let rest = times - evenly * self.count as f64;
            let dealt =
                (0..rest as usize).filter(|_| rng.random_range(0..self.count) == fold).count();
            evenly + dealt as f64 + own * rest.fract()
        };
        self.of_row.iter().enumerate().map(share).collect()
    }
}
