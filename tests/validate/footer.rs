//! The magic, the footer's fields, the schema, counts and byte ranges.

use lath::{ErrorKind, Validator};

use crate::check::{CHUNK, finds, finds_deep, indexed, report, small, with_meta};
use crate::support::format::*;
use crate::support::{File, Page, Thrift, testdata};

#[test]
fn the_files_that_the_other_tests_damage_are_sound() {
    finds_deep(&small(), &[]);
    finds_deep(&indexed(), &[]);
}

#[test]
fn not_parquet_cut_short_and_encrypted_are_told_apart() {
    let whole = small().bytes();
    for (bytes, kind) in [
        (b"id,city\n1,Oslo\n".to_vec(), ErrorKind::NotParquet),
        (Vec::new(), ErrorKind::NotParquet),
        (whole[..whole.len() - 1].to_vec(), ErrorKind::Truncated),
        (testdata::bytes("footer.encrypted"), ErrorKind::Encrypted),
        (testdata::bytes("columns.encrypted"), ErrorKind::Encrypted),
        (small().without("schema").bytes(), ErrorKind::Corrupt),
    ] {
        let report = Validator::new().from_bytes(bytes).unwrap();
        assert_eq!(
            report
                .findings()
                .iter()
                .map(|finding| finding.kind())
                .collect::<Vec<_>>(),
            [kind]
        );
        assert!(!report.is_valid());
    }
}

#[test]
fn the_leading_magic_is_checked() {
    let mut file = small();
    file.data[0] = b'p';
    finds(&file, &["error: *byte 0*does not start with \"PAR1\""]);
}

#[test]
fn a_required_field_is_missed() {
    finds(
        &small().without("version"),
        &["error: the footer lacks the required field version"],
    );
    finds(
        &small().without("row_groups.0.total_byte_size"),
        &["error: row group 0: *total_byte_size"],
    );
    for field in [
        "encodings",
        "path_in_schema",
        "codec",
        "total_uncompressed_size",
    ] {
        let file = small().without(&format!("{CHUNK}.meta_data.{field}"));
        finds(
            &file,
            &[&format!(
                "error: row group 0, column \"a\": *required field {field}"
            )],
        );
    }
    finds(
        &small().without(&format!("{CHUNK}.meta_data")),
        &["error: *\"a\": the chunk has no metadata"],
    );
}

#[test]
fn the_total_of_rows_must_add_up() {
    finds(
        &small().with("num_rows", 4i64),
        &["error: the footer declares 4 rows, but its row groups hold 3"],
    );
    finds(
        &small().with("num_rows", 0i64),
        &["warning: the footer declares 0 rows"],
    );
}

#[test]
fn lists_in_the_footer_must_match_the_schema() {
    let one_of = |path| small().with(path, Thrift::list(small().footer.items(path)[..1].to_vec()));
    finds(
        &one_of("column_orders"),
        &["error: the footer has 1 column orders for 2 columns"],
    );
    finds(
        &one_of("row_groups.0.columns"),
        &["error: row group 0: the row group has 1 chunks for 2 columns"],
    );
    let sorted = indexed().with("row_groups.2.sorting_columns.0.column_idx", 4);
    finds(&sorted, &["error: row group 2: *sorted by column 4 of 4"]);
}

#[test]
fn quirks_of_a_schema_are_warnings() {
    let twins = File::new("required int32 a; required int32 a");
    finds(
        &twins,
        &["warning: column \"a\": an earlier field has the same name"],
    );
    let map = File::new(
        "optional group m (MAP) { repeated group key_value { optional int32 key; optional int32 v } }",
    );
    finds(&map, &["warning: column \"m\": the map's key is optional"]);
    finds(
        &File::new("required int32 a (UTF8)"),
        &["warning: column \"a\": the logical type*read as int32"],
    );
}

