//! One self-contained HTML page of tables and plots.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::document::Shape;
use crate::escape::names_apart;
use crate::number::DEFAULT_DIGITS;
use crate::render::grid::{Entry, Grid, Width};
use crate::{Document, Plot, PlotError, Section, printable};

/// The page runs no script and fetches nothing, whatever text it holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// A plot on a [`Page`].
#[derive(Clone, Debug)]
pub struct Figure {
    /// The heading that it shares with its neighbours.
    pub topic: String,
    /// The plot.
    pub plot: Plot,
    /// How to read it; may be empty.
    pub caption: String,
}

/// A result with its plots.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The heading, tables and notes.
    pub document: Document,
    /// The plots, in order.
    pub figures: Vec<Figure>,
}

impl Page {
    /// The whole page, with numbers to so many significant digits or else to four.
    pub fn html(&self, digits: Option<usize>) -> Result<String, PlotError> {
        let document = &self.document;
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (printable(&document.title)) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        h1 { (printable(&document.title)) }
                        @for line in &document.subtitles { p { (printable(line)) } }
                    }
                    main {
                        @for shown in document.shown_sections() { (section(shown, digits.unwrap_or(DEFAULT_DIGITS))) }
                        @for topic in self.figures.chunk_by(|a, b| a.topic == b.topic) { (figures(topic)?) }
                    }
                    footer { "Made by loglik " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        Ok(page.into_string() + "\n")
    }

    /// Each plot as an SVG document, with a distinct file name that is safe on any system.
    pub fn svg_files(&self) -> Result<Vec<(String, String)>, PlotError> {
        let file = |(place, figure): (usize, &Figure)| {
            let title = figure.plot.title().to_ascii_lowercase();
            let words =
                title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let stem = words.collect::<Vec<_>>().join("-");
            Ok((format!("{:02}-{stem:.60}.svg", place + 1), figure.plot.svg()?))
        };
        self.figures.iter().enumerate().map(file).collect()
    }
}

fn section(section: &Section, digits: usize) -> Markup {
    let grid = Grid::new(section, digits);
    html! {
        section class=(section.key) {
            @if !section.title.is_empty() { h2 { (printable(&section.title)) } }
            @if section.shape == Shape::Sentences {
                ul { @for row in &grid.rows { (sentence(row)) } }
            } @else {
                div.scroll tabindex="0" { (table(&grid)) }
            }
        }
    }
}

fn sentence(row: &[Entry]) -> Markup {
    html! {
        li {
            @if let Some((words, tags)) = row.split_last() {
                @for tag in tags { strong { (tag.text) ": " } }
                @for (piece, is_name) in names_apart(&words.text) {
                    @if is_name { code { (printable(piece)) } } @else { (printable(piece)) }
                }
            }
        }
    }
}

fn table(grid: &Grid) -> Markup {
    let mut widths: Vec<Width> =
        grid.columns.iter().map(|(label, to_left)| Width::new(label, *to_left)).collect();
    for row in &grid.rows {
        row.iter().zip(&mut widths).for_each(|(entry, width)| width.include(entry));
    }
    let class = |to_left: bool| (!to_left).then_some("number");
    html! {
        table {
            thead {
                tr { @for (label, to_left) in &grid.columns { th class=[class(*to_left)] { (printable(label)) } } }
            }
            tbody {
                @for row in &grid.rows {
                    tr {
                        @for (entry, width) in row.iter().zip(&widths) {
                            td class=[class(width.to_left)] { (printable(&entry.text)) (" ".repeat(width.shortfall(entry))) }
                        }
                    }
                }
            }
        }
    }
}

fn figures(figures: &[Figure]) -> Result<Markup, PlotError> {
    Ok(html! {
        section {
            @if let Some(first) = figures.first() { h2 { (printable(&first.topic)) } }
            div.figures {
                @for one in figures {
                    figure {
                        (PreEscaped(one.plot.svg()?))
                        @if !one.caption.is_empty() { figcaption { (printable(&one.caption)) } }
                    }
                }
            }
        }
    })
}
