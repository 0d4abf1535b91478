//! Page headers, offsets, sizes and the rest of the footer.

use lath::{Batch, Column, ErrorKind, KeyValue, PageVersion, Reader, Schema, Writer};

use crate::support::format::*;
use crate::support::{File, Index, Thrift};
use crate::{single, to_bytes, uncompressed, written};

fn group_rows(file: &File) -> Vec<i64> {
    file.footer
        .items("row_groups")
        .iter()
        .map(|group| group.int("num_rows"))
        .collect()
}

fn first_rows(file: &File, column: usize) -> Vec<i64> {
    file.index(0, column, Index::Offset)
        .items("page_locations")
        .iter()
        .map(|page| page.int("first_row_index"))
        .collect()
}

#[test]
fn offsets_and_sizes_are_the_true_ones() {
    let names: Column = (0..3000).map(|row| format!("name {}", row % 9)).collect();
    let batch = Batch::new([("id", (0..3000).collect()), ("name", names)]).unwrap();
    for codec in crate::codecs() {
        let file = written(&batch, |settings| {
            settings.codec(codec).page_rows(700).row_group_rows(2000)
        });
        let mut next = 4;
        for (index, group) in file.footer.items("row_groups").iter().enumerate() {
            let (start, mut group_size) = (next, 0);
            for column in 0..2 {
                let (chunk, pages) = (file.chunk(index, column), file.pages(index, column));
                assert_eq!((chunk.int("file_offset"), pages[0].offset), (0, next));
                let data =
                    &pages[usize::from(pages[0].header.int("type") == DICTIONARY_PAGE.into())..];
                assert_eq!(
                    chunk.int("meta_data.data_page_offset"),
                    data[0].offset as i64
                );
                let size = pages
                    .iter()
                    .map(|page| {
                        (page.body.start - page.offset) as i64
                            + page.header.int("uncompressed_page_size")
                    })
                    .sum();
                assert_eq!(chunk.int("meta_data.total_uncompressed_size"), size);
                let locations = file.index(index, column, Index::Offset);
                let located = locations
                    .items("page_locations")
                    .iter()
                    .map(|page| (page.int("offset"), page.int("compressed_page_size")));
                assert!(
                    located.eq(data
                        .iter()
                        .map(|page| (page.offset as i64, (page.body.end - page.offset) as i64)))
                );
                (next, group_size) = (pages.last().unwrap().body.end, group_size + size);
                assert_eq!(file.chunk_range(index, column).end, next);
            }
            assert_eq!(group.int("file_offset"), start as i64);
            assert_eq!(
                (
                    group.int("total_compressed_size"),
                    group.int("total_byte_size")
                ),
                ((next - start) as i64, group_size)
            );
        }
        assert_eq!(file.footer.int("num_rows"), 3000);
    }
}

#[test]
fn a_default_page_is_v1_with_a_checksum_rle_levels_and_no_statistics() {
    let batch = single(["1234", "56789"]);
    let file = written(&batch, |settings| settings.encoding(lath::Encoding::Plain));
    let page = &file.pages(0, 0)[0];
    let data = Thrift::new("DataPageHeader")
        .with("num_values", 2)
        .with("encoding", PLAIN);
    let data = data
        .with("definition_level_encoding", RLE)
        .with("repetition_level_encoding", RLE);
    assert_eq!(page.header.get("data_page_header"), Some(&data));
    let step = |crc: u32, _| {
        if crc & 1 == 1 {
            crc >> 1 ^ 0xedb8_8320
        } else {
            crc >> 1
        }
    };
    let crc = !file.data[page.body.clone()]
        .iter()
        .fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step));
    assert_eq!(page.header.int("crc") as u32, crc);
    assert_eq!(
        written(&batch, |settings| settings.checksums(false)).pages(0, 0)[0]
            .header
            .get("crc"),
        None
    );
}

#[test]
fn v2_pages_start_at_rows_and_count_rows_and_nulls_without_statistics() {
    let batch = single(vec![
        Some(vec![Some(1), None, Some(3)]),
        None,
        Some(vec![]),
        Some(vec![Some(4); 100]),
        Some(vec![None]),
    ]);
    let file = written(&batch, |settings| {
        settings
            .page_version(PageVersion::V2)
            .statistics(false)
            .dictionary(false)
            .page_bytes(50)
    });
    let counts = |header: &Thrift| {
        ["num_rows", "num_values", "num_nulls"]
            .map(|name| header.int(&format!("data_page_header_v2.{name}")))
    };
    assert_eq!(
        file.pages(0, 0)
            .iter()
            .map(|page| counts(&page.header))
            .collect::<Vec<_>>(),
        [[3, 5, 3], [1, 100, 0], [1, 1, 1]]
    );
    assert_eq!(first_rows(&file, 0), [0, 3, 4]);
    assert_eq!(
        (
            file.chunk(0, 0).get("meta_data.statistics"),
            file.chunk(0, 0).get("column_index_offset")
        ),
        (None, None)
    );
}

#[test]
fn an_empty_v2_value_section_is_not_marked_compressed() {
    for codec in crate::codecs() {
        let file = written(&single([None::<i32>; 3]), |settings| {
            settings.codec(codec).page_version(PageVersion::V2)
        });
        let page = &file.pages(0, 0)[0];
        assert_eq!(
            page.header.get("data_page_header_v2.is_compressed"),
            Some(&false.into())
        );
        assert_eq!(file.data[page.body.clone()], [3 << 1, 0]);
    }
}

