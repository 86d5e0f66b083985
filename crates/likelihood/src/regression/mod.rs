//! A regression as it is saved: the family, and all that its formulas learnt from the data.

mod accumulator;
mod naming;
mod predictors;
mod response;
mod spec;

use std::ops::Range;
use std::sync::Arc;

use loglik_families::{Family, FamilySpec, Role};
use loglik_formula::{DesignSpec, Encoded, Unseen};
use loglik_linalg::{Basis, Conditioned};
use loglik_table::Table;
use serde::{Deserialize, Serialize};

pub use accumulator::Accumulator;
pub use accumulator::counted;
pub use predictors::{Change, Loaded, Predictors};
pub use response::{Observed, ResponseSpec};
pub use spec::{Assumption, Formulas, RegressionSpec};

use crate::custom::compile_variance;
use crate::{Model, Result};

/// A family whose linear predictors can be rebuilt for any rows.
///
/// Its coordinates are those of each predictor in turn, and lead a fit's `theta`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Regression {
    /// The family, with its wrappers and levels.
    pub family: FamilySpec,
    /// How much of the family is assumed.
    pub assumption: Assumption,
    /// The response.
    pub response: ResponseSpec,
    /// The column of prior weights.
    pub weights: Option<String>,
    /// The design of the model's formula.
    pub mean: Part,
    /// The design of the scale, if it is modelled.
    pub scale: Option<Part>,
    /// The design of the zero or hurdle part.
    pub zero: Option<Part>,
}

/// One formula's columns, and their working coordinates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// From the data to the columns.
    pub design: DesignSpec,
    /// From the columns to the coordinates.
    pub basis: Basis,
}

impl Regression {
    /// Builds the family.
    pub fn build_family(&self) -> Result<Arc<dyn Family>> {
        build_family(&self.family, &self.assumption)
    }

    /// The mean, then the scale and the zero part if they are modelled.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        std::iter::once(&self.mean).chain(&self.scale).chain(&self.zero)
    }

    /// The design of the predictor with this role; none if the predictor is a constant.
    pub fn part(&self, role: Role) -> Option<&Part> {
        self.place(role).and_then(|place| self.parts().nth(place))
    }

    fn place(&self, role: Role) -> Option<usize> {
        match role {
            Role::Mean | Role::Level(_) => Some(0),
            Role::Scale => self.scale.as_ref().map(|_| 1),
            Role::Zero | Role::Hurdle => {
                self.zero.as_ref().map(|_| 1 + usize::from(self.scale.is_some()))
            }
            Role::Threshold(_) | Role::Shape => None,
        }
    }

    /// The coordinates of each of the family's predictors.
    pub fn coordinates(&self, family: &dyn Family) -> Vec<Range<usize>> {
        let mut end = 0;
        let next = |predictor: &loglik_families::Predictor| {
            let start = end;
            end += self.part(predictor.role).map_or(1, |part| part.basis.width());
            start..end
        };
        family.predictors().iter().map(next).collect()
    }

    /// Encodes the rows of `table` for each of the [`parts`](Self::parts), learning nothing.
    pub fn encode(&self, table: &Table, unseen: Unseen) -> Result<Vec<Encoded>> {
        self.parts().map(|part| Ok(part.design.encode_with(table, unseen)?)).collect()
    }

    /// The family's predictors over rows that were [encoded](Self::encode).
    pub fn predictors(&self, family: &dyn Family, encoded: &[Encoded]) -> Predictors {
        let mut predictors = Predictors::default();
        for run in family.predictors().chunk_by(|a, b| self.place(a.role) == self.place(b.role)) {
            match self.place(run[0].role).zip(self.part(run[0].role)) {
                Some((place, part)) => {
                    let Encoded { design, offset, .. } = &encoded[place];
                    predictors.push(
                        Conditioned::new(design, &part.basis),
                        offset.clone(),
                        run.len(),
                    );
                }
                None => {
                    predictors.push(predictors::constant(encoded[0].design.rows), None, run.len())
                }
            }
        }
        predictors
    }
}

pub(crate) fn build_family(spec: &FamilySpec, assumption: &Assumption) -> Result<Arc<dyn Family>> {
    Ok(match assumption {
        Assumption::Distribution => spec.build()?,
        Assumption::Variance => spec.build_quasi()?,
        Assumption::UserVariance(variance) => {
            spec.build_with_variance(compile_variance(variance)?)?
        }
    })
}

impl Model for Regression {
    fn regression(&self) -> Option<&Regression> {
        Some(self)
    }
}
