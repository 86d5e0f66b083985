//! Robust covariances and resampling, over the groups that are independent of each other.
//! Source: Liang and Zeger (1986), Biometrika 73.

use loglik_blocks::{blocks, is_nested};
use loglik_likelihood::{Fit, Frame, Resampling, Result, Sandwich, Vcov};
use loglik_linalg::{Block, Matrix};
use loglik_table::Factor;

use super::{Evaluation, Variance};

/// One unit with more of the rows than this leaves the others nothing to say about it.
const LARGEST_SHARE: f64 = 0.9;

/// The sets of rows that random effects and correlated errors tie together.
pub struct Units {
    count: usize,
    codes: Vec<u32>,
    refusal: Option<&'static str>,
}

impl Units {
    /// Finds the sets among the rows of `frame`.
    pub fn new(variance: &Variance, frame: &Frame) -> Self {
        let (count, codes) = variance.units(frame.table.rows());
        let mut sizes = vec![0usize; count];
        codes.iter().for_each(|&unit| sizes[unit as usize] += 1);
        let refusal = if sizes.iter().any(|&size| size as f64 > LARGEST_SHARE * codes.len() as f64)
        {
            Some(
                "crossed effects, a single series or a single field leave no independent groups; use the default covariance, with --ci profile",
            )
        } else if !frame.clusters.iter().all(|clusters| is_nested(&codes, count, &clusters.codes)) {
            Some(
                "the model ties together rows of different clusters; give --cluster its outermost grouping, or a coarser one",
            )
        } else {
            None
        };
        Self { count, codes, refusal }
    }

    /// Why there is no sandwich and no bootstrap, if there is none.
    pub fn refusal(&self) -> Option<&'static str> {
        self.refusal
    }

    /// What a bootstrap may resample.
    pub fn resampling<'a>(&'a self, frame: &'a Frame) -> Resampling<'a> {
        match (self.refusal, &frame.clusters[..]) {
            (Some(reason), _) => Resampling::Refused(reason),
            (None, []) => Resampling::Groups(&self.codes),
            (None, [clusters]) => Resampling::Groups(&clusters.codes),
            _ => Resampling::Refused(
                "two-way clusters are not independent groups; give --cluster one column",
            ),
        }
    }

    /// Replaces the coefficients' covariance by the sandwich of the units' X' inverse(V) r.
    pub fn apply(
        &self,
        kind: Vcov,
        here: &Evaluation<'_>,
        frame: &Frame,
        fit: &mut Fit,
    ) -> Result<()> {
        let Some(mut covariance) = fit.covariance.take() else { return Ok(()) };
        let (design, solved) =
            (&here.likelihood.data.design, here.factored.solve_rows(&here.projection.combination));
        let (mut scores, mut block) = (Matrix::zeros(design.width(), self.count), Block::default());
        for rows in blocks(0..design.rows()) {
            design.load(rows.clone(), &mut block);
            block.add_by_code(
                &solved[rows.clone()],
                &self.codes[rows],
                design.width(),
                scores.as_mut_slice(),
            );
        }
        let by_unit = |clusters: &Factor| {
            let mut codes = vec![0; self.count];
            self.codes
                .iter()
                .zip(clusters.codes.iter())
                .for_each(|(&unit, &code)| codes[unit as usize] = code);
            Factor::new(codes, clusters.levels.clone())
        };
        let clusters: Vec<Factor> = frame.clusters.iter().map(by_unit).collect();
        let (bread, parameters) = (&here.projection.covariance, here.likelihood.mean.rank());
        Sandwich { bread, parameters, units: &scores, clusters: &clusters }.apply(kind, fit)?;
        let mean: Vec<usize> = (0..design.width()).collect();
        fit.covariance = fit.covariance.take().map(|robust| {
            covariance.set_block(0, 0, &robust.select(&mean, &mean));
            covariance
        });
        Ok(())
    }
}
