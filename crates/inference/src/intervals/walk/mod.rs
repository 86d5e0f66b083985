//! One side of one profile, followed from the estimate by refits that start from one another.

mod limit;

use loglik_families::Transform;
use loglik_likelihood::{Divergence, Estimand, Estimate, Refit};
use loglik_linalg::axpy;
use loglik_optim::Constraint;

use crate::refitting::Refitting;

/// The signed root of the fall need be no nearer than this to its target.
const TOLERANCE: f64 = 1e-7;
/// The most that a logarithm, or the like, changes over a distance of 1.
const LONGEST_UNIT: f64 = 0.75;
/// The root of a profile that rises by less, as the distance doubles, has come to its end.
const LEVEL: f64 = 1e-3;
/// Beyond so many standard errors, a profile that is level stays so.
const FAR: f64 = 12.0;
/// The points of a curve on each side of the estimate.
const CURVE_POINTS: usize = 8;

/// One quantity to profile.
pub(super) struct Subject<'a> {
    pub(super) name: String,
    pub(super) estimand: &'a Estimand,
    /// The end of its range that it is already at.
    pub(super) edge: Option<Divergence>,
}

impl Subject<'_> {
    /// Whether `theta` is at one end of its range, as a standard deviation of 0 is.
    pub(super) fn is_on_bound(&self, theta: &[f64], upward: bool) -> bool {
        let end = if upward { f64::INFINITY } else { f64::NEG_INFINITY };
        match self.edge {
            Some(Divergence::Up) => upward,
            Some(Divergence::Down) => !upward,
            _ => self.estimand.value(theta) == self.estimand.transform.natural(end),
        }
    }
}

/// A point of a profile: its distance from the estimate, the root of the fall, and the estimate there.
struct Point {
    distance: f64,
    root: f64,
    theta: Vec<f64>,
}

/// One side of one profile. Distances are in the estimand's linear form, as a rule in standard errors.
pub(super) struct Walk<'a> {
    refitting: &'a Refitting<'a>,
    estimand: &'a Estimand,
    weights: Vec<f64>,
    centre: f64,
    /// The change of the form over a distance of 1.
    unit: f64,
    /// Whether that is a standard error, and so puts Wald's limit at the target.
    is_standard: bool,
    /// The change of `theta` over a distance of 1, if the criterion were quadratic.
    direction: Vec<f64>,
    points: Vec<Point>,
    /// The nearest distance at which the model's own constraints cannot be met.
    barrier: f64,
    /// Whether the estimate is at the other end of its range, from where a level stretch may be long.
    leaves_edge: bool,
    /// Whether each refit starts at the very estimate of a point inside the interval.
    is_wary: bool,
    /// The root of the fall that is sought.
    target: f64,
}

impl<'a> Walk<'a> {
    pub(super) fn new(refitting: &'a Refitting<'a>, subject: &Subject<'a>, upward: bool) -> Self {
        let Subject { estimand, edge, .. } = *subject;
        let mut theta = refitting.top.theta.clone();
        let weights = estimand.dense_weights(theta.len());
        let covariance = refitting.fit.covariance.as_ref();
        let error = covariance.map(|all| estimand.form_error(all)).filter(|x| x.is_normal());
        if error.is_none() {
            // The form of a parameter on its bound is as good as infinite. A refit says where it begins to matter.
            let held =
                [Constraint::equality(weights.clone(), estimand.form(&theta) - estimand.constant)];
            theta =
                refitting.under(&held, &theta).ok().flatten().map_or(theta, |found| found.theta);
        }
        let centre = estimand.form(&theta);
        let sign = if upward { 1.0 } else { -1.0 };
        // A large error of a logarithm says only that the criterion is far from quadratic in it.
        let most =
            if estimand.transform == Transform::Identity { f64::INFINITY } else { LONGEST_UNIT };
        let unit = sign * error.map_or(1.0, |error| error.min(most));
        let mut direction: Vec<f64> = match covariance.zip(error) {
            Some((all, error)) => {
                all.times(&weights).iter().map(|x| unit / error * x / error).collect()
            }
            None => Vec::new(),
        };
        let curved = refitting.fit.parameters.iter().map(|parameter| &parameter.estimand);
        for other in curved.filter(|other| other.transform != Transform::Identity) {
            let moved = direction.iter_mut().zip(other.dense_weights(theta.len()));
            for (slope, _) in moved.filter(|(_, weight)| *weight != 0.0) {
                *slope = slope.clamp(-2.0 * LONGEST_UNIT, 2.0 * LONGEST_UNIT);
            }
        }
        let points = vec![Point { distance: 0.0, root: 0.0, theta }];
        Self {
            refitting,
            estimand,
            weights,
            centre,
            unit,
            is_standard: error == Some(unit.abs()),
            direction,
            points,
            barrier: f64::INFINITY,
            leaves_edge: edge.is_some(),
            is_wary: false,
            target: f64::INFINITY,
        }
    }

    fn form(&self, distance: f64) -> f64 {
        self.centre + distance * self.unit
    }

    fn held_at(&self, distance: f64) -> [Constraint; 1] {
        [Constraint::equality(self.weights.clone(), self.form(distance) - self.estimand.constant)]
    }

    /// The root of the fall at `distance`; NaN where no estimate is found.
    fn root(&mut self, distance: f64) -> f64 {
        self.rough_root(distance, Refit::ENOUGH)
    }

