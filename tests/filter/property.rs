//! A filtered read equals a full read followed by a plain, row-by-row SQL evaluation, with each layer alone too.

use std::cmp::Ordering;

use lath::{Batch, Column, Expr, Field, Layout, Pruning, Reader, Value, Writer, col};

use crate::support::{self, Random};
use crate::{layer_sets, only, testdata};

fn compare(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    let floats = |left: f64, right: f64| {
        left.partial_cmp(&right)
            .unwrap_or(left.is_nan().cmp(&right.is_nan()))
    };
    Some(match (left, right) {
        (Value::Null, _) | (_, Value::Null) => return None,
        (Value::Bool(left), Value::Bool(right)) => left.cmp(&right),
        (Value::Int(left), Value::Int(right)) => left.cmp(&right),
        (Value::UInt(left), Value::UInt(right)) => left.cmp(&right),
        (Value::Float32(left), Value::Float32(right)) => floats(left.into(), right.into()),
        (Value::Float64(left), Value::Float64(right)) => floats(left, right),
        (Value::Decimal(left), Value::Decimal(right)) => left.unscaled.cmp(&right.unscaled),
        (Value::BigDecimal(left), Value::BigDecimal(right)) => {
            let [left, right] = [left, right].map(|value| value.unscaled.split_last().unwrap());
            (*left.0 as i8)
                .cmp(&(*right.0 as i8))
                .then(left.1.iter().rev().cmp(right.1.iter().rev()))
        }
        (Value::Date(left), Value::Date(right)) => left.cmp(&right),
        (Value::Time(left), Value::Time(right)) => left.ticks.cmp(&right.ticks),
        (Value::Timestamp(left), Value::Timestamp(right)) => left.ticks.cmp(&right.ticks),
        (Value::Int96(left), Value::Int96(right)) => left.nanos().cmp(&right.nanos()),
        (Value::Interval(left), Value::Interval(right)) => {
            let [left, right] = [left, right].map(|span| {
                (
                    30 * u64::from(span.months) + u64::from(span.days),
                    span.millis,
                )
            });
            left.cmp(&right)
        }
        (Value::Uuid(left), Value::Uuid(right)) => left.cmp(&right),
        (Value::Str(left), Value::Str(right)) => left.cmp(right),
        (Value::Bytes(left), Value::Bytes(right)) => left.cmp(right),
        other => panic!("{other:?} cannot be compared"),
    })
}

/// Joins two of SQL's three truth values. `decisive` is false for `and`, and true for `or`.
fn join(decisive: bool, left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if [left, right].contains(&Some(decisive)) {
        Some(decisive)
    } else {
        left.and(right)
    }
}

/// A filter, and its truth value in each row.
type Judged = (Expr, Vec<Option<bool>>);

fn random_test(random: &mut Random, path: &str, column: &Column) -> Judged {
    let nested = matches!(column.ty().layout(), Layout::List | Layout::Struct);
    let kind = if nested { 0 } else { random.below(10) };
    let count = random.pick(&[1, 2, 3, 20]);
    let values: Vec<Value<'_>> = (0..count)
        .map(|_| column.value(random.below(column.len())))
        .collect();
    let (name, value) = (col(path), values[0]);
    let (expr, holds): (Expr, fn(Ordering) -> bool) = match kind {
        0 => {
            return (
                name.is_null(),
                column
                    .iter()
                    .map(|cell| Some(matches!(cell, Value::Null)))
                    .collect(),
            );
        }
        1 | 2 => {
            let equal = |cell| {
                values
                    .iter()
                    .map(move |&value| compare(cell, value).map(Ordering::is_eq))
            };
            let truths = column.iter().map(|cell| {
                equal(cell)
                    .reduce(|any, one| join(true, any, one))
                    .flatten()
            });
            return (name.is_in(values.clone()), truths.collect());
        }
        3 => (name.ne(value), Ordering::is_ne),
        4 => (name.lt(value), Ordering::is_lt),
        5 => (name.le(value), Ordering::is_le),
        6 => (name.gt(value), Ordering::is_gt),
        7 => (name.ge(value), Ordering::is_ge),
        _ => (name.eq(value), Ordering::is_eq),
    };
    (
        expr,
        column
            .iter()
            .map(|cell| compare(cell, value).map(holds))
            .collect(),
    )
}

