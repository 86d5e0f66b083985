//! Arithmetic on points and steps.

pub(crate) fn all_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

pub(crate) fn difference(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| a - b).collect()
}

/// `theta + length * step`.
pub(crate) fn along(theta: &[f64], length: f64, step: &[f64]) -> Vec<f64> {
    theta.iter().zip(step).map(|(value, change)| value + length * change).collect()
}

/// Whether `step` changes no parameter by more than `fraction` of itself.
pub(crate) fn within(step: &[f64], fraction: f64, theta: &[f64]) -> bool {
    step.iter().zip(theta).all(|(change, value)| change.abs() <= fraction * value.abs())
}
