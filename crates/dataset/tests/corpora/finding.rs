//! Which files the inputs give, and in what order.

use lath::Result;
use lath_dataset::{Dataset, FindOptions, Format, Location};

use crate::{Tree, assert_mentions};

const DATA: &str =
    "B.JSONL a.jsonl c.json d.jsonl.gz part-10.jsonl part-2.jsonl sub/f.jsonl x[1].jsonl";

fn tree() -> Tree {
    let tree = Tree::new();
    let others = "e.txt _SUCCESS _meta.json .hidden.jsonl _temporary/g.jsonl";
    DATA.split(' ')
        .chain(others.split(' '))
        .for_each(|name| tree.put(&format!("d/{name}"), "{}\n"));
    tree
}

fn find_with(tree: &Tree, options: FindOptions, inputs: &[&str]) -> Result<String> {
    let dataset = options.open(inputs.iter().map(|input| tree.path(input)))?;
    let names = dataset
        .pieces()
        .iter()
        .map(|piece| tree.relative(piece.file.path()).replace("d/", ""));
    Ok(names.collect::<Vec<_>>().join(" "))
}

fn find(tree: &Tree, inputs: &[&str]) -> Result<String> {
    find_with(tree, FindOptions::new(), inputs)
}

#[test]
fn a_folder_gives_its_data_at_any_depth_in_code_point_order() {
    let tree = tree();
    for input in ["d", "d/", "d/**", "d/**/*", "d/*", "[d]"] {
        assert_eq!(find(&tree, &[input]).unwrap(), DATA, "{input}");
    }
    let shallow = find_with(&tree, FindOptions::new().recursive(false), &["d"]);
    assert_eq!(shallow.unwrap(), DATA.replace("sub/f.jsonl ", ""));
}

#[test]
fn globs_match_part_by_part() {
    let tree = tree();
    for (glob, expected) in [
        ("d/part-*.jsonl", "part-10.jsonl part-2.jsonl"),
        ("d/part-?.jsonl", "part-2.jsonl"),
        ("d/[ac].*", "a.jsonl c.json"),
        ("d/*/*.jsonl", "sub/f.jsonl"),
        ("**/f.jsonl", "sub/f.jsonl"),
        ("d/*.txt", "e.txt"),
        ("d/_*.json", "_meta.json"),
    ] {
        assert_eq!(find(&tree, &[glob]).unwrap(), expected, "{glob}");
    }
}

#[test]
fn a_list_keeps_its_order_and_drops_repeats() {
    let tree = tree();
    assert_eq!(
        find(
            &tree,
            &["d/c.json", "d/a.jsonl", "d/a.jsonl", "d/sub/../a.jsonl"]
        )
        .unwrap(),
        "c.json a.jsonl"
    );
    assert_eq!(
        find(&tree, &["d/part-2.jsonl", "d/part*"]).unwrap(),
        "part-2.jsonl part-10.jsonl"
    );
}

#[test]
fn a_path_that_does_not_exist_is_an_error_that_names_it() {
    let tree = tree();
    assert_eq!(
        tree.error(find(&tree, &["nope"])),
        "nope: there is no such file or folder"
    );
    let lenient = FindOptions::new().allow_empty(true);
    assert_mentions(
        &tree.error(find_with(&tree, lenient, &["d/a.jsonl", "d/nope.jsonl"])),
        &["d/nope.jsonl"],
    );
}

#[test]
fn finding_nothing_is_an_error_unless_it_is_allowed() {
    let tree = tree();
    assert_mentions(
        &tree.error(find(&tree, &["nope/*.jsonl"])),
        &["nope/*.jsonl", "no Parquet or JSON Lines file"],
    );
    assert_eq!(
        find_with(
            &tree,
            FindOptions::new().allow_empty(true),
            &["nope/*.jsonl"]
        )
        .unwrap(),
        ""
    );
    assert!(find_with(&tree, FindOptions::new().format(Format::Parquet), &["d"]).is_err());
    assert!(Dataset::open([""]).is_err() && Dataset::open([""; 0]).is_err());
}

#[test]
fn a_named_file_is_always_taken() {
    let tree = tree();
    let named = ["d/d.jsonl.gz", "d/e.txt", "d/_meta.json", "d/x[1].jsonl"];
    let found = find_with(&tree, FindOptions::new().extensions(["parquet"]), &named);
    assert_eq!(found.unwrap(), "d.jsonl.gz e.txt _meta.json x[1].jsonl");
}

#[test]
fn a_folder_with_brackets_in_its_name_can_start_a_glob() {
    let tree = Tree::of(&[("run[1]/a.jsonl", "{}"), ("run1/b.jsonl", "{}")]);
    assert_eq!(find(&tree, &["run[1]/*.jsonl"]).unwrap(), "run[1]/a.jsonl");
}

#[test]
fn extensions_may_be_compound_and_in_any_case() {
    let tree = tree();
    let with = |extensions: &[&str]| {
        find_with(&tree, FindOptions::new().extensions(extensions), &["d"]).unwrap()
    };
    assert_eq!(with(&[".jsonl.gz"]), "d.jsonl.gz");
    assert_eq!(with(&["TXT", "json"]), "c.json e.txt");
}

#[test]
fn a_file_with_no_known_suffix_is_known_by_its_first_bytes() {
    let tree = Tree::of(&[("000001_0", "{\"a\":2}")]);
    tree.parquet_of("000000_0", "{\"a\":1}");
    let dataset = FindOptions::new()
        .extensions([""])
        .open([tree.path("")])
        .unwrap();
    assert_eq!(
        crate::all()
            .read(&dataset)
            .unwrap()
            .column::<i64>("a")
            .unwrap(),
        [1, 2]
    );
}

#[test]
fn a_json_file_beside_parquet_files_needs_a_decision() {
    let tree = Tree::of(&[
        ("d/dataset_info.json", "{\"splits\":1}"),
        ("d/a.parquet", ""),
    ]);
    assert_mentions(
        &tree.error(find(&tree, &["d"])),
        &["dataset_info.json", "give a format"],
    );
    assert_eq!(
        find_with(&tree, FindOptions::new().format(Format::Parquet), &["d"]).unwrap(),
        "a.parquet"
    );
}

#[cfg(unix)]
#[test]
fn links_to_files_are_followed_and_links_to_folders_are_not() {
    use std::os::unix::fs::symlink;
    let tree = Tree::of(&[("d/a.jsonl", "{}"), ("blob", "{}")]);
    symlink(tree.path("blob"), tree.path("d/b.jsonl")).unwrap();
    symlink(tree.path("d"), tree.path("d/loop")).unwrap();
    assert_eq!(find(&tree, &["d"]).unwrap(), "a.jsonl b.jsonl");
    std::fs::remove_file(tree.path("blob")).unwrap();
    assert_mentions(&tree.error(find(&tree, &["d"])), &["d/b.jsonl"]);
}

#[test]
fn a_location_prints_no_secret() {
    for (given, shown) in [
        (
            "https://me:secret@localhost/a@b.parquet?key=secret#secret",
            "https://localhost/a@b.parquet",
        ),
        (
            "s3://me:secret@bucket/part-?.jsonl",
            "s3://bucket/part-?.jsonl",
        ),
        ("file:///data/a", "/data/a"),
    ] {
        let location = Location::new(given).option("key", "secret");
        assert_eq!(
            (location.to_string(), format!("{location:?}")),
            (shown.to_owned(), format!("Location({shown})"))
        );
    }
}
