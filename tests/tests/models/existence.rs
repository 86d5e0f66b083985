//! Estimates that do not exist are named, and those that do raise no alarm.

use loglik::likelihood::{Code, Divergence};
use loglik::{Fitted, Kind, Link, Method, Solver, Spec, Table};

use crate::simulated::numbers;
use crate::*;

fn codes(model: &Fitted) -> Vec<Code> {
    model.fit.diagnostics.iter().map(|found| found.code).collect()
}

fn fates(model: &Fitted) -> Vec<(String, Divergence)> {
    model
        .fit
        .coefficients
        .iter()
        .filter_map(|found| Some((found.name(), found.diverges?)))
        .collect()
}

/// The simulated table, with `column` set to `value` wherever `f` is `c`.
fn level_set_to(table: &Table, column: &str, value: f64) -> Table {
    let factor = table.factor("f").unwrap();
    let set = |(row, own): (usize, f64)| if factor.label(row) == Some("c") { value } else { own };
    table
        .clone()
        .with_column(
            column,
            numbers(table, column).into_iter().enumerate().map(set).collect::<Vec<_>>(),
        )
        .unwrap()
}

#[test]
fn the_other_terms_are_those_of_the_rows_that_are_not_separated() {
    for solver in [Solver::Newton, Solver::Bfgs] {
        let spec =
            with(Spec::new("low ~ lwt + smoke + factor(ptl)").family(Kind::Binomial), |spec| {
                spec.settings.solver = solver
            });
        let model = spec.fit(&example("birthwt")).unwrap();
        assert_eq!(fates(&model), [("factor(ptl)[3]".to_owned(), Divergence::Down)]);
        // R's glm on the mothers with fewer than three premature labours.
        assert_close(&estimated(&model, "lwt"), &[-0.01344461327378, 0.00645996740989], 1e-6);
    }
}

#[test]
fn a_level_without_events_diverges_in_every_family_and_part() {
    let table = simulated::table(60, 4);
    let events = table.clone().with_column("seen", vec![1.0; table.rows()]).unwrap();
    let counts = |kind| Spec::new("count ~ x + f").family(kind);
    let mut cases = vec![
        (counts(Kind::Poisson), level_set_to(&table, "count", 0.0), "f[c]", Divergence::Down),
        (
            counts(Kind::Poisson).method(Method::Quasi),
            level_set_to(&table, "count", 0.0),
            "f[c]",
            Divergence::Down,
        ),
        (counts(Kind::Negbin), level_set_to(&table, "count", 0.0), "f[c]", Divergence::Down),
        (
            Spec::new("amount ~ x + f").family(Kind::Tweedie),
            level_set_to(&table, "amount", 0.0),
            "f[c]",
            Divergence::Down,
        ),
        (
            Spec::new("grade ~ x + f").family(Kind::Ordinal),
            level_set_to(&table, "grade", 1.0),
            "f[c]",
            Divergence::Up,
        ),
        (
            Spec::new("Surv(positive, seen) ~ x + f").family(Kind::Weibull),
            level_set_to(&events, "seen", 0.0),
            "f[c]",
            Divergence::Up,
        ),
    ];
    let plain = || Spec::new("count ~ x").family(Kind::Poisson);
    cases.push((
        with(plain(), |spec| spec.regression.zero = Some("~ f".into())),
        level_set_to(&table, "count", 0.0),
        "zero:f[c]",
        Divergence::Up,
    ));
    cases.push((
        with(plain(), |spec| spec.regression.hurdle = Some("~ f".into())),
        level_set_to(&table, "count", 2.0),
        "hurdle:f[c]",
        Divergence::Up,
    ));
    for link in [Link::Logit, Link::Probit, Link::Cloglog, Link::Cauchit] {
        cases.push((
            Spec::new("binary ~ x + f").family(Kind::Binomial).link(link),
            level_set_to(&table, "binary", 1.0),
            "f[c]",
            Divergence::Up,
        ));
    }
    for (spec, table, term, fate) in cases {
        let model = spec.fit(&table).unwrap();
        assert_eq!(
            (codes(&model), fates(&model)),
            (vec![Code::Separation], vec![(term.to_owned(), fate)]),
            "{model}"
        );
        assert!(summary(&model, "x").std_error.is_some(), "{model}");
    }
}

