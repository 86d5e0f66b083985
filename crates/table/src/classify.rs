//! Decides what a column that was read as labels really holds, and refuses a doubtful one.

use loglik_blocks::{Buffer, blocks};

use crate::cell::{self, Notation, decimal_number, is_digits, is_grouped, number_label};
use crate::collector::Form;
use crate::dates::{iso_days, looks_like_date};
use crate::levels::sorted;
use crate::{Column, Error, Factor, Numbers, Result};

/// With more levels than this, `12.5 kg` is a measurement rather than the name of a dose.
const FEW_LEVELS: usize = 12;

/// What a column is wanted for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Whatever it holds.
    Value,
    /// A factor or a group.
    Label,
    /// A factor or a group in one batch of a file, which is too little to judge a mixture by.
    BatchLabel,
    /// Text, exactly as it is spelt.
    Verbatim,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Missing,
    Number,
    Logical,
    Date,
    FormattedNumber,
    FormattedDate,
    Word,
}

/// A column's labels, in the order of their first rows.
pub(crate) struct Labels<'a> {
    pub(crate) name: &'a str,
    pub(crate) role: Role,
    pub(crate) factor: Factor,
    /// The rows of the file that come before these.
    pub(crate) rows_before: usize,
}

impl Labels<'_> {
    pub(crate) fn into_column(self, notation: &Notation) -> Result<Column> {
        let levels = &self.factor.levels;
        if self.role != Role::Verbatim {
            let many = levels.len() > FEW_LEVELS;
            let (kinds, values): (Vec<Kind>, Vec<f64>) =
                levels.iter().map(|label| interpret(label, notation, many)).unzip();
            let all = |kind| kinds.iter().all(|&other| other == kind || other == Kind::Missing);
            if all(Kind::Number) || all(Kind::Date) {
                let spelling =
                    (self.role != Role::Value).then(|| self.by_value(&values, all(Kind::Number)));
                return Ok(Column::Numeric(Numbers { spelling, ..self.numbers(&values) }));
            } else if all(Kind::Logical) {
                return Ok(Column::Logical(self.numbers(&values)));
            } else if kinds.iter().any(|&kind| kind != Kind::Word) {
                self.check_mixture(&kinds)?;
            }
        }
        let order = sorted(0..levels.len(), |a, b| levels[a].cmp(&levels[b]));
        Ok(Column::Text(self.factor.with_order(&order)))
    }

    fn numbers(&self, values: &[f64]) -> Numbers {
        let codes: &[u32] = &self.factor.codes;
        let value = |row: usize| values.get(codes[row] as usize).copied().unwrap_or(f64::NAN);
        Numbers::new(Buffer::from_fn(codes.len(), value))
    }

    /// The labels sorted by value. Numbers are renamed as a column of numbers would name them,
    /// unless that would hide two spellings of one number.
    fn by_value(&self, values: &[f64], rename: bool) -> Factor {
        let levels = &self.factor.levels;
        // Length and text order the integers that are too long for their values to differ.
        let tie = |level: usize| (levels[level].len(), &levels[level]);
        let order = sorted((0..levels.len()).filter(|&level| !values[level].is_nan()), |a, b| {
            (values[a] + 0.0).total_cmp(&(values[b] + 0.0)).then_with(|| tie(a).cmp(&tie(b)))
        });
        let factor = self.factor.with_order(&order);
        if !rename {
            return factor;
        }
        let name = |&level: &usize| match &levels[level] {
            label if is_digits(label.trim_start_matches('-')) => label.clone(),
            _ => number_label(values[level]),
        };
        let renamed =
            Factor { codes: factor.codes.clone(), levels: order.iter().map(name).collect() };
        if renamed.levels == factor.levels || renamed.variant_spellings().is_some() {
            factor
        } else {
            renamed
        }
    }

    /// Refuses numbers, dates or truth values that a few odd cells would turn into a factor.
    fn check_mixture(&self, kinds: &[Kind]) -> Result<()> {
        let mut counts = vec![0; kinds.len()];
        let codes: &[u32] = &self.factor.codes;
        for &code in blocks(0..codes.len()).flat_map(|rows| &codes[rows]) {
            if let Some(count) = counts.get_mut(code as usize) {
                *count += 1;
            }
        }
        let levels = |kind| kinds.iter().filter(|&&other| other == kind).count();
        let cells = |kind| -> usize {
            kinds.iter().zip(&counts).filter(|pair| *pair.0 == kind).map(|pair| pair.1).sum()
        };
        let filled = counts.iter().sum::<usize>() - cells(Kind::Missing);
        let nearly_all = |kind| self.role != Role::BatchLabel && 10 * cells(kind) > 9 * filled;
        let most =
            |kind, other| self.role == Role::Value && 2 * (cells(kind) + cells(other)) >= filled;
        // Measurements of which many are `<LOD` or `NULL`, say.
        let mut words = self.factor.levels.iter().zip(kinds).filter(|level| *level.1 == Kind::Word);
        let measured = self.role == Role::Value
            && (levels(Kind::Number) > FEW_LEVELS.max(levels(Kind::Word))
                || levels(Kind::Number) > 1
                    && levels(Kind::Word) > 0
                    && words.all(|(word, _)| is_placeholder(word)));
        let meant =
            if nearly_all(Kind::Number) || most(Kind::Number, Kind::FormattedNumber) || measured {
                Kind::Number
            } else if nearly_all(Kind::Date) || most(Kind::Date, Kind::FormattedDate) {
                Kind::Date
            } else if nearly_all(Kind::Logical) {
                Kind::Logical
            } else {
                return Ok(());
            };
        let level =
            kinds.iter().position(|&kind| kind != meant && kind != Kind::Missing).unwrap_or(0);
        let row =
            self.rows_before + codes.iter().position(|&code| code as usize == level).unwrap_or(0);
        Err(odd_cell(self.name, meant, row + 1, &self.factor.levels[level]))
    }
}

