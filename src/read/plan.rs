//! Decides which rows and bytes of a row group a scan needs.

use std::ops::Range;

use super::builder::Request;
use super::fetch::{Gathered, LARGEST_REQUEST};
use super::pages::{Outline, WINDOW};
use super::projection::Shape;
use super::prune::Pruner;
use super::sieve::Filter;
use crate::encoding::convert::Conversion;
use crate::{Chunk, Metadata, PageLocation, Physical, Pruning, Result, Schema, Supplied, Verdict};

/// What a scan will give and fetch. The scan itself runs by the same plan, one row group at a time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The names and types of the columns that come out.
    pub schema: Schema,
    /// The positions of the [leaves](crate::Metadata::leaves) that store those columns, in the schema's order.
    pub leaves: Vec<usize>,
    /// The row groups that will be read, in file order.
    pub row_groups: Vec<PlannedRowGroup>,
    /// The row groups that were asked for, and in which no row can pass the filter.
    pub skipped: Vec<SkippedRowGroup>,
}

/// A row group that a [`Plan`] rules out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SkippedRowGroup {
    /// Its position in the file.
    pub index: usize,
    /// What completed the proof; `None` if no row of these types could pass.
    pub by: Option<Pruning>,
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
        self.row_groups
            .iter()
            .flat_map(|group| group.ranges.iter().cloned())
    }
}

/// A [`PlannedRowGroup`] with what the readers of its leaves need.
pub(super) struct GroupPlan {
    pub summary: PlannedRowGroup,
    /// One for each leaf that is read, in the order of [`Request::roles`].
    pub chunks: Vec<ChunkPlan>,
}

pub(super) type Planned = Result<GroupPlan, SkippedRowGroup>;

pub(super) struct ChunkPlan {
    pub outline: Outline,
    /// Empty unless rows are skipped and the chunk has a sound offset index.
    pub pages: Vec<PageLocation>,
    /// An estimate of the bytes that a row decodes to.
    pub row_bytes: f64,
    /// A guess at the time that a row takes.
    pub work: f64,
    /// A guess at the memory that its reader holds: the dictionary, and a page or some small ones.
    pub held: u64,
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
        let tested = self
            .filter
            .as_ref()
            .filter(|_| filtered)
            .map_or(&[][..], |filter| &filter.leaves);
        let others = self
            .projection
            .leaves
            .iter()
            .enumerate()
            .filter(|(output, _)| tested.iter().all(|leaf| leaf.1 != Some(*output)));
        let tested = tested.iter().map(|(shape, output)| Role {
            shape,
            output: *output,
            tested: true,
        });
        tested.chain(others.map(|(output, shape)| Role {
            shape,
            output: Some(output),
            tested: false,
        }))
    }

    #[inline]
    pub fn plan(&self) -> Result<Plan> {
        let leaves = self
            .projection
            .leaves
            .iter()
            .map(|shape| shape.leaf)
            .collect();
        let mut plan = Plan {
            schema: self.projection.schema.clone(),
            leaves,
            row_groups: Vec::new(),
            skipped: Vec::new(),
        };
        let mut pending = None;
        for &index in &self.row_groups {
            match self
                .plan_group(index)
                .map_err(|error| self.file.input().blame(error.in_row_group(index)))
            {
                Ok(Ok(group)) => plan.row_groups.push(group.summary),
                Ok(Err(skipped)) => plan.skipped.push(skipped),
                // Going on lets a caller who fetches for us learn what all row groups lack at once.
                Err(error) if Supplied::is_pending(&error) => pending = Some(error),
                Err(error) => return Err(error),
            }
        }
        pending.map_or(Ok(plan), Err)
    }

    pub fn plan_group(&self, index: usize) -> Result<Planned> {
        match &self.filter {
            Some(filter) => (filter.plan)(self, filter, index),
            None => self
                .plan_rows(index, Vec::from([self.rows_in(index)]), None)
                .map(Ok),
        }
    }

    /// The rows that are asked for of a row group, counted from its start.
    pub fn rows_in(&self, index: usize) -> Range<u64> {
        self.file.metadata().row_groups()[index].own_rows(&self.rows)
    }

    /// Tries each layer of pruning, cheapest first, for as long as the filter's verdict is open.
    pub fn prune_group(&self, filter: &Filter, index: usize) -> Result<Planned> {
        let (mut pruner, mut by) = (
            Pruner::new(&self.file, filter, index, self.rows_in(index))?,
            None,
        );
        for layer in Pruning::ALL
            .into_iter()
            .filter(|&layer| self.pruning[layer as usize])
        {
            if pruner.verdict() == Verdict::Maybe {
                pruner.apply(*by.insert(layer))?;
            }
        }
        match pruner.verdict() {
            Verdict::Never => Ok(Err(SkippedRowGroup { index, by })),
            Verdict::Maybe => self
                .plan_rows(index, pruner.rows, Some(pruner.pages))
                .map(Ok),
            Verdict::Always => self.plan_rows(index, pruner.rows, None).map(Ok),
        }
    }

    /// Plans to read `rows`. If they are to be filtered, `tested` has those offset indexes of the filter's columns that
    /// have been read.
    fn plan_rows(
        &self,
        index: usize,
        rows: Vec<Range<u64>>,
        tested: Option<Vec<Option<Vec<PageLocation>>>>,
    ) -> Result<GroupPlan> {
        let (metadata, filtered) = (self.file.metadata(), tested.is_some());
        let group = &metadata.row_groups()[index];
        let wanted: u64 = rows.iter().map(|rows| rows.end - rows.start).sum();
        let (mut tested, every_page) = (tested.into_iter().flatten(), wanted == group.num_rows);
        let leaves = self.projection.leaves.len();
        let (mut chunks, mut ranges, mut partial) = (
            Vec::with_capacity(leaves),
            Vec::with_capacity(leaves),
            Vec::new(),
        );
        for Role { shape, .. } in self.roles(filtered) {
            let (leaf, blame) = (&metadata.leaves[shape.leaf], |error| {
                metadata.locate(error, index, shape.leaf)
            });
            let chunk = metadata
                .decode_part_of_chunk(index, shape.leaf, every_page)
                .map_err(blame)?;
            // Even a null fills a slot of the width that the schema declares.
            let width = Conversion::of(leaf).to;
            self.file
                .check_decoded("a value's size", width as u64)
                .map_err(blame)?;
            let values = chunk.num_values.max(group.num_rows) as f64 * width as f64;
            let (stored, count) = (chunk.uncompressed_size as f64, group.num_rows as f64);
            let payload = if leaf.physical == Physical::ByteArray {
                stored
            } else {
                0.0
            };
            let row_bytes = (values + payload) / count + 8.0 * f64::from(leaf.max_repetition_level);
            let (bytes, work) = (
                chunk.locate(metadata).map_err(blame)?,
                row_bytes + 4.0 * stored / count,
            );
            let dictionary = chunk
                .data_page_offset
                .unwrap_or(0)
                .saturating_sub(bytes.start);
            let held = dictionary
                .saturating_add(WINDOW)
                .min(chunk.uncompressed_size);
            chunks.push(ChunkPlan {
                outline: Outline::from(&chunk),
                pages: Vec::new(),
                row_bytes,
                work,
                held,
            });
            if every_page {
                ranges.push((bytes, shape.leaf));
            } else {
                partial.push((chunk, bytes, shape, tested.next().flatten()));
            }
        }
        let unindexed = partial.iter().filter(|(.., pages)| pages.is_none());
        let input = Gathered::new(
            &self.file,
            unindexed
                .filter_map(|(chunk, ..)| chunk.offset_index.clone())
                .collect(),
        );
        for ((chunk, mut bytes, shape, known), ChunkPlan { pages, .. }) in
            partial.into_iter().zip(&mut chunks)
        {
            let (leaf, is_plain) = (shape.leaf, shape.dictionary_is_ordered.is_none());
            *pages = match known {
                Some(pages) => pages,
                None => optional(metadata.offset_index(&input, &chunk, group.num_rows))?
                    .unwrap_or_default(),
            };
            if is_plain && !pages.is_empty() && is_past_dictionary(metadata, &chunk, pages, &rows) {
                bytes.start = pages[0].bytes.start;
            }
            let repeated = metadata.leaves[leaf].max_repetition_level > 0;
            add_ranges(bytes, pages, &rows, repeated, |range| {
                ranges.push((range, leaf))
            });
        }
        let decoded_bytes =
            (chunks.iter().map(|chunk| chunk.row_bytes).sum::<f64>() * wanted as f64) as u64;
        let ranges = merge(ranges, self.merge_gap);
        Ok(GroupPlan {
            summary: PlannedRowGroup {
                index,
                rows,
                filtered,
                ranges,
                decoded_bytes,
            },
            chunks,
        })
    }
}

