//! Enums of every variant kind and tagging, and options inside options.

use lath::{Batch, Column, Field, Schema, Type};
use serde::{Deserialize, Serialize};

use crate::{One, first_as, rows_of, stores, stores_with, type_of};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Colour {
    Red,
    #[serde(alias = "navy")]
    Blue,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Dot,
    Circle(f64),
    Line(i32, i32),
    Box { side: u8, label: Option<String> },
}

#[test]
fn an_enum_without_data_is_text() {
    assert_eq!(type_of::<Colour>(), "string not null");
    stores(
        [Some(Colour::Blue), None, Some(Colour::Red)],
        [r#""blue""#, "null", r#""red""#],
    );
    assert_eq!(first_as(vec!["navy"]), Ok(Colour::Blue));
}

#[test]
fn an_unknown_variant_is_named_with_control_characters_escaped() {
    let expected = r#"column "a", row 0: unknown variant `\u{1b}[2J`"#;
    assert!(
        first_as::<Colour>(vec!["\x1b[2J"])
            .unwrap_err()
            .starts_with(expected)
    );
}

#[test]
fn an_enum_with_data_has_a_field_for_each_variant() {
    stores(
        [
            Some(Shape::Dot),
            Some(Shape::Circle(1.5)),
            None,
            Some(Shape::Line(1, 2)),
            Some(Shape::Box {
                side: 3,
                label: None,
            }),
        ],
        [
            r#"{"Dot": true, "Circle": null, "Line": null, "Box": null}"#,
            r#"{"Dot": null, "Circle": 1.5, "Line": null, "Box": null}"#,
            "null",
            r#"{"Dot": null, "Circle": null, "Line": {"0": 1, "1": 2}, "Box": null}"#,
            r#"{"Dot": null, "Circle": null, "Line": null, "Box": {"side": 3, "label": null}}"#,
        ],
    );
}

#[test]
fn variants_that_hold_nothing_or_none_stay_apart() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Odd {
        A {},
        B(),
        C(Option<i8>),
        D(()),
    }
    stores(
        [
            Odd::A {},
            Odd::B(),
            Odd::C(None),
            Odd::C(Some(1)),
            Odd::D(()),
        ],
        [
            r#"{"A": true, "B": null, "C": null, "D": null}"#,
            r#"{"A": null, "B": true, "C": null, "D": null}"#,
            r#"{"A": null, "B": null, "C": {"__some": null}, "D": null}"#,
            r#"{"A": null, "B": null, "C": {"__some": 1}, "D": null}"#,
            r#"{"A": null, "B": null, "C": null, "D": {"__some": null}}"#,
        ],
    );
}

#[test]
fn a_row_can_be_an_enum() {
    let rows: [Result<i32, String>; 2] = [Ok(1), Err("no".into())];
    let expected = [r#"{"Ok": 1, "Err": null}"#, r#"{"Ok": null, "Err": "no"}"#];
    stores_with(
        Schema::of::<Result<i32, String>>().unwrap(),
        &rows,
        &expected,
    );
}

#[test]
fn a_value_with_no_variant_or_two_is_an_error() {
    let both = Batch::new([("Ok", vec![Some(1), None]), ("Err", vec![Some(2), None])]).unwrap();
    let errors: Vec<_> = both
        .deserialize::<Result<i32, i32>>()
        .map(|row| row.unwrap_err().to_string())
        .collect();
    assert_eq!(
        errors,
        [0, 1].map(|row| format!("row {row}: an enum needs exactly one field that is not null"))
    );
}

#[test]
fn tagged_and_untagged_enums_work_with_a_stated_type() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Internal {
        Stop,
        Go { speed: i32 },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind", content = "speed")]
    enum Adjacent {
        Stop,
        Go(i32),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Moving { kind: String, speed: i32 },
        Still { kind: String },
    }
    let schema = Schema::new([
        Field::required("kind", Type::String),
        Field::optional("speed", Type::Int32),
    ]);
    let expected = [
        r#"{"kind": "Stop", "speed": null}"#,
        r#"{"kind": "Go", "speed": 3}"#,
    ];
    stores_with(
        schema.clone(),
        &[Internal::Stop, Internal::Go { speed: 3 }],
        &expected,
    );
    stores_with(
        schema.clone(),
        &[Adjacent::Stop, Adjacent::Go(3)],
        &expected,
    );
    let untagged = [
        Untagged::Still {
            kind: "Stop".into(),
        },
        Untagged::Moving {
            kind: "Go".into(),
            speed: 3,
        },
    ];
    stores_with(schema.clone(), &untagged, &expected);

    let nested = Schema::of_with::<One<Option<Internal>>>(&[("a", Type::Struct(schema))]).unwrap();
    let expected = [
        r#"{"a": {"kind": "Stop", "speed": null}}"#,
        r#"{"a": null}"#,
    ];
    stores_with(nested, &rows_of([Some(Internal::Stop), None]), &expected);
}

#[test]
fn nested_options_stay_apart() {
    stores(
        [None, Some(None), Some(Some(7))],
        ["null", r#"{"__some": null}"#, r#"{"__some": 7}"#],
    );
    stores(
        [Some(Some(None::<i8>)), Some(None)],
        [r#"{"__some": {"__some": null}}"#, r#"{"__some": null}"#],
    );
    stores([Some(()), None], [r#"{"__some": null}"#, "null"]);
}

#[test]
fn a_nested_option_reads_a_plain_column_but_some_none_cannot_go_in_one() {
    assert_eq!(first_as(Column::from(vec![Some(7)])), Ok(Some(Some(7))));
    assert_eq!(
        first_as(Column::from(vec![None::<i32>])),
        Ok(None::<Option<i32>>)
    );
    let plain = Schema::of::<One<Option<i32>>>().unwrap();
    let error = Batch::serialize(&plain, rows_of([Some(Some(1)), None, Some(None)])).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with(r#"column "a", row 2: Some(None) would be stored as None"#),
        "{error}"
    );
}
