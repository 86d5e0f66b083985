//! Which plots each kind of model gets.

use crate::Folder;

/// The names of the model's plots, without their numbers.
fn plots(data: &str, model: &str) -> Vec<String> {
    let verb = if model.contains("--start") { "custom" } else { "fit" };
    let folder = Folder::new();
    folder.output(&format!("{verb} example:{data} {model} --save model.json"));
    folder.output(&format!("report model.json example:{data} -o page.html --svg plots"));
    let names = folder.list("plots");
    assert_eq!(folder.read("page.html").matches("<svg ").count(), names.len());
    names.iter().map(|name| name[3..].trim_end_matches(".svg").into()).collect()
}

#[test]
fn each_model_gets_the_plots_that_apply() {
    let models = [
        ("birthwt", "'low ~ age * smoke' --family binomial"),
        ("quine", "'Days ~ Eth' --family negbin"),
        ("wine", "'rating ~ temp' --family ordinal"),
        ("veteran", "'Surv(time, status) ~ karno' --family weibull"),
        ("mtcars", "'mpg ~ wt + hp + drat' --penalty lasso"),
        ("sleepstudy", "'Reaction ~ Days + (1 | Subject)'"),
        ("mtcars", "'mpg ~ normal(a * wt^b, s)' --start a=40,b=-1,s=3"),
        ("quine", "'Days * log(m) - m' --start m=10"),
        ("mcycle", "'accel ~ s(times)'"),
        ("ohio", "'resp ~ age' --family binomial --method quasi --corr ar1 --group id --time age"),
        ("birthwt", "'cbind(low, smoke) ~ 1' --family ising"),
    ];
    let listed =
        models.map(|(data, model)| format!("{model}\n  {}\n", plots(data, model).join("\n  ")));
    snapshot!(listed.concat());
}

#[test]
fn a_model_without_an_estimate_gets_a_page_that_says_so() {
    let folder = Folder::new();
    folder.run("fit example:birthwt 'low ~ factor(ptl)' --family binomial --save model.json");
    assert_eq!(folder.run("report model.json example:birthwt -o page.html").status, 3);
    assert!(folder.read("page.html").contains("THE ESTIMATE DOES NOT EXIST"));
}

#[test]
fn the_page_does_not_grow_with_the_rows() {
    let size = |rows: u32| {
        let row =
            |row: u32| format!("{:.3},{:.3}\n", f64::from(row).sin(), f64::from(row * 3).cos());
        let folder = Folder::new()
            .with("data.csv", &format!("x,y\n{}", (0..rows).map(row).collect::<String>()));
        folder.output("fit data.csv 'y ~ x' --save model.json");
        folder.output("report model.json data.csv").len()
    };
    let (few, many) = (size(2000), size(50_000));
    assert!(many < few + few / 5 && many < 400_000, "{few} and {many} bytes");
}
