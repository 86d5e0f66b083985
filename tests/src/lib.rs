//! Tests that see only the public API and the binary.
