//! A design in its working coordinates, replayed a block of rows at a time.

mod crossing;

use std::ops::Range;

use faer::Par;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use loglik_blocks::{Buffer, Kernel, Prefetcher, vectorised};

use crate::band::{BAND, Band};
use crate::block::Entries;
use crate::{Basis, Block, Columns, Design, Matrix, Pass, Products};

/// A [`Design`] seen through a [`Basis`]. It copies no column, and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Conditioned {
    rows: usize,
    width: usize,
    dense: Vec<Dense>,
    coded: Vec<Coded>,
    banded: Vec<Banded>,
    whitening: Option<Matrix>,
}

#[derive(Clone, Debug)]
struct Dense {
    index: usize,
    /// Absent for the intercept.
    values: Option<Buffer<f64>>,
    centre: f64,
    factor: f64,
}

#[derive(Clone, Debug)]
struct Coded {
    codes: Buffer<u32>,
    /// Each code's coordinate and value, then an entry for any other code. A code that fills
    /// nothing has the value 0, which spares every product a branch.
    entries: Vec<(u32, f64)>,
    /// The codes that fill something, if they fill consecutive coordinates alike, as those of most
    /// factors do. Arithmetic then replaces looking each one up.
    run: Option<Range<usize>>,
    multiplier: Option<Buffer<f64>>,
}

impl Coded {
    fn new(codes: Buffer<u32>, entries: Vec<(u32, f64)>, multiplier: Option<Buffer<f64>>) -> Self {
        let fills = |entry: &(u32, f64)| entry.1 != 0.0;
        let run = entries
            .iter()
            .position(fills)
            .zip(entries.iter().rposition(fills))
            .map(|(first, last)| first..last + 1);
        let is_regular = |run: &Range<usize>| {
            entries[run.clone()].windows(2).all(|pair| pair[1] == (pair[0].0 + 1, pair[0].1))
        };
        Self { run: run.filter(is_regular), codes, entries, multiplier }
    }
}

#[derive(Clone, Debug)]
struct Banded {
    /// The coordinate from which `first` counts.
    start: u32,
    first: Buffer<u32>,
    values: Buffer<[f64; BAND]>,
}

impl Conditioned {
    /// Joins a design to a basis that was learnt from it, or from other rows of the same columns.
    pub fn new(design: &Design, basis: &Basis) -> Self {
        let mut places = vec![None; design.width];
        for (index, kept) in basis.kept.iter().enumerate() {
            places[kept.column] = Some((index, kept.centre, 1.0 / kept.scale));
        }
        let (mut dense, mut coded, mut banded) = (Vec::new(), Vec::new(), Vec::new());
        let mut add_dense = |column: usize, values: Option<&Buffer<f64>>| {
            if let Some((index, centre, factor)) = places[column] {
                dense.push(Dense { index, values: values.cloned(), centre, factor });
            }
        };
        for source in &design.columns {
            match source {
                Columns::Intercept { column } => add_dense(*column, None),
                Columns::Dense { column, values } => add_dense(*column, Some(values)),
                Columns::Banded { columns, first, values } => {
                    let start = (columns.start - basis.design_width + basis.kept.len()) as u32;
                    banded.push(Banded { start, first: first.clone(), values: values.clone() });
                }
                Columns::Coded { codes, columns, multiplier } => {
                    let entry = |column: &Option<usize>| {
                        places[(*column)?].map(|(index, _, factor)| (index as u32, factor))
                    };
                    if let Some((any, _)) = columns.iter().find_map(entry) {
                        let all = columns.iter().map(entry).chain([None]);
                        let entries = all.map(|entry| entry.unwrap_or((any, 0.0))).collect();
                        coded.push(Coded::new(codes.clone(), entries, multiplier.clone()));
                    }
                }
            }
        }
        dense.sort_by_key(|column| column.index);
        Self {
            rows: design.rows,
            width: basis.width(),
            dense,
            coded,
            banded,
            whitening: basis.whitening.clone(),
        }
    }

