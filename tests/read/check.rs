//! The assertions that the reader's tests share.

use lath::{Batch, Error, Reader, Result, ScanBuilder};

use crate::support::{File, lines, testdata};

#[track_caller]
pub fn open(file: &File) -> Reader {
    Reader::from_bytes(file.bytes()).unwrap()
}

#[track_caller]
pub fn open_testdata(name: &str) -> Reader {
    Reader::open(testdata::path(name)).unwrap()
}

pub fn batches(scan: ScanBuilder) -> Result<Vec<Batch>> {
    scan.build()?.collect()
}

/// The scan's rows as text. Each batch is kept to the end, so a buffer that is reused too early shows.
pub fn rows(scan: ScanBuilder) -> Result<Vec<String>> {
    Ok(lines(&batches(scan)?))
}

/// Checks a small file's rows, given with ` | ` between them: in batches of several sizes, and in every range of rows.
#[track_caller]
pub fn reads(file: &File, expected: &str) {
    let expected: Vec<&str> = expected.split_terminator(" | ").collect();
    let reader = open(file);
    assert_eq!(rows(reader.scan()).unwrap(), expected);
    for size in [1, 3] {
        assert_eq!(
            rows(reader.scan().batch_rows(size)).unwrap(),
            expected,
            "in batches of {size}"
        );
    }
    for start in 0..expected.len() {
        for end in start + 1..=expected.len() {
            let found = rows(reader.scan().rows(start as u64..end as u64));
            assert_eq!(found.unwrap(), expected[start..end], "rows {start}..{end}");
        }
    }
}

/// Checks that reading the whole file fails, whatever the batch size, with a message that has each of `words`.
#[track_caller]
pub fn fails(file: &File, words: &[&str]) {
    for size in [8192, 1] {
        match Reader::from_bytes(file.bytes())
            .and_then(|reader| rows(reader.scan().batch_rows(size)))
        {
            Ok(rows) => panic!("no error in batches of {size}, but the rows {rows:?}"),
            Err(error) => mentions(&error, words),
        }
    }
}

#[track_caller]
pub fn mentions(error: &Error, words: &[&str]) {
    for word in words {
        assert!(
            error
                .to_string()
                .to_lowercase()
                .contains(&word.to_lowercase()),
            "{word:?} is not in: {error}"
        );
    }
}

/// Like `assert_eq`, but shows only the first row that differs.
#[track_caller]
pub fn same_rows(found: &[String], expected: &[String], what: &str) {
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "{what}, row {row}");
    }
    assert_eq!(found.len(), expected.len(), "the number of rows in {what}");
}
