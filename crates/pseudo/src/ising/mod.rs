//! Ising networks: P(x) is proportional to exp(sum of t_j x_j + sum over pairs of w_jk x_j x_k),
//! for nodes x that are 0 or 1.

mod besag;
mod exact;
mod nodes;
mod patterns;
mod scores;

use std::sync::Arc;

use loglik_families::{Family, FamilySpec, Kind};
use loglik_likelihood::{
    Code, Constraints, Criterion, Error, Estimate, Estimator, Fit, Formulas, Frame, Method,
    Network, Refit, Result, Sandwich, Separation, Settings, Vcov, Verdict, listed,
};
use loglik_linalg::{Matrix, dot};
use loglik_optim::{Objective, Options, Order, Sums, maximise, restricted_covariance};
use loglik_table::Table;

pub use nodes::Nodes;

use besag::Conditionals;
use exact::Exact;
use patterns::Patterns;
use scores::{Scores, Source};

/// A direction of separation moves a sum of its entries, which are near 1, by more than this or not at all.
const MOVES: f64 = 1e-7;

/// An Ising network with its rows.
pub struct Ising {
    frame: Frame,
    patterns: Patterns,
    family: Arc<dyn Family>,
    method: Method,
    options: Options,
    /// The directions in which the estimate runs off.
    separated: Vec<Vec<f64>>,
}

/// What is maximised.
enum Principle<'a> {
    Conditionals(Conditionals<'a>),
    Exact(Exact<'a>),
}

/// The criterion in the limit of any separation. It is flat along the directions of that, so a
/// penalty picks one point of the ridge and changes no finite estimate.
struct Limit<'a> {
    principle: Principle<'a>,
    separated: &'a [Vec<f64>],
}

impl Ising {
    /// Fits `cbind(a, b, c) ~ 1` by [`Method::Pseudo`], or by [`Method::Ml`] for up to 20 nodes.
    pub fn fit(
        formulas: &Formulas,
        table: &Table,
        method: Method,
        settings: &Settings,
    ) -> Result<(Fit, Nodes, Self)> {
        let expressions = nodes::expressions(formulas, method)?;
        let frame = formulas.frame(table)?;
        let vcov = covariance_kind(&frame, method, settings.vcov)?;
        let nodes = Nodes::learn(expressions, &frame.table)?;
        let states: Vec<_> = nodes.states(&frame.table)?.into_iter().flatten().collect();
        let patterns = Patterns::new(expressions.len(), &states);

        let mut fit = Fit::new(method, Vec::new(), Criterion::Equations, frame.sample());
        fit.coefficients = nodes.coefficients();
        fit.notes.extend(frame.note());
        let constraints = Constraints::parse(&settings.constraints, &fit, fit.coefficients.len())?;
        let options = Options { constraints: constraints.on_theta.clone(), ..settings.options() };
        let family = FamilySpec::new(Kind::Binomial).build()?;
        let mut network = Self { frame, patterns, family, method, options, separated: Vec::new() };
        let (start, separation) = match network.limit(None).principle {
            Principle::Conditionals(conditionals) => {
                conditionals.examine(&nodes.names(), &constraints.on_theta)?
            }
            Principle::Exact(exact) => {
                (vec![0.0; fit.coefficients.len()], exact.separation(&constraints.on_theta)?)
            }
        };
        network.separated = separation.iter().flat_map(Separation::directions).cloned().collect();
        let start = fit.start_at(&start, &settings.start)?;
        network.estimate(&start, separation, (&constraints, vcov), &mut fit)?;
        fit.summarise(settings.level);
        Ok((fit, nodes, network))
    }

