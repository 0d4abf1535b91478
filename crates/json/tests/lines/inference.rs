//! The types that values get, and that no value changes under them.

use lath::{ErrorKind, Type};
use lath_json::{Inference, ReadOptions};

use crate::{column, input, read, read_with, refusal, types, written};

/// Checks the type in both orders, and that the text comes back as it was.
#[track_caller]
fn assert_kept(values: &[&str], ty: &str) {
    for values in [values.to_vec(), values.iter().rev().copied().collect()] {
        let table = read(column(&values));
        assert_eq!(types(&table), format!("v: {ty}"));
        assert_eq!(written(&table), column(&values));
    }
}

#[test]
fn strings_stay_strings_whatever_they_look_like() {
    assert_kept(&[r#""007""#, r#""010""#], "string");
    assert_kept(&[r#""2020-01-02""#, r#""true""#, r#""NaN""#], "string");
    assert_eq!(
        types(&read(r#"{"date":"2020-01-02","created_at":1700000000}"#)),
        "date: string, created_at: int64"
    );
}

#[test]
fn nulls_change_no_type() {
    assert_kept(&["9007199254740993", "null"], "int64");
    assert_kept(&["true", "null"], "bool");
    assert_kept(&["null"], "null");
    assert_kept(
        &["null", "[]", "[null]", "[[]]", r#"[["x"]]"#],
        "list<list<string>>",
    );
}

#[test]
fn floats_are_correctly_rounded_and_stay_floats() {
    assert_kept(
        &["0.3", "0.1234567890123456", "1.5e-12", "5e-324", "-0.0"],
        "float64",
    );
    assert_kept(&["1.0", "2.0"], "float64");
    assert_eq!(read(r#"{"p":0.3}"#).column::<f64>("p").unwrap(), [0.3]);
    let long = read(column(&[
        "0.10000000000000001",
        "0.1000000000000000055511151231257827",
        "1.000000000000000056e-01",
    ]));
    assert_eq!(long.column::<f64>("v").unwrap(), [0.1; 3]);
}

#[test]
fn integers_join_floats_only_when_that_is_exact() {
    assert_eq!(
        read(column(&["1", "0.5", "9007199254740992"]))
            .column::<f64>("v")
            .unwrap(),
        [1.0, 0.5, 2f64.powi(53)]
    );
    assert_kept(&["9007199254740993", "0.5"], "json");
}

#[test]
fn numbers_keep_their_digits_at_any_size() {
    assert_kept(&["-9223372036854775808", "9223372036854775807"], "int64");
    assert_kept(&["18446744073709551615", "1"], "uint64");
    assert_kept(&["18446744073709551615", "-1"], "json");
    for wide in [
        "18446744073709551616",
        "-9223372036854775809",
        "1e400",
        "1e-400",
        "3.14159265358979323846264338",
    ] {
        assert_kept(&[wide, "1"], "json");
    }
    for (whole, ty) in [
        ("9007199254740993.0", "json"),
        ("9007199254740994.0", "float64"),
    ] {
        assert_kept(&[whole; 9], ty);
    }
}

#[test]
fn non_finite_floats_are_read_bare_or_quoted() {
    let quoted = [r#""NaN""#, r#""Infinity""#, r#""-Infinity""#, "0.5"];
    assert_kept(&quoted, "float64");
    assert_eq!(
        written(&read(column(&["NaN", "Infinity", "-Infinity", "0.5"]))),
        column(&quoted)
    );
    assert_eq!(
        written(&read(column(&["[-Infinity, NaN, -1e-5]", "1"]))),
        column(&[r#"["-Infinity","NaN",-1e-5]"#, "1"])
    );
}

#[test]
fn only_the_mixed_field_is_kept_as_text_and_it_is_reported() {
    let text = "{\"m\":{\"v\":1,\"n\":2}}\n{\"m\":{\"v\":\"x\",\"n\":3}}\n";
    assert_eq!(
        (types(&read(text)), written(&read(text))),
        ("m: struct<v: json, n: int64>".into(), text.into())
    );
    let kept = ReadOptions::new()
        .infer(&input(text))
        .unwrap()
        .kept_as_text();
    let notes: Vec<String> = kept.iter().map(ToString::to_string).collect();
    assert_eq!(
        notes,
        [r#""m.v" is kept as JSON text: it mixes numbers and strings"#]
    );
}

#[test]
fn strict_reads_fail_at_the_first_value_of_another_kind() {
    let strict = ReadOptions::new().strict(true);
    let error = read_with(&strict, "{\"m\":[{\"v\":1}]}\n\n{\"m\":[{\"v\":\"2\"}]}").unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"in.jsonl: line 3, column "m.v" (byte 28): "2" does not fit the type int64"#
    );
    for values in [
        [r#""a""#, "1"],
        ["[]", "{}"],
        ["0.5", "9007199254740993"],
        ["true", "0"],
        ["{}", "1"],
    ] {
        assert_eq!(
            read_with(&strict, column(&values))
                .unwrap_err()
                .place()
                .line,
            Some(2),
            "{values:?}"
        );
    }
    assert_eq!(
        types(&read_with(&strict, column(&["1", "0.5"])).unwrap()),
        "v: float64"
    );
}

#[test]
fn objects_that_are_always_empty_are_kept_as_text() {
    assert_kept(&["{}", "null"], "json");
    assert_eq!(
        types(&read(column(&["{}", r#"{"a":1}"#]))),
        "v: struct<a: int64>"
    );
    assert_eq!(written(&read("{}\n{}\n")), "{}\n{}\n");
}

#[test]
fn keys_are_united_in_the_order_of_first_appearance() {
    let table = read("{\"b\":1,\"s\":{\"y\":1}}\n{\"a\":2,\"s\":{\"x\":2},\"b\":3}");
    let expected = "{\"b\":1,\"s\":{\"y\":1,\"x\":null},\"a\":null}\n{\"b\":3,\"s\":{\"y\":null,\"x\":2},\"a\":2}\n";
    assert_eq!(written(&table), expected);
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    let table = read(r#"{"a":1,"s":{"l":[1,2]},"a":2,"s":{"l":[3]},"n":1,"\u006e":null}"#);
    assert_eq!(written(&table), "{\"a\":2,\"s\":{\"l\":[3]},\"n\":null}\n");
}

#[test]
fn a_type_or_key_that_first_appears_late_is_kept() {
    let cases = [
        ("null", "1", "int64"),
        ("1", "0.5", "float64"),
        ("1", r#""2""#, "json"),
        (r#""a""#, "1", "json"),
    ];
    let more = [
        ("{}", r#"{"a":1}"#, "struct<a: int64>"),
        (r#"{"a":1}"#, r#"{"b":1}"#, "struct<a: int64, b: int64>"),
    ];
    for (early, late, ty) in cases
        .into_iter()
        .chain(more)
        .chain([("1", "1.0", "float64"), ("0.5", "1e999", "json")])
    {
        assert_eq!(
            types(&read(column(&[early]).repeat(600) + &column(&[late]))),
            format!("v: {ty}")
        );
    }
}

#[test]
fn selected_keys_come_in_order_and_are_null_where_absent() {
    let options = ReadOptions::new().select(["text", "id"]);
    let table = read_with(
        &options,
        "{\"id\":1,\"text\":\"a\",\"x\":1}\n{\"text\":\"b\",\"x\":[]}\n{\"body\":\"c\"}",
    )
    .unwrap();
    assert_eq!(
        table.column::<Option<i64>>("id").unwrap(),
        [Some(1), None, None]
    );
    assert_eq!(
        table.column::<Option<&str>>("text").unwrap(),
        [Some("a"), Some("b"), None]
    );
    assert_eq!(types(&table), "text: string, id: int64");
}

#[test]
fn a_key_that_no_row_has_is_an_error_unless_it_is_to_be_filled() {
    let (text, options) = (
        r#"{"id":1,"text":"a","x":0}"#,
        ReadOptions::new().select(["text", "zz", "id"]),
    );
    let error = read_with(&options, text).unwrap_err();
    assert_eq!(
        error.message(),
        r#"no row has the key "zz"; the keys are "id", "text", "x""#
    );
    assert_eq!(
        types(&read_with(&options.fill_missing(true), text).unwrap()),
        "text: string, zz: null, id: int64"
    );
    assert!(read_with(&ReadOptions::new().override_type("zz", Type::Date), text).is_err());
}

#[test]
fn an_empty_selection_counts_rows() {
    let table = read_with(&ReadOptions::new().select([""; 0]), column(&["1", "2"])).unwrap();
    assert_eq!((table.num_rows(), table.schema().fields().len()), (2, 0));
}

#[test]
fn a_limit_hides_later_rows_from_the_types_and_from_errors() {
    let text = column(&["1"]).repeat(30_000) + "{\"v\":\"x\",\"w\":1}\nbroken\n";
    for (limit, batch_bytes) in [
        (1, 1 << 20),
        (30_000, 1 << 20),
        (30_000, 1000),
        (29_999, 1000),
    ] {
        let table = read_with(
            &ReadOptions::new()
                .limit(limit)
                .threads(3)
                .batch_bytes(batch_bytes),
            &text,
        )
        .unwrap();
        assert_eq!(
            (table.num_rows() as u64, types(&table)),
            (limit, "v: int64".into())
        );
    }
}

#[test]
fn objects_whose_keys_are_data_are_kept_as_text() {
    let objects = |count: usize| {
        (0..count)
            .map(|key| format!("{{\"v\":{{\"k{key}\":1}}}}\n"))
            .collect::<String>()
    };
    assert_eq!(
        read(objects(1000)).schema().fields()[0].ty.children().len(),
        1000
    );
    for batch_bytes in [1000, 1 << 20] {
        let table = read_with(&ReadOptions::new().batch_bytes(batch_bytes), objects(1001)).unwrap();
        assert_eq!(
            (types(&table), written(&table)),
            ("v: json".into(), objects(1001))
        );
    }
}

#[test]
fn too_many_columns_are_refused_but_some_can_be_selected() {
    let text: String = (0..20_001)
        .map(|key| format!("{{\"k{key}\":1}}\n"))
        .collect();
    assert_eq!(refusal(&text).kind(), ErrorKind::Limit);
    assert_eq!(
        read_with(&ReadOptions::new().select(["k7"]), &text)
            .unwrap()
            .num_rows(),
        20_001
    );
}

#[test]
fn deep_values_are_kept_as_text_up_to_a_limit() {
    let nested = |depth: usize| column(&[&format!("{}1{}", "[".repeat(depth), "]".repeat(depth))]);
    assert!(types(&read(nested(32))).contains("<int64>"));
    assert!(types(&read(nested(33))).contains("<json>"));
    assert_eq!(written(&read(nested(255))), nested(255));
    assert_eq!(refusal(nested(256)).kind(), ErrorKind::Limit);
    assert_eq!(refusal(nested(1_000_000)).kind(), ErrorKind::Limit);
    let deepest = ReadOptions::new().infer(&input(nested(255))).unwrap();
    assert_eq!(deepest.to_string().parse::<Inference>().unwrap(), deepest);
}

#[test]
fn absent_keys_cannot_blow_up_a_batch() {
    let wide = format!(
        "{{{}}}",
        (0..1000)
            .map(|key| format!("\"k{key}\":\"\""))
            .collect::<Vec<_>>()
            .join(",")
    );
    let table = read_with(
        &ReadOptions::new().batch_bytes(20_000),
        format!("{wide}\n{}", "{}\n".repeat(200)),
    )
    .unwrap();
    assert_eq!(table.num_rows(), 201);
    assert!(
        table
            .batches()
            .iter()
            .all(|batch| batch.memory_size() < 20 * 20_000)
    );
}
