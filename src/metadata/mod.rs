//! What a file says about itself. The footer's bytes are kept and indexed once; a chunk is decoded when asked for.

pub(crate) mod bloom;
mod chunk;
mod column_index;
mod extras;
mod footer;
mod offset_index;
mod statistics;
mod writers;

use std::ops::Range;
use std::sync::OnceLock;

pub use bloom::{BloomFilter, Presence};
use bytes::Bytes;
pub use chunk::{Chunk, Encoding};
pub use column_index::{BoundaryOrder, ColumnIndex};
pub use extras::{GeospatialStatistics, PageCount, SizeStatistics};
pub use offset_index::PageLocation;
pub use statistics::{Bound, ColumnOrder, Distrust, Statistics};

use crate::keys::{Description, StoredKeys};
use crate::thrift::Decoder;
use crate::{Error, KeyValue, Leaf, Limits, Result, Schema, schema};

/// A file's footer.
pub struct Metadata {
    /// The Thrift bytes of the `FileMetaData`.
    pub(crate) footer: Bytes,
    /// Where those start in the file, and so where its data ends.
    pub(crate) footer_offset: u64,
    pub(crate) limits: Limits,
    /// Where in `footer` the list of schema elements lies.
    pub(crate) schema_span: Range<usize>,
    /// Where in `footer` the list of column orders lies.
    pub(crate) column_orders_span: Option<Range<usize>>,
    /// The footer's own total of rows, which some writers get wrong.
    pub(crate) declared_rows: i64,
    version: i32,
    column_orders: Vec<ColumnOrder>,
    /// The schema with no meaning, and the key-value metadata.
    pub(crate) keys: StoredKeys,
    /// The schema with its meanings, which are decoded when they are first asked for.
    schema: OnceLock<Schema>,
    /// The leaves without their paths, which no read needs, and which would be two thirds of a schema's allocations.
    pub(crate) leaves: Vec<Leaf>,
    named_leaves: OnceLock<Vec<Leaf>>,
    row_groups: Vec<RowGroup>,
    /// Where in `footer` each `ColumnChunk` starts, row group after row group.
    chunk_starts: Vec<u32>,
    created_by: Option<String>,
}

/// A run of rows, stored as one chunk for each leaf.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowGroup {
    /// The number of rows before it in the file.
    pub first_row: u64,
    /// The number of rows.
    pub num_rows: u64,
    /// The order that its writer claims for its rows.
    pub sorted_by: Vec<SortingColumn>,
    /// Where in the footer the `RowGroup` struct lies.
    pub(crate) span: Range<usize>,
    /// Its entries of `chunk_starts`.
    pub(crate) chunks: Range<usize>,
}

impl RowGroup {
    /// Those of the file's `rows` that lie in this group, counted from its start.
    pub(crate) fn own_rows(&self, rows: &Range<u64>) -> Range<u64> {
        let own = |row: u64| row.saturating_sub(self.first_row).min(self.num_rows);
        own(rows.start)..own(rows.end)
    }
}

/// One key of a row group's sort order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SortingColumn {
    /// The position among the file's leaves. A damaged file may give one that does not exist.
    pub leaf: usize,
    /// Whether larger values come first.
    pub descending: bool,
    /// Whether nulls come first.
    pub nulls_first: bool,
}

