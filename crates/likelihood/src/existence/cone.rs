//! The cone of directions in which a likelihood never falls, explored by linear programming.
//!
//! There may be a million conditions and few matter, so each program starts from those known to
//! and adds the ones that its answer breaks. Source: Konis (2007), Linear programming algorithms
//! for detecting separated data in binary logistic regression models, University of Oxford.

use std::collections::HashSet;

use loglik_linalg::{Matrix, dot};
use microlp::{ComparisonOp, OptimizationDirection};

use super::forms::Forms;

/// A form is zero within this, for a direction and a form whose largest entries are 1.
const ZERO: f64 = 1e-9;
/// A form is positive beyond this, which is clear of the linear program's own tolerance.
const POSITIVE: f64 = 1e-7;

/// The directions at which no form is negative.
pub(super) struct Cone {
    forms: Forms,
    dimension: usize,
    all: Vec<usize>,
    /// The forms that have mattered so far.
    working: Vec<usize>,
    seen: HashSet<Vec<(usize, i64)>>,
    /// Directions known to lie in the cone, which answer many questions without a pass.
    members: Vec<Vec<f64>>,
}

impl Cone {
    /// `guess` is a direction thought to be near the cone, whose tightest forms are likely to matter.
    pub(super) fn new(mut forms: Forms, guess: &[f64]) -> Self {
        forms.seal();
        let all: Vec<usize> = (0..forms.len()).collect();
        let guess = normalised(guess);
        let values = forms.values(&all, &guess, |_| true);
        let dimension = guess.len();
        let members = Vec::from_iter(values.iter().all(|form| form.0 >= -ZERO).then_some(guess));
        let mut cone =
            Self { forms, dimension, all, working: Vec::new(), seen: HashSet::new(), members };
        cone.admit(values);
        cone
    }

    /// The sum of aa' over the forms a that are zero throughout the cone, unless all are: the cone
    /// is then trivial.
    pub(super) fn tight_products(&mut self) -> Option<Matrix> {
        let mut tight = self.all.clone();
        let mut found = self.members.first().cloned();
        // A large multiple of a direction already found outweighs any harm to the forms that it
        // makes positive, so each round need respect only the rest.
        while !tight.is_empty() {
            let guessed = found.is_some();
            let Some(direction) =
                found.take().or_else(|| self.maximise(&self.total(&tight), &tight))
            else {
                break;
            };
            let rest = self.forms.values(&tight, &direction, |value| value <= POSITIVE);
            if rest.len() == tight.len() && !guessed {
                break;
            }
            tight = rest.into_iter().map(|(_, form)| form).collect();
        }
        (tight.len() < self.all.len()).then(|| {
            let mut products = Matrix::zeros(self.dimension, self.dimension);
            for form in self.forms.each(&tight) {
                for (j, b) in form.clone() {
                    form.clone().for_each(|(i, a)| products[(i, j)] += a * b);
                }
            }
            products
        })
    }

    /// Whether some direction of the cone makes this linear function positive.
    pub(super) fn can_raise(&mut self, weights: &[f64]) -> bool {
        let weights = normalised(weights);
        if self.members.iter().any(|direction| dot(direction, &weights) > POSITIVE) {
            return true;
        }
        let all = std::mem::take(&mut self.all);
        let found = self.maximise(&weights, &all);
        self.all = all;
        found.map(|direction| self.members.push(direction)).is_some()
    }

    fn total(&self, among: &[usize]) -> Vec<f64> {
        let mut total = vec![0.0; self.dimension];
        self.forms.each(among).flatten().for_each(|(index, value)| total[index] += value);
        total.iter().map(|&value| if value.abs() > ZERO { value } else { 0.0 }).collect()
    }

    /// The direction in the unit cube that respects the forms in `among` and most raises `objective`,
    /// if one raises it at all.
    fn maximise(&mut self, objective: &[f64], among: &[usize]) -> Option<Vec<f64>> {
        let objective = normalised(objective);
        loop {
            let mut program = microlp::Problem::new(OptimizationDirection::Maximize);
            let variables: Vec<_> =
                objective.iter().map(|&weight| program.add_var(weight, (-1.0, 1.0))).collect();
            for &form in self.working.iter().filter(|form| among.binary_search(form).is_ok()) {
                let terms = self.forms.get(form).map(|(index, value)| (variables[index], value));
                program.add_constraint(terms, ComparisonOp::Ge, 0.0);
            }
            let solution = program.solve().ok()?.into_solution().ok()?;
            if solution.objective() <= POSITIVE {
                return None;
            }
            let direction: Vec<f64> =
                variables.iter().map(|&variable| solution.var_value(variable)).collect();
            if !self.admit(self.forms.values(among, &direction, |value| value < -ZERO)) {
                return Some(direction);
            }
        }
    }

    /// Adds the lowest few distinct forms to the working set, and says whether any was new.
    fn admit(&mut self, mut candidates: Vec<(f64, usize)>) -> bool {
        let (before, wanted) = (self.working.len(), 20 + 5 * self.dimension);
        let by_value = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let lowest = candidates.len().min(wanted);
        if lowest < candidates.len() {
            candidates.select_nth_unstable_by(lowest, by_value);
        }
        for (_, form) in candidates {
            let key = self.forms.get(form).map(|(j, value)| (j, (value * 1e11).round() as i64));
            if self.seen.insert(key.collect()) {
                self.working.push(form);
            }
            if self.working.len() - before == wanted {
                break;
            }
        }
        self.working.len() > before
    }
}

fn normalised(vector: &[f64]) -> Vec<f64> {
    let size = vector.iter().fold(f64::MIN_POSITIVE, |size, value| size.max(value.abs()));
    vector.iter().map(|value| value / size).collect()
}
