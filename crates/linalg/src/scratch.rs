//! Working memory that outlives its pass.
//!
//! A wide block takes megabytes. Mapping and clearing them anew for each of a solver's many passes
//! would cost more than the products themselves.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use crate::Matrix;

const MOST_SPARES: usize = 4;
/// In entries. Smaller matrices are cheap to allocate, and larger ones too large to hoard.
const WORTH_KEEPING: std::ops::Range<usize> = 1 << 12..1 << 21;

thread_local! {
    static SPARES: RefCell<Vec<Matrix>> = const { RefCell::new(Vec::new()) };
}

/// A matrix that reuses the memory of an earlier one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch(Matrix);

impl Scratch {
    /// Changes the shape. The entries are then unspecified.
    pub(crate) fn reshape(&mut self, rows: usize, columns: usize) {
        if self.0.as_slice().is_empty() && WORTH_KEEPING.contains(&(rows * columns)) {
            self.0 = SPARES.with_borrow_mut(Vec::pop).unwrap_or_default();
        }
        self.0.reshape(rows, columns);
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if WORTH_KEEPING.contains(&self.0.as_slice().len()) {
            // A thread that is ending has no further use for it.
            let _ = SPARES.try_with(|spares| {
                let mut spares = spares.borrow_mut();
                spares.truncate(MOST_SPARES - 1);
                spares.push(std::mem::take(&mut self.0));
            });
        }
    }
}

impl Deref for Scratch {
    type Target = Matrix;

    #[inline]
    fn deref(&self) -> &Matrix {
        &self.0
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut Matrix {
        &mut self.0
    }
}
