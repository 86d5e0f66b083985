//! Climbs from several seeded starts, for objectives that may have several maxima.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::stopping::Levels;
use crate::vector::{along, difference};
use crate::{Error, Objective, Options, Solution, Status, maximise};

/// Most further climbs end at the first one's maximum, which this decrement is enough to show.
const RIVAL: f64 = 1e-6;

/// Where to start, besides the point given.
#[derive(Clone, Debug, Default)]
pub struct Starts {
    /// The number of starts, with the one given.
    pub count: usize,
    /// The seed of the random ones.
    pub seed: u64,
    /// How far each parameter may be moved. If absent, starts differ by multiples of the given one.
    pub spread: Option<Vec<f64>>,
    /// Starts to try before any random ones.
    pub given: Vec<Vec<f64>>,
}

/// What several climbs found.
#[derive(Clone, Debug)]
pub struct Search {
    /// The highest maximum or supremum; if there is none, the end of the first climb. Of equally
    /// high ones it is the earliest.
    pub best: Solution,
    /// The distinct maxima, best first. A ridge of maxima counts once.
    pub maxima: Vec<Solution>,
    /// The highest end of a climb that reached no maximum but passed `best`.
    pub beyond: Option<Solution>,
}

/// Climbs from `start` and from others around it, in parallel.
pub fn maximise_from_several(
    objective: &dyn Objective,
    start: &[f64],
    starts: &Starts,
    options: &Options,
) -> Result<Search, Error> {
    let mut climbs = loglik_blocks::map(starts.count.max(1), |index| match index {
        0 => maximise(objective, start, options),
        _ => climb_from(objective, start, starts.point(start, index), &options.roughly(RIVAL)),
    })
    .into_iter();
    let first = climbs.next().unwrap_or_else(|| maximise(objective, start, options))?;
    let judge = Judge { tolerance: options.tolerance };
    let polished = |end: Solution| match end.status.is_at_rest() && !judge.is_same(&first, &end) {
        true => maximise(objective, &end.theta, options).map(|further| further.after(end)),
        false => Ok(end),
    };
    let ends = std::iter::once(first.clone()).chain(climbs.flatten().flat_map(polished));
    let (reached, unfinished): (Vec<_>, Vec<_>) = ends.partition(|end| end.status.is_at_rest());
    let mut maxima = judge.ranked(reached);
    let best = maxima.first().cloned().unwrap_or(first);
    maxima.retain(|end| end.status != Status::Diverging);
    let higher = unfinished.into_iter().filter(|end| judge.is_higher(end, &best));
    Ok(Search { beyond: higher.max_by(|a, b| a.value.total_cmp(&b.value)), best, maxima })
}

/// Climbs from `point`, drawn back towards `start` while it is outside the domain.
fn climb_from(
    objective: &dyn Objective,
    start: &[f64],
    mut point: Vec<f64>,
    options: &Options,
) -> Result<Solution, Error> {
    for _ in 0..8 {
        match maximise(objective, &point, options) {
            Err(Error::StartOutsideDomain { .. }) => {
                point = along(start, 0.5, &difference(&point, start));
            }
            result => return result,
        }
    }
    Err(Error::StartOutsideDomain { theta: point })
}

impl Starts {
    /// The start with this index, from 1. Random ones take turns to shift the parameters and to
    /// rescale them, which keeps their signs.
    fn point(&self, start: &[f64], index: usize) -> Vec<f64> {
        if let Some(given) = self.given.get(index - 1) {
            return given.clone();
        }
        let stream = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut random = Pcg64::seed_from_u64(self.seed ^ stream);
        let draw = |(j, &value): (usize, &f64)| {
            let shift: f64 = random.random_range(-1.0..1.0);
            match self.spread.as_ref().and_then(|spread| spread.get(j)) {
                Some(spread) => value + shift * spread,
                None if value == 0.0 => shift,
                None if index.is_multiple_of(2) => value * (2.0 * shift).exp(),
                None => value * 2.0 * shift,
            }
        };
        start.iter().enumerate().map(draw).collect()
    }
}

/// Compares the ends of climbs, to within the error that this tolerance leaves in them.
#[derive(Clone, Copy)]
struct Judge {
    tolerance: f64,
}

impl Judge {
    fn noise(self, end: &Solution) -> f64 {
        Levels::new(self.tolerance, end.value).noise
    }

    fn is_higher(self, a: &Solution, b: &Solution) -> bool {
        a.value - b.value > 3.0 * self.noise(b)
    }

    /// Whether two climbs ended at one point, or on one level ridge.
    fn is_same(self, a: &Solution, b: &Solution) -> bool {
        let distance = || a.information.quadratic_form(&difference(&a.theta, &b.theta)).abs();
        let apart = a.converged() && b.converged() && distance() > 1e3 * self.noise(a);
        !self.is_higher(a, b) && !self.is_higher(b, a) && !apart
    }

    /// The distinct ends, highest first, and otherwise in the order of their starts.
    fn ranked(self, ends: Vec<Solution>) -> Vec<Solution> {
        let mut distinct: Vec<Solution> = Vec::new();
        for end in ends {
            if !distinct.iter().any(|known| self.is_same(known, &end)) {
                let place = distinct.iter().take_while(|x| !self.is_higher(&end, x)).count();
                distinct.insert(place, end);
            }
        }
        distinct
    }
}
