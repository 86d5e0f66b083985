//! Model formulas, expressions and frozen design specifications.
