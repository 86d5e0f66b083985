//! A column that grows at its end, in memory or in a temporary file.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::buffer::Store;
use crate::{Buffer, disk, pages};

enum Target<T> {
    Heap(Vec<T>),
    Pages(MmapMut, Range<usize>),
    // Writing, rather than filling a map, turns a full disk into an error instead of a signal.
    Disk(File),
}

/// Collects values whose number is not known beforehand into a [`Buffer`].
pub struct Appender<T>(Target<T>);

impl<T> Default for Appender<T> {
    fn default() -> Self {
        Self(Target::Heap(Vec::new()))
    }
}

impl<T: Pod> Appender<T> {
    /// Makes room for about `total` values in all, so that the column is not moved as it grows.
    pub fn reserve(&mut self, total: usize) {
        let expected = total.saturating_mul(size_of::<T>());
        let held: &[u8] = match &self.0 {
            Target::Heap(values) => bytemuck::cast_slice(values),
            Target::Pages(map, used) if used.start + expected > map.len() => &map[used.clone()],
            Target::Pages(..) | Target::Disk(_) => return,
        };
        if let Some((mut map, room)) = pages::zeroed(expected.max(held.len()), expected / 4) {
            let used = room.start..room.start + held.len();
            map[used.clone()].copy_from_slice(held);
            self.0 = Target::Pages(map, used);
        } else if let Target::Heap(values) = &mut self.0
            && values.capacity() < total
        {
            // A hint that cannot be met is no failure: the values may never come.
            let _ = values.try_reserve_exact((total - values.len()).saturating_add(total / 16));
        }
    }

    /// Adds `values` at the end.
    pub fn extend(&mut self, values: &[T]) -> io::Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        match &self.0 {
            Target::Heap(held) if held.len() + values.len() > held.capacity() => {
                self.reserve((2 * held.len()).max(held.len() + values.len()));
            }
            Target::Pages(map, used) if used.end + bytes.len() > map.len() => {
                // Unwritten pages are free, so growing in long strides saves copies.
                self.reserve(4 * (used.end + bytes.len()) / size_of::<T>());
            }
            _ => {}
        }
        match &mut self.0 {
            Target::Heap(held) => held.extend_from_slice(values),
            Target::Pages(map, used) => {
                let room = map.get_mut(used.end..used.end + bytes.len());
                room.ok_or(io::ErrorKind::OutOfMemory)?.copy_from_slice(bytes);
                used.end += bytes.len();
            }
            Target::Disk(file) => file.write_all(bytes)?,
        }
        Ok(())
    }

    /// Adds each of `runs` at the end, in one write if the column is on disk.
    pub fn extend_all(&mut self, runs: &[&[T]]) -> io::Result<()> {
        match self.0 {
            Target::Disk(_) => self.extend(&runs.concat()),
            _ => runs.iter().try_for_each(|run| self.extend(run)),
        }
    }

    /// Moves the values so far, and all later ones, to a private file without a name in the
    /// temporary folder. The system removes it when the buffer is dropped or the process ends.
    pub fn move_to_disk(&mut self) -> io::Result<()> {
        let held: &[u8] = match &self.0 {
            Target::Heap(values) => bytemuck::cast_slice(values),
            Target::Pages(map, used) => &map[used.clone()],
            Target::Disk(_) => return Ok(()),
        };
        let mut file = tempfile::tempfile()?;
        file.write_all(held)?;
        self.0 = Target::Disk(file);
        Ok(())
    }

    /// The finished column.
    pub fn finish(self) -> io::Result<Buffer<T>> {
        let store = match self.0 {
            Target::Heap(values) => Store::Heap(values),
            Target::Pages(map, used) => Store::Pages(map, used),
            Target::Disk(file) if file.metadata()?.len() == 0 => Store::Heap(Vec::new()),
            Target::Disk(file) => Store::Disk(disk::Mapping::new(&file)?),
        };
        Ok(Buffer(Arc::new(store)))
    }
}
