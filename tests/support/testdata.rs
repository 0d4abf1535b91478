//! Finds the files of `testdata/` and their expected values.

use std::fs;
use std::path::{Path, PathBuf};

use super::format::{BROTLI, GZIP, LZ4, LZ4_RAW, SNAPPY, ZSTD};
use super::{File, Thrift};

/// The path of a file. This works from any crate of the workspace.
pub fn path(name: &str) -> PathBuf {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|folder| folder.join("testdata"));
    folders
        .find(|folder| folder.is_dir())
        .expect("a testdata folder")
        .join(name)
}

pub fn bytes(name: &str) -> Vec<u8> {
    fs::read(path(name)).unwrap_or_else(|error| panic!("testdata/{name}: {error}"))
}

/// The names of the Parquet files at the top of the folder, sorted.
pub fn names() -> Vec<String> {
    let entries = fs::read_dir(path(""))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = entries.filter(|name| name.ends_with(".parquet")).collect();
    names.sort();
    names
}

/// A file's column names, then its rows, each as one line of cells with tabs between them.
pub fn expected(name: &str) -> (Vec<String>, Vec<String>) {
    let table = name.split('.').next().unwrap();
    let text = String::from_utf8(bytes(&format!("{table}.expected"))).unwrap();
    let mut lines = text.lines().map(String::from);
    (
        lines
            .next()
            .unwrap()
            .split('\t')
            .map(String::from)
            .collect(),
        lines.collect(),
    )
}

/// The feature of lath that a file's codec needs, if this build lacks it. Meant for the tests of `lath` itself.
pub fn missing_feature(name: &str) -> Option<&'static str> {
    let (feature, built) = match File::testdata(name)
        .footer
        .get("row_groups.0.columns.0.meta_data.codec")?
    {
        Thrift::I32(SNAPPY) => ("snappy", cfg!(feature = "snappy")),
        Thrift::I32(GZIP) => ("gzip", cfg!(feature = "gzip")),
        Thrift::I32(BROTLI) => ("brotli", cfg!(feature = "brotli")),
        Thrift::I32(LZ4 | LZ4_RAW) => ("lz4", cfg!(feature = "lz4")),
        Thrift::I32(ZSTD) => ("zstd", cfg!(feature = "zstd")),
        _ => return None,
    };
    (!built).then_some(feature)
}

/// The names of the files that this build has the codecs for.
pub fn readable() -> Vec<String> {
    names()
        .into_iter()
        .filter(|name| missing_feature(name).is_none())
        .collect()
}
