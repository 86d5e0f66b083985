//! Scoring for estimating equations, which have no value to climb.
//!
//! Refreshing nuisance values between steps makes convergence linear, so steady steps are
//! extrapolated. Source: Irons and Tuck (1969), International Journal for Numerical Methods in
//! Engineering 1, 275-277.

use loglik_linalg::{Matrix, dot};

use crate::active_set::Direction;
use crate::constraint::{equalities, moved, project, room};
use crate::curvature::{Precision, Repaired, scales};
use crate::executor::{self, Advance, Method, Taken};
use crate::solution::check_size;
use crate::stopping::{Drift, Idleness, Levels};
use crate::vector::{all_finite, along, difference, within};
use crate::{Error, Options, Solution, Status, StepKind};

const MAX_HALVINGS: i32 = 30;

/// Estimating equations at a point. The score is divided by any dispersion, so that its variance
/// is near the sensitivity and the stopping rule has no units.
#[derive(Clone, Debug)]
pub enum Update {
    /// The solver finds the step, within any constraints.
    Scoring {
        /// The estimating function.
        score: Vec<f64>,
        /// Minus its expected derivative: symmetric and positive definite.
        sensitivity: Matrix,
    },
    /// The equations find their own step, as when the sensitivity is large and sparse.
    Step {
        /// The estimating function.
        score: Vec<f64>,
        /// The inverse of the sensitivity times the score.
        step: Vec<f64>,
    },
}

/// Equations to solve for the parameters, given nuisance values that depend on them.
pub trait Equations {
    /// The number of parameters.
    fn dimension(&self) -> usize;

    /// Estimates the nuisance values at `theta`. It is called before every update, and returns
    /// false outside the domain.
    fn refresh(&mut self, _theta: &[f64]) -> bool {
        true
    }

    /// The equations at `theta`, or `None` outside the domain.
    fn update(&self, theta: &[f64]) -> Option<Update>;

    /// Whether steps may be extrapolated. That needs the nuisance values to depend on `theta`
    /// alone, and not on the path to it.
    fn accelerate(&self) -> bool {
        true
    }
}

/// Solves `equations` from `start`. The solution's value is NaN, and its information is the
/// sensitivity, or empty if the equations find their own steps.
pub fn solve_equations(
    equations: &mut dyn Equations,
    start: &[f64],
    options: &Options,
) -> Result<Solution, Error> {
    check_size("the start", start.len(), equations.dimension())?;
    let theta = project(start, &options.constraints)?;
    let Some(point) = Point::new(equations, theta.clone(), options) else {
        return Err(Error::StartOutsideDomain { theta });
    };
    let scoring = Scoring {
        scale: scales(&point.sensitivity),
        equations,
        options,
        point,
        previous: None,
        idleness: Idleness::new(),
        drift: Drift::default(),
    };
    executor::run(scoring, options.max_iterations, options.trace)
}

struct Point {
    theta: Vec<f64>,
    score: Vec<f64>,
    sensitivity: Matrix,
    direction: Direction,
    flat: Vec<Vec<f64>>,
}

impl Point {
    fn new(equations: &mut dyn Equations, theta: Vec<f64>, options: &Options) -> Option<Point> {
        if !all_finite(&theta) || !equations.refresh(&theta) {
            return None;
        }
        let (score, sensitivity, direction, flat) = match equations.update(&theta)? {
            Update::Step { score, step } => {
                let decrement = dot(&score, &step).abs();
                let direction = Direction { step, decrement, binding: Vec::new() };
                (score, Matrix::zeros(0, 0), direction, Vec::new())
            }
            Update::Scoring { score, sensitivity } => {
                let constraints = &options.constraints[..];
                let held = equalities(constraints);
                let precision = Precision { curvature: 1e-13, slope: options.tolerance.sqrt() };
                let Repaired { metric, flat, .. } = Repaired::sound(&sensitivity, precision)
                    .or_else(|| {
                        Repaired::new(&sensitivity, &score, (constraints, &held), precision)
                    })?;
                let direction = Direction::new(&metric, &score, &theta, constraints)?;
                (score, sensitivity, direction, flat)
            }
        };
        direction.decrement.is_finite().then_some(Point {
            theta,
            score,
            sensitivity,
            direction,
            flat,
        })
    }
}

struct Scoring<'a> {
    equations: &'a mut dyn Equations,
    options: &'a Options,
    point: Point,
    previous: Option<Point>,
    /// Each parameter's root sensitivity at the start.
    scale: Vec<f64>,
    idleness: Idleness,
    drift: Drift,
}

