//! Column storage, the ordered parallel fold and run-time vector dispatch.
//!
//! ```
//! use loglik_blocks::{Buffer, fold};
//!
//! let column = Buffer::from(vec![0.5; 10_000]);
//! let sum = fold(column.len(), 1_000, |rows| column[rows].iter().sum::<f64>(), |a, b| a + b);
//! assert_eq!(sum, 5_000.0);
//! ```

mod appender;
mod buffer;
mod disk;
mod distinct;
mod fold;
mod groups;
mod lists;
mod pages;
mod simd;

pub use appender::Appender;
pub use buffer::Buffer;
pub use distinct::map_distinct;
pub use fold::{
    BLOCK_ROWS, blocks, fill, fold, joined, map, set_threads, set_threads_with_this_one,
};
pub use groups::{Partition, is_nested};
pub use lists::Lists;
pub use simd::{Kernel, Prefetcher, vectorised, wide};
