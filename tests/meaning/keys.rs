//! The JSON keys of other programs, through selections, renames, casts, joins and appends.

use lath::{Description, KeyValue, RangeIndex};

use super::*;

const SPARK: &str = "org.apache.spark.sql.parquet.row.metadata";

fn describe(fields: &[(&str, Type)], name: &str, json: &str) -> Description {
    let schema = Schema::new(
        fields
            .iter()
            .map(|(name, ty)| Field::optional(*name, ty.clone())),
    );
    Description::new(&schema, &[KeyValue::new(name, json)])
}

fn join(a: &Description, b: &Description) -> Result<Description> {
    Description::join(&[(a, "one"), (b, "another")], a.schema())
}

fn select(from: &Description, paths: &[&str]) -> Description {
    from.follow(
        &from
            .schema()
            .select(&Vec::from_iter(paths.iter().map(|path| path.to_string())))
            .unwrap(),
    )
}

fn points(crs: &str, types: &str, bbox: &str) -> Description {
    let column =
        format!(r#"{{"encoding": "WKB", {crs} "geometry_types": {types}, "bbox": {bbox}}}"#);
    let json =
        format!(r#"{{"version": "1.1.0", "primary_column": "g", "columns": {{"g": {column}}}}}"#);
    describe(&[("id", Type::Int64), ("g", Type::Binary)], "geo", &json)
}

#[test]
fn a_table_of_some_columns_is_written_with_keys_for_those() -> Result<()> {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("selected-{}", std::process::id()));
    lath::write(
        &path,
        open("frame.pandas")
            .scan()
            .select(["wait", "count"])
            .read()?,
    )?;
    let bytes = std::fs::read(&path)?;
    std::fs::remove_file(path)?;
    assert!(
        lath::Validator::new()
            .from_bytes(bytes.clone())?
            .findings()
            .is_empty()
    );
    let file = Reader::from_bytes(bytes)?;
    assert_eq!(
        file.schema().field("wait")?.meaning,
        duration(DurationUnit::Micros)
    );
    let pandas = key(file.metadata().key_values(), "pandas").unwrap();
    assert!(
        pandas.contains(r#""numpy_type":"Int64""#) && !pandas.contains("level"),
        "{pandas}"
    );
    assert_eq!(
        file.description().range_index().unwrap().to_string(),
        r#"RangeIndex(5, 9, 1, name="row")"#
    );
    Ok(())
}

#[test]
fn a_cast_and_a_rename_reach_pandas_key() -> Result<()> {
    let source = select(&open("frame.pandas").description(), &["count"]);
    let cast = source
        .follow(&Schema::new([Field::optional("count", Type::UInt64)]))
        .rename("count", "visits")?;
    let expected = r#""columns":[{"name":"visits","field_name":"visits","pandas_type":"uint64","numpy_type":"UInt64","metadata":null}]"#;
    assert!(
        key(cast.entries(), "pandas").unwrap().contains(expected),
        "{cast:?}"
    );
    assert_refused(
        open("frame.pandas").description().rename("count", "wait"),
        &["already"],
    );
    Ok(())
}

#[test]
fn a_range_as_index_goes_with_a_filter_and_grows_with_rows_that_continue_it() -> Result<()> {
    let file = open("frame.pandas");
    let (rows, source) = (all(&file), file.description());
    let filtered =
        |source: &Description| written(&builder(&rows).inherit(source), &[rows.slice(1..4)]);
    assert_refused(filtered(&source), &["name=\"row\"", "3 rows"]);
    let unnamed = RangeIndex {
        name: None,
        ..source.range_index().unwrap()
    };
    let unnamed = source.clone().with_range_index(Some(&unnamed));
    assert_eq!(filtered(&unnamed)?.description().range_index(), None);

    let old = std::fs::read("testdata/meaning/frame.pandas.parquet")?;
    let range = |start, stop| RangeIndex {
        start,
        stop,
        ..source.range_index().unwrap()
    };
    let next = builder(&rows).inherit(&source.clone().with_range_index(Some(&range(9, 13))));
    assert_eq!(
        appended(&old, &next, &rows)?.description().range_index(),
        Some(range(5, 13))
    );
    assert_refused(
        appended(&old, &next, &rows.slice(0..1)),
        &["RangeIndex(5, 13", "5 rows"],
    );
    assert_refused(
        appended(&old, &builder(&rows).inherit(&source), &rows),
        &["RangeIndex(5, 9", "store it as a column"],
    );

    assert_eq!(
        RangeIndex::join(&[(Some(&range(5, 9)), 4), (Some(&range(9, 10)), 1)]),
        Some(range(5, 10))
    );
    let lost = RangeIndex::join(&[(Some(&range(5, 9)), 4), (Some(&range(5, 9)), 4)]);
    assert_refused(
        written(
            &builder(&rows).inherit(&source.with_range_index(lost.as_ref())),
            &[rows],
        ),
        &["\"row\""],
    );
    Ok(())
}

#[test]
fn sparks_schema_follows_a_selection_inside_a_struct() -> Result<()> {
    let inner = Schema::new([
        Field::optional("x", Type::Int64),
        Field::optional("span", Type::Int64),
    ]);
    let field = |name: &str, ty: &str| {
        format!(r#"{{"name":"{name}","type":{ty},"nullable":true,"metadata":{{}}}}"#)
    };
    let of = |fields: &[String]| format!(r#"{{"type":"struct","fields":[{}]}}"#, fields.join(","));
    let span = field("span", r#""interval day""#);
    let json = of(&[
        field("id", r#""long""#),
        field("s", &of(&[field("x", r#""long""#), span.clone()])),
    ]);
    let source = describe(
        &[("id", Type::Int64), ("s", Type::Struct(inner))],
        SPARK,
        &json,
    );
    let selected = select(&source, &["s.span"]).rename("s", "t")?;
    assert_eq!(
        key(selected.entries(), SPARK),
        Some(of(&[field("t", &of(&[span]))]).replace(' ', ""))
    );
    let plain = Description::new(source.schema(), &[]);
    assert_refused(
        join(&source, &plain),
        &["\"s.span\"", "interval day", "plain int64"],
    );
    assert!(join(&source.forget("s.span"), &plain).is_ok());
    Ok(())
}

#[test]
fn class_labels_stay_with_their_column_and_must_agree() -> Result<()> {
    let labelled = |names: &str| {
        let features = format!(
            r#"{{"id": {{"dtype": "int64", "_type": "Value"}}, "y": {{"names": {names}, "_type": "ClassLabel"}}}}"#
        );
        describe(
            &[("id", Type::Int64), ("y", Type::Int64)],
            "huggingface",
            &format!(r#"{{"info": {{"features": {features}}}}}"#),
        )
    };
    let (source, other) = (labelled(r#"["no", "yes"]"#), labelled(r#"["yes", "no"]"#));
    let expected = r#"{"info":{"features":{"label":{"names":["no","yes"],"_type":"ClassLabel"}}}}"#;
    assert_eq!(
        key(
            select(&source, &["y"]).rename("y", "label")?.entries(),
            "huggingface"
        )
        .unwrap(),
        expected
    );
    assert_refused(
        join(&source, &other),
        &[
            "\"y\"",
            r#"["no","yes"]} in one"#,
            r#"["yes","no"]} in another"#,
        ],
    );
    assert!(
        Description::join(
            &[(&source, "one"), (&other, "another")],
            select(&source, &["id"]).schema()
        )
        .is_ok()
    );
    Ok(())
}

#[test]
fn bounding_boxes_are_widened_and_coordinate_systems_must_agree() -> Result<()> {
    let (first, second) = (
        points("", r#"["Point"]"#, "[0, 1, 2, 3]"),
        points("", r#"["Polygon"]"#, "[-1, 2, 1, 4.5]"),
    );
    let column = |all: Description| {
        key(all.entries(), "geo")
            .unwrap()
            .split_once(r#""g":"#)
            .unwrap()
            .1
            .to_owned()
    };
    let both =
        r#"{"encoding":"WKB","geometry_types":["Point","Polygon"],"bbox":[-1.0,1.0,2.0,4.5]}}}"#;
    assert_eq!(column(join(&first, &second)?), both);
    assert_eq!(column(first.append(&second, ["file", "rows"])?), both);
    // Nothing is known of rows with no key, and no box holds both sides of the antimeridian.
    let unknown = first.append(&Description::new(first.schema(), &[]), ["file", "rows"])?;
    assert_eq!(
        column(unknown),
        r#"{"encoding":"WKB","geometry_types":[]}}}"#
    );
    assert!(!column(join(&first, &points("", "[]", "[170, 0, -170, 1]"))?).contains("bbox"));

    let mercator = points(
        r#""crs": {"id": {"authority": "EPSG", "code": 3857}},"#,
        "[]",
        "[0, 0, 1, 1]",
    );
    assert_refused(
        first.append(&mercator, ["file", "rows"]),
        &["\"g\"", "OGC:CRS84 in file", "EPSG:3857 in rows"],
    );
    assert_eq!(key(select(&first, &["id"]).entries(), "geo"), None);
    assert!(
        key(first.rename("g", "shape")?.entries(), "geo")
            .unwrap()
            .contains(r#""primary_column":"shape","columns":{"shape""#)
    );
    Ok(())
}

#[test]
fn a_join_keeps_the_other_keys_that_all_inputs_share() -> Result<()> {
    let schema = Schema::new([Field::optional("a", Type::Int8)]);
    let with = |day: &str| {
        Description::new(
            &schema,
            &[KeyValue::new("day", day), KeyValue::new("owner", "fleet")],
        )
    };
    assert_eq!(
        join(&with("1"), &with("2"))?.entries(),
        [KeyValue::new("owner", "fleet")]
    );
    Ok(())
}
