//! Tests of JSON Lines through the public API, as one program so that they link once.

mod bad_lines;
mod given_types;
mod inference;
mod limits;
mod properties;
#[allow(dead_code)]
#[path = "../../../../tests/support/random.rs"]
mod random;
mod streams;
mod writing;

use std::sync::{Arc, Mutex};

use lath::{Error, Result, Table};
use lath_json::{Input, ReadOptions};

fn input(text: impl AsRef<[u8]>) -> Input {
    Input::from_bytes(text.as_ref().to_vec()).named("in.jsonl")
}

/// Reads in two passes, and checks that the one-call form agrees.
fn read_with(options: &ReadOptions, text: impl AsRef<[u8]>) -> Result<Table> {
    let (stepwise, whole) = (
        in_steps(options, &input(&text)),
        options.read(&input(&text)),
    );
    let outcome = |table: &Result<Table>| {
        table
            .as_ref()
            .map(|table| (types(table), written(table)))
            .map_err(Error::to_string)
    };
    assert_eq!(outcome(&stepwise), outcome(&whole));
    whole
}

fn in_steps(options: &ReadOptions, input: &Input) -> Result<Table> {
    let schema = options.schema(&options.infer(input)?)?;
    Table::new(
        schema.clone(),
        options.batches(input, &schema)?.collect::<Result<_>>()?,
    )
}

fn read(text: impl AsRef<[u8]>) -> Table {
    read_with(&ReadOptions::new(), text).unwrap()
}

fn refusal(text: impl AsRef<[u8]>) -> Error {
    read_with(&ReadOptions::new(), text).unwrap_err()
}

/// Such as `a: int64, b: list<string>`.
fn types(table: &Table) -> String {
    let fields = table
        .schema()
        .fields()
        .iter()
        .map(|field| format!("{}: {}", field.name, field.ty));
    fields.collect::<Vec<_>>().join(", ")
}

fn written(table: &Table) -> String {
    let mut text = Vec::new();
    table
        .batches()
        .iter()
        .for_each(|batch| lath_json::encode(batch, &mut text));
    String::from_utf8(text).unwrap()
}

/// One line for each value, under the key `v`.
fn column(values: &[&str]) -> String {
    values
        .iter()
        .map(|value| format!("{{\"v\":{value}}}\n"))
        .collect()
}

/// Options that skip bad lines, and the list that they add them to.
fn skipping() -> (ReadOptions, Arc<Mutex<Vec<Error>>>) {
    let skipped = Arc::new(Mutex::new(Vec::new()));
    let list = skipped.clone();
    (
        ReadOptions::new().skip_bad_lines(move |error| list.lock().unwrap().push(error)),
        skipped,
    )
}
