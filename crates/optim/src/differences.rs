//! Derivatives by finite differences: for objectives without a Hessian, and to check those with one.

use loglik_linalg::Matrix;

use crate::curvature::scales;
use crate::{Objective, Order, Sums};

/// The spacing in standard errors that balances truncation against a gradient's rounding error.
const SPACING: f64 = 2e-4;

/// An objective without its own approximate information, so that a solver takes differences of
/// its exact gradient.
pub struct Differenced<'a>(pub &'a dyn Objective);

impl Objective for Differenced<'_> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        Sums { information: None, ..self.0.evaluate(theta, order.min(Order::Gradient)) }
    }

    fn expected_information(&self, theta: &[f64]) -> Option<Matrix> {
        self.0.expected_information(theta)
    }
}

/// The information at `theta`: the objective's own, or else from differences of its gradient.
/// `None` outside the domain.
pub fn information_at(objective: &dyn Objective, theta: &[f64]) -> Option<Matrix> {
    let sums = Some(objective.evaluate(theta, Order::Hessian)).filter(|sums| sums.is_finite())?;
    sums.information
        .or_else(|| Some(differenced_information(objective, theta, &sums.gradient, &[])))
}

/// The derivative along parameter `j` of a vector function whose value at `theta` is `here`.
/// Beside the edge of the domain the difference is one-sided, and still of second order.
fn derivative(
    function: &dyn Fn(&[f64]) -> Option<Vec<f64>>,
    (theta, here): (&[f64], &[f64]),
    j: usize,
    spacing: f64,
) -> Option<Vec<f64>> {
    let spacing = (theta[j] + spacing) - theta[j];
    let at = |offset: f64| {
        let mut shifted = theta.to_vec();
        shifted[j] += offset;
        function(&shifted)
    };
    let one_sided = |near: Vec<f64>, h: f64| {
        let far = at(2.0 * h)?;
        Some(
            (0..here.len()).map(|i| (4.0 * near[i] - far[i] - 3.0 * here[i]) / (2.0 * h)).collect(),
        )
    };
    match (at(spacing), at(-spacing)) {
        (Some(up), Some(down)) => {
            Some(up.iter().zip(down).map(|(up, down)| (up - down) / (2.0 * spacing)).collect())
        }
        (Some(up), None) => one_sided(up, spacing),
        (None, Some(down)) => one_sided(down, -spacing),
        (None, None) => None,
    }
}

/// `scale` is a guess at each parameter's root curvature, and may be empty.
pub(crate) fn differenced_information(
    objective: &dyn Objective,
    theta: &[f64],
    gradient: &[f64],
    scale: &[f64],
) -> Matrix {
    let slope = |theta: &[f64]| {
        let sums = objective.evaluate(theta, Order::Gradient);
        sums.is_finite().then_some(sums.gradient)
    };
    let column = |j: usize| {
        let size = theta[j].abs();
        let suited = |scale: f64| (SPACING / scale).min(1e-2 * size.max(1.0)).max(1e-10 * size);
        let mut spacing = scale.get(j).map_or(1e-5 * size.max(0.1), |&scale| suited(scale));
        let mut column = vec![f64::NAN; theta.len()];
        // The right spacing depends on the curvature that it is to measure.
        for _ in 0..6 {
            let Some(found) = derivative(&slope, (theta, gradient), j, spacing) else {
                spacing *= 1e-3;
                continue;
            };
            column = found;
            let better = suited(column[j].abs().sqrt());
            if (0.1..30.0).contains(&(better / spacing)) {
                break;
            }
            spacing = better.max(1e-4 * spacing);
        }
        column
    };
    let columns: Vec<Vec<f64>> = (0..theta.len()).map(column).collect();
    Matrix::from_fn(theta.len(), theta.len(), |i, j| -0.5 * (columns[j][i] + columns[i][j]))
}

/// How far an objective's derivatives are from finite differences, without units. Correct ones
/// give less than about 1e-6.
#[derive(Clone, Copy, Debug)]
pub struct Discrepancy {
    /// The largest relative difference between the values at the three orders.
    pub value: f64,
    /// The largest error of the gradient, relative to its size plus the root curvature.
    pub gradient: f64,
    /// The largest error of the information with its diagonal scaled to one; 0 if it gives none.
    pub information: f64,
}

impl Discrepancy {
    /// The largest of the three, or infinity if one is not a number.
    pub fn largest(&self) -> f64 {
        worst([self.value, self.gradient, self.information].into_iter())
    }
}

fn worst(errors: impl Iterator<Item = f64>) -> f64 {
    errors.map(|error| if error.is_nan() { f64::INFINITY } else { error.abs() }).fold(0.0, f64::max)
}

/// Compares the derivatives of `objective` at `theta` with finite differences.
pub fn check_derivatives(objective: &dyn Objective, theta: &[f64]) -> Discrepancy {
    let (size, sums) = (theta.len(), objective.evaluate(theta, Order::Hessian));
    if !sums.is_finite() || sums.gradient.len() != size {
        return Discrepancy { value: f64::NAN, gradient: f64::NAN, information: f64::NAN };
    }
    let differenced = differenced_information(objective, theta, &sums.gradient, &[]);
    let scale = scales(&differenced);
    let value_at = |theta: &[f64]| {
        let value = objective.evaluate(theta, Order::Value).value;
        value.is_finite().then(|| vec![value])
    };
    let gradient_error = |j: usize| {
        let spacing = (SPACING / scale[j]).min(1e-4 * theta[j].abs().max(1.0));
        let slope = derivative(&value_at, (theta, &[sums.value]), j, spacing);
        slope.map_or(f64::NAN, |slope| (slope[0] - sums.gradient[j]) / (slope[0].abs() + scale[j]))
    };
    let value_error =
        |order| (objective.evaluate(theta, order).value - sums.value) / (1.0 + sums.value.abs());
    let entries = (0..size).flat_map(|i| (0..size).map(move |j| (i, j)));
    Discrepancy {
        value: worst([Order::Value, Order::Gradient].into_iter().map(value_error)),
        gradient: worst((0..size).map(gradient_error)),
        information: sums.information.as_ref().map_or(0.0, |given| {
            worst(entries.map(|(i, j)| (given[(i, j)] - differenced[(i, j)]) / scale[i] / scale[j]))
        }),
    }
}
