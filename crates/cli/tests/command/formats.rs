//! Every format, on text that is markup in one of them.

use crate::{Folder, hostile_data};

#[test]
fn levels_stay_text() {
    let folder = Folder::new()
        .with("data.csv", &hostile_data())
        .with("new.csv", "g\n=1+1\na|b\n50%_off\n\u{1b}[2J\n");
    folder.output("fit data.csv 'y ~ g' --save model.json");
    for format in ["table", "json", "csv", "markdown", "latex"] {
        let verbs = ["means model.json data.csv g", "predict model.json new.csv --keep g"];
        let lines = verbs.map(|verb| format!("{verb} --format {format} --digits 3"));
        let transcript = folder.transcript(&lines.each_ref().map(String::as_str));
        // CSV has no escapes, so in a file or a pipe it keeps a control character.
        assert_eq!(transcript.contains('\u{1b}'), format == "csv");
        snapshot!(format!("text_in_{format}"), transcript.replace('\u{1b}', "<ESC>"));
    }
}

#[test]
fn a_fit_in_each_format() {
    let line =
        |format| format!("fit example:mtcars 'mpg ~ wt + factor(am)' --digits 5 --format {format}");
    let lines = ["json", "csv", "markdown", "latex"].map(line);
    let transcript = Folder::new().transcript(&lines.each_ref().map(String::as_str));
    snapshot!(transcript.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn json_says_which_way_a_term_diverges() {
    let run = Folder::new()
        .run("fit example:birthwt 'low ~ factor(ptl)' --family binomial --format json");
    let json: serde_json::Value = serde_json::from_str(&run.out).unwrap();
    let last = json["coefficients"][3].as_object().unwrap();
    assert_eq!((run.status, last["diverges"].as_str()), (3, Some("-inf")));
    assert!(last["estimate"].is_null() && json["coefficients"][1].get("diverges").is_none());
    assert_eq!(json["diagnostics"][0]["terms"], serde_json::json!(["factor(ptl)[3]"]));
}

#[test]
fn rows_stream_whole_and_in_order_whatever_the_threads() {
    const ROWS: usize = 9000;
    let data: String = (0..ROWS).map(|row| format!("{row}\n")).collect();
    let folder = Folder::new()
        .with("line.csv", "x,y\n0,1\n1,3.1\n2,5\n")
        .with("many.csv", &format!("x\n{data}"));
    folder.output("fit line.csv 'y ~ x' --save model.json");
    let json = folder.json("predict model.json many.csv --keep x");
    let rows = json["predictions"].as_array().unwrap();
    assert_eq!(rows.len(), ROWS);
    for (index, row) in rows.iter().enumerate() {
        assert!(row["row"] == index + 1 && row["x"] == index);
        assert!(
            (row["estimate"].as_f64().unwrap() - 2.0 * index as f64 - 31.0 / 30.0).abs() < 1e-9
        );
    }
    let [one, two] = [1, 2]
        .map(|threads| folder.output(&format!("predict model.json many.csv --threads {threads}")));
    assert!(one == two && one.lines().count() == ROWS + 2);
}

#[test]
fn no_rows_give_an_empty_table() {
    let folder = Folder::new().with("none.csv", "wt\n");
    folder.output("fit example:mtcars 'mpg ~ wt' --save model.json");
    assert_eq!(folder.json("predict model.json none.csv"), serde_json::json!({"predictions": []}));
    assert_eq!(folder.output("predict model.json none.csv --format csv"), "row,estimate\n");
    assert_eq!(
        folder.output("simulate model.json none.csv --draws 9999999999 --format csv"),
        "row,draw,value\n"
    );
}
