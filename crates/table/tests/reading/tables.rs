//! Tables built in memory.

use loglik_table::{Column, Factor, Table};

use crate::{assert_refused, show, values};

fn table() -> Table {
    let x = Column::from(vec![0.5, f64::NAN, -0.0, 0.0, 1e30]);
    let g = Column::text([Some("b"), Some("c"), None, Some("Z"), Some("b")]);
    Table::new([("x", x), ("g", g)]).unwrap()
}

#[test]
fn selected_rows_keep_their_numbers_and_lose_unused_levels() {
    let selected = table().select(&[4, 2, 0]).select(&[0, 1]);
    assert_eq!(show(&selected), "x:number=1e30|0 g:text=b|?");
    assert_eq!([0, 1].map(|row| selected.row_number(row)), [5, 3]);
    assert_eq!(*selected.factor("g").unwrap().levels, ["b"]);
    assert!(!selected.column("x").unwrap().has_missing());
}

#[test]
fn nothing_is_copied_where_nothing_changes() {
    let table = table();
    assert_eq!(values(&table, "x").as_ptr(), values(&table.select(&[0, 1, 2, 3, 4]), "x").as_ptr());
    let [first, second] = [(), ()].map(|()| table.factor("g").unwrap());
    assert_eq!(first.codes.as_ptr(), second.codes.as_ptr());
}

#[test]
fn any_column_is_a_factor_with_sorted_levels() {
    let factor = table().factor("x").unwrap();
    assert_eq!(*factor.levels, ["0", "0.5", "1e30"]);
    assert_eq!(*factor.codes, [1, Factor::MISSING, 0, 0, 2]);
    assert_eq!(*table().factor("g").unwrap().levels, ["Z", "b", "c"]);
    assert_eq!(
        *Column::logical([Some(true), None, Some(false)]).to_factor().levels,
        ["FALSE", "TRUE"]
    );
    assert!(Column::from(vec![f64::NAN]).to_factor().levels.is_empty());
}

#[test]
fn columns_must_agree_in_length_and_differ_in_name() {
    assert_refused(table().with_column("z", vec![1.0]), &["`z` has 1 rows"]);
    let column = || ("x", Column::from(vec![1.0]));
    assert_refused(Table::new([column(), column()]), &["more than one"]);
}
