//! A family's K linear predictors over the rows of a table, replayed a block at a time.

use std::ops::Range;
use std::sync::Arc;

use loglik_blocks::{BLOCK_ROWS, Buffer, blocks, map};
use loglik_linalg::{Basis, Block, Conditioned, Design, Pass};

/// The entries of a design that is worth keeping packed: 16 MB.
const MOST_PACKED: usize = 1 << 21;
/// A block of more columns leaves the cache as it is packed, so eight times as much is worth keeping.
const WIDE: usize = 512;

/// The designs and offsets behind K linear predictors. It copies no column.
#[derive(Clone, Debug, Default)]
pub struct Predictors {
    /// Predictors may share one, as the levels of a multinomial response do.
    designs: Vec<Conditioned>,
    linear: Vec<Linear>,
    /// Every block of the first design, if it is [kept packed](Self::packed).
    packed: Vec<Arc<Block>>,
}

#[derive(Clone, Debug)]
struct Linear {
    design: usize,
    coordinates: Range<usize>,
    offset: Offset,
}

/// The known part of a predictor.
#[derive(Clone, Debug)]
enum Offset {
    Constant(f64),
    Rows(Buffer<f64>),
}

/// One block of rows of [`Predictors`]. Reuse it from block to block.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    blocks: Vec<Block>,
    /// Stands in for the first of `blocks`.
    packed: Option<Arc<Block>>,
    design_of: Vec<usize>,
    eta: Vec<Vec<f64>>,
}

impl Loaded {
    /// The design of predictor `k`.
    pub fn block(&self, k: usize) -> &Block {
        pick_block(&self.blocks, self.packed.as_deref(), self.design_of[k])
    }

    /// The values of the K predictors.
    pub fn eta(&self) -> Vec<&[f64]> {
        self.eta.iter().map(Vec::as_slice).collect()
    }
}

impl Predictors {
    /// Adds `count` predictors that share a design and an offset, each with its own coordinates.
    pub fn push(&mut self, design: Conditioned, offset: Option<Buffer<f64>>, count: usize) {
        self.add(design, offset.map_or(Offset::Constant(0.0), Offset::Rows), count);
    }

    fn add(&mut self, design: Conditioned, offset: Offset, count: usize) {
        for _ in 0..count {
            let coordinates = self.dimension()..self.dimension() + design.width();
            self.linear.push(Linear {
                design: self.designs.len(),
                coordinates,
                offset: offset.clone(),
            });
        }
        self.designs.push(design);
    }

    /// The predictors of these rows, which may repeat.
    pub fn select(&self, rows: &[u32]) -> Self {
        let mut linear = self.linear.clone();
        for own in &mut linear {
            if let Offset::Rows(offset) = &mut own.offset {
                *offset = offset.select(rows);
            }
        }
        Self {
            designs: self.designs.iter().map(|design| design.select(rows)).collect(),
            linear,
            packed: Vec::new(),
        }
    }

    /// The same, with `shift` added to the first predictor.
    #[must_use]
    pub fn shifted(&self, shift: &[f64]) -> Self {
        let mut out = self.clone();
        out.linear[0].offset = Offset::Rows(match &self.linear[0].offset {
            Offset::Constant(value) => Buffer::from_fn(shift.len(), |row| value + shift[row]),
            Offset::Rows(offset) => Buffer::from_fn(shift.len(), |row| offset[row] + shift[row]),
        });
        out
    }

    /// The number of predictors, K.
    pub fn count(&self) -> usize {
        self.linear.len()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.designs.first().map_or(0, Conditioned::rows)
    }

    /// The number of coordinates of all the predictors.
    pub fn dimension(&self) -> usize {
        self.linear.last().map_or(0, |last| last.coordinates.end)
    }

    /// The coordinates of predictor `k` within `theta`.
    pub fn coordinates(&self, k: usize) -> Range<usize> {
        self.linear[k].coordinates.clone()
    }

    /// The design of predictor `k`.
    pub fn design(&self, k: usize) -> &Conditioned {
        &self.designs[self.linear[k].design]
    }

    /// The offset of predictor `k`, if it varies by row.
    pub fn offset(&self, k: usize) -> Option<&Buffer<f64>> {
        match &self.linear[k].offset {
            Offset::Rows(offset) => Some(offset),
            Offset::Constant(_) => None,
        }
    }

    /// Whether predictors `k` and `l` have the very same design.
    pub(super) fn share_design(&self, k: usize, l: usize) -> bool {
        self.linear[k].design == self.linear[l].design
    }

    /// A pass over the rows, sized for sums with or without an information matrix.
    pub fn pass(&self, information: bool) -> Pass {
        let cost =
            |k| if information { self.design(k).product_cost() } else { self.design(k).row_cost() };
        let row_cost: usize = (0..self.count()).map(|k| 100 + cost(k)).sum();
        Pass::over(self.rows()).costing(row_cost, self.dimension().pow(1 + u32::from(information)))
    }

