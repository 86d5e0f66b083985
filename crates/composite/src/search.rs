//! Where the climb starts, and how it ends when a correlation runs to the edge of its range.

use loglik_correlation::{Range, Structure};
use loglik_likelihood::Result;
use loglik_linalg::{Cholesky, axpy};
use loglik_optim::{
    Constraint, Objective, Options, Order, Solution, Starts, maximise, maximise_from_several,
};

use crate::choices::Margin;
use crate::sums::{CompositeLikelihood, PairedRows};

/// Up to this many pairs, every plausible start of a range or an autocorrelation is climbed from.
const FEW_PAIRS: usize = 100_000;
/// A coordinate within this of its bound may be on its way there.
const NEAR_BOUND: f64 = 8.0;

/// The end of a climb.
pub(crate) struct Top {
    pub(crate) solution: Solution,
    /// The caller's, and then the bounds of the structure's coordinates.
    pub(crate) constraints: Vec<Constraint>,
    /// The values of the distinct maxima, best first.
    pub(crate) maxima: Vec<f64>,
}

/// The least-squares coefficients of the pairs, then the log of their residual standard deviation.
pub(crate) fn least_squares(rows: &PairedRows) -> Vec<f64> {
    let (width, mut theta) = (rows.width(), vec![0.0; rows.dimension()]);
    for (k, range) in rows.structural().zip(rows.structure.ranges()) {
        theta[k] = range.coordinate(0.0);
    }
    let (sums, own) =
        (rows.objective(None).evaluate(&theta, Order::Hessian), Vec::from_iter(0..width));
    if let Some(mut gram) = sums.information.filter(|_| width > 0).map(|all| all.select(&own, &own))
    {
        // The ridge serves a column that is zero in every pair.
        let ridge = 1e-16 * gram.trace();
        (0..width).for_each(|j| gram[(j, j)] += ridge);
        let step = Cholesky::new(&gram).map(|factor| factor.solve(&sums.gradient[..width]));
        step.iter().for_each(|step| theta[..width].copy_from_slice(step));
    }
    let eta = rows.mean.values(0, &theta);
    let residual = |row: usize| rows.y[row] - eta[row];
    let square = |row: usize| {
        let other = rows.pairs.partners(row).next()?;
        Some(match rows.margin {
            Margin::Difference => (residual(row) - residual(other)).powi(2),
            _ => residual(row).powi(2) + residual(other).powi(2),
        })
    };
    let (count, total) =
        (0..rows.y.len()).filter_map(square).fold((0.0, 0.0), |(n, total), x| (n + 2.0, total + x));
    theta[width] = 0.5 * f64::ln(total / count);
    theta.truncate(rows.offset);
    theta
}

/// Completes the regression's own start in each plausible way, the best first.
pub(crate) fn starts(rows: &PairedRows, regression: &[f64]) -> Vec<Vec<f64>> {
    let typical = || rows.pairs.typical_distance();
    let guesses: Vec<Vec<f64>> = match rows.structure {
        Structure::Ar1 { step } => {
            let per_step =
                |rho: f64| rho.abs().powf(step / typical().unwrap_or(step)).copysign(rho);
            [0.3, 0.8, -0.3].map(|rho| vec![per_step(rho)]).into()
        }
        Structure::Decay { step, .. } => {
            let slow = [1.2, 0.22].map(|rate| rate * step / typical().unwrap_or(step));
            slow.into_iter()
                .chain(rows.structure.fast_rates().into_iter().skip(1))
                .map(|rate| vec![rate])
                .collect()
        }
        Structure::Spatial { extent, .. } => {
            let distance = typical().unwrap_or(extent);
            let guesses = [(1.0, 0.5), (0.2, 0.3), (1.0, 0.1), (4.0, 0.2), (4.0, 0.8)];
            guesses.map(|(multiple, nugget)| vec![multiple * distance, nugget]).into()
        }
        structure => vec![vec![0.3; structure.dimension()]],
    };
    let complete = |guess: &Vec<f64>| {
        let free =
            rows.structure.ranges().into_iter().zip(guess).map(|(range, &x)| range.coordinate(x));
        let mut theta: Vec<f64> = regression.iter().copied().chain(free).collect();
        theta.extend(rows.deviations.iter().skip(1).map(|_| regression[rows.width()]));
        let value =
            (guesses.len() > 1).then(|| rows.objective(None).evaluate(&theta, Order::Value).value);
        (value.filter(|value| !value.is_nan()).unwrap_or(f64::MIN), theta)
    };
    let mut starts: Vec<(f64, Vec<f64>)> = guesses.iter().map(complete).collect();
    starts.sort_by(|a, b| b.0.total_cmp(&a.0));
    starts.into_iter().map(|(_, theta)| theta).collect()
}

