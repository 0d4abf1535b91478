//! The `key=value` folders of Hive and Spark.

use lath::{Expr, Type};
use lath_dataset::{Dataset, Division, ReadOptions};

use crate::{Tree, all, assert_mentions};

fn filtered(filter: &str) -> ReadOptions {
    all().filter(filter.parse::<Expr>().unwrap())
}

#[test]
fn folders_become_text_columns_unescaped_once() {
    let tree = Tree::of(&[
        ("_SUCCESS", ""),
        ("lang=en/.a.parquet.crc", ""),
        ("lang=fr/_day=007/b.jsonl", "{\"id\":3}"),
    ]);
    tree.parquet_of("lang=a%2Fb%2520+c/a.parquet", "{\"id\":2}");
    tree.parquet_of("lang=__HIVE_DEFAULT_PARTITION__/a.parquet", "{\"id\":1}");
    let rows = [
        r#"{"id":1,"lang":null,"_day":null}"#,
        r#"{"id":2,"lang":"a/b%20+c","_day":null}"#,
        r#"{"id":3,"lang":"fr","_day":"007"}"#,
    ];
    assert_eq!(tree.read(all()).unwrap(), rows);
    assert_eq!(tree.read(filtered("lang is null")).unwrap(), rows[..1]);
    assert_eq!(
        tree.read(all().select(["lang"])).unwrap()[1],
        r#"{"lang":"a/b%20+c"}"#
    );
    assert_eq!(tree.read(all().hive(false)).unwrap()[0], r#"{"id":1}"#);
    let named = all()
        .read(&Dataset::open([tree.path("lang=fr/_day=007/b.jsonl")]).unwrap())
        .unwrap();
    assert_eq!(crate::lines(named.batches()), rows[2..]);
}

#[test]
fn a_filter_leaves_folders_unopened() {
    let tree = Tree::of(&[
        ("year=9/a.parquet", "damaged"),
        ("year=2023/a.jsonl", "damaged"),
    ]);
    tree.parquet_of("year=2024/a.parquet", "{\"id\":1}\n{\"id\":2}");
    let typed = |filter| filtered(filter).override_type("year", Type::Int32);
    assert_eq!(
        tree.read(typed("year > 2023 and id > 1")).unwrap(),
        [r#"{"id":2,"year":2024}"#]
    );
    assert_eq!(
        tree.read(filtered("year = '2024'").select(["id"]))
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        typed("year > 100")
            .prune(&tree.dataset())
            .unwrap()
            .pieces()
            .len(),
        2
    );
    assert!(tree.read(typed("year > 2023 or id > 1")).is_err());
    assert_mentions(
        &tree.error(tree.read(filtered("year > 2023"))),
        &["text unless its type is overridden"],
    );
}

#[test]
fn a_filter_that_rules_out_folders_keeps_the_selected_columns() {
    let tree = Tree::new();
    tree.parquet_of("k=a/a.parquet", "{\"x\":1}");
    tree.parquet_of("k=b/a.parquet", "{\"y\":1}");
    assert_eq!(
        tree.read(filtered("k = 'a'").select(["y"])).unwrap(),
        [r#"{"y":null}"#]
    );
    let nothing = filtered("k = 'c'").read(&tree.dataset()).unwrap();
    assert_eq!(
        (nothing.num_rows(), crate::fields(nothing.schema())),
        (0, "x: int64, k: string".to_owned())
    );
}

#[test]
fn a_stored_column_wins_over_its_folder() {
    let (parquet, json) = (Tree::new(), Tree::new());
    for (name, line) in [("n=1/a", "{\"n\":5,\"x\":1}"), ("n=2/a", "{\"x\":2}")] {
        parquet.parquet_of(&format!("{name}.parquet"), line);
        json.put(&format!("{name}.jsonl"), line);
    }
    for tree in [parquet, json] {
        assert_eq!(
            tree.read(all()).unwrap(),
            [r#"{"n":5,"x":1}"#, r#"{"n":2,"x":2}"#]
        );
        assert_eq!(tree.read(filtered("n = 5")).unwrap(), [r#"{"n":5,"x":1}"#]);
        assert_eq!(tree.read(filtered("n = 1")).unwrap(), [""; 0]);

        let (read, partitions) = (
            filtered("n = 2"),
            tree.dataset().partitions(Division::Files(1)).unwrap(),
        );
        let mut survey = read.survey(&partitions[0]).unwrap();
        survey.merge(read.survey(&partitions[1]).unwrap()).unwrap();
        let last = read
            .batches(&partitions[1], &survey)
            .unwrap()
            .next()
            .unwrap()
            .unwrap();
        assert_eq!(crate::lines([&last.batch]), [r#"{"n":2,"x":2}"#]);
    }
}

#[test]
fn a_value_that_does_not_fit_its_type_names_the_file() {
    let tree = Tree::of(&[("n=x/a.jsonl", "{}")]);
    let error = tree.error(tree.read(all().override_type("n", Type::Int8)));
    assert_mentions(&error, &["n=x/a.jsonl: column \"n\"", "in its path"]);
}

#[test]
fn a_column_that_only_a_later_file_stores_wins_too() {
    for suffix in ["parquet", "jsonl"] {
        let tree = Tree::new();
        for (index, line) in ["{\"x\":0}"; 5]
            .into_iter()
            .chain(["{\"x\":1,\"k\":\"b\"}"])
            .enumerate()
        {
            let name = format!("k=a/{index}.{suffix}");
            if suffix == "jsonl" {
                tree.put(&name, line)
            } else {
                tree.parquet_of(&name, line)
            }
        }
        assert_eq!(
            tree.read(filtered("k = 'b'")).unwrap(),
            [r#"{"x":1,"k":"b"}"#]
        );
        assert_eq!(
            tree.read(filtered("k = 'a'")).unwrap(),
            [r#"{"x":0,"k":"a"}"#; 5]
        );
    }
}
