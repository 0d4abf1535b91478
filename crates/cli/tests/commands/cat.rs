//! `lath cat`. The values in `trips.parquet` follow from the formulas in `testdata/make.py`.

use serde_json::{Value, json};

use crate::run::{each, lath, lath_with_input, testdata};

fn ids(options: &[&str]) -> Value {
    each(
        &lath(&[&["cat", "trips.parquet"], options].concat())
            .lines()
            .into(),
        "id",
    )
}

#[test]
fn a_pipe_gets_every_row_as_json_lines() {
    let text = lath(&["cat", "trips.parquet"]).text();
    let second = r#"{"id":1,"city":"Lima","driver":"driver 7","fare":12.25,"tip":0.5,"started":"2024-02-29T09:53:41.000Z","tags":[]}"#;
    assert_eq!(
        (text.lines().count(), text.lines().nth(1)),
        (200, Some(second))
    );
    assert_eq!(lath(&["cat", "empty.pyarrow.parquet"]).text(), "");
}

#[test]
fn a_table_has_the_chosen_columns_in_order_with_numbers_to_the_right() {
    let table = lath(&[
        "cat",
        "trips.parquet",
        "--columns",
        "fare,driver",
        "--limit",
        "2",
        "--format",
        "table",
    ])
    .text();
    assert_eq!(
        table,
        " fare  driver\n-----  --------\n  3.0  null\n12.25  driver 7\n"
    );
}

#[test]
fn row_groups_and_a_limit_choose_rows() {
    assert_eq!(
        ids(&["--row-groups", "1", "--limit", "3"]),
        json!([100, 101, 102])
    );
    assert_eq!(ids(&["--limit", "0"]), json!([]));
    lath(&["cat", "trips.parquet", "--row-groups", "2"]).fails(2, "there is no row group 2");
}

#[test]
fn a_filter_may_test_columns_that_are_not_shown_and_the_limit_counts_what_passes() {
    let passing: Vec<i32> = (0..200)
        .filter(|id| id * 37 % 320 > 4 * 67 && id % 3 != 0)
        .collect();
    let options = [
        "--columns",
        "id",
        "--where",
        "fare > 70 and tip is not null",
    ];
    assert_eq!(ids(&options), json!(passing));
    assert_eq!(
        ids(&[&options[..], &["--limit", "4"]].concat()),
        json!(passing[..4])
    );
    assert_eq!(
        ids(&["--where", "-1 < id and started < '2024-02-29 10:00'"]),
        json!([0, 1])
    );
}

#[test]
fn json_lines_are_filtered_as_parquet_is() {
    let lines = lath(&["cat", "trips.parquet"]).stdout;
    let options = [
        "--columns",
        "tags,id",
        "--where",
        "city in ('Oslo', 'Lima') and not tip < 2",
        "--limit",
        "9",
    ];
    let from_lines = lath_with_input(&[&["cat", "-"], &options[..]].concat(), &lines).text();
    assert_eq!(
        from_lines,
        lath(&[&["cat", "trips.parquet"], &options[..]].concat()).text()
    );
    assert_eq!(from_lines.lines().count(), 9);
    lath_with_input(&["cat", "-", "--where", "fair > 1"], &lines)
        .fails(1, "there is no column \"fair\"");
}

#[test]
fn a_bad_filter_or_column_is_explained() {
    lath(&["cat", "trips.parquet", "--where", "city = Oslo"])
        .fails(2, "(text goes in single quotes) at character 8");
    lath(&["cat", "trips.parquet", "--where", "started > 7"])
        .fails(1, "write it as '2024-02-29 13:05:00'");
    lath(&["cat", "trips.parquet", "--columns", "fair"])
        .fails(1, r#"the columns are "id", "city""#);
}

#[test]
fn the_rows_before_damage_are_printed_and_the_exit_code_is_1() {
    let mut bytes = testdata("indexed.pyarrow-v1.parquet");
    let id = bytes
        .windows(16)
        .position(|pair| pair == [300i64, 301].map(i64::to_le_bytes).concat())
        .unwrap();
    bytes[id] ^= 1;
    let ran = lath_with_input(&["cat", "-"], &bytes);
    assert!(ran.stdout.iter().filter(|&&byte| byte == b'\n').count() >= 250);
    ran.fails(1, r#"row group 1, column "id", page 1"#);
}
