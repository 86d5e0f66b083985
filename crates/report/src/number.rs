//! Numbers as people read them, and as programs do.

use crate::Style;

/// The significant digits that people see unless they ask for others.
pub(crate) const DEFAULT_DIGITS: usize = 4;
/// Seventeen digits tell any two floating-point numbers apart.
const MOST_DIGITS: usize = 17;
/// Whole numbers up to this size are exact, and are written without a point.
const EXACT: f64 = 9e15;

/// `value` for people, in a column of this style.
pub(crate) fn rounded(value: f64, style: Style, digits: usize) -> String {
    let digits = digits.clamp(1, MOST_DIGITS);
    let decimals = if digits > 3 { digits - 2 } else { digits - 1 };
    if !value.is_finite() {
        return if value.is_nan() {
            ""
        } else if value > 0.0 {
            "+inf"
        } else {
            "-inf"
        }
        .into();
    }
    match style {
        Style::Count | Style::Label | Style::Group if is_whole(value) => {
            format!("{}", value as i64)
        }
        Style::Count if value.abs() >= 1.0 => format!("{value:.*}", decimals.max(1)),
        Style::Statistic if value.abs() < 1e7 => {
            without_negative_zero(format!("{value:.decimals$}"))
        }
        Style::Criterion if (100.0..1e13).contains(&value.abs()) => format!("{value:.decimals$}"),
        // A tail that underflows is not zero.
        Style::Probability if value < 1e-300 => "<1e-300".into(),
        Style::Probability if value < 1e-4 => significant(value, decimals.max(1)),
        Style::Probability => significant(value, (digits - 1).max(1)),
        _ => significant(value, digits),
    }
}

/// `value` to so many significant digits, or to the unit if it has more before the point.
fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".into();
    }
    // The exponent is that of the rounded number, so that 9.9996 becomes 10.00.
    let digits = digits.max(1) as i32;
    let exponent = (value.abs() / (1.0 - 0.5 * 0.1f64.powi(digits))).log10().floor() as i32;
    if (-4..9).contains(&exponent) {
        format!("{value:.*}", (digits - 1 - exponent).max(0) as usize)
    } else {
        format!("{value:.*e}", digits as usize - 1)
    }
}

fn without_negative_zero(text: String) -> String {
    match text.strip_prefix('-') {
        Some(rest) if rest.bytes().all(|byte| matches!(byte, b'0' | b'.')) => rest.into(),
        _ => text,
    }
}

pub(crate) fn is_whole(value: f64) -> bool {
    value.abs() < EXACT && value == value as i64 as f64
}

/// Appends a finite `value` for programs: in full, so that it reads back exactly, unless `digits`
/// are given. Whole numbers may be counts or labels, so they are never rounded.
pub(crate) fn push_exact(out: &mut Vec<u8>, value: f64, digits: Option<usize>) {
    let digits = digits.filter(|_| !is_whole(value));
    let shorter =
        digits.and_then(|digits| significant(value, digits.min(MOST_DIGITS)).parse().ok());
    let value = shorter.filter(|shorter: &f64| shorter.is_finite()).unwrap_or(value);
    // Writing to a vector cannot fail.
    let _ = match is_whole(value) {
        true => serde_json::to_writer(out, &(value as i64)),
        false => serde_json::to_writer(out, &value),
    };
}

/// A count with its thousands grouped, for a sentence.
pub(crate) fn grouped(count: f64) -> String {
    if !is_whole(count) {
        return rounded(count, Style::Count, DEFAULT_DIGITS);
    }
    let mut text = format!("{}", count as i64);
    for place in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// A confidence level as a percentage, such as `95%` or `99.9%`.
pub(crate) fn percent(level: f64) -> String {
    format!("{}%", (level * 1e10).round() / 1e8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_keep_their_significant_digits_at_any_size() {
        let cases = [
            (251.405_1, "251.4"),
            (-0.012_139, "-0.01214"),
            (9.999_6, "10.00"),
            (1_234_567.8, "1234568"),
            (3.2e-7, "3.200e-7"),
            (-4.567_89e12, "-4.568e12"),
            (-0.0, "0"),
            (f64::NEG_INFINITY, "-inf"),
        ];
        for (value, text) in cases {
            assert_eq!(rounded(value, Style::Estimate, 4), text);
        }
    }

    #[test]
    fn other_styles_round_as_their_readers_expect() {
        assert_eq!(rounded(-0.001, Style::Statistic, 4), "0.00");
        assert_eq!(rounded(-401_302.193, Style::Criterion, 4), "-401302.19");
        assert_eq!(rounded(0.049_96, Style::Probability, 4), "0.0500");
        assert_eq!(rounded(2.04e-7, Style::Probability, 4), "2.0e-7");
        assert_eq!(rounded(0.0, Style::Probability, 4), "<1e-300");
        assert_eq!(rounded(17.0, Style::Count, 4), "17");
        assert_eq!(rounded(16.999_73, Style::Count, 4), "17.00");
    }

    #[test]
    fn programs_get_every_digit_unless_they_ask_for_fewer() {
        let text = |value, digits| {
            let mut out = Vec::new();
            push_exact(&mut out, value, digits);
            String::from_utf8(out).unwrap()
        };
        assert_eq!(text(0.1 + 0.2, None).parse::<f64>().unwrap(), 0.1 + 0.2);
        assert_eq!(text(0.123_456, Some(2)), "0.12");
        assert_eq!(text(1_234_567_890_123.0, Some(2)), "1234567890123");
    }

    #[test]
    fn sentences_group_thousands() {
        assert_eq!([999.0, 1e3, 1e6].map(grouped), ["999", "1,000", "1,000,000"]);
        assert_eq!([0.95, 0.999, 0.57].map(percent), ["95%", "99.9%", "57%"]);
    }
}
