//! The tables of a fit.

use loglik_inference::Ratio;
use loglik_likelihood::{Code, Coefficient, Criterion, Divergence, Fit, Parameter};

use super::heading::common_df;
use super::{Description, estimates, labels, uncertainty};
use crate::document::Audience;
use crate::escape::capitalised;
use crate::number::percent;
use crate::{Cell, Column, Document, Section, Style};

/// People see about this many values of a penalty's path, and no more zeros of a sparse fit.
const EXCERPT: usize = 20;

/// The exponentials of a fit's coefficients.
#[derive(Clone, Debug, Default)]
pub struct Ratios<'a> {
    /// What they are, such as `odds ratio`.
    pub name: &'a str,
    /// One for each coefficient, or none at all.
    pub values: &'a [Option<Ratio>],
}

/// Everything that a fit reports.
pub fn fit(model: &Description, fit: &Fit, ratios: &Ratios) -> Document {
    let mut subtitles = model.subtitles(fit);
    subtitles.extend(fit.failure().map(|failure| verdict(failure.code).to_owned()));
    let sections = vec![
        coefficients(fit, ratios),
        smooths(fit).optional(),
        parameters(fit),
        random_effects(fit).optional(),
        path(fit).optional(),
        path_coefficients(fit).optional(),
        maxima(fit).optional(),
        trace(fit).optional(),
        statistics(fit),
        convergence(fit),
        diagnostics(fit),
        Section::notes(&fit.notes),
        model.section(fit),
    ];
    Document { title: model.title.clone(), subtitles, sections }
}

fn verdict(code: Code) -> &'static str {
    match code {
        Code::NotConverged => "THE ESTIMATE WAS NOT REACHED: see the diagnostics.",
        Code::NotIdentified => "THE ESTIMATE IS NOT UNIQUE: see the diagnostics.",
        _ => "THE ESTIMATE DOES NOT EXIST: see the diagnostics.",
    }
}

/// What people see in place of the estimate of a diverging coefficient.
pub(super) fn limit(divergence: Divergence) -> Cell {
    match divergence {
        Divergence::Up => f64::INFINITY.into(),
        Divergence::Down => f64::NEG_INFINITY.into(),
        Divergence::Either => "any".into(),
    }
}

pub(super) fn has_parts(fit: &Fit) -> bool {
    fit.coefficients.iter().any(|coefficient| coefficient.part != Coefficient::MEAN)
}

fn coefficients(fit: &Fit, ratios: &Ratios) -> Section {
    let rows = || fit.coefficients.iter();
    let summaries: Vec<_> = rows().map(|row| row.summary).collect();
    let mut part = Column::new("part", "Part", Style::Group, rows().map(|row| &row.part));
    if !has_parts(fit) {
        part.audience = Audience::Programs;
    }
    let shown = rows().map(|row| row.diverges.map_or(row.summary.estimate.into(), limit));
    let mut columns = vec![
        part,
        Column::new("term", "Term", Style::Label, rows().map(|row| &row.term)),
        Column::for_programs("estimate", Style::Estimate, rows().map(|row| row.summary.estimate)),
        Column::for_people("Estimate", Style::Estimate, shown),
    ];
    columns.extend(uncertainty(&summaries, fit.level));
    // The heading gives common degrees of freedom, and the ratio's limits stand for the estimate's.
    let all_ratios = !ratios.values.is_empty() && ratios.values.iter().all(Option::is_some);
    for column in &mut columns {
        if (column.key == "df" && common_df(fit).is_some())
            || (column.key.starts_with("conf_") && all_ratios)
        {
            column.audience = Audience::Programs;
        }
    }
    columns.extend(ratio_columns(ratios, all_ratios.then_some(fit.level)));
    columns.extend(remarks(fit));
    sparse(Section::rows("coefficients", "", columns), fit)
}

/// The limits are named by their `level`, unless the estimate's limits beside them already are.
fn ratio_columns(ratios: &Ratios, level: Option<f64>) -> [Column; 3] {
    let stem = level.map_or("Ratio".into(), percent);
    let column = |key, label: String, value: fn(Ratio) -> Option<f64>| {
        let cells = ratios.values.iter().map(|ratio| Cell::optional(ratio.map(value)));
        Column::new(key, label, Style::Estimate, cells)
    };
    [
        column("ratio", capitalised(ratios.name), |ratio| ratio.ratio),
        column("ratio_low", format!("{stem} low"), |ratio| ratio.low),
        column("ratio_high", format!("{stem} high"), |ratio| ratio.high),
    ]
}

