//! Every cell of the benchmark. The columns that they name are drawn in `data`.

use super::cell::Cell;
use super::data::Shape;
use super::verbs::VERBS;

const LOGIT: &str = "--family binomial";
const GEE: &str = "--family binomial --method quasi --group g";

/// The fit that every other is measured against.
pub(super) fn baseline() -> Cell {
    Cell::fit("binomial", "binary ~ X", LOGIT)
}

pub(super) fn cells() -> Vec<Cell> {
    let sections = [
        ("family", families()),
        ("method", methods()),
        ("mixed", mixed()),
        ("corr", correlated()),
        ("penalty", penalties()),
        ("vcov", covariances()),
        ("custom", custom()),
        ("shape", shapes()),
        ("verb", verbs()),
    ];
    let mut all = Vec::new();
    for (section, cells) in sections {
        all.extend(cells.into_iter().map(|mut cell| {
            cell.name = format!("{section}/{}", cell.name);
            cell
        }));
    }
    all
}

fn families() -> Vec<Cell> {
    let family = |name, formula| Cell::fit(name, formula, &format!("--family {name}"));
    let link = |name| Cell::fit(name, "binary ~ X", &format!("{LOGIT} --link {name}"));
    let mut cells = vec![
        family("normal", "real ~ X"),
        family("logistic", "real ~ X"),
        family("student-t", "heavy ~ X"),
        baseline(),
        link("probit"),
        link("cloglog"),
        link("cauchit"),
        family("poisson", "count ~ X"),
        family("negbin", "spread ~ X"),
        family("gamma", "positive ~ X"),
        family("inverse-gaussian", "positive ~ X"),
        family("tweedie", "claim ~ X"),
        Cell::fit("tweedie-known-power", "claim ~ X", "--family tweedie --power 1.5"),
        family("beta", "share ~ X"),
        family("multinomial", "grade ~ X"),
        family("ordinal", "grade ~ X"),
        family("ising", "cbind(node1, node2, node3, node4) ~ 1"),
        Cell::fit("scale", "real ~ X", "--scale ~x1"),
        Cell::fit("tobit", "floored ~ X", "--censor-below 0"),
        Cell::fit("zero-poisson", "inflated ~ X", "--family poisson --zero ~x1"),
        Cell::fit("zero-negbin", "inflated ~ X", "--family negbin --zero ~x1"),
        Cell::fit("hurdle-negbin", "inflated ~ X", "--family negbin --hurdle ~x1"),
        Cell::fit("censored-gamma", "Surv(life, died) ~ X", "--family gamma"),
    ];
    let lifetimes = ["exponential", "weibull", "lognormal", "loglogistic"];
    cells.extend(lifetimes.map(|name| family(name, "Surv(life, died) ~ X")));
    cells
}

fn methods() -> Vec<Cell> {
    vec![
        Cell::fit("normal-ml", "real ~ X", "--method ml"),
        Cell::fit("normal-reml", "real ~ X", "--method reml"),
        Cell::fit("gamma-ml", "positive ~ X", "--family gamma --method ml"),
        Cell::fit("quasi", "spread ~ X", "--family poisson --method quasi"),
        Cell::fit("variance", "spread ~ X", "--family poisson --method quasi --variance mu+mu^2/2"),
        Cell::fit("bfgs", "binary ~ X", "--family binomial --solver bfgs"),
        Cell::fit("constraint", "binary ~ X", "--family binomial --constraint x2>=0"),
        Cell::fit("bias-correct", "binary ~ X", "--family binomial --bias-correct"),
    ]
}

fn mixed() -> Vec<Cell> {
    let binary = |name, effects, flags| {
        Cell::fit(name, &format!("binary ~ X + {effects}"), &format!("{LOGIT} {flags}"))
    };
    vec![
        Cell::fit("reml", "real ~ X + (1 | g)", ""),
        Cell::fit("ml", "real ~ X + (1 | g)", "--method ml"),
        Cell::fit("kenward-roger", "real ~ X + (1 | g)", "--ddf kenward-roger"),
        Cell::fit("slopes", "real ~ X + (x1 | g)", ""),
        Cell::fit("nested", "real ~ X + (1 | school/g)", ""),
        Cell::fit("crossed", "real ~ X + (1 | g) + (1 | h)", "").at_most(200_000).cubic(),
        binary("quadrature", "(1 | g)", ""),
        binary("laplace", "(1 | g)", "--quadrature 1"),
        binary("pseudo", "(1 | g)", "--method pseudo"),
        binary("pseudo-ml", "(1 | g)", "--method pseudo-ml"),
        binary("binary-slopes", "(x1 | g)", "").at_most(200_000),
        binary("binary-nested", "(1 | school/g)", "").at_most(500_000),
        binary("binary-crossed", "(1 | g) + (1 | h)", "").at_most(100_000).cubic(),
        Cell::fit("poisson", "count ~ X + (1 | g)", "--family poisson"),
        Cell::fit("negbin", "spread ~ X + (1 | g)", "--family negbin").at_most(500_000),
        Cell::fit("ordinal", "grade ~ X + (1 | g)", "--family ordinal").at_most(500_000),
    ]
}

