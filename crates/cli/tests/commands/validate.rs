//! `lath validate`.

use serde_json::{Value, json};

use crate::run::{command, each, lath, lath_with_input, run, testdata};

/// A file with checksums, with one bit changed in the values of its first page, whose header is at byte 4.
fn damaged() -> Vec<u8> {
    let mut file = testdata("indexed.pyarrow-v1.parquet");
    file[100] ^= 1;
    file
}

#[test]
fn a_sound_file_gets_one_line() {
    let text = lath(&[
        "validate",
        "--deep",
        "trips.parquet",
        "nested.duckdb.parquet",
    ])
    .text();
    assert_eq!(text, "trips.parquet: valid\nnested.duckdb.parquet: valid\n");
}

#[test]
fn a_warning_leaves_the_exit_code_at_zero() {
    let text = lath(&["validate", "--deep", "encodings.pyarrow-delta-v1.parquet"]).text();
    assert!(
        text.starts_with("warning: encodings.pyarrow-delta-v1.parquet: row group 0, column "),
        "{text}"
    );
    assert!(
        text.ends_with("encodings.pyarrow-delta-v1.parquet: valid, 3 warnings\n"),
        "{text}"
    );
}

#[test]
fn only_a_deep_check_sees_a_damaged_page() {
    assert!(
        lath_with_input(&["validate", "-"], &damaged())
            .text()
            .ends_with(": valid\n")
    );
    let ran = lath_with_input(&["validate", "--deep", "-"], &damaged());
    let text = String::from_utf8(ran.stdout).unwrap();
    assert!(
        text.contains("row group 0, column \"id\", page 0 (byte 4): the page's checksum"),
        "{text}"
    );
    assert!(text.ends_with(": invalid, 1 error\n"), "{text}");
    assert_eq!((ran.code, &*ran.stderr), (Some(1), ""));
}

#[test]
fn each_file_gets_its_own_diagnosis() {
    let files = [
        "absent.parquet",
        "README.md",
        "-",
        "footer.encrypted",
        "trips.parquet",
    ];
    let ran = lath_with_input(
        &[&["validate", "--json"], &files[..]].concat(),
        &testdata("trips.parquet")[..500],
    );
    let report: Value = serde_json::from_slice(&ran.stdout).unwrap();
    let kinds = report["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| each(&file["findings"], "kind"));
    assert_eq!(
        kinds.collect::<Value>(),
        json!([["Io"], ["NotParquet"], ["Truncated"], ["Encrypted"], []])
    );
    assert_eq!(
        each(&report["files"], "valid"),
        json!([false, false, false, false, true])
    );
    assert_eq!((ran.code, &report["valid"]), (Some(1), &json!(false)));
}

#[test]
fn json_gives_each_part_of_a_place() {
    let ran = lath_with_input(&["validate", "--deep", "--json", "-"], &damaged());
    let report: Value = serde_json::from_slice(&ran.stdout).unwrap();
    let finding = &report["files"][0]["findings"][0];
    let parts = ["severity", "row_group", "column", "page", "row", "byte"].map(|key| &finding[key]);
    assert_eq!(json!(parts), json!(["error", 0, "id", 0, null, 4]));
}

#[test]
fn the_verdict_outlives_a_closed_pipe() {
    for (files, code) in [
        (&["README.md", "trips.parquet"][..], 1),
        (&["trips.parquet", "README.md"], 1),
        (&["--json", "README.md"], 1),
        (&["trips.parquet"], 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = run(command(&["validate"]).args(files).stdout(writer), &[]);
        assert_eq!((ran.code, &*ran.stderr), (Some(code), ""), "{files:?}");
    }
}
