//! A table of counts against the same rows written out, for all that a formula learns.

use loglik::inference::PredictOptions;
use loglik::{Column, CustomSpec, Spec, Table};

use crate::simulated::numbers;
use crate::{assert_close, assert_refused, estimates, example, with};

/// Cars with uneven frequencies, some zero. The first is absent, extreme, and alone in its group.
fn counts() -> Table {
    let cars = example("mtcars");
    let n: Vec<f64> = (0..32).map(|row| f64::from(row * row % 7 * (1 + row % 3))).collect();
    let mut hp = numbers(&cars, "hp");
    hp[0] = -5000.0;
    let group = (0..32).map(|row| Some(if row == 0 { "a" } else { ["b", "c", "d"][row % 3] }));
    let columns = [("n", n.into()), ("hp", hp.into()), ("g", Column::text(group))];
    columns.into_iter().try_fold(cars, |cars, (name, x)| cars.with_column(name, x)).unwrap()
}

fn written_out(counts: &Table) -> Table {
    let copies = numbers(counts, "n").into_iter().zip(0..);
    counts.select(&Vec::from_iter(copies.flat_map(|(times, row)| vec![row; times as usize])))
}

fn counted(spec: Spec) -> Spec {
    with(spec, |spec| spec.regression.rows.frequency = Some("n".into()))
}

#[track_caller]
fn assert_as_written_out(spec: Spec, counts: &Table, tolerance: f64) {
    let rows = written_out(counts);
    let models = [spec.fit(&rows).unwrap(), counted(spec).fit(counts).unwrap()];
    let [want, got] = models.each_ref().map(|model| {
        let fit = &model.fit;
        let errors = fit.coefficients.iter().filter_map(|x| x.summary.std_error);
        let mut all = Vec::from_iter(estimates(model).into_iter().chain(errors));
        all.extend(fit.parameters.iter().filter_map(|x| x.summary.estimate));
        all.extend(fit.smooths.iter().map(|smooth| smooth.edf));
        let names = Vec::from_iter(fit.coefficients.iter().map(|x| x.name()));
        (all, (names, fit.sample.nobs, fit.sample.dropped_rows))
    });
    assert_eq!(got.1, want.1);
    assert_close(&got.0, &want.0, tolerance);
    if models[0].spec.regression.rows.filter.is_none() {
        let [want, got] =
            models.map(|model| model.predict(&rows, &PredictOptions::default()).unwrap().estimate);
        assert_close(&got, &want, tolerance);
    }
}

#[test]
fn transformations_learn_from_every_copy() {
    for formula in [
        "mpg ~ scale(hp) + I(scale(log(hp))^2) + scale(wt, center = FALSE) + g",
        "scale(mpg) ~ hp + offset(scale(wt))",
        "mpg ~ poly(hp, 3)",
        "mpg ~ ns(hp, df = 4)",
        "mpg ~ bs(hp, df = 6)",
        "mpg ~ ns(wt, df = 3, Boundary.knots = c(2, 4))",
        "mpg ~ cut(hp, 3)",
        "mpg ~ cut(hp, quantile(hp), include.lowest = TRUE)",
        "mpg ~ I(hp - mean(hp)) + I(wt / sd(wt)) + I(qsec / var(qsec))",
        "mpg ~ I(hp > median(hp)) + I(wt - quantile(wt, 0.37))",
        "mpg ~ I((hp - min(hp)) / max(hp)) + I(wt - mean(c(1, 2, 6)))",
    ] {
        assert_as_written_out(Spec::new(formula), &counts(), 1e-9);
    }
}

#[test]
fn smooths_and_every_other_part_learn_from_every_copy() {
    let scaled = |spec: &mut Spec| spec.regression.scale = Some("~ scale(wt)".into());
    let custom = CustomSpec::new("mpg ~ normal(a + b * (hp - mean(hp)), sigma)");
    for spec in [
        Spec::new("mpg ~ s(hp, k = 5) + wt"),
        Spec::new("mpg ~ s(scale(hp), bs = \"ps\", k = 6, sp = 2) + wt"),
        Spec::new("mpg ~ te(hp, wt, k = 3, sp = c(1, 1)) + qsec"),
        Spec::new("mpg ~ wt + (1 | carb) + (0 + scale(qsec) | gear)"),
        with(Spec::new("mpg ~ hp"), scaled),
        Spec::custom(custom).start([("a", 20.0), ("b", 0.0), ("sigma", 3.0)]),
    ] {
        assert_as_written_out(spec, &counts(), 1e-5);
    }
}

#[test]
fn a_filter_summarises_every_copy_and_sees_no_absent_row() {
    for condition in ["wt > mean(wt)", "hp <= quantile(hp, 0.6)", "log(hp) > 4.5"] {
        let spec = with(Spec::new("mpg ~ scale(wt)"), |spec| {
            spec.regression.rows.filter = Some(condition.into());
        });
        assert_as_written_out(spec, &counts(), 1e-9);
    }
}

#[test]
fn an_absent_row_is_not_counted_as_dropped() {
    let table = Table::from_csv("y,x,n\n1,1,2\n3,2,1\n2,NA,0\n5,4,3\n").unwrap();
    assert_as_written_out(Spec::new("y ~ x"), &table, 1e-9);
}

#[test]
fn a_label_with_many_copies_is_a_category() {
    let rows = (1..43).map(|row| format!("{},a{},5\n", row * row * row, row % 40));
    let table = Table::from_csv(&format!("y,label,n\n{}", String::from_iter(rows))).unwrap();
    assert_as_written_out(Spec::new("y ~ label"), &table, 1e-9);
}

/// Of y = x, the intercept on x less a summary is that summary.
fn summary_of_x(summary: &str, frequencies: [f64; 3]) -> loglik::Result<f64> {
    let x = [4.0, 1.0, 2.0];
    let columns = [("y", x), ("x", x), ("n", frequencies)];
    let table = Table::new(columns.map(|(name, values)| (name, values.to_vec().into())))?;
    Ok(estimates(&counted(Spec::new(format!("y ~ I(x - {summary})"))).fit(&table)?)[0])
}

#[test]
fn frequencies_may_be_billions_or_fractions() {
    let (billions, fractions) = ([4e9, 3e9, 1e9], [1.5, 0.5, 1.5]);
    for (summary, frequencies, want) in [
        ("mean(x)", billions, 21.0 / 8.0),
        ("var(x)", billions, (71.0 - 21.0 * 21.0 / 8.0) / (8.0 - 1e-9)),
        ("median(x)", billions, 3.0),
        ("quantile(x, 0.4)", billions, 2.0),
        ("quantile(x, 0)", fractions, 1.0),
        ("quantile(x, 1)", fractions, 4.0),
        ("quantile(x, 0.6)", fractions, 3.2),
    ] {
        assert_close(&[summary_of_x(summary, frequencies).unwrap()], &[want], 1e-11);
    }
    let table = Table::from_csv("y,x,n\n1,1,0.2\n3,2,0.3\n5,4,0.1\n").unwrap();
    assert_refused(&counted(Spec::new("y ~ I(x / var(x))")), &table, "needs more rows");
}
