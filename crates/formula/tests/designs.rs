//! Designs against R's `model.matrix`, their replay on new rows, and their size.

use loglik_formula::{DesignSpec, Encoded, Error, Expr, Formula, Grouping, Unseen, filter};
use loglik_linalg::Columns;
use loglik_table::{Column, Factor, Table};
use serde_json::Value;

fn learn(text: &str, table: &Table) -> Result<(DesignSpec, Encoded), Error> {
    let formula = Formula::parse(text)?.expand(table.names())?;
    DesignSpec::learn(&formula.fixed, &formula.drop_missing(table, [])?)
}

fn digest(encoded: &Encoded) -> Vec<f64> {
    let weigh =
        |row| encoded.design.row(row).iter().zip(2..).map(|(x, j)| x * f64::from(j).sqrt()).sum();
    (0..encoded.design.rows).map(weigh).collect()
}

#[test]
fn names_and_values_are_those_of_r() {
    let reference: Value = serde_json::from_str(include_str!("reference/designs.json")).unwrap();
    let [old, new] =
        ["old", "new"].map(|key| Table::from_csv(reference[key].as_str().unwrap()).unwrap());
    for case in reference["cases"].as_array().unwrap() {
        let text = format!("~ {}", case["formula"].as_str().unwrap());
        let (spec, encoded) = learn(&text, &old).unwrap_or_else(|error| panic!("{text}: {error}"));
        let bare = |name: &str| name.replace(['[', ']'], "");
        let expected =
            case["names"].as_array().unwrap().iter().map(|name| bare(name.as_str().unwrap()));
        assert_eq!(
            Vec::from_iter(spec.names().iter().map(|name| bare(name))),
            Vec::from_iter(expected),
            "{text}"
        );

        let saved: DesignSpec =
            serde_json::from_str(&serde_json::to_string(&spec).unwrap()).unwrap();
        assert_eq!(saved, spec, "{text}");
        for (key, encoded) in [("old", encoded), ("new", saved.encode(&new).unwrap())] {
            for (found, expected) in digest(&encoded).iter().zip(case[key].as_array().unwrap()) {
                let expected = expected.as_f64().unwrap();
                assert!(
                    (found - expected).abs() < 1e-10 * (1.0 + expected.abs()),
                    "{text} {key}: {found}, {expected}"
                );
            }
        }
    }
}

#[test]
fn one_row_is_encoded_as_in_the_batch_at_any_depth() {
    let table = Table::read("example:mtcars").unwrap();
    let text = "mpg ~ I(scale(wt)^2) + I(hp - mean(hp)):factor(cyl) + ns(scale(log(disp)), 3) + cut(qsec, 3) \
        + cut(drat, quantile(drat), include.lowest = TRUE) + relevel(factor(gear), \"5\") \
        + factor(am, labels = c(\"auto\", \"manual\")) + as.numeric(factor(carb)) + offset(wt / max(wt))";
    let (spec, encoded) = learn(text, &table).unwrap();
    assert!(spec.names().contains(&"cut(qsec, 3)[(17.3,20.1]]".to_owned()));
    for row in 0..table.rows() {
        let alone = spec.encode(&table.select(&[row as u32])).unwrap();
        assert_eq!(alone.design.row(0), encoded.design.row(row));
        assert_eq!(alone.offset.unwrap()[0], encoded.offset.as_ref().unwrap()[row]);
    }
}

