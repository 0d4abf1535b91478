//! `lath bloom`. In the file, row group `n` has the ids from `250 * n`, and the first `2 + n` cities.

use serde_json::{Value, json};

use crate::run::{each, lath};

const INDEXED: &str = "indexed.pyarrow-v1.parquet";

fn answers(arguments: &[&str]) -> Value {
    each(
        &lath(&[&["bloom", "--json", INDEXED], arguments].concat()).json()["answers"],
        "answer",
    )
}

#[test]
fn each_value_gets_an_answer_from_each_row_group() {
    let expected = json!([
        "absent", "maybe", "absent", "absent", "absent", "absent", "absent", "absent"
    ]);
    assert_eq!(answers(&["id", "300", "-5"]), expected);
    assert_eq!(
        answers(&["city", "Hà Nội"]),
        json!(["absent", "absent", "maybe", "maybe"])
    );
    assert_eq!(answers(&["fare", "1.25"]), json!(vec!["no filter"; 4]));
}

#[test]
fn bytes_are_given_in_hexadecimal() {
    assert_eq!(
        answers(&["city", "--hex", "0x4163637261"]),
        json!(["absent", "maybe", "maybe", "maybe"])
    );
    lath(&["bloom", INDEXED, "city", "--hex", "41f"]).fails(2, "not pairs of hexadecimal digits");
}

#[test]
fn a_value_that_does_not_fit_is_an_error_and_never_absent() {
    lath(&["bloom", INDEXED, "id", "1.5"]).fails(1, "does not fit the type int64");
    lath(&["bloom", INDEXED, "fare", "cheap"]).fails(1, "cannot be compared with 'cheap'");
}
