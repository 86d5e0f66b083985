//! JSON, with one row on a line so that `grep` and `diff` work on it too.

use crate::document::Shape;
use crate::escape::push_json;
use crate::number::push_exact;
use crate::{Cell, Document, Section};

pub(crate) fn document(document: &Document, digits: Option<usize>) -> Vec<u8> {
    let mut out = b"{".to_vec();
    let sections = document.data_sections().filter(|section| section.required || section.len() > 0);
    for (place, section) in sections.enumerate() {
        out.extend(if place == 0 { &b"\n  "[..] } else { b",\n  " });
        push_section(&mut out, section, digits);
    }
    out.extend(b"\n}\n");
    out
}

pub(crate) fn push_key(out: &mut Vec<u8>, key: &str) {
    push_json(out, key);
    out.extend(b": ");
}

pub(crate) fn push_number(out: &mut Vec<u8>, value: f64, digits: Option<usize>) {
    if value.is_finite() { push_exact(out, value, digits) } else { out.extend(b"null") }
}

pub(crate) fn push_section(out: &mut Vec<u8>, section: &Section, digits: Option<usize>) {
    let columns: Vec<_> = section.data_columns().collect();
    let push_object = |out: &mut Vec<u8>, row| {
        out.push(b'{');
        let applying = columns.iter().filter(|column| *column.cell(row) != Cell::Absent);
        for (place, column) in applying.enumerate() {
            out.extend(if place == 0 { &b""[..] } else { b", " });
            push_key(out, &column.key);
            push_cell(out, column.cell(row), digits);
        }
        out.push(b'}');
    };
    push_key(out, &section.key);
    if section.shape == Shape::Record {
        return push_object(out, 0);
    }
    out.push(b'[');
    for row in 0..section.len() {
        out.extend(if row == 0 { &b"\n    "[..] } else { b",\n    " });
        match columns[..] {
            [only] if section.shape == Shape::Sentences => push_cell(out, only.cell(row), digits),
            _ => push_object(out, row),
        }
    }
    out.extend(if section.len() == 0 { &b"]"[..] } else { b"\n  ]" });
}

fn push_cell(out: &mut Vec<u8>, cell: &Cell, digits: Option<usize>) {
    match cell {
        Cell::Text(text) => push_json(out, text),
        Cell::Flag(flag) => out.extend(flag.to_string().bytes()),
        Cell::List(names) => {
            out.push(b'[');
            for (place, name) in names.iter().enumerate() {
                out.extend(if place == 0 { &b""[..] } else { b", " });
                push_json(out, name);
            }
            out.push(b']');
        }
        _ => push_number(out, cell.number().unwrap_or(f64::NAN), digits),
    }
}
