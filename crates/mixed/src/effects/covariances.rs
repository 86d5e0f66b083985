//! The covariances of the random effects, and their coordinates.
//!
//! A solver moves the entries of each term's lower triangular factor Λ, on standardised columns.
//! They are free in sign, so a zero variance is a smooth maximum and never a bound to stick on.
//! Users see log standard deviations and Fisher's z of correlations, on the data's own columns.

use loglik_linalg::{Matrix, dot};
use serde::{Deserialize, Serialize};

use super::{Effects, Grouping};

/// The logarithm that stands for a standard deviation of zero: its exponential underflows.
pub(crate) const LOG_ZERO: f64 = -750.0;

/// Fisher's z that stands for a correlation of one: its tanh rounds to that.
pub(crate) const PERFECT: f64 = 20.0;

/// An entry of Λ within this many standard errors of zero changes the likelihood by 5e-8 at most.
const NEGLIGIBLE: f64 = 3e-4;

/// Effects of one grouping that may be correlated with each other, and with no others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The name of the grouping factor.
    pub group: String,
    /// The grouping's place among all.
    pub grouping: usize,
    /// The term's first column among the grouping's.
    pub first: usize,
    /// The names of its columns.
    pub names: Vec<String>,
    /// From the effects of the standardised columns to those of the data's own.
    pub to_original: Matrix,
}

impl Term {
    /// The number of effects in one group.
    pub(crate) fn width(&self) -> usize {
        self.names.len()
    }

    /// The number of its coordinates.
    pub(crate) fn dimension(&self) -> usize {
        self.width() * (self.width() + 1) / 2
    }

    /// The (row, column) of each working coordinate within the term's own factor.
    fn entries(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let width = self.width();
        (0..width).flat_map(move |j| (j..width).map(move |i| (i, j)))
    }

    /// The (later, earlier) effects of each correlation.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        self.entries().filter(|(i, j)| i != j)
    }

    pub(super) fn factor(&self, working: &[f64]) -> Matrix {
        let mut factor = Matrix::zeros(self.width(), self.width());
        self.entries().zip(working).for_each(|(entry, value)| factor[entry] = *value);
        factor
    }

    /// Whether the covariance has lost rank.
    pub(crate) fn is_singular(&self, working: &[f64]) -> bool {
        self.entries().zip(working).any(|((i, j), value)| i == j && *value == 0.0)
    }

    fn reported(&self, working: &[f64], scale: f64) -> Vec<f64> {
        let mut rows = self.to_original.product(&self.factor(working)).transpose();
        let mut reported = Vec::new();
        for j in 0..self.width() {
            let length = rows.column(j).iter().fold(0.0, |length: f64, entry| length.hypot(*entry));
            rows.column_mut(j).iter_mut().for_each(|entry| *entry /= length.max(f64::MIN_POSITIVE));
            reported.push((scale * length).ln().max(LOG_ZERO));
        }
        // Lagrange's identity gives 1 - r^2 without cancellation, however near r is to 1.
        let fisher = |(i, j): (usize, usize)| {
            let (a, b) = (rows.column(i), rows.column(j));
            let sine =
                self.pairs().map(|(k, l)| (a[k] * b[l] - a[l] * b[k]).powi(2)).sum::<f64>().sqrt();
            if dot(a, b) == 0.0 { 0.0 } else { (dot(a, b) / sine).asinh().clamp(-PERFECT, PERFECT) }
        };
        reported.extend(self.pairs().map(fisher));
        reported
    }

    fn working(&self, reported: &[f64], scale: f64) -> Vec<f64> {
        let (deviations, fishers) = reported.split_at(self.width());
        let mut correlation = Matrix::identity(self.width());
        self.pairs().zip(fishers).for_each(|(pair, z)| correlation[pair] = z.tanh());
        let deviations: Vec<f64> = deviations.iter().map(|log| log.exp() / scale).collect();
        let original =
            Matrix::from_diagonal(&deviations).product(&semidefinite_factor(&correlation));
        let standardise = loglik_linalg::Qr::new(&self.to_original);
        let columns = (0..self.width()).map(|j| standardise.least_squares(original.column(j)));
        let root = Matrix::from_columns(self.width(), &columns.collect::<Vec<_>>());
        let factor = semidefinite_factor(&root.product_transposed(&root));
        self.entries().map(|entry| factor[entry]).collect()
    }
}

