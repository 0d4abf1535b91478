//! `ARROW:schema`, read and written, and conversions between meanings.

use lath::{ErrorKind, TimeUnit};

use super::*;

#[test]
fn the_types_that_pyarrow_records_become_meanings() -> Result<()> {
    let file = open("kinds.pyarrow");
    let meaning = |path| file.schema().field(path).unwrap().meaning.clone();
    for (path, expected) in [
        ("seconds", ArrowType::Duration(DurationUnit::Seconds)),
        ("pair", ArrowType::FixedList(2)),
        ("large", ArrowType::Large),
        ("large.element", ArrowType::Large),
        ("view", ArrowType::View),
        ("list_view", ArrowType::View),
        ("narrow", ArrowType::Decimal(32)),
        ("sorted", ArrowType::SortedMap),
        ("sorted.value", ArrowType::Duration(DurationUnit::Nanos)),
    ] {
        assert_eq!(meaning(path).arrow_type(), Some(expected), "{path}");
    }
    assert_eq!(meaning("levels.element"), dictionary(true, Type::Int8));
    assert_eq!(meaning("flag").extension(), Some(("arrow.bool8", &b""[..])));
    assert_eq!(
        meaning("noted").metadata(),
        [lath::KeyValue::new("unit", "m")]
    );
    assert_eq!(file.read_column::<Option<i64>>("seconds")?, [Some(1), None]);
    Ok(())
}

#[test]
fn pandas_and_polars_have_their_own() -> Result<()> {
    let frame = open("frame.pandas");
    assert_eq!(
        frame.schema().field("at")?.meaning.zone(),
        Some("Asia/Tokyo")
    );
    assert_eq!(
        frame
            .schema()
            .field("month")?
            .meaning
            .extension()
            .unwrap()
            .0,
        "pandas.period"
    );
    let polars = open("kinds.polars");
    assert_eq!(
        polars.schema().field("big")?.meaning.arrow_type(),
        Some(ArrowType::Int128)
    );
    assert_eq!(entries(all(&polars).get("enum")?), ["z", "é", "a;"]);
    let fastparquet = Reader::open("testdata/frame.fastparquet.parquet")?;
    assert!(
        fastparquet
            .schema()
            .fields()
            .iter()
            .any(|field| field.meaning.dictionary().is_some())
    );
    Ok(())
}

#[test]
fn a_selection_and_a_rewrite_keep_every_meaning() -> Result<()> {
    for file in ["kinds.pyarrow", "kinds.polars", "frame.pandas"].map(open) {
        let copy = written(&Writer::builder(file.schema().clone()), &[all(&file)])?;
        assert_eq!(all(&copy), all(&file));
        for field in file.schema().fields() {
            assert_eq!(
                file.scan().select([&field.name]).build()?.schema().fields(),
                std::slice::from_ref(field)
            );
        }
        assert_eq!(
            file.scan().stored_types(true).build()?.schema(),
            file.metadata().stored_schema()
        );
    }
    Ok(())
}

#[test]
fn an_arrow_schema_is_written_only_if_parquet_cannot_say_it_all() -> Result<()> {
    let has_key = |batch: Batch| {
        key(
            written(&builder(&batch), &[])
                .unwrap()
                .metadata()
                .key_values(),
            "ARROW:schema",
        )
        .is_some()
    };
    let instants = Column::from(vec![1i64]).cast(&Type::Timestamp {
        unit: TimeUnit::Micros,
        utc: true,
    })?;
    assert!(!has_key(all(&Reader::open("testdata/trips.parquet")?)));
    assert!(!has_key(single(
        Meaning::new().with_zone(Some("UTC")),
        instants.clone()
    )));
    assert!(has_key(single(
        Meaning::new().with_zone(Some("Asia/Tokyo")),
        instants
    )));
    assert!(has_key(single(
        Meaning::new(),
        Column::nulls(&Type::Null, 1)
    )));
    Ok(())
}

#[test]
fn an_arrow_schema_that_is_damaged_or_of_other_columns_is_ignored_and_reported() -> Result<()> {
    let seconds = single(duration(DurationUnit::Seconds), vec![1i64]);
    let file = support::File::parse(&to_bytes(&builder(&seconds), &[seconds])?);
    let of = |batch: Batch| {
        key(
            written(&builder(&batch), &[])
                .unwrap()
                .metadata()
                .key_values(),
            "ARROW:schema",
        )
        .unwrap()
    };
    let renamed = Batch::new([("b", coded(&[], &["x"]))])?;
    for (text, words) in [
        ("not base64!".to_owned(), "is damaged"),
        (of(all(&open("frame.pandas"))), "has 5 columns for 1"),
        (of(renamed), "does not fit this column"),
        (
            of(single(dictionary(true, Type::Int8), vec!["x"])),
            "does not fit this column",
        ),
    ] {
        let bytes = file
            .clone()
            .with("key_value_metadata.0.value", &text[..])
            .bytes();
        assert_eq!(
            all(&Reader::from_bytes(bytes.clone())?),
            single(Meaning::new(), vec![1i64])
        );
        let report = lath::Validator::new().from_bytes(bytes)?;
        let [finding] = report.findings() else {
            panic!("{report:?}")
        };
        assert!(
            finding.severity() == lath::Severity::Warning && finding.to_string().contains(words),
            "{finding}"
        );
    }
    Ok(())
}

