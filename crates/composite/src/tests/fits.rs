//! Whole fits: reference values, invariances, and estimates that do not exist.

use loglik_likelihood::{Code, Vcov};
use loglik_optim::Solver;

use super::*;

fn codes(fit: &Fit) -> Vec<Code> {
    fit.diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
}

fn with(table: &Table, name: &str, value: impl Fn(&dyn Fn(&str) -> f64) -> f64) -> Table {
    let cell =
        |row: usize, name: &str| table.column(name).unwrap().numbers().unwrap().values()[row];
    let values = Vec::from_iter((0..table.rows()).map(|row| value(&|name| cell(row, name))));
    table.clone().with_column(name, Column::from(values)).unwrap()
}

/// The references maximise the same sums in R, with pbivnorm and numerical derivatives.
#[test]
fn probit_pairs_match_r() {
    let table = with(&Table::read("example:ohio").unwrap(), "binary", |row| row("resp"));
    let fit = fit(
        &table,
        "binary ~ age * smoke",
        Method::Pairwise,
        &Dependence::within(Corr::Exchangeable, "id"),
    );
    let expected = [
        [-1.12606538, 0.06305314],
        [-0.07717913, 0.03140816],
        [0.17076118, 0.10164437],
        [0.03727344, 0.04890568],
        [0.60546511, 0.04278753],
    ];
    assert_close(&numbers(&fit), expected.as_flattened(), 1e-5);
    assert_close(&[fit.criterion.objective().unwrap()], &[-2570.56228327234], 1e-9);
    assert!(fit.aic().is_none() && fit.statistics.clic.is_some() && fit.vcov == Vcov::Robust);
}

#[test]
fn differences_of_equal_groups_are_fixed_effects() {
    let table = panel(12, 4, 3);
    let fit =
        fit(&table, "y ~ x + z + t + I(t + z)", Method::Differences, &within(Corr::Exchangeable));
    let dummies = problem(&table, "y ~ x + t + factor(g)", &Dependence::default());
    let (fixed, _) =
        loglik_likelihood::Independent::fit(dummies, Method::LeastSquares, &Settings::default())
            .unwrap();
    let slopes =
        |fit: &Fit| ["x", "t"].map(|name| fit.coefficient(name).unwrap().summary.estimate.unwrap());
    assert_close(&slopes(&fit), &slopes(&fixed), 1e-9);
    assert_eq!((fit.coefficients.len(), codes(&fit)), (2, vec![Code::Collinear]));
    assert_eq!(fit.diagnostics[0].terms, ["z", "I(t + z)"]);
}

#[test]
fn neither_the_solver_nor_the_order_of_rows_matters() {
    let cases = [
        (panel(30, 3, 4), "grade ~ x", Method::Pairwise, within(Corr::Unstructured)),
        (
            panel(30, 4, 4),
            "y ~ x",
            Method::Pairwise,
            Dependence { heteroskedastic: true, ..within(Corr::Ar1) },
        ),
        (Square::new(60, [0.2, 0.3]).draw(2), "y ~ x", Method::Differences, in_space(0.25)),
    ];
    for (table, formula, method, dependence) in cases {
        let reversed = table.select(&Vec::from_iter((0..table.rows() as u32).rev()));
        let bfgs = Settings { solver: Solver::Bfgs, ..Settings::default() };
        let other = fit_with(&reversed, formula, method, &dependence, &bfgs).unwrap();
        assert_close(&numbers(&other), &numbers(&fit(&table, formula, method, &dependence)), 1e-4);
    }
}

