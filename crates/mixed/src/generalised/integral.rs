//! Maximises the integrated likelihood, with as many points as it needs.

use loglik_likelihood::{Code, Error, Fit, Problem, Result, no_start};
use loglik_linalg::{Matrix, axpy};
use loglik_optim::{
    Constraint, Differenced, Objective, Options, Order, Solution, Status, covariance_holding,
    maximise,
};

use super::laplace::Laplace;
use super::mode::LatestMode;
use super::quadrature::{Quadrature, Sorted};
use crate::effects::Effects;

/// The rules that the default tries in turn.
const LADDER: [usize; 10] = [3, 5, 7, 11, 17, 25, 41, 65, 101, 161];
/// The most nodes in one group that the default takes.
const BUDGET: usize = 5_000;
const MOST_POINTS: usize = 200;
const MOST_NODES: usize = 100_000;
/// A rule is accurate if the next moves the log-likelihood, and the estimate in standard errors, by less.
pub(super) const ACCURATE: f64 = 5e-3;
/// The decrement that shows a rule's maximum well enough to compare it with the next rule's.
const RUNG: f64 = 1e-5;
/// If the budget ends with the estimate moving by this many standard errors, it has not been found.
const UNSETTLED: f64 = 1.0;
/// The information at fixed nodes serves if it is within this share of the exact one.
const CLOSE: f64 = 1e-3;
/// Steps on that information are fast unless it is wrong, and then there is no use in many.
const ROUGH_STEPS: usize = 60;

fn nodes(points: usize, width: usize) -> usize {
    points.saturating_pow(width as u32)
}

/// The numbers of points to try in turn: those `asked` for, or else all that the budget allows.
pub(super) fn rules(asked: Option<usize>, effects: &Effects) -> Result<Vec<usize>> {
    let width = match effects.groupings() {
        [only] => Some(only.width()),
        _ => None,
    };
    match (asked, width) {
        (Some(1), _) | (None, None) => Ok(vec![1]),
        (None, Some(width)) => {
            let ladder = LADDER.into_iter().skip(3_usize.saturating_sub(width));
            let rules: Vec<usize> =
                ladder.filter(|&points| nodes(points, width) <= BUDGET).collect();
            Ok(if rules.is_empty() { vec![1] } else { rules })
        }
        (Some(0), _) => Err(Error::Refused(
            "--quadrature needs at least 1 point, which is Laplace's approximation".into(),
        )),
        (Some(points), None) => Err(Error::Refused(format!(
            "--quadrature {points} needs one grouping factor, since with nested or crossed ones the integral does not \
             split by group: use --quadrature 1, which is Laplace's approximation"
        ))),
        (Some(points), Some(width))
            if points > MOST_POINTS || nodes(points, width) > MOST_NODES =>
        {
            let most =
                (1..=MOST_POINTS).take_while(|&points| nodes(points, width) <= MOST_NODES).count();
            Err(Error::Limit(format!(
                "--quadrature {points} takes {points}^{width} nodes in each group, and the limits are {MOST_POINTS} \
                 points and {MOST_NODES} nodes: use --quadrature {most} or fewer, or leave the option out"
            )))
        }
        (Some(points), Some(_)) => Ok(vec![points]),
    }
}

/// Laplace's approximation does not misjudge one maximum against another by so much.
const FAR_BELOW: f64 = 3.0;

/// The likelihood under any number of points.
pub(super) struct Integral<'a> {
    laplace: &'a Laplace<'a>,
    /// Absent where only Laplace's approximation is used.
    sorted: Option<&'a Sorted>,
    latest: LatestMode,
}

/// The maximum under the last rule that was tried.
pub(super) struct Maximum {
    pub(super) solution: Solution,
    pub(super) points: usize,
    /// How far the rule before it was off, in standard errors, if no rule was shown to be accurate.
    doubt: Option<f64>,
}

impl<'a> Integral<'a> {
    pub(super) fn new(laplace: &'a Laplace<'a>, sorted: Option<&'a Sorted>) -> Self {
        Self { laplace, sorted, latest: LatestMode::default() }
    }

