//! The objective's derivatives, and each fast path against the plain one.

use loglik_correlation::SparseField;
use loglik_optim::{Objective, Order, check_derivatives};

use super::*;
use crate::field::Field;

fn somewhere(dimension: usize) -> Vec<f64> {
    (0..dimension).map(|k| 0.23 * k as f64 - 0.5).collect()
}

#[test]
fn derivatives_match_differences() {
    let (groups, field) = (panel(8, 3, 1), Square::new(30, [0.2, 0.3]).draw(1));
    let varying = |corr| Dependence { heteroskedastic: true, ..within(corr) };
    let line = Dependence { group: Some("g".into()), ..Dependence::over(Corr::Matern, ["t"]) };
    let cases = [
        (&groups, "y ~ x + factor(t)", Method::Pairwise, within(Corr::Exchangeable)),
        (&groups, "y ~ x", Method::Pairwise, varying(Corr::Ar1)),
        (&groups, "y ~ x", Method::Pairwise, varying(Corr::Unstructured)),
        (&groups, "y ~ x", Method::Differences, within(Corr::Independence)),
        (&groups, "y ~ x * factor(t)", Method::Differences, within(Corr::Ar1)),
        (&groups, "binary ~ x + offset(z)", Method::Pairwise, within(Corr::Unstructured)),
        (&groups, "binary ~ x", Method::Pairwise, line),
        (&groups, "grade ~ x", Method::Pairwise, within(Corr::Ar1)),
        (&field, "y ~ x", Method::Pairwise, in_space(0.3)),
        (&field, "y ~ x", Method::Differences, in_space(0.3)),
    ];
    for (table, formula, method, dependence) in cases {
        let rows = unfitted(table, formula, method, &dependence).rows;
        let found =
            check_derivatives(&rows.objective(None), &somewhere(rows.dimension())).largest();
        assert!(found < 1e-6, "{formula} by {method} under {}: {found}", dependence.corr);
    }
}

#[test]
fn whole_groups_and_runs_sum_as_their_pairs_do() {
    let table = panel(16, 5, 2).select(&Vec::from_iter(4..77));
    let frequency = Vec::from_iter((4..77).map(|row| f64::from(row / 5 % 3)));
    let line = Dependence { group: Some("g".into()), ..Dependence::over(Corr::Matern, ["t"]) };
    for dependence in [within(Corr::Exchangeable), line] {
        for method in [Method::Pairwise, Method::Differences] {
            let mut rows = unfitted(&table, "y ~ x + factor(t)", method, &dependence).rows;
            let [quick, paired] = [true, false].map(|by_squares| {
                rows.by_squares = by_squares;
                let sums = rows
                    .objective(Some(&frequency))
                    .evaluate(&somewhere(rows.dimension()), Order::Hessian);
                [&[sums.value], &sums.gradient[..], sums.information.unwrap().as_slice()].concat()
            });
            assert_close(&quick, &paired, 1e-10);
        }
    }
}

#[test]
fn the_tree_finds_the_pairs_that_all_distances_do() {
    let table = Square::new(250, [0.2, 0.3]).draw(1);
    let pairs = unfitted(&table, "y ~ x", Method::Pairwise, &in_space(0.12)).rows.pairs;
    let gap = |i: usize, j: usize, axis| pairs.sites[(axis, i)] - pairs.sites[(axis, j)];
    for i in 0..pairs.rows() {
        let near = (i + 1..pairs.rows()).filter(|&j| gap(i, j, 0).hypot(gap(i, j, 1)) < 0.12);
        assert!(near.eq(pairs.partners(i)));
    }
}

/// With 20 neighbours, even the best-spread order of 200 sites leaves errors of 0.01.
#[test]
fn the_sparse_field_is_exact_for_few_sites_and_close_for_many() {
    let (parameters, chosen) = ([0.3, 0.2], [3, 11, 20]);
    for (all, tolerance) in [(0..21, 1e-10), (0..200, 0.02)] {
        let sites = Square::new(all.len(), parameters).sites;
        let field = SparseField::new(&FIELD, parameters, &sites, std::slice::from_ref(&all));
        let units = Vec::from_iter(all.clone().map(|i| chosen.map(|j| f64::from(i == j))));
        for (i, found) in all.zip(field.times(&units)) {
            for (j, found) in chosen.into_iter().zip(found) {
                let exact = if i == j {
                    1.0
                } else {
                    FIELD.pair(&parameters, sites.column(i), sites.column(j)).value
                };
                assert!((found - exact).abs() < tolerance, "{i}, {j}: {found} is not {exact}");
            }
        }
    }
}

#[test]
fn a_fields_score_varies_as_it_does_over_exact_draws() {
    let (square, draws) = (Square::new(40, [0.2, 0.3]), 600);
    for method in [Method::Pairwise, Method::Differences] {
        let rows_of = |seed| {
            let y = "I(y - x / 2) ~ x";
            unfitted(&square.draw(seed), y, method, &in_space(0.2)).rows
        };
        let rows = rows_of(0);
        let free = rows
            .structure
            .ranges()
            .into_iter()
            .zip([0.2, 0.3])
            .map(|(range, x)| range.coordinate(x));
        let truth = Vec::from_iter(std::iter::repeat_n(0.0, rows.offset).chain(free));
        let scores = loglik_blocks::map(draws, |seed| {
            rows_of(seed as u64).objective(None).evaluate(&truth, Order::Gradient).gradient
        });
        let (seen, modelled) = (
            Matrix::from_columns(truth.len(), &scores),
            Field::new(&rows, &truth).unwrap().scores(1).unwrap(),
        );
        let (seen, modelled) =
            (seen.product_transposed(&seen), modelled.product_transposed(&modelled));
        for (i, j) in (0..truth.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let error = seen[(i, j)] / draws as f64 - modelled[(i, j)];
            assert!(
                error.abs() < 0.25 * (modelled[(i, i)] * modelled[(j, j)]).sqrt(),
                "{method}: {i}, {j}"
            );
        }
    }
}

#[test]
fn many_draws_of_a_field_agree_with_the_exact_variance() {
    for method in [Method::Pairwise, Method::Differences] {
        let rows =
            unfitted(&Square::new(20, [0.2, 0.3]).draw(0), "y ~ x", method, &in_space(0.4)).rows;
        let theta = vec![-1.0; rows.dimension()];
        let field = Field::new(&rows, &theta).unwrap();
        let (exact, drawn) = (field.exact(), field.drawn(32_000, 1));
        for (i, j) in (0..9).map(|k| (k / 3, k % 3)) {
            let error = (drawn[(i, j)] - exact[(i, j)]) / (exact[(i, i)] * exact[(j, j)]).sqrt();
            assert!(error.abs() < 0.05, "{method}: {i}, {j}");
        }
    }
}
