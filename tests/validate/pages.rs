//! Pages that are damaged, or that do not add up to what the footer and the indexes say.

use crate::check::{CHUNK, finds_deep, indexed, small, with_index_field, with_meta};
use crate::support::format::*;
use crate::support::{File, Index, Page, Thrift};

fn with_dictionary() -> File {
    File::column(
        "required int32 a",
        [
            Page::dictionary(&[5, 6]),
            Page::indices(1, &[0, 1]),
            Page::plain(&[7]),
        ],
    )
}

#[test]
fn every_page_with_a_wrong_checksum_is_listed() {
    let mut file = indexed();
    for (row_group, leaf, page) in [(0, 0, 1), (0, 0, 3), (2, 1, 0)] {
        let at = file.pages(row_group, leaf)[page].body.start + 5;
        file.data[at] ^= 1;
    }
    let second = format!(
        "error: row group 0, column \"id\", page 3 (byte {}): *checksum",
        file.pages(0, 0)[3].offset
    );
    finds_deep(
        &file,
        &[
            "error: *\"id\", page 1*checksum",
            &second,
            "error: row group 2, column \"city\" (*checksum",
        ],
    );
}

#[test]
fn a_page_that_cannot_be_taken_apart_is_an_error() {
    let column = |page| File::column("optional int32 a", [Page::plain(&[1]), page]);
    let page = || Page::plain(&[2]);
    finds_deep(
        &column(page().with("compressed_page_size", -1)),
        &["error: *page 1*no valid compressed size"],
    );
    finds_deep(
        &column(page().encoded_definitions(1, [99, 0, 0, 0])),
        &["error: *page 1*99 bytes of runs"],
    );
    finds_deep(
        &column(page().encoded_definitions(1, [0; 4])),
        &["error: *page 1"],
    );
    finds_deep(
        &File::column("required int32 a", [page()]).codec(SNAPPY),
        &["error: *page 0"],
    );
}

#[test]
fn pages_must_hold_the_rows_and_values_that_are_declared() {
    let file = File::column("required int32 a", [Page::plain(&[1, 2])]);
    for rows in [1i64, 3] {
        let lie = with_meta(file.clone(), "num_values", rows)
            .with("num_rows", rows)
            .with("row_groups.0.num_rows", rows);
        finds_deep(
            &lie,
            &[&format!(
                "error: *the pages hold 2 rows, but the row group declares {rows}"
            )],
        );
    }
    let list = File::column(
        "repeated int32 a",
        [Page::plain(&[1, 2, 3]).repetitions(&[0, 1, 0])],
    );
    finds_deep(
        &with_meta(list, "num_values", 4i64),
        &["error: *the pages hold 3 values, but the chunk declares 4"],
    );
}

#[test]
fn the_counts_in_a_v2_header_are_checked() {
    let page = || Page::plain(&[1, 2]).definitions(&[1, 0, 1]).v2();
    let with = |field, count: i32| File::column("optional int32 a", [page().with(field, count)]);
    let (nulls, rows) = (
        "data_page_header_v2.num_nulls",
        "data_page_header_v2.num_rows",
    );
    finds_deep(
        &with(nulls, 2),
        &["error: *page 0*the page has 1 nulls, but its header says 2"],
    );
    finds_deep(&with(nulls, 0), &["warning: *its header says 0"]);
    finds_deep(&with(nulls, -1), &["warning: *its header says -1"]);
    finds_deep(
        &with(rows, 2),
        &["error: *the page has 3 rows, but its header says 2"],
    );
    let list = Page::plain(&[1, 2, 3])
        .repetitions(&[0, 1, 0])
        .v2()
        .with(rows, 3);
    finds_deep(
        &File::column("repeated int32 a", [list]),
        &["warning: *the page has 2 rows, but its header says 3"],
    );
}

#[test]
fn a_v2_page_that_is_not_compressed_has_one_size() {
    let page = Page::plain(&[1])
        .v2()
        .with("data_page_header_v2.is_compressed", false);
    let file = File::column("required int32 a", [page.with("uncompressed_page_size", 9)]);
    finds_deep(
        &file,
        &["warning: *page 0*marked as not compressed, but its two sizes differ"],
    );
    finds_deep(
        &file.codec(SNAPPY),
        &["error: *page 0*marked as not compressed, but its two sizes differ"],
    );
}

#[test]
fn a_row_may_span_pages_unless_they_are_v2_or_indexed() {
    let pages = [
        Page::plain(&[1, 2]).repetitions(&[0, 1]),
        Page::plain(&[3, 4]).repetitions(&[1, 0]),
    ];
    let file = File::column("repeated int32 a", pages.clone());
    finds_deep(&file, &[]);
    finds_deep(
        &file.with_offset_index(0, 0, &[0, 1]),
        &["error: *page 1*middle of a row, which its offset index"],
    );
    finds_deep(
        &File::column("repeated int32 a", pages.map(Page::v2)),
        &["warning: *page 1*middle of a row"],
    );
}

#[test]
fn the_offset_index_must_match_the_pages() {
    let file = File::column(
        "required int32 a",
        [Page::plain(&[1, 2]), Page::plain(&[3, 4])],
    );
    let sound = file.clone().with_offset_index(0, 0, &[0, 2]);
    finds_deep(&sound, &[]);
    finds_deep(
        &file.with_offset_index(0, 0, &[0, 3]),
        &["error: *page 0*rows 0..2, but the offset index says 0..3"],
    );

    let mut index = sound.index(0, 0, Index::Offset);
    let (size, second) = (
        index.int("page_locations.0.compressed_page_size"),
        index.int("page_locations.1.offset"),
    );
    index.set("page_locations.0.compressed_page_size", size as i32 + 1);
    index.set("page_locations.1.compressed_page_size", size as i32 - 1);
    let shifted = sound.with_index(
        0,
        0,
        Index::Offset,
        &index.with("page_locations.1.offset", second + 1),
    );
    finds_deep(
        &shifted,
        &["error: *page 0*the page takes bytes*but the offset index says"],
    );
}

