//! Special functions, log-densities, log-tails, quantiles and draws over dual numbers.

mod real;
mod special;
mod standard;
mod tails;

pub use real::{Jet, Real};
pub use standard::Standard;
pub use tails::{Positive, Tails};
