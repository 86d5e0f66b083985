//! The gradient in every column at several points at once, which proves a solution optimal.
//!
//! Reading the whole design is the dear part of a path, so one reading serves a batch of points.

use std::ops::Range;

use loglik_blocks::map;
use loglik_families::Derivatives;
use loglik_likelihood::{Likelihood, Loaded, counted};
use loglik_linalg::{Block, Conditioned, Matrix, Pass};

/// Columns that are read together, few enough for a block of them to stay in cache.
const TILE: usize = 128;

/// A design cut into tiles of columns.
pub(super) struct Screen {
    tiles: Vec<Conditioned>,
}

impl Screen {
    pub(super) fn new(design: &Conditioned) -> Self {
        let columns: Vec<usize> = (0..design.width()).collect();
        // A factor costs a row the same however many columns it has, so it is not cut.
        let tile = if design.row_cost() < design.width() { design.width() } else { TILE };
        Self { tiles: columns.chunks(tile.max(1)).filter_map(|tile| design.narrow(tile)).collect() }
    }

    /// For each of `points`, each column's largest absolute gradient among the first `penalised`
    /// predictors, with the sign that it has.
    pub(super) fn gradients(
        &self,
        likelihood: &Likelihood<'_>,
        penalised: usize,
        points: &[&[f64]],
    ) -> Vec<Vec<f64>> {
        let scores = scores(likelihood, penalised, points);
        let products = map(self.tiles.len(), |tile| transposed_product(&self.tiles[tile], &scores));
        let steepest = |products: &Matrix, column: usize, point: usize| {
            let levels = (0..penalised).map(|k| products[(column, point * penalised + k)]);
            levels.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
        };
        let all = |point| {
            products
                .iter()
                .flat_map(|tile| (0..tile.rows()).map(move |column| steepest(tile, column, point)))
                .collect()
        };
        (0..points.len()).map(all).collect()
    }
}

/// Each row's derivative, times its frequency, in each of the first `penalised` predictors at each point.
fn scores(likelihood: &Likelihood<'_>, penalised: usize, points: &[&[f64]]) -> Matrix {
    let Likelihood { family, predictors, response, frequency, .. } = *likelihood;
    let start = || (Vec::new(), Loaded::default(), Derivatives::default());
    let add = |(blocks, loaded, derivatives): &mut (Vec<Matrix>, Loaded, Derivatives),
               rows: Range<usize>| {
        let (mut scores, mut scratch) =
            (Matrix::zeros(rows.len(), points.len() * penalised), Vec::new());
        predictors.load(rows.clone(), points[0], loaded);
        for (point, theta) in points.iter().enumerate() {
            predictors.move_to(rows.clone(), theta, loaded);
            family.evaluate(response.slice(rows.clone()), &loaded.eta(), 1, derivatives);
            for k in 0..penalised {
                let own = counted(
                    derivatives.first(k),
                    frequency.map(|all| &all[rows.clone()]),
                    &mut scratch,
                );
                scores.column_mut(point * penalised + k).copy_from_slice(own);
            }
        }
        blocks.push(scores);
    };
    let (blocks, ..) = predictors.pass(false).fold(start, add, |mut left, right| {
        left.0.extend(right.0);
        left
    });
    Matrix::stacked(&blocks, points.len() * penalised)
}

fn transposed_product(design: &Conditioned, vectors: &Matrix) -> Matrix {
    let sums = design.width() * vectors.columns();
    let (product, _) = Pass::over(design.rows()).costing(design.row_cost() / 2, sums).fold(
        || (Matrix::zeros(design.width(), vectors.columns()), Block::default()),
        |(product, block), rows| {
            design.load(rows.clone(), block);
            block.add_transposed_product(vectors, rows, product);
        },
        |(mut left, block), (right, _)| {
            left.add_scaled(1.0, &right);
            (left, block)
        },
    );
    product
}
