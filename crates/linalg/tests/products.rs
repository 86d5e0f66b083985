//! Blocked products and rank decisions, against the same design written out in full.
#![allow(clippy::unwrap_used)]

use loglik_linalg::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn dense(column: usize, values: impl Iterator<Item = f64>) -> Columns {
    Columns::Dense { column, values: values.collect() }
}

/// An intercept, a factor, two numbers and a slope for each level of another factor.
fn mixed(rows: usize, seed: u64) -> Design {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut numbers =
        |shift: f64| (0..rows).map(|_| shift + rng.random::<f64>()).collect::<Vec<_>>();
    let (x, z, slope, f, g) =
        (numbers(3.0), numbers(-1.0), numbers(0.0), numbers(0.0), numbers(0.0));
    let codes =
        |values: Vec<f64>, levels: f64| values.iter().map(|u| (u * levels) as u32).collect();
    let columns = vec![
        Columns::Intercept { column: 0 },
        Columns::Coded {
            codes: codes(f, 3.0),
            columns: vec![None, Some(1), Some(2)],
            multiplier: None,
        },
        dense(3, x.into_iter()),
        dense(4, z.into_iter()),
        Columns::Coded {
            codes: codes(g, 2.0),
            columns: vec![Some(5), Some(6)],
            multiplier: Some(slope.into()),
        },
    ];
    Design { rows, width: 7, columns }
}

fn written_out(design: &Design, basis: &Basis) -> Matrix {
    let rows: Vec<_> = (0..design.rows).map(|row| basis.working_row(&design.row(row))).collect();
    Matrix::from_columns(basis.width(), &rows).transpose()
}

fn load(design: &Design, basis: &Basis) -> Block {
    let mut block = Block::default();
    Conditioned::new(design, basis).load(0..design.rows, &mut block);
    block
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64]) {
    assert_eq!(got.len(), want.len());
    for (got, want) in got.iter().zip(want) {
        assert!((got - want).abs() <= 1e-9 * (1.0 + want.abs()), "{got} is not {want}");
    }
}

#[test]
fn products_equal_those_of_the_full_matrix() {
    let (a, b) = (mixed(100, 1), mixed(100, 2));
    let (a_basis, b_basis) = (Basis::learn(&a), Basis::learn(&b));
    let (x, y) = (written_out(&a, &a_basis), written_out(&b, &b_basis));
    let (left, right) = (load(&a, &a_basis), load(&b, &b_basis));
    let weights: Vec<f64> = (0..100).map(|row| f64::from(row).sin()).collect();
    let weighted = Matrix::from_diagonal(&weights).product(&x);

    let mut out = vec![0.0; 100];
    left.add_times(&weights[..7], &mut out);
    assert_close(&out, &x.times(&weights[..7]));
    let mut out = vec![0.0; 7];
    left.add_transposed_times(&weights, &mut out);
    assert_close(&out, &x.transposed_times(&weights));
    let (mut own, mut cross) = (Products::symmetric(7), Products::between(7, 7));
    own.add(&left, &weights, &left);
    cross.add(&left, &weights, &right);
    assert_close(own.finish().as_slice(), weighted.transposed_product(&x).as_slice());
    let cross = cross.finish();
    assert_close(cross.as_slice(), weighted.transposed_product(&y).as_slice());
    assert_close(
        &left.bilinear_forms(&cross, &right),
        &x.product(&cross).product_transposed(&y).diagonal(),
    );
}

#[test]
fn the_later_of_collinear_columns_is_dropped_and_explained() {
    let mut design = mixed(600, 3);
    let total: Vec<f64> =
        (0..600).map(|row| design.row(row)).map(|x| 2.0 + x[1] - 0.5 * x[3]).collect();
    design.columns.extend([dense(7, total.into_iter()), dense(8, (0..600).map(|_| 0.1))]);
    design.width = 9;
    let basis = Basis::learn(&design);
    let [sum, constant] = basis.aliases() else { panic!("{:?}", basis.aliases()) };
    let (columns, multiples): (Vec<usize>, Vec<f64>) = sum.combination.iter().copied().unzip();
    assert_eq!((sum.column, columns), (7, vec![0, 1, 3]));
    assert_close(&multiples, &[2.0, 1.0, -0.5]);
    assert_eq!((constant.column, constant.combination.len()), (8, 1));
    assert!(sum.holds_for(&design.row(5)) && !sum.holds_for(&[1.0; 9]));
}

#[test]
fn powers_of_raw_years_are_kept_and_made_orthogonal() {
    let powers = (1..=3)
        .map(|power| dense(power, (1950..2020).map(|year| f64::from(year).powi(power as i32))));
    let design = Design {
        rows: 70,
        width: 4,
        columns: powers.chain([Columns::Intercept { column: 0 }]).collect(),
    };
    let basis = Basis::learn(&design);
    let mut gram = Conditioned::new(&design, &basis).gram();
    gram.scale(1.0 / 70.0);
    assert_close(gram.as_slice(), Matrix::identity(4).as_slice());

    let coefficients = [8e9, -1.2e7, 6e3, -1.0];
    let working = basis.working_coefficients(&coefficients);
    let back = |weights: Vec<(usize, f64)>| {
        weights.iter().map(|&(index, weight)| weight * working[index]).sum()
    };
    assert_close(
        &basis.coefficients().into_iter().flatten().map(back).collect::<Vec<f64>>(),
        &coefficients,
    );
}

