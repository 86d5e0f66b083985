//! Arithmetic on arrays of derivatives: sums, weights, and Faà di Bruno's formula to order three.

use loglik_blocks::wide;
use loglik_distributions::Real;

use super::term::{Data, Inputs, Term, differentiate};
use crate::{Derivatives, derivatives::each_index};

/// Adds `factor` times the product of the arrays to `sum`, multiplying from the left so that a
/// leading zero wins over an overflow.
pub(crate) fn add_product<const N: usize>(sum: &mut [f64], factor: f64, arrays: [&[f64]; N]) {
    let arrays = arrays.map(|array| &array[..sum.len()]);
    wide(
        #[inline(always)]
        || {
            for (i, sum) in sum.iter_mut().enumerate() {
                let mut product = factor;
                for array in arrays {
                    product *= array[i];
                }
                *sum += product;
            }
        },
    );
}

/// Adds `factor` times `from`, times `shares` row by row if given, to `to`.
pub(crate) fn add(to: &mut Derivatives, factor: f64, from: &Derivatives, shares: Option<&[f64]>) {
    each_index(from.predictors(), from.order().min(to.order()), |indices| {
        if from.is_zero(indices) {
            return;
        }
        let (to, from) = (to.get_mut(indices), from.get(indices));
        let Some(shares) = shares else { return add_product(to, factor, [from]) };
        for ((to, &from), &share) in to.iter_mut().zip(from).zip(shares) {
            *to += if share == 0.0 { 0.0 } else { factor * share * from };
        }
    });
}

/// Multiplies each row by its weight. A row of weight zero counts for nothing, wherever it is.
pub(crate) fn multiply(out: &mut Derivatives, weight: Option<&[f64]>) {
    let Some(weight) = weight else { return };
    out.for_each_array(|array| {
        for (x, &w) in array.iter_mut().zip(weight) {
            *x = if w == 0.0 { 0.0 } else { *x * w };
        }
    });
}

/// The derivatives of g(u) or g(u, z), where u is a function of the predictors and z is one more
/// predictor. `outer` holds those of g, and `inner` those of u.
pub(crate) fn compose(outer: &Derivatives, inner: &Derivatives, out: &mut Derivatives) {
    let last = inner.predictors();
    out.reset(inner.rows(), last + outer.predictors() - 1, outer.order());
    each_index(out.predictors(), outer.order(), |indices| {
        let in_z = indices.iter().take_while(|&&k| k == last).count();
        let g = |in_u: usize| outer.get(&[1, 1, 1, 0, 0, 0][3 - in_z..3 + in_u]);
        let u = |indices: &[usize]| inner.get(indices);
        let sum = out.get_mut(indices);
        match indices[in_z..] {
            [] => sum.copy_from_slice(g(0)),
            [k] => add_product(sum, 1.0, [g(1), u(&[k])]),
            [k, l] => {
                add_product(sum, 1.0, [g(1), u(&[k, l])]);
                add_product(sum, 1.0, [g(2), u(&[k]), u(&[l])]);
            }
            [k, l, m, ..] => {
                add_product(sum, 1.0, [g(1), u(&[k, l, m])]);
                for (pair, single) in [([k, l], m), ([k, m], l), ([l, m], k)] {
                    add_product(sum, 1.0, [g(2), u(&pair), u(&[single])]);
                }
                add_product(sum, 1.0, [g(3), u(&[k]), u(&[l]), u(&[m])]);
            }
        }
    });
}

/// The derivatives of a function of `inner`'s value.
pub(crate) fn apply(function: &impl Term, inner: &Derivatives, out: &mut Derivatives) {
    out.with_spare(|out, outer| {
        let inputs = Inputs::new(inner.rows(), &[inner.value()], None);
        differentiate(function, &inputs, inner.order(), outer);
        compose(outer, inner, out);
    });
}

pub(crate) struct Exp;

impl Term for Exp {
    const VARIABLES: usize = 1;
    const LIKELIHOOD: bool = false;

    #[inline(always)]
    fn at<R: Real>(&self, _: Data, [x, ..]: [R; 3]) -> R {
        x.exp()
    }
}
