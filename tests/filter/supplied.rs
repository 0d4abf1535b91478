//! A caller who fetches the planned ranges gives a scan all that it needs, in few rounds.

use std::cell::RefCell;
use std::future::{Ready, ready};
use std::io;
use std::ops::Range;

use lath::{Batch, Bytes, Column, ErrorKind, Reader, Source, Supplied, Writer};
use pollster::block_on;

use crate::support::Random;
use crate::{expr, layer_sets, only};

/// A file of 20 row groups that keeps a list of the ranges of each round of fetches.
struct Remote(Bytes, RefCell<Vec<Vec<Range<u64>>>>);

impl Remote {
    fn new() -> Remote {
        let mut random = Random(4);
        let batch = Batch::new([
            ("id", (0..200_000i64).collect::<Column>()),
            ("serial", (0..200_000).map(|_| random.bits() & !1).collect()),
            (
                "kind",
                (0..200_000)
                    .map(|row| ["a", "z", "m"][if row == 150_000 { 2 } else { row % 2 }])
                    .collect(),
            ),
            (
                "list",
                (0..200_000)
                    .map(|row| vec![row; row as usize % 3])
                    .collect::<Vec<Vec<i32>>>()
                    .into(),
            ),
        ]);
        let batch = batch.unwrap();
        let options = Writer::builder(batch.schema().clone())
            .row_group_rows(10_000)
            .page_rows(500);
        let mut writer = options
            .bloom_filter("serial", 0.0001)
            .from_writer(Vec::new())
            .unwrap();
        writer.write(&batch).unwrap();
        Remote(writer.finish().unwrap().into(), RefCell::default())
    }

    fn fetch(&self, ranges: Vec<Range<u64>>) -> Ready<io::Result<Vec<Bytes>>> {
        let bytes = ranges
            .iter()
            .map(|range| self.0.slice(range.start as usize..range.end as usize))
            .collect();
        self.1.borrow_mut().push(ranges);
        ready(Ok(bytes))
    }
}

#[test]
fn the_plan_s_ranges_are_all_that_a_scan_needs() {
    let remote = Remote::new();
    let (local, fetch) = (Reader::from_bytes(remote.0.clone()).unwrap(), |ranges| {
        remote.fetch(ranges)
    });
    for filter in [
        "id in (5, 123456, 199999)",
        "serial = 12345 or id = 777",
        "kind = 'm'",
    ]
    .map(expr)
    {
        let expected = local
            .scan()
            .filter(filter.clone())
            .read()
            .unwrap()
            .to_batch()
            .unwrap();
        assert!(expected.num_rows() > 0);
        for layers in layer_sets() {
            let store = Supplied::new(remote.0.len() as u64);
            let file = block_on(store.drive(fetch, || Reader::from_source(store.clone()))).unwrap();
            let scan = only(&file, layers).filter(filter.clone());
            let plan = block_on(store.drive(fetch, || scan.clone().plan())).unwrap();
            block_on(store.fetch(fetch, plan.ranges().collect())).unwrap();
            assert_eq!(scan.read().unwrap().to_batch().unwrap(), expected);

            let rounds = remote.1.take();
            let bytes: u64 = rounds
                .iter()
                .flatten()
                .map(|range| range.end - range.start)
                .sum();
            assert!(rounds.len() <= 6, "{filter}, by {layers:?}: {rounds:?}");
            assert!(
                layers.len() < 4 || bytes < remote.0.len() as u64 / 3,
                "{filter}: {bytes} bytes"
            );
        }
    }
}

#[test]
fn missing_bytes_are_named_and_can_be_handed_in_by_hand() {
    let bytes = Bytes::from(crate::support::testdata::bytes("trips.parquet"));
    let store = Supplied::new(bytes.len() as u64);
    assert!(Supplied::is_pending(
        &Reader::from_source(store.clone()).unwrap_err()
    ));
    assert_eq!(store.wanted().last().unwrap().end, bytes.len() as u64);

    // Pieces may overlap, and a read may span several.
    for start in (0..bytes.len()).step_by(70).rev() {
        store.insert(
            start as u64,
            bytes.slice(start..bytes.len().min(start + 100)),
        );
    }
    assert!(store.wanted().is_empty());
    assert_eq!(store.read(33..500).unwrap(), bytes[33..500]);
    let file = Reader::from_source(store.clone()).unwrap();
    store.clear();
    assert!(Supplied::is_pending(&file.scan().read().unwrap_err()));
}

#[test]
fn a_failed_or_short_fetch_is_an_error_and_no_endless_loop() {
    let store = Supplied::new(1000);
    let open = || Reader::from_source(store.clone());
    let short = block_on(store.drive(|_| ready(Ok(vec![Bytes::from_static(b"PAR1")])), open));
    assert_eq!(short.unwrap_err().kind(), ErrorKind::Io);
    let failed = block_on(store.drive(|_| ready(Err(io::ErrorKind::WouldBlock.into())), open));
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Io);
    let zeros = block_on(store.drive(|_| ready(Ok(vec![vec![0; 1000].into()])), open));
    assert_eq!(zeros.unwrap_err().kind(), ErrorKind::NotParquet);
}

#[test]
fn a_dictionary_is_not_fetched_for_rows_in_pages_that_do_without_it() {
    let batch = Batch::new([(
        "text",
        (0..3000)
            .map(|row| format!("{row:01000}"))
            .collect::<Column>(),
    )])
    .unwrap();
    let options = Writer::builder(batch.schema().clone())
        .dictionary(true)
        .page_rows(100);
    let mut writer = options.from_writer(Vec::new()).unwrap();
    writer.write(&batch).unwrap();
    let remote = Remote(writer.finish().unwrap().into(), RefCell::default());
    for (row, needed) in [(0, true), (2999, false)] {
        let (store, fetch) = (Supplied::new(remote.0.len() as u64), |ranges| {
            remote.fetch(ranges)
        });
        let file = block_on(store.drive(fetch, || Reader::from_source(store.clone()))).unwrap();
        let (scan, dictionary) = (
            file.scan().rows(row..=row),
            file.metadata().chunk(0, 0).unwrap().dictionary_page_offset,
        );
        let plan = block_on(store.drive(fetch, || scan.clone().plan())).unwrap();
        assert_eq!(
            plan.ranges()
                .any(|range| range.contains(&dictionary.unwrap())),
            needed
        );
        block_on(store.fetch(fetch, plan.ranges().collect())).unwrap();
        assert_eq!(
            scan.read().unwrap().to_batch().unwrap(),
            batch.slice(row as usize..row as usize + 1)
        );
    }
}
