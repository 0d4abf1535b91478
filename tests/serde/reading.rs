//! Which columns a type reads, how values convert, and what an error says.

use std::collections::BTreeMap;
use std::fmt;

use lath::{Batch, Column, ErrorKind, Reader, Schema, Type, col};
use serde::{Deserialize, Deserializer, de};

use crate::{One, file_of, first_as, read, rows_of, testdata};

#[derive(Debug, PartialEq, Deserialize)]
struct Point {
    x: i32,
    y: Option<f64>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Person {
    name: Option<String>,
    home: Option<Point>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Flags {
    flags: Option<BTreeMap<String, Option<bool>>>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Nested {
    embedding: [f32; 4],
    id: i64,
    person: Option<Person>,
    points: Option<Vec<Option<Point>>>,
    counts: Option<Vec<(String, Option<i64>)>>,
    deep: Option<BTreeMap<i32, Option<Vec<Option<Flags>>>>>,
}

/// The values are those of `testdata/nested.expected`.
#[test]
fn nested_files_of_other_writers_are_read() {
    for writer in [
        "pyarrow-v1",
        "pyarrow-v2",
        "pyarrow-item",
        "duckdb",
        "polars",
    ] {
        let rows: Vec<Nested> = read(&testdata(&format!("nested.{writer}"))).unwrap();
        let home = Some(Point {
            x: -5094252,
            y: Some(10289.5),
        });
        assert_eq!(
            rows[0].person,
            Some(Person {
                name: Some("naïve".into()),
                home
            })
        );
        assert_eq!(
            rows[0].points,
            Some(vec![
                None,
                Some(Point {
                    x: -284236,
                    y: Some(-354.48)
                })
            ])
        );
        assert_eq!(
            rows[0].embedding,
            [-1850.625, f32::NEG_INFINITY, 10108.75, 65504.0]
        );
        assert_eq!(
            (rows[1].id, &rows[1].counts),
            (-1, &Some(vec![("naïve924".into(), None)]))
        );
        assert_eq!(
            rows[2].deep,
            Some(BTreeMap::from([(-4011, Some(vec![None]))]))
        );
    }
}

#[test]
fn intervals_uuids_and_times_of_duckdb_are_read() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Span {
        months: u32,
        days: u32,
        millis: u32,
    }
    #[derive(Deserialize)]
    struct Special {
        interval: Span,
        uuid: uuid::Uuid,
        time_utc: jiff::civil::Time,
    }
    let row = testdata("special.duckdb")
        .deserialize::<Special>()
        .nth(1)
        .unwrap()
        .unwrap();
    assert_eq!(
        row.interval,
        Span {
            months: 1,
            days: 2,
            millis: 1001
        }
    );
    assert_eq!(
        row.uuid.as_u128(),
        0x0011_2233_4455_6677_8899_aabb_ccdd_eef1
    );
    assert_eq!(row.time_utc, jiff::civil::time(12, 34, 56, 789_000_000));
}

fn selected<'de, T: Deserialize<'de>>(file: &Reader) -> Vec<String> {
    let scan = file.scan().select_fields_of::<T>().build().unwrap();
    scan.schema()
        .fields()
        .iter()
        .map(|field| format!("{}: {}", field.name, field.ty))
        .collect()
}

#[test]
#[allow(dead_code)]
fn only_the_fields_of_the_type_are_selected_at_any_depth() {
    #[derive(Deserialize)]
    struct Y {
        y: f64,
    }
    #[derive(Deserialize)]
    struct Row {
        points: Vec<Option<Y>>,
        #[serde(alias = "id")]
        number: i32,
        person: Option<One<Option<i8>>>,
        absent: Option<i8>,
    }
    let expected = [
        "points: list<struct<y: float64>>",
        "id: int32",
        "person: struct<name: string>",
    ];
    let file = testdata("nested.pyarrow-v1");
    assert_eq!(selected::<Row>(&file), expected);
    assert_eq!(selected::<BTreeMap<String, i8>>(&file).len(), 8);
}

#[test]
fn a_column_that_the_type_lacks_is_never_decoded() {
    let batch = Batch::new([
        ("b", Column::from(vec![7i64; 100])),
        ("a", Column::from(vec![1i8; 100])),
    ])
    .unwrap();
    let mut writer = lath::Writer::builder(batch.schema().clone())
        .from_writer(Vec::new())
        .unwrap();
    writer.write(&batch).unwrap();
    let mut bytes = writer.finish().unwrap();
    bytes[4..12].fill(0xff);
    let file = Reader::from_bytes(bytes).unwrap();
    assert_eq!(read::<One<i8>>(&file).unwrap(), rows_of([1; 100]));
    let mut both = file.deserialize::<(i64, i8)>();
    assert_eq!(both.next().unwrap().unwrap_err().kind(), ErrorKind::Corrupt);
    assert!(both.next().is_none());
}

#[test]
fn odd_names_are_matched_exactly() {
    #[derive(Debug, PartialEq, serde::Serialize, Deserialize)]
    struct Row {
        #[serde(rename = "b.a")]
        dotted: i8,
        b: One<i8>,
        #[serde(rename = "say \"hi\"")]
        quoted: Vec<BTreeMap<i8, One<i8>>>,
    }
    let rows = [Row {
        dotted: 1,
        b: One { a: 2 },
        quoted: vec![BTreeMap::from([(3, One { a: 4 })])],
    }];
    assert_eq!(
        read::<Row>(&file_of(Schema::of::<Row>().unwrap(), &rows)).unwrap(),
        rows
    );
}

#[test]
fn a_filter_may_use_columns_that_the_type_lacks() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Stop {
        city: String,
    }
    let scan = testdata("indexed.pyarrow-v2")
        .scan()
        .filter(col("id").lt(3))
        .batch_rows(2);
    let cities: Vec<String> = scan
        .clone()
        .deserialize()
        .map(|stop: lath::Result<Stop>| stop.unwrap().city)
        .collect();
    assert_eq!(cities, ["Oslo", "Oslo", "Lima"]);
    let pair: (String, u8) = scan
        .select(["city", "id"])
        .deserialize()
        .last()
        .unwrap()
        .unwrap();
    assert_eq!(pair, ("Lima".into(), 2));
}

#[test]
fn a_bad_scan_gives_its_error_once() {
    let outcomes: Vec<_> = testdata("trips")
        .scan()
        .filter(col("nope").lt(3))
        .deserialize::<One<i8>>()
        .collect();
    assert!(matches!(&outcomes[..], [Err(error)] if error.kind() == ErrorKind::Schema));
}

#[test]
fn a_null_names_its_file_column_and_row_and_reading_goes_on() {
    #[derive(Debug, Deserialize)]
    struct Fare {
        #[serde(rename = "fare")]
        _fare: f64,
    }
    let file = testdata("indexed.pyarrow-v1");
    let (ids, fares) = (
        file.read_column::<i64>("id").unwrap(),
        file.read_column::<Option<f64>>("fare").unwrap(),
    );
    let nulls = |from: i64| {
        (from..1000)
            .filter(|&id| fares[id as usize].is_none())
            .map(|id| id as u64)
            .collect::<Vec<_>>()
    };
    let blamed = |scan: lath::ScanBuilder| -> Vec<u64> {
        scan.batch_rows(64)
            .deserialize::<Fare>()
            .filter_map(|row| row.err()?.place().row)
            .collect()
    };
    assert!(ids.into_iter().eq(0..1000) && nulls(750).len() > 1);
    assert_eq!(blamed(file.scan()), nulls(0));
    assert_eq!(blamed(file.scan().rows(300..)), nulls(300));
    assert_eq!(blamed(file.scan().row_groups([3])), nulls(750));
    assert_eq!(blamed(file.scan().filter(col("id").gt(299))), nulls(300));
    let error = read::<Fare>(&file).unwrap_err().to_string();
    assert!(
        error.ends_with(
            r#"v1.parquet: column "fare", row 0: the value is null; read it as an Option"#
        ),
        "{error}"
    );
}

#[test]
fn a_null_deep_inside_names_its_path() {
    let rows = rows_of([rows_of([Some(1)]), rows_of([Some(2), None])]);
    let file = file_of(Schema::of::<One<Vec<One<Option<i8>>>>>().unwrap(), &rows);
    let error = read::<One<Vec<One<i8>>>>(&file).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"column "a.a", row 1: the value is null; read it as an Option"#
    );
}

