//! A start for a large field, from the likelihood that takes its tiles for independent fields.
//!
//! Tiles of m among n sites cost (m / n)^2 of a factorisation, and keep most pairs of near sites.
//! Source: Caragea and Smith (2007), Journal of Multivariate Analysis 98.

use std::sync::Arc;

use loglik_correlation::{Layout, widest_axis};
use loglik_optim::{Constraint, Options, maximise};

use super::LinearLikelihood;
use super::grouped::Grouped;

/// The most sites of a tile.
const TILE: usize = 256;

impl LinearLikelihood {
    /// The likelihood of the tiles, if there is a field of more than two and no random effect.
    pub(super) fn tiled(&self) -> Option<Self> {
        let (None, Some((layout, correlated))) = (&self.variance.random, &self.variance.residual)
        else {
            return None;
        };
        if !layout.dependence().corr.is_spatial() || layout.largest_group() <= 2 * TILE {
            return None;
        }
        let (mut count, mut codes) = (0, vec![0; layout.codes().len()]);
        for rows in layout.groups().iter() {
            cut(&mut rows.to_vec(), layout, &mut |tile| {
                tile.iter().for_each(|&row| codes[row as usize] = count as u32);
                count += 1;
            });
        }
        let tiles = layout.regrouped(&Vec::from_iter(0..codes.len() as u32), count, codes.into());
        let (errors, units) = ((&tiles, *correlated.structure()), (count, &tiles.codes()[..]));
        let grouped = Grouped::new(self.data.clone(), (None, Vec::new()), errors, units).ok()?;
        Some(Self { marginal: Arc::new(grouped), ..self.clone() })
    }

    /// The maximum for tiles, kept from the edges, where the whole field's likelihood is too flat to
    /// lead a climb back.
    pub(super) fn rough_maximum(&self, start: &[f64]) -> Option<Vec<f64>> {
        // The logarithm of the range over the field's extent, and the logit of the nugget's share.
        let inside = |j, low, high| Constraint::bound(start.len(), j, low, high);
        let constraints = vec![inside(0, -7.0, 0.0), inside(1, -4.0, 2.0)];
        let options =
            Options { constraints, tolerance: 1e-3, max_iterations: 20, ..Options::default() };
        Some(maximise(self, start, &options).ok()?.theta)
    }
}

/// Halves `rows` across their longest side, until each part is a tile to `visit`.
fn cut(rows: &mut [u32], layout: &Layout, visit: &mut dyn FnMut(&[u32])) {
    if rows.len() <= TILE {
        return visit(rows);
    }
    let site = |row: &u32| layout.site(*row as usize);
    let axis = widest_axis(rows.iter().map(site));
    rows.sort_by(|a, b| site(a)[axis].total_cmp(&site(b)[axis]));
    let (left, right) = rows.split_at_mut(rows.len() / 2);
    cut(left, layout, visit);
    cut(right, layout, visit);
}
