//! Scans a file with arrow-rs, spreading row groups or columns over the threads.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;

use arrow_array::RecordBatch;
use bytes::{Buf, Bytes};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ArrowStringType, ProjectionMask};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetStatisticsPolicy::SkipAll;
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;

use crate::digest::add_batch;
use crate::worker::{Digest, Report, Request, Result};

pub type Builder = ParquetRecordBatchReaderBuilder<Source>;

/// A request's file, read or mapped as `--source` says.
pub enum Source {
    File(File),
    Mapped(Bytes),
}

impl Source {
    pub fn open(request: &Request) -> Result<Self> {
        let file = File::open(&request.file)?;
        if request.text("source") != Some("mmap") {
            return Ok(Self::File(file));
        }
        // SAFETY: nothing changes an input once it has been made.
        Ok(Self::Mapped(Bytes::from_owner(unsafe {
            memmap2::Mmap::map(&file)?
        })))
    }

    /// A reader of its own for one task: arrow-rs seeks, so threads cannot share an open file.
    pub fn builder(&self, request: &Request, metadata: &ArrowReaderMetadata) -> Result<Builder> {
        let source = match self {
            Self::File(_) => Self::open(request)?,
            Self::Mapped(bytes) => Self::Mapped(bytes.clone()),
        };
        Ok(Builder::new_with_metadata(source, metadata.clone()).with_batch_size(8192))
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        match self {
            Self::File(file) => file.len(),
            Self::Mapped(bytes) => bytes.len() as u64,
        }
    }
}

/// Reads page headers. They come a byte at a time, so this avoids a virtual call.
pub enum Headers {
    File(std::io::BufReader<File>),
    Mapped(bytes::buf::Reader<Bytes>),
}

impl Read for Headers {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        match self {
            Self::File(file) => file.read(out),
            Self::Mapped(bytes) => bytes.read(out),
        }
    }

    fn read_exact(&mut self, out: &mut [u8]) -> std::io::Result<()> {
        match self {
            Self::File(file) => file.read_exact(out),
            Self::Mapped(bytes) => bytes.read_exact(out),
        }
    }
}

impl ChunkReader for Source {
    type T = Headers;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Headers> {
        match self {
            Self::File(file) => file.get_read(start).map(Headers::File),
            Self::Mapped(bytes) => Ok(Headers::Mapped(bytes.slice(start as usize..).reader())),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> std::result::Result<Bytes, ParquetError> {
        match self {
            Self::File(file) => file.get_bytes(start, length),
            Self::Mapped(bytes) => bytes.get_bytes(start, length),
        }
    }
}

/// Strings as `--strings` says, and neither the footer's statistics nor its Arrow schema: it is quicker without.
pub fn options(request: &Request) -> ArrowReaderOptions {
    let offsets = request.text("strings") == Some("offsets");
    ArrowReaderOptions::new()
        .with_skip_arrow_metadata(true)
        .with_arrow_string_type(Some(if offsets {
            ArrowStringType::Utf8
        } else {
            ArrowStringType::Utf8View
        }))
        .with_column_stats_policy(SkipAll)
        .with_size_stats_policy(SkipAll)
        .with_encoding_stats_policy(SkipAll)
}

/// A reader of the whole of a request's file. Fixed-size lists stay so, as they would be in a writer's hands.
pub fn open(request: &Request) -> Result<Builder> {
    let options = options(request).with_skip_arrow_metadata(false);
    Ok(Builder::try_new_with_options(Source::open(request)?, options)?.with_batch_size(8192))
}

pub fn scan(request: &Request) -> Result<Report> {
    request.time_read(|digest| {
        let source = Source::open(request)?;
        let metadata = ArrowReaderMetadata::load(&source, options(request))?;
        let columns: Vec<usize> = match request.text("columns") {
            Some(names) => names
                .split(',')
                .map(|name| Ok(metadata.schema().index_of(name)?))
                .collect::<Result<_>>()?,
            None => (0..metadata.schema().fields().len()).collect(),
        };
        let row_groups: Vec<usize> = (0..metadata.metadata().num_row_groups()).collect();
        let (height, width) = match request.text("split") {
            Some("row-groups") => (1, columns.len()),
            Some("columns") => (1, columns.len().div_ceil(32)),
            _ => (row_groups.len().max(1), columns.len()),
        };
        let starts = (0..columns.len()).step_by(width);
        let tasks: Vec<_> = row_groups
            .chunks(height)
            .flat_map(|rows| starts.clone().map(move |at| (rows, at)))
            .collect();
        run_tasks(&tasks, digest, |&(rows, start), sink| {
            let chosen = columns[start..].iter().take(width).copied();
            let mask = ProjectionMask::roots(metadata.parquet_schema(), chosen);
            for batch in source
                .builder(request, &metadata)?
                .with_row_groups(rows.to_vec())
                .with_projection(mask)
                .build()?
            {
                sink(start, batch?);
            }
            Ok(())
        })
    })
}

/// Runs `tasks` on the pool. Each hands over batches with the index of their first column. These are dropped at once,
/// unless there is a digest to add them to.
pub fn run_tasks<T: Sync>(
    tasks: &[T],
    digest: Option<&mut Digest>,
    run: impl Fn(&T, &mut dyn FnMut(usize, RecordBatch)) -> Result<()> + Sync,
) -> Result<()> {
    let keep = digest.is_some();
    let results = tasks.par_iter().with_max_len(1).map(|task| {
        let mut kept = Vec::new();
        run(task, &mut |first_column, batch| {
            kept.extend(keep.then_some((first_column, black_box(batch))))
        })?;
        Ok(kept)
    });
    let results: Vec<_> = results.collect::<Result<_>>()?;
    let Some(digest) = digest else { return Ok(()) };
    results
        .iter()
        .flatten()
        .try_for_each(|(first_column, batch)| add_batch(digest, *first_column, batch))
}
