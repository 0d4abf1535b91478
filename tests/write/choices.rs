//! Which encoding and codec a column gets.

use lath::{Batch, Codec, Column, Encoding, ErrorKind, WriterBuilder};

use crate::support::format::*;
use crate::support::{File, Random};
use crate::{single, uncompressed, written};

/// The encodings of a chunk's data pages, each run of them once. The footer must say the same.
fn encodings(file: &File, column: usize) -> Vec<i32> {
    let pages = file.pages(0, column);
    let of_pages: Vec<i32> = pages
        .iter()
        .filter_map(|page| page.header.get("data_page_header"))
        .map(|header| header.int("encoding") as i32)
        .collect();
    let stats = file
        .chunk(0, column)
        .items("meta_data.encoding_stats")
        .iter()
        .filter(|stats| stats.int("page_type") == DATA_PAGE.into());
    let runs: Vec<_> = stats
        .map(|stats| (stats.int("encoding") as i32, stats.int("count") as usize))
        .collect();
    assert_eq!(
        runs.iter()
            .flat_map(|&(encoding, count)| vec![encoding; count])
            .collect::<Vec<_>>(),
        of_pages
    );
    assert!(of_pages.iter().all(|&encoding| {
        file.chunk(0, column)
            .items("meta_data.encodings")
            .contains(&encoding.into())
    }));
    assert_eq!(
        pages.len() - of_pages.len(),
        usize::from(of_pages.contains(&RLE_DICTIONARY))
    );
    runs.into_iter().map(|run| run.0).collect()
}

fn chosen(
    column: impl Into<Column>,
    adjust: impl FnOnce(WriterBuilder) -> WriterBuilder,
) -> Vec<i32> {
    encodings(&written(&single(column), adjust), 0)
}

fn draws(count: usize, distinct: usize) -> Column {
    let mut random = Random(1);
    (0..count)
        .map(|_| Random(random.below(distinct) as u64).bits())
        .collect()
}

#[test]
fn values_that_repeat_get_a_dictionary_and_others_do_not() {
    assert_eq!(
        chosen(draws(40_000, 100), |settings| settings),
        [RLE_DICTIONARY]
    );
    assert_eq!(
        chosen(draws(40_000, usize::MAX), |settings| settings),
        [PLAIN]
    );
}

#[test]
fn repeats_that_the_first_page_only_hints_at_are_foreseen() {
    assert_eq!(
        chosen(draws(40_000, 60_000), |settings| settings),
        [RLE_DICTIONARY]
    );
    assert_eq!(chosen(draws(10_000, 60_000), |settings| settings), [PLAIN]);
}

#[test]
fn a_chunk_that_ends_soon_gets_no_dictionary_that_only_a_longer_one_would_repay() {
    assert_eq!(chosen(draws(20_000, 100_000), |settings| settings), [PLAIN]);
    assert_eq!(
        chosen(draws(100_000, 100_000), |settings| settings),
        [RLE_DICTIONARY]
    );
}

#[test]
fn the_choice_comes_close_to_the_smaller_of_a_dictionary_and_none() {
    let mut random = Random(1);
    let mut small = |below| {
        (0..4000)
            .map(|_| random.below(below) as i64)
            .collect::<Vec<_>>()
    };
    let columns: [Column; 8] = [
        draws(4000, 700),
        draws(4000, 5000),
        small(400).into(),
        small(5000).into(),
        small(900)
            .iter()
            .map(|user| format!("https://example.org/users/{user}"))
            .collect(),
        (0..4000i64).map(|row| row / 4).collect(),
        (0..4000).map(|row| Random(row % 900).bits()).collect(),
        (0..30_000).map(|row| Random(row % 9000).bits()).collect(),
    ];
    for (number, batch) in columns.map(single).into_iter().enumerate() {
        for codec in crate::codecs() {
            let settings = uncompressed(&batch).codec(codec);
            let size = |settings| crate::to_bytes(&settings, std::slice::from_ref(&batch)).len();
            let best = size(settings.clone().dictionary(true))
                .min(size(settings.clone().dictionary(false)));
            let chosen = size(settings);
            assert!(
                chosen * 100 <= best * 103,
                "column {number} in {codec:?} takes {chosen} bytes, not {best}"
            );
        }
    }
}

