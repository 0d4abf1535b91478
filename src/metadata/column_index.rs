//! The bounds and null counts of each data page of a chunk.

use std::ops::Range;

use bytes::Bytes;

use super::statistics::Trust;
use super::writers::Extent;
use super::{Bound, Chunk, Metadata, PageLocation, Statistics};
use crate::source::Input;
use crate::thrift::{BINARY, BOOL, Decoder, I32, I64, LIST, read_struct};
use crate::{Leaf, Result};

/// The [`Statistics`] of each data page of a chunk, in the order of its [`PageLocation`]s.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnIndex {
    /// The order that the writer claims for the pages' bounds.
    pub boundary_order: BoundaryOrder,
    leaf: Leaf,
    trust: Trust,
    bytes: Bytes,
    null_pages: Vec<bool>,
    /// Where in `bytes` each page's minimum lies, and each page's maximum.
    bounds: [Vec<Range<u32>>; 2],
    null_counts: Vec<u64>,
    nan_counts: Vec<u64>,
}

/// How the minimums of a chunk's pages follow each other, and their maximums too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BoundaryOrder {
    /// In no order.
    Unordered,
    /// They never fall.
    Ascending,
    /// They never rise.
    Descending,
}

impl ColumnIndex {
    /// The number of data pages.
    pub fn len(&self) -> usize {
        self.null_pages.len()
    }

    /// Whether there are no pages.
    pub fn is_empty(&self) -> bool {
        self.null_pages.is_empty()
    }

    /// The statistics of one page. Panics if `page` is out of range.
    pub fn page(&self, page: usize) -> Statistics {
        let all_null = self.null_pages[page];
        let [min, max] = self.bounds.each_ref().map(|spans| {
            let span = spans[page].start as usize..spans[page].end as usize;
            (!all_null).then(|| Bound::new(&self.leaf, self.bytes.slice(span), None))
        });
        let (null_count, nan_count) = (
            self.null_counts.get(page).copied(),
            self.nan_counts.get(page).copied(),
        );
        Statistics {
            min,
            max,
            null_count,
            nan_count,
            all_null,
            ..Statistics::default()
        }
        .judged(self.trust)
    }

    /// Fails if the index contradicts itself, the schema or the offset index.
    fn check(&self, locations: Option<&[PageLocation]>) -> Result<()> {
        let pages = self.len();
        let counted = [&self.null_counts, &self.nan_counts]
            .iter()
            .all(|counts| counts.is_empty() || counts.len() == pages);
        let bounded = self.bounds.iter().all(|spans| spans.len() == pages);
        ensure!(
            counted && bounded,
            Corrupt,
            "the lists of the column index differ in length"
        );
        let located = locations.map_or(pages, <[_]>::len);
        ensure!(
            located == pages,
            Corrupt,
            "the column index has {pages} pages, and the offset index {located}"
        );
        let flat = locations.filter(|_| self.leaf.max_repetition_level == 0);
        for (page, &all_null) in self.null_pages.iter().enumerate() {
            let rows = flat.map(|locations| locations[page].rows.end - locations[page].rows.start);
            let agrees = match (self.null_counts.get(page), rows) {
                (Some(&nulls), Some(rows)) => nulls <= rows && all_null == (nulls == rows),
                // Polars does not count an empty list as a null.
                (nulls, _) => !all_null || nulls != Some(&0) || self.leaf.max_repetition_level > 0,
            };
            if !agrees || (all_null && self.leaf.max_definition_level == 0) {
                return Err(error!(
                    Corrupt,
                    "the column index contradicts itself on the page's nulls"
                )
                .in_page(page));
            }
        }
        Ok(())
    }
}

fn read_count(thrift: &mut Decoder<'_>) -> Result<u64> {
    thrift
        .i64()?
        .try_into()
        .map_err(|_| error!(Corrupt, "a count in the column index is negative"))
}

fn read_span(thrift: &mut Decoder<'_>) -> Result<Range<u32>> {
    let len = thrift.binary()?.len();
    Ok((thrift.position() - len) as u32..thrift.position() as u32)
}

impl Metadata {
    /// The chunk's column index, if it has one. It is checked against the `locations` of its pages, if those are known.
    pub(crate) fn column_index(
        &self,
        input: &Input,
        chunk: &Chunk,
        leaf: usize,
        locations: Option<&[PageLocation]>,
    ) -> Result<Option<ColumnIndex>> {
        let Some(range) = chunk.column_index.clone() else {
            return Ok(None);
        };
        let bytes = self.read_index(input, range)?;
        let mut index = ColumnIndex {
            boundary_order: BoundaryOrder::Unordered,
            leaf: self.leaves[leaf].clone(),
            trust: self.trust(leaf, Extent::Page, false),
            bytes: bytes.clone(),
            null_pages: Vec::new(),
            bounds: Default::default(),
            null_counts: Vec::new(),
            nan_counts: Vec::new(),
        };
        let mut thrift = Decoder::new(&bytes, self.limits.depth);
        read_struct!(thrift, {
            (1, LIST) => index.null_pages = thrift.collect(BOOL, Decoder::bool_element)?,
            (id @ (2 | 3), LIST) => index.bounds[id as usize - 2] = thrift.collect(BINARY, read_span)?,
            (4, I32) => index.boundary_order = match thrift.i32()? {
                1 => BoundaryOrder::Ascending,
                2 => BoundaryOrder::Descending,
                _ => BoundaryOrder::Unordered,
            },
            (5, LIST) => index.null_counts = thrift.collect(I64, read_count)?,
            (8, LIST) => index.nan_counts = thrift.collect(I64, read_count)?,
        });
        index.check(locations).map(|()| Some(index))
    }
}
