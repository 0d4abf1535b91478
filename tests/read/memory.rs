//! Memory follows the batch and the page: not the file, the row group, or what a header claims.
#![allow(unsafe_code, reason = "a counting allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lath::{Bytes, ErrorKind, Limits, Reader, Source};
use thrift::protocol::TType;

use crate::check::{fails, open};
use crate::support::encode::{repeated_run, varint, with_length};
use crate::support::format::*;
use crate::support::{File, Page, Thrift, this_test_again};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call is passed unchanged to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(
            LIVE.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        // SAFETY: the caller keeps the contract of `alloc`.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the pointer came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Checks the most that `work` has allocated at once. The count is for the whole process, so the calling test is run
/// again in a process of its own, which is ended if it uses a minute of processor time.
pub fn needs_less_than(megabytes: usize, work: impl FnOnce()) {
    const ALONE: &str = "LATH_TEST_RUNS_ALONE";
    if std::env::var_os(ALONE).is_some() {
        work();
        return println!("peak={}", PEAK.load(Relaxed));
    }
    let output = this_test_again("ulimit -t 60;")
        .env(ALONE, "1")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    let printed = String::from_utf8(output.stdout).unwrap();
    let peak: usize = printed
        .split("peak=")
        .nth(1)
        .and_then(|rest| rest.lines().next()?.parse().ok())
        .expect(&printed);
    assert!(peak < megabytes * 1_000_000, "{peak} bytes at the peak");
}

/// A file of one chunk in which one page repeats. It is made up as it is read, into new memory, as a disk's would be.
struct Repeating {
    page: Vec<u8>,
    pages: usize,
    tail: Vec<u8>,
}

impl Repeating {
    fn new(schema: &str, page: Page, pages: usize) -> Repeating {
        let mut file = File::column(schema, [page]);
        let scale = &mut |node: &mut Thrift| {
            *node = if let Thrift::I64(n) = node {
                (*n * pages as i64).into()
            } else {
                unreachable!()
            }
        };
        for path in [
            "num_rows",
            "row_groups.0.num_rows",
            "row_groups.0.total_byte_size",
        ] {
            file.footer.edit(path, scale);
        }
        for field in [
            "num_values",
            "total_compressed_size",
            "total_uncompressed_size",
        ] {
            file.footer
                .edit(&format!("row_groups.0.columns.0.meta_data.{field}"), scale);
        }
        Repeating {
            page: file.data[4..].into(),
            pages,
            tail: file.bytes().split_off(file.data.len()),
        }
    }
}

impl Source for Repeating {
    fn size(&self) -> u64 {
        (4 + self.page.len() * self.pages + self.tail.len()) as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let (start, end) = (range.start as usize, range.end as usize);
        let (mut bytes, tail_start) = (
            Vec::with_capacity(end - start),
            self.size() as usize - self.tail.len(),
        );
        while let Some(wanted @ 1..) = (end - start).checked_sub(bytes.len()) {
            let rest = match start + bytes.len() {
                at @ ..4 => &b"PAR1"[at..],
                at if at < tail_start => &self.page[(at - 4) % self.page.len()..],
                at => &self.tail[at - tail_start..],
            };
            bytes.extend_from_slice(&rest[..rest.len().min(wanted)]);
        }
        Ok(bytes.into())
    }
}

fn count_rows(reader: &Reader, threads: usize) -> usize {
    reader
        .scan()
        .threads(threads)
        .build()
        .unwrap()
        .map(|batch| batch.unwrap().num_rows())
        .sum()
}

#[test]
fn a_two_gigabyte_row_group_of_numbers_is_scanned_in_little_memory() {
    needs_less_than(100, || {
        let source = Repeating::new("required int64 a", Page::plain(&vec![7i64; 1 << 17]), 2100);
        assert!(source.size() > 1 << 31);
        assert_eq!(
            count_rows(&Reader::from_source(source).unwrap(), 4),
            2100 << 17
        );
    });
}

#[test]
fn a_two_gigabyte_row_group_of_documents_is_scanned_in_little_memory() {
    needs_less_than(100, || {
        let document = vec![b'x'; 1 << 16];
        let reader = Reader::from_source(Repeating::new(
            "optional binary a",
            Page::plain(&[&document[..]; 16]),
            2100,
        ))
        .unwrap();
        assert_eq!(
            [1, 4].map(|threads| count_rows(&reader, threads)),
            [2100 * 16; 2]
        );
    });
}

#[test]
fn a_tiny_page_of_two_billion_rows_is_decoded_a_batch_at_a_time() {
    needs_less_than(30, || {
        let count = i32::MAX as usize;
        let run = |level| with_length(&repeated_run(1, level, count));
        let indices = Page::encoded(
            RLE_DICTIONARY,
            count,
            [vec![1], repeated_run(1, 0, count)].concat(),
        );
        let constant_deltas = [
            varint(1 << 31),
            varint(256),
            varint(count as u64),
            vec![0; 2 + 256],
        ]
        .concat();
        for (schema, pages) in [
            (
                "optional int64 a",
                vec![Page::plain::<i64>(&[]).encoded_definitions(count, run(0))],
            ),
            (
                "required int64 a",
                vec![Page::dictionary(&[7i64]), indices.clone()],
            ),
            ("repeated int64 a", vec![Page::dictionary(&[7i64]), indices]),
            (
                "required int64 a",
                vec![Page::encoded(
                    DELTA_BINARY_PACKED,
                    count,
                    constant_deltas.clone(),
                )],
            ),
            (
                "required binary a",
                vec![Page::encoded(
                    DELTA_LENGTH_BYTE_ARRAY,
                    count,
                    constant_deltas.clone(),
                )],
            ),
            (
                "required binary a",
                vec![Page::encoded(
                    DELTA_BYTE_ARRAY,
                    count,
                    constant_deltas.repeat(2),
                )],
            ),
        ] {
            let scan = open(&File::column(schema, pages))
                .scan()
                .batch_rows(1000)
                .build()
                .unwrap();
            assert_eq!(
                scan.take(3)
                    .map(|batch| batch.unwrap().num_rows())
                    .sum::<usize>(),
                3000,
                "{schema}"
            );
        }
    });
}

#[test]
fn sizes_and_counts_that_lie_are_not_allocated() {
    needs_less_than(30, || {
        let most = i32::MAX;
        let page = || Page::plain(&["a"]);
        for pages in [
            vec![
                page()
                    .with("compressed_page_size", most)
                    .with("uncompressed_page_size", most),
            ],
            vec![page().with("data_page_header.num_values", most)],
            vec![
                Page::dictionary(&["a"]).with("dictionary_page_header.num_values", most),
                Page::indices(0, &[0]),
            ],
            vec![page().with("99", Thrift::Raw(TType::String, varint(most as u64)))],
        ] {
            fails(&File::column("required binary a", pages), &["row group 0"]);
        }
        let file = File::column("required binary a", [page()]);
        let endless = Thrift::Raw(TType::List, [vec![0xfc], varint(most as u64)].concat());
        for path in [
            "schema",
            "row_groups",
            "row_groups.0.columns",
            "key_value_metadata",
            "column_orders",
        ] {
            fails(&file.clone().with(path, endless.clone()), &[]);
        }
        for codec in [SNAPPY, GZIP, BROTLI, LZ4, ZSTD, LZ4_RAW] {
            fails(
                &File::column(
                    "required binary a",
                    [page().with("uncompressed_page_size", most)],
                )
                .codec(codec),
                &[],
            );
        }
        fails(&File::column("required fixed(2000000000) a", [page()]), &[]);
    });
}

#[test]
fn a_read_that_would_pass_the_limit_stops_before_it_allocates() {
    needs_less_than(60, || {
        let count = 1 << 30;
        let indices = Page::encoded(
            RLE_DICTIONARY,
            count,
            [vec![1], repeated_run(1, 0, count)].concat(),
        );
        let one_row = with_length(&[repeated_run(1, 0, 1), repeated_run(1, 1, count - 1)].concat());
        let column = |schema, page| File::column(schema, [Page::dictionary(&[7i64]), page]);
        let long_list = column(
            "repeated int64 a",
            indices.clone().encoded_repetitions(one_row),
        );
        let mut limits = Limits::default();
        limits.decoded_bytes = Some(10_000_000);
        for file in [
            column("required int64 a", indices),
            long_list
                .with("row_groups.0.num_rows", 1i64)
                .with("num_rows", 1i64),
        ] {
            let reader = Reader::builder()
                .limits(limits)
                .from_bytes(file.bytes())
                .unwrap();
            assert_eq!(reader.scan().read().unwrap_err().kind(), ErrorKind::Limit);
        }
    });
}
