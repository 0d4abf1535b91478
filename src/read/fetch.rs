//! Fetches the planned bytes of a row group, in requests that suit the storage.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;

use super::Reader;
use crate::Result;
use crate::source::Storage;

/// The most that is asked of a caller's storage at once, unless one page is larger.
pub(super) const LARGEST_REQUEST: u64 = 4 << 20;

pub(crate) struct Fetcher {
    pub file: Reader,
    ranges: Vec<Range<u64>>,
    /// For a caller's storage: the bytes of each small range, which several chunks may share, once it is fetched.
    fetched: Vec<Mutex<Option<Bytes>>>,
}

impl Fetcher {
    /// `ranges` are in order and do not overlap.
    pub fn new(file: Reader, ranges: Vec<Range<u64>>) -> Fetcher {
        let mut fetched = Vec::new();
        if let Storage::Custom(source) = &file.input().storage {
            source.will_read(&ranges);
            fetched.resize_with(ranges.len(), Mutex::default);
        }
        Fetcher { file, ranges, fetched }
    }

    /// The position of the planned range that holds the byte `at`.
    pub fn planned(&self, at: u64) -> Option<usize> {
        let index = self.ranges.partition_point(|range| range.end <= at);
        self.ranges.get(index).is_some_and(|range| range.start <= at).then_some(index)
    }

    /// The bytes from the start of `needed` to its end at least, of which the first are `known`. A file on disk is read
    /// on to `ahead`; other storage as far as suits it. Nothing that is not needed lies outside the plan.
    pub fn read(&self, known: &[u8], needed: Range<u64>, ahead: u64) -> Result<Bytes> {
        let input = self.file.input();
        let Some(index) = self.planned(needed.start).filter(|&index| needed.end <= self.ranges[index].end) else {
            return input.read_rest(known, needed);
        };
        let range = &self.ranges[index];
        let end = match input.storage {
            Storage::Memory(_) => range.end,
            Storage::File(_) => ahead,
            Storage::Custom(_) if range.end - range.start > LARGEST_REQUEST => needed.start + LARGEST_REQUEST,
            Storage::Custom(_) => {
                let mut fetched = self.fetched[index].lock().unwrap_or_else(PoisonError::into_inner);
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
