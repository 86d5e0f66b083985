//! Where the checkout is, and its release binary.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The top of the checkout that holds the current folder.
pub(crate) fn root() -> Result<PathBuf> {
    let here = env::current_dir()?;
    let top = here.ancestors().find(|folder| folder.join("xtask/Cargo.toml").is_file());
    top.map(Path::to_path_buf).context("run this task inside a checkout of loglik")
}

/// Builds `loglik` with the release profile, and gives its path.
pub(crate) fn release_binary() -> Result<PathBuf> {
    let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let build = ["build", "--release", "--package", "loglik-cli"];
    let status = Command::new(cargo).args(build).current_dir(root()?).status()?;
    ensure!(status.success(), "loglik did not build");
    let xtask = env::current_exe()?;
    let target = xtask.ancestors().nth(2).context("xtask is not in a target folder")?;
    Ok(target.join("release").join(format!("loglik{}", env::consts::EXE_SUFFIX)))
}
