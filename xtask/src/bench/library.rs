//! Times the library on a saved model, in a process of its own so that the limits hold for it too.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use loglik::Fitted;
use loglik::table::{ReadOptions, Source};

use super::cell::{DATA, MODEL};
use super::process;
use super::verbs::{VERBS, Verb, done};

/// The seconds that the fit in `folder`, or a verb after it, takes from a table in memory.
pub(super) fn seconds(folder: &Path, verb: Option<&Verb>) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("time-library").args(verb.map(|verb| verb.name)).current_dir(folder);
    Ok(process::run(&mut command).context("the library")?.output.trim().parse()?)
}

#[derive(Args)]
pub(crate) struct TimeLibrary {
    verb: Option<String>,
}

impl TimeLibrary {
    pub(crate) fn run(&self) -> Result<()> {
        let model = Fitted::load(MODEL)?;
        let source = Source::open(DATA, &ReadOptions::default())?;
        let selection = model.spec.selection(source.names())?;
        let table = source.read(&selection)?;
        let verb = VERBS.iter().find(|verb| Some(verb.name) == self.verb.as_deref());
        let time = || {
            let start = Instant::now();
            match verb {
                Some(verb) => (verb.call)(&model, &table)?,
                None => done(model.spec.fit(&table))?,
            }
            Ok(start.elapsed().as_secs_f64())
        };
        println!("{}", process::best(time, |&seconds| seconds)?);
        Ok(())
    }
}
