//! The pairs of a normal field, a run at a time, so that their arithmetic is vectorised.

use std::ops::Range;

use loglik_blocks::Kernel;
use loglik_correlation::Smoothness;
use loglik_linalg::sum;
use loglik_optim::Order;

use super::Point;
use super::squares::Squares;
use super::tally::Tally;
use super::terms::Deviation;
use crate::runs::{RUN, Runs};

/// The pairs whose earlier row is among `rows`.
pub(super) struct Spatial<'a, 'b> {
    pub(super) point: &'a Point<'a>,
    pub(super) smoothness: Smoothness,
    pub(super) deviation: Deviation,
    pub(super) rows: Range<usize>,
    /// The residuals of the window that begins with `rows`.
    pub(super) residuals: &'a [f64],
    pub(super) tally: &'a mut Tally<'b>,
}

/// One number for each pair of a run.
type Lanes = [f64; RUN];

/// Running sums in log sigma, the range and the nugget's share, kept apart for each place in a run.
struct Totals {
    value: Lanes,
    first: [Lanes; 3],
    second: [[Lanes; 3]; 3],
}

/// What the pairs of a run give their rows.
struct Shares {
    /// For each of a pair's rows: its slope, and the derivatives of that in its own predictor, the range and the nugget.
    rows: [[Lanes; 4]; 2],
    /// The second derivative in both rows' predictors.
    across: Lanes,
}

impl Kernel for Spatial<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let (first, zeros) = (self.rows.start, [0.0; RUN]);
        let mut totals = Totals { value: zeros, first: [zeros; 3], second: [[zeros; 3]; 3] };
        let mut shares = Shares { rows: [[zeros; 4]; 2], across: zeros };
        let mut by_row = vec![[0.0; 4]; self.residuals.len()];
        let crosses = self.tally.order == Order::Hessian && self.deviation.coordinate > 0;
        let mut runs = Runs::new(&self.point.objective.rows.pairs, self.rows.clone());
        while runs.advance() {
            let [mut own, mut theirs, mut times] = [zeros; 3];
            for (k, &[row, other]) in runs.rows().iter().enumerate() {
                (own[k], theirs[k]) = (self.residuals[row - first], self.residuals[other - first]);
                times[k] = self.point.times(row);
            }
            self.add(&runs.squared_distances, [&own, &theirs, &times], &mut totals, &mut shares);
            for (k, rows) in runs.rows().iter().enumerate() {
                for (row, share) in rows.iter().zip(&shares.rows) {
                    let total = &mut by_row[row - first];
                    (0..4).for_each(|part| total[part] += share[part][k]);
                }
                if crosses {
                    self.tally.add_row(rows[0] - first, shares.across[k], rows[1] - first);
                }
            }
        }
        self.finish(&totals, &by_row);
    }
}

impl Spatial<'_, '_> {
    #[inline(always)]
    fn add(
        &self,
        squared_distances: &Lanes,
        [own, theirs, times]: [&Lanes; 3],
        totals: &mut Totals,
        shares: &mut Shares,
    ) {
        let (Deviation { ln, inverse, .. }, smoothness) = (self.deviation, self.smoothness);
        let parameters = [self.point.parameters[0], self.point.parameters[1]];
        let margin = self.point.objective.rows.margin;
        for k in 0..RUN {
            let pair = smoothness.pair(parameters, squared_distances[k].sqrt());
            let squares = Squares::new(margin, times[k] * inverse * inverse, pair.value);
            let (sum, gap) = (own[k] + theirs[k], own[k] - theirs[k]);
            let density = squares.density(ln, times[k], [sum * sum, gap * gap]);
            totals.value[k] += density.value;
            totals.first[0][k] += density.first[0];
            totals.second[0][0][k] += density.second[0][0];
            for a in 0..2 {
                totals.first[1 + a][k] += density.first[1] * pair.first[a];
                totals.second[1 + a][0][k] += density.second[1][0] * pair.first[a];
                for b in 0..a + 1 {
                    totals.second[1 + a][1 + b][k] += density.first[1] * pair.second[a][b]
                        + density.second[1][1] * pair.first[a] * pair.first[b];
                }
            }
            let [bend, across] = squares.bends();
            shares.across[k] = across;
            for side in 0..2 {
                let [slope, turn] = squares.pull([sum, if side == 0 { gap } else { -gap }]);
                let parts = [slope, bend, turn * pair.first[0], turn * pair.first[1]];
                for part in 0..4 {
                    shares.rows[side][part][k] = parts[part];
                }
            }
        }
    }

    /// The three coordinates are consecutive, from the deviation's on.
    fn finish(self, totals: &Totals, by_row: &[[f64; 4]]) {
        let (tally, scale) = (self.tally, self.deviation.coordinate);
        tally.value += sum(&totals.value);
        (0..3).for_each(|a| tally.gradient[scale + a] += sum(&totals.first[a]));
        tally.slopes.iter_mut().zip(by_row).for_each(|(slope, parts)| *slope = parts[0]);
        if tally.order != Order::Hessian {
            return;
        }
        for (a, b) in (0..9).map(|k| (k / 3, k % 3)) {
            tally.hessian[(scale + a, scale + b)] += sum(&totals.second[a.max(b)][a.min(b)]);
        }
        for (row, &[slope, bend, in_range, in_nugget]) in by_row.iter().enumerate() {
            tally.bends[row] = bend;
            tally.mixed.column_mut(row)[scale..].copy_from_slice(&[
                -2.0 * slope,
                in_range,
                in_nugget,
            ]);
        }
    }
}
