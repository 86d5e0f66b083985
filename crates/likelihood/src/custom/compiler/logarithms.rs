//! Logarithms of probabilities and densities, taken without forming the numbers themselves.
//!
//! `log(1 - pnorm(z))` and the logarithm of a mixture then keep their digits far into the tails.
//! Source: Mächler (2012), Accurately computing log(1 - exp(-|a|)).

use loglik_distributions::{Named, Tails};

use super::functions::{Function, Part};
use super::graph::{Graph, Node, Op, Step};

/// How far into a product to look for exponentials.
const DEPTH: usize = 6;

/// `factor * exp(exponent)`.
#[derive(Clone, Copy)]
struct Scaled {
    factor: Node,
    exponent: Node,
}

impl Graph {
    pub(crate) fn log(&mut self, node: Node) -> Node {
        let zero = self.constant(0.0);
        let whole = self.scaled(node, DEPTH);
        if whole.exponent != zero {
            let rest =
                self.log_of_sum(whole.factor).unwrap_or_else(|| self.plain_log(whole.factor));
            return self.add(rest, whole.exponent);
        }
        self.log_of_sum(node).unwrap_or_else(|| self.plain_log(node))
    }

    fn plain_log(&mut self, node: Node) -> Node {
        match self.as_constant(node) {
            Some(value) => self.constant(value.ln()),
            None => self.push(Op::Log, &[node]),
        }
    }

    /// The logarithm of a sum in which some term is an exponential.
    fn log_of_sum(&mut self, node: Node) -> Option<Node> {
        let (constant, terms) = self.as_sum(node)?;
        let (zero, one, minus_one) = (self.constant(0.0), self.constant(1.0), self.constant(-1.0));
        let mut parts = Vec::new();
        if constant != 0.0 {
            parts.push(Scaled { factor: self.constant(constant), exponent: zero });
        }
        for (weight, term) in terms {
            let Scaled { factor, exponent } = self.scaled(term, DEPTH);
            parts.push(Scaled { factor: self.scale(weight, factor), exponent });
        }
        if parts.iter().all(|part| part.exponent == zero) {
            return None;
        }
        parts.sort_by_key(|part| part.factor != one);
        if let [whole, part] = parts[..]
            && (whole.factor, part.factor) == (one, minus_one)
        {
            let gap = self.subtract(part.exponent, whole.exponent);
            let share = self.apply(Function::Log1mExp, &[gap]);
            return Some(self.add(whole.exponent, share));
        }
        let exponents = parts.iter().map(|part| part.exponent);
        let shift = exponents.reduce(|a, b| self.step(Step::Shift, a, b))?;
        let mut shifted = Vec::new();
        for Scaled { factor, exponent } in parts {
            let exponent = self.subtract(exponent, shift);
            let size = self.exp(exponent);
            shifted.push((1.0, self.multiply(factor, size)));
        }
        let total = self.sum(0.0, &shifted);
        let log = self.plain_log(total);
        Some(self.add(shift, log))
    }

    fn scaled(&mut self, node: Node, depth: usize) -> Scaled {
        let (zero, one) = (self.constant(0.0), self.constant(1.0));
        let plain = Scaled { factor: node, exponent: zero };
        if let Some(tails) = self.as_tails(node) {
            return Scaled { factor: one, exponent: tails.lower };
        }
        let (multiple, inner) = self.as_multiple(node);
        let found = match (self[node].op.clone(), &self[node].inputs.clone()[..]) {
            _ if depth == 0 => plain,
            (Op::Exp, &[exponent]) => Scaled { factor: one, exponent },
            (Op::Multiply, &[a, b]) => {
                let (a, b) = (self.scaled(a, depth - 1), self.scaled(b, depth - 1));
                let factor = self.multiply(a.factor, b.factor);
                Scaled { factor, exponent: self.add(a.exponent, b.exponent) }
            }
            (Op::Reciprocal, &[a]) => {
                let a = self.scaled(a, depth - 1);
                Scaled { factor: self.reciprocal(a.factor), exponent: self.scale(-1.0, a.exponent) }
            }
            _ if inner != node => {
                let inner = self.scaled(inner, depth - 1);
                Scaled { factor: self.scale(multiple, inner.factor), ..inner }
            }
            _ => plain,
        };
        if found.exponent == zero { plain } else { found }
    }

    /// The logarithms of `node` and of its complement, if it is a distribution function or one
    /// minus that.
    pub(crate) fn as_tails(&mut self, node: Node) -> Option<Tails<Node>> {
        match self.as_sum(node) {
            Some((1.0, terms)) if terms.len() == 1 && terms[0].0 == -1.0 => {
                let Tails { lower, upper } = self.as_distribution_function(terms[0].1)?;
                Some(Tails { lower: upper, upper: lower })
            }
            _ => self.as_distribution_function(node),
        }
    }

    fn as_distribution_function(&mut self, node: Node) -> Option<Tails<Node>> {
        let log_odds = match (&self[node].op, &self[node].inputs[..]) {
            (Op::Exp, &[lower]) => {
                let Op::Apply(function, Part::Value) = self[lower].op else { return None };
                let (other, inputs) = (function.other_tail()?, self[lower].inputs.clone());
                return Some(Tails { lower, upper: self.apply(other, &inputs) });
            }
            // exp(z) / (1 + exp(z))
            (Op::Multiply, &[a, b]) => {
                let odds = self.odds_against(b).filter(|&odds| odds == a)?;
                self[odds].inputs[0]
            }
            _ => {
                let odds = self.odds_against(node)?;
                self.scale(-1.0, self[odds].inputs[0])
            }
        };
        let mut tail =
            |upper| self.apply(Function::StandardTail { law: Named::Logistic, upper }, &[log_odds]);
        Some(Tails { lower: tail(false), upper: tail(true) })
    }

    /// The exponential, if `node` is 1 / (1 + exp(z)).
    fn odds_against(&self, node: Node) -> Option<Node> {
        let denominator = *self[node].inputs.first().filter(|_| self[node].op == Op::Reciprocal)?;
        let (constant, terms) = self.as_sum(denominator)?;
        match terms[..] {
            [(1.0, odds)] if constant == 1.0 && self[odds].op == Op::Exp => Some(odds),
            _ => None,
        }
    }
}
