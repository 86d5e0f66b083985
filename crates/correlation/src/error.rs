//! Why a correlation structure does not suit its options or its data.

/// A fault in the request or in the data.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A column is absent, or its labels are ambiguous.
    #[error(transparent)]
    Table(#[from] loglik_table::Error),
    /// The options do not go together.
    #[error("{0}")]
    Options(String),
    /// A time or a coordinate holds text.
    #[error("`{column}` holds text, and {need}")]
    NotNumeric {
        /// The column.
        column: String,
        /// What needs numbers, and the way out.
        need: &'static str,
    },
    /// A row has no usable group, time or coordinate.
    #[error(
        "`{column}` is missing or infinite in row {row}: correct it, or leave the row out with --where"
    )]
    Unusable {
        /// The column.
        column: String,
        /// The row's number, from 1 below the header.
        row: usize,
    },
    /// Two rows of one group have the same time.
    #[error(
        "the time `{column}` = {time} is repeated within {group}, in rows {} and {}: keep one row for \
         each time, name a finer --group, or use --corr exchangeable", rows.0, rows.1
    )]
    RepeatedTime {
        /// The column of times.
        column: String,
        /// The time.
        time: String,
        /// The group, in words.
        group: String,
        /// The rows' numbers, from 1 below the header.
        rows: (usize, usize),
    },
    /// A parameter for each time would be too many.
    #[error(
        "`{column}` has {count} distinct times, and {option} takes at most {limit}: round the times \
         to visits, or use --corr ar1 without --heteroskedastic"
    )]
    TooManyTimes {
        /// The column of times.
        column: String,
        /// How many it has.
        count: usize,
        /// The option that gives each time parameters.
        option: &'static str,
        /// The most that it takes.
        limit: usize,
    },
    /// A field's whole matrix would be too large.
    #[error(
        "a field of {count} sites is past the limit of {limit} for its whole correlation matrix: fit \
         it with --method pairwise --cutoff DISTANCE, split it with --group, or keep fewer rows with --where"
    )]
    TooManySites {
        /// The sites of the largest field.
        count: usize,
        /// The most that are allowed.
        limit: usize,
    },
    /// No two rows could be correlated.
    #[error("{0}")]
    NoPairs(String),
}
