//! The entries of C = Λ inverse(A) Λ' where Z'WZ is not zero, and the derivatives of log det A.
//! Source: Erisman and Tinney (1975), Communications of the ACM 18(3).

use loglik_blocks::fold;
use loglik_linalg::{Cholesky, Matrix, SymmetricEigen, dot};

use super::design::Effects;
use super::factorisation::{CORE_GRAIN, Factorisation, schur_complement, transform_core};
use super::products::own_block;
use super::small::{self, by_width};

/// Below this share of a variance explained, I - inverse(A) has lost too many digits.
const LEAST_SHRINKAGE: f64 = 1e-4;

/// The conditional covariance C of the effects, wherever two of them share a row.
#[derive(Debug)]
pub struct SelectedInverse<'a> {
    effects: &'a Effects,
    stores: Vec<Matrix>,
    slopes: Vec<Matrix>,
}

impl SelectedInverse<'_> {
    /// For each grouping, the symmetric T with d log det A = trace(T dG) at fixed weights.
    pub fn slopes(&self) -> &[Matrix] {
        &self.slopes
    }

    /// z'Cz for each row: the derivative of log det A in that row's weight.
    pub fn row_variances(&self) -> Vec<f64> {
        self.effects.quadratic_forms(&self.stores)
    }

    /// The conditional covariance of one row's effects in two groupings, the first's by rows.
    pub(crate) fn between(&self, row: usize, (a, b): (usize, usize)) -> Matrix {
        let width = |grouping: usize| self.effects.groupings()[grouping].width();
        let mut block = Matrix::zeros(width(a), width(b));
        let meetings = self.effects.pattern.meetings.iter();
        for meeting in
            meetings.filter(|meeting| [(a, b), (b, a)].contains(&(meeting.earlier, meeting.later)))
        {
            let values = &self.stores[meeting.store].as_slice()[meeting.places[row] as usize..];
            let (down, across) = if meeting.earlier == a {
                meeting.strides
            } else {
                (meeting.strides.1, meeting.strides.0)
            };
            (0..width(b)).for_each(|j| {
                (0..width(a)).for_each(|i| block[(i, j)] = values[i * down + j * across])
            });
        }
        block
    }

    /// The conditional covariance of one group's effects.
    pub(crate) fn block(&self, grouping: usize, level: usize) -> Matrix {
        let width = self.effects.groupings()[grouping].width();
        Matrix::from_fn(width, width, own_block(self.effects, &self.stores, grouping, level))
    }
}

