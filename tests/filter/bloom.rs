//! Bloom probes hash what the file stores, and a filter that cannot be used costs nothing but time.

use lath::{Decimal, ErrorKind, Presence, Pruning, Reader};

use crate::support::{File, Page, Thrift};
use crate::{is_pruned, open, passing, plan, testdata};

fn header() -> Thrift {
    let header = Thrift::new("BloomFilterHeader").with("numBytes", 128);
    ["algorithm.1", "hash.1", "compression.1"]
        .iter()
        .fold(header, |header, path| header.with(path, Thrift::unit()))
}

/// Adds a filter of four blocks, made as BloomFilter.md says, that holds the `stored` values.
fn with_bloom(mut file: File, header: Thrift, stored: &[&[u8]]) -> File {
    let salts = [
        0x47b6137bu32,
        0x44974d91,
        0x8824ad5b,
        0xa2b7289d,
        0x705495c7,
        0x2df1424b,
        0x9efc4947,
        0x5c6bfb31,
    ];
    let mut blocks = [[0u32; 8]; 4];
    for hash in stored
        .iter()
        .map(|value| twox_hash::XxHash64::oneshot(0, value))
    {
        for (word, salt) in blocks[(hash >> 62) as usize].iter_mut().zip(salts) {
            *word |= 1 << ((hash as u32).wrapping_mul(salt) >> 27);
        }
    }
    let offset = file.data.len() as i64;
    file.data.extend(
        header
            .bytes()
            .into_iter()
            .chain(blocks.concat().into_iter().flat_map(u32::to_le_bytes)),
    );
    file.with_chunks("bloom_filter_offset", offset)
}

/// A file of one value, which is stored as these bytes.
fn holding<const N: usize>(schema: &str, stored: [u8; N]) -> Reader {
    open(&with_bloom(
        File::column(schema, [Page::plain(&[stored])]),
        header(),
        &[&stored],
    ))
}

#[test]
fn a_value_is_hashed_as_its_column_stores_it() {
    let mut wide = [0xff; 20];
    wide[19] = 0x6a;
    for (file, present, absent) in [
        (
            holding("required int32 a (INT_8)", (-3i32).to_le_bytes()),
            "-3",
            "3",
        ),
        (
            holding("required int32 a (UINT_16)", 65_535i32.to_le_bytes()),
            "65535",
            "1",
        ),
        (
            holding("required int32 a (UINT_8)", (-1i32).to_le_bytes()),
            "255",
            "254",
        ),
        (
            holding("required int32 a (UINT_32)", [0xff; 4]),
            "4294967295",
            "1",
        ),
        (
            holding("required int64 a (UINT_64)", [0xff; 8]),
            "18446744073709551615",
            "4294967295",
        ),
        (
            holding("required int64 a", (-7i64).to_le_bytes()),
            "-7.0",
            "7",
        ),
        (
            holding("required float a", (-0.1f32).to_le_bytes()),
            "-0.1",
            "0.1",
        ),
        (
            holding("required int64 a (DECIMAL(5, 2))", (-150i64).to_le_bytes()),
            "-1.5",
            "-0.15",
        ),
        (
            holding("required fixed(3) a (DECIMAL(6, 2))", [0xff, 0xff, 0x6a]),
            "-1.5",
            "1.5",
        ),
        (
            holding("required fixed(20) a (DECIMAL(20, 2))", wide),
            "-1.5",
            "1.5",
        ),
        (
            holding("required fixed(20) a (DECIMAL(45, 2))", wide),
            "-1.5",
            "1.5",
        ),
        (
            holding("required int64 a (TIMESTAMP_MILLIS)", 1000i64.to_le_bytes()),
            "'1970-01-01 00:00:01'",
            "'1970-01-01'",
        ),
        (
            holding("required fixed(2) a", [0, 0xff]),
            "x'00ff'",
            "x'ff00'",
        ),
    ] {
        assert_eq!(
            passing(&file, &format!("a = {present}")).len(),
            1,
            "{}",
            file.schema()
        );
        assert_eq!(
            passing(&file, &format!("a in ({absent}, {present})")).len(),
            1
        );
        assert_eq!(
            plan(&file, &format!("a = {absent}")).skipped[0].by,
            Some(Pruning::BloomFilter),
            "{}",
            file.schema()
        );
    }
}

