//! The bases of smooth terms: their knots, their banded columns and their penalties.

mod penalty;
mod spline;

use std::ops::Range;

use loglik_blocks::{Buffer, map};
use loglik_linalg::{BAND, Columns};
use loglik_table::{Column, Numbers, Table};
use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, Result, corrupt};
use crate::eval::value::GRAIN;
use crate::formula::{BasisKind, SmoothMargin, SmoothTerm};
use crate::frozen::{Frozen, Role, Shape, Values};
use crate::limits::{MAX_BASIS, MAX_COLUMNS};
use spline::{Spline, distinct};

pub use penalty::Penalty;

/// The size of a basis where `k` is not given: for a curve, and for each margin of a surface.
const DEFAULT_K: [usize; 2] = [10, 5];

/// A smooth term with its knots. Its columns are products of B-splines, once for each curve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Smooth {
    label: String,
    margins: Vec<Margin>,
    by: Option<Frozen>,
    sp: Vec<Option<f64>>,
    /// The scale of the penalty, which matters only where `sp` is fixed.
    row_norm: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Margin {
    variable: Frozen,
    spline: Spline,
}

impl Margin {
    fn learn(
        written: &SmoothMargin,
        variable: Frozen,
        x: &[f64],
        default_k: usize,
    ) -> Result<Self> {
        let (expr, kind) = (&written.variable, written.basis);
        let refuse = |message: String| Err(expr.error(ErrorKind::Value, message));
        let spline = if kind == BasisKind::PSpline {
            match written.k.unwrap_or(default_k) {
                ..BAND => {
                    return refuse(format!("a P-spline of `{expr}` needs k = {BAND} or more"));
                }
                k => Spline::evenly_spaced(x, k),
            }
        } else {
            let distinct = distinct(x);
            let (count, k) =
                (distinct.len(), written.k.unwrap_or(default_k.min(distinct.len()).max(3)));
            if count < k {
                let advice = if count < 3 {
                    "use it as a plain term".into()
                } else {
                    format!("give k = {count} or less")
                };
                return refuse(format!(
                    "`{expr}` has too few distinct values ({count}) for {k} knots; {advice}"
                ));
            }
            Spline::at_quantiles(kind, &distinct, k)
        };
        if !spline.is_sound() {
            return refuse(format!(
                "`{expr}` does not vary enough for a smooth; use it as a plain term"
            ));
        }
        Ok(Self { variable, spline })
    }
}

impl Smooth {
    /// Learns the knots. Also gives the values of the [`variables`](Self::variables).
    pub(crate) fn learn(term: &SmoothTerm, table: &Table) -> Result<(Self, Vec<Values>)> {
        let learnt =
            term.margins.iter().map(|margin| Frozen::learn_numbers(&margin.variable, table));
        let (variables, numbers): (Vec<Frozen>, Vec<Numbers>) = learnt.collect::<Result<_>>()?;
        let x: Vec<&[f64]> = numbers.iter().map(|numbers| &numbers.values()[..]).collect();
        let default_k = DEFAULT_K[usize::from(x.len() > 1)];
        let margins = term.margins.iter().zip(variables).zip(&x);
        let margins =
            margins.map(|((written, variable), x)| Margin::learn(written, variable, x, default_k));
        let by = term.by.as_ref().map(|by| Frozen::learn_with(by, table, Role::Term));
        let (by, by_values) = by.transpose()?.unzip();
        if let (Some(by), Some(Values::Matrix(_))) = (&by, &by_values) {
            return Err(crate::eval::several_columns(by.expr()));
        }
        let (label, sp) = (term.label.clone(), term.sp.clone());
        let mut smooth =
            Self { label, margins: margins.collect::<Result<_>>()?, by, sp, row_norm: 1.0 };
        if !smooth.is_within_limits() {
            let message = format!(
                "`{}` has {} columns; the limit is {MAX_BASIS} for a curve and {MAX_COLUMNS} in all, so lower k",
                term.expr,
                smooth.width()
            );
            return Err(term.expr.error(ErrorKind::Limit, message));
        }
        if smooth.sp.iter().flatten().any(|&sp| sp > 0.0) {
            smooth.row_norm = smooth.learn_row_norm(&x)?;
        }
        let values = numbers.iter().map(|x| Values::Column(Column::Numeric(x.clone())));
        Ok((smooth, values.chain(by_values).collect()))
    }

    /// Learns several terms, in parallel where sorting their rows is worth a thread.
    pub(crate) fn learn_all(
        terms: &[SmoothTerm],
        table: &Table,
    ) -> Result<Vec<(Self, Vec<Values>)>> {
        let learn = |index: usize| Self::learn(&terms[index], table);
        match table.rows() > GRAIN {
            true => map(terms.len(), learn).into_iter().collect(),
            false => (0..terms.len()).map(learn).collect(),
        }
    }