impl Scoring<'_> {
    fn visit(&mut self, length: f64, step: &[f64]) -> Option<Point> {
        let theta = moved(&self.point.theta, length, step, &self.options.constraints);
        Point::new(self.equations, theta, self.options)
    }

    /// The step to where the secant through the last two steps vanishes, if they are slow.
    fn extrapolated(&self) -> Option<Vec<f64>> {
        let (now, before) = (&self.point, self.previous.as_ref()?);
        let slow = now.direction.decrement > 1e-2 * before.direction.decrement;
        if !slow || self.drift.is_suspected() || !self.equations.accelerate() {
            return None;
        }
        let turn = difference(&now.direction.step, &before.direction.step);
        let share = dot(&turn, &now.score) / dot(&turn, &difference(&now.score, &before.score));
        let shift = along(&difference(&now.theta, &before.theta), 1.0, &turn);
        let step = along(&now.direction.step, -share, &shift);
        let feasible = room(&now.theta, &step, &self.options.constraints) >= 1.0;
        ((-20.0..1.0).contains(&share) && feasible).then_some(step)
    }

    fn next_point(&mut self) -> Option<(Point, StepKind, f64)> {
        let decrement = self.point.direction.decrement;
        let leap = self.extrapolated().and_then(|step| self.visit(1.0, &step));
        if let Some(point) = leap.filter(|point| point.direction.decrement < decrement) {
            return Some((point, StepKind::Accelerated, 1.0));
        }
        let step = self.point.direction.step.clone();
        (0..MAX_HALVINGS).find_map(|halvings| {
            let length = 0.5_f64.powi(halvings);
            let point = self.visit(length, &step)?;
            // Without a value, an overshoot shows as a score that points back, and from further off.
            let overshot = dot(&point.score, &step) < 0.0 && point.direction.decrement > decrement;
            (!overshot).then_some((point, StepKind::Scoring, length))
        })
    }

    fn verdict(&mut self, levels: Levels) -> Option<Status> {
        let Point { theta, sensitivity, direction, flat, .. } = &self.point;
        let faded = !flat.is_empty() && self.drift.is_established();
        if sensitivity.rows() > 0 && !faded {
            self.drift.record(&direction.step, sensitivity, &self.scale);
        }
        if faded || (self.drift.is_established() && direction.decrement <= 1e-3 * levels.noise) {
            return Some(Status::Diverging);
        }
        let solved = (direction.decrement <= levels.converged && !self.drift.is_suspected())
            || within(&direction.step, 4.0 * f64::EPSILON, theta)
            || (self.idleness.is_stuck()
                && levels.near_enough(direction.decrement, &direction.step, theta));
        solved.then_some(if flat.is_empty() { Status::Converged } else { Status::Singular })
    }
}

impl Method for Scoring<'_> {
    fn name(&self) -> &'static str {
        "scoring"
    }

    fn advance(&mut self) -> Advance {
        let levels = Levels::new(self.options.tolerance, 0.0);
        let decrement = self.point.direction.decrement;
        if let Some(status) = self.verdict(levels) {
            let Point { theta, direction, .. } = &mut self.point;
            *theta = moved(theta, 1.0, &direction.step, &self.options.constraints);
            let taken = Taken { kind: StepKind::Scoring, decrement, length: 1.0 };
            return Advance::Ended(status, Some(taken));
        }
        let Some((point, kind, length)) = self.next_point() else {
            // The trials have left the nuisance values at some other point.
            self.equations.refresh(&self.point.theta);
            let near = levels.near_enough(decrement, &self.point.direction.step, &self.point.theta);
            return Advance::Ended(if near { Status::Converged } else { Status::Stalled }, None);
        };
        self.idleness.record(false, point.direction.decrement);
        self.previous = Some(std::mem::replace(&mut self.point, point));
        Advance::Stepped(Taken { kind, decrement, length })
    }

    fn position(&self) -> (&[f64], f64) {
        (&self.point.theta, f64::NAN)
    }

    fn finish(self, status: Status) -> Solution {
        let Point { theta, score, sensitivity, direction, flat } = self.point;
        Solution {
            theta,
            value: f64::NAN,
            gradient: score,
            information: sensitivity,
            status,
            iterations: 0,
            active: direction.active(&self.options.constraints),
            flat: if status == Status::Singular { flat } else { Vec::new() },
            drift: if status == Status::Diverging { self.drift.direction } else { Vec::new() },
            at_edge: false,
            trace: Vec::new(),
        }
    }
}
