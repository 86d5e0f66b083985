//! Seven properties that every model must have, checked on the simulated table.

use loglik::inference::{PredictOptions, ResidualKind, ResidualOptions};
use loglik::penalized::Penalty;
use loglik::{Column, Fitted, Kind, Method, Solver, Spec, Table};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use crate::simulated::{self, numbers};
use crate::{assert_close, estimates, with};

/// Agreement in units of a standard error, or of the quantity itself where it has none.
const TOLERANCE: f64 = 2e-4;

type Outcome = Result<(), String>;

/// Checks `model`, which was fitted to `table`, and names the first property that fails.
pub(crate) fn check(model: &Fitted, table: &Table) -> Outcome {
    let case = Case { model, table };
    let outcomes = [
        ("shuffling the rows", case.shuffled_rows()),
        ("reordering terms and levels", case.reordered()),
        ("rescaling a column", case.rescaled()),
        ("a frequency as repeated rows", case.frequency()),
        ("predicting the training rows", case.fitted_values()),
        ("predicting one row", case.one_row()),
        ("the plain path", case.plain_path()),
    ];
    outcomes
        .into_iter()
        .try_for_each(|(name, outcome)| outcome.map_err(|fault| format!("{name}: {fault}")))
}

struct Case<'a> {
    model: &'a Fitted,
    table: &'a Table,
}

impl Case<'_> {
    fn refit(&self, table: &Table, change: impl FnOnce(&mut Spec)) -> Result<Fitted, String> {
        with(self.model.spec.clone(), change).fit(table).map_err(|error| error.to_string())
    }

    fn rewritten(&self, table: &Table, terms: &str) -> Result<Fitted, String> {
        self.refit(table, |spec| {
            spec.regression.formula = spec.regression.formula.replace("x + f + z", terms)
        })
    }

    fn shuffled_rows(&self) -> Outcome {
        let mut rows: Vec<u32> = (0..self.table.rows() as u32).collect();
        rows.shuffle(&mut Pcg64::seed_from_u64(7));
        same_fit(self.model, &self.refit(&self.table.select(&rows), |_| {})?)
    }

    fn reordered(&self) -> Outcome {
        same_fit(self.model, &self.rewritten(self.table, "z + f + x")?)?;
        // The elastic net shrinks towards the reference level, so that choice is part of its model.
        if matches!(self.model.spec.penalty, Some(Penalty::Net(_))) {
            return Ok(());
        }
        let other = self.rewritten(self.table, "x + relevel(f, ref = \"c\") + z")?;
        same_terms(self.model, &other, &["x", "z"], 1.0)?;
        same_predictions((self.model, self.table), (&other, self.table))
    }

    fn rescaled(&self) -> Outcome {
        let moved: Vec<f64> = numbers(self.table, "x").iter().map(|x| 1e9 + 1e4 * x).collect();
        let table = self.table.clone().with_column("x", moved).unwrap();
        let other = self.refit(&table, |_| {})?;
        same_terms(self.model, &other, &["x"], 1e4)?;
        same_terms(self.model, &other, &["z", "f[b]"], 1.0)?;
        same_predictions((self.model, self.table), (&other, &table))
    }

    fn frequency(&self) -> Outcome {
        // Correlated rows cannot repeat, and say so.
        let Ok(counted) =
            self.refit(self.table, |spec| spec.regression.rows.frequency = Some("n".into()))
        else {
            return self
                .model
                .spec
                .dependence
                .as_ref()
                .map(|_| ())
                .ok_or("--frequency is refused".into());
        };
        let repeats = numbers(self.table, "n")
            .into_iter()
            .zip(0..)
            .flat_map(|(times, row)| vec![row; times as usize]);
        same_fit(&self.refit(&self.table.select(&repeats.collect::<Vec<u32>>()), |_| {})?, &counted)
    }

    fn fitted_values(&self) -> Outcome {
        let options = ResidualOptions { kind: Some(ResidualKind::Response), seed: 1 };
        let (Some(predicted), Ok(residuals)) =
            (predictions(self.model, self.table), self.model.residuals(self.table, &options))
        else {
            return Ok(());
        };
        if predicted.len() == self.table.rows() {
            same_values(&predicted, &residuals.fitted)
        } else {
            Ok(())
        }
    }

    fn one_row(&self) -> Outcome {
        let Some(all) = predictions(self.model, self.table) else { return Ok(()) };
        let each = all.len() / self.table.rows();
        let alone =
            predictions(self.model, &self.table.select(&[5])).ok_or("one row is refused")?;
        same_values(&all[5 * each..6 * each], &alone)
    }

    /// Codes against dummy columns, and Newton's steps against BFGS's.
    fn plain_path(&self) -> Outcome {
        let mut table = self.table.clone();
        for level in ["b", "c"] {
            let factor = self.table.factor("f").unwrap();
            let dummy: Vec<f64> =
                (0..table.rows()).map(|row| f64::from(factor.label(row) == Some(level))).collect();
            table = table.with_column(level, Column::from(dummy)).unwrap();
        }
        let dense = self.rewritten(&table, "x + b + c + z")?;
        same_terms(self.model, &dense, &["x", "z"], 1.0)?;
        same_predictions((self.model, self.table), (&dense, &table))?;
        same_fit(self.model, &self.refit(self.table, |spec| spec.settings.solver = Solver::Bfgs)?)
    }
}

