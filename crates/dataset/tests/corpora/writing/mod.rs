//! Folders of parts: names, sizes and modes.

mod recovery;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::sync::Mutex;

use lath::{Batch, Column, Error, ErrorKind, Result};
use lath_dataset::{Dataset, Division, Job, Mode, Part, Receipt, WriteOptions};
use lath_json::{Compression, Escape};

use crate::{Tree, all, assert_mentions, fields, lines};

fn batch(ids: Range<i64>) -> Batch {
    Batch::new([("id", ids.collect::<Vec<_>>())]).unwrap()
}

fn task(job: &Job, task: usize, batch: &Batch) -> Result<Receipt> {
    let mut writer = job.writer(task, batch.schema())?;
    writer.write(batch)?;
    writer.finish()
}

fn begin(tree: &Tree, mode: Mode) -> Result<Job> {
    WriteOptions::new()
        .mode(mode)
        .fingerprint("test")
        .begin(tree.path("out"), &[])
}

fn write_with(tree: &Tree, options: WriteOptions, batch: &Batch) -> Result<Vec<Part>> {
    let job = options.begin(tree.path("out"), &[])?;
    job.commit([task(&job, 0, batch)?])
}

fn write(tree: &Tree, mode: Mode, ids: Range<i64>) -> Result<Vec<Part>> {
    write_with(tree, WriteOptions::new().mode(mode), &batch(ids))
}

fn ids_at(tree: &Tree, input: &str) -> Result<Vec<i64>> {
    all()
        .read(&Dataset::open([tree.path(input)])?)?
        .column("id")
}

fn ids(tree: &Tree) -> Vec<i64> {
    ids_at(tree, "out").unwrap()
}

/// Every name in the output, hidden ones too, but for the marks of its writes.
fn names(tree: &Tree) -> Vec<String> {
    let entries = fs::read_dir(tree.path("out")).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| !name.starts_with("_lath_write-"))
        .collect();
    names.sort();
    names
}

/// The names that other programs take for parts.
fn visible(tree: &Tree) -> Vec<String> {
    let mut names = names(tree);
    names.retain(|name| !name.starts_with(['.', '_']) || name.ends_with(".parquet"));
    names
}

/// Every file of the output.
fn contents(tree: &Tree) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(tree.path("out")).unwrap().map(Result::unwrap);
    entries
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

/// Polars reads every file that is not empty.
#[track_caller]
fn assert_only_parts_have_bytes(tree: &Tree, parts: usize) {
    let filled: Vec<_> = contents(tree)
        .into_iter()
        .filter(|(_, bytes)| !bytes.is_empty())
        .map(|(name, _)| name)
        .collect();
    assert_eq!((filled.len(), &filled), (parts, &visible(tree)));
}

fn tag(part: &str) -> &str {
    part.split(['-', '.']).nth(3).unwrap()
}

fn inputs() -> Tree {
    let tree = Tree::new();
    (0..6).for_each(|id| tree.put(&format!("in/{id}.jsonl"), format!("{{\"id\":{id}}}")));
    tree
}

#[test]
fn names_are_ordered_and_the_same_for_the_same_work() {
    let written =
        [Tree::new(), Tree::new()].map(|tree| {
            let job = begin(&tree, Mode::Create).unwrap();
            let tasks = [1_000_000, 2, 100_000, 10, 99_999];
            job.commit(tasks.map(|number| {
                task(&job, number, &batch(number as i64..number as i64 + 1)).unwrap()
            }))
            .unwrap();
            assert_eq!(ids(&tree), [2, 10, 99_999, 100_000, 1_000_000]);
            names(&tree)
        });
    assert_eq!(written[0], written[1]);
    assert!(
        written[0].len() == 6
            && written[0][1].starts_with("part-00002-00000-")
            && written[0][1].ends_with(".parquet")
    );
}

