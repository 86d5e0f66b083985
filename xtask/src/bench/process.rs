//! Runs a child process within limits of time and memory.

use std::fs;
use std::io::{self, Seek};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MEMORY_LIMIT_MB: u64 = 4096;
const WATCH_EVERY: Duration = Duration::from_millis(10);
const MOST_RUNS: usize = 5;

/// A job is not repeated once it has taken this long in all.
pub(super) const SLOW_SECONDS: f64 = 0.5;

pub(super) struct Run {
    pub(super) seconds: f64,
    /// Absent if the system does not tell, or the process ended before the first look.
    pub(super) peak_mb: Option<u64>,
    pub(super) output: String,
}

/// The quickest of a few attempts.
pub(super) fn best<T>(attempt: impl Fn() -> Result<T>, seconds: impl Fn(&T) -> f64) -> Result<T> {
    let mut best = attempt()?;
    let mut spent = seconds(&best);
    for _ in 1..MOST_RUNS {
        if spent > SLOW_SECONDS {
            break;
        }
        let next = attempt()?;
        spent += seconds(&next);
        if seconds(&next) < seconds(&best) {
            best = next;
        }
    }
    Ok(best)
}

/// Runs `command` to a successful end, or kills it at a limit.
pub(super) fn run(command: &mut Command) -> Result<Run> {
    let mut errors = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
    let start = Instant::now();
    let mut child =
        command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let stdout = child.stdout.take().context("the child has no output")?;
    let (sender, closed) = mpsc::channel();
    // The pipe closes as the child ends, which times it more finely than polling would.
    thread::spawn(move || sender.send(io::read_to_string(stdout)));
    let watched = watch(&child, start, &closed);
    if watched.is_err() {
        child.kill()?;
    }
    let (status, run) = (child.wait()?, watched?);
    errors.rewind()?;
    let errors = io::read_to_string(errors)?;
    ensure!(status.success(), "{status} {}", errors.lines().next().unwrap_or_default());
    Ok(run)
}

fn watch(child: &Child, start: Instant, closed: &Receiver<io::Result<String>>) -> Result<Run> {
    let mut peak_mb = None;
    loop {
        if let Ok(output) = closed.recv_timeout(WATCH_EVERY) {
            return Ok(Run { seconds: start.elapsed().as_secs_f64(), peak_mb, output: output? });
        }
        peak_mb = peak_mb.max(high_water_mb(child));
        ensure!(start.elapsed() < TIME_LIMIT, "killed after {TIME_LIMIT:?}");
        ensure!(peak_mb <= Some(MEMORY_LIMIT_MB), "killed above {MEMORY_LIMIT_MB} MB");
    }
}

/// The most resident memory that `child` has had so far, which Linux keeps.
fn high_water_mb(child: &Child) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}
