//! Models side by side, as in a paper.

use std::collections::{HashMap, HashSet};

use loglik_inference::Comparison;
use loglik_likelihood::{Divergence, Fit, Summary};

use super::fit::{Measure, limit, measures};
use super::heading::abridged;
use super::inference::test_columns;
use super::{Description, estimates};
use crate::{Cell, Column, Document, Section, Style};

/// The p-values under which an estimate earns one more star.
const STARS: [f64; 3] = [0.05, 0.01, 0.001];
/// The measures that rank models, and those that a test rests on. Each is shown only where that
/// use of it is valid.
const RANKING: [&str; 4] = ["aic", "bic", "qic", "clic"];
const TESTING: [&str; 3] = ["loglik", "objective", "deviance"];

/// One of the models in a comparison.
#[derive(Clone, Debug)]
pub struct Contender<'a> {
    /// What heads its column.
    pub name: &'a str,
    /// What the model is.
    pub model: Description,
    /// Its numbers.
    pub fit: &'a Fit,
}

/// One estimate of one model.
struct Quantity {
    name: String,
    is_coefficient: bool,
    summary: Summary,
    diverges: Option<Divergence>,
}

fn quantities(fit: &Fit) -> Vec<Quantity> {
    let quantity = |name, is_coefficient, summary, diverges| Quantity {
        name,
        is_coefficient,
        summary,
        diverges,
    };
    let coefficients =
        fit.coefficients.iter().map(|c| quantity(c.name(), true, c.summary, c.diverges));
    coefficients
        .chain(fit.parameters.iter().map(|p| quantity(p.label(), false, p.summary, None)))
        .collect()
}

/// The estimates of several models, with whatever tests and ranking are valid.
pub fn comparison(models: &[Contender], comparison: &Comparison) -> Document {
    let quantities: Vec<Vec<Quantity>> = models.iter().map(|model| quantities(model.fit)).collect();
    let mut notes = comparison.notes.clone();
    notes
        .push("Standard errors are in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001.".into());
    let tests = test_columns("Models", &comparison.tests, f64::NAN);
    let sections = vec![
        side_by_side(models, &quantities, comparison),
        long_form(models, &quantities),
        criteria(models, comparison),
        Section::rows("tests", "Each model against the one before", tests),
        Section::notes(&notes).for_people(),
        Section::notes(&comparison.notes).for_programs(),
    ];
    let describe = |one: &Contender| {
        format!("{}: {} ({})", one.name, abridged(&one.model.formula), one.model.title)
    };
    Document {
        title: "Comparison of models".into(),
        subtitles: models.iter().map(describe).collect(),
        sections,
    }
}

fn side_by_side(
    models: &[Contender],
    quantities: &[Vec<Quantity>],
    comparison: &Comparison,
) -> Section {
    let mut seen = HashSet::new();
    let key = |quantity: &Quantity| (!quantity.is_coefficient, quantity.name.clone());
    let mut order: Vec<_> =
        quantities.iter().flatten().map(key).filter(|key| seen.insert(key.clone())).collect();
    order.sort_by_key(|&(is_parameter, _)| is_parameter);
    let indices: Vec<HashMap<_, _>> =
        quantities.iter().map(|own| own.iter().map(|q| (key(q), q)).collect()).collect();

    let mut lines: Vec<(String, Vec<Cell>)> = Vec::new();
    for key in order {
        let found = || indices.iter().map(|index| index.get(&key).copied());
        let estimates = found().map(|found| found.map_or(Cell::Absent, starred));
        let errors = found().map(|found| {
            Cell::optional(found.and_then(|one| one.summary.std_error).map(Cell::Aside))
        });
        lines.extend([(key.1.clone(), estimates.collect()), (String::new(), errors.collect())]);
    }
    let is_filled = |(_, cells): &(String, Vec<Cell>)| !cells.iter().all(Cell::is_blank);
    lines.retain(is_filled);
    let rule = Some(lines.len());
    lines.extend(footer(models, comparison).into_iter().filter(is_filled));

    let names = Column::for_people("", Style::Label, lines.iter().map(|(name, _)| name));
    let column = |(place, model): (usize, &Contender)| {
        Column::for_people(
            model.name,
            Style::Estimate,
            lines.iter().map(|(_, cells)| cells[place].clone()),
        )
    };
    let columns = [names].into_iter().chain(models.iter().enumerate().map(column));
    Section { rule, ..Section::rows("", "", columns).for_people() }
}