#[test]
fn both_zeros_are_probed_and_nan_never() {
    for zero in [0.0f64, -0.0] {
        let file = holding("required double a", zero.to_le_bytes());
        assert_eq!(
            (
                passing(&file, "a = 0.0").len(),
                passing(&file, "a = -0.0").len()
            ),
            (1, 1)
        );
    }
    let file = holding("required double a", 0xfff8_0000_0000_1234u64.to_le_bytes());
    assert_eq!(passing(&file, "a = nan"), ["NaN"]);
    assert!(is_pruned(&file, "a = 0"));
}

#[test]
fn a_decimal_of_any_length_is_never_called_absent() {
    let padded: &[u8] = &[0, 0, 5];
    let file = open(&with_bloom(
        File::column(
            "required binary a (DECIMAL(5, 0))",
            [Page::plain(&[padded])],
        ),
        header(),
        &[padded],
    ));
    assert_eq!(passing(&file, "a = 5"), ["5"]);
}

#[test]
fn a_bloom_filter_says_nothing_about_nulls_or_other_values() {
    let file = File::column(
        "optional binary a (UTF8)",
        [Page::plain(&["x"]).definitions(&[0, 1])],
    );
    let file = open(&with_bloom(file, header(), &[b"x"]));
    assert!(is_pruned(&file, "a in ('y', '')"));
    assert_eq!(passing(&file, "a = 'y' or a is null"), ["null"]);
    assert_eq!(passing(&file, "a != 'y'"), ["x"]);
    assert_eq!(file.probe("a", None::<&str>).unwrap(), [Presence::Maybe]);
}

#[test]
fn a_damaged_or_unknown_bloom_filter_is_passed_over() {
    let file = || File::column("required int32 a", [Page::plain(&[1])]);
    let empty = |header| with_bloom(file(), header, &[]);
    for damaged in [
        empty(header().with("numBytes", 100)),
        empty(header().with("numBytes", 0)),
        empty(header().with("numBytes", 1 << 30)),
        empty(header().with("hash", Thrift::unit().with("2", Thrift::unit()))),
        empty(header()).with_chunks("bloom_filter_length", 40),
        file().with_chunks("bloom_filter_offset", 4i64),
        file()
            .with_chunks("bloom_filter_offset", i64::MAX)
            .with_chunks("bloom_filter_length", i32::MAX),
    ] {
        assert_eq!(passing(&open(&damaged), "a = 1"), ["1"]);
        assert_eq!(
            open(&damaged)
                .bloom_filter(0, 0)
                .unwrap_err()
                .place()
                .column
                .as_deref(),
            Some("a")
        );
    }
}

#[test]
fn probes_give_three_answers_for_each_row_group() {
    let file = testdata("indexed.pyarrow-v1.parquet");
    let ids: Vec<i64> = file.read_column("id").unwrap();
    let mut maybes = 0;
    for (row, &id) in ids.iter().enumerate() {
        let answers = file.probe("id", id).unwrap();
        assert_eq!(answers[row / 250], Presence::Maybe);
        maybes += answers
            .iter()
            .filter(|&&answer| answer == Presence::Maybe)
            .count();
    }
    assert!(maybes < 1300, "{maybes}");
    assert_eq!(
        file.probe("city", "Atlantis").unwrap(),
        [Presence::Absent; 4]
    );
    assert_eq!(file.probe("stops", 1).unwrap(), [Presence::NoFilter; 4]);
}

#[test]
fn a_value_that_does_not_fit_is_an_error_and_never_absent() {
    let file = holding("required int32 a (UINT_8)", [7, 0, 0, 0]);
    assert_eq!(
        file.probe(
            "a",
            Decimal {
                unscaled: 70,
                scale: 1
            }
        )
        .unwrap(),
        [Presence::Maybe]
    );
    for value in ["263", "-1", "7.5"] {
        assert_eq!(file.probe("a", value).unwrap_err().kind(), ErrorKind::Value);
    }
    assert_eq!(
        file.probe("a", "seven").unwrap_err().kind(),
        ErrorKind::Schema
    );
    assert_eq!(
        holding("required fixed(2) a", [0, 1])
            .probe("a", b"abc")
            .unwrap_err()
            .kind(),
        ErrorKind::Value
    );
}
