//! What each kind of value is stored as, and what a bad row leaves behind.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lath::{Batch, Field, Reader, Schema, Type, Writer};
use serde::{Deserialize, Serialize};

use crate::{One, printed, read, rows_of, stores, stores_with};

fn refusal<T: Serialize>(fields: impl IntoIterator<Item = Field>, row: T) -> String {
    Batch::serialize(&Schema::new(fields), [row])
        .unwrap_err()
        .to_string()
}

#[test]
fn scalars_keep_their_extremes() {
    stores([i8::MIN, i8::MAX], ["-128", "127"]);
    stores([u64::MAX], ["18446744073709551615"]);
    stores([Some(f32::INFINITY), None], ["inf", "null"]);
    stores([true, false], ["true", "false"]);
    stores(['é'], [r#""é""#]);
}

#[test]
fn null_and_empty_lists_stay_apart() {
    stores(
        [
            None,
            Some(vec![]),
            Some(vec![None, Some(vec![]), Some(vec![1])]),
        ],
        ["null", "[]", "[null, [], [1]]"],
    );
}

#[test]
fn tuples_arrays_and_newtypes_are_stored() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Metres(f32);
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Pair(i8, i8);
    stores([[Metres(1.0), Metres(2.5)]], ["[1.0, 2.5]"]);
    stores([Pair(1, 2)], [r#"{"0": 1, "1": 2}"#]);
    stores([(1, "x".to_owned())], [r#"{"0": 1, "1": "x"}"#]);
    stores(
        [std::time::Duration::new(3, 4)],
        [r#"{"secs": 3, "nanos": 4}"#],
    );
}

#[test]
fn types_with_no_data_are_stored() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Empty {}
    stores([PhantomData::<String>], ["null"]);
    stores([Some(Empty {}), None], ["true", "null"]);
    stores([[0f32; 0]], ["true"]);
}

#[test]
fn bytes_are_stored() {
    stores(
        [Some(vec![1u8, 255]), None, Some(vec![]), Some(vec![2])],
        ["0x01ff", "null", "0x", "0x02"],
    );
    stores([[1u8, 2], [3, 4]], ["0x0102", "0x0304"]);
    stores([c"ab".to_owned()], ["0x6162"]);
    let as_list =
        Schema::of_with::<One<Vec<u8>>>(&[("a", Type::list(Type::UInt8, false))]).unwrap();
    stores_with(as_list, &rows_of([vec![1u8, 2]]), &[r#"{"a": [1, 2]}"#]);
}

#[test]
fn map_keys_keep_their_type() {
    stores(
        [
            BTreeMap::from([(1u16, Some(0.5)), (2, None)]),
            BTreeMap::new(),
        ],
        ["{1: 0.5, 2: null}", "{}"],
    );
    stores(
        [BTreeMap::from([((1i8, true), vec![2])])],
        [r#"{{"0": 1, "1": true}: [2]}"#],
    );
    let as_map =
        Schema::of_with::<One<Vec<(i8, bool)>>>(&[("a", Type::map(Type::Int8, Type::Bool, false))])
            .unwrap();
    stores_with(
        as_map,
        &rows_of([vec![(1i8, true), (1, false)]]),
        &[r#"{"a": {1: true, 1: false}}"#],
    );
}

#[test]
fn a_given_schema_matches_by_name_and_converts_exactly() {
    #[derive(Serialize)]
    struct Row {
        b: u8,
        a: i64,
    }
    let fields = [
        Field::required("a", Type::Int8),
        Field::optional("c", Type::Date),
        Field::required("b", Type::Float32),
    ];
    let batch = Batch::serialize(
        &Schema::new(fields.clone()),
        [Row { b: 1, a: 2 }, Row { b: 3, a: 4 }],
    )
    .unwrap();
    assert_eq!(batch.row(1).to_string(), r#"{"a": 4, "c": null, "b": 3.0}"#);
    assert_eq!(
        refusal(fields, Row { b: 0, a: 300 }),
        r#"column "a", row 0: the value 300 does not fit the type int8"#
    );
}

#[test]
fn a_row_that_does_not_match_the_schema_says_how() {
    let int = |name| Field::required(name, Type::Int32);
    assert_eq!(
        refusal([int("b")], One { a: 1 }),
        r#"row 0: there is no column "a"; the columns are "b""#
    );
    assert_eq!(
        refusal([int("a"), int("b")], One { a: 1 }),
        r#"row 0: "b" needs one value that is not null"#
    );
    assert!(
        refusal([int("a")], One { a: None::<i32> })
            .ends_with("the value is null, but the column is required")
    );
    assert!(
        refusal([int("a")], One { a: [1] }).ends_with("a sequence does not fit the type int32")
    );
    assert!(refusal([int("a")], (1, 2)).contains("a tuple this long does not fit"));
    assert!(
        refusal([Field::required("a", Type::Bool)], One { a: One { a: 1 } })
            .contains("does not fit the type bool")
    );
    assert!(
        refusal(
            [Field::required("a", Type::FixedBinary(2))],
            One { a: [1u8] }
        )
        .contains("does not fit")
    );
}

#[test]
fn flatten_and_maps_fill_the_columns_of_a_given_schema() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        id: i32,
        #[serde(flatten)]
        rest: One<Option<i32>>,
    }
    let schema = Schema::new([
        Field::optional("a", Type::Int32),
        Field::required("id", Type::Int32),
    ]);
    let expected = [r#"{"a": null, "id": 1}"#];
    stores_with(
        schema.clone(),
        &[Flat {
            id: 1,
            rest: One { a: None },
        }],
        &expected,
    );
    stores_with(
        schema,
        &[BTreeMap::from([
            ("id".to_owned(), Some(1)),
            ("a".to_owned(), None),
        ])],
        &expected,
    );
}

#[test]
fn a_skipped_value_is_null_or_an_empty_list_and_otherwise_an_error() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Row {
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tags: Vec<i8>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        flag: bool,
    }
    let schema = Schema::of::<Row>().unwrap();
    let rows = [
        Row {
            note: None,
            tags: vec![],
            flag: true,
        },
        Row {
            note: Some("x".into()),
            tags: vec![1],
            flag: true,
        },
    ];
    let expected = [
        r#"{"note": null, "tags": [], "flag": true}"#,
        r#"{"note": "x", "tags": [1], "flag": true}"#,
    ];
    stores_with(schema.clone(), &rows, &expected);
    let error = refusal(
        schema.fields().to_vec(),
        Row {
            note: None,
            tags: vec![],
            flag: false,
        },
    );
    assert!(
        error.starts_with(r#"column "flag", row 0: serde left the value out"#),
        "{error}"
    );
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    bytes: Vec<u8>,
    note: Option<String>,
    items: Vec<One<Vec<i64>>>,
}

/// An order whose last number is `last`, so that a misfit comes after every column has been touched.
fn order(seed: i64, last: i64) -> Order {
    let note = (seed % 3 > 0).then(|| format!("a note too long to lie in its view, {seed}"));
    Order {
        bytes: seed.to_le_bytes().into(),
        note,
        items: rows_of([vec![seed % 100], vec![1, last]]),
    }
}

#[test]
fn a_failed_row_is_left_out_and_the_writer_goes_on() {
    let schema = Schema::of_with::<Order>(&[("items.a.element", Type::Int8)]).unwrap();
    let mut writer = Writer::builder(schema).from_writer(Vec::new()).unwrap();
    let mut kept = Vec::new();
    for seed in 0..20_000 {
        let row = order(seed, if seed % 7 == 0 { 999 } else { 2 });
        match writer.serialize(&row) {
            Ok(()) => kept.push(row),
            Err(error) => {
                assert_eq!(error.place().column.as_deref(), Some("items.a"));
                assert_eq!(error.place().row, Some(kept.len() as u64));
            }
        }
    }
    assert_eq!((kept.len(), writer.rows_written()), (17_142, 17_142));
    assert!(read::<Order>(&Reader::from_bytes(writer.finish().unwrap()).unwrap()).unwrap() == kept);
}

#[test]
fn a_panic_in_serialize_leaves_no_part_of_its_row() {
    struct Item(i32);
    impl Serialize for Item {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_i32(1 / self.0)
        }
    }
    let mut writer = Writer::builder(Schema::of::<One<Vec<i32>>>().unwrap())
        .from_writer(Vec::new())
        .unwrap();
    assert!(
        catch_unwind(AssertUnwindSafe(|| writer.serialize(&One {
            a: [Item(1), Item(0)]
        })))
        .is_err()
    );
    writer.serialize(&One { a: [Item(-1)] }).unwrap();
    assert_eq!(
        printed(&Reader::from_bytes(writer.finish().unwrap()).unwrap()),
        [r#"{"a": [-1]}"#]
    );
}

#[test]
fn rows_batches_and_row_groups_keep_their_order() {
    let mut writer = Writer::builder(Schema::of::<One<i32>>().unwrap())
        .from_writer(Vec::new())
        .unwrap();
    writer.serialize(&One { a: 1 }).unwrap();
    writer
        .write(&Batch::new([("a", vec![2])]).unwrap())
        .unwrap();
    writer.serialize(&One { a: 3 }).unwrap();
    writer.end_row_group().unwrap();
    writer.serialize(&One { a: 4 }).unwrap();
    let file = Reader::from_bytes(writer.finish().unwrap()).unwrap();
    assert_eq!(file.read_column::<i32>("a").unwrap(), [1, 2, 3, 4]);
    assert_eq!(
        file.scan()
            .row_groups([1])
            .read()
            .unwrap()
            .column::<i32>("a")
            .unwrap(),
        [4]
    );
}

#[test]
fn large_rows_are_not_held_until_there_are_thousands() {
    let builder = Writer::builder(Schema::of::<One<&str>>().unwrap()).row_group_bytes(1 << 20);
    let (mut writer, text) = (
        builder.from_writer(std::io::sink()).unwrap(),
        "x".repeat(1 << 20),
    );
    (0..16).for_each(|_| writer.serialize(&One { a: &text }).unwrap());
    assert!(writer.bytes_written() > 100);
}

#[test]
fn rows_out_of_their_stated_order_are_never_dropped_quietly() {
    let mut writer = Writer::builder(Schema::of::<One<i32>>().unwrap())
        .sorted_by(["a"])
        .from_writer(Vec::new())
        .unwrap();
    rows_of([2, 1])
        .iter()
        .for_each(|row| writer.serialize(row).unwrap());
    assert_eq!(writer.end_row_group().unwrap_err().place().row, Some(1));
    assert!(
        writer
            .serialize(&One { a: 3 })
            .and_then(|()| writer.finish())
            .is_err()
    );
}

#[test]
fn write_structs_takes_borrowed_fields_and_keeps_the_old_file_on_an_error() {
    let path = format!(
        "{}/structs-{}.parquet",
        env!("CARGO_TARGET_TMPDIR"),
        std::process::id()
    );
    let name = String::from("Oslo");
    lath::write_structs(&path, &[One { a: name.as_str() }]).unwrap();
    let error = lath::write_structs(&path, &rows_of([0, i128::MAX])).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with(&format!("{path}: column \"a\", row 1: ")),
        "{error}"
    );
    assert_eq!(printed(&Reader::open(&path).unwrap()), [r#"{"a": "Oslo"}"#]);
    std::fs::remove_file(path).unwrap();
}