fn starred(quantity: &Quantity) -> Cell {
    let earned = |&&size: &&f64| quantity.summary.p_value.is_some_and(|p| p < size);
    match (quantity.diverges, quantity.summary.estimate) {
        (Some(divergence), _) => limit(divergence),
        (None, estimate) => {
            estimate.map(|value| Cell::Starred(value, STARS.iter().filter(earned).count())).into()
        }
    }
}

fn footer(models: &[Contender], comparison: &Comparison) -> Vec<(String, Vec<Cell>)> {
    let ranked = !comparison.ranking.is_empty() || models.len() == 1;
    let tested = ranked || comparison.tests.len() + 1 == models.len();
    let is_valid = |key| (ranked || !RANKING.contains(&key)) && (tested || !TESTING.contains(&key));
    let nobs = models.iter().map(|model| Cell::Styled(model.fit.sample.nobs, Style::Count));
    let mut lines = vec![("Observations".to_owned(), nobs.collect::<Vec<_>>())];
    // A full and a restricted likelihood have different labels, and so never share a line.
    let mut shown: Vec<_> =
        models.iter().flat_map(|model| measures(model.fit).into_iter().enumerate()).collect();
    shown.retain(|(_, measure)| measure.key != "null_deviance" && is_valid(measure.key));
    shown.sort_by_key(|(place, measure)| (*place, measure.label));
    shown.dedup_by_key(|(_, measure)| measure.label);
    for (place, Measure { label, style, .. }) in shown {
        let cell = |model: &Contender| {
            let Measure { label: own, value, .. } = measures(model.fit)[place];
            Cell::optional(value.filter(|_| own == label).map(|value| Cell::Styled(value, style)))
        };
        lines.push((label.into(), models.iter().map(cell).collect()));
    }
    lines
}

fn long_form(models: &[Contender], quantities: &[Vec<Quantity>]) -> Section {
    let rows = || {
        models
            .iter()
            .zip(quantities)
            .flat_map(|(model, own)| own.iter().map(|one| (model.name, one)))
    };
    let mut columns = vec![
        Column::for_programs("model", Style::Label, rows().map(|(model, _)| model)),
        Column::for_programs("term", Style::Label, rows().map(|(_, quantity)| &quantity.name)),
    ];
    columns.extend(estimates("", rows().map(|(_, quantity)| quantity.summary), f64::NAN));
    Section::rows("estimates", "", columns).for_programs()
}

fn criteria(models: &[Contender], comparison: &Comparison) -> Section {
    let ranks = || comparison.ranking.iter();
    let column = |key, values: Vec<Option<f64>>| {
        Column::for_programs(key, Style::Criterion, values.into_iter().map(Cell::optional))
    };
    let columns = [
        Column::for_programs("model", Style::Label, models.iter().map(|one| one.name)),
        Column::for_programs("formula", Style::Label, models.iter().map(|one| &one.model.formula)),
        Column::for_programs(
            "method",
            Style::Label,
            models.iter().map(|one| one.fit.method.name()),
        ),
        Column::for_programs("nobs", Style::Count, models.iter().map(|one| one.fit.sample.nobs)),
        column("loglik", models.iter().map(|one| one.fit.criterion.loglik()).collect()),
        column("aic", ranks().map(|rank| rank.aic).collect()),
        column("bic", ranks().map(|rank| rank.bic).collect()),
        column("qic", ranks().map(|rank| rank.qic).collect()),
        column("clic", ranks().map(|rank| rank.clic).collect()),
        column("delta", ranks().map(|rank| Some(rank.delta)).collect()),
    ];
    Section::rows("models", "", columns)
}
