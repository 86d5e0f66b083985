//! The hypotheses about each term of a formula, of types II and III.
//! Source: Fox (2016), Applied Regression Analysis and Generalized Linear Models, 3rd ed., 8.2.

use std::ops::Range;

use loglik_families::{Predictor, Role};
use loglik_formula::{DesignSpec, Term};
use loglik_likelihood::{Part, Result, listed};

use super::restrictions::extend_orthonormal;
use super::{TermsType, Test};
use crate::Inference;
use crate::inference::refused;
use crate::replay::is_estimable;

/// That the `tested` forms of `theta` are zero, in the model where the `given` ones are.
/// All the rows are orthonormal.
pub(super) struct TermHypothesis {
    pub(super) name: String,
    pub(super) given: Vec<Vec<f64>>,
    pub(super) tested: Vec<Vec<f64>>,
}

/// Tests every term of every part. `test` gives none where the statistic does not exist.
pub(super) fn test_each(
    inference: &Inference,
    kind: TermsType,
    test: impl Fn(&TermHypothesis) -> Result<Option<Test>> + Sync,
    notes: &mut Vec<String>,
) -> Result<Vec<Test>> {
    let replay = inference.replay_contrasts("--terms")?;
    let predictors: Vec<_> = replay.family.predictors().iter().zip(&replay.coordinates).collect();
    let prefix = |predictor: &Predictor| match predictor.role {
        Role::Mean | Role::Level(_) => String::new(),
        _ => format!("{}:", replay.regression.part_name(predictor)),
    };
    let mut jobs = Vec::new();
    // The levels of a multinomial response share their terms, and are tested together.
    for run in
        predictors.chunk_by(|a, b| matches!((a.0.role, b.0.role), (Role::Level(_), Role::Level(_))))
    {
        let Some(part) = replay.regression.part(run[0].0.role) else { continue };
        let coordinates: Vec<&Range<usize>> = run.iter().map(|(_, range)| *range).collect();
        let job = |term| (prefix(run[0].0), part, term, coordinates.clone());
        jobs.extend(part.design.terms().iter().map(job));
    }
    if jobs.is_empty() && inference.fit.smooths.is_empty() {
        return Err(refused("the model has no terms but its intercept; test '`(Intercept)` = 0'"));
    }
    let tests = loglik_blocks::map(jobs.len(), |index| {
        let (prefix, part, term, coordinates) = &jobs[index];
        let name = format!("{prefix}{}", term.label);
        let place = Placement { part, coordinates, dimension: replay.theta.len() };
        let hypothesis = place.hypothesis(name.clone(), term, kind);
        let df = hypothesis.tested.len() as f64;
        let test = if df > 0.0 { test(&hypothesis)? } else { None };
        Ok(test.unwrap_or(Test { term: name, df, ..Test::default() }))
    });
    let mut tests: Vec<Test> = tests.into_iter().collect::<Result<_>>()?;
    notes.extend(explain(&tests, kind));
    let smooths = &inference.fit.smooths;
    tests.extend(smooths.iter().map(|smooth| {
        let (term, df) = (smooth.term.clone(), smooth.df.unwrap_or(smooth.edf));
        Test { term, df, statistic: smooth.statistic, p_value: smooth.p_value, ..Test::default() }
    }));
    notes.extend(smooths.first().map(|_| "The tests of smooth terms are approximate.".into()));
    Ok(tests)
}

fn explain(tests: &[Test], kind: TermsType) -> Vec<String> {
    let mut notes = vec![String::from(match kind {
        TermsType::Two => {
            "Type II: each term is tested after all the others but those that contain it."
        }
        TermsType::Three => {
            "Type III: each term is tested after all the others, averaging equally over the factors \
             that it interacts with, and with the numbers that it interacts with at zero."
        }
    })];
    let causes = [
        (true, "empty cells or collinear columns leave nothing to test"),
        (false, "a constraint, too few clusters or a failed fit leaves the statistic undefined"),
    ];
    for (empty, cause) in causes {
        let untested = tests.iter().filter(|x| x.statistic.is_none() && (x.df == 0.0) == empty);
        let names: Vec<&String> = untested.map(|test| &test.term).collect();
        notes.extend((!names.is_empty()).then(|| format!("For {}, {cause}.", listed(&names))));
    }
    notes
}

/// Where one part's coefficients lie in `theta`.
struct Placement<'a> {
    part: &'a Part,
    coordinates: &'a [&'a Range<usize>],
    dimension: usize,
}