    /// A copy of these rows, which may repeat, in the same coordinates.
    #[must_use]
    pub fn select(&self, rows: &[u32]) -> Self {
        let mut copy = Self { rows: rows.len(), ..self.clone() };
        let dense = copy.dense.iter_mut().map(|column| &mut column.values);
        let multipliers = copy.coded.iter_mut().map(|coded| &mut coded.multiplier);
        dense.chain(multipliers).flatten().for_each(|values| *values = values.select(rows));
        copy.coded.iter_mut().for_each(|coded| coded.codes = coded.codes.select(rows));
        copy
    }

    /// The design of these coordinates alone, which must ascend. None if the basis mixes
    /// the columns, or if some are banded.
    pub fn narrow(&self, coordinates: &[usize]) -> Option<Self> {
        let place = |index: usize| coordinates.binary_search(&index).ok();
        let dense_at = |(index, coordinate): (usize, &usize)| {
            let column = self.dense.get(*coordinate)?;
            Some(Dense { index, ..column.clone() })
        };
        let narrow = |source: &Coded| {
            let entry = |&(index, value): &(u32, f64)| {
                Some((place(index as usize).filter(|_| value != 0.0)? as u32, value))
            };
            let (any, _) = source.entries.iter().find_map(entry)?;
            let entries =
                source.entries.iter().map(|old| entry(old).unwrap_or((any, 0.0))).collect();
            Some(Coded::new(source.codes.clone(), entries, source.multiplier.clone()))
        };
        (self.whitening.is_none() && self.banded.is_empty()).then(|| Self {
            banded: Vec::new(),
            rows: self.rows,
            width: coordinates.len(),
            dense: coordinates.iter().enumerate().map_while(dense_at).collect(),
            coded: self.coded.iter().filter_map(narrow).collect(),
            whitening: None,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of working coordinates.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The coordinate of the intercept.
    pub fn intercept(&self) -> Option<usize> {
        self.dense.iter().find(|column| column.values.is_none()).map(|column| column.index)
    }

    /// Whether the design is an intercept alone.
    pub fn is_constant(&self) -> bool {
        self.width == 1 && self.intercept().is_some()
    }

    /// About what a row adds to Xv, in vectorised multiply-adds.
    pub fn row_cost(&self) -> usize {
        4 * self.dense.len()
            + 16 * (self.coded.len() + self.banded.len())
            + self.whitening.as_ref().map_or(0, |lower| lower.rows().pow(2))
    }

    /// About what a row adds to X'WX, in vectorised multiply-adds.
    pub fn product_cost(&self) -> usize {
        self.row_cost()
            + (self.dense.len() + 6 * self.coded.len() + 8 * self.banded.len()).pow(2) / 2
    }

    /// Loads these consecutive rows into `block`, reusing its memory.
    pub fn load<'a>(&'a self, rows: Range<usize>, block: &mut Block) {
        let (values_of, codes_of) =
            (|values: &'a [f64]| &values[rows.clone()], |codes: &'a [u32]| &codes[rows.clone()]);
        self.pack(rows.len(), rows.clone(), block, values_of, codes_of);
        self.pack_bands(block, |source, out| {
            out.first.extend_from_slice(&source.first[rows.clone()]);
            out.values.extend_from_slice(&source.values[rows.clone()]);
        });
    }

    /// Loads these rows, in this order, into `block`: the rows of some groups, say.
    pub fn gather(&self, rows: &[u32], block: &mut Block) {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        self.pack(rows.len(), 0..0, block, |values| pick(values, rows), |codes| pick(codes, rows));
        self.pack_bands(block, |source, out| {
            (out.first, out.values) = (pick(&source.first, rows), pick(&source.values, rows));
        });
    }

    /// X'X.
    pub fn gram(&self) -> Matrix {
        self.gram_over(Pass::over(self.rows))
    }

    pub(crate) fn gram_over(&self, pass: Pass) -> Matrix {
        let ones = [1.0; loglik_blocks::BLOCK_ROWS];
        let (products, _) = pass.costing(self.product_cost(), self.width.pow(2)).fold(
            || (Products::symmetric(self.width), Block::default()),
            |(products, block), rows| {
                self.load(rows, block);
                products.add(block, &ones[..block.rows()], block);
            },
            |(left, block), (right, _)| (left.merge(right), block),
        );
        products.finish()
    }

    fn pack_bands(&self, block: &mut Block, copy: impl Fn(&Banded, &mut Band)) {
        block.bands.resize_with(self.banded.len(), Band::default);
        for (source, out) in self.banded.iter().zip(&mut block.bands) {
            out.first.clear();
            out.values.clear();
            copy(source, out);
            out.first.iter_mut().for_each(|first| *first += source.start);
        }
    }

    /// `consecutive` are the rows, if they lie together, so that they can be fetched ahead.
    fn pack<'a, V: AsRef<[f64]>, C: AsRef<[u32]>>(
        &'a self,
        rows: usize,
        consecutive: Range<usize>,
        block: &mut Block,
        values_of: impl Fn(&'a [f64]) -> V,
        codes_of: impl Fn(&'a [u32]) -> C,
    ) {
        block.width = self.width;
        // A whitened basis mixes all columns, so the coded ones are written out too.
        let spread = self.whitening.is_some();
        block.dense.reshape(rows, self.whitening.as_ref().map_or(self.dense.len(), Matrix::rows));
        if spread {
            block.dense.as_mut_slice().fill(0.0);
        }
        for (position, column) in self.dense.iter().enumerate() {
            if let Some(Dense { values: Some(next), .. }) = self.dense.get(position + 2) {
                Prefetcher::detect().fetch(&next[consecutive.clone()]);
            }
            let out = block.dense.column_mut(if spread { column.index } else { position });
            match &column.values {
                None => out.fill(1.0),
                Some(values) => vectorised(Standardise(values_of(values).as_ref(), column, out)),
            }
        }
        block.coded.resize_with(self.coded.len(), Entries::default);
        for (source, out) in self.coded.iter().zip(&mut block.coded) {
            vectorised(Decode(codes_of(&source.codes).as_ref(), source, out));
            if let Some(multiplier) = &source.multiplier {
                out.values
                    .iter_mut()
                    .zip(values_of(multiplier).as_ref())
                    .for_each(|(v, m)| *v *= m);
            }
        }
        if let Some(lower) = &self.whitening {
            for entries in block.coded.drain(..) {
                entries.spread_into(&mut block.dense);
            }
            solve_lower_triangular_in_place(
                lower.view(),
                block.dense.view_mut().transpose_mut(),
                Par::Seq,
            );
        }
    }
}

struct Decode<'a>(&'a [u32], &'a Coded, &'a mut Entries);

impl Kernel for Decode<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(codes, Coded { entries, run, .. }, out) = self;
        let Some(last) = entries.len().checked_sub(1) else { return };
        out.indices.resize(codes.len(), 0);
        out.values.resize(codes.len(), 0.0);
        let slots = out.indices.iter_mut().zip(&mut out.values).zip(codes);
        let Some(run) = run else {
            return slots.for_each(|((index, value), &code)| {
                (*index, *value) = entries[last.min(code as usize)]
            });
        };
        let (skipped, count, (first, each)) =
            (run.start as u32, run.len() as u32, entries[run.start]);
        for ((index, value), code) in slots {
            let place = code.wrapping_sub(skipped);
            (*index, *value) = if place < count { (first + place, each) } else { (first, 0.0) };
        }
    }
}

struct Standardise<'a>(&'a [f64], &'a Dense, &'a mut [f64]);

impl Kernel for Standardise<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(values, &Dense { centre, factor, .. }, out) = self;
        for (out, value) in out.iter_mut().zip(values) {
            *out = (value - centre) * factor;
        }
    }
}
