//! Writes with arrow-rs: through `ArrowWriter` on one thread, and a task per column chunk on more.

use std::fs::File;
use std::io::Write;
use std::slice::Chunks;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{DEFAULT_MAX_ROW_GROUP_ROW_COUNT, WriterProperties};
use rayon::prelude::*;

use crate::read::open;
use crate::worker::{Report, Request, Result};

/// A writer with arrow-rs's defaults and the request's `--codec` and `--rows-per-group`.
pub fn writer<W: Write + Send>(
    request: &Request,
    schema: SchemaRef,
    out: W,
) -> Result<ArrowWriter<W>> {
    let codec = match request.text("codec").unwrap_or("snappy") {
        "none" => Compression::UNCOMPRESSED,
        "snappy" => Compression::SNAPPY,
        "zstd" => Compression::ZSTD(ZstdLevel::try_new(1)?),
        other => return Err(format!("no codec is called `{other}`").into()),
    };
    let properties = WriterProperties::builder()
        .set_compression(codec)
        .set_max_row_group_row_count(Some(rows_per_group(request)?));
    Ok(ArrowWriter::try_new(out, schema, Some(properties.build()))?)
}

fn rows_per_group(request: &Request) -> Result<usize> {
    request.get("rows-per-group", DEFAULT_MAX_ROW_GROUP_ROW_COUNT)
}

/// Writes a table that is already in memory, to memory.
pub fn write(request: &Request) -> Result<Report> {
    let rows_per_group = rows_per_group(request)?;
    let reader = open(request)?
        .with_batch_size(rows_per_group.min(8192))
        .build()?;
    let schema = reader.schema();
    let batches = reader.collect::<std::result::Result<Vec<_>, _>>()?;
    request.time_write(|| {
        let mut writer = writer(request, schema.clone(), Vec::new())?;
        if rayon::current_num_threads() > 1 {
            return write_in_parallel(writer, batches.chunks(rows_per_group.div_ceil(8192)));
        }
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        Ok(writer.into_inner()?)
    })
}

fn write_in_parallel(writer: ArrowWriter<Vec<u8>>, groups: Chunks<RecordBatch>) -> Result<Vec<u8>> {
    let (mut file, factory) = writer.into_serialized_writer()?;
    let mut row_groups = Vec::new();
    for (index, batches) in groups.enumerate() {
        let mut columns: Vec<Vec<ArrowColumnWriter>> = Vec::new();
        columns.resize_with(batches[0].num_columns(), Vec::new);
        for (leaf, writer) in factory
            .create_column_writers(index)?
            .into_iter()
            .enumerate()
        {
            columns[file.schema_descr().get_column_root_idx(leaf)].push(writer);
        }
        row_groups.push((batches, columns));
    }
    let encoded = row_groups
        .into_par_iter()
        .with_max_len(1)
        .map(|(batches, columns)| {
            let columns = columns.into_par_iter().with_max_len(1).enumerate();
            columns
                .map(|(column, leaves)| encode(batches, column, leaves))
                .collect::<Result<Vec<_>>>()
        });
    for columns in encoded.collect::<Result<Vec<_>>>()? {
        let mut row_group = file.next_row_group()?;
        columns
            .into_iter()
            .flatten()
            .try_for_each(|chunk| chunk.append_to_row_group(&mut row_group))?;
        row_group.close()?;
    }
    Ok(file.into_inner()?)
}

fn encode(
    batches: &[RecordBatch],
    column: usize,
    mut writers: Vec<ArrowColumnWriter>,
) -> Result<Vec<ArrowColumnChunk>> {
    for batch in batches {
        let leaves = compute_leaves(batch.schema_ref().field(column), batch.column(column))?;
        writers
            .iter_mut()
            .zip(&leaves)
            .try_for_each(|(writer, leaf)| writer.write(leaf))?;
    }
    writers
        .into_iter()
        .map(|writer| Ok(writer.close()?))
        .collect()
}

/// Streams a file into another, batch by batch.
pub fn copy(request: &Request) -> Result<Report> {
    request.time_write_file(|output| {
        let reader = open(request)?.build()?;
        let mut writer = writer(request, reader.schema(), File::create(output)?)?;
        for batch in reader {
            writer.write(&batch?)?;
        }
        writer.close()?;
        Ok(())
    })
}