fn correlated() -> Vec<Cell> {
    let mut cells = Vec::new();
    let methods = [
        ("reml", "real ~ X", "--group g"),
        ("gee", "binary ~ X", GEE),
        ("pairwise", "real ~ X", "--method pairwise --group g"),
        (
            "pairwise-probit",
            "binary ~ X",
            "--family binomial --link probit --method pairwise --group g",
        ),
    ];
    for (method, formula, flags) in methods {
        for (corr, time) in
            [("exchangeable", ""), ("ar1", "--time visit"), ("unstructured", "--time visit")]
        {
            let flags = format!("{flags} --corr {corr} {time}");
            // A correlation for each pair of visits needs more groups than there are pairs.
            let fewest = if corr == "unstructured" { 1000 } else { 1 };
            cells.push(Cell::fit(&format!("{method}-{corr}"), formula, &flags).at_least(fewest));
        }
    }
    let spatial =
        |name, flags| Cell::fit(name, "real ~ X", &format!("--coords east,north {flags}"));
    cells.extend([
        Cell::fit("gee-independence", "binary ~ X", &format!("{GEE} --corr independence")),
        Cell::fit(
            "heteroskedastic",
            "real ~ X",
            "--corr ar1 --group g --time visit --heteroskedastic",
        ),
        spatial("reml-exponential", "--corr exponential").at_most(2000).cubic(),
        spatial("reml-matern", "--corr matern --smoothness 1.5").at_most(2000).cubic(),
        spatial("pairwise-spatial", "--corr exponential --method pairwise --cutoff 3")
            .at_most(500_000),
        spatial("differences", "--corr exponential --method differences --cutoff 3")
            .at_most(500_000),
    ]);
    cells
}

fn penalties() -> Vec<Cell> {
    let penalty =
        |name, flags| Cell::fit(name, "binary ~ X", &format!("{LOGIT} --penalty {flags}"));
    vec![
        penalty("firth", "firth"),
        penalty("lasso", "lasso --lambda 0.01"),
        penalty("lasso-path", "lasso --lambda path"),
        penalty("lasso-cv", "lasso").at_most(500_000),
        penalty("ridge-path", "ridge --lambda path"),
        penalty("elastic-net-path", "elastic-net --lambda path"),
        Cell::fit("smooths-binary", "binary ~ s(x1) + s(x2) + x3", LOGIT),
        Cell::fit("lasso-normal-cv", "real ~ X", "--penalty lasso"),
        Cell::fit("smooths", "real ~ s(x1) + s(x2) + x3", ""),
        Cell::fit("tensor", "real ~ te(x1, x2)", ""),
        Cell::fit("smooth-mixed", "real ~ s(x1) + (1 | g)", "").at_most(200_000),
    ]
}

fn covariances() -> Vec<Cell> {
    let logit =
        |name: &str, flags: &str| Cell::fit(name, "binary ~ X", &format!("{LOGIT} {flags}"));
    let gee =
        |name| Cell::fit(name, "binary ~ X", &format!("{GEE} --corr exchangeable --vcov {name}"));
    let plain = ["observed", "expected", "opg", "hc0", "hc1", "hc2", "hc3"];
    let mut cells = Vec::from(plain.map(|name| logit(name, &format!("--vcov {name}"))));
    cells.extend([
        logit("profile", "--ci profile"),
        logit("bootstrap", "--vcov bootstrap --resamples 100").at_most(200_000),
        logit("percentile", "--ci bootstrap --resamples 100").at_most(200_000),
        logit("cluster", "--cluster g"),
        gee("robust"),
        gee("model"),
        gee("mancl-derouen"),
        logit("two-way", "--cluster g,h"),
        Cell::fit("hc3-linear", "real ~ X", "--vcov hc3"),
        Cell::fit("expected-negbin", "spread ~ X", "--family negbin --vcov expected"),
        Cell::fit("profile-mixed", "real ~ X + (1 | g)", "--method ml --ci profile"),
    ]);
    cells
}