/// Cholesky's factor of the lower triangle of `matrix`, with a zero column for a pivot that is not positive.
pub(crate) fn semidefinite_factor(matrix: &Matrix) -> Matrix {
    let size = matrix.rows();
    let mut factor = Matrix::zeros(size, size);
    for j in 0..size {
        let left = |i: usize| {
            matrix[(i, j)] - (0..j).map(|k| factor[(i, k)] * factor[(j, k)]).sum::<f64>()
        };
        let column: Vec<f64> = (j..size).map(left).collect();
        if column[0] > 4.0 * f64::EPSILON * matrix[(j, j)] {
            (j..size).for_each(|i| factor[(i, j)] = column[i - j] / column[0].sqrt());
        }
    }
    factor
}

/// The most rows times coordinates at which a search can afford a climb for each effect.
const MOST_TURNS: usize = 20_000;

/// One free entry of a grouping's Λ, and the same entry of its covariance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The grouping.
    pub grouping: usize,
    /// The row, which is not above the diagonal.
    pub row: usize,
    /// The column.
    pub column: usize,
}

/// The covariances of all terms. There are as many reported coordinates as working ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Covariances {
    /// The terms, in the order of their coordinates.
    pub terms: Vec<Term>,
}

impl Covariances {
    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.terms.iter().map(Term::dimension).sum()
    }

    /// The entry of Λ that each working coordinate is.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.terms.iter().flat_map(|term| {
            let (grouping, first) = (term.grouping, term.first);
            term.entries().map(move |(i, j)| Entry { grouping, row: first + i, column: first + j })
        })
    }

    /// The working coordinates of independent effects with one standard deviation.
    pub fn start(&self, deviation: f64) -> Vec<f64> {
        self.entries()
            .map(|entry| if entry.row == entry.column { deviation } else { 0.0 })
            .collect()
    }

    /// Further starts, if some grouping of `effects` has a few groups that dwarf the others. In turn if that
    /// is cheap, and then together, each effect of `working` vanishes if it is near the `large` size, and else takes it.
    pub fn opposites(&self, effects: &Effects, working: &[f64], large: f64) -> Vec<Vec<f64>> {
        if !effects.groupings().iter().any(Grouping::is_dominated) {
            return Vec::new();
        }
        let opposite = |chosen: Option<usize>, near: f64| {
            let place = |(j, (entry, &own)): (usize, (Entry, &f64))| match own.abs() {
                _ if entry.row != entry.column => 0.0,
                size if chosen.is_some_and(|chosen| chosen != j) => size.max(0.01 * large),
                size if size > near * large => 0.01 * large,
                _ => large,
            };
            self.entries().zip(working).enumerate().map(place).collect()
        };
        let diagonal = self.entries().enumerate().filter(|(_, entry)| entry.row == entry.column);
        let singly = diagonal
            .map(|(j, _)| Some(j))
            .filter(|_| self.dimension() > 1 && effects.rows() * self.dimension() <= MOST_TURNS);
        // An effect of a middling size goes both ways.
        let both = |chosen| [0.05, 0.3].map(|near| opposite(chosen, near));
        let mut starts: Vec<Vec<f64>> = singly.chain([None]).flat_map(both).collect();
        starts.dedup();
        starts
    }

    /// Each grouping's Λ.
    pub fn factors(&self, working: &[f64]) -> Vec<Matrix> {
        let mut widths =
            vec![0; self.terms.iter().map(|term| term.grouping + 1).max().unwrap_or(0)];
        self.terms.iter().for_each(|term| widths[term.grouping] += term.width());
        let mut factors: Vec<Matrix> =
            widths.iter().map(|&width| Matrix::zeros(width, width)).collect();
        for (entry, value) in self.entries().zip(working) {
            factors[entry.grouping][(entry.row, entry.column)] = *value;
        }
        factors
    }

    /// The free entries of a matrix for each grouping: a gradient in Λ as one in the coordinates.
    pub(crate) fn gather(&self, matrices: &[Matrix]) -> Vec<f64> {
        self.entries().map(|entry| matrices[entry.grouping][(entry.row, entry.column)]).collect()
    }

    /// Sets to zero the entries that have converged to it, given each one's own information.
    pub fn settle(&self, working: &mut [f64], information: &[f64]) {
        let mut lost = false;
        for ((entry, value), information) in self.entries().zip(working).zip(information) {
            let negligible =
                value.abs() < 0.01 && value.abs() * information.abs().sqrt() < NEGLIGIBLE;
            lost = if entry.row == entry.column { negligible } else { lost };
            if lost && negligible || value.abs() < f64::EPSILON {
                *value = 0.0;
            }
        }
    }

    /// Moves a start off the boundary, where every gradient is zero.
    pub(crate) fn unsettle(&self, working: &mut [f64]) {
        let diagonal = self.entries().zip(working).filter(|(entry, _)| entry.row == entry.column);
        diagonal.filter(|(_, value)| **value == 0.0).for_each(|(_, value)| *value = 0.01);
    }

    /// Each term's log standard deviations and then the z of its correlations, where the effects
    /// are `scale` times Λu.
    pub fn reported(&self, working: &[f64], scale: f64) -> Vec<f64> {
        self.split(working).flat_map(|(term, own)| term.reported(own, scale)).collect()
    }

    /// The inverse of [`reported`](Self::reported).
    pub(crate) fn working(&self, reported: &[f64], scale: f64) -> Vec<f64> {
        self.split(reported).flat_map(|(term, own)| term.working(own, scale)).collect()
    }

    /// Prepares `reported` coordinates as the start of a profile. Those that are `held` come no nearer
    /// to a boundary than a solver can follow, which is as good as on it; the rest are moved well inside.
    pub(crate) fn keep_inside(
        &self,
        reported: &mut [f64],
        held: impl Fn(usize) -> bool,
        scale: f64,
    ) {
        let typical = self.reported(&self.start(1.0), scale);
        let deviations = self
            .terms
            .iter()
            .flat_map(|term| (0..term.dimension()).map(|index| index < term.width()));
        for (index, ((value, typical), is_deviation)) in
            reported.iter_mut().zip(typical).zip(deviations).enumerate()
        {
            let (below, above) = match (is_deviation, held(index)) {
                (true, true) => (10.0, 20.0),
                (true, false) => (5.0, 20.0),
                (false, true) => (6.0, 6.0),
                (false, false) => (3.0, 3.0),
            };
            *value = value.max(typical - below).min(typical + above);
        }
    }

    /// Each term with its own coordinates.
    pub(crate) fn split<'a>(
        &'a self,
        mut values: &'a [f64],
    ) -> impl Iterator<Item = (&'a Term, &'a [f64])> {
        self.terms.iter().map_while(move |term| Some((term, values.split_off(..term.dimension())?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slope_about(centre: f64) -> Covariances {
        let to_original = Matrix::from_columns(2, &[[1.0, 0.0], [-centre / 2.0, 0.5]]);
        let names = vec!["(Intercept)".into(), "x".into()];
        Covariances {
            terms: vec![Term { group: "g".into(), grouping: 0, first: 0, names, to_original }],
        }
    }

    #[test]
    fn reported_coordinates_are_those_of_the_original_columns() {
        let covariances = slope_about(4.0);
        let reported = covariances.reported(&[3.0, 1.0, 2.0], 10.0);
        // The rows of TΛ are (1, -4) and (0.5, 1).
        let expected = [1700f64.sqrt().ln(), 125f64.sqrt().ln(), (-3.5 / 21.25f64.sqrt()).atanh()];
        assert!(reported.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-13));
        let working = covariances.working(&reported, 10.0);
        assert!(working.iter().zip([3.0, 1.0, 2.0]).all(|(a, b)| (a - b).abs() < 1e-12));
    }

    #[test]
    fn a_distant_origin_is_no_perfect_correlation() {
        assert!(slope_about(1e7).reported(&[3.0, 1.0, 2.0], 1.0)[2] > -PERFECT);
        assert_eq!(slope_about(4.0).reported(&[3.0, 1.0, 0.0], 1.0)[2], PERFECT);
        assert_eq!(slope_about(4.0).reported(&[0.0; 3], 1.0), [LOG_ZERO, LOG_ZERO, 0.0]);
    }
}
