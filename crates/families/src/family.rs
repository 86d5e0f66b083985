//! The trait that every fitter sees.

use std::{fmt::Debug, sync::Arc};

use loglik_distributions::Tails;
use rand::{Rng, RngExt, distr::Open01};

use crate::{
    BadRow, Derivatives, Form, Information, Link, Predictor, Properties, Row, Rows, Summary, check,
    engine::chain, expectation,
};

/// A row's log-likelihood as a function of K linear predictors.
///
/// Methods on a block take `eta` as K slices with one entry for each row. Methods on one row take
/// it as K numbers. Frequencies are the caller's business.
pub trait Family: Debug + Send + Sync {
    /// What the family is like.
    fn properties(&self) -> &Properties;

    /// Each row's log-likelihood, constants included, and its derivatives up to `order` (0 to 3).
    ///
    /// Outside the domain the value is minus infinity. Nothing is ever NaN.
    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives);

    /// The same, perhaps without a normaliser that is free of the first predictor. An integral over
    /// that predictor needs the normaliser only once.
    fn kernel(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        self.evaluate(rows, eta, order, out);
    }

    /// Adds to `out` what [`Self::kernel`] leaves out, with its derivatives up to `order`.
    fn add_normaliser(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        let _ = (rows, eta, order, out);
    }

    /// The expectation of each second derivative, in `out.second`. The responses are not read.
    fn expected(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        expectation::expected(self, rows, eta, out);
    }

    /// A negative semi-definite stand-in for the second derivatives that is always cheap, for a
    /// solver's step: their expectation where it has a formula, else minus the scores' products.
    fn scoring(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        if self.properties().information == Information::Closed {
            self.expected(rows, eta, out);
        } else {
            expectation::score_products(self, rows, eta, out);
        }
    }

    /// Finds the first row whose response the family cannot take.
    fn check(&self, rows: Rows) -> Result<(), BadRow> {
        check::responses(self.properties(), rows)
    }

    /// Summarises a block of responses for [`Self::start`].
    fn summarise(&self, rows: Rows, frequency: Option<&[f64]>) -> Summary {
        Summary::of(self.properties().support, rows, frequency)
    }

    /// A constant for each predictor, inside the domain and near the fit without covariates.
    fn start(&self, summary: &Summary) -> Vec<f64>;

    /// Each row's overall mean, zero part included, and its derivatives up to `order`.
    ///
    /// It is a proportion for `binomial`, the mean before censoring, and the mean index of a
    /// categorical response. `weight` matters only under a hurdle.
    fn mean(&self, eta: &[&[f64]], weight: Option<&[f64]>, order: usize, out: &mut Derivatives);

    /// Each row's variance. For a quasi family it is the variance function over the weight.
    fn variance(&self, eta: &[&[f64]], weight: Option<&[f64]>, out: &mut [f64]);

    /// Each row's probability of one level of a categorical response, with its derivatives.
    fn probability(&self, level: usize, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        let y = vec![level as f64; eta[0].len()];
        out.with_spare(|out, logarithm| {
            self.evaluate(Rows::new(&y), eta, order, logarithm);
            chain::apply(&chain::Exp, logarithm, out);
        });
    }

    /// Each row's share of the unscaled deviance, its weight included. Returns false, and writes
    /// nothing, if the family has no deviance.
    fn unit_deviance(&self, rows: Rows, eta: &[&[f64]], out: &mut [f64]) -> bool {
        let _ = (rows, eta, out);
        false
    }

    /// The family with the same mean and variance function, one predictor and no dispersion,
    /// whose value is minus half the deviance.
    fn quasi(&self) -> Option<Arc<dyn Family>> {
        None
    }

    /// Replaces `forms` by the conditions on a change of the row's predictors under which its
    /// log-likelihood never falls, however far the change goes. A predictor in no form is free.
    fn recession(&self, row: Row, forms: &mut Vec<Form>);

    /// The closed range of the first predictor outside which the mean is impossible.
    fn domain(&self) -> (f64, f64) {
        (f64::NEG_INFINITY, f64::INFINITY)
    }

    /// The logarithms of P(Y <= y) and P(Y > y). `None`, as below, for a quasi family.
    fn tails(&self, y: f64, eta: &[f64], weight: f64) -> Option<Tails> {
        let _ = (y, eta, weight);
        None
    }

    /// The logarithms of P(Y < y) and P(Y >= y).
    fn tails_before(&self, y: f64, eta: &[f64], weight: f64) -> Option<Tails> {
        let support = self.properties().support;
        let step =
            if support.is_discrete() { 0.5 / expectation::trials(support, weight) } else { 0.0 };
        self.tails(if y <= support.range().0 { f64::NEG_INFINITY } else { y - step }, eta, weight)
    }

    /// The least y whose lower tail reaches that of `tails`, which can be far out on either side.
    fn quantile_at(&self, tails: Tails, eta: &[f64], weight: f64) -> Option<f64> {
        let _ = (tails, eta, weight);
        None
    }

    /// The least y with P(Y <= y) >= `probability`.
    fn quantile(&self, probability: f64, eta: &[f64], weight: f64) -> Option<f64> {
        let valid = (0.0..=1.0).contains(&probability);
        if valid {
            self.quantile_at(Tails::from_lower(probability), eta, weight)
        } else {
            Some(f64::NAN)
        }
    }

    /// A random response.
    fn draw(&self, eta: &[f64], weight: f64, rng: &mut dyn Rng) -> Option<f64> {
        self.quantile(rng.sample(Open01), eta, weight)
    }

    /// Responses and their probabilities: a rule for any expectation over one row's response.
    fn outcomes(&self, eta: &[f64], weight: f64) -> Option<(Vec<f64>, Vec<f64>)> {
        expectation::outcomes(self, eta, weight)
    }

    /// The K linear predictors.
    fn predictors(&self) -> &[Predictor] {
        &self.properties().predictors
    }

    /// The link of the mean.
    fn link(&self) -> Link {
        self.properties().link
    }

    /// Whether one starting point is enough.
    fn is_concave(&self) -> bool {
        self.properties().concave
    }
}
