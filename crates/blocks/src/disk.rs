//! Columns mapped from temporary files, and the release of their pages as a pass moves on.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use memmap2::Mmap;

/// Smaller buffers stay in memory even when the data are on disk.
const SMALLEST_BYTES: usize = 1 << 20;

/// A pass maps some tens of megabytes in this time, which bounds what is resident.
const RELEASE_EVERY: Duration = Duration::from_millis(2);

/// A pass over a sample outruns the clock, so pages are also released at every multiple of this row.
const RELEASE_ROWS: usize = 1 << 17;

/// Each mapping takes a system call, so thousands of them are released less often.
const WAIT_PER_MAPPING: Duration = Duration::from_micros(5);

struct Registry {
    mappings: Vec<Weak<Mapping>>,
    released: Option<Instant>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { mappings: Vec::new(), released: None });
static LIVE: AtomicUsize = AtomicUsize::new(0);

/// A finished temporary file, mapped for reading.
pub(crate) struct Mapping(Mmap);

impl Mapping {
    /// `file` must have no name, and must not be written again.
    #[allow(unsafe_code)]
    pub(crate) fn new(file: &File) -> io::Result<Arc<Self>> {
        // SAFETY: nothing can open the nameless file, and its one handle is closed after this call,
        // so the mapped bytes never change.
        let mapping = Arc::new(Self(unsafe { Mmap::map(file) }?));
        LIVE.fetch_add(1, Ordering::Relaxed);
        let mut registry = REGISTRY.lock().unwrap_or_else(PoisonError::into_inner);
        registry.mappings.retain(|other| other.strong_count() > 0);
        registry.mappings.push(Arc::downgrade(&mapping));
        Ok(mapping)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[allow(unsafe_code)]
    fn release(&self) {
        // SAFETY: the map is shared and read-only, so a dropped page comes back from the file with
        // the same bytes, even under a thread that is reading it. A failure only leaves it resident.
        #[cfg(unix)]
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Whether a new buffer of this size belongs on disk.
pub(crate) fn suits(bytes: usize) -> bool {
    bytes >= SMALLEST_BYTES && LIVE.load(Ordering::Relaxed) > 0
}

/// Hands the resident pages of every mapped column back to the system, if that is due by the clock
/// or by the `row` that a pass has come to.
#[inline]
pub(crate) fn release_pages(row: Option<usize>) {
    if LIVE.load(Ordering::Relaxed) > 0 {
        release_if_due(row.is_some_and(|row| row > 0 && row.is_multiple_of(RELEASE_ROWS)));
    }
}

fn release_if_due(at_once: bool) {
    let Ok(mut registry) = REGISTRY.try_lock() else { return };
    let wait = RELEASE_EVERY + WAIT_PER_MAPPING * registry.mappings.len() as u32;
    if !at_once && registry.released.is_some_and(|last| last.elapsed() < wait) {
        return;
    }
    registry.released = Some(Instant::now());
    let mappings: Vec<_> = registry.mappings.iter().filter_map(Weak::upgrade).collect();
    // On a busy machine this thread may be paused, and must not stop the others from releasing.
    drop(registry);
    mappings.iter().for_each(|mapping| mapping.release());
}