    fn quadrature(&self, points: usize) -> Option<Quadrature<'_>> {
        Some(Quadrature::new(self.laplace, self.sorted?, points, self.latest.clone()))
    }

    /// Lends the likelihood under one rule, with its exact information.
    pub(super) fn with_objective<T>(
        &self,
        points: usize,
        work: impl FnOnce(&dyn Objective) -> T,
    ) -> T {
        match self.quadrature(points) {
            Some(quadrature) => work(&Differenced(&quadrature)),
            None => work(self.laplace),
        }
    }

    /// Climbs under one rule where the information is not wanted: on that of fixed nodes, and then on
    /// the exact one if it has not `arrived`.
    pub(super) fn climb<T>(
        &self,
        points: usize,
        options: &Options,
        climb: impl Fn(&dyn Objective, &Options) -> Result<T>,
        arrived: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let rough = at_fixed_nodes(options);
        let quick = self.quadrature(points).filter(|_| points > 2);
        match quick.and_then(|quadrature| climb(&quadrature, &rough).ok()).filter(arrived) {
            Some(end) => Ok(end),
            None => self.with_objective(points, |objective| climb(objective, options)),
        }
    }

    /// The scores of the groups of the `outermost` grouping, one in each column.
    pub(super) fn scores(&self, points: usize, theta: &[f64], outermost: usize) -> Option<Matrix> {
        match self.quadrature(points) {
            Some(quadrature) => quadrature.scores(theta),
            None => self.laplace.scores(theta, outermost),
        }
    }

    /// Climbs under each of `rules` in turn, until the next would change nothing or a climb ends
    /// where it is `hopeless`.
    pub(super) fn maximise(
        &self,
        rules: &[usize],
        start: &[f64],
        options: &Options,
        hopeless: &dyn Fn(&[f64]) -> bool,
    ) -> Result<Maximum> {
        let rough = at_fixed_nodes(options);
        let mut best = None::<Maximum>;
        for (index, &points) in rules.iter().enumerate() {
            let Some(quadrature) = self.quadrature(points).filter(|_| points > 2) else { break };
            // A coarse rule that found no maximum says nothing of where a finer one has it.
            let earlier =
                best.as_ref().map(|best| &best.solution).filter(|end| end.status.is_at_rest());
            let finer = rules.get(index + 1).and_then(|&finer| self.quadrature(finer));
            let rung = rough.roughly(if finer.is_some() { RUNG } else { rough.enough });
            let Ok(mut solution) =
                maximise(&quadrature, earlier.map_or(start, |end| &end.theta), &rung)
            else {
                break;
            };
            if hopeless(&solution.theta) {
                return Ok(Maximum { solution, points, doubt: None });
            }
            let change = finer.map(|finer| change_under(&finer, &quadrature, &solution, options));
            let accurate = change.is_some_and(|(shift, gain)| shift.max(gain) < ACCURATE);
            if accurate
                && solution.status.is_at_rest()
                && let Ok(further) = maximise(&quadrature, &solution.theta, &rough)
            {
                solution = further.after(solution);
            }
            let (earlier, doubt) = best.map(|best| (best.solution, best.doubt)).unzip();
            let doubt = change.map(|(shift, _)| shift).or(doubt.flatten()).filter(|_| !accurate);
            let solution = earlier.into_iter().fold(solution, Solution::after);
            let maximum = Maximum { solution, points, doubt };
            let last = accurate || change.is_none() || self.is_at_edge(&maximum.solution);
            let wants_only_value = options.enough > 0.0 && maximum.solution.converged();
            if last
                && (wants_only_value
                    || has_exact_information(&quadrature, &maximum.solution, options))
            {
                return Ok(maximum);
            }
            best = Some(maximum);
            if last {
                break;
            }
        }
        self.finish(best, (rules[0], start), options)
    }

    /// Climbs on the exact information: from `best`, or else from `start` with `points`.
    fn finish(
        &self,
        best: Option<Maximum>,
        (points, start): (usize, &[f64]),
        options: &Options,
    ) -> Result<Maximum> {
        let (points, from) =
            best.as_ref().map_or((points, start), |best| (best.points, &best.solution.theta));
        let further = self.with_objective(points, |objective| {
            let curvature =
                options.curvature.clone().or_else(|| objective.expected_information(from));
            maximise(objective, from, &Options { curvature, ..options.clone() })
        });
        match (best, further) {
            (None, further) => {
                Ok(Maximum { solution: further.map_err(no_start)?, points, doubt: None })
            }
            (Some(best), Ok(further)) => {
                Ok(Maximum { solution: further.after(best.solution), ..best })
            }
            (Some(best), Err(_)) => Ok(Maximum {
                solution: Solution { status: Status::Stalled, ..best.solution },
                ..best
            }),
        }
    }

    /// Where `starts` lead under Laplace's approximation, which is cheap, if that is neither the maximum
    /// near `known` nor far below it.
    pub(super) fn other_summits(
        &self,
        starts: Vec<Vec<f64>>,
        known: &[f64],
        options: &Options,
    ) -> Vec<Vec<f64>> {
        let rough = Options { trace: false, ..options.roughly(0.1 * ACCURATE) };
        let climb = |from: &[f64]| {
            let curvature = self.laplace.expected_information(from);
            maximise(self.laplace, from, &Options { curvature, ..rough.clone() }).ok()
        };
        let Some(own) = starts.first().and_then(|_| climb(known)) else { return starts };
        let mut ends = Vec::from_iter(starts.iter().flat_map(|from| climb(from)));
        ends.retain(|end| {
            end.value > own.value - FAR_BELOW && (end.value - own.value).abs() > ACCURATE
        });
        ends.sort_by(|a, b| b.value.total_cmp(&a.value));
        ends.dedup_by(|a, b| b.value - a.value < ACCURATE);
        ends.into_iter().map(|end| end.theta).collect()
    }

    /// Explains a climb that the range of the mean stopped.
    pub(super) fn edge_note(&self, solution: &Solution) -> Option<String> {
        self.is_at_edge(solution).then(|| {
            format!(
                "Under the {} link normal effects can carry a mean out of its range, and the likelihood then has \
                 no smooth maximum. The family's default link avoids this.",
                self.laplace.joint.likelihood.family.link()
            )
        })
    }

    /// Whether a climb was stopped by the range of the mean, which more points do not widen.
    fn is_at_edge(&self, solution: &Solution) -> bool {
        let (low, high) = self.laplace.joint.likelihood.family.domain();
        !solution.status.is_at_rest() && (low.is_finite() || high.is_finite())
    }
}

