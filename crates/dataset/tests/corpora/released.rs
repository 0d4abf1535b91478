//! Folders that earlier versions wrote.

use std::fs;
use std::path::Path;

use lath::Table;
use lath_dataset::{Mode, WriteOptions};
use lath_json::{Compression, Escape};

use crate::{Tree, all, assert_mentions, lines};

fn copy_of(folder: &str) -> Tree {
    let released =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/released/folders-0.1.0");
    let tree = Tree::new();
    for entry in fs::read_dir(released.join(folder))
        .unwrap()
        .map(Result::unwrap)
    {
        tree.put(
            entry.file_name().to_str().unwrap(),
            fs::read(entry.path()).unwrap(),
        );
    }
    tree
}

fn write(tree: &Tree, options: WriteOptions, table: &Table) {
    let job = options.begin(tree.path(""), &[]).unwrap();
    let mut writer = job.writer(0, table.schema()).unwrap();
    table
        .batches()
        .iter()
        .for_each(|batch| writer.write(batch).unwrap());
    job.commit([writer.finish().unwrap()]).unwrap();
}

#[test]
fn a_released_folder_opens_whole_and_takes_an_append_and_an_overwrite() {
    for (folder, rows, options) in [
        ("parquet", 207, WriteOptions::new()),
        (
            "lines",
            200,
            WriteOptions::json_lines(Compression::Gzip(6), Escape::Minimal),
        ),
    ] {
        let tree = copy_of(folder);
        let old = tree.read(all()).unwrap();
        assert_eq!(old.len(), rows);
        let few = all().limit(3).read(&tree.dataset()).unwrap();
        write(&tree, options.clone().mode(Mode::Append), &few);
        assert_eq!(
            tree.read(all()).unwrap(),
            [old, lines(few.batches())].concat()
        );
        assert_eq!(fs::read(tree.path("_lath_manifest")).unwrap(), b"");
        write(&tree, options.mode(Mode::Overwrite), &few);
        assert_eq!(tree.read(all()).unwrap(), lines(few.batches()));
    }
}

#[test]
fn a_released_folder_that_has_lost_a_part_is_refused() {
    let (tree, part) = (copy_of("parquet"), "part-00001-00000-010ad9f129f0.parquet");
    fs::remove_file(tree.path(part)).unwrap();
    let found = lath_dataset::Dataset::open([tree.path("")]);
    assert_mentions(&tree.error(found), &[part, "missing"]);
}

#[test]
fn the_stored_form_of_marks_opens() {
    let tree = Tree::of(&[
        ("_lath_manifest", ""),
        ("_lath_write-0a-00000-0a-01-committed-0-1-8-1", ""),
        (
            "_lath_write-0a-00001-0b-02-committed-1-1-8-1-2801932010",
            "",
        ),
        ("_lath_write-0a-00002-0c-03-replacing-0", ""),
        ("_lath_write-0a-00003-0d-04-appending-1", ""),
        ("part-00000-00000-0a.jsonl", "{\"id\":0}"),
        ("part-00000-00000-0b.jsonl", "{\"id\":1}"),
        ("part-00000-00000-0b.ndjson", "{\"id\":1}"),
        ("part-00000-00000-0c.jsonl", "{\"id\":2}"),
        ("part-00001-00000-0d.jsonl", "{\"id\":3}"),
    ]);
    assert_eq!(tree.read(all()).unwrap(), ["{\"id\":1}"]);
}
