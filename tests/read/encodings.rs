//! Each encoding on the spec's own examples, at every width, and in the loose forms that real writers produce.

use crate::check::{fails, open, reads};
use crate::support::encode::*;
use crate::support::format::*;
use crate::support::{File, Page, Random};

/// A column of dictionary indices whose entries are 0, 1, 2 and so on.
fn indices(entries: i32, count: usize, width: u8, runs: &[u8]) -> File {
    let dictionary = Page::dictionary(&(0..entries).collect::<Vec<_>>());
    File::column(
        "required int32 a",
        [
            dictionary,
            Page::encoded(RLE_DICTIONARY, count, [&[width], runs].concat()),
        ],
    )
}

fn one_page(schema: &str, encoding: i32, count: usize, bytes: impl Into<Vec<u8>>) -> File {
    File::column(schema, [Page::encoded(encoding, count, bytes)])
}

#[test]
fn bit_packed_runs_start_at_the_low_bit() {
    reads(
        &indices(8, 8, 3, &[0b11, 0b1000_1000, 0b1100_0110, 0b1111_1010]),
        "0 | 1 | 2 | 3 | 4 | 5 | 6 | 7",
    );
}

#[test]
fn dictionary_indices_are_read_at_every_width() {
    let mut random = Random(1);
    for width in 0..=32 {
        let entries = 1u64 << width.min(13);
        let packed: Vec<u64> = (0..1208).map(|_| random.bits() % entries).collect();
        let runs = [
            packed_run(width, &packed),
            repeated_run(width, entries - 1, 21),
            packed_run(width, &packed[..77]),
        ];
        let expected = [&packed[..], &[entries - 1; 21], &packed[..77]].concat();
        let page = Page::encoded(
            RLE_DICTIONARY,
            expected.len(),
            [vec![width as u8], runs.concat()].concat(),
        );
        let (narrow, wide): (Vec<u32>, Vec<u64>) =
            (0..entries).map(|entry| (entry as u32, entry)).unzip();
        let names: Vec<String> = wide.iter().map(u64::to_string).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let dictionaries = [
            Page::dictionary(&narrow),
            Page::dictionary(&wide),
            Page::dictionary(&names),
        ];
        let file = File::new(
            "required int32 a (UINT_32); required int64 b (UINT_64); required binary c (UTF8)",
        );
        let reader =
            open(&file.row_group(dictionaries.map(|dictionary| vec![dictionary, page.clone()])));
        let a = reader
            .read_column::<u32>("a")
            .unwrap()
            .into_iter()
            .map(u64::from)
            .collect();
        let c = reader
            .read_column::<String>("c")
            .unwrap()
            .iter()
            .map(|name| name.parse().unwrap())
            .collect();
        for found in [a, reader.read_column::<u64>("b").unwrap(), c] {
            assert_eq!(found, expected, "width {width}");
        }
    }
}

#[test]
fn the_last_bit_packed_run_may_stop_after_the_values_needed() {
    let cut = [0b11, 0b1000_1000, 0b1100_0110];
    reads(&indices(8, 5, 3, &cut), "0 | 1 | 2 | 3 | 4");
    fails(&indices(8, 6, 3, &cut), &["page 0"]);
    let two_groups_claimed = with_length(&[0b101, 0b101]);
    reads(
        &File::column(
            "optional int32 a",
            [Page::plain(&[1, 2]).encoded_definitions(3, two_groups_claimed)],
        ),
        "1 | null | 2",
    );
}

#[test]
fn runs_may_hold_more_than_the_page_needs() {
    reads(&indices(4, 3, 2, &repeated_run(2, 3, 1 << 30)), "3 | 3 | 3");
    // The spare values are past the dictionary, so they must not be looked up.
    reads(
        &indices(
            2,
            2,
            2,
            &[
                packed_run(2, &[1, 0, 3, 3, 3, 3, 3, 3]),
                packed_run(2, &[3; 256]),
            ]
            .concat(),
        ),
        "1 | 0",
    );
    for spare in [
        [packed_run(1, &[1, 0, 1, 1, 1, 1]), packed_run(1, &[1; 256])],
        [packed_run(1, &[1, 0, 1]), vec![0; 9]],
    ] {
        let page = Page::plain(&[1, 2]).encoded_definitions(3, with_length(&spare.concat()));
        reads(
            &File::column("optional int32 a", [page.clone(), page]),
            "1 | null | 2 | 1 | null | 2",
        );
    }
}

