//! Each structure against its dense matrix and finite differences, and the refusals.
#![allow(clippy::unwrap_used)]

use loglik_correlation::{Correlation, Dependence, Kind, Layout, Range, Smoothness, Structure};
use loglik_linalg::{Cholesky, Matrix};
use loglik_table::Table;

fn cases() -> Vec<(Structure, Vec<f64>, Matrix)> {
    let times = |times: [f64; 4]| Matrix::from_columns(1, &times.map(|time| [time]));
    let field = Matrix::from_columns(2, &[[0.0, 0.0], [1.0, 0.5], [1.0, 0.5], [-2.0, 1.0]]);
    let mut cases = vec![
        (Structure::Independence, vec![], Matrix::zeros(0, 4)),
        (Structure::Exchangeable { largest: 4 }, vec![-0.2], Matrix::zeros(0, 4)),
        (Structure::Ar1 { step: 1.0 }, vec![-0.6], times([1.0, 2.0, 4.0, 7.0])),
        (Structure::Decay { step: 0.4, shortest: 0.1 }, vec![0.7], times([0.1, 0.2, 0.6, 1.9])),
        (
            Structure::Unstructured { times: 5 },
            (0..10).map(|k| 0.04 * f64::from(k)).collect(),
            times([0.0, 1.0, 3.0, 4.0]),
        ),
    ];
    for smoothness in [Smoothness::Half, Smoothness::ThreeHalves, Smoothness::FiveHalves] {
        cases.push((Structure::Spatial { smoothness, extent: 3.0 }, vec![1.3, 0.2], field.clone()));
    }
    cases
}

fn entries(sites: &Matrix, diagonal: f64, entry: impl Fn(&[f64], &[f64]) -> f64) -> Matrix {
    Matrix::from_fn(
        4,
        4,
        |i, j| if i == j { diagonal } else { entry(sites.column(i), sites.column(j)) },
    )
}

fn assert_close(found: &[f64], expected: &[f64]) {
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-7);
    assert!(close, "{found:?} is not {expected:?}");
}

fn difference(parameters: &[f64], index: usize, function: impl Fn(&[f64]) -> f64) -> f64 {
    let at = |step: f64| {
        let mut moved = parameters.to_vec();
        moved[index] += step;
        function(&moved)
    };
    (at(1e-6) - at(-1e-6)) / 2e-6
}

#[test]
fn operators_agree_with_the_dense_matrix() {
    for (structure, parameters, sites) in cases() {
        let dense = entries(&sites, 1.0, |a, b| structure.pair(&parameters, a, b).value);
        let (group, factor) =
            (structure.correlation(&parameters, &sites).unwrap(), Cholesky::new(&dense).unwrap());
        let matrix_of = |operation: fn(&Correlation, &mut Matrix, usize)| {
            let mut stacked = Matrix::from_fn(6, 4, |i, j| f64::from(i == j + 1));
            operation(&group, &mut stacked, 1);
            stacked.select(&[1, 2, 3, 4], &[0, 1, 2, 3])
        };
        assert_close(&[group.log_determinant()], &[factor.log_determinant()]);
        assert_close(matrix_of(Correlation::times).as_slice(), dense.as_slice());
        assert_close(matrix_of(Correlation::solve).as_slice(), factor.inverse().as_slice());
        assert_close(
            matrix_of(Correlation::colour).around(&Matrix::identity(4)).as_slice(),
            dense.as_slice(),
        );
        assert_close(
            matrix_of(Correlation::whiten).around(&dense).as_slice(),
            Matrix::identity(4).as_slice(),
        );
    }
}

