//! Robust covariances and resampling, over the groups that are independent of each other.
//! Source: Liang and Zeger (1986), Biometrika 73.

use loglik_blocks::blocks;
use loglik_likelihood::{Error, Fit, Frame, Resampling, Result, Sandwich, Vcov};
use loglik_linalg::{Block, Matrix};
use loglik_table::Factor;

use super::{Evaluation, Variance};
use crate::effects::clusters_of_groups;

/// One group with more of the rows than this leaves the others nothing to say about it.
const LARGEST_SHARE: f64 = 0.9;

/// The sets of rows that random effects and correlated errors tie together.
pub struct IndependentGroups {
    count: usize,
    codes: Vec<u32>,
    /// The groups' clusters, or else why there is no sandwich and no bootstrap.
    clusters: Result<Vec<Factor>, &'static str>,
}

impl IndependentGroups {
    /// Finds the sets among the rows of `frame`.
    pub fn new(variance: &Variance, frame: &Frame) -> Self {
        let (count, codes) = variance.units(frame.table.rows());
        let mut sizes = vec![0usize; count];
        codes.iter().for_each(|&group| sizes[group as usize] += 1);
        let clusters = if sizes.iter().any(|&size| size as f64 > LARGEST_SHARE * codes.len() as f64)
        {
            Err(
                "crossed effects, a single series or a single field leave no independent groups; use the \
                 default covariance, with --ci profile",
            )
        } else {
            clusters_of_groups(&frame.clusters, &codes, count).ok_or(
                "the model ties together rows of different clusters; give --cluster its outermost \
                 grouping, or a coarser one",
            )
        };
        Self { count, codes, clusters }
    }

    /// Refuses a covariance of this `kind`, which is not the model's own, if the groups cannot give it.
    pub fn check(&self, kind: Vcov) -> Result<()> {
        self.clusters(kind).map(drop)
    }

    fn clusters(&self, kind: Vcov) -> Result<&[Factor]> {
        let refusal = |reason| Error::Refused(format!("--vcov {kind} does not apply: {reason}"));
        self.clusters.as_deref().map_err(refusal)
    }

    /// What a bootstrap may resample.
    pub fn resampling(&self) -> Resampling<'_> {
        match self.clusters {
            Ok(_) => Resampling::Groups(&self.codes),
            Err(reason) => Resampling::Refused(reason),
        }
    }

    /// Replaces the coefficients' covariance by the sandwich of the groups' X' inverse(V) r.
    pub fn apply(&self, kind: Vcov, here: &Evaluation<'_>, fit: &mut Fit) -> Result<()> {
        let Some(mut covariance) = fit.covariance.take() else { return Ok(()) };
        let design = &here.likelihood.data.design;
        let (width, solved) =
            (design.width(), here.factored.solve_rows(&here.projection.combination));
        let (mut scores, mut block) = (Matrix::zeros(width, self.count), Block::default());
        for rows in blocks(0..design.rows()) {
            design.load(rows.clone(), &mut block);
            let (solved, codes) = (&solved[rows.clone()], &self.codes[rows]);
            block.add_by_code(solved, codes, width, scores.as_mut_slice());
        }
        let (bread, parameters) = (&here.projection.covariance, here.likelihood.mean.rank());
        Sandwich { bread, parameters, units: &scores, clusters: self.clusters(kind)? }
            .apply(kind, fit)?;
        let mean: Vec<usize> = (0..width).collect();
        fit.covariance = fit.covariance.take().map(|robust| {
            covariance.set_block(0, 0, &robust.select(&mean, &mean));
            covariance
        });
        Ok(())
    }
}
