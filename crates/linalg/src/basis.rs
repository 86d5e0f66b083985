//! Well-conditioned coordinates for the independent columns of a design.
//!
//! Fitters work with Z = XT, whose columns are centred, scaled and, where X is ill-conditioned,
//! orthogonal. The coefficients of X are then T times those of Z. Keeping a fit in these
//! coordinates is what lets raw years, timestamps and their powers keep their digits.

use serde::{Deserialize, Serialize};

use crate::{Cholesky, Columns, Design, Matrix, rank};

/// The map from a design's columns to its working coordinates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub(crate) design_width: usize,
    /// Dense columns first, so that their products are one block.
    pub(crate) kept: Vec<Kept>,
    pub(crate) intercept: Option<usize>,
    /// A lower triangle L; the centred and scaled columns are multiplied by inverse(L').
    pub(crate) whitening: Option<Matrix>,
    pub(crate) aliases: Vec<Alias>,
    /// The banded columns, which follow the `design_width` others and keep their own coordinates.
    #[serde(default)]
    pub(crate) banded: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) column: usize,
    pub(crate) centre: f64,
    pub(crate) scale: f64,
}

/// A column that was dropped because earlier ones make it up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alias {
    /// The dropped column.
    pub column: usize,
    /// The kept columns, each with its multiple, that sum to it. Empty for a column of zeros.
    pub combination: Vec<(usize, f64)>,
}

impl Alias {
    /// Whether a row of the design, or a contrast, obeys the dependence. If it does not, its
    /// prediction depends on which column was dropped.
    pub fn holds_for(&self, row: &[f64]) -> bool {
        let terms = || self.combination.iter().map(|&(column, multiple)| multiple * row[column]);
        let size = row[self.column].abs() + terms().map(f64::abs).sum::<f64>();
        (row[self.column] - terms().sum::<f64>()).abs() <= 1e-7 * size
    }
}

impl Basis {
    /// Learns the centres, the scales and the rank. Of collinear columns the later is dropped.
    pub fn learn(design: &Design) -> Self {
        let rest = design.unbanded();
        rank::reveal(&rest).with_banded(design.width - rest.width)
    }

    /// The same for a design that has `count` more banded columns at its end.
    #[must_use]
    pub(crate) fn with_banded(self, count: usize) -> Self {
        Self { banded: self.banded + count, ..self }
    }

    /// Keeps every column, as (x - centre) / scale. Only dense columns beside an intercept are centred.
    pub fn standardised(design: &Design, centres: &[f64], scales: &[f64]) -> Self {
        let intercept = design.intercept();
        let (mut dense, mut coded, mut design_width) = (Vec::new(), Vec::new(), design.width);
        for source in &design.columns {
            match source {
                &Columns::Intercept { column } => {
                    dense.push(Kept { column, centre: 0.0, scale: 1.0 })
                }
                &Columns::Dense { column, .. } => {
                    let centre = intercept.map_or(0.0, |_| centres[column]);
                    dense.push(Kept { column, centre, scale: scales[column] });
                }
                Columns::Coded { columns, .. } => {
                    let kept =
                        |&column: &usize| Kept { column, centre: 0.0, scale: scales[column] };
                    coded.extend(columns.iter().flatten().map(kept));
                }
                Columns::Banded { columns, .. } => design_width = design_width.min(columns.start),
            }
        }
        dense.sort_by_key(|kept| kept.column);
        coded.sort_by_key(|kept| kept.column);
        coded.dedup_by_key(|kept| kept.column);
        dense.append(&mut coded);
        Self {
            design_width,
            banded: design.width - design_width,
            kept: dense,
            intercept,
            whitening: None,
            aliases: Vec::new(),
        }
    }

    /// Keeps every column as it is, though dense ones come first.
    pub fn plain(design: &Design) -> Self {
        Self::standardised(design, &vec![0.0; design.width], &vec![1.0; design.width])
    }

    /// Drops the intercept's coordinate, for a predictor whose intercept is not identified.
    ///
    /// If the columns stay `centred`, the intercept's coefficient is the constant that this adds.
    #[must_use]
    pub fn without_intercept(self, centred: bool) -> Self {
        let intercept = self.intercept;
        let mut rest = self.keeping(|column| Some(column) != intercept);
        rest.kept.iter_mut().filter(|_| !centred).for_each(|kept| kept.centre = 0.0);
        rest
    }

    /// Drops further columns, which a method cannot tell from their combinations.
    #[must_use]
    pub fn without(self, aliases: Vec<Alias>) -> Self {
        let stays = |column| aliases.iter().all(|alias| alias.column != column);
        let mut rest = self.keeping(stays);
        rest.aliases.retain(|alias| stays(alias.column));
        rest.aliases.extend(aliases);
        rest
    }