#[test]
fn a_huge_normal_group_is_summed_whole_but_a_binary_one_is_refused() {
    let (table, exchangeable) = (panel(2, 15_000, 5), within(Corr::Exchangeable));
    let slope =
        fit(&table, "y ~ x", Method::Differences, &exchangeable).coefficients[0].summary.estimate;
    assert!((slope.unwrap() - 0.5).abs() < 0.02);
    let refused =
        fit_with(&table, "binary ~ x", Method::Pairwise, &exchangeable, &Settings::default());
    assert!(refused.unwrap_err().to_string().contains("100 million pairs"));
    let everywhere =
        Dependence { cutoff: Some(100.0), ..Dependence::over(Corr::Exponential, ["x"]) };
    let refused = fit_with(&table, "y ~ 1", Method::Pairwise, &everywhere, &Settings::default());
    assert!(refused.unwrap_err().to_string().contains("give a --cutoff"));
}

#[test]
fn estimates_on_an_edge_or_at_infinity_are_named() {
    let (table, exchangeable) = (panel(30, 3, 6), within(Corr::Exchangeable));
    let of = |table: &Table, formula| fit(table, formula, Method::Pairwise, &exchangeable);
    let agreeing = of(&with(&table, "binary", |row| f64::from(row("z") > 0.0)), "binary ~ 1");
    assert_eq!(codes(&agreeing), [Code::Boundary]);
    assert_eq!(agreeing.parameter("rho").unwrap().summary.estimate, Some(1.0));

    // The one row that contradicts the separation is in no pair.
    let separated =
        with(
            &table,
            "binary",
            |row| if row("g") < 5.0 { row("g").min(1.0) } else { row("binary") },
        );
    let separated = of(&separated.select(&Vec::from_iter(2..90)), "binary ~ x + I(g < 5)");
    assert_eq!(codes(&separated), [Code::Separation]);
    assert_eq!(separated.diagnostics[0].terms, ["I(g < 5)[TRUE]"]);
    assert!(separated.coefficient("x").unwrap().summary.std_error.is_some());

    assert!(codes(&of(&table, "z ~ 1")).contains(&Code::Unbounded));
    assert_eq!(codes(&of(&table, "I(2 * x + 1) ~ x")), [Code::Unbounded]);

    let smooth = with(&Square::new(60, [0.2, 0.3]).table, "y", |row| row("a") + row("b"));
    let linear = fit(&smooth, "y ~ 1", Method::Differences, &in_space(0.2));
    assert_eq!(codes(&linear), [Code::Boundary]);
    assert_eq!(linear.parameter("range").unwrap().summary.estimate, None);
}

#[test]
fn pairs_at_one_distance_determine_only_the_mean() {
    let lattice =
        Dependence { cutoff: Some(1.2), ..Dependence::over(Corr::Exponential, ["g", "t"]) };
    for method in [Method::Pairwise, Method::Differences] {
        let fit = fit(&panel(8, 8, 8), "I(y + g / 2) ~ x", method, &lattice);
        assert_eq!(codes(&fit), [Code::NotIdentified], "{:?}", fit.diagnostics);
        assert!(fit.parameters.iter().all(|parameter| parameter.summary.estimate.is_none()));
    }
}

#[test]
fn what_has_no_meaning_is_refused() {
    let (table, usual) = (panel(5, 3, 7), Settings::default());
    let naive = Settings { vcov: Some(Vcov::Observed), ..usual.clone() };
    let line =
        |cutoff| Dependence { cutoff: Some(cutoff), ..Dependence::over(Corr::Exponential, ["x"]) };
    let cases = [
        ("y ~ x", Method::Pairwise, within(Corr::Ar1), &naive, "--vcov robust"),
        ("binary ~ x", Method::Differences, within(Corr::Ar1), &usual, "--method pairwise"),
        ("y ~ x", Method::Differences, within(Corr::Unstructured), &usual, "--corr ar1"),
        ("binary ~ z", Method::Pairwise, line(1.0), &usual, "--group"),
        ("y ~ z", Method::Pairwise, line(1e-9), &usual, "raise it"),
    ];
    for (formula, method, dependence, settings, words) in cases {
        let error =
            fit_with(&table, formula, method, &dependence, settings).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
