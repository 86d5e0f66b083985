//! Text to tokens that keep their place.

use std::ops::Range;

use super::{BinaryOp, ExprKind, Sign};
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Leaf(ExprKind),
    Operator(BinaryOp),
    Sign(Sign),
    Not,
    Open,
    Close,
    Comma,
    End,
}

/// Longer spellings come before those that they begin with.
const SYMBOLS: &[(&str, Token)] = &[
    ("%in%", Token::Operator(BinaryOp::In)),
    ("%/%", Token::Operator(BinaryOp::IntegerDivide)),
    ("%%", Token::Operator(BinaryOp::Modulo)),
    ("**", Token::Operator(BinaryOp::Power)),
    ("==", Token::Operator(BinaryOp::Equal)),
    ("!=", Token::Operator(BinaryOp::NotEqual)),
    ("<=", Token::Operator(BinaryOp::LessEqual)),
    (">=", Token::Operator(BinaryOp::GreaterEqual)),
    ("&&", Token::Operator(BinaryOp::And)),
    ("||", Token::Operator(BinaryOp::DoubleOr)),
    ("+", Token::Sign(Sign::Plus)),
    ("-", Token::Sign(Sign::Minus)),
    ("^", Token::Operator(BinaryOp::Power)),
    (":", Token::Operator(BinaryOp::Colon)),
    ("*", Token::Operator(BinaryOp::Multiply)),
    ("/", Token::Operator(BinaryOp::Divide)),
    ("<", Token::Operator(BinaryOp::Less)),
    (">", Token::Operator(BinaryOp::Greater)),
    ("&", Token::Operator(BinaryOp::And)),
    ("|", Token::Operator(BinaryOp::Or)),
    ("~", Token::Operator(BinaryOp::Tilde)),
    ("=", Token::Operator(BinaryOp::Assign)),
    ("!", Token::Not),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
];

/// A token and its length in bytes, or what is wrong with the next so many bytes.
type Scan = std::result::Result<(Token, usize), (String, usize)>;

/// The tokens of `text`, the last being [`Token::End`].
pub(super) fn tokenise(text: &str) -> Result<Vec<(Token, Range<usize>)>> {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let (token, length) = scan(rest, first).map_err(|(message, length)| {
            Error::new(ErrorKind::Syntax, message).at(text, start..start + length)
        })?;
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    let end = text.trim_end().len();
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

fn scan(rest: &str, first: char) -> Scan {
    if starts_number(rest) {
        return number(rest);
    }
    if starts_name(first) {
        let word = &rest[..word_length(rest)];
        let leaf = keyword(word).unwrap_or_else(|| ExprKind::Name(word.into()));
        return Ok((Token::Leaf(leaf), word.len()));
    }
    if matches!(first, '"' | '\'' | '`') {
        return quoted(rest, first);
    }
    if rest.starts_with("::") {
        return Err(("functions need no package: leave out the name before `::`".into(), 2));
    }
    match SYMBOLS
        .iter()
        .find(|(symbol, _)| symbol.as_bytes()[0] == rest.as_bytes()[0] && rest.starts_with(symbol))
    {
        Some((symbol, token)) => Ok((token.clone(), symbol.len())),
        None => Err((stray(first), first.len_utf8())),
    }
}

fn stray(character: char) -> String {
    let advice = match character {
        '[' | ']' => "a term with a level goes in backticks, as in `group[B]`",
        '$' => "name the column alone, without its table",
        '%' => "the operators are %in%, %% and %/%, and a name that holds % goes in backticks",
        '“' | '”' | '‘' | '’' => "use straight quotes",
        '−' | '–' | '—' => "use the plain minus sign -",
        _ => "a name that holds it goes in backticks",
    };
    format!("unexpected character {character:?}; {advice}")
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

fn starts_name(character: char) -> bool {
    character.is_alphabetic() || matches!(character, '.' | '_')
}

/// The ASCII characters of a name. Most names have no other, and then need no decoding.
fn is_plain(byte: &u8) -> bool {
    const PLAIN: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 128_u8 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_');
            byte += 1;
        }
        table
    };
    PLAIN[usize::from(*byte)]
}

fn word_length(text: &str) -> usize {
    // Accents, and the vowel signs and viramas of Indic scripts and Thai, are parts of a letter.
    let is_mark =
        |c| matches!(c, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{e7f}' | '\u{3099}'..='\u{309a}');
    let plain = text.bytes().take_while(is_plain).count();
    let ends = |c: char| !(starts_name(c) || c.is_numeric() || is_mark(c));
    text[plain..].find(ends).map_or(text.len(), |rest| plain + rest)
}

fn keyword(word: &str) -> Option<ExprKind> {
    match word {
        "TRUE" => Some(ExprKind::Logical(true)),
        "FALSE" => Some(ExprKind::Logical(false)),
        "NA" => Some(ExprKind::Missing),
        "Inf" => Some(ExprKind::Number(f64::INFINITY)),
        _ => None,
    }
}

/// Whether `name` reads back as itself without backticks.
pub(super) fn is_bare(name: &str) -> bool {
    let is_word = match name.as_bytes() {
        [first, rest @ ..] if first.is_ascii_alphabetic() && rest.iter().all(is_plain) => true,
        _ => {
            name.starts_with(starts_name) && !starts_number(name) && word_length(name) == name.len()
        }
    };
    is_word && keyword(name).is_none()
}

fn number(rest: &str) -> Scan {
    let mut length = word_length(rest);
    if rest[..length].ends_with(['e', 'E']) && rest[length..].starts_with(['+', '-']) {
        length += 1 + word_length(&rest[length + 1..]);
    }
    let word = &rest[..length];
    match word.strip_suffix('L').unwrap_or(word).parse() {
        Ok(value) => Ok((Token::Leaf(ExprKind::Number(value)), length)),
        Err(_) => {
            let advice = "write * to multiply, or put a name that starts with a digit in backticks";
            Err((format!("{word} is not a number; {advice}"), length))
        }
    }
}

fn quoted(rest: &str, quote: char) -> Scan {
    let mut content = String::new();
    let mut characters = rest.char_indices().skip(1).peekable();
    while let Some((at, character)) = characters.next() {
        if character == quote {
            return match quote {
                '`' => Ok((Token::Leaf(ExprKind::Name(content.into())), at + 1)),
                _ => Ok((Token::Leaf(ExprKind::Text(content)), at + 1)),
            };
        }
        let escaped =
            characters.next_if(|&(_, next)| character == '\\' && [quote, '\\'].contains(&next));
        content.push(escaped.map_or(character, |(_, next)| next));
    }
    Err((format!("this {quote} is never closed; add the closing {quote}"), 1))
}
