//! Gauss-Hermite rules for the standard normal distribution in one or more dimensions.

use loglik_distributions::hermite_rule;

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
        let (points, log_weights) = hermite_rule(points).into_iter().unzip();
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
