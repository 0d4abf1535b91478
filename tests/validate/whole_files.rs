//! Real files, what lath writes, files with any byte changed, and the storage that they come from.

use std::io;
use std::ops::Range;

use lath::{Bytes, ErrorKind, Limits, PageVersion, Reader, Source, Validator, Writer};

use crate::check::{indexed, report, small};
use crate::support::{File, Random, Recording, Thrift, testdata};

#[test]
fn the_files_of_other_writers_are_valid() {
    for name in testdata::readable() {
        let report = Validator::new()
            .deep(true)
            .open(testdata::path(&name))
            .unwrap();
        // The one quirk among them: pyarrow's size statistics count too few bytes with DELTA_BYTE_ARRAY.
        assert!(
            report.is_valid() && (report.warnings() == 0 || name.contains("pyarrow-delta")),
            "{report}"
        );
    }
}

#[test]
fn what_lath_writes_has_no_error_and_no_warning() {
    for (index, name) in testdata::readable().iter().enumerate() {
        let table = lath::read(testdata::path(name)).unwrap();
        let in_pieces = Writer::builder(table.schema().clone())
            .row_group_rows(170)
            .page_rows(33)
            .checksums(true);
        let mut builder = match index % 3 {
            0 => Writer::builder(table.schema().clone()),
            1 => in_pieces
                .page_version(PageVersion::V2)
                .dictionary(false)
                .max_bound_bytes(3),
            _ => in_pieces.compact(true).page_index(true),
        };
        if name.starts_with("indexed") {
            builder = builder
                .sorted_by(["id"])
                .bloom_filter("city", 0.01)
                .bloom_filter("fare", 0.01);
        }
        let mut writer = builder.from_writer(Vec::new()).unwrap();
        table
            .batches()
            .iter()
            .for_each(|batch| writer.write(batch).unwrap());
        let report = Validator::new()
            .deep(true)
            .from_bytes(writer.finish().unwrap())
            .unwrap();
        assert_eq!(report.to_string(), "", "{name}");
    }
}

#[test]
fn a_changed_byte_that_stops_a_read_is_always_found() {
    for (seed, name) in testdata::readable().iter().enumerate() {
        let (original, mut random) = (testdata::bytes(name), Random(seed as u64));
        for start in [0, File::testdata(name).data.len()].repeat(4) {
            let (mut bytes, at) = (
                original.clone(),
                start + random.below(original.len() - start),
            );
            bytes[at] ^= 1 << random.below(8);
            let report = Validator::new()
                .deep(true)
                .from_bytes(bytes.clone())
                .unwrap();
            let read = Reader::from_bytes(bytes).and_then(|file| file.scan().read());
            assert!(
                read.is_ok() || !report.is_valid(),
                "{name}, byte {at}: {}",
                read.unwrap_err()
            );
        }
    }
}

#[test]
fn the_findings_are_the_same_on_any_number_of_threads() {
    let file = indexed().with_chunks("statistics.null_count", 1i64);
    let on = |threads| {
        Validator::new()
            .deep(true)
            .threads(threads)
            .from_bytes(file.bytes())
            .unwrap()
    };
    assert_eq!(on(1).findings().len(), 16);
    assert_eq!((on(3), on(16)), (on(1), on(1)));
}

#[test]
fn a_check_of_the_structure_fetches_no_page() {
    let (file, source) = (indexed(), Recording::new(indexed().bytes()));
    assert!(
        Validator::new()
            .from_source(source.clone())
            .unwrap()
            .is_valid()
    );
    let pages = 4..file.chunk_range(3, 3).end;
    assert!(
        source
            .take_reads()
            .iter()
            .all(|read| read.end <= pages.start || read.start >= pages.end)
    );
}

#[test]
fn a_failure_of_the_storage_is_no_finding() {
    struct WithoutPages(Bytes);
    impl Source for WithoutPages {
        fn size(&self) -> u64 {
            self.0.len() as u64
        }

        fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
            let sound = !range.contains(&100);
            sound
                .then(|| self.0.slice(range.start as usize..range.end as usize))
                .ok_or(io::ErrorKind::TimedOut.into())
        }
    }
    let failed = Validator::new()
        .deep(true)
        .from_source(WithoutPages(indexed().bytes().into()));
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(
        lath::validate(testdata::path("absent.parquet"))
            .unwrap_err()
            .kind(),
        ErrorKind::Io
    );
}

#[test]
fn a_part_that_passes_a_limit_is_an_error_that_names_it() {
    let mut limits = Limits::default();
    limits.page_size = 100;
    let report = Validator::new()
        .limits(limits)
        .deep(true)
        .from_bytes(indexed().bytes())
        .unwrap();
    assert!(!report.is_valid());
    for finding in report.findings() {
        assert!(
            finding.kind() == ErrorKind::Limit && finding.message().contains("Limits::page_size"),
            "{finding}"
        );
    }
}

#[test]
fn the_list_of_findings_is_bounded() {
    let file = File::new(&format!("required int32 {}", "a".repeat(1 << 20)));
    let group = small().footer.items("row_groups")[0].clone();
    let group = group.clone().with(
        "columns",
        Thrift::list(group.items("columns")[..1].to_vec()),
    );
    let report = report(
        &file.with("row_groups", Thrift::list(vec![group; 1000])),
        false,
    );
    assert!(report.errors() < 40, "{} errors", report.errors());
    assert_eq!(
        report.findings().last().unwrap().message(),
        "there are too many errors to list them all"
    );
}
