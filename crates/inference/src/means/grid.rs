//! The rows of the design that stand for each mean.
//!
//! Each term is averaged over its own factors alone, so the work does not grow with the product of
//! all the factors' levels.

use loglik_formula::Input;
use loglik_likelihood::{Error, Frame, Result, listed};
use loglik_linalg::{axpy, dot, sum};
use loglik_table::{Column, Table};

use super::MeansOptions;
use crate::held::{Value, describe_held, find_input, numbers, parse_held};
use crate::inference::refused;
use crate::replay::Replay;
use crate::rows::inputs;

/// A column of numbers with no more values than this can stand as the factor.
const FEW_VALUES: usize = 20;
/// The most numbers in the rows of all the means, or of one term's crossed levels.
const MOST_ENTRIES: usize = 50_000_000;

/// One mean: its averaged row of the design, and its offset.
pub(super) struct Cell {
    pub(super) level: String,
    pub(super) by: Option<String>,
    pub(super) row: Vec<f64>,
    pub(super) offset: f64,
}

/// The values that one data column takes in the grid.
struct Axis<'a> {
    input: &'a Input,
    values: Vec<Value>,
    /// How far apart the cells of its neighbouring values are; 0 if it is averaged over.
    stride: usize,
}

pub(super) struct Grid<'a> {
    replay: &'a Replay<'a>,
    /// The factor, then any second one, then the rest.
    axes: Vec<Axis<'a>>,
    cells: usize,
    notes: Vec<String>,
}

impl<'a> Grid<'a> {
    pub(super) fn new(
        replay: &'a Replay<'a>,
        frame: &Frame,
        options: &MeansOptions,
    ) -> Result<Self> {
        let own = replay.regression.mean.design.inputs();
        let mut inputs = inputs(replay.regression);
        inputs.retain(|input| own.iter().any(|own| own.name == input.name));
        let held = parse_held(&inputs, &options.at)?;
        let held_value = |input: &Input| {
            held.iter().find(|(named, _)| named.name == input.name).map(|(_, x)| vec![x.clone()])
        };
        let (mut axes, mut cells) = (Vec::<Axis>::new(), 1);
        let named = [("the factor", Some(&options.factor)), ("--by", options.by.as_ref())];
        for (place, name) in named.into_iter().filter_map(|(place, name)| Some((place, name?))) {
            let input = find_input(&inputs, name, place)?;
            if axes.iter().any(|axis| axis.input.name == input.name) {
                return Err(refused(format!("--by `{name}` is the factor itself; name another")));
            }
            let values = held_value(input).map_or_else(|| levels(input, &frame.table), Ok)?;
            let stride = cells;
            cells *= values.len();
            axes.push(Axis { input, values, stride });
        }
        inputs.retain(|input| axes.iter().all(|axis| axis.input.name != input.name));
        let (mut averaged, mut centred) = (Vec::new(), Vec::new());
        for input in inputs {
            let values = match (held_value(input), &input.levels) {
                (Some(values), _) => values,
                (None, Some(_)) => {
                    averaged.push(&input.name);
                    levels(input, &frame.table)?
                }
                (None, None) => {
                    centred.push(&input.name);
                    vec![Value::Number(mean(input, frame)?)]
                }
            };
            axes.push(Axis { input, values, stride: 0 });
        }
        let say = |start: &str, names: &[&String]| {
            (!names.is_empty()).then(|| format!("{start} {}.", listed(names)))
        };
        let notes = [
            say("Averaged equally over the levels of", &averaged),
            say("Held at the mean over the rows used:", &centred),
            describe_held(&held),
        ];
        Ok(Self { replay, axes, cells, notes: notes.into_iter().flatten().collect() })
    }

    pub(super) fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    /// The means, the factor varying fastest.
    pub(super) fn cells(&self) -> Result<Vec<Cell>> {
        let design = &self.replay.regression.mean.design;
        let width = design.width();
        check_size(self.cells.saturating_mul(width))?;
        let cell = |index: usize| {
            let label = |axis: &Axis| axis.values[index / axis.stride % axis.values.len()].label();
            let mut row = vec![0.0; width];
            row.iter_mut().take(usize::from(design.has_intercept())).for_each(|one| *one = 1.0);
            let by = self.axes.get(1).filter(|axis| axis.stride > 0).map(label);
            Cell { level: label(&self.axes[0]), by, row, offset: 0.0 }
        };
        let mut cells: Vec<Cell> = (0..self.cells).map(cell).collect();
        for term in &design.summands() {
            let crossed = self.cross(&term.reads())?;
            let encoded = design.encode_summands(std::slice::from_ref(term), &crossed.table)?;
            let averages = crossed.average(|row| encoded.row(row)[term.columns.clone()].to_vec());
            for (index, cell) in cells.iter_mut().enumerate() {
                cell.row[term.columns.clone()].copy_from_slice(&averages[crossed.key(index)]);
            }
        }
        for offset in design.offsets() {
            let crossed = self.cross(&offset.columns())?;
            let numbers = offset.numbers(&crossed.table)?;
            let averages = crossed.average(|row| vec![numbers.values()[row]]);
            for (index, cell) in cells.iter_mut().enumerate() {
                cell.offset += averages[crossed.key(index)][0];
            }
        }
        Ok(cells)
    }

