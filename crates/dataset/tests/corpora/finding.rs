//! Which files the inputs give, and in what order.

use lath::Result;
use lath_dataset::{Dataset, FindOptions, Format, Location};

use crate::{Tree, assert_mentions};

const DATA: &str =
    "B.JSONL a.jsonl c.json d.jsonl.gz part-10.jsonl part-2.jsonl sub/f.jsonl x[1].jsonl";

fn tree() -> Tree {
    let tree = Tree::new();
    tree.put(
        "d/e.txt",
        "Made on Monday, by hand.\nAsk before deleting.\n",
    );
    let others = "README.md _SUCCESS _meta.json .hidden.jsonl _temporary/g.jsonl";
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
fn links_are_followed_and_no_folder_is_listed_twice() {
    use std::os::unix::fs::symlink;
    let tree = Tree::of(&[
        ("d/a.jsonl", "{}"),
        ("blob", "{}"),
        ("far/c.jsonl", "{}"),
        ("d/v2/e.jsonl", "{}"),
    ]);
    for (target, link) in [
        ("far", "d/near"),
        ("far", "d/near2"),
        ("d/v2", "d/latest"),
        ("", "d/up"),
    ] {
        symlink(tree.path(target), tree.path(link)).unwrap();
    }
    symlink(tree.path("blob"), tree.path("d/b.jsonl")).unwrap();
    symlink(tree.path("d"), tree.path("d/loop")).unwrap();
    assert_eq!(
        find(&tree, &["d"]).unwrap(),
        "a.jsonl b.jsonl near/c.jsonl v2/e.jsonl"
    );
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

#[test]
fn a_file_url_is_decoded() {
    let tree = Tree::of(&[("a b/é%41.jsonl", "{}")]);
    for start in ["file://", "FILE://localhost", "file:"] {
        let url = format!("{start}{}", tree.path("a%20b/%C3%A9%2541.jsonl"));
        let dataset = Dataset::open([url]).unwrap();
        assert_eq!(
            tree.relative(dataset.pieces()[0].file.path()),
            "a b/é%41.jsonl"
        );
    }
    assert_mentions(&tree.error(Dataset::open(["file:///%ff"])), &["not UTF-8"]);
}

#[test]
fn parquet_in_a_folder_is_read_whatever_its_name() {
    let tree = Tree::new();
    for (id, name) in ["000000_0", "a.parquet", "b.parquet.gzip", "c.bin"]
        .iter()
        .enumerate()
    {
        tree.parquet_of(&format!("d/{name}"), &format!("{{\"id\":{id}}}"));
    }
    for options in [
        FindOptions::new(),
        FindOptions::new().format(Format::Parquet),
    ] {
        for input in ["d", "d/*"] {
            let dataset = options.open([tree.path(input)]).unwrap();
            let table = crate::all().read(&dataset).unwrap();
            assert_eq!(table.column::<i64>("id").unwrap(), [0, 1, 2, 3]);
        }
    }
}

#[test]
fn data_that_cannot_be_read_is_refused_by_name() {
    for (name, bytes, reason) in [
        ("b.jsonl.xz", &b"\xfd7zXZ\0"[..], "not with gzip or zstd"),
        ("sub/b.csv", b"id\n1\n", "this is CSV"),
        ("b.txt", b"id\tname\n1\ta\n", "this is CSV"),
        ("b.txt", b"{\"id\":2}\n", "looks like JSON Lines"),
        ("000000_0", b"{\"id\":2}\n", "looks like JSON Lines"),
        ("b.orc", b"ORC\x11\0", "this is ORC"),
        ("b.xyz", b"\x01\x02", "may hold data"),
        ("a.parquet.bak", b"PAR1", "backup"),
    ] {
        let tree = Tree::of(&[("d/a.jsonl", "{}")]);
        tree.put(&format!("d/{name}"), bytes);
        assert_mentions(
            &tree.error(find(&tree, &["d"])),
            &[&format!("d/{name}: "), reason],
        );
        let chosen = find_with(&tree, FindOptions::new().extensions(["jsonl"]), &["d"]);
        assert_eq!(chosen.unwrap(), "a.jsonl");
        assert_eq!(find(&tree, &["d/*.jsonl"]).unwrap(), "a.jsonl");
    }
}

#[test]
fn a_format_leaves_out_other_formats_but_none_of_its_own_files() {
    let tree = Tree::of(&[
        ("d/000000_0", "{}"),
        ("d/a.jsonl", "{}"),
        ("d/b.csv", "id\n1\n"),
    ]);
    tree.parquet_of("d/000001_0", "{\"id\":1}");
    let only = |format| find_with(&tree, FindOptions::new().format(format), &["d"]);
    assert_eq!(only(Format::JsonLines).unwrap(), "000000_0 a.jsonl");
    tree.put("d/c.jsonl.bz2", "BZh9");
    assert_mentions(&tree.error(only(Format::JsonLines)), &["d/c.jsonl.bz2"]);
    assert_eq!(only(Format::Parquet).unwrap(), "000001_0");
}

#[test]
fn what_plainly_is_not_data_is_passed_over() {
    let tree = Tree::of(&[("d/a.jsonl", "{}"), ("d/sub_$folder$", "")]);
    for name in [
        "README",
        "LICENSE-MIT",
        "Readme.txt",
        "a.jsonl.md5",
        "make.py",
        "plot.PNG",
    ] {
        tree.put(&format!("d/{name}"), "a,b\n1,2\n");
    }
    assert_eq!(find(&tree, &["d"]).unwrap(), "a.jsonl");
}

#[test]
fn a_table_with_a_log_is_refused_unless_its_files_are_asked_for() {
    for (log, data, kind) in [
        (
            "_delta_log/00000000000000000000.json",
            "k=1",
            "a Delta table",
        ),
        (".hoodie/hoodie.properties", "k=1", "a Hudi table"),
        ("2024/.hoodie_partition_metadata", "2024", "a Hudi table"),
        ("_spark_metadata/0", "k=1/m=2", "a Spark stream"),
        ("metadata/v1.metadata.json", "data", "an Iceberg table"),
        (
            "metadata/00001-ab.gz.metadata.json",
            "data/k=1",
            "an Iceberg table",
        ),
    ] {
        let tree = Tree::of(&[(&format!("lake/t/{log}"), "{}"), ("lake/u/b.jsonl", "{}")]);
        let (partition, file) = (format!("lake/t/{data}"), format!("lake/t/{data}/a.parquet"));
        tree.parquet_of(&file, "{\"id\":1}");
        for input in ["lake", "lake/t", "lake/t/**/*.parquet", &partition] {
            assert_mentions(
                &tree.error(find(&tree, &[input])),
                &["lake/t/", kind, "ignore_table_log"],
            );
        }
        let as_they_lie = FindOptions::new().ignore_table_log(true);
        let dataset = as_they_lie.open([tree.path("lake/t")]).unwrap();
        assert_eq!(dataset.pieces().len(), 1);
        assert_eq!(
            find(&tree, &["lake/**/*.jsonl", &file])
                .unwrap()
                .split(' ')
                .count(),
            2
        );
    }
}

#[test]
fn a_file_that_shrinks_during_a_scan_is_an_error() {
    let line = "{\"id\":12345678}\n";
    let tree = Tree::of(&[("a.jsonl", &line.repeat(100_000))]);
    let read = crate::all().threads(1).batch_bytes(64 << 10);
    let mut batches = read.scan(&tree.dataset()).unwrap();
    batches.next().unwrap().unwrap();
    tree.put("a.jsonl", line.repeat(90_000));
    let error = tree.error(batches.try_for_each(|batch| batch.map(drop)));
    assert_mentions(&error, &["a.jsonl", "has changed"]);
}

#[test]
fn a_damaged_zstd_file_can_be_skipped() {
    let tree = Tree::of(&[("a.jsonl", "{\"id\":1}")]);
    // A frame whose first block is of the reserved type.
    tree.put("b.jsonl.zst", b"\x28\xb5\x2f\xfd\0\0\x0f\0\0\0\0\0");
    assert_mentions(
        &tree.error(tree.read(crate::all())),
        &["b.jsonl.zst", "damaged"],
    );
    assert_eq!(
        tree.read(crate::all().skip_bad_files(drop)).unwrap(),
        ["{\"id\":1}"]
    );
}

#[test]
fn limits_reach_json_lines() {
    let tree = Tree::of(&[("a.jsonl", &format!("{{\"a\":\"{}\"}}", "x".repeat(2000)))]);
    let mut limits = lath::Limits::default();
    limits.decoded_bytes = Some(1000);
    let error = tree.error(crate::all().limits(limits).survey(&tree.dataset()));
    assert_mentions(&error, &["a.jsonl: line 1", "Limits::decoded_bytes"]);
}

#[test]
fn what_comes_with_a_published_dataset_is_passed_over() {
    let tree = Tree::new();
    tree.parquet_of("d/data/train-00000-of-00001.parquet", "{\"id\":1}");
    let others = ".gitattributes .cache/huggingface/a.metadata README.md README.md~ LICENSE LICENSE_DATA \
                  LICENSE.APACHE LICENSE-CC-BY-4.0 COPYING.LESSER CITATION.cff VERSION explore.ipynb paper.tex \
                  assets/logo.ico assets/part-1.png audio/a.opus data/a.parquet:Zone.Identifier";
    for name in others.split(' ') {
        tree.put(&format!("d/{name}"), "a,b\n1,2\n");
    }
    tree.put("d/requirements.txt", "pyarrow>=20\npandas\n");
    let dataset = Dataset::open([tree.path("d")]).unwrap();
    assert_eq!(dataset.pieces().len(), 1);
}

#[test]
fn data_whose_name_starts_as_that_of_a_note_is_not_passed_over() {
    let tree = Tree::of(&[("d/a.jsonl", "{}")]);
    for name in ["citations", "license_plates"] {
        tree.parquet_of(&format!("d/{name}"), "{\"id\":1}");
    }
    assert_eq!(
        find(&tree, &["d"]).unwrap(),
        "a.jsonl citations license_plates"
    );
    tree.put("d/notices.txt", "id\ttext\n1\ta\n");
    assert_mentions(
        &tree.error(find(&tree, &["d"])),
        &["notices.txt", "--extensions"],
    );
}

#[cfg(unix)]
#[test]
fn a_glob_finds_a_folder_by_the_name_of_a_link_to_it() {
    let tree = Tree::of(&[("d/v2/a.jsonl", "{}"), ("d/v2/_lath_manifest", "")]);
    std::os::unix::fs::symlink(tree.path("d/v2"), tree.path("d/latest")).unwrap();
    let dataset = Dataset::open([tree.path("d/**/latest/*.jsonl")]).unwrap();
    assert_eq!(
        tree.relative(dataset.pieces()[0].file.path()),
        "d/latest/a.jsonl"
    );
}

#[cfg(unix)]
#[test]
fn folders_that_all_link_to_each_other_are_each_read_once() {
    let tree = Tree::new();
    (0..12).for_each(|number| tree.put(&format!("d/{number}/a.jsonl"), "{}"));
    for (from, to) in (0..12).flat_map(|from| (0..12).map(move |to| (from, to))) {
        let link = tree.path(&format!("d/{from}/to{to}"));
        std::os::unix::fs::symlink(format!("../{to}"), link).unwrap();
    }
    for input in ["d", "d/0"] {
        let dataset = Dataset::open([tree.path(input)]).unwrap();
        assert_eq!(dataset.pieces().len(), 12);
    }
}
