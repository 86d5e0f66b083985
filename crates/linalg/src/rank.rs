//! Finds a design's rank, and coordinates in which it is well-conditioned.
//!
//! Three tests, each dearer and rarer than the last: the cross-products of a sample of rows; those
//! of all rows, with each suspected dependence confirmed against the rows; and a QR factorisation,
//! which does not square the condition number.

use loglik_blocks::map;

use crate::basis::Kept;
use crate::{
    Alias, Basis, Block, Cholesky, Columns, Conditioned, Design, GrowingCholesky, Matrix, Pass, Qr,
    axpy, dot, sum,
};

/// A column is dependent when less than this share of its centred length is its own.
const DEPENDENT: f64 = 1e-10;
/// The same share, squared, as far as cross-products can resolve it.
const SUSPECT: f64 = 1e-11;

pub(crate) fn reveal(design: &Design) -> Basis {
    let all = Pass::over(design.rows);
    if let Some(sample) = all.sample(design.width) {
        let basis = standardise(design, sample);
        if is_well_conditioned(design, &Conditioned::new(design, &basis).gram_over(sample)) {
            return basis;
        }
    }
    let basis = standardise(design, all);
    let working = Conditioned::new(design, &basis);
    let gram = working.gram();
    if is_well_conditioned(design, &gram) {
        return basis;
    }
    let search = Search::new(&basis, &gram, design.rows);
    search.by_cross_products(design, &working).unwrap_or_else(|| search.by_qr(&working))
}

/// Centres each dense column, and scales by a power of two, which loses no digit.
fn standardise(design: &Design, pass: Pass) -> Basis {
    let mean = |values: &[f64], term: &(dyn Fn(&[f64]) -> f64 + Sync)| {
        let add = |total: &mut f64, rows| *total += term(&values[rows]);
        pass.costing(4, 0).fold(|| 0.0, add, |a, b| a + b) / pass.rows().max(1) as f64
    };
    let scale = |values: &[f64], centre: f64| {
        let spread = mean(values, &|block| block.iter().map(|value| (value - centre).abs()).sum());
        if spread.is_normal() { spread.log2().round().exp2() } else { 1.0 }
    };
    let centred = design.intercept().is_some();
    let measure = |source: usize| match &design.columns[source] {
        Columns::Dense { column, values } => {
            let centre = if centred { mean(values, &sum) } else { 0.0 };
            vec![(*column, centre, scale(values, centre))]
        }
        Columns::Coded { columns, multiplier: Some(values), .. } => {
            let scale = scale(values, 0.0);
            columns.iter().flatten().map(|&column| (column, 0.0, scale)).collect()
        }
        _ => Vec::new(),
    };
    let sources = design.columns.len();
    let small = pass.rows() * sources < 100_000;
    let measured = if small { (0..sources).map(measure).collect() } else { map(sources, measure) };
    let (mut centres, mut scales) = (vec![0.0; design.width], vec![1.0; design.width]);
    for (column, centre, scale) in measured.into_iter().flatten() {
        (centres[column], scales[column]) = (centre, scale);
    }
    Basis::standardised(design, &centres, &scales)
}

/// Judges by the largest variance inflation, which times 1e-16 is the error of a standard error.
fn is_well_conditioned(design: &Design, gram: &Matrix) -> bool {
    let Some(factor) = Cholesky::new(gram) else { return false };
    // Whitening costs rows x width^2 in every pass, so a large design must need it more.
    let limit = match design.rows.saturating_mul(design.width.pow(2)) {
        ..10_000_000 => 1e3,
        _ if design.width <= 2 * design.columns.len() => 1e6,
        _ => 1e8,
    };
    let inverse = factor.inverse();
    (0..gram.rows()).all(|j| gram[(j, j)] * inverse[(j, j)] < limit)
}

/// A working coordinate, and the multiples of the kept ones that come nearest to it.
struct Dependence {
    index: usize,
    multiples: Vec<(usize, f64)>,
}

struct Search<'a> {
    basis: &'a Basis,
    gram: &'a Matrix,
    rows: usize,
    /// The working coordinates in the design's order, since the later of collinear columns goes.
    order: Vec<usize>,
}

impl<'a> Search<'a> {
    fn new(basis: &'a Basis, gram: &'a Matrix, rows: usize) -> Self {
        let mut order: Vec<usize> = (0..basis.width()).collect();
        order.sort_by_key(|&index| basis.kept[index].column);
        Self { basis, gram, rows, order }
    }

    /// Cholesky's elimination, passing over columns that leave no pivot.
    fn by_cross_products(&self, design: &Design, working: &Conditioned) -> Option<Basis> {
        let (mut triangle, mut dependences) = (Triangle::default(), Vec::new());
        for &index in &self.order {
            let entries = triangle.kept.iter().map(|&kept| self.gram[(kept, index)]).collect();
            let (column, own) = triangle.factor.explain(entries, self.gram[(index, index)]);
            if own > SUSPECT * self.gram[(index, index)] && triangle.kept.len() < self.rows {
                triangle.push(index, column, own.sqrt());
            } else {
                dependences.push(triangle.express(index, column));
            }
        }
        let mut kept = triangle.kept;
        kept.sort_unstable();
        let sound = is_well_conditioned(design, &self.gram.select(&kept, &kept))
            && dependences
                .iter()
                .all(|found| self.is_rounding(found, self.remainder(found, working)));
        sound.then(|| self.finish(&kept, None, &dependences))
    }

