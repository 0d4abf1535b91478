//! The text that each type is written as.

use lath::{Batch, Column, ColumnBuilder, Type, Value};
use lath_json::Escape;

use crate::column;

fn encoded(values: impl Into<Column>) -> String {
    let mut text = Vec::new();
    lath_json::encode(&Batch::new([("v", values.into())]).unwrap(), &mut text);
    String::from_utf8(text).unwrap()
}

fn typed(ty: &str, value: Value<'_>) -> Column {
    let mut builder = ColumnBuilder::new(&ty.parse().unwrap());
    builder.push_value(value).unwrap();
    builder.finish()
}

#[test]
fn integers_are_exact() {
    let powers = (0..19).map(|power| 10i64.pow(power));
    let edges = powers
        .flat_map(|power| [power - 1, power, power + 1, -power])
        .chain([i64::MIN, 9007199254740993]);
    let values: Vec<i64> = edges
        .chain((0..100_000_000).step_by(9973))
        .chain(0..11_000)
        .collect();
    assert!(
        encoded(values.clone())
            == values
                .iter()
                .map(|value| format!("{{\"v\":{value}}}\n"))
                .collect::<String>()
    );
    assert_eq!(
        encoded(vec![Some(u64::MAX), None]),
        column(&["18446744073709551615", "null"])
    );
}

#[test]
fn narrow_integers_and_booleans_are_written_at_their_limits() {
    assert_eq!(encoded(vec![i8::MIN, i8::MAX]), column(&["-128", "127"]));
    assert_eq!(
        encoded(vec![i16::MIN, i16::MAX]),
        column(&["-32768", "32767"])
    );
    assert_eq!(encoded(vec![0, u8::MAX]), column(&["0", "255"]));
    assert_eq!(
        encoded(vec![None, Some(u16::MAX)]),
        column(&["null", "65535"])
    );
    assert_eq!(encoded(vec![7, u32::MAX]), column(&["7", "4294967295"]));
    assert_eq!(
        encoded(vec![Some(true), None, Some(false)]),
        column(&["true", "null", "false"])
    );
}

#[test]
fn floats_are_shortest_and_non_finite_ones_are_strings() {
    assert_eq!(
        encoded(vec![0.1234567890123456, 1.5e-12, 2.0]),
        column(&["0.1234567890123456", "1.5e-12", "2.0"])
    );
    let expected = column(&["0.1", r#""NaN""#, r#""Infinity""#, r#""-Infinity""#]);
    assert_eq!(
        encoded(vec![0.1, f32::NAN, f32::INFINITY, f32::NEG_INFINITY]),
        expected
    );
}

#[test]
fn strings_are_escaped_as_serde_json_escapes_them() {
    let specials = (0..=0x7f)
        .map(char::from)
        .filter(|c| !c.is_alphanumeric())
        .chain(['é', '\u{2028}', '🦀']);
    for special in specials {
        let pad = |before: usize| {
            [0, 1, 11, 40]
                .map(|after| format!("{}{special}{}", "a".repeat(before), "/".repeat(after)))
        };
        let values: Vec<String> = (0..70).flat_map(pad).chain([String::new()]).collect();
        let expected: String = values
            .iter()
            .map(|value| format!("{}\n", serde_json::json!({"v": value})))
            .collect();
        assert!(encoded(values) == expected, "{special:?}");
    }
}

#[test]
fn more_can_be_escaped() {
    let escaped = |escape: Escape| {
        let plain = "a long stretch of ASCII, up to ~";
        let mut text = format!("\"é{plain}\u{9b}{plain}\u{7f}{plain}🦀\"\n").into_bytes();
        escape.apply(&mut text);
        String::from_utf8(text)
            .unwrap()
            .splitn(4, plain)
            .collect::<String>()
    };
    assert_eq!(escaped(Escape::Controls), "\"é\\u009b\\u007f🦀\"\n");
    assert_eq!(
        escaped(Escape::Ascii),
        "\"\\u00e9\\u009b\\u007f\\ud83e\\udd80\"\n"
    );
}

#[test]
fn logical_types_are_strings_at_full_precision() {
    let cases = [
        (
            "timestamp(us)",
            1577934245678901,
            "2020-01-02T03:04:05.678901",
        ),
        ("timestamp(ms, utc)", -1, "1969-12-31T23:59:59.999Z"),
        ("date", 19782, "2024-02-29"),
        ("time(ns)", 1, "00:00:00.000000001"),
        ("decimal(9, 2)", -12, "-12.00"),
        ("decimal(18, 0)", 12, "12"),
        ("decimal(50, 3)", 7, "7.000"),
    ];
    for (ty, number, text) in cases {
        assert_eq!(
            encoded(typed(ty, Value::Int(number))),
            column(&[&format!("\"{text}\"")])
        );
    }
    assert_eq!(
        encoded(typed("binary", Value::Bytes(&[0xff, 0]))),
        column(&["\"/wA=\""])
    );
}

#[test]
fn a_json_cell_is_embedded_if_it_is_valid() {
    let cells = Column::from(vec![
        "{ \"a b\" : [1.50,\n\"\\\" x\\\\\"] }",
        "{oops",
        "",
        "1 2",
        "NaN",
    ])
    .cast(&Type::Json)
    .unwrap();
    assert_eq!(
        encoded(cells),
        column(&[
            r#"{"a b":[1.50,"\" x\\"]}"#,
            r#""{oops""#,
            r#""""#,
            r#""1 2""#,
            r#""NaN""#
        ])
    );
}

#[test]
fn an_empty_batch_writes_nothing() {
    assert_eq!(encoded(Vec::<i64>::new()), "");
}

#[test]
fn lists_of_floats_are_written_at_any_length() {
    let lists: Vec<Vec<f32>> = (0..40)
        .map(|len| (0..len).map(|item| item as f32 / -8.0).collect())
        .collect();
    let expected: String = lists
        .iter()
        .map(|list| format!("{}\n", serde_json::json!({"v": list})))
        .collect();
    assert_eq!(encoded(lists), expected);
    assert_eq!(
        encoded(vec![vec![f64::NAN, 0.5]]),
        column(&[r#"["NaN",0.5]"#])
    );
}

#[test]
fn keys_of_any_length_are_written_whole() {
    for key in (0..60).map(|len| "k".repeat(len)) {
        let mut text = Vec::new();
        lath_json::encode(
            &Batch::new([(&*key, vec!["twelve bytes"])]).unwrap(),
            &mut text,
        );
        assert_eq!(text, format!("{{\"{key}\":\"twelve bytes\"}}\n").as_bytes());
    }
}
