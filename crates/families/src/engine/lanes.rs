//! Runs a function of one row over a block, in a form that the compiler vectorises.

use loglik_blocks::wide;

/// Rows go through in runs of this length; the last run is padded.
const LANES: usize = 32;

/// One input of a row function.
#[derive(Clone, Copy)]
pub(crate) enum Column<'a> {
    Values(&'a [f64]),
    Constant(f64),
}

impl<'a> Column<'a> {
    pub(crate) const ZERO: Self = Column::Constant(0.0);
    pub(crate) const ONE: Self = Column::Constant(1.0);

    pub(crate) fn weights(weight: Option<&'a [f64]>) -> Self {
        weight.map_or(Self::ONE, Column::Values)
    }

    #[inline(always)]
    pub(crate) fn at(self, row: usize) -> f64 {
        match self {
            Column::Values(values) => values[row],
            Column::Constant(value) => value,
        }
    }
}

/// Fills `out` with the results of `row`, one array of `rows` numbers after another. Results for
/// which `out` has no room are dropped.
pub(crate) fn map_rows<const I: usize, const O: usize>(
    rows: usize,
    inputs: &[Column; I],
    out: &mut [f64],
    row: impl Fn(&[f64; I]) -> [f64; O],
) {
    wide(
        #[inline(always)]
        || {
            // The results go to a local array first, which the compiler knows no input overlaps.
            let (mut padded, mut results) = ([[0.0; LANES]; I], [[0.0; LANES]; O]);
            for start in (0..rows).step_by(LANES) {
                let length = LANES.min(rows - start);
                if start == 0 || length < LANES {
                    pad(inputs, start, length, &mut padded);
                }
                let mut runs = [&[0.0; LANES]; I];
                for i in 0..I {
                    runs[i] = match inputs[i] {
                        Column::Values(values) => values[start..rows].first_chunk(),
                        Column::Constant(_) => None,
                    }
                    .unwrap_or(&padded[i]);
                }
                for lane in 0..if cfg!(debug_assertions) { length } else { LANES } {
                    let mut input = [0.0; I];
                    for i in 0..I {
                        input[i] = runs[i][lane];
                    }
                    let output = row(&input);
                    for o in 0..O {
                        results[o][lane] = output[o];
                    }
                }
                store(&results, start, rows, out);
            }
        },
    );
}

#[inline(always)]
fn pad(inputs: &[Column], start: usize, length: usize, padded: &mut [[f64; LANES]]) {
    for (input, run) in inputs.iter().zip(padded) {
        match *input {
            Column::Constant(value) => *run = [value; LANES],
            Column::Values(values) if length < LANES => {
                *run = [values[start]; LANES];
                run[..length].copy_from_slice(&values[start..start + length]);
            }
            Column::Values(_) => {}
        }
    }
}

#[inline(always)]
fn store(results: &[[f64; LANES]], start: usize, rows: usize, out: &mut [f64]) {
    for (o, result) in results.iter().enumerate() {
        let Some(rest) = out.get_mut(o * rows + start..(o + 1) * rows) else { break };
        match rest.first_chunk_mut() {
            Some(run) => *run = *result,
            None => rest.copy_from_slice(&result[..rows - start]),
        }
    }
}
