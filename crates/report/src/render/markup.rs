//! Plain text, Markdown and LaTeX, which differ only in what surrounds the same aligned entries.

use std::borrow::Borrow;

use unicode_width::UnicodeWidthStr;

use super::grid::{Entry, Grid, Width};
use crate::document::Shape;
use crate::{Document, Section, escape};

/// Sentences in plain text are wrapped at this many columns.
const LINE: usize = 88;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Markup {
    Plain,
    Markdown,
    Latex,
}

impl Markup {
    pub(crate) fn document(self, document: &Document, digits: usize) -> String {
        let heading = (!document.title.is_empty()).then(|| self.heading(document));
        let sections = document.shown_sections().map(|section| self.section(section, digits));
        heading.into_iter().chain(sections).collect::<Vec<_>>().join("\n")
    }

    fn escape(self, text: &str) -> String {
        match self {
            Self::Plain => escape::printable(text).into_owned(),
            Self::Markdown => escape::markdown(text),
            Self::Latex => escape::latex(text),
        }
    }

    /// A sentence, whose names in backticks are set as code.
    fn prose(self, text: &str) -> String {
        let piece = |(piece, is_name): (&str, bool)| match self {
            _ if !is_name => self.escape(piece),
            Self::Latex => format!("\\texttt{{{}}}", self.escape(piece)),
            _ => format!("`{}`", escape::printable(piece)),
        };
        escape::names_apart(text).into_iter().map(piece).collect()
    }

    pub(crate) fn escaped(self, entry: Entry) -> Entry {
        let text = match self {
            _ if !entry.is_number => self.escape(&entry.text),
            Self::Latex => return Entry { text: latex_number(&entry.text), is_number: false },
            Self::Markdown if entry.text.ends_with('*') => entry.text.replace('*', r"\*"),
            _ => return entry,
        };
        Entry { text, ..entry }
    }

    fn heading(self, document: &Document) -> String {
        let title = self.escape(&document.title);
        let lines = document.subtitles.iter().map(|line| self.escape(line));
        match self {
            Self::Plain => {
                [title].into_iter().chain(lines).map(|line| wrapped(&line, "", "  ")).collect()
            }
            Self::Markdown => {
                format!("## {title}\n")
                    + &lines.map(|line| format!("\n{line}\n")).collect::<String>()
            }
            Self::Latex => {
                let lines: String = lines.map(|line| format!("\\\\\n{line}")).collect();
                format!("\\noindent\\textbf{{{title}}}{lines}\n")
            }
        }
    }

    pub(crate) fn section(self, section: &Section, digits: usize) -> String {
        let title = self.escape(&section.title);
        let mut out = match self {
            _ if title.is_empty() => String::new(),
            Self::Plain => format!("{title}\n"),
            Self::Markdown => format!("### {title}\n\n"),
            Self::Latex => format!("\\medskip\\noindent\\textit{{{title}}}\\par\\nopagebreak\n"),
        };
        let mut grid = Grid::new(section, digits);
        if section.shape == Shape::Sentences {
            return out + &self.sentences(&grid);
        }
        let frame = Frame::fitted(self, &mut grid);
        frame.push_top(&mut out);
        for (place, row) in grid.rows.iter().enumerate() {
            if grid.rule == Some(place) {
                frame.push_rule(&mut out);
            }
            frame.push_row(&mut out, row);
        }
        frame.push_bottom(&mut out);
        out
    }

    fn sentences(self, grid: &Grid) -> String {
        let item = |row: &Vec<Entry>| {
            let parts: Vec<String> = row.iter().map(|entry| self.prose(&entry.text)).collect();
            let text = parts.join(": ");
            match self {
                Self::Plain => wrapped(&text, "- ", "  "),
                Self::Markdown => format!("- {text}\n"),
                Self::Latex => format!("\\item {text}\n"),
            }
        };
        let items: String = grid.rows.iter().map(item).collect();
        if self == Self::Latex {
            format!("\\begin{{itemize}}\n{items}\\end{{itemize}}\n")
        } else {
            items
        }
    }
}

