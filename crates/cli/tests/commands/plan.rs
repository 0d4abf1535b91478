//! `lath plan`.

use serde_json::{Value, json};

use crate::run::{each, lath, lath_with_input, testdata};

const INDEXED: &str = "indexed.pyarrow-v1.parquet";

fn plan(options: &[&str]) -> Value {
    lath(&[&["plan", INDEXED, "--json"], options].concat()).json()
}

#[test]
fn the_types_are_those_of_the_chosen_columns() {
    let plan = plan(&["--columns", "stops,id", "--where", "fare > 1"]);
    assert_eq!(each(&plan["fields"], "type"), json!(["list", "int64"]));
    assert_eq!(each(&plan["leaves"], "leaf"), json!([3, 0]));
    assert!(
        lath(&["plan", INDEXED, "--columns", "city"])
            .text()
            .starts_with("city: string\n\n")
    );
}

#[test]
fn each_row_group_is_read_filtered_or_skipped_for_a_reason() {
    let groups = &plan(&["--where", "id >= 400", "--row-groups", "0,1,2"])["row_groups"];
    assert_eq!(
        each(groups, "action"),
        json!(["skip", "filter", "read", "skip"])
    );
    assert_eq!(
        each(groups, "skipped_by"),
        json!(["statistics", null, null, "--row-groups"])
    );
    assert_eq!(
        plan(&["--where", "city = 'Nice'"])["row_groups"][0]["skipped_by"],
        "bloom filter"
    );
    assert_eq!(
        plan(&["--where", "id = 0.5"])["row_groups"][0]["skipped_by"],
        "types"
    );
}

#[test]
fn cat_needs_none_of_the_data_that_the_plan_skips() {
    let options = ["--columns", "fare", "--where", "id = 700"];
    let (plan, mut bytes) = (plan(&options), testdata(INDEXED));
    assert!(
        plan["rows_to_read"].as_u64().unwrap() <= 90
            && plan["bytes_to_fetch"].as_u64().unwrap() < 3000,
        "{plan}"
    );

    let chunks = lath(&["inspect", "chunks", INDEXED, "--json"]).json();
    let last = chunks["chunks"].as_array().unwrap().last().unwrap();
    let number = |object: &Value, key: &str| object[key].as_u64().unwrap() as usize;
    let (data_end, mut at) = (number(last, "offset") + number(last, "stored"), 4);
    for range in plan["ranges"].as_array().unwrap() {
        assert_eq!(number(range, "start"), at);
        if range["action"] == "skip" {
            bytes[at..number(range, "end").min(data_end)].fill(0xff);
        }
        at = number(range, "end");
    }
    let rows = lath_with_input(&[&["cat", "-"], &options[..]].concat(), &bytes).lines();
    assert_eq!(rows, [json!({"fare": null})]);
}
