//! The product of each node's probability given the others: logistic regressions that share weights.
//! Source: Besag (1975), The Statistician 24, 179-195.

use loglik_blocks::{joined, map};
use loglik_families::{Family, Rows};
use loglik_likelihood::{
    Conditions, Error, Likelihood, Predictors, Recession, Result, Separation, listed,
};
use loglik_linalg::{Basis, Columns, Conditioned, Design, Matrix};
use loglik_optim::{Constraint, Objective, Options, Order, Starts, Status, Sums};

use super::patterns::{Patterns, is_on};

/// Each term that may diverge takes two linear programs, which grow with the number of such terms.
const MOST_SUSPECTS: usize = 600;

/// The pseudo-likelihood, without any conditionals that a separation fits perfectly.
pub(super) struct Conditionals<'a> {
    patterns: &'a Patterns,
    family: &'a dyn Family,
    /// For each node, the other nodes as columns and an intercept in its own place.
    designs: Vec<Predictors>,
    /// For each node, how often each pattern counts.
    counts: Vec<Vec<f64>>,
}

impl<'a> Conditionals<'a> {
    pub(super) fn new(patterns: &'a Patterns, family: &'a dyn Family, counts: Vec<f64>) -> Self {
        let nodes = patterns.layout.nodes;
        let design = |node: usize| {
            let source = |column: usize| match column == node {
                true => Columns::Intercept { column },
                false => Columns::Dense { column, values: patterns.columns[column].clone() },
            };
            let design = Design {
                rows: counts.len(),
                width: nodes,
                columns: (0..nodes).map(source).collect(),
            };
            let mut predictors = Predictors::default();
            predictors.push(Conditioned::new(&design, &Basis::plain(&design)), None, 1);
            predictors
        };
        Self {
            patterns,
            family,
            designs: (0..nodes).map(design).collect(),
            counts: vec![counts; nodes],
        }
    }

    fn regression(&self, node: usize) -> Likelihood<'_> {
        let response = Rows::new(&self.patterns.columns[node]);
        Likelihood::new(self.family, &self.designs[node], response, Some(&self.counts[node]))
    }

    fn coefficients(&self, node: usize, theta: &[f64]) -> Vec<f64> {
        (0..self.designs.len())
            .map(|other| theta[self.patterns.layout.place(node, other)])
            .collect()
    }

    /// Each pattern's value less its conditional probability, for each node.
    pub(super) fn residuals(&self, theta: &[f64]) -> Vec<Vec<f64>> {
        map(self.designs.len(), |node| {
            let add = |all: &mut Vec<f64>, block: loglik_likelihood::RowBlock<'_>| {
                self.family.evaluate(block.response, block.eta, 1, block.derivatives);
                let counted = block.derivatives.first(0).iter().zip(&self.counts[node][block.rows]);
                all.extend(
                    counted.map(|(residual, &count)| if count > 0.0 { *residual } else { 0.0 }),
                );
            };
            let coefficients = self.coefficients(node, theta);
            self.regression(node).fold(&coefficients, false, Vec::new, add, joined)
        })
    }

    /// Fits each node alone, for a start and to find any separation.
    ///
    /// A direction that separates the whole separates every node that it touches, so only the
    /// weights that can run off in the regressions of both their nodes are in question.
    pub(super) fn examine(
        &self,
        names: &[String],
        constraints: &[Constraint],
    ) -> Result<(Vec<f64>, Option<Separation>)> {
        let (layout, alone) = (self.patterns.layout, map(names.len(), |node| self.fit_alone(node)));
        let alone: Vec<(Vec<f64>, Vec<bool>)> = alone.into_iter().collect::<Result<_>>()?;
        let mean = |(j, k): (usize, usize)| 0.5 * (alone[j].0[k] + alone[k].0[j]);
        let mut start: Vec<f64> = layout.pairs().map(mean).collect();
        let suspects: Vec<bool> =
            layout.pairs().map(|(j, k)| alone[j].1[k] && alone[k].1[j]).collect();
        let count = suspects.iter().filter(|&&suspect| suspect).count();
        if count > MOST_SUSPECTS {
            let mut worst: Vec<usize> = (0..names.len()).collect();
            worst.sort_by_key(|&j| {
                std::cmp::Reverse(
                    (0..names.len()).filter(|&k| suspects[layout.place(j, k)]).count(),
                )
            });
            return Err(Error::Limit(format!(
                "the rows are too few for this network: up to {count} terms have no finite estimate, and at most \
                 {MOST_SUSPECTS} can be traced. Use more rows, or leave out rare nodes, starting with {}",
                listed(&worst.iter().take(5).map(|&node| &names[node]).collect::<Vec<_>>())
            )));
        }
        let recession = Suspects { conditionals: self, suspects };
        let separation =
            if count > 0 { Separation::find(&recession, &start, constraints) } else { None };
        if alone.iter().any(|(_, loose)| loose.contains(&true)) {
            start.fill(0.0);
        }
        Ok((start, separation))
    }

    /// One node's own estimate, and which of its coefficients have none.
    fn fit_alone(&self, node: usize) -> Result<(Vec<f64>, Vec<bool>)> {
        let (regression, nodes) = (self.regression(node), self.designs.len());
        let summit =
            regression.climb(&vec![0.0; nodes], &Starts::default(), &Options::default())?;
        let separation = regression.separation(&summit);
        let directions =
            separation.as_ref().map_or(&summit.solution.flat[..], Separation::directions);
        let unexplained = summit.solution.status != Status::Converged && directions.is_empty();
        let loose = (0..nodes)
            .map(|j| unexplained || directions.iter().any(|along| along[j] != 0.0))
            .collect();
        Ok((summit.solution.theta, loose))
    }

    /// Leaves out the conditionals that change along any of these directions.
    pub(super) fn drop_separated(&mut self, directions: &[Vec<f64>]) {
        for (node, direction) in
            (0..self.designs.len()).flat_map(|node| directions.iter().map(move |own| (node, own)))
        {
            let moves: Vec<(usize, f64)> = self
                .coefficients(node, direction)
                .into_iter()
                .enumerate()
                .filter(|own| own.1 != 0.0)
                .collect();
            for (count, &state) in self.counts[node]
                .iter_mut()
                .zip(&self.patterns.states)
                .filter(|_| !moves.is_empty())
            {
                let change: f64 = moves
                    .iter()
                    .filter(|(k, _)| *k == node || is_on(state, *k))
                    .map(|own| own.1)
                    .sum();
                if change.abs() > super::MOVES {
                    *count = 0.0;
                }
            }
        }
    }
}

