//! Arithmetic on one group's tiny square matrices, stored by rows.

/// Runs `$body` with `$name` a constant for the common widths, so that its loops unroll.
macro_rules! by_width {
    ($width:expr, |$name:ident| $body:expr) => {
        match $width {
            1 => {
                let $name = 1;
                $body
            }
            2 => {
                let $name = 2;
                $body
            }
            $name => $body,
        }
    };
}
pub(crate) use by_width;

/// Overwrites `out` with AB.
#[inline(always)]
pub(crate) fn product(width: usize, a: &[f64], b: &[f64], out: &mut [f64]) {
    let (a, b, out) = (&a[..width * width], &b[..width * width], &mut out[..width * width]);
    for i in 0..width {
        for j in 0..width {
            let mut total = a[i * width] * b[j];
            for k in 1..width {
                total += a[i * width + k] * b[k * width + j];
            }
            out[i * width + j] = total;
        }
    }
}

/// The inner product of the first `width` values.
#[inline(always)]
pub(crate) fn inner(width: usize, a: &[f64], b: &[f64]) -> f64 {
    let (a, b) = (&a[..width], &b[..width]);
    (1..width).fold(a[0] * b[0], |total, k| total + a[k] * b[k])
}

/// Overwrites `out` with Av.
#[inline(always)]
pub(crate) fn times(width: usize, a: &[f64], vector: &[f64], out: &mut [f64]) {
    for i in 0..width {
        out[i] = inner(width, &a[i * width..], vector);
    }
}

/// Adds `factor` times `x` to `y`, over the length of the shorter.
#[inline(always)]
pub(crate) fn add(factor: f64, x: &[f64], y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// Inverts a symmetric matrix by sweeping, and gives its log-determinant if it is positive definite.
#[inline(always)]
pub(crate) fn invert(width: usize, a: &mut [f64]) -> Option<f64> {
    let (a, mut log_determinant) = (&mut a[..width * width], 0.0);
    for k in 0..width {
        let pivot = a[k * width + k];
        if !(pivot > 0.0 && pivot.is_finite()) {
            return None;
        }
        log_determinant += pivot.ln();
        a[k * width + k] = 1.0;
        let reciprocal = 1.0 / pivot;
        (0..width).for_each(|j| a[k * width + j] *= reciprocal);
        for i in (0..width).filter(|&i| i != k) {
            let factor = std::mem::take(&mut a[i * width + k]);
            (0..width).for_each(|j| a[i * width + j] -= factor * a[k * width + j]);
        }
    }
    Some(log_determinant)
}