/// The further starts: as many as were `asked` for, or else the plausible ones if they are cheap.
pub(crate) fn others(
    rows: &PairedRows,
    given: Vec<Vec<f64>>,
    asked: Option<usize>,
    seed: u64,
) -> Starts {
    let count = asked.unwrap_or(if rows.pairs.count() <= FEW_PAIRS { 1 + given.len() } else { 1 });
    let spread =
        (0..rows.dimension()).map(|k| if rows.structural().contains(&k) { 2.0 } else { 0.0 });
    Starts { count, seed, spread: Some(spread.collect()), given }
}

/// Climbs within the structure's bounds, and puts on its bound whatever is no better off it.
pub(crate) fn climb(
    objective: CompositeLikelihood<'_>,
    start: &[f64],
    others: &Starts,
    options: &Options,
) -> Result<Top> {
    let (rows, mut options) = (objective.rows, options.clone());
    let (first, ranges) = (options.constraints.len(), rows.structure.ranges());
    let bound = |k: usize, (low, high): (f64, f64)| {
        Constraint::bound(start.len(), rows.offset + k, low, high)
    };
    options
        .constraints
        .extend(ranges.iter().enumerate().map(|(k, range)| bound(k, range.bounds())));
    let search = maximise_from_several(&objective, start, others, &options)?;
    let maxima = search.maxima.iter().filter(|end| end.converged() && end.active.len() <= first);
    let mut maxima: Vec<f64> = maxima.map(|end| end.value).collect();
    let mut solution = search.best;
    if maxima.first() != Some(&solution.value) {
        maxima.clear();
    }
    // Holding one coordinate can leave an earlier one without effect, hence two rounds.
    for k in (0..ranges.len()).chain(0..ranges.len()) {
        let held = options.constraints[first + k].is_equality();
        let Some(edge) = heading(rows, &solution, k, ranges[k]).filter(|_| !held) else { continue };
        let mut pinned = options.clone();
        pinned.constraints[first + k] = bound(k, (edge, edge));
        // A range that dwarfs the field or the series is infinite, whatever the last digits of the objective say.
        let dwarfs = match (ranges[k], solution.theta[rows.offset + k]) {
            (Range::Distance(_), x) => x > ranges[k].bounds().1 - 1.0,
            (Range::Rate(_), x) => x < ranges[k].bounds().0 + NEAR_BOUND,
            (Range::Between(..), _) => false,
        };
        let lowest = solution.value - 1e-7 - 1e-11 * solution.value.abs();
        let as_high = |end: &Solution| end.value >= lowest || dwarfs && end.converged();
        let end = maximise(&objective, &moved(&solution, rows.offset + k, edge), &pinned);
        if let Some(mut end) = end.ok().filter(as_high) {
            end.theta[rows.offset + k] = edge;
            (solution, options) = (end.after(solution), pinned);
        }
    }
    Ok(Top { solution, constraints: options.constraints, maxima })
}

/// The bound that the structure's coordinate `k` may belong on.
fn heading(rows: &PairedRows, solution: &Solution, k: usize, range: Range) -> Option<f64> {
    let (index, (low, high)) = (rows.offset + k, range.bounds());
    let (x, drift) = (solution.theta[index], solution.drift.get(index).copied().unwrap_or(0.0));
    // With fewer distances than unknowns, what is flat is a ridge, and neither end of it is the estimate.
    let unknowns = rows.structure.dimension() + usize::from(rows.margin == Margin::Difference);
    let is_flat = solution.flat.iter().any(|direction| direction[index] != 0.0)
        && rows.pairs.has_distances(unknowns);
    match range {
        _ if drift != 0.0 => Some(if drift > 0.0 { high } else { low }),
        _ if x < low + NEAR_BOUND => Some(low),
        Range::Between(..) if x > high - NEAR_BOUND => Some(high),
        _ if x > high - 1.0 => Some(high),
        // A correlation that has died away leaves the objective flat.
        Range::Distance(_) if is_flat => Some(if x > 0.0 { high } else { low }),
        Range::Rate(_) if is_flat => Some(high),
        _ if is_flat && matches!(rows.structure, Structure::Spatial { .. }) => Some(high),
        _ => None,
    }
}

/// The solution with one coordinate at `edge`, and those that drift with it moved as far.
fn moved(solution: &Solution, index: usize, edge: f64) -> Vec<f64> {
    let mut theta = solution.theta.clone();
    if let Some(rate) = solution.drift.get(index).filter(|rate| **rate != 0.0) {
        axpy((edge - theta[index]) / rate, &solution.drift, &mut theta);
    }
    theta[index] = edge;
    theta
}
