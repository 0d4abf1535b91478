//! Scans one row group, with its leaves spread over *lanes* that decode a *round* of stripes at a time.
//!
//! Each lane has at most one job, which starts as soon as its last result is taken. So threads work one round ahead of
//! the caller, and no further. With a filter, the sieve makes each round, one job ahead of the lanes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::assemble::next_batch;
use super::builder::Request;
use super::fetch::Fetcher;
use super::lane::{Chunks, Readers, Round};
use super::leaf::LeafReader;
use super::plan::GroupPlan;
use super::sieve::Sieve;
use super::stripe::{Piece, Stripe, Stripes};
use crate::tasks::{Crew, Task};
use crate::{Batch, Bitmap, Error, Result};

/// The decoded bytes that make a job worth handing to another thread.
const JOB_BYTES: f64 = 512e3;

#[derive(Default)]
struct Lane {
    /// The positions of its leaves in the projection.
    outputs: Vec<usize>,
    /// Its part of the row group's work.
    share: f64,
    /// The number of the next round that it will take.
    round: usize,
    idle: Option<Readers>,
    busy: Option<Task<Readers>>,
}

pub(super) struct GroupScan {
    index: usize,
    request: Arc<Request>,
    chunks: Arc<Chunks>,
    stripes: Stripes,
    round_len: usize,
    sieve: Option<Task<(Sieve, Result<()>)>>,
    /// The sieve's error, which waits until the rows before it have been returned.
    failure: Option<Error>,
    /// The rounds that some lane has yet to take, and the number of the first.
    rounds: VecDeque<Round>,
    first_round: usize,
    /// The stripes of those rounds from that of the last batch on, and which wanted rows of the first that batch held.
    pending: VecDeque<Stripe>,
    returned: Range<usize>,
    lanes: Vec<Lane>,
    /// For each leaf of the projection: the piece that is being used, and those after it.
    current: Vec<Option<Piece>>,
    ready: Vec<VecDeque<Result<Piece>>>,
}

impl GroupScan {
    pub fn new(request: Arc<Request>, plan: GroupPlan, crew: Crew) -> GroupScan {
        let GroupPlan { summary, chunks } = plan;
        let (leaves, threads) = (request.projection.leaves.len(), crew.threads());
        // The sum of no floats is -0.0, by which no row would fit.
        let row_bytes = chunks
            .iter()
            .map(|chunk| chunk.row_bytes)
            .sum::<f64>()
            .abs();
        let fitting = (request.stripe_bytes as f64 / row_bytes) as usize;
        let stripe_rows = request.batch_rows.min(if fitting > 64 {
            fitting & !63
        } else {
            fitting.max(1)
        });
        let fetched: u64 = summary
            .ranges
            .iter()
            .map(|range| range.end - range.start)
            .sum();
        let cost = chunks
            .first()
            .map_or(0.0, |chunk| chunk.outline.compression.cost());
        let jobs = ((summary.decoded_bytes as f64 + cost * fetched as f64) / JOB_BYTES) as usize;
        let lanes = if threads == 1 {
            1
        } else {
            jobs.clamp(1, 4 * threads)
        }
        .min(leaves.max(1));
        // A chunk is quickest finished at once, while it is in the cache. That costs no memory if the batches are kept
        // anyway, or if the chunks are so short that they take no more decoded than open.
        let held = chunks
            .iter()
            .fold(0u64, |sum, chunk| sum.saturating_add(chunk.held));
        let free = if request.whole {
            u64::MAX
        } else {
            held.saturating_add(held / 4)
        };
        let round_bytes = match threads {
            _ if summary.decoded_bytes <= free.min(request.file.decoded_limit() / 8) => {
                f64::INFINITY
            }
            1 => 0.0,
            _ => (lanes as f64 * JOB_BYTES).min(request.batch_bytes as f64),
        };
        let rows = request.file.metadata().row_groups()[summary.index].num_rows;
        let (fetcher, total_work) = (
            Fetcher::new(request.file.clone(), summary.ranges).into(),
            chunks.iter().map(|plan| plan.work).sum(),
        );
        let mut group = GroupScan {
            index: summary.index,
            stripes: Stripes::new(summary.rows, stripe_rows),
            round_len: ((round_bytes / row_bytes) as usize / stripe_rows).clamp(1, 256),
            sieve: None,
            failure: None,
            rounds: VecDeque::new(),
            first_round: 0,
            pending: VecDeque::new(),
            returned: 0..0,
            lanes: Vec::new(),
            current: (0..leaves).map(|_| None).collect(),
            ready: (0..leaves).map(|_| VecDeque::new()).collect(),
            request: request.clone(),
            chunks: Arc::new(Chunks {
                request: request.clone(),
                fetcher,
                crew,
                plans: chunks,
                rows,
                total_work,
            }),
        };
        let tested = group.add_lanes(summary.filtered, lanes);
        match request.filter.as_ref().filter(|_| summary.filtered) {
            Some(filter) => group.launch_sieve(Sieve::new(filter.predicate.clone(), tested)),
            None => (0..group.lanes.len()).for_each(|lane| group.launch(lane)),
        }
        group
    }

