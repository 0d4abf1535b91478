//! Writes that are killed, retried, overtaken or resumed.

use super::*;

#[test]
fn a_reader_sees_the_old_rows_or_the_new_wherever_a_write_stops() {
    for (mode, after) in [
        (Mode::Overwrite, &[5, 6][..]),
        (Mode::Append, &[0, 1, 5, 6]),
    ] {
        let tree = Tree::new();
        write(&tree, Mode::Create, 0..2).unwrap();
        let (before, old_files) = (visible(&tree), contents(&tree));
        let job = begin(&tree, mode).unwrap();
        let expect = |rows: &[i64]| {
            ["out", "out/*.parquet", ""]
                .map(|input| assert_eq!(ids_at(&tree, input).unwrap(), rows))
        };
        let first = task(&job, 0, &batch(5..6)).unwrap();
        expect(&[0, 1]);
        assert_eq!(visible(&tree), before);

        // A killed process runs no destructor, so its temporary file stays.
        let mut killed = job.writer(1, batch(0..0).schema()).unwrap();
        killed.write(&batch(9..99)).unwrap();
        std::mem::forget(killed);
        let second = task(&job, 1, &batch(6..7)).unwrap();
        expect(&[0, 1]);
        job.commit([first, second]).unwrap();
        assert!(names(&tree).iter().all(|name| !name.starts_with('.')));

        // As if it had been killed before it deleted anything.
        old_files
            .iter()
            .for_each(|(name, bytes)| tree.put(&format!("out/{name}"), bytes));
        expect(after);
        let expanded = Dataset::open(
            visible(&tree)
                .iter()
                .map(|name| tree.path(&format!("out/{name}"))),
        );
        if mode == Mode::Overwrite {
            assert_mentions(&tree.error(expanded), &["name its folder"]);
        }
    }
}

#[test]
fn an_unfinished_or_incomplete_folder_is_an_error() {
    let tree = Tree::new();
    let job = begin(&tree, Mode::Create).unwrap();
    let receipts = [0, 1].map(|number| task(&job, number, &batch(0..1)).unwrap());
    assert_mentions(&tree.error(ids_at(&tree, "out")), &["has not finished"]);
    assert_mentions(
        &tree.error(begin(&tree, Mode::Create)),
        &["resume or overwrite"],
    );
    let name = job.commit(receipts).unwrap().remove(1).name;
    fs::remove_file(tree.path(&format!("out/{name}"))).unwrap();
    assert_mentions(&tree.error(ids_at(&tree, "out")), &[tag(&name), "missing"]);
    fs::remove_file(tree.path("out/_lath_manifest")).unwrap();
    assert_eq!(ids(&tree), [0]);
}

#[test]
fn a_retry_in_another_process_leaves_no_duplicate() {
    let (tree, options) = (Tree::new(), WriteOptions::new());
    let job = options.begin(tree.path("out"), &[]).unwrap();
    let attempt = |options: WriteOptions| {
        let worker = options.join(tree.path("out"), &job.ticket()).unwrap();
        task(&worker, 0, &batch(0..3))
            .unwrap()
            .to_string()
            .parse::<Receipt>()
            .unwrap()
    };
    let (first, second) = (attempt(options.clone().max_file_bytes(1)), attempt(options));
    assert_mentions(
        &tree.error(job.commit([first.clone()])),
        &["task 0", "changed"],
    );
    job.commit([second.clone(), first, second]).unwrap();
    assert_eq!((ids(&tree), names(&tree).len()), (vec![0, 1, 2], 2));
}

#[test]
fn a_write_that_another_has_overtaken_cannot_commit() {
    let tree = Tree::new();
    let slow = begin(&tree, Mode::Append).unwrap();
    write(&tree, Mode::Append, 0..1).unwrap();
    let receipt = task(&slow, 0, &batch(1..2)).unwrap();
    assert_mentions(
        &tree.error(slow.commit([receipt.clone()])),
        &["another write has begun"],
    );
    assert_mentions(
        &tree.error(begin(&tree, Mode::Append).unwrap().commit([receipt])),
        &["belongs to another write"],
    );
    assert_eq!(ids(&tree), [0]);
}

