//! The nodes of a network: read from a formula, saved with the fit, and replayed on new rows.

use loglik_families::{FamilySpec, Kind, Link};
use loglik_formula::{Expr, Frozen, Response};
use loglik_likelihood::{
    Coefficient, Error, Estimand, Fit, Formulas, Method, Model, Network, Regression, Result,
};
use loglik_table::{Selection, Table};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::exact;
use super::patterns::{Layout, State, is_on};

/// The information of this many nodes takes 420 MB, and a fit holds several such matrices.
const MOST_NODES: usize = 120;

/// A fitted Ising network's nodes. Its fit's `theta` holds the coefficients as they are listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nodes {
    nodes: Vec<Frozen>,
}

/// The nodes that the formula names, if the model is one that `method` can fit.
pub(super) fn expressions(formulas: &Formulas, method: Method) -> Result<&[Expr]> {
    let (mean, family) = (&formulas.mean, &formulas.family);
    let bare = mean.fixed.is_empty() && mean.fixed.offsets.is_empty() && mean.fixed.intercept;
    let refuse = |reason: String| Err(Error::Refused(reason));
    let nodes = match &mean.response {
        Some(Response::Cbind(nodes))
            if nodes.len() > 1 && bare && mean.random.is_empty() && mean.smooths.is_empty() =>
        {
            nodes
        }
        _ => {
            return refuse(
                "--family ising takes two or more 0/1 columns and no covariates, as in 'cbind(a, b, c) ~ 1': make a \
                 binary covariate a node, or fit its groups apart with --where"
                    .into(),
            );
        }
    };
    if family.link() != Link::Logit
        || (FamilySpec { link: None, ..family.clone() }) != FamilySpec::new(Kind::Ising)
    {
        return refuse("--family ising has logit conditionals and no other part: leave out the family's options".into());
    }
    if !matches!(method, Method::Pseudo | Method::Ml) {
        return refuse(format!(
            "--method {method} does not apply to --family ising: use --method pseudo or ml"
        ));
    }
    if method == Method::Ml && nodes.len() > exact::MOST_NODES {
        return Err(too_many_states("--method ml", nodes.len(), "use --method pseudo"));
    }
    if nodes.len() > MOST_NODES {
        let count = nodes.len();
        return Err(Error::Limit(format!(
            "the network has {count} nodes, and the limit is {MOST_NODES}: fit parts of it"
        )));
    }
    let names: Vec<String> = nodes.iter().map(Expr::to_string).collect();
    match (1..names.len()).find(|&later| names[..later].contains(&names[later])) {
        Some(later) => {
            refuse(format!("cbind() names the node `{}` twice: name it once", names[later]))
        }
        None => Ok(nodes),
    }
}

fn too_many_states(work: &str, nodes: usize, way_out: &str) -> Error {
    Error::Limit(format!(
        "{work} goes through all 2^{nodes} states of the network, and the limit is {} nodes: {way_out}",
        exact::MOST_NODES
    ))
}

impl Nodes {
    pub(super) fn learn(expressions: &[Expr], table: &Table) -> Result<Self> {
        let learn = |expression| Ok(Frozen::learn_numbers(expression, table)?.0);
        Ok(Self { nodes: expressions.iter().map(learn).collect::<Result<_>>()? })
    }

    fn layout(&self) -> Layout {
        Layout { nodes: self.nodes.len() }
    }

    /// Each row's state; none where a node is missing.
    pub(super) fn states(&self, table: &Table) -> Result<Vec<Option<State>>> {
        let mut states = vec![Some(0); table.rows()];
        for (index, node) in self.nodes.iter().enumerate() {
            for (row, (state, &value)) in
                states.iter_mut().zip(node.numbers(table)?.values().iter()).enumerate()
            {
                if !(value == 0.0 || value == 1.0 || value.is_nan()) {
                    let reason = format!(
                        "a node of --family ising is 0 or 1; write a condition, as in {} > 1",
                        node.expr()
                    );
                    return Err(Error::value(node.expr(), table, row, value, reason));
                }
                *state = state
                    .filter(|_| !value.is_nan())
                    .map(|state| state | State::from(value == 1.0) << index);
            }
        }
        Ok(states)
    }

    pub(super) fn coefficients(&self) -> Vec<Coefficient> {
        let names = self.names();
        let coefficient = |(place, (j, k)): (usize, (usize, usize))| {
            let term = if j == k { names[j].clone() } else { format!("{}:{}", names[j], names[k]) };
            Coefficient::new(Coefficient::MEAN, term, Estimand::linear(vec![(place, 1.0)]))
        };
        self.layout().pairs().enumerate().map(coefficient).collect()
    }

    fn values(&self, state: State) -> Vec<bool> {
        (0..self.nodes.len()).map(|node| is_on(state, node)).collect()
    }
}

impl Model for Nodes {
    fn regression(&self) -> Option<&Regression> {
        None
    }

    fn response(&self) -> Vec<&Frozen> {
        self.nodes.iter().collect()
    }

    fn suits(&self, fit: &Fit) -> bool {
        (2..=MOST_NODES).contains(&self.nodes.len()) && self.layout().dimension() == fit.theta.len()
    }

    fn network(&self) -> Option<&dyn Network> {
        Some(self)
    }
}

impl Network for Nodes {
    fn names(&self) -> Vec<String> {
        self.nodes.iter().map(|node| node.expr().to_string()).collect()
    }

    fn columns(&self) -> Selection {
        Selection {
            columns: self.nodes.iter().flat_map(Frozen::columns).map(String::from).collect(),
            labels: Vec::new(),
        }
    }

    fn observe(&self, table: &Table) -> Result<Vec<Option<Vec<bool>>>> {
        Ok(self
            .states(table)?
            .into_iter()
            .map(|state| state.map(|state| self.values(state)))
            .collect())
    }

    fn log_odds(&self, values: &[bool], node: usize) -> Estimand {
        let state = values.iter().rev().fold(0, |state, &on| state << 1 | State::from(on));
        Estimand::linear(self.layout().conditional(state, node).map(|place| (place, 1.0)).collect())
    }

    fn draw(&self, theta: &[f64], count: usize, rng: &mut dyn Rng) -> Result<Vec<Vec<bool>>> {
        if self.nodes.len() > exact::MOST_NODES {
            return Err(too_many_states(
                "an exact draw",
                self.nodes.len(),
                "simulate from a smaller network",
            ));
        }
        let mut shares = exact::energies(self.layout(), theta);
        exact::normalise(&mut shares);
        (1..shares.len()).for_each(|state| shares[state] += shares[state - 1]);
        let draw = |_| {
            let chance: f64 = rng.random();
            self.values(
                shares.partition_point(|&below| below <= chance).min(shares.len() - 1) as State
            )
        };
        Ok((0..count).map(draw).collect())
    }
}
