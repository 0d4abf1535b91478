//! Footers as real writers leave them: odd Thrift, wrong counts, and things that are empty or encrypted.

use thrift::protocol::TType;

use crate::check::{fails, mentions, open, reads, rows};
use crate::support::{File, Index, Page, Thrift, testdata};

fn one_two_three() -> File {
    File::column("required int32 a", [Page::plain(&[1, 2, 3])])
}

fn entry(key: impl Into<Thrift>, value: impl Into<Thrift>) -> Thrift {
    Thrift::new("KeyValue")
        .with("key", key)
        .with("value", value)
}

#[test]
fn an_empty_list_may_have_element_type_zero() {
    let empty = Thrift::Raw(TType::List, vec![0]);
    let file = one_two_three()
        .with("key_value_metadata", empty.clone())
        .with("column_orders", empty.clone())
        .with("row_groups.0.sorting_columns", empty.clone())
        .with("99", empty.clone())
        .with_chunks("encodings", empty.clone())
        .with_chunks("key_value_metadata", empty.clone());
    reads(&file, "1 | 2 | 3");
    reads(&File::new("required int32 a").with("row_groups", empty), "");
}

#[test]
fn boolean_lists_are_read_in_every_spelling() {
    for (element_type, no) in [(1, 2), (1, 0), (2, 2), (2, 0)] {
        let flags = Thrift::Raw(TType::List, vec![0x30 | element_type, no, 1, no]);
        let bounds = Thrift::list([&1i32.to_le_bytes()[..], &[], &2i32.to_le_bytes()]);
        let index = Thrift::new("ColumnIndex")
            .with("null_pages", flags.clone())
            .with("min_values", bounds.clone())
            .with("max_values", bounds)
            .with("boundary_order", 1);
        let pages = [
            Page::plain(&[1]),
            Page::plain::<i32>(&[]).definitions(&[0]),
            Page::plain(&[2]),
        ];
        let file = File::column("optional int32 a", pages)
            .with_offset_index(0, 0, &[0, 1, 2])
            .with_index(0, 0, Index::Column, &index)
            .with("schema.1.99", flags);
        reads(&file, "1 | null | 2");
    }
}

#[test]
fn metadata_that_is_not_utf8_is_kept_as_bytes() {
    let junk = &[0xff, 0xfe, 0x00, 0x80][..];
    let entries = [
        entry(junk, "text"),
        entry("key", junk),
        Thrift::new("KeyValue").with("key", "key"),
    ];
    let file = one_two_three()
        .with("key_value_metadata", Thrift::list(entries))
        .with("created_by", junk)
        .with("99", junk);
    reads(&file, "1 | 2 | 3");
    let reader = open(&file);
    assert_eq!(
        key_values(&reader),
        [
            (junk, Some(&b"text"[..])),
            (b"key", Some(junk)),
            (b"key", None)
        ]
    );
}

#[test]
fn a_known_field_with_another_wire_type_is_skipped() {
    let vendor_list = Thrift::list([
        Thrift::unit().with("1", 7i64).with("2.1", "nested"),
        Thrift::unit(),
    ]);
    let file = one_two_three()
        .with_chunks("bloom_filter_length", vendor_list.clone())
        .with_chunks("dictionary_page_offset", "text")
        .with_chunks("statistics", 5)
        .with("schema.1.field_id", vendor_list)
        .with("schema.1.logicalType", true)
        .with("created_by", 1.5);
    reads(&file, "1 | 2 | 3");
}

#[test]
fn endless_nesting_in_an_unknown_field_is_an_error() {
    // 0x1c opens a struct in a struct's first field, and 0x19 a list that holds one list.
    let structs = Thrift::Raw(
        TType::Struct,
        [vec![0x1c; 500_000], vec![0; 500_001]].concat(),
    );
    let lists = Thrift::Raw(TType::List, [vec![0x19; 500_000], vec![0x05]].concat());
    for nested in [structs, lists] {
        fails(&one_two_three().with("99", nested), &["depth"]);
    }
}

#[test]
fn the_row_count_is_the_sum_of_the_row_groups() {
    for claimed in [0i64, 2, 1000] {
        let file = one_two_three()
            .row_group([vec![Page::plain(&[4])]])
            .with("num_rows", claimed);
        assert_eq!(open(&file).num_rows(), 4);
        reads(&file, "1 | 2 | 3 | 4");
    }
}

#[test]
fn a_file_may_have_no_row_groups_or_no_columns() {
    let no_groups = File::new("required int32 a; optional binary b");
    assert_eq!(open(&no_groups).schema().fields().len(), 2);
    reads(&no_groups, "");
    for no_columns in [
        File::new(""),
        File::new("").row_group([]),
        File::new("").without("schema.0.num_children"),
    ] {
        assert_eq!(open(&no_columns).schema().fields().len(), 0);
        reads(&no_columns, "");
    }
}

#[test]
fn the_offsets_of_an_empty_row_group_are_not_followed() {
    for offset in [0, -1, 1i64 << 40] {
        let mut file = File::new("required int32 a");
        for pages in [
            vec![],
            vec![Page::plain(&[1])],
            vec![],
            vec![Page::plain(&[2])],
            vec![],
        ] {
            file = file.row_group([pages]);
        }
        for group in [0, 2, 4] {
            file = file.with(
                &format!("row_groups.{group}.columns.0.meta_data.data_page_offset"),
                offset,
            );
        }
        reads(&file, "1 | 2");
    }
}

