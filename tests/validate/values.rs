//! Values that do not decode, or that break what statistics, indexes, bloom filters and sort orders promise.

use crate::check::{bound, finds_deep, indexed, ordered, small, with_index_field, with_meta};
use crate::support::{File, Index, Page, Thrift};

#[test]
fn each_column_that_does_not_decode_is_listed() {
    let file =
        File::new("required binary a (UTF8); required int32 b; required int32 c; required int64 d")
            .row_group([
                vec![Page::plain(&[&b"fine"[..]]), Page::plain(&[&b"\xff"[..]])],
                vec![Page::plain(&[1, 2])],
                vec![Page::dictionary(&[7]), Page::indices(2, &[0, 3])],
                vec![Page::plain(&[1, 2])],
            ]);
    finds_deep(
        &file,
        &[
            "error: *\"a\", page 1*UTF-8",
            "error: *\"c\", page 0*index 3",
            "error: *\"d\", page 0",
        ],
    );
}

#[test]
fn the_fields_of_a_struct_must_agree_on_its_lists() {
    let leaf = |levels| vec![Page::plain(&[1, 2, 3]).repetitions(levels)];
    let file = File::new("repeated group s { required int32 a; required int32 b }");
    finds_deep(
        &file.row_group([leaf(&[0, 1, 0]), leaf(&[0, 0, 1])]),
        &["error: row group 0"],
    );
}

#[test]
fn an_integer_too_wide_for_its_type_is_a_warning() {
    let plain = File::column("required int32 a (INT_8)", [Page::plain(&[127, 128])]);
    finds_deep(
        &plain,
        &["warning: *page 0*the value 128 does not fit int8"],
    );
    let listed = File::column(
        "required int32 a (UINT_16)",
        [Page::dictionary(&[-1]), Page::indices(0, &[0])],
    );
    finds_deep(&listed, &["warning: *the value -1 does not fit uint16"]);
}

#[test]
fn no_value_may_lie_beyond_a_bound() {
    let with = |field, value: i32| with_meta(small(), &format!("statistics.{field}"), bound(value));
    finds_deep(&with("min_value", 0), &[]);
    finds_deep(
        &with("min_value", 2),
        &["error: *\"a\", page 0*value 1, beyond the value 2*minimum in the statistics"],
    );
    finds_deep(
        &with("max", 2),
        &["error: *value 3, beyond the value 2 that is the maximum in the statistics"],
    );
    let text = small().with("row_groups.0.columns.1.meta_data.statistics.max_value", "y");
    finds_deep(
        &text,
        &["error: *\"b\"*a row has the text \"z\", beyond the text \"y\""],
    );
    let page = with_index_field(0, Index::Column, "min_values.0", bound(251i64));
    finds_deep(
        &page,
        &["error: row group 1*page 0*250, beyond*251*minimum in the column index"],
    );
}

#[test]
fn bounds_are_compared_in_the_order_of_the_type() {
    let file = ordered(File::column(
        "required int32 a (UINT_32)",
        [Page::plain(&[1, u32::MAX])],
    ));
    finds_deep(
        &with_meta(file.clone(), "statistics.max_value", bound(u32::MAX)),
        &[],
    );
    finds_deep(
        &with_meta(file, "statistics.max_value", bound(1)),
        &["error: *4294967295, beyond the value 1"],
    );
}

#[test]
fn an_exact_bound_must_be_one_of_the_values() {
    let exact = with_meta(small(), "statistics.is_max_value_exact", true);
    finds_deep(
        &with_meta(exact.clone(), "statistics.max_value", bound(3)),
        &[],
    );
    finds_deep(
        &with_meta(exact, "statistics.max_value", bound(4)),
        &["error: *maximum*exact, but no row has it"],
    );
}

#[test]
fn claims_about_nan_are_checked() {
    let file = ordered(File::column(
        "required double a",
        [Page::plain(&[1.0, f64::NAN])],
    ));
    finds_deep(&with_meta(file.clone(), "statistics.nan_count", 1i64), &[]);
    finds_deep(
        &with_meta(file.clone(), "statistics.nan_count", 0i64),
        &["error: *1 NaNs, not the 0 in the stat"],
    );
    let total = file.with(
        "column_orders.0",
        Thrift::new("ColumnOrder").with("IEEE_754_TOTAL_ORDER", Thrift::unit()),
    );
    let only_nan = Thrift::new("Statistics")
        .with("min_value", bound(f64::NAN))
        .with("max_value", bound(f64::NAN));
    finds_deep(
        &with_meta(total, "statistics", only_nan),
        &["error: *by the statistics every value is NaN"],
    );
}

#[test]
fn a_bloom_filter_must_hold_every_value() {
    let mut file = indexed();
    let chunk = file.chunk(1, 0);
    let (start, length) = (
        chunk.int("meta_data.bloom_filter_offset"),
        chunk.int("meta_data.bloom_filter_length"),
    );
    let header = Thrift::parse("BloomFilterHeader", &file.data[start as usize..]).1;
    file.data[start as usize + header..(start + length) as usize].fill(0);
    finds_deep(
        &file,
        &["error: row group 1, column \"id\", page 0*the bloom filter lacks the value 250"],
    );
}

/// The keys are each a column, whether it descends, and whether its nulls come first.
fn sorted(file: File, keys: &[(i32, bool, bool)]) -> File {
    let key = |&(column, descending, nulls_first)| {
        let key = Thrift::new("SortingColumn").with("column_idx", column);
        key.with("descending", descending)
            .with("nulls_first", nulls_first)
    };
    file.with(
        "row_groups.0.sorting_columns",
        Thrift::list(keys.iter().map(key)),
    )
}

#[test]
fn rows_must_be_in_the_order_that_is_claimed() {
    let chunks = [
        vec![Page::plain(&[1, 1, 2]).definitions(&[0, 1, 1, 1])],
        vec![Page::plain(&["m", "z", "a", "q"])],
    ];
    let file = || File::new("optional int32 a; required binary b").row_group(chunks.clone());
    finds_deep(&sorted(file(), &[(0, false, true), (1, true, true)]), &[]);
    finds_deep(
        &sorted(file(), &[(0, false, true), (1, false, true)]),
        &["error: *\"b\", row 2*sort order"],
    );
    finds_deep(
        &sorted(file(), &[(0, false, false)]),
        &["error: *\"a\", row 1*sort order"],
    );
    finds_deep(
        &sorted(file(), &[(0, true, true)]),
        &["error: *\"a\", row 3*sort order"],
    );
}

#[test]
fn the_order_is_checked_from_one_batch_to_the_next() {
    let pages = |second: i32| [Page::plain(&[5; 1 << 16]), Page::plain(&[second])];
    let file = |second| {
        sorted(
            File::column("required int32 a", pages(second)),
            &[(0, false, false)],
        )
    };
    finds_deep(&file(5), &[]);
    finds_deep(&file(4), &["error: *row 65536*sort order"]);
}

#[test]
fn bounds_that_filters_distrust_for_their_writer_are_still_checked() {
    let file = small().with("created_by", "Polars");
    let file = file.with("row_groups.0.columns.1.meta_data.statistics.max_value", "y");
    finds_deep(
        &file,
        &["error: *\"b\"*beyond the text \"y\" that is the maximum in the statistics"],
    );
}
