//! Lists and counts within messages.

/// The most names that a message spells out.
const MOST_NAMES: usize = 8;

/// `` `a`, `b` and `c` ``, cut short if there are many.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    let mut shown: Vec<String> =
        names.iter().take(MOST_NAMES).map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > MOST_NAMES {
        shown.push(format!("{} more", names.len() - MOST_NAMES));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// `1 row`, `2 rows`.
pub fn counted_noun(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
