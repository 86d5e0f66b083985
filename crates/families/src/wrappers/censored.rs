//! A censored row contributes the probability of its interval in place of a density.
//! Source: Kalbfleisch and Prentice (2002), The Statistical Analysis of Failure Time Data, 3.2.

use std::sync::Arc;

use loglik_distributions::Tails;
use rand::Rng;

use crate::{
    BadRow, Censoring, Derivatives, Family, Form, Information, Properties, Row, Rows, Summary,
    Support, check, derivatives::each_index, expectation, laws::Censorable,
};

#[derive(Debug)]
pub(crate) struct Censored {
    base: Arc<dyn Censorable>,
    properties: Properties,
    /// The Tobit limits; infinite where there is none.
    below: f64,
    above: f64,
}

impl Censored {
    pub(crate) fn new(base: Arc<dyn Censorable>, censoring: Censoring) -> Self {
        let (below, above) = censoring.limits();
        let unknown = censoring == Censoring::Intervals;
        let information = if unknown { Information::Unknown } else { Information::Numerical };
        let plain = base.properties().clone();
        Self {
            base,
            properties: Properties { censoring, information, dispersion: None, ..plain },
            below,
            above,
        }
    }

    /// The row with the limits applied.
    #[inline]
    fn bounded(&self, row: Row) -> Row {
        let y = if row.y <= self.below { f64::NEG_INFINITY } else { row.y.min(self.above) };
        let upper = if row.upper >= self.above { f64::INFINITY } else { row.upper.max(self.below) };
        Row { y, upper, ..row }
    }

    /// The greatest bound that excludes `y` and nothing above it.
    #[inline]
    fn before(&self, y: f64) -> f64 {
        match self.properties.support {
            Support::Count => y.ceil() - 1.0,
            Support::NonNegative if y <= 0.0 => f64::NEG_INFINITY,
            _ => y,
        }
    }

    /// Evaluates the `chosen` rows, which are all exact or all censored, into their places.
    fn evaluate_some(
        &self,
        chosen: &[usize],
        exact: bool,
        rows: Rows,
        eta: &[&[f64]],
        out: &mut Derivatives,
    ) {
        if chosen.is_empty() {
            return;
        }
        let gather = |values: &[f64]| chosen.iter().map(|&i| values[i]).collect::<Vec<_>>();
        let (weight, gathered) = (rows.weight.map(gather), eta.iter().map(|eta| gather(eta)));
        let gathered: Vec<Vec<f64>> = gathered.collect();
        let eta: Vec<&[f64]> = gathered.iter().map(Vec::as_slice).collect();
        let weight = weight.as_deref();
        out.with_spare(|out, part| {
            if exact {
                let y = &gather(rows.y);
                self.base.evaluate(Rows { y, upper: None, weight }, &eta, out.order(), part);
            } else {
                let bounds = chosen.iter().map(|&i| self.bounded(rows.row(i)));
                let (y, upper): (Vec<_>, Vec<_>) =
                    bounds.map(|r| (self.before(r.y), r.upper)).unzip();
                let rows = Rows { y: &y, upper: Some(&upper), weight };
                self.base.intervals(rows, &eta, out.order(), part);
            }
            each_index(eta.len(), out.order(), |indices| {
                let to = out.get_mut(indices);
                chosen.iter().zip(part.get(indices)).for_each(|(&i, &x)| to[i] = x);
            });
        });
    }

    /// A value within the row's bounds, unless they are both open.
    fn typical(&self, row: Row) -> Option<f64> {
        let (low, high) = self.properties.support.range();
        match (row.y > low || row.y == row.upper, row.upper < high || row.y == row.upper) {
            (true, true) => Some(0.5 * (row.y + row.upper)),
            (true, false) => Some(row.y),
            (false, true) => Some(row.upper),
            (false, false) => None,
        }
    }
}

