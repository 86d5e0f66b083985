//! One design with correlated rows, fitted by every principle.
//!
//! The response is x + u + e, with u for the group and e for the row, both standard normal.

use std::f64::consts::FRAC_1_SQRT_2;

use anyhow::{Context, Result};
use loglik::correlation::{Dependence, Kind as Corr};
use loglik::penalized::{Lambda, NetOptions, Penalty};
use loglik::report::{Axis, Plot};
use loglik::{Fit, Kind, Link, Method, Spec, Table};

use super::page::{Page, fixed, milliseconds, percent};
use super::simulation::{
    Moments, Random, all, bracketed, coverage, estimate, fit, replicate, seconds, summary, table,
};

const STUDIES: usize = 1000;
const GROUPS: usize = 70;
const SIZES: std::ops::RangeInclusive<usize> = 2..=8;
/// A probit slope averaged over the groups: 1 / sqrt(1 + var(u)).
const MARGINAL_SLOPE: f64 = FRAC_1_SQRT_2;

/// What the prose says of a method.
#[derive(Clone, Copy, PartialEq)]
enum Expect {
    /// Little bias, and intervals that cover about as often as they should.
    Sound,
    Undercovers,
    NoInterval,
}

struct Entry {
    name: &'static str,
    spec: Spec,
    /// The slope that the method aims at.
    target: f64,
    expect: Expect,
}

pub(super) fn run(page: &mut Page) -> Result<()> {
    let example = study(&mut Random::new(1))?;
    page.set("studies", STUDIES);
    page.set("groups", GROUPS);
    page.set("rows", example.rows());
    page.set("sizes", format!("{} to {}", SIZES.start(), SIZES.end()));
    page.set("marginal", fixed(MARGINAL_SLOPE, 3));
    page.set("coverage error", percent((0.95 * 0.05 / STUDIES as f64).sqrt()));
    contest(page, "measured", &measured(example.rows()), &example)?;
    contest(page, "binary", &binary(), &example)
}

fn study(random: &mut Random) -> Result<Table> {
    let (mut g, mut x, mut y) = (Vec::new(), Vec::new(), Vec::new());
    for (group, size) in SIZES.cycle().take(GROUPS).enumerate() {
        let (effect, centre) = (random.normal(), random.normal());
        for _ in 0..size {
            let predictor = FRAC_1_SQRT_2 * (centre + random.normal());
            g.push(group as f64);
            x.push(predictor);
            y.push(predictor + effect + random.normal());
        }
    }
    let pass = y.iter().map(|&y| f64::from(y > 0.0)).collect();
    table([("g", g), ("x", x), ("y", y), ("pass", pass)])
}

fn exchangeable(mut spec: Spec, method: Method) -> Spec {
    spec.dependence = Some(Dependence::within(Corr::Exchangeable, "g"));
    spec.method(method)
}

fn clustered(mut spec: Spec) -> Spec {
    spec.regression.rows.clusters = vec!["g".into()];
    spec
}

/// Full likelihood comes first, as the yardstick of efficiency.
fn measured(rows: usize) -> [Entry; 7] {
    let entry = |name, spec, expect| Entry { name, spec, target: 1.0, expect };
    let (plain, mixed) = (|| Spec::new("y ~ x"), || Spec::new("y ~ x + (1 | g)"));
    // On indicators scaled to variance 1, this weight is about the one that var(e) / var(u) implies.
    let lambda = Lambda::Value(GROUPS as f64 / rows as f64);
    let options =
        NetOptions { alpha: 0.0, lambda, unpenalized: vec!["x".into()], ..NetOptions::default() };
    let mut ridge = Spec::new("y ~ x + factor(g)");
    ridge.penalty = Some(Penalty::Net(options));
    [
        entry("Full", mixed().method(Method::Ml), Expect::Sound),
        entry("Restricted", mixed(), Expect::Sound),
        entry("Quasi (GEE)", exchangeable(plain(), Method::Quasi), Expect::Sound),
        entry("Composite (pairs)", exchangeable(plain(), Method::Pairwise), Expect::Sound),
        entry("Penalised (ridge)", ridge, Expect::NoInterval),
        entry("Independent, clustered", clustered(plain()), Expect::Sound),
        entry("Independent", plain(), Expect::Undercovers),
    ]
}

