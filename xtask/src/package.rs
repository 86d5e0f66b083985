//! Proves the release outside the checkout: the packaged crates, a git URL, and a dependent crate.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packages the crates, and uses them as a stranger would.
pub(crate) fn run() -> Result<()> {
    let (root, scratch) = (workspace::root()?, tempfile::tempdir()?);
    let trial = Trial { folder: scratch.path(), command: readme_command(&root)? };
    let patches = trial.unpack(&root)?;

    let command_crate = trial.unpacked("loglik-cli");
    trial.install("packaged", |cargo| cargo.arg("--path").arg(&command_crate).args(&patches))?;
    trial.depend(&patches)?;
    let url = format!("file://{}", root.display());
    let commit = output(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(&root))?;
    trial.install("git", |cargo| {
        cargo.args(["--locked", "--git", &url, "--rev", commit.trim(), "loglik-cli"])
    })?;
    println!("The packaged crates, the last commit and a dependent crate all work.");
    Ok(())
}

/// A folder outside the checkout, and the command that each installed binary must run.
struct Trial<'a> {
    folder: &'a Path,
    command: String,
}

impl Trial<'_> {
    /// One target folder serves every build, so that other people's crates compile once.
    fn cargo(&self) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.current_dir(self.folder).env("CARGO_TARGET_DIR", self.folder.join("target"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }

    fn unpacked(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}-{VERSION}"))
    }

    /// Packages and unpacks the crates. Gives the arguments that put them in the registry's place.
    fn unpack(&self, root: &Path) -> Result<Vec<String>> {
        let package = ["package", "--workspace", "--no-verify", "--allow-dirty"];
        let unpublished = ["--exclude", "xtask", "--exclude", "loglik-tests"];
        succeed(self.cargo().args(package).args(unpublished).current_dir(root))?;
        let (mut patches, suffix) = (Vec::new(), format!("-{VERSION}.crate"));
        for entry in fs::read_dir(self.folder.join("target/package"))? {
            let archive = entry?.path();
            let file = archive.file_name().and_then(|file| file.to_str());
            let Some(name) = file.and_then(|file| file.strip_suffix(&suffix)) else { continue };
            succeed(Command::new("tar").arg("-xzf").arg(&archive).current_dir(self.folder))?;
            if name != "loglik-cli" {
                let path = self.unpacked(name);
                patches.push(format!("--config=patch.crates-io.{name}.path='{}'", path.display()));
            }
        }
        Ok(patches)
    }

    /// Installs the binary from a `source`, and runs the README's command with it.
    fn install(&self, name: &str, source: impl Fn(&mut Command) -> &mut Command) -> Result<()> {
        let home = self.folder.join(name);
        succeed(source(self.cargo().args(["install", "--debug", "--root"]).arg(&home)))?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path =
            env::join_paths([home.join("bin")].into_iter().chain(env::split_paths(&inherited)))?;
        let table = output(
            Command::new("sh").args(["-c", &self.command]).env("PATH", path).current_dir(&home),
        )?;
        println!("$ {}\n{table}", self.command);
        ensure!(table.contains("Estimate"), "the {name} binary printed no table");
        Ok(())
    }

    /// Builds and runs a new crate whose program is a packaged example, which asserts its result.
    fn depend(&self, patches: &[String]) -> Result<()> {
        let folder = self.folder.join("dependent");
        fs::create_dir_all(folder.join("src"))?;
        let package = "[package]\nname = \"dependent\"\nedition = \"2024\"\n";
        fs::write(
            folder.join("Cargo.toml"),
            format!("{package}\n[dependencies]\nloglik = \"{VERSION}\"\n"),
        )?;
        fs::copy(
            self.unpacked("loglik").join("examples/from_file.rs"),
            folder.join("src/main.rs"),
        )?;
        succeed(self.cargo().arg("run").args(patches).current_dir(folder))
    }
}

/// The first fit that the README shows.
fn readme_command(root: &Path) -> Result<String> {
    let readme = fs::read_to_string(root.join("README.md")).context("cannot read README.md")?;
    let joined = readme.replace("\\\n", "");
    let mut commands = joined.lines().map(|line| line.trim_start_matches("$ "));
    let fit = commands.find(|line| line.starts_with("loglik fit example:"));
    Ok(fit.context("README.md shows no `loglik fit example:...`")?.to_owned())
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}
