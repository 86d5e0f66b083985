//! The selected columns while they are read, and the choice between memory and disk.

use std::io;
use std::sync::OnceLock;

use loglik_blocks::fill;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::cell::Notation;
use crate::collector::Collector;
use crate::{Column, Error, Result, Table};

/// Columns smaller than this are not worth asking the system how much memory it has.
const TRIFLING_BYTES: u64 = 16 << 20;

/// Fewer cells than this are not worth a thread.
const PARALLEL_CELLS: usize = 1 << 16;

/// The open files that are left for the rest of the program.
const SPARE_FILES: u64 = 256;

/// Rows are selected by 32-bit indices.
const MOST_ROWS: usize = u32::MAX as usize - 1;

pub(crate) struct Gathering {
    pub(crate) collectors: Vec<Collector>,
    /// The rows that are held.
    rows: usize,
    /// The rows that earlier batches took away.
    rows_before: usize,
    budget: OnceLock<u64>,
}

impl Gathering {
    pub(crate) fn new(collectors: Vec<Collector>, budget: Option<u64>) -> Self {
        Self {
            collectors,
            rows: 0,
            rows_before: 0,
            budget: budget.map(OnceLock::from).unwrap_or_default(),
        }
    }

    /// The rows of the source that have been read.
    pub(crate) fn rows_read(&self) -> usize {
        self.rows_before + self.rows
    }

    /// Adds `rows` rows: `append` gets each collector with its index.
    pub(crate) fn append(
        &mut self,
        rows: usize,
        append: impl Fn(usize, &mut Collector) -> Result<()> + Sync,
    ) -> Result<()> {
        self.rows += rows;
        if self.rows > MOST_ROWS {
            let limit = MOST_ROWS.to_string();
            return Err(Error::TooLarge {
                what: "the number of rows",
                limit,
                advice: "split the file",
            });
        }
        self.for_each(rows, append).map(drop)
    }

    /// Prepares for the whole source, of which the rows so far are the share `done`.
    pub(crate) fn plan(&mut self, done: Option<f64>) -> io::Result<()> {
        let expected =
            done.map_or(self.rows, |done| (self.rows as f64 / done.clamp(1e-9, 1.0)) as usize);
        let width: usize = self.collectors.iter().map(Collector::bytes_per_row).sum();
        let bytes = expected.saturating_mul(width) as u64;
        let budget = match self.budget.get() {
            None if bytes < TRIFLING_BYTES => u64::MAX,
            _ => *self.budget.get_or_init(|| available_memory() / 2),
        };
        // The other half is for the copy that dropping rows makes, and for the fit.
        if bytes > budget / 2 {
            // Each column has a file. If the limit cannot rise, opening one too many says so.
            let _ = rlimit::increase_nofile_limit(self.collectors.len() as u64 + SPARE_FILES);
            return self.collectors.iter_mut().try_for_each(Collector::move_to_disk);
        }
        if done.is_some() {
            self.collectors.iter_mut().for_each(|collector| collector.reserve(expected));
        }
        Ok(())
    }

    /// Takes out the rows that are held.
    pub(crate) fn take(&mut self, notation: &Notation) -> Result<Table> {
        let (rows, before) = (self.rows, self.rows_before);
        let columns: Vec<Column> =
            self.for_each(rows, |_, collector| collector.finish(notation, before))?;
        (self.rows, self.rows_before) = (0, before + rows);
        let mut named = self.collectors.iter().zip(columns);
        named.try_fold(Table::with_rows(rows).after_rows(before), |table, (collector, column)| {
            table.with_column(&collector.name, column)
        })
    }

    /// Runs `task` on the columns in parallel. The error is that of the first column to fail.
    fn for_each<T: Send>(
        &mut self,
        rows: usize,
        task: impl Fn(usize, &mut Collector) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut jobs: Vec<_> =
            self.collectors.iter_mut().map(|collector| (collector, None)).collect();
        fill(&mut jobs, PARALLEL_CELLS / rows.max(1), |first, jobs| {
            for ((collector, outcome), index) in jobs.iter_mut().zip(first..) {
                *outcome = Some(task(index, collector));
            }
        });
        jobs.into_iter().filter_map(|job| job.1).collect()
    }
}

/// The bytes that this process could still take, within its container's limit if it has one.
fn available_memory() -> u64 {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let Ok(system) = System::new_with_specifics(memory) else { return u64::MAX };
    // Cached files count against a container, but give way, so only its processes are subtracted.
    let container =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    match system.available_memory() {
        0 => u64::MAX,
        available => available.min(container.unwrap_or(u64::MAX)),
    }
}