fn same_fit(model: &Fitted, other: &Fitted) -> Outcome {
    let terms: Vec<&str> =
        model.fit.coefficients.iter().map(|coefficient| coefficient.term.as_str()).collect();
    same_terms(model, other, &terms, 1.0)?;
    let value = |model: &Fitted| {
        model.fit.criterion.loglik().or(model.fit.criterion.objective()).unwrap_or(0.0)
    };
    same_values(&[value(model), model.fit.sample.nobs], &[value(other), other.fit.sample.nobs])
}

/// Whether these terms, in every part, are `factor` times as large in `model` as in `other`.
fn same_terms(model: &Fitted, other: &Fitted, terms: &[&str], factor: f64) -> Outcome {
    // Simulated errors are only as steady as their draws.
    let simulated =
        model.spec.dependence.as_ref().is_some_and(|dependence| dependence.cutoff.is_some());
    for own in model.fit.coefficients.iter().filter(|own| terms.contains(&own.term.as_str())) {
        let theirs = other
            .fit
            .coefficient(&own.name())
            .ok_or(format!("`{}` is missing", own.name()))?
            .summary;
        let unit = own.summary.std_error.unwrap_or(1.0);
        let agree = |a: Option<f64>, b: Option<f64>, tolerance: f64| {
            a.zip(b).map_or(a == b, |(a, b)| (a - factor * b).abs() <= tolerance * unit)
        };
        let error_tolerance = if simulated { 0.3 } else { TOLERANCE };
        if !agree(own.summary.estimate, theirs.estimate, TOLERANCE)
            || !agree(own.summary.std_error, theirs.std_error, error_tolerance)
        {
            return Err(format!("`{}` has {:?}, and then {theirs:?}", own.name(), own.summary));
        }
    }
    Ok(())
}

fn predictions(model: &Fitted, table: &Table) -> Option<Vec<f64>> {
    model.predict(table, &PredictOptions::default()).ok().map(|predictions| predictions.estimate)
}

fn same_predictions(first: (&Fitted, &Table), second: (&Fitted, &Table)) -> Outcome {
    same_values(
        &predictions(first.0, first.1).unwrap_or_default(),
        &predictions(second.0, second.1).unwrap_or_default(),
    )
}

fn same_values(first: &[f64], second: &[f64]) -> Outcome {
    let agree = |(a, b): &(&f64, &f64)| {
        (*a - *b).abs() <= 0.1 * TOLERANCE * (1.0 + a.abs()) || (a.is_nan() && b.is_nan())
    };
    match first.iter().zip(second).find(|pair| !agree(pair)) {
        None if first.len() == second.len() => Ok(()),
        pair => Err(format!("values differ: {pair:?}")),
    }
}

/// So many rows start from a sample and reuse its curvature; as frequencies they do not.
#[test]
fn a_start_from_a_sample_ends_at_the_same_estimate() {
    let (table, copies) = (simulated::table(50, 3), 180);
    let counted = table.clone().with_column("n", vec![f64::from(copies); table.rows()]).unwrap();
    let repeated =
        table.select(&(0..copies).flat_map(|_| 0..table.rows() as u32).collect::<Vec<_>>());
    for family in [Kind::Binomial, Kind::Gamma, Kind::Negbin, Kind::Ordinal] {
        let spec = Spec::new(simulated::formula(family, "")).family(family).method(Method::Ml);
        let fast = spec.fit(&repeated).unwrap();
        let plain = with(spec, |spec| spec.regression.rows.frequency = Some("n".into()))
            .fit(&counted)
            .unwrap();
        assert_close(&estimates(&fast), &estimates(&plain), 1e-8);
        assert_close(&crate::estimated(&fast, "x"), &crate::estimated(&plain, "x"), 1e-7);
    }
}
