//! Buffers on disk. They change where the whole process puts new ones, so they are tested apart.

use loglik_blocks::{Appender, Buffer, fold};

#[test]
fn derived_buffers_follow_their_data_to_disk() {
    const ROWS: usize = 1_100_000;
    let values: Vec<u32> = (0..ROWS as u32).collect();
    let mut appender = Appender::default();
    appender.extend(&values[..10]).unwrap();
    appender.move_to_disk().unwrap();
    appender.extend_all(&[&values[10..20], &values[20..]]).unwrap();
    let column = appender.finish().unwrap();
    let selected = column.select(&values[1..]);
    let collected: Buffer<u32> = values.iter().copied().collect();
    assert!(column.is_on_disk() && selected.is_on_disk() && collected.is_on_disk());
    assert!(!column.select(&[3]).is_on_disk());
    assert!(fold(ROWS, 1_000, |rows| column[rows.clone()] == values[rows], |a, b| a && b));
    assert!(*selected == values[1..] && *collected == values);

    drop((column, selected, collected));
    assert!(!Buffer::from_fn(ROWS, |row| row as u32).is_on_disk());
}
