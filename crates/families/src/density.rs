//! Makes a [`Family`] of one log-density that is written outside this crate.

use std::{fmt::Debug, sync::Arc};

use loglik_distributions::Real;

use crate::{
    Derivatives, Family, Form, Information, Link, Predictor, Properties, Role, Row, Rows, Summary,
    Support, Transform,
    engine::{
        chain,
        linked::Space,
        term::{Data, Inputs, Term},
    },
    expectation, recession,
};

/// A new response distribution, stated by its log-density. Exact derivatives and links follow.
///
/// ```
/// use loglik_families::{Density, Derivatives, Real, Rows, Support};
///
/// #[derive(Debug)]
/// struct Geometric;
///
/// impl Density for Geometric {
///     const NAME: &str = "geometric";
///     const SUPPORT: Support = Support::Count;
///
///     fn log_density<R: Real>(&self, y: f64, mean: R, _: [R; 2]) -> R {
///         mean.ln() * y - mean.ln_1p() * (y + 1.0)
///     }
/// }
///
/// let mut out = Derivatives::default();
/// Geometric.family(None).evaluate(Rows::new(&[3.0]), &[&[0.0]], 2, &mut out);
/// assert!((out.first(0)[0] - 1.0).abs() < 1e-12 && (out.second(0, 0)[0] + 1.0).abs() < 1e-12);
/// ```
pub trait Density: Debug + Send + Sync + Sized + 'static {
    /// The family's name in messages and tables.
    const NAME: &'static str;

    /// The values that the response can take, which decide the mean's range and the default link.
    const SUPPORT: Support = Support::Real;

    /// Up to two parameters besides the mean, each with the way from the whole line to its range.
    /// If the first is a [`Transform::Log`], it is the one that a formula for the scale models.
    const PARAMETERS: &'static [(&'static str, Transform)] = &[];

    /// The log-density of `y`, with its constants. `mean` is whatever the formula models through
    /// the link, and `parameters` are on their natural scale. NaN marks a point outside the domain.
    fn log_density<R: Real>(&self, y: f64, mean: R, parameters: [R; 2]) -> R;

    /// Where the parameters start, on their natural scale. By default a positive one starts at 1,
    /// and any other in the middle of its range.
    fn start(&self, _: &Summary) -> [f64; 2] {
        natural::<Self, _>([0.0; 2])
    }

    /// The family, with `link` or else the usual one for the support. A weight multiplies a row's
    /// log-likelihood. It has no expected information, variance, tails or draws.
    fn family(self, link: Option<Link>) -> Arc<dyn Family> {
        const { assert!(Self::PARAMETERS.len() <= 2, "a density has at most two parameters") };
        let predictor = |(place, &(name, transform)): (usize, &(&'static str, Transform))| {
            let is_scale = place == 0 && transform == Transform::Log;
            Predictor::new(if is_scale { Role::Scale } else { Role::Shape }, name, transform)
        };
        let constants: Vec<_> = Self::PARAMETERS.iter().enumerate().map(predictor).collect();
        let link = link.unwrap_or(match space::<Self>() {
            Space::Real => Link::Identity,
            Space::Positive => Link::Log,
            Space::Unit => Link::Logit,
        });
        let properties = Properties {
            concave: false,
            information: Information::Unknown,
            ..Properties::new(Self::NAME, link, Self::SUPPORT, &constants)
        };
        Arc::new(Stated { density: self, properties })
    }
}

#[inline(always)]
const fn space<D: Density>() -> Space {
    match D::SUPPORT {
        Support::Real => Space::Real,
        Support::Unit | Support::ClosedUnit | Support::Proportion => Space::Unit,
        _ => Space::Positive,
    }
}

#[inline(always)]
fn natural<D: Density, R: Real>(mut predictors: [R; 2]) -> [R; 2] {
    for (predictor, (_, transform)) in predictors.iter_mut().zip(D::PARAMETERS) {
        *predictor = transform.natural(*predictor);
    }
    predictors
}

#[derive(Debug)]
struct Stated<D> {
    density: D,
    properties: Properties,
}

/// The log-density, or else the mean, as a function of the predictors.
struct Part<'a, D, const LOG_DENSITY: bool>(&'a D);

impl<D: Density, const LOG_DENSITY: bool> Term for Part<'_, D, LOG_DENSITY> {
    const VARIABLES: usize = 1 + D::PARAMETERS.len();
    const LIKELIHOOD: bool = LOG_DENSITY;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, [eta, a, b]: [R; 3]) -> R {
        let mean = space::<D>().plain(data.mean(eta));
        if LOG_DENSITY { self.0.log_density(data.y(), mean, natural::<D, _>([a, b])) } else { mean }
    }
}

impl<D: Density> Family for Stated<D> {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        let term = Part::<D, true>(&self.density);
        space::<D>().differentiate(self.link(), &term, Inputs::of(rows, eta), order, out);
        chain::multiply(out, rows.weight);
    }

    /// A stand-in that serves a solver, as [`Information::Unknown`] allows.
    fn expected(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        expectation::score_products(self, rows, eta, out);
    }

    fn start(&self, summary: &Summary) -> Vec<f64> {
        let parameters = D::PARAMETERS.iter().zip(self.density.start(summary));
        let constants = parameters.map(|((_, transform), value)| transform.predictor(value));
        std::iter::once(summary.linked_mean(space::<D>(), self.link())).chain(constants).collect()
    }

    fn mean(&self, eta: &[&[f64]], _: Option<&[f64]>, order: usize, out: &mut Derivatives) {
        let (term, inputs) =
            (Part::<D, false>(&self.density), Inputs::new(eta[0].len(), eta, None));
        space::<D>().differentiate(self.link(), &term, inputs, order, out);
    }

    fn variance(&self, _: &[&[f64]], _: Option<&[f64]>, out: &mut [f64]) {
        out.fill(f64::NAN);
    }

    fn recession(&self, row: Row, forms: &mut Vec<Form>) {
        recession::of_mean(&self.properties, space::<D>(), row, forms);
    }

    fn domain(&self) -> (f64, f64) {
        space::<D>().domain(self.link())
    }
}
