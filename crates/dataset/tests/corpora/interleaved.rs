//! Interleaved samples: their columns, and batches that never cut one.

use lath::{Batch, Column, Field, Schema, Type};
use lath_dataset::{Division, FindOptions, ReadOptions, Sourced, interleaved_schema};

use crate::{Tree, all, assert_mentions, fields};

const RESERVED: &str = "sample_id: string!, position: int32!, modality: string!, content_type: string, \
                        text_content: string, binary_content: binary, source_ref: string, materialize_error: string";

fn samples() -> ReadOptions {
    all().interleaved(None)
}

fn with_extras() -> Tree {
    let tree = Tree::new();
    tree.parquet_of(
        "U.parquet",
        r#"{"url":"u","modality":"text","sample_id":"a","position":0,"score":3}"#,
    );
    tree
}

fn columns(tree: &Tree, options: ReadOptions) -> String {
    fields(options.read(&tree.dataset()).unwrap().schema()).replace(RESERVED, "reserved")
}

#[test]
fn the_reserved_columns_come_first_and_then_the_others() {
    let tree = with_extras();
    assert_eq!(fields(&interleaved_schema()), RESERVED);
    assert_eq!(
        columns(&tree, samples()),
        "reserved, url: string, score: int64"
    );
    assert_eq!(
        columns(
            &tree,
            samples().select(["score", "zz", "score", "modality"])
        ),
        "reserved, score: int64, zz: null"
    );
}

