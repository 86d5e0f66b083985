//! Least squares against maximum likelihood, with an experiment for each criterion.

use anyhow::Result;
use loglik::distributions::{Normal, Univariate};
use loglik::likelihood::Code;
use loglik::penalized::Penalty;
use loglik::report::{Axis, Plot};
use loglik::{Kind, Link, Method, Spec, Table, Vcov};

use super::page::{Page, fixed, milliseconds, percent};
use super::simulation::{
    Moments, Random, all, bracketed, coverage, curve, estimate, fit, grid, replicate, seconds,
    summary, table, verdict, written,
};

const SAMPLES: usize = 1000;
/// The degrees of freedom of the heavy-tailed errors.
const DF: usize = 3;

pub(super) fn run(page: &mut Page) -> Result<()> {
    page.set("samples", SAMPLES);
    page.set("df", DF);
    let experiments =
        [agreement, assumptions, parameters, existence, bias, consistency, efficiency, cost];
    experiments.iter().try_for_each(|experiment| experiment(page))
}

fn line() -> Spec {
    Spec::new("y ~ x")
}

fn heavy_tailed(random: &mut Random, rows: usize) -> Result<Table> {
    random.regression(grid(-1.0, 1.0, rows), |random, x| x + random.student(DF))
}

fn agreement(page: &mut Page) -> Result<()> {
    let cars = Table::read("example:mtcars")?;
    let by = |method| fit(&Spec::new("mpg ~ wt + hp").method(method), &cars);
    let (ls, ml) = (by(Method::LeastSquares)?, by(Method::Ml)?);
    let terms = ["(Intercept)", "wt", "hp"];
    let equal = |term: &&str| (estimate(&ls, term) / estimate(&ml, term) - 1.0).abs() < 1e-9;
    page.claim(terms.iter().all(equal), "both give the same coefficients");
    let row = |name: &&str| [format!("`{name}`"), bracketed(&ls, name, 4), bracketed(&ml, name, 4)];
    page.rows("agreement", terms.iter().chain(&["sigma"]).map(row));
    page.set("cars", cars.rows());
    page.set("sigma ratio", fixed(estimate(&ml, "sigma") / estimate(&ls, "sigma"), 3));
    Ok(())
}

fn assumptions(page: &mut Page) -> Result<()> {
    const ROWS: usize = 200;
    let skewed = |random: &mut Random| -random.uniform().ln() - 1.0;
    let laws = [
        ("Logistic", Random::logistic as fn(&mut Random) -> f64, true),
        ("Normal", Random::normal, true),
        ("Exponential, less its mean", skewed, false),
    ];
    let specs = [line(), line().family(Kind::Logistic)];
    let mut rows = Vec::new();
    for (seed, (name, error, symmetric)) in laws.into_iter().enumerate() {
        let intercepts = replicate(seed, SAMPLES, |random| {
            let data = random.regression(grid(-1.0, 1.0, ROWS), |random, x| x + error(random))?;
            all(specs.each_ref().map(|spec| Ok(estimate(&fit(spec, &data)?, "(Intercept)"))))
        })?;
        let [ls, ml] = intercepts.map(Moments::of);
        page.claim(ls.agrees_with(0.0), format!("least squares finds the mean: {name}"));
        page.claim(ml.agrees_with(0.0) == symmetric, format!("ML needs symmetry: {name}"));
        rows.push([name.into(), ls.with_error(), ml.with_error()]);
    }
    page.set("assumption rows", ROWS);
    page.rows("assumptions", rows);
    Ok(())
}

fn parameters(page: &mut Page) -> Result<()> {
    let data = heavy_tailed(&mut Random::new(2), 5000)?;
    let (ls, ml) = (fit(&line(), &data)?, fit(&line().family(Kind::StudentT), &data)?);
    let truths = [("x", 1.0), ("sigma", 1.0), ("df", DF as f64)];
    let row = |(name, truth)| {
        [format!("`{name}`"), fixed(truth, 0), bracketed(&ls, name, 3), bracketed(&ml, name, 3)]
    };
    page.rows("parameters", truths.map(row));
    page.set("parameter rows", data.rows());
    page.set("error sd", fixed((DF as f64 / (DF as f64 - 2.0)).sqrt(), 3));
    Ok(())
}