fn interpret(label: &str, notation: &Notation, many_levels: bool) -> (Kind, f64) {
    if let Some(value) = notation.number(label) {
        (if value.is_nan() { Kind::Missing } else { Kind::Number }, value)
    } else if let Some(value) = cell::logical(label) {
        (Kind::Logical, value)
    } else if let Some(value) = iso_days(label) {
        (Kind::Date, value)
    } else if looks_like_date(label) {
        (Kind::FormattedDate, f64::NAN)
    } else if is_formatted(label) || (many_levels && has_unit(label)) {
        (Kind::FormattedNumber, f64::NAN)
    } else {
        (Kind::Word, f64::NAN)
    }
}

/// Whether `word` stands where a number is not known, or only its bound is.
fn is_placeholder(word: &str) -> bool {
    let usual = ["null", "missing", "unknown", "n.a.", "nd", "n.d.", "\\N"];
    usual.iter().any(|usual| usual.eq_ignore_ascii_case(word))
        || word.starts_with(['<', '>', '#'])
        || !word.contains(char::is_alphanumeric)
}

/// Whether `label` is a number dressed for display: `$1,200`, `12 %`, `(3.5)`, `1 000`.
fn is_formatted(label: &str) -> bool {
    let dress = |c: char| c.is_whitespace() || "$€£¥₹%()+-\u{2212}\u{2013}'=\"".contains(c);
    let inner = |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,'\u{2019}_".contains(c);
    let core = label.trim_matches(dress);
    let mantissa = core.split_once(['e', 'E', 'D']).filter(|(mantissa, exponent)| {
        mantissa.contains(['.', ',']) && is_digits(cell::unsigned(exponent))
    });
    let core = mantissa.map_or(core, |pair| pair.0);
    core.contains(|c: char| c.is_ascii_digit()) && core.chars().all(inner)
}

fn has_unit(label: &str) -> bool {
    let number = label.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = &label[number.len()..];
    (unit.starts_with(' ') || number.contains(['.', ',']))
        && decimal_number(&number.replace(',', ".")).is_some()
}

/// The error for a cell that does not fit the numbers or dates above it.
pub(crate) fn misfit(column: &str, form: Form, row: usize, value: &str) -> Error {
    odd_cell(column, if form == Form::Dates { Kind::Date } else { Kind::Number }, row, value)
}

fn odd_cell(column: &str, meant: Kind, row: usize, label: &str) -> Error {
    let (column, value) = (column.to_owned(), format!("{label:.60}"));
    let kind = match meant {
        _ if label == column => return Error::RepeatedHeader { row },
        Kind::Date if looks_like_date(label) => return Error::FormattedDate { column, row, value },
        Kind::Date => "dates",
        Kind::Logical => "TRUE and FALSE",
        _ if is_grouped(label, ',') || is_grouped(label, '.') => {
            return Error::AmbiguousMark { column, row, value };
        }
        _ if is_formatted(label) || has_unit(label) => {
            return Error::FormattedNumber { column, row, value };
        }
        _ => "numbers",
    };
    Error::StrayWord { column, kind, row, value }
}
