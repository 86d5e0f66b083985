//! The README and the manual: their commands run, and their links lead somewhere.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking")]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

/// The README and every page under `docs`.
fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let (mut pages, mut folders) = (Vec::new(), vec![root.join("docs")]);
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    pages.extend(entries(&root));
    while let Some(folder) = folders.pop() {
        entries(&folder)
            .for_each(|path| if path.is_dir() { &mut folders } else { &mut pages }.push(path));
    }
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
}

/// The page's text outside fences, and the contents of each `sh` fence.
fn split(page: &Path) -> (String, Vec<String>) {
    let text = format!("\n{}", fs::read_to_string(page).unwrap());
    let pieces = || text.split("\n```");
    let scripts = pieces().skip(1).step_by(2).filter_map(|fence| fence.strip_prefix("sh\n"));
    (pieces().step_by(2).collect(), scripts.map(String::from).collect())
}

/// Fences that install or build are for the reader alone.
fn shows_the_command(script: &str) -> bool {
    let runs = |program| {
        script.lines().flat_map(|line| line.split("| ")).any(|part| part.starts_with(program))
    };
    runs("loglik ") && !runs("cargo ")
}

/// Runs a page's fences in order in one empty folder. Gives their number, or the first failure.
fn run(page: &Path) -> Result<usize, String> {
    let folder = tempfile::tempdir().unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_loglik")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    let mut scripts = split(page).1;
    scripts.retain(|script| shows_the_command(script));
    for script in &scripts {
        let output = Command::new("bash")
            .args(["-euxo", "pipefail", "-c", script])
            .current_dir(folder.path())
            .env("PATH", &path)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{}: {}\n{log}", page.display(), output.status));
        }
    }
    Ok(scripts.len())
}

#[test]
fn the_commands_run() {
    let runs: Vec<_> = pages().into_iter().map(|page| thread::spawn(move || run(&page))).collect();
    let results: Vec<_> = runs.into_iter().map(|run| run.join().unwrap()).collect();
    let failures: Vec<_> = results.iter().cloned().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(results.iter().flatten().sum::<usize>() > 20, "the fences were not found");
}

/// The anchors that GitHub gives the page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
    };
    split(page).0.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor))
}

#[test]
fn relative_links_resolve() {
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages() {
        let prose: String = split(&page).0.split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in targets.filter(|link| !link.contains("://")) {
            links += 1;
            if !resolves(&page, link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    assert!(links > 20, "the links were not found");
}
