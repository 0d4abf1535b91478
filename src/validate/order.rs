//! Checks that the rows of a row group are in the order that it claims.

use super::log::Log;
use super::values::leaf_columns;
use crate::read::narrow;
use crate::value::order::{SortCheck, is_sortable};
use crate::{Column, Leaf, Result, Severity, SortingColumn};

/// Only the keys before the first that cannot be checked are: one that has no order, is in a list, or is not `readable`.
#[inline]
pub(super) fn check(log: &mut Log, row_group: usize, readable: &dyn Fn(usize) -> bool) {
    let file = log.file.clone();
    let ordered = |leaf: &Leaf| {
        leaf.max_repetition_level == 0 && !leaf.annotation_ignored && is_sortable(&leaf.ty)
    };
    let (leaves, mut keys) = (file.metadata().leaves(), Vec::new());
    let mut is_key = vec![false; leaves.len()];
    let claimed = file.metadata().row_groups()[row_group].sorted_by.iter();
    for key in claimed.take_while(|key| readable(key.leaf) && ordered(&leaves[key.leaf])) {
        if !std::mem::replace(&mut is_key[key.leaf], true) {
            keys.push(*key);
        }
    }
    if keys.is_empty() || log.has_stopped() {
        return;
    }
    match first_out_of_order(log, row_group, keys, &is_key) {
        Ok(None) => {}
        Ok(Some((leaf, row))) => {
            let error = error!(
                Corrupt,
                "the row sorts before the one above it, against the row group's sort order"
            );
            log.at(row_group, leaf)
                .add(Severity::Error, error.at_row(row));
        }
        Err(error) => log.add(Severity::Error, error),
    }
}

/// The leaf that shows it, and the row of the file.
#[inline]
fn first_out_of_order(
    log: &Log,
    row_group: usize,
    keys: Vec<SortingColumn>,
    is_key: &[bool],
) -> Result<Option<(usize, u64)>> {
    // The format does not say where NaN sorts, and writers differ.
    let mut check = SortCheck {
        keys,
        excuses_nan: true,
        last: Vec::new(),
    };
    let mut first_row = log.file.metadata().row_groups()[row_group].first_row;
    let leaves: Vec<usize> = (0..is_key.len()).filter(|&leaf| is_key[leaf]).collect();
    let schema = narrow(log.file.metadata().stored_schema(), &|leaf| is_key[leaf]);
    for batch in log
        .file
        .scan()
        .select_leaves(schema, leaves.clone())
        .row_groups([row_group])
        .threads(1)
        .build()?
    {
        let batch = batch?;
        let all = leaf_columns(&batch);
        let columns: Vec<&Column> = check
            .keys
            .iter()
            .map(|key| all[leaves.partition_point(|&leaf| leaf < key.leaf)])
            .collect();
        if let Some((position, row)) = check.first_out_of_order(&columns) {
            return Ok(Some((check.keys[position].leaf, first_row + row as u64)));
        }
        first_row += batch.num_rows() as u64;
    }
    Ok(None)
}
