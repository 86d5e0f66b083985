//! Crossed effects, weights and correlated errors together, against the whole matrix V.

use std::f64::consts::TAU;

use loglik_correlation::{Dependence, Kind};
use loglik_likelihood::{Model, Vcov};
use loglik_linalg::{Cholesky, Matrix, dot};
use loglik_mixed::linear::Ddf;

use crate::*;

/// Reaction on Days, where V is a function of some variance parameters.
struct Dense<F> {
    x: Matrix,
    y: Vec<f64>,
    covariance: F,
}

impl<F: Fn(&[f64], usize, usize) -> f64> Dense<F> {
    fn new(table: &Table, covariance: F) -> Self {
        let x =
            Matrix::from_columns(table.rows(), &[vec![1.0; table.rows()], numbers(table, "Days")]);
        Self { x, y: numbers(table, "Reaction"), covariance }
    }

    fn matrix(&self, at: &[f64]) -> Matrix {
        Matrix::from_fn(self.y.len(), self.y.len(), |i, j| (self.covariance)(at, i, j))
    }

    /// The restricted log-likelihood, the coefficients' covariance, and inverse(V) r.
    fn solve(&self, at: &[f64]) -> (f64, Matrix, Vec<f64>) {
        let v = Cholesky::new(&self.matrix(at)).unwrap();
        let information =
            Cholesky::new(&self.x.transposed_product(&v.solve_matrix(&self.x))).unwrap();
        let fitted = self.x.times(&information.solve(&self.x.transposed_times(&v.solve(&self.y))));
        let residuals: Vec<f64> = self.y.iter().zip(fitted).map(|(y, fitted)| y - fitted).collect();
        let solved = v.solve(&residuals);
        let constant = (self.y.len() - 2) as f64 * TAU.ln();
        (
            -0.5 * (constant
                + v.log_determinant()
                + information.log_determinant()
                + dot(&residuals, &solved)),
            information.inverse(),
            solved,
        )
    }
}

fn moved(at: &[f64], steps: &[(usize, f64)]) -> Vec<f64> {
    let mut at = at.to_vec();
    steps.iter().for_each(|&(index, step)| at[index] += step);
    at
}

