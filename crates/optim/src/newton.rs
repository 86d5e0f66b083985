//! Safeguarded Newton-Raphson, and BFGS as the same climb with fewer exact curvatures.
//!
//! Secant steps run while they pay. Unless only the value is wanted, a step on the exact information
//! ends the climb, so both solvers share their verdict on saddles, flat directions and divergence.

use loglik_linalg::{Matrix, dot};

use crate::active_set::Direction;
use crate::climb::{Climb, Point};
use crate::constraint::{equalities, room};
use crate::correction::Correction;
use crate::curvature::{Repaired, scales};
use crate::executor::{self, Advance, Method, Taken};
use crate::line_search::Line;
use crate::secant::{Secant, updated};
use crate::solution::check_size;
use crate::stopping::{Drift, Idleness};
use crate::trust_region::TrustRegion;
use crate::vector::within;
use crate::{Error, Objective, Options, Order, Solution, Solver, Status, StepKind};

/// A step that the line search cuts to less than this came from a poor curvature.
const SHORT: f64 = 0.1;

/// A decrement this small may be all rounding error.
const NOTHING: f64 = 1e-24;

/// Climbs from `start` to a maximum of `objective`.
///
/// A start that breaks the constraints is first moved to meet them. A climb that ends anywhere
/// but at a maximum is not an error: its [`Status`] says what happened.
pub fn maximise(
    objective: &dyn Objective,
    start: &[f64],
    options: &Options,
) -> Result<Solution, Error> {
    if let Some(curvature) = &options.curvature {
        check_size("a column of the curvature", curvature.rows(), objective.dimension())?;
        check_size("a row of the curvature", curvature.columns(), objective.dimension())?;
    }
    if let Some(sizes) = &options.sizes {
        check_size("the list of sizes", sizes.len(), objective.dimension())?;
    }
    let order = if options.curvature.is_some() { Order::Gradient } else { Order::Hessian };
    let mut newton = Newton {
        climb: Climb::new(objective, start, options, order)?,
        secant: None,
        region: options.trust_region.then(TrustRegion::default),
        drift: Drift::default(),
        correction: Correction::default(),
        checks: 0,
        trusts_scoring: true,
        flat: Vec::new(),
    };
    if let Some(curvature) = &options.curvature {
        newton.climb.record_scale(scales(curvature));
        newton.secant = Some(Secant::new(curvature.clone(), newton.patience().unwrap_or(1)));
    }
    let allowance = if options.solver == Solver::Bfgs { 5 } else { 1 };
    executor::run(newton, options.max_iterations.saturating_mul(allowance), options.trace)
}

struct Newton<'a> {
    climb: Climb<'a>,
    secant: Option<Secant>,
    region: Option<TrustRegion>,
    drift: Drift,
    correction: Correction,
    /// The steps taken only to confirm an apparent maximum.
    checks: usize,
    /// Where the objective is not concave, scoring and the modified Hessian take turns: each is
    /// kept until one of its steps is cut [`SHORT`].
    trusts_scoring: bool,
    flat: Vec<Vec<f64>>,
}

/// A step on the exact information, and the curvature behind it.
struct Proposal {
    direction: Direction,
    curvature: Repaired,
    kind: StepKind,
}

