//! Bounds, counts, the column index and bloom filters.

use lath::{Column, Field, Interval, Schema, Type, WriterBuilder};

use crate::support::{File, Index, Random, Thrift};
use crate::{generate, single, written};

fn statistics(
    column: impl Into<Column>,
    adjust: impl FnOnce(WriterBuilder) -> WriterBuilder,
) -> Thrift {
    written(&single(column), adjust)
        .chunk(0, 0)
        .get("meta_data.statistics")
        .unwrap()
        .clone()
}

fn bounds_in(statistics: &Thrift) -> Option<[Vec<u8>; 2]> {
    statistics
        .get("min_value")
        .map(|_| ["min_value", "max_value"].map(|name| statistics.binary(name).to_vec()))
}

/// The bounds, which must be the same from one page and from many, and with a dictionary and without.
#[track_caller]
fn bounds(column: impl Into<Column>) -> Option<[Vec<u8>; 2]> {
    let column = column.into();
    let all = [(1, false), (1, true), (99, false), (99, true)].map(|(rows, dictionary)| {
        bounds_in(&statistics(column.clone(), |settings| {
            settings
                .page_rows(rows)
                .dictionary(dictionary)
                .max_bound_bytes(6)
        }))
    });
    assert!(all.iter().all(|bounds| *bounds == all[0]), "{all:?}");
    all[0].clone()
}

fn pair(min: impl AsRef<[u8]>, max: impl AsRef<[u8]>) -> Option<[Vec<u8>; 2]> {
    Some([min.as_ref().to_vec(), max.as_ref().to_vec()])
}

fn cast(values: impl Into<Column>, ty: Type) -> Column {
    values.into().cast(&ty).unwrap()
}

#[test]
fn integers_compare_by_their_sign_and_have_their_physical_width() {
    assert_eq!(
        bounds([Some(3i8), None, Some(-2)]),
        pair((-2i32).to_le_bytes(), 3i32.to_le_bytes())
    );
    assert_eq!(
        bounds([u32::MAX, 1, 5]),
        pair(1u32.to_le_bytes(), [0xff; 4])
    );
    assert_eq!(
        bounds([u64::MAX, 1, 5]),
        pair(1u64.to_le_bytes(), [0xff; 8])
    );
    assert_eq!(
        bounds([i64::MAX, 0, i64::MIN]),
        pair(i64::MIN.to_le_bytes(), i64::MAX.to_le_bytes())
    );
    assert_eq!(bounds([Some(true), None]), pair([1], [1]));
    assert_eq!(bounds([true, false]), pair([0], [1]));
}

#[test]
fn decimals_compare_as_signed_numbers() {
    let column = cast(
        ["1", "-256", "300", "-1"],
        Type::Decimal {
            precision: 38,
            scale: 0,
        },
    );
    assert_eq!(
        bounds(column),
        pair((-256i128).to_be_bytes(), 300i128.to_be_bytes())
    );
}

#[test]
fn nan_is_counted_and_left_out_and_a_zero_stands_for_both() {
    assert_eq!(
        bounds([f64::NAN, -1.5, -f64::NAN, -3.0]),
        pair((-3f64).to_le_bytes(), (-1.5f64).to_le_bytes())
    );
    assert_eq!(
        bounds([0f32, f32::INFINITY]),
        pair((-0f32).to_le_bytes(), f32::INFINITY.to_le_bytes())
    );
    assert_eq!(
        bounds([-0f64]),
        pair((-0f64).to_le_bytes(), 0f64.to_le_bytes())
    );
    assert_eq!(
        bounds(cast([-2.0, f32::NAN, -0.0, -1.0], Type::Float16)),
        pair([0, 0xc0], [0, 0])
    );
    assert_eq!(bounds([f32::NAN]), None);
    for (column, nans) in [
        (
            Column::from([Some(f32::NAN), None, Some(1.0), Some(-f32::NAN)]),
            2,
        ),
        (Column::from([1.0]), 0),
    ] {
        assert_eq!(
            statistics(column, |settings| settings).int("nan_count"),
            nans
        );
    }
}

