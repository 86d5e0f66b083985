//! Turns a term's columns so that one standard deviation or correlation is easy to hold.
//!
//! With the effect concerned first, its standard deviation is one entry of Λ, and its correlation with
//! the second is a linear equality. A profile can then reach a boundary, where the reported
//! coordinates have no derivatives.

use loglik_likelihood::Result;
use loglik_linalg::{Matrix, Qr};
use loglik_optim::Constraint;

use super::{Covariances, Effects};

/// One reported coordinate of a term with several effects.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pivot {
    term: usize,
    /// The term's first coordinate.
    offset: usize,
    effect: usize,
    /// The other effect of a correlation.
    with: Option<usize>,
}

impl Pivot {
    /// The pivot for one reported coordinate; none if its term has a single effect, and so needs none.
    pub(crate) fn new(covariances: &Covariances, index: usize) -> Option<Self> {
        let mut offset = 0;
        for (place, term) in covariances.terms.iter().enumerate() {
            let correlations = term.pairs().map(|(later, earlier)| (earlier, Some(later)));
            if let Some((effect, with)) = (0..term.width())
                .map(|effect| (effect, None))
                .chain(correlations)
                .nth(index - offset)
            {
                return (term.width() > 1).then_some(Self { term: place, offset, effect, with });
            }
            offset += term.dimension();
        }
        None
    }

    /// The same model in turned columns, with the same reported coordinates.
    pub(crate) fn turn(
        self,
        effects: &Effects,
        covariances: &Covariances,
    ) -> Result<(Effects, Covariances)> {
        let term = &covariances.terms[self.term];
        let leading: Vec<Vec<f64>> = [self.effect]
            .into_iter()
            .chain(self.with)
            .map(|row| term.to_original.row(row))
            .collect();
        let rotation = Qr::new(&Matrix::from_columns(term.width(), &leading)).q();
        covariances.turned(effects, &[(self.term, rotation)])
    }

    /// For a correlation, the constraints that hold its Fisher's `z`, among `dimension` coordinates
    /// that have the working ones of the `turned` covariances from `first` on.
    pub(crate) fn holding(
        self,
        turned: &Covariances,
        z: f64,
        (first, dimension): (usize, usize),
    ) -> Option<[Constraint; 3]> {
        let (term, with, corner) = (&turned.terms[self.term], self.with?, first + self.offset);
        let (map, second) = (&term.to_original, corner + term.width());
        let (sign, mut weights) = (map[(self.effect, 0)].signum(), vec![0.0; dimension]);
        weights[corner] = sign * map[(with, 0)];
        weights[corner + 1] = sign * map[(with, 1)];
        weights[second] = -z.sinh() * map[(with, 1)].abs();
        let positive = |index| Constraint::bound(dimension, index, 0.0, f64::INFINITY);
        Some([Constraint::equality(weights, 0.0), positive(corner), positive(second)])
    }

    /// Any correlation can be met by letting either effect vanish, and each way may be a maximum. These
    /// are starts for them, from a `theta` that has the reported coordinates from `first` on.
    pub(crate) fn vanishing(self, theta: &[f64], first: usize) -> impl Iterator<Item = Vec<f64>> {
        const SHRUNK: f64 = 5.0;
        self.with.into_iter().flat_map(move |with| [self.effect, with]).map(move |effect| {
            let mut start = theta.to_vec();
            start[first + self.offset + effect] -= SHRUNK;
            start
        })
    }
}
