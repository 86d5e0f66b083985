//! CSV: a result's tables, stacked into one rectangle.

use crate::document::Shape;
use crate::escape::push_csv;
use crate::number::push_exact;
use crate::{Cell, Document};

/// Where a verb has several tables, the first column says which one a row belongs to.
pub(crate) fn document(document: &Document, digits: Option<usize>) -> Vec<u8> {
    let tables: Vec<_> =
        document.data_sections().filter(|section| section.shape == Shape::Rows).collect();
    let mut columns: Vec<_> = tables.iter().flat_map(|table| table.data_columns()).collect();
    let stacked = tables.len() > 1;
    if stacked {
        columns.sort_by_key(|column| !column.style.is_text());
    }
    let mut keys: Vec<&str> = Vec::new();
    for column in columns {
        if !keys.contains(&column.key.as_str()) {
            keys.push(&column.key);
        }
    }

    let mut out = Vec::new();
    let header: Vec<Cell> =
        stacked.then_some("section").iter().chain(&keys).map(|&key| key.into()).collect();
    push_line(&mut out, &header, digits);
    for table in tables {
        let name = stacked.then(|| Cell::from(&table.key));
        let find = |key: &&str| table.data_columns().find(|column| column.key == *key);
        let columns: Vec<_> = keys.iter().map(find).collect();
        for row in 0..table.len() {
            let cells = columns
                .iter()
                .map(|column| column.map_or(&Cell::Absent, |column| column.cell(row)));
            push_line(&mut out, name.iter().chain(cells), digits);
        }
    }
    out
}

pub(crate) fn push_number(out: &mut Vec<u8>, value: f64, digits: Option<usize>) {
    match value {
        f64::INFINITY => out.extend(b"Inf"),
        f64::NEG_INFINITY => out.extend(b"-Inf"),
        _ if value.is_nan() => {}
        _ => push_exact(out, value, digits),
    }
}

pub(crate) fn push_line<'a>(
    out: &mut Vec<u8>,
    cells: impl IntoIterator<Item = &'a Cell>,
    digits: Option<usize>,
) {
    for (place, cell) in cells.into_iter().enumerate() {
        out.extend((place > 0).then_some(b','));
        match cell {
            Cell::Text(text) => push_csv(out, text),
            Cell::Flag(flag) => out.extend(flag.to_string().bytes()),
            Cell::List(names) => push_csv(out, &names.join(" ")),
            _ => push_number(out, cell.number().unwrap_or(f64::NAN), digits),
        }
    }
    out.push(b'\n');
}