    /// Every combination of the values of these columns.
    fn cross(&self, names: &[&str]) -> Result<Crossed<'_>> {
        let axes: Vec<&Axis> =
            self.axes.iter().filter(|axis| names.contains(&axis.input.name.as_str())).collect();
        let rows = axes.iter().fold(1, |rows: usize, axis| rows.saturating_mul(axis.values.len()));
        check_size(rows.saturating_mul(axes.len()))?;
        let (mut table, mut run) = (Table::with_rows(rows), 1);
        for axis in &axes {
            let column: Column = match &axis.values[..] {
                [Value::Level(_), ..] => {
                    let labels: Vec<String> = axis.values.iter().map(Value::label).collect();
                    axis.input.column(labels.iter().map(String::as_str))
                }
                numbers => numbers.iter().map(Value::number).collect::<Vec<f64>>().into(),
            };
            let places: Vec<u32> =
                (0..rows).map(|row| (row / run % axis.values.len()) as u32).collect();
            table = table.with_column(&axis.input.name, column.select(&places))?;
            run *= axis.values.len();
        }
        Ok(Crossed { table, compared: axes.into_iter().filter(|axis| axis.stride > 0).collect() })
    }
}

/// The combinations of some columns' values. Those of the `compared` axes vary fastest.
struct Crossed<'a> {
    table: Table,
    compared: Vec<&'a Axis<'a>>,
}

impl Crossed<'_> {
    /// The combination of the compared values that a cell has.
    fn key(&self, cell: usize) -> usize {
        let inward =
            |key, axis: &&Axis| key * axis.values.len() + cell / axis.stride % axis.values.len();
        self.compared.iter().rev().fold(0, inward)
    }

    /// For each key, the average of `values` over its rows.
    fn average(&self, values: impl Fn(usize) -> Vec<f64>) -> Vec<Vec<f64>> {
        let keys: usize = self.compared.iter().map(|axis| axis.values.len()).product();
        let (mut sums, share) = (vec![Vec::new(); keys], keys as f64 / self.table.rows() as f64);
        for row in 0..self.table.rows() {
            let values = values(row);
            sums[row % keys].resize(values.len(), 0.0);
            axpy(share, &values, &mut sums[row % keys]);
        }
        sums
    }
}

fn check_size(entries: usize) -> Result<()> {
    match entries <= MOST_ENTRIES {
        true => Ok(()),
        false => Err(Error::Limit(
            "these factors have too many combinations of levels for means; hold one with --at"
                .into(),
        )),
    }
}

fn levels(input: &Input, table: &Table) -> Result<Vec<Value>> {
    if let Some(levels) = input.levels.as_ref().filter(|levels| !levels.is_empty()) {
        return Ok(levels.iter().cloned().map(Value::Level).collect());
    }
    let mut distinct: Vec<f64> = Vec::new();
    for &value in numbers(&input.name, table)?.iter().filter(|value| !value.is_nan()) {
        distinct.extend((!distinct.contains(&value)).then_some(value));
        if distinct.len() > FEW_VALUES {
            let name = &input.name;
            return Err(refused(format!(
                "`{name}` is a number, not a factor; give one value with --at {name}=VALUE, or use `margins` for its slope"
            )));
        }
    }
    distinct.sort_by(f64::total_cmp);
    match distinct.is_empty() {
        true => Err(Error::Data(format!("`{}` is missing in every row", input.name))),
        false => Ok(distinct.into_iter().map(Value::Number).collect()),
    }
}

fn mean(input: &Input, frame: &Frame) -> Result<f64> {
    let values = numbers(&input.name, &frame.table)?;
    let total = frame.frequency.as_ref().map_or_else(|| sum(&values), |times| dot(times, &values));
    let name = &input.name;
    Some(total / frame.nobs()).filter(|mean| mean.is_finite()).ok_or_else(|| {
        Error::Data(format!("`{name}` has missing values, and so no mean; give --at {name}=VALUE"))
    })
}
