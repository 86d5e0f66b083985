//! Names a regression's coordinates as coefficients and parameters, and says how they are coded.

use foldhash::HashSet;
use loglik_families::{Family, Labels, Predictor, Role};

use super::{Part, Regression};
use crate::{Code, Coefficient, Estimand, Fit, Parameter, listed};

impl Regression {
    /// The coefficients of every part, and the family's constant parameters.
    pub(crate) fn estimands(&self, family: &dyn Family) -> (Vec<Coefficient>, Vec<Parameter>) {
        let mut coefficients = Vec::with_capacity(self.mean.basis.width());
        let mut parameters = Vec::new();
        for (predictor, coordinates) in family.predictors().iter().zip(self.coordinates(family)) {
            let first = coordinates.start;
            if let Some(part) = self.part(predictor.role) {
                let name = self.part_name(predictor);
                coefficients.extend(part.coefficients(&name, predictor, first));
            } else if let Role::Threshold(below) = predictor.role {
                coefficients.push(self.threshold(family, below, first));
            } else {
                let estimand = Estimand::coordinate(first, predictor.transform);
                parameters.push(Parameter::new(predictor.name, estimand));
            }
        }
        (coefficients, parameters)
    }

    /// The threshold above the level `below`, without the centring that its `coordinate` takes up.
    fn threshold(&self, family: &dyn Family, below: usize, coordinate: usize) -> Coefficient {
        let mut weights = vec![(coordinate, 1.0)];
        weights.extend(self.centring(family).weights.iter().map(|&(index, x)| (index, -x)));
        let levels = self.response.levels().get(below..below + 2).unwrap_or_default();
        Coefficient::new("threshold", levels.join("|"), Estimand::linear(weights))
    }

    /// By how much the first predictor exceeds x'b. It is zero unless that predictor has no intercept
    /// to take up the centring of its columns, which the thresholds then do.
    pub fn centring(&self, family: &dyn Family) -> Estimand {
        let absorbed = family.predictors().first().is_some_and(|first| !first.intercept);
        let weights = if absorbed {
            self.mean.basis.coefficients().into_iter().next().flatten()
        } else {
            None
        };
        Estimand::linear(weights.unwrap_or_default())
    }

    /// The name of a predictor's part in a fit: `mean`, `zero`, a level, and so on.
    pub fn part_name(&self, predictor: &Predictor) -> String {
        match predictor.role {
            Role::Level(level) => self.response.levels().get(level).cloned().unwrap_or_default(),
            Role::Scale => "scale".into(),
            Role::Zero => "zero".into(),
            Role::Hurdle => "hurdle".into(),
            _ => Coefficient::MEAN.into(),
        }
    }

    /// Tells the fit of collinear columns, reference levels, and the level that is modelled.
    pub fn describe(&self, fit: &mut Fit) {
        self.parts().for_each(|part| part.report_aliases(fit));
        let (label, levels) = (self.response.label(), self.response.levels());
        match (self.family.kind.labels(), levels) {
            (Labels::Two, [failure, success]) => {
                fit.notes.push(format!(
                    "The model is of the chance that {label} is `{success}`, not `{failure}`."
                ));
            }
            (Labels::Unordered, [reference, ..]) => {
                fit.notes.push(format!("Each level of {label} is compared with `{reference}`."));
            }
            _ => {}
        }
        let (mut references, mut seen) = (Vec::new(), HashSet::default());
        for factor in self.parts().flat_map(|part| part.design.factors()) {
            if let [only] = factor.levels {
                fit.notes.push(format!(
                    "{} is `{only}` in every row used, so it adds no column.",
                    factor.label
                ));
            }
            let reference = factor.reference.filter(|_| factor.levels.len() > 1);
            let reference = reference.map(|level| format!("{} = `{level}`", factor.label));
            references.extend(reference.filter(|reference| seen.insert(reference.clone())));
        }
        if !references.is_empty() {
            fit.notes.push(format!(
                "Reference level{}: {}.",
                if references.len() > 1 { "s" } else { "" },
                references.join(", ")
            ));
        }
    }
}

impl Part {
    fn coefficients(
        &self,
        part: &str,
        predictor: &Predictor,
        first: usize,
    ) -> impl Iterator<Item = Coefficient> {
        let columns = self.design.spell_names().zip(self.basis.coefficients());
        let named = move |(name, weights): (String, Option<Vec<(usize, f64)>>)| {
            let mut weights = weights?;
            weights.iter_mut().for_each(|(index, _)| *index += first);
            Some(Coefficient::new(part, name, Estimand::linear(weights)))
        };
        columns.skip(usize::from(!predictor.intercept)).filter_map(named)
    }

    fn report_aliases(&self, fit: &mut Fit) {
        let aliases = self.basis.aliases();
        if aliases.is_empty() {
            return;
        }
        let names = self.design.names();
        let explain = |alias: &loglik_linalg::Alias| {
            let others: Vec<&String> =
                alias.combination.iter().map(|&(column, _)| &names[column]).collect();
            let cause = if others.is_empty() {
                "zero in every row".into()
            } else {
                format!("confounded with {}", listed(&others))
            };
            format!("`{}` is {cause}", names[alias.column])
        };
        let mut causes: Vec<String> = aliases.iter().take(5).map(explain).collect();
        causes
            .extend((aliases.len() > 5).then(|| format!("and so are {} more", aliases.len() - 5)));
        let message = format!("Dropped from the model: {}.", causes.join("; "));
        let terms = aliases.iter().map(|alias| names[alias.column].clone()).collect();
        fit.diagnose(Code::Collinear, message, terms);
    }
}
