//! Chunk statistics and dictionaries prune only on proof, however their writer got them wrong.

use lath::{Distrust, ErrorKind, Pruning, Reader, Value};

use crate::support::format::{DATA_PAGE, DICTIONARY_PAGE, PLAIN, RLE_DICTIONARY};
use crate::support::{File, Page, Thrift};
use crate::{bounded, expr, is_pruned, only, open, ordered, passing, plan};

fn distrust(file: &Reader) -> Option<Distrust> {
    file.metadata().statistics(0, 0).unwrap().distrust
}

fn doubles(values: &[f64], min: f64, max: f64) -> File {
    bounded(
        File::column("required double a", [Page::plain(values)]),
        min.to_le_bytes(),
        max.to_le_bytes(),
    )
}

fn one_to_three() -> File {
    let file = File::column(
        "optional int32 a",
        [Page::plain(&[1, 3]).definitions(&[1, 0, 1])],
    );
    bounded(file, 1i32.to_le_bytes(), 3i32.to_le_bytes())
}

#[test]
fn bounds_rule_out_row_groups_and_spare_the_test_of_rows() {
    let file = open(&bounded(
        File::column("required int32 a", [Page::plain(&[1, 3])]),
        1i32.to_le_bytes(),
        3i32.to_le_bytes(),
    ));
    for filter in [
        "a > 3",
        "a < 1",
        "a in (0, 4)",
        "not a between 1 and 3",
        "a = 0 or a >= 3.5",
    ] {
        assert!(is_pruned(&file, filter), "{filter}");
        assert_eq!(plan(&file, filter).skipped[0].by, Some(Pruning::Statistics));
    }
    assert_eq!(plan(&file, "a is null or a = 1.5").skipped[0].by, None);
    assert!(!plan(&file, "a between 1 and 3").row_groups[0].filtered);
    assert!(plan(&file, "a >= 3").row_groups[0].filtered);
}

#[test]
fn nan_may_lie_outside_the_bounds_unless_none_is_counted() {
    let file = open(&doubles(&[3.0, f64::NAN, 3.0], 3.0, 3.0));
    for filter in ["a != 3", "a > 3", "a = nan", "not a <= 3"] {
        assert_eq!(passing(&file, filter), ["NaN"]);
    }
    assert_eq!(passing(&file, "a = 3"), ["3.0", "3.0"]);
    assert!(is_pruned(&file, "a < 3") && is_pruned(&file, "a = 4"));
    assert!(is_pruned(
        &open(&doubles(&[3.0], 3.0, 3.0).with_chunks("statistics.nan_count", 0i64)),
        "a != 3"
    ));
}

#[test]
fn a_nan_bound_is_ignored_except_under_the_total_order() {
    assert_eq!(
        passing(
            &open(&doubles(&[f64::NAN, 1.0], f64::NAN, f64::NAN)),
            "a = 1"
        ),
        ["1.0"]
    );
    let half = open(&doubles(&[1.0, f64::NAN, 7.0], 1.0, f64::NAN));
    assert_eq!(passing(&half, "a = 7"), ["7.0"]);
    assert!(is_pruned(&half, "a < 1"));

    let only_nan = open(&ordered(
        doubles(&[-f64::NAN, f64::NAN], -f64::NAN, f64::NAN),
        "IEEE_754_TOTAL_ORDER",
    ));
    assert!(is_pruned(&only_nan, "a <= inf"));
    assert_eq!(passing(&only_nan, "a = nan").len(), 2);
}

#[test]
fn bounds_of_either_zero_cover_both() {
    let file = open(&doubles(&[-0.0, 0.0], 0.0, -0.0));
    for filter in ["a = 0", "a = -0.0", "a >= 0", "a <= -0.0"] {
        assert_eq!(passing(&file, filter), ["-0.0", "0.0"]);
    }
    assert!(is_pruned(&file, "a < 0"));
}

