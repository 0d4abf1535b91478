//! The targets that go through the public API for Parquet files.

use lath::{Batch, ErrorKind, Expr, Reader, Statistics, Validator, col};

use crate::check::{MOST_ROWS, print, read, settings};
use crate::generate;

/// The row group and leaf of the first chunks.
fn chunks(file: &Reader) -> impl Iterator<Item = (usize, usize)> {
    let (groups, leaves) = (
        file.metadata().row_groups().len(),
        file.metadata().leaves().len(),
    );
    (0..groups * leaves)
        .take(40)
        .map(move |chunk| (chunk / leaves, chunk % leaves))
}

fn print_bounds(statistics: &Statistics) {
    statistics
        .min
        .iter()
        .chain(&statistics.max)
        .filter_map(|bound| bound.value())
        .for_each(print);
}

/// The footer alone: the schema, each chunk's metadata, and the plan that follows from them.
pub fn footer(footer: &[u8]) {
    let file = [
        b"PAR1",
        &[0; 1024][..],
        footer,
        &(footer.len() as u32).to_le_bytes(),
        b"PAR1",
    ]
    .concat();
    let Ok(file) = settings().from_bytes(file) else {
        return;
    };
    let metadata = file.metadata();
    print(file.schema());
    for (row_group, leaf) in chunks(&file) {
        let _ = metadata
            .chunk(row_group, leaf)
            .map(|chunk| (chunk.byte_range(), chunk.encodings().count()));
        let _ = metadata.statistics(row_group, leaf).inspect(print_bounds);
        let _ = (
            metadata.page_counts(row_group, leaf),
            metadata.size_statistics(row_group, leaf),
        );
        let _ = (
            metadata.geospatial_statistics(row_group, leaf),
            metadata.chunk_key_values(row_group, leaf),
        );
    }
    let _ = file.scan().plan();
    let _ = metadata
        .leaves()
        .last()
        .map(|leaf| file.scan().select([leaf.name()]).rows(1..9).plan());
    print(Validator::new().check(&file).unwrap());
}

/// Whole files. Whatever reads must be sound, and the same in batches of any size and from any row.
pub fn file(input: &[u8]) {
    let Ok(file) = settings().from_bytes(input.to_vec()) else {
        return;
    };
    let end = file.num_rows().min(MOST_ROWS);
    let (start, batch_rows) = (end * (input.len() % 4) as u64 / 4, end as usize / 3 + 1);
    let whole = read(file.scan().rows(..end));
    let part = read(
        file.scan()
            .rows(start..end)
            .batch_rows(batch_rows)
            .batch_bytes(4096),
    );
    let Ok(whole) = whole else { return };
    whole.rows().take(3).for_each(print);

    // A read that starts further in trusts the offset index, which a full read has no need of.
    let metadata = file.metadata();
    let has_index = |row_group| {
        (0..metadata.leaves().len()).any(|leaf| {
            metadata
                .chunk(row_group, leaf)
                .is_ok_and(|c| c.offset_index.is_some())
        })
    };
    if start == 0 || !(0..metadata.row_groups().len()).any(has_index) {
        assert_same(part, &whole.slice(start as usize..end as usize));
    }
}

fn assert_same(read: lath::Result<Batch>, expected: &Batch) {
    match read {
        Ok(read) => assert!(read == *expected, "the two reads differ"),
        Err(error) => assert_eq!(
            error.kind(),
            ErrorKind::Limit,
            "only the second read fails: {error}"
        ),
    }
}

/// Page indexes and bloom filters, and the scans that they steer.
pub fn indexes(input: &[u8]) {
    let Ok(file) = settings().from_bytes(input.to_vec()) else {
        return;
    };
    for (row_group, leaf) in chunks(&file) {
        let _ = file.page_locations(row_group, leaf);
        let mut middle = file
            .metadata()
            .statistics(row_group, leaf)
            .unwrap_or_default();
        if let Some(index) = file
            .column_index(row_group, leaf)
            .ok()
            .flatten()
            .filter(|index| !index.is_empty())
        {
            (0..index.len().min(8)).for_each(|page| print_bounds(&index.page(page)));
            middle = index.page(index.len() / 2);
        }
        let Some(value) = middle.max.as_ref().and_then(|bound| bound.value()) else {
            continue;
        };
        let _ = file
            .bloom_filter(row_group, leaf)
            .map(|filter| filter.map(|filter| filter.probe(value)));
        if row_group == 0 && leaf < 2 {
            let column = col(file.metadata().leaves()[leaf].name());
            let filter = if input.len().is_multiple_of(2) {
                column.eq(value)
            } else {
                column.gt(value)
            };
            let _ = read(
                file.scan()
                    .rows(..file.num_rows().min(MOST_ROWS))
                    .filter(filter),
            );
        }
    }
}

/// The validator. A file that it passes must read, and no short cut through it may change the rows.
pub fn validator(input: &[u8]) {
    let Ok(file) = settings().from_bytes(input.to_vec()) else {
        return;
    };
    let report = Validator::new()
        .deep(file.num_rows() <= MOST_ROWS)
        .threads(1)
        .check(&file)
        .unwrap();
    print(&report);
    if !report.is_valid() || file.num_rows() > MOST_ROWS {
        return;
    }
    match read(file.scan()) {
        Ok(whole) => assert_short_cuts_agree(&file, &whole, input.len()),
        Err(error) => assert!(
            matches!(error.kind(), ErrorKind::Limit | ErrorKind::Unsupported),
            "but: {error}"
        ),
    }
}

/// Any batch, written with any settings, reads back the same, and gives the validator nothing to say.
pub fn write_read(input: &[u8]) {
    let (batch, file) = generate::file(input, usize::MAX).unwrap();
    let file = Reader::from_bytes(file).unwrap();
    assert_eq!(read(file.scan()).unwrap(), batch);
    assert_eq!(
        Validator::new()
            .deep(true)
            .threads(1)
            .check(&file)
            .unwrap()
            .to_string(),
        ""
    );
    assert_short_cuts_agree(&file, &batch, input.len());
}

/// A read of some rows, and a filtered read, give what cutting and filtering the `whole` gives.
fn assert_short_cuts_agree(file: &Reader, whole: &Batch, choice: usize) {
    let rows = whole.num_rows() / 3..whole.num_rows() * 3 / 4;
    assert_same(
        read(
            file.scan()
                .rows(rows.start as u64..rows.end as u64)
                .batch_rows(100),
        ),
        &whole.slice(rows),
    );
    let Some(filter) = some_filter(file, whole, choice) else {
        return;
    };
    if let Ok(passes) = filter.evaluate(whole) {
        assert_same(read(file.scan().filter(filter)), &whole.filter(&passes));
    }
}

fn some_filter(file: &Reader, whole: &Batch, choice: usize) -> Option<Expr> {
    let leaves = file.metadata().leaves();
    let path = leaves[(choice / 5).checked_rem(leaves.len())?].name();
    let (value, column) = (
        whole
            .get(&path)
            .ok()?
            .value(choice.checked_rem(whole.num_rows())?),
        col(path),
    );
    Some(match choice % 5 {
        0 => column.eq(value),
        1 => column.lt(value),
        2 => column.ge(value),
        3 => column.ne(value),
        _ => column.is_null(),
    })
}
