//! Flags that settle what a data file leaves open.

use std::io::{IsTerminal, stdout};

use clap::Args;
use loglik::Spec;
use loglik::table::{ReadOptions, Selection, Source, Table};

use super::Global;
use crate::{Result, progress};

#[derive(Args, Debug)]
#[command(next_help_heading = "Reading")]
pub(crate) struct Reading {
    /// The spellings of a missing value [default: NA,NaN,N/A,. or a saved model's]
    #[arg(long, value_name = "WORDS", value_delimiter = ',', allow_hyphen_values = true)]
    pub(crate) na: Option<Vec<String>>,

    /// Take these columns as labels, exactly as they are spelt
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    text: Vec<String>,

    /// The character between cells, or `tab` [default: found from the file]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<char>,

    /// The decimal mark, . or ,
    #[arg(long, value_name = "MARK")]
    decimal: Option<char>,

    /// The text's encoding, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// The number of lines above the header
    #[arg(long, value_name = "LINES")]
    skip: Option<usize>,

    /// The sheet of a workbook, by name or by number from 1
    #[arg(long)]
    sheet: Option<String>,
}

impl Reading {
    fn options(&self, spec: &Spec, global: &Global) -> ReadOptions {
        ReadOptions {
            delimiter: self.delimiter,
            decimal: self.decimal,
            encoding: self.encoding.clone(),
            skip: self.skip,
            na: self.na.as_ref().or(spec.na.as_ref()).cloned(),
            sheet: self.sheet.clone(),
            text: self.text.clone(),
            memory: global.memory,
            progress: progress::reading(),
        }
    }

    /// Opens data whose results are printed as they come, and would be torn by a progress bar.
    pub(crate) fn open_to_stream(
        &self,
        location: &str,
        spec: &Spec,
        global: &Global,
    ) -> Result<Source> {
        let mut options = self.options(spec, global);
        options.progress.take_if(|_| global.file().is_none() && stdout().is_terminal());
        Ok(Source::open(location, &options)?)
    }

    /// Reads the columns that `select` picks from the header.
    pub(crate) fn read(
        &self,
        location: &str,
        spec: &Spec,
        global: &Global,
        select: impl FnOnce(&[String]) -> loglik::Result<Selection>,
    ) -> Result<Table> {
        let source = Source::open(location, &self.options(spec, global))?;
        let selection = select(source.names())?;
        Ok(source.read(&selection)?)
    }
}

fn delimiter(text: &str) -> std::result::Result<char, &'static str> {
    match text {
        "tab" | r"\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "give one character, or `tab`"),
    }
}
