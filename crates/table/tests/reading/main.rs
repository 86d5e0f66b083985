//! Reads data through the public interface.

#![cfg(test)]

mod against_csv;
mod cells;
mod examples;
#[cfg(all(feature = "gzip", feature = "parquet", feature = "xlsx"))]
mod formats;
mod large;
mod layouts;
mod tables;

use loglik_table::{Column, ReadOptions, Result, Selection, Source, Table};

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions, labels: &[&str]) -> Result<Table> {
    let source = Source::from_bytes("test.csv", bytes.as_ref(), options)?;
    let labels = labels.iter().map(|&name| name.into()).collect();
    let selection = Selection { labels, ..Selection::of(source.names()) };
    source.read(&selection)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    read_with(bytes, &ReadOptions::default(), &[])
}

/// A table in one line: `name:kind=cell|cell` for each column, with `?` for a missing cell.
fn show(table: &Table) -> String {
    let column = |(name, column): (&String, &Column)| {
        let kind = match column {
            Column::Numeric(_) => "number",
            Column::Logical(_) => "logical",
            Column::Text(_) => "text",
        };
        let cells = (0..table.rows()).map(|row| column.label(row).unwrap_or("?".into()));
        format!("{name}:{kind}={}", cells.collect::<Vec<_>>().join("|"))
    };
    table.names().iter().zip(table.columns()).map(column).collect::<Vec<_>>().join(" ")
}

fn values<'a>(table: &'a Table, name: &str) -> &'a [f64] {
    table.column(name).unwrap().numbers().unwrap().values()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, phrases: &[&str]) {
    let Err(error) = outcome else { panic!("accepted, but should say {phrases:?}") };
    let message = error.to_string();
    assert!(!error.is_io() && phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}
