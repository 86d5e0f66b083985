//! Differentiates a function of up to three variables for every row of a block, with num-dual.

use loglik_distributions::{Expansion, Real};
use num_dual::{Dual2_64, Dual3_64, HyperDual64, HyperHyperDual64};

use super::lanes::{Column, map_rows};
use crate::{Derivatives, Rows, derivatives::each_index};

/// A function of one row's data and a few variables, written once for every kind of number.
pub(crate) trait Term {
    /// How many of the variables it reads.
    const VARIABLES: usize;

    /// Whether it is a log-likelihood, so that NaN means a point outside the domain.
    const LIKELIHOOD: bool = true;

    /// Whether mixed third derivatives are worth compiling for every set of vector instructions.
    const HOT_THIRDS: bool = false;

    /// Whether it sums a series, which separate passes for its derivatives would each repeat.
    const SUMMED: bool = false;

    fn at<R: Real>(&self, data: Data, variables: [R; 3]) -> R;
}

// The places of the inputs that follow the three variables.
const WEIGHT: usize = 3;
const Y: usize = 4;
const UPPER: usize = 5;
const JETS: usize = 6;
const INPUTS: usize = JETS + 8;

/// The columns that a term may read.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    rows: usize,
    columns: [Column<'a>; INPUTS],
}

/// One row of [`Inputs`].
#[derive(Clone, Copy)]
pub(crate) struct Data<'a>(&'a [f64; INPUTS]);

impl<'a> Inputs<'a> {
    pub(crate) fn new(rows: usize, variables: &[&'a [f64]], weight: Option<&'a [f64]>) -> Self {
        let mut columns = [Column::ZERO; INPUTS];
        columns[..WEIGHT].iter_mut().zip(variables).for_each(|(to, x)| *to = Column::Values(x));
        columns[WEIGHT] = Column::weights(weight);
        Self { rows, columns }
    }

    pub(crate) fn of(rows: Rows<'a>, variables: &[&'a [f64]]) -> Self {
        let mut inputs = Self::new(rows.len(), variables, rows.weight);
        inputs.columns[Y] = Column::Values(rows.y);
        inputs.columns[UPPER] = Column::Values(rows.upper.unwrap_or(rows.y));
        inputs
    }

    /// The first variable.
    pub(crate) fn first(&self) -> &'a [f64] {
        if let Column::Values(values) = self.columns[0] { values } else { &[] }
    }

    /// Adds derivatives that were found beforehand: as a rule, those of the link's two functions.
    pub(crate) fn with_jets(mut self, jets: [Column<'a>; 8]) -> Self {
        self.columns[JETS..].copy_from_slice(&jets);
        self
    }

    /// Fills `out` with the results of a plain function of each row.
    pub(crate) fn map<const O: usize>(&self, out: &mut [f64], row: impl Fn(Data) -> [f64; O]) {
        map_rows(
            self.rows,
            &self.columns,
            out,
            #[inline(always)]
            |input| row(Data(input)),
        );
    }

    /// Like [`Self::map`]. A sum does not vectorise, so it goes row by row and pays for no padding.
    fn map_for<T: Term, const O: usize>(&self, out: &mut [f64], row: impl Fn(Data) -> [f64; O]) {
        if const { T::SUMMED } {
            for i in 0..self.rows {
                let results = row(Data(&self.columns.map(|column| column.at(i))));
                out[i..].iter_mut().step_by(self.rows).zip(results).for_each(|(to, x)| *to = x);
            }
        } else {
            self.map(out, row);
        }
    }
}

impl Data<'_> {
    #[inline(always)]
    pub(crate) fn variables(self) -> [f64; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    #[inline(always)]
    pub(crate) fn weight(self) -> f64 {
        self.0[WEIGHT]
    }

    #[inline(always)]
    pub(crate) fn y(self) -> f64 {
        self.0[Y]
    }

    #[inline(always)]
    pub(crate) fn upper(self) -> f64 {
        self.0[UPPER]
    }

    #[inline(always)]
    pub(crate) fn jets(self) -> [f64; 8] {
        let [_, _, _, _, _, _, jets @ ..] = *self.0;
        jets
    }

    /// The link's two functions of the first variable, `eta`.
    #[inline(always)]
    pub(crate) fn mean<R: Real>(self, eta: R) -> [R; 2] {
        let x = self.jets();
        [eta.lift([x[0], x[1], x[2], x[3]]), eta.lift([x[4], x[5], x[6], x[7]])]
    }
}

/// A derivative that overflowed, made finite. It is NaN only where a factor has underflowed too.
#[inline(always)]
pub(crate) fn finite(derivative: f64) -> f64 {
    if derivative.is_nan() { 0.0 } else { derivative.clamp(-1e300, 1e300) }
}

/// Gives a row outside the domain the value minus infinity and no slope, and bounds overflows.
#[cfg_attr(not(debug_assertions), inline(always))]
fn tidy<T: Term, const N: usize>(mut parts: [f64; N]) -> [f64; N] {
    if T::LIKELIHOOD {
        let inside = parts[0].is_finite();
        for i in 1..N {
            parts[i] = if inside { finite(parts[i]) } else { 0.0 };
        }
        parts[0] = if inside { parts[0] } else { f64::NEG_INFINITY };
    }
    parts
}

#[inline(always)]
fn seed(variable: usize, direction: usize) -> f64 {
    if variable == direction { 1.0 } else { 0.0 }
}

