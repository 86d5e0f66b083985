//! What is asked of a fitted model, as a command and as the same call of the library.

use std::hint::black_box;

use loglik::inference::{
    Adjust, Band, Contrasts, Hypothesis, MarginsOptions, MeansOptions, PredictOptions,
    ResidualOptions, TermsType, TestKind,
};
use loglik::{Fitted, PageOptions, Table};

use super::cell::{DATA, MODEL};

pub(super) struct Verb {
    pub(super) name: &'static str,
    words: &'static [&'static str],
    pub(super) call: fn(&Fitted, &Table) -> loglik::Result<()>,
}

impl Verb {
    pub(super) fn command(&self) -> Vec<String> {
        self.words.iter().map(|&word| word.into()).collect()
    }
}

pub(super) static VERBS: [Verb; 13] = [
    Verb {
        name: "predict",
        words: &["predict", MODEL, DATA, "-o", "out.csv"],
        call: |model, table| done(model.predict(table, &PredictOptions::default())),
    },
    Verb {
        name: "confidence-band",
        words: &["predict", MODEL, DATA, "--interval", "confidence", "-o", "out.csv"],
        call: |model, table| predict_with(Band::Confidence, model, table),
    },
    Verb {
        name: "prediction-band",
        words: &["predict", MODEL, DATA, "--interval", "prediction", "-o", "out.csv"],
        call: |model, table| predict_with(Band::Prediction, model, table),
    },
    Verb {
        name: "residuals",
        words: &["residuals", MODEL, DATA, "-o", "out.csv"],
        call: |model, table| done(model.residuals(table, &ResidualOptions::default())),
    },
    Verb {
        name: "compare",
        words: &["compare", MODEL, MODEL],
        call: |model, _| done(loglik::compare(&[("first", model), ("second", model)])),
    },
    Verb {
        name: "wald",
        words: &["test", MODEL, "x1 = 0"],
        call: |model, table| test_slope(TestKind::Wald, model, table),
    },
    Verb {
        name: "lr",
        words: &["test", MODEL, "x1 = 0", "--kind", "lr", "--data", DATA],
        call: |model, table| test_slope(TestKind::Lr, model, table),
    },
    Verb {
        name: "score",
        words: &["test", MODEL, "x1 = 0", "--kind", "score", "--data", DATA],
        call: |model, table| test_slope(TestKind::Score, model, table),
    },
    Verb {
        name: "terms",
        words: &["test", MODEL, "--terms"],
        call: |model, _| done(model.test(&Hypothesis::Terms(TermsType::Two), TestKind::Wald, None)),
    },
    Verb {
        name: "margins",
        words: &["margins", MODEL, DATA],
        call: |model, table| done(model.margins(table, &MarginsOptions::default())),
    },
    Verb {
        name: "means",
        words: &["means", MODEL, DATA, "f5", "--contrast", "pairwise", "--adjust", "tukey"],
        call: |model, table| {
            let (contrast, adjust) = (Some(Contrasts::Pairwise), Adjust::Tukey);
            done(model.means(table, &MeansOptions { contrast, adjust, ..MeansOptions::of("f5") }))
        },
    },
    Verb {
        name: "simulate",
        words: &["simulate", MODEL, DATA, "--draws", "1", "-o", "out.csv"],
        call: |model, table| done(Ok(model.simulate(table, 1)?.draw(0)?)),
    },
    Verb {
        name: "report",
        words: &["report", MODEL, DATA, "-o", "out.html"],
        call: |model, table| done(model.page(table, &PageOptions::default())),
    },
];

fn predict_with(band: Band, model: &Fitted, table: &Table) -> loglik::Result<()> {
    done(model.predict(table, &PredictOptions { interval: Some(band), ..Default::default() }))
}

fn test_slope(kind: TestKind, model: &Fitted, table: &Table) -> loglik::Result<()> {
    done(model.test(&Hypothesis::joint(&["x1 = 0"]), kind, Some(table)))
}

/// Discards a result without letting the compiler skip the work.
pub(super) fn done<T>(result: loglik::Result<T>) -> loglik::Result<()> {
    black_box(result).map(drop)
}