#[test]
fn row_groups_and_pages_may_number_more_than_an_i16_holds() {
    let many = 33_000;
    let mut groups =
        File::column("required int32 a", [Page::plain(&[7])]).with("num_rows", many as i64);
    let group = groups.footer.get("row_groups.0").unwrap().bytes();
    let list = [
        vec![0xfc],
        crate::support::encode::varint(many as u64),
        group.repeat(many),
    ]
    .concat();
    let mut pages = groups
        .clone()
        .with("row_groups.0.num_rows", many as i64)
        .with_chunks("num_values", many as i64);
    groups
        .footer
        .set("row_groups", Thrift::Raw(TType::List, list));
    pages.data.extend(pages.data[4..].repeat(many - 1));
    let size = pages.data.len() as i64 - 4;
    for file in [groups, pages.with_chunks("total_compressed_size", size)] {
        assert_eq!(open(&file).read_column::<i32>("a").unwrap(), vec![7; many]);
    }
}

#[test]
fn a_chunk_may_hold_billions_of_values() {
    use crate::support::{encode::repeated_run, format::RLE_DICTIONARY};
    let count = i32::MAX as usize;
    let run = |index| {
        Page::encoded(
            RLE_DICTIONARY,
            count,
            [vec![1], repeated_run(1, index, count)].concat(),
        )
    };
    let pages = [
        Page::dictionary(&[7, 8]),
        run(0),
        run(0),
        Page::indices(1, &[1, 0, 1]),
    ];
    let reader = open(&File::column("required int32 a", pages));
    let total = 2 * count as u64 + 3;
    assert_eq!(reader.num_rows(), total);
    assert_eq!(
        rows(reader.scan().rows(total - 3..total)).unwrap(),
        ["8", "7", "8"]
    );
}

#[test]
fn file_offsets_are_ignored() {
    for offset in [0, 9, -5, 1i64 << 50] {
        let file = one_two_three().row_group([vec![Page::plain(&[4])]]);
        let file = file
            .with("row_groups.*.file_offset", offset)
            .with("row_groups.*.columns.*.file_offset", offset);
        reads(&file, "1 | 2 | 3 | 4");
    }
}

#[test]
fn size_statistics_may_lack_parts_or_have_the_wrong_length() {
    let file = || {
        File::column(
            "optional binary a (UTF8)",
            [Page::plain(&["x"]).definitions(&[1, 0])],
        )
    };
    for (part, value) in [
        ("size_statistics", Thrift::unit()),
        (
            "size_statistics.unencoded_byte_array_data_bytes",
            i64::MAX.into(),
        ),
        (
            "size_statistics.definition_level_histogram",
            Thrift::List(TType::I64, vec![]),
        ),
        (
            "size_statistics.definition_level_histogram",
            Thrift::list([1i64, 2, 3, 4, 5]),
        ),
        (
            "size_statistics.repetition_level_histogram",
            Thrift::list([-1i64, 9]),
        ),
    ] {
        reads(&file().with_chunks(part, value), r#""x" | null"#);
    }
}

#[test]
fn bad_statistics_indexes_and_bloom_filters_do_not_stop_a_read() {
    let file = one_two_three()
        .with_chunks("statistics.min_value", "x")
        .with_chunks("statistics.null_count", -3i64)
        .with_chunks("bloom_filter_offset", 1i64 << 40);
    for offset in [-1, 5, 1i64 << 40] {
        let mut file = file.clone();
        for index in ["offset_index", "column_index"] {
            file.footer
                .set(&format!("row_groups.0.columns.0.{index}_offset"), offset);
            file.footer
                .set(&format!("row_groups.0.columns.0.{index}_length"), 12);
        }
        reads(&file, "1 | 2 | 3");
    }
}

#[test]
fn a_broken_arrow_schema_is_only_a_key_and_a_value() {
    let file = one_two_three().with(
        "key_value_metadata",
        Thrift::list([entry("ARROW:schema", "/////not base64")]),
    );
    reads(&file, "1 | 2 | 3");
    assert_eq!(
        key_values(&open(&file)),
        [(&b"ARROW:schema"[..], Some(&b"/////not base64"[..]))]
    );
}

#[test]
fn encrypted_files_have_their_own_error() {
    for name in ["footer.encrypted", "columns.encrypted"] {
        let error = lath::Reader::from_bytes(testdata::bytes(name))
            .and_then(|file| rows(file.scan()))
            .unwrap_err();
        assert_eq!(error.kind(), lath::ErrorKind::Encrypted);
        mentions(&error, &["encrypted"]);
    }
}

#[test]
fn a_chunk_that_lives_in_another_file_is_not_read_from_this_one() {
    fails(
        &one_two_three().with("row_groups.0.columns.0.file_path", "part-0.parquet"),
        &["another file"],
    );
}

fn key_values(reader: &lath::Reader) -> Vec<(&[u8], Option<&[u8]>)> {
    reader
        .metadata()
        .key_values()
        .iter()
        .map(|entry| (&entry.key[..], entry.value.as_deref()))
        .collect()
}

#[test]
fn hundreds_of_chunks_with_like_and_unlike_metadata_are_all_found() {
    let schema: String = (0..400)
        .map(|column| format!("required int32 c{column}; "))
        .collect();
    // The counts of values make numbers of one byte and of two.
    let values = |column: i32, group: i32| vec![column; 1 + 90 * group as usize];
    let add = |file: File, group| {
        file.row_group((0..400).map(|column| vec![Page::plain(&values(column, group))]))
    };
    let table = open(&(0..3).fold(File::new(&schema), add))
        .scan()
        .read()
        .unwrap();
    for column in 0..400 {
        assert_eq!(
            table.column::<i32>(&format!("c{column}")).unwrap(),
            [column; 273]
        );
    }
}
