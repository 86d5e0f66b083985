//! A row's mean, or its chance of a class, averaged over normal random effects if there are any.
//!
//! The average is by the trapezoidal rule, whose step can follow the spread of the effects.
//! Source: Trefethen and Weideman (2014), SIAM Review 56(3).

use loglik_families::{Derivatives, Family, Link};
use loglik_linalg::axpy;

/// The standard deviations within which a normal average has all but 1e-10 of its weight.
const REACH: f64 = 6.5;
const MOST_NODES: f64 = 2000.0;

/// Standard normal nodes and weights, for a function that changes `steepness` times as fast as the
/// density does, and grows at most like exp(`growth` z).
pub(crate) fn normal_rule(steepness: f64, growth: f64) -> Vec<(f64, f64)> {
    let reach = REACH + growth;
    let half = (reach * steepness.hypot(1.0) / 0.8).min(0.5 * MOST_NODES).ceil();
    let nodes = (-half as i32..=half as i32).map(|index| f64::from(index) * reach / half);
    let rule: Vec<(f64, f64)> = nodes.map(|z| (z, (-0.5 * z * z).exp())).collect();
    let total: f64 = rule.iter().map(|(_, weight)| weight).sum();
    rule.into_iter().map(|(z, weight)| (z, weight / total)).collect()
}

/// The quantity that predictions and margins are about.
#[derive(Clone, Copy)]
pub(crate) struct Outcome<'a> {
    family: &'a dyn Family,
    class: Option<usize>,
}

impl<'a> Outcome<'a> {
    /// The probability of each class of a categorical response, or else the mean.
    pub(crate) fn all(family: &'a dyn Family) -> Vec<Self> {
        match family.properties().support.levels() {
            Some(count) => (0..count).map(|class| Self { family, class: Some(class) }).collect(),
            None => vec![Self { family, class: None }],
        }
    }

    /// Its value in each row, and up to two orders of derivatives. A predictor beyond the
    /// family's is the standard deviation of a random effect on the first.
    pub(crate) fn evaluate(&self, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        match (eta.split_at(self.family.predictors().len()), self.class) {
            ((own, [spread]), _) => self.average(own, spread, order, out),
            (_, Some(class)) => self.family.probability(class, eta, order, out),
            (_, None) => self.family.mean(eta, None, order, out),
        }
    }

    fn average(&self, eta: &[&[f64]], spread: &[f64], order: usize, out: &mut Derivatives) {
        let last = eta.len();
        out.reset(spread.len(), last + 1, order);
        let widest = spread.iter().copied().filter(|x| x.is_finite()).fold(0.0, f64::max);
        let growth = if self.family.link() == Link::Log { widest.min(30.0) } else { 0.0 };
        let (mut shifted, mut at_node) = (Vec::new(), Derivatives::default());
        let firsts = (0..=last).filter(|_| order >= 1).map(|k| vec![k]);
        let pairs =
            (0..=last).filter(|_| order >= 2).flat_map(|k| (0..=k).map(move |l| vec![k, l]));
        let wanted: Vec<Vec<usize>> = [Vec::new()].into_iter().chain(firsts).chain(pairs).collect();
        for (z, weight) in normal_rule(widest, growth) {
            shifted.clear();
            shifted.extend(eta[0].iter().zip(spread).map(|(eta, spread)| eta + z * spread));
            self.evaluate(&[&[&shifted[..]], &eta[1..]].concat(), order, &mut at_node);
            for indices in &wanted {
                // A change of the spread moves the first predictor z times as far.
                let own: Vec<usize> = indices.iter().map(|&k| k % last).collect();
                let power = indices.iter().filter(|&&k| k == last).count() as i32;
                if own.is_empty() || !at_node.is_zero(&own) {
                    axpy(weight * z.powi(power), at_node.get(&own), out.get_mut(indices));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::normal_rule;

    #[test]
    fn the_rule_averages_steep_and_growing_functions() {
        for spread in [0.0f64, 0.3, 2.0, 6.0] {
            let average = |growth, f: &dyn Fn(f64) -> f64| -> f64 {
                normal_rule(spread, growth).iter().map(|&(z, weight)| weight * f(z * spread)).sum()
            };
            let lognormal = (0.5 * spread * spread).exp();
            assert!((average(spread, &f64::exp) / lognormal - 1.0).abs() < 1e-9);
            let bell = (1.0 + spread * spread).sqrt().recip();
            assert!((average(0.0, &|x| (-0.5 * x * x).exp()) - bell).abs() < 1e-9);
        }
    }
}