#[test]
fn a_null_is_never_read_as_an_empty_value() {
    fn refuses<T: de::DeserializeOwned + fmt::Debug>(ty: Type) {
        assert!(
            first_as::<T>(Column::nulls(&ty, 1))
                .unwrap_err()
                .ends_with("the value is null; read it as an Option")
        );
    }
    refuses::<bool>(Type::Bool);
    refuses::<f32>(Type::Float32);
    refuses::<String>(Type::String);
    refuses::<Vec<u8>>(Type::Binary);
    refuses::<chrono::NaiveDate>(Type::Date);
    refuses::<rust_decimal::Decimal>(Type::Decimal {
        precision: 5,
        scale: 2,
    });
    refuses::<Vec<i8>>(Type::list(Type::Int8, false));
    refuses::<BTreeMap<i8, i8>>(Type::map(Type::Int8, Type::Int8, false));
    refuses::<One<Option<i8>>>(Type::Struct(Schema::of::<One<Option<i8>>>().unwrap()));
}

#[test]
fn numbers_widen_and_narrow_only_without_loss() {
    assert_eq!(first_as(vec![-1i8]), Ok(-1i128));
    assert_eq!(first_as(vec![u32::MAX]), Ok(i64::from(u32::MAX)));
    assert_eq!(first_as(vec![0.1f32]), Ok(f64::from(0.1f32)));
    assert_eq!(first_as(vec![255i64]), Ok(255u8));
    assert_eq!(first_as(vec![1i64 << 53]), Ok(2f64.powi(53)));
    assert_eq!(first_as(vec![0.5f64]), Ok(0.5f32));
    assert_eq!(
        first_as::<u8>(vec![256i64]).unwrap_err(),
        r#"column "a", row 0: the value 256 does not fit u8"#
    );
    assert!(first_as::<u64>(vec![-1i64]).is_err() && first_as::<i64>(vec![u64::MAX]).is_err());
    assert!(
        first_as::<f32>(vec![0.1f64]).is_err() && first_as::<f64>(vec![(1i64 << 53) + 1]).is_err()
    );
}