fn random_filter(random: &mut Random, all: &Batch, paths: &[String], depth: usize) -> Judged {
    let kind = if depth == 0 { 0 } else { random.below(5) };
    if kind < 2 {
        let path = random.pick(paths);
        return random_test(random, &path, all.get(&path).unwrap());
    }
    let (left, truths) = random_filter(random, all, paths, depth - 1);
    if kind == 2 {
        return (
            !left,
            truths
                .into_iter()
                .map(|truth| truth.map(|truth| !truth))
                .collect(),
        );
    }
    let (right, others) = random_filter(random, all, paths, depth - 1);
    let truths = truths
        .into_iter()
        .zip(others)
        .map(|(left, right)| join(kind == 4, left, right))
        .collect();
    (
        if kind == 4 {
            left.or(right)
        } else {
            left.and(right)
        },
        truths,
    )
}

/// Every column and struct field that lies in no list.
fn paths(fields: &[Field], prefix: &str) -> Vec<String> {
    let below = |field: &Field| {
        let path = format!("{prefix}{}", field.name);
        let inner = if field.ty.layout() == Layout::Struct {
            field.ty.children()
        } else {
            &[]
        };
        [paths(inner, &format!("{path}.")), vec![path]].concat()
    };
    fields.iter().flat_map(below).collect()
}

/// Tries random filters. Returns how many rows each layer ruled out by itself.
fn check(file: &Reader, name: &str, random: &mut Random, filters: usize) -> [u64; 4] {
    let all = file.scan().read().unwrap().to_batch().unwrap();
    let (paths, mut ruled_out) = (paths(all.schema().fields(), ""), [0; 4]);
    for _ in 0..filters {
        let tested = [random.pick(&paths), random.pick(&paths)];
        let (filter, truths) = random_filter(random, &all, &tested, 3);
        let mask = truths.iter().map(|truth| *truth == Some(true)).collect();
        assert_eq!(filter.evaluate(&all).unwrap(), mask, "{name}: {filter}");
        assert_eq!(filter.to_string().parse::<Expr>().unwrap(), filter);

        let mut shown = vec![
            random.pick(all.schema().fields()).name,
            tested[0].split('.').next().unwrap().to_owned(),
        ];
        shown.dedup();
        let expected: Vec<Column> = shown
            .iter()
            .map(|name| all.get(name).unwrap().filter(&mask))
            .collect();
        let (mut read_in_full, batch_rows) = (0, random.pick(&[7, 64, 1000]));
        for layers in layer_sets() {
            let scan = only(file, layers)
                .select(&shown)
                .filter(filter.clone())
                .batch_rows(batch_rows);
            let plan = scan.clone().plan().unwrap();
            let read: u64 = plan
                .row_groups
                .iter()
                .flat_map(|group| &group.rows)
                .map(|rows| rows.end - rows.start)
                .sum();
            match layers {
                [] => read_in_full = read,
                [layer] => {
                    ruled_out[Pruning::ALL
                        .iter()
                        .position(|other| other == layer)
                        .unwrap()] += read_in_full - read
                }
                _ => {}
            }
            let batch = scan.read().unwrap().to_batch().unwrap();
            assert_eq!(
                batch.columns(),
                expected,
                "{name}, pruned by {layers:?}: {filter}"
            );
        }
    }
    ruled_out
}

fn assert_each_layer_helped(counts: Vec<[u64; 4]>) {
    for (index, layer) in Pruning::ALL.iter().enumerate() {
        assert!(
            counts.iter().any(|counts| counts[index] > 0),
            "{layer} never ruled out a row"
        );
    }
}

#[test]
fn filtered_reads_of_other_writers_files_give_the_rows_that_sql_would() {
    let mut names = support::testdata::names();
    names.retain(|name| !name.starts_with("empty") && !name.starts_with("codecs"));
    let (mut random, mut counts) = (Random(1), Vec::new());
    for name in names {
        let file = testdata(&name);
        // A build may lack the file's codec.
        if file
            .scan()
            .read()
            .is_err_and(|error| error.message().contains("feature"))
        {
            continue;
        }
        counts.push(check(
            &file,
            &name,
            &mut random,
            if name.starts_with("types") { 120 } else { 30 },
        ));
    }
    assert_each_layer_helped(counts);
}

