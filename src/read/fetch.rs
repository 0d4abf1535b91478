//! Fetches the planned bytes of a row group, in requests that suit the storage.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;

use super::Reader;
use crate::source::{Input, Storage};
use crate::{Result, Source};

/// The most that is asked of a caller's storage at once, unless one page is larger.
pub(super) const LARGEST_REQUEST: u64 = 4 << 20;

/// A chunk of a file on disk that is smaller than this shares a read with its neighbours, as a system call costs more.
const SMALL_CHUNK: u64 = 8 << 10;
const BLOCK: u64 = 64 << 10;

pub(crate) struct Fetcher {
    pub file: Reader,
    ranges: Vec<Range<u64>>,
    /// For a caller's storage, and for indexes: the bytes of each small range, once it is fetched.
    fetched: Vec<Mutex<Option<Bytes>>>,
    /// For a file on disk: the blocks that small chunks have been read from, in the order of where they start.
    blocks: Mutex<Vec<(u64, Bytes)>>,
}

impl Fetcher {
    /// `ranges` are in order and do not overlap.
    pub fn new(file: Reader, ranges: Vec<Range<u64>>) -> Fetcher {
        let mut fetched = Vec::new();
        if let Storage::Custom(source) = &file.input().storage {
            source.will_read(&ranges);
            fetched.resize_with(ranges.len(), Mutex::default);
        }
        Fetcher {
            file,
            ranges,
            fetched,
            blocks: Mutex::default(),
        }
    }

    /// The position of the planned range that holds the byte `at`.
    pub fn planned(&self, at: u64) -> Option<usize> {
        let index = self.ranges.partition_point(|range| range.end <= at);
        self.ranges
            .get(index)
            .is_some_and(|range| range.start <= at)
            .then_some(index)
    }

    /// The bytes of a whole `chunk`, if it is small and lies within one block of a file on disk.
    pub fn small_chunk(&self, chunk: &Range<u64>) -> Result<Option<Bytes>> {
        let small = chunk.end - chunk.start < SMALL_CHUNK
            && matches!(self.file.input().storage, Storage::File(_));
        let Some(range) = self
            .planned(chunk.start)
            .filter(|_| small)
            .map(|index| &self.ranges[index])
        else {
            return Ok(None);
        };
        let start = chunk.start - (chunk.start - range.start) % BLOCK;
        let end = range.end.min(start + BLOCK);
        if chunk.end > end {
            return Ok(None);
        }
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let index = blocks.partition_point(|block| block.0 < start);
        if blocks.get(index).is_none_or(|block| block.0 != start) {
            blocks.insert(index, (start, self.file.input().read(start..end)?));
        }
        Ok(Some(blocks[index].1.slice(
            (chunk.start - start) as usize..(chunk.end - start) as usize,
        )))
    }

    /// The bytes from the start of `needed` to its end at least, of which the first are `known`. A file on disk is read
    /// on to `ahead`; other storage as far as suits it. Nothing that is not needed lies outside the plan.
    pub fn read(&self, known: &[u8], needed: Range<u64>, ahead: u64) -> Result<Bytes> {
        let input = self.file.input();
        let Some(index) = self
            .planned(needed.start)
            .filter(|&index| needed.end <= self.ranges[index].end)
        else {
            return input.read_rest(known, needed);
        };
        let range = &self.ranges[index];
        let end = match input.storage {
            Storage::Memory(_) => range.end,
            Storage::File(_) if self.fetched.is_empty() => ahead,
            _ if range.end - range.start > LARGEST_REQUEST => needed.start + LARGEST_REQUEST,
            _ => {
                let mut fetched = self.fetched[index]
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner);
                let bytes = match &mut *fetched {
                    Some(bytes) => bytes,
                    empty => empty.insert(input.read(range.clone())?),
                };
                return Ok(bytes.slice((needed.start - range.start) as usize..));
            }
        };
        input.read_rest(known, needed.start..end.clamp(needed.end, range.end))
    }
}

/// A file from which some small ranges, such as indexes, are about to be read. Those that lie close together are
/// read at once, and a caller's storage is told of them all.
pub(super) struct Gathered<'a>(&'a Input, Option<Input>);

impl<'a> Gathered<'a> {
    pub fn new(file: &'a Reader, mut ranges: Vec<Range<u64>>) -> Gathered<'a> {
        let input = file.input();
        ranges
            .retain(|range| range.end <= input.size && range.end - range.start <= LARGEST_REQUEST);
        let fewest = match input.storage {
            Storage::Memory(_) => usize::MAX,
            Storage::File(_) => 3,
            Storage::Custom(_) => 1,
        };
        let gathered = (ranges.len() >= fewest).then(|| {
            let ranges =
                super::plan::merge(ranges.into_iter().map(|range| (range, 0)).collect(), None);
            let mut fetcher = Fetcher::new(file.clone(), ranges);
            fetcher
                .fetched
                .resize_with(fetcher.ranges.len(), Mutex::default);
            Input::from_source(Box::new(fetcher))
        });
        Gathered(input, gathered)
    }
}

impl std::ops::Deref for Gathered<'_> {
    type Target = Input;

    fn deref(&self) -> &Input {
        self.1.as_ref().unwrap_or(self.0)
    }
}

impl Source for Fetcher {
    fn size(&self) -> u64 {
        self.file.input().size
    }

    fn read(&self, range: Range<u64>) -> std::io::Result<Bytes> {
        Ok(self
            .read(&[], range.clone(), range.end)?
            .slice(..(range.end - range.start) as usize))
    }
}
