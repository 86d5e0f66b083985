//! The root of a function of one variable, kept within a bracket.
//!
//! Source: Chandrupatla (1997), Advances in Engineering Software 28, 145-149.

const MAX_STEPS: usize = 300;

/// An argument and the function's value there.
type Sample = (f64, f64);

/// A root of `function` between `low` and `high`, to within `tolerance`.
///
/// `None` if the function has the same sign at both ends, or is NaN on the way. It may be infinite.
pub fn find_root(
    mut function: impl FnMut(f64) -> f64,
    low: f64,
    high: f64,
    tolerance: f64,
) -> Option<f64> {
    let ends = ((low, function(low)), (high, function(high)));
    narrow(&mut function, ends.0, ends.1, tolerance)
}

/// The root of `function` that lies from `start` in the direction of `step`, to within `tolerance`.
///
/// The step doubles until the sign changes, and halves where the function is NaN. `None` if the
/// sign has not changed after `max_steps` of either.
pub fn find_root_from(
    mut function: impl FnMut(f64) -> f64,
    start: f64,
    mut step: f64,
    max_steps: usize,
    tolerance: f64,
) -> Option<f64> {
    let mut near = (start, function(start));
    for _ in 0..max_steps {
        let far = (near.0 + step, function(near.0 + step));
        if far.1.is_nan() {
            step *= 0.5;
        } else if brackets(near, far) {
            return narrow(&mut function, near, far, tolerance);
        } else {
            (near, step) = (far, 2.0 * step);
        }
    }
    None
}

fn brackets(a: Sample, b: Sample) -> bool {
    (a.1 <= 0.0 && b.1 >= 0.0) || (a.1 >= 0.0 && b.1 <= 0.0)
}

fn narrow(
    function: &mut dyn FnMut(f64) -> f64,
    mut newest: Sample,
    mut opposite: Sample,
    tolerance: f64,
) -> Option<f64> {
    if !brackets(newest, opposite) {
        return None;
    }
    let chord = newest.1 / (newest.1 - opposite.1);
    let mut fraction = if chord.is_finite() { chord.clamp(0.05, 0.95) } else { 0.5 };
    for _ in 0..MAX_STEPS {
        let best = if newest.1.abs() < opposite.1.abs() { newest } else { opposite };
        let width = (opposite.0 - newest.0).abs();
        let margin = (2.0 * f64::EPSILON * best.0.abs() + 0.5 * tolerance) / width;
        if best.1 == 0.0 || margin >= 0.5 || margin.is_nan() {
            return Some(best.0);
        }
        let x = newest.0 + fraction.max(margin).min(1.0 - margin) * (opposite.0 - newest.0);
        let sample = Some((x, function(x))).filter(|sample| !sample.1.is_nan())?;
        let mut dropped = std::mem::replace(&mut newest, sample);
        if !brackets(newest, opposite) {
            std::mem::swap(&mut dropped, &mut opposite);
        }
        fraction = interpolated(newest, opposite, dropped).unwrap_or(0.5);
    }
    Some(newest.0)
}

/// Inverse quadratic interpolation, as a fraction of the way from `a` to `b`, where it is monotone.
fn interpolated((a, fa): Sample, (b, fb): Sample, (c, fc): Sample) -> Option<f64> {
    let (position, height) = ((a - b) / (c - b), (fa - fb) / (fc - fb));
    (height * height < position && (1.0 - height).powi(2) < 1.0 - position).then(|| {
        fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
    })
}
