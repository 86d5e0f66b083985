//! Each kind of result as a [`Document`](crate::Document).

mod compare;
mod fit;
mod heading;
mod inference;
mod rows;

use loglik_likelihood::Summary;

pub use compare::{Contender, comparison};
pub use fit::{Ratios, fit};
pub use heading::Description;
pub use inference::{margins, means, tests};
pub use rows::{draws, kept_name, node_draws, predictions, residuals};

use crate::number::percent;
use crate::{Cell, Column, Style};

/// The columns that follow an estimate. One that no row has is left out, and in the others a
/// number that does not exist is `null`.
fn uncertainty(summaries: &[Summary], level: f64) -> Vec<Column> {
    let cells = |value: fn(&Summary) -> Option<f64>| -> Vec<Cell> {
        let applies = summaries.iter().any(|summary| value(summary).is_some());
        summaries
            .iter()
            .map(|summary| if applies { value(summary).into() } else { Cell::Absent })
            .collect()
    };
    let statistic = if summaries.iter().any(|summary| summary.df.is_some()) { "t" } else { "z" };
    let level = percent(level);
    vec![
        Column::new("std_error", "Std. error", Style::Estimate, cells(|summary| summary.std_error)),
        Column::new("statistic", statistic, Style::Statistic, cells(|summary| summary.statistic)),
        Column::new("df", "df", Style::Count, cells(|summary| summary.df)),
        Column::new("p_value", "p-value", Style::Probability, cells(|summary| summary.p_value)),
        Column::new(
            "conf_low",
            format!("{level} low"),
            Style::Estimate,
            cells(|summary| summary.conf_low),
        ),
        Column::new(
            "conf_high",
            format!("{level} high"),
            Style::Estimate,
            cells(|summary| summary.conf_high),
        ),
    ]
}

/// An estimate, called `label`, and the columns that follow it.
fn estimates(label: &str, summaries: impl Iterator<Item = Summary>, level: f64) -> Vec<Column> {
    let summaries: Vec<Summary> = summaries.collect();
    let values = summaries.iter().map(|summary| summary.estimate);
    let mut columns = vec![Column::new("estimate", label, Style::Estimate, values)];
    columns.extend(uncertainty(&summaries, level));
    columns
}

/// A column of text that not every row has.
fn labels<'a>(
    key: &str,
    label: &str,
    style: Style,
    texts: impl Iterator<Item = &'a Option<String>>,
) -> Column {
    Column::new(key, label, style, texts.map(|text| Cell::optional(text.as_ref())))
}
