//! The log-likelihood of independent rows: a family over its predictors, as an objective.

use std::f64::consts::LN_2;
use std::ops::Range;
use std::sync::OnceLock;

use loglik_blocks::BLOCK_ROWS;
use loglik_families::{Derivatives, Family, Rows};
use loglik_linalg::{Cholesky, Matrix, Pass, sum};
use loglik_optim::{Objective, Order, Sums};

use crate::regression::counted;
use crate::{Accumulator, Loaded, Predictors};

/// The sum over rows of a family's log-likelihood.
#[derive(Clone, Copy)]
pub struct Likelihood<'a> {
    /// The distribution of a row.
    pub family: &'a dyn Family,
    /// Its linear predictors.
    pub predictors: &'a Predictors,
    /// The responses and prior weights of all the rows.
    pub response: Rows<'a>,
    /// How many times each row counts.
    pub frequency: Option<&'a [f64]>,
    /// Whether to sum over an evenly spaced sample of the rows only.
    pub(crate) sampled: bool,
    /// Keeps the information of a linear model, which is the same everywhere.
    pub(crate) fixed_information: Option<&'a OnceLock<Matrix>>,
}

/// One block of rows during a pass.
pub struct RowBlock<'a> {
    /// The rows.
    pub rows: Range<usize>,
    /// Their designs.
    pub loaded: &'a Loaded,
    /// Their predictors.
    pub eta: &'a [&'a [f64]],
    /// Their responses.
    pub response: Rows<'a>,
    /// Their frequencies.
    pub frequency: Option<&'a [f64]>,
    /// Room for the family to write in.
    pub derivatives: &'a mut Derivatives,
}

impl<'a> Likelihood<'a> {
    /// The likelihood of all the rows.
    pub fn new(
        family: &'a dyn Family,
        predictors: &'a Predictors,
        response: Rows<'a>,
        frequency: Option<&'a [f64]>,
    ) -> Self {
        Self { family, predictors, response, frequency, sampled: false, fixed_information: None }
    }

    /// The same rows under another family and other predictors.
    pub fn with<'b>(&self, family: &'b dyn Family, predictors: &'b Predictors) -> Likelihood<'b>
    where
        'a: 'b,
    {
        Likelihood::new(family, predictors, self.response, self.frequency)
    }

    /// The number of rows, or the sum of their frequencies.
    pub fn nobs(&self) -> f64 {
        self.frequency.map_or(self.response.len() as f64, sum)
    }

    /// The likelihood of a sample of the rows, with the number of rows that each of them stands
    /// for, if there are so many that a start from a sample pays.
    pub fn sample(&self) -> Option<(Self, f64)> {
        let sample =
            self.predictors.pass(false).sample(self.dimension()).filter(|_| !self.sampled)?;
        let ratio = self.predictors.rows() as f64 / sample.rows() as f64;
        Some((Self { sampled: true, fixed_information: None, ..*self }, ratio))
    }

    /// Visits every block at `theta` in parallel, and merges the results in row order.
    /// `information` says whether a visit costs as much as X'WX does.
    pub fn fold<S: Send>(
        &self,
        theta: &[f64],
        information: bool,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, RowBlock<'_>) + Sync,
        merge: impl Fn(S, S) -> S + Sync,
    ) -> S {
        let start = || (start(), Loaded::default(), Derivatives::default());
        let visit = |(state, loaded, derivatives): &mut (S, Loaded, Derivatives),
                     rows: Range<usize>| {
            self.predictors.load(rows.clone(), theta, loaded);
            let response = self.response.slice(rows.clone());
            let frequency = self.frequency.map(|all| &all[rows.clone()]);
            visit(
                state,
                RowBlock { rows, loaded, eta: &loaded.eta(), response, frequency, derivatives },
            );
        };
        self.pass(information)
            .fold(start, visit, |left, right| (merge(left.0, right.0), left.1, left.2))
            .0
    }

    fn pass(&self, information: bool) -> Pass {
        let all = self.predictors.pass(information);
        all.sample(self.dimension()).filter(|_| self.sampled).unwrap_or(all)
    }

    /// Sums whatever `add` adds for each block.
    pub fn accumulate(
        &self,
        theta: &[f64],
        order: Order,
        add: impl Fn(&mut Accumulator<'_>, RowBlock<'_>) + Sync,
    ) -> Sums {
        let start = || Accumulator::new(self.predictors, order);
        self.fold(
            theta,
            order == Order::Hessian,
            start,
            |sums, block| add(sums, block),
            Accumulator::merge,
        )
        .finish()
    }