    /// Gram-Schmidt, done twice for accuracy, on the columns of the design's triangular factor.
    fn by_qr(&self, working: &Conditioned) -> Basis {
        let factor = triangular_factor(working);
        let (mut triangle, mut dependences) = (Triangle::default(), Vec::new());
        let mut directions: Vec<Vec<f64>> = Vec::new();
        for &index in &self.order {
            let mut own = factor.column(index).to_vec();
            let mut column = vec![0.0; directions.len()];
            for (k, direction) in directions.iter().enumerate().chain(directions.iter().enumerate())
            {
                let along = dot(direction, &own);
                axpy(-along, direction, &mut own);
                column[k] += along;
            }
            let length = dot(&own, &own).sqrt();
            let dependence = triangle.express(index, column.clone());
            if directions.len() == factor.rows() || self.is_rounding(&dependence, length) {
                dependences.push(dependence);
            } else {
                directions.push(own.iter().map(|value| value / length).collect());
                triangle.push(index, column, length);
            }
        }
        let mut lower = triangle.factor.lower();
        lower.scale((self.rows as f64).sqrt().recip());
        self.finish(&triangle.kept, Some(lower), &dependences)
    }

    /// The length of what the multiples leave of the column, measured on the rows themselves.
    fn remainder(&self, dependence: &Dependence, working: &Conditioned) -> f64 {
        if self.gram[(dependence.index, dependence.index)] == 0.0 {
            return 0.0;
        }
        let mut vector = vec![0.0; working.width()];
        vector[dependence.index] = -1.0;
        dependence.multiples.iter().for_each(|&(index, multiple)| vector[index] = multiple);
        let (squares, _) = Pass::over(self.rows).costing(working.row_cost(), 0).fold(
            || (0.0, Block::default()),
            |(squares, block), rows| {
                let mut left = vec![0.0; rows.len()];
                working.load(rows, block);
                block.add_times(&vector, &mut left);
                *squares += dot(&left, &left);
            },
            |(left, block), (right, _)| (left + right, block),
        );
        squares.sqrt()
    }

    /// Whether a remainder is negligible, or no more than the rounding of the uncentred values.
    fn is_rounding(&self, dependence: &Dependence, remainder: f64) -> bool {
        let terms = dependence
            .multiples
            .iter()
            .map(|&(index, multiple)| multiple.abs() * self.raw_length(index));
        let rounding =
            16.0 * f64::EPSILON * (self.raw_length(dependence.index) + terms.sum::<f64>());
        remainder <= rounding.max(DEPENDENT * self.length(dependence.index))
    }

    fn length(&self, index: usize) -> f64 {
        self.gram[(index, index)].sqrt()
    }

    fn raw_length(&self, index: usize) -> f64 {
        let Kept { centre, scale, .. } = self.basis.kept[index];
        self.length(index).hypot(centre / scale * (self.rows as f64).sqrt())
    }

    fn finish(
        &self,
        kept: &[usize],
        whitening: Option<Matrix>,
        dependences: &[Dependence],
    ) -> Basis {
        let kept = kept.iter().map(|&index| self.basis.kept[index]).collect();
        let aliases = dependences.iter().map(|dependence| self.alias(dependence)).collect();
        Basis { kept, whitening, aliases, ..self.basis.clone() }
    }

    /// Restates a dependence in the design's own columns, without the terms that are only noise.
    fn alias(&self, dependence: &Dependence) -> Alias {
        let dropped = self.basis.kept[dependence.index];
        let (mut constant, mut size) = (dropped.centre, dropped.centre.abs());
        let mut combination = Vec::new();
        for &(index, multiple) in &dependence.multiples {
            let kept = self.basis.kept[index];
            let raw = multiple * dropped.scale / kept.scale;
            if Some(kept.column) == self.basis.intercept {
                (constant, size) = (constant + raw, size + raw.abs());
            } else if multiple.abs() * self.length(index) > 1e-8 * self.length(dependence.index) {
                (constant, size) = (constant - raw * kept.centre, size + (raw * kept.centre).abs());
                combination.push((kept.column, raw));
            }
        }
        let spread = dropped.scale * self.length(dependence.index) / (self.rows as f64).sqrt();
        if let Some(column) =
            self.basis.intercept.filter(|_| constant.abs() > 1e-8 * size.max(spread))
        {
            combination.insert(0, (column, constant));
        }
        Alias { column: dropped.column, combination }
    }
}

/// An upper triangular factor of the kept columns, grown one column at a time.
#[derive(Default)]
struct Triangle {
    kept: Vec<usize>,
    factor: GrowingCholesky,
}

impl Triangle {
    fn push(&mut self, index: usize, column: Vec<f64>, pivot: f64) {
        self.kept.push(index);
        self.factor.push(column, pivot);
    }

    /// Back-substitutes a column's coordinates, to give the multiples of the kept columns.
    fn express(&self, index: usize, mut column: Vec<f64>) -> Dependence {
        self.factor.backward(&mut column);
        Dependence { index, multiples: self.kept.iter().copied().zip(column).collect() }
    }
}

/// The R of the whole design's QR, from those of its blocks.
fn triangular_factor(working: &Conditioned) -> Matrix {
    let width = working.width();
    let reduce = |pile: Vec<Matrix>| Qr::new(&Matrix::stacked(&pile, width)).r();
    let pile = Pass::over(working.rows()).costing(2 * width.pow(2), width.pow(3) / 16).fold(
        Vec::new,
        |pile, rows| {
            let mut block = Block::default();
            working.load(rows, &mut block);
            pile.push(block.to_matrix());
            if pile.iter().map(Matrix::rows).sum::<usize>() > 4 * width {
                *pile = vec![reduce(std::mem::take(pile))];
            }
        },
        |mut left, right| {
            left.extend(right);
            vec![reduce(left)]
        },
    );
    reduce(pile)
}