/// Runs of a few values, so that pages and row groups differ, in pages whose ends differ from column to column.
#[cfg(feature = "snappy")]
fn rewritten(name: &str, random: &mut Random) -> Reader {
    let source = testdata(name).scan().read().unwrap().to_batch().unwrap();
    let mut rows = Vec::new();
    while rows.len() < 300 {
        rows.extend(std::iter::repeat_n(
            random.below(source.num_rows()) as u32,
            1 + random.below(25),
        ));
    }
    let columns = source
        .columns()
        .iter()
        .map(|column| column.take(&rows.clone().into()).unwrap());
    let batch =
        Batch::from_columns(source.schema().clone(), rows.len(), columns.collect()).unwrap();
    let mut writer = Writer::builder(batch.schema().clone())
        .row_group_rows(random.pick(&[40, 130]))
        .page_rows(random.pick(&[5, 17]))
        .page_bytes(random.pick(&[24, 100]))
        .max_bound_bytes(random.pick(&[3, 64]))
        .page_version(random.pick(&[lath::PageVersion::V1, lath::PageVersion::V2]));
    for field in batch.schema().fields() {
        writer = writer
            .bloom_filter(&field.name, 0.01)
            .column_dictionary(&field.name, random.below(2) == 0);
    }
    let mut writer = writer.from_writer(Vec::new()).unwrap();
    writer.write(&batch).unwrap();
    Reader::from_bytes(writer.finish().unwrap()).unwrap()
}

#[test]
#[cfg(feature = "snappy")]
fn filtered_reads_over_tiny_unaligned_pages_give_the_rows_that_sql_would() {
    let tables = [
        "types.pyarrow",
        "types.pyarrow",
        "types.pyarrow",
        "nested.pyarrow-v1",
        "special.duckdb",
        "frame.fastparquet-int96",
    ];
    let mut random = Random(2);
    let check = |name| {
        let name = format!("{name}.parquet");
        check(&rewritten(&name, &mut random), &name, &mut random, 80)
    };
    assert_each_layer_helped(tables.into_iter().map(check).collect());
}

#[test]
fn threads_and_row_ranges_do_not_change_what_passes() {
    let ids: Vec<i64> = (0..400_000).collect();
    let names: Vec<Option<String>> = ids
        .iter()
        .map(|id| (id % 11 > 0).then(|| format!("n{}", id % 97)))
        .collect();
    let batch = Batch::new([("id", Column::from(ids)), ("name", names.into())]).unwrap();
    let mut writer = Writer::builder(batch.schema().clone())
        .row_group_rows(150_000)
        .from_writer(Vec::new())
        .unwrap();
    writer.write(&batch).unwrap();
    let file = Reader::from_bytes(writer.finish().unwrap()).unwrap();
    let passes = |id: &i64| id % 11 > 0 && id % 97 == 5 && *id < 200_000 || *id >= 390_000;
    let expected: Vec<i64> = (1234..395_000).filter(passes).collect();
    for threads in [1, 3] {
        let scan = file
            .scan()
            .rows(1234..395_000)
            .filter(crate::expr("name = 'n5' and id < 200000 or id >= 390000"));
        assert_eq!(
            scan.threads(threads)
                .read()
                .unwrap()
                .column::<i64>("id")
                .unwrap(),
            expected
        );
    }
}

#[test]
fn few_rows_or_many_are_picked_from_dictionaries_with_runs_and_nulls() {
    let mut random = Random(9);
    let mut draw = |spread: u64| -> Vec<Option<i64>> {
        let mut runs = std::iter::repeat_with(|| {
            let (value, len) = (
                random.bits() % spread,
                if random.bits().is_multiple_of(50) {
                    300
                } else {
                    1
                },
            );
            vec![(value > 0).then_some(value as i64); len]
        });
        runs.by_ref().flatten().take(30_000).collect()
    };
    let (narrow, wide) = (draw(5), draw(3000));
    let text: Vec<Option<String>> = wide
        .iter()
        .map(|value| value.map(|value| format!("{value:020}")))
        .collect();
    let lots: Vec<i64> = (0..30_000).map(|_| (random.bits() % 1000) as i64).collect();
    let columns = [
        ("lot", Column::from(lots.clone())),
        ("narrow", narrow.into()),
        ("wide", wide.into()),
        ("text", text.into()),
    ];
    let batch = Batch::new(columns).unwrap();
    let mut writer = Writer::builder(batch.schema().clone())
        .dictionary(true)
        .from_writer(Vec::new())
        .unwrap();
    writer.write(&batch).unwrap();
    let file = Reader::from_bytes(writer.finish().unwrap()).unwrap();
    for below in [1, 10, 62, 500] {
        let found = file
            .scan()
            .filter(col("lot").lt(below))
            .read()
            .unwrap()
            .to_batch()
            .unwrap();
        assert_eq!(
            found,
            batch.filter(&lots.iter().map(|&lot| lot < below).collect()),
            "lot < {below}"
        );
    }
}
