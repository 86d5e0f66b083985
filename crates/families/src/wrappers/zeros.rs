//! Zero inflation (Lambert 1992, Technometrics 34) and hurdles (Mullahy 1986, J. Econometrics 33).
//!
//! Both give zero a probability of its own, and multiply the base family's density of every
//! positive response by one factor.

use std::sync::Arc;

use loglik_distributions::{Real, Standard, Tails};
use rand::{Rng, RngExt, distr::Open01};

use crate::{
    BadRow, Derivatives, Family, Form, Information, Limit, Link, Predictor, Properties, Role, Row,
    Rows, Summary, Support, Transform, Weights, ZeroPart, check,
    derivatives::each_index,
    engine::{
        chain,
        linked::is_outside,
        term::{Data, Inputs, Term, differentiate},
    },
    expectation,
};

/// The last predictor is the zero part's.
#[derive(Debug)]
pub(crate) struct Zeros {
    base: Arc<dyn Family>,
    hurdle: bool,
    /// Whether the base family can itself give a zero.
    base_has_zeros: bool,
    properties: Properties,
}

/// The log-probability of a zero, or the logarithm of the factor for a positive response, from the
/// base family's log-probability of zero and the part's predictor.
struct Part {
    hurdle: bool,
    base_has_zeros: bool,
}

impl Part {
    #[inline(always)]
    fn value<R: Real>(&self, positive: bool, base_zero: R, eta: R) -> R {
        let chance = Standard::Logistic.log_tails(eta);
        let base_zero = R::select(self.base_has_zeros, base_zero, f64::NEG_INFINITY.into());
        if self.hurdle {
            R::select(positive, chance.lower - base_zero.ln_1m_exp(), chance.upper)
        } else {
            R::select(positive, chance.upper, chance.lower.ln_add_exp(chance.upper + base_zero))
        }
    }
}

impl Term for Part {
    const VARIABLES: usize = 2;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, [base_zero, eta, _]: [R; 3]) -> R {
        self.value(data.y() > 0.0, base_zero, eta)
    }
}

impl Zeros {
    pub(crate) fn new(base: Arc<dyn Family>, part: ZeroPart) -> Self {
        let hurdle = part == ZeroPart::Hurdle;
        let mut properties = base.properties().clone();
        let base_has_zeros = !matches!(properties.support, Support::Positive | Support::Unit);
        let predictor = if hurdle {
            Predictor::new(Role::Hurdle, "hurdle", Transform::Logit)
        } else {
            Predictor {
                lower: Limit::Boundary,
                ..Predictor::new(Role::Zero, "zero", Transform::Logit)
            }
        };
        properties.predictors.push(predictor);
        properties.concave &= hurdle || !base_has_zeros;
        (properties.dispersion, properties.information) = (None, Information::Numerical);
        properties.support = match properties.support {
            Support::Positive => Support::NonNegative,
            Support::Unit => Support::ClosedUnit,
            support => support,
        };
        Self { base, hurdle, base_has_zeros, properties }
    }

    fn part(&self) -> Part {
        Part { hurdle: self.hurdle, base_has_zeros: self.base_has_zeros }
    }