fn firth() -> Spec {
    let mut spec = line().family(Kind::Binomial);
    spec.penalty = Some(Penalty::Firth);
    spec
}

fn existence(page: &mut Page) -> Result<()> {
    let x = grid(-1.0, 1.0, 10);
    let mixed = vec![0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0];
    let singular = table([("x", x.clone()), ("y", mixed)])?;
    let separated = Random::new(0).regression(x, |_, x| f64::from(x > 0.0))?;
    let twice = Spec::new("y ~ x + I(2 * x)");
    let cases = [
        ("Singular X", "least squares", twice.clone(), &singular, Some(Code::Collinear)),
        ("Singular X", "logit", twice.family(Kind::Binomial), &singular, Some(Code::Collinear)),
        ("Separated", "least squares", line(), &separated, None),
        ("Separated", "logit", line().family(Kind::Binomial), &separated, Some(Code::Separation)),
        ("Separated", "logit with Firth's penalty", firth(), &separated, None),
    ];
    let mut rows = Vec::new();
    for (data_name, method, spec, data, expected) in cases {
        let fit = spec.fit(data)?.fit;
        let found = fit.diagnostics.first().map(|diagnostic| diagnostic.code);
        page.claim(found == expected, format!("{method} has the stated diagnostic: {data_name}"));
        rows.push([data_name.into(), method.into(), fixed(estimate(&fit, "x"), 3), verdict(&fit)?]);
    }
    page.rows("existence", rows);
    Ok(())
}

fn bias(page: &mut Page) -> Result<()> {
    let (mut rows, mut separated) = (Vec::new(), 0);
    for n in [30, 60, 120, 240] {
        let errors = replicate(400 + n, 3 * SAMPLES, |random| {
            let latent =
                random.regression(grid(-2.0, 2.0, n), |random, x| x + random.logistic())?;
            let logit = Spec::new("I(y > 0) ~ x").family(Kind::Binomial);
            let mut penalised = logit.clone();
            penalised.penalty = Some(Penalty::Firth);
            all([line(), logit, penalised]
                .map(|spec| Ok(estimate(&spec.fit(&latent)?.fit, "x") - 1.0)))
        })?;
        let [ls, ml, firth] = errors.map(Moments::of);
        page.claim(ls.agrees_with(0.0), format!("least squares is unbiased with {n} rows"));
        page.claim(ml.mean > firth.mean.abs(), format!("Firth has less bias with {n} rows"));
        separated += ls.count - ml.count;
        rows.push([n.to_string(), ls.with_error(), ml.with_error(), firth.with_error()]);
    }
    page.rows("bias", rows);
    page.set("bias samples", 3 * SAMPLES);
    page.set("separated", separated);
    Ok(())
}

fn consistency(page: &mut Page) -> Result<()> {
    const SLOPE: f64 = 4.0;
    // Under quasi-likelihood, the gamma family only names the variance function, mu^2.
    let weighted = line().family(Kind::Gamma).link(Link::Identity).method(Method::Quasi);
    let tied =
        written("y ~ normal(a + b * x, c * (a + b * x))", &[("a", 4.0), ("b", SLOPE), ("c", 0.1)]);
    let mut specs = [(weighted, "x"), (tied, "b")];
    specs.iter_mut().for_each(|(spec, _)| spec.settings.vcov = Some(Vcov::Hc0));
    let (mut rows, mut bands) = (Vec::new(), [Vec::new(), Vec::new()]);
    for n in [100, 400, 1600, 6400] {
        let slopes = replicate(500 + n, SAMPLES / 2, |random| {
            let data = random.regression(grid(0.0, 1.0, n), |random, x| {
                4.0 + SLOPE * x + 0.7 * random.normal()
            })?;
            all(specs.each_ref().map(|(spec, slope)| Ok(summary(&fit(spec, &data)?, slope))))
        })?;
        let [ls, ml] = slopes.each_ref().map(|slopes| Moments::of_estimates(slopes));
        let [ls_covers, ml_covers] = slopes.each_ref().map(|slopes| coverage(slopes, SLOPE));
        page.claim(
            ls.agrees_with(SLOPE) && ls_covers.agrees_with(0.95),
            "wrong weights do no harm",
        );
        page.claim(!ml.agrees_with(SLOPE), "a wrong variance moves the ML slope");
        rows.push([
            n.to_string(),
            ls.with_error(),
            percent(ls_covers.mean),
            ml.with_error(),
            percent(ml_covers.mean),
        ]);
        bands.iter_mut().zip([ls, ml]).for_each(|(band, slope)| band.push((n as f64, slope)));
    }
    page.set("slope", SLOPE);
    page.rows("consistency", rows);
    let mut plot = Plot::new(
        "The slope under a wrong variance",
        Axis::log("Rows"),
        "Mean ± 2 SD of the estimates",
    );
    for (label, band) in ["Reweighted least squares", "Maximum likelihood"].into_iter().zip(bands) {
        let edges = band.iter().map(|&(n, slope)| {
            let reach = 2.0 * slope.variance.sqrt();
            (n, slope.mean - reach, slope.mean + reach)
        });
        plot = plot.band(label, edges).path(label, band.iter().map(|&(n, slope)| (n, slope.mean)));
    }
    page.plot("consistency", &plot.horizontal(SLOPE))
}

