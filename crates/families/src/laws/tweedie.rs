//! The Tweedie family, with a given or an estimated power.

use loglik_distributions::{self as distributions, Positive, Real, Standard, TweedieSeries};

use super::{Law, Normaliser, continuous::power_start, weighted};
use crate::{
    Derivatives, Information, Limit, Link, Predictor, Properties, Role, Rows, Summary, Support,
    Transform, Weights,
    engine::{
        lanes::Column,
        linked::{Space, positive},
        term::{Data, Inputs, Term, differentiate},
    },
    quasi::{Variance, VarianceFunction, functions},
};

/// The Tweedie family. Its constants are ln phi and, if there are two, the log odds of power - 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tweedie<const CONSTANTS: usize> {
    /// The given power, or the start of an estimated one.
    power: f64,
    log_odds: f64,
}

impl<const CONSTANTS: usize> Tweedie<CONSTANTS> {
    pub(crate) fn new(power: f64) -> Self {
        Self { power, log_odds: Transform::Power.predictor(power) }
    }

    /// The power's log odds, held where the power is 1 or 2 to thirteen digits.
    #[inline(always)]
    fn log_odds<R: Real>(&self, constants: [R; 2]) -> R {
        if CONSTANTS == 2 { constants[1].within(-30.0, 30.0) } else { self.log_odds.into() }
    }
}

impl<const CONSTANTS: usize> Law for Tweedie<CONSTANTS> {
    const CONSTANTS: usize = CONSTANTS;
    const SPACE: Space = Space::Positive;
    const WEIGHTS: Weights = Weights::Precision;
    const NORMALISER: Normaliser = Normaliser::ByRow;

    type Distribution<R: Real> = distributions::Tweedie<R>;

    #[inline(always)]
    fn at<R: Real>(&self, mean: [R; 2], constants: [R; 2], weight: f64) -> Self::Distribution<R> {
        let power = Standard::Logistic.log_tails(self.log_odds(constants));
        distributions::Tweedie::new(positive(mean), weighted(constants[0], weight, -1.0), power)
    }

    fn tabulate(
        &self,
        rows: Rows,
        constants: &[&[f64]],
        order: usize,
        out: &mut Derivatives,
    ) -> bool {
        let power = constants.get(1).copied().unwrap_or(&[]);
        let log_odds = self.log_odds([0.0, power.first().copied().unwrap_or(0.0)]);
        if order > 2 || power.iter().any(|&x| x != power[0]) {
            return false;
        }
        let (term, inputs) = (Tabulated(*self), Inputs::of(rows, constants));
        let mut ln_rates = vec![0.0; rows.len()];
        inputs.map(
            &mut ln_rates,
            #[inline(always)]
            |data| [term.arguments(data, data.variables())[0]],
        );
        let mut series = TweedieSeries::new(Positive::from_ln(-log_odds), order);
        let mut jets = [(); 6].map(|()| vec![0.0; rows.len()]);
        for i in (0..rows.len()).filter(|&i| rows.y[i] > 0.0) {
            jets.iter_mut().zip(series.at(ln_rates[i])).for_each(|(jet, part)| jet[i] = part);
        }
        let jets =
            std::array::from_fn(|i| jets.get(i).map_or(Column::ZERO, |jet| Column::Values(jet)));
        differentiate(&term, &inputs.with_jets(jets), order, out);
        true
    }

    fn properties(&self, link: Link) -> Properties {
        let power = Predictor::new(Role::Shape, "power", Transform::Power);
        let constants = [
            Predictor::scale("phi", Limit::Unbounded, Limit::Diverges),
            // At power 1 the response lies on a lattice, so counts have an infinite density.
            Predictor { lower: Limit::Unbounded, upper: Limit::Boundary, ..power },
        ];
        Properties {
            weights: Self::WEIGHTS,
            concave: link == Link::Log,
            information: Information::Numerical,
            ..Properties::new("tweedie", link, Support::NonNegative, &constants[..CONSTANTS])
        }
    }

    fn start(&self, link: Link, summary: &Summary) -> [f64; 3] {
        let (mean, dispersion) = power_start(link, summary, self.power);
        [mean, dispersion, self.log_odds]
    }

    #[inline(always)]
    fn half_deviance(&self, y: f64, mean: [f64; 2], constants: [f64; 2]) -> Option<f64> {
        let power = Transform::Power.natural(self.log_odds(constants));
        Some(functions::Power(power).half_deviance(y, mean))
    }

    fn variance(&self) -> Option<Variance> {
        (CONSTANTS == 1).then_some(Variance::Power(self.power))
    }
}

/// The normaliser, from the series and its derivatives as [`TweedieSeries`] gives them.
struct Tabulated<const CONSTANTS: usize>(Tweedie<CONSTANTS>);

impl<const CONSTANTS: usize> Tabulated<CONSTANTS> {
    /// The logarithms of the series' rate and shape.
    #[inline(always)]
    fn arguments<R: Real>(&self, data: Data, [phi, power, _]: [R; 3]) -> [R; 2] {
        let law = self.0.at([0.0.into(); 2], [phi, power], data.weight());
        [law.ln_rate(Real::ln(data.y()).into()), law.shape().ln]
    }
}

impl<const CONSTANTS: usize> Term for Tabulated<CONSTANTS> {
    const VARIABLES: usize = CONSTANTS;

    #[inline(always)]
    fn at<R: Real>(&self, data: Data, constants: [R; 3]) -> R {
        let [value, r, s, rr, rs, ss, ..] = data.jets();
        let [rate, shape] = self.arguments(data, constants);
        let cross = (rate - rate.value()) * (shape - shape.value()) * rs;
        let series = rate.lift([value, r, rr, 0.0]) + shape.lift([0.0, s, ss, 0.0]) + cross;
        R::select(data.y() > 0.0, series - Real::ln(data.y()), 0.0.into())
    }
}