#[test]
fn factorisations_reproduce_their_matrix() {
    let design = mixed(20, 4);
    let x = written_out(&design, &Basis::plain(&design));
    let gram = x.transposed_product(&x);
    let factor = Cholesky::new(&gram).unwrap();
    assert_close(factor.inverse().product(&gram).as_slice(), Matrix::identity(7).as_slice());
    assert_close(
        SymmetricEigen::new(&gram).unwrap().apply(|value| value).as_slice(),
        gram.as_slice(),
    );
    let (qr, y) = (Qr::new(&x), x.column(2).iter().map(|value| value.exp()).collect::<Vec<_>>());
    assert_close(&qr.least_squares(&y), &factor.solve(&x.transposed_times(&y)));
    assert_close(&qr.q().transposed_product(&x).column(6)[..7], qr.r().column(6));
    let Svd { u, values, v } = Svd::new(&x).unwrap();
    assert_close(
        u.product(&Matrix::from_diagonal(&values)).product_transposed(&v).as_slice(),
        x.as_slice(),
    );
}

/// `mixed`, with two bands that share ten further columns and one that has six of its own.
fn with_bands(rows: usize, seed: u64) -> Design {
    let (mut design, mut rng) = (mixed(rows, seed), Pcg64::seed_from_u64(seed));
    for (columns, starts) in [(7..17, 0..2), (7..17, 5..7), (17..23, 0..3)] {
        let first = (0..rows).map(|_| rng.random_range(starts.clone())).collect();
        let values = (0..rows).map(|_| rng.random::<[f64; BAND]>()).collect();
        design.columns.push(Columns::Banded { columns, first, values });
    }
    Design { width: 23, ..design }
}

#[test]
fn banded_products_equal_those_of_the_full_matrix() {
    let (a, b) = (with_bands(100, 1), with_bands(100, 2));
    let (a_basis, b_basis) = (Basis::learn(&a).without_intercept(true), Basis::learn(&b));
    assert!(a_basis.suits(23) && b_basis.width() == 23);
    let (x, y) = (written_out(&a, &a_basis), written_out(&b, &b_basis));
    let (left, right) = (load(&a, &a_basis), load(&b, &b_basis));
    assert_close(left.to_matrix().as_slice(), x.as_slice());
    let weights: Vec<f64> = (0..100).map(|row| f64::from(row).sin()).collect();

    let (mut times, mut transposed) = (vec![0.0; 100], vec![0.0; 22]);
    left.add_times(&weights[..22], &mut times);
    left.add_transposed_times(&weights, &mut transposed);
    assert_close(&times, &x.times(&weights[..22]));
    assert_close(&transposed, &x.transposed_times(&weights));

    let weighted = Matrix::from_diagonal(&weights).product(&x);
    for (mut products, block, full) in
        [(Products::symmetric(22), &left, &x), (Products::between(22, 23), &right, &y)]
    {
        products.add(&left, &weights, block);
        assert_close(products.finish().as_slice(), weighted.transposed_product(full).as_slice());
    }
    let matrix = Matrix::from_fn(22, 23, |i, j| ((3 * i + j) as f64).cos());
    assert_close(
        &left.bilinear_forms(&matrix, &right),
        &x.product(&matrix).product_transposed(&y).diagonal(),
    );
}

#[test]
fn several_vectors_at_once_equal_each_alone() {
    let rows = 603;
    let mut years = mixed(rows, 3);
    let year = |row: usize| 2000.0 + (row % 20) as f64;
    years
        .columns
        .extend([1, 2, 3].map(|k| dense(6 + k, (0..rows).map(|i| year(i).powi(k as i32)))));
    years.width += 3;
    // The powers of a year need a basis that mixes the columns.
    for design in [with_bands(rows, 3), years] {
        let basis = Basis::learn(&design);
        for count in [1, 8, 11] {
            let vectors = Matrix::from_fn(rows, count, |i, k| ((i * (k + 2)) as f64).sin());
            let expected = vectors.transposed_product(&load(&design, &basis).to_matrix());
            let found = Conditioned::new(&design, &basis).crossed_with(&vectors);
            assert_close(found.as_slice(), expected.as_slice());
        }
    }
}

#[test]
fn a_factor_that_loses_a_variable_is_that_of_the_rest() {
    let matrix = Matrix::from_fn(14, 14, |i, j| 0.7_f64.powi(i.abs_diff(j) as i32));
    let b: Vec<f64> = (0..14).map(|i| f64::from(i).cos()).collect();
    for place in 0..14 {
        let mut factor = GrowingCholesky::from(&Cholesky::new(&matrix).unwrap());
        let mut whitened = [b.clone()];
        factor.forward(0, &mut whitened);
        factor.remove(place, &mut whitened);
        let rest: Vec<usize> = (0..14).filter(|&j| j != place).collect();
        let afresh = Cholesky::new(&matrix.select(&rest, &rest)).unwrap();
        assert_close(factor.lower().as_slice(), afresh.lower().as_slice());
        factor.backward(&mut whitened[0]);
        assert_close(&whitened[0], &afresh.solve(&Vec::from_iter(rest.iter().map(|&j| b[j]))));
    }
}

#[test]
fn a_wide_product_is_the_same_in_panels() {
    let (rows, width) = (3, 1030);
    let column = |j: usize| dense(j, (0..rows).map(move |i| ((i + 1) * j) as f64).map(f64::sin));
    let design = Design { rows, width, columns: (0..width).map(column).collect() };
    let block = load(&design, &Basis::plain(&design));
    let full = block.to_matrix().transposed_product(&block.to_matrix());
    for mut products in [Products::symmetric(width), Products::between(width, width)] {
        products.add(&block, &[1.0; 3], &block);
        assert_close(products.finish().as_slice(), full.as_slice());
    }
}
