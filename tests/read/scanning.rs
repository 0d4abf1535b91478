//! Choosing columns, row groups and rows; sizing batches; and getting typed values.

use lath::{Batch, ErrorKind, Reader, Scan, Table};

use crate::check::{batches, mentions, open, open_testdata, rows};
use crate::support::{File, Page, Thrift, testdata};

/// 1,000 rows in four row groups: `id` counts from 0, beside `city`, `fare` and `stops`.
fn trips() -> Reader {
    open_testdata("indexed.pyarrow-v1.parquet")
}

fn ids(scan: lath::ScanBuilder) -> Vec<i64> {
    scan.read().unwrap().column("id").unwrap()
}

/// The expected cells of some columns of a file in `testdata/`.
fn cells(name: &str, columns: &[usize]) -> Vec<String> {
    let pick = |line: &String| {
        columns
            .iter()
            .map(|&n| line.split('\t').nth(n).unwrap())
            .collect::<Vec<_>>()
            .join("\t")
    };
    testdata::expected(name).1.iter().map(pick).collect()
}

#[test]
fn handles_and_results_can_cross_threads() {
    fn shared<T: Send + Sync + 'static>(_: &T) {}
    fn sent<T: Send + 'static>(_: &T) {}
    let reader = trips();
    let (table, scan): (Table, Scan) = (
        reader.scan().read().unwrap(),
        reader.scan().build().unwrap(),
    );
    shared(&reader);
    shared(&table);
    sent(&scan);
    drop(reader);
    let elsewhere = std::thread::spawn(|| scan.collect::<lath::Result<Vec<Batch>>>().unwrap());
    assert_eq!(
        elsewhere
            .join()
            .unwrap()
            .iter()
            .map(Batch::num_rows)
            .sum::<usize>(),
        1000
    );
}

#[test]
fn columns_come_in_the_order_asked_for() {
    let scan = || trips().scan().select(["stops", "id", "fare"]);
    let names: Vec<String> = scan()
        .build()
        .unwrap()
        .schema()
        .fields()
        .iter()
        .map(|field| field.name.clone())
        .collect();
    assert_eq!(names, ["stops", "id", "fare"]);
    assert_eq!(rows(scan()).unwrap(), cells("indexed", &[3, 0, 2]));
}

#[test]
fn selecting_no_column_still_counts_rows() {
    assert_eq!(
        trips()
            .scan()
            .select([""; 0])
            .rows(10..700)
            .read()
            .unwrap()
            .num_rows(),
        690
    );
}

#[test]
fn a_struct_field_can_be_selected_alone() {
    let schema = "optional group s { required int32 a; optional int32 b; required int32 c }
        repeated group l { required int32 x; required int32 y }";
    let file = File::new(schema).row_group([
        vec![Page::plain(&[1, 2]).definitions(&[1, 0, 1])],
        vec![Page::plain(&[3]).definitions(&[2, 0, 1])],
        vec![Page::plain(&[4, 5]).definitions(&[1, 0, 1])],
        vec![
            Page::plain(&[6, 7, 8])
                .definitions(&[1, 1, 0, 1])
                .repetitions(&[0, 1, 0, 0]),
        ],
        vec![
            Page::plain(&[9, 10, 11])
                .definitions(&[1, 1, 0, 1])
                .repetitions(&[0, 1, 0, 0]),
        ],
    ]);
    let reader = open(&file);
    assert_eq!(
        rows(reader.scan().select(["s.b"])).unwrap(),
        ["{b: 3}", "null", "{b: null}"]
    );
    assert_eq!(
        rows(reader.scan().select(["s.c", "s.a"])).unwrap(),
        ["{c: 4, a: 1}", "null", "{c: 5, a: 2}"]
    );
    assert_eq!(
        rows(reader.scan().select(["l.y"])).unwrap(),
        ["[{y: 9}, {y: 10}]", "[]", "[{y: 11}]"]
    );
    assert_eq!(
        reader.read_column::<Option<i32>>("s.a").unwrap(),
        [Some(1), None, Some(2)]
    );
}

