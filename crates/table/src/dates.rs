//! ISO 8601 dates as days.

use jiff::Timestamp;
use jiff::civil::DateTime;

const EPOCH: DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);
pub(crate) const NANOSECONDS_PER_DAY: i128 = 86_400_000_000_000;

/// The days from 1970-01-01 to a date such as `2024-01-31`. A time of day adds its fraction, and
/// is taken as UTC unless it has an offset.
pub fn iso_days(text: &str) -> Option<f64> {
    if !matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..]) {
        return None;
    }
    // Civil arithmetic reaches 9999-12-31, the usual stand-in for "never", which a timestamp cannot.
    let civil = || text.parse::<DateTime>().ok().map(|time| time.duration_since(EPOCH));
    let since = text.parse::<Timestamp>().ok().map(Timestamp::as_duration).or_else(civil)?;
    Some(days(since.as_nanos()))
}

pub(crate) fn days(nanoseconds: i128) -> f64 {
    let fraction = nanoseconds.rem_euclid(NANOSECONDS_PER_DAY) as f64 / NANOSECONDS_PER_DAY as f64;
    nanoseconds.div_euclid(NANOSECONDS_PER_DAY) as f64 + fraction
}

/// The date, with its time unless that is midnight. Beyond the year 9999 it is the number of days.
#[cfg(feature = "parquet")]
pub(crate) fn iso_text(nanoseconds: i128) -> String {
    let since = jiff::SignedDuration::try_from_nanos_i128(nanoseconds);
    match since.and_then(|since| EPOCH.checked_add(since).ok()) {
        Some(time) if nanoseconds % NANOSECONDS_PER_DAY == 0 => time.date().to_string(),
        Some(time) => time.to_string(),
        None => days(nanoseconds).to_string(),
    }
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
