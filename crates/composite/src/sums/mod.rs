//! The composite likelihood as an objective.
//!
//! Its coordinates are the coefficients; the thresholds, or the log of a row's whole standard
//! deviation; the structure's free coordinates; and the log standard deviations at later times.

mod factored;
mod spatial;
mod squares;
mod tally;
mod terms;

use std::ops::Range;

use loglik_blocks::{Buffer, Kernel, fill, fold, vectorised};
use loglik_correlation::{Layout, Structure};
use loglik_likelihood::{Change, Loaded, Predictors, Problem, Result};
use loglik_linalg::Matrix;
use loglik_optim::{Objective, Order, Sums};

use factored::Exchangeable;
use spatial::Spatial;
pub(crate) use squares::Squares;
use tally::Tally;
use terms::{Binary, Deviation, Difference, Normal, Ordinal, Term};

use crate::choices::Margin;
use crate::pairs::Pairs;

/// The pairs of one task, or its rows where groups are summed whole.
const TASK_SIZE: usize = 4096;

/// The responses, the design and the pairs, all in the pairs' order of rows.
pub(crate) struct PairedRows {
    pub(crate) margin: Margin,
    pub(crate) structure: Structure,
    pub(crate) pairs: Pairs,
    pub(crate) mean: Predictors,
    pub(crate) y: Buffer<f64>,
    /// Where the structure's coordinates begin.
    pub(crate) offset: usize,
    /// The coordinate of each time's log standard deviation; none for latent variables.
    pub(crate) deviations: Vec<usize>,
    times: Option<Buffer<u32>>,
    /// Whether the responses are normal with one variance, so that [`Squares`] serve.
    pub(crate) by_squares: bool,
    tasks: Vec<Range<usize>>,
}

impl PairedRows {
    pub(crate) fn new(
        problem: &Problem,
        margin: Margin,
        layout: &Layout,
        pairs: Pairs,
    ) -> Result<Self> {
        let structure = match layout.structure() {
            // What all the rows of a group share cancels in their differences.
            Structure::Exchangeable { .. } if margin == Margin::Difference => {
                Structure::Independence
            }
            structure => structure,
        };
        let offset = problem.predictors.dimension();
        let times = layout.times().filter(|_| layout.dependence().heteroskedastic);
        let later =
            (offset + structure.dimension()..).take(times.map_or(0, |x| x.levels.len() - 1));
        let deviations =
            (!margin.is_latent()).then(|| offset - 1).into_iter().chain(later).collect();
        let by_squares = !margin.is_latent() && times.is_none();
        let factored = by_squares
            && matches!(structure, Structure::Independence | Structure::Exchangeable { .. });
        if !factored {
            pairs.check_count(layout.dependence().corr.is_spatial())?;
        }
        Ok(Self {
            margin,
            structure,
            mean: problem.predictors.changed(1, &[], |_| Change::Keep).select(&pairs.order),
            y: problem.observed.y.select(&pairs.order),
            offset,
            deviations,
            times: times.map(|times| times.codes.select(&pairs.order)),
            by_squares,
            tasks: if factored { whole_groups(&pairs) } else { pairs.tasks(TASK_SIZE) },
            pairs,
        })
    }

    /// The number of coefficients of the mean.
    pub(crate) fn width(&self) -> usize {
        self.mean.dimension()
    }

    pub(crate) fn dimension(&self) -> usize {
        self.structural().end + self.deviations.len().saturating_sub(1)
    }

    /// The structure's coordinates.
    pub(crate) fn structural(&self) -> Range<usize> {
        self.offset..self.offset + self.structure.dimension()
    }

    /// The objective in which each row of the frame, and so its group, counts `frequency` times.
    pub(crate) fn objective<'a>(&'a self, frequency: Option<&'a [f64]>) -> CompositeLikelihood<'a> {
        CompositeLikelihood { rows: self, frequency }
    }

    /// The structure's parameters, each with two derivatives in its coordinate.
    pub(crate) fn natural(&self, theta: &[f64]) -> Vec<[f64; 3]> {
        let ranges = self.structure.ranges().into_iter();
        ranges.zip(&theta[self.structural()]).map(|(range, &x)| range.natural(x)).collect()
    }

    /// The score of each group that has a pair, in a column.
    pub(crate) fn group_scores(&self, theta: &[f64]) -> Matrix {
        let (units, point) = (self.pairs.units(), Point::new(self.objective(None), theta));
        let mut scores = Matrix::zeros(theta.len(), units.len());
        let grain = units.len().div_ceil(self.tasks.len()) * theta.len();
        fill(scores.as_mut_slice(), grain, |start, out| {
            let mut loaded = Loaded::default();
            for (rows, out) in units[start / theta.len()..].iter().zip(out.chunks_mut(theta.len()))
            {
                let sums = point.sums(rows.clone(), Order::Gradient, &mut loaded);
                out.copy_from_slice(&point.in_free_coordinates(sums).gradient);
            }
        });
        scores
    }
}

fn whole_groups(pairs: &Pairs) -> Vec<Range<usize>> {
    let runs = pairs.groups.chunk_by(|a, b| a.start / TASK_SIZE == b.start / TASK_SIZE);
    runs.map(|run| run[0].start..run[run.len() - 1].end).collect()
}

/// The sum over all pairs.
#[derive(Clone, Copy)]
pub(crate) struct CompositeLikelihood<'a> {
    pub(crate) rows: &'a PairedRows,
    frequency: Option<&'a [f64]>,
}

