//! The structures whose algebra has a closed form, in time linear in a group's rows.

use crate::group::Operation;

/// R = (1 - rho) I + rho 11', whose eigenvectors are the constant and the deviations from it.
#[derive(Clone, Debug)]
pub(crate) struct Exchangeable {
    rows: f64,
    /// The eigenvalue of the deviations.
    within: f64,
    /// The eigenvalue of the constant.
    between: f64,
}

impl Exchangeable {
    pub(crate) fn new(rho: f64, rows: usize) -> Option<Self> {
        let (rows, rho) = (rows as f64, if rows > 1 { rho } else { 0.0 });
        let (within, between) = (1.0 - rho, 1.0 + (rows - 1.0) * rho);
        (within > 0.0 && between > 0.0).then_some(Self { rows, within, between })
    }

    pub(crate) fn log_determinant(&self) -> f64 {
        (self.rows - 1.0) * self.within.ln() + self.between.ln()
    }

    pub(crate) fn log_determinant_slope(&self) -> f64 {
        (self.rows - 1.0) * (1.0 / self.between - 1.0 / self.within)
    }

    pub(crate) fn apply(&self, operation: Operation, values: &mut [f64]) {
        let [within, between] = match operation {
            Operation::Times => [self.within, self.between],
            Operation::Solve => [self.within, self.between].map(f64::recip),
            Operation::Colour => [self.within, self.between].map(f64::sqrt),
            Operation::Whiten => [self.within, self.between].map(|value| value.sqrt().recip()),
        };
        let mean = values.iter().sum::<f64>() / self.rows;
        values.iter_mut().for_each(|value| *value = within * (*value - mean) + between * mean);
    }

    pub(crate) fn derivative_times(values: &[f64], out: &mut [f64]) {
        let total: f64 = values.iter().sum();
        out.iter_mut().zip(values).for_each(|(out, value)| *out = total - value);
    }
}

/// A Markov chain: a row's correlation with an earlier one is the product of the links between.
#[derive(Clone, Debug)]
pub(crate) struct Chain(Vec<Link>);

/// The tie of one row to the one before. The first row's is zero.
#[derive(Clone, Copy, Debug)]
struct Link {
    correlation: f64,
    slope: f64,
    /// The standard deviation of the row, given the one before.
    innovation: f64,
}

impl Chain {
    /// Takes the correlation of each row with the next, and its derivative.
    pub(crate) fn new(neighbours: impl Iterator<Item = (f64, f64)>) -> Option<Self> {
        let link = |(correlation, slope): (f64, f64)| {
            let innovation = ((1.0 - correlation) * (1.0 + correlation)).sqrt();
            (innovation > 0.0).then_some(Link { correlation, slope, innovation })
        };
        [(0.0, 0.0)].into_iter().chain(neighbours).map(link).collect::<Option<_>>().map(Self)
    }

    pub(crate) fn log_determinant(&self) -> f64 {
        self.0.iter().map(|link| 2.0 * link.innovation.ln()).sum()
    }

    pub(crate) fn log_determinant_slope(&self) -> f64 {
        self.0
            .iter()
            .map(|link| -2.0 * link.correlation * link.slope / link.innovation.powi(2))
            .sum()
    }

    pub(crate) fn apply(&self, operation: Operation, values: &mut [f64]) {
        match operation {
            Operation::Whiten => self.whiten(values),
            Operation::Colour => self.colour(values),
            Operation::Solve => {
                self.whiten(values);
                let mut carried = 0.0;
                for (value, link) in values.iter_mut().zip(&self.0).rev() {
                    let own = *value / link.innovation;
                    (*value, carried) = (own - carried, link.correlation * own);
                }
            }
            Operation::Times => {
                let mut carried = 0.0;
                for (value, link) in values.iter_mut().zip(&self.0).rev() {
                    let total = *value + carried;
                    (*value, carried) = (link.innovation * total, link.correlation * total);
                }
                self.colour(values);
            }
        }
    }

    fn whiten(&self, values: &mut [f64]) {
        let mut before = 0.0;
        for (value, link) in values.iter_mut().zip(&self.0) {
            (*value, before) = ((*value - link.correlation * before) / link.innovation, *value);
        }
    }

    fn colour(&self, values: &mut [f64]) {
        let mut before = 0.0;
        for (value, link) in values.iter_mut().zip(&self.0) {
            *value = link.correlation * before + link.innovation * *value;
            before = *value;
        }
    }

    /// Rv is a forward and a backward recursion, which are differentiated as they run.
    pub(crate) fn derivative_times(&self, values: &[f64], out: &mut [f64]) {
        let (mut sum, mut change) = (0.0, 0.0);
        for ((out, value), link) in out.iter_mut().zip(values).zip(&self.0) {
            (sum, change) =
                (value + link.correlation * sum, link.slope * sum + link.correlation * change);
            *out = change;
        }
        (sum, change) = (0.0, 0.0);
        for ((out, value), link) in out.iter_mut().zip(values).zip(&self.0).rev() {
            *out += change;
            sum += value;
            (sum, change) = (link.correlation * sum, link.slope * sum + link.correlation * change);
        }
    }
}
