//! ISO 8601 dates as days.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The days from 1970-01-01 to a date such as `2024-01-31`. A time of day adds its fraction, and
/// is taken as UTC unless it has an offset.
pub fn iso_days(text: &str) -> Option<f64> {
    if !matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..]) {
        return None;
    }
    let civil = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let instant = text.parse::<Timestamp>().ok().or_else(civil)?;
    Some(instant.as_duration().as_secs_f64() / SECONDS_PER_DAY)
}

/// Whether `text` has the shape of a date or a time of day in some local form.
pub(crate) fn looks_like_date(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let parts = text.split(['/', '-', '.', ' ', ',', ':']).filter(|part| !part.is_empty());
    let parts: Vec<&str> = parts.take(3).collect();
    let digits = |part: &str| if crate::cell::is_digits(part) { part.len() } else { 0 };
    let month = |part: &str| {
        part.get(..3)
            .is_some_and(|start| MONTHS.iter().any(|name| name.eq_ignore_ascii_case(start)))
    };
    match parts[..] {
        [first, second, third] => match (digits(first), digits(second), digits(third)) {
            (1 | 2, 1 | 2, 2 | 4) | (4, 1 | 2, 1 | 2) => true,
            (0, 1 | 2, 2 | 4) => month(first),
            (1 | 2, 0, 2 | 4) => month(second),
            _ => false,
        },
        _ => false,
    }
}
