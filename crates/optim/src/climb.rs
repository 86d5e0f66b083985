//! The state that every solver with a value shares: where it is, and what it has seen.

use loglik_linalg::Matrix;

use crate::constraint::{moved, project};
use crate::curvature::{Precision, scales};
use crate::differences::differenced_information;
use crate::solution::check_size;
use crate::stopping::{Idleness, Levels};
use crate::vector::all_finite;
use crate::{Error, Objective, Options, Order, Solution, Status, Sums};

/// A point inside the domain.
pub(crate) struct Point {
    pub theta: Vec<f64>,
    /// The objective's value, less any penalty.
    pub value: f64,
    pub sums: Sums,
    /// What the objective was asked for.
    order: Order,
}

pub(crate) struct Climb<'a> {
    pub objective: &'a dyn Objective,
    pub options: &'a Options,
    pub point: Point,
    start: Vec<f64>,
    start_value: f64,
    /// Each parameter's root curvature: the first seen, the latest and the largest.
    first_scale: Vec<f64>,
    latest_scale: Vec<f64>,
    pub largest_scale: Vec<f64>,
    /// Whether the information comes from differences of the gradient.
    pub differenced: bool,
    /// Whether a trial of the latest search left the domain.
    pub at_edge: bool,
    pub unbounded: bool,
    pub idleness: Idleness,
    pub decrement: f64,
    pub active: Vec<usize>,
}

impl<'a> Climb<'a> {
    pub(crate) fn new(
        objective: &'a dyn Objective,
        start: &[f64],
        options: &'a Options,
        order: Order,
    ) -> Result<Climb<'a>, Error> {
        check_size("the start", start.len(), objective.dimension())?;
        if !all_finite(start) {
            return Err(Error::StartOutsideDomain { theta: start.to_vec() });
        }
        let theta = project(start, &options.constraints)?;
        let sums = objective.evaluate(&theta, order);
        if !sums.is_finite() {
            return Err(Error::StartOutsideDomain { theta });
        }
        check_size("the gradient", sums.gradient.len(), theta.len())?;
        Ok(Climb {
            objective,
            options,
            start: theta.clone(),
            start_value: sums.value,
            point: Point { theta, value: sums.value, sums, order },
            first_scale: Vec::new(),
            latest_scale: Vec::new(),
            largest_scale: Vec::new(),
            differenced: false,
            at_edge: false,
            unbounded: false,
            idleness: Idleness::new(),
            decrement: 0.0,
            active: Vec::new(),
        })
    }

    pub(crate) fn levels(&self) -> Levels {
        Levels::new(self.options.tolerance, self.point.value)
    }

    pub(crate) fn precision(&self) -> Precision {
        let curvature = if self.differenced { 1e-9 } else { 1e-13 };
        Precision { curvature, slope: 0.1 * self.levels().converged.sqrt() }
    }

    /// Whether the climb began at its present height.
    pub(crate) fn began_here(&self) -> bool {
        self.point.value - self.start_value <= self.levels().noise
    }

    /// Evaluates the point `length` along `step`, unless it is outside the domain.
    pub(crate) fn visit(&mut self, length: f64, step: &[f64], order: Order) -> Option<Point> {
        let theta = moved(&self.point.theta, length, step, &self.options.constraints);
        if !all_finite(&theta) {
            return None;
        }
        let sums = self.objective.evaluate(&theta, order);
        if !sums.is_finite() || sums.gradient.len() != theta.len() {
            self.unbounded |= sums.value == f64::INFINITY;
            self.at_edge = true;
            return None;
        }
        Some(Point { theta, value: sums.value, sums, order })
    }

    /// Moves to `point`, and returns the one left behind.
    pub(crate) fn go_to(&mut self, point: Point, decrement: f64) -> Point {
        let gained = point.value - self.point.value > 1e-2 * self.levels().noise;
        self.idleness.record(gained, decrement);
        self.unbounded |= point.value - self.start_value > 1e13 * (1.0 + self.start_value.abs())
            || (gained && grew(&point.theta, &self.start, 1.0, 1e100));
        std::mem::replace(&mut self.point, point)
    }

    /// Gives the current point its information, by another pass or by differences if need be.
    pub(crate) fn inform(&mut self) {
        let Point { theta, sums, order, .. } = &mut self.point;
        if sums.information.is_none() && *order < Order::Hessian && !self.differenced {
            sums.information = self.objective.evaluate(theta, Order::Hessian).information;
        }
        let information = sums.information.get_or_insert_with(|| {
            self.differenced = true;
            differenced_information(self.objective, theta, &sums.gradient, &self.latest_scale)
        });
        let scale = scales(information);
        self.record_scale(scale);
    }

    pub(crate) fn record_scale(&mut self, scale: Vec<f64>) {
        if self.first_scale.is_empty() {
            self.first_scale.clone_from(&scale);
            self.largest_scale.clone_from(&scale);
        }
        self.largest_scale.iter_mut().zip(&scale).for_each(|(most, now)| *most = most.max(*now));
        self.latest_scale = scale;
    }

    /// Whether a step is long by the measure of a curvature seen earlier, however short it is by
    /// the present one.
    pub(crate) fn outruns_curvature(&self, step: &[f64]) -> bool {
        let limit = 3.0 * self.levels().noise.sqrt();
        step.iter().zip(&self.largest_scale).any(|(change, scale)| change.abs() * scale > limit)
    }

    /// Takes a step so short that the quadratic model stands in for another pass.
    pub(crate) fn glide(&mut self, step: &[f64], decrement: f64) {
        let Point { theta, value, sums, .. } = &mut self.point;
        *theta = moved(theta, 1.0, step, &self.options.constraints);
        *value += 0.5 * decrement;
        if let Some(information) = &sums.information {
            let change = information.times(step);
            sums.gradient.iter_mut().zip(change).for_each(|(slope, change)| *slope -= change);
        }
    }

    /// Whether an unfinished climb was still gaining while a parameter ran off to infinity or the
    /// objective narrowed to a spike.
    fn ran_away(&self) -> bool {
        self.decrement > 1e5 * self.levels().noise
            && (grew(&self.point.theta, &self.start, 1.0, 1e10)
                || grew(&self.latest_scale, &self.first_scale, 0.0, 1e10))
    }

    pub(crate) fn finish(self, status: Status) -> Solution {
        let unfinished = matches!(status, Status::Stalled | Status::IterationLimit);
        let unbounded = self.unbounded || (unfinished && self.ran_away());
        let Point { theta, value, sums, .. } = self.point;
        Solution {
            theta,
            value,
            gradient: sums.gradient,
            information: sums.information.unwrap_or_else(|| Matrix::zeros(0, 0)),
            status: if unbounded { Status::Unbounded } else { status },
            iterations: 0,
            active: self.active,
            flat: Vec::new(),
            drift: Vec::new(),
            at_edge: unfinished && self.at_edge,
            trace: Vec::new(),
        }
    }
}

/// Whether some element is now `factor` times what it was then, counted from `floor`.
fn grew(now: &[f64], then: &[f64], floor: f64, factor: f64) -> bool {
    now.iter().zip(then).any(|(now, then)| now.abs() > factor * (floor + then.abs()))
}
