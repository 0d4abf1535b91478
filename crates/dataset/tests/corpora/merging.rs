//! One schema for files that differ.

use lath::{Column, Field, Result, Schema, Type};
use lath_dataset::{Dataset, Missing};

use crate::{Tree, all, assert_mentions, fields};

fn parquet(files: &[&str]) -> Tree {
    let tree = Tree::new();
    files
        .iter()
        .enumerate()
        .for_each(|(index, lines)| tree.parquet_of(&format!("{index}.parquet"), lines));
    tree
}

fn json(files: &[&str]) -> Tree {
    let tree = Tree::new();
    files
        .iter()
        .enumerate()
        .for_each(|(index, lines)| tree.put(&format!("{index}.jsonl"), lines));
    tree
}

fn both(files: &[&str]) -> [Tree; 2] {
    [parquet(files), json(files)]
}

#[test]
fn columns_are_united_by_name_at_any_depth() {
    for tree in both(&[
        r#"{"a":1,"m":[{"x":1}],"v":null}"#,
        r#"{"v":"s","m":[{"y":true,"x":2}],"b":2}"#,
    ]) {
        let rows = [
            r#"{"a":1,"m":[{"x":1,"y":null}],"v":null,"b":null}"#,
            r#"{"a":null,"m":[{"x":2,"y":true}],"v":"s","b":2}"#,
        ];
        assert_eq!(tree.read(all()).unwrap(), rows);
    }
}

#[test]
fn selected_columns_come_in_their_order_and_are_null_where_absent() {
    for tree in both(&[
        r#"{"id":9007199254740993,"text":"a"}"#,
        r#"{"text":"b"}"#,
        r#"{"body":"c"}"#,
    ]) {
        let rows = [
            r#"{"text":"a","id":9007199254740993}"#,
            r#"{"text":"b","id":null}"#,
            r#"{"text":null,"id":null}"#,
        ];
        assert_eq!(
            tree.read(all().select(["text", "id", "text"])).unwrap(),
            rows
        );
        assert_eq!(tree.read(all().select([""; 0])).unwrap(), ["{}"; 3]);
    }
}

