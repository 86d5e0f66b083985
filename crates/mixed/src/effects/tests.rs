//! The sparse algebra against dense matrices, for single, nested and crossed factors.

use loglik_linalg::{Cholesky, Matrix};

use super::{Effects, Factorisation, Grouping};

const ROWS: usize = 90;

fn wave(k: usize) -> f64 {
    (k as f64 * 1.7 + (k as f64).powi(2) * 0.31).sin()
}

fn grouping(width: usize, levels: usize, code: impl Fn(usize) -> usize) -> Grouping {
    let column =
        |j: usize| (j > 0).then(|| (0..ROWS).map(|row| wave(row + 100 * j + levels)).collect());
    Grouping {
        codes: (0..ROWS).map(|row| code(row) as u32).collect(),
        levels,
        columns: (0..width).map(column).collect(),
    }
}

fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!(
            (found - expected).abs() < 1e-9 * (1.0 + expected.abs()),
            "{found} is not {expected}"
        );
    }
}

fn check(groupings: Vec<Grouping>, singular: bool) {
    let effects = Effects::new(groupings).unwrap();
    let size = effects.size();
    let factor = |own: &Grouping| {
        let kept = own.width() - usize::from(singular);
        Matrix::from_fn(own.width(), own.width(), |i, j| {
            if i >= j && j < kept { 1.2 + wave(i + 3 * j) } else { 0.0 }
        })
    };
    let factors: Vec<Matrix> = effects.groupings().iter().map(factor).collect();
    let weights: Vec<f64> = (0..ROWS).map(|row| 1.5 + wave(row)).collect();
    let identity = Matrix::identity(size);
    let columns =
        |of: &dyn Fn(&[f64]) -> Vec<f64>| Vec::from_iter((0..size).map(|j| of(identity.column(j))));
    let z = Matrix::from_columns(ROWS, &columns(&|unit| effects.times(unit)));
    let lambda = Matrix::from_columns(size, &columns(&|unit| effects.transform(&factors, unit)));
    let dense = z.transpose().around(&Matrix::from_diagonal(&weights));
    let mut a = lambda.transpose().around(&dense);
    a.add_scaled(1.0, &identity);
    let a = Cholesky::new(&a).unwrap();
    let covariance = lambda.around(&a.inverse());
    let mut marginal = dense.clone();
    marginal.add_scaled(-1.0, &dense.around(&covariance));

    let products = effects.cross_products(Some(&weights));
    let factored = Factorisation::new(&effects, &products, &factors).unwrap();
    let vectors = Matrix::from_fn(2, size, |i, j| wave(i + 2 * j));
    assert_close(&effects.transposed_times(&weights), &z.transposed_times(&weights));
    assert_close(products.times(&effects, &vectors).as_slice(), vectors.product(&dense).as_slice());
    assert_close(&[factored.log_determinant()], &[a.log_determinant()]);
    assert_close(&factored.solve(&vectors.row(0)), &a.solve(&vectors.row(0)));
    let expected = vectors.product(&covariance);
    assert_close(factored.covariance_times(vectors).as_slice(), expected.as_slice());
    let inverse = factored.selected_inverse();
    assert_close(&inverse.row_variances(), &z.around(&covariance).diagonal());
    for (index, own) in effects.groupings().iter().enumerate() {
        let firsts = || effects.range(index).step_by(own.width());
        let slope = Matrix::from_fn(own.width(), own.width(), |i, j| {
            firsts().map(|at| marginal[(at + i, at + j)]).sum()
        });
        assert_close(inverse.slopes()[index].as_slice(), slope.as_slice());
        let second = Vec::from_iter(effects.range(index).skip(own.width()).take(own.width()));
        assert_close(
            inverse.block(index, 1).as_slice(),
            covariance.select(&second, &second).as_slice(),
        );
    }
}

#[test]
fn every_layout_agrees_with_dense_algebra() {
    for (singular, [a, b, c]) in
        [(false, [1, 1, 1]), (false, [2, 3, 1]), (true, [3, 1, 2]), (true, [1, 2, 2])]
    {
        let nested = || {
            vec![
                grouping(c, 3, |row| row / 30),
                grouping(a, 18, |row| row / 5),
                grouping(b, 9, |row| row / 10),
            ]
        };
        let crossed = || vec![grouping(b, 7, |row| row % 7), grouping(c, 4, |row| row % 11 % 4)];
        check(nested()[1..2].to_vec(), singular);
        check(nested(), singular);
        check(crossed(), singular);
        check([nested(), crossed()].concat(), singular);
    }
}
