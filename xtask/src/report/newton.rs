//! Newton-Raphson at work, on surfaces that are computed here from their formulas.

use std::f64::consts::PI;

use anyhow::{Context, Result};
use loglik::distributions::{Normal, Univariate};
use loglik::likelihood::Code;
use loglik::optim::Iteration;
use loglik::report::{Axis, Plot};
use loglik::{Fit, Kind, Solver, Spec, Table};

use super::page::{Page, fixed};
use super::simulation::{Random, curve, estimate, fit, grid, loglik, table, verdict, written};

/// A smaller distance from the maximum is rounding error.
const RESOLUTION: f64 = 1e-10;
const CAUCHY: &str = "y ~ cauchy(centre, 1)";

pub(super) fn run(page: &mut Page) -> Result<()> {
    concave_surface(page)?;
    convex_start(page)?;
    several_maxima(page)?;
    separation(page)?;
    unbounded(page)
}

fn traced(mut spec: Spec, solver: Solver, data: &Table) -> Result<Fit> {
    (spec.settings.solver, spec.settings.trace) = (solver, true);
    fit(&spec, data)
}

fn numbers(data: &Table, name: &str) -> Result<Vec<f64>> {
    Ok(data.column(name)?.numbers().context("a column of text")?.values().to_vec())
}

fn listed(values: &[f64]) -> String {
    values.iter().map(f64::to_string).collect::<Vec<_>>().join(", ")
}

fn logit_loglik(x: &[f64], y: &[f64], a: f64, b: f64) -> f64 {
    x.iter().zip(y).map(|(x, y)| y * (a + b * x) - (a + b * x).exp().ln_1p()).sum()
}

fn cauchy_loglik(y: &[f64], centre: f64) -> f64 {
    -y.iter().map(|y| (PI * (1.0 + (y - centre).powi(2))).ln()).sum::<f64>()
}

fn concave_surface(page: &mut Page) -> Result<()> {
    let cars = Table::read("example:mtcars")?;
    let x: Vec<f64> = numbers(&cars, "wt")?.iter().map(|weight| weight - 3.0).collect();
    let y = numbers(&cars, "am")?;
    let surface = |a, b| logit_loglik(&x, &y, a, b);
    let spec = written("am ~ binomial(1, plogis(a + b * (wt - 3)))", &[("a", 1.5), ("b", 0.0)]);
    let newton = traced(spec.clone(), Solver::Newton, &cars)?;
    let bfgs = traced(spec, Solver::Bfgs, &cars)?;
    let top = loglik(&newton)?;
    page.claim(
        (top - surface(newton.theta[0], newton.theta[1])).abs() < 1e-9,
        "the surface is loglik's",
    );
    page.claim((top - loglik(&bfgs)?).abs() < 1e-7, "both solvers reach one maximum");
    page.claim(newton.iterations < bfgs.iterations, "Newton-Raphson takes fewer steps");

    let gap = |step: &Iteration| top - surface(step.theta[0], step.theta[1]);
    let row = |step: &Iteration| {
        [
            step.iteration.to_string(),
            fixed(step.theta[0], 6),
            fixed(step.theta[1], 6),
            fixed(gap(step), 10),
        ]
    };
    page.rows("steps", newton.trace.iter().map(row));
    page.set("newton steps", newton.iterations);
    page.set("bfgs steps", bfgs.iterations);

    let (across, up) = ((-2.0, 2.0), (-7.0, 1.0));
    let levels = [0.25, 1.0, 2.0, 4.0, 8.0, 14.0, 22.0].map(|drop| top - drop);
    let axis = |name, (low, high)| Axis::linear(name).with_limits(low, high);
    let mut paths = Plot::new("Two ways up the log-likelihood", axis("a", across), axis("b", up))
        .contours(across, up, &levels, surface);
    let mut gaps =
        Plot::new("Distance from the maximum", "Step", Axis::log("Log-likelihood still to gain"));
    for (label, fit) in [("Newton-Raphson", &newton), ("BFGS", &bfgs)] {
        paths = paths.path(label, fit.trace.iter().map(|step| (step.theta[0], step.theta[1])));
        let left = fit.trace.iter().map(|step| (step.iteration as f64, gap(step)));
        gaps = gaps.path(label, left.take_while(|&(_, gap)| gap > RESOLUTION));
    }
    page.plot("paths", &paths)?;
    page.plot("gaps", &gaps)
}

