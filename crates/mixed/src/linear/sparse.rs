//! V = inverse(W) + ZGZ', from cross-products that are formed once.
//! Source: Gilmour, Thompson and Cullis (1995), Biometrics 51.

use std::sync::{Arc, OnceLock};

use loglik_blocks::{BLOCK_ROWS, blocks, fold};
use loglik_linalg::{Block, Matrix, axpy};

use super::data::Data;
use super::marginal::{Factored, Marginal, Point, column, inner};
use super::precise::{Blend, has_cancelled, residual_products};
use crate::effects::{Conditional, CrossProducts, Effects, Entry, Factorisation, SelectedInverse};

/// Random effects with independent errors.
pub(super) struct Sparse {
    data: Arc<Data>,
    effects: Arc<Effects>,
    entries: Vec<Entry>,
    products: CrossProducts,
    /// D'WZ.
    totals: Matrix,
}

impl Sparse {
    pub(super) fn new(data: Arc<Data>, effects: Arc<Effects>, entries: Vec<Entry>) -> Self {
        let products = effects.cross_products(data.weights.as_deref());
        Self { totals: totals(&data, &effects), data, effects, entries, products }
    }

    /// Z'WZ, and Z'W times the least-squares residuals.
    pub(super) fn moments(&self) -> (&CrossProducts, Vec<f64>) {
        (&self.products, self.totals.row(self.data.width()))
    }
}

fn totals(data: &Data, effects: &Effects) -> Matrix {
    let width = data.width() + 1;
    let leaf = |run: std::ops::Range<usize>| {
        let (mut totals, mut block) = (Matrix::zeros(width, effects.size()), Block::default());
        let mut weighted = [0.0; BLOCK_ROWS];
        for rows in blocks(run) {
            data.design.load(rows.clone(), &mut block);
            let residuals = &data.residuals[rows.clone()];
            for (index, grouping) in effects.groupings().iter().enumerate() {
                let (codes, stride) = (&grouping.codes[rows.clone()], grouping.width() * width);
                for j in 0..grouping.width() {
                    let factors =
                        data.weights_of(rows.clone()).iter().zip(grouping.column(j, rows.clone()));
                    weighted.iter_mut().zip(factors).for_each(|(out, (w, z))| *out = w * z);
                    let out =
                        &mut totals.as_mut_slice()[(effects.range(index).start + j) * width..];
                    block.add_by_code(&weighted, codes, stride, out);
                    for ((&code, w), residual) in codes.iter().zip(&weighted).zip(residuals) {
                        out[code as usize * stride + width - 1] += w * residual;
                    }
                }
            }
        }
        totals
    };
    // Each task keeps the totals of every group, so there are few unless the groups are.
    let tasks = (effects.rows() / (4 * effects.size()).max(64 * BLOCK_ROWS)).clamp(1, 16);
    fold(effects.rows(), effects.rows().div_ceil(1 << tasks.ilog2()), leaf, Matrix::plus)
}

impl Marginal for Sparse {
    fn factor(&self, point: &Point) -> Option<Box<dyn Factored + '_>> {
        let factorisation = Factorisation::new(&self.effects, &self.products, &point.factors)?;
        let modes = factorisation.covariance_times(self.totals.clone());
        let mut cross = self.data.cross.clone();
        cross.add_scaled(-1.0, &self.totals.product_transposed(&modes));
        let (scores, inverse) = (OnceLock::new(), OnceLock::new());
        let mut solved = Solved {
            sparse: self,
            factorisation,
            modes,
            cross,
            blends: Vec::new(),
            scores,
            inverse,
        };
        if has_cancelled(&self.data, &solved.cross) {
            let blend = |(index, factor)| Blend::new(&self.effects, &self.products, index, factor);
            solved.blends = point.factors.iter().enumerate().map(blend).collect::<Option<_>>()?;
            let penalty = solved.modes.product_transposed(&solved.scores().by_effect);
            solved.cross =
                residual_products(&self.data, &self.effects, &solved.modes).plus(penalty);
        }
        solved.cross.mirror_lower();
        Some(Box::new(solved))
    }

    fn cost(&self) -> f64 {
        let (size, width) = (self.effects.size() as f64, self.data.width() as f64 + 5.0);
        let crossed = self.effects.crossed_size() as f64;
        10.0 * size * width * width
            + crossed.powi(3)
            + crossed.min(100.0) * self.effects.rows() as f64
    }
}

struct Solved<'a> {
    sparse: &'a Sparse,
    factorisation: Factorisation<'a>,
    /// The effects that each column of D predicts, in its row.
    modes: Matrix,
    cross: Matrix,
    /// One for each grouping where the cross-products cancel; otherwise none.
    blends: Vec<Blend>,
    scores: OnceLock<Scores>,
    inverse: OnceLock<SelectedInverse<'a>>,
}

/// U'Z, and each P_i.
struct Scores {
    by_effect: Matrix,
    sensitivities: Vec<Matrix>,
}

