//! Files of several chunks, batches and the memory budget.

use std::sync::{Arc, Mutex};

use loglik_table::{Progress, ReadOptions, Selection, Source};

use crate::{assert_refused, read, read_with, show, values};

const ROWS: usize = 6_000;

/// About 700 kB, with a quoted line break in every row.
fn file(cells: impl Fn(usize) -> String) -> String {
    let note = "a, ".repeat(16);
    let rows = (0..ROWS).map(|row| format!("{},\"{note}\n{note}\"\n", cells(row)));
    rows.fold("x,g,note\n".into(), |text: String, row| text + &row)
}

fn ordinary() -> String {
    file(|row| format!("{}.25,level {}", row, row % 7))
}

#[test]
fn a_late_cell_can_change_a_columns_form() {
    let late = |row| if row < ROWS - 1 { format!("{row},{}", row % 3) } else { "0.5,02".into() };
    let table = read_with(file(late), &ReadOptions::default(), &["g"]).unwrap();
    assert_eq!(values(&table, "x")[ROWS - 2..], [(ROWS - 2) as f64, 0.5]);
    assert_refused(table.factor("g"), &["`2` (row 3)", "`02` (row 6000)"]);

    let table = read(file(|row| if row < 5_000 { "1,".into() } else { "1,a".into() })).unwrap();
    assert_eq!(
        [4_999, 5_000].map(|row| table.factor("g").unwrap().label(row).is_some()),
        [false, true]
    );
}

#[test]
fn late_faults_name_their_place() {
    let with =
        |cells: &'static str| file(move |row| if row == 5_500 { cells } else { "1.5,a" }.into());
    assert_refused(read(with("oops,a")), &["row 5501", "`oops`"]);
    let dated = |row| if row == 5_500 { "7,a" } else { "2024-01-31,a" }.into();
    assert_refused(read(file(dated)), &["holds dates", "row 5501"]);
    assert_refused(read(with("1,2,3")), &["line 11002 has 4 cells"]);
}

#[test]
fn batches_add_up_to_the_whole() {
    let heard = Arc::new(Mutex::new((0, None)));
    let listener = heard.clone();
    let progress =
        Some(Progress::new(move |done, total| *listener.lock().unwrap() = (done, total)));
    let source =
        Source::from_bytes("", ordinary(), &ReadOptions { progress, ..Default::default() });
    let batches = source.unwrap().batches(&Selection::of(&["x"])).unwrap();
    let batches: Vec<_> = batches.map(Result::unwrap).collect();
    assert!(batches.len() > 1);
    assert_eq!(batches.iter().map(|batch| batch.rows()).sum::<usize>(), ROWS);
    for batch in &batches {
        assert_eq!(values(batch, "x")[0], batch.row_number(0) as f64 - 0.75);
    }
    let size = ordinary().len() as u64;
    assert_eq!(*heard.lock().unwrap(), (size, Some(size)));
}

#[test]
fn columns_past_the_budget_go_to_disk_unchanged() {
    let options = ReadOptions { memory: Some(1_000), ..Default::default() };
    let spilled = read_with(ordinary(), &options, &[]).unwrap();
    assert!(spilled.column("x").unwrap().numbers().unwrap().values().is_on_disk());
    assert_eq!(show(&spilled), show(&read(ordinary()).unwrap()));
}

#[test]
fn rows_may_be_longer_than_a_chunk() {
    let long = "a\n".repeat(300_000) + "z";
    let table = read(format!("x,g\n1,\"{long}\"\n2,b\n")).unwrap();
    assert_eq!(*table.factor("g").unwrap().levels, [&long, "b"]);
}