fn remarks(fit: &Fit) -> [Column; 3] {
    let rows = || fit.coefficients.iter();
    let direction = |divergence| match divergence {
        Divergence::Up => "+inf",
        Divergence::Down => "-inf",
        Divergence::Either => "either",
    };
    let remark = |row: &Coefficient| match row.diverges {
        Some(_) => Some("diverges"),
        None => row.on_bound.then_some("constraint binds"),
    };
    [
        Column::for_programs(
            "diverges",
            Style::Label,
            rows().map(|row| Cell::optional(row.diverges.map(direction))),
        ),
        on_bound(rows().map(|row| row.on_bound)),
        Column::for_people("", Style::Label, rows().map(remark)),
    ]
}

fn on_bound(flags: impl Iterator<Item = bool>) -> Column {
    Column::for_programs(
        "on_bound",
        Style::Count,
        flags.map(|flag| Cell::optional(flag.then_some(true))),
    )
}

/// Spares people the zeros of a lasso with many columns.
fn sparse(mut section: Section, fit: &Fit) -> Section {
    let is_kept = |&row: &usize| fit.coefficients[row].summary.estimate != Some(0.0);
    let kept: Vec<usize> = (0..fit.coefficients.len()).filter(is_kept).collect();
    let zeros = fit.coefficients.len() - kept.len();
    if fit.statistics.lambda.is_some() && zeros > EXCERPT {
        section.title = format!("Coefficients, without the {zeros} that are zero");
        section.excerpt = Some(kept);
    }
    section
}

fn parameters(fit: &Fit) -> Section {
    let rows = || fit.parameters.iter();
    let qualifier = |key, text: fn(&Parameter) -> &Option<String>| Column {
        audience: Audience::Programs,
        ..labels(key, "", Style::Label, rows().map(text))
    };
    let mut columns = vec![
        Column::for_people("Parameter", Style::Label, rows().map(|row| row.label())),
        Column::for_programs("name", Style::Label, rows().map(|row| &row.name)),
        qualifier("group", |row| &row.group),
        qualifier("term", |row| &row.term),
        qualifier("with", |row| &row.with),
    ];
    columns.extend(estimates("Estimate", rows().map(|row| row.summary), fit.level));
    columns.push(on_bound(rows().map(|row| row.on_bound)));
    columns.push(Column::for_people(
        "",
        Style::Label,
        rows().map(|row| match row.diverges {
            Some(Divergence::Either) => Some("not determined"),
            _ => row.on_bound.then_some("on its bound"),
        }),
    ));
    Section::rows("parameters", "", columns)
}

fn smooths(fit: &Fit) -> Section {
    let rows = || fit.smooths.iter();
    let columns = [
        Column::new("term", "Smooth", Style::Label, rows().map(|row| &row.term)),
        Column::new("edf", "Effective df", Style::Statistic, rows().map(|row| row.edf)),
        Column::new("statistic", "Statistic", Style::Statistic, rows().map(|row| row.statistic)),
        Column::new("df", "df", Style::Count, rows().map(|row| row.df)),
        Column::new("p_value", "p-value", Style::Probability, rows().map(|row| row.p_value)),
    ];
    Section::rows("smooths", "", columns)
}

fn random_effects(fit: &Fit) -> Section {
    let rows = || fit.random_effects.iter();
    let columns = [
        Column::new("group", "Group", Style::Group, rows().map(|row| &row.group)),
        Column::new("level", "Level", Style::Label, rows().map(|row| &row.level)),
        Column::new("term", "Term", Style::Label, rows().map(|row| &row.term)),
        Column::new("estimate", "Estimate", Style::Estimate, rows().map(|row| row.estimate)),
        Column::new("std_error", "Std. error", Style::Estimate, rows().map(|row| row.std_error)),
    ];
    Section::rows("random_effects", "Random effects", columns)
}

fn path(fit: &Fit) -> Section {
    let rows = || fit.path.iter();
    let is_chosen = |row: usize| Some(fit.path[row].lambda) == fit.statistics.lambda;
    let count = fit.path.len();
    let columns = [
        Column::new("lambda", "Lambda", Style::Estimate, rows().map(|row| row.lambda)),
        Column::new("nonzero", "Nonzero", Style::Count, rows().map(|row| row.nonzero)),
        Column::new("deviance", "Deviance", Style::Criterion, rows().map(|row| row.deviance)),
        Column::new(
            "cv_deviance",
            "CV deviance",
            Style::Estimate,
            rows().map(|row| Cell::optional(row.cv_deviance)),
        ),
        Column::new(
            "cv_std_error",
            "Std. error",
            Style::Estimate,
            rows().map(|row| Cell::optional(row.cv_std_error)),
        ),
        Column::for_people(
            "",
            Style::Label,
            (0..count).map(|row| is_chosen(row).then_some("reported")),
        ),
    ];
    let mut section = Section::rows("path", "Path", columns);
    if count > EXCERPT {
        let step = count.div_ceil(EXCERPT);
        let shown: Vec<usize> = (0..count)
            .filter(|&row| row % step == 0 || row + 1 == count || is_chosen(row))
            .collect();
        section.title =
            format!("Path ({} of its {count} values; JSON and CSV have all)", shown.len());
        section.excerpt = Some(shown);
    }
    section
}

