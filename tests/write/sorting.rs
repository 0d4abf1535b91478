//! `sorted_by` is recorded, and a false claim is an error.

use lath::{Batch, Column, ErrorKind, SortKey, Type};

use crate::support::Thrift;
use crate::{single, uncompressed, written};

/// The row at which `batches` break the order, if they do.
fn first_out_of_order(
    keys: impl IntoIterator<Item = impl Into<SortKey>>,
    batches: &[Batch],
) -> Option<u64> {
    let mut writer = uncompressed(&batches[0])
        .sorted_by(keys)
        .from_writer(Vec::new())
        .unwrap();
    let error = batches.iter().find_map(|batch| writer.write(batch).err())?;
    assert_eq!(error.kind(), ErrorKind::Value);
    Some(error.place().row.unwrap())
}

#[test]
fn each_row_group_records_the_leaves_of_its_keys() {
    let pair = Column::from(Batch::new([("x", [0, 0, 0]), ("y", [3, 2, 2])]).unwrap());
    let batch = Batch::new([("pair", pair), ("name", Column::from(["b", "a", "c"]))]).unwrap();
    let keys = [SortKey::descending("pair.y").nulls_first(), "name".into()];
    let file = written(&batch, |settings| {
        settings.sorted_by(keys).row_group_rows(2)
    });
    let key = |leaf: i32, flags: bool| {
        Thrift::new("SortingColumn")
            .with("column_idx", leaf)
            .with("descending", flags)
            .with("nulls_first", flags)
    };
    for group in 0..2 {
        assert_eq!(
            file.footer
                .items(&format!("row_groups.{group}.sorting_columns")),
            [key(1, true), key(2, false)]
        );
    }
}

#[test]
fn a_false_claim_fails_at_the_first_row_out_of_order_also_between_batches() {
    assert_eq!(first_out_of_order(["a"], &[single([3, 1, 2])]), Some(1));
    assert_eq!(
        first_out_of_order(["a"], &[single([1, 3]), single([3]), single([2, 9])]),
        Some(3)
    );
    assert_eq!(
        first_out_of_order([SortKey::descending("a")], &[single([3, 3, 1, 2])]),
        Some(3)
    );
}

#[test]
fn later_keys_only_break_ties() {
    let batch = Batch::new([("a", [1, 2, 2, 2]), ("b", [9, 1, 5, 4])]).unwrap();
    assert_eq!(first_out_of_order(["a", "b"], &[batch]), Some(3));
}

#[test]
fn nulls_go_where_the_key_says_in_either_direction() {
    let (first, last) = ([single([None, Some(1)])], [single([Some(1), None])]);
    for key in [SortKey::ascending("a"), SortKey::descending("a")] {
        assert_eq!(
            [&first, &last].map(|rows| first_out_of_order([key.clone()], rows)),
            [Some(1), None]
        );
        assert_eq!(
            [&first, &last].map(|rows| first_out_of_order([key.clone().nulls_first()], rows)),
            [None, Some(1)]
        );
    }
}

#[test]
fn values_sort_by_their_types() {
    let decimals = |precision| {
        Column::from(["-300", "-1", "2", "256"])
            .cast(&Type::Decimal {
                precision,
                scale: 0,
            })
            .unwrap()
    };
    let floats = Column::from([-1.0, 0.0, -0.0, f64::INFINITY, f64::NAN]);
    for column in [
        Column::from([1, u64::MAX]),
        Column::from(["Z", "a", "é"]),
        floats,
        decimals(5),
        decimals(30),
        decimals(60),
    ] {
        let (rows, batch) = (column.len(), single(column));
        assert_eq!(
            first_out_of_order(["a"], &[batch.clone(), batch.slice(rows - 2..rows - 1)]),
            Some(rows as u64)
        );
    }
}

#[test]
fn the_order_starts_again_when_the_caller_ends_a_row_group() {
    let mut writer = uncompressed(&single([1]))
        .sorted_by(["a"])
        .from_writer(Vec::new())
        .unwrap();
    writer.write(&single([5])).unwrap();
    assert!(writer.write(&single([1])).is_err());
    writer.end_row_group().unwrap();
    writer.write(&single([1])).unwrap();
}

#[test]
fn a_key_that_is_unknown_repeated_or_not_one_value_a_row_is_refused() {
    let batch = Batch::new([("a", Column::from([1])), ("list", Column::from([[1]]))]).unwrap();
    for keys in [&["b"][..], &["a", "a"], &["list"], &["list.element"]] {
        assert!(
            uncompressed(&batch)
                .sorted_by(keys.iter().copied())
                .from_writer(Vec::new())
                .is_err(),
            "{keys:?}"
        );
    }
}
