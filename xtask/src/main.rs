//! Project tasks: reports, benchmarks and the race. They see only the public API and the binary.

#![allow(clippy::print_stdout, reason = "a task reports to its terminal")]

mod bench;
mod package;
mod race;
mod report;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Rebuild docs/reports from fixed seeds
    Report(report::Report),
    /// Time every family, method, covariance and verb, through the library and the command
    Bench(bench::Bench),
    /// Package the crates, then install and use them outside the checkout
    Package,
    /// Time loglik beside the fastest R and Python peers
    #[command(disable_help_flag = true)]
    Race(race::Race),
    #[command(hide = true)]
    TimeLibrary(bench::TimeLibrary),
}

fn main() -> Result<ExitCode> {
    let passed = match Task::parse() {
        Task::Report(report) => report.run()?,
        Task::Bench(bench) => bench.run()?,
        Task::Package => package::run().map(|()| true)?,
        Task::Race(race) => race.run()?,
        Task::TimeLibrary(timing) => timing.run().map(|()| true)?,
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