/// Many rows leap to the limit once each is on its right side; as frequencies they climb there.
#[test]
fn a_leap_to_complete_separation_ends_as_the_climb_does() {
    let (table, copies) = (simulated::table(50, 3), 180);
    let score = numbers(&table, "x").into_iter().zip(numbers(&table, "z")).map(|(x, z)| x - z);
    let table =
        table.with_column("y", Vec::from_iter(score.map(|score| f64::from(score > 0.2)))).unwrap();
    let counted = table.clone().with_column("n", vec![f64::from(copies); table.rows()]).unwrap();
    let repeated = table.select(&Vec::from_iter((0..copies).flat_map(|_| 0..table.rows() as u32)));
    for link in [Link::Logit, Link::Cloglog] {
        let spec = Spec::new("y ~ x + z + u").family(Kind::Binomial).link(link);
        let leapt = spec.fit(&repeated).unwrap();
        let climbed = with(spec, |spec| spec.regression.rows.frequency = Some("n".into()))
            .fit(&counted)
            .unwrap();
        assert_eq!((codes(&leapt), fates(&leapt)), (vec![Code::Separation], fates(&climbed)));
        assert!(leapt.fit.criterion.loglik().unwrap() > -1e-9, "{leapt}");
        assert!(leapt.fit.iterations + 10 < climbed.fit.iterations, "{leapt}{climbed}");
    }
}

#[test]
fn a_combination_separates_until_one_pair_overlaps() {
    let table = simulated::table(100, 5);
    let score: Vec<f64> =
        numbers(&table, "x").iter().zip(numbers(&table, "z")).map(|(x, z)| x - z).collect();
    let mut y: Vec<f64> = score.iter().map(|score| f64::from(*score > 0.0)).collect();
    let fit = |formula, y: &[f64]| {
        let table = table
            .clone()
            .with_column("y", y.to_vec())
            .and_then(|table| table.with_column("score", score.clone()));
        Spec::new(formula).family(Kind::Binomial).fit(&table.unwrap()).unwrap()
    };
    let separated = fates(&fit("y ~ x + z", &y));
    assert!(
        separated.contains(&("x".into(), Divergence::Up))
            && separated.contains(&("z".into(), Divergence::Down))
    );

    let mut order: Vec<usize> = (0..y.len()).collect();
    order.sort_by(|&a, &b| score[a].total_cmp(&score[b]));
    let first_event = order.iter().position(|&row| y[row] == 1.0).unwrap();
    y.swap(order[first_event - 1], order[first_event]);
    let overlapping = fit("y ~ score", &y);
    assert!(
        codes(&overlapping).is_empty() && estimated(&overlapping, "score")[0] > 20.0,
        "{overlapping}"
    );
}

#[test]
fn a_maximum_on_the_edge_of_the_mean_is_a_boundary() {
    // With the intercept held at zero, the slope is the total count over the total dose.
    let table = Table::from_csv("y,x\n0,0\n0,0\n0,1\n1,1\n3,2\n5,3\n9,4\n").unwrap();
    let model = Spec::new("y ~ x").family(Kind::Poisson).link(Link::Identity).fit(&table).unwrap();
    assert_eq!(codes(&model), [Code::Boundary]);
    assert!(estimates(&model)[0].abs() < 1e-8);
    assert_close(&estimates(&model)[1..], &[18.0 / 11.0], 1e-7);
}

#[test]
fn underdispersed_counts_are_poisson_at_a_boundary() {
    let fit = |kind| Spec::new("gear ~ wt").family(kind).fit(&example("mtcars")).unwrap();
    let model = fit(Kind::Negbin);
    assert_eq!(
        (codes(&model), model.fit.parameters[0].summary.estimate),
        (vec![Code::Boundary], None)
    );
    assert_close(&estimated(&model, "wt"), &estimated(&fit(Kind::Poisson), "wt"), 1e-6);
}

