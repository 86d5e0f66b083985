//! The rows of a network as distinct patterns of zeros and ones, and the order of its parameters.

use std::collections::HashMap;

use loglik_blocks::Buffer;
use loglik_likelihood::Frame;

/// Which nodes are on, one bit for each.
pub(super) type State = u128;

pub(super) fn is_on(state: State, node: usize) -> bool {
    state >> node & 1 == 1
}

/// The parameters of a network: each node's threshold, and then each pair's weight.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) nodes: usize,
}

impl Layout {
    pub(super) fn dimension(self) -> usize {
        self.nodes * (self.nodes + 1) / 2
    }

    /// The place of a pair's weight, or of a node's threshold if both are the same.
    pub(super) fn place(self, one: usize, other: usize) -> usize {
        let (j, k) = (one.min(other), one.max(other));
        if j == k { j } else { self.nodes + j * (2 * self.nodes - j - 1) / 2 + k - j - 1 }
    }

    /// The nodes of each parameter in turn; a threshold has the same node twice.
    pub(super) fn pairs(self) -> impl Iterator<Item = (usize, usize)> {
        let weights = (0..self.nodes).flat_map(move |j| (j + 1..self.nodes).map(move |k| (j, k)));
        (0..self.nodes).map(|j| (j, j)).chain(weights)
    }

    /// The parameters that sum to the log odds of `node`, given the rest of `state`.
    pub(super) fn conditional(self, state: State, node: usize) -> impl Iterator<Item = usize> {
        (0..self.nodes)
            .filter(move |&k| k == node || is_on(state, k))
            .map(move |k| self.place(node, k))
    }

    /// The parameters that sum to the log probability of `state`, apart from its constant.
    pub(super) fn joint(self, state: State) -> impl Iterator<Item = usize> {
        let on = move |from: usize| (from..self.nodes).filter(move |&node| is_on(state, node));
        on(0).flat_map(move |j| on(j).map(move |k| self.place(j, k)))
    }
}

/// The distinct rows.
pub(super) struct Patterns {
    pub(super) layout: Layout,
    pub(super) states: Vec<State>,
    /// Each node's value in each pattern.
    pub(super) columns: Vec<Buffer<f64>>,
    /// Each row's pattern.
    pub(super) of_row: Vec<u32>,
}

impl Patterns {
    pub(super) fn new(nodes: usize, rows: &[State]) -> Self {
        let (mut seen, mut states) =
            (HashMap::with_hasher(foldhash::fast::FixedState::default()), Vec::new());
        let place = |&state: &State| {
            *seen.entry(state).or_insert_with(|| {
                states.push(state);
                states.len() as u32 - 1
            })
        };
        let of_row = rows.iter().map(place).collect();
        let column = |node| states.iter().map(|&state| f64::from(is_on(state, node))).collect();
        Self { layout: Layout { nodes }, columns: (0..nodes).map(column).collect(), states, of_row }
    }

    /// The sum over each pattern's rows of the frequency times the weight to this `power`.
    pub(super) fn counts(&self, frame: &Frame, frequency: Option<&[f64]>, power: i32) -> Vec<f64> {
        let (mut counts, weights) = (vec![0.0; self.states.len()], frame.weights.as_deref());
        let frequency = frequency.or(frame.frequency.as_deref());
        for (row, &pattern) in self.of_row.iter().enumerate() {
            counts[pattern as usize] += frequency.map_or(1.0, |all| all[row])
                * weights.map_or(1.0, |all| all[row].powi(power));
        }
        counts
    }
}