impl Family for Censored {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn evaluate(&self, rows: Rows, eta: &[&[f64]], order: usize, out: &mut Derivatives) {
        // Exact rows fill from the front and censored ones from the back, without a branch to miss.
        let (mut sorted, mut exact) = (vec![0; rows.len()], 0);
        for i in 0..rows.len() {
            let row = rows.row(i);
            let is_exact = (row.y == row.upper) & (row.y > self.below) & (row.y < self.above);
            sorted[exact] = i;
            sorted[rows.len() - 1 - (i - exact)] = i;
            exact += usize::from(is_exact);
        }
        out.reset(rows.len(), eta.len(), order);
        self.evaluate_some(&sorted[..exact], true, rows, eta, out);
        self.evaluate_some(&sorted[exact..], false, rows, eta, out);
    }

    fn expected(&self, rows: Rows, eta: &[&[f64]], out: &mut Derivatives) {
        if self.properties.information == Information::Unknown {
            self.base.expected(rows, eta, out);
        } else {
            expectation::expected(self, rows, eta, out);
        }
    }

    fn check(&self, rows: Rows) -> Result<(), BadRow> {
        let (low, high) = self.properties.support.range();
        let zero_is_possible = self.before(low) < low;
        check::each(rows, |row| {
            let row = self.bounded(row);
            if row.y == row.upper || row.weight < 0.0 {
                check::objection(&self.properties, row)
            } else if row.y > row.upper || row.y.is_nan() || row.upper.is_nan() {
                Some("its lower bound is above its upper bound; give the lower one first".into())
            } else if row.y.is_finite() && row.y < low {
                Some(format!("a bound is below {low}; leave it empty for an open end"))
            } else if row.y >= high || row.upper < low || (row.upper == low && !zero_is_possible) {
                let name = self.properties.name;
                Some(format!("its bounds hold no {name} response; correct or drop the row"))
            } else {
                None
            }
        })
    }

    fn summarise(&self, rows: Rows, frequency: Option<&[f64]>) -> Summary {
        let typical = (0..rows.len()).map(|i| self.typical(self.bounded(rows.row(i))));
        let counted = |(i, y): (usize, Option<f64>)| match y {
            Some(y) => (y, frequency.map_or(1.0, |frequency| frequency[i])),
            None => (0.0, 0.0),
        };
        let (y, frequency): (Vec<f64>, Vec<f64>) = typical.enumerate().map(counted).unzip();
        self.base.summarise(Rows { y: &y, upper: None, ..rows }, Some(&frequency))
    }

    fn start(&self, summary: &Summary) -> Vec<f64> {
        self.base.start(summary)
    }

    fn mean(&self, eta: &[&[f64]], weight: Option<&[f64]>, order: usize, out: &mut Derivatives) {
        self.base.mean(eta, weight, order, out);
    }

    fn variance(&self, eta: &[&[f64]], weight: Option<&[f64]>, out: &mut [f64]) {
        self.base.variance(eta, weight, out);
    }

    fn recession(&self, row: Row, forms: &mut Vec<Form>) {
        self.base.recession(self.bounded(row), forms);
    }

    fn domain(&self) -> (f64, f64) {
        self.base.domain()
    }

    fn tails(&self, y: f64, eta: &[f64], weight: f64) -> Option<Tails> {
        let latent = if y >= self.above { f64::INFINITY } else { y };
        self.base.tails(if y < self.below { f64::NEG_INFINITY } else { latent }, eta, weight)
    }

    fn tails_before(&self, y: f64, eta: &[f64], weight: f64) -> Option<Tails> {
        let latent = if y > self.above { f64::INFINITY } else { y };
        self.base.tails_before(
            if y <= self.below { f64::NEG_INFINITY } else { latent },
            eta,
            weight,
        )
    }

    fn quantile_at(&self, tails: Tails, eta: &[f64], weight: f64) -> Option<f64> {
        Some(self.base.quantile_at(tails, eta, weight)?.clamp(self.below, self.above))
    }

    fn draw(&self, eta: &[f64], weight: f64, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.base.draw(eta, weight, rng)?.clamp(self.below, self.above))
    }
}
