//! The command as users meet it. After a deliberate change, `INSTA_UPDATE=always cargo test`
//! rewrites the snapshots.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests fail by panicking")]

macro_rules! snapshot {
    ($($arguments:tt)+) => {
        insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!($($arguments)+) })
    };
}

mod browser;
mod errors;
mod files;
mod formats;
#[cfg(target_os = "linux")]
mod limits;
mod page;
mod tables;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// An empty folder in which commands run.
struct Folder(TempDir);

/// What a command did.
struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(self, name: &str, contents: &str) -> Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command of a `line`, which is split at spaces outside single quotes.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_loglik"));
        for (place, piece) in line.split('\'').enumerate() {
            if place % 2 == 1 {
                command.arg(piece)
            } else {
                command.args(piece.split_whitespace())
            };
        }
        command
            .current_dir(self.0.path())
            .env_remove("COLUMNS")
            .env_remove("CLICOLOR_FORCE")
            .stdin(Stdio::null());
        command
    }

    fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// The standard output of a command that must succeed.
    fn output(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.status, 0, "{line}\n{}", run.err);
        run.out
    }

    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.output(&format!("{line} --format json"))).unwrap()
    }

    /// The commands with all that they print, as a terminal would show them.
    fn transcript(&self, lines: &[&str]) -> String {
        let one = |line: &&str| {
            let Run { status, out, err } = self.run(line);
            let status = if status == 0 { String::new() } else { format!("[exit {status}]\n") };
            format!("$ loglik {line}\n{out}{err}{status}\n")
        };
        lines.iter().map(one).collect()
    }
}

/// Data whose names and levels are markup in one format or another.
fn hostile_data() -> String {
    let levels = ["0", "=1+1", "a|b", "50%_off", "\u{1b}[2J", "</svg><script>alert(1)</script>"];
    let row = |row: usize| format!("{},{},{}\n", (row * 7) % 11, levels[row % 6], (row * row) % 13);
    format!("y,g,<script>\n{}", (0..24).map(row).collect::<String>())
}

#[test]
fn help() {
    let folder = Folder::new();
    let overview = folder.output("--help");
    let verbs = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for verb in
        verbs.filter_map(|line| line.split_whitespace().next()).filter(|&verb| verb != "help")
    {
        let help = folder.output(&format!("{verb} --help"));
        // The overview shows these once.
        let own: Vec<&str> =
            help.split("\n\n").filter(|block| !block.starts_with("Everywhere:")).collect();
        snapshot!(format!("help_{verb}"), own.join("\n\n"));
    }
    snapshot!(overview);
}

#[test]
fn the_examples_in_the_help_run() {
    for verb in [
        "",
        "fit",
        "custom",
        "predict",
        "residuals",
        "compare",
        "test",
        "margins",
        "means",
        "simulate",
    ] {
        let folder = Folder::new();
        let help = folder.output(&format!("{verb} --help")).replace("\\\n", "");
        let examples: Vec<&str> =
            help.lines().filter_map(|line| line.strip_prefix("  loglik ")).collect();
        assert!(examples.len() > 1, "{verb}");
        examples.into_iter().for_each(|example| drop(folder.output(example)));
    }
}

#[test]
fn completions_know_flags_and_their_values() {
    let script = Folder::new().output("completions bash");
    assert!(script.contains("--censor-below") && script.contains("cloglog"));
}