#[test]
fn a_column_of_another_kind_says_its_type() {
    let expected = r#"column "a", row 0: its type is float64, which cannot be read as i64"#;
    assert_eq!(first_as::<i64>(vec![1.0]).unwrap_err(), expected);
    assert!(first_as::<String>(vec![1]).is_err() && first_as::<i32>(vec!["1"]).is_err());
    assert!(first_as::<bool>(vec![1]).is_err() && first_as::<Vec<i32>>(vec![1]).is_err());
}

#[test]
fn an_array_takes_only_a_list_of_its_length() {
    assert_eq!(first_as(vec![vec![1, 2]]), Ok([1, 2]));
    assert!(
        first_as::<[i32; 1]>(vec![vec![1, 2]])
            .unwrap_err()
            .contains("invalid length 2")
    );
    assert!(
        first_as::<[i32; 3]>(vec![vec![1, 2]])
            .unwrap_err()
            .contains("invalid length 2")
    );
}

#[test]
fn binary_is_text_only_if_it_is_utf8() {
    assert_eq!(first_as(vec![&b"ok"[..]]), Ok("ok".to_owned()));
    assert!(
        first_as::<String>(vec![&b"\xff"[..]])
            .unwrap_err()
            .contains("not valid UTF-8")
    );
}

#[test]
fn text_and_bytes_are_borrowed_from_the_batch() {
    let batch = Batch::new([("a", vec!["a text that is not short"])]).unwrap();
    let stored = batch.column::<&str>("a").unwrap().get(0).unwrap();
    assert!(std::ptr::eq(
        batch.deserialize::<One<&str>>().next().unwrap().unwrap().a,
        stored
    ));
    assert!(std::ptr::eq(
        batch.deserialize::<One<&[u8]>>().next().unwrap().unwrap().a,
        stored.as_bytes()
    ));
}

