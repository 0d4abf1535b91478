//! Files that are cut short or have a byte changed give an error with a place: never a panic, never fewer rows.

use std::panic::catch_unwind;

use lath::{Bytes, ErrorKind, Reader};

use crate::check::{fails, mentions, open_testdata, rows};
use crate::support::{File, Page, Random, Thrift, testdata};

/// How many changes each test makes to each file. For a longer search: `LATH_DAMAGE_ROUNDS=5000 cargo test damage`.
fn rounds() -> usize {
    std::env::var("LATH_DAMAGE_ROUNDS").map_or(30, |rounds| rounds.parse().expect("a number"))
}

/// Reads a damaged copy of a file that had `expected` rows. Values may change where no checksum covers them.
#[track_caller]
fn survives(bytes: Vec<u8>, expected: u64, what: &str) {
    let outcome = catch_unwind(|| {
        let reader = Reader::from_bytes(bytes)?;
        let _ = reader.scan().rows(expected / 2..expected / 2 + 3).read();
        let table = reader.scan().batch_rows(200).read()?;
        for column in table.batches().iter().flat_map(|batch| batch.columns()) {
            let (validity, data) = column.clone().into_parts();
            lath::Column::new(column.ty().clone(), column.len(), validity, data)
                .expect("a well-formed column");
        }
        Ok::<_, lath::Error>(table.num_rows() as u64)
    });
    match outcome.unwrap_or_else(|_| panic!("a panic on {what}")) {
        Ok(rows) => assert_eq!(rows, expected, "the rows of {what}"),
        Err(error) => {
            let (place, in_footer) = (error.place(), error.message().contains("footer"));
            let whole_file = matches!(
                error.kind(),
                ErrorKind::NotParquet | ErrorKind::Truncated | ErrorKind::Encrypted
            );
            assert!(
                whole_file || in_footer || place.row_group.is_some() || place.byte.is_some(),
                "{what}: {error}"
            );
        }
    }
}

#[test]
fn every_truncation_is_an_error() {
    let bytes = Bytes::from(testdata::bytes("special.duckdb.parquet"));
    for length in 0..bytes.len() {
        let kind = Reader::from_bytes(bytes.slice(..length))
            .unwrap_err()
            .kind();
        assert!(
            kind == ErrorKind::Truncated || length < 12,
            "{kind:?} at {length} bytes"
        );
    }
}

#[test]
fn other_formats_are_called_not_parquet() {
    for bytes in [
        &b""[..],
        b"id,city\n1,Oslo\n2,Lima\n",
        b"ARROW1\0\0\0\0\0\0\0\0ARROW1",
    ] {
        assert_eq!(
            Reader::from_bytes(bytes).unwrap_err().kind(),
            ErrorKind::NotParquet
        );
    }
}

#[test]
fn a_footer_length_that_lies_is_an_error() {
    let mut bytes = testdata::bytes("special.duckdb.parquet");
    let end = bytes.len();
    for length in [0, 1, end as u32 - 8, end as u32, i32::MAX as u32, u32::MAX] {
        bytes[end - 8..end - 4].copy_from_slice(&length.to_le_bytes());
        assert!(
            Reader::from_bytes(bytes.clone()).is_err(),
            "length {length}"
        );
    }
}

#[test]
fn data_lost_before_an_intact_footer_is_an_error() {
    let mut random = Random(4);
    for name in testdata::readable()
        .iter()
        .filter(|name| !name.starts_with("empty"))
    {
        let mut file = File::testdata(name);
        let (bytes, footer) = (testdata::bytes(name), file.data.len());
        // Half of the first chunk is less than any footer can stand in for.
        file.data
            .truncate(4 + random.below(file.chunk_range(0, 0).len() / 2));
        let damaged = [&file.data, &bytes[footer..]].concat();
        assert!(
            Reader::from_bytes(damaged)
                .and_then(|reader| reader.scan().read())
                .is_err(),
            "{name}"
        );
    }
}

#[test]
fn a_changed_byte_never_panics_or_loses_rows() {
    for (seed, name) in testdata::readable().iter().enumerate() {
        let (original, mut random) = (testdata::bytes(name), Random(seed as u64));
        let (footer, expected) = (
            File::testdata(name).data.len(),
            open_testdata(name).num_rows(),
        );
        for round in 0..rounds() {
            let start = if round % 3 == 0 { footer } else { 0 };
            let at = start + random.below(original.len() - start);
            let mut bytes = original.clone();
            let flipped = bytes[at] ^ (1 << random.below(8));
            bytes[at] = random.pick(&[flipped, flipped, 0, 0xff]);
            let what = format!("{name} with byte {at} set to {}", bytes[at]);
            survives(bytes, expected, &what);
        }
    }
}