impl Method for Newton<'_> {
    fn name(&self) -> &'static str {
        match self.climb.options.solver {
            Solver::Newton => "Newton",
            Solver::Bfgs => "BFGS",
        }
    }

    fn advance(&mut self) -> Advance {
        if self.climb.unbounded {
            return Advance::Ended(Status::Unbounded, None);
        }
        if self.climb.point.theta.is_empty() {
            return Advance::Ended(Status::Converged, None);
        }
        if let Some(taken) = self.recede() {
            return Advance::Ended(Status::Diverging, Some(taken));
        }
        if let Some(advance) =
            self.secant.as_mut().and_then(|secant| secant.advance(&mut self.climb))
        {
            self.drift.forget();
            return advance;
        }
        let after_secant = self.secant.take().is_some();
        if after_secant {
            self.climb.idleness = Idleness::new();
        }
        self.climb.inform();
        if self.drift.is_suspected() {
            self.correction = Correction::default();
        }
        let corrected = self.correction.apply(&self.climb.point);
        let Some(proposal) = self.propose(corrected.as_ref()) else {
            return Advance::Ended(Status::Stalled, None);
        };
        self.climb.decrement = proposal.direction.decrement;
        self.climb.active = proposal.direction.active(&self.climb.options.constraints);
        self.verdict(&proposal, after_secant).unwrap_or_else(|| self.take(proposal))
    }

    fn position(&self) -> (&[f64], f64) {
        (&self.climb.point.theta, self.climb.point.value)
    }

    fn finish(mut self, status: Status) -> Solution {
        self.climb.inform();
        let solution = self.climb.finish(status);
        match solution.status {
            Status::Singular => Solution { flat: self.flat, ..solution },
            Status::Diverging => Solution { drift: self.drift.direction, ..solution },
            _ => solution,
        }
    }
}

