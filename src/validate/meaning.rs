//! Checks that the values of a row group are among those that their fields' meanings allow.

use super::log::Log;
use crate::read::narrow;
use crate::{ErrorKind, Severity};

/// Warns of a list that lacks its fixed size, and of a value that its `Enum` does not list. Only
/// `ARROW:schema` says those, so the file is still valid Parquet.
#[inline]
pub(super) fn check(log: &mut Log, row_group: usize) {
    let (file, mut leaves) = (log.file.clone(), 0..0);
    let mut restricted = Vec::new();
    for column in file.schema().fields() {
        leaves.start = leaves.end;
        column.for_each_leaf(&mut |_| leaves.end += 1);
        restricted.resize(leaves.end, column.restricts_values());
    }
    if !restricted.contains(&true) {
        return;
    }
    let schema = narrow(file.schema(), &|leaf| restricted[leaf]);
    let leaves = (0..restricted.len()).filter(|&leaf| restricted[leaf]);
    let scan = file.scan().select_leaves(schema.clone(), leaves.collect());
    let mut first_row = file.metadata().row_groups()[row_group].first_row;
    // What keeps a scan from going on has been reported.
    let batches = scan
        .row_groups([row_group])
        .threads(1)
        .build()
        .into_iter()
        .flatten();
    for batch in batches.map_while(Result::ok) {
        if let Err(cause) = batch.convert(&schema)
            && cause.kind() == ErrorKind::Value
        {
            let mut error = error!(
                Corrupt,
                "ARROW:schema does not fit the values: {}",
                cause.message()
            );
            *error.place_mut() = cause.place().clone();
            error.place_mut().row = cause.place().row.map(|row| first_row + row);
            return log.add(Severity::Warning, error);
        }
        first_row += batch.num_rows() as u64;
    }
}
