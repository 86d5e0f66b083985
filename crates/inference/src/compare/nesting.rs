//! Whether one model is a special case of another: its family, terms, constraints and dependence.

use std::collections::BTreeSet;

use loglik_correlation::{Dependence, Kind as Corr};
use loglik_families::Labels;
use loglik_formula::{BinaryOp, Expr, ExprKind};
use loglik_likelihood::{Fit, Part, Regression};

use super::span::lies_within;
use super::{Candidate, Reason};

/// Checks that `smaller` is a special case of `larger`, and says whether it is on its boundary.
pub(super) fn check(smaller: &Candidate, larger: &Candidate) -> Result<bool, Reason> {
    if let Some((small, large)) = smaller.model.network().zip(larger.model.network())
        && small.names() == large.names()
    {
        return constraints(smaller, larger).map(|()| false);
    }
    let (Some(small), Some(large)) = (smaller.model.regression(), larger.model.regression()) else {
        return Err(
            "only models of the catalogue can be checked for nesting; `test --kind lr` tests a \
                    restriction of the larger one"
                .into(),
        );
    };
    let not_nested = |why: &str| format!("they are not nested, since {why}");
    let family = families(small, large).map_err(not_nested)?;
    let covers = |small: Option<&Part>, large: Option<&Part>| match (small, large) {
        (Some(small), Some(large)) => lies_within(small, large, smaller.rows, larger.rows),
        (Some(small), None) => small.design.terms().is_empty() && small.design.offsets().is_empty(),
        (None, Some(large)) => large.design.has_intercept() && large.design.offsets().is_empty(),
        (None, None) => true,
    };
    let parts = [
        (Some(&small.mean), Some(&large.mean)),
        (small.scale.as_ref(), large.scale.as_ref()),
        (small.zero.as_ref(), large.zero.as_ref()),
    ];
    if !parts.into_iter().all(|(small, large)| covers(small, large)) {
        let why = format!("the terms of {} cannot make those of {}", larger.name, smaller.name);
        return Err(not_nested(&why));
    }
    constraints(smaller, larger)?;
    let effects = random_effects(smaller.fit, larger.fit).map_err(not_nested)?;
    correlations(smaller.dependence, larger.dependence)?;
    Ok(family || effects)
}

/// Whether the two have the very same columns for the mean, as restricted likelihoods must.
pub(super) fn same_mean(a: &Candidate, b: &Candidate) -> bool {
    let (Some(one), Some(other)) = (a.model.regression(), b.model.regression()) else {
        return false;
    };
    // A restricted likelihood changes with the scale of a column, so equal spans are not enough.
    let variables = |part: &Part| -> BTreeSet<String> {
        part.design.variables().iter().map(|variable| variable.expr().to_string()).collect()
    };
    let smooths = |fit: &Fit| fit.smooths.iter().map(|x| x.term.clone()).collect::<BTreeSet<_>>();
    variables(&one.mean) == variables(&other.mean)
        && smooths(a.fit) == smooths(b.fit)
        && squeezed(a.constraints) == squeezed(b.constraints)
        && lies_within(&one.mean, &other.mean, a.rows, b.rows)
        && lies_within(&other.mean, &one.mean, b.rows, a.rows)
}

/// Whether the smaller family is on the boundary of the larger, if it is within it.
fn families(small: &Regression, large: &Regression) -> Result<bool, &'static str> {
    let (from, to) = (&small.family, &large.family);
    let is_constant = |part: &Option<Part>| part.iter().all(|part| part.design.terms().is_empty());
    let nesting = from.nesting_in(to, small.weights.is_some())?;
    if nesting.loses_scale && !is_constant(&large.scale)
        || nesting.loses_zero_part && !is_constant(&large.zero)
    {
        return Err("the larger has terms that mean nothing in the smaller's limit");
    }
    let ordered =
        from.kind.labels() != Labels::Ordered || small.response.levels() == large.response.levels();
    let latent = small.scale.is_some() && large.scale.is_none() && !is_constant(&small.scale);
    if !ordered {
        return Err("their levels are in different orders");
    }
    if latent {
        return Err("only the smaller models its scale");
    }
    Ok(nesting.on_boundary)
}

fn squeezed(constraints: &[String]) -> BTreeSet<String> {
    constraints.iter().map(|text| text.replace([' ', '`'], "")).collect()
}

fn constraints(smaller: &Candidate, larger: &Candidate) -> Result<(), Reason> {
    let (small, large) = (squeezed(smaller.constraints), squeezed(larger.constraints));
    let is_inequality = |text: &String| {
        let kind = Expr::parse(text).map(|expr| expr.unwrapped().kind.clone());
        !matches!(kind, Ok(ExprKind::Binary(BinaryOp::Assign | BinaryOp::Equal, ..)))
    };
    if smaller.constraints.iter().chain(larger.constraints).any(is_inequality) {
        return Err("under an inequality constraint the likelihood ratio is not chi-squared".into());
    }
    let unmet = || {
        format!("they are not nested, since {} lacks a constraint of {}", smaller.name, larger.name)
    };
    large.is_subset(&small).then_some(()).ok_or_else(unmet)
}

/// Whether the larger has a variance that the smaller sets to zero, if it has all the smaller's.
fn random_effects(smaller: &Fit, larger: &Fit) -> Result<bool, &'static str> {
    fn components(fit: &Fit) -> BTreeSet<(&String, BTreeSet<&String>)> {
        let each = fit.parameters.iter();
        each.filter_map(|x| Some((x.group.as_ref()?, x.term.iter().chain(&x.with).collect())))
            .collect()
    }
    let (small, large) = (components(smaller), components(larger));
    match small.is_subset(&large) {
        true => Ok(large.difference(&small).any(|(_, terms)| terms.len() == 1)),
        false => Err("the smaller has random effects that the larger lacks"),
    }
}

fn correlations(small: Option<&Dependence>, large: Option<&Dependence>) -> Result<(), Reason> {
    let independent = Dependence::default();
    let (small, large) = (small.unwrap_or(&independent), large.unwrap_or(&independent));
    let uncorrelated = small.corr == Corr::Independence;
    if uncorrelated && large.corr.is_spatial() {
        return Err("without correlation the range means nothing, so the likelihood ratio is not chi-squared".into());
    }
    let by_time = |x: &Dependence| x.heteroskedastic || x.corr == Corr::Unstructured;
    let same_times = small.time == large.time || !(by_time(small) || small.corr == Corr::Ar1);
    let same_sites = (&small.group, &small.coords, small.smoothness)
        == (&large.group, &large.coords, large.smoothness);
    let structure = small.corr == large.corr || large.corr == Corr::Unstructured;
    let nested = (uncorrelated || structure && same_sites)
        && same_times
        && (by_time(large) || !by_time(small));
    nested
        .then_some(())
        .ok_or_else(|| "they are not nested, since their correlations differ".into())
}
