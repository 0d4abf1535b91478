//! Each limit refuses what passes it, by name and before the work is done. Sizes past 32 bits do not wrap.

use lath::{ErrorKind, Limits, Reader, Result, Table, Validator};
use thrift::protocol::TType;

use crate::check::{fails, mentions, open};
use crate::memory::needs_less_than;
use crate::support::encode::{repeated_run, with_length};
use crate::support::format::*;
use crate::support::{File, Page, Thrift};

const MOST: usize = i32::MAX as usize;

fn read_with(file: &File, change: impl FnOnce(&mut Limits)) -> Result<Table> {
    let mut limits = Limits::default();
    change(&mut limits);
    Reader::builder()
        .limits(limits)
        .from_bytes(file.bytes())?
        .scan()
        .read()
}

#[track_caller]
fn refused(outcome: Result<Table>, setting: &str) {
    let error = outcome.map(drop).unwrap_err();
    mentions(&error, &[&format!("Limits::{setting}")]);
    assert_eq!(error.kind(), ErrorKind::Limit);
}

fn nulls(count: usize) -> Page {
    Page::plain::<i32>(&[]).encoded_definitions(count, with_length(&repeated_run(1, 0, count)))
}

/// Refers `count` times to the first entry of a dictionary.
fn repeats(count: usize) -> Page {
    Page::encoded(
        RLE_DICTIONARY,
        count,
        [vec![1], repeated_run(1, 0, count)].concat(),
    )
}

#[test]
fn a_footer_may_be_as_large_as_its_limit() {
    let file = File::column("required int32 a", [Page::plain(&[1])]);
    let size = file.footer.bytes().len();
    read_with(&file, |limits| limits.footer_size = size).unwrap();
    refused(
        read_with(&file, |limits| limits.footer_size = size - 1),
        "footer_size",
    );
}

#[test]
fn a_page_or_its_header_may_be_as_large_as_the_limit() {
    let file = File::column("required int32 a", [Page::plain(&[1; 1000])]);
    read_with(&file, |limits| limits.page_size = 4000).unwrap();
    refused(
        read_with(&file, |limits| limits.page_size = 3999),
        "page_size",
    );
    let header = File::column(
        "required int32 a",
        [Page::plain(&[1]).with("99", vec![0u8; 1 << 20])],
    );
    refused(
        read_with(&header, |limits| limits.page_size = 4000),
        "page_size",
    );
}

#[test]
fn a_deep_schema_is_refused_at_any_setting() {
    needs_less_than(100, || {
        let nested = |groups: usize| {
            let file = File::new("required group g { required int32 a }");
            let [root, group, leaf] = file.footer.items("schema") else {
                unreachable!()
            };
            let elements = [root]
                .into_iter()
                .chain(vec![group; groups])
                .chain([leaf])
                .cloned();
            file.clone().with("schema", Thrift::list(elements))
        };
        read_with(&nested(100), |_| ()).unwrap();
        refused(read_with(&nested(100), |limits| limits.depth = 50), "depth");
        refused(read_with(&nested(50_000), |_| ()), "depth");
        refused(
            read_with(&nested(50_000), |limits| limits.depth = usize::MAX),
            "depth",
        );
    });
}

#[test]
fn the_deepest_schema_is_read_printed_and_validated() {
    // The stack of an unoptimised WebAssembly module has room for the default, but not for the most that can be set.
    let mut limits = Limits::default();
    limits.depth = if cfg!(target_family = "wasm") {
        limits.depth
    } else {
        255
    };
    let groups = "repeated group g { ".repeat(limits.depth - 1);
    let file = File::column(&format!("{groups} repeated int32 a"), [Page::plain(&[7])]);
    let table = read_with(&file, |own| *own = limits).unwrap();
    assert_eq!(
        table
            .rows()
            .next()
            .unwrap()
            .to_string()
            .matches('[')
            .count(),
        limits.depth
    );
    assert_eq!(
        Validator::new()
            .limits(limits)
            .deep(true)
            .from_bytes(file.bytes())
            .unwrap()
            .to_string(),
        ""
    );
}

