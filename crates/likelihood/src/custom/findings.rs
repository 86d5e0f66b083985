//! What the end of a search says of a user's likelihood: diagnostics, criterion and covariance.

use loglik_optim::{Constraint, Order, Search, Solution, Status};

use super::objective::Scores;
use super::{Custom, CustomSpec, edges};
use crate::{
    Code, Criterion, FEW_UNITS, Fit, Grouping, Result, Sandwich, Vcov, Verdict, counted_noun,
    listed,
};

/// An estimate this many standard errors from zero is resolved only by rounding error.
const UNRESOLVED: f64 = 1e14;
/// Log-likelihoods this close are equal for any purpose.
const SAME_HEIGHT: f64 = 1e-4;

impl Custom {
    /// Fills in `fit`, whose `theta` is still the start.
    pub(super) fn report(
        &self,
        spec: &CustomSpec,
        search: Search,
        vcov: Vcov,
        fit: &mut Fit,
    ) -> Result<()> {
        report_rivals(&search, fit);
        let (mut solution, mut constraints) = self.along_edges(search.best, fit);
        if self.squares.is_none() && is_spike(&solution) {
            solution.status = Status::Unbounded;
        }
        self.constraints.report(&solution, fit);
        if let Some(squares) = &self.squares {
            let sigma = squares.profiled.sigma;
            solution.active.push(constraints.len());
            constraints.push(Constraint::bound(fit.theta.len(), sigma, 0.0, 0.0));
        }
        fit.theta.clone_from(&solution.theta);
        let mut verdict = Verdict::new(&solution, &constraints);
        verdict.conclude(fit);
        reword(&solution, fit);
        let (free, value) = (verdict.free(), solution.value);
        // A parameter on an edge that the user did not set was still estimated.
        let edges = fit.diagnostics.iter().filter(|found| found.code == Code::Boundary);
        let parameters = (free + edges.map(|found| found.terms.len()).sum::<usize>()) as f64;
        fit.criterion = match (&spec.pairs, &spec.subtract) {
            _ if solution.status == Status::Unbounded => Criterion::Equations,
            (None, None) => Criterion::Likelihood { loglik: value, parameters },
            _ => Criterion::Objective { value },
        };
        if !self.report_assumptions(spec, fit) {
            return Ok(());
        }
        let (mut information, mut factor) = (solution.information.clone(), 1.0);
        if self.squares.is_some() {
            let Some(variance) = self.report_squares(free, fit) else { return Ok(()) };
            let total = if vcov == Vcov::Observed { self.exact(None) } else { self.working(None) };
            factor = 1.0 / variance;
            information = total.sums(&fit.theta, Order::Hessian).information.unwrap_or(information);
            information.scale(factor);
        }
        let Some(bread) = verdict.inverse(&information, fit) else { return Ok(()) };
        let units = &Scores { total: self.exact(None), theta: &solution.theta, factor };
        Sandwich { bread: &bread, parameters: free, units, clusters: &self.frame.clusters }
            .apply(vcov, fit)
    }

    /// The maximum on the edge of the domain if the climb stalled there, with its constraints.
    fn along_edges(&self, solution: Solution, fit: &mut Fit) -> (Solution, Vec<Constraint>) {
        let own = &self.constraints.on_theta;
        let followed = edges::follow(&self.exact(None), &solution, &fit.theta, &self.options);
        let Some((solution, constraints)) = followed else { return (solution, own.clone()) };
        let edges = solution.active.iter().filter(|&&index| index >= own.len());
        let held: Vec<usize> =
            edges.filter_map(|&index| constraints[index].sole_parameter()).collect();
        held.iter().for_each(|&j| fit.coefficients[j].on_bound = true);
        let terms: Vec<String> = held.iter().map(|&j| fit.coefficients[j].name()).collect();
        if !terms.is_empty() {
            let message = format!(
                "The maximum is on the edge of the range of {}, beyond which the likelihood is not \
                 defined. The other standard errors take that as fixed.",
                listed(&terms)
            );
            fit.diagnose(Code::Boundary, message, terms);
        }
        (solution, constraints)
    }

    /// Says what the standard errors rest on, and whether there can be any.
    fn report_assumptions(&self, spec: &CustomSpec, fit: &mut Fit) -> bool {
        if spec.subtract.is_some() {
            let note = "Standard errors include the penalty's curvature, and leave out its bias.";
            fit.notes.push(note.into());
        }
        let Some((name, pairs)) = spec.pairs.as_ref().zip(self.terms.pairs.as_ref()) else {
            return true;
        };
        fit.sample.groupings.push(Grouping { name: name.clone(), groups: pairs.groups() });
        let paired = (0..pairs.groups()).filter(|&g| pairs.before(g + 1) > pairs.before(g)).count();
        let (terms, groups) = (counted_noun(pairs.count(), "pair"), counted_noun(paired, "group"));
        let caveat = match paired {
            1 => " Standard errors need several independent groups.",
            ..FEW_UNITS => " With so few groups, standard errors tend to be too small.",
            _ => "",
        };
        fit.notes.push(format!("The sum is over {terms} in {groups}.{caveat}"));
        paired > 1
    }

