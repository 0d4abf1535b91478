//! What a line and a whole read may take.

use lath::{ErrorKind, Limits};
use lath_json::ReadOptions;

use crate::{column, input, read};

fn within(decoded_bytes: u64) -> ReadOptions {
    let mut limits = Limits::default();
    limits.decoded_bytes = Some(decoded_bytes);
    ReadOptions::new().limits(limits)
}

/// A line of `len` bytes.
fn line(len: usize) -> String {
    column(&[&format!("\"{}\"", "x".repeat(len - 8))])
}

#[test]
fn a_line_may_reach_the_limit_but_not_pass_it_wherever_it_starts() {
    for before in [10, 500, 999] {
        for batch_bytes in [1, 700, 1 << 20] {
            let options = within(1000).batch_bytes(batch_bytes);
            let infer = |len| options.infer(&input(line(before) + &line(len) + &line(10)));
            assert_eq!(infer(1000).unwrap().rows(), 3);
            let error = infer(1001).unwrap_err();
            assert_eq!(
                (error.kind(), error.place().line),
                (ErrorKind::Limit, Some(2))
            );
        }
    }
}

#[test]
fn the_values_of_a_line_count_too() {
    let zeros = column(&[&format!("[{}0]", "0,".repeat(400))]);
    let error = within(1000).read(&input(zeros)).unwrap_err();
    assert_eq!(
        (error.kind(), error.place().column.as_deref()),
        (ErrorKind::Limit, Some("v"))
    );
}

#[test]
fn a_whole_read_is_bounded_but_batches_are_not() {
    let (text, options) = (input(column(&["1"; 50_000])), within(100_000));
    let error = options.read(&text).unwrap_err();
    assert!(error.message().contains("in batches"), "{error}");
    let schema = options.schema(&options.infer(&text).unwrap()).unwrap();
    let batches = options.batches(&text, &schema).unwrap();
    assert_eq!(
        batches
            .map(|batch| batch.unwrap().num_rows())
            .sum::<usize>(),
        50_000
    );
}

#[test]
fn a_long_compressed_line_needs_stored_bytes_behind_it_or_a_higher_limit() {
    let long = line(33 << 20);
    let stored = zstd::encode_all(long.as_bytes(), 1).unwrap();
    let error = ReadOptions::new().infer(&input(&stored)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert_eq!(within(1 << 30).infer(&input(&stored)).unwrap().rows(), 1);

    // A skippable frame stands in for text that compresses less well.
    let padding = [
        &[0x50, 0x2a, 0x4d, 0x18, 0, 0, 16, 0][..],
        &vec![0; 1 << 20],
    ]
    .concat();
    assert_eq!(read([padding, stored].concat()).num_rows(), 1);
}
