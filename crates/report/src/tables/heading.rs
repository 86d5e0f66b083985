//! The lines above a result, which say what the model is and what its inference rests on.

use loglik_likelihood::{Fit, Interval, Method, Vcov};

use crate::escape::capitalised;
use crate::number::{grouped, percent};
use crate::{Column, Section, Style};

/// What a [`Fit`] does not know about its own model.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The model and its method in words, such as `Linear model by least squares`.
    pub title: String,
    /// The formula or the expression, as it was written.
    pub formula: String,
    /// The name of the family, if there is one.
    pub family: Option<String>,
    /// The name of its link.
    pub link: Option<String>,
    /// Further choices that make the model, such as `corr` with `ar1`.
    pub choices: Vec<(String, String)>,
}

impl Description {
    pub(crate) fn subtitles(&self, fit: &Fit) -> Vec<String> {
        let (ddf, others): (Vec<_>, Vec<_>) =
            self.choices.iter().partition(|(name, _)| name == "ddf");
        let spelt =
            |(name, value): &&(String, String)| format!("{}: {value}", name.replace('_', " "));
        let choices: Vec<String> = others.iter().map(spelt).collect();
        let ddf = ddf
            .first()
            .map(|(_, rule)| rule.split('-').map(capitalised).collect::<Vec<_>>().join("-"));
        let lines =
            [abridged(&self.formula), choices.join("; "), sample(fit), basis(fit, ddf.as_deref())];
        lines.into_iter().filter(|line| !line.is_empty()).collect()
    }

    pub(super) fn section(&self, fit: &Fit) -> Section {
        let named = [
            ("version", Some(env!("CARGO_PKG_VERSION"))),
            ("formula", Some(self.formula.as_str())),
            ("family", self.family.as_deref()),
            ("link", self.link.as_deref()),
            ("vcov", fit.covariance.as_ref().map(|_| fit.vcov.name())),
            ("ci", fit.covariance.as_ref().map(|_| fit.interval.name())),
        ];
        let named = named.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let choices = self.choices.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let texts = named
            .chain(choices)
            .map(|(key, value)| Column::for_programs(key, Style::Label, [value]));
        let level = Column::for_programs("level", Style::Estimate, [fit.level]);
        Section::record("model", "", texts.chain([level]))
    }
}

/// A formula on one line, without the middle of one that would fill the screen.
pub(crate) fn abridged(formula: &str) -> String {
    const MOST_WORDS: usize = 120;
    let mut words: Vec<&str> = formula.split_whitespace().collect();
    if words.len() > MOST_WORDS {
        words.splice(MOST_WORDS / 4..words.len() - MOST_WORDS / 8, ["..."]);
    }
    words.join(" ")
}

fn sample(fit: &Fit) -> String {
    let sample = &fit.sample;
    let noun = |count: f64, noun: &str| {
        format!("{} {noun}{}", grouped(count), if count == 1.0 { "" } else { "s" })
    };
    let groups: Vec<String> = sample
        .groupings
        .iter()
        .map(|by| format!("{} of {}", noun(by.groups as f64, "group"), by.name))
        .collect();
    let mut line = noun(sample.nobs, "observation");
    if !groups.is_empty() {
        line += &format!(" in {}", groups.join(", "));
    }
    if sample.dropped_rows > 0 {
        line +=
            &format!("; {} dropped for missing values", noun(sample.dropped_rows as f64, "row"));
    }
    line
}

/// `ddf` names the rule by which each test has its own degrees of freedom.
fn basis(fit: &Fit, ddf: Option<&str>) -> String {
    let summaries = || fit.coefficients.iter().map(|coefficient| &coefficient.summary);
    if summaries().all(|summary| summary.std_error.is_none()) {
        return String::new();
    }
    let tests = match common_df(fit) {
        _ if summaries().all(|summary| summary.p_value.is_none()) => String::new(),
        Some(df) => format!("t tests on {} df; ", grouped(df)),
        None if summaries().any(|summary| summary.df.is_some()) => {
            format!("t tests{}; ", ddf.map(|rule| format!(" on {rule} df")).unwrap_or_default())
        }
        None => "z tests; ".into(),
    };
    let interval = match fit.interval {
        Interval::Wald => "Wald",
        Interval::Profile => "profile-likelihood",
        Interval::Bootstrap => "bootstrap percentile",
    };
    format!("{}; {tests}{} {interval} intervals", standard_errors(fit, ddf), percent(fit.level))
}

/// The degrees of freedom of every test, if they are one whole number that a heading can give.
pub(super) fn common_df(fit: &Fit) -> Option<f64> {
    let mut own = fit.coefficients.iter().filter_map(|coefficient| coefficient.summary.df);
    fit.df.filter(|&df| own.all(|own| own == df))
}

fn standard_errors(fit: &Fit, ddf: Option<&str>) -> String {
    let vcov = fit.vcov;
    match vcov {
        _ if ddf == Some("Kenward-Roger") => "Adjusted standard errors".into(),
        Vcov::Observed | Vcov::Expected if ddf.is_some() => "Model-based standard errors".into(),
        Vcov::Expected if fit.method == Method::LeastSquares => "Classical standard errors".into(),
        Vcov::Observed | Vcov::Expected => format!("Standard errors from the {vcov} information"),
        Vcov::Opg => "Standard errors from the outer product of the scores".into(),
        Vcov::Hc0 | Vcov::Hc1 | Vcov::Hc2 | Vcov::Hc3 => {
            format!("Robust ({}) standard errors", vcov.name().to_uppercase())
        }
        Vcov::Cluster => "Clustered standard errors".into(),
        Vcov::Bootstrap => "Bootstrap standard errors".into(),
        Vcov::Robust => "Robust (sandwich) standard errors".into(),
        Vcov::Model => "Model-based standard errors".into(),
        Vcov::ManclDerouen => "Robust (Mancl-DeRouen) standard errors".into(),
    }
}
