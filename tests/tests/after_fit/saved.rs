//! Saved models: exact, small, and refused when damaged.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::catalogue::{Entry, catalogue};
use crate::every_verb::quick_verbs;
use crate::*;

#[test]
fn a_model_reads_back_exactly_and_does_not_grow_with_its_rows() {
    let (folder, births) = (tempfile::tempdir().unwrap(), example("birthwt"));
    let (path, model) = (folder.path().join("model.json"), fit("birthwt", BIRTHS, "binomial"));
    model.save(&path).unwrap();
    let opened = Fitted::load(&path).unwrap();
    assert_eq!(
        (&opened.fit.theta, &opened.fit.covariance),
        (&model.fit.theta, &model.fit.covariance)
    );
    assert_eq!(opened.to_json().unwrap(), std::fs::read(&path).unwrap());

    let many = births.select(&Vec::from_iter((0..5000).map(|row| row % 189)));
    assert!(model.spec.fit(&many).unwrap().to_json().unwrap().len() < 8000);
    assert!(Fitted::load(folder.path().join("absent.json")).unwrap_err().is_io());
}

#[test]
fn a_file_that_is_cut_edited_newer_or_something_else_is_named_as_such() {
    let json = fit("birthwt", BIRTHS, "binomial").to_json().unwrap();
    for length in (0..json.len() - 1).step_by(37) {
        assert_refused(Fitted::from_json(&json[..length]), "cut short");
    }
    let edited = |place: &str, value: Value| {
        let mut model: Value = serde_json::from_slice(&json).unwrap();
        *model.pointer_mut(place).unwrap() = value;
        Fitted::from_json(model.to_string().as_bytes())
    };
    assert_refused(edited("/loglik_model", json!(2)), "upgrade");
    assert_refused(edited("/fit/theta", json!([1.0])), "damaged");
    assert_refused(
        edited("/fit/coefficients/1/summary/estimate", json!(7.0)),
        "`age` does not match",
    );
    assert_refused(Fitted::from_json(b"{\"coefficients\": []}"), "--save");
    assert_refused(
        Fitted::load(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")),
        "not a saved model",
    );
}

#[test]
fn an_intercept_among_a_smooth_s_columns_is_refused() {
    let json = fit("mtcars", "mpg ~ s(hp, k = 4)", "normal").to_json().unwrap();
    let edited = String::from_utf8(json).unwrap().replace("\"intercept\":0", "\"intercept\":1");
    assert_refused(Fitted::from_json(edited.as_bytes()), "damaged");
}

/// The JSON pointer of every value within `value`.
fn places(value: &Value, here: String, out: &mut Vec<String>) {
    match value {
        // The ends of a list stand for the rest, which would otherwise take most of the edits.
        Value::Array(all) => {
            let ends = (0..all.len()).filter(|index| *index < 2 || index + 1 == all.len());
            ends.for_each(|index| places(&all[index], format!("{here}/{index}"), out));
        }
        Value::Object(all) => {
            all.iter().for_each(|(key, x)| places(x, format!("{here}/{key}"), out))
        }
        _ => {}
    }
    out.push(here);
}

/// What a slip in an editor could make of one value; `other` is from elsewhere in the file.
fn slip(value: &Value, other: &Value, choice: Index) -> Value {
    let mut options = vec![Value::Null, other.clone()];
    match value {
        Value::Number(number) if number.is_u64() => {
            let number = number.as_u64().unwrap();
            options =
                [0, number.saturating_sub(1), number.saturating_add(1), 1000, 1 << 40, u64::MAX]
                    .map(Value::from)
                    .into();
        }
        Value::Number(_) => {
            options = [0.0, -1.0, 0.5, 700.0, 1e300, -1e300, 1e-300].map(Value::from).into()
        }
        Value::Bool(truth) => options = vec![json!(!truth)],
        Value::String(_) => {
            options.extend(["", "x", "1", "normal", "ordinal", "log", "ml"].map(Value::from))
        }
        Value::Array(all) if !all.is_empty() => {
            let doubled = [&all[..], &all[..1]].concat();
            options = [Vec::new(), all[1..].to_vec(), all[..all.len() - 1].to_vec(), doubled]
                .map(Value::from)
                .into();
        }
        _ => options.extend([json!(1), json!("x")]),
    }
    choice.get(&options).clone()
}

/// `PROPTEST_CASES` raises the number of edits.
#[test]
fn no_edit_of_a_saved_model_makes_a_verb_panic() {
    let open = |entry: &'static Entry| {
        let json: Value = serde_json::from_slice(&entry.model.to_json().unwrap()).unwrap();
        // Most of a fit is only ever printed, so the structure gets the larger share.
        let mut all = Vec::new();
        places(&json, String::new(), &mut all);
        (0..2).for_each(|_| places(&json["structure"], "/structure".into(), &mut all));
        all.retain(|place| json.pointer(place).is_some());
        (entry, json, all)
    };
    let models: Vec<_> = catalogue().iter().map(open).collect();
    let config = loglik_tests::seeded(120);
    // Every fault is listed, since one edit is already as small as a case can be.
    let faults = RefCell::new(Vec::new());
    let try_edit = |[model, place, other, choice]: [Index; 4]| {
        let (entry, json, places) = model.get(&models);
        let (place, other) = (place.get::<String>(places), other.get::<String>(places));
        let value = slip(json.pointer(place).unwrap(), json.pointer(other).unwrap(), choice);
        let (edit, mut edited) = (format!("{}: {place} = {value}", entry.name), json.clone());
        *edited.pointer_mut(place).unwrap() = value;
        let verbs = AssertUnwindSafe(|| match Fitted::from_json(edited.to_string().as_bytes()) {
            Ok(model) => !model.to_string().is_empty() && !quick_verbs(&model, entry).is_empty(),
            Err(error) => error.to_string().contains("save"),
        });
        faults.borrow_mut().extend((!catch_unwind(verbs).unwrap_or(false)).then_some(edit));
        Ok(())
    };
    TestRunner::new(config).run(&any::<[Index; 4]>(), try_edit).unwrap();
    assert!(faults.borrow().is_empty(), "{}", faults.borrow().join("\n"));
}
