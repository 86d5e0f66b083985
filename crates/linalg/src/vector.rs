//! Vectorised sums over slices.
//!
//! Sums run in a fixed number of lanes, so every processor adds in the same order.

use loglik_blocks::{Kernel, vectorised};

const LANES: usize = 16;

/// The inner product of two slices, over the length of the shorter.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl Kernel for Dot<'_> {
        type Output = f64;
        #[inline(always)]
        fn run(self) -> f64 {
            inlined_dot(self.0, self.1)
        }
    }
    vectorised(Dot(a, b))
}

/// Adds `factor` times `x` to `y`.
pub fn axpy(factor: f64, x: &[f64], y: &mut [f64]) {
    struct Axpy<'a>(f64, &'a [f64], &'a mut [f64]);
    impl Kernel for Axpy<'_> {
        type Output = ();
        #[inline(always)]
        fn run(self) {
            inlined_axpy(self.0, self.1, self.2);
        }
    }
    vectorised(Axpy(factor, x, y));
}

/// The sum of two vectors, as a fold merges them.
pub fn added(mut left: Vec<f64>, right: Vec<f64>) -> Vec<f64> {
    axpy(1.0, &right, &mut left);
    left
}

/// The sum of a slice.
pub fn sum(values: &[f64]) -> f64 {
    let (runs, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for run in runs {
        for lane in 0..LANES {
            lanes[lane] += run[lane];
        }
    }
    across(lanes) + rest.iter().sum::<f64>()
}

#[inline(always)]
pub(crate) fn inlined_dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let (a_runs, a_rest) = a[..length].as_chunks::<LANES>();
    let (b_runs, b_rest) = b[..length].as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for (a, b) in a_runs.iter().zip(b_runs) {
        for lane in 0..LANES {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    a_rest.iter().zip(b_rest).fold(across(lanes), |total, (a, b)| total + a * b)
}

#[inline(always)]
pub(crate) fn inlined_axpy(factor: f64, x: &[f64], y: &mut [f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += factor * x;
    }
}

#[inline(always)]
fn across(lanes: [f64; LANES]) -> f64 {
    let half: [f64; 8] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
    half.iter().sum()
}
