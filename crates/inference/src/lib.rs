//! What follows a fit: predictions, residuals, tests, profiles, the bootstrap, means and margins.
//!
//! Each is written once, against the [`Model`](loglik_likelihood::Model) and
//! [`Estimator`](loglik_likelihood::Estimator) traits, and is refused with the reason for a model
//! where it has no meaning.
//!
//! ```
//! use loglik_families::{FamilySpec, Kind};
//! use loglik_inference::{Hypothesis, Inference};
//! use loglik_likelihood::{Independent, Method, Problem, RegressionSpec, Settings};
//! use loglik_table::Table;
//!
//! let table = Table::read("example:birthwt")?;
//! let spec = RegressionSpec::new("low ~ age + smoke", FamilySpec::new(Kind::Binomial));
//! let problem = Problem::new(&spec.parse(table.names())?, &table)?;
//! let (fit, estimator) = Independent::fit(problem, Method::Ml, &Settings::default())?;
//!
//! let inference = Inference::new(&fit, &estimator.problem().regression)?;
//! let wald = inference.wald_test(&Hypothesis::joint(&["age = 0", "smoke = 0"]))?;
//! assert!(wald.tests[0].p_value.is_some_and(|p| p < 0.05));
//! # Ok::<(), loglik_likelihood::Error>(())
//! ```

mod compare;
mod consistency;
mod custom;
mod fingerprint;
mod held;
mod inference;
mod intervals;
mod margins;
mod means;

mod outcome;
mod pictures;
mod predict;
mod random;
mod ratios;
mod refitting;
mod replay;
mod residuals;
mod rows;
mod simulate;
mod testing;

pub use compare::{Candidate, Comparison, Rank, compare};
pub use consistency::check_consistency;
pub use fingerprint::Fingerprint;
pub use inference::Inference;
pub use intervals::{Profile, Refinement};
pub use margins::{Effect, Margins, MarginsOptions};
pub use means::{Adjust, Contrast, Contrasts, Mean, Means, MeansOptions};
pub use pictures::{Calibration, CalibrationGroup, Curve, Distribution, EffectCurves, Share};
pub use predict::{Band, GroupEffects, Limits, PredictOptions, Predictions, Scale, Unseen};
pub use ratios::{Ratio, ratios};
pub use residuals::{ResidualKind, ResidualOptions, Residuals};
pub use simulate::Simulation;
pub use testing::{Hypothesis, TermsType, Test, TestKind, Tests};
