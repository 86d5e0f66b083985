//! What an approximate information lacks, learnt from the changes of the gradient near the maximum.
//!
//! Source: Dennis, Gay and Welsch (1981), ACM Transactions on Mathematical Software 7, 348-368.

use loglik_linalg::Matrix;

use crate::climb::Point;
use crate::secant::updated;
use crate::stopping::Levels;

/// Over a step of a smaller decrement, the curvature hardly changes.
const NEAR: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Correction {
    /// The point before this one, if the step from it measures the curvature.
    behind: Option<Point>,
    /// What is added to the information.
    learnt: Option<Matrix>,
}

impl Correction {
    /// Takes note of a step from the point `left`. Rounding hides the change over a very short one.
    pub(crate) fn record(&mut self, left: Point, decrement: f64, levels: Levels) {
        self.behind = (1e3 * levels.converged..NEAR).contains(&decrement).then_some(left);
        self.learnt.take_if(|_| decrement >= NEAR);
    }

    /// The corrected information `here`, if anything has been learnt.
    pub(crate) fn apply(&mut self, here: &Point) -> Option<Matrix> {
        let own = here.sums.information.as_ref()?;
        let so_far = self.learnt.clone().map(|learnt| learnt.plus(own.clone()));
        let Some(behind) = self.behind.take() else { return so_far };
        let corrected = updated(so_far.unwrap_or_else(|| own.clone()), &behind, here);
        self.learnt.insert(corrected.clone()).add_scaled(-1.0, own);
        Some(corrected)
    }
}