#[test]
fn the_choice_for_a_long_sample_depends_on_neither_batches_nor_threads() {
    // These lie on both sides of where a dictionary starts to pay, and of how far the writer looks ahead.
    for (rows, distinct) in [
        (16_000, 90_000),
        (16_000, 110_000),
        (30_000, 150_000),
        (49_151, 200_000),
        (49_152, 200_000),
    ] {
        let mut random = Random(1);
        let batch = single(
            (0..rows)
                .map(|_| format!("customer number {}", random.below(distinct)))
                .collect::<Column>(),
        );
        let parts: Vec<Batch> = (0..rows)
            .step_by(7001)
            .map(|row| batch.slice(row..rows.min(row + 7001)))
            .collect();
        let settings = uncompressed(&batch);
        assert!(
            crate::to_bytes(&settings.clone().threads(1), &[batch])
                == crate::to_bytes(&settings.threads(3), &parts)
        );
    }
}

#[test]
fn small_chunks_change_their_encoding_with_their_values() {
    let groups = [300, 300, usize::MAX, 300, 5].map(|distinct| single(draws(1000, distinct)));
    let file = File::parse(&crate::to_bytes(
        &uncompressed(&groups[0]).row_group_rows(1000),
        &groups,
    ));
    let has_dictionary = |group| {
        file.chunk(group, 0)
            .get("meta_data.dictionary_page_offset")
            .is_some()
    };
    assert_eq!(
        [0, 1, 2, 3, 4].map(has_dictionary),
        [true, true, false, true, true]
    );
}

#[test]
fn nulls_at_the_start_do_not_rule_out_a_dictionary() {
    let column: Column = (0..3000)
        .map(|row| (row >= 1000).then_some("late"))
        .collect();
    assert_eq!(
        chosen(column, |settings| settings.page_rows(1000)),
        [RLE_DICTIONARY]
    );
}

#[test]
fn a_dictionary_that_grows_too_large_gives_way_for_the_rest_of_its_chunk() {
    let column: Column = (0..4000usize)
        .map(|row| format!("{:1000}", row.saturating_sub(600)))
        .collect();
    assert_eq!(
        chosen(column.clone(), |settings| settings.page_rows(600)),
        [RLE_DICTIONARY, PLAIN]
    );
    let with_fallback = chosen(column, |settings| {
        settings.dictionary(true).encoding(Encoding::DeltaByteArray)
    });
    assert_eq!(with_fallback, [RLE_DICTIONARY, DELTA_BYTE_ARRAY]);
}

#[test]
fn booleans_never_get_a_dictionary() {
    assert_eq!(
        chosen([true; 100], |settings| settings
            .dictionary(true)
            .encoding(Encoding::RleDictionary)),
        [PLAIN]
    );
}

#[test]
fn compact_takes_the_smallest_encoding() {
    let compact = |settings: WriterBuilder| settings.compact(true);
    assert_eq!(
        chosen((0..5000i64).collect::<Column>(), compact),
        [DELTA_BINARY_PACKED]
    );
    assert_eq!(
        chosen(
            (0..5000)
                .map(|row| format!("https://example.org/{row}"))
                .collect::<Column>(),
            compact
        ),
        [DELTA_BYTE_ARRAY]
    );
    assert_eq!(chosen(draws(5000, 10), compact), [RLE_DICTIONARY]);
    assert_eq!(chosen([false; 5000], compact), [RLE]);
    if cfg!(feature = "zstd") {
        let mut random = Random(1);
        let readings: Column = (0..5000)
            .map(|_| 1000.0 + random.of_width(40) as f64 / 1e12)
            .collect();
        assert_eq!(
            chosen(readings, |settings| compact(settings).codec(Codec::Zstd(1))),
            [BYTE_STREAM_SPLIT]
        );
    }
}

