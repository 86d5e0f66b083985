//! The shared, immutable storage of one column.

use std::ops::Deref;
use std::sync::Arc;

/// The values of one column. Cloning shares them.
#[derive(Clone, Debug)]
pub struct Buffer<T>(Arc<Vec<T>>);

impl<T: bytemuck::Pod> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self(Arc::new(values))
    }
}

impl<T: bytemuck::Pod> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: bytemuck::Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}
