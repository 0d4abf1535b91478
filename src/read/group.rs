//! Scans one row group, with its leaves spread over *lanes* that decode a *round* of stripes at a time.
//!
//! Each lane has at most one job, which starts as soon as its last result is taken. So threads work one round ahead of
//! the caller, and no further.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::assemble::next_batch;
use super::builder::Request;
use super::fetch::Fetcher;
use super::leaf::{LeafReader, Scratch};
use super::pages::Pages;
use super::plan::{ChunkPlan, GroupPlan};
use super::stripe::{Piece, Stripe, Stripes};
use crate::tasks::{Crew, Task};
use crate::{Batch, Result};

/// The decoded bytes that make a job worth handing to another thread.
const JOB_BYTES: f64 = 512e3;

type Round = Arc<[Stripe]>;

/// The readers of a lane, which travel to the thread that does its job.
#[derive(Default)]
struct Readers {
    /// Each with the stripe of the round that it is at, and whether it is to go on in this job.
    list: Vec<(LeafReader, usize, bool)>,
    round: Round,
    scratch: Scratch,
    /// What the job decoded, with each reader's position in the lane.
    pieces: Vec<(usize, Result<Piece>)>,
}

impl Readers {
    fn has_finished_round(&self) -> bool {
        self.list.iter().all(|(_, stripe, _)| *stripe == self.round.len())
    }

    /// Lets each reader go on to the end of the round, or until it has filled a batch's budget.
    fn work(&mut self, request: &Request) {
        let mut total = 0;
        for (position, (reader, next, _)) in self.list.iter_mut().enumerate().filter(|(_, (_, _, wanted))| *wanted) {
            let mut memory = 0;
            while let Some(stripe) = self.round.get(*next).filter(|_| memory < request.batch_bytes) {
                let piece = reader.next_piece(stripe, false, &mut self.scratch).and_then(|piece| {
                    memory += piece.memory;
                    request
                        .file
                        .check_decoded("a batch's size in memory", total + (memory.max(reader.held())) as u64)
                        .map(|()| piece)
                });
                let failed = piece.is_err();
                self.pieces.push((position, piece));
                *next = if failed { self.round.len() } else { *next + usize::from(reader.has_finished(stripe)) };
            }
            total += memory.max(reader.held()) as u64;
            if request.file.check_decoded("", total).is_err() {
                return;
            }
        }
    }
}

struct Lane {
    /// Its part of the group's `outputs`.
    outputs: Range<usize>,
    /// The number of the next round that it will take.
    round: usize,
    idle: Option<Readers>,
    busy: Option<Task<Readers>>,
}

pub(super) struct GroupScan {
    pub index: usize,
    request: Arc<Request>,
    crew: Crew,
    stripes: Stripes,
    stripe_rows: usize,
    round_len: usize,
    /// The rounds that some lane has yet to take, and the number of the first.
    rounds: VecDeque<Round>,
    first_round: usize,
    /// The wanted rows in rounds that have been made and not yet returned.
    pending: usize,
    lanes: Vec<Lane>,
    /// For each reader of each lane in turn, the position of its leaf in the projection.
    outputs: Vec<usize>,
    /// For each leaf of the projection: the piece that is being used, and those after it.
    current: Vec<Option<Piece>>,
    ready: Vec<VecDeque<Result<Piece>>>,
}

impl GroupScan {
    pub fn new(request: Arc<Request>, plan: GroupPlan, crew: Crew) -> GroupScan {
        let GroupPlan { summary, chunks } = plan;
        let (leaves, threads) = (request.projection.leaves.len(), crew.threads());
        let row_bytes: f64 = chunks.iter().map(|chunk| chunk.row_bytes).sum();
        // Aim a little under the budget, so that a stripe of larger rows than usual still makes one batch.
        let fitting = (0.85 * request.batch_bytes as f64 / row_bytes) as usize;
        let stripe_rows = request.batch_rows.min(if fitting > 64 { fitting & !63 } else { fitting.max(1) });
        let jobs = (summary.decoded_bytes as f64 / JOB_BYTES) as usize;
        let lanes = if threads == 1 { 1 } else { jobs.clamp(1, 4 * threads) }.min(leaves.max(1));
        let round_bytes = if threads == 1 { 0.0 } else { (lanes as f64 * JOB_BYTES).min(request.batch_bytes as f64) };
        let mut group = GroupScan {
            index: summary.index,
            stripes: Stripes::new(summary.rows, stripe_rows),
            stripe_rows,
            round_len: ((round_bytes / row_bytes) as usize / stripe_rows).clamp(1, 256),
            rounds: VecDeque::new(),
            first_round: 0,
            pending: 0,
            lanes: Vec::new(),
            outputs: Vec::with_capacity(leaves),
            current: (0..leaves).map(|_| None).collect(),
            ready: (0..leaves).map(|_| VecDeque::new()).collect(),
            request,
            crew,
        };
        group.add_lanes(summary.ranges, chunks, lanes);
        (0..group.lanes.len()).for_each(|lane| group.launch(lane));
        group
    }

