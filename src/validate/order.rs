//! Checks that the rows of a row group are in the order that it claims.

use std::cmp::Ordering;

use super::log::Log;
use super::values::leaf_columns;
use crate::read::narrow;
use crate::value::key::{Domain, Key};
use crate::{Column, Leaf, Result, Severity, SortingColumn, Type};

/// Only the keys before the first that cannot be checked are: one that has no order, is in a list, or is not `readable`.
pub(super) fn check(log: &mut Log, row_group: usize, readable: &dyn Fn(usize) -> bool) {
    let file = log.file.clone();
    let ordered = |leaf: &Leaf| {
        let unordered = matches!(leaf.ty, Type::Interval | Type::Geometry { .. } | Type::Geography { .. });
        leaf.max_repetition_level == 0 && !leaf.annotation_ignored && !unordered
    };
    let (claimed, mut seen) = (&file.metadata().row_groups()[row_group].sorted_by, std::collections::BTreeSet::new());
    let checkable = claimed.iter().take_while(|key| readable(key.leaf) && ordered(&file.metadata().leaves()[key.leaf]));
    let keys: Vec<SortingColumn> = checkable.filter(|key| seen.insert(key.leaf)).copied().collect();
    if keys.is_empty() || log.has_stopped() {
        return;
    }
    match first_out_of_order(log, row_group, &keys, seen.into_iter().collect()) {
        Ok(None) => {}
        Ok(Some((leaf, row))) => {
            let error = error!(Corrupt, "the row sorts before the one above it, against the row group's sort order");
            log.at(row_group, leaf).add(Severity::Error, error.at_row(row));
        }
        Err(error) => log.add(Severity::Error, error),
    }
}

/// The leaf that shows it, and the row of the file. `leaves` are those of the `keys`, in file order.
fn first_out_of_order(
    log: &Log,
    row_group: usize,
    keys: &[SortingColumn],
    leaves: Vec<usize>,
) -> Result<Option<(usize, u64)>> {
    let (mut first_row, mut last) = (log.file.metadata().row_groups()[row_group].first_row, Vec::<Column>::new());
    let schema = narrow(log.file.schema(), &|leaf| leaves.binary_search(&leaf).is_ok());
    for batch in log.file.scan().select_leaves(schema, leaves.clone()).row_groups([row_group]).threads(1).build()? {
        let batch = batch?;
        let (all, rows) = (leaf_columns(&batch), batch.num_rows());
        let columns: Vec<&Column> =
            keys.iter().map(|key| all[leaves.partition_point(|&leaf| leaf < key.leaf)]).collect();
        for row in usize::from(last.is_empty())..rows {
            for (index, (key, column)) in keys.iter().zip(&columns).enumerate() {
                let before = if row == 0 { key_at(&last[index], 0) } else { key_at(column, row - 1) };
                match compare(key, before, key_at(column, row), Domain::of(column.ty()).nan()) {
                    Ordering::Less => break,
                    Ordering::Equal => {}
                    Ordering::Greater => return Ok(Some((key.leaf, first_row + row as u64))),
                }
            }
        }
        last = columns.iter().map(|column| column.slice(rows - 1..rows)).collect();
        first_row += rows as u64;
    }
    Ok(None)
}

fn key_at(column: &Column, row: usize) -> Option<Key<'_>> {
    (!column.is_null(row)).then(|| Domain::of(column.ty()).key_at(column, row))
}

/// The format does not say where NaN sorts, and writers differ, so it may stand anywhere.
fn compare(key: &SortingColumn, first: Option<Key<'_>>, second: Option<Key<'_>>, nan: Option<Key<'_>>) -> Ordering {
    let (order, reversed) = match (&first, &second) {
        (None, _) | (_, None) => (first.is_none().cmp(&second.is_none()), key.nulls_first),
        _ if (first == nan) != (second == nan) => (Ordering::Less, false),
        _ => (first.cmp(&second), key.descending),
    };
    if reversed { order.reverse() } else { order }
}