#[test]
fn a_column_of_nulls_from_old_pyarrow_has_the_null_type() -> Result<()> {
    let page = support::Page::plain::<i32>(&[]).definitions(&[0, 0]);
    let bytes = support::File::column("optional int32 a", [page])
        .with("schema.1.converted_type", 24)
        .bytes();
    assert_eq!(
        all(&Reader::from_bytes(bytes)?).get("a")?,
        &Column::nulls(&Type::Null, 2)
    );
    Ok(())
}

#[test]
fn durations_are_converted_exactly_at_any_depth() -> Result<()> {
    let list = |unit| {
        Type::List(
            Field::required("element", Type::Int64)
                .with_meaning(duration(unit))
                .into(),
        )
    };
    let millis =
        Column::from(vec![vec![1000i64], vec![2000, 2500]]).cast(&list(DurationUnit::Millis))?;
    let micros = millis.cast(&list(DurationUnit::Micros))?;
    assert_eq!(
        micros.to_vec::<Vec<i64>>()?,
        [vec![1_000_000], vec![2_000_000, 2_500_000]]
    );
    assert_eq!(
        Column::concat(micros.ty(), [&millis, &micros])?.slice(0..2),
        micros
    );
    assert_refused(
        millis.cast(&list(DurationUnit::Seconds)),
        &["row 1", "2500", "duration in ms", "duration in s"],
    );
    let (seconds, nanos) = (
        single(duration(DurationUnit::Seconds), vec![i64::MAX / 2]),
        single(duration(DurationUnit::Nanos), vec![0i64]),
    );
    assert_eq!(
        seconds.convert(nanos.schema()).unwrap_err().kind(),
        ErrorKind::Value
    );
    Ok(())
}

#[test]
fn an_append_converts_a_duration_and_refuses_a_plain_number() -> Result<()> {
    let micros = single(duration(DurationUnit::Micros), vec![1_000_000i64]);
    let old = to_bytes(&builder(&micros), &[micros])?;
    let append = |batch: Batch| appended(&old, &builder(&batch), &batch);
    let file = append(single(
        duration(DurationUnit::Nanos),
        vec![1_000_000_000i64],
    ))?;
    assert_eq!(
        all(&file),
        single(duration(DurationUnit::Micros), vec![1_000_000i64; 2])
    );
    assert_refused(
        append(single(duration(DurationUnit::Nanos), vec![1i64])),
        &["\"a\"", "duration in ns", "duration in us"],
    );
    assert_refused(
        append(single(Meaning::new(), vec![1i64])),
        &["\"a\"", "duration in us", "plain int64"],
    );
    Ok(())
}

#[test]
fn a_writer_refuses_a_list_of_another_size_than_its_field_says() {
    let pairs = single(
        Meaning::new().with_arrow_type(Some(ArrowType::FixedList(2))),
        vec![Some(vec![1, 2]), None, Some(vec![3])],
    );
    assert_refused(
        written(&builder(&pairs), &[pairs]),
        &["\"a\"", "row 2", "1 items", "fixed at 2"],
    );
}

#[test]
fn meanings_join_where_the_values_stay_the_same() -> Result<()> {
    let join = |ty: Type, a: Meaning, b: Meaning| {
        let [a, b] = [a, b].map(|meaning| Field::optional("a", ty.clone()).with_meaning(meaning));
        Meaning::join(&[(&a, "one"), (&b, "another")], &ty)
    };
    let [millis, nanos] = [DurationUnit::Millis, DurationUnit::Nanos].map(duration);
    assert_eq!(join(Type::Int64, nanos.clone(), millis.clone())?, nanos);
    assert_eq!(
        join(
            Type::String,
            dictionary(false, Type::Int8),
            dictionary(false, Type::Int16)
        )?,
        dictionary(false, Type::Int16)
    );
    assert!(join(Type::String, dictionary(false, Type::Int8), Meaning::new())?.is_empty());
    assert_refused(
        join(Type::Int64, millis, Meaning::new()),
        &["duration in ms] in one", "plain int64 in another"],
    );
    assert_refused(
        join(Type::String, dictionary(true, Type::Int8), Meaning::new()),
        &["ordered"],
    );
    let [months, days] = ["M", "D"].map(|unit| {
        Meaning::new().with_extension("pandas.period", format!(r#"{{"freq": "{unit}"}}"#))
    });
    assert_refused(
        join(Type::Int64, months, days),
        &[r#""freq": "M""#, r#""freq": "D""#],
    );
    let [tokyo, oslo] =
        ["Asia/Tokyo", "Europe/Oslo"].map(|zone| Meaning::new().with_zone(Some(zone)));
    assert_refused(
        join(
            Type::Timestamp {
                unit: TimeUnit::Micros,
                utc: true,
            },
            tokyo,
            oslo,
        ),
        &["Tokyo", "Oslo"],
    );
    Ok(())
}

#[test]
fn batches_are_joined_by_the_names_of_their_columns() -> Result<()> {
    let (first, second) = (
        Batch::new([("a", [1]), ("b", [2])])?,
        Batch::new([("b", [4]), ("a", [3])])?,
    );
    assert_eq!(
        Batch::concat(&first.schema().clone(), &[first, second])?,
        Batch::new([("a", [1, 3]), ("b", [2, 4])])?
    );
    Ok(())
}
