//! Flags that every verb takes.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::RangedU64ValueParser;
use loglik::report::{Format, Notation};

use super::values::{bytes, choice};
use crate::Result;
use crate::destination::{Destination, Inputs, is_standard};
use crate::failure::Failure;

/// More threads than this would only exhaust the system.
const MOST_THREADS: u64 = 1024;

#[derive(Args, Debug)]
#[command(next_help_heading = "Everywhere")]
pub(crate) struct Global {
    /// How to write the result [default: table]
    #[arg(long, global = true, overrides_with = "format", value_parser = choice!(Format))]
    format: Option<Format>,

    /// Significant digits [default: 4, and all of them in JSON and CSV]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=17))]
    pub(crate) digits: Option<usize>,

    /// Write to FILE, in the format of its extension: csv, parquet, json, md or tex
    #[arg(short, long, global = true, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,

    /// Show each iteration of the solver
    #[arg(long, global = true)]
    pub(crate) trace: bool,

    /// Show the seconds spent on reading and on all the rest
    #[arg(long, global = true)]
    pub(crate) timings: bool,

    /// The number of threads, which never changes a digit [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS))]
    pub(crate) threads: Option<usize>,

    /// The memory for data, such as 4G; more goes to temporary files [default: half of what is free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = bytes)]
    pub(crate) memory: Option<u64>,

    /// The seed of resamples, folds, starting points and draws
    #[arg(long, global = true, value_name = "N", default_value_t = 1)]
    pub(crate) seed: u64,
}

impl Global {
    /// The file of `-o`, where `-` is standard output.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| !is_standard(path))
    }

    pub(crate) fn destination(&self, inputs: &Inputs) -> Result<Destination> {
        self.file().map_or_else(
            || Ok(Destination::standard()),
            |path| Destination::file("-o", path, inputs),
        )
    }

    pub(crate) fn extension(&self) -> Option<String> {
        Some(self.file()?.extension()?.to_string_lossy().to_lowercase())
    }

    /// A file's extension comes before `--format`, so that a file is what its name says.
    pub(crate) fn notation(&self, for_files: Format) -> Result<Notation> {
        let format = match self.extension().as_deref() {
            Some("csv") => Format::Csv,
            Some("json") => Format::Json,
            Some("md") => Format::Markdown,
            Some("tex") => Format::Latex,
            Some(
                other @ ("parquet" | "html" | "tsv" | "xlsx" | "xls" | "gz" | "zip" | "pdf"
                | "docx"),
            ) => {
                return Err(Failure::Usage(format!(
                    "-o cannot write this result as .{other}; use .csv, .json, .md or .tex, or .parquet \
                     with predict, residuals and simulate"
                )));
            }
            Some("txt") => self.format.unwrap_or(Format::Table),
            _ => {
                self.format.unwrap_or(if self.file().is_some() { for_files } else { Format::Table })
            }
        };
        Ok(Notation { format, digits: self.digits })
    }
}