#[test]
fn deprecated_bounds_count_only_for_signed_types() {
    let deprecated = |file: File, min: &[u8], max: &[u8]| {
        open(&ordered(
            file.with_chunks("statistics.min", min)
                .with_chunks("statistics.max", max),
            "TYPE_ORDER",
        ))
    };
    // By signed bytes "aé" comes first, though it is the greatest. The bounds still look as if they were in order.
    let text = deprecated(
        File::column(
            "required binary a (UTF8)",
            [Page::plain(&["aé", "aa", "b"])],
        ),
        "aé".as_bytes(),
        b"b",
    );
    assert_eq!(
        (passing(&text, "a = 'aa'").len(), distrust(&text)),
        (1, Some(Distrust::Order))
    );
    let unsigned = deprecated(
        File::column("required int32 a (UINT_32)", [Page::plain(&[1])]),
        &[1, 0, 0, 0],
        &[1, 0, 0, 0],
    );
    assert!(!is_pruned(&unsigned, "a = 2"));
    let signed = deprecated(
        File::column("required int32 a", [Page::plain(&[1])]),
        &[1, 0, 0, 0],
        &[1, 0, 0, 0],
    );
    assert!(is_pruned(&signed, "a = 2"));
}

#[test]
fn bounds_in_an_unknown_or_undefined_order_prove_nothing() {
    let text = bounded(
        File::column("required binary a (UTF8)", [Page::plain(&["b"])]),
        "b",
        "b",
    );
    assert!(is_pruned(&open(&text), "a = 'c'"));
    assert!(!is_pruned(
        &open(&text.clone().without("column_orders")),
        "a = 'c'"
    ));
    assert!(!is_pruned(&open(&ordered(text, "9")), "a = 'c'"));
    assert!(is_pruned(
        &open(&one_to_three().without("column_orders")),
        "a = 4"
    ));
    assert!(!is_pruned(&open(&ordered(one_to_three(), "9")), "a = 4"));
    assert!(!is_pruned(
        &open(&ordered(one_to_three(), "IEEE_754_TOTAL_ORDER")),
        "a = 4"
    ));
    // An annotation that is not understood may have an order of its own.
    assert!(!is_pruned(
        &open(&one_to_three().with("schema.1.logicalType.99", Thrift::unit())),
        "a = 4"
    ));
    let interval = bounded(
        File::column("required fixed(12) a (INTERVAL)", [Page::plain(&[[0; 12]])]),
        [0; 12],
        [0; 12],
    );
    assert!(!is_pruned(&open(&interval), "a = 'P1D'"));
}

#[test]
fn the_chunk_bounds_of_early_polars_count_only_for_signed_integers() {
    // Each is what Polars makes of the bounds of these two pages.
    let text = File::column(
        "required binary a (UTF8)",
        [Page::plain(&["ab"]), Page::plain(&["a"])],
    );
    let unsigned = File::column(
        "required int32 a (UINT_32)",
        [Page::plain(&[1, -1]), Page::plain(&[2, 5])],
    );
    let decimal = File::column(
        "required fixed(1) a (DECIMAL(2, 0))",
        [Page::plain(&[[0xfb], [7]]), Page::plain(&[[1]])],
    );
    for (file, filter) in [
        (bounded(text, "ab", "ab"), "a = 'a'"),
        (
            bounded(unsigned, 1i32.to_le_bytes(), 5i32.to_le_bytes()),
            "a > 5",
        ),
        (bounded(decimal, [1], [7]), "a < 0"),
        (doubles(&[1.0, f64::NAN, 2.0], 1.0, 1.0), "a = 2"),
    ] {
        let by = |writer| open(&file.clone().with("created_by", writer));
        for writer in ["Polars", "Polars (python) version 2.0.0 (build 0)"] {
            assert_eq!(
                (passing(&by(writer), filter).len(), distrust(&by(writer))),
                (1, Some(Distrust::Writer))
            );
        }
        assert_eq!(
            distrust(&by("Polars (python) version 2.1.0 (build 0)")),
            None
        );
    }
    assert!(is_pruned(
        &open(&one_to_three().with("created_by", "Polars")),
        "a = 4"
    ));
}

#[test]
fn float_bounds_prove_nothing_if_their_writer_stumbles_over_nan() {
    for writer in [
        "Arrow2 - Native Rust implementation of Arrow",
        "@dsnp/parquetjs",
    ] {
        let file = doubles(&[1.0, f64::NAN, 2.0], 1.0, 1.0)
            .without("column_orders")
            .with("created_by", writer);
        assert_eq!(passing(&open(&file), "a = 2"), ["2.0"]);
    }
}