#[test]
fn a_column_that_no_file_has_is_an_error_unless_filling_is_asked_for() {
    for tree in both(&[r#"{"id":1,"text":"a"}"#]) {
        let options = all().select(["text", "zz", "id"]);
        assert_mentions(
            &tree.error(tree.read(options.clone())),
            &["\"zz\"", "\"id\", \"text\""],
        );
        assert_eq!(
            tree.read(options.missing(Missing::FillAll)).unwrap(),
            [r#"{"text":"a","zz":null,"id":1}"#]
        );
        assert!(tree.read(all().override_type("zz", Type::Bool)).is_err());
        assert!(
            tree.read(all().filter("zz is null".parse().unwrap()))
                .is_err()
        );
    }
}

#[test]
fn a_column_that_one_file_lacks_can_be_an_error() {
    for tree in both(&[r#"{"a":1,"b":1}"#, r#"{"a":2}"#]) {
        let strict = all().missing(Missing::Fail);
        assert_mentions(
            &tree.error(strict.scan(&tree.dataset())),
            &["1.", "column \"b\"", "does not have"],
        );
        assert_eq!(tree.read(strict.select(["a"])).unwrap().len(), 2);
    }
}

#[test]
fn a_selected_field_keeps_its_path_and_its_struct() {
    for tree in both(&[
        r#"{"m":{"a":1,"b":1},"a.b":1}"#,
        "{\"m\":{\"b\":\"x\"}}\n{\"m\":null}",
    ]) {
        assert_eq!(
            tree.read(all().select(["m.a"])).unwrap(),
            [r#"{"m":{"a":1}}"#, r#"{"m":{"a":null}}"#, r#"{"m":null}"#]
        );
        assert_eq!(
            tree.read(all().select(["a.b"]).filter("m.a = 1".parse().unwrap()))
                .unwrap(),
            [r#"{"a.b":1}"#]
        );
    }
}

/// The type that files of these types merge to, checked to be the same in every rotation, forward and backward.
fn merged(types: &str) -> Result<String> {
    let (tree, mut names) = (Tree::new(), Vec::new());
    for (index, ty) in types.split(" + ").enumerate() {
        tree.parquet(
            &format!("{index}.parquet"),
            [("v", Column::nulls(&ty.parse()?, 1))],
        );
        names.push(tree.path(&format!("{index}.parquet")));
    }
    let merge = |names: &[String]| {
        Ok(all().read(&Dataset::open(names)?)?.schema().fields()[0]
            .ty
            .to_string())
    };
    let first: Result<String> = merge(&names);
    for _ in 0..names.len() {
        names.rotate_left(1);
        for order in [names.clone(), names.iter().rev().cloned().collect()] {
            assert_eq!(merge(&order).ok().as_ref(), first.as_ref().ok(), "{types}");
        }
    }
    first
}

#[test]
fn types_widen_the_same_in_any_order() {
    for (types, wide) in [
        ("int32 + int64", "int64"),
        ("null + string", "string"),
        ("uint8 + int8", "int16"),
        ("uint8 + uint32", "uint32"),
        ("uint32 + int8 + null", "int64"),
        ("uint64 + int8", "decimal(20, 0)"),
        ("uint64 + int8 + float32", "float64"),
        ("int16 + float32 + float16", "float32"),
        ("int32 + float32", "float64"),
        ("decimal(9, 2) + decimal(5, 4) + int8", "decimal(11, 4)"),
        ("decimal(4, 2) + int64", "decimal(21, 2)"),
        (
            "timestamp(ms, utc) + timestamp(us, utc)",
            "timestamp(us, utc)",
        ),
        ("int96 + timestamp(ms)", "timestamp(ns)"),
        ("time(ms) + time(ns)", "time(ns)"),
        ("string + enum", "string"),
        ("string + binary + binary(2)", "binary"),
        (
            "map<string, int8> + map<string, int64>",
            "map<string not null, int64>",
        ),
        (
            "list<null> + list<list<int8 not null>>",
            "list<list<int8 not null>>",
        ),
    ] {
        assert_eq!(merged(types).unwrap(), wide);
    }
    let conflicts = [
        "bool + int8",
        "timestamp(ms) + timestamp(ms, utc)",
        "date + timestamp(ms)",
        "string + json",
    ];
    for types in conflicts.into_iter().chain([
        "int8 + decimal(9, 2) + float64",
        "list<int8> + struct<a: int8>",
    ]) {
        assert!(merged(types).is_err(), "{types}");
    }
}

#[test]
fn a_conflict_names_the_column_both_files_and_both_types_before_any_row() {
    let tree = parquet(&[r#"{"id":1,"m":{"v":1}}"#, r#"{"id":2,"m":{"v":"7"}}"#]);
    let error = tree.error(all().scan(&tree.dataset()));
    assert_mentions(
        &error,
        &[
            "column \"m.v\"",
            "int64 in 0.parquet",
            "string in 1.parquet",
        ],
    );
    assert_eq!(tree.read(all().select(["id"])).unwrap().len(), 2);
    let rows = tree.read(all().select(["m"]).override_type("m.v", Type::Int8));
    assert_eq!(rows.unwrap(), [r#"{"m":{"v":1}}"#, r#"{"m":{"v":7}}"#]);
}

#[test]
fn an_integer_beside_floats_is_never_rounded() {
    assert_eq!(
        parquet(&[r#"{"v":3}"#, r#"{"v":0.5}"#])
            .read(all())
            .unwrap(),
        [r#"{"v":3.0}"#, r#"{"v":0.5}"#]
    );
    let tree = parquet(&["{\"v\":1}\n{\"v\":9007199254740993}", r#"{"v":0.5}"#]);
    assert_mentions(
        &tree.error(tree.read(all().batch_rows(1))),
        &["0.parquet: column \"v\", row 1", "9007199254740993"],
    );
}

#[test]
fn a_field_of_mixed_json_is_kept_as_text_and_reported() {
    let tree = json(&[r#"{"v":1}"#, r#"{"v":"x"}"#]);
    assert_eq!(
        all().survey(&tree.dataset()).unwrap().kept_as_text()[0].path,
        "v"
    );
    assert_eq!(tree.read(all()).unwrap(), [r#"{"v":1}"#, r#"{"v":"x"}"#]);
    assert_mentions(
        &tree.error(tree.read(all().strict(true))),
        &["1.jsonl: line 1"],
    );
}

#[test]
fn a_given_schema_is_met_exactly_with_checked_casts() {
    for tree in both(&[r#"{"extra":1,"m":{"a":1,"b":2},"n":"7"}"#, r#"{"n":300}"#]) {
        let with = |n: &str| {
            let m = Field::optional("m", "struct<b: int8>".parse().unwrap());
            all().schema(Schema::new([
                Field::required("n", n.parse().unwrap()),
                m,
                Field::optional("z", Type::Date),
            ]))
        };
        let rows = [
            r#"{"n":7,"m":{"b":2},"z":null}"#,
            r#"{"n":300,"m":null,"z":null}"#,
        ];
        assert_eq!(
            tree.read(with("int16").override_type("n", Type::Bool))
                .unwrap(),
            rows
        );
        assert_mentions(
            &tree.error(tree.read(with("int8"))),
            &["1.", "column \"n\"", "300"],
        );
    }
}

#[test]
fn a_column_stays_required_only_if_every_file_requires_it() {
    let tree = Tree::new();
    tree.parquet(
        "a.parquet",
        [
            ("a", vec![1].into()),
            ("b", vec![1].into()),
            ("c", vec![1].into()),
        ],
    );
    tree.parquet(
        "b.parquet",
        [("b", vec![Some(1)].into()), ("a", vec![1i64].into())],
    );
    assert_eq!(
        fields(all().read(&tree.dataset()).unwrap().schema()),
        "a: int64!, b: int32, c: int32"
    );
}

#[test]
fn files_with_no_rows_give_their_schema() {
    let tree = Tree::of(&[("empty.jsonl", "")]);
    assert_eq!(tree.read(all().select(["a"])).unwrap(), [""; 0]);
    tree.parquet("a.parquet", [("a", Column::from(Vec::<i64>::new()))]);
    let table = all().read(&tree.dataset()).unwrap();
    assert_eq!(
        (table.num_rows(), fields(table.schema())),
        (0, "a: int64!".to_owned())
    );
}
