//! `lath info` and `lath schema`.

use serde_json::json;

use crate::run::{each, lath, lath_with_input, testdata};

#[test]
fn info_sums_up_the_footer_and_the_shares_make_a_whole() {
    let info = lath(&["info", "trips.parquet", "--json"]).json();
    assert_eq!(
        [&info["rows"], &info["row_groups"], &info["size"]],
        [200, 2, testdata("trips.parquet").len()]
    );
    assert!(
        info["created_by"]
            .as_str()
            .unwrap()
            .starts_with("parquet-cpp-arrow")
    );
    let names = json!([
        "id",
        "city",
        "driver",
        "fare",
        "tip",
        "started",
        "tags.list.element"
    ]);
    assert_eq!(each(&info["columns"], "column"), names);
    let shares: Vec<f64> = serde_json::from_value(each(&info["columns"], "share")).unwrap();
    assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-9);
    assert!(
        lath(&["info", "trips.parquet"])
            .text()
            .contains("\nrows           200\nrow groups     2\n")
    );
}

#[test]
fn info_lists_the_largest_of_many_columns_unless_all_are_asked_for() {
    let columns = lath(&["info", "types.pyarrow.parquet", "--json"]).json()["columns"]
        .as_array()
        .unwrap()
        .len();
    let last = format!("and {} smaller columns; --all lists them\n", columns - 30);
    assert!(
        lath(&["info", "types.pyarrow.parquet"])
            .text()
            .ends_with(&last)
    );
    assert_eq!(
        lath(&["info", "types.pyarrow.parquet", "--all"])
            .text()
            .matches('%')
            .count(),
        columns
    );
}

#[test]
fn schema_prints_the_tree_of_either_format() {
    let tree = "id: int64\ncity: string\nfare: float64\nstops: list\n  element: int32\n";
    assert_eq!(lath(&["schema", "indexed.polars.parquet"]).text(), tree);
    assert_eq!(
        lath_with_input(&["schema", "-"], br#"{"a": {"b": 1.5}}"#).text(),
        "a: struct\n  b: float64\n"
    );
    let stops = &lath(&["schema", "indexed.polars.parquet", "--json"]).json()["fields"][3];
    assert_eq!(
        [&stops["type"], &stops["fields"][0]["type"]],
        ["list", "int32"]
    );
}

#[test]
fn the_leaves_have_their_physical_types_and_levels() {
    let leaves = lath(&["schema", "indexed.polars.parquet", "--leaves", "--json"]).json();
    let expected = json!({
        "leaf": 3, "column": "stops.list.element", "type": "int32", "physical": "INT32",
        "repetition": "optional", "max_definition": 3, "max_repetition": 1, "note": null,
    });
    assert_eq!(leaves["leaves"][3], expected);
}
