//! What each annotation means, and that values come out exactly as stored.

use lath::{Date, Decimal, ErrorKind, Int96, Interval, Reader, TimeUnit, Timestamp, Uuid, Value};

use crate::check::{fails, open, open_testdata, reads, rows};
use crate::support::encode::{delta, delta_lengths, delta_strings, plain};
use crate::support::format::{DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY};
use crate::support::{File, Page, Thrift};

fn types(reader: &Reader) -> String {
    reader
        .schema()
        .fields()
        .iter()
        .map(|field| field.ty.to_string())
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn pyarrows_logical_types_are_kept_exactly() {
    let expected = "bool; int32; int64; float32; float64; string; int8; int16; binary; date; timestamp(ms, utc); \
        timestamp(us, utc); timestamp(us); decimal(4, 2); decimal(9, 0); decimal(18, 6); decimal(38, 10); uint8; uint16; \
        uint32; uint64; binary(3); float16; time(ms); time(us); time(ns); timestamp(ms); timestamp(ns); \
        timestamp(ns, utc); decimal(76, 20); uuid; json; null";
    assert_eq!(types(&open_testdata("types.pyarrow.parquet")), expected);
    let utc_times = expected.replace(
        "time(ms); time(us); time(ns)",
        "time(ms, utc); time(us, utc); time(ns, utc)",
    );
    assert_eq!(
        types(&open_testdata("types.pyarrow-delta.parquet")),
        utc_times
    );
}

#[test]
fn duckdbs_special_types_are_kept_exactly() {
    let reader = open_testdata("special.duckdb.parquet");
    let names: Vec<&str> = reader
        .schema()
        .fields()
        .iter()
        .map(|field| field.ty.name())
        .collect();
    assert_eq!(
        names,
        [
            "interval", "string", "uuid", "json", "time", "geometry", "variant"
        ]
    );
    assert_eq!(
        reader.read_column::<Interval>("interval").unwrap()[2],
        Interval {
            months: 2,
            days: 4,
            millis: 2002
        }
    );
    assert_eq!(
        reader.read_column::<Uuid>("uuid").unwrap()[1].to_string(),
        "00112233-4455-6677-8899-aabbccddeef1"
    );
}

#[test]
fn converted_types_alone_give_the_type_and_their_times_are_utc() {
    for (declared, expected) in [
        ("binary a (UTF8)", "string"),
        ("binary a (ENUM)", "enum"),
        ("binary a (JSON)", "json"),
        ("binary a (BSON)", "bson"),
        ("binary a (DECIMAL(50, 3))", "decimal(50, 3)"),
        ("fixed(12) a (INTERVAL)", "interval"),
        ("int32 a (DATE)", "date"),
        ("int32 a (TIME_MILLIS)", "time(ms, utc)"),
        ("int64 a (TIME_MICROS)", "time(us, utc)"),
        ("int64 a (TIMESTAMP_MILLIS)", "timestamp(ms, utc)"),
        ("int64 a (TIMESTAMP_MICROS)", "timestamp(us, utc)"),
        ("int32 a (INT_8)", "int8"),
        ("int32 a (INT_16)", "int16"),
        ("int32 a (INT_32)", "int32"),
        ("int64 a (INT_64)", "int64"),
        ("int32 a (UINT_8)", "uint8"),
        ("int32 a (UINT_16)", "uint16"),
        ("int32 a (UINT_32)", "uint32"),
        ("int64 a (UINT_64)", "uint64"),
        ("int96 a", "int96"),
    ] {
        assert_eq!(
            types(&open(&File::new(&format!("optional {declared}")))),
            expected
        );
    }
}

#[test]
fn a_logical_type_wins_over_a_converted_type() {
    let file = File::column(
        "required int64 a (TIMESTAMP_MILLIS)",
        [Page::plain(&[5i64])],
    )
    .with("schema.1.logicalType.TIMESTAMP.isAdjustedToUTC", false)
    .with("schema.1.logicalType.TIMESTAMP.unit.MICROS", Thrift::unit());
    let expected = Timestamp {
        ticks: 5,
        unit: TimeUnit::Micros,
        utc: false,
    };
    assert_eq!(
        open(&file).read_column::<Timestamp>("a").unwrap(),
        [expected]
    );
}

#[test]
fn annotations_on_bytes_are_visible_and_leave_the_bytes_alone() {
    let geography = Thrift::new("GeoType")
        .with("crs", "srid:4326")
        .with("algorithm", 4);
    for (name, parameters, expected, value) in [
        ("ENUM", Thrift::unit(), "enum", r#""hi""#),
        ("BSON", Thrift::unit(), "bson", "x6869"),
        ("GEOMETRY", Thrift::unit(), "geometry", "x6869"),
        (
            "GEOMETRY",
            Thrift::new("GeoType").with("crs", "srid:5070"),
            r#"geometry("srid:5070")"#,
            "x6869",
        ),
        ("GEOGRAPHY", Thrift::unit(), "geography(spherical)", "x6869"),
        (
            "GEOGRAPHY",
            geography,
            r#"geography(karney, "srid:4326")"#,
            "x6869",
        ),
    ] {
        let file = File::column("required binary a", [Page::plain(&["hi"])]);
        let file = file.with(&format!("schema.1.logicalType.{name}"), parameters);
        assert_eq!(types(&open(&file)), expected);
        reads(&file, value);
    }
}

#[test]
fn variants_and_file_references_read_as_their_structs() {
    let variant = File::new("required group v { required binary metadata; required binary value }")
        .row_group([
            vec![Page::plain(&["\x01\0\0"])],
            vec![Page::plain(&["\x0c\x2a"])],
        ])
        .with("schema.1.logicalType.VARIANT.specification_version", 1i8);
    assert_eq!(
        types(&open(&variant)),
        "variant<metadata: binary not null, value: binary not null>"
    );
    reads(&variant, "{metadata: x010000, value: x0c2a}");

    let reference =
        File::new("optional group f { optional binary uri (UTF8); optional int64 size }")
            .row_group([vec![Page::plain(&["a.png"])], vec![Page::plain(&[9i64])]])
            .with("schema.1.logicalType.FILE", Thrift::unit());
    assert_eq!(types(&open(&reference)), "file<uri: string, size: int64>");
    reads(&reference, r#"{uri: "a.png", size: 9}"#);
}

#[test]
fn an_unknown_or_ill_fitting_annotation_leaves_the_physical_type() {
    let logical = |path: &str, value: Thrift| Thrift::new("LogicalType").with(path, value);
    let unknown_unit = Thrift::new("TimeType")
        .with("isAdjustedToUTC", true)
        .with("unit.9", Thrift::unit());
    for (path, annotation) in [
        ("logicalType", logical("2555.1", "parameter".into())),
        ("logicalType", logical("STRING", Thrift::unit())),
        ("logicalType", logical("UUID", Thrift::unit())),
        ("logicalType", logical("LIST", Thrift::unit())),
        ("logicalType", logical("TIMESTAMP", unknown_unit)),
        (
            "logicalType",
            logical(
                "INTEGER",
                Thrift::new("IntType")
                    .with("bitWidth", 7i8)
                    .with("isSigned", false),
            ),
        ),
        (
            "logicalType",
            logical(
                "DECIMAL",
                Thrift::new("DecimalType")
                    .with("scale", 5)
                    .with("precision", 2),
            ),
        ),
        ("converted_type", 0.into()),
        ("converted_type", 99.into()),
    ] {
        let file = File::column("required int64 a", [Page::plain(&[-7i64])])
            .with(&format!("schema.1.{path}"), annotation);
        assert_eq!(types(&open(&file)), "int64");
        assert!(open(&file).metadata().leaves()[0].annotation_ignored);
        reads(&file, "-7");
    }
    reads(
        &File::column("required fixed(2) a (UTF8)", [Page::plain(&[[0xffu8, 0]])]),
        "xff00",
    );
}

#[test]
fn field_ids_and_nullability_are_visible() {
    let file = File::new(
        "required int32 a; optional group b (LIST) { repeated group list { required int32 element } }",
    );
    let reader = open(
        &file
            .with("schema.1.field_id", 7)
            .with("schema.4.field_id", -2),
    );
    let field = |path| {
        reader
            .schema()
            .field(path)
            .map(|field| (field.id, field.nullable))
            .unwrap()
    };
    assert_eq!(
        ["a", "b", "b.list.element"].map(field),
        [(Some(7), false), (None, true), (Some(-2), false)]
    );
}

#[test]
fn the_null_type_is_null_whatever_stores_it() {
    for physical in ["boolean", "int32", "binary", "fixed(3)"] {
        let file = File::column(
            &format!("optional {physical} a"),
            [Page::plain::<i32>(&[]).definitions(&[0, 0])],
        );
        reads(
            &file.with("schema.1.logicalType.UNKNOWN", Thrift::unit()),
            "null | null",
        );
    }
}

fn int96_column(values: &[(i32, i64)]) -> File {
    let stored = values.iter().map(|&(day, nanos)| {
        [plain(&[nanos]), plain(&[day])]
            .concat()
            .try_into()
            .unwrap()
    });
    File::column(
        "required int96 a",
        [Page::plain::<[u8; 12]>(&stored.collect::<Vec<_>>())],
    )
}

#[test]
fn int96_keeps_dates_that_nanoseconds_cannot_hold() {
    // Julian day 5,373,484 is 9999-12-31, and 1,721,426 is 0001-01-01.
    let file = int96_column(&[(5_373_484, 86_399_999_999_999), (1_721_426, 0)]);
    let [last, first] = open(&file).read_column::<Int96>("a").unwrap()[..] else {
        panic!("two rows")
    };
    assert_eq!(
        last,
        Int96 {
            day: 5_373_484,
            nanos_of_day: 86_399_999_999_999
        }
    );
    assert_eq!(
        [first, last].map(|at| at.to_string()),
        [
            "0001-01-01T00:00:00.000000000",
            "9999-12-31T23:59:59.999999999"
        ]
    );
    assert_eq!(
        last.to_timestamp(TimeUnit::Micros).unwrap().ticks,
        253_402_300_799_999_999
    );
    assert_eq!(
        [first, last].map(|at| at.to_timestamp(TimeUnit::Nanos)),
        [None, None]
    );
}

#[test]
fn int96_undoes_sparks_wrapping_arithmetic() {
    // Spark adds the Julian day of 1970 in 64-bit microseconds, then splits the sum with truncating division.
    let (micros, per_day) = (9_089_380_393_200_000_000i64, 86_400_000_000);
    let julian = micros.wrapping_add(2_440_588 * per_day);
    let file = int96_column(&[((julian / per_day) as i32, julian % per_day * 1000)]);
    let read = open(&file).read_column::<Int96>("a").unwrap()[0];
    assert_eq!(read.to_timestamp(TimeUnit::Micros).unwrap().ticks, micros);
}

#[test]
fn the_writers_zone_and_calendar_are_shown_and_not_applied() {
    let keys = [
        ("org.apache.spark.legacyDateTime", ""),
        ("org.apache.spark.timeZone", "America/Los_Angeles"),
    ];
    let entries = keys.map(|(key, value)| {
        Thrift::new("KeyValue")
            .with("key", key)
            .with("value", value)
    });
    let mark = |file: File| {
        file.with("key_value_metadata", Thrift::list(entries.clone()))
            .with("created_by", "impala version 2.6.0")
    };
    let reader = open(&mark(int96_column(&[(2_440_588, 1)])));
    assert_eq!(rows(reader.scan()).unwrap(), ["1"]);
    assert_eq!(reader.metadata().created_by(), Some("impala version 2.6.0"));
    assert_eq!(
        reader.metadata().key_values(),
        keys.map(|(key, value)| lath::KeyValue::new(key, value))
    );
    let dates = open(&mark(File::column(
        "required int32 a (DATE)",
        [Page::plain(&[-354_280])],
    )));
    assert_eq!(
        dates.read_column::<Date>("a").unwrap()[0].to_string(),
        "1000-01-06"
    );
}

#[test]
fn decimals_are_sign_extended_from_any_storage() {
    for precision in [5, 12, 30, 50, 200] {
        let column = |kind: &str, page| {
            File::column(
                &format!("required {kind} a (DECIMAL({precision}, 2))"),
                [page],
            )
        };
        let padded = |fill: u8, low: [u8; 2]| [&[fill; 38][..], &low].concat().try_into().unwrap();
        let wide: [[u8; 40]; 4] = [
            padded(0xff, [0xff, 0xff]),
            padded(0, [0, 0x80]),
            padded(0xff, [0xcf, 0xc7]),
            [0; 40],
        ];
        for file in [
            column("int32", Page::plain(&[-1, 128, -12345, 0])),
            column("int64", Page::plain(&[-1i64, 128, -12345, 0])),
            column(
                "fixed(2)",
                Page::plain(&[[0xffu8, 0xff], [0, 0x80], [0xcf, 0xc7], [0, 0]]),
            ),
            column("fixed(40)", Page::plain(&wide)),
            column(
                "binary",
                Page::plain::<&[u8]>(&[&[0xff], &[0, 0x80], &wide[2], &[0]]),
            ),
        ] {
            reads(&file, "-0.01 | 1.28 | -123.45 | 0.00");
        }
    }
}

#[test]
fn byte_array_decimals_are_read_in_every_encoding() {
    let pages = [
        Page::dictionary::<&[u8]>(&[&[0x80], &[1, 0]]),
        Page::indices(1, &[1, 0]),
        Page::encoded(
            DELTA_LENGTH_BYTE_ARRAY,
            2,
            delta_lengths(&["\x01", "\x01\x01"]),
        )
        .definitions(&[1, 0, 1]),
        Page::encoded(
            DELTA_BYTE_ARRAY,
            2,
            delta_strings(&[0, 1], &["\x02", "\x01"]),
        ),
    ];
    reads(
        &File::column("optional binary a (DECIMAL(20, 0))", pages),
        "256 | -128 | 1 | null | 257 | 2 | 513",
    );
}

#[test]
fn a_decimal_that_does_not_fit_is_an_error() {
    let above_i128 = [&[0u8, 0x80][..], &[0; 15]].concat();
    fails(
        &File::column(
            "required binary a (DECIMAL(38, 0))",
            [Page::plain(&[&above_i128[..]])],
        ),
        &["\"a\"", "decimal"],
    );
    fails(
        &File::column(
            "required fixed(5) a (DECIMAL(9, 0))",
            [Page::plain(&[[1u8, 0, 0, 0, 0]])],
        ),
        &["decimal"],
    );
    fails(
        &File::column(
            "required int64 a (DECIMAL(9, 0))",
            [Page::plain(&[1i64 << 40])],
        ),
        &["decimal"],
    );
    let smallest = File::column(
        "required fixed(16) a (DECIMAL(38, 1))",
        [Page::plain(&[(1 - 10i128.pow(38)).to_be_bytes()])],
    );
    assert_eq!(
        open(&smallest).read_column::<Decimal>("a").unwrap(),
        [Decimal {
            unscaled: 1 - 10i128.pow(38),
            scale: 1
        }]
    );
}

#[test]
fn narrow_and_unsigned_integers_keep_their_low_bits() {
    for (annotation, expected) in [
        ("UINT_8", "255 | 128 | 44"),
        ("UINT_16", "65535 | 65408 | 300"),
        ("UINT_32", "4294967295 | 4294967168 | 65836"),
        ("INT_8", "-1 | -128 | 44"),
    ] {
        let (schema, stored) = (
            format!("optional int32 a ({annotation})"),
            [-1, -128, 65_836],
        );
        reads(&File::column(&schema, [Page::plain(&stored)]), expected);
        reads(
            &File::column(
                &schema,
                [Page::dictionary(&stored), Page::indices(2, &[0, 1, 2])],
            ),
            expected,
        );
    }
    reads(
        &File::column("required int64 a (UINT_64)", [Page::plain(&[-1i64])]),
        "18446744073709551615",
    );
}

#[test]
fn text_that_is_not_marked_is_bytes() {
    let reader = open(&File::column(
        "required binary a",
        [Page::plain::<&[u8]>(&[b"Oslo", b"\xff"])],
    ));
    let table = reader.scan().read().unwrap();
    assert_eq!(table.column::<&[u8]>("a").unwrap(), [&b"Oslo"[..], b"\xff"]);
    assert!(table.column::<&str>("a").is_err());
}

#[test]
fn invalid_utf8_is_an_error_as_text_and_can_be_read_as_bytes() {
    // The last pair is valid when joined, and 0xa9 as a length completes the character before it.
    let long = [b'x'; 0xa9];
    let cases: [[&[u8]; 2]; 6] = [
        [&[b'x'; 500], b"\xff"],
        [b"ok", b"\xff"],
        [b"a long value that ends badly \xed\xa0\x80", b"ok"],
        [b"caf\xc3", &long],
        [b"\xc0\x80", b""],
        [b"caf\xc3", b"\xa9"],
    ];
    for values in cases {
        let lengths = delta(&values.map(|value| value.len() as i64));
        let joined = [lengths, values.concat()].concat();
        for pages in [
            vec![Page::plain(&values)],
            vec![Page::dictionary(&values), Page::indices(1, &[0, 1])],
            vec![Page::encoded(DELTA_LENGTH_BYTE_ARRAY, 2, joined.clone())],
            vec![Page::encoded(
                DELTA_BYTE_ARRAY,
                2,
                [delta(&[0, 0]), joined].concat(),
            )],
        ] {
            let file = File::column("required binary a (UTF8)", pages);
            fails(&file, &["column \"a\"", "UTF-8"]);
            let table = open(&file).scan().text_as_binary(true).read().unwrap();
            assert_eq!(table.column::<&[u8]>("a").unwrap(), values);
        }
    }
}

#[test]
fn a_prefix_may_end_inside_a_character() {
    let split = |suffix: &[u8]| {
        let lengths = [&[0, 1], &[2, suffix.len() as i64]].map(|numbers| delta(numbers));
        let page = Page::encoded(
            DELTA_BYTE_ARRAY,
            2,
            [&lengths.concat(), "é".as_bytes(), suffix].concat(),
        );
        File::column("required binary a (UTF8)", [page])
    };
    reads(&split(b"\xa8"), r#""é" | "è""#);
    fails(&split(b"x"), &["UTF-8"]);
}

#[test]
fn lengths_that_are_not_ascii_do_not_spoil_valid_text() {
    let values: Vec<String> = (0..300)
        .map(|length| "é".repeat(length / 2) + &"x".repeat(length % 2))
        .collect();
    let page = Page::plain(&values.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(
        open(&File::column("required binary a (UTF8)", [page]))
            .read_column::<String>("a")
            .unwrap(),
        values
    );
}

#[test]
fn text_of_any_length_is_refused_wherever_it_is_broken() {
    for (letter, longest) in [("x", 100), ("é", 150), ("x", 700), ("語", 9000)] {
        let count = 100_000 / (longest * letter.len());
        let values: Vec<Vec<u8>> = (0..count)
            .map(|row| letter.repeat(row * 7919 % longest).into())
            .collect();
        let file = |values: &[Vec<u8>]| {
            File::column(
                "required binary a (UTF8)",
                [Page::plain(
                    &values.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                )],
            )
        };
        let text = open(&file(&values)).read_column::<String>("a").unwrap();
        assert!(text.iter().map(String::as_bytes).eq(&values));
        for row in (0..count).step_by(count.div_ceil(40)) {
            let (mut broken, len) = (values.clone(), values[row].len());
            // The first byte of a character, with none of the rest.
            broken[row].insert([0, len / 2, len][row % 3], 0xe8);
            assert!(str::from_utf8(&broken[row]).is_err());
            fails(&file(&broken), &["UTF-8"]);
        }
    }
}

#[test]
fn the_last_of_a_maps_repeated_keys_wins_on_lookup() {
    let schema = "required group a (MAP) { repeated group key_value { required int32 key; required int32 value } }";
    let chunks =
        [[1, 2, 1], [10, 20, 30]].map(|values| vec![Page::plain(&values).repetitions(&[0, 1, 1])]);
    let table = open(&File::new(schema).row_group(chunks))
        .scan()
        .read()
        .unwrap();
    let Value::Map(map) = table.rows().next().unwrap().value(0) else {
        panic!("a map")
    };
    assert_eq!(map.lookup(Value::Int(1)), Some(Value::Int(30)));
    assert_eq!(
        table.column::<i32>("a").unwrap_err().kind(),
        ErrorKind::Schema
    );
}

#[test]
fn long_and_short_text_mix_across_pages_nulls_and_skipped_rows() {
    let texts = [
        "é".repeat(700),
        "short".to_owned(),
        String::new(),
        "x".repeat(13),
        "y".repeat(900),
    ];
    let page =
        |texts: &[String]| Page::plain(&texts.iter().map(String::as_str).collect::<Vec<_>>());
    let pages = [
        page(&texts[..3]).definitions(&[1, 0, 1, 1]),
        page(&texts[3..]).definitions(&[1, 1, 0]),
    ];
    let expected = [Some(0), None, Some(1), Some(2), Some(3), Some(4), None]
        .map(|text| text.map(|text| &*texts[text]));
    let file = open(&File::column("optional binary a (UTF8)", pages));
    for first in 0..expected.len() {
        let table = file.scan().rows(first as u64..).read().unwrap();
        assert_eq!(
            table.column::<Option<&str>>("a").unwrap(),
            expected[first..]
        );
    }
}
