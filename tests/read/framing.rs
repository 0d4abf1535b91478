//! Finding a chunk's pages when the footer's offsets and the headers' counts are off.

use crate::check::{fails, reads};
use crate::support::encode::{packed_run, repeated_run, with_length};
use crate::support::format::{INDEX_PAGE, PLAIN_DICTIONARY};
use crate::support::{File, Index, Page, Thrift};

const LIST: &str = "optional group a (LIST) { repeated group list { optional int32 element } }";

fn dictionary_pages() -> Vec<Page> {
    vec![
        Page::dictionary(&[10, 20, 30]),
        Page::indices(2, &[2, 0]),
        Page::indices(2, &[1, 1, 2]),
    ]
}

fn dictionary_file() -> File {
    File::column("required int32 a", dictionary_pages())
}

const DICTIONARY_ROWS: &str = "30 | 10 | 20 | 20 | 30";

#[test]
fn a_dictionary_offset_inside_the_magic_means_no_dictionary() {
    for offset in [0i64, 3, -1] {
        let file = File::column("required int32 a", [Page::plain(&[1, 2])]);
        reads(&file.with_chunks("dictionary_page_offset", offset), "1 | 2");
    }
}

#[test]
fn a_dictionary_page_need_not_be_declared() {
    for file in [
        dictionary_file(),
        dictionary_file().with_offset_index(0, 0, &[0, 2]),
    ] {
        let file = file.with_chunks("data_page_offset", 4i64);
        reads(
            &file
                .clone()
                .without("row_groups.0.columns.0.meta_data.dictionary_page_offset"),
            DICTIONARY_ROWS,
        );
        reads(
            &file.with_chunks("dictionary_page_offset", 0i64),
            DICTIONARY_ROWS,
        );
    }
}

#[test]
fn the_data_page_offset_may_point_inside_the_dictionary_page() {
    let file = dictionary_file();
    let short_by_the_header = 4 + file.pages(0, 0)[0].body.len() as i64;
    reads(
        &file
            .clone()
            .with_chunks("data_page_offset", short_by_the_header),
        DICTIONARY_ROWS,
    );
    reads(
        &file
            .with_offset_index(0, 0, &[0, 2])
            .with_chunks("data_page_offset", short_by_the_header),
        DICTIONARY_ROWS,
    );
}

#[test]
fn the_chunk_size_may_leave_out_the_dictionary_or_be_too_large() {
    let entries: Vec<i32> = (0..5000).collect();
    let chunk = || {
        vec![
            Page::dictionary(&entries),
            Page::indices(13, &[4999, 0]),
            Page::indices(13, &[7]),
        ]
    };
    let file = File::new("required int32 a; required int32 b").row_group([chunk(), chunk()]);
    let (size, dictionary) = (file.chunk_range(0, 0).len(), &file.pages(0, 0)[0]);
    let (header, page) = (dictionary.body.start - 4, dictionary.body.end - 4);
    for claimed in [size - header, size - page, size + 1, size + 30]
        .map(|size| size as i64)
        .into_iter()
        .chain([1 << 40])
    {
        reads(
            &file.clone().with_chunks("total_compressed_size", claimed),
            "4999\t4999 | 0\t0 | 7\t7",
        );
    }
}

#[test]
fn the_list_of_encodings_is_not_relied_on() {
    for listed in [
        Thrift::list([0]),
        Thrift::list([99]),
        Thrift::List(thrift::protocol::TType::I32, vec![]),
    ] {
        reads(
            &dictionary_file().with_chunks("encodings", listed),
            DICTIONARY_ROWS,
        );
    }
}

#[test]
fn version_one_dictionary_encodings_are_read() {
    let dictionary =
        Page::dictionary(&[10, 20]).with("dictionary_page_header.encoding", PLAIN_DICTIONARY);
    let data = Page::indices(1, &[1, 0]).with("data_page_header.encoding", PLAIN_DICTIONARY);
    reads(
        &File::column("required int32 a", [dictionary, data]),
        "20 | 10",
    );
}

#[test]
fn a_page_header_may_be_many_megabytes() {
    let bound = vec![b'x'; 9 << 20];
    let page = Page::plain(&["a"])
        .with("data_page_header.statistics.max_value", bound.clone())
        .with("data_page_header.statistics.min_value", bound);
    reads(
        &File::column("required binary a (UTF8)", [page, Page::plain(&["b"])]),
        r#""a" | "b""#,
    );
}

#[test]
fn empty_pages_and_pages_of_other_kinds_are_passed_over() {
    let index = Page::plain(&[9, 9])
        .with("type", INDEX_PAGE)
        .with("index_page_header", Thrift::unit());
    let unknown = Page::plain(&[9]).with("type", 77);
    let pages = [
        Page::plain::<i32>(&[]),
        Page::plain(&[1]),
        index,
        Page::plain::<i32>(&[]).v2(),
        unknown,
        Page::plain(&[2]),
    ];
    let file = File::column("optional int32 a", pages)
        .with("num_rows", 2i64)
        .with("row_groups.0.num_rows", 2i64);
    reads(&file.with_chunks("num_values", 2i64), "1 | 2");
}

fn pages_that_split_rows() -> [Page; 5] {
    [
        Page::plain(&[1, 2, 3]).repetitions(&[0, 0, 1]),
        Page::plain(&[4, 5]).repetitions(&[1, 1]),
        Page::plain(&[6])
            .definitions(&[2, 0, 1, 3])
            .repetitions(&[1, 0, 0, 0]),
        Page::plain(&[7, 8]).repetitions(&[1, 0]),
        Page::plain(&[9]).repetitions(&[1]),
    ]
}