/// Copies `in` to `out`, failing at the task `fail_at`. Returns the tasks that ran.
fn copy(tree: &Tree, options: WriteOptions, fail_at: usize) -> Result<Vec<usize>> {
    let dataset = Dataset::open([tree.path("in")])?;
    let (survey, partitions) = (
        all().survey(&dataset)?,
        dataset.partitions(Division::Files(1))?,
    );
    let (job, ran) = (
        options.begin(tree.path("out"), &partitions)?,
        Mutex::new(Vec::new()),
    );
    job.run(&all().schema_of(&survey)?, |task, writer| {
        ran.lock().unwrap().push(task);
        all()
            .batches(&partitions[task], &survey)?
            .try_for_each(|sourced| writer.write(&sourced?.batch))?;
        if task == fail_at {
            Err(Error::new(ErrorKind::Io, "the power failed"))
        } else {
            Ok(())
        }
    })?;
    Ok(ran.into_inner().unwrap())
}

#[test]
fn resuming_runs_only_the_tasks_that_are_left() {
    for (mode, expected) in [(Mode::Overwrite, 0..6), (Mode::Append, -1..6)] {
        let (tree, options) = (inputs(), WriteOptions::new().threads(1));
        write(&tree, Mode::Create, -1..0).unwrap();
        assert_mentions(
            &tree.error(copy(&tree, options.clone().mode(mode), 3)),
            &["the power failed"],
        );
        let lost = names(&tree)
            .into_iter()
            .rfind(|name| name.ends_with(".staged"))
            .unwrap();
        fs::remove_file(tree.path(&format!("out/{lost}"))).unwrap();
        assert_eq!(
            copy(&tree, options.clone().mode(Mode::Resume), 9).unwrap(),
            [2, 3, 4, 5]
        );
        assert_eq!(
            copy(&tree, options.mode(Mode::Resume).threads(4), 9).unwrap(),
            [0usize; 0]
        );
        assert_eq!(ids(&tree), expected.collect::<Vec<_>>());
    }
}

#[test]
fn resuming_refuses_other_inputs_or_options() {
    let (tree, resume) = (inputs(), WriteOptions::new().mode(Mode::Resume));
    assert!(copy(&tree, resume.clone(), 3).is_err());
    let other_codec = WriteOptions::parquet(|file| file.codec(lath::Codec::Lz4)).mode(Mode::Resume);
    for options in [
        other_codec,
        resume.clone().select(["id"]),
        resume.clone().fingerprint(all().limit(1)),
    ] {
        assert_mentions(&tree.error(copy(&tree, options, 9)), &["cannot be resumed"]);
    }
    tree.put("in/0.jsonl", "{\"id\": 0}");
    assert_mentions(
        &tree.error(copy(&tree, resume.clone(), 9)),
        &["cannot be resumed"],
    );
    assert_eq!(
        copy(&tree, resume.mode(Mode::Overwrite).threads(4), 9)
            .unwrap()
            .len(),
        6
    );
    assert_eq!((ids(&tree), names(&tree).len()), ((0..6).collect(), 7));
}

#[test]
fn resuming_does_not_call_a_write_complete_that_has_lost_a_part() {
    let (tree, resume) = (inputs(), WriteOptions::new().mode(Mode::Resume));
    copy(&tree, resume.clone(), 9).unwrap();
    let lost = names(&tree).pop().unwrap();
    fs::remove_file(tree.path(&format!("out/{lost}"))).unwrap();
    assert_mentions(
        &tree.error(copy(&tree, resume, 9)),
        &[tag(&lost), "overwrite"],
    );
}

