//! Families that state only a mean and a variance function. Their value is minus half the deviance.
//! Source: Wedderburn (1974), Biometrika 61.

pub(crate) mod functions;
mod user;

use std::{fmt::Debug, marker::PhantomData, sync::Arc};

use loglik_distributions::Real;
use num_dual::Dual64;

pub(crate) use self::user::UserVariance;
use crate::{
    BadRow, Derivatives, Family, Form, Link, Properties, Row, Rows, Summary, Support, Weights,
    check,
    engine::{
        linked::Space,
        term::{Data, Inputs, Term, finite},
    },
    recession,
};

/// A variance function V, with the mean given in the two forms of its space.
pub(crate) trait VarianceFunction: Debug + Send + Sync + 'static {
    const SPACE: Space;

    fn variance(&self, mean: [f64; 2]) -> f64;

    /// The integral of (t - y) / V(t) from y to the mean.
    fn half_deviance<R: Real>(&self, y: f64, mean: [R; 2]) -> R;

    /// The mean's squared slope over its variance.
    #[inline(always)]
    fn information(&self, mean: [Dual64; 2]) -> f64 {
        mean[0].eps.square() / self.variance([mean[0].re, mean[1].re])
    }

    /// Why a response in the family's support still cannot be taken.
    fn objection(&self, _y: f64) -> Option<&'static str> {
        None
    }
}

/// The variance functions of the catalogue.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Variance {
    /// mu^power.
    Power(f64),
    /// mu (1 - mu).
    Binary,
}

impl Variance {
    pub(crate) fn family(self, name: &'static str, link: Link) -> Arc<dyn Family> {
        let support = match self {
            Variance::Binary => Support::ClosedUnit,
            Variance::Power(0.0) => Support::Real,
            Variance::Power(..2.0) => Support::NonNegative,
            Variance::Power(_) => Support::Positive,
        };
        let plain = Properties::new(name, link, support, &[]);
        let properties = Properties { concave: self.is_concave(link), ..plain };
        match self {
            Variance::Binary => family(functions::Binary, properties),
            Variance::Power(0.0) => family(functions::Constant, properties),
            Variance::Power(1.0) => family(functions::Linear, properties),
            Variance::Power(2.0) => family(functions::Square, properties),
            Variance::Power(3.0) => family(functions::Cube, properties),
            Variance::Power(power) => family(functions::Power(power), properties),
        }
    }

    /// Whether the quasi-likelihood is concave in the predictor (Wedderburn 1976, Biometrika 63).
    pub(crate) fn is_concave(self, link: Link) -> bool {
        let Variance::Power(power) = self else {
            return !matches!(link, Link::Cauchit | Link::Inverse | Link::InverseSquared);
        };
        match link {
            Link::Identity => power <= 1.0,
            Link::Sqrt => (0.5..=1.5).contains(&power),
            Link::Log => (1.0..=2.0).contains(&power),
            Link::Inverse => (2.0..=3.0).contains(&power),
            Link::InverseSquared => (3.0..=4.0).contains(&power),
            _ => false,
        }
    }
}

pub(crate) fn family(function: impl VarianceFunction, properties: Properties) -> Arc<dyn Family> {
    let properties = Properties { likelihood: false, weights: Weights::Precision, ..properties };
    Arc::new(Quasi { function, properties })
}

#[derive(Debug)]
struct Quasi<V> {
    function: V,
    properties: Properties,
}

impl<V: VarianceFunction> Term for Quasi<V> {
    const VARIABLES: usize = 1;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, [eta, ..]: [R; 3]) -> R {
        let value = self.function.half_deviance(data.y(), data.mean(eta)) * -data.weight();
        R::select(data.weight() == 0.0, 0.0.into(), value)
    }
}

struct Mean<V>(PhantomData<V>);

impl<V: VarianceFunction> Term for Mean<V> {
    const VARIABLES: usize = 1;
    const LIKELIHOOD: bool = false;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, [eta, ..]: [R; 3]) -> R {
        V::SPACE.plain(data.mean(eta))
    }
}

impl<V: VarianceFunction> Family for Quasi<V> {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        V::SPACE.differentiate(self.link(), self, Inputs::of(rows, eta), order, out);
    }

    fn expected(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        V::SPACE.with_inputs(self.link(), Inputs::of(rows, eta), out, |inputs, out| {
            inputs.map(
                out.dense_seconds(rows.len(), 1),
                #[inline(always)]
                |data| {
                    let mean = data.mean(Dual64::new(0.0, 1.0));
                    [finite(-data.weight() * self.function.information(mean))]
                },
            );
        });
    }

    fn check(&self, rows: Rows) -> Result<(), BadRow> {
        check::responses(&self.properties, rows)?;
        check::each(rows, |row| self.function.objection(row.y).map(str::to_owned))
    }

    fn start(&self, summary: &Summary) -> Vec<f64> {
        vec![summary.linked_mean(V::SPACE, self.link())]
    }

    fn mean(&self, eta: &[&[f64]], _: Option<&[f64]>, order: usize, out: &mut Derivatives) {
        V::SPACE.differentiate(
            self.link(),
            &Mean::<V>(PhantomData),
            Inputs::new(eta[0].len(), eta, None),
            order,
            out,
        );
    }

    fn variance(&self, eta: &[&[f64]], weight: Option<&[f64]>, out: &mut [f64]) {
        let inputs = Inputs::new(eta[0].len(), eta, weight);
        V::SPACE.map(
            self.link(),
            inputs,
            out,
            #[inline(always)]
            |data| [self.function.variance(data.mean(0.0)) / data.weight()],
        );
    }

    fn unit_deviance(&self, rows: Rows, eta: &[&[f64]], out: &mut [f64]) -> bool {
        minus_twice_value(self, rows, eta, out)
    }

    fn recession(&self, row: Row, forms: &mut Vec<Form>) {
        recession::of_mean(&self.properties, V::SPACE, row, forms);
    }

    fn domain(&self) -> (f64, f64) {
        V::SPACE.domain(self.link())
    }
}

/// The deviance of a family whose value is 0 at a perfect fit.
pub(crate) fn minus_twice_value(
    family: &dyn Family,
    rows: Rows,
    eta: &[&[f64]],
    out: &mut [f64],
) -> bool {
    let mut values = Derivatives::default();
    family.evaluate(rows, eta, 0, &mut values);
    out.iter_mut().zip(values.value()).for_each(|(to, value)| *to = (-2.0 * value).max(0.0));
    true
}