#[test]
fn a_count_of_nulls_that_may_be_too_high_does_not_show_that_all_are_null() {
    let half_null = || [vec![Page::plain(&[7]).definitions(&[1, 0])]];
    let file = File::new("optional int32 a")
        .row_group(half_null())
        .row_group(half_null());
    let file = file.with_chunks("statistics.null_count", 1i64);
    let file = file.with(
        "row_groups.1.columns.0.meta_data.statistics.null_count",
        2i64,
    );
    for writer in ["DuckDB", "Polars"] {
        let file = open(&file.clone().with("created_by", writer));
        assert_eq!(passing(&file, "a = 7"), ["7", "7"]);
        assert_eq!(passing(&file, "a is null").len(), 2);
    }
}

#[test]
fn int96_bounds_need_their_own_order() {
    let epoch: [u8; 12] = [&[0; 8][..], &2_440_588i32.to_le_bytes()]
        .concat()
        .try_into()
        .unwrap();
    let file = bounded(
        File::column("required int96 a", [Page::plain(&[epoch])]),
        epoch,
        epoch,
    );
    assert!(!is_pruned(&open(&file), "a > '1970-01-01'"));
    let file = open(&ordered(file, "INT96_TIMESTAMP_ORDER"));
    assert!(is_pruned(&file, "a > '1970-01-01'"));
    assert_eq!(passing(&file, "a = '1970-01-01'").len(), 1);
}

#[test]
fn unsigned_bounds_are_compared_as_unsigned_and_dropped_if_inverted() {
    let file = File::column("required int32 a (UINT_32)", [Page::plain(&[1, u32::MAX])]);
    let right = open(&bounded(file.clone(), 1u32.to_le_bytes(), [0xff; 4]));
    let signed = open(&bounded(file, [0xff; 4], 1u32.to_le_bytes()));
    for file in [&right, &signed] {
        assert_eq!(passing(file, "a > 3000000000"), ["4294967295"]);
        assert_eq!(passing(file, "a = 1"), ["1"]);
    }
    assert!(is_pruned(&right, "a = 0"));
    assert_eq!(distrust(&signed), Some(Distrust::Inverted));
}

#[test]
fn bounds_outside_a_narrow_type_say_nothing_about_its_low_bits() {
    let file = File::column("required int32 a (UINT_8)", [Page::plain(&[1, 200, 258])]);
    let file = open(&bounded(file, 1i32.to_le_bytes(), 258i32.to_le_bytes()));
    assert_eq!(
        (passing(&file, "a = 200").len(), distrust(&file)),
        (1, Some(Distrust::Malformed))
    );
}

#[test]
fn decimal_bounds_are_sign_extended_whatever_their_length() {
    let values: [&[u8]; 3] = [&[0xfe, 0x00], &[0xff], &[0x00, 0x80]];
    for schema in [
        "required binary a (DECIMAL(9, 2))",
        "required binary a (DECIMAL(38, 2))",
        "required binary a (DECIMAL(70, 2))",
    ] {
        let file = bounded(
            File::column(schema, [Page::plain(&values)]),
            [0xff, 0xfe, 0x00],
            [0x00, 0x80],
        );
        assert_eq!(passing(&open(&file), "a < 0"), ["-5.12", "-0.01"]);
        assert_eq!(passing(&open(&file), "a >= 1.28"), ["1.28"]);
        assert!(is_pruned(&open(&file), "a < -5.12 or a > 1.28"));
        assert!(!is_pruned(
            &open(&file.with("created_by", "parquet-cpp version 1.5.1-SNAPSHOT")),
            "a > 1.28"
        ));
    }
}

#[test]
fn shortened_bounds_are_bounds_and_not_values() {
    let file = bounded(
        File::column("required binary a (UTF8)", [Page::plain(&["Blé", "Blue"])]),
        "Bl",
        b"Bl\xc4",
    );
    let file = open(&file.with_chunks("statistics.is_min_value_exact", false));
    assert_eq!(passing(&file, "a = 'Blé'"), ["Blé"]);
    assert!(passing(&file, "a = 'Bl'").is_empty() && is_pruned(&file, "a >= 'C'"));
    let statistics = file.metadata().statistics(0, 0).unwrap();
    let (min, max) = (statistics.min.unwrap(), statistics.max.unwrap());
    assert_eq!(
        (min.value(), min.is_exact()),
        (Some(Value::Str("Bl")), Some(false))
    );
    assert_eq!(
        (max.value(), max.is_exact()),
        (Some(Value::Bytes(b"Bl\xc4")), None)
    );
}

