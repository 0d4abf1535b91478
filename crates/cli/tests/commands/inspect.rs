//! `lath inspect`, on files whose settings and values are in `testdata/make.py`.

use serde_json::{Value, json};

use crate::run::{each, lath, lath_with_input, testdata};

const INDEXED: &str = "indexed.pyarrow-v1.parquet";

fn inspect(arguments: &[&str]) -> Value {
    lath(&[&["inspect", "--json"], arguments].concat()).json()
}

#[test]
fn row_groups_have_their_rows_and_sort_order() {
    let groups = &inspect(&["row-groups", INDEXED])["row_groups"];
    assert_eq!(each(groups, "first_row"), json!([0, 250, 500, 750]));
    assert_eq!(groups[3]["sorted_by"], json!(["id asc nulls last"]));
    let chunks = inspect(&["chunks", INDEXED, "--row-groups", "2"]);
    let stored: Vec<u64> = serde_json::from_value(each(&chunks["chunks"], "stored")).unwrap();
    assert_eq!(groups[2]["stored"], stored.iter().sum::<u64>());
}

#[test]
fn chunks_say_which_indexes_they_have() {
    let chunks = &inspect(&[
        "chunks",
        INDEXED,
        "--row-groups",
        "0",
        "--columns",
        "fare,city",
    ])["chunks"];
    assert_eq!(each(chunks, "physical"), json!(["DOUBLE", "BYTE_ARRAY"]));
    assert_eq!(
        [each(chunks, "dictionary"), each(chunks, "bloom")],
        [json!([false, true]), json!([false, true])]
    );
    assert_eq!(chunks[0]["page_index"], json!(["offsets", "bounds"]));
    assert_eq!(
        chunks[1]["encodings"],
        json!(["PLAIN", "RLE", "RLE_DICTIONARY"])
    );
}

#[test]
fn statistics_are_logical_values_and_what_is_unknown_is_null() {
    let found = &inspect(&[
        "stats",
        "trips.parquet",
        "--row-groups",
        "0",
        "-c",
        "id,city,tip,started",
    ])["statistics"];
    assert_eq!(
        each(found, "max"),
        json!([99, "Oslo", 3.5, "2024-02-29T21:21:19.000Z"])
    );
    assert_eq!(each(found, "nulls"), json!([0, 0, 34, 0]));
    assert_eq!(each(found, "distinct"), json!([null, null, null, null]));
}

#[test]
fn a_geometry_has_its_extent() {
    let extent = &inspect(&["stats", "special.duckdb.parquet"])["geospatial"][0];
    assert_eq!(
        [&extent["x"], &extent["z"], &extent["types"]],
        [&json!([0.0, 2.0]), &json!(null), &json!([1])]
    );
}

#[test]
fn pages_follow_one_another_and_no_index_gives_no_rows() {
    let pages = inspect(&["pages", INDEXED, "--row-groups", "1", "--columns", "id"]);
    let mut next = 0;
    for page in pages["indexed_pages"].as_array().unwrap() {
        assert_eq!([&page["first_row"], &page["min"]], [next, 250 + next]);
        next += page["rows"].as_u64().unwrap();
        assert_eq!(page["max"], 249 + next);
    }
    assert_eq!(next, 250);
    assert_eq!(
        lath(&["inspect", "pages", "indexed.duckdb.parquet"]).text(),
        "no indexed pages\n"
    );
}

#[test]
fn a_broken_page_index_is_named_and_hides_no_other() {
    let mut file = testdata(INDEXED);
    let chunk = lath::Reader::from_bytes(file.clone())
        .unwrap()
        .metadata()
        .chunk(0, 0)
        .unwrap();
    // Each becomes a struct with no fields.
    for index in [chunk.offset_index, chunk.column_index] {
        file[index.unwrap().start as usize] = 0;
    }
    let pages = &lath_with_input(
        &["inspect", "--json", "pages", "-", "--columns", "id"],
        &file,
    )
    .json()["indexed_pages"];
    assert_eq!(
        pages[0]["distrusted"],
        "the offset index does not start at row 0"
    );
    assert_eq!(
        json!([pages[0]["page"], pages[1]["min"], pages[1]["distrusted"]]),
        json!([null, 250, null])
    );
}

#[test]
fn metadata_keeps_its_order() {
    let entries = &inspect(&["metadata", INDEXED])["metadata"];
    assert_eq!(
        (each(entries, "key"), &entries[0]["value"]),
        (json!(["origin", "ARROW:schema"]), &json!("testdata"))
    );
}

#[test]
fn a_part_that_is_not_there_is_refused() {
    lath(&["inspect", "row-groups", INDEXED, "--row-groups", "4"])
        .fails(2, "there is no row group 4");
    lath(&["inspect", "stats", INDEXED, "--columns", "fair"])
        .fails(1, "there is no column \"fair\"");
}
