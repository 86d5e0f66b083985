//! Gauss-Hermite rules for the standard normal distribution in one or more dimensions.

use std::num::NonZeroUsize;

use gauss_quad::GaussHermite;

use super::lanes::Lanes;

/// A product rule. Its weights are divided by the normal density's kernel, so that they apply to an
/// integrand that brings its own.
pub(super) struct Rule {
    width: usize,
    points: Vec<f64>,
    log_weights: Vec<f64>,
}

impl Rule {
    pub(super) fn new(points: usize, width: usize) -> Self {
        let degree = NonZeroUsize::new(points).unwrap_or(NonZeroUsize::MIN);
        let rule = GaussHermite::new(degree);
        let points: Vec<f64> = rule.nodes().map(|node| node * std::f64::consts::SQRT_2).collect();
        let log_weights = points.iter().map(|&z| log_weight(z, degree.get())).collect();
        Self { width, points, log_weights }
    }

    pub(super) fn nodes(&self) -> usize {
        self.points.len().pow(self.width as u32)
    }

    /// Writes the coordinates of `L` nodes from `first` on, and returns the logarithms of their
    /// weights. Those past the last have no weight.
    pub(super) fn nodes_from<const L: usize>(&self, first: usize, z: &mut [Lanes<L>]) -> Lanes<L> {
        let (count, mut log_weights) = (self.points.len() as u32, [f64::NEG_INFINITY; L]);
        z.fill([0.0; L]);
        for (lane, node) in (first..self.nodes()).take(L).enumerate() {
            let (mut index, mut total) = (node as u32, 0.0);
            for coordinate in z.iter_mut() {
                coordinate[lane] = self.points[(index % count) as usize];
                total += self.log_weights[(index % count) as usize];
                index /= count;
            }
            log_weights[lane] = total;
        }
        log_weights
    }
}

/// The weight as the reciprocal of the summed squares of the Hermite functions. An eigenvector gives
/// the outer weights too few digits, and it is these that a heavy tail multiplies.
fn log_weight(z: f64, degree: usize) -> f64 {
    let (mut previous, mut current, mut total) = (0.0, (-0.25 * z * z).exp(), 0.0);
    for order in 0..degree {
        total += current * current;
        let next = (z * current - (order as f64).sqrt() * previous) / (order as f64 + 1.0).sqrt();
        (previous, current) = (current, next);
    }
    -total.ln()
}

#[cfg(test)]
mod tests {
    use super::Rule;

    fn expectation(rule: &Rule, function: impl Fn(&[f64]) -> f64) -> f64 {
        let mut z = vec![[0.0]; rule.width];
        let term = |node| {
            let ([log_weight], z) = (rule.nodes_from(node, &mut z), z.as_flattened());
            (log_weight - 0.5 * z.iter().map(|z| z * z).sum::<f64>()).exp() * function(z)
        };
        (0..rule.nodes()).map(term).sum()
    }

    #[test]
    fn rules_give_the_normal_moments() {
        assert!((expectation(&Rule::new(1, 3), |_| 1.0) - 1.0).abs() < 1e-15);
        let moment = expectation(&Rule::new(3, 2), |z| z[0].powi(4) * z[1].powi(2));
        assert!((moment - 3.0).abs() < 1e-12);
    }

    #[test]
    fn outer_weights_keep_their_digits() {
        let far = expectation(&Rule::new(200, 1), |z| (14.0 * z[0] - 98.0).exp());
        assert!((far - 1.0).abs() < 1e-9, "{far}");
    }
}
