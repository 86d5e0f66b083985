//! One side of one profile, followed from the estimate to the point at which it has fallen so far.

use loglik_families::Transform;
use loglik_likelihood::{Divergence, Estimand, Estimate, Refit};
use loglik_linalg::axpy;
use loglik_optim::{Constraint, find_root_from};

use crate::refitting::Refitting;

/// The signed root of the fall need be no nearer than this to its target.
const TOLERANCE: f64 = 1e-7;
/// A refit that only points the way may stop at this multiple of the least squared gap so far.
const ROUGH: f64 = 1e-4;
/// The most refits that interpolation is given, before a bracket takes over.
const MOST_APPROACHES: usize = 6;
/// The search doubles its step, so this reaches thousands of standard errors.
const MOST_STEPS: usize = 24;
/// The most that a logarithm, or the like, changes over a distance of 1.
const LONGEST_UNIT: f64 = 0.75;
/// The root of a profile that rises by less, as the distance doubles, has come to its end.
const LEVEL: f64 = 1e-3;
/// A root below this share of its target, where a parabola would have reached it, may never do so.
const LOW: f64 = 0.9;
/// Beyond so many standard errors, a profile that is level stays so.
const FAR: f64 = 12.0;
/// A limit within this share of Wald's shows a profile too near a parabola to hide another maximum.
const QUADRATIC: f64 = 0.1;
/// The most times that a limit moves out to follow a higher maximum.
const MOST_RIVALS: usize = 5;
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
    pub(super) fn is_at_end(&self, theta: &[f64], upward: bool) -> bool {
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

/// One side of one profile. Distances are in standard errors of the estimand's linear form.
pub(super) struct Walk<'a> {
    refitting: &'a Refitting<'a>,
    estimand: &'a Estimand,
    weights: Vec<f64>,
    centre: f64,
    /// The change of the form over a distance of 1.
    unit: f64,
    /// The change of `theta` over that distance, if the criterion were quadratic.
    direction: Vec<f64>,
    points: Vec<Point>,
    /// The nearest distance at which the model's own constraints cannot be met.
    barrier: f64,
    /// Whether the estimate is at the other end of its range, from where a level stretch may be long.
    leaves_edge: bool,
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
        let direction = match covariance.zip(error) {
            Some((all, error)) => {
                all.times(&weights).iter().map(|x| unit / error * x / error).collect()
            }
            None => Vec::new(),
        };
        let points = vec![Point { distance: 0.0, root: 0.0, theta }];
        Self {
            refitting,
            estimand,
            weights,
            centre,
            unit,
            direction,
            points,
            barrier: f64::INFINITY,
            leaves_edge: edge.is_some(),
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
        let is_far = |point: &Point| point.root > 2.0 * self.target && point.distance != distance;
        self.points.sort_by(|a, b| is_far(a).cmp(&is_far(b)).then(gap(a).total_cmp(&gap(b))));
        let Some(nearest) = self.points.first() else { return f64::NAN };
        if nearest.distance == distance {
            return nearest.root;
        }
        if distance > nearest.distance && self.has_levelled_off(nearest) {
            return nearest.root;
        }
        let constraint = self.held_at(distance);
        let guess = self.guess(distance);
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
    fn is_at_end(&self, distance: f64) -> bool {
        let natural = |distance: f64| self.estimand.transform.natural(self.form(distance));
        let left = |distance: f64| (natural(distance) - natural(f64::INFINITY)).abs();
        left(distance) < TOLERANCE * left(0.0)
    }

    /// Whether nothing lies beyond `last`: the profile is level far out, or nearly so where the estimand
    /// is as good as at the end of its range. One that has not yet fallen may be beside a bound.
    fn has_levelled_off(&self, last: &Point) -> bool {
        let as_high = |from: f64, within: f64| {
            let earlier =
                self.points.iter().filter(|point| (from..last.distance).contains(&point.distance));
            earlier.filter(|point| (point.root - last.root).abs() < within).count()
        };
        let at_end = self.is_at_end(last.distance) && as_high(0.0, LEVEL) > 0;
        !self.leaves_edge && last.root > 10.0 * LEVEL && (at_end || as_high(FAR, TOLERANCE) > 1)
    }

    /// The form at which the root of the fall is `target`: infinite if it never is, and NaN if the
    /// search fails.
    pub(super) fn end(&mut self, target: f64) -> f64 {
        self.target = target;
        let approached = self.approach(target);
        let mut end = match approached {
            Some(distance) => self.form(distance),
            None => self.bracket(target),
        };
        // A walk follows one maximum, and another may have overtaken it on the way.
        for _ in 0..MOST_RIVALS {
            let distance = (end - self.centre) / self.unit;
            let is_crossing = distance.is_finite()
                && (approached.is_some() || self.points.iter().any(|x| x.root > target - 1e-3));
            let is_bent = is_crossing && (distance / target - 1.0).abs() > QUADRATIC;
            let Refitting { estimator, top, .. } = self.refitting;
            let is_doubtful = is_bent || is_crossing && estimator.is_rugged(&top.theta);
            let Some(rival) = is_doubtful.then(|| self.rival(distance, target)).flatten() else {
                break;
            };
            self.points.retain(|point| point.distance == 0.0);
            self.points.push(rival);
            end = self.crossing(target, distance, 0.2 * distance);
        }
        end
    }

    /// The distance of the limit, if the profile is so near a parabola that interpolation finds it.
    fn approach(&mut self, target: f64) -> Option<f64> {
        let (mut distance, mut gap, mut ratios) = (target, target, Vec::new());
        for _ in 0..MOST_APPROACHES {
            let enough = (ROUGH * gap * gap).max(Refit::ENOUGH);
            let root = self.rough_root(distance, enough);
            gap = Some((root - target).abs()).filter(|own| *own < 0.6 * gap)?;
            // The distance over the root would be constant on a parabola.
            ratios.insert(0, (root, distance / root));
            let next = |count: usize| target * polynomial_at(target, &ratios[..count]);
            let count = ratios.len().min(3);
            let coarser = if count > 1 { next(count - 1) } else { distance };
            distance = Some(next(count)).filter(|distance| *distance > 0.0)?;
            let error = if gap < TOLERANCE { 0.0 } else { (distance - coarser).abs() + enough };
            if error < TOLERANCE {
                return Some(distance);
            }
        }
        None
    }

    /// Whether a finite end of the range, such as a standard deviation of 0, is inside the interval.
    /// The climbs on the way there are the slowest of all, so a profile that is levelling off tries it first.
    fn reaches_end(&mut self, target: f64) -> bool {
        let is_low = |point: &Point| point.root < LOW * target;
        if self.leaves_edge || self.points.len() < 2 || !self.points.iter().all(is_low) {
            return false;
        }
        let mut distances = (0..MOST_STEPS as i32).map(|doublings| target * 2f64.powi(doublings));
        let end = distances.find(|&distance| self.is_at_end(distance));
        end.is_some_and(|end| self.rough_root(end, ROUGH) < target)
    }

    /// The [`crossing`](Self::crossing) beyond the last point that is known to be inside the interval.
    fn bracket(&mut self, target: f64) -> f64 {
        // A rough climb may have stopped on a plateau, so only a point inside is sure of its side.
        let reaches_end = self.reaches_end(target);
        self.points.retain(|point| point.root < target);
        if reaches_end {
            return self.form(f64::INFINITY);
        }
        let last = self.points.iter().max_by(|a, b| a.distance.total_cmp(&b.distance));
        let (start, step) = match last.filter(|last| last.distance > 0.0) {
            Some(last) => {
                (last.distance, last.distance * (1.2 * (target / last.root - 1.0)).min(1.0))
            }
            None => (0.0, 0.5 * target),
        };
        self.crossing(target, start, step)
    }

    /// A point at `distance` whose root of the fall is below `target`.
    fn rival(&self, distance: f64, target: f64) -> Option<Point> {
        let estimate = self.refitting.rival(&self.held_at(distance), target * target)?;
        let root = self.refitting.fall(&estimate)?.max(0.0).sqrt();
        Some(Point { distance, root, theta: estimate.theta })
    }

    /// The [`end`](Self::end) along the maximum that the walk is on, sought from `start` in the direction of `step`.
    fn crossing(&mut self, target: f64, start: f64, step: f64) -> f64 {
        // A line through two points errs by about the product of their gaps, so the search ends early.
        let mut nearest = target;
        let gap = |distance: f64| {
            let (known, gap) = (self.points.len(), self.root(distance.max(0.0)) - target);
            let enough = gap.abs() < TOLERANCE
                || self.points.len() > known && gap.abs() * nearest < TOLERANCE;
            nearest = nearest.min(gap.abs());
            if enough { 0.0 } else { gap }
        };
        if let Some(distance) = find_root_from(gap, start, step, MOST_STEPS, TOLERANCE) {
            let distance = self.interpolated(target).unwrap_or(distance);
            return self.form(distance);
        }
        self.points.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        match &self.points[..] {
            all if all.iter().any(|point| point.root > target) => f64::NAN,
            [.., last] if self.has_levelled_off(last) => self.form(f64::INFINITY),
            [.., before, last]
                if last.root - before.root < LEVEL && last.distance > 4.0 * target =>
            {
                self.form(f64::INFINITY)
            }
            [.., last] if self.barrier.is_finite() => self.edge(last.distance, target),
            _ => f64::NAN,
        }
    }

    /// Where the line through the two points nearest to `target` meets it, if they are near.
    fn interpolated(&mut self, target: f64) -> Option<f64> {
        self.points.sort_by(|a, b| (a.root - target).abs().total_cmp(&(b.root - target).abs()));
        let [best, next, ..] = &self.points[..] else { return None };
        let shift =
            (target - best.root) * (next.distance - best.distance) / (next.root - best.root);
        ((target - best.root).abs() < 1e-3 && shift.is_finite()).then_some(best.distance + shift)
    }

    /// Closes in on the edge of the parameter's range, which lies beyond `inside`.
    fn edge(&mut self, mut inside: f64, target: f64) -> f64 {
        while self.barrier - inside > TOLERANCE * (1.0 + inside) {
            let middle = 0.5 * (inside + self.barrier);
            match self.root(middle) <= target {
                true => inside = middle,
                false => self.barrier = middle,
            }
        }
        self.form(inside)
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

/// The value at `x` of the polynomial through `points`, in Lagrange's form.
fn polynomial_at(x: f64, points: &[(f64, f64)]) -> f64 {
    let term = |&(own, value): &(f64, f64)| {
        let others = points.iter().filter(|other| other.0 != own);
        value * others.map(|other| (x - other.0) / (own - other.0)).product::<f64>()
    };
    points.iter().map(term).sum()
}
