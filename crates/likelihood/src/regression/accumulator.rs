//! Carries derivatives in the linear predictors over to the coefficients, by the chain rule.

use loglik_families::Derivatives;
use loglik_linalg::{Matrix, Products};
use loglik_optim::{Order, Sums};

use super::{Loaded, Predictors};

/// Running sums of X'v and X'WX over blocks, for every predictor and pair of predictors.
pub struct Accumulator<'a> {
    predictors: &'a Predictors,
    order: Order,
    value: f64,
    gradient: Vec<f64>,
    /// The lower triangle of pairs, by rows. A pair that no row weighs takes no memory.
    products: Vec<Option<Products>>,
    scratch: Vec<f64>,
}

impl<'a> Accumulator<'a> {
    /// The sums over no rows.
    pub fn new(predictors: &'a Predictors, order: Order) -> Self {
        let pairs = if order == Order::Hessian {
            predictors.count() * (predictors.count() + 1) / 2
        } else {
            0
        };
        let gradient = vec![0.0; if order == Order::Value { 0 } else { predictors.dimension() }];
        Self {
            predictors,
            order,
            value: 0.0,
            gradient,
            products: vec![None; pairs],
            scratch: Vec::new(),
        }
    }

    /// Adds a block's derivatives, each row counting `frequency` times.
    pub fn add(&mut self, loaded: &Loaded, derivatives: &Derivatives, frequency: Option<&[f64]>) {
        let mut scratch = std::mem::take(&mut self.scratch);
        self.value += loglik_linalg::sum(counted(derivatives.value(), frequency, &mut scratch));
        for k in 0..if self.order == Order::Value { 0 } else { self.predictors.count() } {
            self.add_score(loaded, k, counted(derivatives.first(k), frequency, &mut scratch));
        }
        self.scratch = scratch;
        if self.order == Order::Hessian {
            self.add_second_derivatives(loaded, derivatives, frequency);
        }
    }

    /// Adds only the second derivatives of a block.
    pub fn add_second_derivatives(
        &mut self,
        loaded: &Loaded,
        derivatives: &Derivatives,
        frequency: Option<&[f64]>,
    ) {
        let mut scratch = std::mem::take(&mut self.scratch);
        for k in 0..self.predictors.count() {
            for l in (0..=k).filter(|&l| !derivatives.is_zero(&[k, l])) {
                self.add_second(
                    loaded,
                    (k, l),
                    counted(derivatives.second(k, l), frequency, &mut scratch),
                );
            }
        }
        self.scratch = scratch;
    }

    /// Adds each row's derivative in predictor `k` to the gradient.
    pub fn add_score(&mut self, loaded: &Loaded, k: usize, first: &[f64]) {
        loaded
            .block(k)
            .add_transposed_times(first, &mut self.gradient[self.predictors.coordinates(k)]);
    }

    /// Subtracts each row's second derivative in predictors `k >= l` from the information.
    pub fn add_second(&mut self, loaded: &Loaded, (k, l): (usize, usize), second: &[f64]) {
        let width = |k| self.predictors.design(k).width();
        let products = self.products[k * (k + 1) / 2 + l].get_or_insert_with(|| {
            if self.predictors.share_design(k, l) {
                Products::symmetric(width(k))
            } else {
                Products::between(width(k), width(l))
            }
        });
        products.add(loaded.block(k), second, loaded.block(l));
    }

    /// Whether a row so far lies outside the domain.
    pub(crate) fn is_outside(&self) -> bool {
        !self.value.is_finite()
    }

    /// The sums over the rows of both.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.value += other.value;
        loglik_linalg::axpy(1.0, &other.gradient, &mut self.gradient);
        for (sum, term) in self.products.iter_mut().zip(other.products) {
            *sum = sum.take().into_iter().chain(term).reduce(Products::merge);
        }
        self
    }

    /// The value, the gradient and the information, as far as the order goes.
    pub fn finish(self) -> Sums {
        let mut information =
            (self.order == Order::Hessian).then(|| hessian(self.predictors, self.products));
        information.iter_mut().for_each(|hessian| hessian.scale(-1.0));
        Sums { value: self.value, gradient: self.gradient, information }
    }
}

fn hessian(predictors: &Predictors, mut products: Vec<Option<Products>>) -> Matrix {
    if let Some(only) = products.pop_if(|_| predictors.count() == 1).flatten() {
        return only.finish();
    }
    let mut hessian = Matrix::zeros(predictors.dimension(), predictors.dimension());
    let pairs = (0..predictors.count()).flat_map(|k| (0..=k).map(move |l| (k, l)));
    let start = |k| predictors.coordinates(k).start;
    for ((k, l), products) in pairs.zip(products) {
        if let Some(products) = products {
            hessian.set_block(start(k), start(l), &products.finish());
        }
    }
    hessian.mirror_lower();
    hessian
}

/// Each value times its frequency. A row that does not count adds nothing, even if it is infinite.
pub fn counted<'a>(
    values: &'a [f64],
    frequency: Option<&[f64]>,
    scratch: &'a mut Vec<f64>,
) -> &'a [f64] {
    let Some(frequency) = frequency else { return values };
    scratch.clear();
    scratch.extend(
        values
            .iter()
            .zip(frequency)
            .map(|(value, &times)| if times == 0.0 { 0.0 } else { value * times }),
    );
    scratch
}
