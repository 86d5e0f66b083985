//! Gzip, Parquet and xlsx. `tests/files/make.py` writes the files.

use std::io::Write;

use loglik_table::{Column, ParquetWriter, ReadOptions, Result, Selection, Source, Table};

use crate::{assert_refused, read, read_with, show};

const PARQUET: [&str; 6] = [
    "polars",
    "pyarrow-snappy",
    "pyarrow-gzip",
    "pyarrow-lz4",
    "pyarrow-brotli",
    "pyarrow-zstd-v2",
];

fn path(name: &str) -> String {
    format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn parquet(name: &str, columns: &[&str], labels: &[&str]) -> Result<Table> {
    let selection = Selection { labels: Selection::of(labels).columns, ..Selection::of(columns) };
    Source::open(&path(&format!("{name}.parquet")), &ReadOptions::default())?.read(&selection)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn gzip_is_read_to_its_last_member_and_must_be_whole() {
    let bytes = [gzip("x\n1\n"), gzip("2\n")].concat();
    assert_eq!(show(&read(&bytes).unwrap()), "x:number=1|2");
    assert_refused(read(&bytes[..bytes.len() - 9]), &["not a readable gzip file"]);
}

#[test]
fn parquet_files_of_every_writer_and_codec_agree() {
    for name in PARQUET {
        let table =
            parquet(name, &["x", "count", "site", "ill", "day", "time", "price"], &["id"]).unwrap();
        let expected = "x:number=1.5|?|-2.25|1e-300|4 count:number=3|0|?|-7|100 \
            id:number=9007199254740992|9007199254740993|5|5|18446744073709551615 \
            site:text=b|a|?|é|a ill:logical=TRUE|FALSE|TRUE|?|FALSE day:number=1|?|19782|-1|19782 \
            time:number=1.25|?|?|-0.5|19782 price:number=0.1|-12.34|?|5|0.07";
        assert_eq!(show(&table), expected, "{name}");
        let days = parquet(name, &[], &["day"]).unwrap().factor("day").unwrap();
        assert_eq!(*days.levels, ["1969-12-31", "1970-01-02", "2024-02-29"]);
        assert_refused(parquet(name, &["list"], &[]), &["`list`", "cannot be modelled"]);
    }
}

#[test]
fn a_cut_parquet_file_is_refused() {
    let bytes = std::fs::read(path("polars.parquet")).unwrap();
    assert_refused(read(&bytes[..bytes.len() / 2]), &["not a readable Parquet file"]);
}

#[test]
fn no_damaged_byte_of_a_page_escapes_as_a_panic() {
    let whole = std::fs::read(path("pyarrow-snappy.parquet")).unwrap();
    let refusals = (5..400).filter(|&at| {
        let mut bytes = whole.clone();
        bytes[at] = 0;
        let source = Source::from_bytes("", bytes, &ReadOptions::default()).unwrap();
        source.read(&Selection::of(&["x", "count", "id", "site", "ill"])).is_err()
    });
    assert!(refusals.count() > 100);
}

#[test]
fn written_batches_read_back() {
    let batch = |text| read_with(text, &ReadOptions::default(), &["zip"]).unwrap();
    let mut bytes = Vec::new();
    let mut writer = ParquetWriter::new(&mut bytes).with_integers(&["row"]);
    writer.write(&batch("row,x,g,b,zip\n1,0.5,a,true,007\n2,,b,,12\n")).unwrap();
    writer.write(&batch("row,x,g,b,zip\n3,2,4,,13\n")).unwrap();
    writer.finish().unwrap();
    let table = read_with(bytes, &ReadOptions::default(), &["zip"]).unwrap();
    let expected =
        "row:number=1|2|3 x:number=0.5|?|2 g:text=a|b|4 b:logical=TRUE|?|? zip:number=007|12|13";
    assert_eq!(show(&table), expected);
}

#[test]
fn a_column_cannot_turn_into_text_part_way_through_the_output() {
    let mut writer = ParquetWriter::new(Vec::new());
    writer.write(&Table::new([("g", Column::from(vec![1.0]))]).unwrap()).unwrap();
    assert_refused(writer.write(&Table::new([("g", vec!["a"].into())]).unwrap()), &["--text g"]);
}

#[test]
fn a_sheet_is_read_below_its_title_with_merged_cells_repeated() {
    let table = Table::read(&path("one-sheet.xlsx")).unwrap();
    let expected = "x:number=1.234|?|-2.5 site:text=a, \"b\"|a, \"b\"|c ill:logical=TRUE|FALSE|TRUE \
        day:number=19782|1.25|?";
    assert_eq!(show(&table), expected);
}

#[test]
fn one_of_several_sheets_must_be_chosen() {
    let bytes = std::fs::read(path("two-sheets.xlsx")).unwrap();
    let sheet = |name: &str| {
        read_with(&bytes, &ReadOptions { sheet: Some(name.into()), ..Default::default() }, &[])
    };
    assert_refused(read(&bytes), &["--sheet", "`Trial`, `Other`"]);
    assert_eq!(show(&sheet("other").unwrap()), "z:number=7 w:number=8");
    assert_eq!(show(&sheet("3").unwrap()), "z:number=7 w:number=8");
    assert_refused(sheet("Plan"), &["no sheet `Plan`"]);
}