const SPLIT_ROWS: &str = "[1] | [2, 3, 4, 5, null] | null | [] | [6, 7] | [8, 9]";

#[test]
fn a_row_may_continue_on_later_pages() {
    reads(&File::column(LIST, pages_that_split_rows()), SPLIT_ROWS);
    reads(
        &File::column(LIST, pages_that_split_rows().map(Page::v2)),
        SPLIT_ROWS,
    );
}

#[test]
fn v2_null_and_row_counts_are_not_relied_on() {
    for wrong in [-1, 0, 3] {
        let lie = |page: Page| {
            page.v2()
                .with("data_page_header_v2.num_nulls", wrong)
                .with("data_page_header_v2.num_rows", wrong)
        };
        reads(
            &File::column(LIST, pages_that_split_rows().map(lie)),
            SPLIT_ROWS,
        );
        let pages = [
            Page::plain(&[1]).definitions(&[0, 1, 0]),
            Page::plain(&[2, 3, 4]),
        ];
        reads(
            &File::column("optional int32 a", pages.map(lie)),
            "null | 1 | null | 2 | 3 | 4",
        );
    }
}

#[test]
fn v2_level_bytes_are_passed_over_when_the_column_has_no_levels() {
    let zeros = repeated_run(0, 0, 2);
    let page = Page::plain(&[1, 2]).v2().encoded_repetitions(zeros.clone());
    reads(
        &File::column(
            "required int32 a",
            [page.clone().encoded_definitions(2, zeros)],
        ),
        "1 | 2",
    );
    reads(
        &File::column("optional int32 a", [page.definitions(&[1, 0, 1])]),
        "1 | null | 2",
    );
}

#[test]
fn an_offset_index_that_contradicts_the_chunk_is_not_followed() {
    let file = dictionary_file().with_offset_index(0, 0, &[0, 2]);
    let index = file.index(0, 0, Index::Offset);
    for lie in [
        index.clone().with("page_locations.1.first_row_index", 0i64),
        index
            .clone()
            .with("page_locations.1.first_row_index", 99i64),
        index.clone().with("page_locations.0.first_row_index", 1i64),
        index.clone().with("page_locations.1.offset", 1i64 << 40),
        index.clone().with("page_locations.1.offset", 0i64),
        index
            .clone()
            .with("page_locations", Thrift::list::<Thrift>([])),
    ] {
        reads(
            &file.clone().with_index(0, 0, Index::Offset, &lie),
            DICTIONARY_ROWS,
        );
    }
}

#[test]
fn a_column_with_more_or_fewer_rows_than_its_row_group_is_an_error() {
    let flat = File::column(
        "required int32 a",
        [Page::plain(&[1, 2]), Page::plain(&[3, 4, 5, 6])],
    );
    for file in [flat, File::column(LIST, pages_that_split_rows())] {
        for claimed in [1i64, 2, 5, 7, 1 << 40] {
            fails(
                &file.clone().with("row_groups.0.num_rows", claimed),
                &["row group 0", "\"a"],
            );
        }
    }
}

#[test]
fn a_short_chunk_does_not_borrow_the_next_columns_pages() {
    let chunks = [
        vec![Page::plain(&[1, 2])],
        vec![Page::plain(&[3]), Page::plain(&[4, 5])],
    ];
    let file = File::new("required int32 a; required int32 b")
        .row_group(chunks)
        .with("row_groups.0.num_rows", 3i64);
    fails(&file, &["row group 0", "\"a\""]);
}

#[test]
fn a_page_with_too_few_values_or_levels_is_an_error() {
    for version in [|page: Page| page, Page::v2] {
        let short_values = Page::plain(&[1, 2]).definitions(&[1, 1, 1]);
        fails(
            &File::column("optional int32 a", [version(short_values)]),
            &["row group 0", "\"a\"", "page 0"],
        );
    }
    let eight_levels = packed_run(1, &[0; 8]);
    let page = Page::plain::<i32>(&[]);
    for short in [
        page.clone()
            .encoded_definitions(9, with_length(&eight_levels)),
        page.v2().encoded_definitions(9, eight_levels),
    ] {
        fails(&File::column("optional int32 a", [short]), &["page 0"]);
    }
}

#[test]
fn impossible_levels_are_errors() {
    let two_deep = "optional group s { optional int32 a }";
    fails(
        &File::column(two_deep, [Page::plain(&[1, 2]).definitions(&[2, 3])]),
        &["page 0"],
    );
    let starts_inside_a_row = Page::plain(&[1, 2]).repetitions(&[1, 0]);
    fails(&File::column(LIST, [starts_inside_a_row]), &["row group 0"]);
    let past_one_bit =
        Page::plain(&[1]).encoded_definitions(1, with_length(&repeated_run(1, 2, 1)));
    fails(
        &File::column("optional int32 a", [past_one_bit]),
        &["page 0"],
    );
}

#[test]
fn sibling_leaves_that_disagree_on_their_lists_are_an_error() {
    let schema = "repeated group a { required int32 x; required int32 y }";
    let chunks = [
        vec![Page::plain(&[1, 2, 3]).repetitions(&[0, 1, 0])],
        vec![Page::plain(&[4, 5]).repetitions(&[0, 0])],
    ];
    fails(&File::new(schema).row_group(chunks), &["row group 0"]);
}
