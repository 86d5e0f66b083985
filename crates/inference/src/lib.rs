//! Predictions, residuals, tests, profiles, the bootstrap, means and margins.

mod compare;
mod intervals;
mod margins;
mod means;
mod predict;
mod residuals;
mod testing;

pub use compare::{Comparison, Rank};
pub use intervals::{Profile, Ratio, Refinement};
pub use margins::{Effect, Margins, MarginsOptions};
pub use means::{Adjust, Contrast, Contrasts, Mean, Means, MeansOptions};
pub use predict::{Band, GroupEffects, Limits, PredictOptions, Predictions, Scale, Unseen};
pub use residuals::{ResidualKind, ResidualOptions, Residuals};
pub use testing::{Hypothesis, TermsType, Test, TestKind, Tests};