impl Placement<'_> {
    fn hypothesis(&self, name: String, term: &Term, kind: TermsType) -> TermHypothesis {
        let design = &self.part.design;
        let (given, all) = match kind {
            TermsType::Two => {
                let contains = |other: &&Term| {
                    other.variables().len() > term.variables().len()
                        && term
                            .variables()
                            .iter()
                            .all(|variable| other.variables().contains(variable))
                };
                let relatives = design.terms().iter().filter(contains);
                let above: Vec<usize> = relatives.flat_map(|other| other.columns.clone()).collect();
                (
                    self.without(&above),
                    self.without(&[above, term.columns.clone().collect()].concat()),
                )
            }
            TermsType::Three => {
                let rows = balanced_contrasts(design, term);
                let estimable = rows.iter().all(|row| is_estimable(&self.part.basis, row));
                (Vec::new(), if estimable { rows } else { Vec::new() })
            }
        };
        let mut rows = Vec::new();
        extend_orthonormal(&mut rows, self.on_theta(&given));
        let count = rows.len();
        extend_orthonormal(&mut rows, self.on_theta(&all));
        TermHypothesis { name, tested: rows.split_off(count), given: rows }
    }

    /// The contrasts of the coefficients that vanish when these columns leave the model. A column
    /// that was dropped and stays can take their place, which leaves fewer.
    fn without(&self, columns: &[usize]) -> Vec<Vec<f64>> {
        let width = self.part.design.width();
        let (mut leaves, mut kept) = (vec![false; width], vec![false; width]);
        columns.iter().for_each(|&column| leaves[column] = true);
        self.part.basis.columns().for_each(|column| kept[column] = true);
        let stand_in = |alias: &loglik_linalg::Alias| {
            let mut row = vec![0.0; width];
            let leaving = alias.combination.iter().filter(|(column, _)| leaves[*column]);
            leaving.for_each(|&(column, multiple)| row[column] = multiple);
            row
        };
        let staying = self.part.basis.aliases().iter().filter(|alias| !leaves[alias.column]);
        let mut rows = Vec::new();
        extend_orthonormal(&mut rows, staying.map(stand_in));
        let replaced = rows.len();
        let unit = |&column: &usize| (0..width).map(|j| f64::from(j == column)).collect();
        extend_orthonormal(&mut rows, columns.iter().filter(|&&column| kept[column]).map(unit));
        rows.split_off(replaced)
    }

    fn on_theta(&self, contrasts: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let each_level = |working: Vec<f64>| {
            self.coordinates.iter().map(move |&range| {
                let mut row = vec![0.0; self.dimension];
                row[range.clone()].copy_from_slice(&working);
                row
            })
        };
        contrasts.iter().map(|row| self.part.basis.working_row(row)).flat_map(each_level).collect()
    }
}

/// The contrasts that are the term's own coefficients when every factor is coded to sum to zero.
fn balanced_contrasts(design: &DesignSpec, term: &Term) -> Vec<Vec<f64>> {
    let levels = |variable: usize| design.variables()[variable].levels().map(<[_]>::len);
    let numbers = |term: &Term| -> Vec<usize> {
        term.variables().iter().copied().filter(|&variable| levels(variable).is_none()).collect()
    };
    let mut rows = vec![vec![0.0; design.width()]; term.columns.len()];
    for other in design.terms().iter().filter(|other| numbers(other) == numbers(term)) {
        for (own, row) in rows.iter_mut().enumerate() {
            let own = digits(own, &term.widths());
            // Whether the term has a column for every level of its variable at `place`.
            let is_full =
                |place: usize| levels(term.variables()[place]) == Some(term.widths()[place]);
            let differenced_away = |place: usize| {
                !other.variables().contains(&term.variables()[place]) && !is_full(place)
            };
            if (0..own.len()).any(differenced_away) {
                continue;
            }
            let mut weights = vec![1.0];
            for (position, (variable, width)) in
                other.variables().iter().zip(other.widths()).enumerate()
            {
                let place = term.variables().iter().position(|own| own == variable);
                let weight =
                    |column: usize| match (place, &other.level_values(position, column)[..]) {
                        (Some(place), []) => f64::from(column == own[place]),
                        (Some(place), values) if is_full(place) => values[own[place]],
                        (Some(place), values) => values[own[place] + 1] - values[0],
                        (None, values) => values.iter().sum::<f64>() / values.len() as f64,
                    };
                let scaled = |factor: f64| weights.iter().map(move |weight| weight * factor);
                weights = (0..width).map(weight).flat_map(scaled).collect();
            }
            row[other.columns.clone()].copy_from_slice(&weights);
        }
    }
    rows
}

/// The index within each of several variables of a column of their product, the first varying fastest.
fn digits(mut column: usize, widths: &[usize]) -> Vec<usize> {
    let next = |width: &usize| {
        let digit = column % width;
        column /= width;
        digit
    };
    widths.iter().map(next).collect()
}
