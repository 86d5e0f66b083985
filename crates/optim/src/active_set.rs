//! The step that maximises a concave quadratic within linear constraints.
//!
//! In coordinates that whiten the curvature, it is the projection of the free step on a polyhedron.
//! Source: Goldfarb and Idnani (1983), Mathematical Programming 27, 1-33.

use loglik_linalg::{Matrix, dot};

use crate::Constraint;
use crate::curvature::Metric;
use crate::span::{DEPENDENT, Span};
use crate::vector::along;

/// A proposed step.
pub(crate) struct Direction {
    pub step: Vec<f64>,
    /// The squared length of the step in the curvature.
    pub decrement: f64,
    /// The constraints that stop the step, each with its multiplier in standard errors.
    pub binding: Vec<(usize, f64)>,
}

/// What to do with a constraint that cannot be met together with the others.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Conflict {
    Report,
    /// From a feasible point a conflict can only be rounding error.
    Ignore,
}

/// One side of a constraint in whitened coordinates: `normal . point >= level`.
struct Face {
    index: usize,
    end: f64,
    equality: bool,
    normal: Vec<f64>,
    level: f64,
    multiplier: f64,
}

struct Projection {
    point: Vec<f64>,
    faces: Vec<Face>,
    span: Span,
}

impl Projection {
    /// Moves onto `face`, letting go of those that no longer push. Fails with the constraints that
    /// contradict it.
    fn enter(&mut self, mut face: Face) -> Result<(), Vec<usize>> {
        loop {
            let (coordinates, free) = self.span.split(&face.normal);
            let shares = self.span.weights(coordinates);
            let freedom = dot(&free, &free);
            let gap = (face.level - dot(&face.normal, &self.point)).max(0.0);
            let to_face = (freedom > DEPENDENT * DEPENDENT).then(|| gap / freedom);
            let to_release = (0..shares.len())
                .filter(|&k| !self.faces[k].equality && shares[k] > DEPENDENT)
                .map(|k| (k, self.faces[k].multiplier.max(0.0) / shares[k]))
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .filter(|&(_, length)| to_face.is_none_or(|to_face| length < to_face));
            let Some(length) = to_release.map(|(_, length)| length).or(to_face) else {
                let involved = (0..shares.len()).filter(|&k| shares[k].abs() > DEPENDENT);
                return Err(involved.map(|k| self.faces[k].index).chain([face.index]).collect());
            };
            if to_face.is_some() {
                self.point = along(&self.point, length, &free);
            }
            for (held, share) in self.faces.iter_mut().zip(&shares) {
                held.multiplier -= length * share;
            }
            face.multiplier += length;
            let Some((released, _)) = to_release else {
                self.span.push(&face.normal);
                self.faces.push(face);
                return Ok(());
            };
            self.faces.remove(released);
            self.span = Span::default();
            self.faces.iter().for_each(|held| self.span.push(&held.normal));
        }
    }
}

/// The end of `constraint` that `target` passes, and by what fraction of the size of its terms.
fn breach(constraint: &Constraint, target: &[f64], size: &[f64]) -> Option<(f64, f64)> {
    let level = dot(&constraint.weights, target);
    let end = level.max(constraint.lower).min(constraint.upper);
    let excess = (level - end).abs() / constraint.rounding(size).max(f64::MIN_POSITIVE);
    (excess > 1.0).then_some((end, excess))
}

/// The step from `theta` that maximises `gradient . step - step' M step / 2` within the
/// constraints, or the sorted indices of some that contradict each other.
pub(crate) fn solve(
    metric: &Metric,
    gradient: &[f64],
    theta: &[f64],
    constraints: &[Constraint],
    conflict: Conflict,
) -> Result<Direction, Vec<usize>> {
    let point = metric.whiten(gradient);
    let mut step = metric.unwhiten(&point);
    let mut projection = Projection { point, faces: Vec::new(), span: Span::default() };
    let mut skipped = vec![false; constraints.len()];
    // Each entry lengthens the projection, so only rounding error could make faces recur.
    for _ in 0..constraints.len() * 20 {
        let target = along(theta, 1.0, &step);
        let size: Vec<f64> = theta.iter().zip(&step).map(|(x, d)| x.abs() + d.abs()).collect();
        projection.faces.iter().for_each(|face| skipped[face.index] = true);
        let worst = (0..constraints.len())
            .filter(|&index| !skipped[index])
            .filter_map(|index| Some((index, breach(&constraints[index], &target, &size)?)))
            .reduce(|worst, next| if next.1.1 > worst.1.1 { next } else { worst });
        projection.faces.iter().for_each(|face| skipped[face.index] = false);
        let Some((index, (end, _))) = worst else { break };
        let constraint = &constraints[index];
        let normal = metric.whiten(&constraint.weights);
        let length = dot(&normal, &normal).sqrt().max(f64::MIN_POSITIVE);
        let unit = length.copysign(end - dot(&constraint.weights, &target));
        let face = Face {
            index,
            end,
            equality: constraint.is_equality(),
            normal: normal.iter().map(|x| x / unit).collect(),
            level: (end - dot(&constraint.weights, theta)) / unit,
            multiplier: 0.0,
        };
        if let Err(mut indices) = projection.enter(face) {
            if conflict == Conflict::Report {
                indices.sort_unstable();
                return Err(indices);
            }
            skipped[index] = true;
        }
        step = metric.unwhiten(&projection.point);
        // A bound is met exactly, whatever the condition of the curvature.
        for face in &projection.faces {
            let constraint = &constraints[face.index];
            if let Some(j) = constraint.sole_parameter() {
                step[j] = face.end / constraint.weights[j] - theta[j];
            }
        }
    }
    let Projection { point, faces, .. } = projection;
    let binding = faces.iter().map(|face| (face.index, face.multiplier)).collect();
    Ok(Direction { step, decrement: dot(&point, &point), binding })
}

/// The x that maximises `gradient . x - x' curvature x / 2` within `constraints`, with the indices of
/// those that bind. `None` if they conflict, or the curvature is not positive definite.
pub fn maximise_quadratic(
    curvature: Matrix,
    gradient: &[f64],
    constraints: &[Constraint],
) -> Option<(Vec<f64>, Vec<usize>)> {
    let (metric, origin) = (Metric::new(curvature)?, vec![0.0; gradient.len()]);
    let direction = solve(&metric, gradient, &origin, constraints, Conflict::Report).ok()?;
    let active = direction.active(constraints);
    direction.decrement.is_finite().then_some((direction.step, active))
}

impl Direction {
    /// The best step from a feasible point.
    pub(crate) fn new(
        metric: &Metric,
        gradient: &[f64],
        theta: &[f64],
        constraints: &[Constraint],
    ) -> Option<Direction> {
        let direction = solve(metric, gradient, theta, constraints, Conflict::Ignore).ok()?;
        direction.decrement.is_finite().then_some(direction)
    }

    /// The equalities, and the inequalities that push back by more than the solver's own error.
    pub(crate) fn active(&self, constraints: &[Constraint]) -> Vec<usize> {
        let mut active: Vec<bool> = constraints.iter().map(Constraint::is_equality).collect();
        for &(index, multiplier) in &self.binding {
            active[index] |= multiplier > 1e-7;
        }
        (0..active.len()).filter(|&index| active[index]).collect()
    }
}
