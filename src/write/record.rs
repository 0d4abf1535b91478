//! Encodes all that the footer says of a chunk, except where it lies, so that any thread can do it.

use std::ops::Range;

use super::chunk::Chunk;
use super::options::Plan;
use super::statistics::{self, Summary};
use crate::thrift::{BINARY, Encoder, I32, STRUCT};
use crate::{Compression, Encoding};

/// The memory that several records share.
#[derive(Default)]
pub(super) struct Records {
    encoded: Vec<u8>,
    /// The size and rows of each page in a page index.
    pages: Vec<(usize, usize)>,
}

pub(super) struct Record {
    pub size: u64,
    pub uncompressed_size: u64,
    /// 0 if there is no dictionary.
    pub dictionary_size: u64,
    /// Encoded, or empty.
    pub bloom_filter: Vec<u8>,
    /// The `ColumnMetaData` before its offsets, and after them.
    head: Range<usize>,
    tail: Range<usize>,
    column_index: Range<usize>,
    pages: Range<usize>,
}

impl Records {
    pub fn clear(&mut self) {
        self.encoded.clear();
        self.pages.clear();
    }

    /// The record of a chunk that has all its pages.
    pub fn add(&mut self, chunk: Chunk, plan: &Plan) -> Record {
        let (dictionary_size, mut uncompressed_size) =
            chunk.dictionary.as_ref().map_or((0, 0), |page| {
                (page.size as u64, page.uncompressed_size as u64)
            });
        let (mut size, mut levels, first_page) = (dictionary_size, 0, self.pages.len());
        for page in &chunk.pages {
            size += page.framed.size as u64;
            uncompressed_size += page.framed.uncompressed_size as u64;
            levels += page.levels as u64;
            if plan.page_index {
                self.pages.push((page.framed.size, page.rows));
            }
        }
        let summaries: Vec<&Summary> = chunk.pages.iter().map(|page| &page.summary).collect();
        let head = self.fields(0, &|metadata| {
            write_description(metadata, &chunk, plan);
            metadata.count(5, levels);
            metadata.count(6, uncompressed_size);
            metadata.count(7, size);
        });
        let tail = self.fields(if dictionary_size > 0 { 11 } else { 9 }, &|metadata| {
            if let Some(rules) = plan.statistics {
                metadata.structure(12, |fields| statistics::write(&summaries, rules, fields));
            }
            write_encoding_stats(metadata, &chunk, plan);
        });
        let column_index = appended(&mut self.encoded, |out| {
            if let Some(rules) = plan.statistics.filter(|_| plan.page_index) {
                statistics::write_column_index(&summaries, rules.order, out);
            }
        });
        let (pages, bloom_filter) = (first_page..self.pages.len(), chunk.bloom_filter);
        Record {
            size,
            uncompressed_size,
            dictionary_size,
            bloom_filter,
            head,
            tail,
            column_index,
            pages,
        }
    }

    /// Encodes fields that will follow the one numbered `after`.
    fn fields(&mut self, after: i16, write: &dyn Fn(&mut Encoder<'_>)) -> Range<usize> {
        appended(&mut self.encoded, |out| {
            Encoder::write(out, |fields| {
                fields.resume(&[], after);
                write(fields);
            });
            out.pop();
        })
    }

    /// Appends the `ColumnMetaData` of a chunk that lies at `start`. Its last field is `encoding_stats`.
    pub fn write_metadata(&self, record: &Record, start: u64, out: &mut Vec<u8>) {
        Encoder::write(out, |metadata| {
            metadata.resume(&self.encoded[record.head.clone()], 7);
            metadata.count(9, start + record.dictionary_size);
            if record.dictionary_size > 0 {
                metadata.count(11, start);
            }
            metadata.raw(&self.encoded[record.tail.clone()]);
        });
    }

    /// Encoded, or empty.
    pub fn column_index(&self, record: &Record) -> &[u8] {
        &self.encoded[record.column_index.clone()]
    }

    /// The size and rows of each data page, or nothing if there is no page index.
    pub fn pages(&self, record: &Record) -> &[(usize, usize)] {
        &self.pages[record.pages.clone()]
    }
}

/// The part of `out` that `write` adds.
pub(super) fn appended(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
    let start = out.len();
    write(out);
    start..out.len()
}

/// The fields of a `ColumnMetaData` up to the codec.
fn write_description(metadata: &mut Encoder<'_>, chunk: &Chunk, plan: &Plan) {
    let mut used =
        1 << Encoding::Rle.code() | u64::from(chunk.dictionary.is_some()) << Encoding::Plain.code();
    for page in &chunk.pages {
        used |= 1 << page.encoding.code();
    }
    metadata.i32(1, plan.leaf.physical.code());
    metadata.list(2, I32, used.count_ones() as usize);
    crate::bits::ones(used).for_each(|code| metadata.integer_element(code as i64));
    metadata.list(3, BINARY, plan.leaf.path.len());
    plan.leaf
        .path
        .iter()
        .for_each(|name| metadata.binary_element(name.as_bytes()));
    metadata.i32(4, Compression::from(plan.codec).code());
}

fn write_encoding_stats(metadata: &mut Encoder<'_>, chunk: &Chunk, plan: &Plan) {
    let kind = if plan.version == super::PageVersion::V1 {
        0
    } else {
        3
    };
    let runs = chunk.pages.chunk_by(|a, b| a.encoding == b.encoding);
    metadata.list(
        13,
        STRUCT,
        usize::from(chunk.dictionary.is_some()) + runs.clone().count(),
    );
    let mut write = |kind, encoding: Encoding, pages: usize| {
        metadata.struct_element(|stats| {
            stats.i32(1, kind);
            stats.i32(2, encoding.code());
            stats.i32(3, pages as i32);
        });
    };
    if chunk.dictionary.is_some() {
        write(2, Encoding::Plain, 1);
    }
    for run in runs {
        write(kind, run[0].encoding, run.len());
    }
}
