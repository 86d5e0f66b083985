//! Expectations over each group's effects given its rows.

use loglik_blocks::wide;
use loglik_families::Derivatives;
use loglik_linalg::{Matrix, axpy};
use loglik_optim::Order;

use super::grid::Grid;
use super::lanes::{AtNodes, LANES, Lanes, plus, times};
use super::louis::NodeScores;
use super::rule::Rule;

/// With more rows than this, several copies of a batch would take too much memory.
const MOST_ROWS: usize = 1 << 14;

/// The integrals of a batch's groups, and the moments that their derivatives need.
pub(super) struct Posterior {
    /// Each group's integral, relative to Laplace's approximation.
    pub(super) masses: Vec<f64>,
    /// For each group a row: the mean of z, and then that of zz'.
    pub(super) moments: Matrix,
    /// The expected derivatives of each row in its K predictors. A further index K + j stands for
    /// the first predictor, and multiplies a first derivative by z_j and a second one by u_j.
    pub(super) rows: Derivatives,
}

/// The sums behind a [`Posterior`], in lanes that are added up at the end.
struct Totals<const L: usize> {
    masses: Vec<Lanes<L>>,
    moments: Vec<Vec<Lanes<L>>>,
    rows: Derivatives,
    /// Room for each group's weights times one factor, and times two.
    products: [Vec<Lanes<L>>; 2],
}

impl Posterior {
    /// Integrates. The scores at each node go to `scores`, if it is given.
    pub(super) fn new(
        grid: &Grid<'_>,
        rule: &Rule,
        order: Order,
        scores: Option<&mut NodeScores<'_>>,
    ) -> Self {
        match grid.batch.rows.len() <= MOST_ROWS {
            true => Self::in_lanes::<LANES>(grid, rule, order, scores),
            false => Self::in_lanes::<1>(grid, rule, order, scores),
        }
    }

    fn in_lanes<const L: usize>(
        grid: &Grid<'_>,
        rule: &Rule,
        order: Order,
        mut scores: Option<&mut NodeScores<'_>>,
    ) -> Self {
        let (mut here, mut totals) = (AtNodes::<L>::new(grid), Totals::new(grid, order));
        for first in (0..rule.nodes()).step_by(L) {
            here.visit(rule, first, order as usize);
            add(&here.weights, &mut totals.masses);
            if order >= Order::Gradient {
                totals.add_first(&here);
            }
            if let Some(scores) = &mut scores {
                totals.add_second(&here);
                scores.push(&here, first);
            }
        }
        totals.finish(grid, order)
    }
}

impl<const L: usize> Totals<L> {
    fn new(grid: &Grid<'_>, order: Order) -> Self {
        let (batch, mut rows) = (grid.batch, Derivatives::default());
        rows.reset(batch.rows.len() * L, grid.fixed.len() + batch.width, order as usize);
        let zeros = vec![[0.0; L]; batch.groups.len()];
        let moments = vec![zeros.clone(); batch.width * (1 + batch.width)];
        Self { moments, rows, products: [zeros.clone(), zeros.clone()], masses: zeros }
    }

    fn add_first(&mut self, here: &AtNodes<'_, L>) {
        let (count, width, [once, twice]) =
            (here.grid.fixed.len(), here.z.len(), &mut self.products);
        for k in 0..count {
            add_to_rows(here, &here.weights, &[k], self.rows.get_mut(&[k]));
        }
        for i in 0..width {
            multiply(&here.weights, |_| here.z[i], once);
            add_to_rows(here, once, &[0], self.rows.get_mut(&[count + i]));
            add(once, &mut self.moments[i]);
            for j in 0..width {
                multiply(once, |_| here.z[j], twice);
                add(twice, &mut self.moments[width * (i + 1) + j]);
            }
        }
    }

    fn add_second(&mut self, here: &AtNodes<'_, L>) {
        let (count, [once, twice]) = (here.grid.fixed.len(), &mut self.products);
        for k in 0..count {
            for l in (0..=k).filter(|&l| !here.derivatives.is_zero(&[k, l])) {
                add_to_rows(here, &here.weights, &[k, l], self.rows.get_mut(&[k, l]));
            }
        }
        for i in 0..here.z.len() {
            let effect = here.effect(i);
            multiply(&here.weights, |group| effect[group], once);
            for k in 0..count {
                add_to_rows(here, once, &[0, k], self.rows.get_mut(&[count + i, k]));
            }
            for j in 0..=i {
                let effect = here.effect(j);
                multiply(once, |group| effect[group], twice);
                add_to_rows(here, twice, &[0, 0], self.rows.get_mut(&[count + i, count + j]));
            }
        }
    }

    fn finish(self, grid: &Grid<'_>, order: Order) -> Posterior {
        let total = |lanes: &Lanes<L>| lanes.iter().sum::<f64>();
        let masses = Vec::from_iter(self.masses.iter().map(total));
        let mean = |group: usize, j: usize| total(&self.moments[j][group]) / masses[group];
        let moments = Matrix::from_fn(masses.len(), self.moments.len(), mean);
        let (count, mut rows) = (self.rows.predictors(), Derivatives::default());
        rows.reset(grid.batch.rows.len(), count, order as usize);
        let mut shares = Vec::new();
        grid.batch.spread(&Vec::from_iter(masses.iter().map(|mass| mass.recip())), &mut shares);
        let mut take = |indices: &[usize]| {
            if !self.rows.is_zero(indices) {
                let sums = self.rows.get(indices).as_chunks().0.iter().map(total).zip(&shares);
                rows.get_mut(indices).iter_mut().zip(sums).for_each(|(out, (a, b))| *out = a * b);
            }
        };
        for k in 0..count {
            take(&[k]);
            (0..=k).for_each(|l| take(&[k, l]));
        }
        Posterior { masses, moments, rows }
    }
}

/// Adds to `out` one derivative of each row, times the `weights` of its group.
fn add_to_rows<const L: usize>(
    here: &AtNodes<'_, L>,
    weights: &[Lanes<L>],
    indices: &[usize],
    out: &mut [f64],
) {
    let rows = here.derivative(indices).iter().zip(&here.grid.batch.group_of);
    wide(
        #[inline(always)]
        || {
            for (out, (&value, &group)) in out.as_chunks_mut().0.iter_mut().zip(rows) {
                *out = plus(*out, times(weights[group as usize], value));
            }
        },
    );
}

/// Writes each group's `weights` times its `factor`.
fn multiply<const L: usize>(
    weights: &[Lanes<L>],
    factor: impl Fn(usize) -> Lanes<L>,
    out: &mut [Lanes<L>],
) {
    wide(
        #[inline(always)]
        || {
            for (group, (out, &weight)) in out.iter_mut().zip(weights).enumerate() {
                *out = times(weight, factor(group));
            }
        },
    );
}

fn add<const L: usize>(terms: &[Lanes<L>], sums: &mut [Lanes<L>]) {
    axpy(1.0, terms.as_flattened(), sums.as_flattened_mut());
}
