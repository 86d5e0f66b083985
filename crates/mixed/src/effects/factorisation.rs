//! The factorisation of A = Λ'Z'WZΛ + I, where ΛΛ' is the covariance G of the effects.
//! Source: Bates, Mächler, Bolker and Walker (2015), Journal of Statistical Software 67(1).
//!
//! A group with the block H is eliminated through its gain K = Λ inverse(I + Λ'HΛ) Λ'. Nothing is
//! divided by Λ, so a singular covariance is a point like any other.

use std::borrow::Cow;

use loglik_blocks::fill;
use loglik_linalg::{Cholesky, Matrix};

use super::design::Effects;
use super::pattern::Stage;
use super::products::CrossProducts;
use super::small::{self, by_width};

/// The columns of the core that one task fills.
pub(super) const CORE_GRAIN: usize = 32;

/// A factored A. The effects have the conditional covariance C = Λ inverse(A) Λ'.
#[derive(Debug)]
pub struct Factorisation<'a> {
    pub(super) effects: &'a Effects,
    pub(super) products: &'a CrossProducts,
    pub(super) factors: Vec<Matrix>,
    pub(super) stages: Vec<Eliminated<'a>>,
    pub(super) core: Cholesky,
    log_determinant: f64,
}

/// One stage after its turn.
#[derive(Debug)]
pub(super) struct Eliminated<'a> {
    /// Its entries, less what the earlier stages took.
    pub(super) values: Cow<'a, [f64]>,
    /// Each group's inverse(I + Λ'HΛ).
    pub(super) inverses: Vec<f64>,
    /// Each group's K.
    pub(super) gains: Vec<f64>,
}

impl<'a> Factorisation<'a> {
    /// Factors A, given each grouping's Λ; `None` if it is not positive definite.
    pub fn new(
        effects: &'a Effects,
        products: &'a CrossProducts,
        factors: &[Matrix],
    ) -> Option<Self> {
        let pattern = &effects.pattern;
        let unfinished = |store: &'a Matrix| Eliminated {
            values: Cow::Borrowed(store.as_slice()),
            inverses: Vec::new(),
            gains: Vec::new(),
        };
        let mut stages: Vec<_> =
            products.stores[..pattern.stages.len()].iter().map(unfinished).collect();
        let mut log_determinant = 0.0;
        for (position, stage) in pattern.stages.iter().enumerate() {
            let (done, later) = stages.split_at_mut(position + 1);
            let (own, factor) = (&mut done[position], &factors[stage.grouping]);
            log_determinant += by_width!(stage.width, |width| own.eliminate(width, stage, factor))?;
            own.update(&pattern.stages[position..], later);
        }
        let mut core = schur_complement(effects, products, &stages);
        transform_core(
            effects,
            &factors.iter().map(Matrix::transpose).collect::<Vec<_>>(),
            &mut core,
        );
        (0..core.rows()).for_each(|j| core[(j, j)] += 1.0);
        let core = Cholesky::in_place(core)?;
        log_determinant += core.log_determinant();
        Some(Self { effects, products, factors: factors.to_vec(), stages, core, log_determinant })
    }

    /// log det A.
    pub fn log_determinant(&self) -> f64 {
        self.log_determinant
    }
}