impl Newton<'_> {
    /// How many slow secant steps are cheaper than an exact curvature, if any are.
    fn patience(&self) -> Option<usize> {
        let size = self.climb.point.theta.len();
        match self.climb.options.solver {
            Solver::Bfgs => Some(20 + 3 * size),
            Solver::Newton => {
                (self.climb.differenced || self.climb.options.trusts_secant()).then_some(size + 1)
            }
        }
    }

    /// The decrement that ends the climb.
    fn target(&self) -> f64 {
        let enough = if self.drift.is_suspected() { 0.0 } else { self.climb.options.enough };
        self.climb.levels().converged.max(enough)
    }

    fn propose(&self, corrected: Option<&Matrix>) -> Option<Proposal> {
        let Climb { point: Point { theta, sums, .. }, objective, options, .. } = &self.climb;
        let (observed, constraints) = (sums.information.as_ref()?, &options.constraints[..]);
        let precision = self.climb.precision();
        let with = |curvature: Option<Repaired>, kind: StepKind| {
            let curvature = curvature?;
            let direction = Direction::new(&curvature.metric, &sums.gradient, theta, constraints)?;
            let kind = if curvature.modified { StepKind::Modified } else { kind };
            Some(Proposal { direction, curvature, kind })
        };
        let sound = |information| with(Repaired::sound(information, precision), StepKind::Newton);
        if let Some(proposal) = corrected.into_iter().chain([observed]).find_map(sound) {
            return Some(proposal);
        }
        let repaired = |held: &[usize]| {
            let curvature = Repaired::new(observed, &sums.gradient, (constraints, held), precision);
            with(curvature, StepKind::Newton)
        };
        // At a constrained maximum the objective need only be concave along the constraints.
        let equalities = equalities(constraints);
        let mut proposal = repaired(&equalities)?;
        let mut held = proposal.direction.active(constraints);
        held.retain(|&k| constraints[k].is_equality() || constraints[k].is_tight(theta));
        if held != equalities {
            proposal = repaired(&held).unwrap_or(proposal);
        }
        if proposal.kind == StepKind::Newton || !self.trusts_scoring {
            return Some(proposal);
        }
        // Scoring is blind to a saddle and crawls in a heavy tail, so it must promise enough.
        let expected: Option<Matrix> = objective.expected_information(theta);
        let scoring = expected.and_then(|expected| Repaired::sound(&expected, precision));
        let enough =
            (1e4 * self.climb.levels().noise).max(1e-2 * proposal.direction.decrement.min(1.0));
        let scoring = with(scoring, StepKind::Scoring).filter(|x| x.direction.decrement > enough);
        Some(scoring.unwrap_or(proposal))
    }

    /// The end of the climb, if this is it.
    fn verdict(&mut self, proposal: &Proposal, after_secant: bool) -> Option<Advance> {
        let Direction { step, decrement, .. } = &proposal.direction;
        let (climb, curvature) = (&self.climb, &proposal.curvature);
        let (levels, theta) = (climb.levels(), &climb.point.theta);
        // The fading curvature of a diverging combination ends up below rounding error.
        let faded = !curvature.flat.is_empty() && *decrement <= levels.noise;
        let first = !self.drift.has_history();
        if !(faded && self.drift.is_established()) {
            self.drift.record(step, climb.point.sums.information.as_ref()?, &climb.largest_scale);
        }
        if self.drift.is_established() && (faded || *decrement <= 1e-3 * levels.noise) {
            return Some(self.diverge());
        }
        // A second pass for the information is not worth a miss of the secant forecast.
        let target = self.target() * if after_secant { 10.0 } else { 1.0 };
        if *decrement > target && !within(step, 4.0 * f64::EPSILON, theta) {
            let stuck = climb.idleness.is_stuck() && !self.drift.is_suspected();
            return stuck.then(|| self.give_up(proposal));
        }
        let may_diverge = self.drift.is_suspected()
            || (first && climb.outruns_curvature(step))
            || (first && climb.began_here() && !within(step, 1e-3, theta) && *decrement > NOTHING);
        // Beside a ridge of maxima the curvature along it is of the size of the step to it.
        let may_be_flat = curvature.metric.pivot < (100.0 * decrement.sqrt()).min(1e-5)
            || (curvature.upward.is_some() && *decrement > NOTHING);
        if (may_diverge || may_be_flat) && self.checks < 4 {
            self.checks += 1;
            return None;
        }
        Some(self.conclude(proposal, true))
    }

    /// Ends at a stationary point, unless it is a saddle. A `trusted` step is taken unseen.
    fn conclude(&mut self, proposal: &Proposal, trusted: bool) -> Advance {
        let Proposal { direction: Direction { step, decrement, .. }, curvature, kind } = proposal;
        if let Some(taken) = curvature.upward.as_ref().and_then(|upward| self.escape(upward)) {
            return Advance::Stepped(taken);
        }
        self.flat.clone_from(&curvature.flat);
        if self.flat.is_empty() && curvature.modified {
            self.flat.push(curvature.upward.as_ref().unwrap_or(step).clone());
        }
        let status = if self.flat.is_empty() { Status::Converged } else { Status::Singular };
        // Where both slope and curvature have died away, their ratio may point anywhere.
        let is_wild = *decrement <= NOTHING && !within(step, 1e-3, &self.climb.point.theta);
        if !trusted || is_wild || *decrement > 10.0 * self.target() {
            return Advance::Ended(status, None);
        }
        self.climb.glide(step, *decrement);
        Advance::Ended(status, Some(Taken { kind: *kind, decrement: *decrement, length: 1.0 }))
    }

    /// Ends a climb that cannot go on.
    fn give_up(&mut self, proposal: &Proposal) -> Advance {
        let Direction { step, decrement, .. } = &proposal.direction;
        if !self.climb.levels().near_enough(*decrement, step, &self.climb.point.theta) {
            return Advance::Ended(Status::Stalled, None);
        }
        if self.drift.is_established() {
            return self.diverge();
        }
        self.conclude(proposal, false)
    }

    /// Ends on the way to infinity, unless there is more to gain far ahead. The curvature of one
    /// remote row can hide a gentle slope, and fades as if there were none.
    fn diverge(&mut self) -> Advance {
        let (climb, direction) = (&mut self.climb, &self.drift.direction);
        let noise = 10.0 * climb.levels().noise;
        let limit = room(&climb.point.theta, direction, &climb.options.constraints);
        for length in [1e3, 1e6, 1e9, 1e12].into_iter().filter(|&length| length < limit) {
            let Some(point) = climb.visit(length, direction, Order::Gradient) else { break };
            let gain = point.value - climb.point.value;
            if gain > noise {
                let decrement = climb.decrement;
                climb.go_to(point, decrement);
                self.drift.forget();
                self.region = climb.options.trust_region.then(TrustRegion::default);
                return Advance::Stepped(Taken { kind: StepKind::Escape, decrement, length });
            } else if gain < -noise {
                break;
            }
        }
        climb.unbounded = false;
        Advance::Ended(Status::Diverging, None)
    }

    /// Doubles the parameters until nothing more is gained, if the objective says that it recedes.
    fn recede(&mut self) -> Option<Taken> {
        let (before, climb) = (self.climb.point.value, &mut self.climb);
        if !(climb.options.constraints.is_empty()
            && climb.objective.recedes(&climb.point.theta, before))
        {
            return None;
        }
        let (direction, mut length) = (climb.point.theta.clone(), 0.0);
        loop {
            let point = climb.visit(1.0 + length, &direction, Order::Gradient)?;
            let gain = point.value - climb.point.value;
            climb.go_to(point, gain);
            length = 1.0 + 2.0 * length;
            if gain <= 1e-10 * before.abs() {
                break;
            }
        }
        self.drift.direction = direction;
        Some(Taken { kind: StepKind::Escape, decrement: climb.point.value - before, length })
    }

    /// Leaves a saddle along a direction of unit upward curvature.
    fn escape(&mut self, upward: &[f64]) -> Option<Taken> {
        let climb = &mut self.climb;
        let uphill = dot(&climb.point.sums.gradient, upward).signum();
        let least_gain = 1e-2 * climb.levels().noise;
        let lengths = std::iter::successors(Some(1e4 * least_gain.sqrt()), |x| Some(0.3 * x));
        for length in lengths.take(8) {
            for sign in [uphill, -uphill] {
                let step: Vec<f64> = upward.iter().map(|x| sign * x).collect();
                if length > room(&climb.point.theta, &step, &climb.options.constraints) {
                    continue;
                }
                let point = climb.visit(length, &step, Order::Gradient);
                if let Some(point) = point.filter(|to| to.value - climb.point.value > least_gain) {
                    climb.go_to(point, f64::INFINITY);
                    self.drift.forget();
                    self.checks = 0;
                    return Some(Taken { kind: StepKind::Escape, decrement: 0.0, length });
                }
            }
        }
        None
    }

    fn take(&mut self, proposal: Proposal) -> Advance {
        let Direction { step, decrement, .. } = &proposal.direction;
        let far = *decrement > 10.0 * self.climb.levels().noise && !self.drift.is_suspected();
        let patience = self.patience().filter(|_| far && proposal.kind == StepKind::Newton);
        let order = if patience.is_some() { Order::Gradient } else { Order::Hessian };
        let stretch = proposal.kind != StepKind::Newton;
        let line = Line { step, slope: *decrement, order, stretch, penalty: None };
        let mut found = None;
        if self.region.is_none() {
            found = self.climb.search(&line).map(|(point, length)| (point, length, None));
        }
        // Where no length of this step will do, a step in another direction may.
        if found.is_none() && (far || self.region.is_some()) {
            let at_edge = self.climb.at_edge;
            found = self.region.get_or_insert_default().search(&mut self.climb, step, stretch);
            self.climb.at_edge |= at_edge && found.is_none();
        }
        let Some((point, length, kind)) = found else { return self.give_up(&proposal) };
        let taken = Taken { kind: kind.unwrap_or(proposal.kind), decrement: *decrement, length };
        if length < SHORT && kind.is_none() && proposal.kind != StepKind::Newton {
            self.trusts_scoring = proposal.kind == StepKind::Modified;
        }
        let left = self.climb.go_to(point, *decrement);
        let gained = self.climb.point.value - left.value > self.climb.levels().noise;
        if let Some(patience) = patience.filter(|_| gained && kind.is_none()) {
            let curvature = updated(proposal.curvature.metric.matrix, &left, &self.climb.point);
            self.secant = Some(Secant::new(curvature, patience));
        } else if self.climb.options.approximate && !self.climb.differenced {
            self.correction.record(left, taken.decrement, self.climb.levels());
        }
        Advance::Stepped(taken)
    }
}