#[test]
fn counts_without_zeros_have_no_excess_of_them_and_no_hurdle() {
    let (plain, cars) = (|| Spec::new("carb ~ wt").family(Kind::Poisson), example("mtcars"));
    let inflated =
        with(plain(), |spec| spec.regression.zero = Some("~ 1".into())).fit(&cars).unwrap();
    assert_eq!(codes(&inflated), [Code::Boundary], "{inflated}");
    assert_close(&estimated(&inflated, "wt"), &estimated(&plain().fit(&cars).unwrap(), "wt"), 1e-6);

    let hurdle =
        with(plain(), |spec| spec.regression.hurdle = Some("~ 1".into())).fit(&cars).unwrap();
    assert_eq!(codes(&hurdle), [Code::Separation]);
    assert!(hurdle.fit.diagnostics[0].message.contains("--hurdle"), "{hurdle}");
}

#[test]
fn a_scale_that_can_vanish_is_unbounded() {
    let table = level_set_to(&simulated::table(30, 6), "real", 2.0);
    let model = with(Spec::new("real ~ f"), |spec| spec.regression.scale = Some("~ f".into()))
        .fit(&table)
        .unwrap();
    assert_eq!(
        (codes(&model), model.fit.criterion.loglik()),
        (vec![Code::Unbounded], None),
        "{model}"
    );
    let line = Table::from_csv("y,x\n1,1\n2,2\n4,4\n8,8\n").unwrap();
    for spec in
        [Spec::new("y ~ x").method(Method::Ml), Spec::new("y ~ log(x)").family(Kind::Lognormal)]
    {
        let model = spec.fit(&line).unwrap();
        assert_eq!(codes(&model), [Code::Unbounded], "{model}");
    }
}

#[test]
fn a_constant_that_leaps_to_its_limit_is_on_the_boundary() {
    let rows = "x,z,y;-2,0,0;-1,1,1;0,1,1;-1,0,0;1,0,1;1,0,6;0,1,6;0,0,3;-1,0,0;0,1,2;0,1,3;0,0,1;\
                0,0,1;-1,1,2;-1,0,0;1,0,4;0,0,1;0,0,1;0,0,1;1,0,2";
    let table = Table::from_csv(&rows.replace(';', "\n")).unwrap();
    let [negbin, poisson] = [Kind::Negbin, Kind::Poisson]
        .map(|kind| Spec::new("y ~ x + z").family(kind).fit(&table).unwrap());
    assert_eq!(codes(&negbin), [Code::Boundary]);
    assert_close(&estimated(&negbin, "x"), &estimated(&poisson, "x"), 1e-6);
}

#[test]
fn the_spike_of_a_student_t_on_tied_rows_is_no_maximum() {
    let rows = "x,z,y;0.93,0,0;-0.84,1,0;-0.09,0,0;0.47,0,1;-0.73,1,0;0.43,0,0;1.42,0,1;1.19,0,1";
    let table = Table::from_csv(&rows.replace(';', "\n")).unwrap();
    let model = Spec::new("y ~ x + z").family(Kind::StudentT).fit(&table).unwrap();
    assert_eq!(codes(&model), [Code::Boundary]);
}

#[test]
fn a_rare_level_of_zeros_is_separated_however_far_a_step_takes_it() {
    for seed in 135..145 {
        let wave =
            |row: u32, rate: f64| (f64::from(row * row) * rate + f64::from(seed * row)).sin();
        let count = |row| {
            if row < 3 {
                0.0
            } else {
                (1.0 + wave(row, 0.11) + 0.8 * wave(row, 0.37)).exp().floor()
            }
        };
        let column = |value: &dyn Fn(u32) -> f64| Vec::from_iter((0..100).map(value)).into();
        let rows = [
            ("y", column(&count)),
            ("x", column(&|row| wave(row, 0.11))),
            ("rare", column(&|row| f64::from(row < 3))),
        ];
        let spec = Spec::new("y ~ x + factor(rare)").family(Kind::Negbin);
        let fit = spec.fit(&Table::new(rows).unwrap()).unwrap().fit;
        assert_eq!(fit.failure().map(|found| found.code), Some(Code::Separation), "seed {seed}");
    }
}
