//! What a likelihood needs of the response's covariance, sigma^2 V.
//!
//! V_i is the derivative of V in its i-th *natural* parameter: the free entries of the random
//! effects' covariances, the correlation structure's parameters, then the later times' log
//! standard deviations. With D the data and U = inverse(V) D, P_i is U'V_i U and Q_ij is
//! U'V_i inverse(V) V_j U. The names are those of Kenward and Roger (1997), Biometrics 53.

use loglik_linalg::Matrix;

use crate::effects::Conditional;

/// The parameters of V.
#[derive(Clone, Debug, Default)]
pub(super) struct Point {
    /// Each grouping's Λ, relative to sigma.
    pub(super) factors: Vec<Matrix>,
    /// The correlation structure's parameters.
    pub(super) parameters: Vec<f64>,
    /// Each time's standard deviation relative to sigma; empty if they do not vary.
    pub(super) scales: Vec<f64>,
}

/// V with the data, in whatever summary suits its structure.
pub(super) trait Marginal: Send + Sync {
    /// Factors V; `None` if it is not positive definite.
    fn factor(&self, point: &Point) -> Option<Box<dyn Factored + '_>>;

    /// About how many operations a gradient takes.
    fn cost(&self) -> f64;
}

/// V at one point.
pub(super) trait Factored: Sync {
    /// log det V, as if every weight were 1 in its diagonal part.
    fn log_determinant(&self) -> f64;

    /// D' inverse(V) D.
    fn cross(&self) -> &Matrix;

    /// trace(inverse(V) V_i) - trace(F'P_i F) for each i, where F is `root`.
    fn gradient(&self, root: &Matrix) -> Vec<f64>;

    /// f'Q_ij f for each pair, and P_i f in the i-th column.
    fn average(&self, combination: &[f64]) -> (Matrix, Matrix);

    /// Each P_i.
    fn sensitivities(&self) -> Vec<Matrix>;

    /// The sum of W_ij Q_ij, where W is `root` times its transpose.
    fn adjustment(&self, root: &Matrix) -> Matrix;

    /// inverse(V) Df, for an f that ends with 1.
    fn solve_rows(&self, combination: &[f64]) -> Vec<f64>;

    /// The random effects that the residuals Df predict.
    fn modes(&self, combination: &[f64]) -> Vec<f64>;

    /// The conditional covariance of the effects, over sigma^2.
    fn conditional(&self) -> Box<Conditional<'_>>;
}

/// The sum of the products of the entries of two matrices.
pub(super) fn inner(a: &Matrix, b: &Matrix) -> f64 {
    loglik_linalg::dot(a.as_slice(), b.as_slice())
}

pub(super) fn column(values: &[f64]) -> Matrix {
    Matrix::from_columns(values.len(), &[values])
}