    /// Fisher's information, exactly.
    pub fn expected(&self, theta: &[f64]) -> Matrix {
        self.curvature(theta, |block| {
            self.family.expected(block.response, block.eta, block.derivatives)
        })
    }

    /// Gives the leverages of a block at `theta`: those of the last weighted least-squares step for
    /// the mean. None if the mean's information is singular.
    pub fn leverages(&self, theta: &[f64]) -> Option<impl Fn(&mut RowBlock<'_>) -> Vec<f64>> {
        let mean = Vec::from_iter(self.predictors.coordinates(0));
        let inverse = Cholesky::new(&self.expected(theta).select(&mean, &mean))?.inverse();
        Some(move |block: &mut RowBlock<'_>| {
            self.family.expected(block.response, block.eta, block.derivatives);
            let forms = block.loaded.block(0).bilinear_forms(&inverse, block.loaded.block(0));
            forms
                .iter()
                .zip(block.derivatives.second(0, 0))
                .map(|(form, second)| -form * second)
                .collect()
        })
    }

    fn curvature(&self, theta: &[f64], second: impl Fn(&mut RowBlock<'_>) + Sync) -> Matrix {
        if let Some(known) = self.fixed_information.and_then(OnceLock::get) {
            return known.clone();
        }
        let sums = self.accumulate(theta, Order::Hessian, |sums, mut block| {
            second(&mut block);
            sums.add_second_derivatives(block.loaded, block.derivatives, block.frequency);
        });
        sums.information.unwrap_or_default()
    }

    /// Whether the family has a deviance.
    pub(crate) fn has_deviance(&self) -> bool {
        let eta = vec![&[][..]; self.predictors.count()];
        self.family.unit_deviance(self.response.slice(0..0), &eta, &mut [])
    }

    /// The unscaled deviance, if the family has one.
    pub fn deviance(&self, theta: &[f64]) -> Option<f64> {
        let total = self.total(theta, |block, out| {
            if !self.family.unit_deviance(block.response, block.eta, out) {
                out.fill(f64::NAN);
            }
        });
        total.is_finite().then_some(total.max(0.0))
    }

    /// Pearson's statistic: the sum of squared residuals, each over its variance.
    pub fn pearson(&self, theta: &[f64]) -> f64 {
        self.total(theta, |block, out| {
            self.family.variance(block.eta, block.response.weight, out);
            self.family.mean(block.eta, block.response.weight, 0, block.derivatives);
            for ((out, y), mean) in
                out.iter_mut().zip(block.response.y).zip(block.derivatives.value())
            {
                *out = if y == mean { 0.0 } else { (y - mean).powi(2) / *out };
            }
        })
    }

    /// The sum of one number for each row, with its frequency.
    fn total(&self, theta: &[f64], each: impl Fn(&mut RowBlock<'_>, &mut [f64]) + Sync) -> f64 {
        let add = |total: &mut f64, mut block: RowBlock<'_>| {
            let out = &mut [0.0; BLOCK_ROWS][..block.rows.len()];
            each(&mut block, out);
            *total += sum(counted(out, block.frequency, &mut Vec::new()));
        };
        self.fold(theta, false, || 0.0, add, |a, b| a + b)
    }
}

impl Objective for Likelihood<'_> {
    fn dimension(&self) -> usize {
        self.predictors.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let known =
            self.fixed_information.and_then(OnceLock::get).filter(|_| order == Order::Hessian);
        if let Some(known) = known {
            return Sums {
                information: Some(known.clone()),
                ..self.evaluate(theta, Order::Gradient)
            };
        }
        let sums = self.accumulate(theta, order, |sums, block| {
            if !sums.is_outside() {
                self.family.evaluate(block.response, block.eta, order as usize, block.derivatives);
                sums.add(block.loaded, block.derivatives, block.frequency);
            }
        });
        if !sums.value.is_finite() {
            return Sums::outside();
        }
        if let (Some(cell), Some(information)) = (self.fixed_information, &sums.information) {
            cell.get_or_init(|| information.clone());
        }
        sums
    }

    fn recedes(&self, theta: &[f64], value: f64) -> bool {
        // The proof takes a pass, and so waits until the rows' chances multiply to more than a half.
        // With few rows the solver's own way to the limit costs nothing.
        value > -LN_2 && self.sample().is_some() && self.separates(theta)
    }

    fn expected_information(&self, theta: &[f64]) -> Option<Matrix> {
        Some(self.curvature(theta, |block| {
            self.family.scoring(block.response, block.eta, block.derivatives)
        }))
    }
}
