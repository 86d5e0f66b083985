//! Fits a marginal model by estimating equations, and finds its covariance.

use loglik_correlation::{Dependence, Layout};
use loglik_likelihood::{
    Constraints, Error, Estimate, Estimator, Fit, Frame, Grouping, Independent, Method, Problem,
    Refit, Resampling, Result, Sandwich, Settings, Units, Vcov, Verdict,
};
use loglik_linalg::Matrix;
use loglik_optim::{Equations, Options, Solution, solve_equations};

use crate::equations::GroupEquations;
use crate::moments::Working;

/// Below this many groups the robust covariance is known to be too small.
const FEW_GROUPS: usize = 40;

/// A marginal model with its working correlation.
pub struct Gee {
    problem: Problem,
    working: Working,
    options: Options,
}

impl Gee {
    /// Solves the equations of `problem`, which assumes only a variance, from the fit of independent rows.
    pub fn fit(
        problem: Problem,
        dependence: &Dependence,
        settings: &Settings,
    ) -> Result<(Fit, Self)> {
        let vcov = check(&problem.frame, dependence, settings)?;
        let layout = Layout::read(dependence, &problem.frame.table)?;
        layout.check_pairs()?;
        let (groups, width) = (layout.groups().count(), problem.predictors.dimension());
        if groups < 2 {
            return Err(Error::Data(
                "estimating equations need at least two groups, and --group has one".into(),
            ));
        }
        let working = Working::new(layout);
        working.check_pairs(width)?;
        // Separation is a property of the design, so the fit of independent rows decides it.
        let (independent, _) = Independent::fit(
            problem.clone(),
            Method::Quasi,
            &Settings { vcov: None, ..settings.clone() },
        )?;
        let constraints = Constraints::parse(&settings.constraints, &independent, width)?;
        let options = Options { constraints: constraints.on_theta.clone(), ..settings.options() };
        let gee = Self { problem, working, options };
        if independent.failure().is_some() || independent.covariance.is_none() {
            let mut fit = Fit { covariance: None, df: None, vcov, ..independent };
            fit.notes.push(
                "No working correlation was estimated: the values are those of independent rows."
                    .into(),
            );
            fit.summarise(settings.level);
            return Ok((fit, gee));
        }

        let mut equations = gee.equations(None);
        let solution = solve_equations(&mut equations, &independent.theta[..width], &gee.options)
            .map_err(impossible)?;
        let mut fit = gee.problem.blank_fit(Method::Quasi);
        fit.theta = gee.complete(&mut equations, &solution);
        fit.parameters = [independent.parameters, gee.working.parameters(width + 1)].concat();
        fit.sample.groupings.extend(dependence.group.clone().map(|name| Grouping { name, groups }));
        constraints.report(&solution, &mut fit);
        let mut verdict = Verdict::new(&solution, &constraints.on_theta);
        verdict.conclude(&mut fit);
        if let Some(bread) = verdict.inverse(&solution.information, &fit) {
            gee.covariance(&equations, (&solution, &verdict), &bread, vcov, &mut fit)?;
        }
        if vcov == Vcov::Robust && groups < FEW_GROUPS {
            fit.notes.push(format!("With only {groups} groups, robust standard errors tend to be too small; --vcov mancl-derouen corrects them."));
        }
        fit.summarise(settings.level);
        Ok((fit, gee))
    }

    fn equations<'a>(&'a self, frequency: Option<&'a [f64]>) -> GroupEquations<'a> {
        let equalities =
            self.options.constraints.iter().filter(|constraint| constraint.is_equality()).count();
        GroupEquations::new(
            &self.problem,
            &self.working,
            frequency,
            self.problem.predictors.dimension().saturating_sub(equalities),
        )
    }

    /// The coefficients, the logarithm of the dispersion and the correlations, all at the solution.
    fn complete(&self, equations: &mut GroupEquations<'_>, solution: &Solution) -> Vec<f64> {
        equations.refresh(&solution.theta);
        [
            solution.theta.clone(),
            vec![equations.nuisance.dispersion.ln()],
            self.working.reported(&equations.nuisance),
        ]
        .concat()
    }

