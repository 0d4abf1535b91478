//! Writes with lath's defaults, but for the codec and the thread count.

use lath::{Codec, Schema, Writer, WriterBuilder};

use crate::read::open;
use crate::worker::{Report, Request, Result};

/// A writer with the request's `--codec`, `--threads`, `--compact` and `--rows-per-group`.
pub fn builder(request: &Request, schema: &Schema) -> Result<WriterBuilder> {
    let codec = match request.text("codec").unwrap_or("snappy") {
        "none" => Codec::Uncompressed,
        "snappy" => Codec::Snappy,
        "zstd" => Codec::Zstd(1),
        other => return Err(format!("no codec is called `{other}`").into()),
    };
    let builder = Writer::builder(schema.clone())
        .codec(codec)
        .threads(request.get("threads", 1)?);
    let builder = builder.compact(request.get("compact", false)?);
    Ok(match request.text("rows-per-group") {
        Some(rows) => builder.row_group_rows(rows.parse()?),
        None => builder,
    })
}

/// Writes a table that is already in memory, to memory.
pub fn write(request: &Request) -> Result<Report> {
    let table = open(request)?.read()?;
    request.time_write(|| {
        let mut writer = builder(request, table.schema())?.from_writer(Vec::new())?;
        table
            .batches()
            .iter()
            .try_for_each(|batch| writer.write(batch))?;
        Ok(writer.finish()?)
    })
}

/// Streams a file into another, batch by batch.
pub fn copy(request: &Request) -> Result<Report> {
    request.time_write_file(|output| {
        let scan = open(request)?.build()?;
        let mut writer = builder(request, scan.schema())?.create(output)?;
        for batch in scan {
            writer.write(&batch?)?;
        }
        writer.finish()?;
        Ok(())
    })
}
