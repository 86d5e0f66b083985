//! Expressions as a graph in which each distinct subexpression occurs once.
//!
//! A part that is linear in the parameters becomes one *predictor* where it enters anything that
//! is not. Derivatives are taken in the few predictors, however many parameters they hold.

use foldhash::HashMap;

use super::functions::{Function, Part};

/// A place in a [`Graph`]. A node's inputs come before it.
pub(crate) type Node = usize;

/// A number that can be a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Number(u64);

impl Number {
    fn new(value: f64) -> Self {
        Self((value + 0.0).to_bits())
    }

    #[inline(always)]
    pub(crate) fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// The operations that are taken to have no derivative. Truth values are 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Less,
    Equal,
    Floor,
    /// The greater of two numbers, as a shift that cancels from the result.
    Shift,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Constant(Number),
    Parameter(usize),
    Column(usize),
    Predictor,
    /// A constant, plus a multiple of each input.
    Sum(Number, Vec<Number>),
    Multiply,
    /// A product in the chain rule, where zero times anything is zero: what has overflowed in a
    /// flat region does not spoil its derivative.
    Chain,
    /// Only of data, whose quotients must be exact where they are whole.
    Divide,
    Reciprocal,
    Power,
    Exp,
    Log,
    /// The second input where the first is true, and else the third.
    Select,
    Step(Step),
    Apply(Function, Part),
}

/// How a node depends on the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Degree {
    Fixed,
    Linear,
    Curved,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub op: Op,
    pub inputs: Vec<Node>,
    pub degree: Degree,
    /// Whether it differs between rows.
    pub varies: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    entries: Vec<Entry>,
    known: HashMap<(Op, Vec<Node>), Node>,
}

impl std::ops::Index<Node> for Graph {
    type Output = Entry;

    fn index(&self, node: Node) -> &Entry {
        &self.entries[node]
    }
}

impl Graph {
    pub(crate) fn size(&self) -> usize {
        self.entries.len()
    }

    /// The node for `op` of `inputs`, without any simplification.
    pub(crate) fn push(&mut self, op: Op, inputs: &[Node]) -> Node {
        let degrees = || inputs.iter().map(|&input| self[input].degree);
        let highest = degrees().max().unwrap_or(Degree::Fixed);
        let degree = match op {
            Op::Parameter(_) => Degree::Linear,
            Op::Sum(..) => highest,
            Op::Multiply | Op::Chain if degrees().any(|degree| degree == Degree::Fixed) => highest,
            _ if highest == Degree::Fixed => highest,
            _ => Degree::Curved,
        };
        let mut inputs = inputs.to_vec();
        if degree == Degree::Curved && op != Op::Predictor {
            inputs.iter_mut().for_each(|input| *input = self.opaque(*input));
        }
        let varies = matches!(op, Op::Column(_)) || inputs.iter().any(|&input| self[input].varies);
        let entries = &mut self.entries;
        *self.known.entry((op, inputs)).or_insert_with_key(|(op, inputs)| {
            entries.push(Entry { op: op.clone(), inputs: inputs.clone(), degree, varies });
            entries.len() - 1
        })
    }

    /// `node`, as a predictor if it is linear.
    pub(crate) fn opaque(&mut self, node: Node) -> Node {
        if self[node].degree == Degree::Linear { self.push(Op::Predictor, &[node]) } else { node }
    }

    /// Makes `node`, which holds no parameter, read a column of its values.
    pub(crate) fn store(&mut self, node: Node, column: usize) {
        self.entries[node].op = Op::Column(column);
        self.entries[node].inputs.clear();
    }

    pub(crate) fn constant(&mut self, value: f64) -> Node {
        self.push(Op::Constant(Number::new(value)), &[])
    }

    pub(crate) fn as_constant(&self, node: Node) -> Option<f64> {
        if let Op::Constant(value) = self[node].op { Some(value.get()) } else { None }
    }

    /// A sum's constant, and its terms with their multiples.
    pub(super) fn as_sum(&self, node: Node) -> Option<(f64, Vec<(f64, Node)>)> {
        let Entry { op: Op::Sum(constant, weights), inputs, .. } = &self[node] else { return None };
        Some((constant.get(), weights.iter().map(|w| w.get()).zip(inputs.clone()).collect()))
    }

    /// `node` as a multiple of another.
    pub(super) fn as_multiple(&self, node: Node) -> (f64, Node) {
        match &self[node] {
            Entry { op: Op::Sum(constant, weights), inputs, .. }
                if constant.get() == 0.0 && inputs.len() == 1 =>
            {
                (weights[0].get(), inputs[0])
            }
            _ => (1.0, node),
        }
    }

    pub(crate) fn sum(&mut self, mut constant: f64, terms: &[(f64, Node)]) -> Node {
        let mut kept: Vec<(f64, Node)> = Vec::new();
        for &(weight, node) in terms {
            let (multiple, node) = self.as_multiple(node);
            match self.as_constant(node) {
                Some(value) => constant += weight * value,
                None => kept.push((weight * multiple, node)),
            }
        }
        let linear = |graph: &Self, term: &(f64, Node)| graph[term.1].degree == Degree::Linear;
        if kept.iter().any(|term| self[term.1].degree == Degree::Curved)
            && kept.iter().filter(|term| linear(self, term)).count() > 1
        {
            let predictor: Vec<_> = kept.extract_if(.., |term| linear(self, term)).collect();
            kept.push((1.0, self.sum(0.0, &predictor)));
        }
        kept.dedup_by(|next, earlier| {
            earlier.0 += if next.1 == earlier.1 { next.0 } else { 0.0 };
            next.1 == earlier.1
        });
        kept.retain(|term| term.0 != 0.0);
        match kept[..] {
            [] => self.constant(constant),
            [(1.0, node)] if constant == 0.0 => node,
            _ => {
                let (weights, inputs): (Vec<_>, Vec<_>) =
                    kept.iter().map(|&(weight, node)| (Number::new(weight), node)).unzip();
                self.push(Op::Sum(Number::new(constant), weights), &inputs)
            }
        }
    }