fn efficiency(page: &mut Page) -> Result<()> {
    const SIZES: [usize; 3] = [30, 120, 480];
    let df = DF as f64;
    // In units of 1 / sum(x^2): the variance of an error, and the inverse of its information.
    let (gauss_markov, cramer_rao) = (df / (df - 2.0), (df + 3.0) / (df + 1.0));
    let mut specs = [line(), line().family(Kind::StudentT)];
    specs[1].settings.starts = Some(1);
    let (mut rows, mut largest, mut lost) = (Vec::new(), [Vec::new(), Vec::new()], 0);
    for n in SIZES {
        let spread = grid(-1.0, 1.0, n).iter().map(|x| x * x).sum::<f64>().sqrt();
        largest = replicate(600 + n, 2 * SAMPLES, |random| {
            let data = heavy_tailed(random, n)?;
            all(specs
                .each_ref()
                .map(|spec| Ok(spread * (estimate(&spec.fit(&data)?.fit, "x") - 1.0))))
        })?;
        let [ls, ml] = largest.each_ref().map(|errors| Moments::of(errors.iter().map(|e| e * e)));
        page.claim(ml.mean < ls.mean, format!("ML is the more efficient with {n} rows"));
        lost += ls.count - ml.count;
        rows.push([n.to_string(), ls.with_error(), ml.with_error()]);
    }
    let limit = Moments::of(largest[1].iter().map(|e| e * e));
    page.claim(limit.agrees_with(cramer_rao), "ML reaches the Cramér-Rao bound");
    page.rows("efficiency", rows);
    page.set("lost", lost);
    page.set("efficiency samples", 2 * SAMPLES);
    page.set("gauss markov", fixed(gauss_markov, 1));
    page.set("cramer rao", fixed(cramer_rao, 1));
    let normal = |variance: f64| {
        let sd = variance.sqrt();
        curve(-6.0, 6.0, |error| Normal::standard().log_density(error / sd).exp() / sd)
    };
    let title = format!("Errors of the slope with {} rows", SIZES[2]);
    let plot = Plot::new(title, Axis::linear("Error × √Σx²").with_limits(-6.0, 6.0), "Density")
        .histogram("ML", &largest[1], 36)
        .line("Normal at the Cramér-Rao bound", normal(cramer_rao))
        .dashed("Least squares' limit", normal(gauss_markov));
    page.plot("efficiency", &plot)
}

fn cost(page: &mut Page) -> Result<()> {
    let data = heavy_tailed(&mut Random::new(7), 100_000)?;
    let methods = [
        ("Least squares", line()),
        ("ML, logistic errors", line().family(Kind::Logistic)),
        ("ML, t errors", line().family(Kind::StudentT)),
    ];
    let rows = methods.map(|(name, spec)| Ok([name.into(), milliseconds(seconds(&spec, &data)?)]));
    page.rows("cost", all(rows)?);
    page.set("cost rows", data.rows());
    Ok(())
}
