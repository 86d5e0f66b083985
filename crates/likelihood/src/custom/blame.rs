//! Says which row, and which piece of the text, makes a start impossible.

use loglik_blocks::blocks;
use loglik_formula::{ErrorKind, Expr};
use loglik_optim::Order;
use loglik_table::{Table, number_label};

use super::compiler::{Degree, Node, Op, Program, Summand};
use super::language::Meaning;
use super::terms::{Gathered, Terms};
use crate::{Error, Result};

/// The most values that a message spells out.
const MOST_VALUES: usize = 6;

pub(super) struct Blame<'a> {
    pub meaning: &'a Meaning,
    pub terms: &'a Terms,
    pub table: &'a Table,
    pub theta: &'a [f64],
    pub parameters: &'a [String],
}

impl Blame<'_> {
    /// The refusal of a start at which one of `outputs`, or a derivative of it, is not finite.
    pub(super) fn refusal(&self, outputs: &[Node]) -> Error {
        let found = outputs.iter().find_map(|&output| self.examine(output).transpose());
        let overflow =
            "the log-likelihood overflows at the starting values; give others in --start";
        found.map_or_else(|| Error::Data(overflow.into()), |found| found.unwrap_or_else(|e| e))
    }

    fn examine(&self, output: Node) -> Result<Option<Error>> {
        let mut graph = self.meaning.graph.clone();
        let summand = Summand::new(&mut graph, output)?;
        let Some((term, value)) = self.first_fault(&summand) else { return Ok(None) };
        let (values, mut room) = (graph.needed(&[output]), Gathered::default());
        let program = Program::new(&graph, &values);
        let (mut workspace, mut at) = (program.at(self.theta, 1), vec![f64::NAN; graph.size()]);
        let (columns, _) = self.terms.block(term..term + 1, None, &mut room);
        for (&node, value) in values.iter().zip(workspace.run(&columns, 1)) {
            at[node] = value[0];
        }
        let rows = self.terms.rows_of(term).into_iter().map(|row| self.table.row_number(row));
        let place = match rows.collect::<Vec<_>>()[..] {
            _ if !graph[output].varies => String::new(),
            [first, second] => format!(" for rows {first} and {second}"),
            ref rows => format!(" in row {}", rows[0]),
        };
        if !value.is_finite() {
            return Ok(self
                .culprit(output, &at)
                .map(|culprit| self.undefined(culprit, &at, &place)));
        }
        Ok(Some(Error::Data(format!(
            "the log-likelihood has no finite slope{place} at the starting values, as at the root \
             or the logarithm of zero; give other values in --start"
        ))))
    }

    /// The first term with something that is not finite, and its value.
    fn first_fault(&self, summand: &Summand) -> Option<(usize, f64)> {
        [Order::Value, Order::Hessian].into_iter().find_map(|order| {
            let mut workspace = summand.at(self.theta, order, self.terms.block_size());
            let mut room = Gathered::default();
            blocks(0..self.terms.count()).find_map(|block| {
                let (columns, _) = self.terms.block(block.clone(), None, &mut room);
                let outputs = workspace.run(&columns, block.len());
                let place =
                    (0..block.len()).find(|&at| outputs.iter().any(|x| !x[at].is_finite()))?;
                Some((block.start + place, outputs[0][place]))
            })
        })
    }

    /// The innermost piece of text on the path by which `node` came not to be finite.
    fn culprit(&self, mut node: Node, at: &[f64]) -> Option<&(Node, Expr)> {
        let mut culprit = None;
        loop {
            culprit = self.meaning.origins.iter().find(|origin| origin.0 == node).or(culprit);
            let entry = &self.meaning.graph[node];
            let used = match entry.inputs[..] {
                [test, yes, no] if entry.op == Op::Select => {
                    vec![test, if at[test] == 0.0 { no } else { yes }]
                }
                _ => entry.inputs.clone(),
            };
            let undefined = used.iter().find(|&&input| at[input].is_nan());
            match undefined.or_else(|| used.iter().find(|&&input| at[input].is_infinite())) {
                Some(&input) => node = input,
                None => return culprit,
            }
        }
    }

    fn undefined(&self, (node, text): &(Node, Expr), at: &[f64], place: &str) -> Error {
        let value_of = |name: &str| {
            let parameter = self.parameters.iter().position(|known| known == name);
            let origin = self.meaning.origins.iter().find(|x| x.1.as_name() == Some(name));
            let value = parameter.map(|j| self.theta[j]).or_else(|| Some(at[origin?.0]))?;
            (!value.is_nan()).then(|| format!("{name} = {}", short(value)))
        };
        let values: Vec<String> =
            text.names().into_iter().filter_map(value_of).take(MOST_VALUES).collect();
        let given = if values.is_empty() {
            String::new()
        } else {
            format!(", where {}", values.join(", "))
        };
        let state = match at[*node] {
            value if value.is_nan() => "is undefined",
            value if value < 0.0 && text.to_string().contains('~') => "has probability zero",
            _ => "is infinite",
        };
        let way_out = match self.meaning.graph[*node].degree {
            Degree::Fixed => "leave such rows out with --where, or guard it with ifelse()",
            _ => "check that row, or give other values in --start",
        };
        text.error(ErrorKind::Value, format!("`{text}` {state}{place}{given}; {way_out}")).into()
    }
}

/// Six significant digits.
fn short(value: f64) -> String {
    number_label(format!("{value:.5e}").parse().unwrap_or(value))
}
