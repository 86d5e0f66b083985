//! A fitted regression over new rows: its linear predictors, with any random effects.

use std::ops::Range;
use std::sync::Arc;

use loglik_blocks::{Buffer, blocks, fold, joined};
use loglik_families::{Family, Link, Weights};
use loglik_formula::{Encoded, Unseen};
use loglik_likelihood::{Method, Predictors, RandomEffects, Regression, ResponseSpec, Result};
use loglik_linalg::{Basis, Block, Columns, Conditioned, Design};
use loglik_table::Table;

use crate::held::numbers;
use crate::inference::{TASK_ROWS, refused};
use crate::{GroupEffects, Inference};

/// A fitted model that is a regression, with its family built.
#[derive(Clone)]
pub(crate) struct Replay<'a> {
    pub(crate) inference: Inference<'a>,
    pub(crate) regression: &'a Regression,
    pub(crate) family: Arc<dyn Family>,
    pub(crate) theta: &'a [f64],
    /// The coordinates of each of the family's predictors.
    pub(crate) coordinates: Vec<Range<usize>>,
}

/// The predictors of every row of a table.
pub(crate) struct Replayed {
    /// The family's. To average over random effects, their standard deviation follows as one more.
    pub(crate) predictors: Predictors,
    /// Whether each row has a value: it misses nothing, and depends on no dropped column.
    pub(crate) usable: Vec<bool>,
}

impl<'a> Inference<'a> {
    /// The model as a regression, without which `verb` has no meaning.
    pub(crate) fn replay(&self, verb: &str) -> Result<Replay<'a>> {
        if self.fit.method == Method::Differences {
            return Err(refused(format!(
                "{verb} needs the level of the response, which cancels under --method differences; fit with \
                 --method pairwise, or use `test` for any contrast of the coefficients"
            )));
        }
        self.replay_contrasts(verb)
    }

    /// The same for a verb that needs only differences of the mean.
    pub(crate) fn replay_contrasts(&self, verb: &str) -> Result<Replay<'a>> {
        if self.model.network().is_some() {
            return Err(refused(format!(
                "{verb} is for one response, and a network has a node in each column; `predict` gives each \
                 node's chance given the others, and `test` any function of the coefficients"
            )));
        }
        let regression = self.model.regression().ok_or_else(|| {
            refused(format!(
                "{verb} needs a mean that is made of the terms of a formula, which this model lacks; \
                 `test` estimates any function of its coefficients"
            ))
        })?;
        let family = regression.build_family()?;
        let coordinates = regression.coordinates(family.as_ref());
        Ok(Replay { inference: *self, regression, family, theta: &self.fit.theta, coordinates })
    }
}

