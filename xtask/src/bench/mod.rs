//! Times each cell of the catalogue at several sizes, with no peers.
//!
//! A cell is stated once, as a command line. The command saves its model, and the library is timed
//! on the specification in that file, so the two always do the same job.

mod catalogue;
mod cell;
mod data;
mod library;
mod process;
mod ranking;
mod verbs;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tempfile::TempDir;

use crate::workspace;
use cell::Cell;
use data::Recipe;
pub(crate) use library::TimeLibrary;
use process::Run;
use ranking::Timing;

#[derive(Args)]
pub(crate) struct Bench {
    /// Only the cells whose names contain one of these, such as `family/` or `negbin`
    filters: Vec<String>,

    /// The numbers of rows; a costly cell stops at its own limit
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "200,20000,2000000")]
    rows: Vec<usize>,

    /// Time this binary, rather than building one
    #[arg(long, value_name = "FILE")]
    bin: Option<PathBuf>,

    /// Show each cell's command and stop
    #[arg(long)]
    list: bool,
}

impl Bench {
    /// Whether every cell finished within the limits of time and memory.
    pub(crate) fn run(&self) -> Result<bool> {
        let mut cells = catalogue::cells();
        let wanted = |name: &str| self.filters.iter().any(|filter| name.contains(filter));
        cells.retain(|cell| self.filters.is_empty() || wanted(&cell.name));
        ensure!(!cells.is_empty(), "no cell has such a name; --list shows them all");
        if self.list {
            cells.iter().for_each(|cell| println!("{:34} {cell}", cell.name));
            return Ok(true);
        }
        let binary = self.bin.clone().map_or_else(workspace::release_binary, Ok)?;
        let mut stand = Stand { binary, folder: TempDir::new()?, drawn: None };
        let mut baselines = BTreeMap::new();
        let (mut timings, mut failures) = (Vec::new(), Vec::new());
        println!("{}", Timing::heading());
        for cell in &cells {
            for rows in cell.sizes(&self.rows) {
                let baseline = match baselines.get(&rows) {
                    Some(&seconds) => seconds,
                    None => stand.time(&catalogue::baseline(), rows).context("the baseline")?.0,
                };
                baselines.insert(rows, baseline);
                match stand.time(cell, rows) {
                    Ok((library, command)) => {
                        let timing = Timing { cell, rows, library, command, baseline };
                        println!("{timing}");
                        timings.push(timing);
                    }
                    Err(error) => {
                        let failure = format!("{:34} {rows:>9}  {error:#}", cell.name);
                        println!("{failure}");
                        failures.push(failure);
                    }
                }
            }
        }
        ranking::print_section(
            "Costliest, at each cell's largest size",
            &ranking::costliest(&timings),
        );
        ranking::print_section("Growing faster than the job", &ranking::outgrowing(&timings));
        ranking::print_section("Failed", &failures);
        Ok(failures.is_empty())
    }
}

/// The binary, and a folder with the data that were last drawn.
struct Stand {
    binary: PathBuf,
    folder: TempDir,
    drawn: Option<Recipe>,
}

impl Stand {
    /// The seconds that the library takes from a table in memory, and the command's whole run.
    fn time(&mut self, cell: &Cell, rows: usize) -> Result<(f64, Run)> {
        let recipe = cell.recipe(rows);
        if self.drawn.as_ref() != Some(&recipe) {
            recipe.write(&self.folder.path().join(cell::DATA))?;
            self.drawn = Some(recipe);
        }
        let loglik = |words: &[String]| {
            let mut command = Command::new(std::path::absolute(&self.binary)?);
            process::run(command.args(words).current_dir(&self.folder))
        };
        let fit = cell.fit_command();
        let saving = loglik(&[&fit[..], &["--save".into(), cell::MODEL.into()]].concat())?;
        let command = match cell.verb {
            Some(verb) => process::best(|| loglik(&verb.command()), |run| run.seconds)?,
            None if saving.seconds > process::SLOW_SECONDS => saving,
            None => process::best(|| loglik(&fit), |run| run.seconds)?,
        };
        Ok((library::seconds(self.folder.path(), cell.verb)?, command))
    }
}