#[test]
fn crossed_effects_with_weights_and_autoregressive_errors() {
    let table = with_numbers(dropouts().select(&Vec::from_iter(0..60)), "w", |row| {
        1.0 + (row % 3) as f64 / 4.0
    });
    let [days, subjects, weights, reaction] =
        ["Days", "Subject", "w", "Reaction"].map(|name| numbers(&table, name));
    let table = with_numbers(table, "Reaction", |row| {
        reaction[row] + 30.0 * (2.0 * days[row]).sin() + 9.0 * days[row] * subjects[row].sin()
    });
    let case = Case::new("Reaction ~ Days + (0 + Days | Subject) + (1 | Days)")
        .corr(Dependence::within(Kind::Ar1, "Subject").at("Days"));
    let fit = case
        .with(|case| {
            (case.spec.rows.weights, case.options.ddf) = (Some("w".into()), Some(Ddf::KenwardRoger))
        })
        .fit(&table);
    let labels = ["sd(Days | Subject)", "sd((Intercept) | Days)", "sigma", "rho"];
    let at = estimates(&fit, &labels);
    let dense = Dense::new(&table, |at: &[f64], i, j| {
        let error = at[2].powi(2) * at[3].powf((days[i] - days[j]).abs())
            / (weights[i] * weights[j]).sqrt();
        f64::from(subjects[i] == subjects[j]) * (at[0].powi(2) * days[i] * days[j] + error)
            + f64::from(days[i] == days[j]) * at[1].powi(2)
    });
    let (value, unadjusted, _) = dense.solve(&at);
    assert_near(&[loglik(&fit)], &[value], 1e-12);

    let step = |i: usize| 1e-3 * at[i];
    let corner = |i, j, a: f64, b: f64| {
        a * b * dense.solve(&moved(&at, &[(i, a * step(i)), (j, b * step(j))])).0
    };
    let bend = |i, j| {
        [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
            .map(|(a, b)| corner(i, j, a, b))
            .iter()
            .sum::<f64>()
    };
    let information =
        Matrix::from_fn(
            4,
            4,
            |i, j| if i >= j { -bend(i, j) / (4.0 * step(i) * step(j)) } else { 0.0 },
        );
    let errors = Cholesky::new(&information).unwrap().inverse();
    let found = labels.map(|label| parameter(&fit, label).std_error.unwrap().powi(2));
    assert_near(&found, &errors.diagonal(), 1e-3);

    let inverse = Cholesky::new(&dense.matrix(&at)).unwrap().inverse();
    let mut projection = inverse.clone();
    projection.add_scaled(-1.0, &inverse.product(&dense.x).around(&unadjusted));
    let weights = inverse.product(&dense.x).times(unadjusted.column(1));
    let change = |i: usize| {
        let mut change = dense.matrix(&moved(&at, &[(i, step(i))]));
        change.add_scaled(-1.0, &dense.matrix(&moved(&at, &[(i, -step(i))])));
        Vec::from_iter(change.times(&weights).iter().map(|value| value / (2.0 * step(i))))
    };
    let changes = Matrix::from_columns(60, &[0, 1, 2, 3].map(change));
    let variance =
        unadjusted[(1, 1)] + 2.0 * changes.transpose().around(&projection).product(&errors).trace();
    let df = 2.0 * unadjusted[(1, 1)].powi(2)
        / errors.quadratic_form(&changes.transposed_times(&weights));
    assert_near(&row(&fit, "Days")[1..], &[variance.sqrt(), df], 1e-3);
}

#[test]
fn the_error_of_a_prediction_joins_those_of_the_mean_and_of_every_group() {
    let table = dropouts();
    let [days, subjects] = ["Days", "Subject"].map(|name| numbers(&table, name));
    let case = Case::new("Reaction ~ Days + (1 | Subject) + (1 | Subject:I(Days > 4))");
    for case in [case.clone(), case.corr(Dependence::within(Kind::Independence, "Subject"))] {
        let (fit, model, _) = case.try_fit(&table).unwrap();
        let at: Vec<f64> =
            fit.parameters.iter().map(|found| found.summary.estimate.unwrap().powi(2)).collect();
        let dense = Dense::new(&table, |at: &[f64], i, j| {
            f64::from(subjects[i] == subjects[j])
                * (at[0] + f64::from((days[i] > 4.0) == (days[j] > 4.0)) * at[1])
                + f64::from(i == j) * at[2]
        });
        // The fitted values' errors have the covariance sigma^2 I - sigma^4 P.
        let inverse = Cholesky::new(&dense.matrix(&at)).unwrap().inverse();
        let projection =
            inverse[(7, 7)] - inverse.product(&dense.x).around(&dense.solve(&at).1)[(7, 7)];
        let (effects, row) = (model.random_effects().unwrap(), table.select(&[7]));
        let mut gradient = model.regression().unwrap().mean.basis.working_row(&dense.x.row(7));
        loglik_linalg::axpy(
            1.0,
            effects.prediction_slopes(&row).unwrap().unwrap().column(0),
            &mut gradient,
        );
        let mean =
            fit.covariance.as_ref().unwrap().select(&[0, 1], &[0, 1]).quadratic_form(&gradient);
        assert_near(
            &[mean + effects.prediction_variance(&fit.theta, &row).unwrap()[0]],
            &[at[2] * (1.0 - at[2] * projection)],
            1e-9,
        );
    }
}

#[test]
fn clustered_errors_are_the_sandwich_of_whole_clusters() {
    let table = dropouts();
    let [subjects, arms] = ["Subject", "g"].map(|name| numbers(&table, name));
    let dense = Dense::new(&table, |at: &[f64], i, j| {
        f64::from(subjects[i] == subjects[j]) * at[0] + f64::from(i == j) * at[1]
    });
    let intercept = Case::new("Reaction ~ Days + (1 | Subject)");
    let at: Vec<f64> = estimates(&intercept.fit(&table), &["sd((Intercept) | Subject)", "sigma"])
        .iter()
        .map(|sd| sd * sd)
        .collect();
    let (_, bread, solved) = dense.solve(&at);
    let scores = Matrix::from_fn(4, table.rows(), |arm, row| {
        f64::from(arms[row] == arm as f64) * solved[row]
    })
    .product(&dense.x);
    let expected = (bread.around(&scores.transposed_product(&scores))[(1, 1)] * 4.0 / 3.0).sqrt();
    for case in [
        intercept,
        Case::new("Reaction ~ Days").corr(Dependence::within(Kind::Exchangeable, "Subject")),
    ] {
        let fit = case.with(|case| case.spec.rows.clusters = vec!["g".into()]).fit(&table);
        assert_eq!(fit.vcov, Vcov::Cluster);
        assert_near(&row(&fit, "Days")[1..], &[expected], 1e-6);
    }
}
