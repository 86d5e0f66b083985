//! The bootstrap of rows, groups or clusters. A resample is a count for each row, not a copy.
//! Source: Davison and Hinkley (1997), Bootstrap Methods and their Application, chapters 2 and 3.

use loglik_blocks::is_nested;
use loglik_likelihood::{
    Error, Estimand, Estimator, FEW_UNITS, Fit, Frame, Interval, Refit, Resampling, Result,
};
use loglik_linalg::{Matrix, axpy, sum};
use rand::{Rng, RngExt};
use rand_distr::Binomial;

use super::{NewLimits, Refinement};
use crate::Inference;
use crate::inference::refused;
use crate::random::stream;

const FEWEST_RESAMPLES: usize = 10;
/// The estimates of all the resamples are kept, which this holds to 1 GB.
const MOST_VALUES: usize = 1 << 27;
const MOST_RESAMPLES: usize = 1_000_000;

/// The estimates of the resamples that have one.
pub(super) struct Resamples {
    estimates: Vec<Vec<f64>>,
    asked: usize,
    noun: &'static str,
    /// The number of groups or clusters, if those were drawn.
    groups: Option<usize>,
}

pub(super) fn resample(
    inference: &Inference,
    estimator: &dyn Estimator,
    options: &Refinement,
    seed: u64,
) -> Result<Resamples> {
    let (theta, asked) = (&inference.fit.theta, options.resamples);
    let urn = Urn::of(estimator)?;
    inference.covariance("a bootstrap")?;
    let most = MOST_RESAMPLES.min(MOST_VALUES / theta.len().max(1));
    if !(FEWEST_RESAMPLES..=most).contains(&asked) {
        let message = format!("--resamples is from {FEWEST_RESAMPLES} to {most}; 1000 is usual");
        return Err(Error::Limit(message));
    }
    let estimate = |number: usize| {
        let counts = urn.draw(&mut stream(seed, &[number]));
        let request = Refit { frequency: Some(&counts), ..Refit::new(theta, &[]) };
        let estimate = estimator.refit(&request).ok().filter(|estimate| estimate.converged)?;
        estimate.theta.iter().all(|value| value.is_finite()).then_some(estimate.theta)
    };
    let estimates: Vec<Vec<f64>> = options.run(asked, estimate).into_iter().flatten().collect();
    if 2 * estimates.len() < asked {
        return Err(Error::Data(format!(
            "{} of {asked} resamples have no estimate, so the bootstrap says nothing about these data; \
             merge rare levels, or use a sandwich (--vcov hc0 or cluster) or --ci profile",
            asked - estimates.len()
        )));
    }
    let groups = urn.groups.map(|(_, count)| count);
    Ok(Resamples { estimates, asked, noun: urn.noun, groups })
}

/// What is drawn with replacement.
struct Urn<'a> {
    frame: &'a Frame,
    noun: &'static str,
    /// Each row's group, and the number of groups.
    groups: Option<(&'a [u32], usize)>,
}

impl<'a> Urn<'a> {
    fn of(estimator: &'a dyn Estimator) -> Result<Self> {
        let frame = estimator.frame();
        let count = |codes: &[u32]| codes.iter().max().map_or(0, |&last| last as usize + 1);
        let (noun, codes): (_, Option<&[u32]>) = match (estimator.resampling(), &frame.clusters[..])
        {
            (Resampling::Refused(reason), _) => return Err(refused(reason)),
            (Resampling::Rows, []) => ("rows", None),
            (Resampling::Groups(groups), []) => ("groups", Some(groups)),
            (Resampling::Groups(groups), [clusters])
                if !is_nested(groups, count(groups), &clusters.codes) =>
            {
                return Err(refused(
                    "a bootstrap needs each of the model's groups within one cluster; leave out --cluster",
                ));
            }
            (_, [clusters]) => ("clusters", Some(&clusters.codes)),
            _ => {
                return Err(refused(
                    "two-way clusters have no independent units to resample; use --vcov cluster with \
                     --ci wald, or one --cluster column",
                ));
            }
        };

        let groups = codes.map(|codes| (codes, count(codes)));
        if groups.is_some_and(|(_, count)| count < 2) {
            return Err(Error::Data(format!("a bootstrap needs at least two {noun} to draw from")));
        }
        Ok(Self { frame, noun, groups })
    }

