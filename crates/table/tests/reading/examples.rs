//! The bundled data sets.

use loglik_table::{Table, examples};

#[test]
fn every_example_reads_whole() {
    for example in examples() {
        let table = Table::read(&format!("example:{}", example.name)).unwrap();
        assert_eq!(table.rows(), example.rows(), "{}", example.name);
        assert_eq!(table.names(), example.columns());
        assert!(table.columns().iter().all(|column| !column.has_missing()));
    }
}

#[test]
fn birthwt_has_its_published_totals() {
    let table = Table::read("example:birthwt").unwrap();
    let sum = |name| table.column(name).unwrap().numbers().unwrap().values().iter().sum::<f64>();
    assert_eq!((table.rows(), sum("low"), sum("smoke")), (189, 59.0, 74.0));
    assert_eq!(*table.factor("race").unwrap().levels, ["1", "2", "3"]);
}

#[test]
fn a_misspelt_example_suggests_the_right_one() {
    let message = Table::read("example:sleepstudi").unwrap_err().to_string();
    assert!(message.contains("did you mean `sleepstudy`"), "{message}");
}
