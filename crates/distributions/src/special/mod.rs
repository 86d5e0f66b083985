//! Special functions. [`Real`](crate::Real) offers most of them as methods.

pub(crate) mod elementary;
pub(crate) mod gamma;
pub(crate) mod normal;

/// ln sqrt(2π).
pub(crate) const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;
