//! Reads and writes JSON Lines with lath's defaults, but for the thread count.

use std::fs::File;

use lath_json::{Input, ReadOptions, WriteOptions};

use crate::digest::add_batch;
use crate::worker::{Report, Request, Result};

/// Infers the types, and keeps every batch. With `--passes 2` it does so in separate steps, as a dataset must.
pub fn read(request: &Request) -> Result<Report> {
    let (options, passes) = (
        ReadOptions::new().threads(request.get("threads", 1)?),
        request.get("passes", 1)?,
    );
    request.time_read(|digest| {
        let input = Input::open(&request.file);
        let batches = match passes {
            1 => options.read(&input)?.into_batches(),
            _ => options
                .batches(&input, &options.schema(&options.infer(&input)?)?)?
                .collect::<lath::Result<_>>()?,
        };
        if let Some(digest) = digest {
            batches
                .iter()
                .try_for_each(|batch| add_batch(digest, batch))?;
        }
        Ok(batches)
    })
}

/// Writes a Parquet file's rows, which are in memory already, to a file.
pub fn write(request: &Request) -> Result<Report> {
    let (table, options) = (
        lath::read(&request.file)?,
        WriteOptions::new().threads(request.get("threads", 1)?),
    );
    request.time_write_file(|path| {
        let mut writer = options.writer(File::create(path)?)?;
        table
            .batches()
            .iter()
            .try_for_each(|batch| writer.write(batch))?;
        Ok(writer.finish().map(drop)?)
    })
}
