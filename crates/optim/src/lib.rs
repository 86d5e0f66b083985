//! Safeguarded Newton and BFGS solvers, with linear constraints and several starts.
//!
//! Everything is maximised. An [`Objective`] supplies a value, a gradient and, if it can, the
//! information (minus the Hessian). A [`Solution`] says how the climb ended, and carries the
//! information at its end.
//!
//! ```
//! use loglik_optim::{Objective, Options, Order, Status, Sums, maximise};
//!
//! /// Twelve events in four years, as a function of the logarithm of their rate.
//! struct Events;
//!
//! impl Objective for Events {
//!     fn dimension(&self) -> usize {
//!         1
//!     }
//!
//!     fn evaluate(&self, theta: &[f64], _: Order) -> Sums {
//!         let expected = 4.0 * theta[0].exp();
//!         Sums { value: 12.0 * theta[0] - expected, gradient: vec![12.0 - expected], information: None }
//!     }
//! }
//!
//! let solution = maximise(&Events, &[0.0], &Options::default())?;
//! assert_eq!(solution.status, Status::Converged);
//! assert!((solution.theta[0].exp() - 3.0).abs() < 1e-9);
//! # Ok::<(), loglik_optim::Error>(())
//! ```

mod active_set;
mod climb;
mod constraint;
mod correction;
mod curvature;
mod curved;
mod differences;
mod executor;
mod line_search;
mod newton;
mod objective;
mod options;
mod proximal;
mod reporting;
mod root;
mod scoring;
mod secant;
mod solution;
mod span;
mod starts;
mod stopping;
mod trust_region;
mod vector;

pub use active_set::maximise_quadratic;
pub use constraint::{Constraint, project};
pub use curvature::{covariance_holding, restricted_covariance};
pub use curved::{Held, maximise_where};
pub use differences::{Differenced, Discrepancy, check_derivatives, information_at};
pub use newton::maximise;
pub use objective::{Objective, Order, Sums};
pub use options::{Options, Solver};
pub use proximal::{Step, maximise_penalised};
pub use reporting::{Reporting, jacobian};
pub use root::{find_root, find_root_from};
pub use scoring::{Equations, Update, solve_equations};
pub use solution::{Error, Iteration, Solution, Status, StepKind};
pub use starts::{Search, Starts, maximise_from_several};
