//! The bytes of levels and values, against the format's own rules and examples.

use lath::{Batch, Column, Encoding, Field, PageVersion, Schema, Type};

use crate::support::{File, Random};
use crate::{generate, single, written};

fn body(file: &File, column: usize, page: usize) -> &[u8] {
    &file.data[file.pages(0, column)[page].body.clone()]
}

fn encoded(column: impl Into<Column>, encoding: Encoding) -> Vec<u8> {
    let file = written(&single(column), |settings| {
        settings.column_encoding("a", encoding)
    });
    body(&file, 0, usize::from(encoding.is_dictionary())).to_vec()
}

#[test]
fn a_constant_column_has_a_run_header_at_width_zero() {
    assert_eq!(encoded(vec![7i64; 5], Encoding::RleDictionary), [0, 5 << 1]);
}

#[test]
fn indices_pack_as_in_the_formats_example() {
    assert_eq!(
        encoded((10..18).collect::<Vec<i32>>(), Encoding::RleDictionary),
        [3, 3, 0x88, 0xc6, 0xfa]
    );
}

#[test]
fn only_the_last_group_is_padded_and_nothing_follows_it() {
    let values = [vec![0, 1, 2, 3, 4], vec![4; 20], vec![1, 2, 1]].concat();
    let (first_group, repeat, last_group) = ([3, 0x88, 0x46, 0x92], [17 << 1, 4], [3, 0x51, 0, 0]);
    assert_eq!(
        encoded(values, Encoding::RleDictionary),
        [&[3][..], &first_group, &repeat, &last_group].concat()
    );
}

#[test]
fn a_repeat_straight_after_another_is_a_run_as_soon_as_that_pays() {
    let values = [
        (0..8).collect(),
        vec![0; 16],
        vec![1; 8],
        vec![2; 7],
        vec![3],
    ]
    .concat();
    let (first_group, repeats, last_group) = (
        [3, 0x88, 0xc6, 0xfa],
        [16 << 1, 0, 8 << 1, 1],
        [3, 0x92, 0x24, 0x69],
    );
    assert_eq!(
        encoded(values, Encoding::RleDictionary),
        [&[3][..], &first_group, &repeats, &last_group].concat()
    );
    let values = [(0..256).collect(), vec![7; 8], vec![9; 3], vec![5; 4]].concat();
    assert!(encoded(values, Encoding::RleDictionary).ends_with(&[8 << 1, 7, 3 << 1, 9, 4 << 1, 5]));
}

#[test]
fn a_run_may_start_and_end_anywhere() {
    let mut random = Random(1);
    let runs = (0..300)
        .flat_map(|_| vec![random.below(50) as u32 * 9; [1, 15, 63, 64, 200][random.below(5)]]);
    let (numbers, names) = (
        runs.collect::<Vec<_>>(),
        (0..450).map(|number| format!("customer number {number}")),
    );
    let shared = names
        .collect::<Column>()
        .take(&numbers.clone().into())
        .unwrap();
    encoded(numbers, Encoding::RleDictionary);
    encoded(shared, Encoding::RleDictionary);
}

/// With so many of one length and prefix, some share their 32 bits of hash too.
#[test]
fn long_entries_are_distinct_and_in_the_order_first_seen() {
    let entry = |number: usize| format!("same{number:09}");
    let column: Column = (0..250_000).chain(0..50_000).map(entry).collect();
    let file = written(&single(column), |settings| {
        settings
            .dictionary(true)
            .page_rows(1 << 20)
            .page_bytes(1 << 30)
    });
    let expected: String = (0..250_000)
        .map(|number| format!("\x0d\0\0\0{}", entry(number)))
        .collect();
    assert!(body(&file, 0, 0) == expected.as_bytes());
}

#[test]
fn booleans_pack_lowest_bit_first_and_their_runs_have_a_length() {
    let values = [true, false, true, true, false, false, false, false, true];
    assert_eq!(encoded(values, Encoding::Plain), [0b1101, 1]);
    assert_eq!(encoded(values, Encoding::Rle), [3, 0, 0, 0, 5, 0b1101, 1]);
    assert_eq!(encoded([true; 40], Encoding::Rle), [2, 0, 0, 0, 80, 1]);
}

/// A block of 256 values in four miniblocks.
const DELTA_HEADER: [u8; 3] = [0x80, 2, 4];

#[test]
fn deltas_are_as_in_the_formats_example_with_zero_padding() {
    let start = [
        &DELTA_HEADER[..],
        &[8, 14, 3],
        &[2, 0, 0, 0],
        &[0b1100_0000, 0b11_1111],
    ]
    .concat();
    assert_eq!(
        encoded([7, 5, 3, 1, 2, 3, 4, 5], Encoding::DeltaBinaryPacked),
        [start, vec![0; 14]].concat()
    );
}

#[test]
fn deltas_of_32_bits_wrap_at_32_bits() {
    // The differences wrap to -1, 1 and -1, and so take two bits.
    let bytes = encoded(
        [i32::MIN, i32::MAX, i32::MIN, i32::MAX],
        Encoding::DeltaBinaryPacked,
    );
    assert_eq!(bytes[9..15], [1, 2, 0, 0, 0, 0b1000]);
}

#[test]
fn a_page_of_nulls_still_has_its_encodings_header() {
    let (levels, none) = ([2, 0, 0, 0, 4, 0], [&DELTA_HEADER[..], &[0, 0]].concat());
    assert_eq!(
        encoded([None::<i64>; 2], Encoding::DeltaBinaryPacked),
        [&levels[..], &none].concat()
    );
    assert_eq!(
        encoded([None::<&str>; 2], Encoding::DeltaLengthByteArray),
        [&levels[..], &none].concat()
    );
    assert_eq!(
        encoded([None::<&str>; 2], Encoding::DeltaByteArray),
        [&levels[..], &none, &none].concat()
    );
    assert_eq!(
        encoded([None::<f64>; 2], Encoding::Alp),
        [&levels[..], &[0, 0, 10, 0, 0, 0, 0]].concat()
    );
}

