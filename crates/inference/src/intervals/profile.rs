//! Profiles of the criterion along one coefficient or parameter, and the intervals that they give.
//! Source: Bates and Watts (1988), Nonlinear Regression Analysis and Its Applications, chapter 6.

use loglik_likelihood::{Estimator, Result, listed, wald};

use super::walk::{Subject, Walk};
use super::{NewLimits, Profile, Refinement};
use crate::Inference;
use crate::refitting::Refitting;

/// Each coefficient and then each parameter; none for one that has no profile.
fn subjects<'a>(refitting: &Refitting<'a>) -> Vec<Option<Subject<'a>>> {
    let fit = refitting.fit;
    let coefficients = fit.coefficients.iter().map(|x| {
        let profiled = refitting.compares_coefficients() && x.summary.std_error.is_some();
        profiled.then(|| Subject { name: x.name(), estimand: &x.estimand, edge: None })
    });
    let parameters = fit.parameters.iter().map(|x| {
        let free = x.summary.std_error.is_some() || x.on_bound;
        let subject = || Subject { name: x.label(), estimand: &x.estimand, edge: x.diverges };
        (refitting.compares_parameters() && free).then(subject)
    });
    coefficients.chain(parameters).collect()
}

pub(super) fn limits(
    inference: &Inference,
    estimator: &dyn Estimator,
    options: &Refinement,
    notes: &mut Vec<String>,
) -> Result<NewLimits> {
    let refitting = inference.refitting(estimator, "--ci profile", "use --ci wald or bootstrap")?;
    let subjects = subjects(&refitting);
    let critical = wald::critical_value(inference.fit.level, refitting.residual_df());
    let ends = options.run(2 * subjects.len(), |task| {
        let (subject, upward) = (subjects[task / 2].as_ref()?, task % 2 == 1);
        Some(match subject.is_on_bound(&inference.fit.theta, upward) {
            true => f64::INFINITY.copysign(if upward { 1.0 } else { -1.0 }),
            false => Walk::new(&refitting, subject, upward).end(critical),
        })
    });
    let (mut open, mut lost, mut limits) = (Vec::new(), Vec::new(), Vec::new());
    for (subject, ends) in subjects.iter().zip(ends.chunks(2)) {
        let (Some(Subject { name, estimand, .. }), &[Some(low), Some(high)]) = (subject, ends)
        else {
            limits.push(None);
            continue;
        };
        let natural = |end: f64| Some(estimand.transform.natural(end)).filter(|x| x.is_finite());
        let missing = natural(low).is_none() || natural(high).is_none();
        let list = if low.is_nan() || high.is_nan() { &mut lost } else { &mut open };
        list.extend(missing.then_some(name));
        limits.push(Some((natural(low), natural(high))));
    }
    if !open.is_empty() {
        let open = listed(&open);
        notes.push(format!("The profile of {open} levels off, so the interval has no end there."));
    }
    if !lost.is_empty() {
        let lost = listed(&lost);
        notes.push(format!(
            "A limit of {lost} is left out, since the fits along its profile failed."
        ));
    }
    if !refitting.compares_coefficients() {
        let note = "A restricted likelihood has no profile in the coefficients, which keep their Wald \
                    intervals; --method ml profiles them.";
        notes.push(note.into());
    }
    Ok(limits)
}

impl Inference<'_> {
    /// The profile of each of the first `most` coefficients and parameters that have one, as far as
    /// a little beyond their intervals.
    pub fn profiles(&self, estimator: &dyn Estimator, most: usize) -> Result<Vec<Profile>> {
        let refitting = self.refitting(estimator, "a profile", "use the Wald intervals")?;
        let subjects: Vec<Subject> =
            subjects(&refitting).into_iter().flatten().take(most).collect();
        let critical = wald::critical_value(self.fit.level, refitting.residual_df());
        Ok(loglik_blocks::map(subjects.len(), |index| {
            let Subject { name, estimand, .. } = &subjects[index];
            let side =
                |upward| Walk::new(&refitting, &subjects[index], upward).curve(1.3 * critical);
            let centre = (estimand.value(&refitting.top.theta), 0.0);
            let points = side(false).into_iter().rev().chain([centre]).chain(side(true)).collect();
            Profile { name: name.clone(), points, threshold: critical * critical }
        }))
    }
}