/// The value and two derivatives in variable `k`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn along<T: Term>(term: &T, data: Data, k: usize) -> Dual2_64 {
    let x = data.variables();
    let variable = |i: usize| Dual2_64::new(x[i], seed(i, k), 0.0);
    term.at(data, [variable(0), variable(1), variable(2)])
}

/// The mixed derivative in variables `k` and `l`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn across<T: Term>(term: &T, data: Data, k: usize, l: usize) -> f64 {
    let x = data.variables();
    let variable = |i: usize| HyperDual64::new(x[i], seed(i, k), seed(i, l), 0.0);
    term.at(data, [variable(0), variable(1), variable(2)]).eps1eps2
}

/// The value, gradient and Hessian in one pass.
fn expansion<T: Term, const N: usize>(term: &T, data: Data) -> Expansion<N> {
    let x = data.variables();
    term.at(data, [0, 1, 2].map(|k| Expansion::variable(k, x[k])))
}

/// Fills `out` with the term's derivatives up to `order`.
pub(crate) fn differentiate<T: Term>(
    term: &T,
    inputs: &Inputs,
    order: usize,
    out: &mut Derivatives,
) {
    let arrays = out.dense(inputs.rows, T::VARIABLES, order);
    if const { T::VARIABLES == 0 } || order == 0 {
        inputs.map_for::<T, _>(
            arrays,
            #[inline(always)]
            |data| tidy::<T, _>([term.at(data, data.variables())]),
        );
    } else if order <= 2 {
        to_second(term, inputs, arrays);
    } else if const { T::VARIABLES == 1 } {
        inputs.map_for::<T, _>(
            arrays,
            #[inline(always)]
            |data| {
                let x = data.variables();
                let f =
                    term.at(data, [Dual3_64::new(x[0], 1.0, 0.0, 0.0), x[1].into(), x[2].into()]);
                tidy::<T, _>([f.re, f.v1, f.v2, f.v3])
            },
        );
    } else {
        to_second(term, inputs, arrays);
        mixed_thirds(term, inputs, out);
    }
}

/// The passes of one row stand side by side, so the compiler shares their special functions. It
/// cannot share a loop, so a sum takes one wider pass.
fn to_second<T: Term>(term: &T, inputs: &Inputs, arrays: &mut [f64]) {
    if const { T::VARIABLES == 1 } {
        inputs.map_for::<T, _>(
            arrays,
            #[inline(always)]
            |data| {
                let a = along(term, data, 0);
                tidy::<T, _>([a.re, a.v1, a.v2])
            },
        );
    } else if const { T::VARIABLES == 2 && T::SUMMED } {
        inputs.map_for::<T, _>(arrays, |data| {
            let Expansion { value, first: [a, b], second } = expansion(term, data);
            tidy::<T, _>([value, a, b, second[0][0], second[1][0], second[1][1]])
        });
    } else if const { T::VARIABLES == 3 && T::SUMMED } {
        inputs.map_for::<T, _>(arrays, |data| {
            let Expansion { value, first: [a, b, c], second } = expansion(term, data);
            let [[aa, ..], [ab, bb, _], [ac, bc, cc]] = second;
            tidy::<T, _>([value, a, b, c, aa, ab, bb, ac, bc, cc])
        });
    } else if const { T::VARIABLES == 2 } {
        inputs.map_for::<T, _>(
            arrays,
            #[inline(always)]
            |data| {
                let (a, b) = (along(term, data, 0), along(term, data, 1));
                tidy::<T, _>([a.re, a.v1, b.v1, a.v2, across(term, data, 0, 1), b.v2])
            },
        );
    } else if const { T::VARIABLES == 3 } {
        inputs.map_for::<T, _>(
            arrays,
            #[inline(always)]
            |data| {
                let (a, b, c) = (along(term, data, 0), along(term, data, 1), along(term, data, 2));
                let (ab, ac) = (across(term, data, 0, 1), across(term, data, 0, 2));
                let bc = across(term, data, 1, 2);
                tidy::<T, _>([a.re, a.v1, b.v1, c.v1, a.v2, ab, b.v2, ac, bc, c.v2])
            },
        );
    }
}

/// One pass for each third derivative.
fn mixed_thirds<T: Term>(term: &T, inputs: &Inputs, out: &mut Derivatives) {
    each_index(T::VARIABLES, 3, |indices| {
        let &[k, l, m] = indices else { return };
        inputs.map_for::<T, _>(
            out.get_mut(indices),
            #[inline(always)]
            |data| {
                [if const { T::HOT_THIRDS } {
                    third(term, data, [k, l, m])
                } else {
                    cold_third(term, data, [k, l, m])
                }]
            },
        );
    });
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn third<T: Term>(term: &T, data: Data, [k, l, m]: [usize; 3]) -> f64 {
    let x = data.variables();
    let variable = |i: usize| {
        HyperHyperDual64::new(x[i], seed(i, k), seed(i, l), seed(i, m), 0.0, 0.0, 0.0, 0.0)
    };
    let f = term.at(data, [variable(0), variable(1), variable(2)]);
    tidy::<T, _>([f.re, f.eps1eps2eps3])[1]
}

#[inline(never)]
fn cold_third<T: Term>(term: &T, data: Data, indices: [usize; 3]) -> f64 {
    third(term, data, indices)
}
