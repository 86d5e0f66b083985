//! What the user's text means: names, operators, functions and distributions, as nodes of a graph.

mod calls;
mod data;
mod laws;
mod lower;
mod names;

use loglik_distributions::Named;
use loglik_formula::{BinaryOp, ErrorKind, Expr, ExprKind};

pub(super) use data::{Input, Side};
use lower::{Lowering, misuse};
pub(super) use names::Names;

use super::compiler::{Degree, Graph, Node, Op};
use crate::Result;

/// `response ~ law(arguments)`.
#[derive(Clone, Debug)]
pub(super) struct Distributed {
    pub law: Named,
    pub response: Node,
    /// The response in terms of columns alone.
    pub response_text: Expr,
    pub arguments: Vec<Node>,
    /// The arguments once the row's weight has divided its dispersion.
    pub weighted_arguments: Vec<Node>,
}

impl Distributed {
    pub(super) fn arguments(&self, weighted: bool) -> &[Node] {
        if weighted { &self.weighted_arguments } else { &self.arguments }
    }
}

/// A user's likelihood as a graph.
#[derive(Clone, Debug)]
pub(super) struct Meaning {
    pub graph: Graph,
    /// What each column of the graph holds.
    pub inputs: Vec<Input>,
    /// One row's log-likelihood.
    pub loglik: Node,
    pub distributed: Option<Distributed>,
    pub weight: Option<Node>,
    pub penalty: Option<Node>,
    /// Whether a parameter enters a comparison, and so the likelihood may not be smooth.
    pub has_corners: bool,
    /// The pieces of text behind the nodes, innermost first.
    pub origins: Vec<(Node, Expr)>,
}

impl Meaning {
    pub(super) fn new(names: &Names, weights: Option<&str>) -> Result<Meaning> {
        let mut lowering = Lowering::new(names);
        lowering.define_all()?;
        let weight = weights.map(|name| lowering.input(Input::numbers(Expr::column(name), None)));
        let (loglik, distributed) = match &names.expression.unwrapped().kind {
            ExprKind::Binary(BinaryOp::Tilde, response, call) => {
                let (loglik, distributed) = lowering.distributed(response, call, weight)?;
                (loglik, Some(distributed))
            }
            _ => {
                let loglik = lowering.lower(&names.expression)?;
                (weight.map_or(loglik, |weight| lowering.graph.multiply(weight, loglik)), None)
            }
        };
        let mut penalty = None;
        if let Some(text) = &names.penalty {
            let node = lowering.lower(text)?;
            if lowering.graph[node].varies {
                let message =
                    "--subtract is taken once, not for each row, so it cannot use a column";
                return Err(text.error(ErrorKind::Usage, message).into());
            }
            penalty = Some(node);
        }
        let Lowering { graph, inputs, origins, has_corners, .. } = lowering;
        graph.check_size()?;
        Ok(Meaning { graph, inputs, loglik, distributed, weight, penalty, has_corners, origins })
    }

    /// The parameter that is a normal response's standard deviation, and no part of its mean.
    pub(super) fn sigma(&self) -> Option<usize> {
        let normal = self.distributed.as_ref().filter(|written| written.law == Named::Normal)?;
        let Op::Parameter(sigma) = self.graph[normal.arguments[1]].op else { return None };
        Some(sigma).filter(|sigma| !self.graph.parameters(&normal.arguments[..1]).contains(sigma))
    }

    /// The log-likelihood and any penalty.
    pub(super) fn outputs(&self) -> Vec<Node> {
        [self.loglik].into_iter().chain(self.penalty).collect()
    }
}

/// `expr` as a function of `name` alone, which is the graph's only column.
pub(super) fn function_of(expr: &Expr, name: &str) -> Result<(Graph, Node)> {
    let refusal = |part: &Expr| {
        let advice = "use numbers, + - * / ^ and functions such as log()";
        misuse(part, format!("`{part}` is not arithmetic on `{name}`; {advice}"))
    };
    let names = Names::of_one_column(expr, name);
    let mut stranger = None;
    expr.walk(&mut |part| {
        let is_unknown = part.as_name().is_some_and(|name| names.referent(name).is_none());
        stranger = stranger.or(is_unknown.then_some(part));
    });
    if let Some(part) = stranger {
        return Err(refusal(part));
    }
    let mut lowering = Lowering::new(&names);
    let output = lowering.lower(expr)?;
    // Any other input is computed from a table, as a summary is.
    if let Some(input) = lowering.inputs.iter().find(|input| input.expr.as_name().is_none()) {
        return Err(refusal(&input.expr));
    }
    lowering.graph.check_size()?;
    Ok((lowering.graph, output))
}

impl Lowering<'_> {
    fn distributed(
        &mut self,
        response_text: &Expr,
        call: &Expr,
        weight: Option<Node>,
    ) -> Result<(Node, Distributed)> {
        let response = self.lower(response_text)?;
        if self.graph[response].degree != Degree::Fixed {
            let message = "a response with a parameter in it needs its Jacobian; write out one \
                           row's log-likelihood, without `~`";
            return Err(response_text.error(ErrorKind::Usage, message).into());
        }
        let (law, arguments) = self.law(call.unwrapped())?;
        let divided = weight.and_then(|weight| self.divide_dispersion(law, &arguments, weight));
        let weighted_arguments = divided.clone().unwrap_or_else(|| arguments.clone());
        let mut loglik = self.log_density(law, response, &weighted_arguments);
        self.origins.push((loglik, self.names.expression.clone()));
        if let Some(weight) = weight.filter(|_| divided.is_none()) {
            loglik = self.graph.multiply(weight, loglik);
        }
        let response_text = self.spelt_out(response_text)?;
        Ok((loglik, Distributed { law, response, response_text, arguments, weighted_arguments }))
    }
}
