//! Compares two versions of a file, allowing for what another machine would round differently.

use super::page::TIMING;

/// The first difference that matters. Words and counts must be equal, and a number with decimals
/// may be off by one in its last place. So may a whole number in a `drawing`, being a rounded
/// coordinate.
pub(super) fn difference(kept: &str, fresh: &str, drawing: bool) -> Option<String> {
    let (kept, fresh) = (without_timings(kept), without_timings(fresh));
    let (mut kept, mut fresh) = (kept.lines(), fresh.lines());
    let mut line = 0;
    loop {
        line += 1;
        match (kept.next(), fresh.next()) {
            (None, None) => return None,
            (Some(old), Some(new)) if lines_agree(old, new, drawing) => {}
            (_, Some(new)) if !drawing => return Some(format!("line {line} should be: {new}")),
            _ => return Some(format!("line {line}")),
        }
    }
}

fn without_timings(text: &str) -> String {
    let mut pieces = text.split(TIMING[0]);
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.split_once(TIMING[1]).map_or(piece, |(_, after)| after));
    first.into_iter().chain(rest).collect()
}

fn lines_agree(old: &str, new: &str, drawing: bool) -> bool {
    let (old, new) = (tokens(old), tokens(new));
    let close = |(old, new): (&String, &String)| old == new || numbers_agree(old, new, drawing);
    old.len() == new.len() && old.iter().zip(&new).all(close)
}

/// The runs of characters that could be a number, and the runs between them.
fn tokens(line: &str) -> Vec<String> {
    let numeric = |c: &char| c.is_ascii_digit() || ['.', '-'].contains(c);
    let characters: Vec<char> = line.chars().collect();
    characters.chunk_by(|a, b| numeric(a) == numeric(b)).map(String::from_iter).collect()
}

fn numbers_agree(old: &str, new: &str, drawing: bool) -> bool {
    // A number may end a sentence.
    let [old, new] = [old, new].map(|token| token.trim_end_matches('.'));
    let decimals = new.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let (Ok(old), Ok(new)) = (old.parse::<f64>(), new.parse::<f64>()) else { return false };
    (drawing || decimals > 0) && (old - new).abs() < 1.5 * 0.1_f64.powi(decimals as i32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::page::milliseconds;

    #[test]
    fn rounding_and_timings_do_not_count() {
        let kept = format!("Bias -0.001 in {}, or 0.25.", milliseconds(0.001));
        let fresh = format!("Bias 0.000 in {}, or 0.26.", milliseconds(2.0));
        assert_eq!(difference(&kept, &fresh, false), None);
        assert_eq!(difference("x=\"100\"", "x=\"101\"", true), None);
    }

    #[test]
    fn numbers_counts_words_and_lines_do() {
        let changes = [
            ("0.25", "0.27"),
            ("5 steps", "6 steps"),
            ("ml", "reml"),
            ("a", "a\nb"),
            ("a\nb", "a"),
        ];
        for (kept, fresh) in changes {
            assert!(difference(kept, fresh, false).is_some(), "{kept} against {fresh}");
        }
        assert!(difference("x=\"100\"", "x=\"102\"", true).is_some());
    }
}