/// The options of a climb on the information at fixed nodes.
fn at_fixed_nodes(options: &Options) -> Options {
    Options { max_iterations: ROUGH_STEPS, approximate: true, ..options.clone() }
}

/// The covariance at the end of a climb, along the directions that have come to rest.
fn resting_covariance(solution: &Solution, options: &Options) -> Option<Matrix> {
    let active = solution.active.iter().map(|&index| options.constraints[index].clone());
    let loose = solution.flat.iter().chain(Some(&solution.drift).filter(|drift| !drift.is_empty()));
    let fixed: Vec<_> =
        active.chain(loose.map(|along| Constraint::equality(along.clone(), 0.0))).collect();
    covariance_holding(&solution.information, &fixed)
}

/// How far a `finer` rule would move the estimate, in standard errors, and the log-likelihood.
fn change_under(
    finer: &dyn Objective,
    rule: &dyn Objective,
    solution: &Solution,
    options: &Options,
) -> (f64, f64) {
    let mut sums = finer.evaluate(&solution.theta, Order::Gradient);
    axpy(-1.0, &solution.gradient, &mut sums.gradient);
    let covariance = resting_covariance(solution, options).or_else(|| {
        let information = rule.expected_information(&solution.theta)?;
        resting_covariance(&Solution { information, ..solution.clone() }, options)
    });
    match covariance.filter(|_| sums.is_finite()) {
        Some(covariance) => (
            covariance.quadratic_form(&sums.gradient).abs().sqrt(),
            (sums.value - solution.value).abs(),
        ),
        None => (f64::INFINITY, f64::INFINITY),
    }
}

