//! Reads a folder as one dataset: finding its files and merging their schemas are part of the time.

use lath_dataset::{Dataset, ReadOptions};

use crate::digest::add_batch;
use crate::worker::{Report, Request, Result};

/// Drops each batch. With `--max-batch-bytes` the rows are interleaved samples.
pub fn scan(request: &Request) -> Result<Report> {
    let mut options = ReadOptions::new().threads(request.get("threads", 1)?);
    if let Some(size) = request.text("max-batch-bytes") {
        options = options.interleaved(Some(lath_dataset::parse_size(size)?));
    }
    request.time_read(|mut digest| {
        for sourced in options.scan(&Dataset::open([&request.file])?)? {
            let batch = sourced?.batch;
            digest
                .iter_mut()
                .try_for_each(|digest| add_batch(digest, &batch))?;
        }
        Ok(())
    })
}