    /// The weights that shape the base distribution, as opposed to multiplying the whole row.
    fn inner<'a>(&self, weight: Option<&'a [f64]>) -> Option<&'a [f64]> {
        weight.filter(|_| self.properties.weights != Weights::Multiplier)
    }

    /// Under a hurdle the mean is held at 1e-40: a positive count is then surely 1, and anything
    /// smaller would turn its conditional probability into 0 / 0.
    fn least_predictor(&self) -> f64 {
        let unbounded = self.link() == Link::Log || self.link().latent().is_some();
        let truncated = self.hurdle && self.properties.support.is_discrete();
        if truncated && unbounded { self.link().apply(1e-40) } else { f64::NEG_INFINITY }
    }

    /// Lends `work` the base family's predictors.
    fn with_base<T>(&self, eta: &[&[f64]], work: impl FnOnce(&[&[f64]]) -> T) -> T {
        let least = self.least_predictor();
        let mean: Vec<f64> = eta[0].iter().map(|x| x.within(least, f64::INFINITY)).collect();
        let mut base = eta[..eta.len() - 1].to_vec();
        base[0] = &mean;
        work(&base)
    }

    /// The derivatives of [`Part`] in every predictor. `seen` holds the base family's at `rows`.
    fn evaluate_part(
        &self,
        rows: Rows,
        base: &[&[f64]],
        eta: &[f64],
        seen: &Derivatives,
        out: &mut Derivatives,
    ) {
        out.with_spare(|out, at_zero| {
            // Only a hurdle needs the chance of a zero in the rows that are not.
            let base_zero = if self.hurdle && self.base_has_zeros {
                self.base.evaluate(
                    Rows { y: &vec![0.0; rows.len()], ..rows },
                    base,
                    seen.order(),
                    at_zero,
                );
                at_zero
            } else {
                seen
            };
            out.with_spare(|out, outer| {
                let inputs = Inputs::of(rows, &[base_zero.value(), eta]);
                differentiate(&self.part(), &inputs, seen.order(), outer);
                chain::compose(outer, base_zero, out);
            });
        });
    }

    /// Corrects the values of rows whose mean is below the least predictor, or impossible.
    fn mend_far_rows(&self, rows: Rows, eta: &[f64], value: &mut [f64]) {
        let (least, domain) = (self.least_predictor(), self.domain());
        let mixes = self.base_has_zeros && !self.hurdle;
        for (i, &eta) in eta.iter().enumerate() {
            if eta < least {
                // Out here each count beyond the first has a slope of 1.
                value[i] += (self.count(rows.row(i)) - 1.0).max(0.0) * (eta - least);
            } else if mixes && is_outside(domain, eta) {
                value[i] = f64::NEG_INFINITY;
            }
        }
    }

    fn count(&self, row: Row) -> f64 {
        (row.y * expectation::trials(self.properties.support, row.weight)).round()
    }

    /// The factor of a positive response, and the base family's mean.
    fn factor_and_mean(
        &self,
        eta: &[&[f64]],
        weight: Option<&[f64]>,
        order: usize,
    ) -> [Derivatives; 2] {
        let [mut factor, mut mean, mut ln_factor] = [(); 3].map(|()| Derivatives::default());
        let ones = vec![1.0; eta[0].len()];
        let rows = Rows { y: &ones, upper: None, weight: self.inner(weight) };
        self.with_base(eta, |base| {
            self.base.mean(base, weight, order, &mut mean);
            self.evaluate_part(rows, base, eta[base.len()], &mean, &mut ln_factor);
        });
        chain::apply(&chain::Exp, &ln_factor, &mut factor);
        [factor, mean]
    }

    /// One row's base predictors, its tails at zero, and the logarithm of its factor.
    fn row(&self, eta: &[f64], weight: f64) -> Option<(Vec<f64>, Tails, f64)> {
        let (&own, base) = eta.split_last()?;
        let mut base = base.to_vec();
        base[0] = base[0].within(self.least_predictor(), f64::INFINITY);
        let base_zero = self.base.tails(0.0, &base, weight)?;
        let [lower, factor] = [false, true].map(|y| self.part().value(y, base_zero.lower, own));
        Some((base, Tails { lower, upper: factor + base_zero.upper }, factor))
    }
}