#[test]
fn the_first_layout_of_a_manifest_opens() {
    let manifest = r#"{"version":1,"tags":["0a","0b"],"fingerprint":"1","unfinished":{"fingerprint":"2","replaces":true,"first":0},"next":1,"parts":[{"name":"part-00000-00000-0a.jsonl","rows":1,"size":8}]}"#;
    let parts = [
        ("out/part-00000-00000-0a.jsonl", "{\"id\":1}"),
        ("out/part-00000-00000-0b.jsonl", "{\"id\":2}"),
    ];
    let tree = Tree::of(&parts);
    tree.put("out/_lath_manifest", manifest);
    assert_eq!(ids(&tree), [1]);
    tree.put("out/_lath_manifest", &manifest[..50]);
    assert_mentions(
        &tree.error(ids_at(&tree, "out")),
        &["out/_lath_manifest", "not a manifest"],
    );
}

#[test]
fn writers_that_race_lose_no_committed_rows() {
    let tree = Tree::new();
    let append = |id: i64| write(&tree, Mode::Append, id..id + 1).is_ok().then_some(id);
    let mut committed = Vec::new();
    for round in 0..25 {
        std::thread::scope(|scope| {
            let writers = [0, 1, 2].map(|writer| scope.spawn(move || append(3 * round + writer)));
            committed.extend(
                writers
                    .into_iter()
                    .filter_map(|writer| writer.join().unwrap()),
            );
        });
    }
    let mut found = ids(&tree);
    found.sort();
    assert_eq!(found, committed);
    assert_eq!(visible(&tree).len(), committed.len());
    assert!(
        committed.len() >= 25,
        "the last to begin in each round commits: {committed:?}"
    );
}

#[test]
fn the_loser_of_a_race_shows_no_part_and_leaves_none() {
    let tree = Tree::new();
    let slow = begin(&tree, Mode::Append).unwrap();
    write(&tree, Mode::Append, 0..1).unwrap();
    let receipt = task(&slow, 0, &batch(1..2)).unwrap();
    assert_eq!(visible(&tree).len(), 1);
    // In a bucket, which cannot rename, the part would have its own name at once.
    let hidden = names(&tree)
        .into_iter()
        .find(|name| name.ends_with(".staged"))
        .unwrap();
    let shown = hidden.trim_start_matches('.').trim_end_matches(".staged");
    tree.put(&format!("out/{shown}"), &contents(&tree)[&hidden]);
    assert_eq!(ids(&tree), [0]);
    slow.commit([receipt]).unwrap_err();
    assert_only_parts_have_bytes(&tree, 1);
}

#[test]
fn a_commit_that_was_killed_among_its_renames_is_resumed() {
    let tree = Tree::new();
    write(&tree, Mode::Create, 0..1).unwrap();
    let job = begin(&tree, Mode::Overwrite).unwrap();
    let receipts = [0, 1].map(|number| task(&job, number, &batch(5..6)).unwrap());
    let hidden = names(&tree)
        .into_iter()
        .find(|name| name.ends_with(".staged"))
        .unwrap();
    let shown = hidden.trim_start_matches('.').trim_end_matches(".staged");
    fs::rename(
        tree.path(&format!("out/{hidden}")),
        tree.path(&format!("out/{shown}")),
    )
    .unwrap();
    assert_eq!(ids(&tree), [0]);
    let resumed = begin(&tree, Mode::Resume).unwrap();
    assert_eq!(
        [0, 1].map(|number| resumed.finished(number).unwrap().unwrap()),
        receipts
    );
    resumed.commit(receipts).unwrap();
    assert_eq!(ids(&tree), [5, 5]);
    assert_only_parts_have_bytes(&tree, 2);
}

#[test]
fn resuming_a_complete_write_gives_its_parts_again() {
    for options in [
        WriteOptions::new(),
        WriteOptions::json_lines(Compression::Gzip(1), Escape::Minimal),
    ] {
        let (tree, options) = (Tree::new(), options.mode(Mode::Resume).fingerprint("test"));
        let parts = write_with(&tree, options.clone(), &batch(0..7)).unwrap();
        let again = options.begin(tree.path("out"), &[]).unwrap();
        assert_eq!(again.commit(again.finished(0).unwrap()).unwrap(), parts);
        assert_eq!(parts[0].rows, 7);
    }
}
