//! Datasets through the public API, on folders that each test makes.

mod dividing;
mod finding;
mod folders;
mod interleaved;
mod meaning;
mod merging;
mod reading;
mod released;
mod writing;

use std::fmt::Debug;
use std::fs;

use lath::{Batch, Column, Result, Schema, Writer};
use lath_dataset::{Dataset, ReadOptions};

/// A temporary folder.
struct Tree(tempfile::TempDir);

impl Tree {
    fn new() -> Tree {
        Tree(tempfile::tempdir().unwrap())
    }

    /// With a file for each name and text.
    fn of(files: &[(&str, &str)]) -> Tree {
        let tree = Tree::new();
        files.iter().for_each(|(name, text)| tree.put(name, text));
        tree
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().display())
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn parquet<const N: usize>(&self, name: &str, columns: [(&str, Column); N]) {
        self.row_groups(name, &Batch::new(columns).unwrap(), 1 << 20);
    }

    fn row_groups(&self, name: &str, batch: &Batch, rows: usize) {
        let mut writer = Writer::builder(batch.schema().clone())
            .row_group_rows(rows)
            .from_writer(Vec::new())
            .unwrap();
        writer.write(batch).unwrap();
        self.put(name, writer.finish().unwrap());
    }

    /// A Parquet file with the types that these lines of JSON have.
    fn parquet_of(&self, name: &str, lines: &str) {
        let table = lath_json::ReadOptions::new()
            .read(&lath_json::Input::from_bytes(lines.to_owned()))
            .unwrap();
        self.row_groups(name, &table.to_batch().unwrap(), 1 << 20);
    }

    fn dataset(&self) -> Dataset {
        Dataset::open([self.0.path()]).unwrap()
    }

    /// Every row as a line of JSON.
    fn read(&self, options: ReadOptions) -> Result<Vec<String>> {
        Ok(lines(options.read(&self.dataset())?.batches()))
    }

    /// `text` without the folder's own path.
    fn relative(&self, text: impl ToString) -> String {
        text.to_string().replace(&self.path(""), "")
    }

    fn error<T: Debug>(&self, result: Result<T>) -> String {
        self.relative(result.unwrap_err())
    }
}

fn lines<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Vec<String> {
    let mut text = Vec::new();
    batches
        .into_iter()
        .for_each(|batch| lath_json::encode(batch, &mut text));
    String::from_utf8(text)
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// The fields as `name: type`, with `!` after those that are never null.
fn fields(schema: &Schema) -> String {
    let mark = |nullable| if nullable { "" } else { "!" };
    let all = schema
        .fields()
        .iter()
        .map(|field| format!("{}: {}{}", field.name, field.ty, mark(field.nullable)));
    all.collect::<Vec<_>>().join(", ")
}

fn all() -> ReadOptions {
    ReadOptions::new()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(
        parts.iter().all(|part| text.contains(part)),
        "{text:?} lacks one of {parts:?}"
    );
}
