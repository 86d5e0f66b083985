//! The sizes past which a formula is refused, before any memory is taken.

/// The longest formula or expression, in bytes.
pub const MAX_LENGTH: usize = 1_000_000;

/// The deepest nesting of parentheses, calls and operators. A sum of any length counts once.
pub const MAX_DEPTH: usize = 100;

/// The most terms that a formula may expand to.
pub const MAX_TERMS: usize = 100_000;

/// The most columns of a design, coded ones included.
pub const MAX_COLUMNS: usize = 100_000;

/// The most values that a design may compute and store beside the table's own: 4 GB of them.
pub const MAX_DERIVED_VALUES: usize = 500_000_000;

/// The most levels that a column of text gets without being wrapped in `factor()`, unless it has
/// [`ROWS_PER_BARE_LEVEL`] rows for each.
pub const MAX_BARE_LEVELS: usize = 1_000;

/// With this many rows for each, labels are categories however many they are.
pub const ROWS_PER_BARE_LEVEL: usize = 50;

/// The most functions in one basis of `bs()`, `ns()`, `s()` or `te()`.
pub const MAX_BASIS: usize = 1_000;

/// The highest degree of `poly()` and `bs()`.
pub const MAX_DEGREE: usize = 25;

/// The most constants that `seq()`, `a:b` or `cut()` may generate.
pub const MAX_SEQUENCE: usize = 10_000;

/// The most offsets, random terms and smooth terms in one formula.
pub const MAX_SPECIAL_TERMS: usize = 200;
