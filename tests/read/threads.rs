//! Threads change nothing in the result, and a scan works from inside the caller's own threads.

use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use lath::{Batch, Reader};

use crate::check::{batches, mentions, open};
use crate::support::encode::{delta, repeated_run};
use crate::support::format::{DELTA_BINARY_PACKED, RLE_DICTIONARY};
use crate::support::{File, Page};

const ROWS: usize = 120_000;

fn number(row: usize) -> i64 {
    (row * row) as i64
}

fn word(row: usize) -> Option<String> {
    (!row.is_multiple_of(7)).then(|| format!("this is the text of row {row}"))
}

fn list(row: usize) -> Vec<i32> {
    vec![row as i32; row % 4]
}

/// Two row groups, large enough to be shared out, whose columns each have their own page size and encoding.
static FILE: LazyLock<File> = LazyLock::new(|| {
    let file = File::new(
        "required int64 number; optional binary word (UTF8); repeated int32 list; required int32 page",
    );
    [0..100_000, 100_000..ROWS]
        .into_iter()
        .fold(file, |file, rows| {
            let rows: Vec<usize> = rows.collect();
            let pages =
                |size, page: fn(&[usize]) -> Page| rows.chunks(size).map(page).collect::<Vec<_>>();
            let indices = pages(10_000, |rows| {
                Page::encoded(
                    RLE_DICTIONARY,
                    rows.len(),
                    [
                        vec![4],
                        repeated_run(4, rows[0] as u64 / 10_000, rows.len()),
                    ]
                    .concat(),
                )
            });
            let dictionary = vec![Page::dictionary(&Vec::from_iter(0..16))];
            file.row_group([
                pages(9001, numbers),
                pages(2999, words),
                pages(4100, lists),
                [dictionary, indices].concat(),
            ])
        })
});

fn numbers(rows: &[usize]) -> Page {
    Page::encoded(
        DELTA_BINARY_PACKED,
        rows.len(),
        delta(&rows.iter().map(|&row| number(row)).collect::<Vec<_>>()),
    )
}

fn words(rows: &[usize]) -> Page {
    let words: Vec<Option<String>> = rows.iter().map(|&row| word(row)).collect();
    let levels: Vec<u64> = words.iter().map(|word| word.is_some().into()).collect();
    Page::plain(
        &words
            .iter()
            .flatten()
            .map(String::as_str)
            .collect::<Vec<_>>(),
    )
    .definitions(&levels)
    .v2()
}

fn lists(rows: &[usize]) -> Page {
    let levels = |&row: &usize| {
        (0..list(row).len().max(1)).map(move |item| (item.min(1) as u64, (row % 4).min(1) as u64))
    };
    let (repetitions, definitions): (Vec<u64>, Vec<u64>) = rows.iter().flat_map(levels).unzip();
    let values: Vec<i32> = rows.iter().flat_map(|&row| list(row)).collect();
    Page::plain(&values)
        .definitions(&definitions)
        .repetitions(&repetitions)
}

/// Checks the values against the functions that made them, and gives the size of each batch.
fn verify(batches: &[Batch], rows: std::ops::Range<usize>) -> Vec<usize> {
    let table = lath::Table::new(batches[0].schema().clone(), batches.to_vec()).unwrap();
    assert!(
        table
            .column::<i64>("number")
            .unwrap()
            .into_iter()
            .eq(rows.clone().map(number))
    );
    assert!(
        table
            .column::<Option<String>>("word")
            .unwrap()
            .into_iter()
            .eq(rows.clone().map(word))
    );
    assert!(
        table
            .column::<Vec<i32>>("list")
            .unwrap()
            .into_iter()
            .eq(rows.clone().map(list))
    );
    assert!(
        table
            .column::<i32>("page")
            .unwrap()
            .into_iter()
            .eq(rows.map(|row| row as i32 / 10_000))
    );
    batches.iter().map(Batch::num_rows).collect()
}

#[test]
fn values_and_batches_are_the_same_for_any_thread_count() {
    let reader = open(&FILE);
    for (batch_rows, batch_bytes, rows) in [
        (8192, 1 << 30, 0..ROWS),
        (777, 1 << 30, 20_001..110_003),
        (50_000, 300_000, 0..ROWS),
    ] {
        let scan = || {
            reader
                .scan()
                .batch_rows(batch_rows)
                .batch_bytes(batch_bytes)
                .rows(rows.start as u64..rows.end as u64)
        };
        let sizes = [1, 2, 5]
            .map(|threads| verify(&batches(scan().threads(threads)).unwrap(), rows.clone()));
        assert!(sizes[0] == sizes[1] && sizes[0] == sizes[2], "{sizes:?}");
    }
}

