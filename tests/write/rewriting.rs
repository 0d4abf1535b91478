//! Other writers' files written again, today and by each release.

use std::fs;
use std::path::Path;

use lath::{Batch, ErrorKind, Reader};

use crate::support::Random;
use crate::{Scratch, generate, read_back, to_bytes};

/// The name, bytes and rows of each file in a directory of `testdata/` whose codec this build has.
fn readable(directory: &str) -> Vec<(String, Vec<u8>, Batch)> {
    let entries = fs::read_dir(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("testdata")
            .join(directory),
    )
    .unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    names.retain(|path| path.extension().is_some_and(|suffix| suffix == "parquet"));
    names.sort();
    assert!(!names.is_empty());
    let read = |path: std::path::PathBuf| match lath::read(&path) {
        Err(error)
            if error.kind() == ErrorKind::Unsupported && error.message().contains("feature") =>
        {
            None
        }
        table => Some((
            path.file_name()?.to_str()?.to_owned(),
            fs::read(&path).unwrap(),
            table.unwrap().to_batch().unwrap(),
        )),
    };
    names.into_iter().filter_map(read).collect()
}

pub fn readable_testdata() -> Vec<(String, Vec<u8>, Batch)> {
    readable("")
}

#[test]
fn every_test_file_keeps_its_types_and_values() {
    let random = &mut Random(0);
    for (name, _, batch) in readable_testdata() {
        let settings = generate::settings(random, batch.schema());
        assert!(
            read_back(&to_bytes(&settings, std::slice::from_ref(&batch))) == batch,
            "{name} with {settings:?}"
        );
    }
}

#[test]
fn one_call_writes_a_table_with_its_metadata() {
    let (scratch, entries) = (Scratch::new(), vec![lath::KeyValue::new("owner", "fleet")]);
    let batches = vec![crate::single([1, 2]), crate::single([3])];
    let table = lath::Table::new(batches[0].schema().clone(), batches)
        .unwrap()
        .with_metadata(entries.clone());
    lath::write(scratch.file(), &table).unwrap();
    let file = Reader::open(scratch.file()).unwrap();
    assert_eq!(
        (
            file.read_column::<i32>("a").unwrap(),
            file.metadata().key_values()
        ),
        (vec![1, 2, 3], &entries[..])
    );
}

#[test]
fn files_from_released_versions_still_hold_the_values_of_their_sources() {
    let sources = readable_testdata();
    for (name, _, batch) in readable("released") {
        let source = format!("{}.parquet", name.split_once(".lath-").unwrap().0);
        assert!(
            sources
                .iter()
                .filter(|known| known.0 == source)
                .all(|known| known.2 == batch),
            "{name}"
        );
        assert!(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("testdata")
                .join(source)
                .exists(),
            "{name}"
        );
    }
}
