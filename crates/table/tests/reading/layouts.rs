//! Delimiters, encodings, titles and headers.

use loglik_table::{ReadOptions, Selection, Source, Table};

use crate::{assert_refused, read, read_with, show};

const CLEAN: &str = "x:number=1.5|-2 g:text=a b|é";

#[test]
fn the_ways_of_saving_a_file_give_one_table() {
    for text in [
        "x,g\n1.5,a b\n-2,é",
        "x,g\r\n1.5,a b\r\n-2,é\r\n\x1a",
        "x,g\r1.5,a b\r-2,é\r",
        "\u{feff}\"x\",\"g\"\n\"1.5\",\"a b\"\n\"-2\",\"é\"\n",
        "x\tg\n1.5\ta b\n-2\té\n",
        "x,g\n1.5,a b\n-2,e\u{301}",
        "x|g\n1.5|a b\n-2|é\n",
        "x;g\n1,5;a b\n-2;é\n",
        "x,g\n\"1,5\",a b\n-2,é\n",
        "sep=;\r\nx;g\r\n1,5;a b\r\n-2;é\r\n",
        " x , g \n 1.5 , \"a b\" \n\u{a0}\u{2212}2,é \n",
        "\n\nx,g\n\n1.5,a b\n,\n \n-2,é\n\"\",\"\"\n",
        "x,g,,\n1.5,a b,,\n-2,é\n",
        "x,g\n1.5,a b,\n-2,é,\n",
        "The trial\n\nx,g\n1.5,a b\n-2,é\n",
        "The trial,\n,\nx,g\n1.5,a b\n-2,é\n",
        "The trial, 2024\nx;g\n1,5;a b\n-2;é\n",
        "\"\",\"x\",\"g\"\n\"1\",1.5,\"a b\"\n\"2\",-2,\"é\"\n",
        "\"x\"\t\"g\"\n\"1\"\t1.5\t\"a b\"\n\"2\"\t-2\t\"é\"\n",
    ] {
        assert_eq!(read(text).map(|table| show(&table)).unwrap(), CLEAN, "{text:?}");
    }
}

#[test]
fn encodings_are_marked_or_named() {
    let text = "x,g\n1.5,a b\n-2,é\n";
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let named = |name: &str| ReadOptions { encoding: Some(name.into()), ..Default::default() };
    let latin1 = b"x,g\n1.5,a b\n-2,\xe9\n";
    assert_eq!(show(&read(utf16(&format!("\u{feff}{text}"))).unwrap()), CLEAN);
    assert_eq!(show(&read_with(utf16(text), &named("utf-16le"), &[]).unwrap()), CLEAN);
    assert_eq!(show(&read_with(latin1, &named("latin1"), &[]).unwrap()), CLEAN);
    assert_refused(read(latin1), &["line 3", "--encoding"]);
    assert_refused(read(utf16("x\n1\n")), &["--encoding"]);
    assert_refused(read_with(text, &named("runes"), &[]), &["--encoding", "runes"]);
}

#[test]
fn options_settle_the_layout() {
    let options = ReadOptions { delimiter: Some(' '), skip: Some(1), ..Default::default() };
    let table = read_with("an \"old\" header\nx g\n1.5 \"a b\"\n-2 é\n", &options, &[]);
    assert_eq!(show(&table.unwrap()), CLEAN);
}

#[test]
fn quoted_cells_hold_delimiters_quotes_and_line_breaks() {
    let table = read("g,x\r\n\"a,\"\"b\"\"\r\nc\",1\r\n5\" nail,2\r\n").unwrap();
    assert_eq!(show(&table), "g:text=a,\"b\"\nc|5\" nail x:number=1|2");
}

#[test]
fn broken_rows_are_refused_with_their_line() {
    assert_refused(read("x,y\n1,2\n3\n4,5\n"), &["line 3 has 1 cell,", "header has 2"]);
    assert_refused(read("x,y\r\n\"a\nb\",2\r\n3,4,5\r\n6,7\r\n"), &["line 4 has 3 cells"]);
    assert_refused(read("x,y,z\n1,2,3\n1,234,5,\n4,5,6\n"), &["line 3 has 4 cells"]);
    assert_refused(read("x\n1,5\n2,5\n"), &["line 2 has 2 cells"]);
    assert_refused(read("x,g\n1,a\n2,\"b\n3,c\n"), &["line 3", "quote"]);
    assert_refused(read("x,g\n1,\"a\n2,b\n3,\"c\n"), &["line 2", "quote"]);
    assert_refused(read("x,y\n1,2\n3,4\nx,y\n5,6\n"), &["row 3 repeats the header"]);
}

#[test]
fn one_column_with_decimal_commas_is_read_once_the_mark_is_named() {
    let options = ReadOptions { decimal: Some(','), ..Default::default() };
    assert_eq!(
        show(&read_with("x\n1,5\n2\n3,25\n", &options, &[]).unwrap()),
        "x:number=1.5|2|3.25"
    );
}

#[test]
fn a_file_needs_a_header_but_no_rows() {
    assert_refused(read(""), &["is empty"]);
    assert_refused(read("\n \n"), &["is empty"]);
    assert_eq!(read("x,y").unwrap().rows(), 0);
    assert!(Table::read("no/such/file.csv").unwrap_err().is_io());
    assert_refused(read(b"\xd0\xcf\x11\xe0\xa1\xb1"), &["save it as xlsx"]);
}

#[test]
fn only_the_selected_columns_must_be_sound() {
    let open =
        || Source::from_bytes("", "x,weight,x,z\n1,2,3,4\n5,6,7,?\n", &Default::default()).unwrap();
    assert_eq!(open().names(), ["x", "weight", "z"]);
    assert_eq!(show(&open().read(&Selection::of(&["weight"])).unwrap()), "weight:number=2|6");
    assert_eq!(open().read(&Selection::default()).unwrap().rows(), 2);
    assert_refused(open().read(&Selection::of(&["x"])), &["more than one column is named `x`"]);
    assert_refused(open().read(&Selection::of(&["wieght"])), &["did you mean `weight`"]);
}

#[test]
fn two_stray_quotes_do_not_swallow_the_rows_between_them() {
    let text = "y,x,note\n1,2,\"\n3,4,a\n5,6,\"\n7,8,b\n";
    assert_refused(read(text), &["line 2", "stray quotes", "--delimiter"]);
    let confirmed = ReadOptions { delimiter: Some(','), ..ReadOptions::default() };
    assert_eq!(read_with(text, &confirmed, &[]).unwrap().rows(), 2);
    let address = "y,at,x\n1,\"12 Main St, Apt 4\nSpringfield, IL\",2\n3,a,4\n";
    assert_eq!(read(address).unwrap().rows(), 2);
    assert_eq!(read("y,x,note\n1,2,\"a, b\nc\"\n3,4,d\n").unwrap().rows(), 2);
}

#[test]
fn a_doubtful_mark_is_refused_however_late_it_comes() {
    let text = format!("y;x\n{}1;2.500\n", "1;20\n".repeat(100_000));
    assert_refused(read(text), &["row 100001", "2.500", "--decimal"]);
}

#[test]
fn a_few_numbers_among_many_placeholders_are_no_factor() {
    for word in ["NULL", "-", "<1", "#N/A"] {
        let text = format!("y,x\n0,1\n0,2\n{}", format!("0,{word}\n").repeat(9));
        assert_refused(read(text), &["row 3", "--na"]);
    }
}