#[test]
fn a_chunk_must_agree_with_its_column_and_row_group() {
    finds(
        &with_meta(small(), "type", 2),
        &["error: *\"a\": the chunk's type is not the schema's"],
    );
    finds(
        &with_meta(small(), "path_in_schema.0", "b"),
        &["error: *\"a\": the chunk calls its column \"b\""],
    );
    finds(
        &with_meta(small(), "num_values", 4i64),
        &["error: *\"a\": the chunk declares 4 values for 3 rows"],
    );
    let list = File::column(
        "repeated int32 a",
        [Page::plain(&[1, 2, 3]).repetitions(&[0, 1, 0])],
    );
    finds(&list, &[]);
    finds(
        &with_meta(list, "num_values", 1i64),
        &["error: *the chunk declares 1 values for 2 rows"],
    );
}

#[test]
fn what_lath_cannot_read_is_named() {
    finds(
        &with_meta(small(), "codec", LZO),
        &["error: *\"a\": the codec*is not supported"],
    );
    finds(
        &with_meta(small(), "encodings.1", 25),
        &["warning: *\"a\": *unknown encoding number 25"],
    );
    finds(
        &small().with(&format!("{CHUNK}.file_path"), "part-0.parquet"),
        &["warning: *\"a\": *in another file"],
    );
}

#[test]
fn offsets_that_readers_do_without_are_warnings() {
    finds(
        &small().with("row_groups.0.file_offset", 9i64),
        &["warning: row group 0: file_offset is 9*is at 4"],
    );
    finds(
        &with_meta(small(), "dictionary_page_offset", 0i64),
        &["warning: *\"a\": the dictionary's offset is 0"],
    );
}

#[test]
fn each_part_must_lie_in_the_data() {
    let (chunk, past) = ("row_groups.1.columns.0", indexed().data.len() as i64);
    for (field, part) in [
        ("meta_data.data_page_offset", "chunk"),
        ("offset_index_offset", "offset index"),
        ("column_index_offset", "column index"),
        ("meta_data.bloom_filter_offset", "bloom filter"),
    ] {
        let file = indexed()
            .without("row_groups.1.file_offset")
            .with(&format!("{chunk}.{field}"), past);
        finds(
            &file,
            &[&format!(
                "error: row group 1, column \"id\"*the {part} takes bytes {past}..*4..{past}"
            )],
        );
    }
    finds(
        &with_meta(small(), "total_compressed_size", i64::MAX),
        &["error: *\"a\"*the chunk takes bytes 4.."],
    );
}

#[test]
fn parts_must_not_overlap() {
    let size = small().chunk_range(0, 0).len() as i64;
    let longer = with_meta(small(), "total_compressed_size", size + 1);
    finds(
        &longer,
        &["error: *\"b\"*the chunk overlaps the chunk of \"a\" in row group 0"],
    );
    let first = indexed().chunk(0, 0).int("meta_data.bloom_filter_offset");
    let shared = indexed().with(
        "row_groups.3.columns.0.meta_data.bloom_filter_offset",
        first,
    );
    finds(
        &shared,
        &["error: row group 3*the bloom filter overlaps the bloom filter of \"id\" in row group 0"],
    );
}

#[test]
fn every_problem_is_listed_in_order_with_its_place() {
    let file = indexed()
        .with("row_groups.3.columns.2.meta_data.num_values", 1i64)
        .without("row_groups.3.columns.2.meta_data.statistics")
        .with("row_groups.1.columns.1.meta_data.path_in_schema.0", "town")
        .with("num_rows", 7i64);
    let report = report(&file, false);
    let places = report
        .findings()
        .iter()
        .map(|finding| (finding.place().row_group, finding.place().column.as_deref()));
    assert_eq!(
        places.collect::<Vec<_>>(),
        [
            (None, None),
            (Some(1), Some("city")),
            (Some(3), Some("fare"))
        ]
    );
    assert_eq!((report.errors(), report.warnings()), (3, 0));
}
