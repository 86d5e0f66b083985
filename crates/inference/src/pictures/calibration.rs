//! Fitted probabilities against the shares that were seen, in groups of like probability.
//! Source: Hosmer and Lemeshow (1980), Communications in Statistics 9(10); the interval is
//! Wilson's (1927).

use loglik_likelihood::{Frame, Result, wald};

use super::{Ranked, Sorted};
use crate::{Inference, PredictOptions};

const MOST_GROUPS: f64 = 10.0;
/// A group has about this many observations or more.
const LEAST_SIZE: f64 = 12.0;

/// The calibration of one class's probability.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    /// The class of a categorical response; empty for a binomial one.
    pub class: String,
    /// The groups, by rising probability.
    pub groups: Vec<CalibrationGroup>,
}

/// Rows of like fitted probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CalibrationGroup {
    /// Their mean probability.
    pub fitted: f64,
    /// The share of them in the class.
    pub observed: f64,
    /// The confidence limits of that share, were the observations independent.
    pub limits: (f64, f64),
}

impl Inference<'_> {
    /// The calibration of each class in the rows of `frame`; none if the model fits no probability.
    pub fn calibration(&self, frame: &Frame) -> Result<Vec<Calibration>> {
        let replay = self.replay("calibration")?;
        let classes = replay.classes();
        let is_binomial = replay.regression.family.kind.takes_trials();
        if classes.is_empty() && !is_binomial {
            return Ok(Vec::new());
        }
        let (_, y) = self.responses(frame)?;
        let mut counts = self.counts(frame)?;
        if let Some(trials) = replay.weights(&frame.table)?.filter(|_| is_binomial) {
            counts.iter_mut().zip(trials.iter()).for_each(|(count, trials)| *count *= trials);
        }
        let predicted = self.predict(&frame.table, &PredictOptions::default())?;
        let critical = wald::critical_value(self.fit.level, None);
        let of_class = |class: usize| {
            let chances: Vec<f64> = predicted
                .estimate
                .iter()
                .skip(class)
                .step_by(predicted.per_row())
                .copied()
                .collect();
            let seen =
                |row: usize| if is_binomial { y[row] } else { f64::from(y[row] == class as f64) };
            let groups = groups(&Sorted::new(&chances, &counts), &counts, seen, critical);
            Calibration { class: classes.get(class).cloned().unwrap_or_default(), groups }
        };
        Ok((0..predicted.per_row()).map(of_class).collect())
    }
}

/// Groups of about equal size, which never part rows of the same probability.
fn groups(
    sorted: &Sorted,
    counts: &[f64],
    seen: impl Fn(usize) -> f64,
    critical: f64,
) -> Vec<CalibrationGroup> {
    let number = (sorted.total() / LEAST_SIZE).floor().clamp(2.0, MOST_GROUPS);
    let cuts: Vec<f64> =
        (1..number as usize).map(|cut| sorted.quantile(cut as f64 / number)).collect();
    let place = |chance: f64| cuts.partition_point(|&cut| cut < chance);
    let summary = |rows: &[Ranked]| {
        let size: f64 = rows.iter().map(|own| counts[own.row]).sum();
        let fitted = rows.iter().map(|own| counts[own.row] * own.value).sum::<f64>() / size;
        let observed = rows.iter().map(|own| counts[own.row] * seen(own.row)).sum::<f64>() / size;
        let pull = critical * critical / size;
        let margin = (pull * (observed * (1.0 - observed) + pull / 4.0)).sqrt();
        let end = |margin: f64| (observed + pull / 2.0 + margin) / (1.0 + pull);
        CalibrationGroup { fitted, observed, limits: (end(-margin), end(margin)) }
    };
    sorted.rows.chunk_by(|a, b| place(a.value) == place(b.value)).map(summary).collect()
}
