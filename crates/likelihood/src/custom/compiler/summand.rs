//! One term of a sum over rows, compiled with its derivatives.
//!
//! The program gives each row's derivatives in the predictors. The chain rule to the parameters is
//! then a few cross-products for each block, as in a regression.

use std::ops::Range;

use loglik_linalg::{Matrix, dot, sum};
use loglik_optim::{Order, Sums};

use super::calculus::Gradient;
use super::graph::{Graph, Node, Op};
use super::program::{Program, Workspace, absorbing_product};
use crate::Result;

/// The outputs are the value, the slopes of the predictors, the first derivatives, and the second.
#[derive(Clone, Debug)]
pub(crate) struct Summand {
    /// One for each [`Order`].
    programs: [Program; 3],
    /// The parameter of each slope.
    parameters: Vec<usize>,
    /// The slopes of each predictor.
    predictors: Vec<Range<usize>>,
    /// The predictors of each second derivative.
    pairs: Vec<(usize, usize)>,
}

impl Summand {
    /// `value` with its exact derivatives.
    pub(crate) fn new(graph: &mut Graph, value: Node) -> Result<Summand> {
        let (value, gradient) = differentiated(graph, value)?;
        let first: Vec<Node> = gradient.iter().map(|&(_, derivative)| derivative).collect();
        let mut second = Vec::new();
        for (k, row) in graph.gradients(&first)?.into_iter().enumerate() {
            let lower = row.into_iter().filter_map(|(predictor, derivative)| {
                let l = gradient[..=k].binary_search_by_key(&predictor, |entry| entry.0).ok()?;
                Some(((k, l), derivative))
            });
            second.extend(lower);
        }
        Summand::assemble(graph, value, &gradient, second)
    }

    /// Minus half the square of `residual`, with Gauss and Newton's curvature.
    pub(crate) fn squared(graph: &mut Graph, residual: Node) -> Result<Summand> {
        let (residual, jacobian) = differentiated(graph, residual)?;
        let mut minus_product = |a: Node, b: Node| {
            let product = graph.chain(a, b);
            graph.scale(-1.0, product)
        };
        let gradient: Gradient = jacobian
            .iter()
            .map(|&(predictor, slope)| (predictor, minus_product(residual, slope)))
            .collect();
        let pairs = (0..jacobian.len()).flat_map(|k| (0..=k).map(move |l| (k, l)));
        let second =
            pairs.map(|(k, l)| ((k, l), minus_product(jacobian[k].1, jacobian[l].1))).collect();
        let square = graph.multiply(residual, residual);
        let value = graph.scale(-0.5, square);
        Summand::assemble(graph, value, &gradient, second)
    }

    fn assemble(
        graph: &mut Graph,
        value: Node,
        gradient: &Gradient,
        second: Vec<((usize, usize), Node)>,
    ) -> Result<Summand> {
        let linear: Vec<Node> = gradient.iter().map(|&(at, _)| graph[at].inputs[0]).collect();
        let (mut outputs, mut parameters, mut predictors) = (vec![value], Vec::new(), Vec::new());
        for slopes in graph.gradients(&linear)? {
            let first = parameters.len();
            for (parameter, slope) in slopes {
                if let Op::Parameter(index) = graph[parameter].op {
                    parameters.push(index);
                    outputs.push(slope);
                }
            }
            predictors.push(first..parameters.len());
        }
        outputs.extend(gradient.iter().map(|&(_, derivative)| derivative));
        let (pairs, second): (Vec<_>, Vec<_>) = second.into_iter().unzip();
        let ends = [1, outputs.len(), outputs.len() + second.len()];
        outputs.extend(second);
        let programs = ends.map(|end| Program::new(graph, &outputs[..end]));
        Ok(Summand { programs, parameters, predictors, pairs })
    }

    /// Roughly the operations that one row takes.
    pub(crate) fn cost(&self) -> usize {
        100 + 10 * self.pairs.len() + self.parameters.len().pow(2)
    }

    /// Prepares to run at `theta` on blocks of at most `rows` rows.
    pub(crate) fn at(&self, theta: &[f64], order: Order, rows: usize) -> Workspace<'_> {
        self.programs[order as usize].at(theta, rows)
    }

    /// Adds a block's `outputs` to `sums`, as far as they go, counting each row `weights` times.
    /// Of the information, only the lower triangle is added to.
    pub(crate) fn accumulate(&self, outputs: &[&[f64]], weights: Option<&[f64]>, sums: &mut Sums) {
        let (mut counted, mut product) = (Vec::new(), Vec::new());
        sums.value += sum(weighted(outputs[0], weights, &mut counted));
        let Some((slopes, derivatives)) = outputs[1..].split_at_checked(self.parameters.len())
        else {
            return;
        };
        for (predictor, first) in self.predictors.iter().zip(derivatives) {
            let first = weighted(first, weights, &mut counted);
            for i in predictor.clone() {
                sums.gradient[self.parameters[i]] += dot(first, slopes[i]);
            }
        }
        let Some(information) = &mut sums.information else { return };
        for (&(k, l), second) in self.pairs.iter().zip(&derivatives[self.predictors.len()..]) {
            let second = weighted(second, weights, &mut counted);
            for i in self.predictors[k].clone() {
                product.clear();
                product.extend(second.iter().zip(slopes[i]).map(|(w, x)| w * x));
                for j in self.predictors[l].clone().take_while(|&j| j <= i) {
                    let (a, b) = (self.parameters[i], self.parameters[j]);
                    // A parameter in two predictors meets itself on both sides of the diagonal.
                    let times = if a == b && i != j { 2.0 } else { 1.0 };
                    information[(a.max(b), a.min(b))] -= times * dot(&product, slopes[j]);
                }
            }
        }
    }

    /// Each row's gradient, in a column, from the `outputs` of [`Order::Gradient`].
    pub(crate) fn scores(&self, outputs: &[&[f64]], dimension: usize) -> Matrix {
        let mut scores = Matrix::zeros(dimension, outputs[0].len());
        let (slopes, first) = outputs[1..].split_at(self.parameters.len());
        for (predictor, first) in self.predictors.iter().zip(first) {
            for i in predictor.clone() {
                for (row, (first, slope)) in first.iter().zip(slopes[i]).enumerate() {
                    scores[(self.parameters[i], row)] += first * slope;
                }
            }
        }
        scores
    }
}

/// `node`, with its derivative in each predictor.
fn differentiated(graph: &mut Graph, node: Node) -> Result<(Node, Gradient)> {
    let node = graph.opaque(node);
    Ok((node, graph.gradients(&[node])?.concat()))
}

fn weighted<'a>(values: &'a [f64], weights: Option<&[f64]>, out: &'a mut Vec<f64>) -> &'a [f64] {
    let Some(weights) = weights else { return values };
    out.clear();
    out.extend(values.iter().zip(weights).map(|(&x, &weight)| absorbing_product(x, weight)));
    out
}
