//! The spread of each column, and its share of the penalty.

use loglik_blocks::{BLOCK_ROWS, blocks, fold, joined};
use loglik_formula::{DesignSpec, Formula};
use loglik_likelihood::{Error, Part, Result, counted, listed};
use loglik_linalg::{Columns, Design, dot, sum};
use loglik_table::nearest;

/// Each column's mean and standard deviation (divisor n), each row counting `frequency` times.
/// The deviation of a constant column is exactly 0.
pub(super) fn moments(design: &Design, frequency: Option<&[f64]>) -> (Vec<f64>, Vec<f64>) {
    let total = frequency.map_or(design.rows as f64, sum);
    let first = frequency.and_then(|all| all.iter().position(|&times| times > 0.0)).unwrap_or(0);
    let measure = |source: &Columns| match source {
        Columns::Intercept { .. } | Columns::Banded { .. } => Vec::new(),
        Columns::Dense { column, values } => {
            vec![(*column, dense_moments(values, frequency, values[first], total))]
        }
        Columns::Coded { codes, columns, multiplier } => {
            let mut sums = vec![(0.0, 0.0); columns.len()];
            for row in blocks(0..design.rows).flatten() {
                let (value, times) = (
                    multiplier.as_ref().map_or(1.0, |all| all[row]),
                    frequency.map_or(1.0, |all| all[row]),
                );
                if let Some((first, second)) = sums.get_mut(codes[row] as usize) {
                    (*first, *second) = (*first + times * value, *second + times * value * value);
                }
            }
            let filled =
                columns.iter().zip(sums).filter_map(|(column, sums)| Some(((*column)?, sums)));
            filled
                .map(|(column, (first, second))| {
                    (column, from_sums(0.0, first / total, second / total))
                })
                .collect()
        }
    };
    let leaf = |sources: std::ops::Range<usize>| {
        design.columns[sources].iter().flat_map(measure).collect::<Vec<_>>()
    };
    let measured = fold(design.columns.len(), 200_000 / design.rows.max(1), leaf, joined);
    let (mut means, mut deviations) = (vec![0.0; design.width], vec![0.0; design.width]);
    measured
        .into_iter()
        .for_each(|(column, moments)| (means[column], deviations[column]) = moments);
    (means, deviations)
}

/// Sums are taken about `origin`, one of the values, so that a large mean costs no digits.
fn dense_moments(values: &[f64], frequency: Option<&[f64]>, origin: f64, total: f64) -> (f64, f64) {
    let (mut first, mut second, mut scratch) = (0.0, 0.0, Vec::new());
    let mut shifted = [0.0; BLOCK_ROWS];
    for rows in blocks(0..values.len()) {
        let shifted = &mut shifted[..rows.len()];
        shifted.iter_mut().zip(&values[rows.clone()]).for_each(|(out, x)| *out = x - origin);
        let counted = counted(shifted, frequency.map(|all| &all[rows]), &mut scratch);
        (first, second) = (first + sum(counted), second + dot(counted, shifted));
    }
    from_sums(origin, first / total, second / total)
}

fn from_sums(origin: f64, mean: f64, mean_square: f64) -> (f64, f64) {
    let variance = mean_square - mean * mean;
    (origin + mean, if variance > 1e-13 * mean_square { variance.sqrt() } else { 0.0 })
}

/// Each working coordinate's share of the penalty: 0 for the intercept and the `unpenalized` terms,
/// infinity for a constant column, and otherwise 1.
pub(super) fn factors(part: &Part, unpenalized: &[String], deviations: &[f64]) -> Result<Vec<f64>> {
    let mut free = vec![false; deviations.len()];
    for name in unpenalized.iter().flat_map(|text| split_terms(text, &part.design)) {
        free[columns_named(&name, &part.design)?].fill(true);
    }
    let factor = |column: usize| match column {
        0 if part.design.has_intercept() => 0.0,
        _ if deviations[column] == 0.0 => f64::INFINITY,
        _ => f64::from(!free[column]),
    };
    Ok(part.basis.columns().map(factor).collect())
}

/// Reads `a, b` and `a + b` alike, unless the whole text is one name.
fn split_terms(text: &str, design: &DesignSpec) -> Vec<String> {
    let parsed = |text: &str| {
        Formula::parse(&format!("~ {}", text.trim_start_matches(['~', ' '])))
            .map(|formula| formula.fixed.labels())
    };
    match columns_named(text, design) {
        Ok(_) => vec![text.to_owned()],
        Err(_) => parsed(text)
            .unwrap_or_else(|_| text.split(',').map(|name| name.trim().to_owned()).collect()),
    }
}

fn columns_named(name: &str, design: &DesignSpec) -> Result<std::ops::Range<usize>> {
    if let Some(term) = design.terms().iter().find(|term| &*term.label == name) {
        return Ok(term.columns.clone());
    }
    if let Some(column) = design.names().iter().position(|column| column == name) {
        return Ok(column..column + 1);
    }
    let labels: Vec<&str> = design.terms().iter().map(|term| &*term.label).collect();
    let advice = match nearest(name, labels.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("its terms are {}", listed(&labels)),
    };
    Err(Error::Refused(format!(
        "--unpenalized names `{name}`, which is not in the formula; {advice}"
    )))
}
