//! Rust types as rows, through serde.

mod enums;
mod logical;
mod reading;
mod schemas;
mod writing;

use std::fmt::Debug;

use lath::{Batch, Reader, Result, Schema, Writer};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A row of one column.
#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
struct One<T> {
    a: T,
}

fn rows_of<T>(values: impl IntoIterator<Item = T>) -> Vec<One<T>> {
    values.into_iter().map(|a| One { a }).collect()
}

/// The type that stores a field of type `T`, as it prints.
fn type_of<T: DeserializeOwned>() -> String {
    let field = Schema::of::<One<T>>().unwrap().fields()[0].clone();
    format!(
        "{}{}",
        field.ty,
        if field.nullable { "" } else { " not null" }
    )
}

fn file_of<T: Serialize>(schema: Schema, rows: &[T]) -> Reader {
    let mut writer = Writer::builder(schema).from_writer(Vec::new()).unwrap();
    rows.iter().for_each(|row| writer.serialize(row).unwrap());
    Reader::from_bytes(writer.finish().unwrap()).unwrap()
}

fn read<T: DeserializeOwned>(file: &Reader) -> Result<Vec<T>> {
    file.deserialize().collect()
}

/// Each row of the file as it prints, which owes nothing to serde.
fn printed(file: &Reader) -> Vec<String> {
    file.scan()
        .read()
        .unwrap()
        .rows()
        .map(|row| row.to_string())
        .collect()
}

/// Checks that a file of `rows` holds the `expected` values, and gives `rows` back.
#[track_caller]
fn stores_with<T: Serialize + DeserializeOwned + PartialEq + Debug>(
    schema: Schema,
    rows: &[T],
    expected: &[&str],
) {
    let file = file_of(schema, rows);
    assert_eq!(printed(&file), expected);
    assert_eq!(read::<T>(&file).unwrap(), rows);
}

/// As [`stores_with`], for one column with the derived schema.
#[track_caller]
fn stores<T: Serialize + DeserializeOwned + PartialEq + Debug, const N: usize>(
    values: [T; N],
    expected: [&str; N],
) {
    let expected = expected.map(|value| format!("{{\"a\": {value}}}"));
    stores_with(
        Schema::of::<One<T>>().unwrap(),
        &rows_of(values),
        &expected.each_ref().map(String::as_str),
    );
}

/// The first value of `column` as a `T`, or the text of the error.
fn first_as<T: DeserializeOwned>(column: impl Into<lath::Column>) -> Result<T, String> {
    let batch = Batch::new([("a", column)]).unwrap();
    let first = batch.deserialize::<One<T>>().next().unwrap();
    first.map(|row| row.a).map_err(|error| error.to_string())
}

fn testdata(name: &str) -> Reader {
    Reader::open(format!(
        "{}/testdata/{name}.parquet",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}
