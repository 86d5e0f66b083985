//! Every verb on every family and method: a sound result, or a refusal with its reason.

use loglik::Kind;
use loglik::inference::{
    Band, Contrasts, GroupEffects, Hypothesis, MarginsOptions, MeansOptions, PredictOptions,
    ResidualKind, ResidualOptions, Scale, TermsType, TestKind,
};
use loglik::table::{ReadOptions, Selection, Source};

use crate::catalogue::{Entry, catalogue};
use crate::*;

/// A verb's name, and the numbers that it gives.
type Outcome = (&'static str, loglik::Result<Vec<f64>>);

/// Only the columns that the model asks for, as the command line reads them.
fn read(
    data: &str,
    select: impl FnOnce(&[String]) -> loglik::Result<Selection>,
) -> loglik::Result<Table> {
    let source = Source::open(&format!("example:{data}"), &ReadOptions::default())?;
    let selection = select(source.names())?;
    Ok(source.read(&selection)?)
}

fn known(values: impl IntoIterator<Item = Option<f64>>) -> Vec<f64> {
    values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect()
}

/// The verbs that need no second fit.
pub(crate) fn quick_verbs(model: &Fitted, entry: &Entry) -> Vec<Outcome> {
    let predict = |options: PredictOptions| {
        let table = read(entry.data, |_| Ok(model.prediction_columns(&options)))?;
        let all = model.predict(&table.select(&[0, 11, 22, 31]), &options)?;
        let limits = all.limits.into_iter().flat_map(|x| [x.std_error, x.conf_low, x.conf_high]);
        Ok(limits.chain([all.estimate]).flatten().collect())
    };
    let table = || read(entry.data, |names| model.columns(names));
    let residuals = |kind| {
        let all = model.residuals(&table()?, &ResidualOptions { kind: Some(kind), seed: 1 })?;
        // A censored row has only a quantile residual.
        let own =
            all.residual.into_iter().filter(|x| kind == ResidualKind::Quantile || !x.is_nan());
        Ok([all.loglik, all.leverage, all.cooks_distance, Some(all.fitted)]
            .into_iter()
            .flatten()
            .flatten()
            .chain(own)
            .collect())
    };
    let margins = || {
        let effects = model.margins(&table()?, &MarginsOptions::default())?.effects;
        Ok(known(effects.iter().map(|effect| effect.summary.estimate)))
    };
    let means = || {
        let options =
            MeansOptions { contrast: Some(Contrasts::Pairwise), ..MeansOptions::of(entry.factor) };
        let all = model.means(&table()?, &options)?;
        Ok(known(
            all.means
                .iter()
                .map(|x| x.summary.estimate)
                .chain(all.contrasts.iter().map(|x| x.summary.estimate)),
        ))
    };
    let terms = model.test(&Hypothesis::Terms(TermsType::Three), TestKind::Wald, None);
    let plain = PredictOptions::default();
    vec![
        ("predict", predict(plain)),
        (
            "link",
            predict(PredictOptions {
                scale: Scale::Link,
                effects: GroupEffects::Population,
                ..plain
            }),
        ),
        ("marginal", predict(PredictOptions { effects: GroupEffects::Marginal, ..plain })),
        ("confidence", predict(PredictOptions { interval: Some(Band::Confidence), ..plain })),
        ("prediction", predict(PredictOptions { interval: Some(Band::Prediction), ..plain })),
        ("response", residuals(ResidualKind::Response)),
        ("pearson", residuals(ResidualKind::Pearson)),
        ("deviance", residuals(ResidualKind::Deviance)),
        ("quantile", residuals(ResidualKind::Quantile)),
        ("wald", test(model, TestKind::Wald, None)),
        ("terms", terms.map(|all| known(all.tests.iter().map(|test| test.p_value)))),
        ("margins", margins()),
        ("means", means()),
        ("simulate", table().and_then(|table| Ok(model.simulate(&table, 1)?.draw(1)?))),
        ("ratios", model.ratios().map(|all| known(all.into_iter().flatten().map(|x| x.ratio)))),
        (
            "compare",
            loglik::compare(&[("a", model), ("b", model)]).map(|x| vec![x.notes.len() as f64]),
        ),
    ]
}

/// Tests that the first coefficient is a little more than its estimate.
fn test(model: &Fitted, kind: TestKind, data: Option<&Table>) -> loglik::Result<Vec<f64>> {
    let first = model.fit.coefficients.first();
    let equation =
        first.map(|x| format!("`{}` = {}", x.name(), x.summary.estimate.unwrap_or(0.0) + 0.05));
    let tests = model.test(&Hypothesis::Joint(Vec::from_iter(equation)), kind, data)?.tests;
    Ok(known(tests.iter().map(|test| test.p_value)))
}

fn all_verbs(model: &Fitted, entry: &Entry) -> Vec<Outcome> {
    let table = || read(entry.data, |names| model.columns(names));
    let profiles = table().and_then(|table| model.profiles(&table, 1));
    let mut outcomes = quick_verbs(model, entry);
    outcomes.extend([
        ("lr", table().and_then(|table| test(model, TestKind::Lr, Some(&table)))),
        ("score", table().and_then(|table| test(model, TestKind::Score, Some(&table)))),
        ("profiles", profiles.map(|all| all.iter().flat_map(|x| &x.points).map(|x| x.1).collect())),
    ]);
    outcomes
}

#[test]
fn every_verb_gives_a_result_or_a_reason_on_every_model() {
    let entries = catalogue();
    assert!(
        Kind::ALL
            .iter()
            .all(|&kind| entries.iter().any(|x| x.model.spec.regression.family.kind == kind))
    );
    let mut faults = Vec::new();
    for entry in entries {
        let model = Fitted::from_json(&entry.model.to_json().unwrap());
        let model = model.unwrap_or_else(|error| panic!("{}: {error}", entry.name));
        for (verb, outcome) in all_verbs(&model, entry) {
            let sound = match (&outcome, entry.refuses.contains(&verb)) {
                (Ok(values), false) => !values.is_empty() && values.iter().all(|x| x.is_finite()),
                // A reason, and then a way out.
                (Err(error), true) => !error.is_io() && error.to_string().contains("; "),
                _ => false,
            };
            let outcome = outcome.map(|all| all.iter().filter(|x| !x.is_finite()).count());
            faults.extend((!sound).then(|| format!("{} {verb}: {outcome:?}", entry.name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn one_row_predicts_as_it_does_in_a_batch_and_gives_its_fitted_value() {
    for entry in catalogue().iter().filter(|entry| !entry.refuses.contains(&"predict")) {
        let (model, table) = (&entry.model, example(entry.data));
        let all = model.predict(&table, &PredictOptions::default()).unwrap();
        let one = model.predict(&table.select(&[5]), &PredictOptions::default()).unwrap();
        assert_close(one.estimate, &all.estimate[5 * all.per_row()..][..all.per_row()], 1e-12);
        if all.levels.is_empty() {
            let rows = model.residuals(&table, &ResidualOptions::default()).unwrap();
            assert_close(
                rows.fitted,
                &Vec::from_iter(rows.rows.iter().map(|row| all.estimate[row - 1])),
                1e-12,
            );
        }
    }
}

#[test]
fn every_verb_refuses_a_model_without_an_estimate() {
    let entry = &catalogue()[0];
    let options =
        serde_json::json!({"settings.vcov": "bootstrap", "refinement.interval": "profile"});
    let separated = fit_with("mtcars", "am ~ factor(gear)", "binomial", options);
    let model = Fitted::from_json(&separated.to_json().unwrap()).unwrap();
    for (verb, outcome) in all_verbs(&model, entry) {
        if !matches!(verb, "ratios" | "compare") {
            assert_refused(outcome, "no estimate");
        }
    }
}
