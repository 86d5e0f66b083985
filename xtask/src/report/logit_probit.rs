//! Logit against probit: one latent model, two laws of error.

use anyhow::{Context, Result};
use loglik::distributions::{Normal, Univariate};
use loglik::inference::{MarginsOptions, PredictOptions};
use loglik::likelihood::Code;
use loglik::report::{Axis, Plot};
use loglik::{Kind, Link, Spec, Table};

use super::page::{Page, fixed, percent};
use super::simulation::{
    Moments, Random, all, bracketed, curve, estimate, fit, grid, loglik, replicate, summary,
    verdict, written,
};

const SAMPLES: usize = 400;

pub(super) fn run(page: &mut Page) -> Result<()> {
    latent_scale(page)?;
    curves(page)?;
    births(page)?;
    telling_apart(page)
}

fn logit_and_probit(formula: &str) -> [Spec; 2] {
    [Link::Logit, Link::Probit].map(|link| Spec::new(formula).family(Kind::Binomial).link(link))
}

fn logistic(eta: f64) -> f64 {
    1.0 / (1.0 + (-eta).exp())
}

fn normal(z: f64) -> f64 {
    Normal::standard().cdf(z)
}

fn latent_scale(page: &mut Page) -> Result<()> {
    const ROWS: usize = 5000;
    let draw = |slope: f64, sigma: f64| {
        let outcome = |random: &mut Random, x| f64::from(slope * x + sigma * random.normal() > 0.0);
        Random::new(1).regression(grid(-2.0, 2.0, ROWS), outcome)
    };
    let [_, probit] = logit_and_probit("y ~ x");
    let mut rows = Vec::new();
    for (slope, sigma) in [(1.0, 1.0), (8.0, 8.0), (1.0, 2.0), (2.0, 1.0)] {
        let fit = fit(&probit, &draw(slope, sigma)?)?;
        let error = summary(&fit, "x").std_error.context("no standard error")?;
        page.claim(
            (estimate(&fit, "x") - slope / sigma).abs() < 4.0 * error,
            "a probit finds the ratio",
        );
        rows.push([
            slope.to_string(),
            sigma.to_string(),
            (slope / sigma).to_string(),
            bracketed(&fit, "x", 3),
        ]);
    }
    let both = written("y ~ binomial(1, pnorm(b * x / sigma))", &[("b", 0.5), ("sigma", 1.0)]);
    let fit = both.fit(&draw(1.0, 1.0)?)?.fit;
    let code = fit.failure().map(|failure| failure.code);
    page.claim(code == Some(Code::NotIdentified), "the scale is not identified");
    page.set("latent rows", ROWS);
    page.rows("latent", rows);
    page.set("verdict", verdict(&fit)?);
    Ok(())
}

fn curves(page: &mut Page) -> Result<()> {
    let points = grid(0.0, 5.0, 501);
    let gap = |stretch: f64| {
        points.iter().map(|&z| (logistic(stretch * z) - normal(z)).abs()).fold(0.0, f64::max)
    };
    let stretches = grid(1.5, 1.9, 401).into_iter();
    let stretch = stretches.min_by(|a, b| gap(*a).total_cmp(&gap(*b))).context("an empty grid")?;
    page.set("logistic sd", fixed(std::f64::consts::PI / 3.0_f64.sqrt(), 3));
    page.set("stretch", fixed(stretch, 3));
    page.set("gap", fixed(gap(stretch), 4));
    let row = |z: f64| {
        let (logit, probit) = (logistic(stretch * z), normal(z));
        [z.to_string(), fixed(logit, 7), fixed(probit, 7), fixed(logit / probit, 1)]
    };
    page.rows("tails", [-1.0, -2.0, -3.0, -4.0, -5.0].map(row));
    let both = |plot: Plot, low, high| {
        plot.line("Logit, rescaled", curve(low, high, |z| logistic(stretch * z)))
            .dashed("Probit", curve(low, high, normal))
    };
    page.plot("curves", &both(Plot::new("The two curves", "z", "Probability"), -4.0, 4.0))?;
    page.plot(
        "tails",
        &both(Plot::new("Their lower tails", "z", Axis::log("Probability")), -5.0, 0.0),
    )
}

fn births(page: &mut Page) -> Result<()> {
    let data = Table::read("example:birthwt")?;
    let models = all(
        logit_and_probit("low ~ age + lwt + smoke + ht + ui").map(|spec| Ok(spec.fit(&data)?))
    )?;
    let [logit, probit] = models.each_ref().map(|model| &model.fit);
    let margins =
        all(models.each_ref().map(|model| Ok(model.margins(&data, &MarginsOptions::default())?)))?;
    let rows = margins[0].effects.iter().zip(&margins[1].effects).map(|(first, second)| {
        let (name, effects) = (&first.term, [first, second].map(|effect| effect.summary.estimate));
        let [first, second] = effects.map(|effect| fixed(effect.unwrap_or(f64::NAN), 4));
        let ratio = fixed(estimate(logit, name) / estimate(probit, name), 2);
        [
            format!("`{name}`"),
            bracketed(logit, name, 3),
            bracketed(probit, name, 3),
            ratio,
            first,
            second,
        ]
    });
    page.rows("births", rows);
    page.set("birth rows", data.rows());
    page.set("logit loglik", fixed(loglik(logit)?, 2));
    page.set("probit loglik", fixed(loglik(probit)?, 2));

    let predicted =
        models.each_ref().map(|model| Ok(model.predict(&data, &PredictOptions::default())?));
    let [by_logit, by_probit] = all(predicted)?.map(|predictions| predictions.estimate);
    let pairs: Vec<(f64, f64)> = by_logit.into_iter().zip(by_probit).collect();
    let differences = || pairs.iter().map(|(logit, probit)| (logit - probit).abs());
    let largest = differences().fold(0.0, f64::max);
    page.claim(largest < 0.02, "the fitted probabilities differ little");
    page.set("largest difference", fixed(largest, 4));
    page.set("mean difference", fixed(Moments::of(differences()).mean, 4));
    page.plot(
        "fitted",
        &Plot::new("Fitted probabilities", "Logit", "Probit").diagonal().points("", pairs),
    )
}

fn telling_apart(page: &mut Page) -> Result<()> {
    let specs = logit_and_probit("y ~ x");
    let (mut rows, mut shares) = (Vec::new(), Vec::new());
    for n in [100, 1000, 10_000] {
        let [wins] = replicate(n, SAMPLES, |random| {
            let x = random.normals(n);
            let data =
                random.regression(x, |random, x| f64::from(1.5 * x + random.logistic() > 0.0))?;
            let [logit, probit] = all(specs.each_ref().map(|spec| loglik(&fit(spec, &data)?)))?;
            Ok([f64::from(logit > probit)])
        })?;
        let share = Moments::of(wins).mean;
        shares.push(share);
        rows.push([n.to_string(), percent(share)]);
    }
    page.claim(shares[0] < 0.6 && shares.is_sorted(), "only large samples tell the links apart");
    page.set("samples", SAMPLES);
    page.rows("wins", rows);
    Ok(())
}
