//! Correlation structures within groups and in space.