fn custom() -> Vec<Cell> {
    let line = "real ~ normal(a + b * x1 + c * x2, sigma)";
    let slopes = 1..30;
    let sum: String = slopes.clone().map(|j| format!(" + b{j} * x{j}")).collect();
    let starts: String = slopes.map(|j| format!(",b{j}=0")).collect();
    let thirty = format!("binary ~ binomial(1, plogis(a{sum}))");
    let pairs = "dnorm(real.1 - real.2, b * (x1.1 - x1.2), sigma, log = TRUE)";
    vec![
        Cell::custom("normal", line, "--start a=0,b=0,c=0,sigma=1"),
        Cell::custom(
            "ls",
            "positive ~ normal(a * exp(b * x1), sigma)",
            "--start a=1,b=0,sigma=1 --method ls",
        ),
        Cell::custom("pairs", pairs, "--start b=0,sigma=1 --pairs g"),
        Cell::custom("30-parameters", &thirty, &format!("--start a=0{starts}"))
            .shaped(Shape { width: 29, ..Shape::default() })
            .at_least(1000)
            .at_most(500_000),
    ]
}

fn shapes() -> Vec<Cell> {
    let plain = Shape::default();
    let logit = |name, formula| Cell::fit(name, formula, LOGIT);
    let wide = |cell: Cell| cell.shaped(Shape { width: 2000, ..plain }).at_most(20_000);
    let sorted = |column| Shape { sorted_by: Some(column), ..plain };
    let mut cells = vec![
        wide(Cell::fit("2000-columns-linear", "real ~ .", "")).at_least(20_000),
        wide(logit("2000-columns-logit", "binary ~ .")).at_least(20_000),
        wide(Cell::fit("2000-columns-lasso", "real ~ .", "--penalty lasso --lambda path")),
        logit("3-of-200-columns", "binary ~ x1 + x2")
            .shaped(Shape { width: 199, ..plain })
            .at_most(500_000),
        logit("500-levels", "binary ~ X + f500").at_least(20_000),
        logit("factor-interaction", "binary ~ X + f5 * f20").at_least(20_000),
        logit("slope-by-factor", "binary ~ x1 * f20").at_least(2000),
        logit("splines", "binary ~ ns(x1, df = 5) + bs(x2, df = 6) + poly(x3, 3)").at_least(2000),
        Cell::fit("weights", "count ~ X", "--family poisson --weights w"),
        Cell::fit("frequency", "count ~ X", "--family poisson --frequency w"),
        Cell::fit("where", "binary ~ X", "--family binomial --where x2>0"),
        logit("rare-events", "rare ~ X").at_least(2000),
        logit("sorted-by-response", "binary ~ X").shaped(sorted("binary")),
        logit("sorted-by-factor", "binary ~ X + f20").shaped(sorted("f20")).at_least(2000),
        logit("missing", "binary ~ X").shaped(Shape { missing: 0.3, ..plain }),
    ];
    let grouped = [
        ("linear", "real ~ X + (1 | g)", ""),
        ("ar1", "real ~ X", "--corr ar1 --group g --time visit"),
        ("binary", "binary ~ X + (1 | g)", LOGIT),
        ("gee", "binary ~ X", &format!("{GEE} --corr exchangeable")),
    ];
    for group_rows in [2, 10_000] {
        cells.extend(grouped.map(|(name, formula, flags)| {
            let cell = Cell::fit(&format!("groups-of-{group_rows}-{name}"), formula, flags);
            cell.shaped(Shape { group_rows, ..plain }).at_least(20 * group_rows)
        }));
    }
    cells
}

/// Each verb after each kind of model for which it has a meaning.
fn verbs() -> Vec<Cell> {
    let models: [(Cell, &[&str]); 5] = [
        (Cell::fit("linear", "real ~ X + f5", ""), &[]),
        (Cell::fit("logit", "binary ~ X + f5", LOGIT), &["prediction-band"]),
        (Cell::fit("negbin", "spread ~ X + f5", "--family negbin"), &[]),
        (Cell::fit("mixed", "real ~ X + f5 + (1 | g)", "--method ml"), &[]),
        (
            Cell::fit("glmm", "binary ~ X + f5 + (1 | g)", LOGIT).at_most(200_000),
            &["prediction-band"],
        ),
    ];
    let mut cells = Vec::new();
    for (model, without) in models {
        for verb in VERBS.iter().filter(|verb| !without.contains(&verb.name)) {
            let mut cell = model.clone();
            (cell.name, cell.verb) = (format!("{}-{}", model.name, verb.name), Some(verb));
            cells.push(cell);
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    use loglik::{Kind, Method, Vcov};

    use super::*;

    #[test]
    fn every_family_method_and_covariance_has_a_cell() {
        let commands: Vec<String> = cells().iter().map(|cell| format!("{cell} ")).collect();
        let families = Kind::ALL.iter().map(|kind| format!("--family {kind} "));
        let methods = Method::ALL.iter().map(|method| format!("--method {method} "));
        let covariances = Vcov::ALL.iter().map(|vcov| match vcov {
            Vcov::Cluster => "--cluster ".into(),
            _ => format!("--vcov {vcov} "),
        });
        for flag in families.chain(methods).chain(covariances) {
            assert!(commands.iter().any(|command| command.contains(&flag)), "{flag}");
        }
    }
}
