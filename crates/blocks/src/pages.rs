//! Large allocations on huge pages, which take hundreds of times fewer faults to fill.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

/// Columns that began at the same offset in their huge pages would compete for the same cache
/// sets, so each begins a block of rows and a cache line after the one before.
const STAGGER: usize = crate::BLOCK_ROWS * size_of::<f64>() + 64;
const STAGGERS: usize = 64;

/// Zeroed memory with room for `expected + spare` bytes, and where in the map that room lies.
///
/// Pages cost nothing until they are written. `None` leaves small jobs, and failures, to the heap.
pub(crate) fn zeroed(expected: usize, spare: usize) -> Option<(MmapMut, Range<usize>)> {
    static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
    if expected < HUGE_PAGE {
        return None;
    }
    let start = ALLOCATIONS.fetch_add(1, Ordering::Relaxed) % STAGGERS * STAGGER;
    let end = start.checked_add(expected)?.checked_add(spare)?;
    let map = MmapMut::map_anon(end.checked_next_multiple_of(HUGE_PAGE)?).ok()?;
    #[cfg(target_os = "linux")]
    {
        // A last huge page that would be mostly empty is left to small ones.
        let huge = (start + expected + HUGE_PAGE / 3) / HUGE_PAGE * HUGE_PAGE;
        // Without huge pages the memory is only slower to fill.
        let _ = map.advise_range(memmap2::Advice::HugePage, 0, huge);
    }
    Some((map, start..end))
}

/// Has the allocator reuse the few megabytes that each pass of a solver frees.
///
/// glibc returns any block above a threshold to the system, and raises that threshold, up to 32 MB,
/// to the largest block freed so far. This one is never touched, so it costs nothing anywhere.
pub(crate) fn keep_freed_memory() {
    static RAISED: std::sync::Once = std::sync::Once::new();
    RAISED.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20))));
}
