//! The variance model, and its working coordinates: the entries of each Λ relative to sigma, then
//! the free coordinates of the errors' structure.

use std::sync::Arc;

use loglik_correlation::{Kind, Layout, Structure};
use loglik_likelihood::{Correlated, Result};
use loglik_linalg::Matrix;
use loglik_optim::Constraint;

use super::marginal::Point;

use crate::effects::{Covariances, Effects, Entry, Replication, independent_units};

/// What a linear model assumes of its response's covariance.
#[derive(Clone, Debug, Default)]
pub struct Variance {
    /// The random effects, with their covariances.
    pub random: Option<(Arc<Effects>, Covariances)>,
    /// The correlation of the errors.
    pub residual: Option<(Layout, Correlated)>,
    /// The residual standard deviation, if it is known.
    pub sigma: Option<f64>,
}

impl Variance {
    /// The number of working coordinates, of which sigma is not one.
    pub(crate) fn dimension(&self) -> usize {
        self.random_dimension()
            + self.residual.as_ref().map_or(0, |(_, correlated)| correlated.dimension())
    }

    pub(super) fn random_dimension(&self) -> usize {
        self.random.as_ref().map_or(0, |(_, covariances)| covariances.dimension())
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        self.random.iter().flat_map(|(_, covariances)| covariances.entries()).collect()
    }

    pub(super) fn structure(&self) -> Structure {
        self.residual
            .as_ref()
            .map_or(Structure::Independence, |(_, correlated)| *correlated.structure())
    }

    pub(super) fn point(&self, working: &[f64]) -> Point {
        let (own, free) = working.split_at(self.random_dimension());
        let factors = self
            .random
            .as_ref()
            .map(|(_, covariances)| covariances.factors(own))
            .unwrap_or_default();
        let (parameters, scales) = self
            .residual
            .as_ref()
            .map(|(_, correlated)| correlated.natural(free))
            .unwrap_or_default();
        Point { factors, parameters, scales }
    }

    /// The derivatives of the natural parameters, in rows, by the working coordinates.
    pub(super) fn jacobian(&self, working: &[f64]) -> Matrix {
        let (entries, factors, mut jacobian) =
            (self.entries(), self.point(working).factors, Matrix::identity(working.len()));
        for (i, of) in entries.iter().enumerate() {
            for (j, by) in entries.iter().enumerate() {
                let through = |moved: usize, other: usize| {
                    let depends = of.grouping == by.grouping && moved == by.row;
                    if depends { factors[by.grouping][(other, by.column)] } else { 0.0 }
                };
                jacobian[(i, j)] = through(of.row, of.column) + through(of.column, of.row);
            }
        }
        for (j, range) in (entries.len()..).zip(self.structure().ranges()) {
            jacobian[(j, j)] = range.natural(working[j])[1];
        }
        jacobian
    }

    /// Adds to an information the part that comes of G being quadratic in Λ, given the natural
    /// gradient. On a boundary it is the only part.
    pub(super) fn add_bend(&self, gradient: &[f64], information: &mut Matrix) {
        let entries = self.entries();
        let place = |grouping, row, column| {
            entries.iter().position(|entry| *entry == Entry { grouping, row, column })
        };
        for (i, a) in entries.iter().enumerate() {
            for (j, b) in entries
                .iter()
                .enumerate()
                .filter(|(_, b)| (a.grouping, a.column) == (b.grouping, b.column))
            {
                let slope = place(a.grouping, a.row.max(b.row), a.row.min(b.row))
                    .map_or(0.0, |index| gradient[index]);
                information[(i, j)] -= if i == j { 2.0 * slope } else { slope };
            }
        }
    }

    /// The bounds of the errors' coordinates, among `dimension` that begin with the working ones.
    pub(super) fn bounds(&self, dimension: usize) -> Vec<Constraint> {
        // Beside random effects a time's variance can go to zero, and Woodbury's identity then loses its digits.
        let spread = if self.random.is_some() { 8.0 } else { 40.0 };
        let ranges = self.structure().ranges().into_iter().map(|range| range.bounds());
        let ends = (self.random_dimension()..self.dimension())
            .zip(ranges.chain(std::iter::repeat((-spread, spread))));
        ends.map(|(index, (lower, upper))| Constraint::bound(dimension, index, lower, upper))
            .collect()
    }

    /// The coordinates that follow the mean's in a fit's `theta`: log sigma unless it is known, then
    /// those of the random effects and of the errors.
    ///
    /// `whole` is the working coordinates and log sigma.
    pub(crate) fn reported(&self, whole: &[f64]) -> Vec<f64> {
        let (own, rest) = whole.split_at(self.random_dimension());
        let (free, log_sigma) = (&rest[..rest.len() - 1], rest[rest.len() - 1]);
        let random = self
            .random
            .iter()
            .flat_map(|(_, covariances)| covariances.reported(own, log_sigma.exp()));
        let (first, errors) = match &self.residual {
            Some((_, correlated)) => correlated.reported(free, log_sigma),
            None => (log_sigma, Vec::new()),
        };
        self.sigma.is_none().then_some(first).into_iter().chain(random).chain(errors).collect()
    }

    /// The inverse of [`reported`](Self::reported), for a `theta` whose mean has `width` coordinates.
    pub(crate) fn whole(&self, theta: &[f64], width: usize) -> Result<Vec<f64>> {
        let (log_sigma, free) = match &self.residual {
            Some((_, correlated)) => correlated.free(theta)?,
            None => (self.sigma.map_or_else(|| theta[width], f64::ln), Vec::new()),
        };
        let own = &theta[width + usize::from(self.sigma.is_none())..];
        let random = self
            .random
            .iter()
            .flat_map(|(_, covariances)| covariances.working(own, log_sigma.exp()));
        Ok(random.chain(free).chain([log_sigma]).collect())
    }

    /// The same without log sigma.
    pub(super) fn working(&self, theta: &[f64], width: usize) -> Result<Vec<f64>> {
        let mut whole = self.whole(theta, width)?;
        whole.pop();
        Ok(whole)
    }

    /// The number of independent units, and each of the `rows`' own.
    pub(super) fn units(&self, rows: usize) -> (usize, Vec<u32>) {
        let groupings = self.random.iter().flat_map(|(effects, _)| effects.groupings());
        let ties = |layout: &&Layout| {
            layout.dependence().corr != Kind::Independence || layout.dependence().group.is_some()
        };
        let layout = self.residual.iter().map(|(layout, _)| layout).filter(ties);
        let groups = layout.map(|layout| (layout.groups().count(), &layout.codes()[..]));
        independent_units(
            rows,
            groupings.map(|grouping| (grouping.levels, &grouping.codes[..])).chain(groups),
        )
    }

    /// The same model for copies of its independent units.
    pub(super) fn replicated(&self, replication: &Replication) -> Result<Self> {
        let random = self.random.as_ref().map(|(effects, covariances)| {
            replication.effects(effects).map(|effects| (Arc::new(effects), covariances.clone()))
        });
        let residual = self.residual.as_ref().map(|(layout, correlated)| {
            let (count, codes) = replication.codes(layout.codes(), layout.groups().count());
            (layout.regrouped(replication.rows(), count, codes), correlated.clone())
        });
        Ok(Self { random: random.transpose()?, residual, sigma: self.sigma })
    }
}