#[test]
fn width_zero_indices_may_lack_a_run_header() {
    for runs in [vec![], repeated_run(0, 0, 3), packed_run(0, &[0, 0, 0])] {
        reads(&indices(1, 3, 0, &runs), "0 | 0 | 0");
    }
}

#[test]
fn an_index_past_the_dictionary_is_an_error() {
    fails(
        &indices(3, 4, 2, &repeated_run(2, 3, 4)),
        &["page 0", "dictionary"],
    );
    fails(&indices(0, 1, 0, &repeated_run(0, 0, 1)), &["dictionary"]);
    for position in [0, 7, 511, 512, 999] {
        let mut values = vec![639; 1000];
        values[position] = 912;
        fails(
            &indices(640, 1000, 10, &packed_run(10, &values)),
            &["page 0", "912", "640"],
        );
    }
    fails(
        &indices(2, 1, 32, &packed_run(32, &[u32::MAX.into()])),
        &["dictionary"],
    );
    fails(&indices(2, 1, 33, &packed_run(33, &[1])), &["page 0"]);
    fails(
        &File::column("required int32 a", [Page::indices(1, &[0])]),
        &["dictionary"],
    );
}

#[test]
fn a_row_group_does_not_use_the_dictionary_of_the_one_before() {
    fails(
        &indices(2, 1, 1, &repeated_run(1, 1, 1)).row_group([vec![Page::indices(1, &[0])]]),
        &["row group 1", "dictionary"],
    );
}

#[test]
fn a_page_of_nulls_needs_no_value_bytes() {
    for (kind, encodings) in [
        ("boolean", &[PLAIN, RLE][..]),
        (
            "int32",
            &[
                PLAIN,
                RLE_DICTIONARY,
                DELTA_BINARY_PACKED,
                BYTE_STREAM_SPLIT,
            ],
        ),
        ("double", &[ALP]),
        (
            "binary",
            &[
                PLAIN,
                RLE_DICTIONARY,
                DELTA_LENGTH_BYTE_ARRAY,
                DELTA_BYTE_ARRAY,
            ],
        ),
    ] {
        for &encoding in encodings {
            let page = Page::encoded(encoding, 0, []).definitions(&[0, 0]);
            reads(
                &File::column(&format!("optional {kind} a"), [page.clone(), page.v2()]),
                "null | null | null | null",
            );
        }
    }
}

#[test]
fn a_dictionary_may_be_empty_or_unused() {
    let nulls = Page::indices(0, &[]).definitions(&[0]);
    reads(
        &File::column(
            "optional int32 a",
            [Page::dictionary::<i32>(&[]), nulls, Page::plain(&[1])],
        ),
        "null | 1",
    );
    reads(
        &File::column(
            "required int32 a",
            [Page::dictionary(&[8, 9]), Page::plain(&[1])],
        ),
        "1",
    );
}

#[test]
fn each_page_of_a_chunk_may_have_its_own_encoding() {
    let numbers = [
        Page::dictionary(&[1, 2]),
        Page::indices(1, &[0, 1]),
        Page::encoded(DELTA_BINARY_PACKED, 2, delta(&[3, 4])).v2(),
        Page::plain(&[5]),
        Page::encoded(BYTE_STREAM_SPLIT, 2, byte_stream_split(&[6, 7])),
        Page::indices(1, &[1]),
    ];
    reads(
        &File::column("optional int32 a", numbers),
        "1 | 2 | 3 | 4 | 5 | 6 | 7 | 2",
    );
    let strings = [
        Page::dictionary(&["from the dictionary"]),
        Page::indices(0, &[0]),
        Page::encoded(
            DELTA_BYTE_ARRAY,
            1,
            delta_strings(&[0], &["from a prefix page"]),
        ),
        Page::plain(&["from a plain page"]),
        Page::indices(0, &[0]),
    ];
    let expected = r#""from the dictionary" | "from a prefix page" | "from a plain page" | "from the dictionary""#;
    reads(&File::column("optional binary a (UTF8)", strings), expected);
}

