//! The columns that cancel in every difference of two paired rows.

use loglik_blocks::Buffer;
use loglik_likelihood::{Code, Fit, Problem, listed};
use loglik_linalg::{Alias, Basis, Columns, Design};

use crate::pairs::Pairs;

/// Takes from the mean the intercept, and whatever else the differences say nothing about.
pub(crate) fn drop_columns(problem: &mut Problem, pairs: &Pairs) {
    let mut anchors = vec![0; pairs.rows()];
    for (row, anchor) in pairs.anchors().into_iter().enumerate() {
        anchors[pairs.order[row] as usize] = pairs.order[anchor] as usize;
    }
    // The differences from one row of each linked set span those of all its pairs.
    let design = &problem.encoded[0].design;
    let columns = design.columns.iter().flat_map(|source| differenced(source, &anchors)).collect();
    let differences = Basis::learn(&Design { columns, ..*design });
    let dropped =
        differences.aliases().iter().filter(|alias| Some(alias.column) != design.intercept());
    let mean = &mut problem.regression.mean;
    mean.basis = mean.basis.clone().without_intercept(true).without(dropped.cloned().collect());
    problem.predictors = problem.regression.predictors(problem.family.as_ref(), &problem.encoded);
}

/// Each row less its anchor. A factor stays as codes: the row's own, and its anchor's if that differs.
fn differenced(source: &Columns, anchors: &[usize]) -> Vec<Columns> {
    let by_row = |value: &(dyn Fn(usize, usize) -> f64 + Sync)| {
        Buffer::from_fn(anchors.len(), |row| value(row, anchors[row]))
    };
    match source {
        &Columns::Intercept { column } => {
            vec![Columns::Dense { column, values: by_row(&|_, _| 0.0) }]
        }
        Columns::Dense { column, values } => {
            vec![Columns::Dense {
                column: *column,
                values: by_row(&|row, anchor| values[row] - values[anchor]),
            }]
        }
        Columns::Coded { codes, columns, multiplier } => {
            let value = |row: usize| multiplier.as_ref().map_or(1.0, |all| all[row]);
            let same = |row: usize| codes[row] == codes[anchors[row]];
            let own =
                by_row(&|row, anchor| value(row) - if same(row) { value(anchor) } else { 0.0 });
            let theirs = Buffer::from_fn(anchors.len(), |row| {
                if same(row) { u32::MAX } else { codes[anchors[row]] }
            });
            let part = |codes, values| Columns::Coded {
                codes,
                columns: columns.clone(),
                multiplier: Some(values),
            };
            vec![part(theirs, by_row(&|_, anchor| -value(anchor))), part(codes.clone(), own)]
        }
        Columns::Banded { .. } => vec![source.clone()],
    }
}

/// Names what was dropped, in place of what a fit of single rows would say.
pub(crate) fn report(problem: &Problem, fit: &mut Fit) {
    let mean = &problem.regression.mean;
    let names = mean.design.names();
    if let Some(column) = problem.encoded[0].design.intercept() {
        fit.coefficients.retain(|coefficient| coefficient.term != names[column]);
        fit.notes.push("The intercept cancels in every difference, and is not estimated.".into());
    }
    fit.diagnostics.retain(|diagnostic| diagnostic.code != Code::Collinear);
    let (constant, confounded): (Vec<&Alias>, Vec<&Alias>) =
        mean.basis.aliases().iter().partition(|alias| alias.combination.is_empty());
    let named =
        |aliases: &[&Alias]| Vec::from_iter(aliases.iter().map(|x| names[x.column].clone()));
    if !constant.is_empty() {
        let message = format!(
            "What is the same in both rows of every pair cancels, and is not estimated: {}. \
             --method pairwise estimates such terms.",
            listed(&named(&constant))
        );
        fit.diagnose(Code::Collinear, message, named(&constant));
    }
    if !confounded.is_empty() {
        let mut others: Vec<usize> =
            confounded.iter().flat_map(|x| &x.combination).map(|x| x.0).collect();
        others.sort_unstable();
        others.dedup();
        let message = format!(
            "Differences cannot tell {} from {}, so the former is dropped.",
            listed(&named(&confounded)),
            listed(&Vec::from_iter(others.iter().map(|&column| &names[column])))
        );
        fit.diagnose(Code::Collinear, message, named(&confounded));
    }
}
