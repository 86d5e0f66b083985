//! The likelihood itself, by summing over every state of the network.
//!
//! Sums over subsets give all the states' energies, and sums over supersets all their moments, each
//! in n 2^n additions. Source: Yates (1937), The Design and Analysis of Factorial Experiments.

use loglik_likelihood::{Conditions, Error, Recession, Result, Separation};
use loglik_linalg::{Matrix, SymmetricEigen, dot};
use loglik_optim::{Constraint, Objective, Order, Sums};

use super::patterns::{Layout, Patterns, State};

/// The most nodes whose states are summed.
pub(super) const MOST_NODES: usize = 20;
/// The most states times undetermined directions that the search for a separation holds.
const MOST_CONDITIONS: usize = 1 << 25;

/// The likelihood, on the states that keep some probability under any separation.
pub(super) struct Exact<'a> {
    patterns: &'a Patterns,
    counts: Vec<f64>,
    /// The data's sum of each parameter's statistic.
    statistics: Vec<f64>,
    excluded: Vec<usize>,
}

/// The state in which only a parameter's own nodes are on.
fn masks(layout: Layout) -> Vec<usize> {
    layout.pairs().map(|(j, k)| 1 << j | 1 << k).collect()
}

/// Visits, node by node, each state without the node beside the same state with it.
fn each_edge(values: &mut [f64], visit: impl Fn(&mut f64, &mut f64)) {
    for node in 0..values.len().ilog2() {
        for run in values.chunks_exact_mut(2 << node) {
            let (off, on) = run.split_at_mut(1 << node);
            off.iter_mut().zip(on).for_each(|(off, on)| visit(off, on));
        }
    }
}

/// Each state's log probability, apart from the constant.
pub(super) fn energies(layout: Layout, theta: &[f64]) -> Vec<f64> {
    let mut energies = vec![0.0; 1 << layout.nodes];
    masks(layout).into_iter().zip(theta).for_each(|(mask, value)| energies[mask] = *value);
    each_edge(&mut energies, |off, on| *on += *off);
    energies
}

/// Turns energies into probabilities, and returns the logarithm of the constant.
pub(super) fn normalise(energies: &mut [f64]) -> f64 {
    let highest = energies.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    energies.iter_mut().for_each(|energy| *energy = (*energy - highest).exp());
    let total = loglik_linalg::sum(energies);
    energies.iter_mut().for_each(|share| *share /= total);
    highest + total.ln()
}

/// The mean and the covariance of the statistics, given each state's probability.
fn moments(layout: Layout, mut shares: Vec<f64>) -> (Vec<f64>, Matrix) {
    each_edge(&mut shares, |off, on| *off += *on);
    let masks = masks(layout);
    let covariance =
        |i: usize, j: usize| shares[masks[i] | masks[j]] - shares[masks[i]] * shares[masks[j]];
    (
        masks.iter().map(|&mask| shares[mask]).collect(),
        Matrix::from_fn(masks.len(), masks.len(), covariance),
    )
}

impl<'a> Exact<'a> {
    pub(super) fn new(patterns: &'a Patterns, counts: Vec<f64>) -> Self {
        let mut statistics = vec![0.0; patterns.layout.dimension()];
        for (&state, count) in patterns.states.iter().zip(&counts) {
            patterns.layout.joint(state).for_each(|place| statistics[place] += count);
        }
        Self { patterns, counts, statistics, excluded: Vec::new() }
    }

    fn probabilities(&self, theta: &[f64]) -> (Vec<f64>, f64) {
        let mut shares = energies(self.patterns.layout, theta);
        self.excluded.iter().for_each(|&state| shares[state] = f64::NEG_INFINITY);
        let constant = normalise(&mut shares);
        (shares, constant)
    }

    /// The expectation of each parameter's statistic.
    pub(super) fn means(&self, theta: &[f64]) -> Vec<f64> {
        moments(self.patterns.layout, self.probabilities(theta).0).0
    }

    /// The estimate exists unless some direction makes every observed state a most likely one.
    pub(super) fn separation(&self, constraints: &[Constraint]) -> Result<Option<Separation>> {
        let values = SymmetricEigen::new(&self.binding_products())
            .map(|eigen| eigen.values)
            .unwrap_or_default();
        let loose = values.iter().filter(|&&value| value < 1e-10).count();
        if loose << self.patterns.layout.nodes > MOST_CONDITIONS {
            return Err(Error::Limit(format!(
                "the distinct rows are too few for this network's exact likelihood, leaving {loose} combinations of \
                 its terms undetermined: use fewer nodes, more rows, or --method pseudo"
            )));
        }
        Ok(Separation::find(self, &vec![0.0; self.statistics.len()], constraints))
    }

    /// Leaves out the states that lose all their probability along any of these directions.
    pub(super) fn drop_separated(&mut self, directions: &[Vec<f64>]) {
        let mut lost = vec![false; 1 << self.patterns.layout.nodes];
        for direction in directions {
            let changes = energies(self.patterns.layout, direction);
            let observed = changes[self.patterns.states[0] as usize];
            lost.iter_mut()
                .zip(&changes)
                .for_each(|(lost, change)| *lost |= (change - observed).abs() > super::MOVES);
        }
        self.excluded = (0..lost.len()).filter(|&state| lost[state]).collect();
    }
}

impl Objective for Exact<'_> {
    fn dimension(&self) -> usize {
        self.statistics.len()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let ((shares, constant), rows) =
            (self.probabilities(theta), loglik_linalg::sum(&self.counts));
        let (means, mut information) = moments(self.patterns.layout, shares);
        information.scale(rows);
        Sums {
            value: dot(&self.statistics, theta) - rows * constant,
            gradient: self
                .statistics
                .iter()
                .zip(means)
                .map(|(seen, mean)| seen - rows * mean)
                .collect(),
            information: (order == Order::Hessian).then_some(information),
        }
    }
}

impl Recession for Exact<'_> {
    /// The observed states must all change alike. Whole numbers keep an exact dependence exact.
    fn binding_products(&self) -> Matrix {
        let (layout, first) = (self.patterns.layout, self.patterns.states[0] as usize);
        let (mut seen, masks) = (vec![0.0; 1 << layout.nodes], masks(layout));
        self.patterns.states.iter().for_each(|&state| seen[state as usize] = 1.0);
        each_edge(&mut seen, |off, on| *off += *on);
        let origin = |i: usize| f64::from(first & masks[i] == masks[i]);
        Matrix::from_fn(masks.len(), masks.len(), |i, j| {
            let cross = origin(i) * seen[masks[j]] + origin(j) * seen[masks[i]];
            seen[masks[i] | masks[j]] - cross + origin(i) * origin(j) * seen[0]
        })
    }

    fn conditions<'a>(&self, start: &(dyn Fn() -> Conditions<'a> + Sync)) -> Conditions<'a> {
        let (layout, first) = (self.patterns.layout, self.patterns.states[0]);
        let observed: Vec<(usize, f64)> = layout.joint(first).map(|place| (place, 1.0)).collect();
        let leaf = |states: std::ops::Range<usize>| {
            let mut conditions = start();
            for state in states {
                let other = layout.joint(state as State).map(|place| (place, -1.0));
                conditions.push(observed.iter().copied().chain(other), false);
            }
            conditions
        };
        loglik_blocks::fold(1 << layout.nodes, 1 << 16, leaf, Conditions::merge)
    }
}
