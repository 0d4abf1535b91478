//! Tests of the writer. What it writes is taken apart by the `thrift` crate, or read back and compared with its input.

#[path = "../support/mod.rs"]
mod support;

mod append;
mod choices;
mod columns;
mod encodings;
mod framing;
mod generate;
mod properties;
mod replacing;
mod rewriting;
mod schemas;
#[cfg(target_os = "linux")]
mod sharing;
mod sorting;
mod statistics;

use std::path::PathBuf;

use lath::{Batch, Codec, Column, Reader, Writer, WriterBuilder};

/// A batch of one column, called `a`.
fn single(column: impl Into<Column>) -> Batch {
    Batch::new([("a", column.into())]).unwrap()
}

/// Settings that leave pages readable as they are.
fn uncompressed(batch: &Batch) -> WriterBuilder {
    Writer::builder(batch.schema().clone()).codec(Codec::Uncompressed)
}

fn to_bytes(settings: &WriterBuilder, batches: &[Batch]) -> Vec<u8> {
    let mut writer = settings.from_writer(Vec::new()).unwrap();
    batches
        .iter()
        .for_each(|batch| writer.write(batch).unwrap());
    writer.finish().unwrap()
}

fn read_back(bytes: &[u8]) -> Batch {
    Reader::from_bytes(bytes.to_vec())
        .unwrap()
        .scan()
        .read()
        .unwrap()
        .to_batch()
        .unwrap()
}

/// Writes `batch` uncompressed, checks that it reads back, and takes the file apart.
#[track_caller]
fn written(batch: &Batch, adjust: impl FnOnce(WriterBuilder) -> WriterBuilder) -> support::File {
    let bytes = to_bytes(&adjust(uncompressed(batch)), std::slice::from_ref(batch));
    assert!(
        read_back(&bytes) == *batch,
        "the file does not hold what was written"
    );
    support::File::parse(&bytes)
}

/// The codecs that this build has.
fn codecs() -> Vec<Codec> {
    let all = [
        (Codec::Uncompressed, true),
        (Codec::Snappy, cfg!(feature = "snappy")),
        (Codec::Zstd(1), cfg!(feature = "zstd")),
        (Codec::Lz4, cfg!(feature = "lz4")),
        (Codec::Gzip(1), cfg!(feature = "gzip")),
        (Codec::Brotli(1), cfg!(feature = "brotli")),
    ];
    all.into_iter()
        .filter_map(|(codec, built)| built.then_some(codec))
        .collect()
}

/// An empty directory that is removed with all in it.
struct Scratch(PathBuf);

impl Scratch {
    fn new() -> Scratch {
        let name = format!(
            "write-{}-{:?}",
            std::process::id(),
            std::thread::current().id()
        );
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&path).unwrap();
        Scratch(path)
    }

    fn file(&self) -> PathBuf {
        self.0.join("table.parquet")
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