    fn keeping(mut self, stays: impl Fn(usize) -> bool) -> Self {
        let rest: Vec<usize> =
            (0..self.kept.len()).filter(|&index| stays(self.kept[index].column)).collect();
        self.kept = rest.iter().map(|&index| self.kept[index]).collect();
        self.whitening = self.whitening.map(|lower| lower.select(&rest, &rest));
        self
    }

    /// The number of working coordinates, which is the rank.
    pub fn width(&self) -> usize {
        self.kept.len().saturating_add(self.banded)
    }

    /// The design's column behind each working coordinate.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.kept.iter().map(|kept| kept.column).chain(self.banded_columns())
    }

    fn banded_columns(&self) -> std::ops::Range<usize> {
        self.design_width..self.design_width + self.banded
    }

    /// The columns that were dropped.
    pub fn aliases(&self) -> &[Alias] {
        &self.aliases
    }

    /// Whether this can serve a design of `width` columns; false for one edited into nonsense.
    pub fn suits(&self, width: usize) -> bool {
        if self.design_width.checked_add(self.banded) != Some(width) {
            return false;
        }
        let mut columns: Vec<usize> =
            self.columns().chain(self.aliases.iter().map(|a| a.column)).collect();
        columns.extend(self.intercept.filter(|intercept| !columns.contains(intercept)));
        columns.sort_unstable();
        let square =
            |lower: &Matrix| lower.rows() == self.kept.len() && lower.columns() == self.kept.len();
        columns.into_iter().eq(0..width)
            && self.intercept.is_none_or(|column| column < self.design_width)
            && self.whitening.as_ref().is_none_or(square)
            && self
                .aliases
                .iter()
                .flat_map(|alias| &alias.combination)
                .all(|(column, _)| *column < width)
    }

    /// The rows of T: each column's coefficient as weights on the working coordinates, or none if
    /// the column was dropped.
    pub fn coefficients(&self) -> Vec<Option<Vec<(usize, f64)>>> {
        let mut rows = vec![None; self.design_width];
        for (index, kept) in self.kept.iter().enumerate() {
            rows[kept.column] = Some(vec![(index, 1.0 / kept.scale)]);
        }
        if let Some(intercept) = self.intercept {
            let centred = self.kept.iter().enumerate().filter(|(_, kept)| kept.centre != 0.0);
            let shifts = centred.map(|(index, kept)| (index, -kept.centre / kept.scale));
            rows[intercept].get_or_insert_default().extend(shifts);
        }
        if let Some(factor) = self.whitener() {
            for weights in rows.iter_mut().flatten() {
                let mut dense = vec![0.0; self.kept.len()];
                weights.iter().for_each(|&(index, weight)| dense[index] = weight);
                factor.forward(&mut dense);
                *weights =
                    dense.into_iter().enumerate().filter(|(_, weight)| *weight != 0.0).collect();
            }
        }
        rows.extend((self.kept.len()..self.width()).map(|index| Some(vec![(index, 1.0)])));
        rows
    }

    /// A row of the design, or a contrast of its coefficients, in working coordinates: T'x.
    pub fn working_row(&self, row: &[f64]) -> Vec<f64> {
        let constant = self.intercept.map_or(0.0, |column| row[column]);
        let standardise = |kept: &Kept| (row[kept.column] - constant * kept.centre) / kept.scale;
        let mut working: Vec<f64> = self.kept.iter().map(standardise).collect();
        if let Some(factor) = self.whitener() {
            factor.forward(&mut working);
        }
        working.extend(self.banded_columns().map(|column| row.get(column).unwrap_or(&0.0)));
        working
    }

    /// The working coordinates of the design's coefficients; those of dropped columns are ignored.
    pub fn working_coefficients(&self, coefficients: &[f64]) -> Vec<f64> {
        let shift: f64 = self.kept.iter().map(|kept| kept.centre * coefficients[kept.column]).sum();
        let standardise = |kept: &Kept| {
            let own = coefficients[kept.column] * kept.scale;
            if Some(kept.column) == self.intercept { own + shift } else { own }
        };
        let working: Vec<f64> = self.kept.iter().map(standardise).collect();
        let whitened = self.whitening.as_ref().map(|lower| lower.transposed_times(&working));
        [&whitened.unwrap_or(working)[..], &coefficients[self.banded_columns()]].concat()
    }

    /// log det X'AX - log det Z'AZ, for any A: what a restricted likelihood must put back.
    pub fn log_determinant_shift(&self) -> f64 {
        let scaling: f64 = self.kept.iter().map(|kept| 2.0 * kept.scale.ln()).sum();
        scaling + self.whitener().map_or(0.0, |factor| factor.log_determinant())
    }

    fn whitener(&self) -> Option<Cholesky> {
        self.whitening.clone().map(Cholesky::from_lower)
    }
}
