//! Firth's penalty, half the log-determinant of the information, under which estimates always exist.
//! Source: Firth (1993), Biometrika 80; Kosmidis and Firth (2021), Biometrika 108.

use std::sync::Arc;

use loglik_families::{Derivatives, Family, Rows, Support};
use loglik_likelihood::{
    Constraints, Criterion, Error, Estimate, Estimator, Fit, Frame, Likelihood, Method, Problem,
    Refit, Result, RowBlock, RowScores, Sandwich, Settings, Vcov, Verdict,
};
use loglik_linalg::{Cholesky, Matrix};
use loglik_optim::{Objective, Options, Order, Solution, Sums, maximise};

/// The multiples of the estimate from which other maxima are sought.
const STEEPNESS: [f64; 5] = [0.0, 1.0, 2.0, 4.0, 8.0];

/// A binomial or Poisson regression under Firth's penalty.
pub struct Firth {
    problem: Problem,
    /// The family's own derivatives, but for fractional responses too.
    fractional: Arc<dyn Family>,
    options: Options,
}

impl Firth {
    /// Maximises the log-likelihood plus half the log-determinant of X'WX.
    pub fn fit(problem: Problem, settings: &Settings) -> Result<(Fit, Self)> {
        let discrete =
            matches!(problem.family.properties().support, Support::Count | Support::Proportion);
        let fractional =
            problem.family.quasi().filter(|_| discrete && problem.predictors.count() == 1);
        let fractional = fractional.ok_or_else(|| {
            Error::Refused(
                "--penalty firth is for plain binomial and Poisson models; use --penalty ridge, or --bias-correct".into(),
            )
        })?;
        let vcov = problem.frame.vcov(settings.vcov, Vcov::Expected)?;
        let mut fit = problem.blank_fit(Method::Ml);
        let constraints =
            Constraints::parse(&settings.constraints, &fit, problem.predictors.dimension())?;
        // The curvature leaves out how the leverages change, so convergence is only linear.
        let options = Options {
            constraints: constraints.on_theta.clone(),
            max_iterations: 500,
            ..settings.options()
        };
        let firth = Self { problem, fractional, options };

        let likelihood = firth.problem.likelihood();
        let start = fit.start_at(&likelihood.start(), &settings.start)?;
        let solution = firth.solve(likelihood, &start, &firth.options)?;
        fit.theta.clone_from(&solution.theta);
        fit.criterion = Criterion::Objective { value: solution.value };
        fit.statistics.deviance = likelihood.deviance(&fit.theta);
        constraints.report(&solution, &mut fit);
        let mut verdict = Verdict::new(&solution, &constraints.on_theta);
        verdict.conclude(&mut fit);
        let information = match vcov {
            Vcov::Observed => {
                likelihood.evaluate(&fit.theta, Order::Hessian).information.unwrap_or_default()
            }
            _ => likelihood.expected(&fit.theta),
        };
        if let Some(bread) = verdict.inverse(&information, &fit) {
            let units = &RowScores { likelihood, theta: &solution.theta, dispersion: 1.0 };
            let clusters = &firth.problem.frame.clusters;
            Sandwich { bread: &bread, parameters: verdict.free(), units, clusters }
                .apply(vcov, &mut fit)?;
        }
        fit.notes.push(
            "Under Firth's penalty, prefer --ci profile to Wald intervals where data are sparse."
                .into(),
        );
        fit.summarise(settings.level);
        Ok((fit, firth))
    }

    fn solve(
        &self,
        likelihood: Likelihood<'_>,
        start: &[f64],
        options: &Options,
    ) -> Result<Solution> {
        let shift = self.problem.regression.mean.basis.log_determinant_shift();
        Ok(maximise(
            &Penalised { likelihood, fractional: self.fractional.as_ref(), shift },
            start,
            options,
        )?)
    }
}

impl Estimator for Firth {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        let mut likelihood = self.problem.likelihood();
        likelihood.frequency = request.frequency.or(likelihood.frequency);
        Ok(self.solve(likelihood, request.start, &request.options(&self.options))?.into())
    }

    /// Near separation, steeper fits leave the information to other rows, and each has its own maximum.
    fn search(&self, request: &Refit<'_>) -> Option<Estimate> {
        let ends = loglik_blocks::map(STEEPNESS.len(), |index| {
            let start = Vec::from_iter(request.start.iter().map(|x| STEEPNESS[index] * x));
            self.refit(&Refit { start: &start, ..*request }).ok().filter(|end| end.converged)
        });
        ends.into_iter()
            .flatten()
            .reduce(|best, end| if end.value > best.value { end } else { best })
    }
}

struct Penalised<'a> {
    likelihood: Likelihood<'a>,
    fractional: &'a dyn Family,
    /// Restates the determinant in the design's own columns.
    shift: f64,
}

impl Penalised<'_> {
    /// Adds the penalty's share to each row's first and second derivatives.
    fn adjust(&self, block: &mut RowBlock<'_>, covariance: &Matrix) {
        let (family, link) = (self.likelihood.family, self.likelihood.family.link());
        let inverses: Vec<[f64; 4]> =
            block.eta[0].iter().map(|&eta| link.inverse_derivatives(eta)).collect();
        let means: Vec<f64> = inverses.iter().map(|inverse| inverse[0]).collect();
        // The derivatives are linear in the response, so at its mean they are their own expectations.
        let mut at_mean = Derivatives::default();
        self.fractional.evaluate(Rows { y: &means, ..block.response }, block.eta, 3, &mut at_mean);
        let variances = block.loaded.block(0).bilinear_forms(covariance, block.loaded.block(0));
        let has_trials = family.properties().support == Support::Proportion;
        for (row, [_, slope, bend, _]) in
            inverses.into_iter().enumerate().filter(|(_, inverse)| inverse[1] != 0.0)
        {
            let weight = -at_mean.second(0, 0)[row];
            let weight_slope = 0.5 * (weight * bend / slope - at_mean.third(0, 0, 0)[row]);
            block.derivatives.get_mut(&[0])[row] += 0.5 * variances[row] * weight_slope;
            if has_trials {
                // The penalty acts like as many more trials as the row has leverage.
                block.derivatives.get_mut(&[0, 0])[row] -=
                    variances[row] * weight * weight / block.response.row(row).weight;
            }
        }
    }
}

impl Objective for Penalised<'_> {
    fn dimension(&self) -> usize {
        self.likelihood.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let Some(factor) = Cholesky::new(&self.likelihood.expected(theta)) else {
            return Sums::outside();
        };
        let covariance = (order > Order::Value).then(|| factor.inverse());
        let mut sums = self.likelihood.accumulate(theta, order, |sums, mut block| {
            self.likelihood.family.evaluate(block.response, block.eta, 2, block.derivatives);
            covariance.iter().for_each(|covariance| self.adjust(&mut block, covariance));
            sums.add(block.loaded, block.derivatives, block.frequency);
        });
        sums.value += 0.5 * (factor.log_determinant() + self.shift);
        if sums.is_finite() { sums } else { Sums::outside() }
    }

    fn expected_information(&self, theta: &[f64]) -> Option<Matrix> {
        self.likelihood.expected_information(theta)
    }
}
