//! One job to time: a model, the shape of its data, and perhaps a verb.

use std::fmt;

use super::data::{Recipe, Shape};
use super::verbs::Verb;

/// The files that a cell's commands share.
pub(super) const DATA: &str = "data.csv";
pub(super) const MODEL: &str = "model.json";

#[derive(Clone)]
pub(super) struct Cell {
    pub(super) name: String,
    /// What is timed after the fit, in place of the fit.
    pub(super) verb: Option<&'static Verb>,
    /// The work that the job needs grows as this power of the rows.
    pub(super) order: i32,
    /// `fit` or `custom`.
    fitter: &'static str,
    model: String,
    flags: String,
    shape: Shape,
    fewest_rows: usize,
    most_rows: usize,
}

impl Cell {
    /// A fit. In `formula`, `X` stands for the sum of the predictors.
    pub(super) fn fit(name: &str, formula: &str, flags: &str) -> Self {
        Self {
            name: name.into(),
            verb: None,
            order: 1,
            fitter: "fit",
            model: formula.into(),
            flags: flags.into(),
            shape: Shape::default(),
            fewest_rows: 1,
            most_rows: usize::MAX,
        }
    }

    pub(super) fn custom(name: &str, expression: &str, flags: &str) -> Self {
        Self { fitter: "custom", ..Self::fit(name, expression, flags) }
    }

    pub(super) fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub(super) fn at_least(self, fewest_rows: usize) -> Self {
        Self { fewest_rows, ..self }
    }

    pub(super) fn at_most(self, most_rows: usize) -> Self {
        Self { most_rows, ..self }
    }

    /// Marks a job that has to factorise a dense matrix whose side grows with the rows.
    pub(super) fn cubic(self) -> Self {
        Self { order: 3, ..self }
    }

    /// The nearest sizes to those `asked` that this cell runs at, from the smallest.
    pub(super) fn sizes(&self, asked: &[usize]) -> Vec<usize> {
        let nearest = |&rows: &usize| rows.clamp(self.fewest_rows, self.most_rows);
        let mut sizes: Vec<usize> = asked.iter().map(nearest).collect();
        sizes.sort_unstable();
        sizes.dedup();
        sizes
    }

    /// Data with the columns that the model names.
    pub(super) fn recipe(&self, rows: usize) -> Recipe {
        let text = format!("{} {}", self.model, self.flags);
        let names: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).collect();
        Recipe::new(rows, self.shape, &names)
    }

    pub(super) fn fit_command(&self) -> Vec<String> {
        let predictors: Vec<String> = (1..=self.shape.width).map(|j| format!("x{j}")).collect();
        let model = self.model.replace('X', &predictors.join(" + "));
        let words = [self.fitter, DATA, &model].into_iter().chain(self.flags.split_whitespace());
        words.map(String::from).collect()
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} '{}' {}", self.fitter, self.model, self.flags)?;
        self.verb.map_or(Ok(()), |verb| write!(out, "; {}", verb.command().join(" ")))
    }
}
