//! Builds a design's columns from its variables. Factors stay codes, in interactions too.

use loglik_blocks::Buffer;
use loglik_linalg::{Columns, Design};
use loglik_table::{Column, Factor, Numbers};

use super::DesignSpec;
use super::layout::{Coding, Term};
use crate::error::Result;
use crate::eval::value::{check_room, rows_where};
use crate::eval::{Orthonormal, Sample};
use crate::frozen::Values;

/// The rows of a table as a design.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// The columns, in the order of [`DesignSpec::names`].
    pub design: Design,
    /// The sum of the offsets, if there are any.
    pub offset: Option<Buffer<f64>>,
    /// The rows, counted from 0 and ascending, that miss a value or have an unseen level. What the
    /// design holds there means nothing, and may be NaN.
    pub unusable: Vec<u32>,
}

/// `values` are those of the variables, and then of each smooth's.
pub(super) fn encode(
    spec: &DesignSpec,
    rows: usize,
    values: &[Values],
    offsets: &[Numbers],
) -> Result<Encoded> {
    check_derived(spec, rows)?;
    let unusable = unusable_rows(rows, values, offsets);
    let mut columns =
        Vec::from_iter(spec.has_intercept().then_some(Columns::Intercept { column: 0 }));
    columns.reserve(spec.terms().len());
    for term in spec.terms().iter().filter(|term| !term.columns.is_empty()) {
        add_term(term, values, rows, &mut columns);
    }
    let mut rest = &values[spec.variables().len()..];
    for (smooth, range) in spec.smooths() {
        columns.extend(smooth.encode(rest, range)?);
        rest = &rest[smooth.variables().count()..];
    }
    let offsets = offsets.iter().map(|offset| offset.values().clone());
    let offset = offsets.reduce(|a, b| Buffer::from_fn(rows, |row| a[row] + b[row]));
    Ok(Encoded { design: Design { rows, width: spec.width(), columns }, offset, unusable })
}

/// Counts the products and crossed codes that interactions will store.
fn check_derived(spec: &DesignSpec, rows: usize) -> Result<()> {
    let mut derived = 0;
    for term in spec.terms().iter().filter(|term| term.variables.len() > 1) {
        let dense =
            term.codings.iter().filter(|coding| !matches!(coding, Coding::Indicators { .. }));
        let (count, width) =
            dense.fold((0, 1), |(n, width), c| (n + 1, c.width().saturating_mul(width)));
        let products = if count > 1 && !term.columns.is_empty() { width } else { 0 };
        derived += products + usize::from(term.codings.len() - count > 1);
        check_room(spec.variables()[term.variables[0]].expr(), rows, derived)?;
    }
    for (smooth, _) in spec.smooths() {
        derived += smooth.stored();
        smooth.variables().try_for_each(|variable| check_room(variable.expr(), rows, derived))?;
    }
    Ok(())
}

pub(super) fn unusable_rows(rows: usize, values: &[Values], offsets: &[Numbers]) -> Vec<u32> {
    let columns = values.iter().filter_map(|values| match values {
        Values::Column(column) => column.has_missing().then(|| column.clone()),
        Values::Matrix(columns) => Some(columns[0].clone().into()).filter(Column::has_missing),
    });
    let offsets = offsets.iter().filter(|offset| offset.has_missing()).cloned();
    let gappy: Vec<Column> = columns.chain(offsets.map(Column::Numeric)).collect();
    match gappy.is_empty() {
        true => Vec::new(),
        false => rows_where(rows, |row| gappy.iter().any(|column| column.is_missing(row))),
    }
}

/// A factor within a term: its codes, the levels that it skips and keeps, and the distance
/// between the columns of neighbouring levels.
struct Indicators<'a> {
    codes: &'a Buffer<u32>,
    skipped: usize,
    kept: usize,
    stride: usize,
}