#[test]
fn the_suffix_says_the_format_and_codec() {
    let json = |compression| WriteOptions::json_lines(compression, Escape::Minimal);
    for (options, suffix, start) in [
        (
            json(Compression::None).extension(".json"),
            "json",
            &b"{\"id\":0}\n"[..],
        ),
        (json(Compression::Gzip(6)), "jsonl.gz", b"\x1f\x8b"),
        (
            json(Compression::Zstd(3)).extension("jsonl.zst"),
            "jsonl.zst",
            b"\x28\xb5\x2f\xfd",
        ),
    ] {
        let tree = Tree::new();
        let name = write_with(&tree, options, &batch(0..2))
            .unwrap()
            .remove(0)
            .name;
        assert_eq!(
            (name.split_once('.').unwrap().1, ids(&tree)),
            (suffix, vec![0, 1])
        );
        assert!(
            fs::read(tree.path(&format!("out/{name}")))
                .unwrap()
                .starts_with(start)
        );
    }
    for extension in ["jsonl.gz", "parquet", "../x", ""] {
        assert!(
            json(Compression::None)
                .extension(extension)
                .begin(Tree::new().path("out"), &[])
                .is_err()
        );
    }
}

#[test]
fn only_selected_columns_are_written_and_no_other_is_dropped_silently() {
    let wide = Batch::new([("a", vec![1]), ("b", vec![2]), ("c", vec![3])]).unwrap();
    let tree = Tree::new();
    assert_mentions(
        &tree.error(write_with(&tree, WriteOptions::new().select(["zz"]), &wide)),
        &["\"zz\""],
    );
    let mut writer = begin(&tree, Mode::Create)
        .unwrap()
        .writer(0, batch(0..0).schema())
        .unwrap();
    assert_mentions(&tree.error(writer.write(&wide)), &["column \"a\""]);
    assert!(writer.finish().is_err());
    write_with(&tree, WriteOptions::new().select(["c", "a"]), &wide).unwrap();
    assert_eq!(tree.read(all()).unwrap(), [r#"{"c":3,"a":1}"#]);
}

#[test]
fn a_folder_with_no_rows_keeps_its_columns_and_reads_as_empty() {
    let tree = Tree::new();
    write(&tree, Mode::Create, 0..0).unwrap();
    assert_eq!(
        fields(all().read(&tree.dataset()).unwrap().schema()),
        "id: int64!"
    );
    let job = begin(&tree, Mode::Overwrite).unwrap();
    let parts = job
        .commit([0..0, 0..1].map(|ids| task(&job, ids.end as usize, &batch(ids)).unwrap()))
        .unwrap();
    assert_eq!((parts.len(), names(&tree).len()), (1, 2));
    let json = WriteOptions::json_lines(Compression::None, Escape::Minimal).mode(Mode::Overwrite);
    assert_eq!(write_with(&tree, json, &batch(0..0)).unwrap(), []);
    assert_eq!(Dataset::open([tree.path("out")]).unwrap().pieces().len(), 0);
}

#[test]
fn parts_come_close_to_the_maximum_size_and_never_pass_it() {
    let noise = |row: u64| {
        row.wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(row as u32)
    };
    let rows = Batch::new([
        ("id", Column::from((0..6000).collect::<Vec<i64>>())),
        (
            "noise",
            (0..6000)
                .map(|row| format!("{:x}\u{1}é", noise(row)).repeat(row as usize % 3))
                .collect::<Vec<_>>()
                .into(),
        ),
        (
            "list",
            (0..6000)
                .map(|row| vec![noise(row) as i8; row as usize % 4])
                .collect::<Vec<_>>()
                .into(),
        ),
    ]);
    let rows = rows.unwrap();
    let parquet = WriteOptions::parquet(|file| file.bloom_filter("noise", 0.01));
    let json = [
        Compression::None,
        Compression::Gzip(1),
        Compression::Zstd(1),
    ];
    for options in json
        .map(|codec| WriteOptions::json_lines(codec, Escape::Ascii))
        .into_iter()
        .chain([parquet])
    {
        let tree = Tree::new();
        let parts = write_with(&tree, options.max_file_bytes(40_000), &rows).unwrap();
        let sizes: Vec<u64> = parts
            .iter()
            .map(|part| {
                fs::metadata(tree.path(&format!("out/{}", part.name)))
                    .unwrap()
                    .len()
            })
            .collect();
        let [full @ .., last] = &sizes[..] else {
            panic!("no part")
        };
        assert!(
            !full.is_empty()
                && *last <= 40_000
                && full.iter().all(|size| (30_000..=40_000).contains(size)),
            "{sizes:?}"
        );
        assert_eq!(tree.read(all()).unwrap(), lines([&rows]));
    }
}

#[test]
fn a_row_or_a_whole_batch_that_is_too_large_gets_a_part_to_itself() {
    let tiny = WriteOptions::new().max_file_bytes(1);
    assert_eq!(
        write_with(&Tree::new(), tiny.clone(), &batch(0..3))
            .unwrap()
            .len(),
        3
    );
    assert_eq!(
        write_with(&Tree::new(), tiny.whole_batches(true), &batch(0..3))
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_folder_that_holds_data_is_refused_by_default() {
    let tree = Tree::of(&[("out/README.md", ""), ("out/_SUCCESS", ""), ("file", "")]);
    write(&tree, Mode::Create, 0..2).unwrap();
    assert_eq!(
        tree.error(write(&tree, Mode::Create, 2..4)),
        "out: it already holds data; append to it or overwrite it"
    );
    assert_eq!(ids(&tree), [0, 1]);
    assert_mentions(
        &tree.error(WriteOptions::new().begin(tree.path("file"), &[])),
        &["not a folder"],
    );
}

#[test]
fn appending_adds_parts_after_the_others() {
    let tree = Tree::new();
    tree.row_groups("out/a.parquet", &batch(0..1), 9);
    for _ in 0..3 {
        write(&tree, Mode::Append, 1..3).unwrap();
    }
    write(&tree, Mode::Append, 3..4).unwrap();
    assert_eq!(ids(&tree), [0, 1, 2, 1, 2, 1, 2, 3]);
}

#[test]
fn only_our_own_parts_are_overwritten() {
    let tree = Tree::of(&[("out/notes.txt", "keep")]);
    write(&tree, Mode::Create, 0..2).unwrap();
    write(&tree, Mode::Append, 2..4).unwrap();
    write(&tree, Mode::Overwrite, 7..8).unwrap();
    assert_eq!((ids(&tree), names(&tree).len()), (vec![7], 3));
    tree.put("out/sub/theirs.jsonl", "{}");
    for mode in [Mode::Create, Mode::Overwrite] {
        assert_mentions(
            &tree.error(write(&tree, mode, 0..1)),
            &["did not write", "sub/theirs.jsonl"],
        );
    }
}

#[test]
fn a_folder_that_holds_an_input_is_refused() {
    let tree = Tree::of(&[("other/x", "")]);
    write(&tree, Mode::Create, 0..2).unwrap();
    let inputs = Dataset::open([tree.path("other/../out")])
        .unwrap()
        .partitions(Division::Files(1))
        .unwrap();
    for mode in [Mode::Overwrite, Mode::Append] {
        assert_mentions(
            &tree.error(
                WriteOptions::new()
                    .mode(mode)
                    .begin(tree.path("out"), &inputs),
            ),
            &["holds the input"],
        );
    }
}

#[test]
fn parts_of_any_extension_count_as_data() {
    let tree = Tree::new();
    write_with(&tree, WriteOptions::new().extension("bin"), &batch(0..2)).unwrap();
    assert_mentions(
        &tree.error(write(&tree, Mode::Create, 2..4)),
        &["already holds data"],
    );
    assert_eq!(ids_at(&tree, "out/*.bin").unwrap(), [0, 1]);
    write_with(
        &tree,
        WriteOptions::new().mode(Mode::Append).extension("log"),
        &batch(2..3),
    )
    .unwrap();
    assert_eq!(ids(&tree), [0, 1, 2]);
}

#[test]
fn appending_replaces_no_part_that_has_lost_its_manifest() {
    let tree = Tree::new();
    for id in 0..3 {
        write(&tree, Mode::Append, id..id + 1).unwrap();
        fs::remove_file(tree.path("out/_lath_manifest")).unwrap();
    }
    assert_eq!((ids(&tree).len(), ids(&tree).iter().sum()), (3, 3));
}

#[test]
fn appending_refuses_types_that_would_make_the_folder_unreadable() {
    let [parquet, json] = [
        WriteOptions::new(),
        WriteOptions::json_lines(Compression::None, Escape::Minimal),
    ];
    let text = Batch::new([("id", vec!["a"])]).unwrap();
    let wider = Batch::new([("id", vec![7i32]), ("more", vec![0])]).unwrap();
    for (old, new) in [(&parquet, &parquet), (&parquet, &json), (&json, &parquet)] {
        let (tree, append) = (
            Tree::new(),
            new.clone().mode(Mode::Append).fingerprint("test"),
        );
        write_with(&tree, old.clone(), &batch(0..1)).unwrap();
        let ticket = append.begin(tree.path("out"), &[]).unwrap().ticket();
        let joined = append.join(tree.path("out"), &ticket).unwrap();
        let resumed = append
            .clone()
            .mode(Mode::Resume)
            .begin(tree.path("out"), &[])
            .unwrap();
        for job in [joined, resumed] {
            let error = tree.error(task(&job, 0, &text));
            assert_mentions(
                &error,
                &["column \"id\"", "int64 in out/part-", "string in the new"],
            );
        }
        write_with(&tree, append, &wider).unwrap();
        assert_eq!(ids(&tree), [0, 7]);
    }
}

#[test]
fn a_folder_is_refused_if_its_parts_would_become_inputs() {
    let tree = inputs();
    let begin = |input: &str, output: &str| {
        let partitions = Dataset::open([tree.path(input)])?.partitions(Division::Files(9))?;
        WriteOptions::new().begin(tree.path(output), &[partitions[0].to_string().parse()?])
    };
    for input in ["in", "in/*", "i?/**/*", "in/../in/"] {
        assert_mentions(
            &tree.error(begin(input, "in/new/out")),
            &["in/new/out", "inside an input"],
        );
    }
    for (input, output) in [
        ("in", "in/_out"),
        ("in/**/*.jsonl", "in/out"),
        ("in/0.jsonl", "in/out"),
        ("in", "inn"),
    ] {
        begin(input, output).unwrap();
    }
}

#[test]
fn running_a_job_that_has_no_inputs_commits_nothing() {
    let tree = Tree::new();
    write(&tree, Mode::Create, 0..2).unwrap();
    let job = begin(&tree, Mode::Overwrite).unwrap();
    let outcome = job.run(batch(0..0).schema(), |_, writer| writer.write(&batch(5..6)));
    assert_mentions(&tree.error(outcome), &["no inputs"]);
    assert_eq!(ids(&tree), [0, 1]);
}

#[test]
fn only_the_parts_of_a_folder_have_any_bytes() {
    let tree = Tree::new();
    for (mode, parts) in [
        (Mode::Create, 1),
        (Mode::Append, 2),
        (Mode::Overwrite, 1),
        (Mode::Overwrite, 1),
    ] {
        write(&tree, mode, 0..2).unwrap();
        assert_only_parts_have_bytes(&tree, parts);
        assert_eq!(
            contents(&tree).len(),
            1 + 2 * parts,
            "the manifest, and a mark for each write"
        );
    }
    let text = Batch::new([("id", vec!["a"])]).unwrap();
    write_with(&tree, WriteOptions::new().mode(Mode::Append), &text).unwrap_err();
    assert_only_parts_have_bytes(&tree, 1);
}

#[test]
fn a_checksum_beside_a_part_is_neither_read_nor_deleted() {
    let tree = Tree::new();
    let checksum = format!(
        "out/{}.md5",
        write(&tree, Mode::Create, 0..1).unwrap()[0].name
    );
    tree.put(&checksum, "0123");
    write(&tree, Mode::Append, 1..2).unwrap();
    assert_eq!(ids(&tree), [0, 1]);
    assert_eq!(fs::read(tree.path(&checksum)).unwrap(), b"0123");
    fs::remove_file(tree.path(checksum.trim_end_matches(".md5"))).unwrap();
    assert_mentions(&tree.error(ids_at(&tree, "out")), &["missing"]);
}

#[test]
fn a_folder_that_is_copied_into_another_adds_its_rows() {
    let (tree, other) = (Tree::new(), Tree::new());
    for _ in 0..3 {
        write(&tree, Mode::Overwrite, 0..1).unwrap();
    }
    write_with(
        &other,
        WriteOptions::new().fingerprint("other"),
        &batch(1..2),
    )
    .unwrap();
    contents(&other)
        .iter()
        .for_each(|(name, bytes)| tree.put(&format!("out/{name}"), bytes));
    write(&tree, Mode::Append, 2..3).unwrap();
    assert_eq!((ids(&tree).len(), ids(&tree).iter().sum()), (3, 3));
}

#[test]
fn a_manifest_cannot_name_a_file_outside_its_folder() {
    let manifest = r#"{"version":1,"tags":["/../../x"],"fingerprint":"1","unfinished":null,"next":0,"parts":[]}"#;
    let tree = Tree::of(&[("out/_lath_manifest", manifest)]);
    assert_mentions(&tree.error(begin(&tree, Mode::Append)), &["not a manifest"]);
}

#[test]
fn parquet_with_no_suffix_is_data_that_lath_did_not_write() {
    let tree = Tree::new();
    tree.row_groups("out/000000_0", &batch(0..1), 9);
    assert_mentions(
        &tree.error(write(&tree, Mode::Overwrite, 1..2)),
        &["did not write", "000000_0"],
    );
}

#[test]
fn a_table_with_a_log_is_not_written_to() {
    let tree = Tree::of(&[("t/_delta_log/0.json", "{}")]);
    for output in ["t", "t/day=1"] {
        let outcome = WriteOptions::new()
            .mode(Mode::Append)
            .begin(tree.path(output), &[]);
        assert_mentions(&tree.error(outcome), &["a Delta table"]);
    }
    assert_eq!(fs::read_dir(tree.path("t")).unwrap().count(), 1);
}

#[test]
fn a_part_that_is_changed_by_hand_is_read_in_place_of_its_backup() {
    let tree = Tree::new();
    write(&tree, Mode::Create, 0..1).unwrap();
    let part = format!("out/{}", write(&tree, Mode::Append, 1..2).unwrap()[0].name);
    fs::rename(tree.path(&part), tree.path(&format!("{part}.bak"))).unwrap();
    assert_mentions(&tree.error(ids_at(&tree, "out/*.parquet")), &["missing"]);
    tree.row_groups(&part, &batch(5..8), 9);
    for input in ["out", "out/*.parquet"] {
        assert_eq!(ids_at(&tree, input).unwrap(), [0, 5, 6, 7]);
    }
}

#[test]
fn the_tasks_of_one_write_may_differ_in_their_suffix() {
    let tree = Tree::new();
    let job = begin(&tree, Mode::Create).unwrap();
    let other = WriteOptions::new().extension("pq");
    let worker = other.join(tree.path("out"), &job.ticket()).unwrap();
    let receipts = [task(&job, 0, &batch(0..1)), task(&worker, 1, &batch(1..2))];
    job.commit(receipts.map(Result::unwrap)).unwrap();
    assert_eq!(ids(&tree), [0, 1]);
}

#[test]
fn a_copy_without_the_empty_files_has_the_committed_rows_and_takes_an_append() {
    let (tree, copy) = (Tree::new(), Tree::new());
    write(&tree, Mode::Create, 9..10).unwrap();
    write(&tree, Mode::Overwrite, 0..2).unwrap();
    task(&begin(&tree, Mode::Append).unwrap(), 0, &batch(8..9)).unwrap();
    for (name, bytes) in contents(&tree) {
        if !bytes.is_empty() {
            copy.put(&format!("out/{name}"), bytes);
        }
    }
    assert_eq!(ids(&copy), [0, 1]);
    write(&copy, Mode::Append, 2..3).unwrap();
    let mut found = ids(&copy);
    found.sort();
    assert_eq!(found, [0, 1, 2]);
}

#[test]
fn a_mark_of_an_unknown_form_is_refused_and_a_checksum_of_a_mark_is_not() {
    let tree = Tree::new();
    write(&tree, Mode::Create, 0..1).unwrap();
    tree.put("out/_lath_write-0a-00001-0b-0c-appending-1.md5", "0123");
    assert_eq!(ids(&tree), [0]);
    tree.put("out/_lath_write-0a-00001-0b-0c-compacted-1", "");
    assert_mentions(&tree.error(ids_at(&tree, "out")), &["newer lath"]);
    assert_mentions(&tree.error(begin(&tree, Mode::Append)), &["newer lath"]);
}
