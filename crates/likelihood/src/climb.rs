//! Maximises the likelihood of independent rows in few passes, up to the edge of its domain.

use loglik_blocks::joined;
use loglik_linalg::dot;
use loglik_optim::{
    Constraint, Error, Objective, Options, Order, Solution, Starts, Status, maximise,
    maximise_from_several,
};

use crate::{Likelihood, Loaded, Ridged, RowBlock};

/// A sample's estimate is a standard error off in each parameter anyway.
const SAMPLE_TOLERANCE: f64 = 1e-2;
const PRIOR_ROWS: f64 = 10.0;
/// With fewer of the sample's rows than this for each parameter, its curvature is rough.
const ROWS_FOR_CURVATURE: f64 = 300.0;
/// A constant whose logarithm is beyond this may be at its boundary.
const NEAR_BOUNDARY: f64 = 12.0;

/// The end of a search for the maximum.
pub struct Summit {
    /// The highest point found.
    pub solution: Solution,
    /// The caller's constraints, then those that keep the mean of some rows within its range.
    pub constraints: Vec<Constraint>,
    /// The values of the distinct maxima, best first.
    pub maxima: Vec<f64>,
}

impl Likelihood<'_> {
    /// Climbs from `start`, and from others as `starts` asks.
    ///
    /// With many rows the search is made on a sample. Its end is then a start for all the rows, and
    /// its curvature lets the solver skip X'WX in every pass but the last.
    pub fn climb(
        &self,
        start: &[f64],
        starts: &Starts,
        options: &Options,
    ) -> Result<Summit, Error> {
        let shortcut = self.climb_from_sample(start, starts, options);
        let (mut solution, maxima) = match shortcut {
            Some(solution) => (solution, Vec::new()),
            None if starts.count <= 1 => (maximise(self, start, options)?, Vec::new()),
            None => {
                let search = maximise_from_several(self, start, starts, options)?;
                (search.best, search.maxima.iter().map(|maximum| maximum.value).collect())
            }
        };
        self.leave_boundaries(&mut solution, options);
        let summit = Summit { solution, constraints: options.constraints.clone(), maxima };
        Ok(self.follow_edge(summit, options))
    }

    /// A constant at a boundary, such as infinite degrees of freedom, has no slope left to bring it
    /// back, whether it began there or one long step took it there. So finite values are tried too.
    fn leave_boundaries(&self, solution: &mut Solution, options: &Options) {
        for k in 0..self.predictors.count() {
            let j = self.predictors.coordinates(k).start;
            let end = solution.theta.get(j).copied().unwrap_or(0.0);
            if end.abs() <= NEAR_BOUNDARY || !self.has_boundary(k, end > 0.0) {
                continue;
            }
            let at = |logarithm: f64| {
                let mut theta = solution.theta.clone();
                theta[j] = logarithm.copysign(end);
                (self.evaluate(&theta, Order::Value).value, theta)
            };
            let finite = (1..=12).map(|step| f64::from(2 * step)).take_while(|&x| x < end.abs());
            let bar = solution.value + 1e-6 + 1e-11 * solution.value.abs();
            let best =
                finite.map(at).filter(|point| point.0 > bar).max_by(|a, b| a.0.total_cmp(&b.0));
            let further = best.and_then(|(_, start)| maximise(self, &start, options).ok());
            if let Some(further) = further.filter(|further| further.value > bar) {
                *solution = further.after(solution.clone());
            }
        }
    }

    fn climb_from_sample(
        &self,
        start: &[f64],
        starts: &Starts,
        options: &Options,
    ) -> Option<Solution> {
        // A linear model's one exact step is cheaper than any number of approximate ones.
        let (sample, ratio) = self.sample().filter(|_| self.fixed_information.is_none())?;
        let constraints = options.constraints.clone();
        let rough = Options {
            constraints,
            tolerance: SAMPLE_TOLERANCE
                * if starts.count > 1 { 1.0 } else { self.dimension() as f64 },
            max_iterations: 25,
            ..Options::default()
        };
        let ridge = sample.prior(start, self.predictors.rows() as f64 / ratio)?;
        let steadied = Ridged { objective: &sample, ridge: &ridge, centre: Some(start) };
        let search = maximise_from_several(&steadied, start, starts, &rough).ok()?;
        // Rival maxima are for all the rows to rank.
        if !search.best.converged()
            || search.maxima.iter().any(|rival| rival.value < search.best.value - 1.0)
        {
            return None;
        }
        let Solution { theta, mut information, .. } = search.best;
        information.scale(ratio);
        // A rough curvature takes more passes than it saves where X'WX is cheap, as it is for factors.
        let (design, rows) = (self.predictors.design(0), self.predictors.rows() as f64 / ratio);
        let pays = rows >= ROWS_FOR_CURVATURE * self.dimension() as f64
            || design.product_cost() > 10 * design.row_cost();
        maximise(
            self,
            &theta,
            &Options { curvature: pays.then_some(information), ..options.clone() },
        )
        .ok()
    }

    /// The information of a few of this likelihood's `rows`, for each coordinate. Held to the start by
    /// that much, a level that is rare in a sample can neither diverge nor mislead.
    fn prior(&self, start: &[f64], rows: f64) -> Option<Vec<f64>> {
        let mut diagonal = self.expected_information(start)?.diagonal();
        for k in 0..self.predictors.count() {
            let own = &mut diagonal[self.predictors.coordinates(k)];
            let fullest = own.iter().fold(0.0, |fullest: f64, entry| fullest.max(*entry));
            own.fill(PRIOR_ROWS * fullest / rows);
        }
        Some(diagonal)
    }

    /// Where the climb stalled against the edge of the mean's range, goes on along that edge.
    fn follow_edge(&self, mut summit: Summit, options: &Options) -> Summit {
        for _ in 0..20 + 4 * self.dimension() {
            if !matches!(summit.solution.status, Status::Stalled | Status::IterationLimit) {
                break;
            }
            let edges = self.edges(&summit.solution.theta, &summit.constraints);
            if edges.is_empty() {
                break;
            }
            summit.constraints.extend(edges);
            let options = Options { constraints: summit.constraints.clone(), ..options.clone() };
            let Ok(further) = maximise(self, &summit.solution.theta, &options) else { break };
            summit.solution = further.after(summit.solution);
        }
        summit
    }

    /// New constraints for a few of the rows whose first predictor has all but reached its limit.
    fn edges(&self, theta: &[f64], known: &[Constraint]) -> Vec<Constraint> {
        let (low, high) = self.family.domain();
        if !(low.is_finite() || high.is_finite()) {
            return Vec::new();
        }
        let size = theta[self.predictors.coordinates(0)]
            .iter()
            .fold(0.0, |size: f64, x| size.max(x.abs()));
        let near = |rows: &mut Vec<usize>, block: RowBlock<'_>| {
            let close = block
                .rows
                .zip(block.eta[0])
                .filter(|(_, eta)| (*eta - low).min(high - *eta) <= 1e-6 * size);
            rows.extend(close.map(|(row, _)| row));
        };
        let rows = self.fold(theta, false, Vec::new, near, joined);
        let (mut loaded, mut found) = (Loaded::default(), Vec::<Constraint>::new());
        for row in rows {
            self.predictors.load(row..row + 1, theta, &mut loaded);
            let mut weights = vec![0.0; self.dimension()];
            loaded.block(0).entries(0).for_each(|(index, value)| weights[index] += value);
            // The margin keeps rounding from carrying the row over the edge.
            let (offset, margin) = (loaded.eta()[0][0] - dot(&weights, theta), 1e-10 * size);
            if known.iter().chain(&found).all(|other| other.weights != weights) {
                found.push(Constraint {
                    weights,
                    lower: low + margin - offset,
                    upper: high - margin - offset,
                });
            }
            if found.len() == self.dimension() {
                break;
            }
        }
        found
    }
}