    /// Deals the leaves out, in order, to about `count` lanes of about equal work. Returns those that the filter tests.
    fn add_lanes(&mut self, filtered: bool, count: usize) -> Vec<(LeafReader, Option<usize>)> {
        let mut tested = Vec::new();
        for (chunk, role) in self.request.roles(filtered).enumerate() {
            let share = self.chunks.share(chunk);
            let Some(output) = role.output.filter(|_| !role.tested) else {
                tested.push((self.chunks.open(chunk, role.shape), role.output));
                continue;
            };
            if self
                .lanes
                .last()
                .is_none_or(|lane| (lane.share + share / 2.0) * count as f64 > 1.0)
            {
                self.lanes.push(Lane::default());
            }
            if let Some(lane) = self.lanes.last_mut() {
                lane.idle.get_or_insert_default().add(chunk, output);
                lane.outputs.push(output);
                lane.share += share;
            }
        }
        // The longest job starts first, so that no thread is left alone with it at the end.
        for lane in 1..self.lanes.len() {
            if self.lanes[lane].share > self.lanes[0].share {
                self.lanes.swap(0, lane);
            }
        }
        tested
    }

    /// The number of jobs that the group keeps going.
    pub fn jobs(&self) -> usize {
        self.lanes.len().max(1)
    }

    /// Whether all of its work has been handed out, so that threads will soon need another group's.
    pub fn is_winding_down(&self) -> bool {
        self.stripes.is_empty()
    }

    fn launch_sieve(&mut self, mut sieve: Sieve) {
        if sieve.todo.is_empty() {
            sieve
                .todo
                .extend(self.stripes.by_ref().take(self.round_len));
        }
        let request = self.request.clone();
        self.sieve = (!sieve.todo.is_empty()).then(|| {
            self.chunks.crew.spawn(move || {
                let outcome = request
                    .filter
                    .as_ref()
                    .map_or(Ok(()), |filter| (filter.sift)(&mut sieve, &request));
                (sieve, outcome)
            })
        });
    }

    /// The next stripes that have wanted rows, or none at the end.
    fn next_stripes(&mut self) -> Round {
        while let Some((mut sieve, outcome)) = self.sieve.take().map(Task::join) {
            sieve
                .pieces
                .drain(..)
                .for_each(|(output, piece)| self.ready[output].push_back(Ok(piece)));
            let passed = std::mem::take(&mut sieve.passed);
            match outcome {
                Ok(()) => self.launch_sieve(sieve),
                Err(error) => {
                    (self.failure, self.stripes) = (Some(error), Stripes::new(Vec::new(), 1))
                }
            }
            if !passed.is_empty() {
                return passed.into();
            }
        }
        self.stripes.by_ref().take(self.round_len).collect()
    }

    /// Makes the next round. Returns false if there is none.
    fn add_round(&mut self) -> bool {
        let round = self.next_stripes();
        self.pending.extend(round.iter().cloned());
        while !self.rounds.is_empty() && self.lanes.iter().all(|lane| lane.round > self.first_round)
        {
            self.rounds.pop_front();
            self.first_round += 1;
        }
        let more = !round.is_empty();
        self.rounds.extend(more.then_some(round));
        more
    }

