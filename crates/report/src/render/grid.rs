//! A section as the strings that people see, and their alignment on the decimal point.

use unicode_width::UnicodeWidthStr;

use crate::number::rounded;
use crate::{Cell, Column, Section, Style};

/// What a cell shows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) text: String,
    /// Whether the text is a number of ours, rather than the user's words.
    pub(crate) is_number: bool,
}

impl Entry {
    pub(crate) fn new(cell: &Cell, style: Style, digits: usize) -> Self {
        let number = |text| Self { text, is_number: true };
        match cell {
            Cell::Absent | Cell::Missing => Self::default(),
            Cell::Number(value) => number(rounded(*value, style, digits)),
            Cell::Styled(value, style) => number(rounded(*value, *style, digits)),
            Cell::Starred(value, stars) => {
                number(rounded(*value, style, digits) + &"*".repeat(*stars))
            }
            Cell::Aside(value) => number(format!("({})", rounded(*value, style, digits))),
            Cell::Text(text) => Self::words(text),
            Cell::Flag(flag) => Self::words(if *flag { "yes" } else { "no" }),
            Cell::List(names) => Self::words(&names.join(", ")),
        }
    }

    fn words(text: &str) -> Self {
        Self { text: text.into(), is_number: false }
    }
}

/// A table's labels and entries.
pub(crate) struct Grid {
    /// Each column's label, and whether it is set to the left.
    pub(crate) columns: Vec<(String, bool)>,
    pub(crate) rows: Vec<Vec<Entry>>,
    pub(crate) rule: Option<usize>,
}

impl Grid {
    pub(crate) fn new(section: &Section, digits: usize) -> Self {
        let columns: Vec<&Column> = section.shown_columns().collect();
        let entry = |column: &Column, row: usize| {
            let repeats =
                column.style == Style::Group && row > 0 && column.cell(row) == column.cell(row - 1);
            if repeats {
                Entry::default()
            } else {
                Entry::new(column.cell(row), column.style, digits)
            }
        };
        let shown = section.excerpt.clone().unwrap_or_else(|| (0..section.len()).collect());
        let row = |row| columns.iter().map(|column| entry(column, row)).collect();
        Self {
            rows: shown.into_iter().map(row).collect(),
            columns: columns
                .iter()
                .map(|column| (column.label.clone(), column.style.is_text()))
                .collect(),
            rule: section.rule,
        }
    }
}

/// The room that a column takes in a fixed-width font.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Width {
    pub(crate) to_left: bool,
    before_point: usize,
    after_point: usize,
    widest: usize,
}

impl Width {
    pub(crate) fn new(label: &str, to_left: bool) -> Self {
        Self { to_left, widest: label.width(), ..Self::default() }
    }

    pub(crate) fn include(&mut self, entry: &Entry) {
        self.widest = self.widest.max(entry.text.width());
        if let Some(point) = self.point(entry) {
            self.before_point = self.before_point.max(point);
            self.after_point = self.after_point.max(entry.text.len() - point);
        }
    }

    pub(crate) fn total(&self) -> usize {
        self.widest.max(self.before_point + self.after_point)
    }

    /// Where a number's whole part ends.
    fn point(&self, entry: &Entry) -> Option<usize> {
        let end = || entry.text.find(['.', 'e', ')', '*', '\\']).unwrap_or(entry.text.len());
        (entry.is_number && !self.to_left && entry.text.is_ascii() && !entry.text.ends_with("inf"))
            .then(end)
    }

    /// The spaces that the entry needs after it, for its point to fall under the others.
    pub(crate) fn shortfall(&self, entry: &Entry) -> usize {
        self.point(entry)
            .map_or(0, |point| self.after_point.saturating_sub(entry.text.len() - point))
    }

    /// Appends the entry with the spaces that align it. One that is too wide is never cut.
    pub(crate) fn push(&self, out: &mut String, entry: &Entry) {
        let spare = self.total().saturating_sub(entry.text.width());
        let after = if self.to_left { spare } else { self.shortfall(entry).min(spare) };
        out.extend(std::iter::repeat_n(' ', spare - after));
        out.push_str(&entry.text);
        out.extend(std::iter::repeat_n(' ', after));
    }
}