    /// How many times each row counts in one resample.
    fn draw(&self, rng: &mut impl Rng) -> Vec<f64> {
        let frequency = self.frame.frequency.as_deref();
        match (self.groups, frequency) {
            (None, None) => tally(self.frame.table.rows(), rng),
            (None, Some(frequency)) => multinomial(frequency, rng),
            (Some((codes, count)), _) => {
                let times = tally(count, rng);
                let own = |row: usize| frequency.map_or(1.0, |all| all[row]);
                codes
                    .iter()
                    .enumerate()
                    .map(|(row, &code)| times[code as usize] * own(row))
                    .collect()
            }
        }
    }
}

fn tally(units: usize, rng: &mut impl Rng) -> Vec<f64> {
    let mut counts = vec![0.0; units];
    (0..units).for_each(|_| counts[rng.random_range(0..units as u32) as usize] += 1.0);
    counts
}

/// Draws as many rows as the frequencies stand for, in time that does not grow with them.
fn multinomial(frequency: &[f64], rng: &mut impl Rng) -> Vec<f64> {
    let mut mass = sum(frequency);
    let mut left = mass.round() as u64;
    let mut next = |(row, &own): (usize, &f64)| {
        let chance = if row + 1 == frequency.len() { 1.0 } else { (own / mass).clamp(0.0, 1.0) };
        let drawn = Binomial::new(left, chance).map_or(0, |binomial| rng.sample(binomial));
        (left, mass) = (left - drawn, mass - own);
        drawn as f64
    };
    frequency.iter().enumerate().map(&mut next).collect()
}

impl Resamples {
    /// Makes the fit's covariance that of the resamples, in the directions that have one.
    pub(super) fn replace_covariance(&self, fit: &mut Fit) {
        let (size, count) = (fit.theta.len(), self.estimates.len() as f64);
        let mut mean = vec![0.0; size];
        self.estimates.iter().for_each(|theta| axpy(1.0 / count, theta, &mut mean));
        let varies = |i: usize| fit.covariance.as_ref().is_some_and(|plain| plain[(i, i)] > 0.0);
        let deviation = |i, j: usize| if varies(i) { self.estimates[j][i] - mean[i] } else { 0.0 };
        let deviations = Matrix::from_fn(size, self.estimates.len(), deviation);
        let mut covariance = deviations.product_transposed(&deviations);
        covariance.scale(1.0 / (count - 1.0));
        fit.covariance = Some(covariance);
        let mut own_df = false;
        for coefficient in &mut fit.coefficients {
            own_df |= coefficient.summary.df.take().is_some();
        }
        if let Some(groups) = self.groups.filter(|_| own_df) {
            fit.df = Some(groups as f64 - 1.0);
        }
    }

    pub(super) fn percentiles(&self, fit: &Fit) -> NewLimits {
        let limits = |estimand: &Estimand| {
            let mut values: Vec<f64> = self.estimates.iter().map(|x| estimand.value(x)).collect();
            values.sort_by(f64::total_cmp);
            let tail = 0.5 * (1.0 - fit.level);
            (percentile(&values, tail), percentile(&values, 1.0 - tail))
        };
        // Resamples misjudge an estimate on its bound (Andrews 2000, Econometrica 68).
        let coefficients =
            fit.coefficients.iter().map(|x| (&x.estimand, x.on_bound || x.diverges.is_some()));
        let all = coefficients.chain(
            fit.parameters.iter().map(|x| (&x.estimand, x.on_bound || x.diverges.is_some())),
        );
        all.map(|(estimand, on_bound)| (!on_bound).then(|| limits(estimand))).collect()
    }

    pub(super) fn notes(&self, level: f64, interval: Interval) -> Vec<String> {
        let (asked, kept, noun) = (self.asked, self.estimates.len(), self.noun);
        let failed = match asked - kept {
            0 => "none failed".to_owned(),
            failed if 20 * failed < asked => format!("{failed} had no estimate and were left out"),
            failed => format!(
                "{failed} had no estimate and were left out, so the uncertainty is understated"
            ),
        };
        let mut notes = vec![format!("Bootstrap of {asked} resamples of {noun}: {failed}.")];
        if let Some(count) = self.groups.filter(|&count| count < FEW_UNITS) {
            notes
                .push(format!("With only {count} {noun}, a bootstrap tends to understate errors."));
        }
        if interval == Interval::Bootstrap && 0.5 * (1.0 - level) * (kept as f64) < 5.0 {
            notes
                .push("Fewer than five resamples lie beyond each limit; raise --resamples.".into());
        }
        notes
    }
}

/// The value of rank (n + 1) `share` among n sorted ones.
fn percentile(sorted: &[f64], share: f64) -> Option<f64> {
    let last = sorted.len().checked_sub(1)?;
    let rank = (share * (last + 2) as f64 - 1.0).clamp(0.0, last as f64);
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    Some(below + rank.fract() * (above - below)).filter(|value| value.is_finite())
}
