//! The page index skips pages by row range, and is dropped when it cannot be right.

use lath::{Pruning, Reader};

use crate::support::{File, Index, Page, Thrift};
use crate::{open, ordered, passing, plan};

/// Column `a` has the pages [1, 2], [null, null] and [7, 9]. Column `b` numbers the rows, in pages of three.
fn two_columns() -> File {
    let a = vec![
        Page::plain(&[1, 2]),
        Page::plain::<i32>(&[]).definitions(&[0, 0]),
        Page::plain(&[7, 9]),
    ];
    let b = vec![Page::plain(&[0, 1, 2]), Page::plain(&[3, 4, 5])];
    ordered(
        File::new("required int32 b; optional int32 a").row_group([b, a]),
        "TYPE_ORDER",
    )
}

fn bounds(values: [&[u8]; 3]) -> Thrift {
    Thrift::list(values)
}

fn column_index() -> Thrift {
    Thrift::new("ColumnIndex")
        .with("null_pages", Thrift::list([false, true, false]))
        .with("min_values", bounds([&[1, 0, 0, 0], &[], &[7, 0, 0, 0]]))
        .with("max_values", bounds([&[2, 0, 0, 0], &[], &[9, 0, 0, 0]]))
        .with("boundary_order", 1)
        .with("null_counts", Thrift::list([0i64, 2, 0]))
}

fn indexed(index: &Thrift) -> File {
    two_columns()
        .with_offset_index(0, 1, &[0, 2, 4])
        .with_index(0, 1, Index::Column, index)
}

/// The first and last row of each run that is planned.
fn planned(file: &Reader, filter: &str) -> Vec<(u64, u64)> {
    plan(file, filter)
        .row_groups
        .iter()
        .flat_map(|group| &group.rows)
        .map(|rows| (rows.start, rows.end - 1))
        .collect()
}

#[test]
fn pages_are_skipped_by_rows_whatever_the_other_columns_pages() {
    for file in [
        indexed(&column_index()),
        indexed(&column_index()).with_offset_index(0, 0, &[0, 3]),
    ] {
        let file = open(&file);
        for (filter, runs, rows) in [
            ("a = 9", &[(4, 5)][..], &["5"][..]),
            ("a is null", &[(2, 3)], &["2", "3"]),
            ("a != 2", &[(0, 1), (4, 5)], &["0", "4", "5"]),
            ("a = 2 or a is null", &[(0, 3)], &["1", "2", "3"]),
            ("a = 9 and b > 0", &[(4, 5)], &["5"]),
            ("a = 9 or b = 0", &[(0, 5)], &["0", "5"]),
        ] {
            assert_eq!(planned(&file, filter), runs, "{filter}");
            assert_eq!(passing(&file, filter), rows, "{filter}");
        }
        assert_eq!(plan(&file, "a = 5").skipped[0].by, Some(Pruning::PageIndex));
    }
}

#[test]
fn skipped_pages_are_never_read() {
    let mut file = indexed(&column_index()).with_offset_index(0, 0, &[0, 3]);
    for page in file
        .pages(0, 1)
        .iter()
        .take(2)
        .chain(file.pages(0, 0).first())
    {
        file.data[page.offset..page.body.end].fill(0xff);
    }
    let table = open(&file)
        .scan()
        .filter(lath::col("a").eq(9))
        .read()
        .unwrap();
    assert_eq!(table.column::<i32>("b").unwrap(), [5]);
}

#[test]
fn either_half_of_the_index_alone_prunes_nothing_and_harms_nothing() {
    let halves = [
        two_columns().with_offset_index(0, 1, &[0, 2, 4]),
        two_columns().with_index(0, 1, Index::Column, &column_index()),
    ];
    for (file, has_bounds) in halves.iter().map(open).zip([false, true]) {
        assert_eq!(
            (planned(&file, "a = 9"), passing(&file, "a = 9")),
            (vec![(0, 5)], vec!["5".to_owned()])
        );
        assert_eq!(file.column_index(0, 1).unwrap().is_some(), has_bounds);
        assert_eq!(file.page_locations(0, 1).unwrap().is_some(), !has_bounds);
    }
}

#[test]
fn an_index_that_contradicts_itself_is_dropped() {
    let all_null = column_index().with("null_pages", Thrift::list([true; 3]));
    for index in [
        all_null.clone(),
        all_null.with("null_counts", Thrift::list([-1i64; 3])),
        column_index().with("null_counts", Thrift::list([0i64, 0, 0])),
        column_index().with("null_counts", Thrift::list([2i64, 2, 0])),
        column_index().with("null_counts", Thrift::list([0i64, 2])),
        column_index().with("null_pages", Thrift::list([false, true])),
        column_index().with("max_values", Thrift::list([vec![0u8; 4]])),
        Thrift::new("ColumnIndex"),
    ] {
        let file = open(&indexed(&index));
        assert_eq!(
            passing(&file, "a = 1 or a is null"),
            ["0", "2", "3"],
            "{index:?}"
        );
        assert_eq!(planned(&file, "a = 9"), [(0, 5)]);
        assert!(file.column_index(0, 1).is_err());
    }
    let misplaced =
        indexed(&column_index()).with("row_groups.0.columns.1.column_index_offset", 1i64 << 40);
    assert_eq!(passing(&open(&misplaced), "a = 9"), ["5"]);
}

#[test]
fn bad_bounds_cost_only_their_own_page_and_those_of_a_null_page_are_not_looked_at() {
    let file = open(&indexed(
        &column_index().with("min_values", bounds([&[1], b"junk!", &[7, 0, 0, 0]])),
    ));
    assert_eq!(planned(&file, "a = 5"), [(0, 1)]);
    let null_page = file.column_index(0, 1).unwrap().unwrap().page(1);
    assert!(null_page.all_null && null_page.min.is_none() && null_page.distrust.is_none());
}

#[test]
fn an_index_of_only_null_pages_is_searched_safely() {
    let file = File::column(
        "optional int32 a",
        [Page::plain::<i32>(&[]).definitions(&[0])],
    )
    .with_offset_index(0, 0, &[0]);
    let index = Thrift::new("ColumnIndex")
        .with("null_pages", Thrift::list([true]))
        .with("boundary_order", 1);
    let index = index
        .with("min_values", Thrift::list([""]))
        .with("max_values", Thrift::list([""]));
    let file = open(&file.with_index(0, 0, Index::Column, &index));
    assert_eq!(
        (
            planned(&file, "a = 0").len(),
            passing(&file, "a is null").len()
        ),
        (0, 1)
    );
}

#[test]
fn the_page_bounds_of_early_polars_count_except_for_floats() {
    let by_polars = |schema, page, bound: &[u8]| {
        let index = Thrift::new("ColumnIndex")
            .with("null_pages", Thrift::list([false]))
            .with("min_values", Thrift::list([bound]))
            .with("max_values", Thrift::list([bound]))
            .with("boundary_order", 0);
        let file = ordered(File::column(schema, [page]), "TYPE_ORDER").with("created_by", "Polars");
        open(
            &file
                .with_offset_index(0, 0, &[0])
                .with_index(0, 0, Index::Column, &index),
        )
    };
    assert_eq!(
        planned(
            &by_polars("required binary a (UTF8)", Page::plain(&["b"]), b"b"),
            "a = 'c'"
        ),
        []
    );
    let floats = by_polars(
        "required double a",
        Page::plain(&[2.0, f64::NAN, 1.0]),
        &1f64.to_le_bytes(),
    );
    assert_eq!(passing(&floats, "a = 2"), ["2.0"]);
}