impl Eliminated<'_> {
    /// Finds each group's gain, and sums their log-determinants.
    #[inline(always)]
    fn eliminate(&mut self, width: usize, stage: &Stage, factor: &Matrix) -> Option<f64> {
        let area = width * width;
        let by_rows = factor.transpose();
        let (lambda, transposed) = (by_rows.as_slice(), factor.as_slice());
        (self.inverses, self.gains) =
            (vec![0.0; stage.levels * area], vec![0.0; stage.levels * area]);
        let (mut half, mut total) = (vec![0.0; area], 0.0);
        let groups = self.inverses.chunks_exact_mut(area).zip(self.gains.chunks_exact_mut(area));
        for (level, (inverse, gain)) in groups.enumerate() {
            small::product(
                width,
                &self.values[stage.entries(level).start * width..],
                lambda,
                &mut half,
            );
            small::product(width, transposed, &half, inverse);
            (0..width).for_each(|j| inverse[j * width + j] += 1.0);
            total += small::invert(width, inverse)?;
            small::product(width, inverse, transposed, &mut half);
            small::product(width, lambda, &half, gain);
        }
        Some(total)
    }

    /// Takes this stage, the first of `stages`, out of the `later` ones.
    fn update(&self, stages: &[Stage], later: &mut [Eliminated<'_>]) {
        let (stage, width) = (&stages[0], stages[0].width);
        let (mut places, mut gained) = (Vec::new(), vec![0.0; width]);
        for level in 0..if later.is_empty() { 0 } else { stage.levels } {
            let (entries, gain) = (stage.entries(level), &self.gains[level * width * width..]);
            places.clear();
            places.extend(entries.clone());
            let mut skip = 0;
            for (pair, target) in stages.windows(2).zip(&mut *later) {
                skip += pair[0].width;
                places[skip..].iter_mut().for_each(|place| *place = pair[0].up[*place] as usize);
                let (target, panel) =
                    (target.values.to_mut(), &self.values[(entries.start + skip) * width..]);
                for j in 0..pair[1].width {
                    small::times(width, gain, &panel[j * width..], &mut gained);
                    for (place, values) in places[skip..].iter().zip(panel.chunks_exact(width)) {
                        target[place * pair[1].width + j] -= small::inner(width, values, &gained);
                    }
                }
            }
        }
    }

    /// Takes this stage out of one column of the core, from `lead` rows above its diagonal.
    #[inline(always)]
    fn update_core(
        &self,
        width: usize,
        stage: &Stage,
        at: (usize, usize, usize),
        column: &mut [f64],
    ) {
        let (index, lead, offset) = at;
        let mut gained = vec![0.0; width];
        for visit in stage.visits.get(index) {
            let (level, entry) = (visit.level as usize, visit.entry as usize);
            small::times(
                width,
                &self.gains[level * width * width..],
                &self.values[entry * width..],
                &mut gained,
            );
            let below = entry - lead..stage.entries(level).end;
            let panel = self.values[below.start * width..below.end * width].chunks_exact(width);
            for (&effect, values) in stage.effects[below].iter().zip(panel) {
                column[effect as usize - offset] -= small::inner(width, values, &gained);
            }
        }
    }
}

/// What the stages leave of the core: its lower triangle, with whole blocks on the diagonal.
pub(super) fn schur_complement(
    effects: &Effects,
    products: &CrossProducts,
    stages: &[Eliminated<'_>],
) -> Matrix {
    let (pattern, size) = (&effects.pattern, effects.pattern.core_size);
    let leads = pattern.core.iter().map(|&index| &effects.groupings()[index]);
    let leads: Vec<usize> =
        leads.flat_map(|own| (0..own.size()).map(|j| j % own.width())).collect();
    let (whole, mut core) = (&products.stores[stages.len()], Matrix::zeros(size, size));
    fill(core.as_mut_slice(), CORE_GRAIN * size, |start, columns| {
        for (index, column) in (start / size.max(1)..).zip(columns.chunks_exact_mut(size.max(1))) {
            let top = index - leads[index];
            column[top..].copy_from_slice(&whole.column(index)[top..]);
            for (stage, eliminated) in pattern.stages.iter().zip(stages) {
                let at = (index, leads[index], pattern.core_offset);
                by_width!(stage.width, |width| eliminated.update_core(width, stage, at, column));
            }
        }
    });
    core
}

/// Overwrites the core S with TST', for the block diagonal T of each grouping's matrix.
pub(super) fn transform_core(effects: &Effects, matrices: &[Matrix], core: &mut Matrix) {
    let (pattern, size) = (&effects.pattern, core.rows());
    let within = |index: usize| {
        let range = effects.range(index);
        range.start - pattern.core_offset..range.end - pattern.core_offset
    };
    for &index in &pattern.core {
        let (matrix, width) = (&matrices[index], matrices[index].rows());
        let columns =
            &mut core.as_mut_slice()[within(index).start * size..within(index).end * size];
        fill(columns, 4 * CORE_GRAIN * width * size, |_, columns| {
            let mut copy = vec![0.0; width * size];
            for group in columns.chunks_exact_mut(width * size) {
                copy.copy_from_slice(group);
                for (j, column) in group.chunks_exact_mut(size).enumerate() {
                    column.fill(0.0);
                    (0..width).for_each(|k| small::add(matrix[(j, k)], &copy[k * size..], column));
                    for &other in &pattern.core {
                        transform_runs(&matrices[other], &mut column[within(other)]);
                    }
                }
            }
        });
    }
}

/// Multiplies each run of `values` by `matrix`.
pub(super) fn transform_runs(matrix: &Matrix, values: &mut [f64]) {
    if let &[factor] = matrix.as_slice() {
        return values.iter_mut().for_each(|value| *value *= factor);
    }
    let (width, by_rows, mut copy) = (matrix.rows(), matrix.transpose(), vec![0.0; matrix.rows()]);
    for run in values.chunks_exact_mut(width) {
        copy.copy_from_slice(run);
        small::times(width, by_rows.as_slice(), &copy, run);
    }
}