    fn estimate(
        &self,
        start: &[f64],
        separation: Option<Separation>,
        (constraints, vcov): (&Constraints, Vcov),
        fit: &mut Fit,
    ) -> Result<()> {
        let limit = self.limit(None);
        let solution = maximise(&limit, start, &self.options)?;
        fit.theta.clone_from(&solution.theta);
        constraints.report(&solution, fit);
        let mut verdict = Verdict::new(&solution, &self.options.constraints);
        if let Some(separation) = separation {
            verdict.separate(separation, fit);
            explain_separation(fit);
        }
        verdict.conclude(fit);
        let (value, parameters) = (solution.value, verdict.free());
        let source = match &limit.principle {
            Principle::Conditionals(conditionals) => {
                fit.criterion = Criterion::Objective { value };
                let basis =
                    if vcov == Vcov::Bootstrap { "the bootstrap" } else { "Godambe's sandwich" };
                fit.notes.push(format!(
                    "The objective is Besag's sum of each node's log probability given the others, and is not a \
                     log-likelihood. Inference rests on {basis}, which needs only independent rows or clusters."
                ));
                Source::Residuals(conditionals.residuals(&solution.theta))
            }
            Principle::Exact(exact) => {
                fit.criterion =
                    Criterion::Likelihood { loglik: value, parameters: parameters as f64 };
                fit.notes.push("Inference rests on the exact likelihood, summed over every state of the network.".into());
                Source::Means(exact.means(&solution.theta))
            }
        };
        let bread = restricted_covariance(
            &solution.information,
            &self.options.constraints,
            &solution.active,
        );
        let Some(bread) = &bread.filter(|_| solution.converged()) else { return Ok(()) };
        // The information is as large as each of the sandwich's own matrices.
        drop(solution);
        let units = &Scores::new(&self.patterns, &self.frame, source);
        Sandwich { bread, parameters, units, clusters: &self.frame.clusters }.apply(vcov, fit)
    }

    fn limit(&self, frequency: Option<&[f64]>) -> Limit<'_> {
        let counts = self.patterns.counts(&self.frame, frequency, 1);
        let principle = if self.method == Method::Ml {
            let mut exact = Exact::new(&self.patterns, counts);
            exact.drop_separated(&self.separated);
            Principle::Exact(exact)
        } else {
            let mut conditionals = Conditionals::new(&self.patterns, self.family.as_ref(), counts);
            conditionals.drop_separated(&self.separated);
            Principle::Conditionals(conditionals)
        };
        Limit { principle, separated: &self.separated }
    }
}

impl Limit<'_> {
    fn objective(&self) -> &dyn Objective {
        match &self.principle {
            Principle::Conditionals(conditionals) => conditionals,
            Principle::Exact(exact) => exact,
        }
    }
}

impl Objective for Limit<'_> {
    fn dimension(&self) -> usize {
        self.objective().dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let mut sums = self.objective().evaluate(theta, order);
        for direction in self.separated {
            let along = dot(direction, theta);
            sums.value -= 0.5 * along * along;
            loglik_linalg::axpy(-along, direction, &mut sums.gradient);
            if let Some(information) = &mut sums.information {
                add_square(information, direction);
            }
        }
        sums
    }
}

/// Adds dd' for a d that is mostly zeros.
fn add_square(information: &mut Matrix, direction: &[f64]) {
    for (column, &entry) in direction.iter().enumerate().filter(|(_, entry)| **entry != 0.0) {
        loglik_linalg::axpy(entry, direction, information.column_mut(column));
    }
}

impl Estimator for Ising {
    fn frame(&self) -> &Frame {
        &self.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        let options = request.options(&self.options);
        Ok(maximise(&self.limit(request.frequency), request.start, &options)?.into())
    }

    fn score(&self, theta: &[f64]) -> Option<Sums> {
        (self.method == Method::Ml).then(|| self.limit(None).evaluate(theta, Order::Hessian))
    }
}

fn covariance_kind(frame: &Frame, method: Method, asked: Option<Vcov>) -> Result<Vcov> {
    match frame.vcov(asked, if method == Method::Ml { Vcov::Observed } else { Vcov::Robust })? {
        naive if naive.is_model_based() && method != Method::Ml => Err(Error::Refused(format!(
            "--vcov {naive} would take a row's conditionals for independent observations, which they are not: leave \
             it out for Godambe's sandwich, or use --cluster, --vcov bootstrap or --method ml"
        ))),
        kind => Ok(kind),
    }
}

/// Restates the remedies for a network.
fn explain_separation(fit: &mut Fit) {
    for found in fit.diagnostics.iter_mut().filter(|found| found.code == Code::Separation) {
        found.message = format!(
            "No finite estimate exists for {}, since some combination of those nodes never occurs. Any other terms \
             are shown at their limits. Merge or drop the nodes concerned, or fix a weight with --constraint.",
            listed(&found.terms)
        );
    }
}
