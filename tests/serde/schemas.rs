//! The schema that a type gets, and the error when it can get none.
#![allow(dead_code, reason = "these types are examined, never made")]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU16;

use chrono::{DateTime, NaiveDate, Utc};
use lath::{ErrorKind, Schema, Type};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{One, type_of};

fn refusal<T: DeserializeOwned>() -> String {
    Schema::of::<T>().unwrap_err().to_string()
}

#[test]
fn scalars_keep_their_width_and_sign() {
    let all = "struct<0: bool not null, 1: int8 not null, 2: uint16 not null, 3: uint64 not null, 4: float32 not null, \
               5: string not null, 6: decimal(38, 0) not null, 7: float64> not null";
    assert_eq!(
        type_of::<(bool, i8, NonZeroU16, u64, f32, char, i128, Option<f64>)>(),
        all
    );
}

#[test]
fn collections_are_lists_and_maps() {
    assert_eq!(type_of::<Vec<Option<String>>>(), "list<string> not null");
    assert_eq!(type_of::<Option<BTreeSet<i32>>>(), "list<int32 not null>");
    assert_eq!(
        type_of::<[[f32; 2]; 3]>(),
        "list<list<float32 not null> not null> not null"
    );
    assert_eq!(
        type_of::<HashMap<u8, Option<bool>>>(),
        "map<uint8 not null, bool> not null"
    );
}

#[test]
fn sequences_of_u8_are_binary() {
    assert_eq!(type_of::<Vec<u8>>(), "binary not null");
    assert_eq!(type_of::<Option<[u8; 4]>>(), "binary(4)");
    assert_eq!(type_of::<std::ffi::CString>(), "binary not null");
    assert_eq!(type_of::<Vec<Option<u8>>>(), "list<uint8> not null");
}

#[test]
fn attributes_shape_the_columns() {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Row {
        first_name: String,
        #[serde(rename = "m", alias = "a", alias = "z")]
        middle: NaiveDate,
        #[serde(skip)]
        cache: Vec<u64>,
        #[serde(default, alias = "b")]
        count: Option<i32>,
    }
    assert_eq!(
        Schema::of::<Row>().unwrap().to_string(),
        "firstName: string not null\nm: string not null\ncount: int32\n"
    );
}

#[test]
fn a_field_that_parses_text_does_not_hide_its_neighbours() {
    #[derive(Deserialize)]
    struct Row {
        fussy: Ipv6Addr,
        by_address: BTreeMap<Ipv6Addr, i8>,
        tuple: (
            DateTime<Utc>,
            jiff::ZonedDateTime,
            uuid::Uuid,
            jiff::civil::Time,
            Ipv4Addr,
            i16,
        ),
        last: u32,
    }
    let schema = Schema::of::<Row>().unwrap();
    let types = ["fussy", "by_address.value", "tuple.4", "tuple.5", "last"]
        .map(|path| &schema.field(path).unwrap().ty);
    assert_eq!(
        types,
        [
            &Type::String,
            &Type::Int8,
            &Type::String,
            &Type::Int16,
            &Type::UInt32
        ]
    );
}

#[test]
fn a_tuple_that_cannot_be_passed_through_names_the_hidden_element() {
    assert!(refusal::<One<(Ipv6Addr, i8)>>().starts_with(r#"column "a.1": serde does not reveal"#));
    let schema = Schema::of_with::<One<(Ipv6Addr, i8)>>(&[("a.1", Type::Int8)]).unwrap();
    assert_eq!(schema.field("a.1").unwrap().ty, Type::Int8);
}

#[test]
fn types_are_stated_at_any_depth_and_keep_their_option() {
    #[derive(Deserialize)]
    struct Day(NaiveDate);
    #[derive(Deserialize)]
    struct Row {
        items: Vec<Option<One<Option<Day>>>>,
        spelled: Vec<One<Day>>,
        days: Vec<Day>,
        range: [Day; 2],
        by_day: HashMap<NaiveDate, Option<NaiveDate>>,
    }
    let paths = [
        "items.a",
        "spelled.element.a",
        "days.element",
        "range.element",
        "by_day.key",
        "by_day.value",
    ];
    let schema = Schema::of_with::<Row>(&paths.map(|path| (path, Type::Date))).unwrap();
    let fields = paths.map(|path| schema.field(path).unwrap());
    assert!(
        fields.iter().all(|field| field.ty == Type::Date),
        "{schema}"
    );
    assert_eq!(
        fields.map(|field| field.nullable),
        [true, false, false, false, false, true]
    );
}

#[test]
fn a_stated_path_that_names_nothing_is_an_error() {
    let error = Schema::of_with::<One<i32>>(&[("b", Type::Date)]).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"there is no column "b"; the columns are "a""#
    );
    let twice = Schema::of_with::<One<i32>>(&[("a", Type::Date), ("a", Type::Int64)]).unwrap_err();
    assert_eq!(twice.kind(), ErrorKind::Usage);
}

#[test]
fn a_hidden_type_is_named_with_the_way_to_state_it() {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(i64),
        Text(String),
    }
    #[derive(Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Only { x: i32 },
    }
    let expected = r#"column "a.a": serde does not reveal its type; state it with Schema::of_with::<T>(&[("a.a", Type::...)])"#;
    assert_eq!(refusal::<One<Vec<One<Untagged>>>>(), expected);
    assert_eq!(refusal::<One<One<Option<Tagged>>>>(), expected);
    assert_eq!(refusal::<One<One<rust_decimal::Decimal>>>(), expected);
}

#[test]
fn flatten_is_named_as_the_cause() {
    #[derive(Deserialize)]
    struct Flat {
        id: i32,
        #[serde(flatten)]
        rest: One<i32>,
    }
    let cause = "serde does not reveal the fields of a struct that uses `flatten`";
    assert_eq!(
        refusal::<Flat>(),
        format!("{cause}; list the columns with Schema::new")
    );
    assert!(refusal::<One<Flat>>().starts_with(&format!("column \"a\": {cause}; state it with")));
}

#[test]
fn a_recursive_type_is_named_where_it_recurs() {
    #[derive(Deserialize)]
    struct Tree {
        #[serde(alias = "l")]
        left: Option<Box<Tree>>,
        right: Option<Box<Tree>>,
    }
    #[derive(Deserialize)]
    enum Expr {
        Add(Box<Expr>, Box<Expr>),
        Number(i32),
    }
    #[derive(Deserialize)]
    struct Nest(Vec<Nest>);
    assert!(refusal::<One<Tree>>().starts_with(r#"column "a.left": its type contains itself"#));
    assert!(refusal::<One<Expr>>().starts_with(r#"column "a.Add.0": its type contains itself"#));
    assert!(refusal::<One<Nest>>().starts_with(r#"column "a": its type contains itself"#));
}

#[test]
fn a_struct_inside_another_of_the_same_name_is_not_recursive() {
    assert_eq!(
        Schema::of::<One<One<One<i8>>>>()
            .unwrap()
            .field("a.a.a")
            .unwrap()
            .ty,
        Type::Int8
    );
}

#[test]
fn a_row_needs_columns() {
    assert!(refusal::<i64>().starts_with("a row must be a struct"));
    assert!(refusal::<Option<One<i64>>>().starts_with("a row must be a struct"));
    assert!(refusal::<HashMap<String, i64>>().ends_with("list the columns with Schema::new"));
}