impl Metadata {
    /// The columns as they are read, with what the file's keys say that they mean.
    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| self.keys.schema())
    }

    /// The columns with no [`Meaning`](crate::Meaning), which costs nothing to find out.
    pub fn stored_schema(&self) -> &Schema {
        &self.keys.schema
    }

    /// The columns together with the keys that describe them.
    pub fn description(&self) -> Description {
        Description::new(self.schema(), self.key_values())
    }

    /// The primitive columns as they are stored.
    pub fn leaves(&self) -> &[Leaf] {
        self.named_leaves.get_or_init(|| {
            let read = schema::tree::read(
                &mut self.thrift_at(self.schema_span.start),
                self.footer.len(),
                self.limits.depth,
                true,
            );
            read.expect("the same bytes were read when the file was opened")
                .1
        })
    }

    /// The position among the [`leaves`](Metadata::leaves) of the one that `path` names (see [`Schema::field`]). A list
    /// of primitive values stands for its elements.
    pub fn leaf(&self, path: &str) -> Result<usize> {
        let leaves = self
            .stored_schema()
            .leaves_at(&self.stored_schema().resolve(path)?);
        ensure!(
            leaves.len() == 1,
            Schema,
            "{path:?} is stored as {} columns; name one of its fields",
            leaves.len()
        );
        Ok(leaves.start)
    }

    /// The row groups, in file order.
    pub fn row_groups(&self) -> &[RowGroup] {
        &self.row_groups
    }

    /// The rows of all row groups.
    pub fn num_rows(&self) -> u64 {
        self.row_groups
            .last()
            .map_or(0, |last| last.first_row + last.num_rows)
    }

    /// The format version that the file declares. It says nothing reliable about the features in use.
    pub fn version(&self) -> i32 {
        self.version
    }

    /// The program that wrote the file.
    pub fn created_by(&self) -> Option<&str> {
        self.created_by.as_deref()
    }

    /// The free-form metadata, in order and with any repeated keys.
    pub fn key_values(&self) -> &[KeyValue] {
        &self.keys.entries
    }

    /// The size of the file in bytes.
    pub fn file_size(&self) -> u64 {
        self.footer_offset + self.footer.len() as u64 + 8
    }

    /// The size of the footer in bytes.
    pub fn footer_size(&self) -> usize {
        self.footer.len()
    }

    /// Decodes the metadata of one leaf's chunk in one row group.
    pub fn chunk(&self, row_group: usize, leaf: usize) -> Result<Chunk> {
        let (groups, leaves) = (self.row_groups.len(), self.leaves.len());
        ensure!(
            row_group < groups,
            Usage,
            "there is no row group {row_group}; the file has {groups}"
        );
        ensure!(
            leaf < leaves,
            Usage,
            "there is no leaf {leaf}; the file has {leaves}"
        );
        self.decode_chunk(row_group, leaf)
            .map_err(|error| self.locate(error, row_group, leaf))
    }

    /// The same for a row group and a leaf that exist, with no place in the error.
    pub(crate) fn decode_chunk(&self, row_group: usize, leaf: usize) -> Result<Chunk> {
        self.decode_part_of_chunk(row_group, leaf, false)
    }

    /// The same, but with `pages_only` it may lack all that is not needed to walk every page.
    #[inline]
    pub(crate) fn decode_part_of_chunk(
        &self,
        row_group: usize,
        leaf: usize,
        pages_only: bool,
    ) -> Result<Chunk> {
        let (chunks, leaves) = (self.row_groups[row_group].chunks.len(), self.leaves.len());
        ensure!(
            chunks == leaves,
            Corrupt,
            "the row group has {chunks} chunks for {leaves} columns"
        );
        Chunk::read(
            &mut self.thrift_at(self.chunk_start(row_group, leaf)),
            &self.leaves[leaf],
            pages_only,
        )
    }

    /// Where in the footer a `ColumnChunk` starts.
    pub(crate) fn chunk_start(&self, row_group: usize, leaf: usize) -> usize {
        self.chunk_starts[self.row_groups[row_group].chunks.start + leaf] as usize
    }

    /// Names the chunk in which `error` arose.
    #[cold]
    pub(crate) fn locate(&self, error: Error, row_group: usize, leaf: usize) -> Error {
        error
            .in_row_group(row_group)
            .in_column(self.leaves()[leaf].name())
    }

    /// A decoder at `position` in the footer.
    pub(crate) fn thrift_at(&self, position: usize) -> Decoder<'_> {
        Decoder::new(&self.footer, self.limits.depth).starting_at(position)
    }
}

impl std::fmt::Debug for Metadata {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Metadata")
            .field("created_by", &self.created_by)
            .field("schema", self.schema())
            .field("row_groups", &self.row_groups)
            .finish_non_exhaustive()
    }
}
