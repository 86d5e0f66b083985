//! What the text of one cell means.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{ReadOptions, iso_days};

/// Below this, every integer has a floating-point number of its own.
pub(crate) const EXACT_INTEGERS: f64 = 9_007_199_254_740_992.0;

/// Marks that can only group thousands: spaces and apostrophes.
pub(crate) const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// How a file writes numbers and missing values.
#[derive(Clone, Debug)]
pub(crate) struct Notation {
    pub(crate) decimal: u8,
    /// Whether the other mark is known to group thousands, as in `1,234.5`.
    pub(crate) grouped: bool,
    /// Whether nothing has shown which mark begins decimals, so that `1.234` could be a thousand.
    pub(crate) undecided: bool,
    na: Option<Vec<String>>,
    /// The spellings of missing that are numbers, such as -99. They match by value, so `-99.0` too.
    codes: Vec<f64>,
}

impl Notation {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        let trimmed = |list: &Vec<String>| list.iter().map(|word| word.trim().into()).collect();
        Self {
            decimal: if options.decimal == Some(',') { b',' } else { b'.' },
            grouped: options.decimal.is_some(),
            undecided: false,
            na: options.na.as_ref().map(trimmed),
            codes: options
                .na
                .iter()
                .flatten()
                .filter_map(|word| decimal_number(word.trim()))
                .collect(),
        }
    }

    /// Replaces by NaN the values that are codes for missing.
    pub(crate) fn blank_codes(&self, values: &mut [f64]) {
        for code in &self.codes {
            values.iter_mut().filter(|value| *value == code).for_each(|value| *value = f64::NAN);
        }
    }

    /// Whether `cell` is missing in a column of any kind.
    #[inline]
    pub(crate) fn is_missing(&self, cell: &str) -> bool {
        cell.is_empty()
            || self.na.as_ref().map_or(cell == "NA", |na| na.iter().any(|word| word == cell))
    }

    /// Whether `cell` is missing in a column that is not text.
    pub(crate) fn is_missing_number(&self, cell: &str) -> bool {
        let usual = || ["NaN", "N/A", "."].iter().any(|word| word.eq_ignore_ascii_case(cell));
        self.is_missing(cell) || (self.na.is_none() && usual())
    }

    /// The value of `cell` in a column of numbers, NaN if it is missing, and `None` for a word.
    pub(crate) fn number(&self, cell: &str) -> Option<f64> {
        if self.is_missing_number(cell) {
            return Some(f64::NAN);
        }
        self.literal(cell).map(|value| if self.codes.contains(&value) { f64::NAN } else { value })
    }

    /// The days of `cell` in a column of dates, NaN if it is missing, and `None` for anything else.
    pub(crate) fn date(&self, cell: &str) -> Option<f64> {
        if self.is_missing_number(cell) { Some(f64::NAN) } else { iso_days(cell) }
    }

    fn literal(&self, cell: &str) -> Option<f64> {
        if self.undecided && is_grouped(cell, '.') {
            return None;
        }
        if self.decimal == b'.'
            && let Some(value) = decimal_number(cell)
        {
            return Some(value);
        }
        let (decimal, other) = if self.decimal == b'.' { ('.', ',') } else { (',', '.') };
        let whole = cell.split(decimal).next().unwrap_or(cell);
        let group = whole.chars().find(|c| GROUP_MARKS.contains(c)).unwrap_or(other);
        let grouped = (group != other || self.grouped) && is_grouped(whole, group);
        if cell[whole.len()..].contains(other) || (whole.contains([group, other]) && !grouped) {
            return None;
        }
        let plain = [&whole.replace(group, ""), &cell[whole.len()..]].concat();
        decimal_number(&plain.replacen(decimal, ".", 1).replace('\u{2212}', "-"))
    }
}

#[inline]
pub(crate) fn decimal_number(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan())
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// Whether `text` could be an integer whose thousands are set off by `mark`.
pub(crate) fn is_grouped(text: &str, mark: char) -> bool {
    unsigned(text).split_once(mark).is_some_and(|(first, rest)| {
        let leads = is_digits(first) && first.len() <= 3 && !first.starts_with('0');
        leads && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
    })
}

/// The value of an integer that [`number_label`] would write in just this way.
#[inline]
pub(crate) fn plain_integer(cell: &[u8]) -> Option<f64> {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    if digits.is_empty() || digits.len() > 15 || (digits[0] == b'0' && cell.len() > 1) {
        return None;
    }
    let add =
        |value: i64, byte: &u8| byte.is_ascii_digit().then(|| 10 * value + i64::from(byte - b'0'));
    let value = digits.iter().try_fold(0, add)? as f64;
    Some(if digits.len() < cell.len() { -value } else { value })
}

pub(crate) fn logical(cell: &str) -> Option<f64> {
    let is = |word: &str| word.eq_ignore_ascii_case(cell);
    (is("true") || is("false")).then(|| f64::from(is("true")))
}

/// A number as the name of a level: the shortest text that reads back as the same number.
pub fn number_label(value: f64) -> String {
    if value.is_infinite() {
        return if value > 0.0 { "Inf" } else { "-Inf" }.into();
    }
    if value.abs() < EXACT_INTEGERS && value as i64 as f64 == value {
        return (value as i64).to_string();
    }
    if (1e-7..1e21).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

/// `text` with its accents composed, since `é` is one letter however it is stored.
#[inline]
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// What is left of a label without its case, its spacing, a closing full stop, and the way that a
/// number is written.
pub(crate) fn spelling_key(label: &str) -> Cow<'_, str> {
    if is_digits(unsigned(label)) {
        // Integers are compared as text, so that long ones stay distinct.
        return match unsigned(label).trim_start_matches('0') {
            "" => "0".into(),
            digits if label.starts_with('-') => format!("-{digits}").into(),
            digits => digits.into(),
        };
    }
    // Without a sign to its exponent, a label such as `2e999` is a code rather than a number.
    if (!label.contains(char::is_alphabetic) || unsigned(label).contains(['+', '-']))
        && let Some(value) = decimal_number(&label.replacen(',', ".", 1))
    {
        return number_label(value).into();
    }
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'.';
    if label.bytes().all(is_plain) {
        return label.to_ascii_lowercase().into();
    }
    let visible: String = label.nfkc().filter(|c| !['\u{200b}', '\u{feff}'].contains(c)).collect();
    let words: Vec<&str> = visible.trim_end_matches('.').split_whitespace().collect();
    words.join(" ").to_lowercase().into()
}