    /// Starts the next job of an idle lane, if there is anything left to do.
    fn launch(&mut self, index: usize) {
        let Some(mut readers) = self.lanes[index].idle.take() else {
            return;
        };
        if readers.has_finished_round() {
            if self.lanes[index].round == self.first_round + self.rounds.len() && !self.add_round()
            {
                return;
            }
            readers.start_round(self.rounds[self.lanes[index].round - self.first_round].clone());
            self.lanes[index].round += 1;
        }
        for member in &mut readers.list {
            let waiting = self.ready[member.output]
                .iter()
                .map(|piece| piece.as_ref().map_or(usize::MAX, |piece| piece.memory));
            member.paused = waiting.fold(0, usize::saturating_add) / 2 > self.request.batch_bytes;
        }
        let chunks = self.chunks.clone();
        self.lanes[index].busy = Some(self.chunks.crew.spawn_near(
            readers.core,
            Box::new(move || {
                readers.work(&chunks);
                readers
            }),
        ));
    }

    /// Takes the result of a lane's job, and starts its next. Returns false if it had no job.
    fn collect(&mut self, index: usize) -> bool {
        let Some(mut readers) = self.lanes[index].busy.take().map(Task::join) else {
            return false;
        };
        for (output, piece) in readers.pieces.drain(..) {
            match (piece, &mut self.current[output]) {
                (Ok(piece), current @ None) if self.ready[output].is_empty() => {
                    *current = Some(piece)
                }
                (piece, _) => self.ready[output].push_back(piece),
            }
        }
        self.lanes[index].idle = Some(readers);
        self.launch(index);
        true
    }

    pub fn next(&mut self) -> Result<Option<(Batch, Origin)>> {
        let batch = self
            .next_batch()
            .map_err(|error| error.in_row_group(self.index))?;
        let first_row = self.request.file.metadata().row_groups()[self.index].first_row;
        Ok(batch.map(|batch| {
            (
                batch,
                Origin {
                    first_row,
                    stripe: self.pending[0].clone(),
                    wanted: self.returned.clone(),
                },
            )
        }))
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self
            .pending
            .front()
            .is_some_and(|stripe| stripe.len() == self.returned.end)
        {
            self.pending.pop_front();
            self.returned = 0..0;
        }
        if self.pending.is_empty() && !self.add_round() {
            return self.failure.take().map_or(Ok(None), Err);
        }
        (0..self.lanes.len()).for_each(|lane| self.launch(lane));
        for lane in 0..self.lanes.len() {
            for member in 0..self.lanes[lane].outputs.len() {
                let output = self.lanes[lane].outputs[member];
                while self.current[output].is_none()
                    && self.ready[output].is_empty()
                    && self.collect(lane)
                {}
            }
        }
        for (current, ready) in self
            .current
            .iter_mut()
            .zip(&mut self.ready)
            .filter(|(current, _)| current.is_none())
        {
            *current = Some(
                ready
                    .pop_front()
                    .unwrap_or_else(|| Err(error!(Corrupt, "a column ends early")))?,
            );
        }
        let (schema, rows) = (
            &self.request.projection.schema,
            self.pending[0].len() - self.returned.end,
        );
        let batch = next_batch(schema, &mut self.current, rows, self.request.batch_bytes)?;
        self.returned = self.returned.end..self.returned.end + batch.num_rows();
        Ok(Some(batch))
    }
}

/// Which rows of the file a batch holds.
pub(super) struct Origin {
    first_row: u64,
    stripe: Stripe,
    /// Counted among the stripe's wanted rows.
    wanted: Range<usize>,
}

impl Origin {
    /// From its first row to its last, perhaps with a mask.
    pub fn rows(&self) -> (Range<u64>, Option<Bitmap>) {
        let Stripe { rows, mask } = self.stripe.part(self.wanted.clone());
        (self.first_row + rows.start..self.first_row + rows.end, mask)
    }
}
