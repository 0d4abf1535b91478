//! Checks that chunks, indexes and bloom filters lie in the file's data, and apart from each other.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::ops::Range;

use super::log::{Log, require};
use crate::{Chunk, Error, Reader};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Pages,
    OffsetIndex,
    ColumnIndex,
    BloomFilter,
}

impl Display for Part {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["chunk", "offset index", "column index", "bloom filter"][*self as usize])
    }
}

/// The parts that are not to be read, by row group and leaf. The rest lie apart, so no byte is checked twice.
pub(super) type Misplaced = HashSet<(usize, usize, Part)>;

#[inline]
pub(super) fn check(log: &mut Log) -> Misplaced {
    let file = log.file.clone();
    let (metadata, mut parts) = (file.metadata(), Vec::new());
    // The offsets of an empty row group can be anything, and no reader follows them.
    let groups = metadata.row_groups().iter().enumerate();
    for (row_group, group) in groups
        .filter(|(_, group)| group.num_rows > 0 && group.chunks.len() == metadata.leaves().len())
    {
        for leaf in 0..group.chunks.len() {
            let chunk = metadata
                .decode_chunk(row_group, leaf)
                .ok()
                .filter(|chunk| !chunk.external);
            let ranges = chunk.iter().flat_map(|chunk| ranges(&file, chunk));
            parts.extend(ranges.map(|(part, range)| (range, (row_group, leaf, part))));
        }
    }
    parts.sort_by_key(|(range, _)| range.start);

    let (mut misplaced, mut before, data_end) = (Misplaced::new(), None, metadata.footer_offset);
    for (Range { start, end }, id @ (row_group, leaf, part)) in parts {
        if log.has_stopped() {
            break;
        }
        let (mut at, here) = (log.at(row_group, leaf), |error: Error| error.at_byte(start));
        let inside = start >= 4 && start < end && end <= data_end;
        let sound = require!(
            (at, here),
            inside,
            Error,
            "the {part} takes bytes {start}..{end}, but the data is 4..{data_end}"
        ) && before.is_none_or(
            |(before_end, (row_group, leaf, other)): (u64, (usize, usize, Part))| {
                let name = || metadata.leaves()[leaf].name();
                require!(
                    (at, here),
                    start >= before_end,
                    Error,
                    "the {part} overlaps the {other} of {:?} in row group {row_group}",
                    name()
                )
            },
        );
        if sound {
            before = Some((end, id));
        } else {
            misplaced.insert(id);
        }
    }
    misplaced
}

#[inline]
fn ranges(file: &Reader, chunk: &Chunk) -> impl Iterator<Item = (Part, Range<u64>)> + use<> {
    // Without a stated length, only its header tells where a bloom filter ends. A bad header is reported later.
    let by_header = || {
        file.metadata()
            .bloom_bitset(file.input(), chunk)
            .ok()
            .flatten()
            .map(|bits| bits.end)
    };
    let bloom = |start: u64| {
        start
            ..chunk
                .bloom_filter_length
                .map(|len| start + len)
                .or_else(by_header)
                .unwrap_or(start + 1)
    };
    let parts = [
        (Part::Pages, Some(chunk.byte_range())),
        (Part::OffsetIndex, chunk.offset_index.clone()),
        (Part::ColumnIndex, chunk.column_index.clone()),
        (Part::BloomFilter, chunk.bloom_filter_offset.map(bloom)),
    ];
    parts
        .into_iter()
        .filter_map(|(part, range)| Some((part, range?)))
}
