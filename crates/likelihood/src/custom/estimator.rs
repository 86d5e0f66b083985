//! Fits a user's likelihood, by maximum likelihood or by nonlinear least squares.

use loglik_formula::{Expr, drop_missing};
use loglik_linalg::Pass;
use loglik_optim::{Objective, Options, Order, Search, Solution, Starts, Status, Sums, maximise};
use loglik_table::Table;

use super::blame::Blame;
use super::compiler::{Node, Summand};
use super::language::{Meaning, Names};
use super::objective::Total;
use super::spec::parameter_names;
use super::squares::{Normal, Profiled, Squares, check_sigma_is_free};
use super::terms::{Pairs, Terms};
use super::{CustomModel, CustomSpec};
use crate::{
    Coefficient, Constraints, Criterion, Error, Estimand, Estimate, Estimator, Fit, Frame, Method,
    Refit, Resampling, Result, RowChoice, Settings, listed,
};

/// The number of starts unless the user gives one.
const STARTS: usize = 8;

/// A user's likelihood with its rows.
pub struct Custom {
    pub(super) frame: Frame,
    pub(super) terms: Terms,
    pub(super) constraints: Constraints,
    pub(super) squares: Option<Squares>,
    /// The log-likelihood, or minus half the squared residual.
    summand: Summand,
    bonus: Option<Summand>,
    pub(super) options: Options,
    dimension: usize,
}

impl Custom {
    /// Fits `spec` to the chosen `rows` of `table`, from the parameters in `settings.start`.
    pub fn fit(
        spec: &CustomSpec,
        rows: &RowChoice,
        method: Option<Method>,
        settings: &Settings,
        table: &Table,
    ) -> Result<(Fit, CustomModel, Custom)> {
        let (parameters, method) = (parameter_names(settings), spec.method(method, rows)?);
        let names = Names::new(spec, &parameters, table.names())?;
        let meaning = Meaning::new(&names, rows.weights.as_deref())?;
        check_parameters(&meaning, &parameters)?;
        let groups =
            spec.pairs.as_deref().map(|name| table.column(name).map(|_| Expr::column(name)));
        let groups = groups.transpose()?;
        let frame = Frame::new(
            table,
            rows,
            || names.columns.clone(),
            |table| {
                Ok(drop_missing(
                    meaning.inputs.iter().map(|input| &input.expr).chain(&groups),
                    table,
                )?)
            },
        )?;
        let (model, mut terms) = CustomModel::learn(
            spec,
            &parameters,
            rows.weights.as_ref(),
            &names,
            &meaning,
            &frame.table,
        )?;
        if let Some(name) = &spec.pairs {
            terms.pairs = Some(Pairs::new(name, &frame.table.factor(name)?)?);
        }

        let start: Vec<f64> = settings.start.iter().map(|&(_, value)| value).collect();
        let mut fit = Fit::new(method, start.clone(), Criterion::Equations, frame.sample());
        let coefficient =
            |(j, name)| Coefficient::new(Coefficient::MEAN, name, Estimand::linear(vec![(j, 1.0)]));
        fit.coefficients = parameters.iter().enumerate().map(coefficient).collect();
        fit.notes.extend(frame.note());
        let vcov = spec.vcov(method, settings.vcov, &frame)?;
        let (custom, outputs) = Custom::compile(&meaning, frame, terms, &fit, settings)?;

        let count = settings.starts.unwrap_or(STARTS);
        let starts = Starts { count, seed: settings.seed, ..Starts::default() };
        let mut search = custom.search(&start, &starts).map_err(|error| match error {
            loglik_optim::Error::StartOutsideDomain { theta } => {
                let (terms, table) = (&custom.terms, &custom.frame.table);
                Blame { meaning: &meaning, terms, table, theta: &theta, parameters: &parameters }
                    .refusal(&outputs)
            }
            other => other.into(),
        })?;
        if !search.best.converged()
            && let Some(other) = custom.through_squares(&meaning, &fit, settings, &starts)
            && other.best.value > search.best.value - 1e-6
        {
            search = other;
        }
        custom.report(spec, search, vcov, &mut fit)?;
        if meaning.has_corners {
            super::findings::blame_corners(&mut fit);
        }
        fit.summarise(settings.level);
        Ok((fit, model, custom))
    }

    /// Also gives the nodes of `meaning` that must be finite.
    fn compile(
        meaning: &Meaning,
        frame: Frame,
        mut terms: Terms,
        fit: &Fit,
        settings: &Settings,
    ) -> Result<(Custom, Vec<Node>)> {
        let (mut graph, mut outputs) = (meaning.graph.clone(), meaning.outputs());
        let (mut options, dimension) = (settings.options(), fit.theta.len());
        let constraints = Constraints::parse(&settings.constraints, fit, dimension)?;
        options.constraints.clone_from(&constraints.on_theta);
        options.max_iterations = 500;
        let (summand, squares) = if fit.method == Method::LeastSquares {
            // A narrow, curved valley takes many short steps, and they converge only linearly.
            options =
                Options { trust_region: true, max_iterations: 1500, tolerance: 1e-16, ..options };
            let normal = Normal::of(meaning, &constraints)?;
            outputs = vec![normal.response, normal.mean];
            let (exact, squares) = normal.compile(&mut graph, &mut terms, &frame)?;
            (exact, Some(squares))
        } else {
            terms.store(&mut graph, &[meaning.loglik]);
            (Summand::new(&mut graph, meaning.loglik)?, None)
        };
        let bonus = meaning.penalty.map(|penalty| graph.scale(-1.0, penalty));
        let bonus = bonus.map(|bonus| Summand::new(&mut graph, bonus)).transpose()?;
        Ok((
            Custom { frame, terms, constraints, squares, summand, bonus, options, dimension },
            outputs,
        ))
    }

