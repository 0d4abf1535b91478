//! Reads a file with lath's defaults, but for the thread count.

use std::hint::black_box;

use lath::{Reader, ScanBuilder};

use crate::digest::add_batch;
use crate::worker::{Report, Request, Result};

#[allow(unsafe_code)]
fn mapped(request: &Request) -> Result<Reader> {
    // SAFETY: nothing changes the benchmark's inputs while it runs.
    let map = unsafe { memmap2::Mmap::map(&std::fs::File::open(&request.file)?)? };
    Ok(Reader::from_bytes(lath::Bytes::from_owner(map))?)
}

/// Opens the request's file, and applies its `--source`, `--threads`, `--columns` and `--where`.
pub fn open(request: &Request) -> Result<ScanBuilder> {
    let file = if request.text("source") == Some("mmap") {
        mapped(request)?
    } else {
        Reader::open(&request.file)?
    };
    let mut scan = file.scan().threads(request.get("threads", 1)?);
    if let Some(columns) = request.text("columns") {
        scan = scan.select(columns.split(','));
    }
    if let Some(condition) = request.text("where") {
        scan = scan.filter(condition.parse()?);
    }
    Ok(scan)
}

/// Drops each batch as it comes.
pub fn scan(request: &Request) -> Result<Report> {
    request.time_read(|mut digest| {
        for batch in open(request)?.build()? {
            let batch = black_box(batch?);
            if let Some(digest) = &mut digest {
                add_batch(digest, &batch)?;
            }
        }
        Ok(())
    })
}

/// Keeps every batch.
pub fn whole(request: &Request) -> Result<Report> {
    request.time_read(|digest| {
        let table = open(request)?.read()?;
        if let Some(digest) = digest {
            table
                .batches()
                .iter()
                .try_for_each(|batch| add_batch(digest, batch))?;
        }
        Ok(table)
    })
}
