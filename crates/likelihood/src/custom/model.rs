//! What is kept of a user's likelihood, and the distribution that it gives new rows.

use std::ops::Range;

use loglik_blocks::{BLOCK_ROWS, Buffer, blocks, fold, joined};
use loglik_distributions::Named;
use loglik_formula::{Expr, Frozen, Unseen, drop_missing};
use loglik_linalg::{Matrix, added};
use loglik_optim::{Order, jacobian};
use loglik_table::{Column, Selection, Table};
use serde::{Deserialize, Serialize};

use super::CustomSpec;
use super::compiler::{Function, Graph, Node, Summand};
use super::language::{Distributed, Input, Meaning, Names};
use super::terms::{Gathered, Terms};
use crate::{Error, Fit, Model, Regression, Result};

/// A user's likelihood with what it learnt of its columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CustomModel {
    spec: CustomSpec,
    parameters: Vec<String>,
    /// The names in the texts that were columns.
    columns: Vec<String>,
    weights: Option<String>,
    inputs: Vec<Frozen>,
    response: Option<Frozen>,
}

/// The distribution of each row of a table, at an estimate. A row that misses a value has NaN.
#[derive(Clone, Debug)]
pub struct RowLaws {
    /// The kind of distribution.
    pub law: Named,
    arguments: Vec<Vec<f64>>,
}

impl RowLaws {
    /// The arguments of one row's distribution.
    pub fn arguments(&self, row: usize) -> Vec<f64> {
        self.arguments.iter().map(|argument| argument[row]).collect()
    }
}

impl CustomModel {
    /// Learns the columns of `meaning` from complete rows.
    pub(super) fn learn(
        spec: &CustomSpec,
        parameters: &[String],
        weights: Option<&String>,
        names: &Names,
        meaning: &Meaning,
        table: &Table,
    ) -> Result<(CustomModel, Terms)> {
        let (mut inputs, mut columns) = (Vec::new(), Vec::new());
        for Input { expr, side, labels } in &meaning.inputs {
            let (frozen, values) = if *labels {
                let (frozen, factor) = Frozen::learn_factor(expr, table)?;
                (frozen, Buffer::from_fn(table.rows(), |row| f64::from(factor.codes[row])))
            } else {
                Frozen::learn_numbers(expr, table)
                    .map(|(x, numbers)| (x, numbers.values().clone()))?
            };
            inputs.push(frozen);
            columns.push((values, *side));
        }
        // A response that only the graph can compute just cannot be compared with other models'.
        let response = meaning.distributed.as_ref().filter(|_| spec.pairs.is_none());
        let response = response.and_then(|x| Frozen::learn_numbers(&x.response_text, table).ok());
        let model = CustomModel {
            spec: spec.clone(),
            parameters: parameters.to_vec(),
            columns: names.columns.clone(),
            weights: weights.cloned(),
            inputs,
            response: response.map(|(frozen, _)| frozen),
        };
        Ok((model, Terms { rows: table.rows(), columns, pairs: None }))
    }

    /// The likelihood as it was written.
    pub fn spec(&self) -> &CustomSpec {
        &self.spec
    }

    fn meaning(&self) -> Result<Meaning> {
        let names = Names::new(&self.spec, &self.parameters, &self.columns)?;
        Meaning::new(&names, self.weights.as_deref())
    }

    /// The meaning, if it gives each row a log-likelihood of its own.
    fn of_rows(&self) -> Result<Meaning> {
        match self.spec.pairs {
            None => self.meaning(),
            Some(_) => Err(Error::Refused(
                "a likelihood of pairs says nothing of single rows; `test` estimates any function \
                 of its parameters"
                    .into(),
            )),
        }
    }

    fn distributed(&self) -> Result<(Meaning, Distributed)> {
        let meaning = self.of_rows()?;
        let distributed = meaning.distributed.clone().ok_or_else(|| {
            Error::Refused(
                "a log-likelihood that is written out has no response; write the model as \
                 `response ~ distribution(...)`, or use `test` for a function of its parameters"
                    .into(),
            )
        })?;
        Ok((meaning, distributed))
    }

    /// The distribution of the response, if the likelihood names one for single rows.
    pub fn law(&self) -> Option<Named> {
        self.distributed().ok().map(|(_, distributed)| distributed.law)
    }

    /// The place of the parameter that is by itself a normal response's standard deviation.
    pub fn sigma(&self) -> Option<usize> {
        self.meaning().ok()?.sigma()
    }

    /// The columns that the rows' means need, or if `weighted` their whole distributions.
    pub fn predictor_columns(&self, weighted: bool) -> Selection {
        let Ok((meaning, distributed)) = self.distributed() else { return Selection::default() };
        let inputs = meaning
            .graph
            .columns(distributed.arguments(weighted))
            .into_iter()
            .map(|input| &self.inputs[input]);
        let columns = inputs.flat_map(Frozen::columns).map(String::from).collect();
        Selection { columns, labels: Vec::new() }
    }

    /// The rows of `table` that miss none of the values that the likelihood uses.
    pub fn complete_rows(&self, table: &Table) -> Result<Table> {
        let needed: Vec<&Expr> = self.inputs.iter().map(Frozen::expr).collect();
        Ok(drop_missing(needed, table)?)
    }

