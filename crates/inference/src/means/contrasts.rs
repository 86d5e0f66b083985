//! Differences between means, and their adjustment for being many.

use std::f64::consts::SQRT_2;

use loglik_distributions::StudentisedRange;
use loglik_likelihood::{Error, Result, Summary, wald};

use super::{Adjust, Cell, Contrast, Contrasts, MeansOptions, summarise};
use crate::replay::Replay;

/// All the pairs of more levels than this are too many to read.
const MOST_PAIRED: usize = 500;

/// The contrasts among the cells of one level of the second factor.
pub(super) fn within(
    replay: &Replay,
    cells: &[Cell],
    options: &MeansOptions,
    level: f64,
) -> Result<Vec<Contrast>> {
    let earlier = match options.contrast {
        None => 0,
        Some(Contrasts::Reference) => 1,
        Some(Contrasts::Pairwise) if cells.len() > MOST_PAIRED => {
            return Err(Error::Limit(format!(
                "--contrast pairwise takes at most {MOST_PAIRED} levels; use --contrast reference"
            )));
        }
        Some(Contrasts::Pairwise) => cells.len(),
    };
    let pairs: Vec<(&Cell, &Cell)> = (0..earlier)
        .flat_map(|i| cells[i + 1..].iter().map(move |later| (later, &cells[i])))
        .collect();
    let mut contrasts = loglik_blocks::map(pairs.len(), |index| {
        let (later, earlier) = pairs[index];
        let row: Vec<f64> = later.row.iter().zip(&earlier.row).map(|(a, b)| a - b).collect();
        let summary = summarise(replay, &row, later.offset - earlier.offset, &[], level);
        Contrast {
            level: later.level.clone(),
            versus: earlier.level.clone(),
            by: later.by.clone(),
            summary,
        }
    });
    let is_tested = |contrast: &Contrast| contrast.summary.p_value.is_some();
    let compared = contrasts.iter().filter(|x| is_tested(x)).flat_map(|x| [&x.level, &x.versus]);
    let means = compared.collect::<std::collections::HashSet<_>>().len();
    let tested = contrasts.iter_mut().filter(|x| is_tested(x)).map(|x| &mut x.summary);
    match options.adjust {
        Adjust::None => {}
        Adjust::Holm => holm(tested.collect(), level),
        Adjust::Tukey => tukey(tested, means, level),
    }
    Ok(contrasts)
}

fn widen(summary: &mut Summary, critical: f64) {
    let both = summary.estimate.zip(summary.std_error).filter(|_| critical.is_finite());
    summary.conf_low = both.map(|(estimate, error)| estimate - critical * error);
    summary.conf_high = both.map(|(estimate, error)| estimate + critical * error);
}

/// Holm (1979), Scandinavian Journal of Statistics 6(2).
fn holm(mut tests: Vec<&mut Summary>, level: f64) {
    let p_value = |test: &Summary| test.p_value.unwrap_or(1.0);
    tests.sort_by(|a, b| p_value(a).total_cmp(&p_value(b)));
    let (count, mut highest) = (tests.len(), 0.0);
    for (rank, test) in tests.into_iter().enumerate() {
        highest = (p_value(test) * (count - rank) as f64).clamp(highest, 1.0);
        test.p_value = Some(highest);
        widen(test, wald::critical_value(1.0 - (1.0 - level) / count as f64, test.df));
    }
}

/// Kramer (1956), Biometrics 12(3).
fn tukey<'a>(tests: impl Iterator<Item = &'a mut Summary>, means: usize, level: f64) {
    // The quantile is slow, and most models have one denominator for every contrast, but for rounding.
    let (range, mut known) = (StudentisedRange::new(means), (f64::NAN, f64::NAN));
    for test in tests {
        let df = test.df.unwrap_or(f64::INFINITY);
        if !(known.0 == df || (known.0 / df - 1.0).abs() < 1e-10) {
            known = (df, range.quantile(level, df) / SQRT_2);
        }
        let tail = |t: f64| range.sf(t.abs() * SQRT_2, df);
        test.p_value = test.statistic.map(tail).filter(|p| p.is_finite());
        widen(test, known.1);
    }
}
