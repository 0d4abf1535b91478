//! Statistics, page indexes and bloom filters that are wrong on their face, with no look at the data.

use crate::check::{bound, finds, indexed, ordered, report, small, with_index_field, with_meta};
use crate::support::{File, Index, Page, Thrift};

#[test]
fn bounds_must_be_values_of_the_type_and_in_order() {
    let short = with_meta(small(), "statistics.min_value", vec![1u8, 0]);
    finds(
        &short,
        &["error: *\"a\": a bound in the statistics is no value of type int32"],
    );
    let inverted = with_meta(
        with_meta(small(), "statistics.min_value", bound(3)),
        "statistics.max_value",
        bound(1),
    );
    finds(
        &inverted,
        &["error: *\"a\": the minimum in the statistics is above the maximum"],
    );
    let inverted = with_index_field(2, Index::Column, "min_values.0", bound(1e9));
    let unordered = inverted
        .index(1, 2, Index::Column)
        .with("boundary_order", 0);
    finds(
        &inverted.with_index(1, 2, Index::Column, &unordered),
        &["error: *\"fare\", page 0: *above the maximum"],
    );
}

#[test]
fn a_bound_of_nan_is_a_warning() {
    let file = ordered(File::column(
        "required double a",
        [Page::plain(&[1.0, f64::NAN])],
    ));
    finds(
        &with_meta(file, "statistics.max_value", bound(f64::NAN)),
        &["warning: *a bound in the statistics is NaN"],
    );
}

#[test]
fn there_cannot_be_more_nulls_than_optional_values() {
    finds(
        &with_meta(small(), "statistics.null_count", 4i64),
        &["error: *\"a\": *count 4 nulls where 3 can be"],
    );
    let required = small().with(
        "row_groups.0.columns.1.meta_data.statistics.null_count",
        1i64,
    );
    finds(&required, &["error: *\"b\": *count 1 nulls where 0 can be"]);
}

#[test]
fn an_offset_index_must_cover_its_chunk_in_order() {
    let with = |field, value: Thrift| {
        with_index_field(0, Index::Offset, &format!("page_locations.{field}"), value)
    };
    finds(
        &with("0.first_row_index", 1i64.into()),
        &["error: row group 1, column \"id\": *does not start at row 0"],
    );
    finds(
        &with("1.first_row_index", 250i64.into()),
        &["error: *puts page 1 out of order"],
    );
    finds(
        &with("1.compressed_page_size", 9.into()),
        &["error: *puts page 1 out of order"],
    );
    finds(
        &with("1.offset", (-1i64).into()),
        &["error: *incomplete or negative"],
    );
}

#[test]
fn an_indexed_page_with_no_rows_is_a_warning_if_that_is_true() {
    let with =
        |second: &[i32]| {
            File::column("required int32 a", [&[1], second, &[2]].map(Page::plain))
                .with_offset_index(0, 0, &[0, 1, 1])
        };
    finds(
        &with(&[5]),
        &["warning: *the offset index lists a page with no rows"],
    );
    assert_eq!(
        [with(&[]), with(&[5])].map(|file| report(&file, true).is_valid()),
        [true, false]
    );
}

#[test]
fn a_column_index_must_agree_with_itself() {
    let with = |field, value: Thrift| with_index_field(0, Index::Column, field, value);
    finds(
        &with("null_counts", Thrift::list([0i64])),
        &["error: *the lists of the column index differ in length"],
    );
    finds(
        &with("null_counts.0", (-1i64).into()),
        &["error: *a count in the column index is negative"],
    );
    finds(
        &with("null_pages.2", true.into()),
        &["error: *page 2: *contradicts itself on the page's nulls"],
    );
    finds(
        &with("boundary_order", 2.into()),
        &["error: *page 1: the page's bounds break the order"],
    );
}

#[test]
fn a_column_index_must_agree_with_the_offset_index() {
    let of_one_page = indexed().index(1, 0, Index::Column);
    let first = |list| Thrift::list(of_one_page.items(list)[..1].to_vec());
    let lists = ["null_pages", "min_values", "max_values", "null_counts"];
    let short = lists.into_iter().fold(of_one_page.clone(), |index, list| {
        index.with(list, first(list))
    });
    finds(
        &indexed().with_index(1, 0, Index::Column, &short),
        &["error: *has 1 pages, and the offset index"],
    );
    let alone = indexed().without("row_groups.1.columns.0.offset_index_offset");
    finds(
        &alone,
        &["warning: *the column index is of no use without an offset index"],
    );
}

#[test]
fn the_header_of_a_bloom_filter_is_checked() {
    let with = |field, value: Thrift| {
        let mut file = indexed();
        let start = file.chunk(0, 0).int("meta_data.bloom_filter_offset") as usize;
        let (header, length) = Thrift::parse("BloomFilterHeader", &file.data[start..]);
        file.data[start..start + length].copy_from_slice(&header.with(field, value).bytes());
        file
    };
    finds(
        &with("numBytes", 100.into()),
        &["error: *\"id\": the bloom filter's 100 bytes are not whole blocks"],
    );
    finds(
        &with("hash", Thrift::unit().with("2", Thrift::unit())),
        &["warning: *unknown algorithm, hash or"],
    );
}