#[test]
fn rows_are_dropped_by_what_the_variables_evaluate_to() {
    let table =
        Table::from_csv("y,x,g,low,high\n1,1,a,1,\n2,,a,,2\n3,-3,b,,\n,4,c,1,2\n5,5,,1,2\n")
            .unwrap();
    let kept = |text: &str| {
        let used = Formula::parse(text).unwrap().drop_missing(&table, []).unwrap();
        Vec::from_iter((0..used.rows()).map(|row| used.row_number(row)))
    };
    assert_eq!(kept("y ~ x + g"), [1, 3]);
    assert_eq!(kept("y ~ g - x"), [1, 2, 3]);
    assert_eq!(kept("y ~ is.na(x) + ifelse(is.na(x), 0, x)"), [1, 2, 3, 5]);
    assert_eq!(kept("y ~ ifelse(x > 0, log(x), NA)"), [1, 5]);
    assert_eq!(
        kept("y ~ pmax(log(x), 0)"),
        [1, 3, 5],
        "an undefined value is refused, not dropped"
    );
    assert_eq!(kept("y ~ factor(g, levels = c(\"b\", \"c\"))"), [3]);
    assert_eq!(kept("Surv(low, high, type = \"interval2\") ~ 1"), [1, 2, 4, 5]);
}

#[test]
fn a_lone_level_adds_no_column() {
    let table = Table::from_csv("y,x,g,h\n1,1,a,p\n2,2,a,q\n,3,b,q\n").unwrap();
    assert_eq!(learn("y ~ x * g", &table).unwrap().0.names(), ["(Intercept)", "x"]);
    assert_eq!(learn("y ~ 0 + g + h", &table).unwrap().0.names(), ["h[p]", "h[q]"]);
}

#[test]
fn new_rows_that_cannot_be_used_are_listed() {
    let (spec, _) = learn("~ x + g:h", &Table::from_csv("x,g,h\n1,a,p\n2,b,q\n").unwrap()).unwrap();
    let new = Table::from_csv("x,g,h\n1,b,q\n,a,p\n1,c,p\n1,a,\n").unwrap();
    assert_eq!(spec.encode_with(&new, Unseen::Missing).unwrap().unusable, [1, 2, 3]);
    assert!(spec.encode(&new).unwrap_err().message.contains("`g` is `c` in row 3"));
}

#[test]
fn plain_columns_and_codes_are_shared() {
    let table = Table::from_csv("x,g\n1,a\n2,b\n4,c\n").unwrap();
    let (_, encoded) = learn("~ x:g", &table).unwrap();
    let Columns::Coded { codes, multiplier: Some(x), .. } = &encoded.design.columns[1] else {
        panic!("not coded")
    };
    assert_eq!(x.as_ptr(), table.column("x").unwrap().numbers().unwrap().values().as_ptr());
    assert_eq!(codes.as_ptr(), table.factor("g").unwrap().codes.as_ptr());
}

#[test]
fn ten_thousand_terms_are_taken_from_a_dot_or_written_out() {
    let names: Vec<String> = (0..10_000).map(|j| format!("x{j}")).collect();
    let table = Table::new(names.iter().map(|name| (name, Column::from(vec![1.0, 2.0])))).unwrap();
    let (dotted, _) = learn("x0 ~ .", &table).unwrap();
    assert_eq!(dotted.names()[1..], names[1..]);
    assert_eq!(learn(&format!("x0 ~ {}", names[1..].join(" + ")), &table).unwrap().0, dotted);
}

#[test]
fn inputs_tell_which_columns_are_categorical() {
    let table = Table::from_csv("x,m,g,l\n1,10,b,TRUE\n2,9,a,FALSE\n3,9,a,TRUE\n").unwrap();
    let (spec, encoded) =
        learn("~ I(x > 1):factor(m + 2) + relevel(g, \"b\") + l + m", &table).unwrap();
    let levels = |i: usize| spec.inputs()[i].levels.as_ref().map(|levels| levels.join(" "));
    assert_eq!(
        [0, 1, 2, 3].map(levels),
        [None, Some("9 10"), Some("b a"), Some("FALSE TRUE")].map(|x| x.map(String::from))
    );
    assert_eq!(spec.summands()[3].reads(), ["m", "x"]);

    let set = |table: Table, (i, label): (usize, &str)| {
        table.with_column(&spec.inputs()[i].name, spec.inputs()[i].column([label])).unwrap()
    };
    let second =
        [(0, "2"), (1, "9"), (2, "a"), (3, "FALSE")].into_iter().fold(Table::with_rows(1), set);
    assert_eq!(spec.encode(&second).unwrap().design.row(0), encoded.design.row(1));
}

