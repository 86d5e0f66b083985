//! Opens data of any format, and reads it whole or in batches.

use foldhash::{HashMap, HashSet};

use crate::cell::Notation;
use crate::classify::Role;
use crate::collector::Collector;
use crate::gathering::Gathering;
use crate::input::Input;
use crate::{Error, ReadOptions, Result, Selection, Table};

/// The reader of one format.
pub(crate) trait Format: Send {
    /// The header. Names may be empty or repeated.
    fn header(&self) -> &[String];

    fn notation(&self) -> &Notation;

    /// Adds the next few megabytes of rows to `columns`, and says whether there may be more.
    fn read_more(&mut self, columns: &mut Gathering) -> Result<bool>;

    /// The bytes of the file that have been read, and its size if that is known.
    fn progress(&self) -> (u64, Option<u64>);

    /// The share of all rows that has been read, if that can be estimated.
    fn share_read(&self) -> Option<f64> {
        let (done, total) = self.progress();
        total.map(|total| done as f64 / total.max(1) as f64)
    }
}

/// Data whose header has been read.
pub struct Source {
    format: Box<dyn Format>,
    names: Vec<String>,
    options: ReadOptions,
}

impl Source {
    /// Opens a file, standard input (`-`) or `example:NAME`. The format is told from the content.
    pub fn open(location: &str, options: &ReadOptions) -> Result<Self> {
        Self::new(Input::open(location)?, options)
    }

    /// Opens data that are in memory; `location` stands for them in errors.
    pub fn from_bytes(
        location: &str,
        bytes: impl Into<Vec<u8>>,
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::new(Input::from_bytes(location, bytes.into()), options)
    }

    fn new(input: Input, options: &ReadOptions) -> Result<Self> {
        if let Some(mark) = options.decimal.filter(|mark| !['.', ','].contains(mark)) {
            return Err(Error::BadOption {
                flag: "--decimal",
                value: mark.into(),
                expected: "`.` or `,`",
            });
        }
        let format = input.into_format(options)?;
        let mut seen = HashSet::default();
        let named = format.header().iter().filter(|name| !name.is_empty() && seen.insert(*name));
        let names = named.cloned().collect();
        Ok(Self { format, names, options: options.clone() })
    }

    /// The names of the columns, each once. Columns without a name are left out.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Reads the selected columns, into temporary files if they would not fit the memory budget.
    pub fn read(mut self, selection: &Selection) -> Result<Table> {
        let mut columns = self.gathering(selection, Role::Label)?;
        while self.read_more(&mut columns)? {
            columns.plan(self.format.share_read()).map_err(|cause| Error::Storage { cause })?;
        }
        Ok(self.take(&mut columns)?.out_of(&self.names))
    }

    /// Reads the selected columns a few megabytes at a time, in bounded memory.
    ///
    /// There is always a first batch, even of no rows. Rows keep their numbers in the source. Each
    /// batch is typed by its own cells, so take labels through [`Table::factor`].
    pub fn batches(self, selection: &Selection) -> Result<Batches> {
        let columns = self.gathering(selection, Role::BatchLabel)?;
        Ok(Batches { source: self, columns, finished: false })
    }

    fn read_more(&mut self, columns: &mut Gathering) -> Result<bool> {
        let more = self.format.read_more(columns)?;
        if let Some(progress) = &self.options.progress {
            let (done, total) = self.format.progress();
            progress.report(done, total);
        }
        Ok(more)
    }

    fn take(&self, columns: &mut Gathering) -> Result<Table> {
        Ok(columns.take(self.format.notation())?.with_verbatim(&self.options.text))
    }

    fn gathering(&self, selection: &Selection, label: Role) -> Result<Gathering> {
        let known: HashSet<&String> = self.names.iter().collect();
        let mut asked = selection.columns.iter().chain(&selection.labels).chain(&self.options.text);
        if let Some(name) = asked.find(|name| !known.contains(name)) {
            return Err(Error::unknown_column(name, &self.names));
        }
        let mut roles: HashMap<&String, Role> =
            selection.columns.iter().map(|name| (name, Role::Value)).collect();
        roles.extend(selection.labels.iter().map(|name| (name, label)));
        for name in &self.options.text {
            roles.entry(name).and_modify(|role| *role = Role::Verbatim);
        }
        let (mut collectors, mut seen) = (Vec::new(), HashSet::default());
        for (position, name) in self.format.header().iter().enumerate() {
            let Some(&role) = roles.get(name) else { continue };
            if !seen.insert(name) {
                return Err(Error::DuplicateColumn { column: name.clone() });
            }
            collectors.push(Collector::new(name.clone(), position, role));
        }
        Ok(Gathering::new(collectors, self.options.memory))
    }
}

/// The rows of a [`Source`], a table at a time. It ends after an error.
pub struct Batches {
    source: Source,
    columns: Gathering,
    finished: bool,
}

impl Iterator for Batches {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        let before = self.columns.rows_read();
        while !self.finished {
            let more = self.source.read_more(&mut self.columns);
            self.finished = !matches!(more, Ok(true));
            if more.is_err() || self.columns.rows_read() > before || (self.finished && before == 0)
            {
                let batch = more.and_then(|_| self.source.take(&mut self.columns));
                self.finished |= batch.is_err();
                return Some(batch);
            }
        }
        None
    }
}
