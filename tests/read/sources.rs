//! What is fetched from storage, what is copied, and what happens when storage fails.

use std::io;
use std::ops::Range;

use lath::{Bytes, ErrorKind, Reader, Source};

use crate::check::{batches, mentions, rows};
use crate::support::{File, Page, Recording, testdata};

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Three row groups of three columns. Each chunk is eight pages of 10,000 numbers.
fn large_file() -> File {
    let chunks = || vec![vec![Page::plain(&[7i64; 10_000]); 8]; 3];
    let file =
        File::new("required int64 a; required group s { required int64 x; required int64 y }");
    file.row_group(chunks())
        .row_group(chunks())
        .row_group(chunks())
}

/// The chunks, as row group and leaf, of which a scan fetches any byte.
fn fetched(file: &File, scan: fn(&Reader) -> lath::ScanBuilder) -> Vec<(usize, usize)> {
    let source = Recording::new(file.bytes());
    let reader = Reader::from_source(source.clone()).unwrap();
    source.take_reads();
    batches(scan(&reader)).unwrap();
    let reads = source.take_reads();
    let chunks = (0..3).flat_map(|group| (0..3).map(move |leaf| (group, leaf)));
    chunks
        .filter(|&(group, leaf)| {
            reads
                .iter()
                .any(|read| overlap(read, &file.chunk_range(group, leaf)))
        })
        .collect()
}

#[test]
fn opening_reads_only_the_end_of_the_file() {
    let bytes = large_file().bytes();
    let source = Recording::new(bytes.clone());
    let reader = Reader::from_source(source.clone()).unwrap();
    assert_eq!(reader.num_rows(), 240_000);
    let reads = source.take_reads();
    assert!(
        reads.len() <= 2 && reads.iter().all(|read| read.start > bytes.len() - 100_000),
        "{reads:?}"
    );
}

#[test]
fn what_is_not_selected_is_not_fetched() {
    let file = large_file();
    assert_eq!(
        fetched(&file, |reader| reader.scan().select(["a"])),
        [(0, 0), (1, 0), (2, 0)]
    );
    assert_eq!(
        fetched(&file, |reader| reader
            .scan()
            .select(["s.x"])
            .row_groups([0, 1])),
        [(0, 1), (1, 1)]
    );
    assert_eq!(
        fetched(&file, |reader| reader
            .scan()
            .select(["s"])
            .rows(90_000..90_001)),
        [(1, 1), (1, 2)]
    );
    assert_eq!(fetched(&file, |reader| reader.scan().select([""; 0])), []);
}

#[test]
fn what_is_not_selected_is_not_decoded() {
    let name = "indexed.pyarrow-v1.parquet";
    let mut file = File::testdata(name);
    for (group, leaf) in (0..4).flat_map(|group| [0, 2, 3].map(|leaf| (group, leaf))) {
        let range = file.chunk_range(group, leaf);
        file.data[range].fill(0xff);
    }
    let cities: Vec<String> = testdata::expected(name)
        .1
        .iter()
        .map(|row| row.split('\t').nth(1).unwrap().into())
        .collect();
    assert_eq!(
        rows(crate::check::open(&file).scan().select(["city"])).unwrap(),
        cities
    );
}

#[test]
fn a_full_scan_fetches_each_byte_about_once() {
    let bytes = large_file().bytes();
    let source = Recording::new(bytes.clone());
    batches(Reader::from_source(source.clone()).unwrap().scan()).unwrap();
    let total: usize = source.take_reads().iter().map(Range::len).sum();
    assert!(total < bytes.len() * 5 / 4, "{total} of {}", bytes.len());
}

#[test]
fn the_offset_index_spares_the_pages_outside_a_range_of_rows() {
    let first_rows: Vec<i64> = (0..8).map(|page| page * 10_000).collect();
    let file = large_file().with_offset_index(0, 0, &first_rows);
    let source = Recording::new(file.bytes());
    let reader = Reader::from_source(source.clone()).unwrap();
    assert_eq!(
        rows(reader.scan().select(["a"]).rows(55_000..55_001)).unwrap(),
        ["7"]
    );
    let (reads, pages) = (source.take_reads(), file.pages(0, 0));
    for page in [1, 2, 3, 4, 7] {
        assert!(
            !reads.iter().any(|read| overlap(read, &pages[page].body)),
            "page {page} is in {reads:?}"
        );
    }
}

#[test]
fn strings_point_into_the_callers_bytes() {
    let values = [
        "the first value, too long for a view",
        "the second value, as long",
    ]
    .repeat(50);
    for pages in [
        vec![Page::plain(&values)],
        vec![
            Page::dictionary(&values),
            Page::indices(7, &Vec::from_iter(0..100)),
        ],
    ] {
        let bytes = Bytes::from(File::column("required binary a (UTF8)", pages).bytes());
        let table = Reader::from_bytes(bytes.clone())
            .unwrap()
            .scan()
            .read()
            .unwrap();
        let strings = table.column::<&str>("a").unwrap();
        assert_eq!(strings, values);
        assert!(
            strings
                .iter()
                .all(|string| bytes.as_ptr_range().contains(&string.as_ptr()))
        );
    }
}

/// Storage that misbehaves on reads that start in the first 1,000 bytes, after the magic.
struct Faulty(Bytes, fn(Bytes) -> io::Result<Bytes>);

impl Source for Faulty {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let bytes = self.0.slice(range.start as usize..range.end as usize);
        if (4..1000).contains(&range.start) {
            self.1(bytes)
        } else {
            Ok(bytes)
        }
    }

    fn name(&self) -> Option<String> {
        Some("store/trips".into())
    }
}

#[test]
fn a_storage_error_reaches_the_caller_with_its_place() {
    let source = Faulty(large_file().bytes().into(), |_| {
        Err(io::Error::new(io::ErrorKind::TimedOut, "too slow"))
    });
    let error = batches(Reader::from_source(source).unwrap().scan()).unwrap_err();
    assert_eq!(
        (error.kind(), error.io_error().map(io::Error::kind)),
        (ErrorKind::Io, Some(io::ErrorKind::TimedOut))
    );
    mentions(
        &error,
        &["store/trips", "row group 0", "column \"a\"", "too slow"],
    );
}

#[test]
fn a_short_read_is_an_error() {
    let source = Faulty(large_file().bytes().into(), |bytes| {
        Ok(bytes.slice(..bytes.len() / 2))
    });
    assert!(batches(Reader::from_source(source).unwrap().scan()).is_err());
}

#[test]
fn a_path_that_cannot_be_read_is_named() {
    for name in ["missing.parquet", ""] {
        let error = lath::read(testdata::path(name)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io);
        mentions(&error, &["testdata", name]);
    }
}

#[test]
fn a_file_cut_short_after_it_was_opened_is_an_error() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("shrinks-{}.parquet", std::process::id()));
    std::fs::write(&path, large_file().bytes()).unwrap();
    let reader = Reader::open(&path).unwrap();
    std::fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(1_000_000)
        .unwrap();
    let result = batches(reader.scan());
    std::fs::remove_file(&path).unwrap();
    mentions(&result.unwrap_err(), &["shrinks", "row group 0"]);
}