#[test]
fn bars_expand_and_groups_do_not_collide() {
    let formula = Formula::parse("y ~ x + (1 | a/b/c) + (0 + x || a:d)").unwrap();
    let groups = Vec::from_iter(formula.random.iter().map(|term| term.group_label()));
    assert_eq!(groups, ["a", "a:b", "a:b:c", "a:d"]);
    assert!(
        !formula.random[3].correlated
            && !formula.random[3].terms.intercept
            && formula.fixed.intercept
    );
    assert_eq!(formula.label_columns(), ["a", "b", "c", "d"]);

    let table = Table::from_csv("a,b\np:q,r\np,q:r\np,q:r\n").unwrap();
    let (grouping, codes) = Grouping::learn(&formula.random[1].group, &table).unwrap();
    assert_eq!((grouping.count(), &codes[..]), (2, &[1, 0, 0][..]));
    let new = Table::from_csv("a,b\np,r\np:q,r\n").unwrap();
    assert_eq!(grouping.encode(&new).unwrap()[..], [Factor::MISSING, 1]);
}

#[test]
fn filters_follow_three_valued_logic() {
    let table = Table::from_csv(
        "age,site,day\n17,A,2020-01-01\n30,C,2020-06-01\n,B,2021-01-01\n40,,2021-06-01\n",
    )
    .unwrap();
    let rows = |text: &str| filter(&Expr::parse(text).unwrap(), &table).unwrap();
    assert_eq!(rows("age >= 18 & site != \"C\""), [0u32; 0]);
    assert_eq!(rows("age >= 18 | site == 'B'"), [1, 2, 3]);
    assert_eq!(rows("!(site %in% c('A', 'Z'))"), [1, 2, 3]);
    assert_eq!(rows("day > \"2020-12-31\" & !is.na(age)"), [3]);
    assert_eq!(rows("age > mean(age)"), [1, 3]);
}

#[test]
fn pi_is_a_column_where_the_data_have_one() {
    let with = Table::from_csv("x,pi\n1,5\n2,7\n").unwrap();
    assert_eq!(learn("~ 0 + I(x * pi)", &with).unwrap().1.design.row(1), [14.0]);
    let (spec, _) = learn("~ 0 + I(x * pi)", &Table::from_csv("x\n1\n").unwrap()).unwrap();
    assert_eq!(spec.encode(&with).unwrap().design.row(0), [std::f64::consts::PI]);
}

#[test]
fn rounding_to_tens_and_beyond_gives_whole_numbers() {
    let table = Table::from_csv("x\n123456\n250000\n-349999.5\n0.125\n").unwrap();
    let rounded = |text: &str| {
        let column = Expr::parse(text).unwrap().evaluate(&table).unwrap();
        column.numbers().unwrap().values().to_vec()
    };
    assert_eq!(rounded("round(x, -5)"), [1e5, 2e5, -3e5, 0.0]);
    assert_eq!(rounded("round(x, 2)"), [123456.0, 250000.0, -349999.5, 0.12]);
}

#[test]
fn a_dot_leaves_out_reserved_columns_and_removed_terms_return_last() {
    let columns = ["y", "a", "w", "b c", "pi"].map(String::from);
    let labels = |text: &str| {
        let formula = Formula::parse(text)?.expand_without(&columns, &["w".into()])?;
        Ok::<_, Error>(formula.fixed.labels().join(" "))
    };
    assert_eq!(labels("y ~ .").unwrap(), "a `b c` pi");
    assert_eq!(labels("y ~ . + a:w").unwrap(), "a w `b c` pi a:w");
    assert_eq!(labels("y ~ . - a - pi + a").unwrap(), "`b c` a");
    for text in ["y ~ . - aa", "y ~ log(.)", "y ~ . + s(.)"] {
        assert!(labels(text).unwrap_err().to_string().contains("no column"), "{text}");
    }
}
