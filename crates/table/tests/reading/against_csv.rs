//! Compares the reader with the plain `csv` crate and the standard library's parser.
//!
//! The cases are seeded. To fuzz, raise `PROPTEST_CASES` and vary `PROPTEST_RNG_SEED`.

use loglik_table::{ReadOptions, Table};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{read, read_with, values};

fn config(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..Default::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (cases, RngSeed::Fixed(1));
    }
    config
}

fn text_of(parts: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(parts), 0..most).prop_map(|parts| parts.concat())
}

const PARTS: &[&str] =
    &["a", "é", "1", "0.5", "-", " ", ",", ",", ";", "\t", "\"", "\"", "\n", "\n", "\r", "NA"];

fn read_as_text(text: &[u8], delimiter: u8) -> loglik_table::Result<Table> {
    let options = ReadOptions {
        delimiter: Some(delimiter.into()),
        skip: Some(0),
        na: Some(Vec::new()),
        text: ["a", "b", "c"].map(String::from).into(),
        ..Default::default()
    };
    read_with(text, &options, &[])
}

fn cells(table: &Table) -> Vec<Vec<String>> {
    let row = |row| {
        table.columns().iter().map(|column| column.label(row).unwrap_or_default().into()).collect()
    };
    (0..table.rows()).map(row).collect()
}

fn reference(text: &[u8], delimiter: u8) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text);
    let tidy = |cell: &str| cell.trim().replace("\r\n", "\n");
    let rows = reader.records().map(|record| record.unwrap().iter().map(tidy).collect::<Vec<_>>());
    rows.filter(|row| row.iter().any(|cell| !cell.is_empty())).collect()
}

fn written(
    rows: impl Iterator<Item = [String; 3]>,
    delimiter: u8,
    ending: u8,
    always: bool,
) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .terminator(if ending == 0 { csv::Terminator::CRLF } else { csv::Terminator::Any(ending) })
        .quote_style(if always { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
        .from_writer(Vec::new());
    writer.write_record(["a", "b", "c"]).unwrap();
    rows.for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

fn rows() -> impl Strategy<Value = Vec<[String; 3]>> {
    vec([text_of(PARTS, 12), text_of(PARTS, 4), text_of(PARTS, 60)], 1..12)
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn cells_match(rows in rows(), delimiter in select(&b",;\t"[..]), ending in select(&b"\0\n\r"[..]), always: bool) {
        let text = written(rows.into_iter(), delimiter, ending, always);
        prop_assert_eq!(cells(&read_as_text(&text, delimiter)?), reference(&text, delimiter));
    }

    #[test]
    fn numbers_match(cells in vec("-?([0-9]{1,9}|[0-9]{0,5}\\.[0-9]{1,5}|[0-9]{1,20}\\.[0-9]{0,20}(e-?[0-9]{1,2})?)", 1..20)) {
        let table = read(format!("x\n{}\n", cells.join("\n")))?;
        let bits: Vec<u64> = cells.iter().map(|cell| cell.parse::<f64>().unwrap().to_bits()).collect();
        prop_assert_eq!(values(&table, "x").iter().map(|value| value.to_bits()).collect::<Vec<_>>(), bits);
    }

    #[test]
    fn near_numbers_are_numbers_only_if_they_parse(cell in "[-+.0-9/:e]{1,9}") {
        let number = read(format!("x\n{cell}\n0.5\n0.25\n0.125\n")).ok().map(|table| values(&table, "x")[0]);
        prop_assert_eq!(number.filter(|value| !value.is_nan()), cell.parse().ok());
    }

    #[test]
    fn no_text_panics(text in text_of(PARTS, 40), start in select(&["", "a,b\n", "sep=;\n", "\"a\"\n"][..])) {
        if let Ok(table) = read(format!("{start}{text}")) {
            prop_assert!(table.columns().iter().all(|column| column.to_factor().codes.len() == table.rows()));
        }
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn cells_match_across_chunks(rows in rows(), ending in select(&b"\0\n\r"[..]), always: bool) {
        let count = 600_000 * rows.len() / written(rows.iter().cloned(), b',', ending, always).len();
        let numbered = rows.iter().cycle().take(count).enumerate();
        let rows = numbered.map(|(row, [a, b, c])| [a.clone(), format!("{row}{b}"), c.clone()]);
        let text = written(rows, b',', ending, always);
        prop_assert!(cells(&read_as_text(&text, b',')?) == reference(&text, b','));
    }
}
