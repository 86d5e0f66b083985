//! Reads delimited text in parallel.
//!
//! The stream is taken in waves of chunks. Each task reads the next chunk of whole rows and parses
//! it at once; the wave's columns are then added to their buffers in order. Only one wave of text
//! is ever in memory, and a pipe is read just as a file is.

mod chunk;
mod decimal;
mod grid;
mod layout;
mod splitter;

use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use loglik_blocks::fill;

use self::chunk::Chunk;
use self::grid::count_lines;
use self::layout::{Layout, line_end};
use self::splitter::{LONGEST_ROW, Splitter};
use crate::cell::Notation;
use crate::classify::misfit;
use crate::collector::{Collector, Form};
use crate::gathering::Gathering;
use crate::input::Input;
use crate::source::Format;
use crate::{Error, ReadOptions, Result};

/// A chunk, its index and its values fit a core's own cache together.
const CHUNK_BYTES: usize = 256 << 10;

/// A chunk of a very wide file grows to hold some rows, since each column has a cost per chunk.
const CHUNK_BYTES_PER_COLUMN: usize = 128;

const WAVE_BYTES: usize = 8 << 20;
const FEWEST_CHUNKS: usize = 4;

/// The layout is judged by at least this many bytes and lines.
const HEAD_BYTES: usize = 64 << 10;
const HEAD_LINES: usize = 8;

pub(crate) struct Delimited {
    splitter: Splitter,
    layout: Layout,
    chunk_bytes: usize,
    chunks: Vec<Chunk>,
    /// The lines that have been read.
    lines: usize,
}

impl Delimited {
    pub(crate) fn open(mut input: Input, options: &ReadOptions) -> Result<Self> {
        decode(&mut input, options.encoding.as_deref())?;
        let mut splitter = Splitter::new(input);
        let layout = read_layout(&mut splitter, options)?;
        let lines = count_lines(&splitter.carry[..layout.body], layout.line_end);
        splitter.carry.drain(..layout.body);
        let chunk_bytes =
            (CHUNK_BYTES_PER_COLUMN * layout.header.len()).clamp(CHUNK_BYTES, WAVE_BYTES);
        Ok(Self { splitter, layout, chunk_bytes, chunks: Vec::new(), lines })
    }

    /// Reads and parses a wave. The first is one chunk, and they grow, so that a small file takes
    /// little memory and later chunks find most of their labels known.
    fn parse_wave(&mut self, collectors: &[Collector]) -> Result<()> {
        let most = FEWEST_CHUNKS.max(WAVE_BYTES / self.chunk_bytes);
        let count = (2 * self.chunks.len()).clamp(1, most);
        self.chunks.resize_with(count, Chunk::default);
        let (layout, size) = (&self.layout, self.chunk_bytes);
        let splitter = Mutex::new(&mut self.splitter);
        fill(&mut self.chunks, 1, |_, chunks| {
            for chunk in chunks {
                let mut splitter = splitter.lock().unwrap_or_else(PoisonError::into_inner);
                chunk.sequence = splitter.chunks;
                chunk.failure = splitter.next(&mut chunk.text, size, layout.delimiter).err();
                drop(splitter);
                chunk.parse(layout, collectors);
            }
        });
        self.chunks.sort_unstable_by_key(|chunk| chunk.sequence);
        for chunk in &mut self.chunks {
            if let Some(error) = chunk.take_error(layout, self.lines) {
                return Err(error);
            }
            self.lines += chunk.lines;
        }
        Ok(())
    }

    /// Brings each collector and its pieces to the one form that holds them all.
    fn agree_forms(&mut self, columns: &mut Gathering) -> Result<()> {
        let (rows_read, mut relabel) = (columns.rows_read(), false);
        for (index, collector) in columns.collectors.iter_mut().enumerate() {
            let forms = self.chunks.iter().map(|chunk| chunk.pieces[index].form);
            let form = forms.fold(collector.form(), Form::max);
            if form == Form::Labels && matches!(collector.form(), Form::Numbers | Form::Dates) {
                self.refuse_misfits(collector, rows_read)?;
            }
            relabel |= form == Form::Labels && collector.form() != form;
            collector.widen(form).map_err(|cause| Error::Storage { cause })?;
        }
        if relabel {
            fill(&mut self.chunks, 1, |_, chunks| {
                chunks
                    .iter_mut()
                    .for_each(|chunk| chunk.relabel(&self.layout, &columns.collectors));
            });
        }
        Ok(())
    }

