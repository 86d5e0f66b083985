//! Users' text, made to stay text in each format.

use std::borrow::Cow;

/// Control characters, and those that reorder or break a line, act on the display. XML forbids the last two.
fn acts(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with whatever would act on a terminal spelt out, as in `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    let spelt = |character: char| match acts(character) {
        true => character.escape_default().to_string(),
        false => character.to_string(),
    };
    text.chars().map(spelt).collect()
}

/// `text` as it begins a sentence.
pub(crate) fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

/// The pieces of a sentence, and whether each stood in backticks. If a name has backticks of its
/// own, they cannot be paired, and the sentence stays one piece.
pub(crate) fn names_apart(text: &str) -> Vec<(&str, bool)> {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return vec![(text, false)];
    }
    text.split('`').zip([false, true].into_iter().cycle()).collect()
}

/// Leaves alone what is no markup where it stands, so that `y ~ a * b` and `g[B]` stay readable.
pub(crate) fn markdown(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let mut out = String::with_capacity(text.len());
    for (place, &character) in characters.iter().enumerate() {
        let before = place.checked_sub(1).map(|place| characters[place]);
        let spaced = before == Some(' ') && characters.get(place + 1) == Some(&' ');
        let is_markup = match character {
            '\\' | '`' | '|' | '$' => true,
            '*' | '_' | '~' | '<' | '&' => !spaced,
            '(' => before == Some(']'),
            '#' | '>' | '[' => before.is_none(),
            '-' | '+' => before.is_none() && characters.get(1) == Some(&' '),
            _ => false,
        };
        out.extend(is_markup.then_some('\\'));
        out.push(character);
    }
    out
}

pub(crate) fn latex(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => out.extend(['\\', character]),
            '\\' => out.push_str(r"\textbackslash{}"),
            '~' => out.push_str(r"\textasciitilde{}"),
            '^' => out.push_str(r"\textasciicircum{}"),
            '|' => out.push_str(r"\textbar{}"),
            '<' => out.push_str(r"\textless{}"),
            '>' => out.push_str(r"\textgreater{}"),
            '`' => out.push_str(r"\textasciigrave{}"),
            // At the start of a row, these would be read as options of the `\\` before it.
            '[' | '*' if out.is_empty() => out.extend(['{', character, '}']),
            // Two hyphens would join into a dash.
            '-' if out.ends_with('-') => out.push_str("{}-"),
            _ => out.push(character),
        }
    }
    out
}

/// Appends a CSV field. An apostrophe goes before what a spreadsheet would run as a formula.
pub(crate) fn push_csv(out: &mut Vec<u8>, text: &str) {
    let is_number = || text.parse::<f64>().is_ok();
    let is_formula =
        text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number();
    if is_formula || text.contains([',', ';', '"', '\n', '\r', '\t']) {
        let guard = if is_formula { "'" } else { "" };
        out.extend(format!("\"{guard}{}\"", text.replace('"', "\"\"")).bytes());
    } else {
        out.extend(text.bytes());
    }
}

/// Appends a JSON string.
pub(crate) fn push_json(out: &mut Vec<u8>, text: &str) {
    // Writing a string to a vector cannot fail.
    let _ = serde_json::to_writer(out, text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_acts_on_a_terminal() {
        assert_eq!(printable("a\u{1b}[2J\nb\u{202e}é"), r"a\u{1b}[2J\nb\u{202e}é");
    }

    #[test]
    fn markdown_escapes_only_markup() {
        assert_eq!(markdown("y ~ a * g[B]"), "y ~ a * g[B]");
        assert_eq!(markdown("a|b *c* <i> x[a](b)"), r"a\|b \*c\* \<i> x[a]\(b)");
    }

    #[test]
    fn latex_runs_no_command() {
        assert_eq!(latex(r"50%_off \x"), r"50\%\_off \textbackslash{}x");
        assert_eq!(latex("[1,2) --na"), "{[}1,2) -{}-na");
    }

    #[test]
    fn a_spreadsheet_runs_no_formula() {
        let field = |text| {
            let mut out = Vec::new();
            push_csv(&mut out, text);
            String::from_utf8(out).unwrap()
        };
        assert_eq!(
            ["=1+1", "-3.5", "-", "a,\"b\""].map(field),
            ["\"'=1+1\"", "-3.5", "-", "\"a,\"\"b\"\"\""]
        );
    }
}
