//! The rows of a linear model, with the response taken about a first fit of the mean.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, Buffer, blocks, fold};
use loglik_likelihood::{Error, Result};
use loglik_linalg::{Block, Cholesky, Conditioned, Matrix, Pass, Products, added, dot};

const ONES: [f64; BLOCK_ROWS] = [1.0; BLOCK_ROWS];

/// The rows of a linear model.
#[derive(Clone, Debug)]
pub struct Observations {
    /// The columns of the mean, which are independent.
    pub design: Conditioned,
    /// The response, less any offset.
    pub response: Buffer<f64>,
    /// Positive weights, each of which divides its row's residual variance.
    pub weights: Option<Buffer<f64>>,
    /// How many rows of the same groups each row stands for.
    pub frequency: Option<Buffer<f64>>,
}

impl Observations {
    pub(super) fn select(&self, rows: &[u32]) -> Self {
        let select = |values: &Buffer<f64>| values.select(rows);
        Self {
            design: self.design.select(rows),
            response: select(&self.response),
            weights: self.weights.as_ref().map(select),
            frequency: self.frequency.as_ref().map(select),
        }
    }
}

/// D = [X, y - X shift]. Taking out the least-squares fit keeps cross-products from cancelling.
#[derive(Debug)]
pub(super) struct Data {
    pub(super) design: Conditioned,
    pub(super) residuals: Buffer<f64>,
    /// The weights times the frequencies.
    pub(super) weights: Option<Buffer<f64>>,
    pub(super) shift: Vec<f64>,
    /// D'WD.
    pub(super) cross: Matrix,
    pub(super) nobs: f64,
    pub(super) log_weights: f64,
}

impl Data {
    pub(super) fn new(rows: &Observations) -> Result<Self> {
        let (design, count) = (rows.design.clone(), rows.response.len());
        let weights = match (&rows.weights, &rows.frequency) {
            (Some(weights), Some(times)) => {
                Some(Buffer::from_fn(count, |row| weights[row] * times[row]))
            }
            (weights, times) => weights.clone().or(times.clone()),
        };
        let (gram, moments) = normal_equations(&design, &rows.response, weights.as_deref(), true);
        let factor = Cholesky::new(&gram).ok_or_else(|| {
            Error::Data("the columns of the mean are collinear under these weights: drop a term, or the tiny weights".into())
        })?;
        let (width, shift) = (design.width(), factor.solve(&moments[..design.width()]));
        let residuals = residuals(&design, &rows.response, &shift);
        let (_, last) = normal_equations(&design, &residuals, weights.as_deref(), false);
        if !(last[width] > 1e-28 * moments[width] && last[width].is_normal()) {
            return Err(Error::Data(
                "the fixed effects fit the response exactly, or its size overflows, so no variance can be estimated: \
                 drop the term that repeats it, or rescale it"
                    .into(),
            ));
        }
        let cross = Matrix::from_fn(width + 1, width + 1, |i, j| {
            if i.max(j) == width { last[i.min(j)] } else { gram[(i, j)] }
        });
        let times = |row: usize| rows.frequency.as_ref().map_or(1.0, |times| times[row]);
        let log_weights = rows.weights.as_deref().map_or(0.0, |weights| {
            fold(
                count,
                1 << 16,
                |run| run.map(|row| times(row) * weights[row].ln()).sum(),
                |a: f64, b| a + b,
            )
        });
        let nobs = rows.frequency.as_deref().map_or(count as f64, loglik_linalg::sum);
        Ok(Self { design, residuals, weights, shift, cross, nobs, log_weights })
    }

    /// The number of columns of X.
    pub(super) fn width(&self) -> usize {
        self.design.width()
    }

    /// The mean square of the least-squares residuals.
    pub(super) fn variance(&self) -> f64 {
        self.cross[(self.width(), self.width())] / self.nobs
    }

    /// The weights of one block of rows.
    pub(super) fn weights_of(&self, rows: Range<usize>) -> &[f64] {
        block_weights(self.weights.as_deref(), rows)
    }

    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Df, for an f that ends with 1.
    pub(super) fn times(&self, combination: &[f64]) -> Buffer<f64> {
        let change: Vec<f64> = combination[..self.width()].iter().map(|value| -value).collect();
        residuals(&self.design, &self.residuals, &change)
    }

    /// These rows of D, each times the root of its weight.
    pub(super) fn gather(&self, rows: &[u32]) -> Matrix {
        let (mut block, mut out) = (Block::default(), Matrix::zeros(rows.len(), self.width() + 1));
        for (index, run) in rows.chunks(BLOCK_ROWS).enumerate() {
            self.design.gather(run, &mut block);
            for (i, &row) in run.iter().enumerate() {
                let root = self.weight(row as usize).sqrt();
                let entries =
                    block.entries(i).chain([(self.width(), self.residuals[row as usize])]);
                entries.for_each(|(j, value)| out[(index * BLOCK_ROWS + i, j)] += root * value);
            }
        }
        out
    }
}

fn block_weights(weights: Option<&[f64]>, rows: Range<usize>) -> &[f64] {
    weights.map_or(&ONES[..rows.len()], |weights| &weights[rows])
}

/// X'WX if it is wanted, and [X y]'Wy.
fn normal_equations(
    design: &Conditioned,
    response: &[f64],
    weights: Option<&[f64]>,
    gram: bool,
) -> (Matrix, Vec<f64>) {
    let (width, square) = (design.width(), if gram { design.width() } else { 0 });
    let cost = if gram { design.product_cost() } else { design.row_cost() };
    let (products, moments, _) = Pass::over(design.rows()).costing(cost, square * square).fold(
        || (Products::symmetric(square), vec![0.0; width + 1], Block::default()),
        |(products, moments, block), rows| {
            let (weights, response) =
                (block_weights(weights, rows.clone()), &response[rows.clone()]);
            let mut weighted = [0.0; BLOCK_ROWS];
            weighted
                .iter_mut()
                .zip(weights.iter().zip(response))
                .for_each(|(out, (w, y))| *out = w * y);
            design.load(rows, block);
            block.add_transposed_times(&weighted[..response.len()], &mut moments[..width]);
            moments[width] += dot(&weighted, response);
            if gram {
                products.add(block, weights, block);
            }
        },
        |(left, moments, block), (right, more, _)| (left.merge(right), added(moments, more), block),
    );
    (products.finish(), moments)
}

fn residuals(design: &Conditioned, response: &[f64], coefficients: &[f64]) -> Buffer<f64> {
    let negated: Vec<f64> = coefficients.iter().map(|value| -value).collect();
    Buffer::build(response.len(), |start, run| {
        let mut block = Block::default();
        for (rows, out) in blocks(start..start + run.len()).zip(run.chunks_mut(BLOCK_ROWS)) {
            out.copy_from_slice(&response[rows.clone()]);
            design.load(rows, &mut block);
            block.add_times(&negated, out);
        }
    })
}