#[test]
fn counts_of_nulls_must_match_the_levels() {
    finds_deep(&with_meta(small(), "statistics.null_count", 1i64), &[]);
    let statistics = with_meta(small(), "statistics.null_count", 0i64);
    finds_deep(
        &statistics,
        &["error: *\"a\": there are 1 nulls, not the 0 in the statistics"],
    );
    let index = with_index_field(0, Index::Column, "null_counts.1", 2i64);
    finds_deep(
        &index,
        &["error: *page 1*there are 0 nulls, not the 2 in the column index"],
    );
    let list = indexed().with(
        "row_groups.0.columns.3.meta_data.statistics.null_count",
        1i64,
    );
    finds_deep(&list, &["warning: *stops*not the 1 in the statistics"]);
    let hidden = with_index_field(3, Index::Column, "null_pages.0", true);
    finds_deep(
        &hidden,
        &["error: *page 0*the page has values, but the column index says that all are null"],
    );
}

#[test]
fn a_page_of_empty_lists_may_count_no_nulls() {
    let page = Page::plain::<i32>(&[])
        .definitions(&[0, 0])
        .repetitions(&[0, 0]);
    let index = Thrift::new("ColumnIndex")
        .with("null_pages", Thrift::list([true]))
        .with("min_values", Thrift::list([&[0u8][..]]))
        .with("max_values", Thrift::list([&[0u8][..]]))
        .with("boundary_order", 0)
        .with("null_counts", Thrift::list([0i64]));
    let file = File::column("repeated int32 a", [page]).with_offset_index(0, 0, &[0]);
    finds_deep(&file.with_index(0, 0, Index::Column, &index), &[]);
}

#[test]
fn a_column_index_must_have_an_entry_for_each_page() {
    let of_id = indexed().index(1, 0, Index::Column);
    let file = File::column("optional int64 a", [Page::plain(&[250i64])]).with_index(
        0,
        0,
        Index::Column,
        &of_id,
    );
    let report = crate::check::report(&file, true).to_string();
    assert!(report.contains(
        "error: row group 0, column \"a\": the chunk has 1 data pages, but its page index"
    ));
}

#[test]
fn size_statistics_must_match_the_levels_and_values() {
    let with = |counts: [i64; 2]| {
        with_meta(
            small(),
            "size_statistics.definition_level_histogram",
            Thrift::list(counts),
        )
    };
    finds_deep(&with([1, 2]), &[]);
    finds_deep(
        &with([2, 1]),
        &["error: *definition levels are [1, 2], but the size statistics say [2, 1]"],
    );
    let bytes = small().with(
        "row_groups.0.columns.1.meta_data.size_statistics.unencoded_byte_array_data_bytes",
        9i64,
    );
    finds_deep(
        &bytes,
        &["warning: *\"b\": the values take 3 bytes, but the size statistics say 9"],
    );
}

#[test]
fn sizes_and_offsets_that_are_only_hints_are_warnings() {
    let (file, size) = (
        with_dictionary(),
        with_dictionary().chunk_range(0, 0).len() as i64,
    );
    finds_deep(&file, &[]);
    let short = with_meta(file.clone(), "total_compressed_size", size - 3);
    finds_deep(
        &short,
        &[&format!(
            "warning: *the pages take {size} bytes, but the chunk declares"
        )],
    );
    let unsaid = with_meta(file.clone(), "data_page_offset", 4i64);
    let unsaid = unsaid.without(&format!("{CHUNK}.meta_data.dictionary_page_offset"));
    finds_deep(
        &unsaid,
        &["warning: *has a dictionary page, but does not declare it"],
    );
    finds_deep(
        &with_meta(small(), "dictionary_page_offset", 4i64),
        &["warning: *dictionary page where there is none"],
    );
    finds_deep(
        &with_meta(file, "data_page_offset", 5i64),
        &["warning: *first data page*but the chunk declares 5"],
    );
}

#[test]
fn the_encodings_in_the_footer_must_match_the_pages() {
    let unlisted = with_meta(small(), "encodings", Thrift::list([RLE]));
    finds_deep(
        &unlisted,
        &["warning: *a page is encoded as PLAIN, which the chunk does not list"],
    );
    let counted = |counts: &[(i32, i32)]| {
        let entry = |&(encoding, count)| {
            Thrift::new("PageEncodingStats")
                .with("page_type", DATA_PAGE)
                .with("encoding", encoding)
                .with("count", count)
        };
        with_meta(
            with_dictionary(),
            "encoding_stats",
            Thrift::list(counts.iter().map(entry)),
        )
    };
    finds_deep(&counted(&[(RLE_DICTIONARY, 1), (PLAIN, 1)]), &[]);
    finds_deep(
        &counted(&[(RLE_DICTIONARY, 2)]),
        &["error: *every page uses the dictionary, but not all do"],
    );
    finds_deep(
        &counted(&[(RLE_DICTIONARY, 1), (PLAIN, 5)]),
        &["warning: *2 data pages*count 6"],
    );
}
