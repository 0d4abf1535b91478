//! Lines that are not JSON objects: where the error points, and what skipping leaves.

use lath_json::ReadOptions;

use crate::{column, in_steps, input, read, refusal, skipping, types, written};

#[test]
fn a_bad_line_is_named_with_its_file_line_and_byte() {
    let error = refusal("{\"a\":1}\n\n{\"a\":x}\n");
    assert_eq!(
        error.to_string(),
        "in.jsonl: line 3 (byte 14): the JSON is malformed: expected value"
    );
    let error = refusal(b"{\"a\":1}\n{\"a\":\"caf\xe9\"}\n");
    assert!(
        error
            .to_string()
            .starts_with("in.jsonl: line 2 (byte 17): the text is not valid UTF-8"),
        "{error}"
    );
}

#[test]
fn common_mistakes_are_called_by_name() {
    let cases: [(&[u8], &str); 10] = [
        (b"{\"a\":1}\r{\"a\":2}\r", "carriage return"),
        (br#"[{"a":1},{"a":2}]"#, "a JSON array, not JSON Lines"),
        (b"{\n  \"a\": 1\n}\n", "one object a line"),
        (br#"{"a":1}{"a":2}"#, "one object a line"),
        (br#"{"a":"cut sho"#, "cut short"),
        (br#"{"a":"x\ud800y"}"#, "surrogate"),
        (br#"{"a":"x\udc00"}"#, "surrogate"),
        (b"\xff\xfe{\0}\0", "UTF-16"),
        (b"PAR1\x15\x04", "Parquet"),
        (
            b"id,name\n",
            "not a JSON object: it starts with \"id,name\"",
        ),
    ];
    for (text, cause) in cases {
        assert!(refusal(text).message().contains(cause), "{}", refusal(text));
    }
}

#[test]
fn values_that_are_not_selected_are_still_checked() {
    for bad in [
        &br#"{"a":1,"b":[1,]}"#[..],
        br#"{"a":1,"b":"\ud800"}"#,
        b"{\"a\":1,\"b\":\"\xff\"}",
    ] {
        assert!(ReadOptions::new().select(["a"]).read(&input(bad)).is_err());
    }
}

#[test]
fn skipped_lines_are_reported_once_and_leave_no_trace() {
    let text = b"{\"a\":1}\n{\"a\":\"x\",\"new\":[1],}\n{\"a\":2}\n{\"a\":\"\xff\"}\n{\"a\":0.5} x\n[]\n{\"a\":3}";
    for batch_bytes in [1, 20, 1000] {
        let (options, skipped) = skipping();
        let table = options.batch_bytes(batch_bytes).read(&input(text)).unwrap();
        assert_eq!(
            (types(&table), table.column::<i64>("a").unwrap()),
            ("a: int64".into(), vec![1, 2, 3])
        );
        let lines: Vec<_> = skipped
            .lock()
            .unwrap()
            .iter()
            .map(|error| error.place().line.unwrap())
            .collect();
        assert_eq!(lines, [2, 4, 5, 6]);
    }
}

#[test]
fn any_number_of_lines_can_be_skipped() {
    let (options, skipped) = skipping();
    assert_eq!(
        written(
            &options
                .read(&input("x\n".repeat(10_000) + "{\"a\":1}"))
                .unwrap()
        ),
        "{\"a\":1}\n"
    );
    assert!(
        skipped
            .lock()
            .unwrap()
            .iter()
            .map(|error| error.place().line.unwrap())
            .eq(1..=10_000)
    );
}

#[test]
fn the_rows_before_a_bad_line_come_first_and_none_after() {
    let (good, options) = (
        column(&["1"]).repeat(1000),
        ReadOptions::new().batch_bytes(300).threads(3),
    );
    let mut batches: Vec<_> = options
        .batches(&input(format!("{good}?\n{good}")), read(&good).schema())
        .unwrap()
        .collect();
    assert_eq!(batches.pop().unwrap().unwrap_err().place().line, Some(1001));
    assert_eq!(
        batches
            .into_iter()
            .map(|batch| batch.unwrap().num_rows())
            .sum::<usize>(),
        1000
    );
}

#[test]
fn an_error_in_a_range_has_the_line_number_of_the_file() {
    let text = column(&["1"]).repeat(100) + "?\n";
    let error = in_steps(&ReadOptions::new(), &input(text).range(403..2000)).unwrap_err();
    assert_eq!(
        (error.place().line, error.place().byte),
        (Some(101), Some(800))
    );
}
