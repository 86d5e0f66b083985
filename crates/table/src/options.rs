//! What to read, and how.

use std::fmt;
use std::sync::Arc;

/// Settles what a file leaves open. The default works out all that it safely can.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The ASCII character between cells; by default a comma, tab, semicolon or bar.
    pub delimiter: Option<char>,
    /// The decimal mark, `.` or `,`.
    pub decimal: Option<char>,
    /// The name of the text's encoding, such as `latin1`; by default UTF-8, or what a byte-order
    /// mark says.
    pub encoding: Option<String>,
    /// The number of lines above the header.
    pub skip: Option<usize>,
    /// The spellings of a missing value, in place of the usual ones. An empty cell is always missing.
    pub na: Option<Vec<String>>,
    /// The sheet of a workbook, by name or by number from 1.
    pub sheet: Option<String>,
    /// The columns to take as text, exactly as they are spelt.
    pub text: Vec<String>,
    /// The bytes of memory to keep within: columns that need more go to temporary files. By default
    /// half of what is available.
    pub memory: Option<u64>,
    /// Hears how far the reading has come.
    pub progress: Option<Progress>,
}

/// A callback that is given the work done and, if it is known, the total, in bytes of the file.
#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(u64, Option<u64>) + Send + Sync>);

impl Progress {
    /// Wraps `report`, which is called after every few megabytes.
    pub fn new(report: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self(Arc::new(report))
    }

    /// Passes on that `done` of the `total` steps are finished.
    pub fn report(&self, done: u64, total: Option<u64>) {
        (self.0)(done, total);
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Progress")
    }
}

/// The columns to read. A name may be repeated; the table has them in the file's order.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The columns that are used.
    pub columns: Vec<String>,
    /// Those used as factors or groups, whose spelling matters even if they hold numbers. They are
    /// read whether or not `columns` has them.
    pub labels: Vec<String>,
}

impl Selection {
    /// Selects `columns`, none of them as labels.
    pub fn of(columns: &[impl AsRef<str>]) -> Self {
        Self {
            columns: columns.iter().map(|name| name.as_ref().into()).collect(),
            labels: Vec::new(),
        }
    }
}