#[test]
fn booleans_are_read_plain_run_length_encoded_or_from_a_dictionary() {
    let runs = with_length(&[repeated_run(1, 1, 2), packed_run(1, &[0, 1])].concat());
    let dictionary = Page::dictionary(&[[0b01u8]]).with("dictionary_page_header.num_values", 2);
    for pages in [
        vec![Page::encoded(PLAIN, 4, [0b1011])],
        vec![Page::encoded(RLE, 4, runs)],
        vec![dictionary, Page::indices(1, &[0, 0, 1, 0])],
    ] {
        let mut pages = pages.clone();
        let data = pages.pop().unwrap().definitions(&[1, 0, 1, 1, 1]);
        for data in [data.clone(), data.v2()] {
            reads(
                &File::column("optional boolean a", [&pages[..], &[data]].concat()),
                "true | null | true | false | true",
            );
        }
    }
}

#[test]
fn deltas_follow_the_specs_example() {
    // Block of 128 in 4 miniblocks, 8 values from 7; minimum delta -2; then 0 0 0 3 3 3 3 in two bits each.
    let bytes = [
        0x80,
        0x01,
        4,
        8,
        14,
        3,
        2,
        0,
        0,
        0,
        0b1100_0000,
        0b0011_1111,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    for schema in ["required int32 a", "required int64 a"] {
        reads(
            &one_page(schema, DELTA_BINARY_PACKED, 8, bytes),
            "7 | 5 | 3 | 1 | 2 | 3 | 4 | 5",
        );
        reads(
            &one_page(schema, DELTA_BINARY_PACKED, 1, [0x80, 0x01, 4, 1, 13]),
            "-7",
        );
    }
}

#[test]
fn unused_miniblocks_may_claim_any_width() {
    for junk in [1, 33, 255] {
        let lengths = delta_in_blocks(&[1, 3, 2], 128, 4, junk);
        reads(
            &one_page("required int32 a", DELTA_BINARY_PACKED, 3, lengths.clone()),
            "1 | 3 | 2",
        );
        let strings = [lengths, b"abcdef".into()].concat();
        reads(
            &one_page(
                "required binary a (UTF8)",
                DELTA_LENGTH_BYTE_ARRAY,
                3,
                strings,
            ),
            r#""a" | "bcd" | "ef""#,
        );
    }
}

#[test]
fn deltas_are_read_at_every_width_and_block_shape() {
    let mut random = Random(2);
    for width in 0..=64 {
        let (block, miniblocks) = [(128, 4), (128, 1), (256, 4), (384, 4), (2048, 8)][width % 5];
        let mut last = i64::MAX - 5;
        let steps = (0..700).map(|_| random.of_width(width) as i64 - i64::from(width < 64) * 3);
        let values: Vec<i64> = steps
            .map(|step| (last = last.wrapping_add(step), last).1)
            .collect();
        let page = Page::encoded(
            DELTA_BINARY_PACKED,
            700,
            delta_in_blocks(&values, block, miniblocks, 0),
        );
        let reader = open(
            &File::new("required int64 a; required int32 b")
                .row_group([vec![page.clone()], vec![page]]),
        );
        assert_eq!(
            reader.read_column::<i64>("a").unwrap(),
            values,
            "width {width}"
        );
        let narrowed: Vec<i32> = values.iter().map(|&value| value as i32).collect();
        assert_eq!(
            reader.read_column::<i32>("b").unwrap(),
            narrowed,
            "width {width}"
        );
    }
}

#[test]
fn a_delta_page_that_is_short_or_has_no_shape_is_an_error() {
    let good = delta(&[1, 900, 5, 70_000]);
    let no_miniblocks = vec![0x80, 0x01, 0, 4, 2, 0];
    let no_block = vec![0, 4, 4, 2, 0, 0, 0, 0, 0];
    let too_wide = [vec![0x80, 0x01, 4, 4, 2, 0, 65, 0, 0, 0], vec![0; 300]].concat();
    for bytes in [
        good[..14].to_vec(),
        delta(&[1, 2, 3]),
        no_miniblocks,
        no_block,
        too_wide,
    ] {
        fails(
            &one_page("required int64 a", DELTA_BINARY_PACKED, 4, bytes),
            &["page 0"],
        );
    }
}

#[test]
fn delta_strings_follow_the_specs_examples() {
    let text = "required binary a (UTF8)";
    let lengths = [delta(&[5, 5, 6, 6]), b"HelloWorldFoobarABCDEF".into()].concat();
    reads(
        &one_page(text, DELTA_LENGTH_BYTE_ARRAY, 4, lengths),
        r#""Hello" | "World" | "Foobar" | "ABCDEF""#,
    );
    let prefixes = [
        delta(&[0, 2, 0, 3]),
        delta(&[4, 2, 6, 5]),
        b"axislebabbleyhood".into(),
    ]
    .concat();
    reads(
        &one_page(text, DELTA_BYTE_ARRAY, 4, prefixes),
        r#""axis" | "axle" | "babble" | "babyhood""#,
    );
}

#[test]
fn a_prefix_may_come_from_the_page_before() {
    let page = |prefixes: &[i64], suffixes| {
        Page::encoded(
            DELTA_BYTE_ARRAY,
            prefixes.len(),
            delta_strings(prefixes, suffixes),
        )
    };
    let pages = [
        page(&[0, 2], &["axis", "le of a long cart"]),
        page(&[15, 1], &["bus", "b"]),
        page(&[2], &["c"]),
    ];
    let expected = r#""axis" | "axle of a long cart" | "axle of a long bus" | "ab" | "abc""#;
    reads(&File::column("required binary a (UTF8)", pages), expected);
}

#[test]
fn lengths_and_prefixes_with_no_bytes_behind_them_are_errors() {
    for (encoding, bytes) in [
        (DELTA_BYTE_ARRAY, delta_strings(&[1, 0], &["a", "b"])),
        (DELTA_BYTE_ARRAY, delta_strings(&[0, 2], &["a", "b"])),
        (DELTA_BYTE_ARRAY, delta_strings(&[0, -1], &["a", "b"])),
        (
            DELTA_LENGTH_BYTE_ARRAY,
            [delta(&[1, 9]), b"ab".into()].concat(),
        ),
        (
            DELTA_LENGTH_BYTE_ARRAY,
            [delta(&[2, -1]), b"ab".into()].concat(),
        ),
        (PLAIN, [plain(&["a"]), plain(&[u32::MAX])].concat()),
    ] {
        fails(
            &one_page("required binary a", encoding, 2, bytes),
            &["page 0"],
        );
    }
    fails(
        &one_page(
            "required fixed(2) a",
            DELTA_BYTE_ARRAY,
            2,
            delta_strings(&[0, 1], &["ab", "cd"]),
        ),
        &["page 0"],
    );
}

#[test]
fn an_encoding_that_does_not_suit_the_type_is_an_error() {
    for (kind, encoding) in [
        ("double", DELTA_BINARY_PACKED),
        ("int64", ALP),
        ("binary", BYTE_STREAM_SPLIT),
        ("int32", DELTA_BYTE_ARRAY),
    ] {
        fails(
            &one_page(
                &format!("required {kind} a"),
                encoding,
                1,
                [delta(&[0]), vec![0; 19]].concat(),
            ),
            &["page 0"],
        );
    }
}

#[test]
fn split_streams_are_as_long_as_the_values_that_are_present() {
    let spec = [
        0xaa, 0x00, 0xa3, 0xbb, 0x11, 0xb4, 0xcc, 0x22, 0xc5, 0xdd, 0x33, 0xd6,
    ];
    let page = Page::encoded(BYTE_STREAM_SPLIT, 3, spec).definitions(&[0, 1, 1, 0, 1]);
    let one_page = "null | xaabbccdd | x00112233 | null | xa3b4c5d6";
    reads(
        &File::column("optional fixed(4) a", [page.clone(), page.v2()]),
        &[one_page; 2].join(" | "),
    );
}

#[test]
fn legacy_bit_packed_levels_start_at_the_high_bit() {
    // The spec's example: the levels 0 to 7 in three bits each.
    let page = Page::plain(&[42])
        .encoded_definitions(8, [0b0000_0101, 0b0011_1001, 0b0111_0111])
        .with("data_page_header.definition_level_encoding", BIT_PACKED);
    let schema = "optional group g { ".repeat(6) + "optional int32 g" + &" }".repeat(6);
    let nested = |depth, value| "{g: ".repeat(depth) + value + &"}".repeat(depth);
    let expected: Vec<String> = (0..7)
        .map(|depth| nested(depth, "null"))
        .chain([nested(6, "42")])
        .collect();
    reads(&File::column(&schema, [page]), &expected.join(" | "));

    let page = Page::plain(&[1, 2, 3])
        .encoded_repetitions([0b0100_0000])
        .encoded_definitions(4, [0b1101_0000])
        .with("data_page_header.repetition_level_encoding", BIT_PACKED)
        .with("data_page_header.definition_level_encoding", BIT_PACKED);
    reads(
        &File::column("repeated int32 a", [page]).with("row_groups.0.num_rows", 3i64),
        "[1, 2] | [] | [3]",
    );
}

/// The worked example of the ALP specification: one vector of four doubles, the second an exception.
fn alp_example() -> Vec<u8> {
    let header = [0, 0, 10, 4, 0, 0, 0];
    let vector = [
        &[4, 3, 1, 0][..],
        &3335i64.to_le_bytes(),
        &[15],
        &pack(15, &[11665, 11665, 21665, 0]),
        &[1, 0],
    ];
    [
        &header[..],
        &4u32.to_le_bytes(),
        &vector.concat(),
        &0x7ff8_0000_0000_1234u64.to_le_bytes(),
    ]
    .concat()
}

#[test]
fn alp_follows_the_specs_example_and_keeps_a_nans_bits() {
    let file = one_page("required double a", ALP, 4, alp_example());
    reads(&file, "1500.0 | NaN | 2500.0 | 333.5");
    assert_eq!(
        open(&file).read_column::<f64>("a").unwrap()[1].to_bits(),
        0x7ff8_0000_0000_1234
    );
}

#[test]
fn alp_fields_out_of_range_are_errors() {
    let (mode, integers, vector_size, count, offset, exponent, factor, exceptions, width, position) =
        (0, 1, 2, 3, 7, 11, 12, 13, 23, 32);
    for (byte, value) in [
        (mode, 1),
        (integers, 1),
        (vector_size, 2),
        (vector_size, 16),
        (count, 3),
        (offset, 200),
        (exponent, 19),
        (factor, 19),
        (exceptions, 2),
        (width, 65),
        (position, 4),
    ] {
        let mut bytes = alp_example();
        bytes[byte] = value;
        fails(&one_page("required double a", ALP, 4, bytes), &["page 0"]);
    }
}

#[test]
fn runs_of_levels_of_every_length_follow_each_other_at_any_bit() {
    for seed in 0..40 {
        let (mut random, mut levels, mut runs) = (Random(seed), Vec::new(), Vec::new());
        while levels.len() < 6000 {
            let longest = random.pick(&[12, 40, 400]);
            let (len, level) = (1 + random.below(longest), random.bits() & 1);
            if random.below(2) == 0 {
                runs.extend(repeated_run(1, level, len));
                levels.extend(vec![level; len]);
            } else {
                let packed: Vec<u64> = (0..len.next_multiple_of(8))
                    .map(|_| random.bits() & 1)
                    .collect();
                runs.extend(packed_run(1, &packed));
                levels.extend(packed);
            }
        }
        let expected: Vec<Option<i32>> = levels
            .iter()
            .zip(0..)
            .map(|(&level, row)| (level == 1).then_some(row))
            .collect();
        let values: Vec<i32> = expected.iter().flatten().copied().collect();
        let page = Page::plain(&values).encoded_definitions(levels.len(), with_length(&runs));
        let found = open(&File::column("optional int32 a", [page]))
            .read_column::<Option<i32>>("a")
            .unwrap();
        assert_eq!(found, expected, "seed {seed}");
    }
}