    /// The same from a climb that stops at the decrement `enough`, if that leaves the gap from the target plain.
    fn rough_root(&mut self, distance: f64, enough: f64) -> f64 {
        let gap = |point: &Point| (point.distance - distance).abs();
        // A point far past the limit may be on another maximum, and is no place to start from.
        let most = if self.is_wary { self.target } else { 2.0 * self.target };
        let is_far = |point: &Point| point.root > most && point.distance != distance;
        self.points.sort_by(|a, b| is_far(a).cmp(&is_far(b)).then(gap(a).total_cmp(&gap(b))));
        let Some(nearest) = self.points.first() else { return f64::NAN };
        if nearest.distance == distance {
            return nearest.root;
        }
        if distance > nearest.distance && self.has_levelled_off(nearest) {
            return nearest.root;
        }
        let constraint = self.held_at(distance);
        let guess = if self.is_wary { nearest.theta.clone() } else { self.guess(distance) };
        let is_plain = |estimate: &Estimate| {
            let fall = self.refitting.fall(estimate).unwrap_or(f64::NAN);
            enough <= Refit::ENOUGH || (fall.sqrt() - self.target).abs() > 10.0 * enough
        };
        let first = match self.refitting.meet(&Refit { enough, ..Refit::new(&guess, &constraint) })
        {
            Ok(Some(rough)) if rough.converged && !is_plain(&rough) => {
                self.refitting.under(&constraint, &rough.theta)
            }
            first => first,
        };
        let outcome = match first {
            Ok(Some(estimate)) if estimate.converged => Ok(Some(estimate)),
            first => self.refitting.under(&constraint, &nearest.theta).map(|second| {
                // Far out, a poor start may itself be what diverges.
                let trusted = |estimate: &Estimate| estimate.converged || distance < FAR;
                Estimate::highest(first.ok().flatten().into_iter().chain(second).filter(trusted))
            }),
        };
        let Ok(estimate) = outcome else {
            self.barrier = self.barrier.min(distance);
            return f64::NAN;
        };
        let fall = estimate.as_ref().and_then(|estimate| self.refitting.fall(estimate));
        let Some((estimate, fall)) = estimate.zip(fall) else { return f64::NAN };
        let root = fall.max(0.0).sqrt();
        // What has diverged would have no slope to bring it back at the next point.
        let theta = if estimate.converged { estimate.theta } else { nearest.theta.clone() };
        self.points.push(Point { distance, root, theta });
        root
    }

    /// The estimate at `distance`, on the line through the first two points, which are the nearest.
    /// A coordinate that has jumped between them stays where it is.
    fn guess(&self, distance: f64) -> Vec<f64> {
        let (nearest, mut slopes) = (&self.points[0], self.direction.clone());
        let most = if self.estimand.transform == Transform::Identity { f64::INFINITY } else { FAR };
        let reach = (distance - nearest.distance).clamp(-most, most);
        if let Some((next, covariance)) =
            self.points.get(1).zip(self.refitting.fit.covariance.as_ref())
        {
            for (j, slope) in slopes.iter_mut().enumerate() {
                let chord = (next.theta[j] - nearest.theta[j]) / (next.distance - nearest.distance);
                // A parabola that leaves the estimate along `direction` has this slope at its other end.
                let local = if next.distance == 0.0 { 2.0 * chord - *slope } else { chord };
                *slope = if local.abs() < 5.0 * covariance[(j, j)].sqrt() { local } else { 0.0 };
            }
        }
        let mut guess = nearest.theta.clone();
        axpy(reach, &slopes, &mut guess);
        guess
    }

    /// Whether the estimand is as good as at a finite end of its range.
    fn nears_end(&self, distance: f64) -> bool {
        let natural = |distance: f64| self.estimand.transform.natural(self.form(distance));
        let left = |distance: f64| (natural(distance) - natural(f64::INFINITY)).abs();
        // A correlation that is all but 0 at one unit of time may not be so at a shorter gap.
        left(distance) < TOLERANCE * left(0.0) && distance * self.unit.abs() > FAR
    }

    /// Whether nothing lies beyond `last`: the profile is level far out, or nearly so where the estimand
    /// is as good as at the end of its range. One that has not yet fallen may be beside a bound.
    fn has_levelled_off(&self, last: &Point) -> bool {
        let as_high = |from: f64, within: f64| {
            let earlier =
                self.points.iter().filter(|point| (from..last.distance).contains(&point.distance));
            earlier.filter(|point| (point.root - last.root).abs() < within).count()
        };
        let at_end = self.nears_end(last.distance) && as_high(0.0, LEVEL) > 0;
        !self.leaves_edge && last.root > 10.0 * LEVEL && (at_end || as_high(FAR, TOLERANCE) > 1)
    }

    /// Values and falls from the estimate outwards, until the root of the fall is about `reach`.
    pub(super) fn curve(mut self, reach: f64) -> Vec<(f64, f64)> {
        let end = Some((self.end(reach) - self.centre) / self.unit).filter(|x| x.is_finite());
        let step = end.unwrap_or(2.0 * reach) / CURVE_POINTS as f64;
        let point = |index: usize| {
            let distance = step * index as f64;
            (self.estimand.transform.natural(self.form(distance)), self.root(distance).powi(2))
        };
        (1..=CURVE_POINTS)
            .map(point)
            .filter(|(x, fall)| x.is_finite() && fall.is_finite())
            .collect()
    }
}
