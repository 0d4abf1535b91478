//! Filters, origins, bounds, limits and damaged files.

use std::sync::{Arc, Mutex};

use lath::{Batch, Column, ErrorKind, Expr, Limits, Type};
use lath_dataset::Sourced;

use crate::{Tree, all, assert_mentions, lines};

/// 100 files of 40 rows, whose ids count up. They differ in format, in the width of `id`, and in having `score`.
fn shards() -> Tree {
    let tree = Tree::new();
    for file in 0..100 {
        let ids: Vec<i32> = (40 * file..40 * file + 40).collect();
        let scores = Column::from(
            ids.iter()
                .map(|id| (id % 7 > 0).then_some((id % 10) as f32 / 10.0))
                .collect::<Vec<_>>(),
        );
        let texts = Column::from(
            ids.iter()
                .map(|id| "x".repeat(*id as usize % 50))
                .collect::<Vec<_>>(),
        );
        let id = Column::from(ids)
            .cast(if file % 2 == 0 {
                &Type::Int32
            } else {
                &Type::Int64
            })
            .unwrap();
        let columns = [("id", id), ("text", texts), ("score", scores)];
        let batch =
            Batch::new(columns.into_iter().take(if file % 3 == 0 { 2 } else { 3 })).unwrap();
        match format!("part={}/{file:03}", file / 25) {
            name if file % 5 == 0 => tree.put(&(name + ".jsonl"), lines([&batch]).join("\n")),
            name => tree.row_groups(&(name + ".parquet"), &batch, 16),
        }
    }
    tree
}

