//! The bias of maximum likelihood for a variance, and its removal by REML.

use anyhow::Result;
use loglik::report::{Axis, Plot};
use loglik::{Method, Spec};

use super::page::{Page, fixed, percent};
use super::simulation::{Moments, all, coverage, estimate, fit, replicate, summary, table};

const SAMPLES: usize = 4000;
const STUDIES: usize = 1500;
const GROUP_ROWS: usize = 5;

pub(super) fn run(page: &mut Page) -> Result<()> {
    one_sample(page)?;
    many_means(page)?;
    mixed_model(page)
}

fn ml_and_reml(formula: &str) -> [Spec; 2] {
    [Method::Ml, Method::Reml].map(|method| Spec::new(formula).method(method))
}

fn one_sample(page: &mut Page) -> Result<()> {
    let [ml, reml] = ml_and_reml("y ~ 1");
    let mut corrected = ml.clone();
    corrected.refinement.bias_correct = true;
    let (mut rows, mut points) = (Vec::new(), [Vec::new(), Vec::new()]);
    for n in [3, 5, 10, 20, 50, 100] {
        let biases = replicate(n, SAMPLES, |random| {
            let data = table([("y", random.normals(n))])?;
            all([&ml, &corrected, &reml]
                .map(|spec| Ok(estimate(&fit(spec, &data)?, "sigma").powi(2) - 1.0)))
        })?;
        let ([ml, corrected, reml], theory) = (biases.map(Moments::of), -1.0 / n as f64);
        page.claim(ml.agrees_with(theory), format!("ML has bias -1/{n}"));
        page.claim(corrected.agrees_with(-theory * theory), format!("correction leaves -1/{n}^2"));
        page.claim(reml.agrees_with(0.0), format!("REML is unbiased in samples of {n}"));
        rows.push([
            n.to_string(),
            fixed(theory, 3),
            ml.with_error(),
            corrected.with_error(),
            reml.with_error(),
        ]);
        points[0].push((n as f64, ml.mean));
        points[1].push((n as f64, reml.mean));
    }
    page.set("samples", SAMPLES);
    page.rows("one sample", rows);
    let [ml, reml] = points;
    let plot = Plot::new("The bias of a normal variance", Axis::log("Sample size"), "Bias")
        .points("ML", ml)
        .points("REML", reml)
        .dashed("−1/n", (3..=100).map(|n| (f64::from(n), -1.0 / f64::from(n))))
        .horizontal(0.0);
    page.plot("variance", &plot)
}

/// Neyman and Scott's pairs, each with a mean of its own.
fn many_means(page: &mut Page) -> Result<()> {
    let specs = ml_and_reml("y ~ factor(pair)");
    let mut rows = Vec::new();
    for pairs in [5, 20, 80] {
        let variances = replicate(200 + pairs, STUDIES / 5, |random| {
            let pair: Vec<f64> = (0..2 * pairs).map(|row| (row / 2) as f64).collect();
            let y = pair.iter().map(|mean| mean + random.normal()).collect();
            let data = table([("pair", pair), ("y", y)])?;
            all(specs.each_ref().map(|spec| Ok(estimate(&fit(spec, &data)?, "sigma").powi(2))))
        })?;
        let [ml, reml] = variances.map(Moments::of);
        page.claim(ml.agrees_with(0.5) && reml.agrees_with(1.0), "ML halves the variance of pairs");
        rows.push([pairs.to_string(), ml.with_error(), reml.with_error()]);
    }
    page.rows("pairs", rows);
    Ok(())
}

fn mixed_model(page: &mut Page) -> Result<()> {
    let specs = ml_and_reml("y ~ 1 + (1 | group)");
    let (mut rows, mut points) = (Vec::new(), [Vec::new(), Vec::new()]);
    for groups in [4, 8, 16, 32] {
        let [ml_sd, ml_mean, reml_sd, reml_mean] = replicate(300 + groups, STUDIES, |random| {
            let effects = random.normals(groups);
            let group = || (0..groups * GROUP_ROWS).map(|row| row / GROUP_ROWS);
            let y = group().map(|group| effects[group] + random.normal()).collect();
            let data = table([("group", group().map(|group| group as f64).collect()), ("y", y)])?;
            let [ml, reml] = all(specs.each_ref().map(|spec| fit(spec, &data)))?;
            let wanted = [(&ml, "sd"), (&ml, "(Intercept)"), (&reml, "sd"), (&reml, "(Intercept)")];
            Ok(wanted.map(|(fit, name)| summary(fit, name)))
        })?;
        let [ml, reml] = [ml_sd, reml_sd]
            .map(|sds| Moments::of(sds.iter().filter_map(|sd| Some(sd.estimate?.powi(2) - 1.0))));
        let [ml_covers, reml_covers] = [ml_mean, reml_mean].map(|means| coverage(&means, 0.0));
        let theory = -(1.0 + 1.0 / GROUP_ROWS as f64) / groups as f64;
        page.claim(ml.agrees_with(theory), format!("ML has the stated bias with {groups} groups"));
        page.claim(reml.agrees_with(0.0), format!("REML is unbiased with {groups} groups"));
        page.claim(reml_covers.agrees_with(0.95), format!("REML covers with {groups} groups"));
        page.claim(ml_covers.mean < reml_covers.mean, "ML's intervals cover less often");
        let [ml_share, reml_share] = [ml_covers, reml_covers].map(|covers| percent(covers.mean));
        rows.push([
            groups.to_string(),
            fixed(theory, 3),
            ml.with_error(),
            reml.with_error(),
            ml_share,
            reml_share,
        ]);
        points[0].push((groups as f64, 100.0 * ml_covers.mean));
        points[1].push((groups as f64, 100.0 * reml_covers.mean));
    }
    page.set("studies", STUDIES);
    page.set("group rows", GROUP_ROWS);
    page.rows("mixed", rows);
    let [ml, reml] = points;
    let plot = Plot::new("How often a 95% interval holds the mean", "Groups", "Coverage (%)")
        .path("ML", ml)
        .path("REML", reml)
        .horizontal(95.0);
    page.plot("coverage", &plot)
}
