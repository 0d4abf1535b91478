//! Decides which rows and bytes of a row group a scan needs.

use std::ops::Range;

use super::builder::Request;
use super::fetch::LARGEST_REQUEST;
use super::projection::Shape;
use crate::encoding::convert::Conversion;
use crate::{Chunk, PageLocation, Physical, Result, Schema};

/// What a scan will give and fetch. The scan itself runs by the same plan, one row group at a time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The names and types of the columns that come out.
    pub schema: Schema,
    /// The row groups that will be read, in file order.
    pub row_groups: Vec<PlannedRowGroup>,
}

/// The part of a [`Plan`] for one row group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedRowGroup {
    /// Its position in the file.
    pub index: usize,
    /// The rows that will be looked at, counted from its start.
    pub rows: Vec<Range<u64>>,
    /// Whether those rows still have to be tested against the filter.
    pub filtered: bool,
    /// The bytes that may be fetched, in order. Ranges that lie close together are merged, up to 4 MiB.
    pub ranges: Vec<Range<u64>>,
    /// An estimate of the memory that those rows fill once decoded.
    pub decoded_bytes: u64,
}

impl Plan {
    /// The byte ranges of all row groups.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.row_groups.iter().flat_map(|group| group.ranges.iter().cloned())
    }
}

/// A [`PlannedRowGroup`] with what the readers of its leaves need.
pub(super) struct GroupPlan {
    pub summary: PlannedRowGroup,
    /// One for each leaf that is read, in the order of [`Request::roles`].
    pub chunks: Vec<ChunkPlan>,
}

pub(super) struct ChunkPlan {
    pub chunk: Chunk,
    /// Empty unless rows are skipped and the chunk has a sound offset index.
    pub pages: Vec<PageLocation>,
    /// An estimate of the bytes that a row decodes to.
    pub row_bytes: f64,
}

/// Why a leaf is read.
pub(super) struct Role<'a> {
    pub shape: &'a Shape,
    /// Its position in the projection, if it is output.
    pub output: Option<usize>,
    /// Whether the filter looks at it.
    pub tested: bool,
}

impl Request {
    /// Every leaf that is read from a row group whose rows are `filtered` or not.
    pub fn roles(&self, filtered: bool) -> impl Iterator<Item = Role<'_>> {
        let tested = self.filter.as_ref().filter(|_| filtered).map_or(&[][..], |filter| &filter.leaves);
        let others = self
            .projection
            .leaves
            .iter()
            .enumerate()
            .filter(|(output, _)| tested.iter().all(|leaf| leaf.1 != Some(*output)));
        let tested = tested.iter().map(|(shape, output)| Role { shape, output: *output, tested: true });
        tested.chain(others.map(|(output, shape)| Role { shape, output: Some(output), tested: false }))
    }

    pub fn plan(&self) -> Result<Plan> {
        let mut row_groups = Vec::new();
        for &index in &self.row_groups {
            let plan = self.plan_group(index).map_err(|error| self.file.input().blame(error))?;
            row_groups.extend(plan.map(|plan| plan.summary));
        }
        Ok(Plan { schema: self.projection.schema.clone(), row_groups })
    }

    /// `None` if no row of the group is wanted.
    pub fn plan_group(&self, index: usize) -> Result<Option<GroupPlan>> {
        let metadata = self.file.metadata();
        let group = &metadata.row_groups()[index];
        let (rows, filtered) = (Vec::from([group.own_rows(&self.rows)]), self.filter.is_some());
        if rows.is_empty() {
            return Ok(None);
        }
        let wanted: u64 = rows.iter().map(|rows| rows.end - rows.start).sum();
        let (mut chunks, mut ranges) = (Vec::with_capacity(self.projection.leaves.len()), Vec::new());
        for Role { shape, .. } in self.roles(filtered) {
            let leaf = &metadata.leaves()[shape.leaf];
            let chunk = metadata.chunk(index, shape.leaf)?;
            let bytes = chunk.locate(metadata).map_err(|error| error.in_row_group(index).in_column(leaf.name()))?;
            let pages = match wanted < group.num_rows {
                true => optional(metadata.offset_index(self.file.input(), &chunk, group.num_rows))?.unwrap_or_default(),
                false => Vec::new(),
            };
            add_ranges(bytes, &pages, &rows, leaf.max_repetition_level > 0, |range| ranges.push((range, shape.leaf)));
            let values = chunk.num_values.max(group.num_rows) as f64 * Conversion::of(leaf).to as f64;
            let payload = if leaf.physical == Physical::ByteArray { chunk.uncompressed_size as f64 } else { 0.0 };
            let row_bytes = (values + payload) / group.num_rows as f64 + 8.0 * f64::from(leaf.max_repetition_level);
            chunks.push(ChunkPlan { chunk, pages, row_bytes });
        }
        let decoded_bytes = (chunks.iter().map(|chunk| chunk.row_bytes).sum::<f64>() * wanted as f64) as u64;
        let ranges = merge(ranges, self.merge_gap);
        Ok(Some(GroupPlan { summary: PlannedRowGroup { index, rows, filtered, ranges, decoded_bytes }, chunks }))
    }
}

/// A damaged index, bloom filter or statistic costs an optimisation, never the read. Only failing storage is an error.
pub(super) fn optional<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    result.or_else(|error| if error.kind() == crate::ErrorKind::Io { Err(error) } else { Ok(None) })
}

/// Gives the parts of a chunk that hold `rows`: all of it, or with an offset index its dictionary and some pages.
fn add_ranges(
    chunk: Range<u64>,
    pages: &[PageLocation],
    rows: &[Range<u64>],
    repeated: bool,
    mut add: impl FnMut(Range<u64>),
) {
    add(chunk.start..pages.first().map_or(chunk.end, |first| first.bytes.start));
    for rows in rows.iter().filter(|_| !pages.is_empty()) {
        let first = pages.partition_point(|page| page.rows.end <= rows.start);
        // Some writers let a list run on into the next page, so only that page can show where the last row ends.
        let end = (pages.partition_point(|page| page.rows.start < rows.end) + usize::from(repeated)).min(pages.len());
        add(pages[first].bytes.start..pages[end - 1].bytes.end);
    }
}

/// Sorts and merges `ranges`, each of which comes with its leaf.
fn merge(mut ranges: Vec<(Range<u64>, usize)>, gap: Option<u64>) -> Vec<Range<u64>> {
    ranges.retain(|(range, _)| !range.is_empty());
    ranges.sort_unstable_by_key(|(range, _)| range.start);
    let (mut merged, mut last_leaf) = (Vec::<Range<u64>>::new(), 0);
    for (range, leaf) in ranges {
        let gap = gap.unwrap_or(if leaf.abs_diff(last_leaf) <= 1 { 16 << 10 } else { 0 });
        match merged.last_mut() {
            Some(last)
                if range.start < last.end
                    || range.start - last.end <= gap && range.end - last.start <= LARGEST_REQUEST =>
            {
                last.end = last.end.max(range.end);
            }
            _ => merged.push(range),
        }
        last_leaf = leaf;
    }
    merged
}
