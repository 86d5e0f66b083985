//! The seconds that `--timings` shows.

use std::time::{Duration, Instant};

use loglik::report::{Column, Section, Style};

use super::aside;
use crate::flags::Global;

/// Splits a verb's time into reading and all the rest.
pub(crate) struct Clock {
    shown: bool,
    began: Instant,
    reading: Duration,
}

impl Clock {
    pub(crate) fn start(global: &Global) -> Self {
        Self { shown: global.timings, began: Instant::now(), reading: Duration::ZERO }
    }

    /// Counts `work` as reading.
    pub(crate) fn reading<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.reading += began.elapsed();
        result
    }

    /// The timings, if they were asked for; `writing` is set apart where rows are streamed.
    pub(super) fn section(&self, writing: Option<Duration>) -> Option<Section> {
        let rest = self.began.elapsed().saturating_sub(self.reading + writing.unwrap_or_default());
        let spans = [
            ("read_s", "Reading", Some(self.reading)),
            ("fit_s", "Computing", Some(rest)),
            ("write_s", "Writing", writing),
        ];
        let seconds = |(key, label, span): (_, _, Option<Duration>)| {
            Some(Column::new(key, label, Style::Estimate, [span?.as_secs_f64()]))
        };
        self.shown
            .then(|| Section::record("timings", "Seconds", spans.into_iter().filter_map(seconds)))
    }

    /// Shows the timings on standard error, beside an output that has no place for them.
    pub(crate) fn report_aside(&self) {
        aside(self.section(None).into_iter().collect());
    }
}
