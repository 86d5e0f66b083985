//! The tables of tests, marginal effects and least-squares means.

use loglik_inference::{Hypothesis, Margins, Means, MeansOptions, Scale, Test, TestKind, Tests};
use loglik_likelihood::{Fit, Summary};

use super::heading::abridged;
use super::{Description, estimates, labels};
use crate::{Cell, Column, Document, Section, Style};

fn about(title: &str, model: &Description, sections: Vec<Section>) -> Document {
    let subtitles = vec![model.title.clone(), abridged(&model.formula)];
    Document { title: title.into(), subtitles, sections }
}

/// Tests of hypotheses or of terms.
pub fn tests(model: &Description, fit: &Fit, hypothesis: &Hypothesis, tests: &Tests) -> Document {
    let kind = match tests.kind {
        TestKind::Wald => "Wald",
        TestKind::Lr => "Likelihood-ratio",
        TestKind::Score => "Score",
    };
    let title = format!("{kind} test{}", if tests.tests.len() == 1 { "" } else { "s" });
    let subject = if matches!(hypothesis, Hypothesis::Terms(_)) { "Term" } else { "Hypothesis" };
    let table = Section::rows("tests", "", test_columns(subject, &tests.tests, fit.level));
    about(&title, model, vec![table, Section::notes(&tests.notes)])
}

pub(super) fn test_columns(subject: &str, tests: &[Test], level: f64) -> Vec<Column> {
    let rows = || tests.iter();
    let statistic = match rows().filter(|test| test.df_denominator.is_some()).count() {
        0 => "Chi-squared",
        count if count == rows().filter(|test| test.statistic.is_some()).count() => "F",
        _ => "Statistic",
    };
    let denominators = rows().map(|test| Cell::optional(test.df_denominator));
    let mut columns = vec![
        Column::new("term", subject, Style::Label, rows().map(|test| &test.term)),
        Column::new("statistic", statistic, Style::Statistic, rows().map(|test| test.statistic)),
        Column::new("df", "df", Style::Count, rows().map(|test| test.df)),
        Column::new("df_denominator", "Denom. df", Style::Count, denominators),
        Column::new("p_value", "p-value", Style::Probability, rows().map(|test| test.p_value)),
    ];
    if rows().any(|test| test.difference.is_some()) {
        let differences =
            rows().map(|test| test.difference.map(Summary::untested).unwrap_or_default());
        columns.extend(estimates("Left - right", differences, level));
    }
    columns
}

/// Average marginal effects, whose intervals have this confidence `level`.
pub fn margins(model: &Description, margins: &Margins, level: f64) -> Document {
    let rows = || margins.effects.iter();
    let mut columns = vec![
        Column::new("term", "Term", Style::Group, rows().map(|row| &row.term)),
        labels("level", "Response", Style::Label, rows().map(|row| &row.level)),
    ];
    columns.extend(estimates("Effect", rows().map(|row| row.summary), level));
    let sections = vec![Section::rows("effects", "", columns), Section::notes(&margins.notes)];
    about("Average marginal effects on the response", model, sections)
}

/// Least-squares means and their contrasts, whose intervals have this confidence `level`.
pub fn means(model: &Description, means: &Means, options: &MeansOptions, level: f64) -> Document {
    let by = options.by.as_deref().unwrap_or_default();
    let rows = || means.means.iter();
    let mut columns = vec![
        labels("by", by, Style::Group, rows().map(|row| &row.by)),
        Column::new("level", &options.factor, Style::Label, rows().map(|row| &row.level)),
    ];
    columns.extend(estimates("Mean", rows().map(|row| row.summary), level));

    let rows = || means.contrasts.iter();
    let mut contrasts = vec![
        labels("by", by, Style::Group, rows().map(|row| &row.by)),
        Column::new("level", &options.factor, Style::Label, rows().map(|row| &row.level)),
        Column::new("versus", "Minus", Style::Label, rows().map(|row| &row.versus)),
    ];
    contrasts.extend(estimates("Difference", rows().map(|row| row.summary), level));

    let link = model.link.as_deref().filter(|&link| link != "identity");
    let on_link = link.map(|link| format!(", on the {link} scale")).unwrap_or_default();
    let scale = if options.scale == Scale::Link { &on_link } else { "" };
    let sections = vec![
        Section::rows("means", "", columns),
        Section::rows("contrasts", &format!("Contrasts{on_link}"), contrasts).optional(),
        Section::notes(&means.notes),
    ];
    about(&format!("Least-squares means of {}{scale}", options.factor), model, sections)
}