    fn covariance(
        &self,
        equations: &GroupEquations<'_>,
        (solution, verdict): (&Solution, &Verdict<'_>),
        bread: &Matrix,
        vcov: Vcov,
        fit: &mut Fit,
    ) -> Result<()> {
        let information = &solution.information;
        // Mancl and DeRouen (2001) inflate a group's residuals by inverse(I - its leverage), which
        // turns its score U into information * inverse(information without the group) * U.
        let correct = |score: Vec<f64>, share: &dyn Fn() -> Matrix| {
            let mut rest = information.clone();
            rest.add_scaled(-1.0, &share());
            Some(information.times(&verdict.inverse(&rest, fit)?.times(&score)))
        };
        let no_correction = || {
            Error::Data("one group alone determines a coefficient, so --vcov mancl-derouen does not exist; use --vcov robust".into())
        };
        let plain = equations.scores(|score, _| Some(score)).ok_or_else(no_correction)?;
        let corrected = (vcov == Vcov::ManclDerouen)
            .then(|| equations.scores(correct).ok_or_else(no_correction))
            .transpose()?;
        fit.statistics.qic = self.qic(
            &solution.theta,
            equations.nuisance.dispersion,
            &bread.around(&plain.outer_product()),
        );
        let sandwich = Sandwich {
            bread,
            parameters: verdict.free(),
            units: corrected.as_ref().unwrap_or(&plain),
            clusters: &[],
        };
        sandwich.apply(if corrected.is_some() { Vcov::Robust } else { vcov }, fit)?;
        fit.vcov = vcov;
        Ok(())
    }

    /// The deviance of independent rows, plus twice the effective number of coefficients. Counts and
    /// proportions keep a dispersion of 1, so that their models compare. Source: Pan (2001), Biometrics 57.
    fn qic(&self, theta: &[f64], dispersion: f64, robust: &Matrix) -> Option<f64> {
        let likelihood = self.problem.likelihood();
        let discrete = self
            .problem
            .regression
            .family
            .build()
            .is_ok_and(|family| family.properties().support.is_discrete());
        let unscaled =
            likelihood.deviance(theta)? + 2.0 * likelihood.expected(theta).product(robust).trace();
        Some(if discrete { unscaled } else { unscaled / dispersion })
    }
}

impl Estimator for Gee {
    fn frame(&self) -> &Frame {
        &self.problem.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        if !request.constraints.is_empty() {
            return Err(Error::Refused("estimating equations have no likelihood to profile or compare; use Wald tests and intervals".into()));
        }
        let mut equations = self.equations(request.frequency);
        let start = &request.start[..equations.dimension()];
        let solution = solve_equations(&mut equations, start, &request.options(&self.options))?;
        let theta = self.complete(&mut equations, &solution);
        Ok(Estimate { theta, ..solution.into() })
    }

    fn resampling(&self) -> Resampling<'_> {
        Resampling::Groups(self.working.layout.codes())
    }
}

/// Refuses what estimating equations cannot take, and gives the covariance in force.
fn check(frame: &Frame, dependence: &Dependence, settings: &Settings) -> Result<Vcov> {
    let vcov = settings.vcov.unwrap_or(Vcov::Robust);
    let fault = if dependence.corr.is_spatial() || dependence.cutoff.is_some() {
        "--method quasi takes --corr independence, exchangeable, ar1 or unstructured; in space use --method reml or pairwise"
    } else if dependence.group.is_none() {
        "--method quasi with --corr needs --group, since its standard errors come from independent groups"
    } else if dependence.heteroskedastic {
        "--heteroskedastic is for --method reml and ml; the robust errors of --method quasi already allow for it"
    } else if !frame.clusters.is_empty() {
        "the errors of --method quasi are already clustered by --group; leave out --cluster"
    } else if frame.frequency.is_some() {
        "--frequency could repeat either rows or whole groups, which differ under --corr; write the rows out"
    } else if !matches!(vcov, Vcov::Robust | Vcov::Model | Vcov::ManclDerouen | Vcov::Bootstrap) {
        "--method quasi with --corr takes --vcov robust, model, mancl-derouen or bootstrap"
    } else {
        return Ok(vcov);
    };
    Err(Error::Refused(fault.into()))
}

fn impossible(error: loglik_optim::Error) -> Error {
    match error {
        loglik_optim::Error::StartOutsideDomain { .. } => Error::Data(
            "the estimated working correlation is not positive definite; use a simpler --corr: independence always serves, and its standard errors still allow for the groups".into(),
        ),
        other => other.into(),
    }
}