fn convex_start(page: &mut Page) -> Result<()> {
    const START: f64 = 5.0;
    let y = [-1.2, -0.3, 0.1, 0.6, 1.4];
    let fit = traced(
        written(CAUCHY, &[("centre", START)]),
        Solver::Newton,
        &table([("y", y.to_vec())])?,
    )?;
    let residuals = y.map(|y| y - START);
    let slope: f64 = residuals.iter().map(|r| 2.0 * r / (1.0 + r * r)).sum();
    let curvature: f64 =
        residuals.iter().map(|r| 2.0 * (r * r - 1.0) / (1.0 + r * r).powi(2)).sum();
    let plain = START - slope / curvature;
    let point = |centre| (centre, cauchy_loglik(&y, centre));
    let path: Vec<(f64, f64)> = fit.trace.iter().map(|step| point(step.theta[0])).collect();
    page.claim(curvature > 0.0 && point(plain).1 < point(START).1, "the plain step goes down");
    page.claim(
        path.windows(2).all(|pair| pair[1].1 > pair[0].1 - RESOLUTION),
        "every step goes up",
    );

    page.set("cauchy sample", listed(&y));
    page.set("start", START);
    page.set("curvature", fixed(curvature, 3));
    page.set("plain", fixed(plain, 2));
    let row = |(step, &(centre, value)): (&Iteration, &(f64, f64))| {
        [step.iteration.to_string(), step.kind.name().into(), fixed(centre, 4), fixed(value, 4)]
    };
    page.rows("guarded steps", fit.trace.iter().zip(&path).map(row));
    let plot = Plot::new("A start where the curve bends upwards", "Centre", "Log-likelihood")
        .line("", curve(-6.0, 11.0, |centre| point(centre).1))
        .path("loglik's steps", path)
        .path("The plain Newton step", [point(START), point(plain)]);
    page.plot("convex", &plot)
}

fn several_maxima(page: &mut Page) -> Result<()> {
    const START: f64 = -4.0;
    let y = [-4.2, -3.8, 2.9, 3.4, 4.1];
    let data = table([("y", y.to_vec())])?;
    let mut spec = written(CAUCHY, &[("centre", START)]);
    let single = fit(&spec, &data)?;
    spec.settings.starts = None;
    let several = fit(&spec, &data)?;
    let graph = curve(-8.0, 8.0, |centre| cauchy_loglik(&y, centre));
    let highest = loglik(&several)?;
    page.claim(loglik(&single)? < highest - 1.0, "one start ends on the lower hill");
    page.claim(graph.iter().all(|point| point.1 < highest + 1e-9), "the default finds the top");
    page.claim(several.maxima.len() == 2, "both maxima are reported");

    let mut plot = Plot::new("Two maxima", "Centre", "Log-likelihood").line("", graph);
    let mut rows = Vec::new();
    for (label, fit) in [("One start", &single), ("Several starts", &several)] {
        let (centre, value) = (estimate(fit, "centre"), loglik(fit)?);
        rows.push([label.into(), fixed(centre, 3), fixed(value, 3), verdict(fit)?]);
        plot = plot.points(label, [(centre, value)]);
    }
    page.set("split sample", listed(&y));
    page.set("split start", START);
    page.rows("maxima", rows);
    page.plot("maxima", &plot)
}

fn separation(page: &mut Page) -> Result<()> {
    let x = grid(-1.0, 1.0, 10);
    let separated: Vec<f64> = x.iter().map(|&x| f64::from(x > 0.0)).collect();
    let mut overlapping = separated.clone();
    overlapping.swap(3, 6);
    let logit = Spec::new("y ~ x").family(Kind::Binomial);
    let fit = logit.fit(&table([("x", x.clone()), ("y", separated.clone())])?)?.fit;
    let code = fit.failure().map(|failure| failure.code);
    page.claim(code == Some(Code::Separation), "separation is named");
    page.set("separation verdict", verdict(&fit)?);
    let graph = |y: &[f64]| curve(0.0, 20.0, |slope| logit_loglik(&x, y, 0.0, slope));
    let plot = Plot::new("A likelihood that never turns down", "Slope", "Log-likelihood")
        .line("Separated", graph(&separated))
        .dashed("Two outcomes swapped", graph(&overlapping))
        .horizontal(0.0);
    page.plot("separation", &plot)
}

fn unbounded(page: &mut Page) -> Result<()> {
    const OUTLIER: f64 = 4.0;
    let y = [Random::new(3).normals(19), vec![OUTLIER]].concat();
    let mixture = "log(0.9 * dnorm(y, 0, 1) + 0.1 * dnorm(y, centre, sigma))";
    let spec = written(mixture, &[("centre", OUTLIER), ("sigma", 0.3)]);
    let fit = spec.fit(&table([("y", y.clone())])?)?.fit;
    let code = fit.failure().map(|failure| failure.code);
    page.claim(code == Some(Code::Unbounded), "an unbounded likelihood is named");
    page.set("unbounded verdict", verdict(&fit)?);
    let density = |z: f64| Normal::standard().log_density(z).exp();
    let row = |sigma: f64| {
        let mixed =
            |&y: &f64| (0.9 * density(y) + 0.1 * density((y - OUTLIER) / sigma) / sigma).ln();
        [sigma.to_string(), fixed(y.iter().map(mixed).sum(), 2)]
    };
    page.rows("spike", [0.1, 1e-3, 1e-6, 1e-9].map(row));
    Ok(())
}
