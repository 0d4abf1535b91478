//! The files of `testdata/` give the values that their writers were given.

use lath::{Column, Data, ErrorKind};

use crate::check::{batches, mentions, open_testdata, rows, same_rows};
use crate::support::{Random, lines, testdata};

#[test]
fn each_file_gives_its_values_or_names_the_feature_it_needs() {
    let names = testdata::names();
    assert!(names.len() > 40, "testdata has only {names:?}");
    for name in names {
        let (columns, expected) = testdata::expected(&name);
        let reader = open_testdata(&name);
        assert_eq!(
            reader
                .schema()
                .fields()
                .iter()
                .map(|field| field.name.clone())
                .collect::<Vec<_>>(),
            columns
        );
        assert_eq!(reader.num_rows(), expected.len() as u64, "{name}");
        match (
            lath::read(testdata::path(&name)),
            testdata::missing_feature(&name),
        ) {
            (Err(error), Some(feature)) => {
                assert_eq!(error.kind(), ErrorKind::Unsupported);
                assert!(error.message().contains(feature), "{error}");
                mentions(&error, &["feature"]);
            }
            (table, _) => same_rows(&lines(table.unwrap().batches()), &expected, &name),
        }
    }
}

#[test]
fn batch_size_changes_no_value() {
    for name in testdata::readable() {
        let (reader, expected) = (open_testdata(&name), testdata::expected(&name).1);
        for size in [1, 7, 65] {
            same_rows(
                &rows(reader.scan().batch_rows(size)).unwrap(),
                &expected,
                &format!("{name} by {size} rows"),
            );
        }
        same_rows(
            &rows(reader.scan().batch_bytes(1500)).unwrap(),
            &expected,
            &format!("{name} by bytes"),
        );
    }
}

#[test]
fn any_range_of_rows_is_that_part_of_the_whole() {
    let mut random = Random(3);
    for name in testdata::readable() {
        let (reader, expected) = (open_testdata(&name), testdata::expected(&name).1);
        for _ in 0..12 {
            let start = random.below(expected.len() + 1);
            let end = expected.len().min(start + random.pick(&[0, 1, 9, 70]));
            let scan = reader
                .scan()
                .rows(start as u64..end as u64)
                .batch_rows(random.pick(&[5, 1000]));
            same_rows(
                &rows(scan).unwrap(),
                &expected[start..end],
                &format!("{name}, {start}..{end}"),
            );
        }
    }
}

#[test]
fn a_null_slot_holds_zeros_and_a_column_without_nulls_has_no_bitmap() {
    for name in testdata::readable() {
        // Batches are dropped as they come, so that later ones get buffers with old values in them.
        for batch in open_testdata(&name).scan().batch_rows(37).build().unwrap() {
            batch
                .unwrap()
                .columns()
                .iter()
                .for_each(|column| assert_clean(column, &name));
        }
    }
}

fn assert_clean(column: &Column, name: &str) {
    let what = format!("{name}, {}", column.ty());
    let nulls: Vec<usize> = (0..column.len())
        .filter(|&row| column.is_null(row))
        .collect();
    assert_eq!(column.null_count(), nulls.len(), "{what}");
    assert!(column.validity().is_none() || !nulls.is_empty(), "{what}");
    let is_zero = |&row: &usize| match column.data() {
        Data::Bits(bits) => !bits.get(row),
        Data::Fixed(bytes) => bytes
            .chunks(bytes.len() / column.len())
            .nth(row)
            .unwrap()
            .iter()
            .all(|&byte| byte == 0),
        Data::Views(views) => views.views()[row] == 0,
        Data::List { offsets, .. } => offsets[row] == offsets[row + 1],
        _ => true,
    };
    assert!(nulls.iter().all(is_zero), "{what}");
    match column.data() {
        Data::List { items, .. } => assert_clean(items, name),
        Data::Struct(fields) => fields.iter().for_each(|field| assert_clean(field, name)),
        _ => {}
    }
}

#[test]
fn every_column_passes_the_checks_of_the_public_constructor() {
    for name in testdata::readable() {
        for column in batches(open_testdata(&name).scan())
            .unwrap()
            .iter()
            .flat_map(|batch| batch.columns())
        {
            let (validity, data) = column.clone().into_parts();
            assert_eq!(
                &Column::new(column.ty().clone(), column.len(), validity, data).expect(&name),
                column
            );
        }
    }
}