    fn refuse_misfits(&self, collector: &Collector, mut rows_before: usize) -> Result<()> {
        for chunk in &self.chunks {
            if let Some((row, cell)) = chunk.first_misfit(&self.layout, collector) {
                return Err(misfit(
                    &collector.name,
                    collector.form(),
                    rows_before + row + 1,
                    &cell,
                ));
            }
            rows_before += chunk.rows();
        }
        Ok(())
    }
}

impl Format for Delimited {
    fn header(&self) -> &[String] {
        &self.layout.header
    }

    fn notation(&self) -> &Notation {
        &self.layout.notation
    }

    fn read_more(&mut self, columns: &mut Gathering) -> Result<bool> {
        self.parse_wave(&columns.collectors)?;
        self.agree_forms(columns)?;
        let chunks = &self.chunks;
        columns.append(chunks.iter().map(Chunk::rows).sum(), |index, collector| {
            let runs = chunks.iter().map(|chunk| &chunk.pieces[index].cells);
            collector.append(runs).map_err(|cause| Error::Storage { cause })
        })?;
        Ok(!self.splitter.is_finished())
    }

    fn progress(&self) -> (u64, Option<u64>) {
        (self.splitter.input.consumed.load(Ordering::Relaxed), self.splitter.input.size)
    }
}

/// Transcodes the input if it names its encoding, or is told one. Plain UTF-8 passes untouched.
fn decode(input: &mut Input, label: Option<&str>) -> Result<()> {
    let named = |label: &str| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| Error::BadOption {
            flag: "--encoding",
            value: label.into(),
            expected: "a name such as utf-8, utf-16le, windows-1252, latin1 or shift_jis",
        })
    };
    let encoding = label.map(named).transpose()?.filter(|&encoding| encoding != encoding_rs::UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).utf8_passthru(true).strip_bom(true).bom_override(true);
    input.wrap(|bytes| decoder.build(bytes));
    Ok(())
}

/// Reads ahead until the first lines show the layout.
fn read_layout(splitter: &mut Splitter, options: &ReadOptions) -> Result<Layout> {
    let mut size = HEAD_BYTES;
    loop {
        let more = splitter.look_ahead(size)?;
        let (bytes, line_end) = (&splitter.carry[..], line_end(&splitter.carry));
        let whole = if more {
            memchr::memrchr(line_end, bytes).map_or(0, |at| at + 1)
        } else {
            bytes.len()
        };
        let line = |at: usize| count_lines(&bytes[..at], line_end) + 1;
        // UTF-16 without a byte-order mark is valid UTF-8, but full of zeros.
        if let Some(zero) = memchr::memchr(0, bytes) {
            return Err(Error::Encoding { line: line(zero) });
        }
        let head = str::from_utf8(&bytes[..whole])
            .map_err(|error| Error::Encoding { line: line(error.valid_up_to()) })?;
        let last_try = !more || size >= LONGEST_ROW;
        if last_try || line(whole).saturating_sub(options.skip.unwrap_or(0)) > HEAD_LINES {
            match Layout::detect(head, options) {
                Ok(Some(layout)) => return Ok(layout),
                Ok(None) | Err(Error::Quote { .. }) if !last_try => {}
                Ok(None) if more => {
                    return Err(Error::LongLine {
                        line: line(whole),
                        megabytes: LONGEST_ROW >> 20,
                    });
                }
                Ok(None) => {
                    let location = splitter.input.location.clone();
                    return Err(match options.skip {
                        Some(lines @ 1..) => Error::AllSkipped { location, lines },
                        _ => Error::Empty { location },
                    });
                }
                Err(error) => return Err(error),
            }
        }
        size *= 2;
    }
}
