//! Runs a method as an argmin solver, with the trace as an observer.

use std::sync::mpsc::{Sender, channel};

use argmin::core::observers::{Observe, ObserverMode};
use argmin::core::{
    Executor, IterState, KV, Problem, Solver, State, TerminationReason, TerminationStatus,
};

use crate::{Error, Iteration, Solution, Status, StepKind};

/// A step that was taken.
#[derive(Clone, Copy)]
pub(crate) struct Taken {
    pub kind: StepKind,
    pub decrement: f64,
    pub length: f64,
}

/// What one iteration did.
pub(crate) enum Advance {
    Stepped(Taken),
    /// The climb is over, perhaps after a last step.
    Ended(Status, Option<Taken>),
}

/// The mathematics of one iteration.
pub(crate) trait Method {
    fn name(&self) -> &'static str;
    fn advance(&mut self) -> Advance;
    /// The parameters and the value.
    fn position(&self) -> (&[f64], f64);
    fn finish(self, status: Status) -> Solution;
}

/// argmin's state, whose parameter is the latest row of the trace.
type Progress = IterState<Iteration, (), (), (), (), f64>;

struct Driven<M> {
    method: M,
    status: Option<Status>,
    steps: usize,
    traced: bool,
}

impl<M: Method> Driven<M> {
    fn record(&self, state: Progress, taken: Option<Taken>) -> Progress {
        let (theta, value) = self.method.position();
        let state = state.cost(-value);
        if !self.traced {
            return state;
        }
        state.param(Iteration {
            iteration: self.steps,
            value: Some(value).filter(|value| value.is_finite()),
            decrement: taken.map(|step| step.decrement).filter(|value| value.is_finite()),
            step_length: taken.map(|step| step.length),
            kind: taken.map_or(StepKind::Start, |step| step.kind),
            theta: theta.to_vec(),
        })
    }
}

type Outcome<T> = Result<T, argmin::core::Error>;

impl<M: Method> Solver<(), Progress> for Driven<M> {
    fn name(&self) -> &str {
        self.method.name()
    }

    fn init(&mut self, _: &mut Problem<()>, state: Progress) -> Outcome<(Progress, Option<KV>)> {
        Ok((self.record(state, None), None))
    }

    fn next_iter(
        &mut self,
        _: &mut Problem<()>,
        mut state: Progress,
    ) -> Outcome<(Progress, Option<KV>)> {
        let taken = match self.method.advance() {
            Advance::Stepped(taken) => Some(taken),
            Advance::Ended(status, taken) => {
                self.status = Some(status);
                taken
            }
        };
        if taken.is_none() {
            state.take_param();
            return Ok((state, None));
        }
        self.steps += 1;
        Ok((self.record(state, taken), None))
    }

    fn terminate(&mut self, _: &Progress) -> TerminationStatus {
        match self.status {
            Some(_) => TerminationStatus::Terminated(TerminationReason::SolverConverged),
            None => TerminationStatus::NotTerminated,
        }
    }
}

struct Trace(Sender<Iteration>);

impl Observe<Progress> for Trace {
    fn observe_init(&mut self, _: &str, state: &Progress, values: &KV) -> Outcome<()> {
        self.observe_iter(state, values)
    }

    fn observe_iter(&mut self, state: &Progress, _: &KV) -> Outcome<()> {
        Ok(state.get_param().map_or(Ok(()), |row| self.0.send(row.clone()))?)
    }
}

/// Iterates `method` until it ends or has taken `limit` steps.
pub(crate) fn run(method: impl Method, limit: usize, traced: bool) -> Result<Solution, Error> {
    let solver = Driven { method, status: None, steps: 0, traced };
    let mut executor =
        Executor::new((), solver).configure(|state| state.max_iters(limit as u64)).ctrlc(false);
    let mut rows = None;
    if traced {
        let (sender, receiver) = channel();
        executor = executor.add_observer(Trace(sender), ObserverMode::Always);
        rows = Some(receiver);
    }
    let Driven { method, status, steps, .. } =
        executor.run().map_err(|error| Error::Executor(error.to_string()))?.solver;
    Ok(Solution {
        iterations: steps,
        trace: rows.map_or_else(Vec::new, |rows| rows.try_iter().collect()),
        ..method.finish(status.unwrap_or(Status::IterationLimit))
    })
}