#[test]
fn text_compares_by_unsigned_bytes() {
    assert_eq!(bounds(["é", "z", "", "a"]), pair("", "é"));
    assert_eq!(bounds(["a\0\0", "a", "a\0"]), pair("a", "a\0\0"));
    assert_eq!(bounds(["abcde", "abcdf", "abcdd"]), pair("abcdd", "abcdf"));
}

#[test]
fn values_that_share_their_first_bytes_are_bounded_in_any_order() {
    let values = [
        "", "\0", "abc", "abc\0", "abc\0\0", "abc\0a", "abcd", "abcd\0", "abcdz",
    ];
    let mut random = Random(1);
    for _ in 0..200 {
        let picked = [(); 4].map(|()| random.pick(&values));
        assert_eq!(
            bounds(picked),
            pair(picked.iter().min().unwrap(), picked.iter().max().unwrap()),
            "{picked:?}"
        );
    }
}

#[test]
fn long_bounds_are_cut_outward_and_stay_valid_text() {
    assert_eq!(bounds(["abcdefgh"]), pair("abcdef", "abcdeg"));
    assert_eq!(bounds(["abcdeé"]), pair("abcde", "abcdf"));
    assert_eq!(bounds(["abcde\x7f!"]), pair("abcde\x7f", "abcdf"));
    assert_eq!(bounds(["ab\u{10ffff}!"]), pair("ab\u{10ffff}", "ac"));
    assert_eq!(bounds(["abc\u{d7ff}!"]), pair("abc\u{d7ff}", "abc\u{e000}"));
    assert_eq!(
        bounds([vec![1u8, 0xff, 0xff, 0xff, 0xff, 0xff, 0]]),
        pair([1, 0xff, 0xff, 0xff, 0xff, 0xff], [2])
    );
    let flags = statistics(["a", &"z".repeat(65)], |settings| settings);
    assert_eq!(flags.binary("max_value").len(), 64);
    assert_eq!(
        [
            flags.get("is_min_value_exact"),
            flags.get("is_max_value_exact")
        ],
        [Some(&true.into()), Some(&false.into())]
    );
}

#[test]
fn a_bound_that_cannot_be_cut_or_has_no_order_is_left_out() {
    assert_eq!(bounds([vec![1u8], vec![0xff; 7]]), None);
    assert_eq!(bounds(cast(["1", "[1, 2, 3]"], Type::Json)), None);
    assert_eq!(bounds(cast([vec![1u8; 7]], Type::FixedBinary(7))), None);
    assert_eq!(
        bounds([Interval {
            months: 1,
            days: 2,
            millis: 3
        }]),
        None
    );
    assert_eq!(
        bounds([lath::Int96 {
            day: 1,
            nanos_of_day: 2
        }]),
        None
    );
    assert_eq!(
        bounds(cast([vec![1u8]], Type::Geometry { crs: None })),
        None
    );
}

#[test]
fn every_leaf_has_an_order_and_a_count_of_nulls() {
    let types = generate::primitive_types().into_iter().enumerate();
    let schema = Schema::new(types.map(|(index, ty)| Field::optional(format!("c{index}"), ty)));
    let batch = generate::batch(&mut Random(3), &schema, 50);
    let file = written(&batch, |settings| settings.page_rows(16));
    for (leaf, column) in batch.columns().iter().enumerate() {
        assert!(
            file.footer
                .get(&format!("column_orders.{leaf}.TYPE_ORDER"))
                .is_some()
        );
        assert_eq!(
            file.chunk(0, leaf).int("meta_data.statistics.null_count"),
            column.null_count() as i64
        );
    }
}

#[test]
fn each_page_has_its_own_bounds() {
    let schema = Schema::new([Field::optional("a", Type::String)]);
    for seed in 0..40 {
        let batch = generate::batch(&mut Random(seed), &schema, 300);
        let file = written(&batch, |settings| {
            settings
                .page_rows(70)
                .dictionary(seed % 2 == 0)
                .max_bound_bytes(1000)
        });
        let index = file.index(0, 0, Index::Column);
        for (page, rows) in batch.columns()[0]
            .to_vec::<Option<&str>>()
            .unwrap()
            .chunks(70)
            .enumerate()
        {
            let values = rows.iter().flatten();
            assert_eq!(
                index.binary(&format!("min_values.{page}")),
                values.clone().min().unwrap_or(&"").as_bytes()
            );
            assert_eq!(
                index.binary(&format!("max_values.{page}")),
                values.clone().max().unwrap_or(&"").as_bytes()
            );
            assert_eq!(
                index.items("null_pages")[page],
                (values.clone().count() == 0).into()
            );
            assert_eq!(
                index.int(&format!("null_counts.{page}")),
                (rows.len() - values.count()) as i64
            );
        }
    }
}

