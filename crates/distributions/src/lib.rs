//! Special functions, log-densities, both log-tails, quantiles and draws, over dual numbers.
//!
//! Each density is written once, over [`Real`]. Give it `f64` for a value, or one of num-dual's
//! types for exact derivatives in any argument. Probabilities are kept as logarithms, in both
//! tails, so nothing is clamped or rounded to 0 or 1.
//!
//! ```
//! use loglik_distributions::{Normal, Poisson, Positive, StudentT, Univariate};
//! use num_dual::Dual2_64;
//!
//! let critical = StudentT::with_df(10.0).quantile(0.975);
//! assert!((critical - 2.228138851986275).abs() < 1e-13);
//!
//! let far_out = Normal::standard().log_tails(100.0).upper;
//! assert!((far_out + 5005.524208694205).abs() < 1e-9);
//!
//! // The score and the curvature of a count of 3, in the logarithm of a Poisson mean of 1.
//! let ln_mean = Dual2_64::from_re(0.0).derivative();
//! let row = Poisson::new(Positive::from_ln(ln_mean)).log_density(3.0.into());
//! assert!((row.v1 - 2.0).abs() < 1e-14 && (row.v2 + 1.0).abs() < 1e-14);
//! ```

mod bivariate;
mod bounded;
mod counts;
mod expansion;
mod invert;
mod location_scale;
mod named;
mod positive;
mod quadrature;
mod range;
mod real;
mod special;
mod standard;
mod student;
mod tails;
mod tweedie;
mod tweedie_series;
mod univariate;

pub use bivariate::BivariateNormal;
pub use bounded::{Beta, Uniform};
pub use counts::{Binomial, NegativeBinomial, Poisson};
pub use expansion::Expansion;
pub use location_scale::{
    Cauchy, ErrorShape, LocationScale, LogLocationScale, Logistic, Loglogistic, Lognormal, Normal,
    Weibull, errors,
};
pub use named::{Argument, Named};
pub use positive::{Gamma, InverseGaussian, chi_squared};
pub use quadrature::{hermite_rule, integrate};
pub use range::StudentisedRange;
pub use real::{Jet, Real};
pub use standard::Standard;
pub use student::{Fisher, StudentT};
pub use tails::{Positive, Tails};
pub use tweedie::Tweedie;
pub use tweedie_series::TweedieSeries;
pub use univariate::Univariate;
