//! Finds the rows and cells of delimited text, 64 bytes at a time.
//!
//! The syntax is RFC 4180's, with any line ending, and with blanks allowed round a quoted cell.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memrchr2};
use wide::u8x16;

const WINDOW: usize = 64;

/// Where the cells of some text lie. Blank rows are left out.
#[derive(Default)]
pub(super) struct Grid {
    /// Each cell runs from one bound to the byte before the next.
    bounds: Vec<u32>,
    pub(super) rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    first: u32,
    cells: u32,
}

impl Row {
    pub(super) fn cells(self) -> usize {
        self.cells as usize
    }
}

impl Grid {
    /// Indexes `text`. On a faulty quote it keeps the rows before, and returns where the quote is.
    pub(super) fn index(&mut self, text: &[u8], delimiter: u8) -> Result<(), usize> {
        self.bounds.clear();
        self.rows.clear();
        self.bounds.push(0);
        let (mut at, mut first) = (0, 0);
        while at < text.len() {
            let (mut delimiters, special) = marks(&text[at..], delimiter);
            delimiters &= special.wrapping_sub(1) & !special;
            self.bounds.extend((0..delimiters.count_ones()).map(|_| {
                let bound = at as u32 + delimiters.trailing_zeros() + 1;
                delimiters &= delimiters - 1;
                bound
            }));
            if special == 0 {
                at += WINDOW;
                continue;
            }
            at += special.trailing_zeros() as usize;
            if text[at] == b'"' {
                at = skip_quote(text, at, delimiter).ok_or(at)?;
                continue;
            }
            self.end_row(text, first, at);
            at += 1;
            if text[at - 1] == b'\r' && text.get(at) == Some(&b'\n') {
                at += 1;
                self.bounds.push(at as u32);
            }
            first = self.bounds.len() - 1;
        }
        self.end_row(text, first, text.len());
        Ok(())
    }

    #[inline]
    fn end_row(&mut self, text: &[u8], first: usize, end: usize) {
        self.bounds.push(end as u32 + 1);
        let row = Row { first: first as u32, cells: (self.bounds.len() - 1 - first) as u32 };
        if (0..row.cells()).any(|column| is_filled(&text[self.span(row, column)])) {
            self.rows.push(row);
        }
    }

    /// Where a cell lies, with its quotes and blanks. `column` must be within the row.
    #[inline(always)]
    pub(super) fn span(&self, row: Row, column: usize) -> Range<usize> {
        let at = row.first as usize + column;
        self.bounds[at] as usize..self.bounds[at + 1] as usize - 1
    }

    #[inline]
    pub(super) fn cell<'a>(&self, text: &'a str, row: Row, column: usize) -> Cow<'a, str> {
        unquote(&text[self.span(row, column)])
    }

    pub(super) fn cells<'a>(&self, text: &'a str, row: Row) -> impl Iterator<Item = Cow<'a, str>> {
        (0..row.cells()).map(move |column| self.cell(text, row, column))
    }
}

#[inline]
fn is_filled(cell: &[u8]) -> bool {
    // DOS programs end a file with this character.
    const END_OF_FILE: &str = "\x1a";
    cell.iter().any(u8::is_ascii_alphanumeric)
        || !str::from_utf8(cell).is_ok_and(|raw| matches!(&*unquote(raw), "" | END_OF_FILE))
}

/// Bit masks of the delimiters, and of the quotes and line breaks, at the start of `text`.
#[inline(always)]
fn marks(text: &[u8], delimiter: u8) -> (u64, u64) {
    let mut padded = [0; WINDOW];
    let window = text.first_chunk::<WINDOW>().unwrap_or_else(|| {
        padded[..text.len()].copy_from_slice(text);
        &padded
    });
    let (mut delimiters, mut special) = (0, 0);
    for (lane, bytes) in window.as_chunks::<16>().0.iter().enumerate() {
        let is = |byte| u8x16::from_array(*bytes).simd_eq(u8x16::splat(byte));
        delimiters |= u64::from(is(delimiter).to_bitmask()) << (16 * lane);
        special |= u64::from((is(b'"') | is(b'\n') | is(b'\r')).to_bitmask()) << (16 * lane);
    }
    (delimiters, special)
}

/// Where to go on from the quote at `quote`: past its cell's closing quote if it opens a cell.
///
/// `None` if the cell never closes, or spans lines and goes on after its closing quote: a stray
/// quote has then swallowed rows.
#[inline]
fn skip_quote(text: &[u8], quote: usize, delimiter: u8) -> Option<usize> {
    let solid = |&&byte: &&u8| byte == delimiter || !matches!(byte, b' ' | b'\t');
    let is_edge =
        |byte: Option<&u8>| byte.is_none_or(|&byte| [delimiter, b'\n', b'\r'].contains(&byte));
    let mut end = quote + 1;
    if !is_edge(text[..quote].iter().rev().find(solid)) {
        return Some(end);
    }
    loop {
        end += memchr(b'"', &text[end..])? + 1;
        if text.get(end) != Some(&b'"') {
            break;
        }
        end += 1;
    }
    let sound = is_edge(text[end..].iter().find(solid))
        || memchr2(b'\n', b'\r', &text[quote..end]).is_none();
    sound.then_some(end)
}

/// The length of the whole rows at the start of `text`; 0 if not one has ended.
pub(super) fn whole_rows(text: &[u8], delimiter: u8) -> usize {
    let mut at = 0;
    let mut length = 0;
    loop {
        let quote = memchr(b'"', &text[at..]).map(|offset| at + offset);
        if let Some(offset) = memrchr2(b'\n', b'\r', &text[at..quote.unwrap_or(text.len())]) {
            length = at + offset + 1;
        }
        match quote.and_then(|quote| skip_quote(text, quote, delimiter)) {
            Some(next) => at = next,
            None => return length,
        }
    }
}

/// A cell's text without its quotes and the blanks round it.
#[inline]
pub(super) fn unquote(raw: &str) -> Cow<'_, str> {
    let cell = raw.trim();
    match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains(['"', '\r']) => {
            inner.trim().replace("\"\"", "\"").replace("\r\n", "\n").into()
        }
        Some(inner) => inner.trim().into(),
        None => cell.into(),
    }
}

/// The number of line breaks in `text`, given the byte that ends the file's lines.
pub(super) fn count_lines(text: &[u8], line_end: u8) -> usize {
    memchr::memchr_iter(line_end, text).count()
}
