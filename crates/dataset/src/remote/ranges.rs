//! Serves a Parquet reader from a remote object: the end in one request, and planned ranges before they are asked for.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use lath::{Bytes, Error, Reader, ReaderBuilder, Result, Source};

use super::engine::{Task, lock};
use super::{BLOCK, Remote};

/// The most that one file fetches ahead of its reader.
const BUDGET: u64 = 64 << 20;
/// How many row groups' ranges are remembered. A scan has only a few open at once.
const KEPT_PLANS: usize = 64;

type Fetch = Arc<Task<Bytes>>;

impl Remote {
    pub(super) fn open(self, name: &str, settings: ReaderBuilder) -> Result<Reader> {
        let tail = self
            .tail()
            .map_err(|fault| Error::from(fault).in_file(name))?;
        let unpacked = self.unpacked(&tail);
        if let Some(file) = unpacked.map_err(|error| error.in_file(name))? {
            return settings.from_file(file, name);
        }
        let (size, tail_start) = (self.object.size, self.object.size - tail.len() as u64);
        let (blocks, waiting, plans) = Default::default();
        let ahead = Mutex::new(Ahead {
            remote: self,
            tail_start,
            blocks,
            held: 0,
            started: 0,
            waiting,
            plans,
        });
        settings.from_source(Ranges {
            name: name.to_owned(),
            size,
            tail,
            ahead,
        })
    }
}

struct Ranges {
    name: String,
    size: u64,
    tail: Bytes,
    ahead: Mutex<Ahead>,
}

impl Source for Ranges {
    fn size(&self) -> u64 {
        self.size
    }

    fn name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn will_read(&self, ranges: &[Range<u64>]) {
        lock(&self.ahead).plan(ranges);
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let within = |start: u64, bytes: Bytes| {
            let offset = |at: u64| at.saturating_sub(start).min(bytes.len() as u64) as usize;
            bytes.slice(offset(range.start)..offset(range.end))
        };
        let (fetches, mut parts) = (lock(&self.ahead).take(range.clone()), Vec::new());
        for (start, fetch) in fetches {
            parts.push(within(start, fetch.wait()?));
        }
        parts.push(within(
            self.size - self.tail.len() as u64,
            self.tail.clone(),
        ));
        parts.retain(|part| !part.is_empty());
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            parts.concat().into()
        })
    }
}

/// The parts of a file before its tail that are fetched or on their way, and not yet read to their end.
struct Ahead {
    remote: Remote,
    tail_start: u64,
    /// By where they start. They do not overlap.
    blocks: BTreeMap<u64, Block>,
    /// Their size in all.
    held: u64,
    started: u64,
    /// The start and end of each planned range's first block, while the budget has no room for it.
    waiting: BTreeMap<u64, u64>,
    /// The newest is first.
    plans: VecDeque<Vec<Range<u64>>>,
}

struct Block {
    end: u64,
    /// How many were started before it.
    serial: u64,
    fetch: Fetch,
}

impl Ahead {
    fn plan(&mut self, ranges: &[Range<u64>]) {
        // A filter or a limit leaves blocks that are never read.
        if self.held > BUDGET / 2 {
            let mut by_age: Vec<_> = self
                .blocks
                .iter()
                .map(|(&start, block)| (block.serial, start))
                .collect();
            by_age.sort_unstable();
            for (_, start) in by_age {
                if self.held > BUDGET / 2 {
                    self.release(start);
                }
            }
        }
        self.plans.truncate(KEPT_PLANS);
        self.plans.push_front(ranges.to_vec());
        self.waiting = ranges
            .iter()
            .map(|range| (range.start, range.end.min(range.start + BLOCK)))
            .collect();
        self.start_waiting();
    }

    /// The fetches that cover `range` up to the tail, each with where it starts.
    fn take(&mut self, range: Range<u64>) -> Vec<(u64, Fetch)> {
        let planned = self.plans.iter().find_map(|ranges| {
            let planned =
                ranges.get(ranges.partition_point(|planned| planned.end <= range.start))?;
            (planned.start <= range.start).then(|| planned.start..planned.end.max(range.end))
        });
        let planned = planned.unwrap_or(range.clone());
        self.waiting.remove(&planned.start);
        let fetches = self.cover(range.clone(), planned.end, u64::MAX);
        let passed = self
            .blocks
            .range(planned.start..range.end)
            .filter(|(_, block)| block.end <= range.end);
        passed
            .map(|(&start, _)| start)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|start| self.release(start));
        self.start_waiting();
        // The further a reader has come, the likelier it is to go on.
        let lead = (range.start - planned.start)
            .saturating_mul(2)
            .min(BUDGET / 2);
        self.cover(
            range.end..planned.end.min(range.end.saturating_add(lead)),
            planned.end,
            BUDGET,
        );
        fetches
    }

    fn start_waiting(&mut self) {
        while self.held < BUDGET
            && let Some((start, end)) = self.waiting.pop_first()
        {
            self.cover(start..end, end, BUDGET);
        }
    }

    /// The blocks that cover `range`. Missing ones are started while `budget` has room, and may reach on to `limit`.
    fn cover(&mut self, range: Range<u64>, limit: u64, budget: u64) -> Vec<(u64, Fetch)> {
        let (mut at, mut fetches) = (range.start, Vec::new());
        while at < range.end.min(self.tail_start) {
            if let Some((&start, block)) = self
                .blocks
                .range(..=at)
                .next_back()
                .filter(|(_, block)| block.end > at)
            {
                fetches.push((start, block.fetch.clone()));
                at = block.end;
            } else if self.held < budget {
                let next = self
                    .blocks
                    .range(at..)
                    .next()
                    .map_or(self.tail_start, |(&start, _)| start);
                let end = at.saturating_add(BLOCK).min(limit).min(next);
                self.blocks.insert(
                    at,
                    Block {
                        end,
                        serial: self.started,
                        fetch: Arc::new(self.remote.fetch(at..end)),
                    },
                );
                (self.held, self.started) = (self.held + (end - at), self.started + 1);
            } else {
                break;
            }
        }
        fetches
    }

    fn release(&mut self, start: u64) {
        self.held -= self
            .blocks
            .remove(&start)
            .map_or(0, |block| block.end - start);
    }
}
