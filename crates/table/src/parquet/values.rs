//! Turns Parquet's physical and logical types into numbers or labels.

use std::borrow::Cow;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{DataType, Int96};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::cell::{EXACT_INTEGERS, Notation, number_label};
use crate::classify::Role;
use crate::collector::{Cells, Collector, Form};
use crate::column::logical_label;
use crate::dates::{NANOSECONDS_PER_DAY, days, iso_text};

/// What a column's stored values stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    /// Integers to be divided by ten to this power.
    Decimal(i32),
    /// Ticks of this many nanoseconds since 1970.
    Instant(i128),
    Uuid,
}

impl Meaning {
    /// The error is the name of a type that is neither numbers nor labels.
    pub(super) fn of(column: &ColumnDescriptor) -> std::result::Result<Self, String> {
        use ConvertedType as Old;
        if column.max_rep_level() > 0 || column.path().parts().len() > 1 {
            return Err("list, map or struct".into());
        }
        Ok(match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(timestamp)), _) => Self::Instant(match timestamp.unit {
                TimeUnit::MILLIS => 1_000_000,
                TimeUnit::MICROS => 1_000,
                TimeUnit::NANOS => 1,
            }),
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Time(_)), _) | (_, Old::TIME_MILLIS | Old::TIME_MICROS) => {
                return Err("time of day".into());
            }
            (_, Old::DATE) => Self::Instant(NANOSECONDS_PER_DAY),
            (_, Old::TIMESTAMP_MILLIS) => Self::Instant(1_000_000),
            (_, Old::TIMESTAMP_MICROS) => Self::Instant(1_000),
            (_, Old::DECIMAL) if column.type_precision() <= 38 => {
                Self::Decimal(column.type_scale())
            }
            (_, Old::DECIMAL) => return Err("decimal of over 38 digits".into()),
            (_, Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            (logical, _) => match column.physical_type() {
                Type::INT96 => Self::Instant(1),
                Type::FIXED_LEN_BYTE_ARRAY => {
                    return Err(logical.map_or("binary".into(), |name| format!("{name:?}")));
                }
                _ => Self::Plain,
            },
        })
    }
}

/// One column of one row group.
pub(super) struct Decoder {
    reader: ColumnReader,
    meaning: Meaning,
}

impl Decoder {
    pub(super) fn new(column: ColumnDescPtr, pages: Box<dyn PageReader>, meaning: Meaning) -> Self {
        Self { reader: get_column_reader(column, pages), meaning }
    }

    /// The next `rows` cells, in the collector's form or a later one.
    pub(super) fn read(
        &mut self,
        rows: usize,
        collector: &Collector,
        notation: &Notation,
    ) -> Result<(Form, Cells)> {
        let mut batch =
            Batch { rows, levels: Vec::new(), collector, notation, meaning: self.meaning };
        let unsigned = self.meaning == Meaning::Unsigned;
        Ok(match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.labels(values.iter().map(|&value| logical_label(value.into()).into()))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.integers(
                    &values,
                    |&value| if unsigned { (value as u32).into() } else { value.into() },
                )
            }
            ColumnReader::Int64ColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.integers(
                    &values,
                    |&value| if unsigned { (value as u64).into() } else { value.into() },
                )
            }
            ColumnReader::Int96ColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.integers(&values, |value: &Int96| i128::from(value.to_micros()) * 1_000)
            }
            ColumnReader::FloatColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.numbers(values.into_iter().map(f64::from).collect())
            }
            ColumnReader::DoubleColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.numbers(values)
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.bytes(&values.iter().map(|value| value.data()).collect::<Vec<_>>())?
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                let values = batch.read(reader)?;
                batch.bytes(&values.iter().map(|value| value.data()).collect::<Vec<_>>())?
            }
        })
    }
}

/// Some rows of one column. Parquet stores only the values that are not null.
struct Batch<'a> {
    rows: usize,
    /// Zero for each null; empty if the column can have none.
    levels: Vec<i16>,
    collector: &'a Collector,
    notation: &'a Notation,
    meaning: Meaning,
}

impl Batch<'_> {
    fn read<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>) -> Result<Vec<T::T>> {
        let mut values = Vec::with_capacity(self.rows);
        let (rows, ..) =
            reader.read_records(self.rows, Some(&mut self.levels), None, &mut values)?;
        if rows != self.rows {
            return Err(ParquetError::EOF(format!("column `{}` ends early", self.collector.name)));
        }
        Ok(values)
    }

    /// Puts `missing` in the place of each null.
    fn spread<T: Copy>(&self, values: Vec<T>, missing: T) -> Vec<T> {
        if values.len() == self.rows {
            return values;
        }
        let mut values = values.into_iter();
        self.levels
            .iter()
            .map(|&level| if level > 0 { values.next().unwrap_or(missing) } else { missing })
            .collect()
    }

    fn numbers(&self, mut values: Vec<f64>) -> (Form, Cells) {
        self.notation.blank_codes(&mut values);
        if self.collector.form() == Form::Labels {
            let label =
                |&value: &f64| if value.is_nan() { "".into() } else { number_label(value).into() };
            return self.labels(values.iter().map(label));
        }
        (Form::Numbers, Cells::of_values(self.spread(values, f64::NAN)))
    }

    fn labels<'a>(&self, labels: impl Iterator<Item = Cow<'a, str>>) -> (Form, Cells) {
        let mut cells = Cells::default();
        cells.set_labels(labels, self.collector, self.notation);
        cells.codes = self.spread(cells.codes, crate::Factor::MISSING);
        (Form::Labels, cells)
    }

    fn integers<T>(&self, values: &[T], integer: impl Fn(&T) -> i128) -> (Form, Cells) {
        let integers = || values.iter().map(&integer);
        let spelt = self.collector.role != Role::Value;
        let inexact = |value: i128| value.unsigned_abs() >= EXACT_INTEGERS as u128;
        match self.meaning {
            Meaning::Instant(tick) if spelt => {
                self.labels(integers().map(|ticks| iso_text(ticks.saturating_mul(tick)).into()))
            }
            Meaning::Instant(tick) => {
                self.numbers(integers().map(|ticks| days(ticks.saturating_mul(tick))).collect())
            }
            Meaning::Decimal(scale) if scale != 0 => {
                // Going through text rounds once, as reading the same figure from a CSV does.
                let value = |digits| format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN);
                self.numbers(integers().map(value).collect())
            }
            _ if self.collector.form() == Form::Labels || (spelt && integers().any(inexact)) => {
                self.labels(integers().map(|value| value.to_string().into()))
            }
            _ => self.numbers(
                integers()
                    .map(|value| {
                        i64::try_from(value).map_or_else(|_| value as f64, |value| value as f64)
                    })
                    .collect(),
            ),
        }
    }

    fn bytes(&self, values: &[&[u8]]) -> Result<(Form, Cells)> {
        Ok(match self.meaning {
            Meaning::Decimal(_) => self.integers(values, |bytes| big_endian(bytes)),
            Meaning::Uuid => {
                self.labels(values.iter().map(|bytes| uuid(big_endian(bytes) as u128).into()))
            }
            _ => {
                let labels = values.iter().map(|bytes| str::from_utf8(bytes));
                let labels: Vec<&str> = labels.collect::<std::result::Result<_, _>>()?;
                self.labels(labels.into_iter().map(|label| label.trim().into()))
            }
        })
    }
}

/// A signed integer in two's complement.
fn big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |&first| -i128::from(first >> 7));
    bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
}

fn uuid(bits: u128) -> String {
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