    /// Loads consecutive rows, and computes their predictors at `theta`.
    pub fn load(&self, rows: Range<usize>, theta: &[f64], out: &mut Loaded) {
        out.blocks.resize_with(self.designs.len(), Block::default);
        let is_whole = |block: &&Arc<Block>| {
            rows.start.is_multiple_of(BLOCK_ROWS) && block.rows() == rows.len()
        };
        out.packed = self.packed.get(rows.start / BLOCK_ROWS).filter(is_whole).cloned();
        let unpacked =
            self.designs.iter().zip(&mut out.blocks).skip(usize::from(out.packed.is_some()));
        unpacked.for_each(|(design, block)| design.load(rows.clone(), block));
        self.move_to(rows, theta, out);
    }

    /// Computes the predictors at another `theta`, for the `rows` that are already [loaded](Self::load).
    pub fn move_to(&self, rows: Range<usize>, theta: &[f64], out: &mut Loaded) {
        out.eta.resize_with(self.count(), Vec::new);
        out.design_of.clear();
        for (linear, eta) in self.linear.iter().zip(&mut out.eta) {
            let block = pick_block(&out.blocks, out.packed.as_deref(), linear.design);
            out.design_of.push(linear.design);
            eta.clear();
            match &linear.offset {
                Offset::Constant(value) => eta.resize(block.rows(), *value),
                Offset::Rows(offset) => eta.extend_from_slice(&offset[rows.clone()]),
            }
            block.add_times(&theta[linear.coordinates.clone()], eta);
        }
    }

    /// Predictor `k` at `theta`, for every row.
    pub fn values(&self, k: usize, theta: &[f64]) -> Buffer<f64> {
        let mut alone = Self::default();
        alone.add(self.design(k).clone(), self.linear[k].offset.clone(), 1);
        Buffer::build(self.rows(), |start, out| {
            let mut loaded = Loaded::default();
            for rows in blocks(start..start + out.len()) {
                alone.load(rows.clone(), &theta[self.coordinates(k)], &mut loaded);
                out[rows.start - start..rows.end - start].copy_from_slice(&loaded.eta[0]);
            }
        })
    }

    /// The first `count` predictors, each changed as `change` says.
    pub fn changed(&self, count: usize, theta: &[f64], change: impl Fn(usize) -> Change) -> Self {
        let mut out = Self::default();
        for (k, linear) in self.linear.iter().enumerate().take(count) {
            let offset = linear.offset.clone();
            match change(k) {
                Change::Keep => out.add(self.design(k).clone(), offset, 1),
                Change::Constant => out.add(constant(self.rows()), offset, 1),
                Change::OffsetOnly => out.add(empty(self.rows()), offset, 1),
                Change::Hold => out.add(empty(self.rows()), self.held(k, theta), 1),
            }
        }
        out
    }

    /// The same predictors, with `design` in place of the first one's, wherever that is used.
    pub fn with_first_design(&self, design: Conditioned) -> Self {
        let mut out = Self::default();
        let mut design = Some(design);
        for run in self.linear.chunk_by(|a, b| a.design == b.design) {
            let own = design.take().unwrap_or_else(|| self.designs[run[0].design].clone());
            out.add(own, run[0].offset.clone(), run.len());
        }
        out
    }

    /// The same predictors, with the first held at these values.
    pub(crate) fn with_first_values(&self, values: Buffer<f64>) -> Self {
        let mut out = self.with_first_design(empty(self.rows()));
        out.linear[0].offset = Offset::Rows(values);
        out
    }

    /// Packs the first design once for all passes, if it is small enough for that to pay.
    #[must_use]
    pub fn packed(mut self) -> Self {
        let pays = |design: &&Conditioned| {
            let most = if design.width() > WIDE { 8 * MOST_PACKED } else { MOST_PACKED };
            design.rows() * design.width() <= most
        };
        if let Some(design) = self.designs.first().filter(pays) {
            let ranges: Vec<Range<usize>> = blocks(0..design.rows()).collect();
            self.packed = map(ranges.len(), |index| {
                let mut block = Block::default();
                design.load(ranges[index].clone(), &mut block);
                Arc::new(block)
            });
        }
        self
    }

    fn held(&self, k: usize, theta: &[f64]) -> Offset {
        match self.linear[k].offset {
            Offset::Constant(value) if self.design(k).is_constant() => {
                Offset::Constant(value + theta[self.coordinates(k).start])
            }
            _ => Offset::Rows(self.values(k, theta)),
        }
    }
}

/// What becomes of one predictor in [`Predictors::changed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It stays as it is.
    Keep,
    /// An intercept replaces its design.
    Constant,
    /// Its offset is all that is left.
    OffsetOnly,
    /// It keeps its present values, and has no coordinates.
    Hold,
}

fn pick_block<'a>(blocks: &'a [Block], packed: Option<&'a Block>, design: usize) -> &'a Block {
    packed.filter(|_| design == 0).unwrap_or(&blocks[design])
}

pub(crate) fn constant(rows: usize) -> Conditioned {
    let design = Design::constant(rows);
    Conditioned::new(&design, &Basis::plain(&design))
}

fn empty(rows: usize) -> Conditioned {
    let design = Design { rows, ..Design::default() };
    Conditioned::new(&design, &Basis::plain(&design))
}
