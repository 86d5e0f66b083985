//! Whether a family can take each response, and if not, the way out.

use crate::{BadRow, Properties, Row, Rows, Support};

/// The first row for which `objection` has something to say.
pub(crate) fn each(rows: Rows, objection: impl Fn(Row) -> Option<String>) -> Result<(), BadRow> {
    let bad = |row| Some(BadRow { row, value: rows.y[row], reason: objection(rows.row(row))? });
    (0..rows.len()).find_map(bad).map_or(Ok(()), Err)
}

/// Checks exact responses.
pub(crate) fn responses(properties: &Properties, rows: Rows) -> Result<(), BadRow> {
    if all_fit(properties.support, rows) {
        return Ok(());
    }
    each(rows, |row| objection(properties, row))
}

/// One pass without branches settles nearly every block.
fn all_fit(support: Support, rows: Rows) -> bool {
    loglik_blocks::wide(
        #[inline(always)]
        || match rows.weight {
            None => rows.y.iter().fold(true, |all, &y| all & fits(support, y, 1.0)),
            Some(weight) => {
                let rows = rows.y.iter().zip(weight);
                rows.fold(true, |all, (&y, &w)| all & (w >= 0.0) & fits(support, y, w))
            }
        },
    )
}

#[inline(always)]
fn fits(support: Support, y: f64, weight: f64) -> bool {
    let (low, high) = support.range();
    let near_whole = |x: f64| (x - x.round_ties_even()).abs() <= 1e-3;
    let inner = match support {
        Support::Real | Support::NonNegative | Support::ClosedUnit => true,
        Support::Positive | Support::Unit => (y > low) & (y < high),
        Support::Count | Support::Ordered(_) | Support::Unordered(_) => y == y.trunc(),
        Support::Proportion => {
            let successes = y * weight;
            (y == y.trunc()) | (near_whole(weight) & near_whole(successes) & (weight > 1.0))
        }
    };
    inner & (y >= low) & (y <= high) & y.is_finite()
}

/// Why the family cannot take this exact response.
pub(crate) fn objection(properties: &Properties, Row { y, weight, .. }: Row) -> Option<String> {
    if weight < 0.0 || weight.is_nan() {
        return Some("its weight is negative; weights must be 0 or more".into());
    } else if fits(properties.support, y, weight) {
        return None;
    }
    let need = match properties.support {
        Support::Real => "must be finite",
        Support::Positive if y == 0.0 && properties.likelihood => {
            "must be positive; to model the zeros, add --hurdle '~ 1' or use --family tweedie"
        }
        Support::Positive if y == 0.0 => {
            "must be positive; to keep the zeros, use --family tweedie with a --power below 2"
        }
        Support::Positive => {
            "must be positive; drop such rows with --where, or use --family normal"
        }
        Support::Count if y > 0.0 => {
            "must be a whole number; model a rate as a count with offset(log(exposure)), or use \
             --method quasi"
        }
        Support::Count | Support::NonNegative => {
            "cannot be negative; drop such rows with --where, or use --family normal"
        }
        Support::Unit if (0.0..=1.0).contains(&y) => {
            "must be strictly between 0 and 1; for shares that reach the ends, use \
             --family binomial --method quasi"
        }
        Support::Unit => "must be strictly between 0 and 1; divide a percentage by 100",
        Support::Proportion if (0.0..=1.0).contains(&y) => {
            "must be a whole number of successes out of its trials; give the trials with --weights \
             or cbind(successes, failures), or use --method quasi for a fraction"
        }
        Support::Proportion | Support::ClosedUnit => {
            "must be from 0 to 1; give counts as cbind(successes, failures), and two codes as \
             factor(...) or a comparison"
        }
        Support::Ordered(_) | Support::Unordered(_) => "must be one of its levels",
    };
    let article = if properties.name.starts_with(['e', 'i', 'o']) { "an" } else { "a" };
    Some(format!("{article} {} response {need}", properties.name))
}