impl Objective for CompositeLikelihood<'_> {
    fn dimension(&self) -> usize {
        self.rows.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let (point, tasks) = (Point::new(*self, theta), &self.rows.tasks);
        let leaf = |task: Range<usize>| {
            point.sums(tasks[task.start].clone(), order, &mut Loaded::default())
        };
        point.in_free_coordinates(fold(tasks.len(), 1, leaf, Sums::merge))
    }
}

/// The objective at one `theta`.
struct Point<'a> {
    objective: CompositeLikelihood<'a>,
    theta: &'a [f64],
    parameters: Vec<f64>,
    natural: Vec<[f64; 3]>,
}

impl<'a> Point<'a> {
    fn new(objective: CompositeLikelihood<'a>, theta: &'a [f64]) -> Self {
        let natural = objective.rows.natural(theta);
        Self { objective, theta, parameters: natural.iter().map(|x| x[0]).collect(), natural }
    }

    #[inline(always)]
    fn times(&self, row: usize) -> f64 {
        let CompositeLikelihood { rows, frequency } = self.objective;
        frequency.map_or(1.0, |all| all[rows.pairs.order[row] as usize])
    }

    /// The sums over the pairs whose earlier row is among `rows`, in the structure's own parameters.
    fn sums(&self, rows: Range<usize>, order: Order, loaded: &mut Loaded) -> Sums {
        let (all, theta) = (self.objective.rows, self.theta);
        all.mean.load(all.pairs.window(rows.clone()), theta, loaded);
        let mut tally = Tally::new(loaded.block(0), theta.len(), order);
        let (y, width) = (&all.y[..], all.width());
        let deviation = |&coordinate: &usize| Deviation::new(theta, coordinate);
        let stretch = Stretch { point: self, rows, eta: loaded.eta()[0], tally: &mut tally };
        match (all.margin, all.by_squares.then_some(all.structure)) {
            (margin, Some(Structure::Independence | Structure::Exchangeable { .. })) => {
                let rho = self.parameters.first().copied();
                stretch.by_groups(&Exchangeable { margin, deviation: deviation(&width), rho });
            }
            (_, Some(Structure::Spatial { smoothness, .. })) => {
                let (residuals, deviation) = (&stretch.residuals(), deviation(&width));
                let Stretch { point, rows, tally, .. } = stretch;
                vectorised(Spatial { point, smoothness, deviation, rows, residuals, tally });
            }
            (Margin::Normal, _) => {
                let deviations = all.deviations.iter().map(deviation).collect();
                stretch.by_pairs(Normal { y, deviations, times: all.times.as_deref() });
            }
            (Margin::Difference, _) => {
                stretch.by_pairs(Difference { y, deviation: deviation(&width) })
            }
            (Margin::Binary, _) => stretch.by_pairs(Binary { y }),
            (Margin::Ordinal, _) => {
                stretch.by_pairs(Ordinal {
                    y,
                    thresholds: &theta[width..all.offset],
                    offset: width,
                });
            }
        }
        tally.finish(width)
    }

    fn in_free_coordinates(&self, mut sums: Sums) -> Sums {
        for (k, [_, slope, bend]) in self.objective.rows.structural().zip(&self.natural) {
            if let Some(information) = &mut sums.information {
                for other in 0..self.theta.len() {
                    information[(k, other)] *= slope;
                    information[(other, k)] *= slope;
                }
                information[(k, k)] -= sums.gradient[k] * bend;
            }
            sums.gradient[k] *= slope;
        }
        sums
    }
}

/// Some rows, with the predictors of their window.
struct Stretch<'a, 'b> {
    point: &'a Point<'a>,
    rows: Range<usize>,
    eta: &'a [f64],
    tally: &'a mut Tally<'b>,
}

impl Stretch<'_, '_> {
    fn residuals(&self) -> Vec<f64> {
        let y = &self.point.objective.rows.y[self.rows.start..];
        y.iter().zip(self.eta).map(|(y, eta)| y - eta).collect()
    }

    fn by_groups(self, exchangeable: &Exchangeable) {
        let (all, first) = (self.point.objective.rows, self.rows.start);
        let residuals = self.residuals();
        let groups =
            &all.pairs.groups[all.pairs.groups.partition_point(|rows| rows.start < first)..];
        for rows in
            groups.iter().take_while(|rows| rows.end <= self.rows.end).filter(|rows| rows.len() > 1)
        {
            let own = rows.start - first..rows.end - first;
            exchangeable.add(
                self.tally,
                own.clone(),
                &residuals[own],
                self.point.times(rows.start),
            );
        }
    }

    fn by_pairs<const N: usize>(self, term: impl Term<N>) {
        vectorised(EachPair(self, term));
    }
}

struct EachPair<'a, 'b, T, const N: usize>(Stretch<'a, 'b>, T);

impl<T: Term<N>, const N: usize> Kernel for EachPair<'_, '_, T, N> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let Self(Stretch { point, rows, eta, tally }, term) = self;
        let (PairedRows { pairs, structure, offset, .. }, first) =
            (point.objective.rows, rows.start);
        for row in rows.filter(|&row| point.times(row) > 0.0) {
            let (site, times) = (pairs.sites.column(row), point.times(row));
            for other in pairs.partners(row) {
                let mut pair = structure.pair(&point.parameters, site, pairs.sites.column(other));
                pair.index += offset;
                let own = [row - first, other - first];
                let term = term.at([row, other], [eta[own[0]], eta[own[1]]], pair.value);
                tally.add(own, &term, &pair, times);
            }
        }
    }
}
