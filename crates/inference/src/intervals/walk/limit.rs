//! Where a profile has fallen so far: by interpolation if it is near a parabola, and else by a bracket.

use loglik_likelihood::Refit;
use loglik_optim::find_root_from;

use super::{LEVEL, Point, TOLERANCE, Walk};
use crate::refitting::Refitting;

/// A root within this of its target is near enough for interpolation to finish.
const NEAR: f64 = 1e-3;
/// A refit that only points the way may stop at this multiple of the least squared gap so far.
const ROUGH: f64 = 1e-4;
/// The most refits that interpolation is given, before a bracket takes over.
const MOST_APPROACHES: usize = 6;
/// The search doubles its step, so this reaches thousands of standard errors.
const MOST_STEPS: usize = 24;
/// A root below this share of its target, where a parabola would have reached it, may never do so.
const LOW: f64 = 0.9;
/// A limit within this share of Wald's shows a profile too near a parabola to hide another maximum.
const QUADRATIC: f64 = 0.1;
/// The most times that a limit moves out to follow a higher maximum.
const MOST_RIVALS: usize = 5;

impl Walk<'_> {
    /// The form at which the root of the fall is `target`: infinite if it never is, and NaN if the
    /// search fails.
    pub(crate) fn end(&mut self, target: f64) -> f64 {
        self.target = target;
        let approached = self.approach(target);
        let mut end = match approached {
            Some(distance) => self.form(distance),
            None => self.bracket(target),
        };
        if approached.is_none() {
            end = self.past_any_jump(end, target);
        }
        // A walk follows one maximum, and another may have overtaken it on the way.
        for _ in 0..MOST_RIVALS {
            let distance = (end - self.centre) / self.unit;
            let is_crossing = distance.is_finite()
                && (approached.is_some() || self.points.iter().any(|x| x.root > target - NEAR));
            let is_bent = !self.is_standard || (distance / target - 1.0).abs() > QUADRATIC;
            let Refitting { estimator, top, .. } = self.refitting;
            let is_doubtful = is_crossing && (is_bent || estimator.is_rugged(&top.theta));
            let Some(rival) = is_doubtful.then(|| self.rival(distance, target)).flatten() else {
                break;
            };
            self.points.retain(|point| point.distance == 0.0);
            self.points.push(rival);
            end = self.crossing(target, distance, 0.2 * distance);
            end = self.past_any_jump(end, target);
        }
        end
    }

    /// A crossing that is a jump lies beside climbs that lost their way, so the walk goes on with care.
    fn past_any_jump(&mut self, end: f64, target: f64) -> f64 {
        let distance = (end - self.centre) / self.unit;
        let mut there = self
            .points
            .iter()
            .filter(|point| (point.distance - distance).abs() < 100.0 * TOLERANCE);
        if self.barrier.is_finite() || there.all(|point| (point.root - target).abs() < 10.0 * NEAR)
        {
            return end;
        }
        self.is_wary = true;
        self.bracket(target)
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
        let end = distances.find(|&distance| self.nears_end(distance));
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
        ((target - best.root).abs() < NEAR && shift.is_finite()).then_some(best.distance + shift)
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
}

/// The value at `x` of the polynomial through `points`, in Lagrange's form.
fn polynomial_at(x: f64, points: &[(f64, f64)]) -> f64 {
    let term = |&(own, value): &(f64, f64)| {
        let others = points.iter().filter(|other| other.0 != own);
        value * others.map(|other| (x - other.0) / (own - other.0)).product::<f64>()
    };
    points.iter().map(term).sum()
}
