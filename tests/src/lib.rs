//! Tests that see only the public API.
