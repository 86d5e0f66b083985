//! The table of each method and each verb.

use crate::Folder;

/// Iterations may differ by one between processors, and are no part of the result.
fn table(line: &str) -> String {
    let transcript = Folder::new().transcript(&[line]);
    let mut lines: Vec<String> = transcript.lines().map(String::from).collect();
    if let Some(header) = lines.iter().position(|line| line.ends_with("Iterations")) {
        let kept = lines[header].chars().count().saturating_sub("  Iterations".len());
        lines[header..header + 3]
            .iter_mut()
            .for_each(|line| *line = line.chars().take(kept).collect());
    }
    lines.join("\n")
}

macro_rules! tables {
    ($($name:ident: $line:literal,)+) => {
        $(#[test]
        fn $name() {
            snapshot!(table($line));
        })+
    };
}

tables! {
    least_squares: "fit example:mtcars 'mpg ~ wt + factor(cyl)'",
    probit: "fit example:birthwt 'low ~ age + lwt + smoke' --family binomial --link probit",
    ratios: "fit example:wine 'rating ~ temp + contact' --family ordinal --exponentiate --ci profile",
    two_parts: "fit example:quine 'Days ~ Eth + Sex' --family negbin --hurdle '~ Eth' --vcov hc0 --level 0.9",
    binding_constraint: "fit example:mtcars 'mpg ~ wt + qsec' --constraint 'qsec <= 0'",
    separation: "fit example:birthwt 'low ~ age + factor(ptl)' --family binomial",
    linear_mixed: "fit example:sleepstudy 'Reaction ~ Days + (Days | Subject)'",
    correlated: "fit example:orthodont 'distance ~ age + Sex' --corr ar1 --group Subject --time age --ddf kenward-roger",
    generalised_mixed: "fit example:cbpp 'cbind(incidence, size - incidence) ~ period + (1 | herd)' --family binomial --effects --digits 3",
    exact_ising: "fit example:birthwt 'cbind(low, smoke, ui) ~ 1' --family ising --method ml",
    ising: "fit example:birthwt 'cbind(low, smoke, ui) ~ 1' --family ising",
    pairwise: "fit example:orthodont 'distance ~ age' --corr exchangeable --group Subject --method pairwise",
    quasi: "fit example:warpbreaks 'breaks ~ wool' --family poisson --method quasi",
    estimating_equations: "fit example:ohio 'resp ~ age + smoke' --family binomial --method quasi --corr exchangeable --group id",
    smooth: "fit example:mcycle 'accel ~ s(times)' --digits 3",
    lasso: "fit example:mtcars 'mpg ~ .' --penalty lasso",
    firth: "fit example:birthwt 'low ~ age + factor(ptl)' --family binomial --penalty firth",
    custom: "custom example:mtcars 'mpg ~ normal(a * wt^b, sigma)' --start a=40,b=-1,sigma=3",
    linearised: "fit example:cbpp 'cbind(incidence, size - incidence) ~ period + (1 | herd)' --family binomial --method pseudo --digits 3",
    examples: "examples",
}

#[test]
fn verbs_after_a_fit() {
    let folder = Folder::new().with("new.csv", "id,wool,tension\n007,A,L\n8,B,\n");
    folder.output("fit example:warpbreaks 'breaks ~ tension' --family poisson --save small.json");
    folder.output(
        "fit example:warpbreaks 'breaks ~ wool * tension' --family poisson --save large.json",
    );
    snapshot!(folder.transcript(&[
        "compare small.json large.json",
        "test large.json '`wool[B]` = 0'",
        "test large.json --terms --kind lr --data example:warpbreaks",
        "margins large.json example:warpbreaks",
        "means large.json example:warpbreaks tension --by wool --contrast pairwise --adjust holm",
        "predict large.json new.csv --interval confidence --keep id,wool",
        "simulate large.json new.csv --draws 2",
    ]));
}

#[test]
fn models_of_different_responses_are_not_ranked() {
    let folder = Folder::new();
    folder.output("fit example:mtcars 'mpg ~ wt' --save raw.json");
    folder.output("fit example:mtcars 'log(mpg) ~ wt + hp' --save log.json");
    snapshot!(folder.transcript(&["compare raw.json log.json"]));
}

#[test]
fn a_trace_climbs_to_the_maximum() {
    let line = "fit example:birthwt 'low ~ age' --family binomial --trace --timings";
    let (folder, number) = (Folder::new(), |value: &serde_json::Value| value.as_f64().unwrap());
    let json = folder.json(line);
    let values: Vec<f64> =
        json["trace"].as_array().unwrap().iter().map(|step| number(&step["value"])).collect();
    assert!(values.len() > 2 && values.windows(2).all(|pair| pair[1] > pair[0] - 1e-9));
    assert!((values[values.len() - 1] - number(&json["fit"]["loglik"])).abs() < 1e-9);
    assert!(number(&json["timings"]["read_s"]) > 0.0 && number(&json["timings"]["fit_s"]) > 0.0);
    assert!(folder.output(line).contains("Decrement"));
}
