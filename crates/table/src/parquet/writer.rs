//! Writes tables to one Parquet file, a row group for each.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::{Column, Error, Factor, Result, Table};

/// Writes batches of rows as Parquet. The first batch fixes the columns and their types.
///
/// Missing values are nulls. Numbers whose spelling matters, such as `007` or dates, are text.
pub struct ParquetWriter<W: Write + Send> {
    /// The destination, until the first batch gives the schema.
    sink: Option<W>,
    writer: Option<SerializedFileWriter<W>>,
    integers: Vec<String>,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Writes to `sink`, which is complete only after [`finish`](Self::finish).
    pub fn new(sink: W) -> Self {
        Self { sink: Some(sink), writer: None, integers: Vec::new() }
    }

    /// Stores the numeric columns of these names, which must hold whole numbers, as integers.
    pub fn with_integers(self, names: &[&str]) -> Self {
        Self { integers: names.iter().map(|&name| name.into()).collect(), ..self }
    }

    /// Adds the rows of `table`.
    pub fn write(&mut self, table: &Table) -> Result<()> {
        if let Some(sink) = self.sink.take() {
            self.writer = Some(self.begin(sink, table).map_err(failure)?);
        }
        let Some(writer) = self.writer.as_mut().filter(|_| table.rows() > 0) else { return Ok(()) };
        let fields = writer.schema_descr().columns().to_vec();
        let mut group = writer.next_row_group().map_err(failure)?;
        for field in fields {
            let column = table.column(field.name())?;
            let (needed, stored) = (physical_type(column), field.physical_type());
            let fits = needed == stored
                || stored == Physical::BYTE_ARRAY
                || (needed, stored) == (Physical::DOUBLE, Physical::INT64)
                || (0..table.rows()).all(|row| column.is_missing(row));
            if !fits {
                return Err(Error::ChangedType { column: field.name().into() });
            }
            if let Some(mut out) = group.next_column().map_err(failure)? {
                write_column(out.untyped(), column).and_then(|_| out.close()).map_err(failure)?;
            }
        }
        group.close().map(drop).map_err(failure)
    }

    /// Writes the footer and flushes the destination.
    pub fn finish(mut self) -> Result<()> {
        self.write(&Table::default())?;
        let sink =
            self.writer.map(SerializedFileWriter::into_inner).transpose().map_err(failure)?;
        sink.map_or(Ok(()), |mut sink| sink.flush()).map_err(|cause| Error::Write { cause })
    }

    fn begin(&self, sink: W, table: &Table) -> parquet::errors::Result<SerializedFileWriter<W>> {
        let field = |(name, column): (&String, &Column)| {
            let physical = match physical_type(column) {
                Physical::DOUBLE if self.integers.contains(name) => Physical::INT64,
                physical => physical,
            };
            let logical = (physical == Physical::BYTE_ARRAY).then_some(LogicalType::String);
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        };
        let fields = table.names().iter().zip(table.columns()).map(field);
        let schema = Type::group_type_builder("schema")
            .with_fields(fields.collect::<parquet::errors::Result<_>>()?);
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        SerializedFileWriter::new(sink, Arc::new(schema.build()?), Arc::new(properties))
    }
}

fn physical_type(column: &Column) -> Physical {
    match column {
        Column::Numeric(numbers) if numbers.spelling.is_none() => Physical::DOUBLE,
        Column::Logical(_) => Physical::BOOLEAN,
        Column::Numeric(_) | Column::Text(_) => Physical::BYTE_ARRAY,
    }
}

fn write_column(writer: &mut ColumnWriter<'_>, column: &Column) -> parquet::errors::Result<usize> {
    let levels: Vec<i16> =
        (0..column.rows()).map(|row| i16::from(!column.is_missing(row))).collect();
    let values = column.numbers().map_or(&[][..], |numbers| numbers.values());
    let values = values.iter().copied().filter(|value| !value.is_nan());
    let levels = Some(&levels[..]);
    match writer {
        ColumnWriter::DoubleColumnWriter(writer) => {
            writer.write_batch(&Vec::from_iter(values), levels, None)
        }
        ColumnWriter::Int64ColumnWriter(writer) => {
            writer.write_batch(&Vec::from_iter(values.map(|value| value as i64)), levels, None)
        }
        ColumnWriter::BoolColumnWriter(writer) => {
            writer.write_batch(&Vec::from_iter(values.map(|value| value != 0.0)), levels, None)
        }
        ColumnWriter::ByteArrayColumnWriter(writer) => {
            let Factor { codes, levels: labels } = column.to_factor();
            let labels: Vec<ByteArray> = labels.iter().map(|label| label.as_str().into()).collect();
            let cells = codes.iter().filter_map(|&code| labels.get(code as usize).cloned());
            writer.write_batch(&Vec::from_iter(cells), levels, None)
        }
        _ => Err(ParquetError::General("the schema has a type that no column has".into())),
    }
}

fn failure(cause: ParquetError) -> Error {
    let cause = match cause {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |cause| *cause)
        }
        cause => io::Error::other(cause),
    };
    Error::Write { cause }
}