#[test]
fn a_long_name_is_not_copied_for_each_of_many_columns() {
    needs_less_than(100, || {
        let file = File::new(&format!(
            "required group g {{ {} }}",
            "required int32 a; ".repeat(20_000)
        ));
        fails(
            &file.with("schema.1.name", "g".repeat(200_000)),
            &["paths are far longer"],
        );
    });
}

#[test]
fn deep_thrift_is_refused_at_any_setting() {
    needs_less_than(100, || {
        // Each byte opens a list of one list, or a struct whose first field is a struct.
        for (wire_type, byte) in [(TType::List, 0x19), (TType::Struct, 0x1c)] {
            let deep = Thrift::Raw(wire_type, vec![byte; 1 << 20]);
            let in_header = File::column(
                "required int32 a",
                [Page::plain(&[1]).with("99", deep.clone())],
            );
            for file in [File::new("required int32 a").with("99", deep), in_header] {
                refused(read_with(&file, |_| ()), "depth");
                refused(
                    read_with(&file, |limits| limits.depth = usize::MAX),
                    "depth",
                );
            }
        }
    });
}

#[test]
fn a_null_of_a_huge_width_is_refused_before_it_gets_its_slot() {
    needs_less_than(30, || {
        let file = File::column("optional fixed(2000000000) a", [nulls(1)]);
        refused(
            read_with(&file, |limits| limits.decoded_bytes = Some(10_000_000)),
            "decoded_bytes",
        );
    });
}

#[test]
fn many_columns_share_one_limit() {
    needs_less_than(60, || {
        let schema: String = (0..500)
            .map(|column| format!("optional fixed(1000000) c{column};"))
            .collect();
        let file = File::new(&schema).row_group(vec![vec![nulls(1)]; 500]);
        refused(
            read_with(&file, |limits| limits.decoded_bytes = Some(10_000_000)),
            "decoded_bytes",
        );
    });
}

#[test]
fn rows_are_counted_past_32_bits() {
    needs_less_than(30, || {
        let (most, pages) = (
            MOST as i64,
            [nulls(MOST), nulls(MOST), nulls(MOST), Page::plain(&[7])],
        );
        let mut file = File::column("optional int32 a", [nulls(1)]).row_group([pages.into()]);
        file = file.with_offset_index(1, 0, &[0, most, 2 * most, 3 * most]);
        let reader = open(&file);
        assert_eq!(reader.num_rows(), 3 * most as u64 + 2);
        assert!(
            Validator::new()
                .check(&reader)
                .unwrap()
                .findings()
                .is_empty()
        );
        let last = reader.scan().rows(reader.num_rows() - 1..).read().unwrap();
        assert_eq!(last.column::<i32>("a").unwrap(), [7]);
        match reader.scan().select([""; 0]).read() {
            Ok(table) => assert!(
                table.num_rows() as u64 == reader.num_rows() && table.batches().len() < 10_000
            ),
            Err(error) => assert!(
                usize::BITS == 32 && error.kind() == ErrorKind::Limit,
                "{error}"
            ),
        }
    });
}

#[test]
fn text_that_repeats_past_32_bits_still_fills_small_batches() {
    needs_less_than(30, || {
        // 4,096 values of 1 MiB are exactly 2^32 bytes.
        let text = vec![b'x'; 1 << 20];
        let reader = open(&File::column(
            "required binary a",
            [Page::dictionary(&[&text[..]]), repeats(4096)],
        ));
        let first = reader.scan().build().unwrap().next().unwrap().unwrap();
        assert_eq!(first.num_rows(), 7);
        let whole = reader.scan().read().unwrap().to_batch().unwrap();
        assert_eq!(
            whole.byte_size() as u64,
            (4096 * (4 + (1 << 20))).min(usize::MAX as u64)
        );
    });
}