/// A damaged index, bloom filter or statistic costs an optimisation, never the read. Only failing storage is an error.
pub(super) fn optional<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    result.or_else(|error| {
        if error.kind() == crate::ErrorKind::Io {
            Err(error)
        } else {
            Ok(None)
        }
    })
}

/// Whether `rows` lie in pages that the writer made after it had given up on the dictionary. Should one of them refer to
/// it after all, it is fetched then.
fn is_past_dictionary(
    metadata: &Metadata,
    chunk: &Chunk,
    pages: &[PageLocation],
    rows: &[Range<u64>],
) -> bool {
    let counts = metadata.page_counts_of(chunk).unwrap_or_default();
    let coded = counts
        .iter()
        .filter(|count| !count.dictionary_page && count.encoding.is_dictionary());
    let coded = coded.fold(0usize, |sum, count| {
        sum.saturating_add(count.count as usize)
    });
    coded > 0
        && pages
            .get(coded)
            .zip(rows.first())
            .is_some_and(|(plain, rows)| rows.start >= plain.rows.start)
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
        let end = (pages.partition_point(|page| page.rows.start < rows.end)
            + usize::from(repeated))
        .min(pages.len());
        add(pages[first].bytes.start..pages[end - 1].bytes.end);
    }
}

/// Sorts and merges `ranges`, each of which comes with its leaf.
pub(super) fn merge(mut ranges: Vec<(Range<u64>, usize)>, gap: Option<u64>) -> Vec<Range<u64>> {
    ranges.retain(|(range, _)| !range.is_empty());
    ranges.sort_unstable_by_key(|(range, _)| range.start);
    let (mut merged, mut last_leaf) = (Vec::<Range<u64>>::new(), 0);
    for (range, leaf) in ranges {
        let gap = gap.unwrap_or(if leaf.abs_diff(last_leaf) <= 1 {
            16 << 10
        } else {
            0
        });
        match merged.last_mut() {
            Some(last)
                if range.start < last.end
                    || range.start - last.end <= gap
                        && range.end - last.start <= LARGEST_REQUEST =>
            {
                last.end = last.end.max(range.end);
            }
            _ => merged.push(range),
        }
        last_leaf = leaf;
    }
    merged
}
