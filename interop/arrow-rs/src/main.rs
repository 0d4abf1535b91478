//! Reads and writes Parquet with arrow-rs. Tables come and go as Arrow IPC streams on stdin and stdout.

use std::fs::File;
use std::io::{stdin, stdout};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Encoding, Type};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::properties::WriterProperties;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: read FILE SKIP | pages FILE COLUMN | bloom FILE LEAF | write FILE CODEC VERSION PAGE_ROWS [alp]";

fn main() -> Result {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["read", path, skip] => read(path, skip.parse()?),
        ["pages", path, column] => pages(path, column),
        ["bloom", path, leaf] => bloom(path, leaf.parse()?),
        ["write", path, codec, version, page_rows, ref rest @ ..] => {
            write(path, codec, version, page_rows.parse()?, rest == ["alp"])
        }
        _ => Err(USAGE.into()),
    }
}

fn open(path: &str, index: PageIndexPolicy) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let options = ArrowReaderOptions::new()
        .with_page_index_policy(index)
        .with_skip_arrow_metadata(true);
    Ok(ParquetRecordBatchReaderBuilder::try_new_with_options(
        File::open(path)?,
        options,
    )?)
}

fn emit<N: AsRef<str>>(columns: impl IntoIterator<Item = (N, ArrayRef)>) -> Result {
    let batch = RecordBatch::try_from_iter(columns)?;
    let mut out = StreamWriter::try_new_buffered(stdout(), &batch.schema())?;
    out.write(&batch)?;
    Ok(out.finish()?)
}

/// Emits the rows after the first `skip`, which are passed over by way of the offset index.
fn read(path: &str, skip: usize) -> Result {
    let reader = match skip {
        0 => open(path, PageIndexPolicy::Optional)?.build()?,
        _ => open(path, PageIndexPolicy::Required)?
            .with_offset(skip)
            .build()?,
    };
    let mut out = StreamWriter::try_new_buffered(stdout(), &reader.schema())?;
    for batch in reader {
        out.write(&batch?)?;
    }
    Ok(out.finish()?)
}

/// Emits what the page index says of each of a column's pages.
fn pages(path: &str, column: &str) -> Result {
    let file = open(path, PageIndexPolicy::Required)?;
    let index = file
        .metadata()
        .page_index()
        .ok_or("no page index")?
        .as_ref();
    let groups: Vec<usize> = (0..file.metadata().num_row_groups()).collect();
    let statistics = StatisticsConverter::try_new(column, file.schema(), file.parquet_schema())?;
    let rows = statistics
        .data_page_row_counts(index, file.metadata().row_groups(), &groups)?
        .ok_or("no row counts")?;
    emit([
        ("min", statistics.data_page_mins(index, &groups)?),
        ("max", statistics.data_page_maxes(index, &groups)?),
        (
            "nulls",
            Arc::new(statistics.data_page_null_counts(index, &groups)?),
        ),
        ("rows", Arc::new(rows)),
    ])
}

/// Probes with a binary column of PLAIN values, and emits one column of answers for each row group.
fn bloom(path: &str, leaf: usize) -> Result {
    let file = open(path, PageIndexPolicy::Skip)?;
    let probes = StreamReader::try_new(stdin(), None)?
        .next()
        .ok_or("no probes")??;
    let mut answers: Vec<(String, ArrayRef)> = Vec::new();
    for group in 0..file.metadata().num_row_groups() {
        let filter = file
            .get_row_group_column_bloom_filter(group, leaf)?
            .ok_or("no bloom filter")?;
        let maybe = BooleanArray::from_unary(probes.column(0).as_binary::<i32>(), |value| {
            filter.check(value)
        });
        answers.push((group.to_string(), Arc::new(maybe)));
    }
    emit(answers)
}

fn write(path: &str, codec: &str, version: &str, page_rows: usize, alp: bool) -> Result {
    let input = StreamReader::try_new_buffered(stdin(), None)?;
    let mut properties = WriterProperties::builder()
        .set_compression(codec.parse()?)
        .set_writer_version(version.parse()?)
        .set_dictionary_enabled(!alp)
        .set_write_batch_size(page_rows)
        .set_data_page_row_count_limit(page_rows);
    for leaf in ArrowSchemaConverter::new()
        .convert(&input.schema())?
        .columns()
    {
        if alp && matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE) {
            properties = properties.set_column_encoding(leaf.path().clone(), Encoding::ALP);
        }
    }
    let mut writer = ArrowWriter::try_new(
        File::create(path)?,
        input.schema(),
        Some(properties.build()),
    )?;
    for batch in input {
        writer.write(&batch?)?;
    }
    writer.close()?;
    Ok(())
}
