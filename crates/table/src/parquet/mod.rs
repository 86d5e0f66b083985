//! Reads the selected columns of a Parquet file, side by side, a slice of a row group at a time.

mod pages;
mod values;
mod writer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::Length;

use self::pages::SharedFile;
use self::values::{Decoder, Meaning};
pub use self::writer::ParquetWriter;
use crate::cell::{Notation, composed};
use crate::collector::Collector;
use crate::gathering::Gathering;
use crate::input::Input;
use crate::source::Format;
use crate::{Error, ReadOptions, Result};

/// The cells that are decoded at once.
const WAVE_CELLS: usize = 1 << 20;

pub(crate) struct Parquet {
    location: String,
    file: Arc<SharedFile>,
    metadata: ParquetMetaData,
    header: Vec<String>,
    /// For each name, its first column in the file: a nested field has several.
    leaves: Vec<usize>,
    notation: Notation,
    decoders: Vec<Mutex<Decoder>>,
    next_group: usize,
    left_in_group: usize,
    rows_read: usize,
}

impl Parquet {
    pub(crate) fn open(input: Input, options: &ReadOptions) -> Result<Self> {
        let location = input.location.clone();
        let file = SharedFile::new(input.into_file()?);
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file);
        let metadata = metadata.map_err(|cause| damaged(&location, cause))?;
        let schema = metadata.file_metadata().schema_descr();
        let mut leaves: Vec<usize> = (0..schema.num_columns()).collect();
        leaves.dedup_by_key(|leaf| schema.get_column_root_idx(*leaf));
        let name = |&leaf: &usize| match schema.get_column_root(leaf).name() {
            // The row labels that pandas saves are no variable.
            name if name.starts_with("__index_level_") => String::new(),
            name => composed(name.trim()).into(),
        };
        Ok(Self {
            header: leaves.iter().map(name).collect(),
            location,
            file: Arc::new(file),
            metadata,
            leaves,
            notation: Notation::new(options),
            decoders: Vec::new(),
            next_group: 0,
            left_in_group: 0,
            rows_read: 0,
        })
    }

    fn begin_group(&mut self, collectors: &[Collector]) -> Result<()> {
        let group = self.metadata.row_group(self.next_group);
        let rows =
            usize::try_from(group.num_rows()).map_err(|cause| damaged(&self.location, cause))?;
        let decoder = |collector: &Collector| {
            let chunk = group.column(self.leaves[collector.position]);
            let meaning = Meaning::of(chunk.column_descr())
                .map_err(|kind| Error::ColumnType { column: collector.name.clone(), kind })?;
            let pages = pages::open(&self.file, chunk, rows)
                .map_err(|cause| damaged(&self.location, cause))?;
            Ok(Mutex::new(Decoder::new(chunk.column_descr_ptr(), pages, meaning)))
        };
        self.decoders = collectors.iter().map(decoder).collect::<Result<_>>()?;
        (self.next_group, self.left_in_group) = (self.next_group + 1, rows);
        Ok(())
    }

    fn has_more(&self) -> bool {
        self.left_in_group > 0 || self.next_group < self.metadata.num_row_groups()
    }
}

fn damaged(location: &str, cause: impl ToString) -> Error {
    Error::Damaged { location: location.into(), format: "Parquet", cause: cause.to_string() }
}

impl Format for Parquet {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn notation(&self) -> &Notation {
        &self.notation
    }

    fn read_more(&mut self, columns: &mut Gathering) -> Result<bool> {
        if self.left_in_group == 0 && self.has_more() {
            self.begin_group(&columns.collectors)?;
        }
        let rows = self.left_in_group.min(WAVE_CELLS.div_ceil(self.decoders.len().max(1)));
        if rows > 0 {
            columns.append(rows, |index, collector| {
                let mut decoder =
                    self.decoders[index].lock().unwrap_or_else(PoisonError::into_inner);
                // The library panics on some damaged pages. The decoder is not used after that.
                let read = AssertUnwindSafe(|| decoder.read(rows, collector, &self.notation));
                let decoded =
                    catch_unwind(read).map_err(|_| damaged(&self.location, "a page is corrupt"))?;
                let (form, cells) = decoded.map_err(|cause| damaged(&self.location, cause))?;
                let stored =
                    collector.widen(form).and_then(|()| collector.append([&cells].into_iter()));
                stored.map_err(|cause| Error::Storage { cause })
            })?;
        }
        self.left_in_group -= rows;
        self.rows_read += rows;
        Ok(self.has_more())
    }

    fn progress(&self) -> (u64, Option<u64>) {
        let rows = self.metadata.file_metadata().num_rows() as f64;
        let share = if self.has_more() { (self.rows_read as f64 / rows).min(1.0) } else { 1.0 };
        ((share * self.file.len() as f64) as u64, Some(self.file.len()))
    }
}