    /// Reports the residuals of least squares, and gives their variance if they have one.
    fn report_squares(&self, free: usize, fit: &mut Fit) -> Option<f64> {
        let total = self.working(None);
        let (squares, mut loglik) = total.set_sigma(&mut fit.theta, free)?;
        let count = |row: usize| total.frequency.map_or(1.0, |counts| counts[row]);
        for (row, weight) in self.frame.weights.iter().flat_map(|all| all.iter().enumerate()) {
            loglik += 0.5 * count(row) * weight.ln();
        }
        let df = self.frame.nobs() - free as f64;
        fit.statistics.deviance = Some(squares);
        if df <= 0.0 || total.profiled.is_some_and(|profiled| profiled.is_rounding(squares)) {
            fit.criterion = Criterion::Equations;
            fit.notes
                .push("No residual variation is left, so there are no standard errors.".into());
            return None;
        }
        fit.criterion = Criterion::Likelihood { loglik, parameters: (free + 1) as f64 };
        fit.df = Some(df);
        Some(squares / df)
    }
}

/// Whether a climb ended only because rounding error blunted a spike.
fn is_spike(solution: &Solution) -> bool {
    let Solution { theta, information, .. } = solution;
    (0..theta.len()).any(|j| theta[j].abs() * information[(j, j)].abs().sqrt() > UNRESOLVED)
}

fn report_rivals(search: &Search, fit: &mut Fit) {
    let mut values: Vec<f64> =
        search.maxima.iter().filter(|end| end.converged()).map(|end| end.value).collect();
    let found = values.len();
    values.dedup_by(|lower, higher| *higher - *lower <= SAME_HEIGHT + 1e-10 * higher.abs());
    if !search.best.converged() {
        return;
    }
    if values.len() > 1 {
        fit.note_maxima(values);
    } else if found > 1 {
        fit.notes.push(
            "Other values of the parameters fit exactly as well, as when labels or signs switch; \
             a --constraint can choose among them."
                .into(),
        );
    }
    match search.beyond.as_ref().map(|end| end.status) {
        Some(Status::Unbounded) => fit.notes.push(
            "From another start the likelihood grows without limit, as a mixture's does when one \
             component narrows to a point. The highest proper maximum is reported."
                .into(),
        ),
        Some(_) => {
            let message = "From another start the likelihood rose above this maximum without \
                           reaching one, so this is only a local maximum. Rule that region out \
                           with --constraint, or try other values in --start.";
            fit.diagnose(Code::MultipleMaxima, message, Vec::new());
        }
        None => {}
    }
}

/// Puts the remedies that suit a user's own likelihood in place of those for a regression.
fn reword(solution: &Solution, fit: &mut Fit) {
    for diagnostic in &mut fit.diagnostics {
        match diagnostic.code {
            Code::Separation => {
                diagnostic.message = format!(
                    "No finite estimate exists for {}: the likelihood rises to its limit only at \
                     infinity. Any other parameters are shown at their limits. Write the limiting \
                     model itself, or add a --constraint or a penalty with --subtract.",
                    listed(&diagnostic.terms)
                );
            }
            Code::NotIdentified => diagnostic.message.push_str(
                " A poor start can also end on such a ridge, so try other values in --start.",
            ),
            Code::NotConverged if solution.at_edge => {
                diagnostic.message =
                    "The climb stopped where the likelihood ceases to be defined, \
                                      so these are not estimates. State that edge with \
                                      --constraint, or try other values in --start."
                        .into();
            }
            _ => {}
        }
    }
}

/// Adds the likely cause of a failure in a likelihood that is not smooth.
pub(super) fn blame_corners(fit: &mut Fit) {
    let failed = |code: &Code| matches!(code, Code::NotConverged | Code::NotIdentified);
    if let Some(code) = fit.diagnostics.iter().map(|found| found.code).find(failed) {
        let message = "A parameter is in abs(), pmax() or a comparison, and at such a corner or jump \
                       there is no slope to follow. Smooth it: sqrt(x^2 + 1e-4) for abs(x), or \
                       plogis(x / 0.01) for x > 0.";
        fit.diagnose(code, message, Vec::new());
    }
}
