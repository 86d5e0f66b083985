//! No text and no edit of a saved specification makes the crate panic.
//!
//! The cases are seeded. `PROPTEST_CASES` raises their number and `PROPTEST_RNG_SEED` varies them.

#![cfg(test)]

use loglik_formula::{DesignSpec, Expr, Formula, Frozen, Grouping, filter};
use loglik_table::Table;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const DATA: &str = "y,x,z,g,l,gap,flat\n1,1,0,a,TRUE,,2\n2,2,-1,b,FALSE,1,2\n4,3,1e300,c,TRUE,2,2\n3,5,2,a,FALSE,,2\n6,8,2,b,TRUE,3,2\n";

const LEAVES: &[&str] = &[
    "x",
    "x",
    "x",
    "y",
    "z",
    "g",
    "g",
    "l",
    "gap",
    "flat",
    ".",
    "pi",
    "0",
    "1",
    "2",
    "3",
    "0.5",
    "1e308",
    "1e-320",
    "Inf",
    "NA",
    "TRUE",
    "F",
    "\"a\"",
    "\"cc\"",
    "`x`",
    "c()",
    "c(2, 4)",
    "c(\"b\", \"a\")",
];
const OPERATORS: &[&str] =
    &["+", "+", "-", "*", "/", ":", "^", "%in%", "%%", "%/%", "==", "<", "&", "|", "||", "~", "="];
const FUNCTIONS: &[&str] = &[
    "",
    "-",
    "!",
    "I",
    "log",
    "sqrt",
    "round",
    "pmin",
    "ifelse",
    "is.na",
    "as.numeric",
    "c",
    "seq",
    "factor",
    "ordered",
    "relevel",
    "interaction",
    "cut",
    "scale",
    "poly",
    "bs",
    "ns",
    "mean",
    "median",
    "sd",
    "quantile",
    "offset",
    "s",
    "te",
    "cbind",
    "Surv",
];
const KEYWORDS: &[&str] = &[
    "",
    "",
    "",
    "",
    "",
    "",
    "",
    "",
    "k =",
    "by =",
    "bs =",
    "df =",
    "knots =",
    "labels =",
    "intercept =",
    "Boundary.knots =",
];

fn seeded() -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..config }
}

fn expression() -> impl Strategy<Value = String> {
    select(LEAVES).prop_map(String::from).prop_recursive(3, 10, 3, |inner| {
        let argument =
            (select(KEYWORDS), inner.clone()).prop_map(|(name, value)| format!("{name} {value}"));
        let call = (select(FUNCTIONS), prop::collection::vec(argument, 1..4));
        prop_oneof![
            (inner.clone(), select(OPERATORS), inner)
                .prop_map(|(a, op, b)| format!("{a} {op} {b}")),
            call.prop_map(|(function, arguments)| format!("{function}({})", arguments.join(","))),
        ]
    })
}

fn use_spec(spec: &DesignSpec, table: &Table) {
    spec.factors();
    for rows in [&[0, 1, 2, 3, 4][..], &[1], &[]] {
        if let Ok(encoded) = spec.encode(&table.select(rows)) {
            (0..rows.len()).for_each(|row| assert_eq!(encoded.design.row(row).len(), spec.width()));
        }
    }
}

fn use_formula(text: &str, table: &Table) -> Result<(), loglik_formula::Error> {
    let formula = Formula::parse(text)?.expand(table.names())?;
    formula.label_columns();
    let used = formula.drop_missing(table, [])?;
    for term in &formula.random {
        Grouping::learn(&term.group, &used)?.0.encode(table)?;
    }
    let (spec, _) = DesignSpec::learn_with_smooths(&formula.fixed, &formula.smooths, &used)?;
    assert!(spec.encode(&used).unwrap().unusable.is_empty());
    assert_eq!(serde_json::from_str::<DesignSpec>(&json!(spec).to_string()).unwrap(), spec);
    use_spec(&spec, table);
    Ok(())
}

fn exercise(text: &str) {
    let table = Table::from_csv(DATA).unwrap();
    if let Ok(expr) = Expr::parse(text) {
        assert_eq!(Expr::parse(&expr.to_string()).unwrap(), expr);
        _ = (filter(&expr, &table), Frozen::learn(&expr, &table.select(&[])));
    }
    for text in [text.to_owned(), format!("y ~ {text}"), format!("y ~ I({text})")] {
        if let Err(error) = use_formula(&text, &table) {
            assert!(error.span.is_none_or(|span| error.text.get(span).is_some()));
        }
    }
}

/// The JSON pointer of every part of `value`.
fn places(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(i, item)| places(item, format!("{at}/{i}"), found))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| places(field, format!("{at}/{key}"), found))
        }
        _ => {}
    }
    found.push(at);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text(text in "[ -~é\u{301}“\n]{0,12}|[xg1.e+~()`\"\\\\,=|-]{0,16}") {
        exercise(&text);
    }

    #[test]
    fn any_expression(text in expression()) {
        exercise(&text);
    }

    #[test]
    fn any_edit_of_a_saved_spec(edits in prop::collection::vec((any::<Index>(), any::<Index>(), expression()), 1..3)) {
        let table = Table::from_csv(DATA).unwrap();
        let text = "~ poly(x, 2) * g + ns(y, 3) + bs(x, 4):l + cut(y, 2):ordered(g) + scale(x) + offset(x) \
            + s(x, bs = 'cc', by = g) + te(x, y, bs = c('ps', 'cr'), k = 4)";
        let formula = Formula::parse(text).unwrap();
        let mut saved = json!(DesignSpec::learn_with_smooths(&formula.fixed, &formula.smooths, &table).unwrap().0);
        for (place, choice, expression) in edits {
            let mut all = Vec::new();
            places(&saved, String::new(), &mut all);
            let moved = saved.pointer(choice.get::<String>(&all)).cloned().unwrap();
            let nonsense = [json!(0), json!(3), json!(-1e308), json!(u64::MAX), json!([]), json!(expression), moved.clone(), moved];
            *saved.pointer_mut(place.get::<String>(&all)).unwrap() = choice.get(&nonsense).clone();
        }
        if let Ok(spec) = serde_json::from_value::<DesignSpec>(saved) {
            use_spec(&spec, &table);
        }
    }
}

#[test]
fn inputs_that_once_failed() {
    ["factor(x, NA) | x", "x | ordered(1, c())", "factor(x, 1) %in% 2", "is.na(factor(x, 1))"]
        .into_iter()
        .for_each(exercise);
}
