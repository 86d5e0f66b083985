//! The errors of the predicted random effects, kept for the intervals of later predictions.
//! Source: Henderson (1975), Biometrics 31.

use loglik_blocks::is_nested;
use loglik_linalg::Matrix;
use serde::{Deserialize, Serialize};

use super::Effects;

/// The most cells of two crossed factors that are kept. With more groups than this allows, the
/// covariance of two of them is small beside their variances.
const MOST_CELLS: usize = 200_000;

/// Gives the conditional covariance of one row's effects in two groupings.
pub(crate) type Conditional<'a> = dyn Fn(usize, (usize, usize)) -> Matrix + 'a;

/// The conditional covariances of groups that share a row, and how the modes move with the mean.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Errors {
    pairs: Vec<Cells>,
    /// For each grouping, the derivatives of its modes, in columns, by the mean's coordinates.
    pub(super) slopes: Vec<Matrix>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Cells {
    groupings: (usize, usize),
    /// The pairs of groups, in order.
    groups: Vec<(u32, u32)>,
    /// A column for each pair, which holds its block.
    blocks: Matrix,
}

impl Errors {
    /// Keeps `variance` times the covariances.
    pub(super) fn new(effects: &Effects, conditional: &Conditional<'_>, variance: f64) -> Self {
        let count = effects.groupings().len();
        let cells = |(a, b): (usize, usize)| {
            let (first, second) = (&effects.groupings()[a], &effects.groupings()[b]);
            let found = shared_rows((&first.codes, first.levels), (&second.codes, second.levels))?;
            let mut blocks = Matrix::zeros(first.width() * second.width(), found.len());
            for (index, &(_, row)) in found.iter().enumerate() {
                blocks.column_mut(index).copy_from_slice(conditional(row, (a, b)).as_slice());
            }
            blocks.scale(variance);
            Some(Cells {
                groupings: (a, b),
                groups: found.into_iter().map(|(cell, _)| cell).collect(),
                blocks,
            })
        };
        Self {
            pairs: (0..count)
                .flat_map(|a| (a..count).map(move |b| (a, b)))
                .filter_map(cells)
                .collect(),
            slopes: Vec::new(),
        }
    }

    /// The covariance of two groups' effects, by columns, if it was kept.
    pub(super) fn block(&self, groupings: (usize, usize), groups: (u32, u32)) -> Option<&[f64]> {
        let cells = self.pairs.iter().find(|cells| cells.groupings == groupings)?;
        let index = cells
            .groups
            .binary_search(&groups)
            .ok()
            .filter(|&index| index < cells.blocks.columns())?;
        Some(cells.blocks.column(index))
    }
}

/// Each pair of groups that share a row, in order and with one such row; none if they could be too many.
fn shared_rows(
    (a, a_levels): (&[u32], usize),
    (b, b_levels): (&[u32], usize),
) -> Option<Vec<((u32, u32), usize)>> {
    let (count, strides) = if is_nested(a, a_levels, b) {
        (a_levels, (1, 0))
    } else if is_nested(b, b_levels, a) {
        (b_levels, (0, 1))
    } else {
        (a_levels.checked_mul(b_levels).filter(|&cells| cells <= MOST_CELLS)?, (b_levels, 1))
    };
    let mut rows = vec![u32::MAX; count];
    for (row, (&a, &b)) in (0..).zip(a.iter().zip(b)) {
        rows[a as usize * strides.0 + b as usize * strides.1] = row;
    }
    let rows = rows.into_iter().filter(|&row| row != u32::MAX).map(|row| row as usize);
    let mut found: Vec<_> = rows.map(|row| ((a[row], b[row]), row)).collect();
    found.sort_unstable();
    Some(found)
}