    pub(crate) fn add(&mut self, a: Node, b: Node) -> Node {
        self.sum(0.0, &[(1.0, a), (1.0, b)])
    }

    pub(crate) fn subtract(&mut self, a: Node, b: Node) -> Node {
        self.sum(0.0, &[(1.0, a), (-1.0, b)])
    }

    pub(crate) fn scale(&mut self, factor: f64, node: Node) -> Node {
        self.sum(0.0, &[(factor, node)])
    }

    /// 1 - `node`.
    pub(crate) fn complement(&mut self, node: Node) -> Node {
        self.sum(1.0, &[(-1.0, node)])
    }

    pub(crate) fn multiply(&mut self, a: Node, b: Node) -> Node {
        self.product(Op::Multiply, a, b)
    }

    pub(crate) fn chain(&mut self, a: Node, b: Node) -> Node {
        self.product(Op::Chain, a, b)
    }

    fn product(&mut self, op: Op, a: Node, b: Node) -> Node {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(factor), _) => self.scale(factor, b),
            (_, Some(factor)) => self.scale(factor, a),
            _ => {
                let ((first, a), (second, b)) = (self.as_multiple(a), self.as_multiple(b));
                let product = self.push(op, &[a.min(b), a.max(b)]);
                self.scale(first * second, product)
            }
        }
    }

    pub(crate) fn reciprocal(&mut self, node: Node) -> Node {
        match self.as_constant(node) {
            Some(value) => self.constant(1.0 / value),
            None => self.push(Op::Reciprocal, &[node]),
        }
    }

    pub(crate) fn divide(&mut self, a: Node, b: Node) -> Node {
        if let (Some(a), Some(b)) = (self.as_constant(a), self.as_constant(b)) {
            return self.constant(a / b);
        }
        if self[a].degree.max(self[b].degree) == Degree::Fixed {
            return self.push(Op::Divide, &[a, b]);
        }
        let reciprocal = self.reciprocal(b);
        self.multiply(a, reciprocal)
    }

    pub(crate) fn power(&mut self, base: Node, exponent: Node) -> Node {
        match (self.as_constant(base), self.as_constant(exponent)) {
            (Some(base), Some(exponent)) => self.constant(base.powf(exponent)),
            (_, Some(0.5)) => self.apply(Function::Sqrt, &[base]),
            (_, Some(whole)) if whole.fract() == 0.0 && whole.abs() <= 8.0 => {
                let one = self.constant(1.0);
                let product =
                    (0..whole.abs() as u32).fold(one, |so_far, _| self.multiply(so_far, base));
                if whole < 0.0 { self.reciprocal(product) } else { product }
            }
            _ => self.push(Op::Power, &[base, exponent]),
        }
    }

    pub(crate) fn exp(&mut self, node: Node) -> Node {
        self.push(Op::Exp, &[node])
    }

    pub(crate) fn apply(&mut self, function: Function, inputs: &[Node]) -> Node {
        self.push(Op::Apply(function, Part::Value), inputs)
    }

    pub(crate) fn step(&mut self, step: Step, a: Node, b: Node) -> Node {
        self.push(Op::Step(step), &[a, b])
    }

    pub(crate) fn select(&mut self, condition: Node, yes: Node, no: Node) -> Node {
        if yes == no { yes } else { self.push(Op::Select, &[condition, yes, no]) }
    }

    /// The nodes that `outputs` need, in an order in which they can be computed.
    pub(crate) fn needed(&self, outputs: &[Node]) -> Vec<Node> {
        let mut needed = vec![false; self.size()];
        outputs.iter().for_each(|&output| needed[output] = true);
        for node in (0..self.size()).rev() {
            if needed[node] {
                self[node].inputs.iter().for_each(|&input| needed[input] = true);
            }
        }
        (0..self.size()).filter(|&node| needed[node]).collect()
    }

    /// The parameters that `outputs` depend on.
    pub(crate) fn parameters(&self, outputs: &[Node]) -> Vec<usize> {
        let index = |node| if let Op::Parameter(j) = self[node].op { Some(j) } else { None };
        self.needed(outputs).into_iter().filter_map(index).collect()
    }

    /// The columns that `outputs` read.
    pub(crate) fn columns(&self, outputs: &[Node]) -> Vec<usize> {
        let index = |node| if let Op::Column(k) = self[node].op { Some(k) } else { None };
        self.needed(outputs).into_iter().filter_map(index).collect()
    }

    /// The largest parts of `outputs` that hold only data, and cost more to compute than to read.
    pub(crate) fn worth_storing(&self, outputs: &[Node]) -> Vec<Node> {
        let (mut costly, mut found) = (vec![false; self.size()], Vec::new());
        for node in self.needed(outputs) {
            let Entry { op, inputs, degree, varies } = &self[node];
            if *degree != Degree::Fixed {
                found.extend(inputs.iter().filter(|&&input| costly[input]));
            } else if *varies {
                costly[node] = matches!(op, Op::Power | Op::Exp | Op::Log | Op::Apply(..))
                    || inputs.iter().any(|&input| costly[input]);
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