impl Family for Zeros {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        let inner = Rows { weight: self.inner(rows.weight), ..rows };
        let positive: Vec<f64> = rows.y.iter().map(|&y| f64::from(y > 0.0)).collect();
        self.with_base(eta, |base| {
            out.with_spare(|out, seen| {
                self.base.evaluate(inner, base, order, seen);
                self.evaluate_part(inner, base, eta[base.len()], seen, out);
                chain::add(out, 1.0, seen, Some(&positive));
            });
        });
        self.mend_far_rows(rows, eta[0], out.get_mut(&[]));
        chain::multiply(out, rows.weight.filter(|_| inner.weight.is_none()));
    }

    fn check(&self, rows: Rows) -> Result<(), BadRow> {
        let excused = |row: Row| row.y == 0.0 && row.weight >= 0.0;
        check::each(rows, |row| {
            if excused(row) { None } else { check::objection(self.base.properties(), row) }
        })
    }

    fn summarise(&self, rows: Rows, frequency: Option<&[f64]>) -> Summary {
        self.base.summarise(rows, frequency)
    }

    fn start(&self, summary: &Summary) -> Vec<f64> {
        let mut start = self.base.start(&summary.without_zeros());
        let margin = 0.5 / (summary.rows + 1.0);
        let zeros = (summary.zeros / summary.response.weight).max(margin).min(1.0 - margin);
        let weight = (summary.response.weight / summary.rows).round().max(1.0);
        let own = self.base.tails(0.0, &start, weight).map_or(0.0, |tails| tails.lower.exp());
        let excess = ((zeros - own) / (1.0 - own)).max(0.2 * zeros);
        start.push(Transform::Logit.predictor(if self.hurdle { 1.0 - zeros } else { excess }));
        start
    }

    fn mean(&self, eta: &[&[f64]], weight: Option<&[f64]>, order: usize, out: &mut Derivatives) {
        let [factor, mean] = self.factor_and_mean(eta, weight, order);
        out.reset(mean.rows(), eta.len(), order);
        // Leibniz's rule: each index goes to one factor or the other.
        each_index(eta.len(), order, |indices| {
            for choice in 0..1usize << indices.len() {
                let side = |bit| -> Vec<usize> {
                    (0..indices.len())
                        .filter(|i| choice >> i & 1 == bit)
                        .map(|i| indices[i])
                        .collect()
                };
                if !side(1).contains(&mean.predictors()) {
                    let arrays = [factor.get(&side(0)), mean.get(&side(1))];
                    chain::add_product(out.get_mut(indices), 1.0, arrays);
                }
            }
        });
    }

    fn variance(&self, eta: &[&[f64]], weight: Option<&[f64]>, out: &mut [f64]) {
        let [factor, mean] = self.factor_and_mean(eta, weight, 0);
        self.with_base(eta, |base| self.base.variance(base, weight, out));
        for ((variance, factor), mean) in out.iter_mut().zip(factor.value()).zip(mean.value()) {
            *variance =
                (factor * (*variance + (1.0 - factor) * mean * mean)).within(0.0, f64::INFINITY);
        }
    }

    fn recession(&self, row: Row, forms: &mut Vec<Form>) {
        // Once zeros are cut off, a count of 1 is the least, as 0 was.
        let support = self.properties.support;
        let truncated = self.hurdle && support.is_discrete() && row.y < support.range().1;
        let y = if truncated && self.count(row) == 1.0 { 0.0 } else { row.y };
        self.base.recession(Row { y, upper: y, ..row }, forms);
        if row.y == 0.0 && (self.hurdle || !self.base_has_zeros) {
            forms.clear();
        }
        let own = self.predictors().len() - 1;
        forms.push(Form::moving(own, Some((row.y > 0.0) == self.hurdle)));
    }

    fn domain(&self) -> (f64, f64) {
        self.base.domain()
    }

    fn tails(&self, y: f64, eta: &[f64], weight: f64) -> Option<Tails> {
        if y < 0.0 {
            return Some(Tails::below_all());
        }
        let (base, zero, factor) = self.row(eta, weight)?;
        let tails =
            Tails::from_ln_lower(factor + self.base.tails(y, &base, weight)?.upper).swapped();
        Some(if y == 0.0 { zero } else { Tails { lower: tails.lower.max(zero.lower), ..tails } })
    }

    fn quantile_at(&self, tails: Tails, eta: &[f64], weight: f64) -> Option<f64> {
        let (base, zero, factor) = self.row(eta, weight)?;
        // Equal infinities are the same point, though their difference is NaN.
        if zero == tails || zero.beyond(tails) >= -1e-13 {
            return Some(0.0);
        }
        self.base.quantile_at(Tails::from_ln_lower(tails.upper - factor).swapped(), &base, weight)
    }

    fn draw(&self, eta: &[f64], weight: f64, rng: &mut dyn Rng) -> Option<f64> {
        let (base, zero, _) = self.row(eta, weight)?;
        let uniform: f64 = rng.sample(Open01);
        if uniform.ln() <= zero.lower {
            return Some(0.0);
        }
        // A few draws usually find a positive response, and cost far less than a quantile.
        let found = (0..8).filter_map(|_| self.base.draw(&base, weight, rng)).find(|&y| y > 0.0);
        found.or_else(|| self.quantile(uniform, eta, weight))
    }
}