impl<'a> Replay<'a> {
    pub(crate) fn effects(&self) -> Option<&'a dyn RandomEffects> {
        self.inference.model.random_effects()
    }

    /// Whether the first predictor is the mean itself, so that averaging over effects changes nothing.
    pub(crate) fn is_linear(&self) -> bool {
        self.family.link() == Link::Identity && self.regression.zero.is_none()
    }

    /// The number of coordinates of the family's predictors.
    pub(crate) fn dimension(&self) -> usize {
        self.coordinates.last().map_or(0, |last| last.end)
    }

    /// The classes of a categorical response; otherwise none.
    pub(crate) fn classes(&self) -> &'a [String] {
        if self.regression.family.kind.is_categorical() {
            self.regression.response.levels()
        } else {
            &[]
        }
    }

    /// Refuses `what` where the method assumes only a mean and a variance.
    pub(crate) fn require_distribution(&self, what: &str, way_out: &str) -> Result<()> {
        match self.family.properties().likelihood {
            true => Ok(()),
            false => Err(refused(format!(
                "{what} needs a distribution, and --method quasi assumes only a mean and a variance; {way_out}"
            ))),
        }
    }

    /// The predictors of the rows of `table`.
    pub(crate) fn over(
        &self,
        table: &Table,
        effects: GroupEffects,
        unseen: Unseen,
    ) -> Result<Replayed> {
        let mut encoded = self.regression.encode(table, unseen)?;
        let mut usable = self.usable(&encoded, table.rows());
        let mut require = |values: &[f64]| {
            usable.iter_mut().zip(values).for_each(|(usable, value)| *usable &= value.is_finite());
        };
        if let (Some(random), GroupEffects::Predicted) = (self.effects(), effects) {
            let (predicted, offset) = (random.predicted(table)?, encoded[0].offset.take());
            require(&predicted);
            let sum = |row: usize| predicted[row] + offset.as_ref().map_or(0.0, |all| all[row]);
            encoded[0].offset = Some(Buffer::from_fn(table.rows(), sum));
        }
        let mut predictors = self.regression.predictors(self.family.as_ref(), &encoded);
        if effects == GroupEffects::Marginal
            && let Some(spread) = self.spread(table)?
        {
            require(&spread.values);
            spread.append_to(&mut predictors, &self.theta[self.dimension()..]);
        }
        Ok(Replayed { predictors, usable })
    }

    fn usable(&self, encoded: &[Encoded], rows: usize) -> Vec<bool> {
        let mut usable = vec![true; rows];
        for (part, Encoded { design, unusable, .. }) in self.regression.parts().zip(encoded) {
            for &row in unusable.iter().chain(&inestimable(&part.basis, design)) {
                usable[row as usize] = false;
            }
        }
        usable
    }

    /// The spread of the random effects of new groups, where averaging over it changes the mean.
    pub(crate) fn spread(&self, table: &Table) -> Result<Option<Spread>> {
        let Some(effects) = self.effects().filter(|_| !self.is_linear()) else { return Ok(None) };
        if let link @ (Link::Inverse | Link::InverseSquared) = self.family.link() {
            return Err(refused(format!(
                "under the {link} link the mean over normal random effects does not exist; \
                 use predict --population, or fit with --link log"
            )));
        }
        let values =
            Vec::from_iter(effects.variance(self.theta, table)?.into_iter().map(f64::sqrt));
        let slope = |coordinate: usize| {
            let of_variance = effects.variance_slope(self.theta, coordinate, table)?;
            let of_root =
                |(slope, &root): (f64, _)| if root == 0.0 { 0.0 } else { 0.5 * slope / root };
            Ok(of_variance.into_iter().zip(&values).map(of_root).collect())
        };
        let slopes = (self.dimension()..self.theta.len()).map(slope).collect::<Result<_>>()?;
        Ok(Some(Spread { values, slopes }))
    }

    /// What each row's distribution needs beside its predictors: its trials, or its precision.
    pub(crate) fn weights(&self, table: &Table) -> Result<Option<Buffer<f64>>> {
        let prior =
            self.regression.weights.as_ref().map(|name| numbers(name, table)).transpose()?;
        let weights = match &self.regression.response {
            trials @ ResponseSpec::Trials(..) => trials.observe(table, prior.as_ref())?.weight,
            _ => prior,
        };
        let correlation = self.inference.model.residual_correlation();
        let (Some(correlation), Weights::Precision) =
            (correlation, self.family.properties().weights)
        else {
            return Ok(weights);
        };
        let variance = correlation.relative_variance(self.theta, table)?;
        let precision = |row: usize| weights.as_ref().map_or(1.0, |all| all[row]) / variance[row];
        Ok(Some(Buffer::from_fn(table.rows(), precision)))
    }
}

/// The standard deviation of each row's random effects.
pub(crate) struct Spread {
    pub(crate) values: Vec<f64>,
    /// Its derivative in each coordinate beyond those of the family's predictors.
    pub(crate) slopes: Vec<Vec<f64>>,
}

impl Spread {
    /// Adds it as the linear predictor that touches it at `theta`, so that the delta method needs
    /// nothing new.
    fn append_to(self, predictors: &mut Predictors, theta: &[f64]) {
        let (rows, mut offset) = (self.values.len(), self.values);
        for (slopes, value) in self.slopes.iter().zip(theta) {
            loglik_linalg::axpy(-value, slopes, &mut offset);
        }
        let dense =
            |(column, slopes): (usize, Vec<f64>)| Columns::Dense { column, values: slopes.into() };
        let columns = self.slopes.into_iter().enumerate().map(dense).collect();
        let design = Design { rows, width: theta.len(), columns };
        predictors.push(Conditioned::new(&design, &Basis::plain(&design)), Some(offset.into()), 1);
    }
}

/// Whether a row of a design, or a contrast, has the same value whichever column was dropped.
pub(crate) fn is_estimable(basis: &Basis, row: &[f64]) -> bool {
    basis.aliases().iter().all(|alias| alias.holds_for(row))
}

/// The rows of `design` that are not estimable.
fn inestimable(basis: &Basis, design: &Design) -> Vec<u32> {
    if basis.aliases().is_empty() {
        return Vec::new();
    }
    let plain = Basis::plain(design);
    let (conditioned, columns) =
        (Conditioned::new(design, &plain), Vec::from_iter(plain.columns()));
    let leaf = |rows: Range<usize>| {
        let (mut block, mut written, mut found) =
            (Block::default(), vec![0.0; design.width], Vec::new());
        for rows in blocks(rows) {
            conditioned.load(rows.clone(), &mut block);
            for (place, row) in rows.enumerate() {
                // Only a row's own entries are written and erased, since a factor's are few.
                block.entries(place).for_each(|(index, value)| written[columns[index]] += value);
                found.extend((!is_estimable(basis, &written)).then_some(row as u32));
                block.entries(place).for_each(|(index, _)| written[columns[index]] = 0.0);
            }
        }
        found
    };
    fold(design.rows, TASK_ROWS, leaf, joined)
}

/// The values of the predictors in one row of a block.
pub(crate) fn row_of(eta: &[&[f64]], row: usize) -> Vec<f64> {
    eta.iter().map(|values| values[row]).collect()
}
