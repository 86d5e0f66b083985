//! Results for each row of the data, as tables for a [`RowWriter`](crate::RowWriter).

use loglik_inference::{Predictions, Residuals};
use loglik_table::{Column, Factor, Result, Table};

/// The name under which a column of the data stands beside predictions: its own, unless one of
/// theirs has it.
pub fn kept_name(name: &str) -> String {
    let taken = ["row", "level", "estimate", "std_error", "conf_low", "conf_high"].contains(&name);
    if taken { format!("data_{name}") } else { name.into() }
}

/// The predictions for the rows of `data`, after each row's number and its `kept` columns.
/// A categorical response has a row for each class.
pub fn predictions(
    predictions: Predictions,
    data: &Table,
    kept: &[(String, Column)],
) -> Result<Table> {
    let classes = predictions.per_row();
    let sources: Vec<u32> = (0..data.rows() * classes).map(|row| (row / classes) as u32).collect();
    let numbers: Vec<f64> =
        sources.iter().map(|&row| data.row_number(row as usize) as f64).collect();
    let mut columns = vec![("row", Column::from(numbers))];
    columns.extend(kept.iter().map(|(name, column)| (name.as_str(), column.select(&sources))));
    if !predictions.levels.is_empty() {
        let codes: Vec<u32> = (0..sources.len()).map(|row| (row % classes) as u32).collect();
        columns.push(("level", Column::Text(Factor::new(codes, predictions.levels))));
    }
    columns.push(("estimate", predictions.estimate.into()));
    if let Some(limits) = predictions.limits {
        let named = [
            ("std_error", limits.std_error),
            ("conf_low", limits.conf_low),
            ("conf_high", limits.conf_high),
        ];
        columns.extend(named.map(|(name, values)| (name, values.into())));
    }
    Table::new(columns)
}

/// Each row's fitted value and residual, with the measures of influence that the model has.
pub fn residuals(residuals: Residuals) -> Result<Table> {
    let columns = [
        ("row", Some(residuals.rows.iter().map(|&row| row as f64).collect())),
        ("fitted", Some(residuals.fitted)),
        ("residual", Some(residuals.residual)),
        ("loglik", residuals.loglik),
        ("leverage", residuals.leverage),
        ("cooks_distance", residuals.cooks_distance),
    ];
    Table::new(columns.into_iter().filter_map(|(name, values)| Some((name, Column::from(values?)))))
}

/// Consecutive `draws` of the `nodes` of a network for `rows`, numbered from `first`.
pub fn node_draws(
    rows: &[usize],
    first: usize,
    values: &[Vec<f64>],
    nodes: &[String],
) -> Result<Table> {
    let repeated = rows.iter().flat_map(|&row| std::iter::repeat_n(row, nodes.len()));
    let table = draws(&repeated.collect::<Vec<_>>(), first, values, &[])?;
    let codes: Vec<u32> = (0..nodes.len() as u32).cycle().take(table.rows()).collect();
    let own = |name| Ok((name, table.column(name)?.clone()));
    let level = ("level", Column::Text(Factor::new(codes, nodes)));
    let [row, draw, value]: [Result<_>; 3] = ["row", "draw", "value"].map(own);
    Table::new([row?, draw?, level, value?])
}

/// Consecutive `draws` of the responses of `rows`, numbered from `first`. With `levels`, the
/// values are indices into them.
pub fn draws(rows: &[usize], first: usize, draws: &[Vec<f64>], levels: &[String]) -> Result<Table> {
    let code = |&value: &f64| if value.is_nan() { Factor::MISSING } else { value as u32 };
    let values = match levels {
        [] => draws.concat().into(),
        _ => {
            Column::Text(Factor::new(draws.iter().flatten().map(code).collect::<Vec<_>>(), levels))
        }
    };
    let pairs = (first..first + draws.len())
        .flat_map(|draw| rows.iter().map(move |&row| (row as f64, draw as f64)));
    let (rows, numbers): (Vec<f64>, Vec<f64>) = pairs.unzip();
    Table::new([("row", rows.into()), ("draw", numbers.into()), ("value", values)])
}
