//! Generalised least squares for the mean, under linear constraints.

use loglik_linalg::{Cholesky, Matrix, SymmetricEigen, dot};
use loglik_optim::{Constraint, maximise_quadratic, restricted_covariance};

/// The constraints on the coefficients, taken about the data's first fit.
#[derive(Clone, Debug)]
pub(super) struct Mean {
    constraints: Vec<Constraint>,
    /// An orthonormal basis of what the model's equalities leave free, if there are any.
    pub(super) free: Option<Matrix>,
    shift: Vec<f64>,
}

/// The best mean for one V.
pub(super) struct Projection {
    /// The f for which Df is the residuals.
    pub(super) combination: Vec<f64>,
    /// The residuals' sum of squares in the metric of V.
    pub(super) squares: f64,
    /// inverse(X' inverse(V) X), in the directions that the binding constraints leave free.
    pub(super) covariance: Matrix,
    /// A root of the same under the model's equalities alone, which are part of its design.
    pub(super) root: Matrix,
    pub(super) log_determinant: f64,
    pub(super) active: Vec<usize>,
}

impl Mean {
    pub(super) fn new(constraints: &[Constraint], shift: &[f64]) -> Self {
        let mut normals = Matrix::zeros(shift.len(), shift.len());
        for Constraint { weights, .. } in constraints.iter().filter(|given| given.is_equality()) {
            let length = weights.iter().fold(0.0, |length: f64, weight| length.hypot(*weight));
            let unit: Vec<f64> = weights.iter().map(|weight| weight / length).collect();
            normals.add_outer(1.0, &unit, &unit);
        }
        let free =
            (normals.trace() > 0.0).then(|| SymmetricEigen::new(&normals)).flatten().map(|eigen| {
                let count = eigen.values.partition_point(|value| *value < 1e-13);
                Matrix::from_fn(shift.len(), count, |i, j| eigen.vectors[(i, j)])
            });
        Self { constraints: Vec::new(), free, shift: shift.to_vec() }.holding(constraints)
    }

    /// The same with further constraints, which leave the restricted likelihood's contrasts as they are.
    pub(super) fn holding(mut self, constraints: &[Constraint]) -> Self {
        self.constraints.extend(constraints.iter().map(|given| {
            let level = dot(&given.weights, &self.shift);
            Constraint {
                weights: given.weights[..self.shift.len()].to_vec(),
                lower: given.lower - level,
                upper: given.upper - level,
            }
        }));
        self
    }

    /// The number of coefficients that the model's equalities leave free.
    pub(super) fn rank(&self) -> usize {
        self.free.as_ref().map_or(self.shift.len(), Matrix::columns)
    }

    pub(super) fn coefficients(&self, projection: &Projection) -> Vec<f64> {
        self.shift
            .iter()
            .zip(&projection.combination)
            .map(|(shift, change)| shift - change)
            .collect()
    }

    /// Solves with `cross`, which is D' inverse(V) D.
    pub(super) fn project(&self, cross: &Matrix) -> Option<Projection> {
        let own: Vec<usize> = (0..self.shift.len()).collect();
        let (gram, moments) = (cross.select(&own, &own), &cross.column(own.len())[..own.len()]);
        let reduced = self.free.as_ref().map(|free| free.transpose().around(&gram));
        let factor = Cholesky::new(reduced.as_ref().unwrap_or(&gram))?;
        let mut root =
            self.free.as_ref().map_or_else(|| Matrix::identity(own.len()), Matrix::transpose);
        factor.forward_matrix(&mut root);
        let (change, covariance, active) = if self.constraints.is_empty() {
            (factor.solve(moments), root.transposed_product(&root), Vec::new())
        } else {
            // Whether a constraint binds must not depend on the response's units.
            let (scale, mut curvature) = (cross[(own.len(), own.len())].recip(), gram.clone());
            curvature.scale(scale);
            let gradient = Vec::from_iter(moments.iter().map(|moment| scale * moment));
            let (change, active) = maximise_quadratic(curvature, &gradient, &self.constraints)?;
            (change, restricted_covariance(&gram, &self.constraints, &active)?, active)
        };
        let combination: Vec<f64> = change.iter().map(|value| -value).chain([1.0]).collect();
        let (squares, log_determinant) =
            (cross.quadratic_form(&combination), factor.log_determinant());
        (squares > 0.0).then(|| Projection {
            combination,
            squares,
            covariance,
            root: root.transpose(),
            log_determinant,
            active,
        })
    }
}