#[test]
fn rows_keep_their_order_on_any_number_of_threads() {
    let tree = shards();
    for threads in [1, 2, 4] {
        let table = all().threads(threads).read(&tree.dataset()).unwrap();
        assert_eq!(
            table.column::<i64>("id").unwrap(),
            (0..4000).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_filtered_read_equals_a_full_read_that_is_then_filtered() {
    let tree = shards();
    let options = all().file_column("file").row_column("row");
    let full = options.read(&tree.dataset()).unwrap().to_batch().unwrap();
    let filters = [
        "id between 1000 and 1234",
        "score > 0.3",
        "score = 0.5 or part = '2'",
        "score is null and id < 999",
    ];
    for text in filters.into_iter().chain([
        "not (score <= 0.1) and part != '1'",
        "text in ('', 'xx')",
        "id < 0",
    ]) {
        let filter: Expr = text.parse().unwrap();
        let expected = full.filter(&filter.evaluate(&full).unwrap());
        let filtered = options.clone().filter(filter);
        assert_eq!(
            tree.read(filtered.clone()).unwrap(),
            lines([&expected]),
            "{text}"
        );
        let narrow = filtered
            .select(["text"])
            .batch_rows(3)
            .read(&tree.dataset())
            .unwrap()
            .to_batch()
            .unwrap();
        assert_eq!(
            (narrow.columns().len(), narrow.get("row").unwrap()),
            (3, expected.get("row").unwrap()),
            "{text}"
        );
    }
}

#[test]
fn each_batch_is_bounded_and_knows_its_file_and_rows() {
    let tree = shards();
    let options = all()
        .filter("score > 0.25".parse().unwrap())
        .file_column("file")
        .batch_bytes(500);
    let batches = options
        .scan(&tree.dataset())
        .unwrap()
        .collect::<lath::Result<Vec<Sourced>>>()
        .unwrap();
    assert!(batches.len() > 300);
    for Sourced { batch, origins, .. } in batches {
        let [origin] = &origins[..] else {
            panic!("{origins:?}")
        };
        let file: u64 = tree.relative(&origin.file)[7..10].parse().unwrap();
        let ids: Vec<i64> = origin
            .row_numbers()
            .map(|row| (40 * file + row) as i64)
            .collect();
        assert_eq!(batch.column::<i64>("id").unwrap().values(), ids);
        assert_eq!(
            batch.column::<&str>("file").unwrap().get(0),
            Some(&*origin.file)
        );
        assert!(batch.byte_size() <= 500);
    }
}

#[test]
fn a_column_of_origin_does_not_replace_a_stored_one() {
    let tree = Tree::of(&[("a.jsonl", "{\"row\":1}")]);
    assert_mentions(
        &tree.error(tree.read(all().row_column("row"))),
        &["already a column \"row\""],
    );
}

#[test]
fn a_limit_takes_types_only_from_the_rows_that_it_returns() {
    let tree = Tree::of(&[
        ("a.jsonl", "{\"v\":1}"),
        ("b.jsonl", "{\"v\":2}\n{\"v\":\"x\",\"w\":1}\nbad"),
        ("c.parquet", ""),
    ]);
    assert_eq!(
        tree.read(all().limit(2)).unwrap(),
        ["{\"v\":1}", "{\"v\":2}"]
    );
    assert_eq!(tree.read(all().limit(0)).unwrap(), [""; 0]);
    let limited = all().limit(50).select(["id"]);
    assert_eq!(shards().read(limited.clone()).unwrap().len(), 50);
    assert_eq!(
        shards()
            .read(limited.filter("id >= 3000".parse().unwrap()))
            .unwrap()[49],
        "{\"id\":3049}"
    );
}

#[test]
fn damage_fails_the_read_or_is_skipped_and_reported_once() {
    let tree = Tree::of(&[
        ("a.jsonl", "{\"v\":1}\n{oops\n{\"v\":2}"),
        ("c.parquet", "PAR1 half"),
        ("d.jsonl", "{\"v\":4}"),
    ]);
    let mut gzip = lath_json::WriteOptions::new()
        .compression(lath_json::Compression::Gzip(1))
        .writer(Vec::new())
        .unwrap();
    gzip.write(&Batch::new([("v", vec![3])]).unwrap()).unwrap();
    let gzip = gzip.finish().unwrap();
    tree.put("b.jsonl.gz", &gzip[..gzip.len() - 4]);
    assert_mentions(&tree.error(tree.read(all())), &["a.jsonl: line 2"]);

    let reports = Arc::new(Mutex::new(Vec::new()));
    let report = {
        let reports = reports.clone();
        move |error: lath::Error| {
            reports
                .lock()
                .unwrap()
                .push(error.place().file.clone().unwrap())
        }
    };
    let lenient = all().skip_bad_lines(report.clone());
    assert_eq!(
        tree.read(lenient.clone()).unwrap_err().kind(),
        ErrorKind::Truncated
    );
    assert_eq!(
        tree.read(lenient.skip_bad_files(report)).unwrap(),
        ["{\"v\":1}", "{\"v\":2}", "{\"v\":4}"]
    );
    assert_eq!(
        tree.relative(reports.lock().unwrap().join(" ")),
        "a.jsonl b.jsonl.gz c.parquet"
    );
}

#[test]
fn nothing_follows_an_error() {
    let tree = shards();
    let dataset = tree.dataset();
    let survey = all().survey(&dataset).unwrap();
    tree.put("part=0/001.parquet", "");
    let outcomes: Vec<bool> = all()
        .batches(&dataset, &survey)
        .unwrap()
        .map(|next| next.is_ok())
        .collect();
    assert_eq!(outcomes, [true, false]);
}

#[test]
fn a_table_is_bounded_by_the_limits() {
    let mut limits = Limits::default();
    limits.decoded_bytes = Some(50_000);
    assert_eq!(
        shards().read(all().limits(limits)).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
fn the_files_of_other_writers_read_as_they_do_alone() {
    let dataset = lath_dataset::FindOptions::new()
        .format(lath_dataset::Format::Parquet)
        .open(["../../testdata"])
        .unwrap();
    let partitions = dataset
        .partitions(lath_dataset::Division::Files(1))
        .unwrap();
    assert!(partitions.len() > 5);
    for partition in partitions {
        let Ok(alone) = lath::read(partition.pieces()[0].file.path()) else {
            continue;
        };
        let survey = all()
            .survey(&partition)
            .unwrap()
            .to_string()
            .parse()
            .unwrap();
        let batches: Vec<_> = all()
            .batches(&partition, &survey)
            .unwrap()
            .map(|next| next.unwrap().batch)
            .collect();
        assert_eq!(lines(&batches), lines(alone.batches()), "{partition}");
    }
}
