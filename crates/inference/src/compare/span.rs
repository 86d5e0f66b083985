//! Whether one formula's columns can make another's, without the rows that either was fitted to.
//!
//! Both are encoded on made-up rows that cover the range of each data column, and a rank decides.
//! So `x` lies within `poly(x, 2)`, `I(a + b)` within `a + b`, and `offset(log(t))` within `log(t)`.

use std::collections::BTreeSet;

use loglik_blocks::Buffer;
use loglik_formula::{DesignSpec, Input};
use loglik_likelihood::Part;
use loglik_linalg::{Basis, Columns, Design};
use loglik_table::{Column, Table};
use rand::RngExt;

use crate::Fingerprint;
use crate::random::stream;

/// Wider designs are compared by the names of their terms.
const WIDEST: usize = 600;
const FEWEST_ROWS: usize = 4000;
const ROWS_PER_COLUMN: usize = 40;

/// Whether every predictor that `small` can give, `large` can too.
pub(super) fn lies_within(
    small: &Part,
    large: &Part,
    small_rows: &Fingerprint,
    large_rows: &Fingerprint,
) -> bool {
    by_rank(small, large, [small_rows, large_rows])
        .unwrap_or_else(|| by_name(&small.design, &large.design))
}

/// None if the made-up rows cannot be encoded, or miss what tells the columns apart.
fn by_rank(small: &Part, large: &Part, prints: [&Fingerprint; 2]) -> Option<bool> {
    let width = small.design.width() + large.design.width();
    if width > WIDEST || [small, large].iter().any(|part| part.design.smooths().next().is_some()) {
        return None;
    }
    let rows = FEWEST_ROWS.max(ROWS_PER_COLUMN * width);
    let inputs: Vec<&Input> = small.design.inputs().iter().chain(large.design.inputs()).collect();
    let table = made_up(&inputs, prints, rows)?;
    let encode = |part: &Part| part.design.encode(&table).ok().filter(|x| x.unusable.is_empty());
    let (inner, outer) = (encode(small)?, encode(large)?);
    let rank = Basis::learn(&outer.design).width();
    if Basis::learn(&inner.design).width() < small.basis.width() || rank < large.basis.width() {
        return None;
    }
    let offset =
        |offset: &Option<Buffer<f64>>, row: usize| offset.as_ref().map_or(0.0, |all| all[row]);
    let gap = Buffer::from_fn(rows, |row| offset(&inner.offset, row) - offset(&outer.offset, row));
    Some(Basis::learn(&beside(outer.design, inner.design, gap)?).width() == rank)
}

/// The columns of both designs, and one more.
fn beside(mut left: Design, right: Design, last: Buffer<f64>) -> Option<Design> {
    let shift = left.width;
    for source in right.columns {
        left.columns.push(match source {
            Columns::Intercept { column } => {
                Columns::Dense { column: shift + column, values: vec![1.0; left.rows].into() }
            }
            Columns::Dense { column, values } => Columns::Dense { column: shift + column, values },
            Columns::Coded { codes, columns, multiplier } => {
                let columns = columns.into_iter().map(|column| Some(shift + column?)).collect();
                Columns::Coded { codes, columns, multiplier }
            }
            Columns::Banded { .. } => return None,
        });
    }
    left.columns.push(Columns::Dense { column: shift + right.width, values: last });
    Some(Design { width: shift + right.width + 1, ..left })
}

fn made_up(inputs: &[&Input], prints: [&Fingerprint; 2], rows: usize) -> Option<Table> {
    let (mut table, rng) = (Table::with_rows(rows), &mut stream(0, &[]));
    for input in inputs {
        if table.has_column(&input.name) {
            continue;
        }
        let labelled =
            inputs.iter().find(|other| other.name == input.name && other.levels.is_some());
        let column: Column = match labelled.and_then(|input| Some((input, input.levels.as_ref()?)))
        {
            Some((_, levels)) if levels.is_empty() => return None,
            Some((input, levels)) => input.column(
                (0..rows)
                    .map(|_| levels[rng.random_range(0..levels.len() as u32) as usize].as_str()),
            ),
            None => {
                let span = prints.iter().find_map(|print| print.span(&input.name))?;
                // Shares crowd towards both ends, where a skewed column keeps most of its rows.
                let value = |_| {
                    let share = 0.5 * rng.random::<f64>().powi(3);
                    let share = if rng.random() { share } else { 1.0 - share };
                    let value = span.low + share * (span.high - span.low);
                    if span.whole { value.round() } else { value }
                };
                (0..rows).map(value).collect::<Vec<f64>>().into()
            }
        };
        table = table.with_column(&input.name, column).ok()?;
    }
    Some(table)
}

fn by_name(small: &DesignSpec, large: &DesignSpec) -> bool {
    let terms = |design: &DesignSpec| -> BTreeSet<BTreeSet<String>> {
        let label = |&variable: &usize| design.variables()[variable].expr().to_string();
        design.terms().iter().map(|term| term.variables().iter().map(label).collect()).collect()
    };
    let offsets = |design: &DesignSpec| -> BTreeSet<String> {
        design.offsets().iter().map(|offset| offset.expr().to_string()).collect()
    };
    terms(small).is_subset(&terms(large))
        && offsets(small) == offsets(large)
        && (large.has_intercept() || !small.has_intercept())
}