#[test]
fn overrides_change_only_types() {
    let tree = with_extras();
    let options = samples()
        .override_type("score", Type::Float64)
        .override_type("zz", Type::String);
    let expected = RESERVED.replace("int32", "int64") + ", url: string, score: float64, zz: string";
    assert_eq!(
        columns(&tree, options.override_type("position", Type::Int64)),
        expected
    );
    let rows = tree
        .read(
            samples()
                .select(["url"])
                .override_type("score", Type::Int64),
        )
        .unwrap();
    assert!(
        rows[0].ends_with(r#""materialize_error":null,"url":"u","score":3}"#),
        "{rows:?}"
    );
}

#[test]
fn a_schema_is_the_strict_form() {
    let schema = Schema::new([
        Field::optional("score", Type::Float32),
        Field::required("sample_id", Type::String),
    ]);
    assert_eq!(
        with_extras().read(samples().schema(schema)).unwrap(),
        [r#"{"score":3.0,"sample_id":"a"}"#]
    );
}

#[test]
fn each_file_is_cast_to_the_reserved_types() {
    let tree = Tree::of(&[(
        "d.jsonl",
        r#"{"sample_id":43,"position":2.0,"modality":"text"}"#,
    )]);
    for (name, position) in [("a", "7"), ("b", "1.0"), ("c", "\"7\"")] {
        tree.parquet_of(
            &format!("{name}.parquet"),
            &format!(r#"{{"sample_id":42,"position":{position},"modality":"text"}}"#),
        );
    }
    let table = samples().read(&tree.dataset()).unwrap();
    assert_eq!(table.column::<i32>("position").unwrap(), [7, 1, 7, 2]);
    assert_eq!(
        table.column::<&str>("sample_id").unwrap(),
        ["42", "42", "42", "43"]
    );
}

#[test]
fn a_value_that_does_not_fit_names_its_file_column_and_row() {
    for (name, column) in [
        ("position", Column::from(vec![0, 2147483648i64])),
        ("position", Column::from(vec![0.0, 1.5])),
        ("text_content", Column::from(vec![&b"ok"[..], b"\xff"])),
        ("sample_id", Column::from(vec![Some("a"), None])),
    ] {
        let sound = [
            ("sample_id", vec!["a", "a"].into()),
            ("position", vec![0, 1].into()),
            ("modality", vec!["t", "t"].into()),
        ];
        let batch = Batch::new(
            sound
                .into_iter()
                .filter(|(own, _)| *own != name)
                .chain([(name, column)]),
        )
        .unwrap();
        let tree = Tree::new();
        tree.row_groups("a.parquet", &batch, 1);
        assert_mentions(
            &tree.error(tree.read(samples())),
            &[&format!("a.parquet: column {name:?}, row 1")],
        );
    }
}

#[test]
fn a_required_column_is_required_whatever_the_schema_says() {
    let reserved = interleaved_schema();
    let nullable = Schema::new(
        reserved
            .fields()
            .iter()
            .map(|field| Field::optional(&field.name, field.ty.clone())),
    );
    for (name, line) in [
        ("sample_id", r#"{"position":0,"modality":"t"}"#),
        ("position", r#"{"sample_id":"a","modality":"t"}"#),
    ] {
        let (parquet, json) = (Tree::new(), Tree::of(&[("a.jsonl", line)]));
        parquet.parquet_of("a.parquet", line);
        for tree in [parquet, json] {
            for options in [samples(), samples().schema(nullable.clone())] {
                assert_mentions(&tree.error(tree.read(options)), &["a.", name]);
            }
        }
    }
    let (tree, without) = (
        with_extras(),
        Schema::new([Field::optional("url", Type::String)]),
    );
    assert_mentions(
        &tree.error(tree.read(samples().schema(without))),
        &["must have the column \"sample_id\""],
    );
}

#[test]
fn no_rows_have_the_same_schema_as_some() {
    let (tree, options) = (Tree::new(), samples().select(["zz"]));
    let nothing = FindOptions::new()
        .allow_empty(true)
        .open([tree.path("")])
        .unwrap();
    assert_eq!(
        fields(options.read(&nothing).unwrap().schema()),
        format!("{RESERVED}, zz: null")
    );
    shard(&tree, "A", "", &[]);
    assert_eq!(columns(&tree, options), "reserved, zz: null");
}

/// A file with a row for each letter of `ids`, and payloads of these sizes.
fn shard(tree: &Tree, name: &str, ids: &str, payloads: &[usize]) {
    let payloads: Vec<_> = (0..ids.len())
        .map(|row| payloads.get(row).map(|&size| vec![size as u8; size]))
        .collect();
    let payloads: Vec<Option<&[u8]>> = payloads.iter().map(Option::as_deref).collect();
    let columns = [
        (
            "sample_id",
            Column::from(ids.chars().map(String::from).collect::<Vec<_>>()),
        ),
        ("position", vec![0; ids.len()].into()),
        ("modality", vec!["image"; ids.len()].into()),
        ("binary_content", payloads.into()),
    ];
    tree.row_groups(&format!("{name}.parquet"), &Batch::new(columns).unwrap(), 7);
}

fn shards(files: &[(&str, &str)]) -> Tree {
    let tree = Tree::new();
    files
        .iter()
        .for_each(|(name, ids)| shard(&tree, name, ids, &[]));
    tree
}

fn split(tree: &Tree, options: ReadOptions) -> Vec<Sourced> {
    options
        .scan(&tree.dataset())
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

fn ids(sourced: &Sourced) -> String {
    sourced
        .batch
        .get("sample_id")
        .unwrap()
        .to_vec::<&str>()
        .unwrap()
        .concat()
}

/// Each batch as its ids and its source files.
fn summary(tree: &Tree, max: Option<u64>) -> Vec<String> {
    let describe = |sourced: &Sourced| {
        format!(
            "{} {}",
            ids(sourced),
            tree.relative(sourced.source_files().join(" "))
        )
    };
    split(tree, all().interleaved(max))
        .iter()
        .map(|sourced| describe(sourced).replace(".parquet", ""))
        .collect()
}

#[test]
fn a_sample_that_spans_files_is_credited_to_both() {
    let tree = shards(&[("A", "aab"), ("B", "bcc")]);
    assert_eq!(
        summary(&tree, Some(1)),
        [
            "aa A::split_00000",
            "bb A::split_00001 B::split_00001",
            "cc B::split_00002"
        ]
    );
    let rows: Vec<_> = split(&tree, all().interleaved(Some(1)))[1]
        .origins
        .iter()
        .map(|from| from.rows.clone())
        .collect();
    assert_eq!(rows, [2..3, 0..1]);
    assert_eq!(summary(&tree, None), ["aabbcc A B"]);
    assert_eq!(summary(&tree, Some(1_000_000)), ["aabbcc A B"]);
}

#[test]
fn an_id_that_comes_again_is_a_new_sample_of_its_own_file() {
    let expected = [
        "a C::split_00000",
        "b C::split_00001",
        "a E::split_00002",
        "b E::split_00003",
    ];
    assert_eq!(
        summary(&shards(&[("C", "ab"), ("E", "ab")]), Some(1)),
        expected
    );
}

#[test]
fn batches_are_split_by_true_sizes() {
    let tree = Tree::new();
    shard(&tree, "A", "abcd", &[1000, 1000, 0, 0]);
    assert_eq!(
        split(&tree, all().interleaved(Some(1200)))
            .iter()
            .map(ids)
            .collect::<Vec<_>>(),
        ["a", "bcd"]
    );
}

#[test]
fn a_sample_above_the_limit_goes_out_whole_and_flagged() {
    let batches = split(
        &shards(&[("A", &"a".repeat(100))]),
        all().interleaved(Some(1)),
    );
    let [
        Sourced {
            batch,
            origins,
            oversize: true,
            split: None,
            ..
        },
    ] = &batches[..]
    else {
        panic!("{batches:?}")
    };
    assert_eq!(
        (batch.num_rows(), origins.len(), origins[0].rows.clone()),
        (100, 1, 0..100)
    );
}

#[test]
fn every_batch_is_as_full_as_whole_samples_can_make_it() {
    let (tree, mut all_ids) = (Tree::new(), String::new());
    for file in 0..5usize {
        let rows = 60 * file..60 * file + 60;
        let ids: String = rows
            .clone()
            .map(|row| (b'a' + ((row * row / 97 + row / 7) / 3 % 26) as u8) as char)
            .collect();
        shard(
            &tree,
            &file.to_string(),
            &ids,
            &rows.map(|row| row * 7919 % 300).collect::<Vec<_>>(),
        );
        all_ids += &ids;
    }
    for max in [100, 777, 5000] {
        let batches = split(&tree, all().interleaved(Some(max as u64)));
        assert_eq!(batches.iter().map(ids).collect::<String>(), all_ids);
        let payloads = batches.iter().flat_map(|next| {
            next.batch
                .get("binary_content")
                .unwrap()
                .to_vec::<&[u8]>()
                .unwrap()
        });
        assert!(
            payloads.eq((0..300)
                .map(|row| row * 7919 % 300)
                .map(|size| vec![size as u8; size]))
        );
        let first_sample = |sourced: &Sourced| {
            ids(sourced)
                .as_bytes()
                .chunk_by(u8::eq)
                .next()
                .unwrap()
                .len()
        };
        for pair in batches.windows(2) {
            let (size, next) = (
                pair[0].batch.byte_size(),
                pair[1].batch.slice(0..first_sample(&pair[1])).byte_size(),
            );
            assert_ne!(ids(&pair[0]).pop(), ids(&pair[1]).chars().next());
            assert!(size + next > max && pair[0].oversize == (size > max));
            assert!(size <= max || first_sample(&pair[0]) == pair[0].batch.num_rows());
        }
    }
}

#[test]
fn neither_a_limit_nor_a_division_cuts_a_sample() {
    let tree = shards(&[("A", "aabbbbbbbbcc")]);
    assert_eq!(
        split(&tree, samples().limit(3))
            .iter()
            .map(ids)
            .collect::<Vec<_>>(),
        ["aabbbbbbbb"]
    );
    let pieces = tree.dataset().partitions(Division::Blocksize(1)).unwrap();
    assert_mentions(
        &tree.error(samples().scan(&pieces[0])),
        &["A.parquet", "WholeFiles"],
    );
    assert!(all().interleaved(Some(0)).scan(&tree.dataset()).is_err());
}
