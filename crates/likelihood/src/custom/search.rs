//! Finds the maxima of a user's sum in few passes over its terms.

use loglik_optim::{Error, Options, Search, Solution, Starts, Status, maximise_from_several};

use super::objective::Total;

/// In the sample's own standard errors, squared: its estimate is further off than that anyway.
const SAMPLE_TOLERANCE: f64 = 1e-2;
/// The most maxima of a sample that are followed up on all the terms.
const MOST_RIVALS: usize = 4;

impl Total<'_> {
    /// Climbs from `start`, and from others as `starts` asks.
    ///
    /// With many terms the search is made on a sample, and only the maxima that it finds are
    /// climbed on all of them.
    pub(super) fn search(
        &self,
        start: &[f64],
        starts: &Starts,
        options: &Options,
    ) -> Result<Search, Error> {
        match self.search_from_sample(start, starts, options) {
            Some(search) => Ok(search),
            None => maximise_from_several(self, start, starts, options),
        }
    }

    fn search_from_sample(
        &self,
        start: &[f64],
        starts: &Starts,
        options: &Options,
    ) -> Option<Search> {
        let sample = self.sample()?;
        let tolerance = SAMPLE_TOLERANCE * sample.ratio();
        let rough = Options { tolerance, trace: false, ..options.clone() };
        let Search { best, maxima, beyond } = sample.search(start, starts, &rough).ok()?;
        // A rare kind of row may be missing from the sample, so its failures prove nothing.
        if !best.converged() {
            return maximise_from_several(self, start, &Starts::default(), options).ok().filter(
                |one| {
                    starts.count <= 1 || (!one.best.converged() && one.best.status == best.status)
                },
            );
        }
        let rivals = maxima.into_iter().skip(1).filter(Solution::converged).take(MOST_RIVALS);
        let given: Vec<Vec<f64>> = rivals.map(|rival| rival.theta).collect();
        let curvature = given.is_empty().then_some(best.information);
        let starts = Starts { count: 1 + given.len(), given, ..Starts::default() };
        let options = Options { curvature, ..options.clone() };
        let search = maximise_from_several(self, &best.theta, &starts, &options).ok()?;
        let higher = beyond.filter(|end| end.status == Status::Unbounded);
        Some(Search { beyond: search.beyond.or(higher), ..search })
    }
}