#[test]
fn an_absent_or_negative_null_count_is_unknown() {
    for file in [
        one_to_three(),
        one_to_three().with_chunks("statistics.null_count", -1i64),
    ] {
        let file = open(&file);
        assert_eq!(file.metadata().statistics(0, 0).unwrap().null_count, None);
        assert_eq!(passing(&file, "a is null"), ["null"]);
        assert_eq!(passing(&file, "a >= 1"), ["1", "3"]);
    }
    let full = File::column("optional int32 a", [Page::plain(&[1])])
        .with_chunks("statistics.null_count", 0i64);
    assert!(is_pruned(&open(&full), "a is null"));
}

#[test]
fn missing_bounds_do_not_mean_that_all_is_null() {
    let file = File::column("optional int32 a", [Page::plain(&[1]).definitions(&[1, 0])]);
    for file in [
        file.clone().with_chunks("statistics", Thrift::unit()),
        file.with_chunks("statistics.null_count", 1i64),
    ] {
        assert_eq!(passing(&open(&file), "a = 1"), ["1"]);
    }
    let nulls = File::column(
        "optional int32 a",
        [Page::plain::<i32>(&[]).definitions(&[0, 0])],
    );
    let nulls = open(&nulls.with_chunks("statistics.null_count", 2i64));
    assert!(is_pruned(&nulls, "a != 1 or a is not null"));
    assert_eq!(passing(&nulls, "a is null").len(), 2);
    // Bounds and a count that contradict each other.
    assert_eq!(
        passing(
            &open(&one_to_three().with_chunks("statistics.null_count", 3i64)),
            "a = 3"
        ),
        ["3"]
    );
}

#[test]
fn nulls_survive_negation_though_bounds_do_not_show_them() {
    let file = open(&one_to_three().with_chunks("statistics.null_count", 1i64));
    assert_eq!(passing(&file, "not (a is not null and a <= 3)"), ["null"]);
    assert_eq!(passing(&file, "not (a > 3)"), ["1", "3"]);
}

