//! Reads and writes Rust structs with `serde_arrow` and `parquet_derive`, and reads arrow-rs's own rows.

use std::hint::black_box;
use std::sync::Arc;

use arrow_schema::{FieldRef, Schema};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::record::{Field, RecordReader, RecordWriter};
use parquet_derive::{ParquetRecordReader, ParquetRecordWriter};
use serde_arrow::schema::{SchemaLike, TracingOptions};

use crate::read::{Builder, Source, options};
use crate::rows::{Order, Row, time_rows};
use crate::worker::{Node, Report, Request, Result};

flight!(
    #[derive(ParquetRecordWriter)]
    Flight,
    [Option<i64>],
    [Option<String>]
);
flight!(
    #[derive(ParquetRecordWriter, ParquetRecordReader)]
    CompleteFlight,
    [i64],
    [String]
);

pub fn run(request: &Request) -> Result<Report> {
    let reading = request.job == "read-structs";
    match (
        request.text("with").unwrap_or("serde_arrow"),
        request.text("rows").unwrap_or(""),
    ) {
        ("rows", _) if reading => read_rows(request),
        ("serde_arrow", "flights") => with_serde_arrow::<Flight>(request, reading),
        ("serde_arrow", "flights-complete") => with_serde_arrow::<CompleteFlight>(request, reading),
        ("serde_arrow", "nested") => with_serde_arrow::<Order>(request, reading),
        ("parquet_derive", "flights-complete") if reading => read_derived(request),
        ("parquet_derive", "flights-complete") => write_derived::<CompleteFlight>(request),
        ("parquet_derive", "flights") if !reading => write_derived::<Flight>(request),
        (with, rows) => Err(format!("`{with}` cannot do that with the rows `{rows}`").into()),
    }
}

fn batches(request: &Request) -> Result<parquet::arrow::arrow_reader::ParquetRecordBatchReader> {
    let builder = Builder::try_new_with_options(Source::open(request)?, options(request))?;
    Ok(builder
        .with_batch_size(request.get("batch", 8192)?)
        .build()?)
}

fn load<T: Row>(request: &Request) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    for batch in batches(request)? {
        rows.extend(serde_arrow::from_record_batch::<Vec<T>>(&batch?)?);
    }
    Ok(rows)
}

fn with_serde_arrow<T: Row>(request: &Request, reading: bool) -> Result<Report> {
    if reading {
        return time_rows::<T>(request, |sink| {
            for batch in batches(request)? {
                for row in serde_arrow::Deserializer::from_record_batch(&batch?)?.iter() {
                    sink.take(T::deserialize(row)?);
                }
            }
            Ok(())
        });
    }
    let (rows, batch) = (load::<T>(request)?, request.get("batch", 8192)?);
    request.time_write(|| {
        let tracing = TracingOptions::default()
            .strings_as_large_utf8(false)
            .sequence_as_large_list(false);
        let fields = Vec::<FieldRef>::from_type::<T>(tracing)?;
        let mut builder = serde_arrow::ArrayBuilder::from_arrow(&fields)?;
        let mut writer = crate::write::writer(request, Arc::new(Schema::new(fields)), Vec::new())?;
        for chunk in rows.chunks(batch) {
            builder.extend(chunk)?;
            writer.write(&builder.to_record_batch()?)?;
        }
        Ok(writer.into_inner()?)
    })
}

fn read_derived(request: &Request) -> Result<Report> {
    time_rows::<CompleteFlight>(request, |sink| {
        let file = SerializedFileReader::new(Source::open(request)?)?;
        for (index, group) in file.metadata().row_groups().iter().enumerate() {
            let mut rows = Vec::new();
            rows.read_from_row_group(&mut *file.get_row_group(index)?, group.num_rows() as usize)?;
            sink.take_all(rows);
        }
        Ok(())
    })
}

fn write_derived<T: Row>(request: &Request) -> Result<Report>
where
    for<'a> &'a [T]: RecordWriter<T>,
{
    let rows = load::<T>(request)?;
    let rows_per_group = request.get("rows-per-group", 1 << 20)?;
    request.time_write(|| {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .build();
        let mut writer =
            SerializedFileWriter::new(Vec::new(), rows.as_slice().schema()?, properties.into())?;
        for chunk in rows.chunks(rows_per_group) {
            let mut group = writer.next_row_group()?;
            chunk.write_to_row_group(&mut group)?;
            group.close()?;
        }
        Ok(writer.into_inner()?)
    })
}

fn read_rows(request: &Request) -> Result<Report> {
    request.time_read(|mut digest| {
        for row in SerializedFileReader::new(Source::open(request)?)?.get_row_iter(None)? {
            let row = black_box(row?);
            if let Some(digest) = &mut digest {
                row.get_column_iter()
                    .enumerate()
                    .try_for_each(|(index, (_, field))| add(digest.column(index), field))?;
            }
        }
        Ok(())
    })
}

fn add(node: &mut Node, field: &Field) -> Result<()> {
    match field {
        Field::Null => node.null(),
        Field::Int(value) => node.integer((*value).into()),
        Field::Long(value) | Field::TimestampMicros(value) => node.integer(*value),
        Field::Float(value) => node.float((*value).into()),
        Field::Double(value) => node.float(*value),
        Field::Str(text) => node.bytes(text.as_bytes()),
        Field::Group(row) => {
            node.group(0);
            row.get_column_iter()
                .enumerate()
                .try_for_each(|(index, (_, field))| add(node.child(index), field))?;
        }
        Field::ListInternal(list) => {
            node.group(list.len());
            list.elements()
                .iter()
                .try_for_each(|item| add(node.child(0), item))?;
        }
        other => return Err(format!("the digest does not cover {other}").into()),
    }
    Ok(())
}
