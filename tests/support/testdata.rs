//! Finds the files of `testdata/` and their expected values.

use std::fs;
use std::path::{Path, PathBuf};

/// The path of a file. This works from any crate of the workspace.
pub fn path(name: &str) -> PathBuf {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|folder| folder.join("testdata"));
    folders.find(|folder| folder.is_dir()).expect("a testdata folder").join(name)
}

pub fn bytes(name: &str) -> Vec<u8> {
    fs::read(path(name)).unwrap_or_else(|error| panic!("testdata/{name}: {error}"))
}

/// The names of the Parquet files at the top of the folder, sorted.
pub fn names() -> Vec<String> {
    let entries = fs::read_dir(path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = entries.filter(|name| name.ends_with(".parquet")).collect();
    names.sort();
    names
}

/// A file's column names, then its rows, each as one line of cells with tabs between them.
pub fn expected(name: &str) -> (Vec<String>, Vec<String>) {
    let table = name.split('.').next().unwrap();
    let text = String::from_utf8(bytes(&format!("{table}.expected"))).unwrap();
    let mut lines = text.lines().map(String::from);
    (lines.next().unwrap().split('\t').map(String::from).collect(), lines.collect())
}
