//! What cells mean: numbers, missing values, dates and labels.

use loglik_table::ReadOptions;

use crate::{assert_refused, read, read_with, show, values};

#[test]
fn missing_values_depend_on_the_kind_of_column() {
    let table = read("x,g,b\n1,a,true\nNA,NA,\nN/A,N/A,FALSE\n.,.,True\nNaN,,N/A\n").unwrap();
    assert_eq!(show(&table), "x:number=1|?|?|?|? g:text=a|?|N/A|.|? b:logical=TRUE|?|FALSE|TRUE|?");
    let options = ReadOptions { na: Some(vec!["-99".into(), "?".into()]), ..Default::default() };
    let table = read_with("x,n,g\n1.5,-99,NA\n-99.0,2,?\n?,,EU\n", &options, &[]).unwrap();
    assert_eq!(show(&table), "x:number=1.5|?|? n:number=?|2|? g:text=NA|?|EU");
}

#[test]
fn numbers_know_their_gaps() {
    let table = read("a,b,c\n1,1,Inf\n2,,1e999\n").unwrap();
    let gaps =
        |name| table.column(name).unwrap().numbers().map(|x| (x.has_missing(), x.has_infinite()));
    assert_eq!(["a", "b", "c"].map(gaps), [(false, false), (true, false), (false, true)].map(Some));
}

#[test]
fn numbers_never_silently_become_a_factor() {
    assert_refused(read("x\n1\n2.5\nfew\n4\n"), &["`x`", "row 3", "`few`", "--na", "--text x"]);
    for dressed in ["$5", "12%", "10 00", "(3.5)", "1.5D+03"] {
        assert_refused(
            read(format!("x\n{dressed}\n{dressed}\n")),
            &[dressed, "not a plain number"],
        );
    }
    let weights: String = (10..30).map(|weight| format!("{weight} kg\n")).collect();
    assert_refused(read(format!("x\n{weights}")), &["`10 kg`"]);
    let assays: String = (10..30).map(|assay| format!("{assay}\n<LOD\n<LOD\n")).collect();
    assert_refused(read(format!("x\n{assays}")), &["row 2", "`<LOD`"]);
}

#[test]
fn labels_that_resemble_numbers_are_still_labels() {
    assert_eq!(show(&read("g\n18-24\n65+\n<18\n").unwrap()), "g:text=18-24|65+|<18");
    let table = read_with("g\n1\n2\n3+\n", &ReadOptions::default(), &["g"]).unwrap();
    assert_eq!(show(&table), "g:text=1|2|3+");
}

#[test]
fn a_mark_that_could_be_either_is_refused_until_named() {
    let mark = |mark| ReadOptions { decimal: Some(mark), ..Default::default() };
    for (text, with_point, with_comma) in [
        ("x\ty\n1,234\t1\n12\t2\n", 1234.0, 1.234),
        ("x,y\n\"1,234\",1\n12,2\n", 1234.0, 1.234),
        ("x;y\n1.234;1\n12;2\n", 1.234, 1234.0),
        ("x;y\n1.234;1,5\n12;2\n", 1.234, 1234.0),
    ] {
        assert_refused(read(text), &["row 1", "--decimal"]);
        let text = text.replace("1,5", "1");
        assert_eq!(values(&read_with(&text, &mark('.'), &[]).unwrap(), "x"), [with_point, 12.0]);
        assert_eq!(values(&read_with(&text, &mark(','), &[]).unwrap(), "x"), [with_comma, 12.0]);
    }
}

#[test]
fn other_cells_can_explain_a_mark() {
    assert_eq!(values(&read("x;y\n1\u{a0}234,25;1\n2'000;2\n").unwrap(), "x"), [1234.25, 2000.0]);
    assert_eq!(values(&read("x;y\n1,234;0,5\n").unwrap(), "x"), [1.234]);
    assert_eq!(values(&read("x;y\n1.234;1\n2.000,5;2\n").unwrap(), "x"), [1234.0, 2000.5]);
    assert_eq!(values(&read("x,y\n\"1,234\",1\n\"1,000,000\",2\n").unwrap(), "x"), [1234.0, 1e6]);
}

#[test]
fn iso_dates_are_days_and_other_dates_are_refused() {
    let table =
        read("d\n2024-02-29\n1970-01-02 06:00\n1970-01-02T08:00:00+02:00\n9999-12-31\n").unwrap();
    assert_eq!(values(&table, "d"), [19782.0, 1.25, 1.25, 2_932_896.0]);
    for date in ["01/02/2024", "31.1.24", "5-Jan-2024", "2024/01/31"] {
        assert_refused(read(format!("d\n{date}\n")), &[date, "looks like a date"]);
    }
    assert_refused(read("d\n2023-02-28\n2023-02-29\n"), &["row 2"]);
    assert_refused(read("d\n2023-02-28\nsoon\n2023-03-01\n"), &["holds dates", "row 2"]);
}

#[test]
fn levels_of_numbers_sort_by_value_and_long_integers_stay_distinct() {
    let text = "a,b,c\n10,9007199254740993,2.50\n9,9007199254740992,10.0\n-1,12,2.50\n";
    let table = read_with(text, &ReadOptions::default(), &["a", "b", "c"]).unwrap();
    assert_eq!(*table.factor("a").unwrap().levels, ["-1", "9", "10"]);
    assert_eq!(*table.factor("b").unwrap().levels, ["12", "9007199254740992", "9007199254740993"]);
    assert_eq!(*table.factor("c").unwrap().levels, ["2.5", "10"]);
    assert_eq!(values(&table, "c"), [2.5, 10.0, 2.5]);
}

#[test]
fn variant_spellings_are_refused_unless_taken_as_text() {
    for (first, second) in [
        ("Male", "male"),
        ("007", "7"),
        ("1.1", "1.10"),
        ("a  b", "a b"),
        ("no", "no."),
        ("100000", "1e+05"),
    ] {
        let text = format!("g\n{first}\n{second}\n");
        let table = read_with(&text, &ReadOptions::default(), &["g"]).unwrap();
        assert_refused(table.factor("g"), &[first, second, "(row 2)", "--text g"]);
        assert_eq!(table.select(&[0]).factor("g").unwrap().levels.len(), 1);
        let verbatim = ReadOptions { text: vec!["g".into()], ..Default::default() };
        assert_eq!(
            *read_with(&text, &verbatim, &[]).unwrap().factor("g").unwrap().levels,
            [first, second]
        );
    }
}
