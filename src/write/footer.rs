//! Places finished chunks in the file, keeps their metadata, and ends the file with its page index and footer.

use std::io::{self, Write};
use std::ops::Range;

use super::record::{Record, Records, appended};
use super::sorted::Sorting;
use crate::thrift::{Encoder, LIST, STRUCT};
use crate::{KeyValue, Result, SortingColumn};

/// Counts the bytes on their way to the sink, and joins small writes.
#[derive(Default)]
pub(super) struct Output {
    pub position: u64,
    held: Vec<u8>,
}

impl Output {
    const HOLD: usize = 64 << 10;

    pub fn write(&mut self, bytes: &[u8], sink: &mut dyn Write) -> io::Result<()> {
        self.position += bytes.len() as u64;
        if bytes.len() >= Output::HOLD / 4 || self.held.len() + bytes.len() > Output::HOLD {
            self.release(sink)?;
        }
        if bytes.len() >= Output::HOLD / 4 {
            return sink.write_all(bytes);
        }
        self.held.extend_from_slice(bytes);
        Ok(())
    }

    pub fn release(&mut self, sink: &mut dyn Write) -> io::Result<()> {
        sink.write_all(&self.held).map(|()| self.held.clear())
    }

    /// The bytes that the sink has been given.
    pub fn released(&self) -> u64 {
        self.position - self.held.len() as u64
    }
}

/// All that the footer will say. The fields that an append inherits are public.
#[derive(Default)]
pub(super) struct Footer {
    pub version: i32,
    /// The `list<SchemaElement>`.
    pub schema: Vec<u8>,
    pub rows: u64,
    /// The number of row groups that were there before, and their structs.
    pub old_groups: (usize, Vec<u8>),

    pub created_by: Option<String>,
    /// The `list<ColumnOrder>`, or nothing.
    pub column_orders: Vec<u8>,
    groups: Vec<Group>,
    chunks: Vec<Entry>,
    /// What the entries point into.
    chunk_metadata: Vec<u8>,
    column_indexes: Vec<u8>,
    offset_indexes: Vec<u8>,
}

#[derive(Default)]
struct Group {
    rows: u64,
    start: u64,
    compressed_size: u64,
    uncompressed_size: u64,
}

struct Entry {
    metadata: Range<usize>,
    column_index: Range<usize>,
    offset_index: Range<usize>,
    bloom_filter: Option<(u64, i32)>,
}

impl Footer {
    /// The footer of a new file with this many leaves.
    pub fn new(schema: Vec<u8>, leaves: usize) -> Footer {
        let mut column_orders = Vec::with_capacity(8 + 3 * leaves);
        Encoder::write_list(&mut column_orders, STRUCT, leaves, |list| {
            (0..leaves).for_each(|_| list.struct_element(|order| order.structure(1, |_| {})));
        });
        let created_by = concat!(
            "lath version ",
            env!("CARGO_PKG_VERSION"),
            " (build v",
            env!("CARGO_PKG_VERSION"),
            ")"
        );
        Footer {
            version: 1,
            schema,
            created_by: Some(created_by.to_owned()),
            column_orders,
            ..Footer::default()
        }
    }

    /// Starts a row group at `start`. One chunk for each leaf must follow.
    pub fn add_group(&mut self, rows: u64, start: u64) {
        self.rows += rows;
        self.groups.push(Group {
            rows,
            start,
            ..Group::default()
        });
    }

    /// Notes a chunk whose pages start at `start`, and returns its number.
    pub fn add_chunk(&mut self, record: &Record, from: &Records, start: u64) -> usize {
        if let Some(group) = self.groups.last_mut() {
            group.compressed_size += record.size;
            group.uncompressed_size += record.uncompressed_size;
        }
        let metadata = appended(&mut self.chunk_metadata, |out| {
            from.write_metadata(record, start, out)
        });
        let column_index = appended(&mut self.column_indexes, |out| {
            out.extend_from_slice(from.column_index(record))
        });
        let offset_index = appended(&mut self.offset_indexes, |out| {
            if let pages @ [_, ..] = from.pages(record) {
                Encoder::write(out, |index| {
                    write_locations(index, pages, start + record.dictionary_size)
                });
            }
        });
        self.chunks.push(Entry {
            metadata,
            column_index,
            offset_index,
            bloom_filter: None,
        });
        self.chunks.len() - 1
    }

    /// Notes where the bloom filter of the chunk with this `number` lies.
    pub fn add_bloom_filter(&mut self, number: usize, start: u64, len: usize) {
        self.chunks[number].bloom_filter = Some((start, len as i32));
    }

