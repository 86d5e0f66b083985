//! Why a model cannot be fitted as it was asked for.

/// A fault in the data or in the request. An estimate that does not exist is not an error, but a
/// [`Diagnostic`](crate::Diagnostic) of the fit.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The data cannot be read, or lack a column.
    #[error(transparent)]
    Table(#[from] loglik_table::Error),
    /// A formula or an expression is wrong.
    #[error(transparent)]
    Formula(#[from] loglik_formula::Error),
    /// The family and its options do not go together.
    #[error(transparent)]
    Family(#[from] loglik_families::Error),
    /// A correlation structure does not suit its options or its data.
    #[error(transparent)]
    Correlation(#[from] loglik_correlation::Error),
    /// The solver cannot begin.
    #[error(transparent)]
    Solver(#[from] loglik_optim::Error),
    /// One row holds a value that the model cannot take.
    #[error("`{column}` is {value} in row {row}: {reason}")]
    Value {
        /// The column or the expression.
        column: String,
        /// The row's number, from 1 below the header.
        row: usize,
        /// The value.
        value: String,
        /// What is wrong with it, and the way out.
        reason: String,
    },
    /// The data as a whole do not suit the model.
    #[error("{0}")]
    Data(String),
    /// The request has no meaning for this model; the message names one that has.
    #[error("{0}")]
    Refused(String),
    /// The job is past a stated limit; the message names the way out.
    #[error("{0}")]
    Limit(String),
}

/// The result of anything that fits or uses a model.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The refusal of `value`, which `column` holds in this `row` of `table`, counted from 0.
    pub fn value(
        column: impl ToString,
        table: &loglik_table::Table,
        row: usize,
        value: f64,
        reason: impl Into<String>,
    ) -> Self {
        let value = loglik_table::number_label(value);
        Self::Value {
            column: column.to_string(),
            row: table.row_number(row),
            value,
            reason: reason.into(),
        }
    }
}