fn path_coefficients(fit: &Fit) -> Section {
    let rows = || {
        fit.path.iter().flat_map(|point| {
            point.coefficients.iter().map(|&(at, value)| (point.lambda, at, value))
        })
    };
    let term = |at: usize| fit.coefficients.get(at).map(Coefficient::name);
    let columns = [
        Column::for_programs("lambda", Style::Estimate, rows().map(|(lambda, ..)| lambda)),
        Column::for_programs("term", Style::Label, rows().map(|(_, at, _)| term(at))),
        Column::for_programs("estimate", Style::Estimate, rows().map(|(.., value)| value)),
    ];
    Section::rows("path_coefficients", "", columns)
}

fn maxima(fit: &Fit) -> Section {
    let (key, label) = match fit.criterion {
        Criterion::Objective { .. } => ("objective", "Objective"),
        _ => ("loglik", "Log-likelihood"),
    };
    let columns = [
        Column::for_people("Maximum", Style::Count, 1..=fit.maxima.len()),
        Column::new(key, label, Style::Criterion, fit.maxima.iter().copied()),
    ];
    Section::rows("maxima", "Local maxima, best first", columns)
}

fn trace(fit: &Fit) -> Section {
    let rows = || fit.trace.iter();
    let before = [None].into_iter().chain(rows().map(|row| row.value));
    let gains = rows().zip(before).map(|(row, before)| Some(row.value? - before?));
    let columns = [
        Column::new("iteration", "Iteration", Style::Count, rows().map(|row| row.iteration)),
        Column::new("step", "Step", Style::Label, rows().map(|row| row.kind.name())),
        Column::new("value", "Value", Style::Criterion, rows().map(|row| row.value)),
        Column::for_people("Gain", Style::Estimate, gains),
        Column::new("decrement", "Decrement", Style::Estimate, rows().map(|row| row.decrement)),
        Column::new("step_length", "Length", Style::Count, rows().map(|row| row.step_length)),
    ];
    Section::rows("trace", "Iterations", columns)
}

/// One measure of a fit, which it may not have.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    pub(super) key: &'static str,
    pub(super) label: &'static str,
    pub(super) style: Style,
    pub(super) value: Option<f64>,
}

pub(super) fn measures(fit: &Fit) -> [Measure; 10] {
    let restricted = matches!(fit.criterion, Criterion::Restricted { .. });
    let loglik = if restricted { "Restricted log-likelihood" } else { "Log-likelihood" };
    let statistics = &fit.statistics;
    [
        ("loglik", loglik, Style::Criterion, fit.criterion.loglik()),
        ("objective", "Objective", Style::Criterion, fit.criterion.objective()),
        ("aic", "AIC", Style::Criterion, fit.aic()),
        ("bic", "BIC", Style::Criterion, fit.bic()),
        ("qic", "QIC", Style::Criterion, statistics.qic),
        ("clic", "CLIC", Style::Criterion, statistics.clic),
        ("deviance", "Deviance", Style::Criterion, statistics.deviance),
        ("null_deviance", "Null deviance", Style::Criterion, statistics.null_deviance),
        ("r_squared", "R-squared", Style::Estimate, statistics.r_squared),
        ("lambda", "Lambda", Style::Estimate, statistics.lambda),
    ]
    .map(|(key, label, style, value)| Measure { key, label, style, value })
}

fn statistics(fit: &Fit) -> Section {
    let mut values = vec![
        Column::for_programs("method", Style::Label, [fit.method.name()]),
        Column::for_programs("nobs", Style::Count, [fit.sample.nobs]),
        Column::for_programs("dropped_rows", Style::Count, [fit.sample.dropped_rows]),
        Column::for_programs("df_residual", Style::Count, [Cell::optional(fit.df)]),
    ];
    values.extend(measures(fit).map(|Measure { key, label, style, value }| {
        Column::new(key, label, style, [Cell::optional(value)])
    }));
    let iterations = (fit.iterations > 2 || !fit.converged).then_some(fit.iterations);
    values.push(Column::for_people("Iterations", Style::Count, [iterations]));
    Section::record("fit", "", values)
}

fn convergence(fit: &Fit) -> Section {
    let values = [
        Column::for_programs("converged", Style::Label, [fit.converged]),
        Column::for_programs("iterations", Style::Count, [fit.iterations]),
    ];
    Section::record("convergence", "", values)
}

fn diagnostics(fit: &Fit) -> Section {
    let rows = || fit.diagnostics.iter();

    let columns = [
        Column::new("code", "", Style::Label, rows().map(|row| row.code.name())),
        Column::new("message", "", Style::Label, rows().map(|row| &row.message)),
        Column::for_programs(
            "terms",
            Style::Label,
            rows().map(|row| Cell::List(row.terms.clone())),
        ),
    ];
    Section::sentences("diagnostics", "Diagnostics", columns)
}
