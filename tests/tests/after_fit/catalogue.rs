//! One small model of each kind, on the bundled examples.

use std::sync::LazyLock;

use serde_json::json;

use crate::*;

pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(crate) data: &'static str,
    /// A column whose means can be asked for.
    pub(crate) factor: &'static str,
    pub(crate) model: Fitted,
    /// The verbs that have no meaning for it.
    pub(crate) refuses: Vec<&'static str>,
}

const NO_DISTRIBUTION: &str = "prediction quantile simulate";
const NO_REFIT: &str = "lr score profiles";
const NO_MEAN: &str = "prediction quantile response pearson deviance terms margins means";

/// Every entry, fitted once for all the tests.
pub(crate) fn catalogue() -> &'static [Entry] {
    static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(entries);
    &ENTRIES
}

fn entries() -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut add = |name, (data, factor, formula), family, options, refuses: &[&'static str]| {
        let refuses = refuses.iter().flat_map(|verbs| verbs.split_whitespace()).collect();
        let model = spec(formula, family, options).fit(&example(data));
        let model = model.unwrap_or_else(|error| panic!("{name}: {error}"));
        entries.push(Entry { name, data, factor, model, refuses });
    };
    let cars = |formula| ("mtcars", "am", formula);
    let miles = cars("mpg ~ log(wt) + factor(am)");
    let births = ("birthwt", "race", "low ~ poly(age, 2) + smoke + factor(race)");
    let days = ("quine", "Eth", "Days ~ Eth + Sex");
    let lives = ("veteran", "celltype", "Surv(time, status) ~ karno + celltype");
    let herds =
        ("cbpp", "period", "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)");
    let plain = || json!({});

    add("normal", miles, "normal", plain(), &["ratios"]);
    add("binomial", births, "binomial", plain(), &[]);
    add("poisson", days, "poisson", plain(), &[]);
    add("gamma", miles, "gamma", plain(), &[]);
    add("inverse-gaussian", miles, "inverse-gaussian", plain(), &[]);
    add("negbin", days, "negbin", plain(), &[]);
    add(
        "tweedie",
        cars("I(carb - 1) ~ log(wt) + factor(am)"),
        "tweedie",
        json!({"regression.family.power": 1.5}),
        &[],
    );
    add("beta", cars("I(mpg / 50) ~ wt + factor(am)"), "beta", plain(), &["deviance"]);
    add("student-t", cars("qsec ~ hp + factor(am)"), "student-t", plain(), &["deviance ratios"]);
    add("logistic", miles, "logistic", plain(), &["deviance ratios"]);
    add("exponential", lives, "exponential", plain(), &["deviance"]);
    add("weibull", lives, "weibull", plain(), &["deviance"]);
    add("lognormal", lives, "lognormal", plain(), &["deviance"]);
    add("loglogistic", lives, "loglogistic", plain(), &["deviance"]);
    add(
        "multinomial",
        ("birthwt", "smoke", "race ~ lwt + smoke"),
        "multinomial",
        plain(),
        &["prediction means"],
    );
    add(
        "ordinal",
        ("wine", "temp", "rating ~ temp + contact"),
        "ordinal",
        plain(),
        &["prediction"],
    );
    add(
        "ising",
        ("birthwt", "low", "cbind(low, smoke, ui) ~ 1"),
        "ising",
        plain(),
        &[NO_MEAN, NO_REFIT],
    );

    let limits = json!({"regression.family.censoring": {"limits": {"below": 15, "above": null}}});
    add("tobit", miles, "normal", limits, &["deviance ratios"]);
    add("scale", miles, "normal", json!({"regression.scale": "~ wt"}), &["ratios"]);
    add("zero-inflated", days, "negbin", json!({"regression.zero": "~ 1"}), &["deviance"]);
    add("hurdle", days, "poisson", json!({"regression.hurdle": "~ Eth"}), &["deviance"]);
    let rows = json!({"regression.rows": {"filter": "hp < 300", "weights": "gear", "frequency": "carb", "clusters": ["cyl"]}});
    add("clustered", miles, "normal", rows, &[NO_REFIT, "ratios"]);
    add("constrained", births, "binomial", json!({"settings.constraints": ["smoke <= 5"]}), &[]);
    add("quasi", days, "poisson", json!({"method": "quasi"}), &[NO_DISTRIBUTION, "score"]);
    add("firth", births, "binomial", json!({"penalty": "firth"}), &["score"]);
    let lasso = json!({"penalty": {"net": {"alpha": 1, "lambda": {"value": 0.01}}}});
    add("lasso", births, "binomial", lasso, &[NO_REFIT, "confidence prediction wald terms"]);
    add("glmm", herds, "binomial", plain(), &[]);
    let slopes = ("sleepstudy", "Days", "Reaction ~ Days + (Days | Subject)");
    add("lmm", slopes, "normal", json!({"method": "ml"}), &["ratios"]);
    add("kenward-roger", slopes, "normal", json!({"ddf": "kenward-roger"}), &["ratios lr score"]);
    let teeth = ("orthodont", "Sex", "distance ~ age + Sex");
    let within = |corr: &str| json!({"corr": corr, "group": "Subject", "time": "age"});
    add("ar1", teeth, "normal", json!({"dependence": within("ar1")}), &["ratios lr score"]);
    add(
        "unstructured",
        teeth,
        "normal",
        json!({"dependence": within("unstructured")}),
        &["ratios lr score"],
    );
    let line = json!({"corr": "matern", "group": "Subject", "coords": ["Days"]});
    let sleep = ("sleepstudy", "Days", "Reaction ~ Days");
    add("spatial", sleep, "normal", json!({"dependence": line}), &["ratios lr score"]);
    add("smooth", cars("mpg ~ s(hp, k = 5) + factor(am)"), "gamma", plain(), &[NO_REFIT]);
    let curves = ("sleepstudy", "Days", "Reaction ~ s(Days, k = 5) + (1 | Subject)");
    add("smooth-mixed", curves, "normal", plain(), &[NO_REFIT, "ratios"]);
    let nodes = ("birthwt", "low", "cbind(low, smoke, ui) ~ 1");
    add("ising-ml", nodes, "ising", json!({"method": "ml"}), &[NO_MEAN]);
    let gee = json!({"method": "quasi", "dependence": within("ar1")});
    add("gee", teeth, "gamma", gee, &[NO_DISTRIBUTION, NO_REFIT]);
    let pairs = |method: &str| json!({"method": method, "dependence": within("ar1")});
    add("pairwise", teeth, "normal", pairs("pairwise"), &[NO_REFIT, "ratios"]);
    let no_level = "predict link marginal confidence prediction response pearson deviance quantile means simulate ratios";
    add(
        "differences",
        ("orthodont", "Sex", "distance ~ age"),
        "normal",
        pairs("differences"),
        &[NO_REFIT, no_level],
    );
    let judges = json!({"corr": "exchangeable", "group": "judge"});
    let latent =
        json!({"method": "pairwise", "dependence": judges, "regression.family.link": "probit"});
    add(
        "pairwise-ordinal",
        ("wine", "temp", "rating ~ temp"),
        "ordinal",
        latent,
        &[NO_REFIT, "ratios prediction"],
    );
    let variance = json!({"method": "quasi", "variance": "mu + mu^2"});
    add("variance", days, "poisson", variance, &[NO_DISTRIBUTION, "score"]);
    add("linearised", herds, "binomial", json!({"method": "pseudo"}), &[NO_REFIT]);
    let custom = |expression: &str| json!({"custom.expression": expression, "settings.start": [["a", 3], ["b", 0], ["s", 1]]});
    let decay = custom("mpg ~ normal(exp(a + b * wt), s)");
    add("custom", cars(""), "normal", decay, &["link deviance terms means ratios"]);
    entries
}
