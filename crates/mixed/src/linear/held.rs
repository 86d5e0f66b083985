//! The variance parameters that the design alone shows to be beyond the data's reach.

use loglik_correlation::Structure;
use loglik_optim::Constraint;

use super::LinearLikelihood;
use super::start::Moments;

/// The working coordinates that the likelihood does not depend on, which a solver must hold still.
#[derive(Clone, Debug, Default)]
pub(super) struct Held {
    /// The correlations of times that no group has both of.
    pub(super) unseen: Vec<usize>,
    /// The entries of Λ for a column of Z that the fixed effects make up, under REML.
    pub(super) absorbed: Vec<usize>,
}

impl Held {
    pub(super) fn constraints<'a>(&'a self, start: &'a [f64]) -> impl Iterator<Item = Constraint> {
        self.unseen
            .iter()
            .chain(&self.absorbed)
            .map(|&j| Constraint::bound(start.len(), j, start[j], start[j]))
    }
}

impl LinearLikelihood {
    pub(super) fn held(&self) -> Held {
        Held { unseen: self.unseen(), absorbed: self.absorbed().unwrap_or_default() }
    }

    fn unseen(&self) -> Vec<usize> {
        let (structure @ Structure::Unstructured { .. }, Some((layout, _))) =
            (self.variance.structure(), &self.variance.residual)
        else {
            return Vec::new();
        };
        let moments = Moments::new(&self.data, layout);
        let pairs = (self.variance.random_dimension()..).zip(structure.pairs_of_times());
        pairs.filter(|(_, times)| !moments.has_pair(*times)).map(|(index, _)| index).collect()
    }

    /// Such a column has trace(P V_i) = 0, for the restricted likelihood's projection P.
    fn absorbed(&self) -> Option<Vec<usize>> {
        let (effects, _) = self.variance.random.as_ref()?;
        if !self.restricted
            || effects.groupings().iter().all(|grouping| grouping.levels > self.mean.rank())
        {
            return None;
        }
        let mut origin = self.start();
        origin[..self.random_start.len()].fill(0.0);
        let (here, entries) = (self.at(&origin)?, self.variance.entries());
        let [left, whole] =
            [true, false].map(|restricted| here.factored.gradient(&here.root(restricted, &[])));
        let lost = entries
            .iter()
            .enumerate()
            .filter(|(j, entry)| entry.row == entry.column && left[*j] < 1e-9 * whole[*j]);
        let lost: Vec<(usize, usize)> =
            lost.map(|(_, entry)| (entry.grouping, entry.row)).collect();
        let touches = |j: &usize| {
            [entries[*j].row, entries[*j].column]
                .iter()
                .any(|&at| lost.contains(&(entries[*j].grouping, at)))
        };
        Some((0..entries.len()).filter(touches).collect())
    }
}