    fn is_within_limits(&self) -> bool {
        let functions: usize =
            self.margins.iter().map(|margin| margin.spline.width() - 2).product();
        functions <= MAX_BASIS && self.width() <= MAX_COLUMNS
    }

    /// Refuses a saved smooth that was edited into nonsense.
    pub(crate) fn check(&self) -> Result<()> {
        let is_number =
            |variable: &Frozen| matches!(variable.shape, Shape::Numbers | Shape::Logical);
        let sound = (1..=3).contains(&self.margins.len())
            && self.sp.len() == self.margins.len()
            && self
                .margins
                .iter()
                .all(|margin| is_number(&margin.variable) && margin.spline.is_sound())
            && self.by.as_ref().is_none_or(|by| {
                is_number(by) || by.levels().is_some_and(|levels| !levels.is_empty())
            })
            && self.is_within_limits();
        if sound { Ok(()) } else { Err(corrupt(&self.label)) }
    }

    /// The variable of each margin, and then `by`.
    pub fn variables(&self) -> impl Iterator<Item = &Frozen> {
        self.margins.iter().map(|margin| &margin.variable).chain(&self.by)
    }

    /// Each margin's smoothing parameter, where it is fixed.
    pub fn fixed_smoothness(&self) -> &[Option<f64>] {
        &self.sp
    }

    /// Each curve's name, such as `s(x)` or `s(x):group[a]`, and the first of its columns among the
    /// smooth's. The first level of an ordered factor has none, so the others are differences from it.
    pub fn curves(&self) -> Vec<(String, usize)> {
        let Some(by) = &self.by else { return vec![(self.label.clone(), 0)] };
        let name = format!("{}:{}", self.label, by.expr());
        let Shape::Factor { levels, ordered } = &by.shape else { return vec![(name, 0)] };
        let curve = |(i, level)| (format!("{name}[{level}]"), i * self.curve_width());
        levels.iter().enumerate().skip(usize::from(*ordered)).map(curve).collect()
    }

    fn is_centred(&self) -> bool {
        self.by.as_ref().is_none_or(|by| by.levels().is_some())
    }

    fn curve_width(&self) -> usize {
        self.margins.iter().map(|margin| margin.spline.width()).product()
    }

    /// The number of columns: those of each level of `by` in turn.
    pub fn width(&self) -> usize {
        let levels = self.by.as_ref().and_then(Frozen::levels);
        levels.map_or(1, <[String]>::len).saturating_mul(self.curve_width())
    }

    /// The values that [`encode`](Self::encode) stores for each row.
    pub(crate) fn stored(&self) -> usize {
        BAND.pow(self.margins.len() as u32)
    }

    /// The `columns` of the design for these values of the variables. The last margin runs along a
    /// band, and there is a band for each combination of the other margins' four entries.
    pub(crate) fn encode(&self, values: &[Values], columns: Range<usize>) -> Result<Vec<Columns>> {
        let values = &values[..self.variables().count()];
        let numbers = |at: usize| match values.get(at) {
            Some(Values::Column(column)) => column.numbers().map(|numbers| &numbers.values()[..]),
            _ => None,
        };
        let x: Vec<&[f64]> = (0..self.margins.len())
            .map(numbers)
            .collect::<Option<_>>()
            .ok_or_else(|| corrupt(&self.label))?;
        let (rows, last) = (x[0].len(), x.len() - 1);
        let multiplier = numbers(x.len());
        let codes: Option<&[u32]> = match values.get(x.len()) {
            Some(Values::Column(Column::Text(factor))) => Some(&factor.codes),
            _ => None,
        };
        let curves = columns.len() / self.curve_width();
        let curve = |row: usize| {
            codes.map_or(Some(0), |codes| Some(codes[row] as usize).filter(|&c| c < curves))
        };
        let pieces: Vec<_> = self.margins.iter().map(|margin| margin.spline.pieces()).collect();
        let widths: Vec<usize> = self.margins.iter().map(|margin| margin.spline.width()).collect();
        let band = |band: usize| {
            let entry = |margin: usize| {
                if margin == last { 0 } else { band / BAND.pow(margin as u32) % BAND }
            };
            let first = Buffer::from_fn(rows, |row| {
                let inward =
                    |first, m: usize| first * widths[m] + pieces[m].locate(x[m][row]) + entry(m);
                (0..=last).fold(curve(row).unwrap_or(0), inward) as u32
            });
            let firsts: &[u32] = &first;
            let values = Buffer::from_fn(rows, |row| {
                let mut factor = curve(row).map_or(0.0, |_| multiplier.map_or(1.0, |by| by[row]));
                for m in 0..last {
                    factor *= pieces[m].values(pieces[m].locate(x[m][row]), x[m][row])[entry(m)];
                }
                let piece = firsts[row] % widths[last] as u32;
                pieces[last].values(piece as usize, x[last][row]).map(|value| factor * value)
            });
            Columns::Banded { columns: columns.clone(), first, values }
        };
        Ok((0..BAND.pow(last as u32)).map(band).collect())
    }
}
