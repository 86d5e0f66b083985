//! Fewer dots that give the same picture.

use super::Point;
use super::axis::{extent, widened};

/// The size of the even sample, which shows where the dots are dense.
pub(crate) const SAMPLE: usize = 1000;
/// A dot lies apart if no other is kept in its cell of a grid with this many on a side.
const CELLS: usize = 24;

pub(super) fn thinned(mut points: Vec<Point>) -> Vec<Point> {
    points.retain(|(x, y)| x.is_finite() && y.is_finite());
    if points.len() <= SAMPLE {
        return points;
    }
    let across = widened(extent(points.iter().map(|point| point.0)));
    let up = widened(extent(points.iter().map(|point| point.1)));
    let step = |value: f64, (low, high): Point| {
        (((value - low) / (high - low) * CELLS as f64) as usize).min(CELLS - 1)
    };
    let cell = |&(x, y): &Point| step(x, across) * CELLS + step(y, up);

    // One from each run of rows, at a place that drifts so as not to follow a period in the data.
    let golden = (5f64.sqrt() - 1.0) / 2.0;
    let place =
        |run: f64| ((run + (run * golden).fract()) / SAMPLE as f64 * points.len() as f64) as usize;
    let mut kept: Vec<Point> =
        (0..SAMPLE).filter_map(|run| points.get(place(run as f64)).copied()).collect();
    // In sorted rows, the first of each cell would line up with its neighbours'.
    let mut counts = [0usize; CELLS * CELLS];
    points.iter().for_each(|point| counts[cell(point)] += 1);
    let wait = |cell: usize| Some(((cell as f64 * golden).fract() * counts[cell] as f64) as usize);
    let mut waits: Vec<Option<usize>> = (0..counts.len()).map(wait).collect();
    kept.iter().for_each(|point| waits[cell(point)] = None);
    for point in &points {
        let wait = &mut waits[cell(point)];
        kept.extend((*wait == Some(0)).then_some(point));
        *wait = wait.and_then(|wait| wait.checked_sub(1));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_survives_among_many() {
        let mut points: Vec<Point> =
            (0..200_000).map(|row| (f64::from(row).sin(), f64::from(row).cos())).collect();
        points[123_457] = (0.3, 40.0);
        let kept = thinned(points);
        assert!(kept.contains(&(0.3, 40.0)) && kept.len() < SAMPLE + CELLS);
    }
}
