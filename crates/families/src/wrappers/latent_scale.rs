//! A model for the scale of a latent variable: every other predictor is divided by exp(s).
//! With a binary probit this is the heteroskedastic probit of Harvey (1976), Econometrica 44.

use std::sync::Arc;

use loglik_distributions::Tails;
use rand::Rng;

use crate::{
    Derivatives, Family, Form, Limit, Predictor, Properties, Row, Rows, Summary,
    derivatives::each_index,
    engine::{chain, term::finite},
};

/// The last predictor is s.
#[derive(Debug)]
pub(crate) struct LatentScale {
    base: Arc<dyn Family>,
    properties: Properties,
}

/// exp(-s), held where its cube is still finite.
fn shrinkage(s: f64) -> f64 {
    (-s).clamp(-100.0, 100.0).exp()
}

impl LatentScale {
    pub(crate) fn new(base: Arc<dyn Family>) -> Self {
        let mut properties = base.properties().clone();
        let scale = Predictor::scale("scale", Limit::Diverges, Limit::Diverges);
        properties.predictors.push(Predictor { intercept: false, ..scale });
        Self { base, properties: Properties { concave: false, ratio: None, ..properties } }
    }

    /// Lends `work` the base family's predictors and exp(-s).
    fn scaled<T>(eta: &[&[f64]], work: impl FnOnce(&[&[f64]], &[f64]) -> T) -> T {
        let (base, s) = eta.split_at(eta.len() - 1);
        let factor: Vec<f64> = s[0].iter().map(|&s| shrinkage(s)).collect();
        let scale = |eta: &&[f64]| eta.iter().zip(&factor).map(|(x, c)| x * c).collect();
        let scaled: Vec<Vec<f64>> = base.iter().map(scale).collect();
        work(&scaled.iter().map(Vec::as_slice).collect::<Vec<_>>(), &factor)
    }

    fn scaled_row(eta: &[f64]) -> Vec<f64> {
        let (base, s) = eta.split_at(eta.len() - 1);
        base.iter().map(|x| x * shrinkage(s[0])).collect()
    }

    /// Carries derivatives that `of_base` gives in the scaled predictors over to the family's own.
    fn chained(
        eta: &[&[f64]],
        out: &mut Derivatives,
        of_base: impl FnOnce(&[&[f64]], &mut Derivatives),
    ) {
        Self::scaled(eta, |scaled, factor| {
            out.with_spare(|out, base| {
                of_base(scaled, base);
                out.reset(factor.len(), eta.len(), base.order());
                each_index(eta.len(), base.order(), |indices| {
                    let in_s = indices.iter().take_while(|&&k| k == scaled.len()).count();
                    if in_s == 0 && base.is_zero(indices) {
                        return;
                    }
                    let sum = out.get_mut(indices);
                    add_in_s(sum, base, scaled, &indices[in_s..], in_s);
                    for _ in in_s..indices.len() {
                        sum.iter_mut().zip(factor).for_each(|(x, c)| *x *= c);
                    }
                    if !indices.is_empty() {
                        sum.iter_mut().for_each(|x| *x = finite(*x));
                    }
                });
            });
        });
    }
}

/// Adds the derivative `in_s` times in s of the base derivative at `indices`, without the powers of
/// exp(-s). In the scaled predictors t, one derivative in s is -(order + Σ t ∂/∂t).
fn add_in_s(sum: &mut [f64], base: &Derivatives, t: &[&[f64]], indices: &[usize], in_s: usize) {
    let n = indices.len() as f64;
    // The coefficients of Σ t ∂, ΣΣ t t ∂∂ and ΣΣΣ t t t ∂∂∂ in that operator's power.
    let coefficients = match in_s {
        0 => [1.0, 0.0, 0.0, 0.0],
        1 => [-n, -1.0, 0.0, 0.0],
        2 => [n * n, 2.0 * n + 1.0, 1.0, 0.0],
        _ => [0.0, -1.0, -3.0, -1.0],
    };
    each_index(t.len(), in_s, |more| {
        let all = [indices, more].concat();
        if base.is_zero(&all) || coefficients[more.len()] == 0.0 {
            return;
        }
        let (g, c) = (base.get(&all), coefficients[more.len()]);
        match *more {
            [] => chain::add_product(sum, c, [g]),
            [k] => chain::add_product(sum, c, [g, t[k]]),
            [k, l] => chain::add_product(sum, if k == l { c } else { 2.0 * c }, [g, t[k], t[l]]),
            [k, l, m, ..] => {
                let orders = [1.0, 3.0, 6.0][usize::from(k != l) + usize::from(l != m)];
                chain::add_product(sum, orders * c, [g, t[k], t[l], t[m]]);
            }
        }
    });
}

impl Family for LatentScale {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        Self::chained(eta, out, |eta, out| self.base.evaluate(rows, eta, order, out));
    }

    fn expected(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        // The expected scores are zero, so the same chain rule holds.
        Self::chained(eta, out, |eta, out| self.base.expected(rows, eta, out));
    }

    fn start(&self, summary: &Summary) -> Vec<f64> {
        [self.base.start(summary), vec![0.0]].concat()
    }

    fn mean(&self, eta: &[&[f64]], weight: Option<&[f64]>, order: usize, out: &mut Derivatives) {
        Self::chained(eta, out, |eta, out| self.base.mean(eta, weight, order, out));
    }

    fn variance(&self, eta: &[&[f64]], weight: Option<&[f64]>, out: &mut [f64]) {
        Self::scaled(eta, |eta, _| self.base.variance(eta, weight, out));
    }

    fn unit_deviance(&self, rows: Rows, eta: &[&[f64]], out: &mut [f64]) -> bool {
        Self::scaled(eta, |eta, _| self.base.unit_deviance(rows, eta, out))
    }

    fn recession(&self, row: Row, forms: &mut Vec<Form>) {
        self.base.recession(row, forms);
        forms.push(Form::moving(self.predictors().len() - 1, None));
    }

    fn tails(&self, y: f64, eta: &[f64], weight: f64) -> Option<Tails> {
        self.base.tails(y, &Self::scaled_row(eta), weight)
    }

    fn quantile_at(&self, tails: Tails, eta: &[f64], weight: f64) -> Option<f64> {
        self.base.quantile_at(tails, &Self::scaled_row(eta), weight)
    }

    fn draw(&self, eta: &[f64], weight: f64, rng: &mut dyn Rng) -> Option<f64> {
        self.base.draw(&Self::scaled_row(eta), weight, rng)
    }
}
