//! The floor: fetches and decompresses every page into reused buffers, and decodes nothing.

use std::hint::black_box;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::Page;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::read::Source;
use crate::worker::{Report, Request, Result};

/// Where a page's bytes are. The levels of a V2 page are outside its compressed part.
struct Body {
    stored: Range<usize>,
    levels: usize,
    codec: Compression,
    decompressed: usize,
}

/// Remembers the last range fetched, which is how a page's place is learnt from arrow-rs.
struct Watched(Bytes, Mutex<Range<usize>>);

impl Length for Watched {
    fn len(&self) -> u64 {
        self.0.len() as u64
    }
}

impl ChunkReader for Watched {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.0.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        *self.1.lock().unwrap() = start as usize..start as usize + length;
        self.0.get_bytes(start, length)
    }
}

fn find_pages(path: &str) -> Result<Vec<Body>> {
    let file = Arc::new(Watched(std::fs::read(path)?.into(), Mutex::default()));
    let mut bodies = Vec::new();
    for row_group in ParquetMetaDataReader::new()
        .parse_and_finish(&file.0)?
        .row_groups()
    {
        for chunk in row_group.columns() {
            for page in
                SerializedPageReader::new(file.clone(), chunk, row_group.num_rows() as usize, None)?
            {
                let page = page?;
                let (levels, codec) = match page {
                    Page::DataPageV2 {
                        is_compressed: false,
                        ..
                    } => (0, Compression::UNCOMPRESSED),
                    Page::DataPageV2 {
                        def_levels_byte_len,
                        rep_levels_byte_len,
                        ..
                    } => (
                        (def_levels_byte_len + rep_levels_byte_len) as usize,
                        chunk.compression(),
                    ),
                    _ => (0, chunk.compression()),
                };
                let stored = file.1.lock().unwrap().clone();
                bodies.push(Body {
                    stored,
                    levels,
                    codec,
                    decompressed: page.buffer().len() - levels,
                });
            }
        }
    }
    Ok(bodies)
}

/// One thread's buffers and codec context.
#[derive(Default)]
struct Scratch {
    input: Vec<u8>,
    output: Vec<u8>,
    zstd: zstd::bulk::Decompressor<'static>,
}

fn first(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    buffer.resize(length.max(buffer.len()), 0);
    &mut buffer[..length]
}

impl Scratch {
    fn load(&mut self, source: &Source, page: &Body) -> Result<()> {
        let stored = match source {
            Source::Mapped(bytes) => &bytes[page.stored.clone()],
            Source::File(file) => {
                let buffer = first(&mut self.input, page.stored.len());
                file.read_exact_at(buffer, page.stored.start as u64)?;
                buffer
            }
        };
        let (input, output) = (
            &stored[page.levels..],
            first(&mut self.output, page.decompressed),
        );
        match page.codec {
            _ if output.is_empty() => {}
            // A mapped page has not been read until each of its cache lines has.
            Compression::UNCOMPRESSED => {
                _ = black_box(stored.iter().step_by(64).fold(0, |all, byte| all | byte))
            }
            Compression::SNAPPY => _ = snap::raw::Decoder::new().decompress(input, output)?,
            Compression::ZSTD(_) => _ = self.zstd.decompress_to_buffer(input, output)?,
            Compression::LZ4_RAW => _ = lz4_flex::block::decompress_into(input, output)?,
            Compression::GZIP(_) => {
                std::io::Read::read_exact(&mut flate2::bufread::GzDecoder::new(input), output)?
            }
            other => return Err(format!("the floor does not cover {other}").into()),
        }
        black_box(&self.output);
        Ok(())
    }
}

pub fn floor(request: &Request) -> Result<Report> {
    let pages = find_pages(&request.file)?;
    let scratch: Vec<Mutex<Scratch>> = (0..rayon::current_num_threads())
        .map(|_| Mutex::default())
        .collect();
    request.time_read(|_| {
        let (source, next) = (Source::open(request)?, AtomicUsize::new(0));
        let outcomes = rayon::broadcast(|thread| {
            let mut scratch = scratch[thread.index()].lock().unwrap();
            while let Some(page) = pages.get(next.fetch_add(1, Ordering::Relaxed)) {
                scratch.load(&source, page)?;
            }
            Ok(())
        });
        outcomes.into_iter().collect::<Result<()>>()
    })
}