#[test]
fn one_large_column_is_the_same_for_any_thread_count() {
    let reader = open(&FILE);
    for threads in [1, 2, 5] {
        let table = reader
            .scan()
            .select(["word"])
            .threads(threads)
            .read()
            .unwrap();
        assert!(
            table
                .column::<Option<String>>("word")
                .unwrap()
                .into_iter()
                .eq((0..ROWS).map(word))
        );
    }
}

#[test]
fn the_first_fault_in_the_file_is_the_one_reported_and_ends_the_scan() {
    let mut file = FILE.clone();
    for (group, leaf, page) in [(0, 1, 20), (0, 1, 30), (1, 0, 0)] {
        let body = file.pages(group, leaf)[page].body.clone();
        file.data[body].fill(0xff);
    }
    let outcomes = [1, 2, 5].map(|threads| {
        let mut results: Vec<_> = open(&file)
            .scan()
            .batch_rows(1000)
            .threads(threads)
            .build()
            .unwrap()
            .collect();
        let error = results.pop().unwrap().unwrap_err();
        mentions(&error, &["row group 0", "column \"word\"", "page 20"]);
        results
            .into_iter()
            .map(|batch| batch.unwrap().num_rows())
            .sum::<usize>()
    });
    assert_eq!(outcomes, [59_000; 3]);
}

/// Fails in place of hanging. The limit is far above what the work takes.
fn finishes(work: impl FnOnce(Reader) + Send + 'static) {
    let (reader, (done, finished)) = (open(&FILE), mpsc::channel());
    std::thread::spawn(move || {
        work(reader);
        done.send(())
    });
    finished
        .recv_timeout(Duration::from_secs(600))
        .expect("a deadlock or a panic");
}

fn count(reader: &Reader) {
    assert_eq!(reader.scan().threads(4).read().unwrap().num_rows(), ROWS);
}

#[test]
fn scans_finish_inside_a_callers_thread_pool() {
    for threads in [1, 3] {
        finishes(move |reader| {
            let pool = rayon_core::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.scope(|scope| (0..4).for_each(|_| scope.spawn(|_| count(&reader))));
        });
    }
}

#[test]
fn scans_that_are_paused_or_dropped_do_not_hold_up_others() {
    finishes(|reader| {
        let mut paused: Vec<_> = (0..12)
            .map(|_| reader.scan().batch_rows(500).threads(4).build().unwrap())
            .collect();
        paused
            .iter_mut()
            .for_each(|scan| assert_eq!(scan.next().unwrap().unwrap().num_rows(), 500));
        count(&reader);
        paused.truncate(1);
        verify(
            &paused.remove(0).collect::<lath::Result<Vec<_>>>().unwrap(),
            500..ROWS,
        );
    });
}

#[test]
fn many_small_row_groups_come_in_order_up_to_a_fault() {
    let group = |file: File, number: i32| {
        let index = if number == 90 { 1 } else { 0 };
        let indices = [vec![1], repeated_run(1, index, 5000)].concat();
        file.row_group([vec![
            Page::dictionary(&[number]),
            Page::encoded(RLE_DICTIONARY, 5000, indices),
        ]])
    };
    let file = open(&(0..100).fold(File::new("required int32 a"), group));
    // The smaller budget stops a job before the end of its row groups.
    for (threads, bytes) in [(1, 1 << 20), (2, 1 << 20), (4, 1 << 20), (3, 50_000)] {
        let mut scan = file
            .scan()
            .threads(threads)
            .batch_rows(2500)
            .batch_bytes(bytes)
            .build()
            .unwrap();
        for half in 0..180 {
            assert_eq!(
                scan.next()
                    .unwrap()
                    .unwrap()
                    .column::<i32>("a")
                    .unwrap()
                    .values(),
                [half as i32 / 2; 2500]
            );
            assert_eq!(scan.last_rows().0, 2500 * half..2500 * (half + 1));
        }
        mentions(
            &scan.next().unwrap().unwrap_err(),
            &["row group 90", "dictionary index 1"],
        );
        assert!(scan.next().is_none());
    }
}