    /// The columns that `outputs` read.
    fn terms(
        &self,
        graph: &Graph,
        outputs: &[Node],
        table: &Table,
        unseen: Unseen,
    ) -> Result<Terms> {
        let mut columns = vec![(Buffer::from(Vec::new()), None); self.inputs.len()];
        for input in graph.columns(outputs) {
            let numbers = match self.inputs[input].evaluate_with(table, unseen)? {
                Column::Numeric(numbers) | Column::Logical(numbers) => numbers,
                Column::Text(_) => self.inputs[input].numbers(table)?,
            };
            columns[input].0 = numbers.values().clone();
        }
        Ok(Terms { rows: table.rows(), columns, pairs: None })
    }

    fn values(&self, graph: &Graph, node: Node, theta: &[f64], table: &Table) -> Result<Vec<f64>> {
        Ok(self.terms(graph, &[node], table, Unseen::Refuse)?.values(graph, node, theta))
    }

    /// Each row's log-likelihood.
    pub fn logliks(&self, theta: &[f64], table: &Table) -> Result<Vec<f64>> {
        let meaning = self.of_rows()?;
        self.values(&meaning.graph, meaning.loglik, theta, table)
    }

    /// Each row's response.
    pub fn responses(&self, table: &Table) -> Result<Vec<f64>> {
        let (meaning, distributed) = self.distributed()?;
        self.values(&meaning.graph, distributed.response, &[], table)
    }

    /// Each row's distribution: with its own weight if `weighted`, and else with a weight of 1.
    pub fn laws(
        &self,
        theta: &[f64],
        table: &Table,
        unseen: Unseen,
        weighted: bool,
    ) -> Result<RowLaws> {
        let (Meaning { graph, .. }, distributed) = self.distributed()?;
        let nodes = distributed.arguments(weighted);
        let terms = self.terms(&graph, nodes, table, unseen)?;
        let arguments = nodes.iter().map(|&node| terms.values(&graph, node, theta));
        Ok(RowLaws { law: distributed.law, arguments: arguments.collect() })
    }

    /// Each row's mean, with its variance by the delta method if there is a `covariance`.
    pub fn means(
        &self,
        theta: &[f64],
        covariance: Option<&Matrix>,
        table: &Table,
        unseen: Unseen,
    ) -> Result<Vec<(f64, f64)>> {
        let order = if covariance.is_some() { Order::Gradient } else { Order::Value };
        let blocks = self.each_mean((theta, order), table, unseen, |_, means, slopes| {
            let variance =
                |row| covariance.map_or(f64::NAN, |all| all.quadratic_form(slopes.column(row)));
            Vec::from_iter(means.iter().enumerate().map(|(row, &mean)| (mean, variance(row))))
        })?;
        Ok(blocks.concat())
    }

    /// The gradient in `theta` of the sum of the rows' means, each times its weight.
    pub fn mean_gradient(&self, theta: &[f64], table: &Table, weights: &[f64]) -> Result<Vec<f64>> {
        let weighted =
            |rows: Range<usize>, _: &[f64], slopes: &Matrix| slopes.times(&weights[rows]);
        let blocks = self.each_mean((theta, Order::Gradient), table, Unseen::Refuse, weighted)?;
        Ok(blocks.into_iter().fold(vec![0.0; theta.len()], added))
    }

    /// What `summarise` makes of each block's rows, their means and, if the order has them, their gradients.
    fn each_mean<T: Send>(
        &self,
        (theta, order): (&[f64], Order),
        table: &Table,
        unseen: Unseen,
        summarise: impl Fn(Range<usize>, &[f64], &Matrix) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (Meaning { mut graph, .. }, Distributed { law, arguments, .. }) = self.distributed()?;
        let mean = graph.apply(Function::Mean(law), &arguments);
        let terms = self.terms(&graph, &[mean], table, unseen)?;
        let summand = Summand::new(&mut graph, mean)?;
        let leaf = |rows: Range<usize>| {
            let (mut workspace, mut room) =
                (summand.at(theta, order, BLOCK_ROWS), Gathered::default());
            let block = |rows: Range<usize>| {
                let (columns, count) = (terms.block(rows.clone(), None, &mut room).0, rows.len());
                let outputs = workspace.run(&columns, count);
                let slopes = (order > Order::Value).then(|| summand.scores(&outputs, theta.len()));
                let mut slopes = slopes.unwrap_or_default();
                // A mean may be finite by way of an infinity, as b / (1 + c / x) is at x = 0.
                let mean_at = |theta: &[f64]| {
                    summand.at(theta, Order::Value, BLOCK_ROWS).run(&columns, count)[0][..count]
                        .to_vec()
                };
                if !slopes.is_finite() {
                    let differenced = jacobian(&mean_at, theta).transpose();
                    let both = slopes.as_mut_slice().iter_mut().zip(differenced.as_slice());
                    both.filter(|(exact, _)| !exact.is_finite())
                        .for_each(|(exact, near)| *exact = *near);
                }
                summarise(rows, &outputs[0][..count], &slopes)
            };
            blocks(rows).map(block).collect()
        };
        Ok(fold(table.rows(), 16 * BLOCK_ROWS, leaf, joined))
    }
}

impl Model for CustomModel {
    fn regression(&self) -> Option<&Regression> {
        None
    }

    fn custom(&self) -> Option<&CustomModel> {
        Some(self)
    }

    fn response(&self) -> Vec<&Frozen> {
        self.response.iter().collect()
    }

    fn suits(&self, fit: &Fit) -> bool {
        fit.theta.len() == self.parameters.len()
            && self.meaning().is_ok_and(|meaning| meaning.inputs.len() == self.inputs.len())
    }
}
