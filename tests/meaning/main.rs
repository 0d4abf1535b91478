//! Tests of what fields mean, of dictionary columns, and of the keys that describe data. The files in
//! `testdata/meaning` come from other writers, and `interop/meaning` has those judge what lath writes.

// The files of other writers are compressed.
#![cfg(all(feature = "snappy", feature = "zstd"))]

#[path = "../support/mod.rs"]
mod support;

mod calendars;
mod categories;
mod dictionaries;
mod fields;
mod keys;
mod rewriting;

use std::sync::atomic::{AtomicUsize, Ordering};

use lath::{
    ArrowType, Batch, Column, DictionaryType, DurationUnit, Field, Meaning, Reader, Result, Schema,
    Type, Writer, WriterBuilder,
};

fn open(name: &str) -> Reader {
    Reader::open(format!("testdata/meaning/{name}.parquet")).unwrap()
}

fn builder(batch: &Batch) -> WriterBuilder {
    Writer::builder(batch.schema().clone())
}

fn to_bytes(settings: &WriterBuilder, batches: &[Batch]) -> Result<Vec<u8>> {
    let mut writer = settings.from_writer(Vec::new())?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    writer.finish()
}

fn written(settings: &WriterBuilder, batches: &[Batch]) -> Result<Reader> {
    Reader::from_bytes(to_bytes(settings, batches)?)
}

/// The file `old` with the rows of `batch`. A refusal must leave it as it was.
fn appended(old: &[u8], settings: &WriterBuilder, batch: &Batch) -> Result<Reader> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!(
        "meaning-{}-{}",
        std::process::id(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    );
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, old).unwrap();
    let outcome = settings
        .append(&path)
        .and_then(|mut writer| writer.write(batch).and_then(|()| writer.finish()));
    let bytes = std::fs::read(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert!(outcome.is_ok() || bytes == old);
    outcome.and_then(|_| Reader::from_bytes(bytes))
}

fn all(file: &Reader) -> Batch {
    file.scan().read().unwrap().to_batch().unwrap()
}

/// A batch of one column, called `a`.
fn single(meaning: Meaning, column: impl Into<Column>) -> Batch {
    let column: Column = column.into();
    let field = Field::optional("a", column.ty().clone()).with_meaning(meaning);
    Batch::from_columns(Schema::new([field]), column.len(), vec![column]).unwrap()
}

fn duration(unit: DurationUnit) -> Meaning {
    Meaning::new().with_arrow_type(Some(ArrowType::Duration(unit)))
}

fn dictionary(ordered: bool, index: Type) -> Meaning {
    let mut kind = DictionaryType::new(ordered);
    kind.index = index;
    Meaning::new().with_dictionary(Some(kind))
}

fn coded(codes: &[u32], entries: &[&str]) -> Column {
    Column::from_dictionary(&codes.to_vec().into(), &entries.to_vec().into()).unwrap()
}

fn entries(column: &Column) -> Vec<&str> {
    column.dictionary().expect("a dictionary").to_vec().unwrap()
}

/// The value of a key, with no spaces.
fn key(entries: &[lath::KeyValue], name: &str) -> Option<String> {
    let value = entries
        .iter()
        .find(|entry| entry.key == name)?
        .value
        .clone()?;
    Some(String::from_utf8_lossy(&value).replace(' ', ""))
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &[&str]) {
    let message = outcome.err().expect("a refusal").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}
