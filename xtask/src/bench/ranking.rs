//! The table of timings, and the cells in it that deserve a profiler.

use std::fmt;

use super::cell::Cell;
use super::process::Run;

const COSTLIEST: usize = 40;
/// Leaving the processor's caches can by itself double the cost of a row.
const ALLOWED_EXCESS: f64 = 2.0;
/// A shorter time says more about noise than about growth.
const MEASURABLE_SECONDS: f64 = 0.02;

pub(super) struct Timing<'a> {
    pub(super) cell: &'a Cell,
    pub(super) rows: usize,
    /// The library's seconds, from a table in memory.
    pub(super) library: f64,
    pub(super) command: Run,
    /// The library's seconds for a plain logit on as many rows.
    pub(super) baseline: f64,
}

impl Timing<'_> {
    pub(super) fn heading() -> String {
        let (cell, rows) = ("cell", "rows");
        format!("{cell:34} {rows:>9}  library ms  command ms  peak MB    logits")
    }

    fn logits(&self) -> f64 {
        self.library / self.baseline
    }
}

impl fmt::Display for Timing<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (library, command) = (1e3 * self.library, 1e3 * self.command.seconds);
        let peak = self.command.peak_mb.map_or(String::new(), |peak| peak.to_string());
        let (name, rows, logits) = (&self.cell.name, self.rows, self.logits());
        write!(out, "{name:34} {rows:>9} {library:>11.2} {command:>11.1} {peak:>8} {logits:>9.1}")
    }
}

fn by_cell<'a, 'b>(timings: &'a [Timing<'b>]) -> impl Iterator<Item = &'a [Timing<'b>]> {
    timings.chunk_by(|a, b| a.cell.name == b.cell.name)
}

/// The cells that cost the most logits.
pub(super) fn costliest(timings: &[Timing]) -> Vec<String> {
    let mut largest: Vec<&Timing> = by_cell(timings).filter_map(<[_]>::last).collect();
    largest.sort_by(|a, b| b.logits().total_cmp(&a.logits()));
    largest.iter().take(COSTLIEST).map(ToString::to_string).collect()
}

/// The steps in size over which the library's time, or the command's, grew faster than the work.
pub(super) fn outgrowing(timings: &[Timing]) -> Vec<String> {
    let mut lines = Vec::new();
    for [small, large] in by_cell(timings).flat_map(<[_]>::array_windows) {
        let work = (large.rows as f64 / small.rows as f64).powi(large.cell.order);
        let library = ("library", small.library, large.library);
        let command = ("command", small.command.seconds, large.command.seconds);
        for (side, before, after) in [library, command] {
            let growth = after / before;
            if after > MEASURABLE_SECONDS && growth > ALLOWED_EXCESS * work {
                lines.push(format!(
                    "{:34} {} to {} rows: the {side} takes {growth:.0}x the time for {work:.0}x the work",
                    large.cell.name, small.rows, large.rows
                ));
            }
        }
    }
    lines
}

pub(super) fn print_section(title: &str, lines: &[String]) {
    println!("\n{title}:{}", if lines.is_empty() { " none" } else { "" });
    lines.iter().for_each(|line| println!("{line}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(cell: &Cell, rows: usize, library: f64) -> Timing<'_> {
        let command = Run { seconds: 1.0, peak_mb: None, output: String::new() };
        Timing { cell, rows, library, command, baseline: 1e-6 * rows as f64 }
    }

    #[test]
    fn growth_is_judged_against_the_order_of_the_job() {
        let (linear, cubic) = (Cell::fit("linear", "", ""), Cell::fit("cubic", "", "").cubic());
        let steps = |cell| [timing(cell, 100, 0.01), timing(cell, 1000, 1.0)];
        assert_eq!(outgrowing(&steps(&linear)).len(), 1);
        assert!(outgrowing(&steps(&cubic)).is_empty());
    }

    #[test]
    fn cells_are_ranked_against_a_logit_of_their_own_size() {
        let (long, dear) = (Cell::fit("long", "", ""), Cell::fit("dear", "", ""));
        let ranked = costliest(&[timing(&long, 1_000_000, 2.0), timing(&dear, 1000, 0.1)]);
        assert!(ranked[0].starts_with("dear"));
    }
}
