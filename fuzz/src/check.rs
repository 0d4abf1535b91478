//! What the fuzz targets share: tight limits, and the checks on whatever a read returns.

use std::fmt::Write;

use lath::{Batch, Column, Data, Limits, Reader, ReaderBuilder, ScanBuilder, Views};

/// A few bytes can validly hold billions of rows, so a target reads no more than this many.
pub const MOST_ROWS: u64 = 5000;

/// Settings under which no allocation may come near libFuzzer's limit. Checksums would hide every change to a page.
pub fn settings() -> ReaderBuilder {
    let mut limits = Limits::default();
    limits.page_size = 1 << 20;
    limits.decoded_bytes = Some(8 << 20);
    Reader::builder().limits(limits).verify_checksums(false)
}

/// Reads the rows as one batch, and checks all that the reader promises of them.
pub fn read(scan: ScanBuilder) -> lath::Result<Batch> {
    let table = scan.threads(1).read()?;
    table.batches().iter().for_each(assert_sound);
    table.to_batch()
}

pub fn assert_sound(batch: &Batch) {
    batch.columns().iter().for_each(check);
    Batch::from_columns(
        batch.schema().clone(),
        batch.num_rows(),
        batch.columns().to_vec(),
    )
    .expect("a sound batch");
}

/// Builds the column again through the constructors that check views, offsets, nulls and UTF-8.
fn check(column: &Column) {
    if let Some((codes, entries)) = column.to_codes() {
        check(entries);
        Column::from_dictionary(&codes, entries).unwrap();
    }
    match column.data() {
        Data::Views(views) => {
            drop(Views::new(views.views().to_vec().into(), views.buffers().to_vec()).unwrap())
        }
        Data::List { items, .. } => check(items),
        Data::Struct(fields) => fields.iter().for_each(check),
        _ => {}
    }
    Column::new(
        column.ty().clone(),
        column.len(),
        column.validity().cloned(),
        column.data().clone(),
    )
    .unwrap();
}

/// Formats a value until that gets long.
pub fn print(value: impl std::fmt::Display) {
    struct Room(usize);
    impl Write for Room {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0 = self.0.checked_sub(text.len()).ok_or(std::fmt::Error)?;
            Ok(())
        }
    }
    let _ = write!(Room(4096), "{value}");
}