#[test]
fn byte_arrays_are_as_in_the_formats_examples() {
    assert_eq!(
        encoded(["Hi", "", "thirteen byte"], Encoding::Plain),
        b"\x02\0\0\0Hi\0\0\0\0\x0d\0\0\0thirteen byte"
    );
    assert!(
        encoded(
            ["Hello", "World", "Foobar", "ABCDEF"],
            Encoding::DeltaLengthByteArray
        )
        .ends_with(b"HelloWorldFoobarABCDEF")
    );
    assert!(
        encoded(
            ["axis", "axle", "babble", "babyhood"],
            Encoding::DeltaByteArray
        )
        .ends_with(b"axislebabbleyhood")
    );
}

#[test]
fn byte_streams_are_as_in_the_formats_example() {
    let values = [
        [0xaa, 0xbb, 0xcc, 0xdd],
        [0x00, 0x11, 0x22, 0x33],
        [0xa3, 0xb4, 0xc5, 0xd6],
    ]
    .map(f32::from_le_bytes);
    let streams = [
        0xaa, 0x00, 0xa3, 0xbb, 0x11, 0xb4, 0xcc, 0x22, 0xc5, 0xdd, 0x33, 0xd6,
    ];
    assert_eq!(encoded(values, Encoding::ByteStreamSplit), streams);
}

#[test]
fn alp_is_as_in_the_formats_example() {
    let bytes = encoded([1500.0, f64::NAN, 2500.0, 333.5], Encoding::Alp);
    let (header, vector) = bytes.split_at(11);
    assert_eq!(header, [0, 0, 10, 4, 0, 0, 0, 4, 0, 0, 0]);
    assert_eq!(vector[0] - vector[1], 1, "values are scaled by ten");
    let packed: u64 = 11665 | 11665 << 15 | 21665 << 30;
    let parts: [&[u8]; 6] = [
        &[1, 0],
        &3335u64.to_le_bytes(),
        &[15],
        &packed.to_le_bytes(),
        &[1, 0],
        &f64::NAN.to_le_bytes(),
    ];
    assert_eq!(vector[2..], parts.concat());
}

#[test]
fn alp_keeps_the_bits_of_every_float() {
    let odd = [
        -0.0,
        f64::INFINITY,
        f64::MIN_POSITIVE,
        1.0 / 3.0,
        9.3e18,
        -9.3e18,
        2.2e9,
        -2.2e9,
        f64::from_bits(u64::MAX),
    ];
    let doubles: Vec<f64> = (0..20_000)
        .map(|row| odd.get(row % 97).copied().unwrap_or(row as f64 / 100.0))
        .collect();
    encoded(
        doubles
            .iter()
            .map(|&value| value as f32)
            .collect::<Column>(),
        Encoding::Alp,
    );
    encoded(doubles, Encoding::Alp);
}

#[test]
fn nested_lists_have_the_levels_that_the_format_defines() {
    let rows = vec![
        Some(vec![Some(vec![Some(1), None]), Some(vec![]), None]),
        None,
        Some(vec![]),
        Some(vec![Some(vec![Some(2)])]),
    ];
    let file = written(&single(rows), |settings| {
        settings.page_version(PageVersion::V2).dictionary(false)
    });
    let pack = |levels: [u32; 7], width: usize| {
        let word = levels
            .iter()
            .rev()
            .fold(0, |word, level| word << width | level);
        [&[3], &word.to_le_bytes()[..width]].concat()
    };
    let values = vec![1, 0, 0, 0, 2, 0, 0, 0];
    assert_eq!(
        body(&file, 0, 0),
        [
            pack([0, 2, 1, 1, 0, 0, 0], 2),
            pack([5, 4, 3, 2, 0, 1, 5], 3),
            values
        ]
        .concat()
    );
}

#[test]
fn small_integers_are_widened_and_wide_decimals_are_big_endian() {
    assert_eq!(encoded([-2i8], Encoding::Plain), [0xfe, 0xff, 0xff, 0xff]);
    assert_eq!(encoded([0xfffeu16], Encoding::Plain), [0xfe, 0xff, 0, 0]);
    let decimal = Column::from(["-2.58"])
        .cast(&Type::Decimal {
            precision: 19,
            scale: 2,
        })
        .unwrap();
    assert_eq!(
        encoded(decimal, Encoding::Plain),
        [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xfe, 0xfe]
    );
}

#[test]
fn no_encoder_starts_again_at_a_new_batch() {
    let fields = [Type::Bool, Type::Float32, Type::Int64, Type::String]
        .map(|ty| Field::optional(ty.name(), ty));
    let batch = generate::batch(&mut Random(5), &Schema::new(fields), 2100);
    for encoding in [
        Encoding::Plain,
        Encoding::Rle,
        Encoding::ByteStreamSplit,
        Encoding::DeltaByteArray,
    ] {
        let settings = crate::uncompressed(&batch).encoding(encoding);
        let whole = crate::to_bytes(&settings, std::slice::from_ref(&batch));
        for rows in [1, 3, 7, 1001] {
            let batches: Vec<Batch> = (0..2100)
                .step_by(rows)
                .map(|at| batch.slice(at..2100.min(at + rows)))
                .collect();
            assert!(
                crate::to_bytes(&settings, &batches) == whole,
                "{encoding} in batches of {rows}"
            );
        }
    }
}
