//! One committed model of each kind, which every later release must open.

use std::path::PathBuf;

use loglik::inference::PredictOptions;

use crate::catalogue::{Entry, catalogue};
use crate::*;

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures", "format-1", &format!("{name}.json")].iter().collect()
}

/// The first predictions of a model that has them, then its estimates.
fn essentials(model: &Fitted, entry: &Entry) -> Vec<f64> {
    let predicted =
        model.predict(&example(entry.data).select(&[0, 9, 18]), &PredictOptions::default());
    assert_eq!(predicted.is_err(), entry.refuses.contains(&"predict"), "{}", entry.name);
    let estimates = model.fit.coefficients.iter().filter_map(|x| x.summary.estimate);
    predicted.unwrap_or_default().estimate.into_iter().chain(estimates).collect()
}

/// `LOGLIK_WRITE_FIXTURES=1` writes the files that are missing, and never changes one that exists.
#[test]
fn every_committed_model_opens_and_agrees_with_a_fresh_fit() {
    for entry in catalogue() {
        let (path, fresh) = (fixture(entry.name), &entry.model);
        if std::env::var_os("LOGLIK_WRITE_FIXTURES").is_some() && !path.exists() {
            fresh.save(&path).unwrap();
        }
        let opened = Fitted::load(&path).unwrap_or_else(|error| panic!("{error}"));
        assert_close(essentials(&opened, entry), &essentials(fresh, entry), 1e-3);
        let notes =
            loglik::compare(&[("saved", &opened), ("fresh", fresh)]).unwrap().notes.concat();
        assert!(!notes.contains("differ") && !notes.contains("rows"), "{}: {notes}", entry.name);
    }
}