#[test]
fn an_absent_column_takes_its_default_or_none() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Row {
        #[serde(default = "seven")]
        before: i32,
        maybe: Option<String>,
        #[serde(skip)]
        skipped: i32,
        a: i32,
    }
    fn seven() -> i32 {
        7
    }
    let file = file_of(Schema::of::<One<i32>>().unwrap(), &rows_of([1]));
    assert_eq!(
        read::<Row>(&file).unwrap(),
        [Row {
            before: 7,
            maybe: None,
            skipped: 0,
            a: 1
        }]
    );
    assert_eq!(read::<Flags>(&file).unwrap(), [Flags { flags: None }]);
}

#[test]
fn an_absent_column_without_a_default_lists_the_columns() {
    let error = read::<One<i32>>(&testdata("indexed.polars")).unwrap_err();
    assert_eq!(
        error.message(),
        r#"there is no column "a"; the columns are "id", "city", "fare", "stops""#
    );
}

#[test]
fn an_alias_reads_either_column_but_not_both() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Row {
        #[serde(alias = "old")]
        new: i32,
        last: i32,
    }
    let first = |names: &[&str]| {
        let batch = Batch::new(
            names
                .iter()
                .zip(1..)
                .map(|(name, value)| (*name, vec![value])),
        )
        .unwrap();
        batch.deserialize::<Row>().next().unwrap()
    };
    assert_eq!(first(&["last", "old"]).unwrap(), Row { new: 2, last: 1 });
    assert_eq!(first(&["new", "last"]).unwrap(), Row { new: 1, last: 2 });
    assert!(
        first(&["new", "old", "last"])
            .unwrap_err()
            .message()
            .starts_with("more than one column")
    );
}

#[test]
fn a_hand_written_visitor_that_takes_only_maps_works() {
    #[derive(Debug, PartialEq)]
    struct Doubled(i32);
    impl<'de> de::Visitor<'de> for Doubled {
        type Value = Doubled;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Doubled, A::Error> {
            Ok(Doubled(
                map.next_entry::<&str, i32>()?
                    .map_or(0, |(_, value)| 2 * value),
            ))
        }
    }
    impl<'de> Deserialize<'de> for Doubled {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Doubled, D::Error> {
            deserializer.deserialize_struct("Doubled", &["a"], Doubled(0))
        }
    }
    let file = file_of(Schema::of::<Doubled>().unwrap(), &rows_of([1, 2]));
    assert_eq!(read::<Doubled>(&file).unwrap(), [Doubled(2), Doubled(4)]);
}

#[test]
fn a_recursive_type_reads_as_deep_as_the_file_goes() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Chain {
        a: Option<Box<Chain>>,
    }
    let rows = rows_of([One {
        a: None::<One<Option<i8>>>,
    }]);
    let file = file_of(
        Schema::of::<One<One<Option<One<Option<i8>>>>>>().unwrap(),
        &rows,
    );
    assert_eq!(
        read::<Chain>(&file).unwrap(),
        [Chain {
            a: Some(Box::new(Chain { a: None }))
        }]
    );
}

#[test]
fn the_rows_can_move_to_another_thread() {
    let rows = testdata("indexed.duckdb").deserialize::<Flags>();
    assert_eq!(
        std::thread::spawn(|| rows.map(Result::unwrap).count())
            .join()
            .unwrap(),
        1000
    );
}