    /// About how much [`write`](Footer::write) would write beside the key-value metadata, and rather more than less.
    pub fn size(&self) -> usize {
        let encoded = [
            &self.schema,
            &self.old_groups.1,
            &self.column_orders,
            &self.chunk_metadata,
            &self.column_indexes,
        ];
        let (encoded, structs) = (
            encoded.iter().map(|part| part.len()).sum::<usize>(),
            self.groups.len() + self.chunks.len(),
        );
        128 + encoded + self.offset_indexes.len() + 48 * structs
    }

    /// Writes the end of the file.
    pub fn write(
        &self,
        key_values: &[KeyValue],
        sorting: &Sorting,
        output: &mut Output,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let indexes_at = output.position;
        let mut out = Vec::with_capacity(
            self.schema.len() + self.old_groups.1.len() + 2 * self.chunk_metadata.len() + 256,
        );
        Encoder::write(&mut out, |file| {
            file.i32(1, self.version);
            file.field(2, LIST).raw(&self.schema);
            file.count(3, self.rows);
            file.list(4, STRUCT, self.old_groups.0 + self.groups.len());
            file.raw(&self.old_groups.1);
            let leaves = (self.chunks.len() / self.groups.len().max(1)).max(1);
            let mut first_row = 0;
            for (group, chunks) in self.groups.iter().zip(self.chunks.chunks(leaves)) {
                let sorted_by = sorting.claim_for(first_row..first_row + group.rows);
                file.struct_element(|fields| {
                    self.write_group(fields, group, chunks, sorted_by, indexes_at)
                });
                first_row += group.rows;
            }
            if !key_values.is_empty() {
                file.list(5, STRUCT, key_values.len());
            }
            for KeyValue { key, value } in key_values {
                file.struct_element(|entry| {
                    entry.binary(1, key);
                    value.iter().for_each(|value| entry.binary(2, value));
                });
            }
            self.created_by
                .iter()
                .for_each(|name| file.binary(6, name.as_bytes()));
            if !self.column_orders.is_empty() {
                file.field(7, LIST).raw(&self.column_orders);
            }
        });
        let len = i32::try_from(out.len());
        let len = len.map_err(|_| {
            error!(
                Limit,
                "the footer takes {} bytes, and readers allow 2 GiB",
                out.len()
            )
        })?;
        for part in [
            &self.column_indexes[..],
            &self.offset_indexes,
            &out,
            &len.to_le_bytes(),
            b"PAR1",
        ] {
            output.write(part, sink)?;
        }
        Ok(output.release(sink)?)
    }

    fn write_group(
        &self,
        fields: &mut Encoder<'_>,
        group: &Group,
        chunks: &[Entry],
        sorted_by: &[SortingColumn],
        indexes_at: u64,
    ) {
        fields.list(1, STRUCT, chunks.len());
        chunks.iter().for_each(|entry| {
            fields.struct_element(|chunk| self.write_chunk(chunk, entry, indexes_at))
        });
        fields.count(2, group.uncompressed_size);
        fields.count(3, group.rows);
        if !sorted_by.is_empty() {
            fields.list(4, STRUCT, sorted_by.len());
        }
        for &SortingColumn {
            leaf,
            descending,
            nulls_first,
        } in sorted_by
        {
            fields.struct_element(|column| {
                column.i32(1, leaf as i32);
                column.bool(2, descending);
                column.bool(3, nulls_first);
            });
        }
        fields.count(5, group.start);
        fields.count(6, group.compressed_size);
    }

    fn write_chunk(&self, chunk: &mut Encoder<'_>, entry: &Entry, indexes_at: u64) {
        chunk.count(2, 0);
        chunk.structure(3, |metadata| {
            // The last field so far is `encoding_stats`, and the byte after it ends the struct.
            metadata.resume(
                &self.chunk_metadata[entry.metadata.start..entry.metadata.end - 1],
                13,
            );
            if let Some((start, len)) = entry.bloom_filter {
                metadata.count(14, start);
                metadata.i32(15, len);
            }
        });
        let offset_indexes_at = indexes_at + self.column_indexes.len() as u64;
        for (id, base, range) in [
            (4, offset_indexes_at, &entry.offset_index),
            (6, indexes_at, &entry.column_index),
        ] {
            if let Ok(len @ 1..) = i32::try_from(range.len()) {
                chunk.count(id, base + range.start as u64);
                chunk.i32(id + 1, len);
            }
        }
    }
}

/// The fields of an `OffsetIndex`, for pages of these sizes and rows.
fn write_locations(index: &mut Encoder<'_>, pages: &[(usize, usize)], mut offset: u64) {
    let mut first_row = 0;
    index.list(1, STRUCT, pages.len());
    for &(size, rows) in pages {
        index.struct_element(|location| {
            location.count(1, offset);
            location.i32(2, size as i32);
            location.count(3, first_row);
        });
        (offset, first_row) = (offset + size as u64, first_row + rows as u64);
    }
}
