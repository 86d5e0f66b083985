//! The models that random effects cannot enter, and the data that cannot determine them.

use loglik_families::{Rows, Support};
use loglik_formula::RandomTerm;
use loglik_likelihood::{Code, Divergence, Error, Fit, Problem, Result, RowBlock, listed};
use loglik_linalg::dot;

use super::laplace::Laplace;
use crate::effects::{Effects, Grouping, RandomTerms};

/// On the scale of a logit or a probit, effects of this size leave a row's own variation nothing to decide.
const VAST: f64 = 8.0;

/// Whether each row is one draw from a few ordered classes, whose spread its mean settles.
fn is_single_draw(problem: &Problem) -> bool {
    match problem.family.properties().support {
        Support::Proportion | Support::ClosedUnit => problem
            .observed
            .weight
            .as_ref()
            .is_none_or(|trials| trials.iter().all(|&trials| trials == 1.0)),
        Support::Ordered(_) => problem.observed.weight.is_none(),
        _ => false,
    }
}

/// Learns the `random` terms from the rows of `problem`, unless their effects would have no meaning.
pub fn learn_effects(random: &[RandomTerm], problem: &Problem) -> Result<(RandomTerms, Effects)> {
    let (terms, effects) = RandomTerms::learn(random, &problem.frame.table)?;
    let support = problem.family.properties().support;
    if let Support::Unordered(_) = support {
        return Err(Error::Refused(
            "--family multinomial takes no random effects, since each level would need its own: use --cluster for \
             grouped rows, --family ordinal if the levels have an order, or --family binomial on two of them"
                .into(),
        ));
    }
    let lone = effects
        .groupings()
        .iter()
        .position(|grouping| grouping.levels as f64 == problem.frame.nobs());
    match lone.filter(|_| support == Support::Real || is_single_draw(problem)) {
        Some(index) => Err(Error::Data(format!(
            "each group of `{}` has one row, so its effect cannot be told from that row's own variation: drop its \
             random term, or group by a column that rows share",
            terms.name(index)
        ))),
        None => Ok((terms, effects)),
    }
}

/// Records that no estimate exists if a binary or ordinal response never varies within the groups of
/// some factor, and says whether that is so. An approximation would show a maximum all the same.
pub fn diagnose_pure_groups(
    problem: &Problem,
    terms: &RandomTerms,
    effects: &Effects,
    fit: &mut Fit,
) -> bool {
    let y: &[f64] = &problem.observed.y;
    let is_pure = |grouping: &Grouping| {
        let mut firsts = vec![None; grouping.levels];
        grouping.columns.iter().any(Option::is_none)
            && grouping
                .codes
                .iter()
                .zip(y)
                .all(|(&code, y)| firsts[code as usize].get_or_insert(y) == &y)
    };
    let varies = has_classes(problem) && y.iter().any(|value| *value != y[0]);
    let Some(index) = effects.groupings().iter().position(|grouping| varies && is_pure(grouping))
    else {
        return false;
    };
    diagnose_divergence(&terms.name(index), "The response is constant within every group of", fit);
    true
}

/// Whether every response is one of a few ordered classes, each of which a predictor can make certain.
fn has_classes(problem: &Problem) -> bool {
    match problem.family.properties().support {
        Support::Proportion | Support::ClosedUnit => {
            problem.observed.y.iter().all(|&y| y == 0.0 || y == 1.0)
        }
        support => support.levels().is_some(),
    }
}

/// The grouping whose vast effects, with the coefficients, put every row in its own class, if one
/// does. The likelihood then levels off as all of them grow together, and no estimate exists.
pub(super) fn ordered_grouping(
    problem: &Problem,
    laplace: &Laplace<'_>,
    working: &[f64],
) -> Option<usize> {
    let (coefficients, factors) = laplace.split(working);
    let size = |index: &usize| dot(factors[*index].as_slice(), factors[*index].as_slice()).sqrt();
    let largest = (0..factors.len()).max_by(|a, b| size(a).total_cmp(&size(b)));
    let index = largest.filter(|index| size(index) > VAST && has_classes(problem))?;
    laplace.joint.at_mode(coefficients, &factors, |mode| {
        let mut certain = true;
        laplace.joint.each_block(coefficients, |block| {
            let response = Rows { weight: None, ..block.response };
            let mut block = RowBlock { response, frequency: None, ..block };
            laplace.joint.evaluate(&mut block, mode.effects, 0);
            certain &=
                block.derivatives.value().iter().all(|value| *value > -std::f64::consts::LN_2);
        });
        certain.then_some(index)
    })?
}

/// Records that the standard deviation of `group` diverges. `cause` ends just before its name.
pub(super) fn diagnose_divergence(group: &str, cause: &str, fit: &mut Fit) {
    let mut named = Vec::new();
    fit.coefficients
        .iter_mut()
        .for_each(|coefficient| coefficient.diverges = Some(Divergence::Either));
    for parameter in &mut fit.parameters {
        let grows = named.is_empty() && parameter.group.as_deref() == Some(group);
        (parameter.diverges, parameter.on_bound) =
            (Some(if grows { Divergence::Up } else { Divergence::Either }), true);
        named.extend(grows.then(|| parameter.label()));
    }
    let message = format!(
        "{cause} `{group}`, so the likelihood rises as {} goes to infinity, and the coefficients with it. Drop that \
         random term, and use --cluster or one row for each group.",
        listed(&named)
    );
    fit.diagnostics.retain(|found| found.code != Code::Boundary);
    fit.diagnose(Code::Separation, message, named);
}