impl<'a> Factorisation<'a> {
    /// The selected inverse, at about twice the cost of the factorisation.
    pub fn selected_inverse(&self) -> SelectedInverse<'a> {
        let pattern = &self.effects.pattern;
        let mut slopes = vec![Matrix::default(); self.factors.len()];
        let mut stores = vec![Matrix::default(); pattern.stages.len()];
        stores.push(self.invert_core(&mut slopes));
        for (position, stage) in pattern.stages.iter().enumerate().rev() {
            let mut store = Matrix::zeros(stage.width, stage.effects.len());
            let spread = store.as_mut_slice();
            by_width!(stage.width, |width| self.spread_core(
                width,
                position,
                &stores[stores.len() - 1],
                spread
            ));
            self.spread_stages(position, &stores, spread);
            slopes[stage.grouping] =
                by_width!(stage.width, |width| self.finish_stage(width, position, spread));
            stores[position] = store;
        }
        SelectedInverse { effects: self.effects, stores, slopes }
    }

    fn invert_core(&self, slopes: &mut [Matrix]) -> Matrix {
        let pattern = &self.effects.pattern;
        let mut inverse = self.core.inverse();
        let quick: Vec<_> =
            pattern.core.iter().map(|&index| self.quick_slope(index, &inverse)).collect();
        transform_core(self.effects, &self.factors, &mut inverse);
        for (&index, slope) in pattern.core.iter().zip(quick) {
            slopes[index] = slope.unwrap_or_else(|| self.singular_slope(index, &inverse));
        }
        inverse
    }

    /// The first effect within the core of each of a grouping's groups.
    fn core_groups(&self, index: usize) -> impl Iterator<Item = usize> {
        let offset = self.effects.pattern.core_offset;
        self.effects
            .range(index)
            .step_by(self.factors[index].rows())
            .map(move |first| first - offset)
    }

    /// T from Λ'TΛ = sum of the blocks of I - inverse(A), unless Λ is nearly singular.
    fn quick_slope(&self, index: usize, inverse: &Matrix) -> Option<Matrix> {
        let factor = &self.factors[index];
        let entry = |i, j| {
            self.core_groups(index).map(|at| f64::from(i == j) - inverse[(at + i, at + j)]).sum()
        };
        let shrinkage = Matrix::from_fn(factor.rows(), factor.rows(), entry);
        let least = LEAST_SHRINKAGE * self.effects.groupings()[index].levels as f64;
        if SymmetricEigen::new(&shrinkage)?.values[0] < least {
            return None;
        }
        Some(
            Cholesky::new(&factor.product_transposed(factor))?
                .solve_matrix(factor)
                .around(&shrinkage),
        )
    }

    /// T as the sum of the blocks of S - SCS, for the core S that the stages leave.
    fn singular_slope(&self, index: usize, covariance: &Matrix) -> Matrix {
        let mut core = schur_complement(self.effects, self.products, &self.stages);
        core.mirror_lower();
        let (width, groups) = (self.factors[index].rows(), Vec::from_iter(self.core_groups(index)));
        let part = |range: std::ops::Range<usize>| {
            let first = groups[range.start];
            let columns =
                Matrix::from_fn(core.rows(), range.len() * width, |i, j| core[(i, first + j)]);
            let spread = covariance.product(&columns);
            let term = |i: usize, j: usize| {
                columns[(first + i, j)] - dot(columns.column(i), spread.column(j))
            };
            Matrix::from_fn(width, width, |i, j| {
                (0..range.len()).map(|k| term(k * width + i, k * width + j)).sum()
            })
        };
        fold(groups.len(), 2 * CORE_GRAIN, part, Matrix::plus)
    }

    /// Writes the core's C times each group's entries in the core, a column of C at a time.
    #[inline(always)]
    fn spread_core(&self, width: usize, position: usize, covariance: &Matrix, spread: &mut [f64]) {
        let pattern = &self.effects.pattern;
        let (stage, values): (_, &[f64]) =
            (&pattern.stages[position], &self.stages[position].values);
        let columns = |task: usize| {
            let mut sums = Vec::new();
            for index in task * CORE_GRAIN..pattern.core_size.min((task + 1) * CORE_GRAIN) {
                for visit in stage.visits.get(index) {
                    let entries = stage.entries(visit.level as usize);
                    let effects = &stage.effects[entries.start + stage.head..entries.end];
                    let panel = &values[(entries.start + stage.head) * width..entries.end * width];
                    let column = (covariance.column(index), pattern.core_offset);
                    sums.extend((0..width).map(|j| {
                        by_width!(width, |width| gather(width, j, effects, panel, column))
                    }));
                }
            }
            sums
        };
        let sums = loglik_blocks::map(pattern.core_size.div_ceil(CORE_GRAIN), columns);
        for (visit, sums) in
            stage.visits.items().iter().zip(sums.iter().flat_map(|sums| sums.chunks_exact(width)))
        {
            spread[visit.entry as usize * width..][..width].copy_from_slice(sums);
        }
    }

    /// Adds the rest of C times each group's entries: the part that involves later stages.
    fn spread_stages(&self, position: usize, stores: &[Matrix], spread: &mut [f64]) {
        let stages = &self.effects.pattern.stages[position..];
        let (stage, width, values) = (&stages[0], stages[0].width, &self.stages[position].values);
        let mut places = Vec::new();
        for level in 0..if stages.len() > 1 { stage.levels } else { 0 } {
            let entries = stage.entries(level);
            let run = entries.start * width..entries.end * width;
            let (panel, spread) = (&values[run.clone()], &mut spread[run]);
            places.clear();
            places.extend(entries);
            let mut skip = 0;
            for (pair, store) in stages.windows(2).zip(&stores[position + 1..]) {
                skip += pair[0].width;
                for a in skip..places.len() {
                    places[a] = pair[0].up[places[a]] as usize;
                    for (b, &entry) in (skip..).zip(store.column(places[a])) {
                        small::add(entry, &panel[b * width..][..width], &mut spread[a * width..]);
                        if a >= skip + pair[1].width {
                            small::add(
                                entry,
                                &panel[a * width..][..width],
                                &mut spread[b * width..],
                            );
                        }
                    }
                }
            }
        }
    }

    /// Turns Y = CP, for each group's entries P beyond its own block H, into its entries of C.
    ///
    /// With B = P'Y they are K + KBK and -YK, and the group adds (I - HK)(H - B(I - KH)) to T.
    #[inline(always)]
    fn finish_stage(&self, width: usize, position: usize, spread: &mut [f64]) -> Matrix {
        let (stage, eliminated, area) =
            (&self.effects.pattern.stages[position], &self.stages[position], width * width);
        let mut slope = Matrix::zeros(width, width);
        let [mut beyond, mut left, mut first, mut second] = [(); 4].map(|()| vec![0.0; area]);
        for (level, gain) in eliminated.gains.chunks_exact(area).enumerate() {
            let entries = stage.entries(level);
            let run = entries.start * width..entries.end * width;
            let (block, panel) = eliminated.values[run.clone()].split_at(area);
            let (own, spread) = spread[run].split_at_mut(area);
            small::product(width, block, gain, &mut left);
            (0..area).for_each(|k| left[k] = f64::from(k % (width + 1) == 0) - left[k]);
            own.copy_from_slice(gain);
            second[..area].copy_from_slice(block);
            if !panel.is_empty() {
                beyond[..area].fill(0.0);
                for (values, spread) in
                    panel.chunks_exact(width).zip(spread.chunks_exact_mut(width))
                {
                    (0..width)
                        .for_each(|i| small::add(values[i], spread, &mut beyond[i * width..]));
                    small::times(width, gain, spread, &mut first);
                    (0..width).for_each(|j| spread[j] = -first[j]);
                }
                small::product(width, gain, &beyond, &mut first);
                for (i, j) in (0..area).map(|k| (k / width, k % width)) {
                    own[i * width + j] +=
                        small::inner(width, &first[i * width..], &gain[j * width..]);
                    second[i * width + j] -=
                        small::inner(width, &beyond[i * width..], &left[j * width..]);
                }
            }
            small::product(width, &left, &second, &mut first);
            small::add(1.0, &first[..area], slope.as_mut_slice());
        }
        slope.mirror_lower();
        slope
    }
}

/// The inner product of one column of a group's entries with a column of the core, in four lanes.
#[inline(always)]
fn gather(
    width: usize,
    j: usize,
    effects: &[u32],
    panel: &[f64],
    (column, offset): (&[f64], usize),
) -> f64 {
    let term = |effect: u32, value: f64| value * column[effect as usize - offset];
    let (runs, rest) = effects.as_chunks::<4>();
    let mut lanes = [0.0; 4];
    for (run, values) in runs.iter().zip(panel.chunks_exact(4 * width)) {
        (0..4).for_each(|lane| lanes[lane] += term(run[lane], values[lane * width + j]));
    }
    let rest = rest.iter().zip(panel[4 * runs.len() * width..].chunks_exact(width));
    rest.fold(lanes.iter().sum(), |total, (&effect, values)| total + term(effect, values[j]))
}