    /// The objective with its exact curvature, counting each row `frequency` times if that is given.
    pub(super) fn exact<'a>(&'a self, frequency: Option<&'a [f64]>) -> Total<'a> {
        let nobs = frequency.map_or(self.frame.nobs(), loglik_linalg::sum);
        Total {
            dimension: self.dimension,
            summand: &self.summand,
            terms: &self.terms,
            frequency: frequency.or(self.frame.frequency.as_deref()),
            bonus: self.bonus.as_ref(),
            profiled: self.squares.as_ref().map(|squares| Profiled { nobs, ..squares.profiled }),
            pass: Pass::over(self.terms.count()),
        }
    }

    /// The same with the curvature that the method steps by.
    pub(super) fn working<'a>(&'a self, frequency: Option<&'a [f64]>) -> Total<'a> {
        let summand = self.squares.as_ref().map_or(&self.summand, |squares| &squares.gauss_newton);
        Total { summand, ..self.exact(frequency) }
    }

    fn search(&self, start: &[f64], starts: &Starts) -> Result<Search, loglik_optim::Error> {
        let mut search = self.working(None).search(start, starts, &self.options)?;
        if self.squares.is_some() && !search.best.converged() {
            // Measured by curvature, a step can throw a weak parameter onto a plateau. Measured by
            // relative change it takes another path.
            let sizes = start.iter().map(|&x| if x == 0.0 { 1.0 } else { 0.1 * x.abs() }).collect();
            let options = Options { sizes: Some(sizes), ..self.options.clone() };
            let other = self.working(None).search(start, starts, &options)?;
            if other.best.value > search.best.value + 1e-6 {
                search = other;
            }
        }
        search.best = self.finished(search.best, None, &self.options);
        Ok(search)
    }

    /// The most likely mean of a normal response is that of least squares, whose steps are surer
    /// from a poor start. `fit` still holds the start.
    fn through_squares(
        &self,
        meaning: &Meaning,
        fit: &Fit,
        settings: &Settings,
        starts: &Starts,
    ) -> Option<Search> {
        if fit.method != Method::Ml || self.bonus.is_some() {
            return None;
        }
        let as_squares = Fit { method: Method::LeastSquares, ..fit.clone() };
        let (frame, terms) = (self.frame.clone(), self.terms.clone());
        let (squares, _) = Custom::compile(meaning, frame, terms, &as_squares, settings).ok()?;
        let least = squares.search(&fit.theta, starts).ok()?.best;
        let mut theta = Some(least).filter(Solution::converged)?.theta;
        squares.working(None).set_sigma(&mut theta, 0)?;
        self.search(&theta, &Starts::default()).ok()
    }

    /// Gauss and Newton's curvature is blind to saddles, and slow where residuals are large. Where
    /// it has failed, the exact one goes on.
    fn finished(
        &self,
        solution: Solution,
        frequency: Option<&[f64]>,
        options: &Options,
    ) -> Solution {
        if self.squares.is_none() || solution.converged() {
            return solution;
        }
        let Ok(further) = maximise(&self.exact(frequency), &solution.theta, options) else {
            return solution;
        };
        if further.value < solution.value + 1e-6 && solution.status == Status::Singular {
            return solution;
        }
        further.after(solution)
    }
}

impl Estimator for Custom {
    fn frame(&self) -> &Frame {
        &self.frame
    }

    fn refit(&self, request: &Refit<'_>) -> Result<Estimate> {
        let options = request.options(&self.options);
        if let Some(squares) = &self.squares {
            check_sigma_is_free(request.constraints, squares.profiled.sigma)?;
        }

        let total = self.working(request.frequency);
        let solution = match maximise(&total, request.start, &options) {
            Ok(solution) => self.finished(solution, request.frequency, &options),
            Err(loglik_optim::Error::StartOutsideDomain { theta }) => {
                return Ok(Estimate { theta, value: None, converged: false });
            }
            Err(other) => return Err(other.into()),
        };
        let along_edge = super::edges::follow(&total, &solution, request.start, &options);
        let mut solution = along_edge.map_or(solution, |(solution, _)| solution);
        let free = (self.dimension - 1).saturating_sub(solution.active.len());
        total.set_sigma(&mut solution.theta, free);
        Ok(solution.into())
    }

    fn resampling(&self) -> Resampling<'_> {
        self.terms.pairs.as_ref().map_or(Resampling::Rows, |pairs| Resampling::Groups(&pairs.codes))
    }

    fn score(&self, theta: &[f64]) -> Option<Sums> {
        let plain = self.terms.pairs.is_none() && self.bonus.is_none();
        plain.then(|| self.working(None).evaluate(theta, Order::Hessian))
    }
}

fn check_parameters(meaning: &Meaning, parameters: &[String]) -> Result<()> {
    if parameters.is_empty() {
        return Err(Error::Refused(
            "there is nothing to estimate; name the parameters in --start, as in --start a=0,b=1"
                .into(),
        ));
    }
    let used = meaning.graph.parameters(&meaning.outputs());
    let unused: Vec<&String> =
        (0..parameters.len()).filter(|j| !used.contains(j)).map(|j| &parameters[j]).collect();
    if !unused.is_empty() {
        let unused = listed(&unused);
        return Err(Error::Refused(format!(
            "the likelihood does not depend on {unused}; take that out of --start"
        )));
    }
    Ok(())
}