impl Objective for Conditionals<'_> {
    fn dimension(&self) -> usize {
        self.patterns.layout.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let (layout, mut total) = (self.patterns.layout, Sums::zeros(theta.len(), order));
        let each = map(layout.nodes, |node| {
            self.regression(node).evaluate(&self.coefficients(node, theta), order)
        });
        for (node, sums) in each.into_iter().enumerate() {
            total.value += sums.value;
            sums.gradient
                .iter()
                .enumerate()
                .for_each(|(k, slope)| total.gradient[layout.place(node, k)] += slope);
            if let Some((whole, own)) = total.information.as_mut().zip(sums.information) {
                for (k, l) in (0..layout.nodes).flat_map(|l| (0..layout.nodes).map(move |k| (k, l)))
                {
                    whole[(layout.place(node, k), layout.place(node, l))] += own[(k, l)];
                }
            }
        }
        total
    }
}

/// The conditions on the parameters that may run off.
struct Suspects<'a> {
    conditionals: &'a Conditionals<'a>,
    suspects: Vec<bool>,
}

impl Recession for Suspects<'_> {
    fn binding_products(&self) -> Matrix {
        Matrix::from_diagonal(
            &self.suspects.iter().map(|&suspect| f64::from(!suspect)).collect::<Vec<_>>(),
        )
    }

    fn conditions<'a>(&self, start: &(dyn Fn() -> Conditions<'a> + Sync)) -> Conditions<'a> {
        let (Conditionals { patterns, counts, .. }, mut conditions) = (self.conditionals, start());
        let layout = patterns.layout;
        for node in 0..layout.nodes {
            // Patterns that agree on the nodes in question set the same condition.
            let others =
                (0..layout.nodes).filter(|&k| k == node || self.suspects[layout.place(node, k)]);
            let mask = others.fold(0, |mask, k| mask | 1 << k);
            let counted =
                patterns.states.iter().zip(&counts[node]).filter(|(_, count)| **count > 0.0);
            let mut states: Vec<_> = counted.map(|(state, _)| state & mask).collect();
            states.sort_unstable();
            states.dedup();
            for state in states {
                let sign = if is_on(state, node) { 1.0 } else { -1.0 };
                conditions.push(layout.conditional(state, node).map(|place| (place, sign)), false);
            }
        }
        conditions
    }
}