impl<'a> Solved<'a> {
    fn inverse(&self) -> &SelectedInverse<'a> {
        self.inverse.get_or_init(|| self.factorisation.selected_inverse())
    }

    fn scores(&self) -> &Scores {
        self.scores.get_or_init(|| {
            let Sparse { effects, products, totals, entries, .. } = self.sparse;
            let mut by_effect = products.times(effects, &self.modes);
            by_effect
                .as_mut_slice()
                .iter_mut()
                .zip(totals.as_slice())
                .for_each(|(score, total)| *score = total - *score);
            self.blends
                .iter()
                .for_each(|blend| blend.correct_scores(effects, &self.modes, &mut by_effect));
            let sensitivity = |entry: &Entry| {
                let (range, width) =
                    (effects.range(entry.grouping), effects.groupings()[entry.grouping].width());
                let mut product =
                    by_effect.strided_outer_sum(range, width, (entry.row, entry.column));
                if entry.row != entry.column {
                    product.add_scaled(1.0, &product.transpose());
                }
                product
            };
            Scores { sensitivities: entries.iter().map(sensitivity).collect(), by_effect }
        })
    }

    /// Adds `weight` times the change of G in one entry, times each row of `vectors`, from row `first` of `out`.
    fn add_change(
        &self,
        entry: &Entry,
        weight: f64,
        vectors: &Matrix,
        out: &mut Matrix,
        first: usize,
    ) {
        let effects = &self.sparse.effects;
        let width = effects.groupings()[entry.grouping].width();
        let (range, count, height) = (effects.range(entry.grouping), vectors.rows(), out.rows());
        let places = [(entry.row, entry.column), (entry.column, entry.row)];
        for (from, to) in places.into_iter().take(1 + usize::from(entry.row != entry.column)) {
            for row in 0..count {
                let values = vectors.as_slice()
                    [(range.start + from) * count + row..range.end * count]
                    .iter()
                    .step_by(width * count);
                let out = out.as_mut_slice()[(range.start + to) * height + first + row..]
                    .iter_mut()
                    .step_by(width * height);
                out.zip(values).for_each(|(out, value)| *out += weight * value);
            }
        }
    }

    /// A Z' inverse(V) Z A', for an A with a column for each effect.
    fn around(&self, vectors: &Matrix) -> Matrix {
        let pushed = self.sparse.products.times(&self.sparse.effects, vectors);
        let mut left = self.factorisation.covariance_times(pushed.clone());
        left.add_scaled(-1.0, vectors);
        let mut product = left.product_transposed(&pushed);
        product.scale(-1.0);
        product.mirror_lower();
        product
    }
}

impl Factored for Solved<'_> {
    fn log_determinant(&self) -> f64 {
        self.factorisation.log_determinant()
    }

    fn cross(&self) -> &Matrix {
        &self.cross
    }

    fn gradient(&self, root: &Matrix) -> Vec<f64> {
        let (inverse, weights) = (self.inverse(), root.product_transposed(root));
        let corrected: Vec<Matrix> = self
            .blends
            .iter()
            .map(|blend| blend.corrected_slope(&self.sparse.effects, inverse))
            .collect();
        let slopes = if corrected.is_empty() { inverse.slopes() } else { &corrected };
        let slope = |(entry, sensitivity): (&Entry, &Matrix)| {
            let places = if entry.row == entry.column { 1.0 } else { 2.0 };
            places * slopes[entry.grouping][(entry.row, entry.column)]
                - inner(sensitivity, &weights)
        };
        self.sparse.entries.iter().zip(&self.scores().sensitivities).map(slope).collect()
    }

    fn average(&self, combination: &[f64]) -> (Matrix, Matrix) {
        let (scores, entries) = (self.scores(), &self.sparse.entries);
        let residual = column(combination).transposed_product(&scores.by_effect);
        let mut changes = Matrix::zeros(entries.len(), residual.columns());
        entries
            .iter()
            .enumerate()
            .for_each(|(index, entry)| self.add_change(entry, 1.0, &residual, &mut changes, index));
        let pulls: Vec<Vec<f64>> =
            scores.sensitivities.iter().map(|matrix| matrix.times(combination)).collect();
        (self.around(&changes), Matrix::from_columns(combination.len(), &pulls))
    }

    fn sensitivities(&self) -> Vec<Matrix> {
        self.scores().sensitivities.clone()
    }

    fn adjustment(&self, root: &Matrix) -> Matrix {
        let scores = &self.scores().by_effect;
        let along = |direction: usize| {
            let mut changes = Matrix::zeros(scores.rows(), scores.columns());
            for (entry, &weight) in self.sparse.entries.iter().zip(root.column(direction)) {
                self.add_change(entry, weight, scores, &mut changes, 0);
            }
            self.around(&changes)
        };
        (0..root.columns())
            .map(along)
            .fold(Matrix::zeros(scores.rows(), scores.rows()), Matrix::plus)
    }

    fn solve_rows(&self, combination: &[f64]) -> Vec<f64> {
        let Sparse { data, effects, .. } = self.sparse;
        let mut rows = effects.times(&self.modes(combination));
        axpy(-1.0, &data.times(combination), &mut rows);
        rows.iter_mut().enumerate().for_each(|(row, value)| *value *= -data.weight(row));
        rows
    }

    fn modes(&self, combination: &[f64]) -> Vec<f64> {
        column(combination).transposed_product(&self.modes).as_slice().to_vec()
    }

    fn conditional(&self) -> Box<Conditional<'_>> {
        Box::new(|row, groupings| self.inverse().between(row, groupings))
    }
}