#[test]
fn a_name_with_a_dot_is_told_from_a_path() {
    let file =
        File::new("required int32 a.b; required group a { required int32 b }; required int32 c.d");
    let reader = open(&file.row_group([1, 2, 3].map(|value| vec![Page::plain(&[value])])));
    assert_eq!(
        ["\"a.b\"", "\"a\".\"b\"", "c.d"].map(|path| reader.read_column::<i32>(path).unwrap()),
        [[1], [2], [3]]
    );
    mentions(
        &reader.read_column::<i32>("a.b").unwrap_err(),
        &["more than one"],
    );
}

#[test]
fn columns_of_the_same_name_are_all_read() {
    let file = File::new("required int32 a; required int64 a")
        .row_group([vec![Page::plain(&[1])], vec![Page::plain(&[2i64])]]);
    assert_eq!(rows(open(&file).scan()).unwrap(), ["1\t2"]);
}

#[test]
fn an_unknown_column_is_an_error_that_lists_the_columns() {
    let table = trips().scan().read().unwrap();
    for error in [
        trips().scan().select(["id", "tip"]).read().unwrap_err(),
        trips().read_column::<f64>("tip").unwrap_err(),
        table.batches()[0].column::<f64>("tip").unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Schema);
        mentions(&error, &["tip", "\"id\"", "city", "fare", "stops"]);
    }
    let error = open_testdata("nested.pyarrow-v1.parquet")
        .scan()
        .select(["person.age"])
        .read()
        .unwrap_err();
    mentions(&error, &["person.age", "name", "home", "tags"]);
}

#[test]
fn the_wrong_type_is_an_error_that_names_the_right_one() {
    let table = trips().scan().read().unwrap();
    let none_there = open_testdata("empty.pyarrow.parquet")
        .read_column::<f64>("id")
        .unwrap_err();
    for (error, words) in [
        (
            table.batches()[0].column::<i64>("fare").unwrap_err(),
            ["fare", "float64"],
        ),
        (
            trips().read_column::<String>("id").unwrap_err(),
            ["\"id\"", "int64"],
        ),
        (
            trips()
                .read_column::<Option<Vec<String>>>("stops")
                .unwrap_err(),
            ["stops", "int32"],
        ),
        (none_there, ["\"id\"", "int64"]),
    ] {
        assert_eq!(error.kind(), ErrorKind::Schema);
        mentions(&error, &words);
    }
}

#[test]
fn a_null_needs_an_option() {
    let pages = || vec![Page::plain(&[1, 2])];
    let file = File::column("optional int32 a", pages())
        .row_group([vec![Page::plain(&[3]).definitions(&[1, 0])]]);
    assert_eq!(
        open(&file).read_column::<Option<i32>>("a").unwrap(),
        [Some(1), Some(2), Some(3), None]
    );
    mentions(
        &open(&file).read_column::<i32>("a").unwrap_err(),
        &["\"a\"", "row 3", "null"],
    );
}

#[test]
fn a_typed_column_gives_a_slice_or_options() {
    let file = File::column(
        "optional double a",
        [Page::plain(&[1.5, -2.0]).definitions(&[1, 0, 1])],
    );
    let batch = batches(open(&file).scan()).unwrap().remove(0);
    let column = batch.column::<f64>("a").unwrap();
    assert_eq!(column.values(), [1.5, 0.0, -2.0]);
    assert_eq!(
        column.iter().collect::<Vec<_>>(),
        [Some(1.5), None, Some(-2.0)]
    );
    let stops = trips().read_column::<Option<Vec<i32>>>("stops").unwrap();
    assert_eq!(
        stops[..5],
        [
            None,
            Some(vec![1]),
            Some(vec![2, 2]),
            Some(vec![3, 3, 3]),
            Some(vec![])
        ]
    );
}

#[test]
fn row_groups_can_be_chosen() {
    assert_eq!(
        ids(trips().scan().row_groups([1, 3])),
        (250..500).chain(750..1000).collect::<Vec<_>>()
    );
    assert_eq!(ids(trips().scan().row_groups([])), []);
    mentions(
        &trips().scan().row_groups([9]).read().unwrap_err(),
        &["9", "4"],
    );
}

