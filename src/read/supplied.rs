//! A source for callers who fetch bytes themselves, as async code does.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use super::plan::merge;
use crate::{Error, Result, Source};

/// How much of a file's end is asked for at first, in the hope that it holds the whole footer.
const TAIL: u64 = 64 << 10;

/// A [`Source`] that does no I/O: it holds the ranges that the caller has fetched and handed in, and says which others
/// it needs. So async code can read a file with any runtime or none. Clones share the bytes.
///
/// ```
/// use std::{io, ops::Range};
/// use lath::{Bytes, Reader, Supplied};
///
/// async fn count<F>(size: u64, fetch_all: &impl Fn(Vec<Range<u64>>) -> F) -> lath::Result<usize>
/// where
///     F: Future<Output = io::Result<Vec<Bytes>>>,
/// {
///     let store = Supplied::new(size);
///     let file = store.drive(fetch_all, || Reader::from_source(store.clone())).await?;
///     let scan = file.scan().filter(lath::col("fare").gt(50));
///     let plan = store.drive(fetch_all, || scan.clone().plan()).await?;
///     store.fetch(fetch_all, plan.ranges().collect()).await?;
///     Ok(store.drive(fetch_all, || scan.clone().read()).await?.num_rows())
/// }
/// ```
#[derive(Clone)]
pub struct Supplied {
    size: u64,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// By the offset of their first byte. No two overlap.
    pieces: BTreeMap<u64, Bytes>,
    /// What has been asked for or announced, and was not there.
    wanted: Vec<Range<u64>>,
}

impl State {
    /// The pieces that overlap `range`, each with its offset.
    #[inline]
    fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &Bytes)> {
        let first = self
            .pieces
            .range(..=range.start)
            .next_back()
            .map_or(range.start, |(&start, _)| start);
        let pieces = self
            .pieces
            .range(first..range.end.max(first))
            .map(|(&start, bytes)| (start, bytes));
        pieces.filter(move |(start, bytes)| start + bytes.len() as u64 > range.start)
    }

    #[inline]
    fn gaps(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let (mut gaps, mut at) = (Vec::new(), range.start);
        for (start, bytes) in self.overlapping(range.clone()) {
            gaps.extend((at < start).then_some(at..start));
            at = start + bytes.len() as u64;
        }
        gaps.extend((at < range.end).then_some(at..range.end));
        gaps
    }
}

impl Supplied {
    /// An empty store for a file of `size` bytes.
    #[inline]
    pub fn new(size: u64) -> Supplied {
        Supplied {
            size,
            state: Arc::default(),
        }
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands in the file's `bytes` from `offset` on.
    #[inline]
    pub fn insert(&self, offset: u64, bytes: Bytes) {
        let mut state = self.state();
        for gap in state.gaps(offset..offset.saturating_add(bytes.len() as u64).min(self.size)) {
            state.pieces.insert(
                gap.start,
                bytes.slice((gap.start - offset) as usize..(gap.end - offset) as usize),
            );
        }
    }

    /// Lets go of all bytes, say after each row group. A [`Reader`](crate::Reader) keeps its footer.
    #[inline]
    pub fn clear(&self) {
        *self.state() = State::default();
    }

    /// Whether `error` only says that bytes have yet to be handed in: see [`wanted`](Supplied::wanted).
    #[inline]
    pub fn is_pending(error: &Error) -> bool {
        error
            .io_error()
            .is_some_and(|cause| cause.kind() == io::ErrorKind::WouldBlock)
    }

    /// The ranges that calls have lacked, in order and with close ones merged. Hand them in, and call again.
    #[inline]
    pub fn wanted(&self) -> Vec<Range<u64>> {
        let wanted = self.state().wanted.clone();
        self.missing(wanted)
    }

    #[inline]
    fn missing(&self, ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
        let state = self.state();
        merge(
            ranges
                .into_iter()
                .flat_map(|range| state.gaps(range))
                .map(|gap| (gap, 0))
                .collect(),
            Some(4 << 10),
        )
    }

    /// Has `fetch` get those parts of `ranges` that are not here yet. It returns the bytes of each range that it is
    /// given, and may fetch them all at once.
    pub async fn fetch<F>(
        &self,
        fetch: impl FnOnce(Vec<Range<u64>>) -> F,
        ranges: Vec<Range<u64>>,
    ) -> Result<()>
    where
        F: Future<Output = io::Result<Vec<Bytes>>>,
    {
        let ranges = self.missing(ranges);
        let fetched = if ranges.is_empty() {
            Vec::new()
        } else {
            fetch(ranges.clone()).await?
        };
        let sound = ranges
            .iter()
            .map(|range| range.end - range.start)
            .eq(fetched.iter().map(|bytes| bytes.len() as u64));
        ensure!(
            sound,
            Io,
            "the bytes that were fetched differ in length from the ranges that were asked for"
        );
        ranges
            .into_iter()
            .zip(fetched)
            .for_each(|(range, bytes)| self.insert(range.start, bytes));
        Ok(())
    }

    /// Calls `work`, which reads from this store, until it lacks nothing. In between, `fetch` gets what it lacked.
    pub async fn drive<T, F>(
        &self,
        mut fetch: impl FnMut(Vec<Range<u64>>) -> F,
        mut work: impl FnMut() -> Result<T>,
    ) -> Result<T>
    where
        F: Future<Output = io::Result<Vec<Bytes>>>,
    {
        loop {
            self.state().wanted.clear();
            let wanted = match work() {
                Err(error) if Supplied::is_pending(&error) => Some(self.wanted())
                    .filter(|ranges| !ranges.is_empty())
                    .ok_or(error)?,
                outcome => return outcome,
            };
            self.fetch(&mut fetch, wanted).await?;
        }
    }
}

impl Source for Supplied {
    #[inline]
    fn size(&self) -> u64 {
        self.size
    }

    #[inline]
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let mut state = self.state();
        if !state.gaps(range.clone()).is_empty() {
            let start = if range.end == self.size {
                range.start.min(self.size.saturating_sub(TAIL))
            } else {
                range.start
            };
            state.wanted.push(start..range.end);
            return Err(io::Error::new(
                io::ErrorKind::WouldBlock,
                format!("bytes {range:?} have not been handed in"),
            ));
        }
        let part = |(start, bytes): (u64, &Bytes)| {
            bytes.slice(
                range.start.saturating_sub(start) as usize
                    ..(range.end - start).min(bytes.len() as u64) as usize,
            )
        };
        let mut parts: Vec<Bytes> = state.overlapping(range.clone()).map(part).collect();
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            parts.concat().into()
        })
    }

    #[inline]
    fn will_read(&self, ranges: &[Range<u64>]) {
        let mut state = self.state();
        let gaps: Vec<Range<u64>> = ranges
            .iter()
            .flat_map(|range| state.gaps(range.clone()))
            .collect();
        state.wanted.extend(gaps);
    }
}

impl std::fmt::Debug for Supplied {
    #[inline]
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Supplied")
            .field("size", &self.size)
            .finish_non_exhaustive()
    }
}