    /// Deals the leaves out, in order, to about `count` lanes of about equal work.
    fn add_lanes(&mut self, ranges: Vec<Range<u64>>, chunks: Vec<ChunkPlan>, count: usize) {
        let request = self.request.clone();
        let rows = request.file.metadata().row_groups()[self.index].num_rows;
        let work = |plan: &ChunkPlan| plan.row_bytes + 4.0 * plan.chunk.uncompressed_size as f64 / rows as f64;
        let total: f64 = chunks.iter().map(work).sum();
        let fetcher = Arc::new(Fetcher::new(request.file.clone(), ranges));
        let mut lane_work = f64::INFINITY;
        for (position, (shape, plan)) in request.shapes().zip(chunks).enumerate() {
            let share = work(&plan) / total;
            // A leaf that is too much of the work for one thread has its pages loaded by the others.
            let crew = (self.crew.threads() > 1 && share * self.crew.threads() as f64 > 0.5).then(|| self.crew.clone());
            let pages = Pages::new(fetcher.clone(), shape.leaf, &plan.chunk, plan.pages, crew);
            let reader = LeafReader::new(shape.clone(), pages, rows, plan.chunk.num_values, request.batch_bytes);
            if (lane_work + share / 2.0) * count as f64 > 1.0 + 1e-9 {
                let first = self.outputs.len();
                self.lanes.push(Lane { outputs: first..first, round: 0, idle: Some(Readers::default()), busy: None });
                lane_work = 0.0;
            }
            lane_work += share;
            if let Some(Lane { outputs, idle: Some(readers), .. }) = self.lanes.last_mut() {
                readers.list.push((reader, 0, true));
                self.outputs.push(position);
                outputs.end += 1;
            }
        }
    }

    /// The number of jobs that the group keeps going.
    pub fn jobs(&self) -> usize {
        self.lanes.len().max(1)
    }

    /// Whether all of its work has been handed out, so that threads will soon need another group's.
    pub fn is_winding_down(&self) -> bool {
        self.stripes.is_empty()
    }

    /// Makes the next round. Returns false if there is none.
    fn add_round(&mut self) -> bool {
        let round: Round = self.stripes.by_ref().take(self.round_len).collect();
        self.pending += round.iter().map(Stripe::len).sum::<usize>();
        while !self.rounds.is_empty() && self.lanes.iter().all(|lane| lane.round > self.first_round) {
            self.rounds.pop_front();
            self.first_round += 1;
        }
        let more = !round.is_empty();
        self.rounds.extend(more.then_some(round));
        more
    }

    /// Starts the next job of an idle lane, if there is anything left to do.
    fn launch(&mut self, index: usize) {
        let Some(mut readers) = self.lanes[index].idle.take() else { return };
        if readers.has_finished_round() {
            if self.lanes[index].round == self.first_round + self.rounds.len() && !self.add_round() {
                return;
            }
            readers.round = self.rounds[self.lanes[index].round - self.first_round].clone();
            readers.list.iter_mut().for_each(|(_, stripe, _)| *stripe = 0);
            self.lanes[index].round += 1;
        }
        // A reader that is well ahead waits for the others in its lane.
        for ((_, _, wanted), &output) in readers.list.iter_mut().zip(&self.outputs[self.lanes[index].outputs.clone()]) {
            let waiting =
                self.ready[output].iter().map(|piece| piece.as_ref().map_or(usize::MAX, |piece| piece.memory));
            *wanted = waiting.fold(0, usize::saturating_add) / 2 <= self.request.batch_bytes;
        }
        let request = self.request.clone();
        self.lanes[index].busy = Some(self.crew.spawn(move || {
            readers.work(&request);
            readers
        }));
    }

    /// Takes the result of a lane's job, and starts its next. Returns false if it had no job.
    fn collect(&mut self, index: usize) -> bool {
        let lane = &mut self.lanes[index];
        let Some(mut readers) = lane.busy.take().map(Task::join) else { return false };
        for (position, piece) in readers.pieces.drain(..) {
            self.ready[self.outputs[lane.outputs.start + position]].push_back(piece);
        }
        lane.idle = Some(readers);
        self.launch(index);
        true
    }

    pub fn next(&mut self) -> Result<Option<Batch>> {
        if self.pending == 0 && !self.add_round() {
            return Ok(None);
        }
        for lane in 0..self.lanes.len() {
            for output in self.lanes[lane].outputs.clone() {
                let output = self.outputs[output];
                while self.current[output].is_none() {
                    self.current[output] = self.ready[output].pop_front().transpose()?;
                    ensure!(self.current[output].is_some() || self.collect(lane), Corrupt, "a column ends early");
                }
            }
        }
        let (schema, rows) = (&self.request.projection.schema, self.pending.min(self.stripe_rows));
        let batch = next_batch(schema, &mut self.current, rows, self.request.batch_bytes)?;
        self.pending -= batch.num_rows();
        Ok(Some(batch))
    }
}