/// A table's columns, measured, which can then take any number of rows.
pub(crate) struct Frame {
    pub(crate) markup: Markup,
    labels: Vec<Entry>,
    widths: Vec<Width>,
}

impl Frame {
    /// Escapes the grid's entries and makes room for them.
    pub(crate) fn fitted(markup: Markup, grid: &mut Grid) -> Self {
        let label =
            |(label, _): &(String, bool)| Entry { text: markup.escape(label), is_number: false };
        let labels: Vec<Entry> = grid.columns.iter().map(label).collect();
        let width =
            |(label, (_, to_left)): (&Entry, &(String, bool))| Width::new(&label.text, *to_left);
        let mut widths: Vec<Width> = labels.iter().zip(&grid.columns).map(width).collect();
        for row in &mut grid.rows {
            for (entry, width) in row.iter_mut().zip(&mut widths) {
                *entry = markup.escaped(std::mem::take(entry));
                width.include(entry);
            }
        }
        Self { markup, labels, widths }
    }

    pub(crate) fn push_top(&self, out: &mut String) {
        if self.markup == Markup::Latex {
            let columns: String =
                self.widths.iter().map(|width| if width.to_left { 'l' } else { 'r' }).collect();
            out.push_str(&format!("\\noindent\\begin{{tabular}}{{{columns}}}\n\\toprule\n"));
        }
        self.push_row(out, &self.labels);
        if self.markup == Markup::Markdown {
            let dashes = |width: &Width| "-".repeat(width.total() + 1);
            let mark = |w: &Width| {
                if w.to_left { format!(":{}|", dashes(w)) } else { format!("{}:|", dashes(w)) }
            };
            out.push_str(&format!("|{}\n", self.widths.iter().map(mark).collect::<String>()));
        }
        self.push_rule(out);
    }

    fn push_rule(&self, out: &mut String) {
        let width =
            self.widths.iter().map(|width| width.total() + 2).sum::<usize>().saturating_sub(2);
        match self.markup {
            Markup::Plain => out.push_str(&("─".repeat(width) + "\n")),
            Markup::Markdown => {}
            Markup::Latex => out.push_str("\\midrule\n"),
        }
    }

    /// Appends a row of escaped entries.
    pub(crate) fn push_row(
        &self,
        out: &mut String,
        row: impl IntoIterator<Item = impl Borrow<Entry>>,
    ) {
        let (open, between, close) = match self.markup {
            Markup::Plain => ("", "  ", ""),
            Markup::Markdown => ("| ", " | ", " |"),
            Markup::Latex => ("", " & ", " \\\\"),
        };
        for (place, (entry, width)) in row.into_iter().zip(&self.widths).enumerate() {
            out.push_str(if place == 0 { open } else { between });
            width.push(out, entry.borrow());
        }
        out.push_str(close);
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }

    pub(crate) fn push_bottom(&self, out: &mut String) {
        if self.markup == Markup::Latex {
            out.push_str("\\bottomrule\n\\end{tabular}\n");
        }
    }
}

/// Numbers are set as mathematics, for a true minus and powers of ten.
fn latex_number(text: &str) -> String {
    let (number, tail) = text.split_at(text.find([')', '*']).unwrap_or(text.len()));
    let tail = if tail.starts_with('*') { format!("{{}}^{{{tail}}}") } else { tail.into() };
    match number.split_once('e') {
        _ if text.is_empty() => String::new(),
        Some((mantissa, exponent)) => format!("${mantissa}\\times10^{{{exponent}}}{tail}$"),
        None => format!("${}{tail}$", number.replace("inf", "\\infty")),
    }
}

fn wrapped(text: &str, first: &str, later: &str) -> String {
    let (mut out, mut used) = (first.to_owned(), first.len());
    for (place, word) in text.split(' ').enumerate() {
        if place > 0 && used + 1 + word.width() > LINE {
            out.extend(["\n", later]);
            used = later.len();
        } else if place > 0 {
            out.push(' ');
            used += 1;
        }
        out.push_str(word);
        used += word.width();
    }
    out + "\n"
}
