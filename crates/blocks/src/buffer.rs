//! The shared, immutable storage of one column.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::appender::Appender;
use crate::{disk, fill, pages};

/// The values that one task of [`Buffer::build`] writes.
const BUILD_GRAIN: usize = 1 << 16;

/// The values that are held in memory at once while a buffer is built on disk.
const DISK_RUN: usize = 1 << 20;

pub(crate) enum Store<T> {
    Heap(Vec<T>),
    Pages(MmapMut, Range<usize>),
    Disk(Arc<disk::Mapping>),
}

/// The values of one column, in memory or in a temporary file. Cloning shares them.
///
/// While any buffer lives on disk, large ones that are built or collected go there too (if there is
/// room), so that derived columns follow their data.
///
/// In a hot loop, take the slice once rather than for each row.
#[derive(Clone)]
pub struct Buffer<T>(pub(crate) Arc<Store<T>>);

impl<T: Pod + Send> Buffer<T> {
    /// Computes `len` values in parallel: `write` gets each zeroed run with the index of its first.
    ///
    /// Runs begin at multiples of [`BLOCK_ROWS`](crate::BLOCK_ROWS).
    pub fn build(len: usize, write: impl Fn(usize, &mut [T]) + Sync) -> Self {
        if disk::suits(len * size_of::<T>())
            && let Ok(buffer) = Self::build_on_disk(len, &write)
        {
            return buffer;
        }
        if let Some((mut map, bytes)) = pages::zeroed(len * size_of::<T>(), 0) {
            fill(bytemuck::cast_slice_mut(&mut map[bytes.clone()]), BUILD_GRAIN, write);
            return Self(Arc::new(Store::Pages(map, bytes)));
        }
        let mut values = vec![T::zeroed(); len];
        fill(&mut values, BUILD_GRAIN, write);
        values.into()
    }

    /// Computes `len` values in parallel, each from its index.
    pub fn from_fn(len: usize, value: impl Fn(usize) -> T + Sync) -> Self {
        Self::build(len, |start, run| {
            run.iter_mut().zip(start..).for_each(|(out, index)| *out = value(index));
        })
    }

    fn build_on_disk(
        len: usize,
        write: &(impl Fn(usize, &mut [T]) + Sync),
    ) -> std::io::Result<Self> {
        let mut appender = Appender::default();
        appender.move_to_disk()?;
        for first in (0..len).step_by(DISK_RUN) {
            let mut run = vec![T::zeroed(); DISK_RUN.min(len - first)];
            fill(&mut run, BUILD_GRAIN, |start, values| write(first + start, values));
            appender.extend(&run)?;
        }
        appender.finish()
    }
}

impl<T: Pod + Send + Sync> Buffer<T> {
    /// The values at `rows`, in that order. Each row must lie within the buffer.
    pub fn select(&self, rows: &[u32]) -> Self {
        let values: &[T] = self;
        Self::from_fn(rows.len(), |index| values[rows[index] as usize])
    }
}

impl<T> Buffer<T> {
    /// Whether the values live in a temporary file.
    pub fn is_on_disk(&self) -> bool {
        matches!(*self.0, Store::Disk(_))
    }
}

impl<T: Pod> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self(Arc::new(Store::Heap(values)))
    }
}

impl<T: Pod> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = Vec::from_iter(values);
        if disk::suits(size_of_val(&values[..])) {
            let mut appender = Appender::default();
            let written = appender.move_to_disk().and_then(|()| appender.extend(&values));
            if let Ok(buffer) = written.and_then(|()| appender.finish()) {
                return buffer;
            }
        }
        values.into()
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &*self.0 {
            Store::Heap(values) => values,
            Store::Pages(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
            Store::Disk(mapping) => bytemuck::cast_slice(mapping.bytes()),
        }
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(formatter)
    }
}