#[test]
fn derivatives_agree_with_differences() {
    for (structure, parameters, sites) in cases() {
        let group = structure.correlation(&parameters, &sites).unwrap();
        let values = Matrix::from_fn(4, 2, |i, j| ((3 * i + j) as f64).sin());
        let (mut gradient, mut changed) =
            (vec![0.0; parameters.len()], vec![0.0; 8 * parameters.len()]);
        group.add_gradient(3.0, &values, 0, &mut gradient);
        group.derivatives_times(&values, 0, &mut changed);
        for index in 0..parameters.len() {
            let slope = entries(&sites, 0.0, |a, b| {
                difference(&parameters, index, |at| structure.pair(at, a, b).value)
            });
            assert_close(&changed[8 * index..], slope.product(&values).as_slice());
            let trace = difference(&parameters, index, |at| {
                structure.correlation(at, &sites).unwrap().log_determinant()
            });
            assert_close(
                &[gradient[index]],
                &[3.0 * trace - values.transpose().around(&slope).trace()],
            );
        }
        let pair = |at: &[f64]| structure.pair(at, sites.column(0), sites.column(3));
        let here = pair(&parameters);
        for (i, j) in (0..here.count).flat_map(|i| (0..here.count).map(move |j| (i, j))) {
            assert_close(
                &[here.first[i]],
                &[difference(&parameters, here.index + i, |at| pair(at).value)],
            );
            assert_close(
                &[here.second[i][j]],
                &[difference(&parameters, here.index + i, |at| pair(at).first[j])],
            );
        }
    }
}

#[test]
fn ranges_invert_and_differentiate() {
    for range in [Range::Between(-0.25, 1.0), Range::Rate(50.0), Range::Distance(3.0)] {
        let [value, first, second] = range.natural(0.3);
        let slope = |order: usize| difference(&[0.3], 0, |at| range.natural(at[0])[order]);
        assert_close(&[range.coordinate(value), first, second], &[0.3, slope(0), slope(1)]);
    }
}

#[test]
fn a_large_group_builds_no_matrix() {
    let rows = 200_000;
    let group = Structure::Exchangeable { largest: rows }
        .correlation(&[0.5], &Matrix::zeros(0, rows))
        .unwrap();
    let mut ones = Matrix::from_fn(rows, 1, |_, _| 1.0);
    group.solve(&mut ones, 0);
    assert_close(&[ones[(7, 0)] * (1.0 + 0.5 * (rows - 1) as f64)], &[1.0]);
}

#[test]
fn only_odd_whole_gaps_let_rho_be_negative() {
    let structure = |times: &str| {
        let table = Table::from_csv(&format!("t\n{}", times.replace(' ', "\n"))).unwrap();
        let dependence = Dependence { corr: Kind::Ar1, ..Dependence::default() }.at("t");
        Layout::read(&dependence, &table).unwrap().structure()
    };
    assert_eq!(structure("21 0 7"), Structure::Ar1 { step: 7.0 });
    assert_eq!(structure("8 10 12"), Structure::Decay { step: 2.0, shortest: 2.0 });
    assert_eq!(structure("0 0.5 1 1.25"), Structure::Decay { step: 0.5, shortest: 0.25 });
}

#[test]
fn refusals_name_the_fault() {
    let table = Table::from_csv("id,t,visit\na,1,x\nb,1,y\na,1,z").unwrap();
    let refusal =
        |dependence: Dependence| Layout::read(&dependence, &table).unwrap_err().to_string();
    assert!(
        refusal(Dependence::within(Kind::Ar1, "id").at("t")).contains("`id` = a, in rows 1 and 3")
    );
    assert!(refusal(Dependence::within(Kind::Ar1, "id").at("visit")).contains("numeric time"));
    assert!(refusal(Dependence::within(Kind::Unstructured, "id")).contains("--time"));
    assert!(
        refusal(Dependence { smoothness: Some(2.0), ..Dependence::over(Kind::Matern, ["t"]) })
            .contains("0.5, 1.5 or 2.5")
    );
    let singles = Layout::read(&Dependence::within(Kind::Exchangeable, "visit"), &table).unwrap();
    assert!(singles.check_pairs().is_err());
}