#[test]
fn a_range_of_rows_may_cross_row_groups_and_pass_the_end() {
    assert_eq!(
        ids(trips().scan().rows(245..760)),
        (245..760).collect::<Vec<_>>()
    );
    assert_eq!(ids(trips().scan().rows(998..5000)), [998, 999]);
    assert_eq!(ids(trips().scan().rows(5000..6000)), []);
    assert_eq!(
        ids(trips().scan().row_groups([0, 2]).rows(248..502)),
        [248, 249, 500, 501]
    );
}

#[test]
fn batches_are_bounded_by_rows() {
    let sizes: Vec<usize> = batches(trips().scan().batch_rows(100))
        .unwrap()
        .iter()
        .map(Batch::num_rows)
        .collect();
    assert_eq!(sizes.iter().sum::<usize>(), 1000);
    assert!(
        sizes.iter().all(|size| (1..=100).contains(size)) && sizes.len() <= 12,
        "{sizes:?}"
    );
}

#[test]
fn batches_are_bounded_by_bytes_and_hold_at_least_one_row() {
    // Short values come first, so that a size guessed from the rows so far would be wrong.
    let values: Vec<String> = (0..600)
        .map(|row| "x".repeat([1, 1000][row / 300] * [1, 50][usize::from(row == 450)]))
        .collect();
    let strings: Vec<&str> = values.iter().map(String::as_str).collect();
    let indices: Vec<u64> = (0..600).collect();
    let levels: Vec<u64> = values
        .iter()
        .flat_map(|value| (0..value.len().div_ceil(8)).map(|item| item.min(1) as u64))
        .collect();
    for file in [
        File::column("required binary a (UTF8)", [Page::plain(&strings)]),
        File::column(
            "required binary a (UTF8)",
            [Page::dictionary(&strings), Page::indices(10, &indices)],
        ),
        File::column(
            "repeated int64 a",
            [Page::plain(&vec![7i64; levels.len()]).repetitions(&levels)],
        ),
    ] {
        let batches = batches(open(&file).scan().batch_bytes(20_000)).unwrap();
        let sizes: Vec<(usize, usize)> = batches
            .iter()
            .map(|batch| (batch.num_rows(), batch.byte_size()))
            .collect();
        assert_eq!(sizes.iter().map(|size| size.0).sum::<usize>(), 600);
        assert!(
            sizes
                .iter()
                .all(|&(rows, bytes)| rows == 1 || (rows > 1 && bytes <= 20_000)),
            "{sizes:?}"
        );
        assert!(sizes.len() < 60, "{sizes:?}");
    }
}

#[test]
fn one_batch_may_hold_more_than_two_gibibytes_of_text() {
    let value = "x".repeat(1 << 20);
    let file = File::column(
        "required binary a (UTF8)",
        [Page::dictionary(&[&*value]), Page::indices(0, &[0; 2500])],
    );
    let mut limits = lath::Limits::default();
    limits.decoded_bytes = Some(u64::MAX);
    let reader = Reader::builder()
        .limits(limits)
        .from_bytes(file.bytes())
        .unwrap();
    let batches = batches(reader.scan().batch_bytes(usize::MAX)).unwrap();
    assert_eq!(batches.len(), 1);
    let column = batches[0].column::<&str>("a").unwrap();
    assert_eq!(
        column.iter().flatten().map(str::len).sum::<usize>(),
        2500 << 20
    );
    assert!(column.get(2499) == Some(&value));
}

#[test]
fn a_whole_file_read_keeps_the_schema_and_metadata() {
    let table = lath::read(testdata::path("indexed.pyarrow-v2.parquet")).unwrap();
    assert_eq!(table.schema(), trips().schema());
    assert!(
        table
            .metadata()
            .contains(&lath::KeyValue::new("origin", "testdata"))
    );
    let no_rows =
        open(&File::new("required int32 a").with("row_groups", Thrift::list::<Thrift>([])))
            .scan()
            .read()
            .unwrap();
    assert_eq!(
        (no_rows.num_rows(), no_rows.schema().fields().len()),
        (0, 1)
    );
}
