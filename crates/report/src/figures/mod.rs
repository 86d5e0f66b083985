//! The figures of a fit, for a [`Page`](crate::Page). Each function gives none where the model has
//! nothing to show.

mod checks;
mod effects;
mod estimates;

pub use checks::{calibration, distribution, residuals};
pub use effects::{effects, random_effects};
pub use estimates::{coefficients, path, profiles};

use crate::{Figure, Plot};

/// The most rows of a plot that names each one.
const MOST_NAMED: usize = 40;

fn figure(topic: &str, plot: Plot, caption: impl Into<String>) -> Figure {
    Figure { topic: topic.into(), plot, caption: caption.into() }
}

/// Adds a row for each estimate and its limits, from the top down, and a line at zero.
fn forest(plot: Plot, rows: &[[f64; 3]]) -> Plot {
    let places = || rows.iter().zip((0..).map(f64::from));
    plot.vertical(0.0)
        .segments("", places().map(|(&[_, low, high], row)| [(low, row), (high, row)]))
        .points("", places().map(|(&[estimate, ..], row)| (estimate, row)))
}
