//! Why data could not be read or used.

use std::io;

/// The result of reading or using a table.
pub type Result<T> = std::result::Result<T, Error>;

/// Why data could not be read or used. Rows count from 1 below the header.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot read {location}: {cause}")]
    Io { location: String, cause: io::Error },
    #[error("cannot write the output: {cause}")]
    Write { cause: io::Error },
    #[error(
        "cannot store the columns: {cause}; raise --memory, or point TMPDIR at a disk with room"
    )]
    Storage { cause: io::Error },
    #[error("{location} is not a readable {format} file: {cause}")]
    Damaged { location: String, format: &'static str, cause: String },
    #[error("{location} is {format}, which cannot be read; {advice}")]
    Unsupported { location: String, format: &'static str, advice: &'static str },
    #[error("{location} is empty; it needs a header of column names, then the rows")]
    Empty { location: String },
    #[error("{location} has nothing below its first {lines} lines; lower --skip")]
    AllSkipped { location: String, lines: usize },
    #[error("there is no column `{name}`; {}{}", choices(.suggestion, "columns", .available), layout_hint(.available))]
    UnknownColumn { name: String, suggestion: Option<String>, available: Vec<String> },
    #[error("there is no example `{name}`; {}", choices(.suggestion, "examples", .available))]
    UnknownExample { name: String, suggestion: Option<String>, available: Vec<String> },
    #[error("there is no sheet `{name}`; {}", choices(&None, "sheets", .available))]
    UnknownSheet { name: String, available: Vec<String> },
    #[error("several sheets hold data; choose one with --sheet: {}", choices(&None, "sheets", .available))]
    SeveralSheets { available: Vec<String> },
    #[error("more than one column is named `{column}`; rename all but one")]
    DuplicateColumn { column: String },
    #[error("column `{column}` has {found} rows, but the table has {expected}")]
    Length { column: String, found: usize, expected: usize },
    #[error("{flag} cannot be `{value}`; give {expected}")]
    BadOption { flag: &'static str, value: String, expected: &'static str },
    #[error(
        "line {line} is not UTF-8 text; name the file's encoding with --encoding, such as \
         windows-1252 or utf-16le"
    )]
    Encoding { line: usize },
    #[error(
        "line {line} has {found} {}, but the header has {expected}; mend the line, quote a cell \
         that holds the delimiter, or set --delimiter or --skip",
        if *.found == 1 { "cell" } else { "cells" }
    )]
    Ragged { line: usize, found: usize, expected: usize },
    #[error(
        "line {line} opens a quote that is not closed at the end of a cell; close it, and write a \
         quote inside a quoted cell twice"
    )]
    Quote { line: usize },
    #[error(
        "line {line} opens a quote that takes in the whole rows below it; remove the stray quotes or, if \
         those lines are one cell, confirm the file's layout with --delimiter"
    )]
    SwallowedRows { line: usize },
    #[error(
        "the row that begins on line {line} is longer than {megabytes} MB; look there for a quote \
         that is not closed"
    )]
    LongLine { line: usize, megabytes: usize },
    #[error("{what} is past the limit of {limit}; {advice}")]
    TooLarge { what: &'static str, limit: String, advice: &'static str },
    #[error("row {row} repeats the header, as when files are joined; delete it")]
    RepeatedHeader { row: usize },
    #[error(
        "column `{column}` holds {kind}, but row {row} has `{value}`; correct it, list it as missing \
         with --na, or take the column as labels with --text {column}"
    )]
    StrayWord { column: String, kind: &'static str, row: usize, value: String },
    #[error(
        "column `{column}` has `{value}` in row {row}, where the mark may begin decimals or group \
         thousands; name the decimal mark with --decimal , or --decimal ."
    )]
    AmbiguousMark { column: String, row: usize, value: String },
    #[error(
        "column `{column}` has `{value}` in row {row}, which is not a plain number; remove the \
         formatting, set --decimal, or take the column as labels with --text {column}"
    )]
    FormattedNumber { column: String, row: usize, value: String },
    #[error(
        "column `{column}` has `{value}` in row {row}, which looks like a date; write dates as \
         2024-01-31, or take the column as labels with --text {column}"
    )]
    FormattedDate { column: String, row: usize, value: String },
    #[error(
        "column `{column}` has both `{}` (row {}) and `{}` (row {}), which differ only in spelling; \
         spell them alike, or keep them apart with --text {column}",
        .labels[0].0, .labels[0].1, .labels[1].0, .labels[1].1
    )]
    VariantLabels { column: String, labels: Box<[(String, usize); 2]> },
    #[error(
        "column `{column}` has the type {kind}, which cannot be modelled; convert it to numbers or text"
    )]
    ColumnType { column: String, kind: String },
    #[error(
        "column `{column}` changes its type part way down; write it as text with --text {column}"
    )]
    ChangedType { column: String },
}

impl Error {
    /// Whether the system failed, rather than the data or the request being wrong.
    pub fn is_io(&self) -> bool {
        matches!(self, Self::Io { .. } | Self::Write { .. } | Self::Storage { .. })
    }

    /// The error for a `name` that is not among `available`, with the near miss.
    pub fn unknown_column(name: &str, available: &[String]) -> Self {
        let suggestion = nearest(name, available.iter().map(String::as_str)).map(String::from);
        Self::UnknownColumn { name: name.into(), suggestion, available: available.to_vec() }
    }
}

/// The candidate that `name` is most likely a slip for, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let slips = (length + 1) / 3;
    let plausible = |candidate: &&str| candidate.chars().count().abs_diff(length) <= slips;
    let distance = |candidate: &str| strsim::osa_distance(&name, &candidate.to_lowercase());
    let scored = candidates.into_iter().filter(plausible).map(|other| (distance(other), other));
    scored.min_by_key(|pair| pair.0).filter(|pair| pair.0 <= slips).map(|pair| pair.1)
}

/// The flag to try where the header does not look like one.
fn layout_hint(names: &[String]) -> &'static str {
    match names {
        [first, ..] if first.starts_with('#') => ". If that is a comment, pass over it with --skip",
        [only] if only.contains(' ') => ". If spaces part the cells, give --delimiter space",
        _ => "",
    }
}

fn choices(suggestion: &Option<String>, kind: &str, available: &[String]) -> String {
    const SHOWN: usize = 12;
    if let Some(suggestion) = suggestion {
        return format!("did you mean `{suggestion}`?");
    }
    let shown: Vec<_> = available.iter().take(SHOWN).map(|name| format!("`{name:.60}`")).collect();
    match available.len() {
        0 => format!("there are no {kind}"),
        count if count <= SHOWN => format!("the {kind} are {}", shown.join(", ")),
        count => format!("the {kind} are {} and {} more", shown.join(", "), count - SHOWN),
    }
}