#[test]
fn a_columns_own_setting_wins_and_covers_the_leaves_below_it() {
    let pair = Column::from(Batch::new([("x", [1, 1]), ("y", [2, 2])]).unwrap());
    let batch = Batch::new([
        ("id", Column::from([1, 2])),
        ("pair", pair),
        ("name", Column::from(["a", "b"])),
    ])
    .unwrap();
    let codec = *crate::codecs().last().unwrap();
    let file = written(&batch, |settings| {
        let settings = settings
            .column_encoding("pair", Encoding::ByteStreamSplit)
            .column_dictionary("pair.y", true);
        settings
            .encoding(Encoding::DeltaBinaryPacked)
            .column_codec("name", codec)
            .column_statistics("id", false)
    });
    assert_eq!(
        [0, 1, 2, 3].map(|leaf| encodings(&file, leaf)[0]),
        [
            DELTA_BINARY_PACKED,
            BYTE_STREAM_SPLIT,
            RLE_DICTIONARY,
            PLAIN
        ]
    );
    assert_eq!(
        [0, 3].map(|leaf| file.chunk(0, leaf).int("meta_data.codec") == 0),
        [true, codec == Codec::Uncompressed]
    );
    assert_eq!(
        [0, 3].map(|leaf| file.chunk(0, leaf).get("meta_data.statistics").is_some()),
        [false, true]
    );
}

#[test]
#[cfg(all(feature = "lz4", feature = "snappy"))]
fn the_default_is_snappy_and_lz4_is_the_raw_kind() {
    let batch = single([1]);
    let default = File::parse(&crate::to_bytes(
        &lath::Writer::builder(batch.schema().clone()),
        std::slice::from_ref(&batch),
    ));
    assert_eq!(default.chunk(0, 0).int("meta_data.codec"), SNAPPY.into());
    assert_eq!(
        written(&batch, |settings| settings.codec(Codec::Lz4))
            .chunk(0, 0)
            .int("meta_data.codec"),
        LZ4_RAW.into()
    );
}

#[test]
fn settings_that_make_no_sense_are_refused_at_the_start() {
    let settings = || uncompressed(&single([1.5]));
    for (settings, kind, words) in [
        (
            settings().encoding(Encoding::Alp),
            ErrorKind::Usage,
            "named for a column",
        ),
        (
            settings().encoding(Encoding::BitPacked),
            ErrorKind::Usage,
            "BIT_PACKED",
        ),
        (
            settings().column_encoding("a", Encoding::DeltaBinaryPacked),
            ErrorKind::Usage,
            "column \"a\"",
        ),
        (
            settings().column_codec("b", Codec::Uncompressed),
            ErrorKind::Schema,
            "no column \"b\"",
        ),
        (settings().codec(Codec::Gzip(10)), ErrorKind::Usage, "level"),
        (
            settings().bloom_filter("a", f64::NAN),
            ErrorKind::Usage,
            "between 0 and 1",
        ),
        (settings().page_rows(0), ErrorKind::Usage, "cannot be 0"),
        (
            settings().row_group_rows(0),
            ErrorKind::Usage,
            "cannot be 0",
        ),
    ] {
        let error = settings.from_writer(Vec::new()).unwrap_err();
        assert!(
            error.kind() == kind && error.to_string().contains(words),
            "{error:?}"
        );
    }
}

#[test]
fn the_largest_sizes_mean_no_limit() {
    let unlimited = |settings: WriterBuilder| {
        let settings = settings
            .page_rows(usize::MAX)
            .page_bytes(usize::MAX)
            .max_bound_bytes(usize::MAX);
        settings
            .row_group_rows(usize::MAX)
            .row_group_bytes(usize::MAX)
            .threads(usize::MAX)
    };
    assert_eq!(
        written(&single(draws(50_000, 9)), unlimited)
            .pages(0, 0)
            .len(),
        2
    );
}
