//! Reads what a chunk claims about its values, and checks that the claims agree with each other.

use super::layout::{Misplaced, Part};
use super::log::{At, require};
use crate::value::key::Domain;
use crate::{BoundaryOrder, Chunk, ColumnIndex, ColumnOrder, Distrust, Error, ErrorKind};
use crate::{PageLocation, Severity, SizeStatistics, Statistics};

/// Those claims of a chunk that are sound enough to be held against its data.
pub(super) struct Claims {
    pub chunk: Chunk,
    pub statistics: Statistics,
    pub sizes: SizeStatistics,
    pub locations: Option<Vec<PageLocation>>,
    pub column_index: Option<ColumnIndex>,
    pub has_bloom_filter: bool,
}

impl Claims {
    /// `None` if the chunk has no pages that can be read.
    #[inline]
    pub fn read(at: &mut At<'_>, misplaced: &Misplaced) -> Option<Claims> {
        if at.log.has_stopped() {
            return None;
        }
        let chunk =
            super::footer::check_chunk(at).filter(|chunk| !chunk.external && at.rows() > 0)?;
        let (file, row_group, leaf) = (at.log.file.clone(), at.row_group, at.leaf);
        let (metadata, input, in_place) = (file.metadata(), file.input(), |part| {
            !misplaced.contains(&(row_group, leaf, part))
        });

        let mut statistics = at
            .ok(metadata.statistics_of(&chunk, leaf))
            .unwrap_or_default();
        check_bounds(at, &statistics, &|error| error);
        let most_nulls = if at.leaf().max_definition_level > 0 {
            chunk.num_values
        } else {
            0
        };
        if let Some(nulls) = statistics.null_count.take_if(|nulls| *nulls > most_nulls) {
            at.add(
                Severity::Error,
                error!(
                    Corrupt,
                    "the statistics count {nulls} nulls where {most_nulls} can be"
                ),
            );
        }
        let sizes = at
            .ok(metadata.size_statistics(row_group, leaf))
            .unwrap_or_default();
        at.ok(metadata.geospatial_statistics(row_group, leaf));

        let (mut locations, mut column_index) = (None, None);
        if in_place(Part::OffsetIndex) && in_place(Part::Pages) {
            locations = at
                .ok(metadata.offset_index_with(input, &chunk, at.rows(), 0))
                .flatten();
            // parquet-cpp writes an empty page now and then in a list, and indexes it.
            let all_filled = locations.iter().flatten().all(|page| !page.rows.is_empty());
            require!(
                at,
                all_filled,
                Warning,
                "the offset index lists a page with no rows"
            );
        }
        if in_place(Part::ColumnIndex) {
            column_index = at
                .ok(metadata.column_index(input, &chunk, leaf, locations.as_deref()))
                .flatten();
        }
        if let Some(index) = &column_index {
            require!(
                at,
                chunk.offset_index.is_some(),
                Warning,
                "the column index is of no use without an offset index"
            );
            check_column_index(at, index);
        }
        let has_bloom_filter = in_place(Part::BloomFilter)
            && metadata
                .bloom_bitset(input, &chunk)
                .map(|bits| bits.is_some())
                .unwrap_or_else(|error| {
                    // Readers pass over a kind of filter that they do not know.
                    at.add(
                        if error.kind() == ErrorKind::Unsupported {
                            Severity::Warning
                        } else {
                            Severity::Error
                        },
                        error,
                    );
                    false
                });
        in_place(Part::Pages).then_some(Claims {
            chunk,
            statistics,
            sizes,
            locations,
            column_index,
            has_bloom_filter,
        })
    }
}

#[inline]
fn check_bounds(at: &mut At<'_>, statistics: &Statistics, here: &dyn Fn(Error) -> Error) {
    let (distrust, ty) = (statistics.distrust, at.leaf().ty.clone());
    require!(
        (at, here),
        distrust != Some(Distrust::Malformed),
        Error,
        "a bound in the statistics is no value of type {ty}"
    );
    require!(
        (at, here),
        distrust != Some(Distrust::Inverted),
        Error,
        "the minimum in the statistics is above the maximum"
    );
    // Old writers let NaN into the bounds, and the format now tells readers to ignore such a bound.
    let total_order =
        at.log.file.metadata().column_order(at.leaf) == Some(ColumnOrder::Ieee754Total);
    let nan = Domain::of(&ty).nan().filter(|_| !total_order);
    let has_nan = nan.is_some()
        && statistics
            .min
            .iter()
            .chain(&statistics.max)
            .any(|bound| bound.key() == nan);
    require!(
        (at, here),
        !has_nan,
        Warning,
        "a bound in the statistics is NaN"
    );
}

/// Readers search the bounds by halving if the index says that they are in order.
#[inline]
fn check_column_index(at: &mut At<'_>, index: &ColumnIndex) {
    let (mut order, mut before) = (index.boundary_order, Statistics::default());
    for page in 0..index.len() {
        let (statistics, here) = (index.page(page), |error: Error| error.in_page(page));
        check_bounds(at, &statistics, &here);
        let (Some(min), Some(max)) = statistics.claimed_keys() else {
            continue;
        };
        if let (Some(last_min), Some(last_max)) = before.claimed_keys() {
            let in_order = match order {
                BoundaryOrder::Ascending => last_min <= min && last_max <= max,
                BoundaryOrder::Descending => last_min >= min && last_max >= max,
                BoundaryOrder::Unordered => true,
            };
            if !require!(
                (at, here),
                in_order,
                Error,
                "the page's bounds break the order that the column index claims"
            ) {
                order = BoundaryOrder::Unordered;
            }
        }
        before = statistics;
    }
}
