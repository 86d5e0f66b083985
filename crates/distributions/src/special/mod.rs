//! Special functions. [`Real`] offers most of them as methods.

pub(crate) mod elementary;
pub(crate) mod gamma;
pub(crate) mod incomplete;
pub(crate) mod normal;

use crate::{Positive, Real};

/// ln sqrt(2π).
pub(crate) const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;

/// ln(a^a exp(-a) / Γ(a)): the log-density of the logarithm of a gamma variable at its mode.
///
/// Saddle-point forms of the densities (Loader 2000) are sums of these and a deviance, and so keep
/// their digits for any shape.
#[inline(always)]
pub(crate) fn log_peak<R: Real>(shape: Positive<R>) -> R {
    let peak = shape.ln * 0.5 - shape.value.stirling_error() - LN_SQRT_2PI;
    R::select(shape.ln.value() < -100.0, shape.ln, peak)
}
