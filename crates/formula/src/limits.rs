//! The sizes past which a formula is refused, before any memory is taken.

/// The longest formula or expression, in bytes.
pub const MAX_LENGTH: usize = 1_000_000;

/// The deepest nesting of parentheses, calls and operators. A sum of any length counts once.
pub const MAX_DEPTH: usize = 100;