#[test]
fn a_required_field_of_a_null_struct_is_null() {
    let file = File::column(
        "optional group s { required int32 a }",
        [Page::plain(&[1]).definitions(&[0, 1])],
    );
    let file = open(&bounded(file, 1i32.to_le_bytes(), 1i32.to_le_bytes()));
    assert_eq!(passing(&file, "s.a is null"), ["null"]);
    assert_eq!(passing(&file, "s.a = 1"), [r#"{"a": 1}"#]);
}

#[test]
fn a_leaf_s_null_count_says_nothing_about_the_list_or_struct_around_it() {
    let list = "optional group a (LIST) { repeated group list { optional int32 element } }";
    for nulls in [0i64, 1, 3] {
        let file = File::column(list, [Page::plain::<i32>(&[]).definitions(&[0, 1, 2])]);
        let file = open(&file.with_chunks("statistics.null_count", nulls));
        assert_eq!(passing(&file, "a is null"), ["null"]);
        assert_eq!(passing(&file, "a is not null"), ["[]", "[null]"]);
    }
    let file = File::column(
        "optional group s { optional int32 a }",
        [Page::plain::<i32>(&[]).definitions(&[0, 1])],
    );
    assert_eq!(
        passing(
            &open(&file.with_chunks("statistics.null_count", 2i64)),
            "s is not null"
        ),
        [r#"{"a": null}"#]
    );
}

#[test]
fn columns_of_one_name_keep_their_own_statistics() {
    let mut file =
        File::new("required int32 a; required group s { required int32 a }; required int32 s.a");
    file = ordered(
        file.row_group([1, 2, 3].map(|value| vec![Page::plain(&[value])])),
        "TYPE_ORDER",
    );
    for (leaf, bound) in [
        (0, "min"),
        (0, "max"),
        (1, "min"),
        (1, "max"),
        (2, "min"),
        (2, "max"),
    ] {
        let path = format!("row_groups.0.columns.{leaf}.meta_data.statistics.{bound}_value");
        file = file.with(&path, vec![leaf + 1, 0, 0, 0]);
    }
    let file = open(&file);
    assert_eq!(
        passing(&file, r#"a = 1 and "s"."a" = 2 and "s.a" = 3"#),
        ["1"]
    );
    assert!(is_pruned(&file, r#"a != 1 or "s"."a" != 2 or "s.a" != 3"#));
    assert_eq!(
        file.scan()
            .filter(expr("s.a = 2"))
            .plan()
            .unwrap_err()
            .kind(),
        ErrorKind::Schema
    );
}

#[test]
fn a_literal_finer_than_the_file_s_unit_only_widens_the_range() {
    let file = File::column(
        "required int64 a (TIMESTAMP_MILLIS)",
        [Page::plain(&[-1i64])],
    );
    let file = open(&bounded(file, (-1i64).to_le_bytes(), (-1i64).to_le_bytes()));
    assert_eq!(
        passing(
            &file,
            "a > '1969-12-31 23:59:59.998999' and a < '1969-12-31 23:59:59.999001'"
        )
        .len(),
        1
    );
    assert!(is_pruned(&file, "a >= '1969-12-31 23:59:59.999001'"));
}

#[test]
fn malformed_bounds_are_dropped_and_false_ones_can_be_switched_off() {
    let short = open(&one_to_three().with_chunks("statistics.max_value", vec![2u8]));
    assert_eq!(
        (passing(&short, "a = 3").len(), distrust(&short)),
        (1, Some(Distrust::Malformed))
    );
    assert_eq!(
        short
            .metadata()
            .statistics(0, 0)
            .unwrap()
            .max
            .unwrap()
            .stored(),
        [2]
    );

    let lying = open(&one_to_three().with_chunks("statistics.max_value", vec![2u8, 0, 0, 0]));
    assert_eq!(
        lying
            .scan()
            .filter(expr("a = 3"))
            .read()
            .unwrap()
            .num_rows(),
        0
    );
    assert_eq!(
        lying
            .scan()
            .prune(Pruning::Statistics, false)
            .filter(expr("a = 3"))
            .read()
            .unwrap()
            .num_rows(),
        1
    );
}

fn with_page_counts(file: File, counts: &[(i32, i32)]) -> Reader {
    let entry = |&(kind, encoding): &(i32, i32)| {
        Thrift::new("PageEncodingStats")
            .with("page_type", kind)
            .with("encoding", encoding)
            .with("count", 1)
    };
    open(&file.with_chunks("encoding_stats", Thrift::list(counts.iter().map(entry))))
}

#[test]
fn a_dictionary_prunes_only_if_every_data_page_is_known_to_use_it() {
    let pages = [
        Page::dictionary(&["a", "z"]),
        Page::indices(1, &[0, 1]).definitions(&[1, 1, 0]),
        Page::plain(&["m"]),
    ];
    let counts = [
        (DICTIONARY_PAGE, PLAIN),
        (DATA_PAGE, RLE_DICTIONARY),
        (DATA_PAGE, PLAIN),
    ];
    let fallback = File::column("optional binary a (UTF8)", pages.clone());
    assert_eq!(passing(&open(&fallback), "a = 'm'"), ["m"]);
    assert_eq!(
        passing(&with_page_counts(fallback.clone(), &counts), "a = 'm'"),
        ["m"]
    );
    assert_eq!(
        passing(&with_page_counts(fallback, &counts[..1]), "a = 'm'"),
        ["m"]
    );

    let whole = with_page_counts(
        File::column("optional binary a (UTF8)", &pages[..2]),
        &counts[..2],
    );
    assert_eq!(
        plan(&whole, "a between 'b' and 'y'").skipped[0].by,
        Some(Pruning::Dictionary)
    );
    assert!(
        only(&whole, &Pruning::ALL[..3])
            .filter(expr("a = 'm'"))
            .plan()
            .unwrap()
            .skipped
            .is_empty()
    );
    assert_eq!(passing(&whole, "a = 'm' or a is null"), ["null"]);
    assert_eq!(passing(&whole, "a != 'm'"), ["a", "z"]);
}
