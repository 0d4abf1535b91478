//! One part that is being written, and how many more rows it has room for.
//!
//! What rows come to is known only once they are encoded and compressed. So a part takes as many as fit in the worst
//! case, is flushed and measured, and takes more, until it is nearly full.

use std::io::{self, Write};
use std::ops::Range;

use lath::{Batch, Column, Data, Description, Field, Result, Schema, Writer};

use super::{Encoding, Job};
use crate::Upload;
use crate::manifest::Part;
use crate::read::origin::most_that_fit;

/// A part is full when no more than this share of it is free.
const NEARLY_FULL: u64 = 8;

/// An upload, and the bytes that it has been given.
struct Counted(Box<dyn Upload>, u64);

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&len| self.1 += len as u64)
    }

    /// A flush is only for measuring, and must not make a store send a short part.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Encoder {
    Parquet(Writer<Counted>),
    /// With its size at the last flush. What it has passed on since depends on the threads, and parts must not.
    JsonLines(Box<lath_json::Writer<Counted>>, u64),
}

pub struct OpenPart {
    encoder: Encoder,
    path: String,
    name: String,
    rows: u64,
    max_bytes: Option<u64>,
    whole_batches: bool,
    /// The most that the rows since the last flush can add.
    unmeasured: u64,
}

impl OpenPart {
    pub fn create(job: &Job, name: String, description: &Description) -> Result<OpenPart> {
        let (options, path) = (&job.options, format!("{}{name}", job.folder));
        let out = Counted(job.create_part(&name)?, 0);
        let encoder = match &options.encoding {
            Encoding::Parquet(configure) => Encoder::Parquet(
                configure(
                    Writer::builder(description.schema().clone())
                        .inherit(description)
                        .part(true),
                )
                .threads(options.threads)
                .from_writer(out)?,
            ),
            &Encoding::JsonLines(compression, escape) => {
                let json = lath_json::WriteOptions::new()
                    .compression(compression)
                    .escape(escape);
                Encoder::JsonLines(Box::new(json.threads(options.threads).writer(out)?), 0)
            }
        };
        let (max_bytes, whole_batches) = (options.max_file_bytes, options.whole_batches);
        Ok(OpenPart {
            encoder,
            path,
            name,
            rows: 0,
            max_bytes,
            whole_batches,
            unmeasured: 0,
        })
    }

    /// See [`Writer::admit`].
    pub fn admit(&mut self, rows: &Description) -> Result<()> {
        match &mut self.encoder {
            Encoder::Parquet(writer) => writer.admit(rows),
            Encoder::JsonLines(..) => Ok(()),
        }
    }

    /// Writes as many of `rows` as there is room for, and says how many. An empty part always takes some.
    pub fn write_some(&mut self, batch: &Batch, rows: Range<usize>) -> Result<usize> {
        let mut attempt = || {
            let count = self
                .max_bytes
                .map_or(Ok(rows.len()), |max| self.reserve(max, batch, rows.clone()))?;
            let taken = batch.slice(rows.start..rows.start + count);
            match &mut self.encoder {
                Encoder::Parquet(writer) => writer.write(&taken),
                Encoder::JsonLines(writer, _) => writer.write(&taken),
            }?;
            self.rows += count as u64;
            Ok(count)
        };
        attempt().map_err(|error: lath::Error| error.in_file(&self.path))
    }

    fn reserve(&mut self, max: u64, batch: &Batch, rows: Range<usize>) -> Result<usize> {
        let least = if self.whole_batches { rows.len() } else { 1 };
        let worst = |part: &OpenPart, count: usize| {
            part.encoder
                .worst_case(batch, rows.start..rows.start + count)
        };
        let fitting = |part: &OpenPart| {
            let used = part.encoder.size(batch.schema()) + part.unmeasured;
            most_that_fit(rows.len(), |count| used + worst(part, count) <= max)
        };
        let mut count = fitting(self);
        if count < least && self.unmeasured > 0 {
            self.encoder.flush()?;
            self.unmeasured = 0;
            count = if self.encoder.size(batch.schema()) < max - max / NEARLY_FULL {
                fitting(self)
            } else {
                0
            };
        }
        if count < least {
            count = if self.rows == 0 { least } else { 0 };
        }
        self.unmeasured += worst(self, count);
        Ok(count)
    }

    pub fn finish(self) -> Result<Part> {
        let finished = match self.encoder {
            Encoder::Parquet(writer) => writer.finish(),
            Encoder::JsonLines(writer, _) => writer.finish(),
        };
        let Counted(upload, size) = finished.map_err(|error| error.in_file(&self.path))?;
        upload.commit()?;
        Ok(Part {
            name: self.name,
            rows: self.rows,
            size,
        })
    }
}

impl Encoder {
    fn flush(&mut self) -> Result<()> {
        match self {
            Encoder::Parquet(writer) => writer.end_row_group(),
            Encoder::JsonLines(writer, flushed) => {
                writer.flush().map(|()| *flushed = writer.get_ref().1)
            }
        }
    }

    /// The size of the finished file without the rows that are held back, and with what it takes to add any at all.
    fn size(&self, schema: &Schema) -> u64 {
        fn row_group(fields: &[Field], path: usize) -> usize {
            let own = |field: &Field| match (field.ty.children(), path + field.name.len() + 12) {
                ([], path) => 640 + path,
                (children, path) => row_group(children, path),
            };
            fields.iter().map(own).sum()
        }
        match self {
            Encoder::Parquet(writer) => {
                writer.finished_size() + row_group(schema.fields(), 0) as u64
            }
            Encoder::JsonLines(_, flushed) => flushed + 64,
        }
    }

    /// The most that `rows` can add.
    fn worst_case(&self, batch: &Batch, rows: Range<usize>) -> u64 {
        let fields = batch.schema().fields().iter().zip(batch.columns());
        let bytes: usize = fields
            .map(|(field, column)| self.weigh(field, column, rows.clone()))
            .sum();
        (bytes + bytes / 64 + 3 * rows.len()) as u64
    }

    /// Parquet adds levels, dictionary indices and bloom filters. JSON adds keys, and may escape every byte.
    fn weigh(&self, field: &Field, column: &Column, rows: Range<usize>) -> usize {
        let (per_value, per_byte) = match self {
            Encoder::Parquet(_) => (6, 1),
            Encoder::JsonLines(..) => (6 * field.name.len() + 16, 6),
        };
        rows.len() * per_value
            + match column.data() {
                Data::Struct(children) => {
                    let children = column.ty().children().iter().zip(children);
                    children
                        .map(|(field, child)| self.weigh(field, child, rows.clone()))
                        .sum()
                }
                Data::List { offsets, items } => self.weigh(
                    field,
                    items,
                    offsets[rows.start] as usize..offsets[rows.end] as usize,
                ),
                _ => per_byte * column.byte_size(rows),
            }
    }
}