#[test]
fn a_changed_byte_at_the_start_of_a_page_never_panics_or_loses_rows() {
    for (seed, name) in testdata::readable()
        .iter()
        .filter(|name| !name.starts_with("empty"))
        .enumerate()
    {
        let (file, original, mut random) = (
            File::testdata(name),
            testdata::bytes(name),
            Random(seed as u64),
        );
        let leaves = file.footer.items("row_groups.0.columns").len();
        let pages: Vec<_> = (0..leaves).flat_map(|leaf| file.pages(0, leaf)).collect();
        for _ in 0..rounds() {
            // Headers, level runs and encoding headers are few bytes, but each steers the decoder.
            let page = &pages[random.below(pages.len())];
            let at =
                page.offset + random.below(page.body.start - page.offset + page.body.len().min(40));
            let mut bytes = original.clone();
            bytes[at] = random.pick(&[
                original[at] ^ 1,
                original[at].wrapping_add(2),
                0,
                0x7f,
                0xff,
            ]);
            let what = format!("{name} with byte {at} set to {}", bytes[at]);
            survives(bytes, file.footer.int("num_rows") as u64, &what);
        }
    }
}

#[test]
fn no_bit_of_a_footer_can_hide_rows() {
    let chunks = || {
        [
            vec![Page::plain(&[1, 2])],
            vec![Page::plain(&[3, 4, 5]).repetitions(&[0, 1, 0])],
        ]
    };
    let file = File::new("optional int32 a; repeated int32 b")
        .row_group(chunks())
        .row_group(chunks());
    let original = file.clone().with("created_by", "a test").bytes();
    for bit in file.data.len() * 8..original.len() * 8 {
        let mut bytes = original.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        survives(
            bytes,
            4,
            &format!("a flip of bit {} in byte {}", bit % 8, bit / 8),
        );
    }
}

#[test]
fn an_extreme_number_anywhere_in_a_footer_never_panics_or_loses_rows() {
    let chunks = [
        vec![Page::dictionary(&[[1u8; 3]]), Page::indices(0, &[0, 0])],
        vec![Page::plain(&["a", "b"])],
    ];
    let file =
        File::new("optional fixed(3) a (DECIMAL(5, 1)); repeated binary b").row_group(chunks);
    let file = file.with_offset_index(0, 0, &[0]);
    let mut nodes = 0;
    file.footer.clone().walk(&mut |_| nodes += 1);
    for (target, extreme) in
        (0..nodes).flat_map(|node| [i64::MIN, -1, 0, i64::MAX].map(|extreme| (node, extreme)))
    {
        let (mut damaged, mut position) = (file.clone(), 0..);
        damaged
            .footer
            .walk(&mut |node| match (position.next() == Some(target), node) {
                (true, Thrift::I32(value)) => *value = (extreme >> 32) as i32,
                (true, Thrift::I64(value)) => *value = extreme,
                _ => {}
            });
        survives(
            damaged.bytes(),
            2,
            &format!("node {target} set to {extreme}"),
        );
    }
}

#[test]
fn a_row_group_that_claims_no_rows_but_holds_values_is_an_error() {
    fails(
        &File::column("required int32 a", [Page::plain(&[1])])
            .row_group([vec![Page::plain(&[2])]])
            .with("row_groups.1.num_rows", 0i64),
        &["row group 1"],
    );
}

#[test]
fn checksums_catch_a_change_in_any_page_and_say_which() {
    let mut random = Random(5);
    for name in ["indexed.pyarrow-v1.parquet", "indexed.pyarrow-v2.parquet"] {
        let original = File::testdata(name);
        for (leaf, column) in ["id", "city", "fare", "stops"].into_iter().enumerate() {
            let dictionaries = usize::from(column == "city");
            for (position, page) in original.pages(2, leaf).into_iter().enumerate() {
                let mut file = original.clone();
                file.data[page.body.start + random.below(page.body.len())] ^= 1 << random.below(8);
                let error = Reader::from_bytes(file.bytes())
                    .unwrap()
                    .scan()
                    .read()
                    .unwrap_err();
                mentions(&error, &["row group 2", column, "checksum"]);
                assert_eq!(error.kind(), ErrorKind::Corrupt);
                assert_eq!(error.place().page, position.checked_sub(dictionaries));
                assert_eq!(error.place().byte, Some(page.offset as u64));
            }
        }
    }
}

#[test]
fn checksums_can_be_turned_off() {
    // 0xcbf43926 is the published check value of CRC-32: that of the text "123456789".
    let page = |crc: u32| Page::plain(&[*b"123456789"]).with("crc", crc as i32);
    crate::check::reads(
        &File::column("required fixed(9) a", [page(0xcbf4_3926)]),
        "x313233343536373839",
    );
    let wrong = File::column("required fixed(9) a", [page(0xcbf4_3927)]);
    fails(&wrong, &["checksum"]);
    let reader = Reader::builder()
        .verify_checksums(false)
        .from_bytes(wrong.bytes())
        .unwrap();
    assert_eq!(rows(reader.scan()).unwrap(), ["x313233343536373839"]);
}
