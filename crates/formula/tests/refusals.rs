//! What each refusal says, and where it points.

#![cfg(test)]

use std::fmt::Write;

use loglik_formula::{DesignSpec, Error, ErrorKind, Formula};
use loglik_table::{Column, Factor, Table};

fn refusal(text: &str, table: &Table) -> Error {
    let learn = || {
        let formula = Formula::parse(text)?.expand(table.names())?;
        DesignSpec::learn(&formula.fixed, &formula.drop_missing(table, [])?)
    };
    learn().err().unwrap_or_else(|| panic!("{text} was accepted"))
}

#[test]
fn messages_name_the_place_and_the_way_out() {
    let table = Table::from_csv(
        "y,weight,group,dose-1,far\n,1,Low,1,1\n2,0,High,2,Inf\n3,-2,Medium,3,1\n4,5,Low,4,1\n",
    )
    .unwrap();
    let formulas = [
        "y",
        "y ~",
        "y ~ weight +",
        "y ~ log(weight",
        "y ~ weight)",
        "y ~ weight group",
        "y ~ weight, group",
        "y ~ 2weight",
        "y ~ d$weight",
        "y ~ splines::bs(weight)",
        "y ~ \"weight\"",
        "y ~ 2 * weight",
        "y ~ weight^0.5",
        "y ~ y + weight",
        "y ~ wieght",
        "y ~ . - wieght",
        "y ~ dose-1",
        "y ~ sqr(weight)",
        "y ~ poly(weight, degre = 2)",
        "y ~ poly(weight, 3)",
        "y ~ log(weight)",
        "y ~ sqrt(weight)",
        "y ~ I(sqrt(weight) > 1)",
        "y ~ pmin(far, 2)",
        "y ~ log(group)",
        "y ~ I(group == \"low\")",
        "y ~ I(group == Low)",
        "y ~ I(group > 1)",
        "y ~ I(weight = 1)",
        "y ~ I(0 < weight < 2)",
        "y ~ relevel(group, ref = \"Medum\")",
        "y ~ factor(group, levels = c(\"Low\", \"Med\", \"High\"))",
        "y ~ cut(weight, quantile(weight))",
        "y ~ bs(weight, knots = 9)",
        "y ~ scale(weight * 0)",
        "y ~ weight | group",
        "y ~ (1 | group + weight)",
        "y ~ offset(weight):group",
        "y ~ s(weight):group",
        "y ~ s(weight, bs = \"tp\")",
        "y ~ s(weight, far)",
        "y ~ s(weight, k = 2)",
        "Surv(weight, y, far) ~ 1",
    ];
    let mut report = String::new();
    for text in formulas {
        let error = refusal(text, &table);
        let span = error.span.clone().unwrap();
        let marks = "^".repeat(span.len().max(1));
        writeln!(report, "{}\n{}{marks}\n{error}\n", error.text, " ".repeat(span.start)).unwrap();
    }
    insta::assert_snapshot!(report);
}

#[test]
fn limits_are_refused() {
    let labels: Vec<String> = (0..400).map(|i| format!("id{i}")).collect();
    let ids = Column::Text(Factor::from_labels(labels.iter().map(|label| Some(label.as_str()))));
    let numbers = Column::from((0..400).map(f64::from).collect::<Vec<_>>());
    let wide = Table::new((0..60).map(|j| (format!("x{j}"), numbers.clone()))).unwrap();
    let table = wide.clone().with_column("id", ids).unwrap();
    let deep = format!("~ {}x1{}", "(".repeat(50_000), ")".repeat(50_000));
    let chain = format!("~ I(x1{})", " * x1".repeat(50_000));
    let long = format!("~ x1{}", " + x1".repeat(300_000));
    let crossed = format!("~ {}", wide.names().join(" * "));
    for text in [
        &deep,
        &chain,
        &long,
        &crossed,
        "~ .^9",
        "~ id",
        "~ factor(id):factor(x1)",
        "~ bs(x1, 1e9)",
        "~ cut(x1, 1:1e12)",
    ] {
        assert_eq!(refusal(text, &table).kind, ErrorKind::Limit, "{text:.40}");
    }
}

#[test]
fn computed_columns_are_counted_before_they_are_stored() {
    let column = Column::from(vec![1.0; 300_000]);
    let table = Table::new((0..100).map(|j| (format!("x{j}"), column.clone()))).unwrap();
    assert_eq!(refusal("~ .^2", &table).kind, ErrorKind::Limit);
}

#[test]
fn many_labels_are_categories_only_with_many_rows_for_each() {
    let learn = |levels: usize, rows: usize| {
        let labels: Vec<String> = (0..rows).map(|row| format!("a{}", row % levels)).collect();
        let column = Column::text(labels.iter().map(|label| Some(label.as_str())));
        let table = Table::new([("f", column)]).unwrap();
        DesignSpec::learn(&Formula::parse("~ f").unwrap().fixed, &table).is_ok()
    };
    assert!(learn(30, 30) && learn(1000, 2000) && learn(1500, 75_000));
    assert!(!learn(31, 61) && !learn(1500, 74_999));
}
