//! Reading with the caller's own types.

use lath::{Field, Result, Schema, Table, Type};
use lath_json::ReadOptions;

use crate::{column, input, read_with, written};

fn read_as(ty: &str, values: &[&str]) -> Result<String> {
    read_with(
        &ReadOptions::new().override_type("v", ty.parse().unwrap()),
        column(values),
    )
    .map(|table| written(&table))
}

fn read_schema(options: &ReadOptions, schema: Schema, text: &str) -> Result<String> {
    let batches = options
        .batches(&input(text), &schema)?
        .collect::<Result<_>>()?;
    Ok(written(&Table::new(schema, batches)?))
}

#[test]
fn every_type_reads_back_the_text_that_it_is_written_as() {
    let many_keys = format!("[{}]", [r#"{"key":"k","value":1}"#; 9].join(","));
    let cases: &[(&str, &[&str])] = &[
        ("int8", &["-128", "127"]),
        ("uint32", &["4294967295"]),
        ("float16", &["0.5", r#""NaN""#]),
        ("float32", &["0.1", "16777216.0", r#""-Infinity""#]),
        ("decimal(9, 2)", &[r#""-0.05""#]),
        (
            "decimal(38, 10)",
            &[r#""1234567890123456789012345678.0123456789""#],
        ),
        (
            "decimal(45, 0)",
            &[r#""123456789012345678901234567890123456789012345""#],
        ),
        ("date", &[r#""2024-02-29""#]),
        ("time(ms, utc)", &[r#""23:59:59.999Z""#]),
        ("timestamp(ns)", &[r#""2020-01-02T03:04:05.678901234""#]),
        ("int96", &[r#""0001-01-01T00:00:00.000000001""#]),
        (
            "interval",
            &[r#"{"months":1,"days":2,"millis":4294967295}"#],
        ),
        ("uuid", &[r#""00112233-4455-6677-8899-aabbccddeeff""#]),
        ("enum", &[r#""sad""#]),
        ("binary", &[r#""/wA=""#, r#""""#]),
        ("binary(3)", &[r#""YWJj""#]),
        ("json", &[r#"{"a":[1.50]}"#, r#""text""#]),
        (
            "map<string, int64>",
            &[
                "{}",
                r#"{"a":1,"b":null}"#,
                r#"[{"key":"a","value":1},{"key":"a","value":2}]"#,
                &many_keys,
            ],
        ),
        (
            "map<int32, list<bool>>",
            &["[]", r#"[{"key":1,"value":[true,null]}]"#],
        ),
    ];
    for (ty, values) in cases {
        let values = [values, &["null"][..]].concat();
        assert_eq!(read_as(ty, &values).unwrap(), column(&values), "{ty}");
    }
}

#[test]
fn casts_that_lose_nothing_are_made() {
    let cases = [
        ("int64", r#""007""#, "7"),
        ("int32", "1.0e2", "100"),
        ("float64", r#""1.5""#, "1.5"),
        ("float64", "3.14159265358979323846", "3.141592653589793"),
        ("string", "1.50", r#""1.50""#),
        ("string", "true", r#""true""#),
        (
            "decimal(22, 2)",
            "18446744073709551616.5",
            r#""18446744073709551616.50""#,
        ),
        (
            "timestamp(ms, utc)",
            r#""2020-01-02 03:04:05+01:00""#,
            r#""2020-01-02T02:04:05.000Z""#,
        ),
        (
            "map<int8, bool>",
            r#"{"1":true}"#,
            r#"[{"key":1,"value":true}]"#,
        ),
    ];
    for (ty, given, expected) in cases {
        assert_eq!(
            read_as(ty, &[given]).unwrap(),
            column(&[expected]),
            "{given} as {ty}"
        );
    }
}

#[test]
fn a_value_that_would_change_makes_its_line_bad() {
    let cases: &[(&str, &[&str])] = &[
        ("int8", &["128", "1.5", r#""x""#, "true", "[1]", "NaN"]),
        ("int64", &["9223372036854775808", "9007199254740992.5"]),
        (
            "float64",
            &["9007199254740993", "1e400", "1e-400", r#""1e400""#],
        ),
        ("float32", &["16777217", "1e39"]),
        ("decimal(4, 1)", &["0.25", "1000"]),
        (
            "timestamp(ms)",
            &[
                r#""2020-01-02T03:04:05.678901""#,
                r#""2020-01-02T03:04:05Z""#,
            ],
        ),
        ("binary", &[r#""not base64""#, "1"]),
        ("binary(3)", &[r#""/wA=""#, "123"]),
        ("interval", &[r#"{"years":1}"#, r#"{"days":-1}"#]),
        ("string", &["{}"]),
        ("null", &["0", r#""""#]),
        ("list<int8 not null>", &["[null]", "1"]),
        ("map<string, int8>", &["[null]", r#"[{"value":1}]"#]),
    ];
    for (ty, value) in cases
        .iter()
        .flat_map(|(ty, values)| values.iter().map(move |value| (ty, value)))
    {
        let error = read_as(ty, &["null", value]).expect_err(&format!("{value} as {ty}"));
        assert_eq!(
            (error.place().line, error.place().column.as_deref()),
            (Some(2), Some("v")),
            "{error}"
        );
    }
}

#[test]
fn a_key_outside_the_schema_is_never_dropped_silently() {
    let schema = Schema::new([Field::optional("s", "struct<a: int64>".parse().unwrap())]);
    let unknown = |options: &ReadOptions, text| {
        read_schema(options, schema.clone(), text)
            .unwrap_err()
            .place()
            .column
            .clone()
    };
    let (options, text) = (ReadOptions::new(), r#"{"x":1,"s":{"a":1,"b":2}}"#);
    assert_eq!(unknown(&options, text).unwrap(), "x");
    assert_eq!(
        unknown(&options.clone().select(["s"]), text).unwrap(),
        "s.b"
    );
    assert_eq!(
        read_schema(&options.ignore_unknown_keys(true), schema, text).unwrap(),
        "{\"s\":{\"a\":1}}\n"
    );
}

#[test]
fn a_required_field_needs_a_value() {
    for text in ["{\"a\":1}\n{}", "{\"a\":1}\n{\"a\":null}"] {
        let error = read_schema(
            &ReadOptions::new(),
            Schema::new([Field::required("a", Type::Int64)]),
            text,
        )
        .unwrap_err();
        assert!(
            error.place().line == Some(2) && error.message().contains("\"a\""),
            "{error}"
        );
    }
}
