//! Exact derivatives, as further nodes of the graph.
//!
//! Source: Griewank and Walther (2008), Evaluating Derivatives, 2nd ed., chapter 7.

use std::collections::BTreeMap;

use super::graph::{Degree, Graph, Node, Op, Step};
use crate::{Error, Result};

/// The largest graph, with its derivatives.
const MOST_NODES: usize = 400_000;

/// The derivatives that are not zero: in each predictor or, of a linear node, in each parameter.
pub(super) type Gradient = Vec<(Node, Node)>;

impl Graph {
    pub(crate) fn check_size(&self) -> Result<()> {
        if self.size() <= MOST_NODES {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "the expression and its derivatives take more than {MOST_NODES} operations; let the \
             parameters enter through sums such as a + b * x, or use fewer"
        )))
    }

    /// The gradient of each of `outputs`.
    pub(super) fn gradients(&mut self, outputs: &[Node]) -> Result<Vec<Gradient>> {
        let mut known = vec![Gradient::new(); self.size()];
        for node in self.needed(outputs) {
            known[node] = self.gradient(node, &known);
            self.check_size()?;
        }
        Ok(outputs.iter().map(|&output| known[output].clone()).collect())
    }

    fn gradient(&mut self, node: Node, known: &[Gradient]) -> Gradient {
        let (zero, inputs) = (self.constant(0.0), self[node].inputs.clone());
        match self[node].op {
            _ if self[node].degree == Degree::Fixed => return Gradient::new(),
            Op::Parameter(_) | Op::Predictor => return vec![(node, self.constant(1.0))],
            Op::Step(_) => return Gradient::new(),
            Op::Select => {
                let mut branches: BTreeMap<Node, [Node; 2]> = BTreeMap::new();
                for (branch, &input) in inputs[1..].iter().enumerate() {
                    for &(leaf, slope) in &known[input] {
                        branches.entry(leaf).or_insert([zero; 2])[branch] = slope;
                    }
                }
                let chosen =
                    |(leaf, [yes, no]): (Node, [Node; 2])| (leaf, self.select(inputs[0], yes, no));
                return branches.into_iter().map(chosen).collect();
            }
            _ => {}
        }
        let mut paths: BTreeMap<Node, Vec<(f64, Node)>> = BTreeMap::new();
        for (place, &input) in inputs.iter().enumerate().filter(|(_, x)| !known[**x].is_empty()) {
            let partial = self.partial(node, place);
            for &(leaf, slope) in &known[input] {
                paths.entry(leaf).or_default().push((1.0, self.chain(partial, slope)));
            }
        }
        let sums = paths.into_iter().map(|(leaf, terms)| (leaf, self.sum(0.0, &terms)));
        sums.filter(|&(_, slope)| slope != zero).collect()
    }

    /// The derivative of `node` in its input at `place`.
    fn partial(&mut self, node: Node, place: usize) -> Node {
        let input = |graph: &Self, place: usize| graph[node].inputs[place];
        match self[node].op {
            Op::Sum(_, ref weights) => self.constant(weights[place].get()),
            Op::Multiply | Op::Chain => input(self, 1 - place),
            Op::Exp => node,
            Op::Log => self.reciprocal(input(self, 0)),
            Op::Reciprocal => {
                let square = self.chain(node, node);
                self.scale(-1.0, square)
            }
            Op::Power if place == 0 => {
                let lowered = self.sum(-1.0, &[(1.0, input(self, 1))]);
                let power = self.power(input(self, 0), lowered);
                self.chain(input(self, 1), power)
            }
            Op::Power => {
                // A power of zero does not change with its exponent.
                let (base, zero) = (input(self, 0), self.constant(0.0));
                let (vanishes, log) =
                    (self.step(Step::Equal, base, zero), self.push(Op::Log, &[base]));
                let log = self.select(vanishes, zero, log);
                self.chain(node, log)
            }
            Op::Apply(function, part) => {
                self.push(Op::Apply(function, part.derivative(place)), &self[node].inputs.clone())
            }
            _ => self.constant(0.0),
        }
    }
}
