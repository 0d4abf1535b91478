//! Opens row groups as they come up, and early enough to keep threads busy.
//!
//! A large row group spreads its own work over the threads. Small ones cannot, as planning and joining are then much of
//! the work, so a *run* of them is read from start to end in one job.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::builder::Request;
use super::group::{GroupScan, Origin};
use crate::source::Storage;
use crate::tasks::{Crew, Task};
use crate::{Batch, Compression, Result};

/// The [work](Request::work) that is worth waking a thread for, and worth a run.
const WORTH_A_THREAD: f64 = 1.2e6;

/// Batches in file order.
pub(super) struct Groups {
    pub request: Arc<Request>,
    pub crew: Crew,
    /// Positions among the request's row groups.
    unopened: Range<usize>,
    parts: VecDeque<Part>,
}

enum Part {
    Ready(Result<(Batch, Origin)>),
    Group(Box<GroupScan>),
    Running(Task<Box<Groups>>),
    /// A run whose job has ended. If it filled a batch's budget, it has more to decode.
    Run(Box<Groups>),
}

impl Request {
    /// A guess, from the footer's totals, at the bytes that decoding the row group at this position goes through.
    /// A stored byte counts as `cost`.
    fn work(&self, position: usize, cost: f64) -> f64 {
        let metadata = self.file.metadata();
        let rows = self.rows_in(self.row_groups[position]);
        let stored = metadata.footer_offset as f64
            / metadata.num_rows() as f64
            / metadata.leaves.len() as f64;
        let leaves = self.projection.leaves.len() + usize::from(self.filter.is_some());
        (rows.end - rows.start) as f64 * leaves as f64 * (4.0 + cost * stored)
    }
}

impl Groups {
    pub fn new(request: Request) -> Groups {
        let unopened = 0..request.row_groups.len();
        let first = request.row_groups.first().filter(|_| request.threads != 1);
        let chunk = first.and_then(|&first| request.file.metadata().chunk(first, 0).ok());
        let cost = chunk
            .map_or(Compression::Uncompressed, |chunk| chunk.compression)
            .cost();
        let work: f64 = unopened
            .clone()
            .map(|position| request.work(position, cost))
            .sum();
        let crew = Crew::new(if work > WORTH_A_THREAD {
            request.threads
        } else {
            1
        });
        Groups {
            request: Arc::new(request),
            crew,
            unopened,
            parts: VecDeque::new(),
        }
    }

    /// Gives up all that is left.
    pub fn clear(&mut self) {
        (self.unopened, self.parts) = Default::default();
    }

    /// Whether to open more: if nothing is open, or if threads would otherwise run out of work.
    fn wants_more(&self) -> bool {
        let jobs = |part: &Part| {
            if let Part::Group(group) = part {
                group.jobs()
            } else {
                1
            }
        };
        let (threads, ahead) = (self.crew.threads(), self.parts.iter().skip(1).map(jobs));
        let next = self.unopened.start;
        let is_large =
            |position| self.request.work(position, 4.0) / 8.0 > self.request.batch_bytes as f64;
        match self.parts.back() {
            None => true,
            // A modest row group may be one page a chunk, as DuckDB's are, and then only the next has work to share.
            Some(Part::Group(group))
                if !group.is_winding_down() && (is_large(next - 1) || is_large(next)) =>
            {
                false
            }
            Some(_) => threads > 1 && ahead.sum::<usize>() < 2 * threads,
        }
    }

    /// The next small row groups, up to a run's worth. A run waits for its own bytes, so slow storage gets none.
    fn next_run(&self) -> Range<usize> {
        let (request, threads) = (&self.request, self.crew.threads());
        let is_local = !matches!(request.file.input().storage, Storage::Custom(_));
        let (mut run, mut work) = (self.unopened.start..self.unopened.start, 0.0);
        if is_local && threads > 1 && request.row_groups.len() >= 4 * threads {
            let is_small =
                |position| request.work(position, 4.0) <= request.batch_bytes as f64 / 2.0;
            while run.end < self.unopened.end && work < WORTH_A_THREAD / 2.0 && is_small(run.end) {
                (work, run.end) = (work + request.work(run.end, 4.0), run.end + 1);
            }
        }
        run
    }

    fn open_next(&mut self) {
        let (request, run) = (self.request.clone(), self.next_run());
        if run.is_empty() {
            let plan = request.plan_group(request.row_groups[run.start]);
            let start =
                |plan| Part::Group(Box::new(GroupScan::new(request, plan, self.crew.clone())));
            self.parts.extend(plan.map_or_else(
                |error| Some(Part::Ready(Err(error))),
                |plan| plan.ok().map(start),
            ));
            self.unopened.start += 1;
        } else {
            self.unopened.start = run.end;
            self.parts.push_back(Part::Running(
                self.crew.spawn(move || Groups::read_ahead(request, run)),
            ));
        }
    }

    fn read_ahead(request: Arc<Request>, unopened: Range<usize>) -> Box<Groups> {
        let mut run = Box::new(Groups {
            request,
            crew: Crew::new(1),
            unopened,
            parts: VecDeque::new(),
        });
        let (mut ready, mut memory) = (VecDeque::new(), 0);
        while memory < run.request.batch_bytes
            && let Some(next) = run.next()
        {
            memory = next
                .as_ref()
                .map_or(usize::MAX, |(batch, _)| memory + 512 + batch.memory_size());
            ready.push_back(Part::Ready(next));
        }
        ready.extend(run.parts.pop_front());
        run.parts = ready;
        run
    }

    pub fn next(&mut self) -> Option<Result<(Batch, Origin)>> {
        loop {
            while !self.unopened.is_empty() && self.wants_more() {
                self.open_next();
            }
            let (next, rest) = match self.parts.pop_front()? {
                Part::Ready(next) => return Some(next),
                Part::Group(mut group) => (group.next().transpose(), Part::Group(group)),
                Part::Run(mut run) => (run.next(), Part::Run(run)),
                Part::Running(task) => {
                    let mut run = task.join();
                    (run.next(), Part::Run(run))
                }
            };
            if next.is_some() {
                self.parts.push_front(rest);
                return next;
            }
        }
    }
}