pub(super) fn add_term(term: &Term, values: &[Values], rows: usize, out: &mut Vec<Columns>) {
    if let [variable] = term.variables[..]
        && let Values::Column(Column::Numeric(x)) = &values[variable]
    {
        return out.push(Columns::Dense { column: term.columns.start, values: x.values().clone() });
    }
    let mut factors = Vec::new();
    // Each product of the numeric variables' columns, and the first column that it goes to.
    let mut products: Vec<(usize, Option<Buffer<f64>>)> = vec![(term.columns.start, None)];
    let mut stride = 1;
    for (&variable, &coding) in term.variables.iter().zip(&term.codings) {
        match (coding, &values[variable]) {
            (Coding::Indicators { skipped, .. }, Values::Column(Column::Text(factor))) => {
                factors.push(Indicators {
                    codes: &factor.codes,
                    skipped,
                    kept: coding.width(),
                    stride,
                });
            }
            (_, values) => {
                let times = |(j, x): (usize, &Buffer<f64>)| {
                    let product = |y: &Option<Buffer<f64>>| match y {
                        Some(y) => Buffer::from_fn(rows, |row| x[row] * y[row]),
                        None => x.clone(),
                    };
                    Vec::from_iter(
                        products.iter().map(|(first, y)| (first + j * stride, Some(product(y)))),
                    )
                };
                products = numeric_columns(values).iter().enumerate().flat_map(times).collect();
            }
        }
        stride *= coding.width();
    }
    let coded = (!factors.is_empty()).then(|| cells(&factors, rows));
    out.extend(products.into_iter().filter_map(|(first, multiplier)| match &coded {
        None => Some(Columns::Dense { column: first, values: multiplier? }),
        Some((codes, places)) => {
            let columns = places.iter().map(|place| place.map(|place| first + place)).collect();
            Some(Columns::Coded { codes: codes.clone(), columns, multiplier })
        }
    }));
}

fn numeric_columns(values: &Values) -> Vec<Buffer<f64>> {
    match values {
        Values::Matrix(columns) => columns.clone(),
        Values::Column(Column::Numeric(x) | Column::Logical(x)) => vec![x.values().clone()],
        Values::Column(Column::Text(Factor { codes, levels })) => {
            let contrast = |degree| {
                let scores = polynomial_scores(levels.len(), degree);
                Buffer::from_fn(codes.len(), |row| {
                    *scores.get(codes[row] as usize).unwrap_or(&f64::NAN)
                })
            };
            (1..levels.len()).map(contrast).collect()
        }
    }
}

/// The value at each level of an ordered factor's contrast of this degree.
pub(super) fn polynomial_scores(levels: usize, degree: usize) -> Vec<f64> {
    let ranks: Vec<f64> = (0..levels).map(|rank| rank as f64).collect();
    let polynomial = Orthonormal::learn(Sample::new(&ranks, None), degree);
    ranks.iter().map(|&rank| polynomial.last(rank, &mut [])).collect()
}

/// Each row's cell, and each cell's column within the term. A lone factor shares its codes;
/// of several, all the rows at a skipped level share one last cell that has no column.
fn cells(factors: &[Indicators], rows: usize) -> (Buffer<u32>, Vec<Option<usize>>) {
    if let [only] = factors {
        let place = |level: usize| Some(level.checked_sub(only.skipped)? * only.stride);
        return (only.codes.clone(), (0..only.skipped + only.kept).map(place).collect());
    }
    let places = factors.iter().fold(vec![0], |places, factor| {
        (0..factor.kept)
            .flat_map(|level| places.iter().map(move |place| place + level * factor.stride))
            .collect()
    });
    let cell = |row: usize| {
        let inward = |cell: usize, factor: &Indicators| {
            let level = (factor.codes[row] as usize).checked_sub(factor.skipped)?;
            (level < factor.kept).then(|| cell * factor.kept + level)
        };
        factors.iter().rev().try_fold(0, inward).unwrap_or(places.len()) as u32
    };
    (Buffer::from_fn(rows, cell), places.iter().copied().map(Some).chain([None]).collect())
}
