//! The order of parallel work, and buffers in memory.

use loglik_blocks::{Appender, Buffer, fold, map};

#[test]
fn the_thread_count_changes_no_digit() {
    let terms: Vec<f64> = (1..100_000).map(|k| f64::from(k).sin() / f64::from(k)).collect();
    let sum = || fold(terms.len(), 700, |rows| terms[rows].iter().sum::<f64>(), |a, b| a + b);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(sum)
    };
    assert_eq!(on(1).to_bits(), on(3).to_bits());
    assert!((sum() - (std::f64::consts::PI - 1.0) / 2.0).abs() < 1e-4);
}

#[test]
fn tasks_come_back_in_order() {
    assert_eq!(map(5, |task| task * task), [0, 1, 4, 9, 16]);
    assert!(map(0, |task| task).is_empty());
}

#[test]
fn a_column_keeps_its_values_as_it_outgrows_each_home() {
    let values: Vec<u64> = (0..1_200_000).collect();
    let mut appender = Appender::default();
    values.chunks(70_001).for_each(|run| appender.extend(run).unwrap());
    assert!(*appender.finish().unwrap() == values);
    assert!(*Buffer::from_fn(values.len(), |row| row as u64) == values);
}