#[test]
fn the_order_of_pages_is_stated() {
    let order = |values: [Option<i32>; 4]| {
        written(&single(values), |settings| settings.page_rows(1))
            .index(0, 0, Index::Column)
            .int("boundary_order")
    };
    assert_eq!(order([Some(-1), None, Some(1), Some(1)]), 1);
    assert_eq!(order([Some(1), None, Some(-1), Some(-1)]), 2);
    assert_eq!(order([Some(1), Some(3), None, Some(2)]), 0);
}

#[test]
fn a_page_of_only_nan_costs_the_column_index_and_nothing_else() {
    let file = written(&single([1.0, f64::NAN]), |settings| settings.page_rows(1));
    assert_eq!(file.chunk(0, 0).get("column_index_offset"), None);
    assert_eq!(
        file.index(0, 0, Index::Offset)
            .items("page_locations")
            .len(),
        2
    );
    assert_eq!(
        file.chunk(0, 0).binary("meta_data.statistics.max_value"),
        1f64.to_le_bytes()
    );
}

fn bloom_filter(file: &File, leaf: usize) -> &[u8] {
    let bytes = &file.data[file.chunk(0, leaf).int("meta_data.bloom_filter_offset") as usize..];
    let (header, start) = Thrift::parse("BloomFilterHeader", bytes);
    assert_eq!(
        start as i64 + header.int("numBytes"),
        file.chunk(0, leaf).int("meta_data.bloom_filter_length")
    );
    assert!((header.int("numBytes") as u64).is_power_of_two());
    &bytes[start..][..header.int("numBytes") as usize]
}

/// The look-up as the format describes it.
fn may_hold(filter: &[u8], value: &[u8]) -> bool {
    let salts = [
        0x47b6137b,
        0x44974d91,
        0x8824ad5b,
        0xa2b7289d,
        0x705495c7,
        0x2df1424b,
        0x9efc4947,
        0x5c6bfb31u32,
    ];
    let hash = twox_hash::XxHash64::oneshot(0, value);
    let block = &filter[32 * (((hash >> 32) * (filter.len() as u64 / 32)) >> 32) as usize..];
    let is_set = |(word, salt): (&[u8; 4], u32)| {
        u32::from_le_bytes(*word) >> ((hash as u32).wrapping_mul(salt) >> 27) & 1 == 1
    };
    block.as_chunks().0.iter().zip(salts).all(is_set)
}

#[test]
fn a_bloom_filter_holds_the_values_before_and_after_a_dictionary_gives_way() {
    let values: Vec<String> = (0..4000).map(|row| format!("{row:1000}")).collect();
    let file = written(&single(values.clone()), |settings| {
        settings.dictionary(true).bloom_filter("a", 0.01)
    });
    assert_eq!(file.chunk(0, 0).items("meta_data.encoding_stats").len(), 3);
    let filter = bloom_filter(&file, 0);
    assert!(
        values
            .iter()
            .all(|value| may_hold(filter, value.as_bytes()))
    );
}

#[test]
fn a_bloom_filter_is_sized_by_its_distinct_values_and_keeps_its_rate() {
    for (distinct, dictionary, size) in [
        (4, false, 32),
        (4, true, 32),
        (5000, false, 8192),
        (7000, true, 16384),
    ] {
        let column: Column = (0..30_000).map(|row| (row % distinct) as i16).collect();
        let file = written(&single(column), |settings| {
            settings.dictionary(dictionary).bloom_filter("a", 0.01)
        });
        let filter = bloom_filter(&file, 0);
        assert_eq!(
            filter.len(),
            size,
            "the format's table gives 10.5 bits a value for 1%"
        );
        assert!((0..distinct).all(|value: i32| may_hold(filter, &value.to_le_bytes())));
        assert!(
            (distinct..distinct + 20_000)
                .filter(|value| may_hold(filter, &value.to_le_bytes()))
                .count()
                <= 200
        );
    }
}
