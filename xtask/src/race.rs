//! Starts the race in `xtask/race`, with the peers' own Python.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use crate::workspace;

#[derive(Args)]
pub(crate) struct Race {
    /// Workloads and flags, which race.py reads
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Race {
    /// Whether every goal was met.
    pub(crate) fn run(&self) -> Result<bool> {
        let peers = env::var_os("LOGLIK_PEERS");
        let python =
            peers.map_or(env::temp_dir().join("peers"), PathBuf::from).join("py/bin/python");
        ensure!(python.is_file(), "the peers are not installed: run xtask/race/install-peers");
        let mut race = Command::new(python);
        race.arg("-B").arg(workspace::root()?.join("xtask/race/race.py")).args(&self.arguments);
        let mut flags = self.arguments.iter().filter_map(|word| word.split('=').next());
        if !flags.any(|flag| ["--bin", "--help", "-h"].contains(&flag)) {
            race.arg("--bin").arg(workspace::release_binary()?);
        }
        Ok(race.status()?.success())
    }
}
