//! Cuts a stream into chunks of whole rows, so that they can be parsed side by side.

use super::grid::whole_rows;
use crate::Result;
use crate::input::Input;

/// The longest row. A quote that never closes would otherwise take the whole file into memory.
pub(super) const LONGEST_ROW: usize = 64 << 20;

pub(super) struct Splitter {
    pub(super) input: Input,
    /// Bytes that have been read and belong to later chunks.
    pub(super) carry: Vec<u8>,
    exhausted: bool,
    /// The number of chunks handed out.
    pub(super) chunks: usize,
}

/// A chunk's bytes. The allocation is kept, and not cleared, from one chunk to the next.
#[derive(Default)]
pub(super) struct Text {
    room: Vec<u8>,
    length: usize,
    /// Whether it was cut off at [`LONGEST_ROW`].
    pub(super) overlong: bool,
}

impl Text {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.room[..self.length]
    }
}

impl Splitter {
    pub(super) fn new(input: Input) -> Self {
        Self { input, carry: Vec::new(), exhausted: false, chunks: 0 }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.exhausted && self.carry.is_empty()
    }

    /// Reads ahead until the carry has `size` bytes, and says whether the stream has more.
    pub(super) fn look_ahead(&mut self, size: usize) -> Result<bool> {
        let mut text = Text {
            length: self.carry.len(),
            room: std::mem::take(&mut self.carry),
            overlong: false,
        };
        self.read_to(&mut text, size)?;
        text.room.truncate(text.length);
        self.carry = text.room;
        Ok(!self.exhausted)
    }

    /// Fills `text` with about `size` bytes of whole rows, or with none at the end.
    pub(super) fn next(&mut self, text: &mut Text, mut size: usize, delimiter: u8) -> Result<()> {
        self.chunks += 1;
        (text.length, text.overlong) = (self.carry.len(), false);
        text.room.resize(text.room.len().max(text.length), 0);
        text.room[..text.length].copy_from_slice(&self.carry);
        self.carry.clear();
        loop {
            self.read_to(text, size)?;
            if self.exhausted {
                return Ok(());
            }
            let whole = whole_rows(text.bytes(), delimiter);
            if whole > 0 {
                self.carry.extend_from_slice(&text.bytes()[whole..]);
                text.length = whole;
                return Ok(());
            }
            if text.length >= LONGEST_ROW {
                (text.overlong, self.exhausted) = (true, true);
                return Ok(());
            }
            size = (2 * text.length).min(LONGEST_ROW);
        }
    }

    fn read_to(&mut self, text: &mut Text, size: usize) -> Result<()> {
        if text.room.is_empty() {
            // Zeroed by the system, so that a small file touches only the pages that it fills.
            text.room = vec![0; size];
        } else if !self.exhausted && text.room.len() < size {
            text.room.resize(size, 0);
        }
        while !self.exhausted && text.length < size {
            match self.input.reader.read(&mut text.room[text.length..size]) {
                Ok(0) => self.exhausted = true,
                Ok(count) => text.length += count,
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
                Err(cause) => {
                    self.exhausted = true;
                    return Err(self.input.failure(cause));
                }
            }
        }
        Ok(())
    }
}
