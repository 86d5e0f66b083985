//! How a column is moved to find its effect: from level to level, or by a small step.

use std::ops::Range;

use loglik_blocks::fold;
use loglik_formula::Input;
use loglik_likelihood::Result;
use loglik_table::Table;

use crate::held::{Value, numbers};

/// A slope's step, as a share of the lesser of a value and its column's standard deviation.
const STEP: f64 = 1e-5;
/// A value nearer to zero than this share of the standard deviation steps as if it were not.
const LEAST_SIZE: f64 = 1e-4;

/// The values of a factor or a 0/1 column, the reference first; none for a column with a slope.
pub(crate) fn levels_of(input: &Input, table: &Table) -> Result<Option<Vec<Value>>> {
    if let Some(levels) = &input.levels {
        return Ok(Some(levels.iter().cloned().map(Value::Level).collect()));
    }
    let values: &[f64] = &numbers(&input.name, table)?;
    let binary =
        values.iter().all(|&x| x == 0.0 || x == 1.0) && values.iter().any(|&x| x != values[0]);
    Ok(binary.then(|| vec![Value::Number(0.0), Value::Number(1.0)]))
}

/// The name of each effect of a column that has these `levels`.
pub(crate) fn effect_names(input: &Input, levels: Option<&[Value]>) -> Vec<String> {
    let name = &input.name;
    match levels.filter(|_| input.levels.is_some()) {
        Some(levels) => {
            levels.iter().skip(1).map(|level| format!("{name}[{}]", level.label())).collect()
        }
        None => vec![name.clone()],
    }
}

/// The step either side of `value`. It is short near zero, where a logarithm bends fast.
pub(crate) fn slope_step(value: f64, deviation: f64) -> f64 {
    STEP * value.abs().clamp(LEAST_SIZE * deviation, deviation).max(1e-7 * value.abs())
}

/// The standard deviation, or the size of a column that does not vary.
pub(crate) fn deviation(values: &[f64]) -> f64 {
    let origin = values.iter().copied().find(|x| x.is_finite()).unwrap_or(0.0);
    let leaf = |rows: Range<usize>| {
        let gaps = values[rows].iter().map(|x| x - origin).filter(|gap| gap.is_finite());
        gaps.fold([0.0; 2], |[sum, squares], gap| [sum + gap, squares + gap * gap])
    };
    let sums = fold(values.len(), 1 << 16, leaf, |a, b| [a[0] + b[0], a[1] + b[1]]);
    let [mean, square] = sums.map(|sum| sum / values.len() as f64);
    [(square - mean * mean).sqrt(), origin.abs()].into_iter().find(|x| x.is_normal()).unwrap_or(1.0)
}