#[test]
fn each_column_cuts_its_pages_by_rows_and_by_bytes() {
    let batch = Batch::new([
        ("id", (0..10).collect::<Column>()),
        ("text", Column::from(vec!["x".repeat(96); 10])),
    ])
    .unwrap();
    let file = written(&batch, |settings| settings.page_rows(4).page_bytes(300));
    assert_eq!(
        (first_rows(&file, 0), first_rows(&file, 1)),
        (vec![0, 4, 8], vec![0, 3, 6, 9])
    );
}

#[test]
fn row_groups_are_cut_by_rows_by_bytes_and_on_request() {
    let batch = single([10, 10, 10, 500, 10, 10, 10, 10, 10, 10].map(|len| "x".repeat(len - 4)));
    assert_eq!(
        group_rows(&written(&batch, |settings| settings.row_group_rows(4))),
        [4, 4, 2]
    );
    assert_eq!(
        group_rows(&written(&batch, |settings| settings.row_group_bytes(50))),
        [3, 1, 5, 1]
    );
    let mut writer = uncompressed(&batch).from_writer(Vec::new()).unwrap();
    for rows in [0..0, 0..3, 3..3, 3..10] {
        writer.write(&batch.slice(rows)).unwrap();
        writer.end_row_group().unwrap();
    }
    assert_eq!(
        (writer.rows_written(), writer.bytes_written()),
        (10, writer.get_mut().len() as u64)
    );
    assert_eq!(group_rows(&File::parse(&writer.finish().unwrap())), [3, 7]);
}

#[test]
fn input_is_let_go_before_its_row_group_ends() {
    struct Watched(Vec<u8>, #[allow(dead_code)] std::sync::Arc<()>);
    impl AsRef<[u8]> for Watched {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    let (alive, ty) = (std::sync::Arc::new(()), lath::Type::FixedBinary(100));
    let batch = || {
        let bytes = lath::Bytes::from_owner(Watched(vec![1; 100_000], alive.clone()));
        single(Column::new(ty.clone(), 1000, None, lath::Data::Fixed(bytes)).unwrap())
    };
    let mut writer = uncompressed(&batch())
        .page_rows(1000)
        .threads(2)
        .dictionary(false)
        .from_writer(Vec::new())
        .unwrap();
    (0..50).for_each(|_| writer.write(&batch()).unwrap());
    assert_eq!(writer.bytes_written(), 0);
    assert!(std::sync::Arc::strong_count(&alive) <= 14);
}

#[test]
fn a_file_with_no_rows_has_its_schema_and_no_row_groups() {
    assert_eq!(
        group_rows(&written(
            &single(Vec::<Option<Vec<i32>>>::new()),
            |settings| settings
        )),
        []
    );
}

#[test]
fn more_row_groups_than_16_bits_count_are_written() {
    let batch = single(vec![true; 33_000]);
    let bytes = to_bytes(
        &uncompressed(&batch).row_group_rows(1).statistics(false),
        &[batch],
    );
    assert_eq!(
        Reader::from_bytes(bytes)
            .unwrap()
            .metadata()
            .row_groups()
            .len(),
        33_000
    );
}

#[test]
fn created_by_has_the_shape_that_parquet_java_parses() {
    let file = written(&single([1]), |settings| settings);
    let name = std::str::from_utf8(file.footer.binary("created_by")).unwrap();
    let build = name.strip_prefix(concat!(
        "lath version ",
        env!("CARGO_PKG_VERSION"),
        " (build "
    ));
    assert!(
        build.is_some_and(|build| build.len() > 1 && build.ends_with(')')),
        "{name}"
    );
}

#[test]
fn metadata_keeps_its_order_and_its_bare_keys_and_a_key_that_is_set_again_is_replaced() {
    let bare = KeyValue {
        key: "bare".into(),
        value: None,
    };
    let entries = [
        KeyValue::new("b", "1"),
        KeyValue::new("a", [0xff]),
        bare,
        KeyValue::new("b", "2"),
    ];
    let mut writer = uncompressed(&single([1]))
        .metadata(entries[..3].to_vec())
        .from_writer(Vec::new())
        .unwrap();
    writer.add_metadata(entries[3].clone());
    assert_eq!(
        Reader::from_bytes(writer.finish().unwrap())
            .unwrap()
            .metadata()
            .key_values(),
        [3, 1, 2].map(|at| entries[at].clone())
    );
}

#[test]
fn inherited_accounts_of_the_schema_that_lath_cannot_edit_go_when_it_changes() {
    let entries = [
        "iceberg.schema",
        "pandas",
        "org.apache.spark.sql.parquet.row.metadata",
        "owner",
    ]
    .map(|key| KeyValue::new(key, ""));
    let source = single([1]).schema().clone();
    let kept = |schema: &Schema| {
        let bytes = to_bytes(
            &Writer::builder(schema.clone()).inherit_metadata(&source, &entries),
            &[],
        );
        Reader::from_bytes(bytes)
            .unwrap()
            .metadata()
            .key_values()
            .to_vec()
    };
    assert_eq!(kept(&source), entries);
    assert_eq!(kept(single([1i64]).schema()), entries[3..]);
}

#[test]
fn after_the_sink_fails_the_file_cannot_be_completed() {
    let (batch, mut room) = (single((0..1000).collect::<Column>()), [0; 100]);
    let mut writer = uncompressed(&batch)
        .row_group_rows(500)
        .from_writer(&mut room[..])
        .unwrap();
    assert_eq!(writer.write(&batch).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(writer.write(&batch).unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn a_writer_can_move_to_another_thread() {
    let writer = uncompressed(&single([1])).from_writer(Vec::new()).unwrap();
    assert!(
        std::thread::spawn(|| writer.finish().unwrap())
            .join()
            .unwrap()
            .ends_with(b"PAR1")
    );
}