fn binary() -> [Entry; 7] {
    let entry = |name, spec, target, expect| Entry { name, spec, target, expect };
    let probit = |formula| Spec::new(formula).family(Kind::Binomial).link(Link::Probit);
    let (plain, mixed) = (|| probit("pass ~ x"), || probit("pass ~ x + (1 | g)"));
    let (mut laplace, mut firth) = (mixed(), clustered(plain()));
    (laplace.quadrature, firth.penalty) = (Some(1), Some(Penalty::Firth));
    [
        entry("Full (quadrature)", mixed(), 1.0, Expect::Sound),
        entry("Full (Laplace)", laplace, 1.0, Expect::Sound),
        entry("Pseudo", mixed().method(Method::Pseudo), 1.0, Expect::Undercovers),
        entry("Quasi (GEE)", exchangeable(plain(), Method::Quasi), MARGINAL_SLOPE, Expect::Sound),
        entry(
            "Composite (pairs)",
            exchangeable(plain(), Method::Pairwise),
            MARGINAL_SLOPE,
            Expect::Sound,
        ),
        entry("Penalised (Firth)", firth, MARGINAL_SLOPE, Expect::Sound),
        entry("Independent", plain(), MARGINAL_SLOPE, Expect::Undercovers),
    ]
}

/// The correlation of two rows of a group, on the scale of `y`; NaN for a method that has none.
fn correlation(entry: &Entry, fit: &Fit) -> f64 {
    let binary = entry.spec.regression.family.kind == Kind::Binomial;
    match fit.parameter("sd") {
        Some(_) => {
            let (sd, sigma) =
                (estimate(fit, "sd"), if binary { 1.0 } else { estimate(fit, "sigma") });
            sd * sd / (sd * sd + sigma * sigma)
        }
        // Estimating equations correlate the zeros and ones themselves.
        None if binary && fit.method == Method::Quasi => f64::NAN,
        None => estimate(fit, "rho"),
    }
}

fn contest<const N: usize>(
    page: &mut Page,
    key: &str,
    entries: &[Entry; N],
    example: &Table,
) -> Result<()> {
    let results = replicate(5, STUDIES, |random| {
        let data = study(random)?;
        all(entries.each_ref().map(|entry| {
            let fit = fit(&entry.spec, &data).context(entry.name)?;
            Ok((summary(&fit, "x"), correlation(entry, &fit)))
        }))
    })?;
    let methods = Axis::categories("", entries.each_ref().map(|entry| entry.name));
    let mut plot = Plot::new("The middle 95% of the estimates", "Slope over its target", methods)
        .vertical(1.0);
    let (mut rows, mut yardstick) = (Vec::new(), None);
    for (place, (entry, results)) in entries.iter().zip(results).enumerate() {
        let (slopes, correlations): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let mut ratios: Vec<f64> =
            slopes.iter().filter_map(|slope| Some(slope.estimate? / entry.target)).collect();
        ratios.sort_by(f64::total_cmp);
        let (ratio, covers) =
            (Moments::of(ratios.iter().copied()), coverage(&slopes, entry.target));
        let holds = match entry.expect {
            Expect::Sound => (ratio.mean - 1.0).abs() < 0.05 && covers.agrees_with(0.95),
            Expect::Undercovers => covers.mean < 0.925,
            Expect::NoInterval => covers.count == 0,
        };
        page.claim(holds, format!("{} does as described for the {key} response", entry.name));
        let squared_error = ratio.variance + (ratio.mean - 1.0).powi(2);
        rows.push([
            entry.name.into(),
            bracketed(&fit(&entry.spec, example)?, "x", 3),
            percent(ratio.mean - 1.0),
            fixed(*yardstick.get_or_insert(squared_error) / squared_error, 2),
            percent(covers.mean),
            fixed(Moments::of(correlations).mean, 3),
            milliseconds(seconds(&entry.spec, example)?),
        ]);
        let (height, tail) = (place as f64, ratios.len() / 40);
        let ends = [tail, ratios.len() - 1 - tail].map(|rank| (ratios[rank], height));
        plot = plot.segments("", [ends]).points("", [(ratio.mean, height)]);
    }
    page.rows(key, rows);
    page.plot(key, &plot)
}
