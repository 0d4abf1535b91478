//! Some leaves of a row group, whose decoding is one job at a time.

use std::sync::Arc;

use super::builder::Request;
use super::leaf::{LeafReader, Scratch};
use super::pages::{Fetcher, Pages};
use super::plan::ChunkPlan;
use super::projection::Shape;
use super::stripe::{Piece, Stripe};
use crate::Result;
use crate::tasks::Crew;

/// The stripes that a lane decodes in one job, unless they turn out large.
pub(super) type Round = Arc<[Stripe]>;

/// What it takes to start reading any planned chunk of a row group.
pub(super) struct Chunks {
    pub request: Arc<Request>,
    pub fetcher: Arc<Fetcher>,
    pub crew: Crew,
    pub plans: Vec<ChunkPlan>,
    /// The rows of the row group.
    pub rows: u64,
    /// The sum of `work` over the plans.
    pub total_work: f64,
}

impl Chunks {
    /// The part of the row group's work that the chunk at `index` is.
    pub fn share(&self, index: usize) -> f64 {
        self.plans[index].work / self.total_work
    }

    #[inline]
    pub fn open(&self, index: usize, shape: &Shape) -> LeafReader {
        // A leaf that is too much of the work for one thread has its pages loaded by the others.
        let (plan, threads) = (&self.plans[index], self.crew.threads());
        let crew =
            (threads > 1 && self.share(index) * threads as f64 > 0.5).then(|| self.crew.clone());
        let pages = Pages::new(
            self.fetcher.clone(),
            shape.leaf,
            plan.outline.clone(),
            plan.pages.clone(),
            crew,
        );
        LeafReader::new(
            shape.clone(),
            pages,
            self.rows,
            plan.outline.num_values,
            self.request.batch_bytes,
        )
    }
}

/// The readers of a lane, which travel to the thread that does its job.
#[derive(Default)]
pub(super) struct Readers {
    pub list: Vec<Member>,
    round: Round,
    scratch: Scratch,
    /// The core that did the last job, and has the pages and dictionaries in its cache.
    pub core: Option<u32>,
    /// What the job decoded, each with its leaf's position in the projection.
    pub pieces: Vec<(usize, Result<Piece>)>,
}

pub(super) struct Member {
    /// There only between two jobs of an unfinished chunk, so that thousands of short chunks need no memory of their own.
    reader: Option<Box<LeafReader>>,
    /// Its position among the planned chunks.
    chunk: usize,
    /// Its leaf's position in the projection.
    pub output: usize,
    /// The stripe of the round that it is at.
    stripe: usize,
    /// Whether it is so far ahead of the others that it sits out the next job.
    pub paused: bool,
}

impl Readers {
    pub fn add(&mut self, chunk: usize, output: usize) {
        self.list.push(Member {
            reader: None,
            chunk,
            output,
            stripe: 0,
            paused: false,
        });
    }

    pub fn has_finished_round(&self) -> bool {
        self.list
            .iter()
            .all(|member| member.stripe == self.round.len())
    }

    pub fn start_round(&mut self, round: Round) {
        self.round = round;
        self.list.iter_mut().for_each(|member| member.stripe = 0);
    }

    /// Lets each reader go on to the end of the round, or until it has filled a batch's budget.
    pub fn work(&mut self, chunks: &Chunks) {
        self.core = Some(crate::bits::current_core());
        self.pieces.reserve(self.list.len() * self.round.len());
        let (request, mut earlier) = (&chunks.request, 0);
        let has_work = |member: &&mut Member| !member.paused && member.stripe < self.round.len();
        for Member {
            reader: slot,
            chunk,
            output,
            stripe,
            ..
        } in self.list.iter_mut().filter(has_work)
        {
            let mut fresh = None;
            let reader = match slot {
                Some(reader) => &mut **reader,
                None => fresh.insert(chunks.open(*chunk, &request.projection.leaves[*output])),
            };
            let within_limit = |bytes: usize| {
                request
                    .file
                    .check_decoded("a batch's size in memory", earlier + bytes as u64)
            };
            let (mut memory, mut outcome) = (0, within_limit(0));
            while let Some(rows) = self
                .round
                .get(*stripe)
                .filter(|_| memory < request.batch_bytes && outcome.is_ok())
            {
                outcome = reader
                    .next_piece(rows, false, &mut self.scratch)
                    .and_then(|piece| {
                        memory += piece.memory;
                        within_limit(memory.max(reader.held()))
                            .map(|()| self.pieces.push((*output, Ok(piece))))
                    });
                *stripe += usize::from(reader.has_finished(rows));
            }
            if let Err(error) = outcome {
                self.pieces.push((*output, Err(error)));
                *stripe = self.round.len();
            }
            earlier += memory.max(reader.held()) as u64;
            if reader.is_at_end() {
                *slot = None;
            } else if fresh.is_some() {
                *slot = fresh.map(Box::new);
            }
        }
    }
}