/// Tests the information at fixed nodes against one difference of the exact gradient, along a
/// direction that moves every parameter by about the same share of its standard error.
fn has_exact_information(rule: &dyn Objective, solution: &Solution, options: &Options) -> bool {
    const SPACING: f64 = 2e-5;
    let at_rest = matches!(solution.status, Status::Converged | Status::Diverging);
    let Some(covariance) = resting_covariance(solution, options).filter(|_| at_rest) else {
        return false;
    };
    let pulls: Vec<f64> =
        solution.information.diagonal().iter().map(|entry| SPACING * entry.abs().sqrt()).collect();
    let (step, mut beside) = (covariance.times(&pulls), solution.theta.clone());
    axpy(1.0, &step, &mut beside);
    let mut miss = rule.evaluate(&beside, Order::Gradient).gradient;
    axpy(-1.0, &solution.gradient, &mut miss);
    axpy(1.0, &solution.information.times(&step), &mut miss);
    miss.len() == step.len() && covariance.quadratic_form(&miss) < (CLOSE * SPACING).powi(2)
}

impl Maximum {
    /// Whether this is a maximum, and `other` is none or is lower by more than the rules' error.
    pub(super) fn surpasses(&self, other: &Self) -> bool {
        let (own, other) = (&self.solution, &other.solution);
        own.status.is_at_rest()
            && (!other.status.is_at_rest() || own.value > other.value + 2.0 * ACCURATE)
    }

    /// Probabilities are at most 1, so only their approximation can grow without limit.
    pub(super) fn doubt_a_spike(&mut self, problem: &Problem, fit: &mut Fit) {
        if self.solution.status == Status::Unbounded
            && problem.family.properties().support.is_discrete()
        {
            self.solution.status = Status::Stalled;
            let message = "The approximation of the likelihood breaks down where a group's effects have two likely \
                           values. Simplify the random terms or, where there is one grouping, give more --quadrature points.";
            fit.diagnose(Code::NotConverged, message, Vec::new());
        }
    }

    /// Says how the effects were integrated out. `chosen` is whether the user asked for that rule.
    pub(super) fn describe(&self, effects: &Effects, chosen: bool, fit: &mut Fit) {
        let laplace = "The likelihood is Laplace's approximation";
        let bias = "It is biased where groups have few rows of a binary or small-count response.";
        fit.notes.push(match (self.points, effects.groupings()) {
            (1, [_]) if chosen => format!("{laplace}. {bias} Without --quadrature the points are chosen to be accurate."),
            (1, [only]) => format!(
                "{laplace}, since quadrature over {} effects in each group would pass the budget of {BUDGET} nodes. {bias}",
                only.width()
            ),
            (1, _) => format!("{laplace}, since the integral over several grouping factors does not split by group. {bias}"),
            (points, _) => format!("The likelihood is integrated by adaptive quadrature with {points} points for each effect."),
        });
        match self.doubt.filter(|_| self.solution.status.is_at_rest()) {
            Some(shift) if shift >= UNSETTLED && (effects.groupings()[0].width() == 1 || shift.is_infinite()) => {
                let message = format!(
                    "The estimates still move as the quadrature grows to {} points, as they do when the groups all but \
                     determine the response and the standard deviation has no finite estimate. Simplify the model, or \
                     use --cluster in place of the random term.",
                    self.points
                );
                fit.diagnose(Code::NotConverged, message, Vec::new());
            }
            Some(shift) if shift >= 10.0 * ACCURATE => fit.notes.push(format!(
                "The budget of nodes allows no more points, and the last increase moved the estimates by up to \
                 {shift:.2} standard errors. Check them with a larger --quadrature."
            )),
            _ => {}
        }
    }
}
